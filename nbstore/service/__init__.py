"""The HTTP service and its page: a thin layer over the library."""

from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

from nbstore.errors import SettingError


def serve(db: str, on_ready: Callable[[str], None] = print, **settings: Any) -> None:
    """Answer over HTTP until the process is interrupted.

    Args:
        db: A SQLite path or a URL.
        on_ready: Told the service's URL, once it listens.
        settings: `host`, `port`, `workers`, `read_only`, `timeout`, `names` and `token`.
    """
    if not (find_spec("fastapi") and find_spec("uvicorn")):
        raise SettingError("Serving needs FastAPI and uvicorn; install nbstore's `serve` extra.")
    from nbstore.service import server

    server.run(server.Settings(db, **settings), on_ready)
