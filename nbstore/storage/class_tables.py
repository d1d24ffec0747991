"""The tables of classifiers. Classes and attributes are numbered to keep the counts small."""

import sqlalchemy as sa

from nbstore.storage.schema import Key, key, model_table, required

classifiers = model_table("nb_classifiers", required("records", sa.BigInteger))

classes = model_table(
    "nb_classes",
    key("id"),
    required("label", Key),
    required("records", sa.BigInteger),
)

attributes = model_table(
    "nb_attributes",
    key("id"),
    required("name", Key),
    required("records", sa.BigInteger),
    required("features", sa.BigInteger),  # d: the different values that any class has had
    required("mean", sa.Double),  # of a number over all classes; otherwise 0
    required("variance", sa.Double),
    required("seen_once", sa.BigInteger),  # the features whose count over all classes is 1
)

totals = model_table(
    "nb_totals",
    key("attribute_id"),
    key("class_id"),
    required("records", sa.BigInteger),  # those of the class that have the attribute
    required("total", sa.BigInteger),  # N
    required("features", sa.BigInteger),
)

counts = model_table(
    "nb_counts",
    key("attribute_id"),
    key("feature", Key),
    key("class_id"),
    sa.Column("count", sa.BigInteger),  # never null, but a constraint would slow `sql.insert_from`
)

numbers = model_table(
    "nb_numbers",
    key("attribute_id"),
    key("class_id"),
    required("count", sa.BigInteger),
    required("sum", sa.Text),  # exact decimals
    required("squares", sa.Text),
    required("mean", sa.Double),
    required("variance", sa.Double),
)
