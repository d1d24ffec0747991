"""Roles, inference and numbers."""

import json

import pytest

from nbstore.errors import InputError, LimitError, SettingError
from nbstore.reading import Columns, id_spellings, layout, rows
from nbstore.wording import speaking


def column(cells, name="x", delimiter="\t"):
    return f"label{delimiter}{name}\n" + "".join(f"a{delimiter}{cell}\n" for cell in cells)


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        ([*range(10)] * 2, "category"),
        ([7] * 21, "category"),
        ([7, 7], "number"),
        ([25, 31, 47, 25], "number"),
        (range(11), "number"),
        ([1, 2.5], "number"),
        (["1.5", "NA", "null", "?", ""], "number"),
        (["1,5", "2,5"], "number"),
        (["007", *range(20)], "category"),
        (["NA", "EU"], "category"),
        (["A/5", "PC 17", 1.5, 2.5, 3.5], "category"),
        (["1.2.3", "10.4.1", "10.0.0.1"], "category"),
        (["GROCERCO 0141", "RAILCO 9921"], "text"),
        ([f"GROCERCO {n % 150}" for n in range(900)], "text"),
        (["New York", "Los Angeles"] * 2, "category"),
        (["none of the above", "all of the above"] * 5, "category"),
        (["win a big prize", "lunch at noon?"], "text"),
        (["速度也太慢了，两个半小时才送到", "味道不错，下次再来"], "text"),
        (["5%", "10%", "20%"], "category"),
        (["$1-$5", "$5-$9"], "category"),
        (["R1", "R2", "(3)"], "category"),
        ([*range(1, 13), "K", "K"], "category"),
        ([*range(1, 23), "X", "Y"], "category"),
        (["1.5 TSI", "2.0 TDI"] * 2, "category"),
        ([f"{n}A" for n in range(20)], "category"),
        (["", "?"], None),
    ],
)
def test_kinds_are_inferred(write, ingest, cells, kind):
    content = "label\ty\tx\n" + "".join(f"a\tb\t{cell}\n" for cell in cells)
    columns, _ = ingest(write("in.tsv", content))
    assert columns.kinds.get("x") == kind
    assert ("x" in columns.inferred) == bool(kind)


@pytest.mark.parametrize(
    ("name", "step", "ignored"),
    [
        ("ID", 1, True),
        ("user_id", 70, True),
        ("PassengerId", 1, True),
        ("Unnamed: 0.1", 1, True),
        ("paid", 70, False),
    ],
)
def test_a_column_that_numbers_the_rows_is_not_learned(write, ingest, name, step, ignored):
    content = f"{name},x,label\n" + "".join(f"{n * step},p,a\n" for n in range(20))
    columns, records = ingest(write("in.csv", content))
    assert columns.ignored == ((name.lower(),) if ignored else ())
    assert records[0].id is None


def test_beside_a_text_other_columns_are_used_only_if_named(write, ingest):
    path = write("in.csv", "label,text,stars,town\na,good,5,Bath\n")
    columns, [record] = ingest(path, Columns.stated(category=["Town"]))
    assert record.values == {"text": "good", "town": "Bath"}
    assert ingest(path, stored=columns) == (columns, [record])


def test_stored_roles_serve_later_files(write, ingest):
    stated = Columns.stated(label="Class", id="key", weight="n", ignore=["note"], missing=["-"])
    first = write("first.csv", "class,key,n,note,x,y\na, k1 ,3,hi,p,-\n")
    stored, [record] = ingest(first, stated)
    assert (record.label, record.id, record.weight, record.values) == ("a", "k1", 3, {"x": "p"})
    assert Columns.from_json(json.loads(json.dumps(stored.to_json()))) == stored

    columns, [record] = ingest(write("later.csv", "class,note,y\nb,ho,1.5\n"), stored=stored)
    assert (record.id, record.weight, record.values) == (None, 1, {"y": "1.5"})
    assert columns.kinds == {"x": "category", "y": "number"}


def test_a_label_for_all_overrules_the_column(pairs):
    assert pairs("label,x\na,p\n,q\n", label=" b ") == [("b", {"x": "p"}), ("b", {"x": "q"})]


