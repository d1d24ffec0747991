"""Prints the accuracy figures of docs/spelling.md. The tests hold the same measures to floors.

    python benchmarks/spelling_accuracy.py DATA

DATA is the folder of data sets, which docs/development.md describes.
"""

import gzip
import random
import re
import sys
from collections import Counter
from importlib import metadata
from pathlib import Path

import nbstore
from nbstore.spelling import prose

Pairs = list[tuple[str, str]]

_TAGGED = re.compile(r"<ERR targ=([^>]*)> (.*?) </ERR>")
_SENDER = re.compile(r"From: \S+ \(([A-Z][a-z]+) ([A-Z][a-z]+)\)")


def read_pairs(path: Path) -> Pairs:
    return [(wrong, right) for wrong, right in map(str.split, path.read_text().splitlines())]


def mending(lexicon: nbstore.Lexicon, pairs: Pairs) -> tuple[float, float]:
    """The share of the misspellings that `correct` mends, and of its changes that are right."""
    corrections = lexicon.corrections([wrong for wrong, _ in pairs])
    mended = sum(c.text == right for c, (_, right) in zip(corrections, pairs, strict=True))
    return mended / len(pairs), mended / sum(bool(c.changes) for c in corrections)


def readmes() -> list[str]:
    """Of every installed distribution but nbstore, without reStructuredText's indented code."""
    found = {
        each.name: each.metadata.json.get("description", "") for each in metadata.distributions()
    }
    del found["nbstore-bayes"]
    return [re.sub(r"(?m)^( {3,}|\t|>>> |\.\. ).*$", "", text) for text in found.values()]


def false_alarms(lexicon: nbstore.Lexicon, texts: list[str]) -> tuple[int, int]:
    """How many words of clean prose `correct` alters, and how many there are outside code."""
    altered = sum(len(correction.changes) for correction in lexicon.corrections(texts))
    return altered, sum(1 for text in texts for _ in prose.tokens(text))


def unlisted_names(lexicon: nbstore.Lexicon, newsgroups: Path) -> list[str]:
    """The first and last names of the messages' senders that the lexicon lacks."""
    senders = _SENDER.findall(gzip.decompress(newsgroups.read_bytes()).decode())
    answers = lexicon.suggest_many(sorted({name for sender in senders for name in sender}), top=1)
    return [answer.word for answer in answers if answer.status != "known"]


def as_openings(lexicon: nbstore.Lexicon, pairs: Pairs) -> float:
    """How often the first word comes back as the second, opening a sentence that gives no hint."""
    sentence = "{} went home.".format
    corrections = lexicon.corrections([sentence(given.capitalize()) for given, _ in pairs])
    expected = [sentence(right.capitalize()) for _, right in pairs]
    return sum(c.text == text for c, text in zip(corrections, expected, strict=True)) / len(pairs)


def holbrook(lexicon: nbstore.Lexicon, path: Path, *, context: bool) -> tuple[int, int]:
    """How many of the tagged non-words get the right word, with no threshold, and of how many."""
    texts, errors = [], []
    for line in (
        path.read_text().lower().replace("err>", "ERR>").replace("<err", "<ERR").split("\n")
    ):
        text = ""
        pieces = _TAGGED.split(line)
        for plain, right, wrong in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=False):
            text += plain
            if wrong.isalpha() and right.isalpha():
                errors.append((len(texts), len(text), wrong, right))
            text += wrong
        texts.append(text + pieces[-1])
    answers = lexicon.suggest_many([wrong for _, _, wrong, _ in errors], top=1)
    errors = [error for error, a in zip(errors, answers, strict=True) if a.status != "known"]
    made = {
        (number, change.start): change.replacement
        for number, each in enumerate(lexicon.corrections(texts, threshold=0, context=context))
        for change in each.changes
    }
    return sum(made.get((number, start)) == right for number, start, _, right in errors), len(
        errors
    )


def seeded_typos(path: Path, number: int = 1_000) -> Pairs:
    """Words of a text, drawn as often as they occur, each with one random edit."""
    words = [word for word in re.findall(r"[^\W\d_]+", path.read_text().lower()) if len(word) > 2]
    alphabet = sorted(letter for letter, n in Counter("".join(words)).items() if n >= 50)
    generator = random.Random(0)
    pairs = []
    for word in generator.sample(words, number):
        cut, letter = generator.randrange(len(word) - 1), generator.choice(alphabet)
        head, tail = word[:cut], word[cut:]
        edits = [tail[1:], letter + tail, letter + tail[1:], tail[1] + tail[0] + tail[2:]]
        pairs.append((head + generator.choice(edits), word))
    return pairs


def main(data: Path) -> None:
    tests = [read_pairs(data / f"{name}.tsv") for name in ("norvig1", "norvig2", "typos-dev")]

    def row(title: str, lexicon: nbstore.Lexicon) -> None:
        print(f"| {title} |", *(f"{lexicon.evaluate(pairs).top1:.1%} |" for pairs in tests))

    with nbstore.connect(":memory:") as store:
        big, english = store.lexicon("big"), store.lexicon("english")
        big.ingest_files(data / "big.txt.gz")
        english.load_english()
        print("| Lexicon | norvig1 | norvig2 | typos-dev |\n|---|---|---|---|")
        row("big.txt, by `distance`", store.lexicon("big", error_model="distance"))
        row("big.txt", big)
        row("English list", english)

        notes = []
        for context in (False, True):
            right, total = holbrook(big, data / "holbrook-tagged.dat", context=context)
            notes.append(f"Holbrook, {context=}: {right / total:.1%} of {total:,} non-words")
        altered, total = false_alarms(english, readmes())
        notes.append(f"READMEs: {altered / total:.2%} of {total:,} words altered")
        mended, precision = mending(english, tests[1])
        notes.append(f"norvig2: {mended:.1%} mended, at a precision of {precision:.1%}")
        names = unlisted_names(english, data.parent / "text/20news/test.csv.gz")
        kept = as_openings(english, [(name, name) for name in names])
        notes.append(f"Opening a sentence: {1 - kept:.1%} of {len(names):,} unlisted names altered")
        notes.append(f"Opening a sentence: {as_openings(english, tests[1]):.1%} of norvig2 mended")

        for title, lexicon in (("big.txt", big), ("English list", english)):
            lexicon.ingest_files(data / "typos-train.tsv", typos=True)
            row(f"{title}, and typos", lexicon)

        for language in ("german", "russian"):
            store.lexicon(language).ingest_files(data / f"{language}.txt")
            pairs = seeded_typos(data / f"{language}.txt")
            for model in ("distance", "typo"):
                top1 = store.lexicon(language, error_model=model).evaluate(pairs).top1
                notes.append(f"{language}, {model}: {top1:.1%}")
        print("", *notes, sep="\n")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1], "spelling"))
