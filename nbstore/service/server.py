"""Runs the service: its settings, its socket, and the uvicorn processes that answer on it."""

import errno
import json
import os
import re
import socket
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from ipaddress import IPv4Address, IPv6Address, ip_address

import uvicorn
from uvicorn.supervisors import Multiprocess

from nbstore.errors import SettingError

_VARIABLE = "NBSTORE_WORKER_SETTINGS"
"""Workers get the settings in the environment: any user can read a command line."""

SECONDS_TO_FINISH = 5
"""What open requests are given once the service is told to stop. A client may never finish one."""


@dataclass(frozen=True)
class Settings:
    """Unsafe settings cannot be made."""

    db: str = field(repr=False)
    host: str = "127.0.0.1"
    port: int = 8000
    workers: int = 1
    read_only: bool = False
    timeout: float = 10
    """Seconds for which a write waits for another process's lock."""
    names: list[str] = field(default_factory=list)
    """What clients call the service, besides `localhost`, `host` and any IP address."""
    token: str = field(default="", repr=False)

    def __post_init__(self) -> None:
        address = as_address(self.host)
        if not (self.token or self.host == "localhost" or (address and address.is_loopback)):
            raise SettingError(
                f"Other machines could reach {self.host!r}; put a long random secret in"
                " NBSTORE_TOKEN, or leave --host out."
            )
        if not re.fullmatch("[!-~]*", self.token):
            raise SettingError("NBSTORE_TOKEN must fit in a header; use ASCII with no spaces.")
        if self.db == ":memory:" and self.workers > 1:
            raise SettingError("Workers cannot share :memory:; give --db a file or a URL.")
        for name in self.names:
            if not re.fullmatch(r"[\w.-]+(:\d+)?", name, re.ASCII):
                raise SettingError(
                    f"{name!r} is not a host name; give --allow-host one such as nb.example.org."
                )


def exported_settings() -> Settings:
    return Settings(**json.loads(os.environ[_VARIABLE]))


def as_address(host: str) -> IPv4Address | IPv6Address | None:
    with suppress(ValueError):
        return ip_address(host)
    return None


def _listen(settings: Settings) -> socket.socket:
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


def run(settings: Settings, on_ready: Callable[[str], None]) -> None:
    os.environ[_VARIABLE] = json.dumps(asdict(settings))
    config = uvicorn.Config(
        "nbstore.service.app:worker_app",
        factory=True,
        workers=settings.workers,
        ws="none",
        log_level="warning",
        access_log=False,
        server_header=False,
        timeout_graceful_shutdown=SECONDS_TO_FINISH,
    )
    # `uvicorn.run` takes a socket only as a file descriptor, which Windows does not have.
    with _listen(settings) as listener, suppress(KeyboardInterrupt):
        host, port = listener.getsockname()[:2]
        on_ready(f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}")
        if settings.workers > 1:
            Multiprocess(config, sockets=[listener]).run()
        else:
            uvicorn.Server(config).run([listener])
