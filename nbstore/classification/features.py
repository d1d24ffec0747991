"""From records to a tally. This is all that a worker process runs."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

from nbstore import limits
from nbstore.decimals import to_units
from nbstore.plugin import Extractor, registry
from nbstore.records import Kind, Record
from nbstore.tally import FEATURES, NUMBERS, RECORDS, Group, Tally
from nbstore.text import is_storable, shorten, storable


@dataclass(frozen=True)
class RecordCounter:
    kinds: Mapping[str, Kind]
    extractor: str | None

    def __call__(self, records: Sequence[Record], tally: Tally) -> int:
        """Count the records that have a label, and say how many have none."""
        alike: dict[tuple[str | None, int], list[Mapping[str, str]]] = defaultdict(list)
        for record in records:
            alike[record.label, record.weight].append(record.values)
        unlabelled = 0
        for (label, weight), rows in alike.items():
            if label is None:
                unlabelled += len(rows)
            elif weight:
                self._count(label, weight, rows, tally)
        return unlabelled

    def _count(self, label: str, weight: int, rows: list[Mapping[str, str]], tally: Tally) -> None:
        tally[Group(RECORDS, "", label)][""] += weight * len(rows)
        for name in set[str]().union(*rows):
            values = [row[name] for row in rows if name in row]
            tally[Group(RECORDS, name, label)][""] += weight * len(values)
            section, counts = self._summarise(self.kinds[name], values)
            if weight > 1:
                counts = {key: weight * count for key, count in counts.items()}
            if counts:
                tally[Group(section, name, label)].update(counts)

    def _summarise(self, kind: Kind, values: list[str]) -> tuple[str, Mapping[str, int]]:
        if kind == "number":
            units = list(map(to_units, values))
            squares = sum(each * each for each in units)
            return NUMBERS, {"count": len(units), "sum": sum(units), "squares": squares}
        if kind == "category":
            return FEATURES, Counter(map(shorten, values))
        assert self.extractor
        return FEATURES, count_features(registry.extractor(self.extractor), values)


def count_features(extractor: Extractor, texts: Iterable[str]) -> Mapping[str, int]:
    """The features of all the texts, in the form in which they are stored."""
    with registry.blaming(extractor):
        counts = Counter(chain.from_iterable(map(extractor.extract, texts)))
        is_short = max(map(len, counts), default=0) <= limits.FEATURE_CHARACTERS
        if is_short and is_storable("".join(counts)):
            return counts
    mended = Counter[str]()
    for feature, count in counts.items():
        mended[shorten(storable(feature))] += count
    return mended
