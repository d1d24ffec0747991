"""CSV, TSV and workbooks as people save them."""

import csv
import datetime
import gzip
import io
import sys
import unicodedata

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nbstore import limits
from nbstore.errors import InputError, LimitError, SettingError
from nbstore.reading import Columns, ReadOptions, open_sources, streams
from nbstore.reading.files import OpenFile
from nbstore_plugins.readers import delimited

CLEAN = "label,café,size\na,thé,1234.5\nb,red,2.25\n"
RECORDS = [("a", {"café": "thé", "size": "1234.5"}), ("b", {"café": "red", "size": "2.25"})]

SAVED = {
    "clean": CLEAN,
    "utf-8 mark": CLEAN.encode("utf-8-sig"),
    "utf-16 mark": CLEAN.replace(",", "\t").encode("utf-16"),
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "semicolons": CLEAN.replace(",", ";"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", " , "),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "decimal commas": "label;café;size\na;thé;1.234,5\nb;red;2,25\n",
    "decomposed": unicodedata.normalize("NFD", CLEAN),
    "header case": CLEAN.replace("label,café,size", "Label, CAFÉ ,Size"),
    "blank rows": "\n" + CLEAN.replace("\n", "\n,,\n  \n"),
    "title": "Sales, by drink\n\n" + CLEAN,
    "padded title": "Sales,,\nExported,today,\n" + CLEAN,
    "empty columns": ",label,,café,size,\n,a,,thé,1234.5,\n,b,,red,2.25,\n",
    "row numbers": ",label,café,size\n0,a,thé,1234.5\n1,b,red,2.25\n",
    "other order": "size,café,label\n1234.5,thé,a\n2.25,red,b\n",
    "markdown": "| label | café | size |\n|---|:-:|-:|\n| a | thé | 1234.5 |\n| b | red | 2.25 |\n",
    "underlined": CLEAN.replace("\na", "\n-----,----,----\na"),
    "unseen marks": CLEAN.replace("b,red", "\ufeffb,\u200ered \u200b"),
    "joined in another case": CLEAN.replace("\nb", "\nLabel,Café,Size\nb"),
    "joined files": CLEAN.replace("\nb", "\n\ufefflabel,café,size\nb"),
}


@pytest.mark.parametrize("name", ["in.csv", "IN.TSV", "in.txt", "-"])
@pytest.mark.parametrize("way", SAVED)
def test_a_table_however_saved_gives_the_clean_records(pairs, way, name):
    found = pairs(SAVED[way], name)
    assert found == RECORDS
    assert list(found[0][1]) == ["café", "size"]


def test_a_title_is_passed_over_without_a_familiar_name(pairs):
    content = "Report\nmade,today\n\nx,y,z\n1,b,c\n2,e,f\n"
    assert pairs(content, label="a")[0] == ("a", {"x": "1", "y": "b", "z": "c"})


def test_a_row_of_units_is_skipped_and_does_not_spoil_a_number(pairs):
    found = pairs("label,size\n,kg\na,1.5\nb,2.5\n")
    assert found == [(None, {}), ("a", {"size": "1.5"}), ("b", {"size": "2.5"})]


def test_a_spreadsheets_errors_are_missing_in_its_csv_as_in_the_workbook(pairs):
    rows = [["label", "c", "n"], ["#N/A", "p", 1.5], ["a", "#REF!", "#DIV/0!"], ["a", "q", 2.5]]
    expected = [(None, {}), ("a", {}), ("a", {"c": "q", "n": "2.5"})]
    assert pairs("".join(",".join(map(str, row)) + "\n" for row in rows)) == expected
    assert pairs(workbook(data=rows), "in.xlsx") == expected


def test_a_last_row_that_says_total_is_a_record(pairs, notes):
    assert pairs("text,label\nhello,0\nbalance,1\ntotal,1\n")[2] == ("1", {"text": "total"})
    assert pairs("label,size\nitem,2.5\nTotal,4\n")[1] == ("Total", {"size": "4"})
    assert ["line 3 as a record" in note for note in notes] == [True]


@given(
    rows=st.lists(st.text('ab ,;"\t\n\ré', min_size=1).map("x{}x".format), min_size=1),
    delimiter=st.sampled_from(",;|"),
    line_end=st.sampled_from(["\n", "\r\n"]),
    chunk=st.integers(1, 40),
)
def test_what_csv_writes_is_read_back_in_chunks_of_any_size(
    pairs, monkeypatch, rows, delimiter, line_end, chunk
):
    monkeypatch.setattr(streams, "CHUNK", chunk + 2)
    out = io.StringIO()
    writer = csv.writer(out, delimiter=delimiter, lineterminator=line_end, quoting=csv.QUOTE_ALL)
    writer.writerows([("label", "text"), *(("a", text) for text in rows)])
    expected = [text.replace("\r\n", "\n").replace("\r", "\n") for text in rows]
    assert [values["text"] for _, values in pairs(out.getvalue())] == expected


def test_quotes_between_tabs_are_text_unless_they_enclose_a_field(pairs):
    content = 'label\ttext\na\t"Hi" he said\nb\t"never closed\nc\t"two\nlines, ""quoted"""\nd\t5"\n'
    assert [values["text"] for _, values in pairs(content, "in.tsv")] == [
        '"Hi" he said',
        '"never closed',
        'two\nlines, "quoted"',
        '5"',
    ]


def test_long_fields_nuls_and_odd_labels_are_kept(pairs):
    long = "word " * 40_000 + "x" * 5_000
    assert pairs(f"label,text\n=1+1,{long}\n'; --,a\0b\n") == [
        ("=1+1", {"text": long}),
        ("'; --", {"text": "a b"}),
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            'label,text\na,"x\ny"\nb,c,d\n',
            "in.csv, line 4: the row has 3 fields but the header has 2",
        ),
        ("label,text\na,x\nb\nc,y\n", "in.csv, line 3: the row has 1 field "),
        ('label,text\na,x\nb,"open\nc,y\n', "in.csv, line 3: a quote is not closed"),
        ('label,text\na,"open\nc,"y"\n', "in.csv, line 2: a quote is not closed"),
        ("label,,text\na,lost,x\n", "line 2: 'lost' is in column 2, which has no name"),
        ("label,text\na,x\ntext,label\ny,b\n", "line 3: the header comes again .* another order"),
        ("label,text;;\na,x;;\n", "column name 'text;;'.*semicolons"),
        ("label,x\n,p\n", "no label in any of its first rows"),
        ("label,text,Text\na,x,y\n", "more than one column named 'text'"),
        ("class,text\na,x\n", "no label column 'label', only 'class', 'text'.*--label-column"),
        ("spam,win a prize\n", "looks like a record.*no row follows it.*--no-header"),
        (b"label,text\na,x\nb,caf\xe9\n", "in.csv, line 3: this is not UTF-8 text.*--encoding"),
        ("label,text\na,x\n".encode("utf-16-le"), "in.csv is full of NUL.*--encoding"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "in.csv is a damaged or cut-off gzip file"),
    ],
)
def test_a_fault_is_named_with_its_place(pairs, content, message):
    with pytest.raises(InputError, match=message):
        pairs(content)


