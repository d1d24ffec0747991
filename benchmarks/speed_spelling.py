"""Spelling beside symspellpy, codespell, aspell and pyspellchecker. The defaults come first."""

import gzip
import re
import shutil
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable
from functools import cache, partial
from statistics import median

from harness import DATA, NBSTORE, Bench, duration, print_memory, print_race, print_row, run
from spelling_accuracy import read_pairs, readmes
from spelling_peers import CODESPELL, new_symspell

import nbstore

BIG = DATA / "spelling/big.txt.gz"
BOOK_CHARACTERS = 570_000
"""big.txt opens with The Adventures of Sherlock Holmes."""
EDITED_WORDS = 5_000

SYMSPELL_SCRIPT = """
import re, sys
from functools import cache
from importlib.resources import files
from symspellpy import SymSpell, Verbosity
speller = SymSpell(max_dictionary_edit_distance=2, prefix_length=7)
speller.load_dictionary(files("symspellpy") / "frequency_dictionary_en_82_765.txt", 0, 1)
correct = cache(lambda word: speller.lookup(word, Verbosity.TOP, include_unknown=True)[0].term)
text = open(sys.argv[2]).read() if sys.argv[1] == "--input" else sys.argv[1]
print(re.sub(r"\\b[a-z]+\\b", lambda match: correct(match[0]), text))
"""
SYMSPELL = [sys.executable, "-c", SYMSPELL_SCRIPT]
LOADING_SYMSPELL = "symspellpy, which builds its index on each start"


def suggest_alone(bench: Bench, error_model: str) -> None:
    def ask(lexicon: nbstore.Lexicon) -> None:
        _ask_each(partial(lexicon.suggest, top=1))

    ours = _with_new_lexicons(bench, error_model, ask)
    times = bench.race({"peer": partial(_ask_each, _ask_symspell()), **ours}, 5)
    title = f"one `suggest` of a new word, `{error_model}`"
    print_race(title, "symspellpy", times, len(_misspellings()))


def suggest_batch(bench: Bench, error_model: str) -> None:
    words = _misspellings()
    ours = _with_new_lexicons(bench, error_model, lambda each: each.suggest_many(words, top=1))
    times = bench.race({"peer": partial(_ask_each, _ask_symspell()), **ours}, 5)
    print_race(f"suggest a new word in a batch, `{error_model}`", "symspellpy", times, len(words))


def beside_pyspellchecker(bench: Bench) -> None:
    from spellchecker import SpellChecker

    peer, words = SpellChecker(language=None), _misspellings()[::10]
    peer.word_frequency.load_json(_counts())
    ours = _with_new_lexicons(bench, "typo", lambda each: [each.suggest(w, top=1) for w in words])
    times = bench.race({"peer": lambda: [*map(peer.correction, words)], **ours}, 2)
    print_race("one `suggest` of a new word, `typo`", "pyspellchecker", times, len(words))


def suggest_command(bench: Bench) -> None:
    if shutil.which("aspell"):
        words = _misspellings()
        aspell = partial(run, "aspell", "-a", "--lang=en_US", stdin="\n".join(words))
        ours = {b: partial(run, *each) for b, each in _commands(bench, "suggest", *words).items()}
        times = bench.race({"peer": aspell, **ours})
        print_race(f"suggest {len(words)} words, whole command", "aspell", times)


def check_docs(bench: Bench) -> None:
    (folder := bench.folder / "docs").mkdir()
    for number, text in enumerate(texts := readmes()):
        (folder / f"{number}.md").write_text(text, encoding="utf-8")
    commands = {"peer": [*CODESPELL, folder], **_commands(bench, "check", folder)}
    times = bench.race({name: partial(_run_checker, each) for name, each in commands.items()}, 5)
    size = f"{len(texts)} READMEs, {sum(map(len, texts)) / 1e6:.1f} MB"
    print_race(f"`check` a docs folder ({size}), whole command", "codespell", times)


