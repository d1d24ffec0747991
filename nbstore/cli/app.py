"""Puts the commands together, and turns errors into one sentence and an exit code."""

import errno
import io
import logging
import os
import sys
from collections.abc import Sequence

import typer

from nbstore.cli.groups import with_groups
from nbstore.cli.output import say
from nbstore.errors import Error, PluginError
from nbstore.plugin import Command, registry
from nbstore.wording import speaking


def build_app(arguments: Sequence[str] = ()) -> typer.Typer:
    """An app with the command that the arguments name or, if they name none, with all of them."""
    app = typer.Typer(
        name="nbstore",
        help="Naive Bayes classification and spelling correction, counted in SQLite or PostgreSQL.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,  # they would print local variables, passwords among them
    )
    app.callback(invoke_without_command=True)(_global_options)
    commands = registry.offered(Command)
    named = [each for each in commands if each.name in (*arguments[:1], " ".join(arguments[:2]))]
    groups = {"": app}
    for command in named or commands:
        try:
            with registry.blaming(command):
                function = with_groups(command.load())
        except PluginError as error:
            if named:
                raise
            say(str(error))  # and the others' help is still shown
            continue
        group, _, name = command.name.rpartition(" ")
        if group not in groups:
            groups[group] = typer.Typer(help=command.group_help, no_args_is_help=True)
            app.add_typer(groups[group], name=group, rich_help_panel=command.panel)
        groups[group].command(name, rich_help_panel=None if group else command.panel)(function)
    return app


def _global_options(version: bool = typer.Option(False, "--version", help="Show it.")) -> None:
    if version:
        from importlib.metadata import version as version_of

        print(f"nbstore {version_of('nbstore-bayes')}")
        raise typer.Exit


class _Notices(logging.Handler):
    """Shows what the library logs, such as that it is waiting for a lock."""

    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


def run(arguments: list[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="\n")  # On Windows too.
    log, notices = logging.getLogger("nbstore"), _Notices(logging.WARNING)
    log.addHandler(notices)
    try:
        try:
            with speaking("cli"):
                build_app(arguments)(arguments, prog_name="nbstore")
        finally:
            log.removeHandler(notices)
            sys.stdout.flush()
    except Error as error:
        say(f"Error: {error}")
        sys.exit(1)
    except OSError as error:
        # A closed pipe, as in `nbstore dump | head`. Windows calls it an invalid argument.
        if error.errno in (errno.EPIPE, errno.EINVAL) and not error.filename:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(1)
        say(f"Error: {error.filename or 'The output'} cannot be used ({error.strerror}); check it.")
        sys.exit(1)
