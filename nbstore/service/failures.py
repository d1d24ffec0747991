"""Turns every failure into a status and `{"error": "one sentence"}`."""

import logging
from collections.abc import Mapping
from typing import Any

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from nbstore import errors

_STATUSES: dict[type, int] = {
    errors.NotFoundError: 404,
    errors.ConflictError: 409,
    errors.EmptyModelError: 409,
    errors.LimitError: 413,
    errors.StorageError: 503,
    errors.Error: 422,
}

_ROUTING = {
    404: "There is nothing at this path; /openapi.json lists the endpoints.",
    405: "This path takes another method; /openapi.json says which.",
}

_log = logging.getLogger("uvicorn.error")


class Failure(BaseModel):
    error: str


def failure(status: int, message: str, headers: Mapping[str, str] | None = None) -> JSONResponse:
    return JSONResponse({"error": message}, status, headers)


async def _of_library(_: Request, error: errors.Error) -> JSONResponse:
    status = next(_STATUSES[kind] for kind in type(error).__mro__ if kind in _STATUSES)
    if status == 503:
        _log.warning("%s", error)
    return failure(status, str(error))


async def _of_http(_: Request, error: HTTPException) -> JSONResponse:
    return failure(error.status_code, _ROUTING.get(error.status_code, error.detail), error.headers)


async def _of_validation(_: Request, error: RequestValidationError) -> JSONResponse:
    first = error.errors()[0]
    place = ".".join(map(str, first["loc"][1:])) or "the body"
    if first["type"] in ("too_long", "string_too_long"):
        limit = first["ctx"]["max_length"]
        unit = "items" if first["type"] == "too_long" else "characters"
        return failure(413, f"There are over {limit:,} {unit} in {place}; send them in parts.")
    reason = first["msg"].removeprefix("Value error, ")
    return failure(422, f"Check {place}: {reason[0].lower()}{reason[1:]}.")


HANDLERS: dict[Any, Any] = {
    errors.Error: _of_library,
    HTTPException: _of_http,
    RequestValidationError: _of_validation,
}

DESCRIPTIONS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Failure, "description": "Refused, and nothing was changed."},
    503: {"model": Failure, "description": "The database is not answering; try again."},
}