def test_roles_merge():
    inferred = Columns(kinds={"x": "category"}, inferred=("x",), numerals=("x",))
    stated = Columns.stated(category=["x"])
    assert Columns.from_json({}) == Columns()
    assert inferred.merged(inferred) == inferred
    assert inferred.merged(stated) == stated.merged(inferred) == stated
    ignoring = stated.merged(Columns.stated(ignore=["x"]))
    assert (ignoring.attribute("x"), ignoring.merged(stated).attribute(" X")) == (None, "x")
    with pytest.raises(SettingError, match="holds 'x' as category, so it cannot be number"):
        inferred.merged(Columns.stated(number=["x"]))
    with pytest.raises(SettingError, match="both the model's label and"):
        inferred.merged(Columns.stated(label="x"))
    with pytest.raises(SettingError, match="both --text and --ignore"):
        Columns.stated(text=["x"], ignore=["X"])


@pytest.mark.parametrize(
    ("cells", "options", "numbers"),
    [
        (["1.234", "-2e3", "+.5"], {}, [1.234, -2000, 0.5]),
        (["1,234", "2.5"], {}, [1234, 2.5]),
        (["1,234", "2,5"], {}, [1.234, 2.5]),
        (["1.234", "2,5"], {}, [1234, 2.5]),
        (["1,234"], {"decimal": ","}, [1.234]),
        (["1.234"], {"decimal": ","}, [1234]),
        (["1\xa0234,5", "0,125"], {}, [1234.5, 0.125]),
        (["1'234.5", "12,34,567", "−１２．５"], {}, [1234.5, 1234567, -12.5]),
    ],
)
def test_numbers_are_read_as_written(pairs, cells, options, numbers):
    assert [float(values["x"]) for _, values in pairs(column(cells), **options)] == numbers


def test_another_column_can_show_the_decimal_mark(pairs):
    assert pairs("label\tn\tx\na\t1.500\t2,5\n") == [("a", {"n": "1500", "x": "2.5"})]


def test_categories_that_are_spelled_two_ways_by_programs_agree(pairs):
    found = pairs(column(["007", "7", "7.0", "TRUE", "true"]))
    assert [values["x"] for _, values in found] == ["007", "7", "7", "true", "true"]


NUMBER = Columns.stated(number=["x"])


@pytest.mark.parametrize(
    ("content", "stated", "message"),
    [
        (column(["1,234"]), None, "line 2, column 'x': '1,234' may be 1234 or 1.234.*--decimal"),
        (column(["1.234"], delimiter=";"), None, "may be 1.234 or 1234"),
        (column(["1.5", "2,5"]), None, "line 3.*does not fit the decimal point"),
        (column([1.5, "about 2", 3.5]), None, "line 3, column 'x': 'about 2' is among numbers"),
        (column(["$1,234.50", "($3.25)"]), None, "line 2, column 'x': .* an amount; give --number"),
        (column(["1.234,50\xa0€", "-3,25\xa0€"]), None, "looks like an amount"),
        (column([f"{n}%" for n in range(11)]), None, "'0%' is a number with a unit"),
        (column(["2.5 kg", "NA", "3 kg"]), None, "'2.5 kg' is a number with a unit"),
        (column([*range(11), *["-"] * 20]), None, "line 13, column 'x': '-' is among numbers"),
        (column([1.5, "(2.5)", "3.5-"]), None, r"line 3, column 'x': '\(2.5\)' looks like an"),
        (column(["red", "Red"]), None, "line 3, column 'x': 'Red' is almost 'red'"),
        (column(["inf"]), NUMBER, "'inf' is not a number"),
        (column(["1_000"]), NUMBER, "'1_000' is not a number"),
        (column(["10²"]), NUMBER, "'10²' is not a number"),
        (column(["p"], "y"), NUMBER, "no column 'x'; its columns are 'label', 'y'"),
        ("label,y,x\na,p,1.5\n", Columns.stated(weight="x"), "'1.5' is not a weight"),
        ("label,y,x\na,p,-1\n", Columns.stated(weight="x"), "'-1' is not a weight"),
        ("label,y,x\na,p,\n", Columns.stated(weight="x"), "'' is not a weight"),
        ("label,y,x\na,p,1\na,p,\n", Columns.stated(id="x"), "line 3, column 'x': the id is empty"),
    ],
)
def test_a_doubtful_cell_is_named(pairs, content, stated, message):
    with pytest.raises(InputError, match=message):
        pairs(content, stated=stated)


