"""Prints how well nbstore spells, beside aspell, symspellpy and codespell.

The tests hold the same measures to floors. A peer replaces each lower-case word that it rejects
by its first suggestion; it is not shown capitalised words, so names do not count against it.
"""

import argparse
import csv
import gzip
import json
import random
import re
import sys
import tarfile
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property, partial
from importlib import metadata
from itertools import accumulate, chain
from pathlib import Path
from typing import NamedTuple

import nbstore
from nbstore.spelling import prose

sys.path.append(str(Path(__file__).parent))  # for the tests, which load this file by its path
import spelling_peers as peers

Pairs = list[tuple[str, str]]

_TAGGED = re.compile(r"<ERR targ=([^>]*)> (.*?) </ERR>")
_SENDER = re.compile(r"From: \S+ \(([A-Z][a-z]+) ([A-Z][a-z]+)\)")
_RIGHT_FIXES = Path(__file__).with_name("right_fixes.tsv")
_CATALOGUE_COLUMNS = ["title", "category", "brand", "modelno"]


class Edit(NamedTuple):
    start: int
    end: int
    original: str
    replacement: str


class Finding(NamedTuple):
    document: int
    line: int
    word: str


# The measures


def read_pairs(path: Path) -> Pairs:
    return [(wrong, right) for wrong, right in map(str.split, path.read_text().splitlines())]


def mending(lexicon: nbstore.Lexicon, pairs: Pairs) -> tuple[float, float]:
    """The share of the misspellings that `correct` mends, and of its changes that are right."""
    corrections = lexicon.corrections([wrong for wrong, _ in pairs])
    mended = sum(c.text == right for c, (_, right) in zip(corrections, pairs, strict=True))
    return mended / len(pairs), mended / sum(bool(c.changes) for c in corrections)


def readmes() -> list[str]:
    """Of every installed distribution but nbstore."""
    found = {
        each.name: each.metadata.json.get("description", "") for each in metadata.distributions()
    }
    return [text for name, text in sorted(found.items()) if text and name != "nbstore-bayes"]


def false_alarms(lexicon: nbstore.Lexicon, texts: list[str]) -> tuple[int, int]:
    """How many words of clean prose `correct` alters, and how many there are outside code."""
    altered = sum(len(correction.changes) for correction in lexicon.corrections(texts))
    return altered, sum(1 for text in texts for _ in prose.Prose(text).tokens())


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


def read_holbrook(path: Path) -> tuple[list[str], list[list[Edit]]]:
    """Children's sentences, and the errors that are tagged in each."""
    texts, errors = [], []
    for line in path.read_text().splitlines():
        text, tagged, pieces = "", [], _TAGGED.split(line)
        for plain, right, wrong in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=False):
            text += plain + wrong
            tagged.append(Edit(len(text) - len(wrong), len(text), wrong, right))
        texts.append(text + pieces[-1])
        errors.append(tagged)
    return texts, errors


def holbrook(lexicon: nbstore.Lexicon, path: Path, *, context: bool) -> tuple[int, int]:
    """How many of the tagged non-words get the right word, with no threshold, and of how many."""
    texts, tagged = read_holbrook(path)
    errors = [
        (number, error.start, error.original.lower(), error.replacement.lower())
        for number, own in enumerate(tagged)
        for error in own
        if error.original.isalpha() and error.replacement.isalpha()
    ]
    answers = lexicon.suggest_many([wrong for _, _, wrong, _ in errors], top=1)
    errors = [error for error, a in zip(errors, answers, strict=True) if a.status != "known"]
    corrections = lexicon.corrections(map(str.lower, texts), threshold=0, context=context)
    made = {
        (number, change.start): change.replacement
        for number, each in enumerate(corrections)
        for change in each.changes
    }
    mended = sum(made.get((number, start)) == right for number, start, _, right in errors)
    return mended, len(errors)


def as_paragraphs(texts: list[str], errors: list[list[Edit]]) -> tuple[list[str], list[list[Edit]]]:
    """The same sentences and errors, as one text."""
    starts = accumulate((len(text) + 2 for text in texts), initial=0)
    moved = [
        error._replace(start=start + error.start, end=start + error.end)
        for start, own in zip(starts, errors, strict=False)
        for error in own
    ]
    return ["\n\n".join(texts)], [moved]


