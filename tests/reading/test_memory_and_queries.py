"""Records and queries from Python, and queries from files."""

import random
from decimal import Decimal
from itertools import count, islice

import numpy as np
import pandas as pd
import pytest

from nbstore import limits
from nbstore.errors import InputError, LimitError
from nbstore.reading import (
    Columns,
    Example,
    infer_columns,
    memory_source,
    query_values,
    read_records,
)
from nbstore.records import Record

TEXT = Columns.stated(text=["text"])
TABLE = Columns.stated(category=["colour"], number=["size"])


def records(items, stored=None, stated=None):
    source = memory_source(items)
    return read_records(source, infer_columns(source, stated or Columns(), stored or Columns()))


def test_pairs_are_cleaned_alike_the_first_time_and_later():
    items = [(" e\u0301\0x ", " a "), ("b\r\nc", "a"), ("", "a"), ("x", None)]
    expected = [
        Record({"text": "é x"}, "a"),
        Record({"text": "b\nc"}, "a"),
        Record({}, "a"),
        Record({}),
    ]
    assert list(records(items * 2)) == expected * 2


def test_an_endless_iterable_streams():
    endless = (({"x": n}, n % 2) for n in count())
    assert list(islice(records(endless), 2)) == [Record({"x": "0"}, "0"), Record({"x": "1"}, "1")]


def test_values_of_any_scalar_type():
    values = {
        "a": 1.234,
        "b": Decimal("2.50"),
        "c": np.float32(0.1),
        "d": np.int64(7),
        "e": np.True_,
        "f": None,
        "g": float("nan"),
    }
    [record] = records([Example(values, np.int64(1), id=5, weight=3)])
    assert record == Record(
        {"a": "1.234", "b": "2.50", "c": "0.1", "d": "7", "e": "true"}, "1", "5", 3
    )


def test_numpy_times_arrays_and_masks():
    values = {
        "a": np.datetime64("2024-01-31T12:00", "ns"),
        "b": np.array(["p", "q"]),
        "c": np.ma.masked,
        "d": np.datetime64("NaT", "ns"),
    }
    [record] = records([(values, np.array([1.0]))], stated=Columns.stated(category="a"))
    assert record == Record({"a": "2024-01-31 12:00:00", "b": "p, q"}, "1")


@pytest.mark.parametrize("gap", [None, float("nan"), np.float32("nan"), pd.NA, pd.NaT])
def test_a_gap_in_a_column_of_texts_is_an_empty_text(gap):
    assert list(records([(gap, "a")])) == [Record({}, "a")]
    assert query_values(gap, TEXT) == {}


def test_a_row_of_a_data_frame_is_a_mapping():
    row = pd.DataFrame({"colour": pd.cut([3], [0, 5]), "size": [2.5]}).iloc[0]
    assert query_values(row, TABLE) == {"colour": "(0, 5]", "size": "2.5"}
    assert list(records([(row, "a")])) == [Record({"colour": "(0, 5]", "size": "2.5"}, "a")]


def test_a_whole_data_frame_is_refused_with_what_to_give(store):
    frame = pd.DataFrame({"text": ["red"], "label": ["a"]})
    with pytest.raises(InputError, match=r"zip\(df\.text, df\.label\)"):
        records(frame)
    with pytest.raises(InputError, match="to_dict"):
        query_values(frame, TEXT)
    with pytest.raises(InputError, match="to_dict"):
        store.classifier().classify_many(frame)


def test_a_text_goes_to_the_only_text_attribute():
    stored = Columns.stated(text=["review"], number=["stars"])
    assert list(records([("good", "a")], stored, stored)) == [Record({"review": "good"}, "a")]
    assert query_values("good", stored) == {"review": "good"}


@pytest.mark.parametrize(
    ("item", "message"),
    [
        ("ab", "Item 2: this is not a pair"),
        (("x", "a", 1), "Item 2: this is not a pair"),
        ((b"x", "a"), "Item 2: a value of type bytes is neither a text nor a mapping"),
        ((["x", "y"], "a"), "Item 2: a value of type list is neither"),
        (("x", ["a", "b"]), "Item 2: 'a, b' is a list"),
        (Example("x", "a", id=" "), "Item 2: the id is empty"),
        (Example("x", "a", weight=0.5), "Item 2: '0.5' is not a weight"),
        (({"size": float("inf")}, "a"), "Item 2, column 'size': 'inf' is not a number"),
        (("x" * (limits.RECORD_CHARACTERS + 1), "a"), "Item 2: the record is over"),
    ],
    ids=range(9),
)
def test_a_bad_item_is_named(item, message):
    with pytest.raises(InputError, match=message):
        list(records([("x", "a"), item], TEXT.merged(TABLE)))


