"""`demo`: a tour that runs the real commands on the shipped samples."""

import shlex
from contextlib import chdir
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

import typer

from nbstore.cli.app import build_app

TOUR = {
    "Teach it some labelled messages.": ["ingest messages.csv"],
    "Ask it about new ones.": [
        "classify 'Claim your free prize now' 'Are we still on for lunch tomorrow?'"
    ],
    "Ask it why.": ["classify --explain 'Call me to claim your prize'"],
    "Tables work too, and a value may be missing.": [
        "ingest flu.csv --model flu",
        "classify --model flu --set headache=severe --set temperature=normal --top 2",
    ],
    "Load the English word list, and add your own prose to it.": [
        "words english",
        "words ingest prose.txt",
    ],
    "Correct a text. Names, addresses and numbers are left alone.": [
        "correct 'Teh parcl will arive on Friday, so email Okafor at help@exmple.org.'",
        "suggest speling --top 3",
    ],
}


def demo() -> None:
    """Learn, classify, explain and correct, in a scratch database."""
    samples = Path(str(files("nbstore_corpora") / "messages.csv")).parent
    with TemporaryDirectory() as scratch, chdir(samples):
        for remark, commands in TOUR.items():
            typer.secho(f"# {remark}", dim=True)
            for command in commands:
                typer.secho(f"$ nbstore {command}", bold=True)
                arguments = [*shlex.split(command), "--db", str(Path(scratch, "demo.db"))]
                build_app(arguments)(arguments, standalone_mode=False)
            print(flush=True)
    print("The scratch database is gone. To start on your own data, see `nbstore ingest --help`.")
