"""A named set of word counts, and the spelling corrector that reads them.

The methods that write import what they need, since a query should not wait for it.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any, TypeVar

from nbstore.errors import EmptyModelError, SettingError
from nbstore.ingestion.writer import Writer
from nbstore.model import Model
from nbstore.spelling import corrector
from nbstore.spelling.results import Accuracy, Correction, Misspelling, Suggestions
from nbstore.spelling.settings import LexiconOptions, LexiconSettings
from nbstore.spelling.vocabulary import LexiconState, StoredVocabulary
from nbstore.spelling.words import named_words, strings, words_in
from nbstore.storage.database import Database
from nbstore.storage.lexicon_sql import ADDED, BANNED, DISTINCT, LexiconCounts, LexiconQueries
from nbstore.storage.models import ModelRow
from nbstore.storage.transaction import Transaction
from nbstore.tables import Table, only_files, only_table
from nbstore.tally import Group, Tally
from nbstore.wording import phrase, setting

if TYPE_CHECKING:
    from nbstore.ingestion.batches import Pace
    from nbstore.ingestion.feed import Feed, Forgotten, IfChanged, Ingested, PathLike
    from nbstore.reading import ReadOptions

Texts = str | Iterable[str]
Answer = TypeVar("Answer")


class Lexicon(Model[LexiconState]):
    """Counts words, and corrects spelling by them. `Store.lexicon` gives one.

    Settings given here override the stored ones in queries, and are stored by a write.
    `configure` describes them.

    >>> import nbstore
    >>> words = nbstore.connect(":memory:").lexicon()
    >>> _ = words.ingest("The parcel ships today.")
    >>> words.correct("The parcl ships.")
    'The parcel ships.'
    """

    counts = LexiconCounts()

    def __init__(self, database: Database, name: str, options: LexiconOptions) -> None:
        super().__init__(database, name)
        self._options = options.installed()

    # Asking

    def correct(
        self,
        text: str,
        *,
        threshold: float | None = None,
        query: bool = False,
        context: bool = True,
    ) -> str:
        """Give the text with its misspellings mended, and all else as it was.

        Args:
            text: Prose, with any markup and code in it.
            threshold: The probability that a change needs; by default the stored setting.
            query: The text is from a search box. Capitals protect nothing, words are split and
                joined more readily, and model numbers are mended too.
            context: Let the neighbouring words have a say.

        >>> import nbstore
        >>> shop = nbstore.connect(":memory:").lexicon()
        >>> _ = shop.ingest(["black ink cartridge", "usb adapter"])
        >>> shop.correct("usb ad apter", query=True)
        'usb adapter'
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
        """As `correct`, for one text or several, each on its own, with the changes and offsets.

        >>> import nbstore
        >>> words = nbstore.connect(":memory:").lexicon()
        >>> _ = words.ingest("the garden")
        >>> words.corrections(["the gardn"])[0].changes
        [Change(start=4, end=9, original='gardn', replacement='garden', probability=0.9...)]
        """
        asked = LexiconOptions(threshold=threshold)
        given = list(strings(texts))
        return self._ask(
            lambda words: corrector.correct(
                words, given, asked.threshold, query=query, context=context
            ),
            with_codes=query,
        )

    def check(
        self, text: str, *, accept: Texts = (), top: int = 5, strict: bool = False
    ) -> list[Misspelling]:
        """Find the probable typos of a text, in order.

        Args:
            text: Prose, with any markup and code in it.
            accept: Words that count as known, this once.
            top: How many suggestions to give for each.
            strict: List every other unknown word too, with `probable` false.

        >>> import nbstore
        >>> words = nbstore.connect(":memory:").lexicon()
        >>> _ = words.ingest("the garden")
        >>> [(each.word, each.column, each.replacement) for each in words.check("the gardn zorp")]
        [('gardn', 5, 'garden')]
        >>> [each.word for each in words.check("the gardn zorp", strict=True)]
        ['gardn', 'zorp']
        """
        return self.check_many([text], accept=accept, top=top, strict=strict)[0]

    def check_many(
        self, texts: Texts, *, accept: Texts = (), top: int = 5, strict: bool = False
    ) -> list[list[Misspelling]]:
        """As `check`, for the documents of one project. Each is taken to be as careful as the rest.

        >>> import nbstore
        >>> words = nbstore.connect(":memory:").lexicon()
        >>> _ = words.ingest("the garden")
        >>> [len(found) for found in words.check_many(["the garden", "the gardn"])]
        [0, 1]
        """
        _check_top(top)
        given, accepted = list(strings(texts)), words_in("\n".join(strings(accept)))
        return self._ask(lambda words: corrector.check(words, given, accepted, top, strict=strict))

    def suggest(self, word: str, *, top: int = 5) -> Suggestions:
        """Rank the words that a word may stand for.

        Args:
            word: One word. Its suggestions take its capitals.
            top: How many to give.

        >>> import nbstore
        >>> words = nbstore.connect(":memory:").lexicon()
        >>> _ = words.ingest("the garden")
        >>> answer = words.suggest("Gardn")
        >>> answer.status, answer.suggestions[0].word
        ('corrected', 'Garden')
        """
        return self.suggest_many([word], top=top)[0]

    def suggest_many(self, words: Texts, *, top: int = 5) -> list[Suggestions]:
        """As `suggest`, for several words, and quicker for each.

        >>> import nbstore
        >>> words = nbstore.connect(":memory:").lexicon()
        >>> _ = words.ingest("the garden")
        >>> [answer.status for answer in words.suggest_many(["garden", "zorp", "12"])]
        ['known', 'unknown', 'skipped']
        """
        _check_top(top)
        given = list(strings(words))
        return self._ask(lambda vocabulary: corrector.suggest(vocabulary, given, top))

    def evaluate(self, pairs: Iterable[tuple[str, str]]) -> Accuracy:
        """Measure how often the right word is suggested first, and among the first five.

        Args:
            pairs: Misspellings, each as (wrong, right).

        >>> import nbstore
        >>> words = nbstore.connect(":memory:").lexicon()
        >>> _ = words.ingest("the garden")
        >>> words.evaluate([("gardn", "garden"), ("tulp", "tulip")])
        Accuracy(pairs=2, top1=0.5, top5=0.5, unlisted=1)
        """
        given = list(pairs)
        return self._ask(lambda words: corrector.evaluate(words, given))

    def evaluate_files(self, *paths: PathLike, reading: ReadOptions | None = None) -> Accuracy:
        """As `evaluate`, for files whose lines are `wrong<TAB>right`. Other lines are logged.

        >>> import nbstore, pathlib
        >>> _ = pathlib.Path("typos.tsv").write_text("gardn\\tgarden\\n")
        >>> words = nbstore.connect(":memory:").lexicon()
        >>> _ = words.ingest("the garden")
        >>> words.evaluate_files("typos.tsv").top1
        1.0
        """
        from nbstore.spelling.inputs import typo_pairs

        return self.evaluate(typo_pairs(paths, reading))

    def describe(self) -> dict[str, Any]:
        """Give the lexicon's sizes and settings, as plain data.

        >>> import nbstore
        >>> words = nbstore.connect(":memory:").lexicon()
        >>> _ = words.ingest("the rose, the garden")
        >>> words.describe()["words"], words.describe()["tokens"]
        (3, 4)
        """
        with self._snapshot() as (_, state):
            totals = state.totals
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
                **asdict(state.settings),
            }

    # Learning and forgetting

    def ingest(self, texts: Texts | Table, *, pace: Pace | None = None) -> Ingested:
        """Count the words, the pairs of words and the model numbers of one text or several.

        Args:
            texts: They count again each time that they are given. A `Table` is followed
                instead, by its column `text`.
            pace: The size of a batch, and who counts it.

        >>> import nbstore
        >>> nbstore.connect(":memory:").lexicon().ingest(["a rose", "a garden"]).added
        2
        """
        from nbstore.ingestion.pipeline import ingest
        from nbstore.spelling.inputs import text_feed

        if isinstance(texts, Table):
            return self.ingest_files(texts, pace=pace)
        return ingest(text_feed(self._maker(), texts), pace)

    def ingest_typos(self, pairs: Iterable[tuple[str, str]]) -> Ingested:
        """Learn which edits people make. It adds no words.

        Args:
            pairs: Misspellings, each as (wrong, right).

        >>> import nbstore
        >>> nbstore.connect(":memory:").lexicon().ingest_typos([("roze", "rose")]).added
        1
        """
        from nbstore.ingestion.pipeline import ingest
        from nbstore.spelling.inputs import typo_feed

        return ingest(typo_feed(self._maker(), pairs), None)

    def ingest_files(
        self,
        *paths: PathLike | Table,
        counts: bool = False,
        typos: bool = False,
        word_list: bool = False,
        text: Iterable[str] = (),
        reading: ReadOptions | None = None,
        pace: Pace | None = None,
        if_changed: IfChanged = "refuse",
    ) -> Ingested:
        """Count files, each only once. They hold running text, unless a keyword says otherwise.

        Args:
            paths: Files or folders; "-" is standard input. Or one `Table`, to follow.
            counts: The lines are `word count`.
            typos: The lines are `wrong<TAB>right`.
            word_list: The lines are single words, to be accepted.
            text: The files are tables, and these columns hold text.
            reading: The encoding, and how a table is written.
            pace: The size of a batch, and who counts it.
            if_changed: What to do with a file that has changed since it was counted.

        >>> import nbstore, pathlib
        >>> _ = pathlib.Path("german.txt").write_text("Garten\\nRose\\n")
        >>> words = nbstore.connect(":memory:").lexicon()
        >>> [words.ingest_files("german.txt", word_list=True).added for _ in range(2)]
        [2, 0]
        """
        from nbstore.ingestion.pipeline import ingest_sources
        from nbstore.spelling.inputs import Content, follow_table

        content, writer = Content.chosen(counts, typos, word_list, text), self._maker()
        if table := only_table(paths):
            return follow_table(writer, table, content, reading, pace, if_changed)
        sources = content.open(only_files(paths), reading)
        return ingest_sources(content.feeds(writer), sources, pace, if_changed)

    def forget(self, texts: Texts | Table) -> Forgotten:
        """Subtract what `ingest` added for these texts, or for a `Table`.

        >>> import nbstore
        >>> words = nbstore.connect(":memory:").lexicon()
        >>> _ = words.ingest(["rose", "weed"]), words.forget("weed")
        >>> words.suggest("weed").status
        'unknown'
        """
        from nbstore.ingestion.forget import forget_feed
        from nbstore.spelling.inputs import text_feed

        if isinstance(texts, Table):
            return self.forget_files(texts)
        return forget_feed(text_feed(self._writer(), texts))

    def forget_files(
        self,
        *paths: PathLike | Table,
        counts: bool = False,
        typos: bool = False,
        word_list: bool = False,
        text: Iterable[str] = (),
        reading: ReadOptions | None = None,
    ) -> Forgotten:
        """Subtract what files added, even if they have since changed or gone.

        Only standard input is read, so only it needs the keywords of `ingest_files`.

        >>> import nbstore, pathlib
        >>> _ = pathlib.Path("notes.txt").write_text("a rose garden\\n")
        >>> words = nbstore.connect(":memory:").lexicon()
        >>> _ = words.ingest_files("notes.txt"), words.forget_files("notes.txt")
        >>> words.describe()["words"]
        0
        """
        from nbstore.ingestion.forget import forget_files
        from nbstore.spelling.inputs import Content

        if table := only_table(paths):
            from nbstore.tables.sync import forget

            return forget(self._writer(), table)
        files = only_files(paths)

        def standard_input() -> Feed:
            content = Content.chosen(counts, typos, word_list, text)
            return content.feed(self._writer(), content.open(files, reading)[0])

        return forget_files(self._writer(), files, standard_input)

    def load_english(self) -> int:
        """Load the shipped list of words and pairs, in place of any earlier version of it.

        Gives the number of its common words, or 0 if the lexicon has this version already.

        >>> import nbstore
        >>> words = nbstore.connect(":memory:").lexicon()
        >>> words.load_english(), words.correct("Thats a letter form my bank.")
        (95505, "That's a letter from my bank.")
        """
        from nbstore.spelling.english import english_update

        with self._maker().open() as model:
            update, length = english_update(LexiconQueries(model.tx, model.model.id))
            model.apply(update)
        return length

    def add(self, words: Texts) -> int:
        """Accept words, whatever their counts. Gives how many were not so marked before.

        >>> import nbstore
        >>> words = nbstore.connect(":memory:").lexicon()
        >>> words.add(["redis", "nginx"]), words.suggest("redis").status
        (2, 'known')
        """
        return self._mark(words, ADDED)

    def ban(self, words: Texts) -> int:
        """Never accept or suggest words. Gives how many were not so marked before.

        >>> import nbstore
        >>> words = nbstore.connect(":memory:").lexicon()
        >>> _ = words.ingest("because becuase")
        >>> words.ban("becuase"), words.correct("becuase")
        (1, 'because')
        """
        return self._mark(words, BANNED)

    def unmark(self, words: Texts) -> int:
        """Undo `add` or `ban`. Gives how many of the words had been marked.

        >>> import nbstore
        >>> words = nbstore.connect(":memory:").lexicon()
        >>> words.add("redis"), words.unmark(["redis", "nginx"])
        (1, 1)
        """
        return self._mark(words, None)

    def marks(self, words: Texts) -> dict[str, str]:
        """Which of these words are "added", and which "banned". Others are left out.

        >>> import nbstore
        >>> words = nbstore.connect(":memory:").lexicon()
        >>> words.ban("teh"), words.marks(["Teh", "the"])
        (1, {'Teh': 'banned'})
        """
        named = {word: sorted(named_words(word)) for word in strings(words)}
        with self._snapshot() as (tx, state):
            counts, parts = LexiconQueries(tx, state.model_id).counts, named_words(named)
            marks = {w: g.section for g in (ADDED, BANNED) for w in +Counter(counts(g, parts))}
        return {word: marks[part] for word in named for part in named[word] if part in marks}

    def configure(
        self,
        *,
        candidates: str | Sequence[str] | None = None,
        error_model: str | None = None,
        min_count: int | None = None,
        threshold: float | None = None,
    ) -> None:
        """Store the settings that are given. They win over those given to `Store.lexicon`.

        Args:
            candidates: Candidate generators, by name; "auto" for the error model's own.
            error_model: "typo", "distance", or a plugin's.
            min_count: A word that the user's text has less often is no word.
            threshold: The probability that a correction needs.

        >>> import nbstore
        >>> words = nbstore.connect(":memory:").lexicon()
        >>> _ = words.ingest("garden garden gardn")
        >>> words.configure(min_count=2)
        >>> words.correct("gardn")
        'garden'
        """
        asked = LexiconOptions(candidates, error_model, min_count, threshold).installed()
        with self._writer().open() as model:
            model.save_settings(model.model.settings | asked.as_dict())
        self._options = self._options.giving_way_to(asked)
        self._kept.clear()

    def _mark(self, words: Texts, mark: Group | None) -> int:
        """Give the words this mark, or none. A word has at most one."""
        named, tally = named_words(words), Tally()
        with (self._maker() if mark else self._writer()).open() as model:
            for group in (ADDED, BANNED):
                stored = Counter(LexiconQueries(model.tx, model.model.id).counts(group, named))
                wanted = int(group == mark)
                tally[group].update({w: wanted - stored[w] for w in named if stored[w] != wanted})
            model.apply(tally)
        return len(tally[ADDED].keys() | tally[BANNED].keys())

    def _maker(self) -> Writer:
        """A writer that makes the lexicon if need be."""
        return self._writer(lambda stored: stored | self._options.as_dict())

    def _read_state(self, tx: Transaction, model: ModelRow) -> LexiconState:
        settings = LexiconSettings(
            **self._options.over(LexiconOptions.stored(model.settings)).as_dict()
        )
        return LexiconState(model.id, settings, LexiconQueries(tx, model.id).totals())

    def _ask(
        self, answer: Callable[[StoredVocabulary], Answer], *, with_codes: bool = False
    ) -> Answer:
        """Answer from the lexicon as it is at one instant."""

        def work(tx: Transaction, state: LexiconState) -> Answer:
            if state.totals.keys().isdisjoint(["words", "listed", "added", "accepted", "codes"]):
                advice = phrase(
                    cli="run `nbstore words english`, or count text with `nbstore words ingest`",
                    python="call `load_english`, or count text with `ingest`",
                    http="load the English list with POST /words/english, or POST /words/add",
                )
                raise EmptyModelError(f"The lexicon {self.name!r} has no words; {advice}.")
            return answer(StoredVocabulary(tx, state, with_codes=with_codes))

        return self._query(work)


def _check_top(top: int) -> None:
    if top < 1:
        raise SettingError(f"{setting('top')} is at least 1, not {top}.")
