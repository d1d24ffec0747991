"""Inside `run_sync`, with each of the async drivers."""

import asyncio
import io
import time
from contextlib import asynccontextmanager
from types import SimpleNamespace

import pytest
import sqlalchemy as sa
from sqlalchemy import orm
from sqlalchemy.ext.asyncio import AsyncSession, create_async_engine

import nbstore
from nbstore import Columns, Example, Table
from nbstore.errors import BelowZeroError, BusyError, NotFoundError, SettingError
from sharing import RED_BLUE, records
from support import SAMPLES, dump, messages, recipes

DRIVERS = [("sqlite", "aiosqlite"), ("postgresql", "psycopg"), ("postgresql", "asyncpg")]
each_driver = pytest.mark.parametrize(("backend", "driver"), DRIVERS, indirect=["backend"])
on_postgresql = pytest.mark.parametrize(("backend", "driver"), DRIVERS[1:], indirect=["backend"])

GREEN = [("green", "c")]


class Base(orm.DeclarativeBase):
    pass


class Ticket(Base):
    __tablename__ = "tickets"
    id: orm.Mapped[int] = orm.mapped_column(primary_key=True)
    body: orm.Mapped[str]
    team: orm.Mapped[str | None]
    suggested_team: orm.Mapped[str | None]


@pytest.fixture
def run(db, backend, driver, monkeypatch):
    """Runs a coroutine function on an engine. Nothing may sleep on its event loop."""
    url = f"sqlite:///{db}" if backend == "sqlite" else db

    @asynccontextmanager
    async def engine_with(options):
        engine = create_async_engine(url.replace(":", f"+{driver}:", 1), **options)
        try:
            async with engine.begin() as connection:
                await connection.run_sync(Base.metadata.create_all)
            with monkeypatch.context() as patch:
                patch.setattr(time, "sleep", lambda _: pytest.fail("it slept"))
                yield engine
        finally:
            await engine.dispose()

    async def main(work, options):
        async with engine_with(options) as engine, asyncio.timeout(60):
            await work(engine)

    return lambda work, **options: asyncio.run(main(work, options))


def teach(given, lessons, **options):
    return given.run_sync(
        lambda sync: nbstore.connect(sync, **options).classifier().ingest(lessons)
    )


async def label(given, text):
    answer = await given.run_sync(lambda sync: nbstore.connect(sync).classifier().classify(text))
    return answer.label


async def tickets(engine):
    async with engine.connect() as connection:
        return await connection.scalar(sa.select(sa.func.count(Ticket.id)))


@each_driver
def test_the_recipe(db, run):
    exec(recipes("In async code")[0], names := {})
    recipe = SimpleNamespace(**names)

    async def work(engine):
        async with AsyncSession(engine, expire_on_commit=False) as session:
            for body, teams in (("wrong invoice", ["billing"]), ("login", ["billing", "support"])):
                await recipe.save(session, ticket := Ticket(body=body))
                for team in teams:
                    await recipe.assign(session, ticket, team)
            await recipe.save(session, ticket := Ticket(body="my login fails"))
            assert ticket.suggested_team == "support"

    run(work)
    assert records(db, classifier="router") == {"billing": 1, "support": 1}


@each_driver
@pytest.mark.parametrize("opening", [AsyncSession, lambda engine: engine.connect()], ids=["s", "c"])
def test_a_lesson_commits_or_rolls_back_with_the_transaction(db, run, opening):
    add_ticket = sa.insert(Ticket).values(body="")

    async def work(engine):
        async with opening(engine) as caller:
            await teach(caller, RED_BLUE)  # even the tables go with the transaction
            assert await label(caller, "red") == "a"
            await caller.rollback()
            with pytest.raises(NotFoundError):
                await label(caller, "red")
            await teach(caller, RED_BLUE)
            await caller.commit()

            await caller.execute(add_ticket)
            await teach(caller, GREEN)
            assert await label(caller, "green") == "c"
            await caller.rollback()
            assert await label(caller, "green") is None

            await caller.execute(add_ticket)
            with pytest.raises(BelowZeroError):
                await caller.run_sync(lambda sync: nbstore.connect(sync).classifier().forget(GREEN))
            await teach(caller, [("pink", "d")])
            await caller.commit()
        assert await tickets(engine) == 1

    run(work)
    assert records(db) == {"a": 1, "b": 1, "d": 1}


@each_driver
def test_in_autocommit_mode_a_lesson_is_committed_whole(db, run):
    async def work(engine):
        async with engine.connect() as connection:
            await teach(connection, RED_BLUE)
            with pytest.raises(BelowZeroError):
                await connection.run_sync(
                    lambda sync: nbstore.connect(sync).classifier().forget(RED_BLUE + GREEN)
                )
            assert records(db) == {"a": 1, "b": 1}

    run(work, isolation_level="AUTOCOMMIT")


