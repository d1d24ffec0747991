"""What the commands that read whole files share: progress, workers and the closing report."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from nbstore.cli.options import Format
from nbstore.cli.output import plural, print_rows, say

if TYPE_CHECKING:
    from nbstore.counting.batches import Pace
    from nbstore.counting.report import Forgotten, Ingested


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
    from nbstore.counting.batches import Pace
    from nbstore.counting.executors import dask_executor, process_executor

    if scheduler:
        with dask_executor(scheduler) as (executor, workers):
            yield Pace(batch_size, executor, workers)
    elif jobs > 1:
        with process_executor(jobs) as executor:
            yield Pace(batch_size, executor, jobs)
    else:
        yield Pace(batch_size)


def report_ingested(
    report: Ingested, format_: Format, *, noun: str = "record", unusable: str = "had no label"
) -> None:
    for note in report.notes:
        say(note)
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
