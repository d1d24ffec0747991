"""Prints how time and memory grow with ten times the records, or ten times the vocabulary.

Then what `--extractor meaning` costs. `python scale.py meaning` prints that alone.
"""

import os
import random
import sys
import time
from collections.abc import Sequence
from itertools import accumulate, islice
from pathlib import Path
from string import ascii_lowercase

from harness import (
    NBSTORE,
    Bench,
    bench,
    data_file,
    duration,
    peak_megabytes,
    print_header,
    print_row,
    race,
    read_texts,
)

import nbstore
from nbstore.plugin import registry

INGESTIONS = [
    ("ingest", "SQLite", 50_000),
    ("ingest", "PostgreSQL", 7_000),
    ("ingest --method multinomial", "SQLite", 50_000),
    ("ingest --method multinomial", "PostgreSQL", 50_000),
    ("words ingest", "SQLite", 7_000),
    ("words ingest", "PostgreSQL", 7_000),
]
"""Each with its smaller number of records, chosen so that the whole run takes three minutes."""

SMALL_FILES, ROWS_IN_A_SMALL_FILE = 500, 20

VOCABULARY = 10_000
WORDS_IN_A_TEXT = 12
LABELS = "abcde"


def invented_words(number: int) -> list[str]:
    chance = random.Random(0)
    return [
        "".join(chance.choices(ascii_lowercase, k=chance.randint(4, 10))) for _ in range(number)
    ]


def write_records(path: Path, records: int) -> None:
    """Words follow Zipf's law, so new words and new pairs never stop coming."""
    chance, words = random.Random(1), invented_words(100_000)
    weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))
    with path.open("w") as file:
        file.write("text,label\n")
        for _ in range(records):
            text = " ".join(chance.choices(words, cum_weights=weights, k=WORDS_IN_A_TEXT))
            file.write(f"{text},{chance.choice(LABELS)}\n")


def print_growth(
    work: str, backend: str, seconds: Sequence[float], megabytes: Sequence[float]
) -> None:
    times = f"{duration(seconds[0])} → {duration(seconds[1])} ({seconds[1] / seconds[0]:.2f}x)"
    print_row([work, backend, times, f"{megabytes[0]:.0f} → {megabytes[1]:.0f} MB"])


def timed(*command: object) -> tuple[float, float]:
    """The seconds and the megabytes that a command takes; of two processes, the larger's."""
    start = time.perf_counter()
    megabytes = peak_megabytes(*NBSTORE, *command)
    return time.perf_counter() - start, megabytes


def ingestion(prepared: Bench) -> None:
    for command, backend, records in INGESTIONS:
        if backend not in prepared.backends:
            continue
        first, again = [], []
        for size in (records, 10 * records):
            file = prepared.folder / f"{size}.csv"
            if not file.exists():
                write_records(file, size)
            arguments = *command.split(), file, "--db", prepared.backends[backend]()
            first.append(timed(*arguments))
            again.append(timed(*arguments))
        print_growth(f"`{command}`, {records:,} records", backend, *zip(*first, strict=True))
        if command == "ingest":
            print_growth("the same again, unchanged", backend, *zip(*again, strict=True))


def small_files(prepared: Bench) -> None:
    write_records(whole := prepared.folder / "whole.csv", SMALL_FILES * ROWS_IN_A_SMALL_FILE)
    header, *rows = whole.read_text().splitlines(keepends=True)
    (folder := prepared.folder / "small").mkdir()
    for number in range(SMALL_FILES):
        (folder / f"{number}.csv").write_text("".join([header, *rows[number::SMALL_FILES]]))
    for backend, new_database in prepared.backends.items():
        runs = [
            min(timed("ingest", path, "--db", new_database()) for _ in range(3))
            for path in (whole, folder)
        ]
        work = f"`ingest`, {len(rows):,} records in one file, then in {SMALL_FILES}"
        print_growth(work, backend, *zip(*runs, strict=True))


def queries(prepared: Bench) -> None:
    words = invented_words(10 * VOCABULARY)
    texts = [
        " ".join(words[at : at + WORDS_IN_A_TEXT]) for at in range(0, len(words), WORDS_IN_A_TEXT)
    ]
    pairs = [(text, LABELS[number % len(LABELS)]) for number, text in enumerate(texts)]
    asked = {"classify": texts[:200], "suggest": [f"{w[:2]}q{w[2:]}" for w in islice(words, 200)]}
    for backend, new_database in prepared.backends.items():
        databases = {share: new_database() for share in (len(texts) // 10, len(texts))}
        small, large = map(nbstore.connect, databases.values())
        with small, large:
            for store, share in zip((small, large), databases, strict=True):
                store.classifier().ingest(pairs[:share])
                store.lexicon().ingest(texts[:share])
            askers = {
                "classify": [store.classifier().classify for store in (small, large)],
                "suggest": [store.lexicon().suggest for store in (small, large)],
            }
            for verb, inputs in asked.items():
                runs = {
                    str(n): lambda f=f, i=inputs: [*map(f, i)] for n, f in enumerate(askers[verb])
                }
                seconds = [total / len(inputs) for total in race(runs, 5).values()]
                peaks = [
                    peak_megabytes(*NBSTORE, verb, inputs[0], "--db", d) for d in databases.values()
                ]
                print_growth(f"one `{verb}`, {VOCABULARY:,} words", backend, seconds, peaks)


def meaning(prepared: Bench) -> None:
    """Whole commands on banking77's short texts, on SQLite. Commands inherit this one's cores."""
    train, test = (data_file("text/banking77", split) for split in ("train", "test"))
    learned, asked = (len(read_texts("banking77", split)) for split in ("train", "test"))
    print_header("With `--extractor meaning`", "Cores", "Time", "Texts a second", "Peak memory")

    def print_cost(work: str, texts: int, *command: object) -> None:
        seconds, megabytes = timed(*command, "--db", database)
        cores, rate = str(len(os.sched_getaffinity(0))), f"{texts / seconds:,.0f}"
        print_row([work, cores, duration(seconds), rate, f"{megabytes:.0f} MB"])

    assert registry.extractor("meaning").fingerprint  # the download is no part of the time
    cores = sorted(os.sched_getaffinity(0))
    for some in (cores[:1], cores[:2]):
        os.sched_setaffinity(0, some)
        database = prepared.backends["SQLite"]()
        print_cost(f"ingest {learned:,} texts", learned, "ingest", train, "--extractor=meaning")
    print_cost(f"classify {asked:,} texts", asked, "classify", "--input", test)
    print_cost("start to first answer", 1, "classify", "my card has not come")
    os.sched_setaffinity(0, cores)


if __name__ == "__main__":
    with bench(postgresql=sys.argv[1:] != ["meaning"]) as prepared:
        if sys.argv[1:] != ["meaning"]:
            print_header("Work, then ten times as much", "Database", "Time", "Peak memory")
            ingestion(prepared)
            small_files(prepared)
            queries(prepared)
            print()
        if hasattr(os, "sched_setaffinity"):  # Linux
            meaning(prepared)
