"""Who may use the tables that nbstore makes on PostgreSQL. They hold the words of users' rows."""

from collections.abc import Iterator
from contextlib import contextmanager

from nbstore.storage.transaction import Transaction

OUR_RELATIONS = """
    SELECT t.* FROM pg_class t JOIN pg_attribute ON attrelid = t.oid AND attnum = 1
    WHERE relnamespace = (SELECT relnamespace FROM pg_class WHERE oid = to_regclass('nb_models'))
      AND starts_with(relname, 'nb_') AND relkind IN ('r', 'v', 'S')
      AND (attname IN ('model_id', 'model', 'lexicon')
           OR relname IN ('nb_models', 'nb_models_id_seq', 'nb_alembic_version'))"""
"""Its tables, views and sequence. An application's own table may start with nb_ too."""

_GRANTS = """
    SELECT oid::regclass::text, relkind = 'r', privilege_type,
           CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END
    FROM ({}) t, aclexplode(coalesce(relacl, acldefault('r', relowner)))"""
_EVERYONE = """
    SELECT concat_ws(', ', 'PUBLIC', string_agg(rolname, ', ')) FROM pg_roles
    WHERE rolname IN ('anon', 'authenticated') AND rolname <> current_user"""


@contextmanager
def carried_over(tx: Transaction) -> Iterator[None]:
    """Around a migration, so that the roles which could work before it still can.

    A table or a view keeps its grants even if it is made anew. A new table gets those that all of
    the old ones had, so a role that could read only some of them gains nothing.
    """
    before = tx.rows(query := _GRANTS.format(OUR_RELATIONS)) if tx.is_remote else []
    yield
    after = tx.rows(query) if tx.is_remote else []
    by_name: dict[str, set[tuple[str, str]]] = {}
    for name, _, right, role in before:
        by_name.setdefault(name, set()).add((right, role))
    of_tables = [by_name[name] for name, is_table, *_ in before if is_table]
    on_all = set.intersection(*of_tables) if of_tables else set()
    for name in {name for name, *_ in after}:
        held = {(right, role) for each, _, right, role in after if each == name}
        for right, role in by_name.get(name, on_all) - held:
            tx.script(f"GRANT {right} ON {name} TO {role}")
        hide_from_everyone(tx, name)


def hide_from_everyone(tx: Transaction, quoted_name: str) -> None:
    """Default privileges may hand each new table to PUBLIC or, on Supabase, to its web clients."""
    if tx.is_remote:
        tx.script(f"REVOKE ALL ON {quoted_name} FROM {tx.rows(_EVERYONE)[0][0]} CASCADE")