def test_one_query():
    assert query_values(" e\u0301\r\nx", TEXT) == {"text": "é\nx"}
    assert query_values("", TEXT) == {}
    query = {"Size": "2,5", " COLOUR ": " red ", "other": 1}
    assert query_values(query, TABLE) == {"colour": "red", "size": "2.5"}
    assert query_values({"size": None, "colour": 2.0}, TABLE) == {"colour": "2"}


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("red", "--set NAME=VALUE"),
        ({"color": "red"}, "knows none of 'color'; use its attributes: 'colour', 'size'"),
        ({"size": "1,234"}, "'1,234' can be read in two ways; enter 'size'"),
        (7, "type int is neither a text nor a mapping"),
    ],
)
def test_a_bad_query_is_explained(query, message):
    with pytest.raises(InputError, match=message):
        query_values(query, TABLE)


def test_a_huge_query_is_refused():
    with pytest.raises(LimitError):
        query_values("x" * (limits.RECORD_CHARACTERS + 1), TEXT)


@pytest.mark.parametrize("name", ["in.txt", "-"])
def test_each_line_is_a_query(write, queries, name):
    found = queries(write(name, "one, two\n\nthree"), TEXT)
    assert [query.record.values for query in found] == [{"text": "one, two"}, {}, {"text": "three"}]
    assert [query.cells["text"] for query in found] == ["one, two", "", "three"]


@pytest.mark.parametrize("name", ["in.csv", "-"])
def test_rows_keep_their_id_and_cells(write, queries, name):
    [query] = queries(write(name, "ID;Size;Note\n7;2,5;hi\n"), TABLE)
    assert query.record == Record({"size": "2.5"}, id="7")
    assert query.cells == {"ID": "7", "Size": "2,5", "Note": "hi"}


def test_columns_of_one_name_are_all_echoed(write, queries):
    [query] = queries(write("in.csv", "text,note,note\nhi,p,q\n"), TEXT)
    assert query.cells == {"text": "hi", "note": "p", "note.1": "q"}


def test_an_empty_text_in_a_lone_column_is_a_query(write, queries):
    found = queries(write("in.csv", 'text\na\n""\n\ntext\n'), TEXT)
    assert [query.record.values for query in found] == [{"text": "a"}, {}, {"text": "text"}]


def test_documents_echo_their_path(write, queries):
    write("inbox/a.txt", "hello")
    [query] = queries("inbox", TEXT)
    assert (query.record.values, query.cells) == ({"text": "hello"}, {"source": "inbox/a.txt"})
    assert query.record.id.startswith("a.txt#")


def test_input_must_share_a_column_with_the_model(write, queries):
    with pytest.raises(InputError, match="columns 'x', 'y', but the model reads 'colour', 'size'"):
        queries(write("in.csv", "x,y\n1,2\n"), TABLE)
    with pytest.raises(InputError, match="is plain text, but the model reads"):
        queries(write("in.txt", "red\n"), TABLE)


def test_every_row_and_column_of_a_table_of_queries_is_echoed(write, queries):
    found = queries(write("in.csv", "text,note,note,note.1\n---,-,-,-\nhi,a,b,c\n"), TEXT)
    assert [query.cells["text"] for query in found] == ["---", "hi"]
    assert found[1].cells == {"text": "hi", "note": "a", "note.2": "b", "note.1": "c"}


@pytest.mark.parametrize("label_required", [True, False])
def test_pairs_of_strings_are_read_as_the_same_examples_are(label_required):
    def read(items):
        source = memory_source(iter(items))
        columns = infer_columns(source, Columns(), Columns())
        records = read_records(source, columns, label_required=label_required)
        return [(record, record.place) for record in records]

    chance = random.Random(0)
    texts = ["plain", " a\r\nb\0 ", "e\u0301", "", "?"] * 3 + [None, {"text": "keyed"}]
    labels = ["a", " b\xa0c", "", "?", "1.0"] * 3 + [None, 2, "long" * 30]
    for _ in range(100):
        pairs = [(chance.choice(texts[:5]), "a")]
        pairs += [(chance.choice(texts), chance.choice(labels)) for _ in range(8)]
        assert read(pairs) == read([Example(*pair) for pair in pairs])


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("amount", [1200] * 6 + [35, 61] * 3, "number"),
        ("grade", [0, 45, 85] * 40, "category"),
        ("year", [2023, 2024] * 6, "category"),
        ("subject", ["hello"], "text"),
        ("title", ["Mr", "Ms", "Mr"], "category"),
        ("colour", ["red"], "category"),
    ],
)
def test_a_few_lessons_do_not_fix_a_category_that_later_values_would_miss(name, values, kind):
    source = memory_source([({name: value}, "a") for value in values])
    assert infer_columns(source, Columns(), Columns()).kinds == {name: kind}


def test_nothing_is_read_past_a_bad_item_that_was_met_while_looking_ahead():
    items = ["no pair", ("after it", "a")]
    records = read_records(memory_source(items), Columns.stated(text="text"))
    with pytest.raises(InputError, match="Item 1: this is not a pair"):
        next(records)
