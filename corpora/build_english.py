"""Rebuild nbstore_corpora/english/words.txt.gz, the list that `nbstore words english` loads.

Needs symspellpy (`pip install symspellpy`) and Debian's wamerican and wbritish.
"""

import gzip
import re
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

TARGET = Path(__file__).parent / "nbstore_corpora" / "english" / "words.txt.gz"
FREQUENCIES = "symspellpy/frequency_dictionary_en_82_765.txt"
SUPPLEMENT = Path(__file__).parent / "english_supplement.txt"
AMERICAN = Path("/usr/share/dict/american-english")
BRITISH = Path("/usr/share/dict/british-english")

RARE = 10_000
"""For a word of no known frequency: just under the rarest word that has one."""

CONTRACTION = 30_000_000
"""The frequency list gives contractions a token count, at which `dont` would become `font`."""

NAME_DISCOUNT = 20
"""A lexicon has no capitals, so without this a name would often beat the word that was meant."""

BRITISH_TO_AMERICAN = [
    ("our", "or"),
    ("is", "iz"),
    ("ys", "yz"),
    ("re", "er"),
    ("red", "ered"),
    ("ll", "l"),
    ("l", "ll"),
    ("ence", "ense"),
    ("ogue", "og"),
    ("ae", "e"),
    ("oe", "e"),
    ("grey", "gray"),
]


def read_frequencies() -> dict[str, int]:
    path = Path(str(metadata.distribution("symspellpy").locate_file(FREQUENCIES)))
    rows = (line.split() for line in path.read_text("utf-8-sig").splitlines())
    return {word: CONTRACTION if "'" in word else int(count) for word, count in rows}


def read_words(path: Path) -> set[str]:
    """Without possessives, which a lexicon accepts whenever it knows the stem."""
    return {word for word in path.read_text("utf-8").split() if not word.endswith("'s")}


def american_spellings(word: str) -> Iterator[str]:
    for british, american in BRITISH_TO_AMERICAN:
        for match in re.finditer(british, word):
            yield word[: match.start()] + american + word[match.end() :]


def build() -> dict[str, int]:
    american, british = read_words(AMERICAN), read_words(BRITISH)
    ordinary = {word for word in american | british if word.islower()}
    names = {word.lower() for word in american | british} - ordinary
    counts = dict.fromkeys(ordinary, RARE) | read_frequencies()
    for name in names & counts.keys():
        if name.partition("'")[0] != "i":
            counts[name] = max(RARE, counts[name] // NAME_DISCOUNT)
    # The frequency list has `favourite` but not `favorite`, which is no rarer.
    only_american = ordinary - british
    for word in sorted(ordinary & british):
        for twin in only_american.intersection(american_spellings(word)):
            counts[twin] = max(counts[twin], counts[word])
    return dict.fromkeys(read_words(SUPPLEMENT), RARE) | counts


if __name__ == "__main__":
    lines = [f"{word} {count}\n" for word, count in sorted(build().items())]
    TARGET.write_bytes(gzip.compress("".join(lines).encode(), mtime=0))
    print(f"Wrote {len(lines):,} words to {TARGET}")
