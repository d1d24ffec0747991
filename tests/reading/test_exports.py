"""Files as survey tools, annotation tools and other programs export them."""

import errno
import io
import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import nbstore
from nbstore.cli.app import run
from nbstore.errors import Error, InputError, SettingError
from nbstore.reading import Columns, ReadOptions

QUALTRICS = """\
StartDate,Duration (in seconds),ResponseId,Q1,Q2
Start Date,Duration (in seconds),Response ID,Would you come again?,Tell us why
"{""ImportId"":""startDate""}","{""ImportId"":""duration""}","{""ImportId"":""_recordId""}",\
"{""ImportId"":""QID1""}","{""ImportId"":""QID2_TEXT""}"
2025-03-01 09:00:00,41,R_aaa1,Yes,The staff were kind and quick
2025-03-01 10:10:00,95,R_aaa2,No,We waited an hour for cold soup
2025-03-02 11:20:00,63,R_aaa3,Yes,Lovely bread and a quiet room
"""
SURVEY_MONKEY = """\
RespondentID,Would you come again?,Which did you order?,,,Area
,Response,Soup,Bread,Cake,Response
3200000101,Yes,,Bread,Cake,North
3200000257,No,Soup,,,South
3200000311,Yes,,Bread,,North
3200000468,No,Soup,,Cake,South
"""
AGAIN = "Would you come again?"


def only_columns(table, *positions):
    rows = (line.split(",") for line in table.splitlines())
    return "".join(",".join(row[at] for at in positions) + "\n" for row in rows)


@pytest.mark.parametrize("title", ["", "Spring survey\n\n"])
@pytest.mark.parametrize(
    ("content", "roles", "height", "labels"),
    [
        (QUALTRICS, {"label": "q1", "text": "q2"}, 3, "Yes No Yes"),
        (QUALTRICS, {"label": "q1"}, 3, "Yes No Yes"),
        (QUALTRICS, {"label": AGAIN, "text": "Tell us why"}, 3, "Yes No Yes"),
        (only_columns(QUALTRICS, 3, 4), {"label": "q1", "text": "q2"}, 3, "Yes No Yes"),
        (QUALTRICS.replace("\n", ",\n"), {"label": "q1", "text": "q2"}, 3, "Yes No Yes"),
        (SURVEY_MONKEY, {"label": AGAIN}, 2, "Yes No Yes No"),
        (only_columns(SURVEY_MONKEY, 0, 1, 5), {"label": AGAIN}, 2, "Yes No Yes No"),
    ],
    ids=range(7),
)
def test_a_header_of_several_rows(pairs, title, content, roles, height, labels):
    stated = Columns.stated(**roles)
    for skip in (False, True):
        with pytest.raises(InputError, match=f"several rows; give --header-rows {height} or"):
            pairs(title + content, stated=stated, skip_bad_rows=skip)
    for times in (1, 2):  # Twice is two exports joined end to end.
        found = pairs(title + content * times, stated=stated, header_rows=height)
        assert [label for label, _ in found] == labels.split() * times


def test_columns_under_one_name_add_their_own(pairs):
    stated = Columns.stated(label=AGAIN, ignore="respondentid")
    assert pairs(SURVEY_MONKEY, stated=stated, header_rows=2)[0][1] == {
        "area": "North",
        "which did you order?.bread": "Bread",
        "which did you order?.cake": "Cake",
    }


def test_a_row_that_only_looks_like_a_header_can_be_vouched_for(pairs):
    stated = Columns.stated(label="q1", text="q2")
    assert len(pairs(QUALTRICS, stated=stated, header_rows=1)) == 5
    for options in ({"header_rows": 0}, {"header_rows": 2, "no_header": True}):
        with pytest.raises(SettingError, match="--header-rows"):
            ReadOptions(**options)


@pytest.mark.parametrize("first", ["a,5more,?", "a,,", "a,n/a,7", "c,unknown,7", ",years,metres"])
def test_an_odd_first_row_is_no_header(pairs, first):
    content = f"label,x,y\n{first}\n" + "a,1,2\nb,2,3\n" * 3
    assert len(pairs(content, stated=Columns.stated(category=["x", "y"]))) == 7


def lines_of(*objects):
    return "".join(json.dumps(each) + "\n" for each in objects)


