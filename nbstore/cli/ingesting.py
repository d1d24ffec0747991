"""What the commands that read whole files share: progress, workers and the closing report."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import nbstore
from nbstore.cli.options import Format, option
from nbstore.cli.output import plural, print_summary, say
from nbstore.errors import Error, SettingError

WORK = "Dividing the work"

IfChanged = Annotated[
    Literal["refuse", "replace", "add"],
    option(
        "refuse|replace|add",
        "For a known file whose ingested part has changed: replace its counts (it was edited), or"
        " add to them (it is a new export).",
    ),
]

_DASK_CONNECT_SECONDS = 10


@dataclass
class Work:
    """Who counts, and how much at a time."""

    jobs: Annotated[
        int | None,
        option("N", "How many processes count; by default 2 for a large input.", panel=WORK, min=1),
    ] = None
    scheduler: Annotated[str | None, option("ADDRESS", "A Dask cluster.", panel=WORK)] = None
    batch_size: Annotated[
        int, option("N", "The most records of a file in one commit.", panel=WORK, min=1)
    ] = 100_000

    def pace(self) -> AbstractContextManager[nbstore.Pace]:
        if self.scheduler:
            return _on_dask(self.scheduler, self.batch_size)
        return nullcontext(nbstore.Pace(self.batch_size, jobs=self.jobs))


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
def _on_dask(address: str, batch_size: int) -> Iterator[nbstore.Pace]:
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
            yield nbstore.Pace(batch_size, client.get_executor(pure=False), threads)
        except (KilledWorker, CancelledError, ImportError) as error:
            raise Error(
                f"The Dask cluster failed ({error}); check that its workers run and have nbstore"
                " installed, then run the same command again to go on."
            ) from error


def report_ingested(
    report: nbstore.Ingested,
    format_: Format,
    *,
    noun: str = "record",
    unusable: str = "had no label, or could not be read",
) -> None:
    for note in report.notes:
        say(note)
    if new := report.new_classes:
        more = f" and {len(new) - 20:,} more" if len(new) > 20 else ""
        say(f"New class{'es' * (len(new) > 1)}: {', '.join(map(repr, new[:20]))}{more}.")
    if report.unusable:
        say(f"{plural(report.unusable, noun)} {unusable}.")
    added, skipped, replaced = report.added, report.skipped, report.replaced
    sentence = f"{plural(added, noun)} added, {skipped:,} skipped, {replaced:,} replaced."
    print_summary(sentence, format_, added=added, skipped=skipped, replaced=replaced)


def report_forgotten(report: nbstore.Forgotten, format_: Format, *, noun: str = "record") -> None:
    for note in report.notes:
        say(note)
    sentence = f"{plural(report.forgotten, noun)} forgotten."
    print_summary(sentence, format_, forgotten=report.forgotten)
