"""`lsp`."""

import os
import sys
from contextlib import redirect_stdout
from importlib.util import find_spec

from nbstore.cli.checking import Checking
from nbstore.errors import SettingError


def lsp(options: Checking) -> None:
    """Mark typos in an editor, as a language server on standard input and output."""
    if not find_spec("pygls"):
        raise SettingError("The language server needs pygls; install nbstore's `lsp` extra.")
    from nbstore_plugins.commands.language_server import SpellingServer

    # A copy, since pygls closes it at the end. What a plugin prints must not get into it.
    protocol = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    with protocol, redirect_stdout(sys.stderr), options.open_lexicon() as lexicon:
        SpellingServer(lexicon, options).start_io(sys.stdin.buffer, protocol)
