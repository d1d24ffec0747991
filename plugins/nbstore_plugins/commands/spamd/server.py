"""Listens, and gives each client a thread and a deadline, so that none holds up another."""

import logging
import socket
import stat
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from contextvars import copy_context
from pathlib import Path
from typing import NoReturn

from nbstore.errors import Error, SettingError
from nbstore.plugin import limits
from nbstore_plugins.commands.spamd.protocol import Request, read_request, refusal

Answer = Callable[[Request], bytes]


def listen(port: int, path: Path | None) -> socket.socket:
    """Never beyond this machine, as the protocol has no passwords."""
    try:
        if not path:
            return socket.create_server(("127.0.0.1", port))
        _remove_if_abandoned(path)
        return socket.create_server(str(path), family=socket.AF_UNIX)
    except OSError as error:
        cause = str(error.strerror or error).partition(" (")[0]
        raise SettingError(
            f"{path or f'Port {port}'} cannot be used ({cause}); give another --port or --socket."
        ) from None


def _remove_if_abandoned(path: Path) -> None:
    """A server that was killed leaves its socket behind."""
    with suppress(FileNotFoundError), socket.socket(socket.AF_UNIX) as probe:
        if stat.S_ISSOCK(path.lstat().st_mode):
            try:
                probe.connect(str(path))
            except ConnectionRefusedError:
                path.unlink()


def serve(listener: socket.socket, answer: Answer, seconds: float) -> NoReturn:
    """Answer until interrupted. A client has so many seconds to send, and as many to receive."""
    places = threading.BoundedSemaphore(limits.MAIL_CLIENTS)

    def attend(client: socket.socket) -> None:
        try:
            with client, suppress(OSError):  # A client that left or stalled still has its message.
                _converse(client, answer, seconds)
        finally:
            places.release()

    while True:
        places.acquire()
        client, _ = listener.accept()
        threading.Thread(target=copy_context().run, args=[attend, client], daemon=True).start()


def _converse(client: socket.socket, answer: Answer, seconds: float) -> None:
    chunks = _receive(client, time.monotonic() + seconds)
    try:
        reply = answer(read_request(chunks))
    except Error as error:
        logging.getLogger("nbstore").warning("Refused: %s", error)
        reply = refusal(error)
    client.settimeout(seconds)
    client.sendall(reply)
    client.shutdown(socket.SHUT_WR)
    for _ in chunks:  # Closing on what was not read would reset the connection, reply and all.
        pass


def _receive(client: socket.socket, deadline: float) -> Iterator[bytes]:
    while (left := deadline - time.monotonic()) > 0:
        client.settimeout(left)
        if not (chunk := client.recv(1 << 16)):
            return
        yield chunk
    raise TimeoutError
