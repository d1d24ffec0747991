"""What the commands that read whole files share: progress, workers and the closing report."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nbstore.cli.options import WORK, Format
from nbstore.cli.output import plural, print_rows, say

if TYPE_CHECKING:
    from nbstore.ingestion.batches import Pace
    from nbstore.ingestion.feed import Forgotten, Ingested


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


@contextmanager
def progress(verb: str, files: Sequence[str]) -> Iterator[Callable[[int], None] | None]:
    """On a terminal, show a bar, and give the function that `ReadOptions.on_bytes` takes."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress

    paths = [Path(file) for file in files]
    size = sum(p.stat().st_size for p in paths) if all(p.is_file() for p in paths) else None
    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(verb, total=size)
        yield lambda read: bar.advance(task, read)


@contextmanager
def pace(jobs: int, scheduler: str | None, batch_size: int) -> Iterator[Pace]:
    from nbstore.ingestion.batches import Pace
    from nbstore.ingestion.executors import dask_executor, process_executor

    if scheduler:
        with dask_executor(scheduler) as (executor, workers):
            yield Pace(batch_size, executor, workers)
    elif jobs > 1:
        with process_executor(jobs) as executor:
            yield Pace(batch_size, executor, jobs)
    else:
        yield Pace(batch_size)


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
