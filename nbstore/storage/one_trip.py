"""A warm query on PostgreSQL, in one round trip.

Each batch of statements is sent as one text, with its own snapshot and settings, and also reads
the model's revision. As that changes with every write, batches that find the same revision have
read the same counts, just as if they had shared a transaction.
"""

import hashlib
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any, TypeVar

import sqlalchemy as sa

from nbstore.storage.postgresql import SNAPSHOT, PostgreSQLTransaction, prepared_on
from nbstore.storage.transaction import (
    ChangedError,
    Parameters,
    Statement,
    Transaction,
    Unchanged,
    compiled,
    is_psycopg,
)

Answer = TypeVar("Answer")

_MOST_PREPARED = 100
_UNDEFINED_TABLE = "42P01"
_NOT_OUR_SESSION = ("26000", "42P05")  # a prepared statement is missing, or is there already


class OneTripQuery(PostgreSQLTransaction):
    """Whatever it cannot answer raises ChangedError, to be asked again in a real transaction."""

    def __init__(self, tx: Transaction, revision: Unchanged) -> None:
        if not is_psycopg(tx.driver):  # psycopg2 gives only the last result of a text
            raise ChangedError
        super().__init__(tx.driver, tx.dialect, "query", tx.wait, joined=False)
        self._revision = revision
        self._is_checked = False
        self._prepared = prepared_on.get(tx.driver)

    def run(self, work: Callable[[Transaction], Answer]) -> Answer:
        """Even what `work` concludes without a query, an error included, rests on the revision."""
        try:
            return work(self)
        finally:
            if not self._is_checked:
                self.batch([])

    def rows(self, statement: Statement, /, **parameters: Any) -> list[Any]:
        return self.batch([(statement, parameters)])[0]

    def batch(self, queries: Iterable[tuple[Statement, Parameters]]) -> list[list[Any]]:
        settings = self.settings() | {"plan_cache_mode": "force_generic_plan"}
        script = [f"SET LOCAL {name} = '{value}'" for name, value in settings.items()]
        new: dict[str, str] = {}
        try:
            texts = [self._spell(*query, new) for query in (self._revision[:2], *queries)]
        except UnicodeEncodeError:
            raise ChangedError from None
        self._is_checked = True
        try:
            whole = [f"SET TRANSACTION {SNAPSHOT}", *script, *new.values(), *texts]
            cursor = self.driver.execute(";\n".join(whole), prepare=False)
        except BaseException as error:
            code = getattr(error, "sqlstate", None)
            if new or code in _NOT_OUR_SESSION:  # which statements the session has is now unknown
                prepared_on.pop(self.driver, None)
            is_lost = isinstance(error, self.driver.Error) and self.driver.closed
            if is_lost or code in (_UNDEFINED_TABLE, *_NOT_OUR_SESSION):
                raise ChangedError from error
            raise
        if self._prepared is not None:
            self._prepared.update(new)
        for _ in range(len(settings) + len(new)):
            cursor.nextset()
        found, *results = [cursor.nextset() and cursor.fetchall() for _ in texts]
        if found != self._revision.rows:
            raise ChangedError
        return results

    def cursor(self, query: str, parameters: Parameters | None = None) -> Any:
        raise ChangedError

    def execute(self, statement: sa.Executable, parameters: Any = None) -> sa.CursorResult[Any]:
        raise ChangedError

    def _spell(self, statement: Statement, parameters: Parameters, new: dict[str, str]) -> str:
        """Only SQL without parameters may hold several statements.

        Planning takes most of a small query's time, so a statement is prepared where it can be.
        """
        text, constants = compiled(statement, self.dialect.name)
        given = {**constants, **parameters}
        if self._prepared is not None:
            types = tuple((key, _type_of(value)) for key, value in given.items())
            name, preparation, used = _preparation(text, types)
            if name not in self._prepared and len(self._prepared) < _MOST_PREPARED:
                new[name] = preparation
            if name in self._prepared or name in new:
                values = ", ".join([self._literal(given[key]) for key in used])
                return f"EXECUTE {name}({values})" if used else f"EXECUTE {name}"
        return text % {key: self._literal(value) for key, value in given.items()}

    def _literal(self, value: Any) -> str:
        if type(value) is int:
            return f"({value})"
        if isinstance(value, float):  # a bare one would be a slow, exact decimal
            return f"'{float(value)!r}'::float8"
        from psycopg.sql import quote

        return quote(value, self.driver)


def _type_of(value: Any) -> str:
    """As the server would type its literal."""
    if type(value) is int:
        return "integer" if abs(value) < 2**31 else "bigint"
    return "float8" if isinstance(value, float) else "unknown"


@lru_cache(maxsize=256)
def _preparation(text: str, types: tuple[tuple[str, str], ...]) -> tuple[str, str, list[str]]:
    """A name, the statement that prepares the text under it, and the order of its parameters."""
    used = {key: type_ for key, type_ in types if f"%({key})s" in text}
    numbered = text % {key: f"${number}" for number, key in enumerate(used, 1)}
    definition = f"({', '.join(used.values())}) AS {numbered}" if used else f" AS {numbered}"
    name = f"nbstore_{hashlib.sha256(definition.encode()).hexdigest()[:16]}"
    return name, f"PREPARE {name}{definition}", list(used)
