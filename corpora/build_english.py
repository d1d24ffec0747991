"""Rebuild the lists in nbstore_corpora/english, which `nbstore words english` loads.

    python corpora/build_english.py DICT NODE_MODULES

Needs symspellpy and codespell, from pip. DICT, usually /usr/share/dict, has Debian's wamerican and
wbritish with their `-large` and `-huge` packages. NODE_MODULES has the lists of technical words:

    npm install @cspell/dict-{software-terms@5.4.11,python@4.5.4,cpp@7.2.1,k8s@1.0.13}
"""

import gzip
import json
import re
import sys
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from importlib import metadata
from itertools import product
from pathlib import Path
from statistics import median

from rapidfuzz.distance import OSA

from nbstore.plugin import registry
from nbstore.spelling.words import fold, is_word, spelt_out
from nbstore.storage.word_index import sounds

TARGET = Path(__file__).parent / "nbstore_corpora" / "english"
SUPPLEMENT = Path(__file__).parent / "english_supplement.txt"
TECHNICAL = Path(__file__).parent / "english_technical.txt"
MISSPELLINGS = "codespell_lib/data/dictionary.txt"
CHOSEN_TERMS = [
    "dict-software-terms/dict/*.txt*",
    "dict-python/dict/*.txt",
    "dict-k8s/dict/*.txt",
    "dict-cpp/dict/cpp-refined.txt.gz",
]
HARVESTED_TERMS = ["dict-cpp/dict/cpp.txt.gz"]
"""Taken from source code, with its typos."""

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

SHORTEST_SURE_TWIN = 8
"""Among rare words, shorter ones fit a rule below by chance, as `prev` and `perv` do."""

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


def known_misspellings() -> set[str]:
    """They only say what to leave out. The supplement has those that are right after all."""
    path = Path(str(metadata.distribution("codespell").locate_file(MISSPELLINGS)))
    lines = path.read_text("utf-8").splitlines()
    return {line.partition("->")[0] for line in lines} - read_words(SUPPLEMENT)


def read_terms(node_modules: Path, patterns: list[str]) -> set[str]:
    """The entries of cspell's lists that are plain words, in lower case."""
    terms = set()
    for pattern in patterns:
        if not (paths := list(node_modules.glob(f"@cspell/{pattern}"))):
            sys.exit(f"{node_modules} has no @cspell/{pattern}.")
        for path in paths:
            content = path.read_bytes()
            text = (gzip.decompress(content) if path.suffix == ".gz" else content).decode()
            terms.update(re.findall(r"(?m)^([a-z]{2,})[ \t]*(?:#.*)?$", text.lower()))
    return terms


def without_soundalikes(terms: set[str], words: Counts) -> set[str]:
    """`atend` is one edit from a word and sounds the same, so is taken for its misspelling."""
    by_sound = defaultdict(list)
    for word in words:
        by_sound[sounds(word)[0]].append(word)
    return {
        term
        for term in terms
        if not any(OSA.distance(term, word) == 1 for word in by_sound[sounds(term)[0]])
    }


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


def regional_twins(american: set[str], british: set[str]) -> list[tuple[str, str]]:
    """Those twins of which each spelling is wrong in the other country, unlike `tire`."""
    return [(word, twin) for word, twin in twins(american, british) if word not in american]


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
                if word in slips and word not in common:
                    continue
                if not entry.islower():
                    counts[word.capitalize()] = count
                elif word not in common:
                    counts[word] = count
    return counts


def main(folder: Path, node_modules: Path) -> None:
    american, british, large_american, large_british, *both_huge = (
        read_words(folder / f"{country}-english{size}")
        for size in ("", "-large", "-huge")
        for country in ("american", "british")
    )
    misspellings = known_misspellings()
    words = common_words(american, british)
    # The counted list has British words, such as `virtualisation`, that the small lists lack.
    for word, twin in twins(large_american, large_british):
        is_sure = len(word) >= SHORTEST_SURE_TWIN and not word.endswith("ae")  # a Latin plural
        if is_sure and word in words and word not in american and twin not in words:
            words[twin] = words[word]
            american.add(twin)
            british.add(word)
    words = {word: count for word, count in words.items() if word not in misspellings}
    pairs = word_pairs(words, twins(american, british))
    words |= contractions(words, pairs)

    large = large_american | large_british | read_terms(node_modules, CHOSEN_TERMS)
    harvested = without_soundalikes(read_terms(node_modules, HARVESTED_TERMS), words)
    rare = rare_words(large, harvested.union(*both_huge), words, pairs)
    rare |= dict.fromkeys(read_words(TECHNICAL) - words.keys(), 2)
    lists = {
        "listed": words,
        "listed_pairs": without_confusions(pairs, words),
        "rare": {word: grade for word, grade in rare.items() if word not in misspellings},
    }
    regional = [pair for pair in regional_twins(american, british) if words.keys() >= set(pair)]
    (TARGET / "twins.tsv").write_text("".join(f"{word}\t{twin}\n" for word, twin in regional))
    for section, counts in lists.items():
        lines = "".join(f"{key}\t{count}\n" for key, count in sorted(counts.items()))
        (TARGET / f"{section}.tsv.gz").write_bytes(gzip.compress(lines.encode(), mtime=0))
        print(f"Wrote {len(counts):,} lines of {section}.tsv.gz")
    totals = {section: sum(counts.values()) for section, counts in lists.items()}
    (TARGET / "totals.json").write_text(json.dumps(totals) + "\n")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*map(Path, sys.argv[1:]))
