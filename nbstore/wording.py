"""Lets a message name settings and actions as its reader would type them.

A front end says who is listening with `speaking`. Without that, it is a Python program.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Literal

Caller = Literal["python", "cli", "http"]

_caller: ContextVar[Caller] = ContextVar("caller", default="python")


@contextmanager
def speaking(caller: Caller) -> Iterator[None]:
    """Word the messages made in this context for one front end."""
    token = _caller.set(caller)
    try:
        yield
    finally:
        _caller.reset(token)


def phrase(*, cli: str, python: str, http: str | None = None) -> str:
    """Choose the caller's version of some advice. Over HTTP it is Python's, unless given."""
    return {"cli": cli, "python": python, "http": python if http is None else http}[_caller.get()]


def setting(name: str, value: object = None) -> str:
    """Spell a setting, alone or with a value.

    >>> setting("if_changed", "replace")
    "if_changed='replace'"
    >>> with speaking("cli"):
    ...     setting("if_changed", "replace")
    '--if-changed replace'
    """
    flag = f"--{name.replace('_', '-')}"
    if value is None:
        return phrase(cli=flag, python=f"`{name}`", http=f'"{name}"')
    return phrase(
        cli=flag if value is True else f"{flag} {value}",
        python=f"{name}={value!r}",
        http=f'"{name}": {json.dumps(value)}',
    )
