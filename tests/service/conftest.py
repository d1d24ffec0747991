from contextlib import ExitStack

import pytest
from fastapi.testclient import TestClient

from nbstore.service.app import create_app
from nbstore.service.server import Settings


@pytest.fixture
def open_client():
    """Runs the service in this process, which is quicker where no socket is needed."""
    with ExitStack() as clients:

        def start(db, **settings):
            app = create_app(Settings(str(db), **settings))
            return clients.enter_context(TestClient(app, base_url="http://localhost:8000"))

        yield start


@pytest.fixture
def client(db, open_client):
    return open_client(db)
