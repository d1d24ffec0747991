"""The limits of a request, and the types that the bodies of several endpoints share."""

from typing import Annotated, TypeVar

from pydantic import BaseModel, ConfigDict, Field

# docs/service.md states these limits to users.
BODY_BYTES = 10_000_000

BATCH = 10_000
"""Records, inputs, ids or words."""

EXPLAINED_BATCH = 100
"""Inputs to explain: each answer holds a number for every feature and class."""

PROSE_CHARACTERS = 100_000
"""A text to check or correct, in which every unknown word costs a search, or a batch to explain."""

Item = TypeVar("Item")

Batch = Annotated[list[Item], Field(max_length=BATCH)]
Probability = Annotated[float, Field(ge=0, le=1)]
Top = Annotated[int, Field(ge=1, le=BATCH, description="How many of the likeliest to give.")]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)
