"""Checks and upgrades the schema. Alembic is slow to import, so only an upgrade loads it."""

import threading

import sqlalchemy as sa

from nbstore.errors import SchemaError
from nbstore.storage import grants
from nbstore.storage.transaction import SCHEMA, Transaction
from nbstore.wording import phrase

HEAD = "0006"
"""The newest revision. Revisions are numbered, so they compare as text."""

VERSION_TABLE = "nb_alembic_version"

_REVISION = sa.select(sa.table(VERSION_TABLE, sa.column("version_num")))

_alembic_is_not_thread_safe = threading.Lock()


def check(tx: Transaction, database: str) -> bool:
    """Say whether the schema exists; raise if it is not this release's."""
    revision = _revision(tx, database)
    if revision is not None and revision < HEAD:
        advice = phrase(
            cli="run `nbstore db upgrade`",
            python="call `store.upgrade()`",
            http="its operator has to upgrade it with the command `db upgrade`",
        )
        raise SchemaError(f"{database} was written by an older release of nbstore; {advice}.")
    return revision is not None


def upgrade(tx: Transaction, database: str) -> bool:
    tx.lock(SCHEMA)
    if _revision(tx, database) == HEAD:  # another process may have got here first
        return False

    from alembic import command
    from alembic.config import Config
    from alembic.util import CommandError

    config = Config(attributes={"connection": tx.connection, "version_table": VERSION_TABLE})
    config.set_main_option("script_location", "nbstore_migrations:.")
    while not _alembic_is_not_thread_safe.acquire(blocking=False):
        tx.pause()  # it may be another task's, on this very thread
    try:
        with grants.carried_over(tx):
            command.upgrade(config, HEAD)
    except CommandError as error:
        raise SchemaError(f"{database} cannot be upgraded ({error}); restore a backup.") from error
    finally:
        _alembic_is_not_thread_safe.release()
    return True


def _revision(tx: Transaction, database: str) -> str | None:
    if not tx.has_table(VERSION_TABLE):
        return None
    found = tx.rows(_REVISION)
    revision: str | None = found[0][0] if found else None
    if revision is not None and revision > HEAD:
        raise SchemaError(
            f"{database} was written by a newer release of nbstore; upgrade nbstore to open it."
        )
    return revision
