"""Prints the tables of docs/counting.md: overlaps caught without ids, and honest files refused.

Name data sets to try only those: python overlaps.py text/sms tables/car
"""

import csv
import gzip
import random
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import pairwise
from pathlib import Path

from harness import DATA, data_file, print_header, print_row

import nbstore
from nbstore.errors import FileChangedError

Rows = list[list[str]]
Exports = Callable[[Rows], list[Rows]]


def shuffled(rows: Rows) -> Rows:
    return random.Random(0).sample(rows, len(rows))


def mended(rows: Rows) -> Rows:
    """With a row from elsewhere in place of the one in the middle."""
    return [*rows[: len(rows) // 2], rows[0], *rows[len(rows) // 2 + 1 :]]


def cut(rows: Rows, files: int) -> list[Rows]:
    return [rows[a:b] for a, b in pairwise(len(rows) * n // files for n in range(files + 1))]


# Each takes up to 2,000 rows. Its last export repeats rows of those before.
OVERLAPS: dict[str, Exports] = {
    "the same rows, shuffled": lambda rows: [rows, shuffled(rows)],
    "the same rows, reversed": lambda rows: [rows, rows[::-1]],
    "every third row": lambda rows: [rows, rows[1::3]],
    "sorted, and grown by half": lambda rows: [sorted(rows[: 2 * len(rows) // 3]), sorted(rows)],
    "one row mended": lambda rows: [rows, mended(rows)],
    "32 rows again, among as many new ones as old": lambda rows: [
        rows[: len(rows) // 2],
        rows[len(rows) // 2 - 32 :],
    ],
    "a window of 30 rows, moved by one": lambda rows: [rows[:30], rows[1:31]],
    "40 rows, of which half are known": lambda rows: [rows[:40], rows[20:60]],
    "5 rows, then 3 more in front": lambda rows: [rows[3:8], rows[:8]],
    "seven files of 5 rows, then all 35": lambda rows: [*cut(rows[:35], 7), rows[:35]],
}

# Each takes a training file's rows, none of which it repeats.
HONEST: dict[str, Exports] = {
    "cut into 10 files": lambda rows: cut(rows, 10),
    "cut into 100 files": lambda rows: cut(rows, 100),
    "dealt into 10 files": lambda rows: [rows[n::10] for n in range(10)],
    "dealt into 100 files": lambda rows: [rows[n::100] for n in range(100)],
}


def read(name: str, split: str) -> Rows:
    path = data_file(name, split)
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as file:
        return list(csv.reader(file))


def refusals(header: list[str], exports: list[Rows], roles: nbstore.Columns) -> Iterator[bool]:
    """Ingest each export under a name of its own, and say whether it was refused or shortened."""
    with tempfile.TemporaryDirectory() as folder, nbstore.connect(":memory:") as store:
        model = store.classifier(extractor="words")
        for number, rows in enumerate(exports):
            with (path := Path(folder, f"{number}.csv")).open("w", encoding="utf-8") as file:
                csv.writer(file).writerows([header, *rows])
            try:
                report = model.ingest_files(
                    path, columns=roles, reading=nbstore.ReadOptions(header=True)
                )
                yield report.skipped > report.unusable
            except FileChangedError:
                yield True


def main(names: list[str]) -> None:
    missed: dict[str, list[str]] = {kind: [] for kind in OVERLAPS}
    files, refused = Counter[str](), Counter[tuple[str, str]]()
    for name in names:
        (header, *train), (_, *test) = read(name, "train"), read(name, "test")
        # Stated, since five rows are too few to infer them from.
        roles = nbstore.Columns.stated(text="text")
        if name.startswith("tables"):
            roles = nbstore.Columns.stated(category=set(header) - {"label"})
        for kind, exports in OVERLAPS.items():
            if not [*refusals(header, exports(train[:2000]), roles)][-1]:
                missed[kind].append(Path(name).name)
        honest = {kind: exports(train) for kind, exports in HONEST.items()}
        for kind, exports in {
            "the training file, then the test file": [train, test],
            **honest,
        }.items():
            files[kind] += len(exports)
            refused[kind, Path(name).name] = sum(refusals(header, exports, roles))

    print_header("Overlap", f"Caught, of {len(names)}", "Missed")
    for kind, sets in missed.items():
        print_row([kind, str(len(names) - len(sets)), ", ".join(sets)])
    print()
    print_header("Honest files", "Files", "Refused")
    for kind, number in files.items():
        where = [f"{n} of {name}" for (its, name), n in refused.items() if n and its == kind]
        print_row([kind, f"{number:,}", ", ".join(where) or "0"])


if __name__ == "__main__":
    every = (
        f"{kind}/{each.name}" for kind in ("text", "tables") for each in (DATA / kind).iterdir()
    )
    main(sys.argv[1:] or sorted(every))
