"""Puts the commands together, and turns errors into one sentence and an exit code."""

import io
import os
import sys
from collections.abc import Callable

import typer

from nbstore.cli import backup, classify, demo, evaluate, learn, manage, serve, spelling, words
from nbstore.cli.groups import with_groups
from nbstore.cli.output import say
from nbstore.errors import Error

app = typer.Typer(
    name="nbstore",
    help="Naive Bayes classification and spelling correction, counted in SQLite or PostgreSQL.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # they would print local variables, passwords among them
)


def _add(panel: str, *commands: Callable[..., None]) -> None:
    for command in commands:
        app.command(rich_help_panel=panel)(with_groups(command))


_add("Start here", demo.demo)
_add("Classification", learn.ingest, learn.forget, learn.relabel)
_add("Classification", classify.classify, classify.features, evaluate.evaluate, evaluate.tune)
_add("Spelling", spelling.correct, spelling.suggest, spelling.check)
_add("Models", manage.models, manage.info, manage.configure, manage.drop, manage.plugins)
_add("Operations", backup.dump, backup.load, serve.serve)
app.add_typer(words.app, name="words", rich_help_panel="Spelling")
app.add_typer(backup.db_app, name="db", rich_help_panel="Operations")


@app.callback(invoke_without_command=True)
def _global_options(version: bool = typer.Option(False, "--version", help="Show it.")) -> None:
    if version:
        from importlib.metadata import version as version_of

        print(f"nbstore {version_of('nbstore-bayes')}")
        raise typer.Exit


def run(arguments: list[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        try:
            app(arguments, prog_name="nbstore")
        finally:
            sys.stdout.flush()
    except BrokenPipeError:  # as in `nbstore dump | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except Error as error:
        say(f"Error: {error}")
        sys.exit(1)
    except OSError as error:
        say(f"Error: {error.filename or 'The output'} cannot be used ({error.strerror}); check it.")
        sys.exit(1)
