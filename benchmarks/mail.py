"""Prints the mail filter's mistakes, speed and memory, through spamc and beside bogofilter."""

import re
import shutil
import subprocess
import sys
import tarfile
from functools import partial
from itertools import cycle, islice
from pathlib import Path

from harness import DATA, NBSTORE, bench, print_header, print_race, print_row, race, run

from spamd.filtering import Spamd, request

MESSAGES_FOR_MEMORY = 10_000


def flagged(command: list[str], spam_code: int, paths: list[Path]) -> int:
    """How many messages a filter calls spam. As in delivery, it is started for each."""
    codes = []
    for path in paths:
        with path.open("rb") as message:
            codes.append(subprocess.call(command, stdin=message, stdout=subprocess.DEVNULL))
    return codes.count(spam_code)


def print_mistakes(name: str, command: list[str], spam_code: int, test: Path) -> None:
    ham, spam = (sorted((test / label).iterdir()) for label in ("ham", "spam"))
    missed = len(spam) - flagged(command, spam_code, spam)
    lost = flagged(command, spam_code, ham)
    print_row([name, f"{lost} of {len(ham):,}", f"{missed} of {len(spam):,}"])


def print_speed(spamd: Spamd, bogofilter: list[str], test: Path) -> None:
    paths = sorted(test.glob("*/*"))
    contenders = {
        "peer": partial(flagged, [*bogofilter, "-p", "-e"], 0, paths),
        "SQLite": partial(flagged, [*spamd.spamc_command, "-x"], 0, paths),
    }
    print_header("Work", "Peer", "SQLite")
    # One round, so that each message is new to the filter.
    print_race("filter a message, through spamc", "bogofilter", race(contenders, 1), len(paths))
    every = sorted(test.parent.glob("*/*/*.eml"))
    for path in islice(cycle(every), MESSAGES_FOR_MEMORY):
        assert b"X-Spam-Status" in spamd.send(request("PROCESS", path.read_bytes()))
    peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{spamd.process.pid}/status").read_text())
    size = f"{int(peak[1]) / 1024:.0f} MB"
    print_row([f"its peak memory after {MESSAGES_FOR_MEMORY:,} messages", "", size])


def main(part: str) -> None:
    if not (shutil.which("spamc") and shutil.which("bogofilter")):
        return print("The mail filter is left out: it needs spamc and bogofilter.")
    with bench(postgresql=False) as prepared:
        mail, db = prepared.folder / "mail", prepared.backends["SQLite"]()
        with tarfile.open(DATA / "mail/by-date.tar.xz") as archive:
            archive.extractall(mail, filter="data")
        run(*NBSTORE, "ingest", "--db", db, mail / "train")
        bogofilter = ["bogofilter", "-C", "-d", str(prepared.folder)]
        run(*bogofilter, "-n", "-B", *(mail / "train/ham").iterdir())
        run(*bogofilter, "-s", "-B", *(mail / "train/spam").iterdir())
        with Spamd(db) as spamd:
            if part == "speed":
                return print_speed(spamd, bogofilter, mail / "test")
            print_header("Filter", "Good mail called spam", "Spam missed")
            print_mistakes("bogofilter", bogofilter, 0, mail / "test")
            spamc = [*spamd.spamc_command, "-c"]
            print_mistakes("`nbstore spamd`", spamc, 1, mail / "test")
            run(*NBSTORE, "tune", "--db", db, mail / "train")
            return print_mistakes("the same, after `tune`", spamc, 1, mail / "test")


if __name__ == "__main__":
    if sys.argv[1:] not in (["accuracy"], ["speed"]):
        sys.exit("Name a part: accuracy or speed.")
    main(sys.argv[1])
