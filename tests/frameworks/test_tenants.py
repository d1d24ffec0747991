"""An engine's schema map and events apply to nbstore too."""

import pytest
import sqlalchemy as sa
from sqlalchemy import orm

import nbstore
from nbstore import Table
from nbstore.errors import NotFoundError, SettingError, StorageError
from sharing import RED_BLUE, engine_for, records

on_postgresql = pytest.mark.parametrize("backend", ["postgresql"], indirect=True)

TENANTS = {"acme": "acme", 'O\'Neil \\ "Co" 5%': '"O\'Neil \\ ""Co"" 5%"'}
"""Each schema's name, and how SQL spells it."""


@pytest.fixture
def engine(db):
    engine = engine_for(db)
    yield engine
    engine.dispose()


def run(connection, statement):
    return connection.exec_driver_sql(statement, execution_options={"no_parameters": True})


@pytest.fixture
def schemas(engine):
    with engine.begin() as connection:
        for quoted in TENANTS.values():
            run(connection, f"CREATE SCHEMA {quoted}")


@on_postgresql
@pytest.mark.usefixtures("schemas")
def test_each_schema_of_a_map_has_its_own_models(db, store, engine):
    store.classifier().ingest([("red", "everyone"), ("blue", "b")])
    for number, (name, quoted) in enumerate(TENANTS.items()):
        its_own = engine.execution_options(schema_translate_map={None: name})
        model = nbstore.connect(its_own).classifier()
        with pytest.raises(NotFoundError):
            model.classify("red")
        with orm.Session(its_own) as session, session.begin():
            path = run(session.connection(), "SHOW search_path").all()
            table = f"{quoted}.tickets (id, text, label) AS VALUES (1, 'red', 't{number}')"
            run(session.connection(), f"CREATE TABLE {table}, (2, 'blue', 'b')")
            nbstore.connect(session).classifier().ingest(Table("tickets", id="id"))
            assert run(session.connection(), "SHOW search_path").all() == path
        assert [model.classify("red").label for _ in range(2)] == [f"t{number}"] * 2
        assert model.classify_into(Table("tickets", id="id"), "routing") == 2
        assert nbstore.connect(its_own).compact().after > 0
        assert sa.inspect(engine).has_table("routing", schema=name)
    assert records(db) == {"everyone": 1, "b": 1}

    missing = engine.execution_options(schema_translate_map={None: "nobody"})
    with pytest.raises(StorageError, match="no schema"):
        nbstore.connect(missing).classifier().classify("red")


@on_postgresql
@pytest.mark.usefixtures("schemas")
@pytest.mark.parametrize("by", ["SET LOCAL", "set_config"])
def test_one_store_follows_a_listener_from_tenant_to_tenant(engine, by):
    @sa.event.listens_for(engine, "begin")
    def choose(connection):
        if by == "SET LOCAL":
            run(connection, f"SET LOCAL search_path = {tenant}")
        else:
            connection.execute(sa.select(sa.func.set_config("search_path", tenant, True)))

    model = nbstore.connect(engine).classifier()
    for number, tenant in enumerate(TENANTS.values()):  # noqa: B007
        with pytest.raises(NotFoundError):
            model.classify("red")
        model.ingest([("red", f"t{number}"), ("blue", "b")])
        model.classify("red")
    for number, tenant in [*enumerate(TENANTS.values())] * 3:  # noqa: B007
        assert model.classify("red").label == f"t{number}"
        with engine.connect() as connection:
            assert nbstore.connect(connection).classifier().classify("red").label == f"t{number}"


@on_postgresql
@pytest.mark.usefixtures("schemas")
@pytest.mark.parametrize("verb", ["SET", "SET LOCAL"])
def test_tenants_do_not_share_the_models_in_public(db, store, engine, verb):
    store.classifier().ingest([("red", "everyone"), ("blue", "b")])
    with engine.begin() as connection:
        run(connection, "CREATE TABLE tickets (id, text, label) AS VALUES (1, 'blue', 'b')")
    sa.event.listen(engine, "begin", lambda c: run(c, f"{verb} search_path = {tenant}, public"))
    model = nbstore.connect(engine).classifier()
    for number, tenant in enumerate(TENANTS.values()):
        with pytest.raises(NotFoundError):
            model.classify("red")
        with engine.begin() as connection:
            nbstore.connect(connection).classifier().ingest([("red", f"t{number}")])
            assert run(connection, "SHOW search_path").scalar() == f"{tenant}, public"
        assert model.ingest(Table("tickets", id="id")).added == 1
    for number, tenant in enumerate(TENANTS.values()):  # noqa: B007
        assert model.classify("red").label == f"t{number}"
    assert records(db) == {"everyone": 1, "b": 1}


@on_postgresql
@pytest.mark.usefixtures("schemas")
def test_a_path_that_comes_with_the_connection_still_finds_the_models_in_public(db, store):
    store.classifier().ingest(RED_BLUE)
    engine = engine_for(db, connect_args={"options": "-c search_path=acme,public"})
    assert nbstore.connect(engine).classifier().classify("red").label == "a"
    engine.dispose()


def test_a_map_that_would_share_models_unawares_is_refused(db, backend, engine):
    def teach(schemas):
        given = engine.execution_options(schema_translate_map=schemas)
        nbstore.connect(given).classifier().ingest(RED_BLUE)

    with pytest.raises(SettingError, match="None: None"):
        teach({"tenant": "acme"})
    if backend == "sqlite":
        with pytest.raises(SettingError, match="attached"):
            teach({None: "acme"})
    teach({"tenant": "acme", None: None})
    assert records(db) == {"a": 1, "b": 1}


def test_listeners_hear_of_a_lesson(engine):
    model, heard = nbstore.connect(engine).classifier(), []
    model.ingest(RED_BLUE)
    for event in ("begin", "commit"):
        sa.event.listen(engine, event, lambda _, event=event: heard.append(event))
    sa.event.listen(engine, "before_cursor_execute", lambda *given: heard.append(given[2]))
    model.ingest(RED_BLUE)
    [update] = [place for place, each in enumerate(heard) if each.startswith("UPDATE nb_models")]
    assert (heard[0], heard.count("commit")) == ("begin", 1)
    assert heard.index("commit") > update


def test_what_a_process_keeps_outlasts_a_session_but_not_a_write(engine, store):
    def ask(text):
        statements.clear()
        with orm.Session(engine) as session:
            return nbstore.connect(session).classifier().classify(text).label

    statements = []
    sa.event.listen(engine, "before_cursor_execute", lambda *given: statements.append(given[2]))
    store.classifier().ingest(RED_BLUE)
    assert [(ask("red"), "nb_attributes" in str(statements)) for _ in range(2)] == [
        ("a", True),
        ("a", False),
    ]
    store.classifier().ingest([("red", "c")] * 9)
    assert ask("red") == "c"
