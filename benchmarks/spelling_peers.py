"""Other spell checkers, asked the same questions as a lexicon.

A peer is a function that is given words. It returns those that it rejects, each with its first
suggestion, or with itself if it has none.
"""

import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from functools import cache
from importlib.resources import files
from itertools import chain, pairwise
from pathlib import Path

Peer = Callable[[Collection[str]], dict[str, str]]

CODESPELL = [sys.executable, "-m", "codespell_lib"]


def installed() -> dict[str, Peer]:
    peers = {"aspell": aspell, "symspellpy": symspellpy, "codespell": codespell}
    if not shutil.which("aspell"):
        print("aspell is left out; on Debian: apt install aspell aspell-en", file=sys.stderr)
        del peers["aspell"]
    return peers


def aspell(words: Collection[str]) -> dict[str, str]:
    """With its American list."""
    command = ["aspell", "pipe", "--lang=en_US", "--encoding=utf-8"]
    answers = _output(command, "".join(f"^{word}\n" for word in words))
    rejected = re.findall(r"(?m)^[&#] (\S+) [\d ]+(?:: ([^,\n]+))?", answers)
    return {word: first or word for word, first in rejected}


def symspellpy(words: Collection[str]) -> dict[str, str]:
    """With its English list."""
    from symspellpy import Verbosity

    look_up = _english_symspell().lookup
    first = {word: look_up(word, Verbosity.TOP, include_unknown=True)[0] for word in words}
    return {word: found.term for word, found in first.items() if found.distance}


def codespell(words: Collection[str]) -> dict[str, str]:
    answers = _output([*CODESPELL, "-"], "".join(f"{word}\n" for word in words))
    return dict(re.findall(r"(\S+) ==> ([^,|\n]*[^,|\s])", answers))


def codespell_findings(folder: str) -> list[tuple[str, int, str]]:
    """The file, line and word of each of its complaints about a folder."""
    found = re.findall(r"(?m)^(.+?):(\d+): (\S+) ==>", _output([*CODESPELL, folder]))
    return [(path, int(line), word) for path, line, word in found]


def symspell_for_queries(texts: list[str]) -> Callable[[str], str]:
    """A function that corrects a query by the words and the pairs of words of these texts."""
    phrases = [re.findall(r"[^\W_]+", text.lower()) for text in texts]
    speller = new_symspell(Counter(chain.from_iterable(phrases)))
    pairs = Counter(" ".join(pair) for phrase in phrases for pair in pairwise(phrase))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "pairs.txt")
        path.write_text("".join(f"{pair} {n}\n" for pair, n in pairs.items()), encoding="utf-8")
        speller.load_bigram_dictionary(path, 0, 2, encoding="utf-8")
    return lambda query: speller.lookup_compound(query, 2)[0].term


def new_symspell(counts: Mapping[str, int] | None = None):
    from symspellpy import SymSpell

    speller = SymSpell(max_dictionary_edit_distance=2, prefix_length=7)
    for word, count in (counts or {}).items():
        speller.create_dictionary_entry(word, count)
    return speller


@cache
def _english_symspell():
    speller = new_symspell()
    speller.load_dictionary(files("symspellpy") / "frequency_dictionary_en_82_765.txt", 0, 1)
    return speller


def _output(command: list[str], given: str = "") -> str:
    done = subprocess.run(command, input=given, capture_output=True, encoding="utf-8")
    if done.returncode not in (0, 65):  # codespell's code for having found something
        raise RuntimeError(f"{command} failed: {done.stderr}")
    return done.stdout