PRODIGY = lines_of(
    {"text": "explain the setup", "label": "DOCS", "_task_hash": 21, "answer": "accept"},
    {"text": "crash on start", "label": "DOCS", "_task_hash": 22, "answer": "reject"},
    {"text": "asdf", "label": "DOCS", "_task_hash": 24, "answer": "ignore"},
)


@pytest.mark.parametrize("text", [(), "text"])
def test_rejected_rows_are_not_learned_unasked(pairs, notes, text):
    with pytest.raises(InputError, match=r"--where answer=accept, or all with --ignore answer"):
        pairs(PRODIGY, "in.jsonl", Columns.stated(text=text), skip_bad_rows=True)
    accepted = Columns.stated(text=text, where={"Answer": "accept"})
    assert pairs(PRODIGY, "in.jsonl", accepted) == [("DOCS", {"text": "explain the setup"})]
    assert "--where left out 2 of the rows in in.jsonl." in notes
    assert len(pairs(PRODIGY, "in.jsonl", Columns.stated(text=text, ignore="answer"))) == 3


def test_a_column_that_only_sometimes_says_reject_is_no_verdict(pairs):
    assert len(pairs("text,label,step\np,a,reject\nq,b,escalate\n")) == 2


@pytest.mark.parametrize(
    ("where", "kept"),
    [
        ({"year": 2024}, "pq"),
        ({"year": [2024, "2025"]}, "pqr"),
        ({"year": 2024, "ok": True}, "p"),
        ({"ok": ""}, "s"),
        ({"label": "b"}, "qs"),
    ],
)
def test_a_row_needs_one_value_of_each_column(pairs, where, kept):
    content = "label,x,year,ok\na,p,2024,TRUE\nb,q,2024.0,FALSE\na,r,2025,true\nb,s,oops,\n"
    found = pairs(content, stated=Columns.stated(where=where, category="x", ignore="year"))
    assert "".join(values["x"] for _, values in found) == kept
    assert not any(where.keys() & values.keys() for _, values in found)


def test_where_needs_its_column_and_looks_into_lists(pairs):
    with pytest.raises(InputError, match="has no column 'anser'"):
        pairs(PRODIGY, "in.jsonl", Columns.stated(where={"anser": "accept"}))
    with pytest.raises(SettingError, match="--where a COLUMN=VALUE, not 'answer'"):
        Columns.stated(where="answer")
    assert Columns.stated(where=["A=x=1", "a=2.0"]) == Columns.stated(where={"a": [2, "x=1"]})
    content = lines_of({"text": "p"}, {"text": "q", "to": [{"id": 1}, {"id": 2}]})
    found = pairs(content, "in.jsonl", Columns.stated(where={"to.id": 2}), label="a")
    assert found == [("a", {"text": "q"})]


def test_where_is_stored_and_spares_lessons_and_queries(write, store):
    model, where = store.classifier(), Columns.stated(where={"answer": "accept"})
    assert model.ingest_files(write("a.jsonl", PRODIGY), columns=where).added == 1
    later = write("b.jsonl", PRODIGY.replace("DOCS", "BUG").replace("explain", "mend"))
    assert store.classifier().ingest_files(later).added == 1
    assert model.ingest([("add a theme", "IDEA")]).added == 1
    assert model.ingest_files(write("c.csv", "text,label\nadd a menu,IDEA\n")).added == 1
    assert len(list(model.classify_files(later))) == 3
    assert model.forget_files("a.jsonl").forgotten == 1
    assert model.describe()["classes"] == {"BUG": 1, "IDEA": 2}
    assert model.describe()["where"] == {"answer": ["accept"]}


def test_a_changed_where_never_counts_a_row_twice(write, store):
    model, path = store.classifier(), write("a.jsonl", PRODIGY)
    model.ingest_files(path, columns=Columns.stated(where={"answer": "reject"}))
    wider = Columns.stated(where={"answer": ["accept", "reject"]})
    model.ingest_files(path, columns=wider, if_changed="replace")
    assert model.describe()["records"] == 2
    model.ingest_files(path, columns=Columns.stated(ignore="answer"), if_changed="replace")
    assert model.describe()["records"] == 3


