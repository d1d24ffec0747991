"""Throwaway PostgreSQL servers on loopback, made from the installed binaries."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
import uuid
from pathlib import Path

import psycopg

# PostgreSQL refuses to run as root.
AS_OWNER = {"user": "postgres", "group": "postgres"} if os.geteuid() == 0 else {}


def postgres_binaries():
    """The folder that holds initdb, or None."""
    debian = sorted(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda p: float(p.parts[4])
    )
    found = debian[-1] if debian else shutil.which("initdb")
    return found and Path(found).resolve().parent


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"still false after {seconds} seconds: {condition}")
        time.sleep(0.02)
    return result


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def owned_folder():
    folder = Path(tempfile.mkdtemp(prefix="nbstore-server-"))
    if AS_OWNER:
        shutil.chown(folder, **AS_OWNER)
    return folder


class Postgres:
    """A new server or, given another, a streaming replica of it."""

    def __init__(self, primary=None, *, durable=False):
        self.port = free_port()
        self._primary = primary
        self._durable = durable

    def __enter__(self):
        self._folder = owned_folder()
        if self._primary:
            source = self._primary.url("postgres")
            self._run("pg_basebackup", "-D", "data", "-d", source, "-R", "--checkpoint=fast", "-N")
        else:
            self._run("initdb", "-D", "data", "-U", "postgres", "-A", "trust", "-E", "UTF8", "-N")
        self.start()
        return self

    def __exit__(self, *_):
        if (self._folder / "data/postmaster.pid").exists():
            self.stop()
        shutil.rmtree(self._folder)

    def start(self):
        settings = (
            f"-p {self.port} -c listen_addresses=127.0.0.1 -c unix_socket_directories=''"
            f" -c fsync={'on' if self._durable else 'off'}"
        )
        self._run("pg_ctl", "start", "-D", "data", "-l", "log", "-w", "-o", settings)

    def stop(self):
        self._run("pg_ctl", "stop", "-D", "data", "-w", "-m", "immediate")

    def url(self, database):
        return f"postgresql://postgres@127.0.0.1:{self.port}/{database}"

    def create_database(self):
        """Give the URL of an empty database."""
        name = f"test_{uuid.uuid4().hex}"
        self._administer(f"CREATE DATABASE {name}")
        return self.url(name)

    def drop_database(self, url):
        self._administer(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")

    def _administer(self, statement):
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(statement)

    def _run(self, program, *arguments):
        command = [postgres_binaries() / program, *arguments]
        done = subprocess.run(command, cwd=self._folder, capture_output=True, text=True, **AS_OWNER)
        if done.returncode:
            raise RuntimeError(f"{program} failed: {done.stderr}")