def read_manuals(path: Path) -> dict[str, list[str]]:
    """The documents in each top folder of an archive."""
    manuals = defaultdict(list)
    with tarfile.open(path) as archive:
        for member in archive:
            if member.isfile() and member.name.endswith((".md", ".mdx", ".rst", ".txt")):
                text = archive.extractfile(member).read().decode()
                manuals[member.name.partition("/")[0]].append(text)
    return manuals


def fixes_by(lexicon: nbstore.Lexicon, documents: list[str]) -> Pairs:
    """What one `check --fix` of all these would write."""
    found = chain.from_iterable(lexicon.check_many(documents, top=1))
    return [(each.word, each.replacement) for each in found if each.replacement]


def wrong_fixes(fixes: Pairs) -> Pairs:
    """A change that has no verdict counts as wrong."""
    right = {tuple(line.split("\t")) for line in _RIGHT_FIXES.read_text().splitlines()}
    return [fix for fix in fixes if fix not in right]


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


def edits_by(lexicon: nbstore.Lexicon, texts: list[str]) -> list[list[Edit]]:
    return [
        [Edit(each.start, each.end, each.original, each.replacement) for each in answer.changes]
        for answer in lexicon.corrections(texts)
    ]


def read_marked_errors(path: Path) -> tuple[list[str], list[list[Edit]]]:
    """Sentences, and the errors that are marked in each."""
    rows = [json.loads(line) for line in path.read_text().splitlines()]
    return [row["text"] for row in rows], [[Edit(*e) for e in row["errors"]] for row in rows]


def judge(
    texts: list[str], errors: list[list[Edit]], edits: list[list[Edit]]
) -> tuple[list[Edit], list[Edit]]:
    """The marked errors that stay, and the edits that mend none. Capitals are not judged."""
    missed, wrong = [], []
    for text, marked, made in zip(texts, errors, edits, strict=True):
        right: set[Edit] = set()
        for error in marked:
            tried = [edit for edit in made if edit.start < error.end and error.start < edit.end]
            if tried and _edited(text, tried) == _edited(text, [error]):
                right.update(tried)
            else:
                missed.append(error)
        wrong += [edit for edit in made if edit not in right]
    return missed, wrong


def _edited(text: str, edits: list[Edit]) -> str:
    for edit in sorted(edits, reverse=True):
        text = text[: edit.start] + edit.replacement + text[edit.end :]
    return text.lower().replace("’", "'")


def with_typos(documents: list[str], pairs: Pairs) -> tuple[list[str], set[Finding]]:
    """Put each misspelling in place of its word once, in lines of sentences, one to a line."""
    generator = random.Random(0)
    unused = defaultdict(list)
    for wrong, right in generator.sample(pairs, len(pairs)):
        unused[right].append(wrong)
    lines = [document.split("\n") for document in documents]
    places = [(n, line) for n, own in enumerate(lines) for line in _lines_of_sentences(own)]
    seeded = set()
    for document, line in generator.sample(places, len(places)):
        words = lines[document][line].split(" ")
        if choices := [place for place, word in enumerate(words) if unused.get(word)]:
            place = generator.choice(choices)
            words[place] = unused[words[place]].pop()
            lines[document][line] = " ".join(words)
            seeded.add(Finding(document, line + 1, words[place]))
    return ["\n".join(own) for own in lines], seeded


def _lines_of_sentences(lines: list[str]) -> Iterable[int]:
    """Judged without nbstore, so that prose which it passes over counts against it."""
    is_fenced = False
    for number, line in enumerate(lines):
        is_fenced ^= line.lstrip().startswith("```")
        if not is_fenced and re.match(r"(?:[-*] )?\w.*?(?: [a-z]+){4}", line):
            yield number


def findings_by(lexicon: nbstore.Lexicon, documents: list[str]) -> list[Finding]:
    return [
        Finding(number, each.line, each.word)
        for number, found in enumerate(lexicon.check_many(documents, top=1))
        for each in found
    ]


