"""Small helpers that several test modules share."""

import csv
import gzip
import io
import json
import random
import re
import subprocess
import sys
from importlib.resources import files
from pathlib import Path

import nbstore
from nbstore import limits

ROOT = Path(__file__).parent.parent
SAMPLES = Path(str(files("nbstore_corpora")))
NBSTORE = [sys.executable, "-m", "nbstore"]


def read_table(folder, split):
    csv.field_size_limit(limits.RECORD_CHARACTERS)
    [path] = folder.glob(f"{split}.csv*")
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def messages(number, seed=0, labels=("a", "b", "c"), vocabulary=2000):
    """Seeded (text, label) pairs whose words lean towards their label."""
    chance = random.Random(seed)
    for _ in range(number):
        label = chance.choice(labels)
        lean = 7 * labels.index(label)
        words = (
            f"w{int(vocabulary ** chance.random()) + lean}" for _ in range(chance.randint(3, 12))
        )
        yield " ".join(words), label


def spell(text):
    """Letters for digits, so that a lexicon sees words."""
    return text.translate(str.maketrans("0123456789", "bcdfghjklm"))


def recipes(heading):
    """The blocks of Python under a heading of docs/tables.md."""
    section = (ROOT / "docs/tables.md").read_text().partition(f"## {heading}\n")[2]
    return re.findall(r"```python\n(.*?)```", section.partition("\n## ")[0], re.S)


def as_csv(pairs, header="text,label\n"):
    return header + "".join(f"{','.join(pair)}\n" for pair in pairs)


def dump(target, counts_only=True, **names):
    with nbstore.connect(target) as store:
        store.dump(text := io.StringIO(), counts_only=counts_only, **names)
    return text.getvalue()


def counts(target, **names):
    """The count lines of a dump."""
    return [json.loads(line) for line in dump(target, **names).split("\n") if line[:1] == "["]


def start(*arguments, **options):
    """Run `nbstore` as a process of its own."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([*NBSTORE, *map(str, arguments)], **pipes | options)


def finish(process, code=0):
    out, err = process.communicate(timeout=300)
    assert process.returncode == code, err
    return out if code == 0 else err
