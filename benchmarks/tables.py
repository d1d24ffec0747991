"""Prints the time and memory of following a table, beside those of the same rows in a CSV file."""

import csv
import random
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path

import sqlalchemy as sa
from harness import Bench, bench, duration, print_header, print_row
from scale import LABELS, invented_words, timed

from nbstore.storage.targets import parse_url

MANY_ROWS = 1_000_000
ROWS_BESIDE_CSV = 50_000
VOCABULARY = 10_000
WORDS_IN_A_SUBJECT = 4
CHANGES = (
    "UPDATE tickets SET text = text || ' again' WHERE id % 300 = 0",
    "UPDATE tickets SET label = 'a' WHERE id % 300 = 1",
    "DELETE FROM tickets WHERE id % 300 = 2",
)


def tickets(number: int) -> Iterator[tuple[int, str, str]]:
    """Words follow Zipf's law, so new pairs of them never stop coming."""
    chance, words = random.Random(1), invented_words(VOCABULARY)
    weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))
    for id in range(number):
        text = " ".join(chance.choices(words, cum_weights=weights, k=WORDS_IN_A_SUBJECT))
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


def measure(prepared: Bench, backend: str, number: int, *, with_csv: bool) -> None:
    new_database, export = prepared.backends[backend], prepared.folder / "export.csv"
    engine = sa.create_engine(parse_url(database := new_database()))
    fill(engine, export, number)
    sync = "ingest", "--table", "tickets", "--db", database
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
    if with_csv:
        show("the CSV file", timed("ingest", export, "--id-column", "id", "--db", new_database()))
    engine.dispose()


if __name__ == "__main__":
    with bench() as prepared:
        print_header("Rows", "Work", "Time", "Of the first", "Peak memory")
        measure(prepared, "SQLite", MANY_ROWS, with_csv=False)
        for backend in prepared.backends:
            measure(prepared, backend, ROWS_BESIDE_CSV, with_csv=True)
