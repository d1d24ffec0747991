"""Prints the table of docs/performance.md. Name parts to run only those."""

import sys

import speed_classification
import speed_spelling
from harness import bench, print_header

PARTS = {
    "classification": speed_classification.compare,
    "weighted": speed_classification.compare_weighted,
    "spelling": speed_spelling.compare,
}

if __name__ == "__main__":
    with bench() as prepared:
        print_header("Work", "Peer", "Aim on SQLite", *prepared.backends)
        for part in sys.argv[1:] or PARTS:
            PARTS[part](prepared)
