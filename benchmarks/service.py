"""Prints the figures of docs/service.md: 16 clients that teach and ask, on loopback.

python benchmarks/service.py [--seconds 10] [--workers 1 2]
"""

import argparse
import random
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import accumulate, count
from statistics import quantiles

from harness import JsonClient, bench, print_header, print_row, serve

import nbstore

CLIENTS = 16
TEACHES_ONE_IN = 5
RECORDS = 5_000
WARM_UP_SECONDS = 2

_WORDS = [f"w{rank}" for rank in range(1, 10_001)]
_ZIPF = list(accumulate(1 / rank for rank in range(1, 10_001)))


def message(chance: random.Random) -> tuple[str, str]:
    return " ".join(chance.choices(_WORDS, cum_weights=_ZIPF, k=15)), chance.choice("ab")


def client(url: str, seconds: float, number: int) -> list[tuple[str, float]]:
    """Each request's path and duration."""
    connection = JsonClient(url)
    chance, timings = random.Random(f"{seconds} {number}"), []
    deadline = time.perf_counter() + seconds
    for turn in count(number):
        text, label = message(chance)
        path, body = "/classify", {"input": text}
        if turn % TEACHES_ONE_IN == 0:
            record = {"input": text, "label": label, "id": chance.getrandbits(60)}
            path, body = "/ingest", {"records": [record]}
        if (start := time.perf_counter()) > deadline:
            break
        connection.post(path, **body)
        timings.append((path, time.perf_counter() - start))
    connection.close()
    return timings


def load(url: str, seconds: float) -> list[tuple[str, float]]:
    with ThreadPoolExecutor(CLIENTS) as pool:
        by_client = pool.map(partial(client, url, seconds), range(CLIENTS))
        return [timing for timings in by_client for timing in timings]


def measure(db: str, workers: int, seconds: float) -> list[float]:
    with nbstore.connect(db) as store, serve(db, "--workers", str(workers)) as url:
        chance = random.Random(0)
        store.classifier().ingest(message(chance) for _ in range(RECORDS))
        warm_up = load(url, WARM_UP_SECONDS)
        start = time.perf_counter()
        timings = load(url, seconds)
        rate = len(timings) / (time.perf_counter() - start)
        taught = sum(path == "/ingest" for path, _ in warm_up + timings)
        assert store.classifier().describe()["records"] == RECORDS + taught

    def percentile(rank: int, *paths: str) -> float:
        return 1000 * quantiles((t for path, t in timings if path in paths), n=100)[rank - 1]

    both = "/classify", "/ingest"
    return [rate, percentile(50, *both), percentile(99, *both), *(percentile(99, p) for p in both)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--workers", type=int, nargs="+", default=[1, 2])
    arguments = parser.parse_args()
    print_header(
        "Database", "Workers", "Requests/s", "Median ms", "p99 ms", "p99 asking", "p99 teaching"
    )
    with bench() as prepared:
        if "PostgreSQL" not in prepared.backends:
            print("PostgreSQL's server is not installed, so it is left out.", file=sys.stderr)
        for name, new_database in prepared.backends.items():
            for workers in arguments.workers:
                figures = measure(new_database(), workers, arguments.seconds)
                print_row([name, str(workers), *(f"{each:,.0f}" for each in figures)])


if __name__ == "__main__":
    main()