def check_after_edit(bench: Bench) -> None:
    """From sending the text to having its marks. Each edit types a typo that is new."""
    from editor import Editor

    words = re.findall(r"\S+\s+", _big_text()[:BOOK_CHARACTERS])[:EDITED_WORDS]
    cells = []
    for backend in bench.backends:
        times, text = [], words.copy()
        with Editor("--db", _english(bench, backend)) as editor:
            editor.marks("book.md", "".join(text))
            for number, typo in enumerate(_misspellings()[::10]):
                text[number * 100] = f"{typo} "
                start = time.perf_counter()
                marks = editor.marks("book.md", "".join(text))
                times.append(time.perf_counter() - start)
        assert len(marks) > len(times) / 2
        cells.append(f"{duration(median(times))}; slowest {duration(max(times))}")
    print_row([f"`lsp`: {EDITED_WORDS:,} words checked again after an edit, median", "-", *cells])


def correct_book(bench: Bench) -> None:
    book = bench.folder / "book.txt"
    book.write_text(_big_text()[:BOOK_CHARACTERS], encoding="utf-8")
    commands = {"peer": [*SYMSPELL, "--input", book]} | _commands(bench, "correct", "--input", book)
    print_race(
        "`correct` a book, whole command", LOADING_SYMSPELL, bench.race_commands(commands, 2)
    )


def first_correction(bench: Bench) -> None:
    commands = {"peer": [*SYMSPELL, "speling"], **_commands(bench, "correct", "speling")}
    print_race("start to first correction", LOADING_SYMSPELL, bench.race_commands(commands))
    print_memory("its peak memory", LOADING_SYMSPELL, commands)


def load_english(bench: Bench) -> None:
    ours = {backend: partial(_new_english, bench, backend) for backend in bench.backends}
    times = bench.race({"peer": partial(run, *SYMSPELL, "speling"), **ours}, 2)
    print_race("`words english` from nothing", LOADING_SYMSPELL, times)


ROWS: dict[str, Callable[[Bench], None]] = {
    "spelling-suggest": partial(suggest_alone, error_model="typo"),
    "spelling-batch": partial(suggest_batch, error_model="typo"),
    "spelling-pyspellchecker": beside_pyspellchecker,
    "spelling-aspell": suggest_command,
    "spelling-check": check_docs,
    "spelling-lsp": check_after_edit,
    "spelling-book": correct_book,
    "spelling-first": first_correction,
    "spelling-english": load_english,
    "spelling-distance-suggest": partial(suggest_alone, error_model="distance"),
    "spelling-distance-batch": partial(suggest_batch, error_model="distance"),
}


def _run_checker(command: list[object]) -> None:
    done = subprocess.run([*map(str, command)], capture_output=True)
    if done.returncode not in (0, 3, 65):  # nbstore's and codespell's codes for findings
        raise RuntimeError(f"{command} failed: {done.stderr.decode()}")


def _ask_each(ask: Callable[[str], object]) -> None:
    for word in _misspellings():
        ask(word)


@cache
def _misspellings() -> list[str]:
    return list(dict(read_pairs(DATA / "spelling/norvig2.tsv")))


def _big_text() -> str:
    return gzip.decompress(BIG.read_bytes()).decode()


@cache
def _counts() -> Counter[str]:
    return Counter(re.findall(r"[a-z]+", _big_text().lower()))


@cache
def _ask_symspell() -> Callable[[str], object]:
    from symspellpy import Verbosity

    return partial(new_symspell(_counts()).lookup, verbosity=Verbosity.TOP)


@cache
def _stores(bench: Bench) -> dict[str, nbstore.Store]:
    """Each holds the words of big.txt, as the peers do."""
    stores = {}
    for backend, target in bench.new_databases().items():
        stores[backend] = bench.resources.enter_context(nbstore.connect(target))
        stores[backend].lexicon().ingest_files(BIG)
    return stores


def _with_new_lexicons(
    bench: Bench, error_model: str, ask: Callable[[nbstore.Lexicon], object]
) -> dict[str, Callable[[], object]]:
    """A `Lexicon` keeps what it has looked up, so each round has a new one."""
    return {
        backend: lambda store=store: ask(store.lexicon(error_model=error_model))
        for backend, store in _stores(bench).items()
    }


def _new_english(bench: Bench, backend: str) -> str:
    target = bench.backends[backend]()
    run(*NBSTORE, "words", "english", "--db", target)
    return target


_english = cache(_new_english)


def _commands(bench: Bench, *arguments: object) -> dict[str, list[object]]:
    """An nbstore command for each backend, on a database that has the English list."""
    return {b: [*NBSTORE, *arguments, "--db", _english(bench, b)] for b in bench.backends}
