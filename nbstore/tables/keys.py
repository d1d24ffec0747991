"""How a model's ledger names the tables and queries that it follows. `info` shows these keys."""

import re

from nbstore.ingestion.writer import Writer
from nbstore.storage.database import Database
from nbstore.storage.ledger import SourceRow
from nbstore.tables import catalog
from nbstore.text import digest

_PREFIXED = re.compile(r"(?s)(.*) \(ids start with (\w+:)\)")


def followed_by(writer: Writer) -> dict[str, SourceRow]:
    with writer.reading() as model:
        sources = model.ledger.sources() if model else []
    return {row.path: row for row in sources if row.kind == "followed"}


def entry(followed: dict[str, SourceRow], plain: str) -> SourceRow | None:
    """After a kill there may be two. That with a prefix is the later."""
    own = [key for key in followed if split(key)[0] == plain]
    return followed[max(own, key=len)] if own else None


def plain_key(name: str | None, sql: str | None, database: Database, models: Database) -> str:
    """As in `table tickets`, or `query SELECT ... in postgresql://host/app`."""
    what = f"table {name}"
    if name is None:
        query = " ".join((sql or "").split()).rstrip("; ")
        what = f"query {query if len(query) <= 200 else f'{query[:180]}… {digest(query)[:16]}'}"
    address = catalog.address(database)
    return what if address == catalog.address(models) else f"{what} in {address}"


def with_prefix(plain: str, prefix: str) -> str:
    return f"{plain} (ids start with {prefix})" if prefix else plain


def split(key: str) -> tuple[str, str]:
    """The plain key, and the prefix that keeps a source's ids from those of others, if any."""
    match = _PREFIXED.fullmatch(key)
    return (match[1], match[2]) if match else (key, "")


def is_query(key: str) -> bool:
    """Whether it has no name, and so is known only by its text."""
    return key.startswith("query ")
