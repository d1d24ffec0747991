"""How a plugin adds a command to `nbstore`."""

import pkgutil
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Command:
    """A subcommand. Typer makes its options from the function's parameters."""

    name: str
    """One word, or a group's and its own, as in `words ingest`."""

    function: Callable[..., None] | str
    """The function, or its place as `module:name`, to import it only when it is needed."""

    panel: str = "Plugins"
    """Its heading in `nbstore --help`."""

    group_help: str = ""
    """The help of its group, if it starts one."""

    def load(self) -> Callable[..., None]:
        function = self.function
        return pkgutil.resolve_name(function) if isinstance(function, str) else function
