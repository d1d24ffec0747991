"""Turns files, streams and Python objects into records. docs/input.md is the user's view.

    bytes (streams) -> rows of cells (formats/) -> roles of the columns (inference) -> records

Every query imports this package, so a format's module is loaded only when it is needed.
"""

from nbstore.reading.columns import Columns
from nbstore.reading.inference import infer_columns
from nbstore.reading.labelled import read_records
from nbstore.reading.layout import has_any_of
from nbstore.reading.memory import Example, memory_source
from nbstore.reading.names import given_label, id_spellings, label_key
from nbstore.reading.options import INPUT_FORMATS, ReadOptions
from nbstore.reading.paths import open_sources, open_text
from nbstore.reading.prose import read_prose
from nbstore.reading.queries import Query, query_values, read_queries
from nbstore.reading.rows import locate
from nbstore.reading.sources import Source
from nbstore.reading.streams import Lines, decode, read_bytes

__all__ = [
    "INPUT_FORMATS",
    "Columns",
    "Example",
    "Lines",
    "Query",
    "ReadOptions",
    "Source",
    "decode",
    "given_label",
    "has_any_of",
    "id_spellings",
    "infer_columns",
    "label_key",
    "locate",
    "memory_source",
    "open_sources",
    "open_text",
    "query_values",
    "read_bytes",
    "read_prose",
    "read_queries",
    "read_records",
]
