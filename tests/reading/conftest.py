import io
import sys

import pytest

from nbstore.reading import (
    Columns,
    ReadOptions,
    infer_columns,
    open_sources,
    read_queries,
    read_records,
)
from nbstore.wording import speaking


@pytest.fixture(autouse=True)
def _messages_name_flags():
    with speaking("cli"):
        yield


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes a file in an empty working folder, or standard input for `-`, and gives its name."""
    monkeypatch.chdir(tmp_path)

    def write(name, content):
        content = content.encode() if isinstance(content, str) else content
        if name == "-":
            monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
        else:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(content)
        return name

    return write


@pytest.fixture
def notes():
    """What the `ingest` and `pairs` fixtures have been told."""
    return []


@pytest.fixture
def ingest(notes):
    """Reads a path as an ingestion does, and gives the columns and the records."""

    def ingest(path, stated=None, stored=None, **options):
        [source] = open_sources([path], ReadOptions(**options))
        source.notes = notes
        columns = infer_columns(source, stated or Columns(), stored or Columns())
        return columns, list(read_records(source, columns))

    return ingest


@pytest.fixture
def pairs(write, ingest):
    """The label and values of each record in a file with this content."""

    def pairs(content, name="in.csv", stated=None, **options):
        _, records = ingest(write(name, content), stated, **options)
        return [(record.label, record.values) for record in records]

    return pairs


@pytest.fixture
def queries():
    def queries(path, columns, **options):
        [source] = open_sources([path], ReadOptions(**options))
        return list(read_queries(source, columns))

    return queries
