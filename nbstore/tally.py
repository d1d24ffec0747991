"""Counts on their way into or out of a model."""

import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self

import msgspec

# The sections of a classifier.
RECORDS = "records"
"""The section that counts a class's records: all of them, or those with the group's attribute."""
FEATURES = "features"
"""The section that counts the features of a text, or the values of a category."""
NUMBERS = "numbers"
"""The section whose keys are `count`, `sum` and `squares`."""

_WORTH_COMPRESSING = 800


class Group(NamedTuple):
    """Names one counter of a tally. A lexicon's groups need only a section."""

    section: str
    attribute: str = ""
    label: str = ""


Entry = tuple[str, str, str, str, int]
"""A group's three fields, a key and its count."""


class Tally(dict[Group, Counter[str]]):
    """Signed whole numbers by group and key. Tallies add up exactly, in any order."""

    def __missing__(self, group: Group) -> Counter[str]:
        return self.setdefault(group, Counter())

    @classmethod
    def of(cls, entries: Iterable[Entry]) -> Self:
        tally = cls()
        for section, attribute, label, key, count in entries:
            tally[Group(section, attribute, label)][key] += count
        return tally

    @property
    def size(self) -> int:
        return sum(map(len, self.values()))

    def entries(self) -> Iterator[Entry]:
        for group, counts in sorted(self.items()):
            for key, count in sorted(counts.items()):
                yield (*group, key, count)

    def add(self, other: "Tally", sign: int = 1) -> Self:
        """Add another tally, or with a sign of -1 subtract it. What cancels out goes."""
        for group, theirs in other.items():
            self._add(group, theirs, sign)
        return self

    def _add(self, group: Group, theirs: Mapping[str, int], sign: int) -> None:
        ours = self[group]
        if sign == 1 and not ours:
            ours.update(theirs)
        else:
            for key, count in theirs.items():
                if total := ours.get(key, 0) + sign * count:
                    ours[key] = total
                else:
                    ours.pop(key, None)
        if not ours:
            del self[group]

    def __neg__(self) -> "Tally":
        return Tally().add(self, -1)

    def relabelled(self, rename: Callable[[str], str]) -> "Tally":
        renamed = Tally()
        for group, counts in self.items():
            renamed.add(Tally({group._replace(label=rename(group.label)): counts}))
        return renamed

    def pack(self) -> bytes:
        """The form in which a receipt is stored."""
        return pack([[*group, counts] for group, counts in self.items()])

    @classmethod
    def unpack(cls, packed: bytes) -> Self:
        return cls({Group(*group): Counter(counts) for *group, counts in _unpack(packed)})

    def add_packed(self, packed: bytes, label: str, sign: int) -> None:
        """Add or subtract one record's packed tally, under a label."""
        for section, attribute, _, counts in _unpack(packed):
            counts = counts if isinstance(counts, dict) else Counter(counts)
            self._add(Group(section, attribute, label), counts, sign)


def pack(groups: Sequence[Sequence[object]]) -> bytes:
    """JSON, compressed unless it is short. A group's counts may also be a list of its keys."""
    text = msgspec.json.encode(groups)
    return text if len(text) < _WORTH_COMPRESSING else zlib.compress(text, level=1)


def _unpack(packed: bytes) -> Any:
    return msgspec.json.decode(packed if packed.startswith(b"[") else zlib.decompress(packed))