def test_a_followed_row_that_stops_matching_is_forgotten(tmp_path, store):
    with closing(sqlite3.connect(tmp_path / "app.db")) as app:
        app.executescript("""
            CREATE TABLE t (id INTEGER PRIMARY KEY, text TEXT, state TEXT, tags JSON);
            INSERT INTO t VALUES (1, 'p', 'done', '[{"name": "a"}]'),
                (2, 'q', 'done', '[{"name": "b"}]'), (3, 'r', 'open', '[{"name": "c"}]');""")
        model, table = store.classifier(), nbstore.Table("t", source=tmp_path / "app.db")
        roles = Columns.stated(label="tags.name", where={"state": "done"})
        model.ingest_files(table, columns=roles)
        assert model.describe()["classes"] == {"a": 1, "b": 1}
        app.executescript("UPDATE t SET state = CASE id WHEN 1 THEN 'open' ELSE 'done' END")
    model.ingest_files(table)
    assert model.describe()["classes"] == {"b": 1, "c": 1}


def test_where_on_the_command_line(write, cli):
    options = ["--where", "answer=accept", "--where", "answer=reject"]
    assert cli("ingest", write("a.jsonl", PRODIGY), *options).out.startswith("2 records")


ISSUES = [
    {"title": "Crash on start", "labels": [{"id": 101, "Name": "bug", "color": "d73a4a"}]},
    {"title": "Add a dark theme", "labels": [{"id": 102, "Name": "feature", "color": "a2eeef"}]},
    {"title": "Why is it slow", "labels": []},
]


@pytest.mark.parametrize("name", ["in.json", "in.parquet"])
def test_a_path_goes_through_a_list_and_the_rest_of_it_is_not_learned(write, pairs, name):
    pq.write_table(pa.Table.from_pylist(ISSUES), packed := io.BytesIO())
    content = json.dumps(ISSUES) if name == "in.json" else packed.getvalue()
    assert pairs(content, name, Columns.stated(label="labels.name")) == [
        ("bug", {"title": "Crash on start"}),
        ("feature", {"title": "Add a dark theme"}),
        (None, {}),
    ]
    with pytest.raises(InputError, match=r"is a list.*labels\.name"):
        pairs(content, name, Columns.stated(label="labels"))


def test_a_mistyped_path_is_no_column(pairs):
    with pytest.raises(InputError, match=r"no column 'labels\.nam'.* 'labels'"):
        pairs(json.dumps(ISSUES[:2]), "in.json", Columns.stated(label="labels.nam"))


def test_row_ids_do_not_depend_on_the_decimal_mark(write, ingest):
    stated = Columns.stated(text="shop", row_ids=True)
    files = (
        "label,shop,sum\na,Rail,12.00\nb,Cafe,3.50\nb,Cafe,3.05\n",
        "label;shop;sum\na;Rail;12\nb;Cafe;3,5\nb;Cafe;3,05\n",
    )
    points, commas = ([r.id for r in ingest(write("in.csv", each), stated)[1]] for each in files)
    assert points == commas
    assert len({each.split(":")[1] for each in points}) == 3


def annotated(text, *choices):
    results = [{"result": [{"type": "choices", "value": {"choices": [c]}}]} for c in choices]
    return {"id": 1, "data": {"text": text}, "annotations": results}


def test_annotators_must_agree(pairs):
    stated = Columns.stated(label="annotations.result.value.choices", text="data.text")
    tasks = [annotated("kind staff", "Good"), annotated("cold soup", "Bad", "Bad")]
    assert pairs(json.dumps(tasks), "in.json", stated) == [
        ("Good", {"data.text": "kind staff"}),
        ("Bad", {"data.text": "cold soup"}),
    ]
    with pytest.raises(InputError, match=r"item 3.*'Good, Bad' is a list"):
        pairs(json.dumps([*tasks, annotated("so so", "Good", "Bad")]), "in.json", stated)


def test_lessons_and_queries_go_through_lists_too(write, store):
    def thread(*bodies):
        return {"posts": [{"body": body, "by": "ann"} for body in bodies]}

    model = store.classifier()
    path = write("in.jsonl", lines_of(thread("it", "crashes") | {"label": "bug"}))
    model.ingest_files(path, columns=Columns.stated(text="posts.body"))
    model.ingest([(thread("dark", "theme"), "idea")])
    assert [model.classify(thread("a", word)).label for word in ("crashes", "theme")] == [
        "bug",
        "idea",
    ]


