"""What is refused before an endpoint runs: other sites, wrong tokens, bad bodies, and writes."""

import asyncio
from collections.abc import Callable, Coroutine
from hmac import compare_digest
from typing import Any

from fastapi import Depends, HTTPException, Request, Response
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer
from pydantic_core import from_json
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from nbstore.service.bodies import BODY_BYTES
from nbstore.service.failures import failure
from nbstore.service.server import Settings, as_address
from nbstore.wording import speaking

_JSON = "application/json"
_ALLOW_IT = "ask whoever runs the service to add it to the allowed hosts"

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self';"
        " connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none';"
        " require-trusted-types-for 'script'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class SiteGuard:
    """Keeps other sites' pages from using the service through a visitor's browser."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._sites = {name.lower() for name in settings.names}
        self._names = {"localhost", settings.host.lower(), *map(_without_port, self._sites)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refusal = self._refusal(Headers(scope=scope)) if scope["type"] == "http" else None
        await (refusal or self._app)(scope, receive, send_with_headers)

    def _refusal(self, headers: Headers) -> Response | None:
        host = headers.get("host", "").lower()
        name = _without_port(host)
        # A site can point its own name at this machine (DNS rebinding), but not an address.
        if name not in self._names and not as_address(name.strip("[]")):
            return failure(403, f"The host {name!r} is not known; {_ALLOW_IT}.")
        origin = headers.get("origin")
        # A reverse proxy may rewrite Host, so the page's own origin need not match it.
        if origin is not None and origin.partition("://")[2] not in {host, *self._sites}:
            return failure(403, f"Pages of {origin!r} are refused; {_ALLOW_IT}.")
        return None


def _without_port(host: str) -> str:
    name, colon, port = host.rpartition(":")
    return name if colon and port.isdigit() else host


class GuardedRoute(APIRoute):
    """A dependency would check the token only after reading a stranger's whole body."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def guarded(request: Request) -> Response:
            await _require_token(request)
            try:
                with speaking("http"):
                    return await handle(_JsonRequest(request.scope, request.receive))
            except asyncio.CancelledError:  # uvicorn would log a traceback and answer 500
                return failure(503, "The service stopped before it could answer; try again.")

        return guarded


class _JsonRequest(Request):
    """FastAPI reads a body through these two methods, once each and in this order."""

    async def body(self) -> bytes:
        # No other site's form can send this type, and no script without asking first.
        if self.headers.get("content-type", "").partition(";")[0].strip().lower() != _JSON:
            raise HTTPException(415, f"Send a JSON body, with `Content-Type: {_JSON}`.")
        _check_size(int(self.headers.get("content-length", 0)))
        body = bytearray()
        async for chunk in self.stream():
            body += chunk
            _check_size(len(body))  # a chunked body states no length
        self._body = bytes(body)
        return self._body

    async def json(self) -> Any:
        # Unlike the standard parser, this refuses NaN, lone surrogates and endless nesting.
        try:
            return from_json(self._body, allow_inf_nan=False)
        except ValueError as error:
            raise HTTPException(400, f"The body is not valid JSON ({error}); mend it.") from None


def _check_size(size: int) -> None:
    if size > BODY_BYTES:
        raise HTTPException(413, f"The body is over {BODY_BYTES:,} bytes; send it in parts.")


bearer = HTTPBearer(auto_error=False, description="The value of NBSTORE_TOKEN.")


async def _require_token(request: Request) -> None:
    token, given = request.app.state.settings.token, await bearer(request)
    if token and not (given and compare_digest(given.credentials.encode(), token.encode())):
        raise HTTPException(
            401,
            "The token is missing or wrong; send it as `Authorization: Bearer TOKEN`.",
            {"WWW-Authenticate": "Bearer"},
        )


async def _require_writable(request: Request) -> None:
    if request.app.state.settings.read_only:
        raise HTTPException(403, "The service is read-only; send writes to one that is not.")


WRITES = [Depends(_require_writable)]
"""The dependencies of an endpoint that changes a model."""
