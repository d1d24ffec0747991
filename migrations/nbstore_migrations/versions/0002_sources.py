"""Record which sources hold each record, and let files share the batches that they begin with."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

Key = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")

DIRECT, UNKNOWN = 0, -1


def upgrade() -> None:
    sources, batches = create_ledger()
    convert_files(sources, batches)

    # The old table's key and index have names that the new one needs.
    op.execute("CREATE TABLE nb_old_records AS SELECT * FROM nb_records")
    op.drop_table("nb_records")
    create_records("nb_records", required("source", sa.Integer))
    create_records("nb_earlier_records", key("source"))
    create("nb_corrections", key("id", Key), key("source_label", Key), required("label", Key))
    convert_records()
    for table in ("nb_old_records", "nb_suspensions", "nb_batches", "nb_files"):
        op.drop_table(table)


def create_ledger() -> tuple[sa.Table, sa.Table]:
    sources = create(
        "nb_sources",
        key("id"),
        required("kind", sa.Text),
        required("path", Key),
        required("target", Key),
        required("current", sa.Boolean),
        required("options", sa.Text),
        required("head", Key),
        required("stamp", Key),
        required("records", sa.BigInteger),
        sa.Column("last_batch", sa.Integer),
        required("gaps", sa.Text),
        required("fingerprint", sa.Text),
        required("revision", sa.BigInteger),
        large_rows=True,
    )
    for column in ("path", "target", "stamp", "last_batch"):
        op.create_index(f"nb_sources_{column}", "nb_sources", ["model_id", column])
    op.create_index("nb_sources_latest", "nb_sources", ["model_id", "head", "id"])
    op.create_index("nb_sources_longest", "nb_sources", ["model_id", "head", "records"])
    batches = create(
        "nb_source_batches",
        key("id"),
        sa.Column("parent", sa.Integer),
        required("start", sa.BigInteger),
        required("stop", sa.BigInteger),
        sa.Column("receipt_id", sa.Integer),
        sa.Column("unfinished", sa.Text),
        sa.Column("marks", sa.LargeBinary),
        sa.Column("digest", sa.Text),
        large_rows=True,
    )
    op.create_index("nb_source_batches_parent", "nb_source_batches", ["model_id", "parent"])
    create(
        "nb_runs", key("digest", sa.BigInteger), key("batch_id"), required("stop", sa.BigInteger)
    )
    op.create_index("nb_runs_batch", "nb_runs", ["model_id", "batch_id"])
    return sources, batches


def convert_files(sources: sa.Table, batches: sa.Table) -> None:
    """Each file listed all of its batches. Now a batch is stored once, and points to its parent."""
    connection = op.get_bind()
    batches_by_file: dict[tuple[int, int], list[Any]] = {}
    for old in connection.execute(sa.text("SELECT * FROM nb_batches ORDER BY records")):
        batches_by_file.setdefault((old.model_id, old.file_id), []).append(old)

    new_batches: dict[tuple[Any, ...], dict[str, Any]] = {}
    new_sources = []
    for file in connection.execute(sa.text("SELECT * FROM nb_files ORDER BY model_id, id")):
        its_batches = batches_by_file.get((file.model_id, file.id), [])
        last, start = None, 0
        for old in its_batches:
            batch = {
                "model_id": file.model_id,
                "id": len(new_batches) + 1,
                "parent": last,
                "start": start,
                "stop": old.records,
                "receipt_id": old.receipt_id,
                "unfinished": old.unfinished,
                "digest": old.digest,
            }
            batch = new_batches.setdefault((file.model_id, last, old.digest, old.receipt_id), batch)
            last, start = batch["id"], old.records
        has_ids = all(old.receipt_id is None for old in its_batches)
        finished = [old.digest for old in its_batches if not old.unfinished]
        new_sources.append(
            {
                "model_id": file.model_id,
                "id": file.id,
                "kind": "ids" if has_ids else "rows",
                "path": file.path,
                "target": file.path,
                "current": bool(file.current),
                "options": file.options,
                "head": file.head or (f"~{finished[-1]}" if finished else ""),
                "stamp": "",
                "records": start,
                "last_batch": last,
                "gaps": "unlisted" if has_ids else "",
                "fingerprint": "",
                "revision": 0,
            }
        )
    op.bulk_insert(batches, list(new_batches.values()))
    op.bulk_insert(sources, new_sources)


def create_records(name: str, source: sa.Column[Any]) -> None:
    create(
        name,
        key("id", Key),
        source,
        required("label", Key),
        required("digest", sa.Text),
        required("rank", sa.Integer),
        sa.Column("path", Key),
        required("gone", sa.Boolean),
        sa.Column("header", Key),
        sa.Column("opening", sa.Text),
        sa.Column("tally", sa.LargeBinary),
        large_rows=True,
    )
    op.create_index(f"{name}_source", name, ["model_id", "source"])
    for column in ("path", "header"):
        is_set = sa.text(f"{column} IS NOT NULL")
        op.create_index(
            f"{name}_{column}",
            name,
            ["model_id", column],
            sqlite_where=is_set,
            postgresql_where=is_set,
        )


def convert_records() -> None:
    """An origin was empty, the path of a file in the ledger, or else that of a document."""
    op.execute(
        f"""INSERT INTO nb_records (model_id, id, source, label, digest, rank, path, gone, tally)
            SELECT r.model_id, r.id,
                   coalesce(f.id, CASE WHEN r.origin = '' THEN {DIRECT} ELSE {UNKNOWN} END),
                   r.source_label, r.digest, 0,
                   CASE WHEN f.id IS NULL THEN nullif(r.origin, '') END, false, r.tally
            FROM nb_old_records r
            LEFT JOIN (SELECT model_id, path, max(id) AS id FROM nb_files GROUP BY 1, 2) f
                ON f.model_id = r.model_id AND f.path = r.origin"""
    )
    op.execute(
        """INSERT INTO nb_corrections
           SELECT model_id, id, source_label, label FROM nb_old_records
           WHERE label <> source_label"""
    )
    op.execute(
        """INSERT INTO nb_corrections
           SELECT s.model_id, s.id, s.source_label, s.label FROM nb_suspensions s
           JOIN nb_records r ON r.model_id = s.model_id AND r.id = s.id
           WHERE r.label <> s.source_label ON CONFLICT DO NOTHING"""
    )


def create(name: str, *columns: sa.Column[Any], large_rows: bool = False) -> sa.Table:
    """Create a table whose key starts with the model. SQLite keeps small rows in key order."""
    return op.create_table(name, key("model_id"), *columns, sqlite_with_rowid=large_rows)


def key(name: str, type_: Any = sa.Integer) -> sa.Column[Any]:
    return sa.Column(name, type_, primary_key=True, autoincrement=False)


def required(name: str, type_: Any) -> sa.Column[Any]:
    return sa.Column(name, type_, nullable=False)
