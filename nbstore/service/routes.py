"""What every endpoint does before its own work."""

from collections.abc import Callable, Coroutine
from typing import Any

from fastapi import Request, Response
from fastapi.routing import APIRoute

from nbstore.service.bodies import JsonRequest
from nbstore.service.guards import require_token


class GuardedRoute(APIRoute):
    """A dependency would check the token only after reading a stranger's whole body."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def guarded(request: Request) -> Response:
            await require_token(request)
            return await handle(JsonRequest(request.scope, request.receive))

        return guarded
