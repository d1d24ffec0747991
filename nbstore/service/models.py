"""The models that requests name."""

from functools import lru_cache
from typing import Annotated

from fastapi import Depends, Request

from nbstore.store import Store

_KEPT = 128


class OpenModels:
    """Keeps the latest models used, since each caches what holds until its next write."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.classifier = lru_cache(_KEPT)(store.classifier)
        self.lexicon = lru_cache(_KEPT)(store.lexicon)


async def _of_app(request: Request) -> OpenModels:
    models: OpenModels = request.app.state.models
    return models


Models = Annotated[OpenModels, Depends(_of_app)]