def test_huge_numbers_and_weights_are_refused(pairs):
    with pytest.raises(LimitError, match="'1e60' is too large"):
        pairs(column(["1e60"]), stated=NUMBER)
    with pytest.raises(LimitError, match="too heavy"):
        pairs("label,y,x\na,p,1e13\n", stated=Columns.stated(weight="x"))


def test_an_inferred_category_that_gets_many_numbers_is_noted(write, ingest, notes):
    columns, _ = ingest(write("first.tsv", column([1, 2, 1, 2])))
    assert len(ingest(write("later.tsv", column(range(11))), stored=columns)[1]) == 11
    assert "'x' was taken for a category" in notes.pop()
    ingest("later.tsv", Columns.stated(category="x"), columns)
    assert not notes


def test_a_column_that_fills_only_after_the_sample_is_not_dropped(pairs, monkeypatch):
    monkeypatch.setattr(rows, "SAMPLE_ROWS", 2)
    with pytest.raises(InputError, match="line 4, column 'y': this column has no value in the"):
        pairs("label,x,y\na,p,\na,p,\na,p,q\n")


def test_a_file_that_shares_no_column_with_the_model_is_refused(write, ingest):
    with pytest.raises(InputError, match="columns 'label', 'body', but the model reads 'text'"):
        ingest(write("in.csv", "label,body\na,hi\n"), stored=Columns.stated(text=["text"]))


@pytest.mark.parametrize(
    ("name", "count", "numbers", "others"),
    [
        ("tables/adult/train.csv", 32_561, 6, {"category"}),
        ("tables/iris/train.csv", 120, 4, set()),
        ("tables/mushroom/train.csv", 6_499, 0, {"category"}),
        ("tables/votes/train.csv", 348, 0, {"category"}),
        ("text/20news/test.csv.gz", 7_532, 0, {"text"}),
        ("text/sms/train.csv", 4_459, 0, {"text"}),
        ("text/waimai/train.csv", 9_589, 0, {"text"}),
    ],
)
def test_real_data_is_read_whole(data, ingest, name, count, numbers, others):
    columns, records = ingest(data / name)
    kinds = list(columns.kinds.values())
    assert sum(record.label is not None for record in records) == count
    assert (kinds.count("number"), set(kinds) - {"number"}) == (numbers, others)


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["($12.50)", "$900.00", "-£1,200.00", "£-3", "$.50"], [-12.5, 900, -1200, -3, 0.5]),
        (["10.50-", "11.50", "12.50+", "(1,234.00)"], [-10.5, 11.5, 12.5, -1234]),
        (["10.50 DR", "901.00 CR", "$5.00 Dr"], [-10.5, 901, -5]),
        (["1.234\xa0€", "−3,25 €", "12,5- EUR", "7,5 zł"], [1234, -3.25, -12.5, 7.5]),
        (["USD 1.50", "CHF 1'234.50", "Rs. 12,34,567", "R$ 4.5"], [1.5, 1234.5, 1234567, 4.5]),
    ],
)
def test_amounts_are_numbers_with_their_signs_and_never_categories(pairs, cells, numbers):
    assert [float(values["x"]) for _, values in pairs(column(cells), stated=NUMBER)] == numbers
    with pytest.raises(InputError, match="looks like an amount; give --number x or --category"):
        pairs(column(cells))


@pytest.mark.parametrize(
    "cell", ["$1.5M", "12K", "12 kg", "about $5", "$5 or $6", "-5 DR", "(-5)", "5-6", "$1,2,3"]
)
def test_what_is_not_clearly_an_amount_is_refused(pairs, cell):
    with pytest.raises(InputError, match="is not a number"):
        pairs(column([cell]), stated=NUMBER)


def test_many_measurements_are_read_as_few_are(pairs, monkeypatch):
    cells = [*(f"{n}.5" for n in range(40)), "1 234.5", "NA", " 7", "1e3", "-.5"] * 3
    few = pairs(column(cells), stated=NUMBER)
    monkeypatch.setattr(layout, "_REMEMBERED_CELLS", 4)
    assert pairs(column(cells), stated=NUMBER) == few
    with pytest.raises(InputError, match="line 42, column 'x': '1 2' is not a number"):
        pairs(column([*cells[:40], "1 2"]), stated=NUMBER)


