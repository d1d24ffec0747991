"""Keep, for each attribute, the number of features that were seen exactly once."""

from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.execute("ALTER TABLE nb_attributes ADD COLUMN seen_once BIGINT NOT NULL DEFAULT 0")
    op.execute(
        """UPDATE nb_attributes SET seen_once = (
               SELECT count(*) FROM (
                   SELECT 1 FROM nb_counts n
                   WHERE n.model_id = nb_attributes.model_id AND n.attribute_id = nb_attributes.id
                   GROUP BY n.feature HAVING sum(n.count) = 1
               ) AS once
           )"""
    )
