"""Writes models as JSON Lines, and adds such a dump to a database: all of it, or none.

docs/dump-format.md describes the format.
"""

import hashlib
import json
from base64 import b64decode
from collections.abc import Iterable, Iterator, Mapping
from functools import reduce
from itertools import groupby
from operator import itemgetter
from typing import Any, TextIO

import msgspec

from nbstore import limits
from nbstore.errors import ConflictError, InputError, LimitError
from nbstore.ingestion import old_formats
from nbstore.ingestion.batches import spooled
from nbstore.ingestion.writer import CountStore, OpenModel, existing_model
from nbstore.parallel import chunked
from nbstore.reading import Lines
from nbstore.storage import models, versions
from nbstore.storage.database import Database
from nbstore.storage.ledger import SHORT, BatchRow, SourceRow, options_text
from nbstore.storage.transaction import Transaction
from nbstore.storage.versions import DIRECT, UNKNOWN, Version
from nbstore.tally import Tally, pack, unpack
from nbstore.text import clean_name
from nbstore.wording import phrase

VERSION = 3

_LINES_AT_ONCE = 10_000
_ENTRIES_IN_A_LINE = 50_000
_COUNTS_AT_ONCE = 250_000
_PIECE_CHARACTERS = 12_000_000

_VERSION_TABLES = {"record": versions.counted, "earlier": versions.earlier}
_IN_BASE64 = ("digests", "unlearned", "columns")


# Dumping


def write_dump(
    database: Database,
    out: TextIO,
    stores: Mapping[str, CountStore],
    names: Mapping[str, str],
    counts_only: bool,
) -> None:
    """Dump the model named for each kind or, with no names, every model."""
    checksum, encoder = hashlib.sha256(), msgspec.json.Encoder()

    def write(items: Iterable[object]) -> None:
        lines = encoder.encode_lines(items)
        checksum.update(lines.replace(b"\n", b""))
        out.write(lines.decode())

    with database.read() as tx:
        wanted = names.items() or models.names(tx)
        chosen = [OpenModel(tx, existing_model(tx, k, name), stores[k]) for k, name in wanted]
        write([{"nbstore_dump": 1 if counts_only else VERSION}])  # counts are as they always were
        for each in chosen:
            counts, model = each.counts, each.model
            settings = counts.essential_settings(tx, model) if counts_only else model.settings
            # Without their names, two chosen models' counts can be compared byte for byte.
            name = {} if counts_only and names else {"name": model.name}
            write([{"model": {"kind": counts.kind, **name, "settings": settings}}])
            for entries in chunked(counts.scan(tx, model), _LINES_AT_ONCE):
                write(entries)
            for item in () if counts_only else _history(each):
                write([item])
    write([{"sha256": checksum.hexdigest()}])


def _history(model: OpenModel) -> Iterator[dict[str, Any]]:
    for receipt_id, tally in model.ledger.receipts():
        for entries in chunked(tally.entries(), _ENTRIES_IN_A_LINE):
            yield {"receipt": {"id": receipt_id, "counts": entries}}
    for batch in model.ledger.batches():
        yield {"batch": batch._asdict()}  # bytes are written in Base64
    for source in model.ledger.sources():
        fields = source._asdict() | {"options": json.loads(source.options)}
        del fields["fingerprint"], fields["revision"]
        yield {"source": fields}
    for what, table in _VERSION_TABLES.items():
        for *row, packed in model.versions.everything(table):
            fields = dict(zip(Version._fields, row, strict=False))
            yield {what: fields | {"gone": bool(fields["gone"])} | _receipt_fields(packed)}
    for record_id, source_label, label in model.versions.everything(versions.corrections):
        yield {"correction": {"id": record_id, "source_label": source_label, "label": label}}
    for its_digest in model.ledger.loaded():
        yield {"loaded": its_digest}


def _receipt_fields(packed: bytes | None) -> dict[str, Any]:
    if not packed:
        return {}
    if isinstance(summary := unpack(packed), list):
        return {"counts": [*Tally.unpack(packed).entries()]}
    values = {
        n: v if isinstance(v, str) else sorted(v) for n, v in sorted(summary["values"].items())
    }
    return {"summary": summary | {"values": values}}


# Loading