def read_queries(path: Path) -> dict[str, Pairs]:
    """What was typed and what was meant, by kind of query."""
    kinds = defaultdict(list)
    for kind, typed, right in (line.split("\t") for line in path.read_text().splitlines()):
        if kind == "model" and re.findall(r"\d+", typed) != re.findall(r"\d+", right):
            kind, right = "another number, to be left", typed
        kinds["clean" if kind.startswith("clean") else kind].append((typed, right))
    return kinds


# The report


class Report:
    """Each public method prints one part."""

    def __init__(self, store: nbstore.Store, given: argparse.Namespace) -> None:
        self._store, self._given = store, given
        self._data: Path = given.data / "spelling"
        self._peers = {} if given.alone else peers.installed()

    def clean(self) -> None:
        """Edited prose, where nearly every change is wrong."""
        self._header("`correct` on edited prose", self._peers)
        for name in ("clean-medical.txt", "clean-news.txt"):
            [own], *others = self._edits([(self._data / name).read_text()])
            print_row(f"{name}: words changed", len(own), *(len(each[0]) for each in others))
            self._show(f"{each.original}>{each.replacement}" for each in own)

    def web(self) -> None:
        """Errors as people type them."""
        name = "web-train.jsonl" if self._given.train else "web-test.jsonl"
        texts, errors = read_marked_errors(self._data / name)
        edits, total = self._edits(texts), sum(map(len, errors))
        missed, wrong = zip(*(judge(texts, errors, each) for each in edits), strict=True)
        made = [sum(map(len, each)) for each in edits]
        self._header(f"`correct` on {name}", self._peers)
        print_row(f"Of {total} errors, mended", *(1 - len(each) / total for each in missed))
        self._show(f"{each.original}>{each.replacement}" for each in missed[0])
        print_row(
            "Changes that are right", *(1 - len(w) / n for w, n in zip(wrong, made, strict=True))
        )
        self._show(f"{each.original}>{each.replacement}" for each in wrong[0])

    def essays(self) -> None:
        """Children's writing, where one word in ten is wrong."""
        sentences = read_holbrook(self._data / "holbrook-tagged.dat")
        total = sum(map(len, sentences[1]))
        self._header(f"`correct` on Holbrook's {total:,} errors", self._peers)
        for title, given in (
            ("By sentence", sentences),
            ("As one text", as_paragraphs(*sentences)),
        ):
            edits = self._edits(given[0])
            missed, wrong = zip(*(judge(*given, each) for each in edits), strict=True)
            print_row(f"{title}: mended", *(1 - len(each) / total for each in missed))
            right = (1 - len(w) / sum(map(len, e)) for w, e in zip(wrong, edits, strict=True))
            print_row(f"{title}: changes that are right", *right)

    def manuals(self) -> None:
        """Real manuals with their real typos, each checked in one run."""
        manuals = read_manuals(self._data / "manuals.tar.xz")
        fixes = {name: fixes_by(self._english, texts) for name, texts in manuals.items()}
        wrong = wrong_fixes(english := fixes["libuv"] + fixes["helm"])
        self._header("`check --fix` on manuals")
        print_row("libuv and Helm: wrong changes", len(wrong))
        self._show(map(">".join, wrong))
        print_row("libuv and Helm: right changes (model-labelled)", len(english) - len(wrong))
        print_row("Helm in four other languages: changes", len(fixes["translated"]))
        self._show(map(">".join, fixes["translated"]))

    def suggest(self) -> None:
        """Misspellings without their context."""
        self._header("First suggestion right", self._peers)
        for name, pairs in self._misspellings.items():
            firsts = [peer([wrong for wrong, _ in pairs]) for peer in self._peers.values()]
            shares = [sum(f.get(w, "").lower() == r for w, r in pairs) / len(pairs) for f in firsts]
            print_row(name, self._english.evaluate(pairs).top1, *shares)

    def check(self) -> None:
        """Software's documents as they are, and with misspellings put in."""
        if folder := self._given.docs:
            documents = [path.read_text() for path in sorted(folder.rglob("*")) if path.is_file()]
        else:
            documents = readmes()
        name = "typos-train.tsv" if self._given.train else "typos-dev.tsv"
        spoilt, seeded = with_typos(documents, read_pairs(self._data / name))
        words = sum(1 for document in documents for _ in prose.Prose(document).tokens())
        alarms = self._findings(documents)
        self._header(f"`check` on {len(documents)} documents, {words:,} words", self._peers)
        print_row("Alarms", *map(len, alarms))
        self._show(each.word for each in alarms[0])
        print_row("Alarms in 2,000 words", *(f"{2000 * len(each) / words:.2f}" for each in alarms))
        found = (len(seeded.intersection(each)) / len(seeded) for each in self._findings(spoilt))
        print_row(f"Of {len(seeded):,} typos from {name}, found", *found)

    def shop(self) -> None:
        """A search box, with only the shop's catalogue to go by."""
        path, lexicon = self._data / "catalogue.csv", self._store.lexicon("shop")
        lexicon.ingest_files(path, text=_CATALOGUE_COLUMNS)
        correctors: dict[str, Callable[[str], str]] = {"": partial(lexicon.correct, query=True)}
        if self._peers:
            rows = csv.DictReader(path.read_text().splitlines())
            cells = [row[column] for row in rows for column in _CATALOGUE_COLUMNS]
            correctors["symspellpy"] = peers.symspell_for_queries(cells)
        self._header("`correct --query` on shop-queries.tsv, right", list(correctors)[1:])
        for kind, pairs in read_queries(self._data / "shop-queries.tsv").items():
            wrong = [
                [f"{typed}>{got}" for typed, right in pairs if (got := correct(typed)) != right]
                for correct in correctors.values()
            ]
            print_row(kind, *(1 - len(each) / len(pairs) for each in wrong))
            self._show(wrong[0])

    def names(self) -> None:
        """Capitalised words that open a sentence."""
        split, title = ("train", "typos-dev") if self._given.train else ("test", "norvig2")
        names = unlisted_names(self._english, self._given.data / f"text/20news/{split}.csv.gz")
        pairs = self._misspellings[title]
        mended, precision = mending(self._english, pairs)
        kept = as_openings(self._english, [(name, name) for name in names])
        self._header("`correct` on single words")
        print_row(f"{title}: mended", mended)
        print_row(f"{title}: changes that are right", precision)
        print_row(f"{title}, opening a sentence: mended", as_openings(self._english, pairs))
        print_row(f"{len(names):,} unlisted names, opening a sentence: altered", 1 - kept)

    def learning(self) -> None:
        """A lexicon of one's own text, and learned typos."""
        big, typos = self._store.lexicon("big"), self._data / "typos-train.tsv"
        big.ingest_files(self._data / "big.txt.gz")

        def row(title: str, lexicon: nbstore.Lexicon) -> None:
            print_row(title, *(lexicon.evaluate(p).top1 for p in self._misspellings.values()))

        print_header("First suggestion right, by lexicon", *self._misspellings)
        row("big.txt, by `distance`", self._store.lexicon("big", error_model="distance"))
        for title, lexicon in (("big.txt", big), ("English list", self._english)):
            row(title, lexicon)
            lexicon.ingest_files(typos, typos=True)
            row(f"{title}, and typos", lexicon)
            lexicon.forget_files(typos)
        self._header("Holbrook's non-words, with big.txt and no threshold")
        for title, context in (("Alone", False), ("With context", True)):
            right, total = holbrook(big, self._data / "holbrook-tagged.dat", context=context)
            print_row(f"{title}: of {total:,}, mended", right / total)

    def languages(self) -> None:
        """Random single edits in German and Russian."""
        print_header("First suggestion right", "`distance`", "`typo`")
        for language in ("german", "russian"):
            self._store.lexicon(language).ingest_files(path := self._data / f"{language}.txt")
            lexicons = [self._store.lexicon(language, error_model=m) for m in ("distance", "typo")]
            print_row(path.name, *(each.evaluate(seeded_typos(path)).top1 for each in lexicons))

    @cached_property
    def _english(self) -> nbstore.Lexicon:
        lexicon = self._store.lexicon()
        lexicon.load_english()
        return lexicon

    @cached_property
    def _misspellings(self) -> dict[str, Pairs]:
        names = ["typos-dev"] if self._given.train else ["norvig1", "norvig2", "typos-dev"]
        return {name: read_pairs(self._data / f"{name}.tsv") for name in names}

    def _edits(self, texts: list[str]) -> list[list[list[Edit]]]:
        """nbstore's edits to each text, and then each peer's."""
        by_peers = [_edits_by_peer(peer, texts) for peer in self._peers.values()]
        return [edits_by(self._english, texts), *by_peers]

    def _findings(self, documents: list[str]) -> list[list[Finding]]:
        """nbstore's findings, and then each peer's. codespell reads the files for itself."""
        found = [findings_by(self._english, documents)]
        for name, peer in self._peers.items():
            if name == "codespell":
                found.append(self._findings_by_codespell(documents))
            else:
                found.append(_findings_by_peer(peer, documents))
        return found

    def _findings_by_codespell(self, documents: list[str]) -> list[Finding]:
        with tempfile.TemporaryDirectory() as folder:
            for number, document in enumerate(documents):
                Path(folder, f"{number}.md").write_text(document)
            found = peers.codespell_findings(folder)
        return [Finding(int(Path(path).stem), line, word) for path, line, word in found]

    def _header(self, title: str, others: Iterable[str] = ()) -> None:
        print_header(title, "nbstore", *others)

    def _show(self, cases: Iterable[str]) -> None:
        if self._given.show:
            print("   ", ", ".join(f"{c} x{n}" if n > 1 else c for c, n in Counter(cases).items()))


