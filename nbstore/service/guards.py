"""Who may ask, and who may write."""

from hmac import compare_digest
from ipaddress import ip_address

from fastapi import Depends, HTTPException, Request, Response
from fastapi.security import HTTPBearer
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from nbstore.service.failures import failure
from nbstore.service.settings import Settings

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
        if name not in self._names and not _is_address(name):
            return failure(
                403, f"The host {name!r} is not known; if it is yours, serve with --allow-host."
            )
        origin = headers.get("origin")
        # A reverse proxy may rewrite Host, so the page's own origin need not match it.
        if origin is not None and origin.partition("://")[2] not in {host, *self._sites}:
            return failure(
                403, f"Pages of {origin!r} are refused; if it is yours, serve with --allow-host."
            )
        return None


def _without_port(host: str) -> str:
    name, colon, port = host.rpartition(":")
    return name if colon and port.isdigit() else host


def _is_address(name: str) -> bool:
    try:
        ip_address(name.strip("[]"))
    except ValueError:
        return False
    return True


bearer = HTTPBearer(auto_error=False, description="The value of NBSTORE_TOKEN.")


async def require_token(request: Request) -> None:
    token, given = request.app.state.settings.token, await bearer(request)
    if token and not (given and compare_digest(given.credentials.encode(), token.encode())):
        raise HTTPException(
            401,
            "The token is missing or wrong; send it as `Authorization: Bearer TOKEN`.",
            {"WWW-Authenticate": "Bearer"},
        )


async def _require_writable(request: Request) -> None:
    if request.app.state.settings.read_only:
        raise HTTPException(403, "The service is read-only; to write, serve without --read-only.")


WRITES = [Depends(_require_writable)]
"""The dependencies of an endpoint that changes a model."""
