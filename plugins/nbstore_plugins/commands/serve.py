"""`serve`."""

import os
from importlib.util import find_spec
from typing import Annotated

import typer

from nbstore.cli import options as opt
from nbstore.cli.output import say
from nbstore.errors import SettingError, StorageError


def serve(
    db: opt.Db = opt.DEFAULT_DB,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Any but loopback needs NBSTORE_TOKEN.")
    ] = "127.0.0.1",
    port: Annotated[
        int, typer.Option(min=0, max=65535, metavar="N", help="0 takes any free port.")
    ] = 8000,
    workers: Annotated[int, typer.Option(min=1, metavar="N", help="Processes that answer.")] = 1,
    read_only: Annotated[bool, typer.Option("--read-only", help="Refuse every write.")] = False,
    timeout: Annotated[
        float,
        typer.Option(
            min=0,
            envvar="NBSTORE_TIMEOUT",
            metavar="SECONDS",
            help="How long a write waits for another process.",
        ),
    ] = 10,
    names: Annotated[
        list[str] | None,
        typer.Option(
            "--allow-host", metavar="NAME", help="A name that clients reach it by. Repeatable."
        ),
    ] = None,
) -> None:
    """Answer over HTTP, with a page to try and teach the models."""
    if not (find_spec("fastapi") and find_spec("uvicorn")):
        raise SettingError("Serving needs FastAPI and uvicorn; install nbstore's `serve` extra.")
    from nbstore.service import server

    settings = server.Settings(
        db=db,
        host=host,
        port=port,
        workers=workers,
        read_only=read_only,
        timeout=timeout,
        names=names or [],
        token=os.environ.get("NBSTORE_TOKEN", "").strip(),
    )
    with opt.connect(db) as store:
        try:
            store.ping()
        except StorageError as error:  # it may only be starting, as in a set of containers
            say(f"Warning: {error}")
    with server.listen(settings) as listener:
        say(f"Serving on {server.url_of(listener)}; Ctrl+C stops it.")
        server.run(settings, listener)
