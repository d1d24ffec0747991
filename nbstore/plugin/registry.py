"""Finds the installed strategies. A broken plugin is named, and breaks only what needs it."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from importlib.metadata import Distribution, EntryPoint, entry_points
from itertools import chain
from typing import Any, NamedTuple, TypeVar, cast

import pluggy

from nbstore.errors import Error, PluginError
from nbstore.plugin.classification import Extractor, Smoother
from nbstore.plugin.commands import Command
from nbstore.plugin.methods import Method
from nbstore.plugin.readers import Reader
from nbstore.plugin.spelling import CandidateGenerator, ErrorModel

Strategy = Method | Smoother | Extractor | CandidateGenerator | ErrorModel | Reader | Command
Chosen = TypeVar("Chosen", bound=Strategy)

ROLES: dict[Any, str] = {
    Smoother: "smoother",
    Extractor: "extractor",
    CandidateGenerator: "candidate generator",
    ErrorModel: "error model",
    Method: "method",
    Reader: "reader",
    Command: "command",
}
_OWN_DISTRIBUTION = "nbstore-bayes"
_GROUP = "nbstore"

# Each role has a hook, such as `nbstore_error_models`, that takes nothing and gives strategies.
_HOOKS = {base: f"nbstore_{role.replace(' ', '_')}s" for base, role in ROLES.items()}
_hookspec = pluggy.HookspecMarker(_GROUP)
_SPECS = type("Hooks", (), {name: _hookspec(lambda: ()) for name in _HOOKS.values()})
hookimpl = pluggy.HookimplMarker(_GROUP)


class Offer(NamedTuple):
    role: str
    strategy: Strategy
    provider: str

    @property
    def summary(self) -> str:
        """The first line of its docstring, or why a command cannot be loaded."""
        strategy = self.strategy
        try:
            described = strategy.load() if isinstance(strategy, Command) else strategy
        except Exception as fault:
            return _describe(fault)
        return (described.__doc__ or "").strip().partition("\n")[0]


class Registry:
    def __init__(self, points: Iterable[EntryPoint]) -> None:
        self.offers: dict[tuple[str, str], Offer] = {}
        self.faults: dict[str, str] = {}
        # Ours come first, so that nothing can change what a stored extractor's name means.
        for point in sorted(points, key=lambda p: (_provider(p) != _OWN_DISTRIBUTION, p.value)):
            try:
                self._register(point)
            except Exception as fault:
                self.faults[f"{_provider(point)} ({point.value})"] = _describe(fault)

    def _register(self, point: EntryPoint) -> None:
        # A manager of its own keeps one plugin's misspelt hook from failing the others.
        manager = pluggy.PluginManager(_GROUP)
        manager.add_hookspecs(_SPECS)
        manager.register(point.load())
        manager.check_pending()
        offers = {}
        for base, role in ROLES.items():
            for strategy in chain(*getattr(manager.hook, _HOOKS[base])()):
                if not isinstance(strategy, base):
                    raise TypeError(f"{strategy!r} is not an instance of {base.__name__}")
                key = role, cast(Strategy, strategy).name
                if key in self.offers:
                    raise ValueError(f"{self.offers[key].provider} already offers {key[1]!r}")
                offers[key] = Offer(role, cast(Strategy, strategy), _provider(point))
        self.offers |= offers


@cache
def installed() -> Registry:
    return Registry(entry_points(group=_GROUP))


def offered(base: type[Chosen]) -> list[Chosen]:
    """Every installed strategy of one role, the built-in ones first."""
    strategies = (offer.strategy for offer in installed().offers.values())
    return [each for each in strategies if isinstance(each, base)]


def find(base: Callable[..., Chosen], name: str) -> Chosen:
    role, registry = ROLES[base], installed()
    if offer := registry.offers.get((role, name)):
        return cast(Chosen, offer.strategy)
    names = ", ".join(sorted(other for its_role, other in registry.offers if its_role == role))
    faults = "".join(f"; {who} failed to load: {why}" for who, why in registry.faults.items())
    raise PluginError(
        f"The {role} {name!r} is not installed; install its plugin, or choose from {names}{faults}."
    )


method = partial(find, Method)
reader = partial(find, Reader)
smoother = partial(find, Smoother)
extractor = partial(find, Extractor)
candidate_generator = partial(find, CandidateGenerator)
error_model = partial(find, ErrorModel)


@contextmanager
def blaming(strategy: Strategy) -> Iterator[None]:
    """Name the plugin in whatever its strategy raises."""
    try:
        yield
    except Error:
        raise
    except Exception as fault:
        role = next(role for base, role in ROLES.items() if isinstance(strategy, base))
        offer = installed().offers[role, strategy.name]
        raise PluginError(
            f"The {offer.role} {strategy.name!r} failed with {_describe(fault)};"
            f" report it to the makers of {offer.provider}."
        ) from fault


def _provider(point: EntryPoint) -> str:
    return _name_of(point.dist) if point.dist else point.name


@cache
def _name_of(distribution: Distribution) -> str:
    """Kept, since each look parses all of its metadata."""
    return distribution.name


def _describe(fault: Exception) -> str:
    return f"{type(fault).__name__}: {fault}"
