"""A real `nbstore spamd` on loopback, and its clients, for tests and the benchmark."""

import re
import socket
import subprocess
import tempfile
from pathlib import Path

from servers import wait_until
from support import NBSTORE


class Spamd:
    def __init__(self, db, *options):
        self._command = [*NBSTORE, "spamd", "--db", db, "--port", "0", *map(str, options)]

    def __enter__(self):
        self._log = tempfile.NamedTemporaryFile(prefix="nbstore-spamd-")
        self.process = subprocess.Popen(self._command, stderr=self._log)
        try:
            self.address = wait_until(self._announced_address)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        self._log.close()

    @property
    def log(self):
        return Path(self._log.name).read_text()

    @property
    def spamc_command(self):
        host, _, port = self.address.partition(":")
        place = ["-d", host, "-p", port] if port else ["-U", self.address]
        return ["spamc", "-F", "/dev/null", "--connect-retries=1", "--retry-sleep=0", *place]

    def spamc(self, message, *options):
        command = [*self.spamc_command, *options]
        return subprocess.run(command, input=message, capture_output=True, timeout=60)

    def connect(self):
        host, _, port = self.address.partition(":")
        return socket.create_connection((host, int(port)), timeout=60)

    def send(self, request):
        """Send these bytes and no more, as Exim does, and give the whole reply."""
        with self.connect() as client:
            client.sendall(request)
            client.shutdown(socket.SHUT_WR)
            return client.makefile("rb").read()

    def _announced_address(self):
        assert self.process.poll() is None, self.log
        found = re.search(r"Filtering on (\S+);", self.log)
        return found and found[1]


def request(verb, message, version="1.5"):
    return f"{verb} SPAMC/{version}\r\nContent-length: {len(message)}\r\n\r\n".encode() + message