@pytest.mark.parametrize("encoding", ["latin-1", "windows-1252", "cp850", "utf-16le"])
def test_a_stated_encoding_is_used(pairs, encoding):
    assert pairs(CLEAN.encode(encoding), encoding=encoding) == RECORDS


@pytest.mark.parametrize(
    "option", [{"encoding": "hex"}, {"decimal": ";"}, {"delimiter": "ab"}, {"input_format": "xml"}]
)
def test_a_wrong_option_is_refused(pairs, option):
    with pytest.raises(SettingError, match="--" + next(iter(option)).replace("_", "-")):
        pairs(CLEAN, **option)


def test_a_stated_delimiter_is_used(pairs):
    assert pairs(CLEAN.replace(",", ":"), delimiter=":") == RECORDS
    assert ReadOptions(delimiter="tab").delimiter == "\t"


@pytest.mark.parametrize("content", ["", "\n\n", "label,text\n", "labe"])
def test_an_export_of_nothing_has_no_records(pairs, content):
    assert pairs(content) == []


@pytest.mark.parametrize(
    ("end", "label", "finished"),
    [("b,y\n", "b", True), ("b,y\r", "b", True), ("b,y", "b", False), ("b", None, False)],
)
def test_only_a_last_row_without_a_line_end_is_unfinished(write, ingest, end, label, finished):
    _, [first, last] = ingest(write("in.csv", "label,text\na,x\n" + end))
    assert (first.finished, last.label, last.finished) == (True, label, finished)


