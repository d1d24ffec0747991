"""Find overlaps by the digests that batches have, in place of a table of runs of records."""

import struct

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    for name in ("unlearned", "columns"):
        op.add_column("nb_source_batches", sa.Column(name, sa.LargeBinary))

    # The digests of a table's columns were kept as runs that end at its 16th record.
    connection, by_batch = op.get_bind(), dict[tuple[int, int], list[int]]()
    found = sa.text("SELECT model_id, batch_id, digest FROM nb_runs WHERE stop = 16")
    for model, batch, digest in connection.execute(found).all():
        by_batch.setdefault((model, batch), []).append(digest)
    move = sa.text(
        "UPDATE nb_source_batches SET columns = :columns WHERE model_id = :model AND id = :batch"
    )
    for (model, batch), digests in by_batch.items():
        columns = struct.pack(f"<{len(digests)}q", *digests)
        connection.execute(move, {"columns": columns, "model": model, "batch": batch})
    op.drop_table("nb_runs")
