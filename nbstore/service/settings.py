"""How the service runs. Unsafe settings cannot be made."""

import json
import os
import re
from dataclasses import asdict, dataclass, field
from ipaddress import ip_address
from typing import Self

from nbstore.errors import SettingError

_VARIABLE = "NBSTORE_WORKER_SETTINGS"


@dataclass(frozen=True)
class Settings:
    db: str = field(repr=False)
    host: str = "127.0.0.1"
    port: int = 8000
    workers: int = 1
    read_only: bool = False
    names: list[str] = field(default_factory=list)
    """What clients call the service, besides `localhost`, `host` and any IP address."""
    token: str = field(default="", repr=False)

    def __post_init__(self) -> None:
        if not (self.token or _is_loopback(self.host)):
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

    def export(self) -> None:
        """Hand these to workers in the environment: any user can read a command line."""
        os.environ[_VARIABLE] = json.dumps(asdict(self))

    @classmethod
    def exported(cls) -> Self:
        return cls(**json.loads(os.environ[_VARIABLE]))


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
