"""Writes a classifier's answers to a table, beside the one that they are about."""

import json
import re
import secrets
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from nbstore.alembic import RESULTS_KEY
from nbstore.classification.results import Prediction
from nbstore.errors import ConflictError, InputError, SettingError
from nbstore.ingestion.batches import spooled
from nbstore.parallel import chunked
from nbstore.storage.grants import hide_from_everyone
from nbstore.storage.transaction import ROWS_AT_ONCE, SCHEMA, Transaction
from nbstore.tables import catalog
from nbstore.tables.catalog import Column, Name, quote
from nbstore.tables.source import TableSource
from nbstore.text import clean_name

_ANSWER = ["predicted", "probability"]
_LONGEST_NAME = 63  # PostgreSQL would cut a longer one short.
_PLAIN_TYPE = r"[\w ]*(\([\d, ]+\))?"

Answers = Iterable[Prediction]


def write_results(
    source: TableSource, answers: Answers, into: str, labels: list[str], is_ranked: bool
) -> int:
    """Make the table, or replace its rows, in one transaction. Gives their number.

    If it `is_ranked`, a key has a row for each label that is given, and none if there is none.
    """
    source.require_ids()
    into = clean_name(into, "name of the results")
    with source.database() as database, database.transaction("tables") as tx:
        old = _own_table(tx, into)  # to refuse before the work is done
        kind = catalog.columns_of(tx, old)[-2].type if old else source.label_type
    predicted = Column("predicted", kind if kind and _can_hold(source, kind, labels) else "text")
    columns = [*source.key_columns, predicted, Column("probability", "double precision")]
    written = 0
    with (
        spooled(chunked(_rows(source, answers, is_ranked), ROWS_AT_ONCE)) as pages,
        catalog.blaming(f"{into} cannot be written", "mend that, or give another name"),
        source.database() as database,
        database.transaction("write") as tx,
    ):
        tx.lock(SCHEMA)  # so that two runs at once take turns
        table = _empty_table(tx, into, columns, is_ranked).quoted.replace(":", r"\:")
        names = [f"nb_{position}" for position in range(len(columns))]
        insert = f"INSERT INTO {table} VALUES (:{', :'.join(names)})"
        for page in pages:
            tx.repeat(insert, (dict(zip(names, row, strict=True)) for row in page))
            written += len(page)
    return written


def _can_hold(source: TableSource, kind: str, labels: list[str]) -> bool:
    """A class may have been renamed, or taught, beyond the type of its column."""
    with suppress(InputError), catalog.blaming("", ""), source.database() as database:
        if not database.is_remote:
            return "bool" not in kind.lower()  # SQLite would not know "true" for 1
        with database.transaction("tables") as tx:
            cast = f"SELECT CAST(value AS {kind}) FROM json_array_elements_text(:labels)"
            return bool(tx.rows(cast, labels=json.dumps(labels)))
    return False


def _rows(source: TableSource, answers: Answers, is_ranked: bool) -> Iterator[tuple[Any, ...]]:
    keys = source.key_values()
    for answer in answers:
        key = next(key for id, key in keys if id == answer.id)  # A bad row may have been skipped.
        if not is_ranked:
            yield *key, answer.label, answer.probability
        elif answer.label:
            for label in answer.labels or answer.probabilities:
                yield *key, label, answer.probabilities[label]


def _own_table(tx: Transaction, into: str) -> Name | None:
    """The table of an earlier run, if there is one."""
    typed = catalog.parse(into).table
    if typed.lower().startswith("nb_") or len(typed.encode()) > _LONGEST_NAME:
        raise SettingError(
            f"Results cannot go into {into!r}; give a name of up to {_LONGEST_NAME} bytes that does"
            " not start with nb_, as nbstore's own tables do."
        )
    if not (name := catalog.find(tx, into)):
        return None
    if not catalog.primary_key(tx, name)[1].startswith(RESULTS_KEY):
        raise ConflictError(
            f"{name} is not a table of results that nbstore made, so it was left alone; give"
            " another name."
        )
    if [column.name for column in catalog.columns_of(tx, name)[-2:]] != _ANSWER:
        raise ConflictError(
            f"The columns of {name} have been changed since nbstore made it, so it was left alone;"
            " give another name, or drop it."
        )
    if referrers := catalog.referrers(tx, name):  # Deleting its rows might delete theirs.
        raise ConflictError(
            f"A foreign key of {referrers[0]} points at {name}, so it was left alone; point that"
            " key at the table that is classified, or give another name."
        )
    return name


def _empty_table(tx: Transaction, into: str, columns: list[Column], is_ranked: bool) -> Name:
    key = [quote(column.name) for column in columns[: -1 if is_ranked else -len(_ANSWER)]]
    if name := _own_table(tx, into):
        # Emptied, it keeps its grants, its indexes and the views that depend on it.
        has_same_key = len(catalog.primary_key(tx, name)[0]) == len(key)
        if has_same_key and _spelled(catalog.columns_of(tx, name)) == _spelled(columns):
            tx.script(f"DELETE FROM {name.quoted}")
            return name
        tx.script(f"DROP TABLE {name.quoted}")
    name = name or catalog.parse(into)
    tx.script(
        f"CREATE TABLE {name.quoted} ({', '.join(_definition(tx, each) for each in columns)},"
        f" CONSTRAINT {RESULTS_KEY}{secrets.token_hex(4)} PRIMARY KEY ({', '.join(key)}))"
    )
    hide_from_everyone(tx, name.quoted)
    return name


def _definition(tx: Transaction, column: Column) -> str:
    # PostgreSQL has quoted its types already. SQLite's are any text that a table's author chose.
    is_plain = tx.dialect.name == "postgresql" or re.fullmatch(_PLAIN_TYPE, column.type)
    return f"{quote(column.name)} {column.type if is_plain else quote(column.type)}"


def _spelled(columns: list[Column]) -> list[tuple[str, str]]:
    return [(column.name, column.type.lower()) for column in columns]
