"""The built-in text methods. docs/method.md derives their formulas."""

from nbstore.plugin import Method, hookimpl
from nbstore_plugins.methods.textbook import Bernoulli, Complement, Multinomial
from nbstore_plugins.methods.weighted import Weighted


@hookimpl
def nbstore_methods() -> list[Method]:
    return [Weighted(), Multinomial(), Complement(), Bernoulli()]
