"""Lets a message name settings and actions as its reader would type them, and quote input.

A front end says who is listening with `speaking`. Without that, it is a Python program.
"""

import json
from collections.abc import Iterable, Iterator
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


def locate(name: str, place: int | str) -> str:
    if isinstance(place, int):
        return f"{name}, line {place}"
    return f"{name}, {place}" if place else name


def quote(cell: str) -> str:
    return repr(cell if len(cell) <= 40 else f"{cell[:40]}…")


def listing(names: Iterable[str]) -> str:
    quoted = [quote(name) for name in names]
    more = f" and {len(quoted) - 20} more" if len(quoted) > 20 else ""
    return ", ".join(quoted[:20]) + more or "none"
