"""Other processes, users and networks, for the tests of a shared database."""

import multiprocessing
import os
import select
import socket
import threading
import traceback
from contextlib import ExitStack, suppress

import sqlalchemy as sa

from nbstore.storage.targets import parse_url
from support import counts

RED_BLUE = [("red red red", "a"), ("blue", "b")]
FORK = multiprocessing.get_context("fork")


def records(db, **names):
    """How many records each class has, as a new connection sees it."""
    return {line[2]: line[4] for line in counts(db, **names) if line[:2] == ["records", ""]}


def engine_for(db, **options):
    """As an application would make it."""
    return sa.create_engine(parse_url(db), **options)


def readable_by(db, role):
    """The tables and views that a role of PostgreSQL may read."""
    query = sa.text(
        "SELECT relname FROM pg_class WHERE relnamespace = 'public'::regnamespace"
        " AND relkind IN ('r', 'v') AND has_table_privilege(:role, oid, 'SELECT')"
    )
    with engine_for(db, poolclass=sa.NullPool).connect() as connection:
        return set(connection.scalars(query, {"role": role}))


class Worker:
    """A forked process that runs a generator, one `step` at a time."""

    def __init__(self, steps, *, user=None, groups=(), umask=0o022):
        self._pipe, theirs = FORK.Pipe()

        def serve():
            if user:
                os.setgroups(groups), os.setgid(user), os.setuid(user)
            os.umask(umask)
            running = steps()
            while theirs.recv():
                try:
                    theirs.send((next(running, None), None))
                except Exception as error:
                    theirs.send((error, traceback.format_exc()))

        self.process = FORK.Process(target=serve, daemon=True)
        self.process.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.join()

    def start_step(self):
        self._pipe.send(True)

    def finish_step(self):
        assert self._pipe.poll(60), "the worker is stuck"
        result, failure = self._pipe.recv()
        if failure:
            result.add_note(failure)
            raise result
        return result

    def step(self):
        self.start_step()
        return self.finish_step()


class Relay:
    """Stands between clients and a test's PostgreSQL server, and counts their round trips."""

    def __init__(self, db):
        url = sa.make_url(db)
        self._server = url.host, url.port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = url.set(port=self._listener.getsockname()[1]).render_as_string()
        self.round_trips = 0
        self.lose_reply_to = None
        self._thread = threading.Thread(target=self._accept, daemon=True)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                threading.Thread(target=self._relay, args=[client], daemon=True).start()

    def _relay(self, client):
        with ExitStack() as stack, suppress(OSError):
            stack.enter_context(client)
            server = stack.enter_context(socket.create_connection(self._server))
            for each in (client, server):
                each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            last_speaker, request = server, b""
            while True:
                speaker = select.select([client, server], [], [])[0][0]
                if not (data := speaker.recv(1 << 20)):
                    return
                if speaker is client:
                    self.round_trips += last_speaker is server
                    request = data
                elif self.lose_reply_to and self.lose_reply_to in request:
                    return
                (server if speaker is client else client).sendall(data)
                last_speaker = speaker
