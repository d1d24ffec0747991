"""Prints one query's and one lesson's time through Django and asyncpg, beside a store's own."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from itertools import islice

import django
import sqlalchemy as sa
from django.conf import settings
from django.db import connections, transaction
from harness import Bench, Pairs, bench, duration, print_header, print_row, read_texts
from sqlalchemy.ext.asyncio import AsyncSession, create_async_engine

import nbstore

QUERIES, LESSONS, ROUNDS = 100, 20, 5

Work = Callable[[nbstore.Classifier, tuple[str, str]], object]
Way = Callable[[Work, Pairs], None]


def through_a_url(database: str) -> Way:
    model = nbstore.connect(database).classifier()

    def run(work: Work, rows: Pairs) -> None:
        for row in rows:
            work(model, row)

    return run


def through_django(alias: str) -> Way:
    """Each in an `atomic()` of its own, as in a request."""
    model = nbstore.connect(connections[alias]).classifier()

    def run(work: Work, rows: Pairs) -> None:
        for row in rows:
            with transaction.atomic(alias):
                work(model, row)

    return run


def through_asyncpg(url: str, resources: ExitStack) -> Way:
    """Each connects anew, inside the `run_sync` of a session that is then committed."""
    runner = resources.enter_context(asyncio.Runner())
    engine = create_async_engine(url.replace(":", "+asyncpg:", 1))
    resources.callback(lambda: runner.run(engine.dispose()))

    def call(session: sa.orm.Session, work: Work, row: tuple[str, str]) -> object:
        return work(nbstore.connect(session).classifier(), row)

    async def run(work: Work, rows: Pairs) -> None:
        async with AsyncSession(engine) as session:
            for row in rows:
                await session.run_sync(call, work, row)
                await session.commit()

    return lambda work, rows: runner.run(run(work, rows))


def django_settings(database: str) -> dict[str, object]:
    if "://" not in database:
        return {"ENGINE": "django.db.backends.sqlite3", "NAME": database}
    url = sa.make_url(database)
    place = {"NAME": url.database, "HOST": url.host, "PORT": url.port, "USER": url.username}
    return {"ENGINE": "django.db.backends.postgresql", **place}


def measure(prepared: Bench, backend: str, database: str) -> None:
    with nbstore.connect(database) as store:
        store.classifier().ingest(read_texts("sms", "train"))
    ways = {"URL": through_a_url(database), "Django": through_django(backend)}
    if backend == "PostgreSQL":
        ways["asyncpg"] = through_asyncpg(database, prepared.resources)

    def race(name: str, work: Work, number: int) -> None:
        def contender(way: Way, rows: Iterator[tuple[str, str]]) -> Callable[[], None]:
            return lambda: way(work, list(islice(rows, number)))

        texts = read_texts("sms", "test")  # no way is given a text twice
        times = prepared.race({k: contender(way, iter(texts)) for k, way in ways.items()}, ROUNDS)
        own = times.pop("URL")
        for way, seconds in times.items():
            costs = [duration(each / number) for each in (own, seconds)]
            print_row([name, f"{way}, {backend}", *costs, f"{seconds / own:.1f}"])

    race("one query", lambda model, row: model.classify(row[0]), QUERIES)
    race("one query, asked before", lambda model, _: model.classify("call me now"), QUERIES)
    race("one lesson", lambda model, row: model.ingest([row]), LESSONS)


if __name__ == "__main__":
    with bench() as prepared:
        databases = prepared.new_databases()
        aliases = {name: django_settings(each) for name, each in databases.items()}
        settings.configure(DATABASES={"default": {}, **aliases})
        django.setup()
        print_header("Work", "Through", "With a URL", "Time", "Times as long")
        for backend, database in databases.items():
            measure(prepared, backend, database)
