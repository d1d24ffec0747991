"""Lets a command take a dataclass of options as one parameter, which Typer alone cannot."""

import inspect
from collections.abc import Callable
from dataclasses import is_dataclass
from functools import wraps
from typing import Any


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of each dataclass parameter, and hand the command the dataclass."""
    parameters: list[inspect.Parameter] = []
    groups: dict[str, tuple[Any, list[str]]] = {}
    for parameter in inspect.signature(command, eval_str=True).parameters.values():
        members = [parameter]
        if is_dataclass(group := parameter.annotation) and isinstance(group, type):
            members = list(inspect.signature(group, eval_str=True).parameters.values())
            groups[parameter.name] = group, [member.name for member in members]
        parameters += [member.replace(kind=member.KEYWORD_ONLY) for member in members]

    @wraps(command)
    def spread(**arguments: Any) -> None:
        for name, (group, members) in groups.items():
            arguments[name] = group(**{member: arguments.pop(member) for member in members})
        command(**arguments)

    spread.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    spread.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return spread
