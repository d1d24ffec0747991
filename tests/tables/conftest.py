"""An application's own database, with a table of tickets."""

import pytest

from sharing import engine_for


class Application:
    def __init__(self, db):
        self.engine = engine_for(db)

    def run(self, *statements):
        """Commit some statements, and give the rows of the last."""
        with self.engine.begin() as connection:
            cursor = connection.connection.cursor()
            for statement in statements:
                cursor.execute(statement)
            return cursor.fetchall() if cursor.description else None


@pytest.fixture
def app(db):
    application = Application(db)
    application.run(
        "CREATE TABLE tickets (id integer PRIMARY KEY, text text, label text, day date)",
        """INSERT INTO tickets VALUES
            (1, 'wrong invoice', 'billing', '2025-01-01'),
            (2, 'login fails', 'tech', '2025-02-01'),
            (3, 'refund my invoice', 'billing', '2025-03-01'),
            (4, 'login is slow', NULL, '2025-04-01')""",
    )
    yield application
    application.engine.dispose()
