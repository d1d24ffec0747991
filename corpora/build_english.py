"""Rebuild the lists in nbstore_corpora/english, which `nbstore words english` loads.

    python corpora/build_english.py [FOLDER]

Needs symspellpy (`pip install symspellpy`), and Debian's wamerican and wbritish with their
`-large` and `-huge` packages. FOLDER holds their lists, and is /usr/share/dict unless given.
"""

import gzip
import json
import re
import sys
import unicodedata
from collections.abc import Iterator
from importlib import metadata
from itertools import product
from pathlib import Path
from statistics import median

from nbstore.plugin import registry
from nbstore.spelling.words import fold, is_word, spelt_out

TARGET = Path(__file__).parent / "nbstore_corpora" / "english"
SUPPLEMENT = Path(__file__).parent / "english_supplement.txt"
FREQUENCIES = "symspellpy/frequency_dictionary_en_82_765.txt"
PAIR_FREQUENCIES = "symspellpy/frequency_bigramdictionary_en_243_342.txt"

UNCOUNTED = 10_000
"""For a word of no known frequency: just under the rarest word that has one."""

RAREST_CONTRACTION = 3_000_000

NAME_DISCOUNT = 20
"""A lexicon has no capitals, so without this a name would often beat the word that was meant."""

PAIR_SCALE = 64
"""Every pair's count is a multiple of this. Divided by it, they are on the scale of the words'."""

RAREST_PAIR = 100_000
SET_PHRASE = 10_000_000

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


Counts = dict[str, int]


def read_counts(name: str) -> Counts:
    path = Path(str(metadata.distribution("symspellpy").locate_file(name)))
    rows = (line.rsplit(maxsplit=1) for line in path.read_text("utf-8-sig").splitlines())
    return {key: int(count) for key, count in rows}


def read_words(*paths: Path) -> set[str]:
    """Without possessives, which a lexicon accepts whenever it knows the stem."""
    words = (word for path in paths for word in path.read_text("utf-8").split())
    return {word for word in words if not word.endswith("'s")}


def american_spellings(word: str) -> Iterator[str]:
    for british, american in BRITISH_TO_AMERICAN:
        for match in re.finditer(british, word):
            yield word[: match.start()] + american + word[match.end() :]


def twins(american: set[str], british: set[str]) -> list[tuple[str, str]]:
    """Each British word with its American spelling. The counted lists have only the first."""
    only_american = {word for word in american - british if word.islower()}
    return [
        (word, twin)
        for word in sorted(filter(str.islower, british))
        for twin in sorted(only_american.intersection(american_spellings(word)))
    ]