def test_a_first_sentence_without_spaces_is_no_header(pairs):
    content = (
        "这本书写得很好，孩子每天都要读。\n送货很快，包装也很结实。\n酒店位置不错，房间干净。\n"
    )
    with pytest.raises(InputError, match=r"is a sentence.*--no-header"):
        pairs(content, label="pos")
    assert len(pairs("评论内容\n" + content, label="pos")) == 3


def test_a_label_may_have_its_columns_name(pairs):
    content = (
        "comment,spam\nwin a big prize now,spam\nsee you at noon,ham\nclaim your cash now,spam\n"
    )
    found = pairs(content, stated=Columns.stated(label="spam"))
    assert [label for label, _ in found] == ["spam", "ham", "spam"]


def test_a_label_with_a_stray_period_is_refused(write, store):
    path = write("in.tsv", "text\tlabel\nbread\tfood.\nticket\ttravel\napples\tfood\n")
    with pytest.raises(Error, match=r"'food' and 'food\.' differ only"):
        store.classifier().ingest_files(path)


def test_labelled_rows_without_a_text_are_noted(pairs, notes):
    pairs("text\tlabel\n\tfood\n\ttravel\n", "in.tsv")
    assert notes == ["Some rows of in.tsv have a label, but nothing to learn."]


@pytest.mark.parametrize("name", ["date", "Created At", "Day"])
def test_a_spreadsheets_day_numbers_are_refused(pairs, name):
    content = f"x,{name},label\np,45659,a\nq,45670.5,b\np,45702,a\n"
    with pytest.raises(InputError, match=r"'45659' looks like a spreadsheet's date.*--ignore"):
        pairs(content)
    assert pairs(content, stated=Columns.stated(number=name))[0][1][name.lower()] == "45659"
    assert pairs(content.replace(name, "salary"))[0][1]["salary"] == "45659"


SPACES = "AB_ONE   0.49  0.29  in\nCD_TWO   0.07  0.40  in\nEF_SIX   0.56  0.90  out\n"
CATS = lines_of(
    {"text": "explain the setup", "cats": {"DOCS": 1.0, "BUG": 0.0}},
    {"text": "crash on start", "cats": {"DOCS": 0.0, "BUG": 1.0}},
)
TAKEOUT = """\
From 1@xxx Tue Mar 04 08:00:00 +0000 2025
X-Gmail-Labels: Spam,Unread
From: s@example.net
Subject: free prize

claim your cash
"""


@pytest.mark.parametrize("label", [None, "4"])
@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("in.data", SPACES, "columns between spaces; give --delimiter space and.*--no-header"),
        ("in.libsvm", "+1 1:0.5 3:1\n-1 2:0.9\n", "LIBSVM's sparse format.*convert"),
        ("in.jsonl", CATS, "a column for each label, such as 'cats.DOCS'"),
        ("in.mbox", TAKEOUT, "X-Gmail-Labels.*--label NAME"),
    ],
    ids=range(4),
)
def test_a_layout_that_is_not_read_is_named(pairs, name, content, cause, label):
    with pytest.raises(InputError, match=cause):
        pairs(content, name, Columns.stated(label=label))


def test_spaces_can_separate_columns(pairs):
    stated = Columns.stated(label="4")
    with pytest.raises(InputError, match="--delimiter space"):
        pairs(SPACES, "in.data", stated, no_header=True)
    for content in (SPACES, SPACES.replace("\n", "  \n")):
        found = pairs(content, "in.data", stated, no_header=True, delimiter="space")
        assert found[2] == ("out", {"1": "EF_SIX", "2": "0.56", "3": "0.90"})


def test_repeated_names_are_named_all_at_once(pairs):
    with pytest.raises(InputError, match=r"named 'a', 'b';.*--ignore a --ignore b"):
        pairs("a,A,b,b,x,label\n1,2,3,4,p,q\n")


def labelled(*labels):
    return "text,label\n" + "".join(f'text {n},"{label}"\n' for n, label in enumerate(labels))