def _edits_by_peer(peer: peers.Peer, texts: list[str]) -> list[list[Edit]]:
    return [
        [Edit(each.start, each.end, each.text, first) for each, first in own if first != each.word]
        for own in _rejected(peer, texts)
    ]


def _findings_by_peer(peer: peers.Peer, texts: list[str]) -> list[Finding]:
    return [
        Finding(number, each.source.count("\n", 0, each.start) + 1, each.text)
        for number, own in enumerate(_rejected(peer, texts))
        for each, _ in own
    ]


def _rejected(peer: peers.Peer, texts: list[str]) -> list[list[tuple[prose.Token, str]]]:
    """For each text, the lower-case words that a peer rejects, with its first suggestions."""
    tokens = [
        [each for each in prose.Prose(text).tokens() if each.text.islower()] for text in texts
    ]
    firsts = peer({each.word for own in tokens for each in own})
    return [[(each, firsts[each.word]) for each in own if each.word in firsts] for own in tokens]


def print_header(*columns: str) -> None:
    print()
    print_row(*columns)
    print_row(*["---"] * len(columns))


def print_row(*cells: object) -> None:
    shown = (f"{cell:.1%}" if isinstance(cell, float) else str(cell) for cell in cells)
    print(f"| {' | '.join(shown)} |", flush=True)


def main() -> None:
    parts = [name for name in vars(Report) if not name.startswith("_")]
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"Parts: {', '.join(parts)}")
    parser.add_argument("data", type=Path, help="the folder of data sets")
    parser.add_argument("parts", nargs="*", default=parts, help="print only these")
    parser.add_argument("--train", action="store_true", help="use no test file that has a stand-in")
    parser.add_argument("--alone", action="store_true", help="leave the peers out")
    parser.add_argument("--show", action="store_true", help="list nbstore's mistakes")
    parser.add_argument("--docs", type=Path, help="check this folder, not the installed READMEs")
    parser.add_argument("--db", default=":memory:", help="keep the lexicons here for the next run")
    given = parser.parse_intermixed_args()
    if unknown := set(given.parts) - set(parts):
        parser.error(f"no part is named {min(unknown)}; --help lists them")
    with nbstore.connect(given.db) as store:
        report = Report(store, given)
        for part in given.parts:
            getattr(report, part)()


if __name__ == "__main__":
    main()
