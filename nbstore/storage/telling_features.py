"""The SQL that ranks a classifier's features."""

from nbstore.storage.transaction import Transaction


def most_telling(
    tx: Transaction, model_id: int, top: int
) -> list[tuple[int, int, str, int, float]]:
    """Each class's best features: class, attribute, feature, count and weight. Reads every row.

    The weight is ln P(feature | class) - ln P(feature | any other class), with 1 added to every
    count, so that a feature has to be common as well as exclusive to rank high.
    """
    its_totals = """t.model_id = :model AND t.attribute_id = n.attribute_id
                    AND t.class_id = n.class_id"""
    return tx.rows(
        f"""
        WITH sizes AS MATERIALIZED (
            SELECT a.id, a.features,
                   (SELECT CAST(sum(t.total) AS double precision) FROM nb_totals t
                    WHERE t.model_id = :model AND t.attribute_id = a.id) AS total
            FROM nb_attributes a WHERE a.model_id = :model
        ), shares AS (
            SELECT attribute_id, feature, class_id, count,
                   CAST(sum(count) OVER (PARTITION BY attribute_id, feature) - count
                        AS double precision) AS elsewhere
            FROM nb_counts WHERE model_id = :model
        ), weighed AS (
            SELECT n.class_id, n.attribute_id, n.feature, n.count,
                   ln((n.count + 1) / (n.elsewhere + 1)
                      * ((a.total - t.total + a.features) / (t.total + a.features))) AS weight
            FROM shares n {tx.dialect.probe("nb_totals", "t", its_totals)}
            JOIN sizes a ON a.id = n.attribute_id
        ), ranked AS (
            SELECT *,
                   row_number() OVER (PARTITION BY class_id ORDER BY weight DESC, feature) AS place
            FROM weighed WHERE weight > 0
        )
        SELECT class_id, attribute_id, feature, count, weight FROM ranked WHERE place <= :top""",
        model=model_id,
        top=top,
    )
