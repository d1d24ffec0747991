"""The commands that fill a lexicon."""

import re
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Annotated, Any

import nbstore
from nbstore.cli import options as opt
from nbstore.cli.ingesting import IfChanged, Work, progress, report_forgotten, report_ingested
from nbstore.cli.options import argument, flag, option
from nbstore.cli.output import plural, print_rows, print_summary, say
from nbstore.cli.reading_options import (
    Encoding,
    FilesOrNone,
    IdColumns,
    OnBytes,
    ReadingText,
    Tables,
    text_of,
)


@dataclass
class Content:
    """What the files hold, and how they are written."""

    reading: ReadingText
    counts: Annotated[bool, flag("--counts", "The lines are `word count`.")] = False
    typos: Annotated[bool, flag("--typos", "The lines are `wrong<TAB>right`.")] = False
    word_list: Annotated[bool, flag("--list", "The lines are words to accept.")] = False
    text: Annotated[
        list[str] | None, option("COLUMN", "Read a table, and count this column; repeats.")
    ] = None

    def keywords(self, on_bytes: OnBytes = None) -> dict[str, Any]:
        """As `ingest_files` and `forget_files` take them."""
        return vars(self) | {"text": self.text or (), "reading": self.reading.options(on_bytes)}


def ingest(
    chosen: opt.Lexicon,
    tables: Tables,
    content: Content,
    settings: opt.Spelling,
    work: Work,
    files: FilesOrNone = None,
    id_columns: IdColumns = None,
    if_changed: IfChanged = "refuse",
    format_: opt.FormatOption = opt.Format.table,
) -> None:
    """Count the words of running text, of a table's columns, or of a list; or learn typos."""
    inputs = tables.or_files(files, id_columns)
    with (
        chosen.open(**vars(settings)) as lexicon,
        work.pace() as pace,
        progress("Counting", inputs) as advance,
    ):
        keywords = content.keywords(advance)
        report = lexicon.ingest_files(*inputs, **keywords, pace=pace, if_changed=if_changed)
    noun = "row" if content.text or not files else "line"
    expected = "two words" if content.typos else "one word" + " and its count" * content.counts
    report_ingested(report, format_, noun=noun, unusable=f"did not hold {expected}")


def forget(
    chosen: opt.Lexicon,
    tables: Tables,
    content: Content,
    files: FilesOrNone = None,
    format_: opt.FormatOption = opt.Format.table,
) -> None:
    """Subtract what files or a table added. Standard input needs the options that it had."""
    with chosen.open() as lexicon:
        report = lexicon.forget_files(*tables.or_files(files), **content.keywords())
    report_forgotten(report, format_, noun="line" if files else "row")


def english(chosen: opt.Lexicon, format_: opt.FormatOption = opt.Format.table) -> None:
    """Load the shipped American and British words and pairs, or bring them up to date."""
    with chosen.open() as lexicon:
        loaded = lexicon.load_english()
    if not loaded:
        say("The lexicon already has the English list.")
    print_summary(f"{plural(loaded, 'word')} added.", format_, added=loaded)


@dataclass
class Marking:
    chosen: opt.Lexicon
    words: Annotated[list[str], argument("WORD...", "- reads words from standard input.")]
    undo: Annotated[bool, flag("--undo", "Leave the words to their counts again.")] = False
    format_: opt.FormatOption = opt.Format.table

    def mark(self, how: Callable[["nbstore.Lexicon", list[str]], int], verb: str) -> None:
        words = self.words
        if words == ["-"]:  # It may be a word list, in which # starts a comment.
            words = re.sub("#[^\r\n]*", "", "".join(text_of("-"))).split()
        with self.chosen.open() as lexicon:
            changed = lexicon.unmark(words) if self.undo else how(lexicon, words)
        verb = "unmarked" if self.undo else verb
        print_summary(f"{plural(changed, 'word')} {verb}.", self.format_, **{verb: changed})


def add(marking: Marking) -> None:
    """Accept words, however seldom they were seen."""
    marking.mark(nbstore.Lexicon.add, "added")


def ban(marking: Marking) -> None:
    """Never accept or suggest words, however often they were seen."""
    marking.mark(nbstore.Lexicon.ban, "banned")


def evaluate(
    chosen: opt.Lexicon,
    files: opt.Files,
    ranking: opt.Ranking,
    encoding: Encoding = None,
    format_: opt.FormatOption = opt.Format.table,
) -> None:
    """Score the suggestions on `wrong<TAB>right` lines."""
    with chosen.open(**vars(ranking)) as lexicon:
        accuracy = lexicon.evaluate_files(*files, reading=nbstore.ReadOptions(encoding=encoding))
    print_rows([asdict(accuracy)], format_)
