"""Spelling beside symspellpy, pyspellchecker and aspell."""

import gzip
import re
import shutil
import sys
from collections import Counter
from contextlib import ExitStack
from functools import partial

from harness import DATA, NBSTORE, Bench, print_memory, print_race, race, run
from spellchecker import SpellChecker
from symspellpy import SymSpell, Verbosity

import nbstore

SYMSPELL_SCRIPT = """
import sys
from importlib.resources import files
from symspellpy import SymSpell, Verbosity
speller = SymSpell(max_dictionary_edit_distance=2, prefix_length=7)
speller.load_dictionary(files("symspellpy") / "frequency_dictionary_en_82_765.txt", 0, 1)
print(speller.lookup(sys.argv[1], Verbosity.TOP)[0].term)
"""


def compare(bench: Bench) -> None:
    words = [line.split()[0] for line in (DATA / "spelling/norvig2.tsv").read_text().splitlines()]
    _suggest(bench, words)
    _english(bench, words)


def _suggest(bench: Bench, words: list[str]) -> None:
    corpus = DATA / "spelling/big.txt.gz"
    counts = Counter(re.findall(r"[a-z]+", gzip.decompress(corpus.read_bytes()).decode().lower()))
    symspell = SymSpell(max_dictionary_edit_distance=2, prefix_length=7)
    for word, count in counts.items():
        symspell.create_dictionary_entry(word, count)
    norvig = SpellChecker(language=None)
    norvig.word_frequency.load_json(counts)

    def ask_symspell(word: str) -> object:
        return symspell.lookup(word, Verbosity.TOP)

    with ExitStack() as stack:
        stores = {
            b: stack.enter_context(nbstore.connect(t)) for b, t in bench.new_databases().items()
        }
        for store in stores.values():
            store.lexicon().ingest_files(corpus)
        for error_model, peer, ask, asked, target in (
            ("distance", "symspellpy, TOP", ask_symspell, words, "0.8x"),
            ("typo", "symspellpy, TOP", ask_symspell, words, "0.25x"),
            ("distance", "pyspellchecker", norvig.correction, words[::10], ""),
        ):
            lexicons = {b: store.lexicon(error_model=error_model) for b, store in stores.items()}
            ours = {b: partial(each.suggest_many, asked, top=1) for b, each in lexicons.items()}
            times = race({"peer": lambda f=ask, w=asked: [*map(f, w)], **ours}, 7 if target else 2)
            print_race(
                f"suggest a word in a batch, `{error_model}`", peer, target, times, len(asked)
            )

        lexicons = {b: store.lexicon(error_model="distance") for b, store in stores.items()}
        askers = {"peer": ask_symspell} | {
            b: partial(x.suggest, top=1) for b, x in lexicons.items()
        }
        times = race({name: lambda f=f: [*map(f, words)] for name, f in askers.items()})
        print_race("suggest a word alone, `distance`", "symspellpy, TOP", "", times, len(words))


def _english(bench: Bench, words: list[str]) -> None:
    script = [sys.executable, "-c", SYMSPELL_SCRIPT, "speling"]
    peer = "symspellpy building its own"

    def load(backend: str) -> None:
        targets[backend] = bench.backends[backend]()
        run(*NBSTORE, "words", "english", "--db", targets[backend])

    targets: dict[str, str] = {}
    times = race({"peer": partial(run, *script), **{b: partial(load, b) for b in bench.backends}})
    print_race("`words english` from nothing", peer, "0.4x", times)

    ours = {b: [*NBSTORE, "correct", "speling", "--db", t] for b, t in targets.items()}
    commands = {"peer": script, **ours}
    times = race({name: partial(run, *command) for name, command in commands.items()}, 5)
    print_race("start to first correction", peer, "5x", times)
    print_memory("its peak memory", peer, "2x", commands)

    if shutil.which("aspell"):
        aspell = partial(run, "aspell", "-a", "--lang=en_US", stdin="\n".join(words))
        ours = {b: partial(run, *NBSTORE, "suggest", *words, "--db", t) for b, t in targets.items()}
        print_race("suggest 400 words, whole command", "aspell", "", race({"peer": aspell, **ours}))
