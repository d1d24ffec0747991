"""Labels, ids and categories that a data frame or a spreadsheet took for numbers."""

import io
from itertools import permutations

import openpyxl
import pytest

from nbstore.errors import InputError
from nbstore.reading import Columns, Example, given_label, memory_source, query_values, read_records
from nbstore.records import Record

KEYED = Columns.stated(id="key")
CATEGORY = Columns.stated(category=["x"])


def table(cells, delimiter="\t"):
    """Each cell as a label, an id and an attribute."""
    rows = [("label", "key", "x"), *((cell,) * 3 for cell in cells)]
    return "".join(delimiter.join(row) + "\n" for row in rows)


def workbook(cells):
    book = openpyxl.Workbook()
    for row in [("label", "key", "x"), *((cell,) * 3 for cell in cells)]:
        book.active.append(row)
    book.save(content := io.BytesIO())
    return content.getvalue()


SAVED = {
    "clean.csv": table(["0", "1", "-20"], ","),
    "pandas.csv": table(["-0.0", "1.0", "-20.0"], ","),
    "german.csv": table(["0,0", "1,00", "-20,0"], ";"),
    "joined.tsv": table(["0.0", " 1.00 ", "-20"]),
    "cells.xlsx": workbook(["0.0", 1.0, -20]),
    "mixed.jsonl": "".join(
        f'{{"label": {cell}, "key": {cell}, "x": {cell}}}\n' for cell in ('"0.0"', "1.0", "-20.00")
    ),
}


@pytest.mark.parametrize("name", SAVED)
def test_whole_numbers_are_read_as_in_the_clean_file(write, ingest, name):
    _, records = ingest(write(name, SAVED[name]), KEYED.merged(CATEGORY))
    assert records == [Record({"x": n}, n, n) for n in ("0", "1", "-20")]


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (["2", "4", ""] * 2, "category"),
        (["2.0", "4.0", ""] * 2, "category"),
        (["2.0", "4.0", "NaN"] * 2, "category"),
        (["2.0", "4.0"] * 11, "category"),
        (["2.0", "4.0"] * 2, "number"),
        (["2.00", "4.00", ""] * 2, "number"),
    ],
)
def test_a_fraction_of_zero_shows_a_measurement_unless_a_data_frame_explains_it(
    write, ingest, cells, kind
):
    content = "x,label\n" + "".join(f"{cell},a\n" for cell in cells)
    assert ingest(write("in.csv", content))[0].kinds == {"x": kind}


def test_two_spellings_of_a_number_in_one_file_are_not_merged(write, ingest, queries):
    with pytest.raises(InputError, match=r"line 3.* '250' and '250.0' are one number"):
        ingest(write("in.csv", "label,text\n250,x\n250.0,y\n"))
    ids = ["1", "1.0", "1.1"]
    content = "key,label,text\n" + "".join(f"{key},a,x\n" for key in ids)
    columns, records = ingest(write("in.csv", content), KEYED)
    assert [record.id for record in records] == ids
    assert [query.record.id for query in queries("in.csv", columns)] == ids


def test_codes_and_versions_stay_apart(write, ingest):
    cells = ["7", "007", "007.0", "70", "3.1", "3.10", "3.0.0", "v3.0", "7,000", "7e0"]
    _, records = ingest(write("in.tsv", table(cells)), KEYED.merged(CATEGORY))
    assert records == [Record({"x": cell}, cell, cell) for cell in cells]


@pytest.mark.parametrize("delimiter", ";\t")
def test_a_category_is_asked_for_as_its_file_spells_it(pairs, delimiter):
    cells = ["1.000", "2,000", "2,5", "3,10", "4,0"]
    found = [values for _, values in pairs(table(cells, delimiter), stated=KEYED.merged(CATEGORY))]
    assert found == [{"x": value} for value in ("1.000", "2,000", "2.5", "3.10", "4")]
    assert found == [query_values({"x": cell}, CATEGORY) for cell in cells]


def test_fasttext_labels(pairs):
    found = pairs("__label__1.0 a\n__label__1 b\n", "in.txt")
    assert [label for label, _ in found] == ["1", "1"]


@pytest.mark.parametrize("order", [1, -1])
def test_from_python_a_number_is_whole_and_a_string_is_as_given(order):
    items = [Example({"x": "p"}, name, name) for name in (1.0, "1.0")[::order]]
    found = [(each.label, each.id) for each in read_records(memory_source(items), CATEGORY)]
    assert found == [("1", "1"), ("1.0", "1.0")][::order]


@pytest.mark.parametrize(("stated", "written"), [("-9", "-9.0"), ("-9", "-9,00"), ("-9.0", "-9")])
def test_a_missing_value_is_missing_however_it_is_written(pairs, stated, written):
    content = f"label;c;n\n{written};1;1\na;{written};{written}\na;1;2\n"
    found = pairs(content, stated=Columns.stated(number=["n"], missing=[stated]))
    assert found == [(None, {}), ("a", {}), ("a", {"c": "1", "n": "2"})]


def test_row_numbers_with_a_point_are_not_learned(write, ingest):
    content = "row,x,label\n" + "".join(f"{n}.0,p,a\n" for n in range(20))
    assert ingest(write("in.csv", content))[0].ignored == ("row",)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("excel.csv", table(["1,23457E+11"], ";")),
        ("pandas.csv", table(["1.2345678901234568e+17"], ",")),
        ("cells.xlsx", workbook([123456789012345678])),
    ],
    ids=range(3),
)
def test_an_id_that_was_rounded_is_refused(pairs, name, content):
    with pytest.raises(InputError, match=r"2, column 'key': the id '1.*has lost its last digits"):
        pairs(content, name, KEYED)


@pytest.mark.parametrize("labels", [["1", "NA"], ["NA", "1.0"], ["TRUE", "NA"]])
def test_na_beside_labels_that_are_numbers_is_not_made_a_class(pairs, labels):
    content = "label,text\n" + "".join(f"{label},x\n" for label in labels)
    with pytest.raises(InputError, match=r"line 3, column 'label': .*'NA'.*--missing NA"):
        pairs(content)
    assert (None, {}) in pairs(content, stated=Columns.stated(missing=["NA"]))


@pytest.mark.parametrize("labels", [*permutations(["NA", "EU", "1"])], ids="-".join)
def test_na_beside_words_is_a_label(pairs, labels):
    content = "label,text\n" + "".join(f"{label},x\n" for label in labels)
    assert tuple(label for label, _ in pairs(content)) == labels


@pytest.mark.parametrize(
    ("typed", "known", "meant"),
    [
        (7.0, [], "7"),
        (" 7.0 ", [], "7.0"),
        ("7.0", ["7"], "7"),
        ("7", ["7.0"], "7.0"),
        ("7.0", ["7", "7.0"], "7.0"),
        ("3.10", ["3.1"], "3.10"),
    ],
)
def test_a_typed_label_finds_its_class(typed, known, meant):
    assert given_label(typed, known) == meant
