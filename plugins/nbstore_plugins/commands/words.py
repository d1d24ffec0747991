"""The commands that fill a lexicon."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Annotated, Any

import typer

from nbstore.cli import ingesting
from nbstore.cli import options as opt
from nbstore.cli.ingesting import (
    DEFAULT_BATCH_SIZE,
    BatchSize,
    IfChanged,
    IfChangedOption,
    Scheduler,
)
from nbstore.cli.output import plural, print_rows, say
from nbstore.cli.reading_options import (
    ColumnNames,
    Delimiter,
    Encoding,
    Header,
    InputFormat,
    NoHeader,
    Reading,
    Sheet,
    SkipBadRows,
)
from nbstore.cli.spelling_options import Ranking, Settings
from nbstore.cli.table_options import FilesOrNone, IdColumns, Tables

Words = Annotated[
    list[str], typer.Argument(metavar="WORD...", help="- reads words from standard input.")
]
Undo = Annotated[bool, typer.Option("--undo", help="Leave the words to their counts again.")]


@dataclass
class Content:
    """What the files hold, and how they are written."""

    counts: Annotated[bool, typer.Option("--counts", help="The lines are `word count`.")] = False
    typos: Annotated[bool, typer.Option("--typos", help="The lines are `wrong<TAB>right`.")] = False
    word_list: Annotated[
        bool, typer.Option("--list", help="The lines are single words, to be accepted.")
    ] = False
    text: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="Read a table, and count this column; repeats."),
    ] = None
    encoding: Encoding = None
    input_format: InputFormat = None
    delimiter: Delimiter = None
    sheet: Sheet = None
    no_header: NoHeader = False
    columns: ColumnNames = None
    header: Header = False
    skip_bad_rows: SkipBadRows = False

    def arguments(self, on_bytes: Callable[[int], None] | None = None) -> dict[str, Any]:
        """As `ingest_files` and `forget_files` take them."""
        reading = Reading(
            self.encoding,
            self.input_format,
            self.delimiter,
            sheet=self.sheet,
            no_header=self.no_header,
            columns=self.columns,
            header=self.header,
            skip_bad_rows=self.skip_bad_rows,
        )
        return {
            "counts": self.counts,
            "typos": self.typos,
            "word_list": self.word_list,
            "text": self.text or (),
            "reading": reading.options(on_bytes),
        }


def ingest(
    tables: Tables,
    content: Content,
    settings: Settings,
    files: FilesOrNone = None,
    id_columns: IdColumns = None,
    if_changed: IfChangedOption = IfChanged.refuse,
    jobs: ingesting.CountingJobs = None,
    scheduler: Scheduler = None,
    batch_size: BatchSize = DEFAULT_BATCH_SIZE,
    lexicon: opt.LexiconName = opt.DEFAULT,
    db: opt.Db = opt.DEFAULT_DB,
    format_: opt.FormatOption = opt.Format.table,
) -> None:
    """Count the words of running text, of a table's columns, or of a list; or learn typos."""
    inputs = tables.or_files(files, id_columns)
    with (
        opt.connect(db) as store,
        ingesting.pace(jobs, scheduler, batch_size) as pace,
        ingesting.progress("Counting", inputs) as on_bytes,
    ):
        report = store.lexicon(lexicon, **vars(settings)).ingest_files(
            *inputs, **content.arguments(on_bytes), pace=pace, if_changed=if_changed.value
        )
    noun = "row" if content.text or not files else "line"
    expected = "two words" if content.typos else "one word" + " and its count" * content.counts
    ingesting.report_ingested(report, format_, noun=noun, unusable=f"did not hold {expected}")


def forget(
    tables: Tables,
    content: Content,
    files: FilesOrNone = None,
    lexicon: opt.LexiconName = opt.DEFAULT,
    db: opt.Db = opt.DEFAULT_DB,
    format_: opt.FormatOption = opt.Format.table,
) -> None:
    """Subtract what files or a table added. Standard input needs the options that it had."""
    with opt.connect(db) as store:
        report = store.lexicon(lexicon).forget_files(*tables.or_files(files), **content.arguments())
    ingesting.report_forgotten(report, format_, noun="line" if files else "row")


def english(
    lexicon: opt.LexiconName = opt.DEFAULT,
    db: opt.Db = opt.DEFAULT_DB,
    format_: opt.FormatOption = opt.Format.table,
) -> None:
    """Load the shipped American and British words and pairs, or bring them up to date."""
    with opt.connect(db) as store:
        loaded = store.lexicon(lexicon).load_english()
    if not loaded:
        say("The lexicon already has the English list.")
    _report(loaded, "added", format_)


def add(
    words: Words,
    undo: Undo = False,
    lexicon: opt.LexiconName = opt.DEFAULT,
    db: opt.Db = opt.DEFAULT_DB,
    format_: opt.FormatOption = opt.Format.table,
) -> None:
    """Accept words, however seldom they were seen."""
    with opt.connect(db) as store:
        chosen = store.lexicon(lexicon)
        changed = (chosen.unmark if undo else chosen.add)(_given(words))
    _report(changed, "unmarked" if undo else "added", format_)


def ban(
    words: Words,
    undo: Undo = False,
    lexicon: opt.LexiconName = opt.DEFAULT,
    db: opt.Db = opt.DEFAULT_DB,
    format_: opt.FormatOption = opt.Format.table,
) -> None:
    """Never accept or suggest words, however often they were seen."""
    with opt.connect(db) as store:
        chosen = store.lexicon(lexicon)
        changed = (chosen.unmark if undo else chosen.ban)(_given(words))
    _report(changed, "unmarked" if undo else "banned", format_)


def evaluate(
    files: opt.Files,
    ranking: Ranking,
    encoding: Encoding = None,
    lexicon: opt.LexiconName = opt.DEFAULT,
    db: opt.Db = opt.DEFAULT_DB,
    format_: opt.FormatOption = opt.Format.table,
) -> None:
    """Score the suggestions on `wrong<TAB>right` lines."""
    from nbstore.reading import ReadOptions
    from nbstore.spelling.inputs import typo_pairs

    pairs, unusable = typo_pairs(files, ReadOptions(encoding=encoding))
    if unusable:
        say(f"{plural(unusable, 'line')} did not hold two words.")
    with opt.connect(db) as store:
        accuracy = store.lexicon(lexicon, **vars(ranking)).evaluate(pairs)
    print_rows([asdict(accuracy)], format_)


def _given(words: list[str]) -> list[str]:
    from nbstore.spelling.documents import read_word_list

    return read_word_list("-", None).split() if words == ["-"] else words


def _report(words: int, verb: str, format_: opt.Format) -> None:
    if format_ is opt.Format.table:
        print(f"{plural(words, 'word')} {verb}.")
    else:
        print_rows([{verb: words}], format_)
