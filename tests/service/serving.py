"""A real `nbstore serve` on loopback, for tests and the benchmark."""

import os
import re
import subprocess
import tempfile
from pathlib import Path

import httpx

from servers import wait_until
from support import NBSTORE


class Service:
    def __init__(self, db, *options, token="", program=NBSTORE):
        self._command = [*program, "serve", "--port", "0", *options]
        self._environment = os.environ | {"NBSTORE_DB": str(db), "NBSTORE_TOKEN": token}
        self._headers = {"Authorization": f"Bearer {token}"} if token else {}

    def __enter__(self):
        self._log = tempfile.NamedTemporaryFile(prefix="nbstore-serve-")
        self.process = subprocess.Popen(
            self._command, env=self._environment, stdout=self._log, stderr=self._log
        )
        try:
            self.url = wait_until(self._announced_url)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait()
        self._log.close()

    @property
    def log(self):
        return Path(self._log.name).read_text()

    def client(self):
        return httpx.Client(base_url=self.url, headers=self._headers, timeout=60, trust_env=False)

    def _announced_url(self):
        assert self.process.poll() is None, self.log
        found = re.search(r"Serving on (\S+);", self.log)
        return found and found[1]


def post(client, path, status=200, **body):
    """Send a body, check the status, and give the answer."""
    response = client.post(path, json=body)
    assert response.status_code == status, response.text
    return response.json() if response.content else None


def record(content, label, **more):
    return {"input": content, "label": label, **more}
