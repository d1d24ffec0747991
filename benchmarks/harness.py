"""What the benchmarks share: data, databases, clocks and the printed table."""

import compileall
import csv
import gc
import gzip
import http.client
import json
import os
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import nbstore

ROOT = Path(__file__).parent.parent
DATA = Path(os.environ.get("NBSTORE_DATA", ROOT.parent / "shared/data")).resolve()
NBSTORE = [sys.executable, "-m", "nbstore"]

sys.path += [str(ROOT / "tests"), str(ROOT / "tests/service")]
csv.field_size_limit(sys.maxsize)

Pairs = list[tuple[str, str]]
Contenders = dict[str, Callable[[], object]]


def data_file(folder: str, split: str) -> Path:
    found = sorted((DATA / folder).glob(f"{split}.csv*"))
    return found[0] if found else sys.exit(f"{DATA / folder} is absent; set NBSTORE_DATA.")


def read_texts(name: str, split: str) -> Pairs:
    path = data_file(f"text/{name}", split)
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as file:
        return [(row["text"], row["label"]) for row in csv.DictReader(file)]


@dataclass(eq=False)
class Bench:
    folder: Path
    backends: dict[str, Callable[[], str]]
    """Each gives the path or URL of a new database."""
    resources: ExitStack
    """For what rows share: it is closed at the end of the run."""
    most_rounds: int | None = None
    clock: Callable[[], float] = time.perf_counter

    def new_databases(self) -> dict[str, str]:
        """One on each backend, with its tables made."""
        targets = {name: make() for name, make in self.backends.items()}
        for target in targets.values():
            with nbstore.connect(target) as store:
                store.upgrade()
        return targets

    def rounds(self, usual: int) -> int:
        return min(usual, self.most_rounds or usual)

    def race(self, contenders: Contenders, rounds: int = 3) -> dict[str, float]:
        """As `race`, with the rounds and the clock that this run was asked for."""
        return race(contenders, self.rounds(rounds), self.clock)

    def race_commands(self, commands: dict[str, list[object]], rounds: int = 3) -> dict[str, float]:
        return self.race({name: partial(run, *each) for name, each in commands.items()}, rounds)


@contextmanager
def bench(
    *, postgresql: bool = True, most_rounds: int | None = None, cpu: bool = False
) -> Iterator[Bench]:
    from servers import Postgres, postgres_binaries

    # As installing does, and has done for the peers. A checkout may never keep its bytecode.
    for folder in ("nbstore", "plugins", "migrations", "corpora"):
        compileall.compile_dir(ROOT / folder, quiet=1)

    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="nbstore-bench-")))
        backends = {"SQLite": lambda: str(folder / f"{uuid.uuid4().hex}.db")}
        if postgresql and postgres_binaries():
            backends["PostgreSQL"] = stack.enter_context(Postgres(durable=True)).create_database
        yield Bench(folder, backends, stack, most_rounds, cpu_time if cpu else time.perf_counter)


def cpu_time() -> float:
    """Of this process, and of the commands that it has waited for."""
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def race(
    contenders: Contenders, rounds: int = 3, clock: Callable[[], float] = time.perf_counter
) -> dict[str, float]:
    """Each one's best time. They take turns, so that a busy spell slows them all."""
    best = dict.fromkeys(contenders, float("inf"))
    for _ in range(rounds):
        for name, work in contenders.items():
            gc.collect()  # so that nobody pays for the garbage of the one before
            start = clock()
            work()
            best[name] = min(best[name], clock() - start)
    return best


def run(*command: object, stdin: str = "") -> None:
    done = subprocess.run([*map(str, command)], input=stdin.encode(), capture_output=True)
    if done.returncode:
        raise RuntimeError(f"{command} failed: {done.stderr.decode()}")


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


def print_race(work: str, peer: str, times: dict[str, float], per: int = 1) -> None:
    """`times` has the key "peer", and one for each backend. A ratio above 1 is nbstore's win."""
    _print_ratios(work, peer, times, lambda seconds: duration(seconds / per))


def print_sizes(work: str, peer: str, megabytes: dict[str, float]) -> None:
    _print_ratios(work, peer, megabytes, lambda size: f"{size:.0f} MB")


def print_memory(work: str, peer: str, commands: dict[str, list[object]]) -> None:
    print_sizes(work, peer, {name: peak_megabytes(*each) for name, each in commands.items()})


def _print_ratios(
    work: str, peer: str, costs: dict[str, float], shown: Callable[[float], str]
) -> None:
    theirs = costs["peer"]
    ours = [cost for name, cost in costs.items() if name != "peer"]
    print_row(
        [work, f"{peer} ({shown(theirs)})", *(f"{theirs / c:.2f}x ({shown(c)})" for c in ours)]
    )


class JsonClient:
    """One kept connection. `http.client` leaves more of the cores to the server than httpx."""

    def __init__(self, url: str) -> None:
        self._connection = http.client.HTTPConnection(url.removeprefix("http://"))

    def post(self, path: str, **body: object) -> bytes:
        headers = {"Content-Type": "application/json"}
        self._connection.request("POST", path, json.dumps(body).encode(), headers)
        response = self._connection.getresponse()
        answer = response.read()
        assert response.status == 200, answer
        return answer

    def close(self) -> None:
        self._connection.close()


@contextmanager
def serve(db: str, *options: str) -> Iterator[str]:
    """Run `nbstore serve` on loopback, and give its URL."""
    from serving import Service

    with Service(db, *options) as service:
        yield service.url
