"""Counts on their way into or out of a model."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple, Self

import msgspec

# The sections of a classifier.
RECORDS = "records"
"""The section that counts a class's records: all of them, or those with the group's attribute."""
FEATURES = "features"
"""The section that counts the features of a text, or the values of a category."""
NUMBERS = "numbers"
"""The section whose keys are `count`, `sum` and `squares`."""

KEYS_OF_A_PIECE = 5_000
"""Smaller tallies are added up before they are encoded, as many pieces are slow to write."""

_WORTH_COMPRESSING = 400


class Group(NamedTuple):
    """Names one counter of a tally. A lexicon's groups need only a section."""

    section: str
    attribute: str = ""
    label: str = ""


Entry = tuple[str, str, str, str, int]
"""A group's three fields, a key and its count."""


class Encoded(NamedTuple):
    """A group's counts as JSON: a sixth of the memory, and what the database is sent."""

    total: int
    size: int
    least: int
    json: bytes


Piece = dict[Group, Encoded]


class Tally(dict[Group, Counter[str]]):
    """Signed whole numbers by group and key. Tallies add up exactly, in any order."""

    pieces: tuple[Piece, ...] = ()
    """The counts of features that `encode_features` has taken out of the mapping."""

    def __bool__(self) -> bool:
        return bool(len(self) or self.pieces)

    def __missing__(self, group: Group) -> Counter[str]:
        return self.setdefault(group, Counter())

    @classmethod
    def of(cls, entries: Iterable[Entry]) -> Self:
        groups: defaultdict[tuple[str, str, str], dict[str, int]] = defaultdict(dict)
        for section, attribute, label, key, count in entries:
            counts = groups[section, attribute, label]
            counts[key] = counts.get(key, 0) + count
        return cls({Group(*group): Counter(counts) for group, counts in groups.items()})

    @property
    def size(self) -> int:
        return sum(map(len, self.values())) + sum(each.size for _, each in self.encoded())

    @property
    def memory(self) -> int:
        """What it takes to hold and write it, in encoded keys."""
        return self.size + 13 * sum(map(len, self.values()))

    def entries(self) -> Iterator[Entry]:
        for (section, attribute, label), counts in sorted(self.items()):
            yield from [(section, attribute, label, key, counts[key]) for key in sorted(counts)]

    def add(self, other: "Tally", times: int = 1) -> Self:
        """Add another tally so many times: -1 subtracts it. What cancels out goes."""
        if times != 1:
            other.decode_features()
        self.pieces += other.pieces
        for group, theirs in other.items():
            self._add(group, theirs, times)
        return self

    def _add(self, group: Group, theirs: Mapping[str, int], times: int) -> None:
        if ours := self[group]:
            for key, count in theirs.items():
                if total := ours.get(key, 0) + times * count:
                    ours[key] = total
                else:
                    ours.pop(key, None)
        else:
            ours.update(theirs if times == 1 else {key: times * n for key, n in theirs.items()})
        if not ours:
            del self[group]

    def relabelled(self, rename: Callable[[str], str]) -> "Tally":
        renamed = Tally()
        for group, counts in self.decode_features().items():
            renamed._add(group._replace(label=rename(group.label)), counts, 1)
        return renamed

    def encode_features(self) -> Self:
        """Encode the counts of features, which are most of a tally, as one more piece."""
        piece = {
            group: Encoded(counts.total(), len(counts), min(counts.values()), _encode(counts))
            for group in [each for each in self if each.section == FEATURES]
            if (counts := self.pop(group))
        }
        self.pieces += (piece,) if piece else ()
        return self

    def encoded(self) -> Iterator[tuple[Group, Encoded]]:
        return (each for piece in self.pieces for each in piece.items())

    def decode_features(self) -> Self:
        for group, encoded in self.encoded():
            self._add(group, msgspec.json.decode(encoded.json), 1)
        self.pieces = ()
        return self

    def pack(self) -> bytes:
        """The form in which a receipt is stored."""
        encoded = [[*g, msgspec.Raw(s.json)] for g, s in self.encoded()]
        return pack([[*group, counts] for group, counts in self.items()] + encoded)

    @classmethod
    def unpack(cls, packed: bytes, sign: int = 1) -> Self:
        return cls().add_groups(unpack(packed), None, sign)

    def add_groups(self, groups: Iterable[Any], label: str | None, sign: int) -> Self:
        """Add or subtract what `unpack` gives of a tally: under a label, or under its own."""
        for section, attribute, own, counts in groups:
            self._add(Group(section, attribute, own if label is None else label), counts, sign)
        return self


def pack(content: object) -> bytes:
    """A list or a mapping as JSON, compressed unless it is short."""
    text = _encode(content)
    if len(text) < _WORTH_COMPRESSING:
        return text
    # For a short text, most of the time would go on setting up a large window.
    return zlib.compress(text, level=1, wbits=min(len(text).bit_length(), 15))


def unpack(packed: bytes) -> Any:
    return msgspec.json.decode(packed if packed[0] in b"[{" else zlib.decompress(packed))


_encode = msgspec.json.Encoder().encode
