"""Turns files, streams and Python objects into records. docs/input.md is the user's view.

A source (sources, paths) gives rows of cells, through a reader plugin if it is a file
(files, headers). Its columns get roles (columns, inference), and each row becomes a record
(records, layout), cell by cell (values, numbers, tag_cells).
"""

from nbstore.read_options import ReadOptions
from nbstore.reading.columns import Columns
from nbstore.reading.files import alike
from nbstore.reading.inference import infer_columns
from nbstore.reading.layout import has_any_of
from nbstore.reading.paths import open_sources
from nbstore.reading.records import Query, query_values, read_prose, read_queries, read_records
from nbstore.reading.sources import Example, Source, memory_source
from nbstore.reading.streams import Lines, decode, read_bytes
from nbstore.reading.values import given_label, id_spellings, label_key
