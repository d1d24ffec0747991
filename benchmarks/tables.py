"""Prints the time and memory of following a table, beside those of the same rows in a CSV file."""

import csv
import random
import sys
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path

import sqlalchemy as sa
from harness import bench, duration, print_header, print_row
from scale import LABELS, WORDS_IN_A_TEXT, invented_words, timed

from nbstore.storage.targets import parse_url

ROWS = {"SQLite": 1_000_000, "PostgreSQL": 200_000}
CHANGES = (
    "UPDATE tickets SET text = text || ' again' WHERE id % 300 = 0",
    "UPDATE tickets SET label = 'a' WHERE id % 300 = 1",
    "DELETE FROM tickets WHERE id % 300 = 2",
)


def tickets(number: int) -> Iterator[tuple[int, str, str]]:
    """Words follow Zipf's law, so new words and new pairs never stop coming."""
    chance, words = random.Random(1), invented_words(100_000)
    weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))
    for id in range(number):
        text = " ".join(chance.choices(words, cum_weights=weights, k=WORDS_IN_A_TEXT))
        yield id, text, chance.choice(LABELS)


def fill(engine: sa.Engine, export: Path, number: int) -> None:
    with export.open("w", newline="") as file:
        csv.writer(file).writerows([("id", "text", "label"), *tickets(number)])
    with engine.begin() as connection, export.open(newline="") as file:
        cursor = connection.connection.cursor()
        cursor.execute("CREATE TABLE tickets (id integer PRIMARY KEY, text text, label text)")
        next(file)
        if engine.name == "sqlite":
            cursor.execute("PRAGMA journal_mode = WAL")
            cursor.executemany("INSERT INTO tickets VALUES (?, ?, ?)", csv.reader(file))
        else:
            with cursor.copy("COPY tickets FROM STDIN CSV") as copy:
                copy.write(file.read())


def compare(backend: str, databases: list[str], export: Path, number: int) -> None:
    engine = sa.create_engine(parse_url(databases[0]))
    fill(engine, export, number)
    sync = "ingest", "--table", "tickets", "--db", databases[0]
    first = timed(*sync)

    def show(work: str, cost: tuple[float, float]) -> None:
        share = f"{cost[0] / first[0]:.2f}"
        print_row([f"{backend}, {number:,}", work, duration(cost[0]), share, f"{cost[1]:.0f} MB"])

    show("the first sync", first)
    show("again, unchanged", timed(*sync))
    with engine.begin() as connection:
        for change in CHANGES:
            connection.execute(sa.text(change))
    show("again, with 1% changed", timed(*sync))
    show("the CSV file", timed("ingest", export, "--id-column", "id", "--db", databases[1]))
    engine.dispose()


if __name__ == "__main__":
    share = float(sys.argv[1]) if sys.argv[1:] else 1
    with bench() as prepared:
        print_header("Rows", "Work", "Time", "Of the first", "Peak memory")
        for backend, new_database in prepared.backends.items():
            databases = [new_database(), new_database()]
            compare(backend, databases, prepared.folder / "export.csv", int(share * ROWS[backend]))
