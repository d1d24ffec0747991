"""Making the tables would take a quarter of most tests' time, so they start from a copy."""

import shutil

import psycopg
import pytest

import nbstore


@pytest.fixture(scope="session")
def template(new_db):
    with nbstore.connect(target := new_db()) as store:
        store.upgrade()
    return target


@pytest.fixture
def db(request, backend, template, tmp_path_factory):
    """It has the tables already, unless the test's module sets `STARTS_EMPTY`."""
    if getattr(request.module, "STARTS_EMPTY", False):
        yield request.getfixturevalue("db")
    elif backend == "sqlite":
        yield shutil.copy(template, str(tmp_path_factory.mktemp("database") / "copy.db"))
    else:
        server, original = request.getfixturevalue("postgres"), template.rpartition("/")[2]
        with psycopg.connect(server.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {original}_copy TEMPLATE {original}")
        yield f"{template}_copy"
        server.drop_database(f"{template}_copy")
