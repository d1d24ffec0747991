"""From what a user names to a SQLAlchemy engine."""

import os
import re
import sqlite3
from pathlib import Path

import sqlalchemy as sa

from nbstore.errors import SettingError
from nbstore.storage.dialects import BUSY_MILLISECONDS

CONNECT_SECONDS = 10

# Taken for a path, one of these would put its password in messages, or in a file's name.
_MISTYPED_URL = re.compile(r"password\s*=|^postgres(ql)?[:+]|^[^@]*:[^@/\\]+@")
_DRIVERS = ("sqlite", "sqlite+pysqlite", "postgresql+psycopg", "postgresql+psycopg2")


def parse_target(target: str | os.PathLike[str]) -> sa.URL:
    if not (name := os.fspath(target)):
        raise SettingError("The database's name is empty; give --db a path or a URL.")
    if "://" not in name and not _MISTYPED_URL.search(name):
        return sa.URL.create("sqlite", database=name)
    try:
        url = sa.make_url(name)
    except (sa.exc.ArgumentError, ValueError):
        raise _unreadable_url() from None
    if url.drivername in ("postgres", "postgresql"):
        url = url.set(drivername="postgresql+psycopg")
    # A slip in its punctuation would leave the password in a part that messages show.
    is_garbled = "@" in f"{url.host}" or (
        url.get_backend_name() != "sqlite" and re.search("@|password=", f"{url.database}")
    )
    if is_garbled or url.drivername not in _DRIVERS:
        raise _unreadable_url()
    return url


def _unreadable_url() -> SettingError:
    return SettingError(
        "The database URL cannot be used; give a SQLite path, or"
        " postgresql://user:password@host/name with %40 for an @ in the password."
    )


def public_name(url: sa.URL) -> str:
    """How messages name a database: without its password, or options that may hold one."""
    if url.get_backend_name() == "sqlite":
        return url.database or ":memory:"
    return url.set(drivername=url.get_backend_name(), query={}).render_as_string()


def sqlite_engine(path: Path) -> sa.Engine:
    frozen_folder = path.exists() and not os.access(path.parent, os.W_OK)

    def connect() -> sqlite3.Connection:
        # A reader of a WAL file makes two files beside it, unless told that nobody is writing.
        at_rest = frozen_folder and not Path(f"{path}-wal").exists()
        driver = sqlite3.connect(
            f"{path.as_uri()}?{'immutable=1' if at_rest else 'mode=rw'}",
            uri=True,
            timeout=BUSY_MILLISECONDS / 1000,
            isolation_level=None,
            check_same_thread=False,
        )
        driver.execute("PRAGMA synchronous = FULL")
        driver.execute("PRAGMA cache_size = -32000")
        driver.execute("PRAGMA wal_autocheckpoint = 8000")  # pages, of which ours are small
        return driver

    if frozen_folder:  # "nobody is writing" has to be found out afresh for each query
        return sa.create_engine("sqlite://", creator=connect, poolclass=sa.NullPool)
    return sa.create_engine(
        "sqlite://",
        creator=connect,
        poolclass=sa.QueuePool,
        max_overflow=-1,
        pool_use_lifo=True,  # the latest connection has the warmest cache
        pool_reset_on_return=None,  # every transaction ends itself
    )


def postgresql_engine(url: sa.URL) -> sa.Engine:
    options: dict[str, object] = {"client_encoding": "utf8"}
    if "connect_timeout" not in url.query:
        options["connect_timeout"] = CONNECT_SECONDS
    if url.get_driver_name() == "psycopg":
        options["prepare_threshold"] = None  # prepared statements break behind older poolers
    try:
        return sa.create_engine(url, connect_args=options, pool_pre_ping=True, pool_timeout=None)
    except sa.exc.ArgumentError:
        raise _unreadable_url() from None
    except ImportError as error:
        raise SettingError(
            f"PostgreSQL needs a driver ({error}); install nbstore with its `postgres` extra."
        ) from error
