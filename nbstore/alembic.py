"""For the `env.py` of an application whose database nbstore shares."""

from typing import Any

RESULTS_KEY = "nb_results_"
"""A table of results is known by the name of its primary key, which starts so."""


def include_object(
    item: Any, name: str | None, type_: str, reflected: bool, compare_to: Any
) -> bool:
    """Keep Alembic's autogenerate from dropping nbstore's tables, and those of its results.

    Give it to `context.configure(include_object=include_object)`, or call it from your own filter.
    A table that your metadata declares is still yours, whatever its name.

    >>> include_object(None, "nb_counts", "table", True, None)
    False
    >>> include_object(None, "tickets", "table", True, None)
    True
    """
    is_undeclared_table = type_ == "table" and reflected and compare_to is None
    key = getattr(item, "primary_key", None) if is_undeclared_table else None
    holds_results = key is not None and f"{key.name}".startswith(RESULTS_KEY)
    return not (holds_results or (is_undeclared_table and f"{name}".startswith("nb_")))
