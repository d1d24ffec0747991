"""A record's tags, written as one label.

So digests, versions, corrections and dumps hold a set of tags as they hold any label. Only counting
takes it apart. No label from outside starts with a space, so none can be mistaken for one of these.
"""

from collections.abc import Iterable, Mapping

import msgspec

ALL = " all"
"""The class in which a model with tags counts every record, whatever its tags."""


def join(tags: Iterable[str]) -> str:
    """The same for any order, and any repeats.

    >>> join(["ui", "bug", "ui"]), join([])
    (' ["bug","ui"]', ' []')
    """
    return f" {msgspec.json.encode(sorted(set(tags))).decode()}"


def is_set(label: str | None) -> bool:
    return bool(label and label.startswith(" ["))


def split(label: str) -> list[str]:
    """The tags of a set, or else the label alone."""
    return msgspec.json.decode(label) if is_set(label) else [label]


def renamed(label: str, names: Mapping[str, str]) -> str:
    """A label, or each tag of a set, under its new name if it has one."""
    if names and is_set(label):
        return join(names.get(tag, tag) for tag in split(label))
    return names.get(label, label)
