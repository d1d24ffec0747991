"""From what a user names to the connections that reach it."""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, Union
from urllib.parse import unquote, urlsplit

import sqlalchemy as sa

from nbstore.errors import SettingError
from nbstore.storage.connections import Connections
from nbstore.wording import phrase

if TYPE_CHECKING:
    from sqlalchemy.orm import Session


class DjangoDatabase(Protocol):
    in_atomic_block: bool


Target = Union[str, os.PathLike[str], sa.URL, sa.Engine, sa.Connection, "Session", DjangoDatabase]

# Taken for a path, one of these would put its password in messages, or in a file's name.
_MISTYPED_URL = re.compile(r"password\s*=|^postgres(ql)?[:+]|^[^@]*:[^@/\\]+@")
_HOST_LIST = re.compile(r"(postgres[^:]*://(?:[^@]*@)?)([^@/?]*[,%][^@/?]*)((?:[/?].*)?)")
_DRIVERS = ("sqlite+pysqlite", "postgresql+psycopg", "postgresql+psycopg2")
_THROUGH_PSYCOPG = ("postgres", "postgresql", "postgresql+asyncpg", "postgresql+psycopg_async")
_ASYNC_DRIVERS = ("sqlite+aiosqlite", "postgresql+asyncpg")


def connections_to(target: Target) -> Connections:
    if isinstance(target, str | os.PathLike | sa.URL):
        return _own(parse_url(target))
    if hasattr(target, "in_atomic_block"):
        from nbstore.storage.django import DjangoConnection

        return DjangoConnection(target)
    is_sync_engine = isinstance(target, sa.Engine) and not target.dialect.is_async
    if not (is_sync_engine or isinstance(target, sa.Connection) or _is_session(target)):
        raise SettingError(
            "Give a path, a URL, Django's connection, or a SQLAlchemy engine, connection or"
            f" session, not this {type(target).__name__}; from async code, give the connection or"
            " session that `run_sync` passes to your function."
        )
    from nbstore.storage.borrowed import BorrowedConnection, BorrowedEngine, engine_of

    try:
        engine = engine_of(target)
    except sa.exc.UnboundExecutionError:
        raise SettingError(
            "The session has no single engine; give one of its connections."
        ) from None
    name, driver = public_name(engine.url), f"{engine.dialect.name}+{engine.dialect.driver}"
    if driver not in (*_DRIVERS, *_ASYNC_DRIVERS):
        raise SettingError(f"Use SQLite, or PostgreSQL through psycopg or asyncpg, not {driver}.")
    is_file = engine.dialect.name == "sqlite" and name != ":memory:"
    file = Path(name).resolve() if is_file else None
    if isinstance(target, sa.Engine):
        return BorrowedEngine(name, target, file)
    return BorrowedConnection(name, target, file)


def _is_session(target: Any) -> bool:
    """Or a scoped one. Asking its type would mean importing the whole ORM."""
    return hasattr(target, "get_bind") and not hasattr(target, "run_sync")


def _own(url: sa.URL) -> Connections:
    if url.get_backend_name() == "sqlite":
        from nbstore.storage.sqlite_file import SQLiteFile

        # SQLite passes over options that it does not know, such as those for SQLAlchemy.
        options = {key: values[-1] for key, values in url.normalized_query.items()}
        name = public_name(url)
        return SQLiteFile(name, {} if name == ":memory:" else options)
    from nbstore.storage.postgresql_server import PostgreSQLServer

    try:
        return PostgreSQLServer(public_name(url), url)
    except sa.exc.ArgumentError:
        raise _unreadable_url() from None


def parse_url(target: str | os.PathLike[str] | sa.URL) -> sa.URL:
    if isinstance(target, sa.URL):
        url = target
    elif not (name := os.fspath(target)):
        where = phrase(cli="--db ", python="")
        raise SettingError(f"The database's name is empty; give {where}a path or a URL.")
    elif "://" not in name and not _MISTYPED_URL.search(name):
        return sa.URL.create("sqlite", database=name)
    else:
        try:
            url = _with_hosts(name)
        except (sa.exc.ArgumentError, ValueError):
            raise _unreadable_url() from None
    if url.drivername in _THROUGH_PSYCOPG:
        url = url.set(drivername="postgresql+psycopg")
    # A slip in its punctuation would leave the password in a part that messages show.
    is_garbled = "@" in f"{url.host}" or (
        url.get_backend_name() != "sqlite" and re.search("@|password=", f"{url.database}")
    )
    if is_garbled or url.drivername not in ("sqlite", "sqlite+aiosqlite", *_DRIVERS):
        raise _unreadable_url()
    return url


def _with_hosts(name: str) -> sa.URL:
    """libpq takes a list of hosts, or a socket's folder, where SQLAlchemy takes one host."""
    if not (match := _HOST_LIST.fullmatch(name)):
        return sa.make_url(name)
    start, listed, rest = match.groups()
    hosts = [urlsplit(f"//{each}") for each in listed.split(",")]
    return sa.make_url(start + rest).update_query_dict(
        {
            "host": ",".join(unquote(each.hostname or "") for each in hosts),
            "port": ",".join(str(each.port or "") for each in hosts),
        }
    )


def _unreadable_url() -> SettingError:
    return SettingError(
        "The database URL cannot be used; give a SQLite path, or"
        " postgresql://user:password@host/name with %40 for an @ in the password."
    )


def public_name(url: sa.URL) -> str:
    """How messages name a database: without its password, or options that may hold one."""
    if url.get_backend_name() != "sqlite":
        place = {key: url.query[key] for key in ("host", "port") if key in url.query}
        return unquote(url.set(drivername=url.get_backend_name(), query=place).render_as_string())
    name = url.database or ":memory:"
    if "uri" in url.query and name.startswith("file:"):
        name = unquote(urlsplit(name).path)
    return ":memory:" if url.query.get("mode") == "memory" else name
