"""The models that requests name, and the queue in which writes to them wait."""

import asyncio
from collections.abc import Callable
from functools import lru_cache
from typing import Annotated, TypeVar, cast
from weakref import WeakValueDictionary

from fastapi import Depends, Request
from starlette.concurrency import run_in_threadpool

from nbstore.errors import BusyError
from nbstore.service.server import Settings
from nbstore.store import Store

_KEPT = 128

Result = TypeVar("Result")


class _Queue(asyncio.Lock):
    last_refusal: BusyError | None = None


class OpenModels:
    """Keeps the latest models used, since each caches what holds until its next write."""

    def __init__(self, settings: Settings) -> None:
        self.store = Store(settings.db, timeout=settings.timeout)
        self.classifier = lru_cache(_KEPT)(self.store.classifier)
        self.lexicon = lru_cache(_KEPT)(self.store.lexicon)
        # PostgreSQL locks one model at a time, and SQLite the whole file.
        self._locks_each_model = settings.db.startswith(("postgresql:", "postgresql+", "postgres:"))
        self._queues: WeakValueDictionary[str, _Queue] = WeakValueDictionary()

    async def write(self, name: str, work: Callable[[], Result]) -> Result:
        """Run a write to the named model in its turn.

        Waiting here takes no thread or connection from the reads. If a write gives up on
        another process's lock, so do those behind it, rather than each wait as long again.
        """
        queue = self._queues.setdefault(name if self._locks_each_model else "", _Queue())
        refusal_before = queue.last_refusal
        async with queue:
            if queue.last_refusal is not refusal_before:
                raise BusyError(str(queue.last_refusal))
            try:
                return await run_in_threadpool(work)
            except BusyError as error:
                queue.last_refusal = error
                raise


async def _of_app(request: Request) -> OpenModels:
    return cast(OpenModels, request.app.state.models)


Models = Annotated[OpenModels, Depends(_of_app)]
