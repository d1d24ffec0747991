"""Lets a command take a dataclass of options as one parameter, which Typer alone cannot."""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import is_dataclass
from functools import cache, wraps
from typing import Any


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of each dataclass parameter, and hand the command the dataclass."""

    @wraps(command)
    def spread(**options: Any) -> None:
        _call(command, options)

    parameters = list(_options(command))
    spread.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    spread.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return spread


@cache
def _parameters(function: Any) -> list[inspect.Parameter]:
    return list(inspect.signature(function, eval_str=True).parameters.values())


def _options(function: Any) -> Iterator[inspect.Parameter]:
    for each in _parameters(function):
        if is_dataclass(each.annotation):
            yield from _options(each.annotation)
        else:
            yield each.replace(kind=each.KEYWORD_ONLY)


def _call(function: Any, options: dict[str, Any]) -> Any:
    def argument(name: str, kind: Any) -> Any:
        return _call(kind, options) if is_dataclass(kind) else options[name]

    return function(**{p.name: argument(p.name, p.annotation) for p in _parameters(function)})
