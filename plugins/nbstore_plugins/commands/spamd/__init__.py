"""`spamd`: a mail filter that speaks SpamAssassin's protocol."""

import signal
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import nbstore
from nbstore.cli import options as opt
from nbstore.cli.options import option
from nbstore.cli.output import say
from nbstore_plugins.commands.spamd.filtering import Filter, Policy
from nbstore_plugins.commands.spamd.server import listen, serve


@dataclass
class Listening:
    port: Annotated[int, option("N", "On 127.0.0.1; 0 takes any free one.", min=0, max=65535)] = 783
    socket: Annotated[Path | None, option("PATH", "Listen on this Unix socket instead.")] = None
    timeout: Annotated[float, option("SECONDS", "The wait for a client or a lock.", min=0.1)] = 30


def spamd(chosen: opt.Classifier, listening: Listening, policy: Policy) -> None:
    """Filter mail for spamc, Exim and SpamAssassin's other clients."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        suppress(KeyboardInterrupt),
        nbstore.connect(chosen.db, timeout=listening.timeout) as store,
        listen(listening.port, listening.socket) as listener,
    ):
        spam_filter = Filter(store, store.classifier(chosen.model), policy)
        place = listening.socket or f"127.0.0.1:{listener.getsockname()[1]}"
        say(f"Filtering on {place}; Ctrl+C stops it.")
        serve(listener, spam_filter.answer, listening.timeout)
