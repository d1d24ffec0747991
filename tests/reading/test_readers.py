"""Parquet, ARFF, compressed files, encodings, and a reader from a plugin."""

import bz2
import datetime
import io
import json
import lzma
import sys
import zipfile
from decimal import Decimal

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nbstore.errors import InputError, LimitError, PluginError
from nbstore.plugin import Reader, registry
from nbstore.reading import Columns, files, streams

WEATHER = """% a comment
@RELATION weather
@attribute sky {sun, 'light rain'}
@attribute\t'day of sale' date "yyyy-MM-dd"
@attribute legs {2,4}
@attribute heat integer
@attribute code string
@attribute class {go,stay}

@data
sun,2025-01-02,2,20.5,17,go
% another
'light rain',?,4,?,18,stay
"""


@pytest.mark.parametrize("name", ["in.arff", "-"])
def test_arff_declares_its_kinds_and_its_label(write, ingest, name):
    columns, records = ingest(write(name, WEATHER.replace("\n", "\r\n")))
    kinds = {"code": "category", "heat": "number", "legs": "category", "sky": "category"}
    assert (columns.kinds, columns.ignored) == (kinds, ("day of sale",))
    assert [(record.label, record.values) for record in records] == [
        ("go", {"code": "17", "heat": "20.5", "legs": "2", "sky": "sun"}),
        ("stay", {"code": "18", "legs": "4", "sky": "light rain"}),
    ]
    assert ingest(write(name, WEATHER), Columns.stated(label="sky"))[1][0].values["class"] == "go"


def test_arffs_quotes_and_escapes(pairs):
    content = r"""@relation r
        @attribute "the text" string
        @attribute c {'a, b', "?"}
        @data
        'it\'s 5\% \u00e9 \\ 猫,\nor "so"' , 'a, b'
        {0 plain, 1 'a, b'}"""
    assert pairs(content, "in.arff", Columns.stated(text="the text")) == [
        ("a, b", {"the text": 'it\'s 5% é \\ 猫,\nor "so"'}),
        ("a, b", {"the text": "plain"}),
    ]


def test_sparse_arff(pairs):
    content = "@relation r\n@attribute x real\n@attribute c {a,b}\n@data\n{1 b}\n{0 2.5}\n"
    assert pairs(content, "in.arff") == [("b", {"x": "0.0"}), ("a", {"x": "2.5"})]


@pytest.mark.parametrize("bad", ["fog,?,2,1,1,go", "sun,go", "sun,?,2,hot,1,go", "'sun,?,2,1,1,go"])
def test_a_bad_row_of_arff(pairs, bad):
    content = WEATHER.replace("% another", bad)
    with pytest.raises(InputError, match=r"line 12: .*@attribute lines.*--skip-bad-rows"):
        pairs(content, "in.arff")
    found = pairs(content, "in.arff", skip_bad_rows=True)
    assert [label for label, _ in found] == ["go", None, "stay"]


def test_a_bad_header_of_arff(pairs):
    with pytest.raises(InputError, match="line 5: this is not an ARFF header"):
        pairs(WEATHER.replace("{2,4}", "relational"), "in.arff")


def parquet(table):
    pq.write_table(table, content := io.BytesIO())
    return content.getvalue()


@pytest.mark.parametrize("name", ["in.parquet", "-"])
def test_parquet_gives_what_its_types_mean(write, ingest, notes, name):
    table = {
        "label": [1, 0],
        "zip": ["10115", "80331"],
        "size": pa.array([0.1, None], pa.float32()),
        "price": [Decimal("1.234"), Decimal("2.000")],
        "user": [{"town": "Ely"}, {"town": "Bath"}],
        "day": [datetime.date(2025, 1, 2)] * 2,
        "picture": [b"\0", b"\1"],
    }
    columns, records = ingest(write(name, parquet(pa.table(table))))
    assert (columns.kinds["zip"], columns.kinds["price"]) == ("category", "number")
    assert [(record.label, record.values) for record in records] == [
        ("1", {"price": "1.234", "size": "0.1", "user.town": "Ely", "zip": "10115"}),
        ("0", {"price": "2.000", "user.town": "Bath", "zip": "80331"}),
    ]
    assert ["'picture'" in note or "'day'" in note for note in notes] == [True, True]


def test_parquet_from_pandas_keeps_its_categories_and_drops_its_index(write, ingest):
    frame = pd.DataFrame({"label": "a", "zip": pd.Categorical(range(20))}, index=[9, 3] * 10)
    frame.to_parquet(write("in.parquet", ""))
    assert ingest("in.parquet")[0].kinds == {"zip": "category"}


def test_parquet_that_cannot_be_read(pairs, monkeypatch):
    content = parquet(pa.table({"label": ["a"], "x": ["p"]}))
    with pytest.raises(InputError, match="cannot be read as Parquet"):
        pairs(content[:-20], "in.parquet")
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    monkeypatch.delitem(sys.modules, "nbstore_plugins.readers.parquet")
    with pytest.raises(InputError, match="`parquet` extra"):
        pairs(content, "in.parquet")