def load_dump(
    database: Database,
    text: Iterable[str],
    stores: Mapping[str, CountStore],
    names: Mapping[str, str],
) -> list[tuple[str, str]]:
    """Load every model or, given a name for a kind, one. Give the kind and name of each."""
    headers: list[dict[str, Any]] = []
    lines = old_formats.current_lines(_parsed(_checked(_lines(text)), headers))
    try:
        with spooled(_pieces(lines)) as pieces:
            targets = _targets(headers, names)
            with database.write() as tx:
                remaining, loading = iter(targets), None
                for what, content in pieces:
                    if what == "model":
                        target = next(remaining)
                        loading = target and _ModelLoad(tx, stores[target[0]], target[1])
                    if loading:
                        loading.add(what, content)
    except (LookupError, TypeError, ValueError, AttributeError, RecursionError) as error:
        raise _refusal("is damaged") from error
    return [target for target in targets if target]


def _targets(
    headers: list[dict[str, Any]], names: Mapping[str, str]
) -> list[tuple[str, str] | None]:
    """Where each of a dump's models goes. A name renames a kind's only model, or picks one."""
    held = [(header["kind"], header.get("name", "default")) for header in headers]
    if not names:
        return [*held]
    targets: dict[tuple[str, str], tuple[str, str]] = {}
    for kind, given in names.items():
        name = clean_name(given, f"{kind}'s name")
        of_kind = [each for each in held if each[0] == kind]
        if len(of_kind) != 1 and (kind, name) not in of_kind:
            choices = ", ".join(repr(other) for _, other in of_kind)
            advice = f"choose from {choices}" if choices else "load it without that name"
            raise InputError(f"The dump holds no {kind} {name!r}; {advice}.")
        targets[of_kind[0] if len(of_kind) == 1 else (kind, name)] = kind, name
    return [targets.get(each) for each in held]


def _lines(text: Iterable[str]) -> Iterator[str]:
    """Those that are not blank. An open file is read in blocks, as a line may be endless."""
    read = getattr(text, "read", None)
    blocks = iter(lambda: read(1 << 16), "") if read else text
    try:
        lines = Lines(blocks, "The dump", limits.DUMP_LINE_CHARACTERS)
        yield from filter(None, (line.strip(" \r\n") for line in lines))
    except LimitError:
        raise LimitError(
            f"The dump has a line of over {limits.DUMP_LINE_CHARACTERS:,} characters, so nothing"
            " was loaded; check that it is a dump, and that its line ends were kept."
        ) from None


def _checked(lines: Iterator[str]) -> Iterator[str]:
    """Give the lines between the header and the checksum, and fail unless both are right."""
    header = next(lines, "")
    if not header.startswith('{"nbstore_dump":'):
        command = phrase(cli="`nbstore dump`", python="`dump`")
        raise _refusal(f"does not start like one that {command} wrote")
    if json.loads(header)["nbstore_dump"] > VERSION:
        raise InputError("The dump is from a newer release of nbstore; upgrade nbstore to load it.")
    checksum = hashlib.sha256(header.encode())
    for line in lines:
        if line.startswith('{"sha256":'):
            if json.loads(line)["sha256"] != checksum.hexdigest() or any(lines):
                raise _refusal("has been altered")
            return
        checksum.update(line.encode())
        yield line
    raise _refusal("is truncated")


def _parsed(lines: Iterator[str], headers: list[dict[str, Any]]) -> Iterator[tuple[str, Any]]:
    """What each line holds, and its content. Each model ends with a digest of its lines."""
    model_digest = ""
    for line in lines:
        try:
            item = msgspec.json.decode(line)
        except msgspec.DecodeError:
            raise _refusal("is truncated or damaged") from None
        content: Any
        [(what, content)] = [("count", item)] if type(item) is list else item.items()
        if what == "model":
            if headers:
                yield "end", model_digest
            headers.append(content)
            model_digest = ""
        elif what in ("count", "record", "source", "file"):
            model_digest = hashlib.sha256((model_digest + line).encode()).hexdigest()[:32]
        yield what, content
    yield "end", model_digest


