"""The one shape that every format is read into, and the errors that say where a row is."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import count
from operator import attrgetter
from typing import Generic, NamedTuple, TypeVar

from nbstore import limits
from nbstore.errors import InputError, LimitError
from nbstore.plugin import Row
from nbstore.text import clean
from nbstore.wording import quote

SAMPLE_ROWS = 10_000
SAMPLE_CHARACTERS = 20_000_000

PLAIN = ("\0text",)
"""The names of a row that is a whole text, not cells under a header."""

UNREADABLE: list[str] = []
"""The cells of a row that is skipped, as opposed to one that is empty."""

TOO_LONG = f"the record is over {limits.RECORD_CHARACTERS:,} characters; shorten or split it."

CELLS = attrgetter("cells")

T = TypeVar("T")


class RunOn(str):
    """A row's last named cell, joined with the unnamed ones after it. Only a text may run on."""

    __slots__ = ()


def refuse_run_on(cell: str) -> None:
    if type(cell) is RunOn:
        raise InputError(
            f"{quote(cell)} runs on into a column that has no name; give it one in the header."
        )


class Expected(NamedTuple):
    """What the caller hopes to find, which tells a header from a title and a table from prose."""

    names: frozenset[str] = frozenset()

    label: str | None = None
    """The column of labels, if the input has to carry its own."""

    querying: bool = False
    """Whether each row wants an answer, even an empty one."""

    inferred: tuple[str, ...] = ()
    """Those of the names whose kind nobody stated."""

    tags: bool = False
    """Whether several rows may have one id, each giving it other tags."""


class Lookahead(Generic[T]):
    """A generator whose coming items can be seen without using them up."""

    def __init__(self, items: Iterable[T]) -> None:
        self._rest = iter(items)
        self._held: deque[T] = deque()
        self._fault: InputError | None = None

    def peek(self) -> Iterator[T]:
        yield from list(self._held)
        try:
            for item in self._rest:
                self._held.append(item)
                yield item
        except InputError as fault:
            self._fault = fault  # It has ended the items, and must not pass for their end.
            raise

    def __iter__(self) -> Iterator[T]:
        held = self._held
        while held:
            yield held.popleft()
        for item in self._rest:
            yield item
            while held:
                yield held.popleft()
        if self._fault:
            raise self._fault


def sample(rows: Iterable[Row]) -> Iterator[Row]:
    """The first rows that are records: as many as can be held in memory to judge the rest by."""
    characters = 0
    for number, row in enumerate(rows, 1):
        if row.names:
            yield row
        # A short cell costs far more memory than its characters.
        characters += len("".join(row.cells)) + 16 * len(row.cells)
        if number == SAMPLE_ROWS or characters > SAMPLE_CHARACTERS:
            return


@lru_cache(maxsize=2 * limits.ATTRIBUTES)
def column_key(name: str) -> str:
    """The form in which column names are compared and stored."""
    return clean(" ".join(clean(name).replace("\ufeff", "").split()).casefold())


def told_apart(names: Sequence[str]) -> list[str]:
    """Number the repeats of a name, as pandas does: `note`, `note.1`."""
    taken, numbers = set(names), dict[str, Iterator[int]]()
    distinct = []
    for name in names:
        if name and name in numbers:
            numbered = (f"{name}.{number}" for number in numbers[name])
            distinct.append(next(each for each in numbered if each not in taken))
        else:
            numbers[name] = count(1)
            distinct.append(name)
    return distinct


def at(where: str, problem: str | InputError) -> InputError:
    """An error of the same kind, saying where it happened."""
    message, kind = str(problem), InputError if isinstance(problem, str) else type(problem)
    return kind(f"{where}: {message[0].lower()}{message[1:]}")


def too_long(where: str) -> LimitError:
    return LimitError(f"{where}: {TOO_LONG}")