@given(
    items=st.lists(
        st.tuples(
            st.sampled_from([1e-05, 1.5e30, -0.25, 3.0, 7, float("nan")]),
            st.text('a,\\u"😀\ud83d').map('{}x": NaN, "k": 1e5}}'.format),
        ),
        min_size=1,
    ),
    chunk=st.integers(8, 40),
)
def test_an_array_gives_the_same_records_as_its_lines(pairs, monkeypatch, items, chunk):
    monkeypatch.setattr(streams, "CHUNK", chunk)
    objects = [{"label": "a", "x": x, "text": text} for x, text in items]
    lines, stated = "\n".join(map(json.dumps, objects)), Columns.stated(number="x")
    assert pairs(json.dumps(objects), "in.json", stated) == pairs(lines, "in.jsonl", stated)


def test_a_number_in_an_array_keeps_its_digits(pairs):
    content = '[{"label": "a", "x": 0.00000010}, {"label": "a", "x": 12345678901234567890.50}]'
    found = [values["x"] for _, values in pairs(content, "in.json")]
    assert found == ["0.00000010", "12345678901234567890.50"]


def test_a_fasttext_label_that_runs_on_is_refused(pairs):
    with pytest.raises(InputError, match="line 1: the label 'sport,the' seems to run on"):
        pairs("__label__sport,the match went on\n", "in.txt")


@pytest.mark.parametrize(("packer", "name"), [(bz2, "in.csv.bz2"), (lzma, "in.csv.xz"), (bz2, "-")])
def test_compressed_files(pairs, packer, name):
    content = packer.compress(b"label,x\na,p\n")
    assert pairs(content, name) == [("a", {"x": "p"})]
    with pytest.raises(InputError, match="damaged or cut-off"):
        pairs(content[:-9], name)
    with pytest.raises(InputError, match="compressed with Zstandard; unpack it"):
        pairs(b"\x28\xb5\x2f\xfd\0", name)


@pytest.mark.parametrize("encoding", ["iso-8859-1", "utf-32", "utf-32-be"])
def test_encodings_are_pythons(pairs, encoding):
    content = "label,x\na,é\x81\x93\n".encode(encoding)
    assert pairs(content, "in.txt", encoding=encoding) == [("a", {"x": "é\x81\x93"})]


@pytest.mark.parametrize(
    ("cell", "value", "shown", "error", "message"),
    [
        ("Z1048576", 1, "General", LimitError, "reaches to row 1,048,576 and column 26"),
        ("XFD1048576", "x", "General", LimitError, "column 16,384"),
        ("B2", -1e15, "[h]:mm:ss", InputError, "far out of range"),
        ("B2", 1e15, "[h]:mm:ss", InputError, "far out of range"),
    ],
)
def test_a_workbook_with_a_stray_cell_is_refused(pairs, capfd, cell, value, shown, error, message):
    book = openpyxl.Workbook()
    book.active.append(["label", "x"])
    book.active[cell], book.active[cell].number_format = value, shown
    book.save(content := io.BytesIO())
    with pytest.raises(error, match=message):
        pairs(content.getvalue(), "in.xlsx")
    assert capfd.readouterr().err == ""


def ods(empty_rows):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    gap = '<table:table-cell table:number-columns-repeated="1000"/>'
    rows = [
        f"<table:table-row>{cell.format('label')}{gap}{cell.format('x')}",
        f'<table:table-row table:number-rows-repeated="{empty_rows}">{gap}',
        f"<table:table-row>{cell.format('a')}{gap}{cell.format('p')}{gap}",
    ]
    table = "".join(f"{row}</table:table-row>" for row in rows)
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="s">{table}</table:table>')
    return content.getvalue()


def test_an_open_document_with_a_stray_cell_is_refused(pairs):
    assert pairs(ods(2), "in.ods") == [("a", {"x": "p"})]
    with pytest.raises(LimitError, match="row 5,002 and column 1,002"):
        pairs(ods(5_000), "in.ods")


class Arrows(Reader):
    name = "arrows"
    extensions = (".arrows", ".csv")

    def recognises(self, file):
        return " -> " in file.first_lines[0]

    def rows(self, file):
        for number, line in enumerate(file.lines(), 1):
            text, arrow, label = line.partition(" -> ")
            if not arrow:
                yield file.bad_row(number, "There is no arrow; add one.")
            else:
                yield {"text": text, "label": label, "share": 1 / (len(text) - 1)}


@pytest.fixture
def arrows(monkeypatch):
    monkeypatch.setattr(registry.installed(), "offers", dict(registry.installed().offers))
    registry.installed().offers["reader", "arrows"] = registry.Offer("reader", Arrows(), "arrows")
    files._by_extension.cache_clear()
    yield
    files._by_extension.cache_clear()


@pytest.mark.usefixtures("arrows")
def test_a_plugins_reader_is_found_by_extension_content_or_name(pairs):
    content, expected = "a, b -> x\nc, d -> y\n", [("x", {"text": "a, b"}), ("y", {"text": "c, d"})]
    assert pairs(content, "in.arrows") == pairs(content, "-") == expected
    assert pairs(content, "in.csv", input_format="arrows") == expected
    assert pairs("label,x\na,p\n", "in.csv") == [("a", {"x": "p"})]
    with pytest.raises(InputError, match=r"line 3: there is no arrow.*--skip-bad-rows"):
        pairs(content + "e\n", "in.arrows")
    with pytest.raises(PluginError, match="reader 'arrows' failed with ZeroDivisionError"):
        pairs("a -> x\n", "in.arrows")
