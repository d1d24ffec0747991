"""Tells which of the records given to `evaluate` the model has learned, as they stream past."""

from collections import Counter
from collections.abc import Sequence

from nbstore.classification.predictor import Predictor
from nbstore.ingestion import digests
from nbstore.ingestion.forget import has_ingested
from nbstore.ingestion.overlap import KnownRows
from nbstore.reading import Source
from nbstore.records import Record
from nbstore.storage.ledger import BatchRow


class LearnedRecords:
    """Goes by ids, and by the digests that the ledger keeps of the rows of files."""

    def __init__(self, model: Predictor) -> None:
        self._writer = model.writer()
        with self._writer.existing() as stored:
            files = stored.ledger.files_after(0, "rows")
            self._batches = list(stored.ledger.batches_of(files).values())
        known = b"".join(each.digests or b"" for each in self._batches)
        self._unmatched = Counter(digests.as_numbers(known))
        self._digests, self._unlearned = bytearray(), bytearray()

    def by_id(self, records: Sequence[Record]) -> list[bool]:
        """Two files may both number their rows from 1, so the values have to be the same too."""
        if not (ids := [each.id for each in records if each.id]):
            return [False] * len(records)
        with self._writer.existing() as stored:
            found = {id: v.digest for id, v in stored.versions.counted(ids, brief=True).items()}
        return [each.id in found and found[each.id] == digests.of_content(each) for each in records]

    def repeats(self, source: Source, records: Sequence[Record]) -> list[bool]:
        """Whether each equals a learned row that no earlier one did, which may be by chance."""
        if not self._batches:
            return [False] * len(records)
        found = digests.of_records(records, with_labels=source.options.label is None)
        self._digests += found
        self._unlearned += digests.of_unlearned(records) or bytes(4 * len(records))
        repeats = []
        for number in digests.as_numbers(found):
            repeats.append(is_repeat := self._unmatched[number] > 0)
            if is_repeat:
                self._unmatched[number] -= 1
        return repeats

    def are_beyond_chance(self) -> bool:
        """Whether an ingestion would take the repeats so far for the very rows that it knows."""
        rows = BatchRow(0, None, 0, len(self._unlearned) // 4, digests=bytes(self._digests))
        return KnownRows(self._batches).overlap(rows._replace(unlearned=bytes(self._unlearned)), [])

    def has_path(self, source: Source) -> bool:
        return bool(source.known_as and has_ingested(self._writer, source.known_as))
