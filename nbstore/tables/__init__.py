"""An application's own tables as input, and as output. docs/tables.md is the user's view.

A table is found and queried (catalog), and its rows are read (source). A model follows them (sync)
under a name in its ledger (keys), or answers them into another table (results).
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import TYPE_CHECKING, TypeVar

from nbstore.errors import SettingError
from nbstore.text import is_storable
from nbstore.wording import phrase

if TYPE_CHECKING:
    from nbstore.storage.targets import Target

T = TypeVar("T")


@dataclass(frozen=True)
class Table:
    """The rows of a table, a view or a query. Give it to a model in place of records or files.

    Args:
        name: A table or a view, as `tickets` or `support.tickets`. Beside `sql` it only names the
            query, which then stays one source however its text changes.
        sql: One SELECT.
        id: The column of ids, or several. By default they are the primary key.
        source: The database, as `connect` takes it, if it is not the model's.

    >>> import nbstore, sqlite3
    >>> app = sqlite3.connect("app.db")
    >>> _ = app.executescript('''
    ...     CREATE TABLE mail (id INTEGER PRIMARY KEY, text TEXT, label TEXT);
    ...     INSERT INTO mail VALUES (1, 'win a prize', 'spam'), (2, 'lunch?', 'ham');''')
    >>> inbox = nbstore.connect("app.db").classifier()
    >>> inbox.ingest(Table("mail")).added
    2
    >>> _ = app.executescript("DELETE FROM mail WHERE id = 1")
    >>> inbox.ingest(Table("mail")).forgotten
    1
    >>> app.close()
    """

    name: str | None = None
    _: KW_ONLY
    sql: str | None = None
    id: str | Sequence[str] | None = None
    source: Target | None = field(default=None, repr=False)  # it may hold a password

    def __post_init__(self) -> None:
        given = [each for each in (self.name, self.sql) if each is not None]
        if not given or not all(isinstance(each, str) and each.strip() for each in given):
            how = phrase(
                cli="--table NAME or --sql QUERY", python='Table("name") or Table(sql=...)'
            )
            raise SettingError(f"Give a table's name or a query's text, as in {how}.")
        if not all(map(is_storable, given)):
            raise SettingError("No database takes a NUL or bytes that are not text; take them out.")


def only_table(inputs: Sequence[object]) -> Table | None:
    """The table among some inputs, if there is one."""
    table = next((each for each in inputs if isinstance(each, Table)), None)
    if table and len(inputs) > 1:
        raise SettingError("Give a table by itself, and the other input in another call.")
    return table


def only_files(inputs: Sequence[T | Table]) -> list[T]:
    return [each for each in inputs if not isinstance(each, Table)]
