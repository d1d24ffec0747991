"""Adds a dump to a database: all of it, or none."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from nbstore.errors import ConflictError, InputError
from nbstore.ingestion.comparison import COPY_SIZE
from nbstore.ingestion.dump import VERSION
from nbstore.ingestion.spool import spooled
from nbstore.ingestion.writer import Change, CountStore
from nbstore.storage.database import Database
from nbstore.storage.ledger import Checkpoint, File
from nbstore.storage.record_receipts import Receipt
from nbstore.storage.transaction import Transaction
from nbstore.tally import Tally
from nbstore.text import clean_name, digest

_PIECE_CHARACTERS = 4_000_000

Piece = tuple[str, Any]
"""What a run of lines holds, and its content."""


def load_dump(
    database: Database,
    text: Iterable[str],
    stores: Mapping[str, CountStore],
    names: Mapping[str, str],
) -> list[tuple[str, str]]:
    """Load every model or, given a name for a kind, one. Give the kind and name of each."""
    headers: list[dict[str, Any]] = []
    try:
        with spooled(_pieces(_checked(_lines(text)), headers)) as pieces:
            targets = _targets(headers, names)
            with database.write() as tx:
                remaining, loading = iter(targets), None
                for what, content in pieces:
                    if what == "model":
                        target = next(remaining)
                        loading = target and _ModelLoad(tx, stores[target[0]], target[1], content)
                    elif loading:
                        loading.handle(what, content)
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
    """The lines of a text that comes in pieces of any size."""
    unfinished: list[str] = []
    for piece in text:
        *ended, rest = piece.split("\n")
        for line in ended:
            yield "".join([*unfinished, line])
            unfinished = []
        unfinished.append(rest)
    yield "".join(unfinished)


def _checked(lines: Iterable[str]) -> Iterator[str]:
    """Give the lines between the header and the checksum, and fail unless both are right."""
    remaining = (stripped for line in lines if (stripped := line.strip(" \r\n")))
    header = next(remaining, "")
    if not header.startswith('{"nbstore_dump":'):
        raise _refusal("does not start like one that `nbstore dump` wrote")
    if json.loads(header)["nbstore_dump"] > VERSION:
        raise InputError("The dump is from a newer release of nbstore; upgrade nbstore to load it.")
    checksum = hashlib.sha256(header.encode())
    for line in remaining:
        if line.startswith('{"sha256":'):
            if json.loads(line)["sha256"] != checksum.hexdigest() or any(remaining):
                raise _refusal("has been altered")
            return
        checksum.update(line.encode())
        yield line
    raise _refusal("is truncated")


def _pieces(lines: Iterator[str], headers: list[dict[str, Any]]) -> Iterator[Piece]:
    """Parse lines, gathering counts and records so that they can be written in bulk."""
    run: list[Any] = []
    running, size = "", 0
    model_digest = ""
    for line in lines:
        try:
            item = json.loads(line)
        except ValueError:
            raise _refusal("is truncated or damaged") from None
        content: Any
        [(what, content)] = [("count", item)] if isinstance(item, list) else item.items()
        if run and (what != running or size > _PIECE_CHARACTERS):
            yield running, run
            run, size = [], 0
        if what == "model":
            headers.append(content)
            if model_digest:
                yield "loaded", model_digest
            model_digest = ""
        elif what in ("count", "record", "file"):
            model_digest = digest(model_digest + line)
        if what in ("count", "record"):
            run.append(content)
            running, size = what, size + len(line)
        else:
            yield what, content
    if run:
        yield running, run
    if model_digest:
        yield "loaded", model_digest


class _ModelLoad:
    def __init__(self, tx: Transaction, counts: CountStore, name: str, header: Any) -> None:
        change = self._change = Change.lock(tx, counts, name, create=True)
        change.save_settings(counts.merge_settings(tx, change.model, header["settings"]))
        self._files_before = change.ledger.all()
        self._loaded_before = set(change.ledger.loaded())
        self._receipt_ids: dict[int | None, int | None] = {None: None}

    def handle(self, what: str, content: Any) -> None:
        change = self._change
        match what:
            case "count":
                change.apply(change.renamed(Tally.of(content)))
            case "receipt":
                tally = change.renamed(Tally.of(content["counts"]))
                self._receipt_ids[content["id"]] = change.ledger.add_receipt(tally.pack())
            case "file":
                self._add_file(content)
            case "record":
                self._add_records(content)
            case "loaded" if content in self._loaded_before:
                raise self._overlap("a load of this dump")
            case "loaded":
                change.ledger.note_load(content)

    def _add_file(self, fields: dict[str, Any]) -> None:
        checkpoints = tuple(
            Checkpoint(**each | {"receipt_id": self._receipt_ids[each["receipt_id"]]})
            for each in fields["checkpoints"]
        )
        file = File(self._change.ledger.new_file_id(), **fields)._replace(checkpoints=checkpoints)
        for other in self._files_before:
            if other.path == file.path or _long_digests(other) & _long_digests(file):
                raise self._overlap(f"the file {file.path}")
        self._change.ledger.save(file)

    def _add_records(self, records: list[dict[str, Any]]) -> None:
        change = self._change
        receipts = [
            Receipt(
                each["id"],
                change.label(each["label"]),
                change.label(each["source_label"]),
                each["digest"],
                each["origin"],
                Tally.of(each["counts"]).pack(),
            )
            for each in records
        ]
        for record_id in change.receipts.with_ids(receipt.id for receipt in receipts):
            raise self._overlap(f"the id {record_id!r}")
        change.receipts.save(receipts)

    def _overlap(self, what: str) -> ConflictError:
        return ConflictError(
            f"The model {self._change.model.name!r} already has {what}, so nothing was loaded;"
            " load the dump under another name, or drop the model first."
        )


def _long_digests(file: File) -> set[str]:
    return {checkpoint.digest for checkpoint in file.checkpoints if checkpoint.size > COPY_SIZE}


def _refusal(fault: str) -> InputError:
    return InputError(f"The dump {fault}, so nothing was loaded; dump the models again.")