@pytest.mark.parametrize("mark", [",", ", ", ";", "|"])
def test_tags_joined_in_a_label_are_refused(pairs, mark):
    labels = ["bug", "ui", f"bug{mark}ui", f"ui{mark}docs", f"docs{mark}new", "docs"]
    with pytest.raises(InputError, match=r"such as 'bug.+ui'.*--tags"):
        pairs(labelled(*labels), skip_bad_rows=True)


@pytest.mark.parametrize(
    "labels", [["Bath, UK", "Ely, UK", "Lyon, France"], ["1,5", "2,5", "1", "2", "5"]]
)
def test_a_label_may_hold_a_comma(pairs, labels):
    assert [label for label, _ in pairs(labelled(*labels))] == labels


@pytest.mark.parametrize("spell", [list, json.dumps, lambda v: f"[{' '.join(map(str, v))}]"])
def test_a_list_of_numbers_is_no_attribute(pairs, spell):
    vectors = ([(n * place % 17 - 8) / 1e5 for place in range(384)] for n in range(1, 4))
    content = lines_of(*({"label": "a", "vector": spell(each)} for each in vectors))
    with pytest.raises(InputError, match=r"column 'vector'.*a list of numbers; give --ignore"):
        pairs(content, "in.jsonl")


def test_parquet_times_need_neither_pandas_nor_time_zones(write):
    nanoseconds = [1_735_812_000_123_456_789]
    table = {
        "text": ["p"],
        "at": pa.array(nanoseconds, pa.timestamp("ns")),
        "zoned": pa.array(nanoseconds, pa.timestamp("ns", "Europe/Berlin")),
        "took": pa.array([1_000_000_001], pa.duration("ns")),
        "log": pa.array([[{"at": 1}]], pa.list_(pa.struct({"at": pa.timestamp("ns", "UTC")}))),
    }
    pq.write_table(pa.table(table), write("in.parquet", ""))
    script = """if True:
        import sys, zoneinfo
        class Absent:
            def find_spec(name, *_):
                if name in ("pandas", "pytz", "tzdata", "dateutil"):
                    raise ModuleNotFoundError(name)
        sys.meta_path.insert(0, Absent)
        zoneinfo.reset_tzpath([])
        from nbstore.reading import Columns, ReadOptions, open_sources, read_queries
        [source] = open_sources(["in.parquet"], ReadOptions())
        [query] = read_queries(source, Columns.stated(text="text"))
        print(*query.cells.values(), sep="|")"""
    answer = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    moment = "2025-01-02 10:00:00.123456"
    assert answer.stderr == ""
    assert answer.stdout == f"p|{moment}|{moment}+00:00|0:00:01|1970-01-01 00:00:00+00:00\n"


def command(capsys, *arguments):
    with pytest.raises(SystemExit) as end:
        run(list(arguments))
    assert end.value.code == 0
    return capsys.readouterr().out


def test_wildcards_that_no_shell_expanded(write, cli):
    for name in ("a[1].csv", "b.csv"):
        write(name, f"text,label\nin {name},{name}\n")
    assert cli("ingest", "*.csv").out.startswith("2 records added")
    assert len(cli("classify", "--input", "?.csv").out.splitlines()) == 2
    assert cli("forget", "a[1].*").out.startswith("1 record forgotten")


def test_a_dump_has_the_same_line_ends_on_windows(write, cli, monkeypatch):
    cli("ingest", write("in.csv", "text,label\np,a\n"))
    windows = io.TextIOWrapper(io.BytesIO(), newline="\r\n")
    monkeypatch.setattr(sys, "stdout", windows)
    with pytest.raises(SystemExit):
        run(["dump", "--counts-only"])
    assert b"\n" in windows.buffer.getvalue()
    assert b"\r" not in windows.buffer.getvalue()
    # As a Python program writes it there, to a file that is open as text.
    cli("load", "--model", "copy", stdin=cli("dump").out.replace("\n", "\r\n"))


def test_a_closed_pipe_is_quiet_on_windows_too(write, cli, capsys, monkeypatch):
    class Closed(io.FileIO):
        def write(self, content):
            raise OSError(errno.EINVAL, "Invalid argument")

    cli("ingest", write("in.csv", "text,label\np,a\n"))
    with Closed(os.devnull, "w") as pipe:
        monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(pipe))
        with pytest.raises(SystemExit):
            run(["dump"])
    assert capsys.readouterr().err == ""