def _pieces(lines: Iterator[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
    """Short lines are gathered, to be written in bulk."""
    for what, alike in groupby(lines, itemgetter(0)):
        contents = map(itemgetter(1), alike)
        if what == "count":
            for some in filter(None, chunked(contents, _COUNTS_AT_ONCE)):
                yield what, Tally.of(some).encode_features()
        elif what == "receipt":
            for its_id, its_lines in groupby(contents, itemgetter("id")):
                parts = (Tally.of(each["counts"]).encode_features() for each in its_lines)
                yield what, (its_id, reduce(Tally.add, parts, Tally()))
        elif what in ("record", "earlier", "correction"):
            some_lines = chunked(contents, _LINES_AT_ONCE, _characters, _PIECE_CHARACTERS)
            yield from ((what, some) for some in some_lines)
        else:
            yield from ((what, each) for each in contents)


def _characters(content: object) -> int:
    return len(msgspec.json.encode(content))


class _ModelLoad:
    """Adds one model's lines. The ids of receipts, batches and sources are given anew."""

    def __init__(self, tx: Transaction, counts: CountStore, name: str) -> None:
        model = self._model = OpenModel.lock(tx, counts, name, create=True)
        self._sources_before = model.ledger.sources()
        self._loaded_before = set(model.ledger.loaded())
        self._receipt_ids: dict[int | None, int | None] = {None: None}
        self._batch_ids: dict[Any, int | None] = {None: None}
        self._source_ids: dict[int | str, int] = {DIRECT: DIRECT, UNKNOWN: UNKNOWN}

    def add(self, what: str, content: Any) -> None:
        model = self._model
        match what:
            case "model":
                settings = model.counts.merge_settings(model.tx, model.model, content["settings"])
                model.save_settings(settings)
            case "count":
                model.gather(model.renamed(content))
            case "receipt":
                packed = model.renamed(content[1]).pack()
                self._receipt_ids[content[0]] = model.ledger.save_receipt(packed)
            case "batch":
                self._add_batch(**content)
            case "source":
                self._add_source(**content)
            case "record" | "earlier":
                self._add_versions(what, content)
            case "correction":
                label = model.label
                rows = [(c["id"], label(c["source_label"]), label(c["label"])) for c in content]
                model.versions.save(versions.corrections, rows)
            case "loaded" | "end" if content in self._loaded_before:
                raise self._overlap("a load of this dump")
            case "loaded" | "end" if content:
                model.ledger.note_load(content)
                model.flush()

    def _add_batch(self, id: int, parent: Any, receipt_id: Any, **fields: Any) -> None:
        fields |= {name: b64decode(fields[name]) for name in _IN_BASE64 if fields.get(name)}
        fields |= {"parent": self._batch_ids[parent], "receipt_id": self._receipt_ids[receipt_id]}
        self._batch_ids[id] = self._model.ledger.save_batch(BatchRow(0, **fields)).id

    def _add_source(self, id: int | str, last_batch: Any, options: Any, **fields: Any) -> None:
        fields |= {"last_batch": self._batch_ids[last_batch], "options": options_text(options)}
        source = SourceRow(0, **fields)
        is_long = source.beginning and not source.beginning.startswith(SHORT)
        for other in self._sources_before:
            if other.path == source.path or (is_long and other.beginning == source.beginning):
                raise self._overlap(f"the file {source.path}")
        self._source_ids[id] = self._model.ledger.save(source).id

    def _add_versions(self, what: str, records: list[dict[str, Any]]) -> None:
        model, rows = self._model, []
        for each in records:
            packed = pack(each.pop("summary")) if "summary" in each else None
            if "counts" in each:
                packed = Tally.of(each.pop("counts")).pack()
            version = Version(**each, packed=packed)
            source = self._source_ids[version.source]
            rows.append(version._replace(source=source, label=model.label(version.label)))
        if what == "record":
            for record_id in model.versions.counted((each.id for each in rows), brief=True):
                raise self._overlap(f"the id {record_id!r}")
        model.versions.save(_VERSION_TABLES[what], rows)

    def _overlap(self, what: str) -> ConflictError:
        return ConflictError(
            f"The model {self._model.model.name!r} already has {what}, so nothing was loaded;"
            " load the dump under another name, or drop the model first."
        )


def _refusal(fault: str) -> InputError:
    return InputError(f"The dump {fault}, so nothing was loaded; dump the models again.")