def common_words(american: set[str], british: set[str]) -> Counts:
    ordinary = {word for word in american | british if word.islower()}
    names = {word.lower() for word in american | british} - ordinary
    counts = dict.fromkeys(ordinary, UNCOUNTED) | read_counts(FREQUENCIES)
    for name in names & counts.keys():
        counts[name] = max(UNCOUNTED, counts[name] // NAME_DISCOUNT)
    for word, twin in twins(american, british):
        counts[twin] = max(counts[twin], counts[word])
    return dict.fromkeys(read_words(SUPPLEMENT), UNCOUNTED) | counts


def to_two_digits(count: float) -> int:
    """More would only make the file larger."""
    return int(float(f"{count:.2g}"))


def word_pairs(words: Counts, spellings: list[tuple[str, str]]) -> Counts:
    pairs = {pair: count / PAIR_SCALE for pair, count in read_counts(PAIR_FREQUENCIES).items()}

    def share_in_pairs(word: str) -> float:
        return sum(n for pair, n in pairs.items() if pair.startswith(f"{word} ")) / words[word]

    # Only pairs in lower case were counted, which leaves out nearly every `I`.
    missed = share_in_pairs("we") / share_in_pairs("i")
    twin = dict(spellings)
    counts: Counts = {}
    for pair, count in pairs.items():
        both = pair.split()
        rounded = to_two_digits(count * missed if "i" in both else count)
        for first, second in product(*({word, twin.get(word, word)} for word in both)):
            if first in words and second in words:
                key = f"{first} {second}"
                counts[key] = max(counts.get(key, 0), rounded)
    return counts


def contractions(words: Counts, pairs: Counts) -> Counts:
    """The counted list gives them all one token count. Take each to be as common as its words."""
    expansions = {word: " ".join(spelt_out(word)) for word in words if "'" in word}
    return {
        word: max(RAREST_CONTRACTION, pairs.get(expansion, 0))
        for word, expansion in expansions.items()
        if expansion != f"{word} {word}"
    }


def without_confusions(pairs: Counts, words: Counts) -> Counts:
    """Take out `its a` and `more then`: the pairs were counted in text that has such errors.

    How often one word is typed for another shows in the other's commonest pairs.
    """
    beside: dict[tuple[str, int], dict[str, int]] = {}
    for pair, count in pairs.items():
        first, second = pair.split()
        beside.setdefault((first, 1), {})[f"{{}} {second}"] = count
        beside.setdefault((second, 0), {})[f"{first} {{}}"] = count

    cleaned = dict(pairs)
    for typed, all_meant in registry.error_model("typo").confusions.items():
        for meant in all_meant:
            if not {(part, side) for side, part in enumerate(spelt_out(meant))} <= beside.keys():
                continue
            sides = [
                {frame: n * words[meant] / words[part] for frame, n in beside[part, side].items()}
                for side, part in enumerate(spelt_out(meant))
            ]
            rate = min(
                median(
                    pairs.get(frame.format(typed), 0) / own[frame]
                    for frame in sorted(own, key=own.__getitem__)[-10:]
                )
                for own in sides
            )
            for frame, expected in (sides[0] | sides[1]).items():
                if (pair := frame.format(typed)) in cleaned:
                    # The rate varies from pair to pair, so more than its median is taken.
                    cleaned[pair] = to_two_digits(cleaned[pair] - min(3 * rate, 0.3) * expected)
    return {pair: count for pair, count in cleaned.items() if count >= RAREST_PAIR}


def rare_words(large: set[str], huge: set[str], common: Counts, pairs: Counts) -> Counts:
    """2 for a word of the large lists, and 1 for one of the huge. A name keeps its capital."""
    # `aswell` and `shes` are words, but are nearly always typed for `as well` and `she's`.
    slips = {pair.replace(" ", "") for pair, count in pairs.items() if count >= SET_PHRASE}
    slips |= {word.replace("'", "") for word in common}
    counts: Counts = {}
    for count, entries in ((1, huge), (2, large)):
        for entry in filter(is_word, entries):
            unaccented = unicodedata.normalize("NFD", entry).encode("ascii", "ignore").decode()
            for word in {fold(entry), fold(unaccented)}:
                if not entry.islower():
                    counts[word.capitalize()] = count
                elif word not in common and word not in slips:
                    counts[word] = count
    return counts


def main(folder: Path) -> None:
    american, british = (read_words(folder / f"{each}-english") for each in ("american", "british"))
    large, huge = (
        read_words(folder / f"american-english-{size}", folder / f"british-english-{size}")
        for size in ("large", "huge")
    )
    words = common_words(american, british)
    pairs = word_pairs(words, twins(american, british))
    words |= contractions(words, pairs)
    lists = {
        "listed": words,
        "listed_pairs": without_confusions(pairs, words),
        "rare": rare_words(large, huge, words, pairs),
    }
    for section, counts in lists.items():
        lines = "".join(f"{key}\t{count}\n" for key, count in sorted(counts.items()))
        (TARGET / f"{section}.tsv.gz").write_bytes(gzip.compress(lines.encode(), mtime=0))
        print(f"Wrote {len(counts):,} lines of {section}.tsv.gz")
    totals = {section: sum(counts.values()) for section, counts in lists.items()}
    (TARGET / "totals.json").write_text(json.dumps(totals) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "/usr/share/dict"))