@pytest.mark.parametrize(
    "date",
    [
        *("2025-01-02", "2025/1/2", "2025-01-02T10:30:00.5+01:00", "2025-01-02 10:30 UTC"),
        *("1/2/25", "02.01.2025", "2. 1. 2025", "2-Jan-25", "2 January 2025", "Jan 2nd, 2025"),
        *("1/2/2025 3:04 PM", "Thu, 02 Jan 2025 10:30:00 +0100", "2025年1月2日", "10:30:00"),
    ],
)
def test_a_column_of_dates_is_left_out_with_a_note(pairs, notes, date):
    content = f"label\tpayee\tday\na\tShop\t{date}\n"
    assert pairs(content) == [("a", {"payee": "Shop"})]
    assert "Left out 'day'" in notes.pop()
    assert pairs(content, stated=Columns.stated(category="day"))[0][1]["day"] == date


def test_a_column_beside_text_is_named_or_used(pairs, notes):
    content = "account,text,label\nHome,transfer,a\n"
    assert pairs(content) == [("a", {"text": "transfer"})]
    assert "Left out 'account'" in notes.pop()
    found = pairs(content, stated=Columns.stated(infer_rest=True))
    assert found == [("a", {"account": "Home", "text": "transfer"})]
    pairs(content, stated=Columns.stated(ignore="account"))
    pairs("id,text,label\n1,transfer,a\n")
    assert not notes


@pytest.mark.parametrize(
    ("caller", "advice"),
    [
        ("cli", "--number 'net sum'"),
        ("python", "Columns.stated(number='net sum')"),
        ("http", '"number": "net sum"'),
    ],
)
def test_advice_is_in_the_callers_words(pairs, caller, advice):
    with speaking(caller), pytest.raises(InputError) as refusal:
        pairs(column(["$1.50"], "net sum"))
    assert advice in str(refusal.value)


def test_the_parts_of_an_id_are_told_apart(write, ingest, notes):
    parts = [("a,b", "c"), ("a", "b,c"), ('"a', 'b"'), ("a", "b"), ("", "a"), ("a", ""), ("7", "x")]
    content = "p\tq\tlabel\ttext\n" + "".join(f"{p}\t{q}\ta\tx\n" for p, q in parts)
    content = content.replace('"a\tb"', '"""a"\t"b"""').replace("7", "7.0")
    columns, records = ingest(write("in.tsv", content), Columns.stated(id=["P", "q"]))
    assert "Used 'p', 'q' only for the id" in notes.pop()
    ids = [record.id for record in records]
    assert ids == ['"a,b",c', 'a,"b,c"', '"""a","b"""', "a,b", ",a", "a,", "7,x"]
    assert [id_spellings(each) for each in parts] == [[id] for id in ids]
    assert all(id_spellings(id)[0] == id for id in ids)
    assert "7,x" in id_spellings('7.0, "x"')

    stored = Columns.from_json(json.loads(json.dumps(columns.to_json())))
    assert ingest("in.tsv", Columns.stated(id=["q", "p"]), stored) == (columns, records)
    assert Columns.stated(id=["p"]).to_json()["id"] == "p"
    with pytest.raises(InputError, match="the id needs the columns 'p', 'q'"):
        ingest(write("in.csv", "p,label,text\n1,a,x\n"), stored=stored)
    with pytest.raises(InputError, match="line 2: the id is empty"):
        ingest(write("in.csv", "p,q,label,text\n,,a,x\n"), stored=stored)


@pytest.mark.parametrize("name", ["in.csv", "-"])
@pytest.mark.parametrize("line", [2, 40])
def test_a_bad_row_that_is_met_while_looking_ahead_is_still_refused(pairs, name, line):
    """`1.234` makes the column look ahead for its decimal mark."""
    rows = {line: "a,word,1.234\n", 500: "a,b,c,d\n"}
    content = "label,text,x\n" + "".join(rows.get(n, "a,word,1\n") for n in range(2, 1000))
    with pytest.raises(InputError, match=r"^[^:]*line 500: the row has 4 fields"):
        pairs(content, name, Columns.stated(text="text", number="x"))
