"""Request bodies: strict JSON of a bounded size, with no unknown fields."""

from typing import Annotated, Any, TypeVar

from fastapi import HTTPException, Request
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
)
from pydantic_core import from_json

from nbstore.service import limits

_JSON = "application/json"

Item = TypeVar("Item")

Batch = Annotated[list[Item], Field(max_length=limits.BATCH)]
Probability = Annotated[float, Field(ge=0, le=1)]
Top = Annotated[int, Field(ge=1, le=limits.BATCH, description="How many of the likeliest to give.")]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


def either(choices: str) -> WrapValidator:
    """For a union, of which pydantic would report each member's complaint apart."""

    def validate(value: Any, handler: ValidatorFunctionWrapHandler) -> Any:
        try:
            return handler(value)
        except ValidationError:
            raise ValueError(f"give {choices}") from None

    return WrapValidator(validate)


class JsonRequest(Request):
    """FastAPI reads a body through these two methods."""

    async def body(self) -> bytes:
        if not hasattr(self, "_body"):
            self._body = await self._read()
        return self._body

    async def json(self) -> Any:
        # Unlike the standard parser, this refuses NaN, lone surrogates and endless nesting.
        try:
            return from_json(await self.body(), allow_inf_nan=False)
        except ValueError as error:
            raise HTTPException(400, f"The body is not valid JSON ({error}); mend it.") from None

    async def _read(self) -> bytes:
        # No other site's form can send this type, and no script without asking first.
        if self.headers.get("content-type", "").partition(";")[0].strip().lower() != _JSON:
            raise HTTPException(415, f"Send a JSON body, with `Content-Type: {_JSON}`.")
        _check_size(int(self.headers.get("content-length", 0)))
        body = bytearray()
        async for chunk in self.stream():
            body += chunk
            _check_size(len(body))  # a chunked body states no length
        return bytes(body)


def _check_size(size: int) -> None:
    if size > limits.BODY_BYTES:
        raise HTTPException(413, f"The body is over {limits.BODY_BYTES:,} bytes; send it in parts.")
