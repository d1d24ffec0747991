"""What the commands that read whole files share: progress, workers and the closing report."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nbstore.cli.options import Format
from nbstore.cli.output import plural, print_rows, say
from nbstore.errors import Error, SettingError

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from nbstore.ingestion.batches import Pace
    from nbstore.ingestion.feed import Forgotten, Ingested

WORK = "Dividing the work"


class IfChanged(Enum):
    refuse = "refuse"
    replace = "replace"
    add = "add"


IfChangedOption = Annotated[
    IfChanged,
    typer.Option(
        "--if-changed",
        help="For a known file whose ingested part has changed: replace its counts (it was"
        " edited), or add to them (it is a new export).",
    ),
]
Scheduler = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Count on this Dask cluster.", rich_help_panel=WORK),
]
BatchSize = Annotated[
    int,
    typer.Option(
        min=1, metavar="N", help="The most records of a file in one commit.", rich_help_panel=WORK
    ),
]
DEFAULT_BATCH_SIZE = 100_000
CountingJobs = Annotated[
    int | None,
    typer.Option(
        "--jobs",
        min=1,
        metavar="N",
        help="How many processes count. By default a second joins in if the input is large.",
        rich_help_panel=WORK,
    ),
]

_DASK_CONNECT_SECONDS = 10


@contextmanager
def progress(verb: str, files: Sequence[object]) -> Iterator[Callable[[int], None] | None]:
    """On a terminal, show a bar, and give the function that `ReadOptions.on_bytes` takes."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress

    paths = [Path(file if isinstance(file, str) else "-") for file in files]  # a table has no size
    size = sum(p.stat().st_size for p in paths) if all(p.is_file() for p in paths) else None
    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(verb, total=size)
        yield lambda read: bar.advance(task, read)


@contextmanager
def pace(jobs: int | None, scheduler: str | None, batch_size: int) -> Iterator[Pace]:
    from nbstore.ingestion.batches import Pace

    if scheduler:
        with _dask_executor(scheduler) as (executor, workers):
            yield Pace(batch_size, executor, workers)
    else:
        yield Pace(batch_size, jobs=jobs)


@contextmanager
def _dask_executor(address: str) -> Iterator[tuple[Executor, int]]:
    """Give a cluster's executor, and how many tasks it runs at once."""
    from concurrent.futures import CancelledError

    try:
        from distributed import Client, KilledWorker
    except ImportError as error:
        raise SettingError("--scheduler needs Dask; install nbstore's `dask` extra.") from error
    try:
        client = Client(address, timeout=_DASK_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise Error(f"No Dask scheduler answers at {address}; check that it runs.") from error
    with client:
        if not (threads := sum(client.nthreads().values())):
            raise Error(f"The Dask cluster at {address} has no workers; start one.")
        try:
            yield client.get_executor(pure=False), threads
        except (KilledWorker, CancelledError, ImportError) as error:
            raise Error(
                f"The Dask cluster failed ({error}); check that its workers run and have nbstore"
                " installed, then run the same command again to go on."
            ) from error


def report_ingested(
    report: Ingested,
    format_: Format,
    *,
    noun: str = "record",
    unusable: str = "had no label, or could not be read",
) -> None:
    for note in report.notes:
        say(note)
    if new := report.new_classes:
        more = f" and {len(new) - 20:,} more" if len(new) > 20 else ""
        what = "class" if len(new) == 1 else "classes"
        say(f"New {what}: {', '.join(map(repr, new[:20]))}{more}.")
    if report.unusable:
        say(f"{plural(report.unusable, noun)} {unusable}.")
    if format_ is Format.table:
        print(
            f"{plural(report.added, noun)} added, {report.skipped:,} skipped,"
            f" {report.replaced:,} replaced."
        )
    else:
        fields = {"added": report.added, "skipped": report.skipped, "replaced": report.replaced}
        print_rows([fields], format_)


def report_forgotten(report: Forgotten, format_: Format, *, noun: str = "record") -> None:
    for note in report.notes:
        say(note)
    if format_ is Format.table:
        print(f"{plural(report.forgotten, noun)} forgotten.")
    else:
        print_rows([{"forgotten": report.forgotten}], format_)