@pytest.mark.parametrize(
    "content",
    [
        "label,text\na," + "x" * (limits.RECORD_CHARACTERS + 1) + "\n",
        'label,text\na,"' + "line\n" * (limits.RECORD_CHARACTERS // 4),
        "label," + ",".join(f"c{n}" for n in range(limits.ATTRIBUTES + 1)) + "\n"
        "a" + ",1" * (limits.ATTRIBUTES + 1) + "\n",
        "label," + "n" * 501 + "\na,1\n",
        "label,text\n" + "l" * 501 + ",x\n",
    ],
    ids=["record", "open quote", "columns", "column name", "label"],
)
def test_limits_are_enforced(pairs, content):
    with pytest.raises(LimitError, match=r"in\.csv, line 2"):
        pairs(content)


def test_an_endless_line_is_refused_before_it_is_read():
    endless = iter(lambda: "x" * streams.CHUNK, None)
    with pytest.raises(LimitError, match="pipe, line 1"):
        list(streams.Lines(endless, "pipe"))


@pytest.fixture(params=[10, sys.maxsize])
def hosts_field_limit(request):
    before = csv.field_size_limit(request.param)
    yield request.param
    csv.field_size_limit(before)


@pytest.mark.parametrize("delimiter", ",\t")
def test_the_hosts_field_limit_is_neither_used_nor_changed(pairs, hosts_field_limit, delimiter):
    start = f'label{delimiter}text\na{delimiter}"'
    assert pairs(f'{start}{"x" * 200_000}"\n') == [("a", {"text": "x" * 200_000})]

    kilobytes = iter([start.encode(), *[b"line" * 250 + b"\n"] * 20_000])
    [source] = open_sources(["-"], ReadOptions())
    file = OpenFile(source, "pipe", None, kilobytes).expect(Columns().expected())
    with pytest.raises(LimitError, match="pipe, line 2: a field is over 5,000,000"):
        list(delimited.read_csv(file))
    assert len(list(kilobytes)) > 14_000
    assert csv.field_size_limit() == hosts_field_limit


def workbook(merged=(), **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        for cells in merged:
            sheet.merge_cells(cells)
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


@pytest.mark.parametrize("name", ["in.xlsx", "-"])
def test_a_workbook_gives_what_its_cells_show(pairs, name):
    rows = [
        [],
        [None, "Sales"],
        [None, "Label", "size", "code", "day", "ok"],
        [None, 1, 0.1 + 0.2, 7, datetime.date(2024, 1, 31), True],
        [None, 0, 1.234, "007", None, False],
    ]
    content, stated = workbook(notes=[["Read me"]], data=rows), Columns.stated(category="day")
    assert pairs(content, name, stated, decimal=",") == [
        ("1", {"code": "7", "day": "2024-01-31", "ok": "true", "size": "0.3"}),
        ("0", {"code": "007", "ok": "false", "size": "1.234"}),
    ]


def test_a_cell_merged_down_belongs_to_each_row(pairs):
    content = workbook(
        ["A1:B1", "A3:A4"], data=[["Title"], ["label", "x"], ["a", "p"], [None, "q"]]
    )
    assert pairs(content, "in.xlsx") == [("a", {"x": "p"}), ("a", {"x": "q"})]


def test_several_tables_need_a_sheet(pairs):
    content = workbook(May=[["label", "x"], ["a", "p"]], June=[["label", "x"], ["b", "q"]])
    assert pairs(content, "in.xlsx", sheet="june") == [("b", {"x": "q"})]
    with pytest.raises(InputError, match="'May', 'June'; choose one with --sheet"):
        pairs(content, "in.xlsx")
    with pytest.raises(InputError, match="no sheet 'July'"):
        pairs(content, "in.xlsx", sheet="July")


def test_a_fault_in_a_workbook_names_the_row_as_the_sheet_numbers_it(pairs):
    content = workbook(data=[[], [], ["label", "x"], ["a", "many"]])
    with pytest.raises(InputError, match="sheet 'data', row 4, column 'x': 'many' is not a number"):
        pairs(content, "in.xlsx", Columns.stated(number=["x"]))
    with pytest.raises(InputError, match="cannot be read as a workbook"):
        pairs(content[:200], "in.xlsx")
