"""The tables that remember what was counted, for both kinds of model."""

import sqlalchemy as sa

from nbstore.storage.schema import Key, key, model_table, required

files = model_table(
    "nb_files",
    key("id"),
    required("path", Key),
    required("current", sa.Boolean),  # false once another file has taken the path
    required("inode", Key),
    required("head", Key),  # a digest of the first kilobyte of records, to find copies by
    required("options", sa.Text),
    sa.Index("nb_files_path", "model_id", "path"),
    sa.Index("nb_files_inode", "model_id", "inode"),
    sa.Index("nb_files_head", "model_id", "head"),
)

batches = model_table(
    "nb_batches",
    key("file_id"),
    key("records", sa.BigInteger),  # from the start of the file, as are size and digest
    required("size", sa.BigInteger),
    required("digest", sa.Text),
    required("ended", sa.Boolean),  # whether the file once ended here
    sa.Column("unfinished", sa.Text),  # the batch's one record, if it had no line end
    sa.Column("receipt_id", sa.Integer),  # copies of a file share its receipts
    sa.Index("nb_batches_receipt", "model_id", "receipt_id"),
)

receipts = model_table("nb_receipts", key("id"), required("tally", sa.LargeBinary))

records = model_table(
    "nb_records",
    key("id", Key),
    required("label", Key),
    required("source_label", Key),  # a relabelling holds until this changes
    required("digest", sa.Text),
    required("origin", Key),  # the file that last gave the record, or empty
    required("tally", sa.LargeBinary),
    sa.Index("nb_records_origin", "model_id", "origin"),
)

suspensions = model_table(  # empty, except while an input is being ingested
    "nb_suspensions",
    key("origin", Key),
    key("id", Key),
    required("source_label", Key),
    required("label", Key),
)

loads = model_table("nb_loads", key("digest", Key))
