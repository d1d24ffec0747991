"""`serve`."""

import os
from dataclasses import dataclass
from typing import Annotated

from nbstore import service
from nbstore.cli import options as opt
from nbstore.cli.options import flag, option
from nbstore.cli.output import say
from nbstore.errors import StorageError


@dataclass
class Serving:
    host: Annotated[str, option("ADDRESS", "Any but loopback needs NBSTORE_TOKEN.")] = "127.0.0.1"
    port: Annotated[int, option("N", "0 takes any free port.", min=0, max=65535)] = 8000
    workers: Annotated[int, option("N", "Processes that answer.", min=1)] = 1
    read_only: Annotated[bool, flag("--read-only", "Refuse every write.")] = False
    timeout: Annotated[
        float,
        option("SECONDS", "How long a write waits for others.", min=0, envvar="NBSTORE_TIMEOUT"),
    ] = 10
    names: Annotated[
        list[str] | None,
        option("NAME", "A name that clients reach it by. Repeatable.", "--allow-host"),
    ] = None


def serve(serving: Serving, db: opt.Db = opt.DEFAULT_DB) -> None:
    """Answer over HTTP, with a page to try and teach the models."""
    with opt.connect(db) as store:
        try:
            store.ping()
        except StorageError as error:  # it may only be starting, as in a set of containers
            say(f"Warning: {error}")
    token = os.environ.get("NBSTORE_TOKEN", "").strip()
    settings = vars(serving) | {"names": serving.names or [], "token": token}
    service.serve(db, lambda url: say(f"Serving on {url}; Ctrl+C stops it."), **settings)
