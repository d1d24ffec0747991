"""A named set of word counts, and the spelling corrector that reads them.

The methods that write import what they need, since a query should not wait for it.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from functools import partial
from typing import TYPE_CHECKING, Any

from nbstore.errors import EmptyModelError, SettingError
from nbstore.ingestion.writer import Writer
from nbstore.model import Model
from nbstore.spelling.corrector import Corrector
from nbstore.spelling.evaluation import accuracy
from nbstore.spelling.marks import set_mark
from nbstore.spelling.results import Accuracy, Correction, Misspelling, Suggestions
from nbstore.spelling.settings import SpellingSettings, chosen
from nbstore.spelling.vocabulary import Snapshot, Summary
from nbstore.spelling.words import batched, named_words, strings, words_in
from nbstore.storage.database import Database
from nbstore.storage.models import ModelRow
from nbstore.storage.transaction import Transaction
from nbstore.storage.word_counts import ADDED, BANNED, DISTINCT, LISTED, WordCounts
from nbstore.storage.word_queries import WordQueries
from nbstore.tally import Group, Tally

if TYPE_CHECKING:
    from nbstore.ingestion.batches import Pace
    from nbstore.ingestion.feed import Feed, Forgotten, IfChanged, Ingested, PathLike
    from nbstore.reading import ReadOptions

Texts = str | Iterable[str]


class Lexicon(Model[Summary]):
    """Settings given here override the stored ones in queries, and are stored by a write."""

    counts = WordCounts()

    def __init__(
        self,
        database: Database,
        name: str,
        *,
        candidates: str | Sequence[str] | None = None,
        error_model: str | None = None,
        min_count: int | None = None,
        threshold: float | None = None,
    ) -> None:
        super().__init__(database, name)
        self._given = chosen(candidates, error_model, min_count, threshold)

    # Asking

    def correct(
        self,
        text: str,
        *,
        threshold: float | None = None,
        query: bool = False,
        context: bool = True,
    ) -> str:
        """The text with the misspellings mended that reach the threshold, and all else as it was.

        In a `query`, capitals protect nothing. Without `context`, neighbours have no say.
        """
        return self.corrections([text], threshold=threshold, query=query, context=context)[0].text

    def corrections(
        self,
        texts: Texts,
        *,
        threshold: float | None = None,
        query: bool = False,
        context: bool = True,
    ) -> list[Correction]:
        """As `correct`, for one text or several, with each change and its offsets."""
        chosen(threshold=threshold)
        with self._corrector() as corrector:
            return corrector.correct(list(strings(texts)), threshold, query=query, context=context)

    def check(self, text: str, *, accept: Texts = (), top: int = 5) -> list[Misspelling]:
        """Every unknown word of the prose. Those in `accept` count as known, this once."""
        _check_top(top)
        accepted = words_in("\n".join(strings(accept)))
        with self._corrector() as corrector:
            return corrector.check(text, accepted, top)

    def suggest(self, word: str, *, top: int = 5) -> Suggestions:
        return self.suggest_many([word], top=top)[0]

    def suggest_many(self, words: Texts, *, top: int = 5) -> list[Suggestions]:
        _check_top(top)
        with self._corrector() as corrector:
            batches = batched(strings(words))
            return [answer for batch in batches for answer in corrector.suggest(batch, top)]

    def evaluate(self, pairs: Iterable[tuple[str, str]]) -> Accuracy:
        """How often the right word of (wrong, right) is suggested first, and in the first five."""
        with self._corrector() as corrector:
            return accuracy(corrector, pairs)

    def describe(self) -> dict[str, Any]:
        with self._snapshot() as (_, summary):
            totals = summary.totals
            return {
                "name": self.name,
                "kind": self.counts.kind,
                "words": totals.get(DISTINCT, 0),
                "tokens": totals.get("words", 0),
                "pairs": totals.get("pairs", 0),
                "english": "listed" in totals,
                "typos": "edits" in totals,
                "added": totals.get("added", 0),
                "banned": totals.get("banned", 0),
                **asdict(summary.settings),
            }

    # Learning and forgetting

    def ingest(self, texts: Texts, *, pace: Pace | None = None) -> Ingested:
        """Count the words, and the pairs of words, of one text or several."""
        from nbstore.spelling.inputs import text_feed

        return self._ingest(text_feed(self._maker(), texts), pace)

    def ingest_typos(self, pairs: Iterable[tuple[str, str]]) -> Ingested:
        """Count the edits in pairs of (wrong, right)."""
        from nbstore.spelling.inputs import typo_feed

        return self._ingest(typo_feed(self._maker(), pairs), None)

    def ingest_files(
        self,
        *paths: PathLike,
        counts: bool = False,
        typos: bool = False,
        text: Iterable[str] = (),
        reading: ReadOptions | None = None,
        pace: Pace | None = None,
        if_changed: IfChanged = "refuse",
    ) -> Ingested:
        """Count files once: running text, `word count` lines, typos, or a table's `text`."""
        from nbstore.ingestion.pipeline import ingest_sources
        from nbstore.spelling.inputs import Content

        content, writer = Content.chosen(counts, typos, text), self._maker()
        sources = content.open(paths, reading)
        feed_of = partial(content.feed, writer)
        return ingest_sources(writer, sources, feed_of, lambda _: content.options, pace, if_changed)

    def forget(self, texts: Texts) -> Forgotten:
        """Subtract what `ingest` added for these texts."""
        from nbstore.ingestion.forget import forget_feed
        from nbstore.spelling.inputs import text_feed

        return forget_feed(text_feed(self._writer(), texts))

    def forget_files(
        self,
        *paths: PathLike,
        counts: bool = False,
        typos: bool = False,
        text: Iterable[str] = (),
        reading: ReadOptions | None = None,
    ) -> Forgotten:
        """Subtract what files added. Only standard input is read, so only it needs the options."""
        from nbstore.ingestion.forget import forget_files
        from nbstore.spelling.inputs import Content

        def standard_input() -> Feed:
            content = Content.chosen(counts, typos, text)
            return content.feed(self._writer(), content.open(paths, reading)[0])

        return forget_files(self._writer(), paths, standard_input)

    def load_english(self) -> int:
        """Load the shipped list unless it is there already. Gives the number of words loaded."""
        from nbstore.spelling.inputs import english_list

        listed = english_list()
        with self._maker().open() as change:
            if LISTED.section in WordQueries(change.tx, change.model.id).totals():
                return 0
            change.apply(Tally({LISTED: listed}))
        return len(listed)

    def add(self, words: Texts) -> int:
        """Accept words, whatever their counts. Gives how many were not so marked before."""
        return self._mark(words, ADDED)

    def ban(self, words: Texts) -> int:
        """Never accept or suggest words. Gives how many were not so marked before."""
        return self._mark(words, BANNED)

    def unmark(self, words: Texts) -> int:
        """Undo `add` or `ban`. Gives how many of the words had been marked."""
        return self._mark(words, None)

    def configure(
        self,
        *,
        candidates: str | Sequence[str] | None = None,
        error_model: str | None = None,
        min_count: int | None = None,
        threshold: float | None = None,
    ) -> None:
        """Store the settings that are given."""
        given = chosen(candidates, error_model, min_count, threshold)
        with self._writer().open() as change:
            change.save_settings(change.model.settings | given)
            self._given = {name: kept for name, kept in self._given.items() if name not in given}

    def _mark(self, words: Texts, mark: Group | None) -> int:
        named = named_words(words)
        with (self._maker() if mark else self._writer()).open() as change:
            return set_mark(change, named, mark)

    def _ingest(self, feed: Feed, pace: Pace | None) -> Ingested:
        from nbstore.ingestion.pipeline import ingest

        return ingest(feed, pace)

    def _maker(self) -> Writer:
        """A writer that makes the lexicon if need be."""
        return self._writer(lambda stored: stored | self._given)

    def _read_state(self, tx: Transaction, model: ModelRow) -> Summary:
        settings = SpellingSettings(**model.settings | self._given)
        return Summary(model.id, settings, WordQueries(tx, model.id).totals())

    @contextmanager
    def _corrector(self) -> Iterator[Corrector]:
        with self._snapshot() as (tx, summary):
            if summary.totals.keys().isdisjoint(["words", "listed", "added"]):
                raise EmptyModelError(
                    f"The lexicon {self.name!r} has no words; run `nbstore words english`, or"
                    " count your own text with `nbstore words ingest`."
                )
            yield Corrector(Snapshot(tx, summary))


def _check_top(top: int) -> None:
    if top < 1:
        raise SettingError(f"--top is at least 1, not {top}.")
