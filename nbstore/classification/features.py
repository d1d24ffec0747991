"""What is counted of a record. This is all that an ingestion's worker process runs."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, combinations, islice, repeat
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import msgspec

from nbstore import folding, limits, tags
from nbstore.decimals import to_units
from nbstore.errors import ConflictError
from nbstore.plugin import Extractor, registry
from nbstore.records import Kind, Record
from nbstore.tally import FEATURES, NUMBERS, RECORDS, Group, Tally
from nbstore.text import is_storable, shorten, storable

if TYPE_CHECKING:
    from nbstore.reading import Columns

PAIRS = " pairs"
"""The attribute under which pairs are counted. No column's name starts with a space."""

WHOLE = " whole"
"""The attribute under which short texts are counted whole."""

_WHOLE_CHARACTERS = 100
DIGITS = frozenset("0123456789")

# Between one power of two and the next there are so many bins.
COARSE, FINE = 4, 32


class StoredExtractor(NamedTuple):
    """The settings that decide what a model counts in a text."""

    extractor: str | None
    extractor_fingerprint: str | None
    folding: int | None

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> Self:
        return cls(*map(settings.get, cls._fields))

    @classmethod
    def new(cls, name: str) -> Self:
        with registry.blaming(found := registry.extractor(name)):
            return cls(name, found.fingerprint, folding.VERSION)

    def load(self) -> Extractor:
        with registry.blaming(found := registry.extractor(self.extractor or "")):
            if (then := self.extractor_fingerprint) and then != found.fingerprint:
                raise ConflictError(
                    f"The model was counted by the extractor {found.name!r} with {then}, and here"
                    f" that has {found.fingerprint}; give it what it had then, or use a new model."
                )
            if self.folding not in (None, folding.VERSION):
                raise ConflictError("The model's text is folded in a newer way; upgrade nbstore.")
            return found.folded() if self.folding else found


@dataclass(frozen=True)
class RecordCounter:
    kinds: Mapping[str, Kind]
    extractor: StoredExtractor
    bins: bool = False
    pairs: bool = False
    tag_aliases: Mapping[str, str] | None = None
    """None without tags. A record with two names of one tag must count in it once."""

    @classmethod
    def for_settings(cls, settings: Mapping[str, Any], columns: "Columns | None" = None) -> Self:
        kinds = columns.kinds if columns else settings.get("columns", {}).get("kinds", {})
        aliases = settings.get("aliases", {}) if settings.get("columns", {}).get("tags") else None
        counted = "bins" in settings, "pairs" in settings
        return cls(kinds, StoredExtractor.of(settings), *counted, aliases)

    def __call__(self, records: Sequence[Record], tally: Tally) -> int:
        """Count the records that have a label, and say how many have none."""
        alike: dict[tuple[str | None, int], list[Mapping[str, str]]] = defaultdict(list)
        if self.tag_aliases is None:
            for record in records:
                alike[record.label, record.weight].append(record.values)
        else:
            for record in self.summarise(records):  # so that each text is extracted once
                label = record.label and tags.renamed(record.label, self.tag_aliases)
                for each in (tags.ALL, *tags.split(label)) if label else (None,):
                    alike[each, record.weight].append(record.values)
        unlabelled = 0
        for (label, weight), rows in alike.items():
            if label is None:
                unlabelled += len(rows)
            elif weight == 1:
                self._count(rows, label, tally)
            elif weight:
                self._count(rows, label, once := Tally())
                tally.add(once, weight)
        return unlabelled

    def summarise(self, records: Sequence[Record]) -> list[Record]:
        """Records that count as these do, each text being replaced by the list of its features."""
        summaries = [Record(dict(each.values), each.label, weight=each.weight) for each in records]
        rows: list[Any] = [each.values for each in summaries]
        for row, wholes in zip(rows, self._wholes(rows), strict=False):
            row.update({WHOLE: wholes} if wholes else {})
        for name in (name for name, kind in self.kinds.items() if kind == "text"):
            rows = [each.values for each in summaries if isinstance(each.values.get(name), str)]
            with registry.blaming(extractor := self.extractor.load()):
                found = map(list, extractor.extract_many([row[name] for row in rows]))
                for row, keys in zip(rows, found, strict=True):
                    row[name] = keys if are_storable(keys) else list(map(stored_form, keys))
        return summaries

    def _count(self, rows: list[Mapping[str, str]], label: str, tally: Tally) -> None:
        tally[Group(RECORDS, "", label)][""] += len(rows)
        names = set[str]().union(*rows)
        for name in names:
            values = [row[name] for row in rows if name in row]
            tally[Group(RECORDS, name, label)][""] += len(values)
            features = tally[Group(FEATURES, name, label)]
            if isinstance(values[0], list):  # from `summarise`
                features.update(chain.from_iterable(values))
            elif self.kinds[name] == "text":
                _count_features(self.extractor.load(), values, features)
            elif self.kinds[name] == "category":
                features.update(map(shorten, values))
            else:
                numbers = Counter(values)
                tally[Group(NUMBERS, name, label)].update(_moments(numbers))
                for number, times in numbers.items() if self.bins else ():
                    features[bin_of(value := to_float(number), COARSE)[0]] += times
                    features[bin_of(value, FINE)[0]] += times
            if not features:
                del tally[Group(FEATURES, name, label)]
        if wholes := list(filter(None, self._wholes(rows))):
            tally[Group(RECORDS, WHOLE, label)][""] += len(wholes)
            tally[Group(FEATURES, WHOLE, label)].update(chain.from_iterable(wholes))
        if self.pairs:
            tally[Group(RECORDS, PAIRS, label)][""] += len(rows)
            if pairs := self._count_pairs(names, rows):
                tally[Group(FEATURES, PAIRS, label)].update(pairs)

    def _wholes(self, rows: list[Mapping[str, str]]) -> Iterator[list[str]]:
        """Each row's texts as a whole, with and without a last number. A summary has its own."""
        names = sorted(name for name, kind in self.kinds.items() if kind == "text")
        has_text = any(isinstance(row.get(name), str) for row in rows for name in names)
        is_wanted = has_text and self.extractor.folding and self.tag_aliases is None
        if is_wanted and self.extractor.load().counts_whole:
            for text in map(whole_text, rows, repeat(names)):
                yield [text, stem] if (stem := without_number(text)) else [text] if text else []

    def _count_pairs(self, names: set[str], rows: list[Mapping[str, str]]) -> Counter[str]:
        columns = {}
        for name in sorted(names):
            if (kind := self.kinds.get(name, "text")) != "text":
                values = [row.get(name) for row in rows]
                cells = {value: paired_value(kind, value) for value in set(values) if value}
                columns[name] = [value and cells[value] for value in values]
        counts = Counter[str]()
        for (first, its_cells), (second, other_cells) in combinations(columns.items(), 2):
            for (one, other), count in Counter(zip(its_cells, other_cells, strict=True)).items():
                if one and other:
                    counts[pair_feature(first, one, second, other)] = count
        return counts


