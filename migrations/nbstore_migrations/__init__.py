"""The Alembic environment and revisions of the `nb_` tables."""