@each_driver
def test_everything_gives_what_a_store_of_its_own_gives(db, run, tmp_path):
    rows = [({"text": t, "size": len(t) / 3, "first": t[:2]}, c) for t, c in messages(60)]

    def use(target):
        store = nbstore.connect(target)
        model, lexicon = store.classifier(pairs=True), store.lexicon()
        columns = Columns.stated(text="text", number="size", category="first")
        model.ingest([Example(*row, id=id) for id, row in enumerate(rows)], columns=columns)
        model.relabel(1, "d")
        model.forget_ids(2)
        model.configure(rename_labels={"a": "e"})
        lexicon.ingest("the parcel and the letter")
        lexicon.add("nbstore")
        store.dump(backup := io.StringIO(), classifier="default")
        store.load([backup.getvalue()], classifier="copy")[0].drop()
        assert model.verify() == lexicon.verify() == []
        assert lexicon.correct("the parcl, nbstor") == "the parcel, nbstore"
        answers = [*model.classify_many([row for row, _ in rows] * 2)]
        for method in ("weighted", "multinomial", "complement"):
            answers.append(model.classify(rows[0][0], method=method, alpha=1, explain=True))
        answers.append(model.classify(rows[0][0], numbers="gaussian"))
        return [each.probability for each in answers] + [len(model.features())]

    async def work(engine):
        async with engine.begin() as connection:
            assert await connection.run_sync(use) == pytest.approx(expected, abs=1e-9)

    expected = use(tmp_path / "own.db")
    run(work)
    assert dump(db) == dump(tmp_path / "own.db")


@each_driver
def test_a_lesson_waits_for_another_task_on_the_same_loop(db, run):
    async def work(engine):
        async def second_lesson():
            async with engine.begin() as connection:
                await teach(connection, GREEN)

        for _ in range(2):  # at first it waits for the tables to be made
            async with engine.begin() as first:
                await teach(first, RED_BLUE)
                async with engine.begin() as impatient:
                    with pytest.raises(BusyError):
                        await teach(impatient, GREEN, timeout=0.05)
                waiting = asyncio.create_task(second_lesson())
                await asyncio.sleep(0.1)
                assert not waiting.done()
            await waiting

    run(work)
    assert records(db) == {"a": 2, "b": 2, "c": 2}


@each_driver
def test_a_cancelled_lesson_is_not_kept(db, run):
    async def work(engine):
        async def second_lesson():
            async with engine.begin() as connection:
                await teach(connection, GREEN, timeout=0.5)

        async with engine.begin() as first:
            await teach(first, RED_BLUE)
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(second_lesson(), 0.1)
        async with engine.connect() as connection:
            assert await label(connection, "red") == "a"

    run(work)
    assert records(db) == {"a": 1, "b": 1}


@each_driver
def test_an_async_engines_url_serves_in_a_thread(db, backend, driver):
    url = f"sqlite:///{db}" if backend == "sqlite" else db
    with nbstore.connect(url.replace(":", f"+{driver}:", 1)) as store:
        asyncio.run(asyncio.to_thread(store.classifier().ingest, RED_BLUE))
    assert records(db) == {"a": 1, "b": 1}


@on_postgresql
def test_two_tenants_start_at_once(run):
    async def work(engine):
        async def tenant(name):
            its_own = engine.execution_options(schema_translate_map={None: name})
            async with AsyncSession(its_own) as session, session.begin():
                await session.execute(sa.schema.CreateSchema(name))
                await teach(session, [("red", name), ("blue", "b")])
                await both_have_taught.wait()  # so neither waits for the other's commit
            async with its_own.connect() as connection:
                return [await label(connection, "red") for _ in range(2)]

        both_have_taught = asyncio.Barrier(2)
        assert await asyncio.gather(tenant("one"), tenant("two")) == [["one"] * 2, ["two"] * 2]

    run(work)


@pytest.mark.parametrize(("backend", "driver"), DRIVERS[:1], indirect=["backend"])
def test_what_would_hold_up_the_loop_names_the_way(run):
    async def work(engine):
        async with AsyncSession(engine) as session:
            for given in (engine, engine.sync_engine, session):
                with pytest.raises(SettingError, match="run_sync"):
                    nbstore.connect(given)
            for source in (SAMPLES / "messages.csv", Table("tickets")):
                with pytest.raises(SettingError, match=r"asyncio\.to_thread"):
                    await session.run_sync(
                        lambda sync, given: nbstore.connect(sync).classifier().ingest_files(given),
                        source,
                    )

    run(work)
