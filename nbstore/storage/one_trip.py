"""A warm query on PostgreSQL, in one round trip.

Each batch of statements is sent as one text, with its own snapshot and settings, and also reads
the model's revision. As that changes with every write, batches that find the same revision have
read the same counts, just as if they had shared a transaction.

Inside Django's transaction a batch has no snapshot, so it reads the revision first and last.
"""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from nbstore.storage import postgresql
from nbstore.storage.postgresql_server import prepared_on
from nbstore.storage.transaction import ChangedError, Query, Transaction, Unchanged, compiled

Answer = TypeVar("Answer")

_MOST_PREPARED = 100
_UNDEFINED_TABLE, _IN_FAILED_TRANSACTION = "42P01", "25P02"
_NOT_OUR_SESSION = ("26000", "42P05")  # a prepared statement is missing, or is there already


class OneTripQuery(postgresql.PostgreSQLTransaction):
    """Whatever it cannot answer raises ChangedError, to be asked again in a real transaction."""

    def __init__(self, tx: Transaction, revision: Unchanged) -> None:
        super().__init__(tx.driver, tx.dialect, "query", tx.wait, tx.joined)
        self._relied_on: Unchanged = revision
        self._is_checked = False
        self._prepared = prepared_on.get(tx.driver)

    def run(self, work: Callable[[Transaction], Answer]) -> Answer:
        """Even what `work` concludes without a query, an error included, rests on the revision."""
        try:
            return work(self)
        finally:
            if not self._is_checked:
                self.batch([])

    def batch(self, queries: Iterable[Query]) -> list[list[Any]]:
        settings = self.settings() | {"plan_cache_mode": "force_generic_plan"}
        opening = ["SAVEPOINT nbstore" if self.joined else f"SET TRANSACTION {postgresql.SNAPSHOT}"]
        opening += [f"SET LOCAL {name} = '{value}'" for name, value in settings.items()]
        closing = ["ROLLBACK TO nbstore", "RELEASE nbstore"] if self.joined else []
        new: dict[str, str] = {}
        check, *texts = (self._spell(query, new) for query in (self._relied_on.query, *queries))
        if self._prepared is None:  # the session may be an application's, which has tenants
            check = (
                f"SELECT * FROM ({check}) found WHERE ({postgresql.IS_PAST_A_TENANT}) IS NOT TRUE"
            )
        checked = [check, *texts, check] if self.joined and texts else [check, *texts]
        self._is_checked = True
        try:
            whole = ";\n".join([*opening, *new.values(), *checked, *closing])
            cursor = self.driver.execute(whole, prepare=False)
        except BaseException as error:
            code = getattr(error, "sqlstate", None)
            if new or code in _NOT_OUR_SESSION:  # which statements the session has is now unknown
                prepared_on.pop(self.driver, None)
            if closing and code not in (None, _IN_FAILED_TRANSACTION) and not self.is_lost:
                self.script(*closing)
            is_lost = isinstance(error, self.driver.Error) and self.is_lost
            if is_lost or code in (_UNDEFINED_TABLE, *_NOT_OUR_SESSION):
                raise ChangedError from error
            raise
        if self._prepared is not None:
            self._prepared.update(new)
        for _ in range(len(settings) + len(new)):
            cursor.nextset()
        found, *results = [cursor.nextset() and cursor.fetchall() for _ in checked]
        if any(each != self._relied_on.rows for each in (found, *results[len(texts) :])):
            raise ChangedError
        return results[: len(texts)]

    def _spell(self, query: Query, new: dict[str, str]) -> str:
        """Only SQL without parameters may hold several statements.

        Planning takes most of a small query's time, so a statement is prepared where it can be.
        """
        text, constants = compiled(query[0], self.dialect.name)
        given = {**constants, **query[1]}
        if self._prepared is not None:
            definition, used = postgresql.numbered(text, postgresql.types_of(given))
            name = f"nbstore_{hash(definition) % 2**64:x}"
            if name not in self._prepared and len(self._prepared) < _MOST_PREPARED:
                new[name] = f"PREPARE {name} AS {definition}"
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