def _count_features(extractor: Extractor, texts: Sequence[str], counts: Counter[str]) -> None:
    """Add the features of all the texts, in the form in which they are stored."""
    known = len(counts)
    with registry.blaming(extractor):
        counts.update(chain.from_iterable(extractor.extract_many(texts)))
        new = list(islice(reversed(counts), len(counts) - known))
        for feature in () if are_storable(new) else new:
            count = counts.pop(feature)
            counts[stored_form(feature)] += count


def whole_text(values: Mapping[str, str], names: list[str]) -> str:
    """A record's texts in one spelling, or nothing if they are long or have been summarised."""
    texts = [values[name] for name in names if name in values]
    if (
        not texts
        or isinstance(texts[0], list)
        or len(text := " | ".join(texts)) > _WHOLE_CHARACTERS
    ):
        return ""
    text = " ".join(folding.fold(text).lower().split())
    return text if text.isascii() else stored_form(text)


def without_number(text: str) -> str:
    """What stands before a last number, such as a branch's, and a space, which ends no whole text.

    >>> without_number("shell kings 587"), without_number("shell kings")
    ('shell kings ', '')
    """
    stem = text.rstrip("0123456789.,:/#*-").rstrip() if text[-1:] in DIGITS else ""
    return stem and stem + " "


def are_storable(features: Collection[str]) -> bool:
    """Whether each is its own `stored_form`, as nearly all are."""
    are_short = max(map(len, features), default=0) <= limits.FEATURE_CHARACTERS
    return are_short and is_storable("".join(features))


def stored_form(feature: str) -> str:
    return shorten(storable(feature))


def to_float(number: str) -> float:
    """Below the stored precision a number is zero: its square would underflow in PostgreSQL."""
    value = float(number)
    return value if abs(value) >= 10.0**-limits.NUMBER_DIGITS else 0.0


def bin_of(number: float, per_doubling: int) -> tuple[str, float]:
    """The name and the width of a number's bin, which no other data can move. Zero has its own.

    The name gives the bin's edge that is nearer to zero, and how fine the bin is.

    >>> bin_of(1202, COARSE), bin_of(1202, FINE)
    (('1024/4', 256.0), ('1184/32', 32.0))
    """
    width = math.ldexp(0.5, math.frexp(number)[1]) / per_doubling if number else 0.0
    edge = number and math.trunc(number / width) * width
    return f"{edge:.6g}/{per_doubling}", width


def paired_value(kind: Kind, value: str) -> str:
    """What stands for a value in a pair: a category's own feature, or a number's coarse bin."""
    return bin_of(to_float(value), COARSE)[0] if kind == "number" else shorten(value)


def pair_feature(first: str, its_value: str, second: str, other_value: str) -> str:
    """The attributes come in the order of their names."""
    return shorten(msgspec.json.encode([first, its_value, second, other_value]).decode())


def _moments(numbers: Counter[str]) -> dict[str, int]:
    units = [(to_units(number), times) for number, times in numbers.items()]
    return {
        "count": numbers.total(),
        "sum": sum(each * times for each, times in units),
        "squares": sum(each * each * times for each, times in units),
    }
