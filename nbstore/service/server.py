"""The socket, and the uvicorn processes that answer on it."""

import errno
import socket

import uvicorn

from nbstore.errors import SettingError
from nbstore.service.settings import Settings


def listen(settings: Settings) -> socket.socket:
    """Bind before uvicorn starts, so that a failure is one sentence rather than a log."""
    host, port = settings.host, settings.port
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise SettingError(f"Port {port} is in use; choose another with --port.") from None
        raise SettingError(
            f"Port {port} of {host!r} cannot be used ({error.strerror}); check --host and --port."
        ) from None
    # asyncio does not set this on a socket that it is handed, and answers would wait 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def run(settings: Settings, listener: socket.socket) -> None:
    settings.export()
    uvicorn.run(
        "nbstore.service.app:worker_app",
        factory=True,
        fd=listener.fileno(),
        workers=settings.workers,
        ws="none",
        log_level="warning",
        access_log=False,
        server_header=False,
    )
