"""The commands that fill a lexicon."""

from dataclasses import asdict
from typing import Annotated

import typer

from nbstore.cli import ingesting
from nbstore.cli.options import (
    DEFAULT,
    DEFAULT_BATCH_SIZE,
    DEFAULT_DB,
    BatchSize,
    Db,
    Delimiter,
    Encoding,
    Files,
    Format,
    FormatOption,
    IfChanged,
    IfChangedOption,
    InputFormat,
    Jobs,
    LexiconName,
    Scheduler,
    Sheet,
    connect,
)
from nbstore.cli.output import plural, print_rows, say
from nbstore.cli.spelling import Candidates, ErrorModel, MinCount, Threshold

app = typer.Typer(help="Fill a lexicon, and score it.", no_args_is_help=True)

Counts = Annotated[bool, typer.Option("--counts", help="The lines are `word count`.")]
Typos = Annotated[bool, typer.Option("--typos", help="The lines are `wrong<TAB>right`.")]
TextColumns = Annotated[
    list[str] | None,
    typer.Option("--text", metavar="COLUMN", help="Read a table, and count this column; repeats."),
]
Words = Annotated[
    list[str], typer.Argument(metavar="WORD...", help="- reads words from standard input.")
]
Undo = Annotated[bool, typer.Option("--undo", help="Leave the words to their counts again.")]


@app.command()
def ingest(
    files: Files,
    counts: Counts = False,
    typos: Typos = False,
    text: TextColumns = None,
    if_changed: IfChangedOption = IfChanged.refuse,
    candidates: Candidates = None,
    error_model: ErrorModel = None,
    min_count: MinCount = None,
    threshold: Threshold = None,
    encoding: Encoding = None,
    input_format: InputFormat = None,
    delimiter: Delimiter = None,
    sheet: Sheet = None,
    jobs: Jobs = 1,
    scheduler: Scheduler = None,
    batch_size: BatchSize = DEFAULT_BATCH_SIZE,
    lexicon: LexiconName = DEFAULT,
    db: Db = DEFAULT_DB,
    format_: FormatOption = Format.table,
) -> None:
    """Count the words of running text, of a table's columns, or of a list; or learn typos."""
    from nbstore.reading import ReadOptions

    with (
        connect(db) as store,
        ingesting.pace(jobs, scheduler, batch_size) as pace,
        ingesting.progress("Counting", files) as on_bytes,
    ):
        options = ReadOptions(
            encoding=encoding,
            input_format=input_format,
            delimiter=delimiter,
            sheet=sheet,
            on_bytes=on_bytes,
        )
        report = store.lexicon(
            lexicon,
            candidates=candidates,
            error_model=error_model,
            min_count=min_count,
            threshold=threshold,
        ).ingest_files(
            *files,
            counts=counts,
            typos=typos,
            text=text or (),
            reading=options,
            pace=pace,
            if_changed=if_changed.value,
        )
    unusable = f"did not hold {'two words' if typos else 'one word and its count'}"
    ingesting.report_ingested(report, format_, noun="row" if text else "line", unusable=unusable)


@app.command()
def forget(
    files: Files,
    counts: Counts = False,
    typos: Typos = False,
    text: TextColumns = None,
    encoding: Encoding = None,
    input_format: InputFormat = None,
    delimiter: Delimiter = None,
    lexicon: LexiconName = DEFAULT,
    db: Db = DEFAULT_DB,
    format_: FormatOption = Format.table,
) -> None:
    """Subtract what files added. Standard input needs the options that it was ingested with."""
    from nbstore.reading import ReadOptions

    options = ReadOptions(encoding=encoding, input_format=input_format, delimiter=delimiter)
    with connect(db) as store:
        report = store.lexicon(lexicon).forget_files(
            *files, counts=counts, typos=typos, text=text or (), reading=options
        )
    ingesting.report_forgotten(report, format_, noun="line")


@app.command()
def english(
    lexicon: LexiconName = DEFAULT, db: Db = DEFAULT_DB, format_: FormatOption = Format.table
) -> None:
    """Load the shipped list of American and British words."""
    with connect(db) as store:
        loaded = store.lexicon(lexicon).load_english()
    if not loaded:
        say("The lexicon already has the English list.")
    _report(loaded, "added", format_)


@app.command()
def add(
    words: Words,
    undo: Undo = False,
    lexicon: LexiconName = DEFAULT,
    db: Db = DEFAULT_DB,
    format_: FormatOption = Format.table,
) -> None:
    """Accept words, however seldom they were seen."""
    with connect(db) as store:
        chosen = store.lexicon(lexicon)
        changed = (chosen.unmark if undo else chosen.add)(_given(words))
    _report(changed, "unmarked" if undo else "added", format_)


@app.command()
def ban(
    words: Words,
    undo: Undo = False,
    lexicon: LexiconName = DEFAULT,
    db: Db = DEFAULT_DB,
    format_: FormatOption = Format.table,
) -> None:
    """Never accept or suggest words, however often they were seen."""
    with connect(db) as store:
        chosen = store.lexicon(lexicon)
        changed = (chosen.unmark if undo else chosen.ban)(_given(words))
    _report(changed, "unmarked" if undo else "banned", format_)


@app.command()
def evaluate(
    files: Files,
    candidates: Candidates = None,
    error_model: ErrorModel = None,
    min_count: MinCount = None,
    encoding: Encoding = None,
    lexicon: LexiconName = DEFAULT,
    db: Db = DEFAULT_DB,
    format_: FormatOption = Format.table,
) -> None:
    """Score the suggestions on `wrong<TAB>right` lines."""
    from nbstore.reading import ReadOptions
    from nbstore.spelling.lists import typo_pairs

    pairs, unusable = typo_pairs(files, ReadOptions(encoding=encoding))
    if unusable:
        say(f"{plural(unusable, 'line')} did not hold two words.")
    with connect(db) as store:
        accuracy = store.lexicon(
            lexicon, candidates=candidates, error_model=error_model, min_count=min_count
        ).evaluate(pairs)
    print_rows([asdict(accuracy)], format_)


def _given(words: list[str]) -> list[str]:
    from nbstore.spelling.documents import read_word_list

    return read_word_list("-", None).split() if words == ["-"] else words


def _report(words: int, verb: str, format_: Format) -> None:
    if format_ is Format.table:
        print(f"{plural(words, 'word')} {verb}.")
    else:
        print_rows([{verb: words}], format_)
