"""The grants of docs/tables.md are enough for ordinary roles."""

import re
import uuid

import pytest
import sqlalchemy as sa

import nbstore
from nbstore import Example, Table
from nbstore.errors import StorageError
from sharing import engine_for, readable_by
from support import ROOT


def test_ordinary_roles_route_tickets_with_the_manuals_grants(postgres):
    db, suffix = postgres.create_database(), uuid.uuid4().hex
    router, app = f"router_{suffix}", f"app_{suffix}"
    [grants] = re.findall(r"```sql\n(.*?)```", (ROOT / "docs/tables.md").read_text(), re.S)
    with engine_for(db, poolclass=sa.NullPool).begin() as administrator:
        administrator.exec_driver_sql(f"""
            CREATE ROLE {router} LOGIN; CREATE ROLE {app} LOGIN;
            REVOKE ALL ON SCHEMA public FROM PUBLIC; GRANT USAGE ON SCHEMA public TO {app};
            CREATE TABLE tickets (id int PRIMARY KEY, text text, label text);
            CREATE TABLE salaries (LIKE tickets INCLUDING ALL);
            ALTER TABLE tickets OWNER TO {app};
            INSERT INTO tickets
            VALUES (1, 'invoice', 'billing'), (2, 'login', 'tech'), (3, 'login', NULL)""")
        administrator.exec_driver_sql(re.sub(r"\b(router|app)\b", rf"\1_{suffix}", grants))

    application = engine_for(db.replace("postgres@", f"{app}@"), poolclass=sa.NullPool)
    with nbstore.connect(db.replace("postgres@", f"{router}@")) as store:
        model = store.classifier()
        assert model.ingest(Table("tickets")).added == 2
        assert [model.classify_into(Table("tickets"), "routing") for _ in range(2)] == [3, 3]
        with application.begin() as connection:
            routed = """UPDATE tickets t SET label = predicted FROM routing r
                WHERE t.id = r.id AND label IS NULL RETURNING text, label, t.id"""
            lessons = [Example(*row) for row in connection.exec_driver_sql(routed)]
            assert nbstore.connect(connection).classifier().ingest(lessons).added == 1
        assert model.ingest(Table("tickets")).added == 0
        assert model.describe()["classes"] == {"billing": 1, "tech": 2}
        with pytest.raises(StorageError, match=r"permission denied for table salaries.*GRANT"):
            model.ingest(Table("salaries"))
        assert model.forget(Table("tickets")).forgotten == 3
        store.compact()
    postgres.drop_database(db)


@pytest.mark.parametrize("backend", ["postgresql"], indirect=True)
def test_default_privileges_do_not_give_everyone_the_words(db, app, store):
    analyst = f"analyst_{uuid.uuid4().hex}"
    app.run(
        f"CREATE ROLE anon; CREATE ROLE authenticated; CREATE ROLE {analyst}",
        f"ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO anon, authenticated, PUBLIC, {analyst}",
        "CREATE TABLE news (id integer)",
    )
    store.classifier().ingest(Table("tickets"))
    store.classifier().classify_into(Table("tickets"), "routing")
    assert readable_by(db, "anon") == readable_by(db, "authenticated") == {"news"}
    assert readable_by(db, analyst) >= {"nb_counts", "nb_feature_counts", "routing"}

    app.run("GRANT SELECT ON routing TO authenticated")  # on purpose
    store.classifier().classify_into(Table("tickets"), "routing")
    assert readable_by(db, "authenticated") == {"news", "routing"}
