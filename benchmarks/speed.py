"""Prints nbstore's speed beside its peers': the first table of docs/performance.md."""

import argparse
from fnmatch import fnmatch

import speed_classification
import speed_spelling
import tags
from harness import bench, print_header

ROWS = speed_classification.ROWS | {"tags-cooking": tags.speed} | speed_spelling.ROWS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"Rows: {', '.join(ROWS)}")
    parser.add_argument("rows", nargs="*", default=["*"], help="names, or patterns as 'one-*'")
    parser.add_argument("--rounds", type=int, help="at most so many rounds of each row")
    parser.add_argument("--sqlite", action="store_true", help="leave PostgreSQL out")
    parser.add_argument(
        "--cpu", action="store_true", help="time the CPU, for a busy machine; servers' is left out"
    )
    given = parser.parse_args()
    for pattern in given.rows:
        if not any(fnmatch(name, pattern) for name in ROWS):
            parser.error(f"no row is named {pattern}; --help lists them")

    with bench(postgresql=not given.sqlite, most_rounds=given.rounds, cpu=given.cpu) as prepared:
        print_header("Work", "Peer", *prepared.backends)
        for name, print_rows in ROWS.items():
            if any(fnmatch(name, pattern) for pattern in given.rows):
                print_rows(prepared)


if __name__ == "__main__":
    main()
