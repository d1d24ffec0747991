"""What the benchmarks share: data, databases, clocks and the printed table."""

import csv
import gc
import gzip
import os
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import nbstore

ROOT = Path(__file__).parent.parent
DATA = Path(os.environ.get("NBSTORE_DATA", ROOT.parent / "shared/data")).resolve()
NBSTORE = [sys.executable, "-m", "nbstore"]

sys.path.append(str(ROOT / "tests"))
csv.field_size_limit(sys.maxsize)

Pairs = list[tuple[str, str]]


def data_file(folder: str, split: str) -> Path:
    found = sorted((DATA / folder).glob(f"{split}.csv*"))
    return found[0] if found else sys.exit(f"{DATA / folder} is absent; set NBSTORE_DATA.")


def read_texts(name: str, split: str) -> Pairs:
    path = data_file(f"text/{name}", split)
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as file:
        return [(row["text"], row["label"]) for row in csv.DictReader(file)]


@dataclass
class Bench:
    folder: Path
    backends: dict[str, Callable[[], str]]
    """Each gives the path or URL of a new database."""

    def new_databases(self) -> dict[str, str]:
        """One on each backend, with its tables made."""
        targets = {name: make() for name, make in self.backends.items()}
        for target in targets.values():
            with nbstore.connect(target) as store:
                store.upgrade()
        return targets


@contextmanager
def bench() -> Iterator[Bench]:
    from servers import Postgres, postgres_binaries

    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="nbstore-bench-")))
        backends = {"SQLite": lambda: str(folder / f"{uuid.uuid4().hex}.db")}
        if postgres_binaries():
            backends["PostgreSQL"] = stack.enter_context(Postgres(durable=True)).create_database
        yield Bench(folder, backends)


def race(contenders: dict[str, Callable[[], object]], rounds: int = 3) -> dict[str, float]:
    """Each one's best wall time. They take turns, so that a busy spell slows them all."""
    best = dict.fromkeys(contenders, float("inf"))
    for _ in range(rounds):
        for name, work in contenders.items():
            gc.collect()  # so that nobody pays for the garbage of the one before
            start = time.perf_counter()
            work()
            best[name] = min(best[name], time.perf_counter() - start)
    return best


def run(*command: object, stdin: str = "") -> None:
    subprocess.run([*map(str, command)], input=stdin, text=True, check=True, capture_output=True)


def peak_megabytes(*command: object) -> float:
    """A small go-between starts the command, as a child's peak begins at its parent's size."""
    script = (
        "import resource, subprocess, sys;"
        "subprocess.run(sys.argv[1:], check=True, capture_output=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    peak = subprocess.check_output([sys.executable, "-c", script, *map(str, command)])
    return int(peak) / (2**20 if sys.platform == "darwin" else 2**10)


def print_header(*columns: str) -> None:
    print_row(columns)
    print_row(["---"] * len(columns))


def print_row(cells: Sequence[str]) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def duration(seconds: float) -> str:
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{float(f'{seconds * scale:.3g}'):g} {unit}"


def print_race(work: str, peer: str, target: str, times: dict[str, float], per: int = 1) -> None:
    """`times` has the key "peer", and one for each backend. A ratio above 1 is nbstore's win."""
    ours = (
        f"{times['peer'] / seconds:.2f}x ({duration(seconds / per)})"
        for name, seconds in times.items()
        if name != "peer"
    )
    print_row([work, f"{peer} ({duration(times['peer'] / per)})", target, *ours])


def print_memory(work: str, peer: str, target: str, commands: dict[str, list[object]]) -> None:
    peaks = {name: peak_megabytes(*command) for name, command in commands.items()}
    theirs = peaks.pop("peer")
    ours = (f"{theirs / peak:.2f}x ({peak:.0f} MB)" for peak in peaks.values())
    print_row([work, f"{peer} ({theirs:.0f} MB)", target, *ours])
