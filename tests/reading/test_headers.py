"""Tables with no header, or with rows that cannot be read. No row is ever lost in silence."""

import logging

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nbstore.errors import InputError, SettingError
from nbstore.reading import Columns, ReadOptions

SMS = 'ham\t"see you at noon\nspam\twin a prize, right now\nham\tI am "late", again\n'
IRIS = "5.1,3.5,Iris-setosa\n4.9,3.0,Iris-setosa\n7.0,3.2,Iris-versicolor\n\n"
NEWS = '"3","Oil, and more","Prices rose again on Monday"\n"4","A new moon","It was seen at last"\n'
REVIEWS = "A lovely book that I read twice\nGreat value and quick to arrive\n"
TEXT = Columns.stated(text="text")

HEADLESS = [
    ("SMSSpamCollection", SMS, "label,text", "1"),
    ("sms.tsv", SMS, "label,text", "1"),
    ("-", SMS, "label,text", "1"),
    ("iris.data", IRIS, "length,width,label", "3"),
    ("news.csv", NEWS, "label,title,lead", "1"),
    ("dup.data", "5,1,1,2\n4,3,1,4\n2,1,1,2\n", "a,b,c,label", "4"),
    ("bank.csv", "2025-01-02;Shop;food\n2025-01-03;Rail;travel\n", "day,payee,label", "3"),
]


@pytest.mark.parametrize(("name", "content", "names", "label"), HEADLESS, ids=range(len(HEADLESS)))
def test_a_file_without_a_header_is_refused_or_read_whole(pairs, name, content, names, label):
    delimiter = next(each for each in "\t;," if each in content)
    clean = pairs(names.replace(",", delimiter) + "\n" + content, "clean.csv")
    assert len(clean) == len(content.strip().splitlines())
    assert pairs(content, name, columns=names) == clean

    numbered = pairs(content, name, Columns.stated(label=label), no_header=True)
    assert [(each, sorted(values.values())) for each, values in numbered] == [
        (each, sorted(values.values())) for each, values in clean
    ]
    for stated in (None, Columns.stated(label=label)):
        with pytest.raises(InputError, match=r"like a record.*--no-header or --columns"):
            pairs(content, name, stated)


@pytest.mark.parametrize(("content", "label"), [(SMS, "ham"), (IRIS, "Iris-setosa"), (NEWS, "3")])
def test_a_label_that_is_given_as_the_label_column_is_refused(pairs, content, label):
    with pytest.raises(InputError, match="--no-header or --columns"):
        pairs(content, stated=Columns.stated(label=label))


def test_too_many_names_do_not_change_the_separator(pairs):
    with pytest.raises(InputError, match="line 1: the row has 2 fields but --columns has 3"):
        pairs(SMS + "ham\tone, two, three\n", columns="label,text,more")


def test_a_label_that_comes_again_only_late_is_noticed(pairs):
    with pytest.raises(InputError, match=r"line 202: .*'ham' is both the name"):
        pairs("ham,hi\n" + "spam,win\n" * 200 + "ham,bye\n", stated=Columns.stated(label="ham"))


def test_a_column_of_texts_under_one_label(pairs):
    with pytest.raises(InputError, match=r"is a sentence.*--no-header or --columns"):
        pairs(REVIEWS, label="pos")
    assert len(pairs(REVIEWS, label="pos", no_header=True)) == 2
    assert pairs(REVIEWS, label="pos", columns="text") == pairs(REVIEWS, "in.txt", label="pos")
    with pytest.raises(InputError, match="--input-format text if each line is one text"):
        pairs(REVIEWS + "Good, and cheap\n", label="pos", no_header=True, delimiter=",")
    assert len(pairs(REVIEWS + "Good, and cheap\n", label="pos", columns="text")) == 3


def test_a_header_that_may_be_a_record_is_named(pairs, notes):
    assert pairs("Great\nLovely\n", label="pos") == [("pos", {"great": "Lovely"})]
    assert "Took 'Great' in in.csv, line 1 for column names" in notes.pop()
    pairs("Sales\n\nlabel,x\na,p\n")
    assert notes == ["Passed over what is above the header, in in.csv, line 3."]


def test_a_header_that_looks_like_a_record_can_be_vouched_for(pairs):
    content, stated = "message,spam\nhi,ham\nwin,spam\n", Columns.stated(label="spam")
    expected = [("ham", {"message": "hi"}), ("spam", {"message": "win"})]
    assert pairs(content, stated=stated, header=True) == expected
    assert pairs(content, stated=stated, columns="message,spam") == expected
    assert pairs(content, header=True, columns=["message", "label"]) == expected
    assert len(pairs(content.replace("message", "text"), stated=stated)) == 2
    assert len(pairs("Sales\n\ntown,2019,2020\nEly,1,2\n", label="a", header=True)) == 1
    assert len(pairs("label,2019,2020\na,1,2\n")) == 1
    assert len(pairs(",0,1\n0,1.5,a\n1,2.5,b\n", stated=Columns.stated(label="1"))) == 2


def test_a_model_with_numbered_columns_loses_no_query(write, queries):
    columns = Columns.stated(label="3", number=["1", "2"])
    path = write("in.csv", "5,7\n1,2\n3,4\n")
    with pytest.raises(InputError, match="--no-header"):
        queries(path, columns)
    assert [each.cells["1"] for each in queries(path, columns, no_header=True)] == ["5", "1", "3"]


@pytest.mark.parametrize("options", [{"columns": "a,,b"}, {"header": True, "no_header": True}])
def test_header_options_are_checked(options):
    with pytest.raises(SettingError, match=next(iter(options))):
        ReadOptions(**options)


def test_a_text_may_run_on_into_unnamed_columns_but_nothing_else(pairs):
    content = (
        "v1,v2,,,\nham,see you at noon,,,\nspam,win a prize, call now, box 12,\nham,so late,,,\n"
    )
    found = pairs(content, stated=Columns.stated(label="v1"))
    assert [values["v2"] for _, values in found] == [
        "see you at noon",
        "win a prize,call now,box 12",
        "so late",
    ]
    renamed = pairs(content, header=True, columns="label,text")
    assert renamed == [(label, {"text": values["v2"]}) for label, values in found]
    for header in ("label,x", "x,label"):
        with pytest.raises(InputError, match=r"line 3.*'p,note' runs on into a column"):
            pairs(f"{header},\na,p,\na,p,note\n")


@pytest.mark.parametrize("blank", [" ", "\t"])
def test_blanks_may_follow_a_closing_quote(pairs, blank):
    content = f'text,ref,label\n"noodle\nbar","1"{blank},food\n"a "" , b",2,x\nrail,2,"go"{blank}\n'
    assert pairs(content) == [
        ("food", {"text": "noodle\nbar"}),
        ("x", {"text": 'a " , b'}),
        ("go", {"text": "rail"}),
    ]


TRACKER = (
    'Summary,Rank,Comment\n"Rename ""Save""",0|i01:,\nButton is grey,0|i02:,"Fixed, see it.\n\n'
    '!shot.png|width=80,height=40"\nCrash on start,0|i03:,"First, a login\nSee [it|here]. "\n'
)
PREAMBLE = "Statement\n" + "Note: for your records\n" * 40 + "\nkind,payee\nfood,Shop\ngo,Rail\n"
TWICE = "Summary,Type,Watchers,Watchers\nIt is grey,Task,u1,u2\nIt crashes,Bug,u1,\n"
ISSUES = '[{"title": "Crash", "labels": [{"name": "bug"}]}, {"title": "Why", "labels": []}]'


@pytest.mark.parametrize(
    ("name", "content", "cause", "way_on", "labels"),
    [
        ("in.csv", TRACKER, "'summary', 'rank', 'comment'", {"label": "rank"}, 3),
        ("in.csv", PREAMBLE, "'kind', 'payee'", {"label": "kind"}, 2),
        ("in.csv", TWICE, "'type', 'watchers'", {"label": "type", "ignore": "watchers"}, 2),
        ("in.json", ISSUES, "'title', 'labels'", {"label": "labels"}, 1),
    ],
    ids=range(4),
)
def test_the_true_cause_is_named_and_its_advice_works(pairs, name, content, cause, way_on, labels):
    with pytest.raises(InputError, match=f"no label column .*{cause}; name one with --label-col"):
        pairs(content, name)
    assert sum(bool(label) for label, _ in pairs(content, name, Columns.stated(**way_on))) == labels


def test_columns_of_one_name_can_be_left_out(pairs):
    with pytest.raises(
        InputError, match=r"more than one column named 'watchers'.*--ignore watchers"
    ):
        pairs(TWICE, stated=Columns.stated(label="type"))


BAD_ROWS = {
    "in.csv": ("label,x\na,1.5\n{}\nb,2.5\n", ["a,1,2", "a", 'a,"1', 'a,"1"x', "a,many"]),
    "in.tsv": ("label\tx\na\t1.5\n{}\nb\t2.5\n", ["a\t1\t2", '"a']),
    "in.jsonl": (
        '{{"label": "a", "x": 1.5}}\n\n{}\n{{"label": "b", "x": 2.5}}\n',
        ["{oops}", "7", '{"label": ["a", "b"], "x": 1}'],
    ),
}


@pytest.mark.parametrize(
    ("name", "bad"), [(name, bad) for name, (_, rows) in BAD_ROWS.items() for bad in rows]
)
def test_a_bad_row_is_refused_or_named_as_skipped(pairs, notes, name, bad):
    content, stated = BAD_ROWS[name][0].format(bad), Columns.stated(number="x")
    with pytest.raises(InputError, match=r"line 3.*--skip-bad-rows"):
        pairs(content, name, stated)
    found = pairs(content, name, stated, skip_bad_rows=True)
    assert found == [("a", {"x": "1.5"}), (None, {}), ("b", {"x": "2.5"})]
    assert [note.startswith(f"Skipped {name}, line 3") for note in notes] == [True]


@given(st.lists(st.sampled_from(["a,ok", "a,b,c", "a", 'a,"open', 'a,"shut"x']), max_size=12))
def test_every_line_is_learned_or_named(pairs, notes, lines):
    notes.clear()
    found = pairs("label,text\n" + "".join(f"{line}\n" for line in lines), skip_bad_rows=True)
    assert [label == "a" for label, _ in found] == [line == "a,ok" for line in lines]
    named = sorted(int(note.split()[3].rstrip(":")) for note in notes)
    assert named == [number for number, line in enumerate(lines, 2) if line != "a,ok"]


def test_a_fault_of_a_whole_column_is_not_skipped(pairs):
    with pytest.raises(InputError, match="--decimal") as refusal:
        pairs("label;x\na;1.234\n", skip_bad_rows=True)
    assert "--skip-bad-rows" not in str(refusal.value)


def test_a_last_line_that_is_cut_short_is_named(pairs, notes):
    assert pairs("label,text\na,x\nb") == [("a", {"text": "x"}), (None, {})]
    assert "line 3, which is cut short" in notes.pop()


def test_skipped_queries_are_logged(write, queries, caplog):
    with caplog.at_level(logging.WARNING, "nbstore"):
        found = queries(write("in.csv", "text,x\na,1\nb\nc,2\n"), TEXT, skip_bad_rows=True)
    assert [each.cells["text"] for each in found] == ["a", "c"]
    assert caplog.messages == ["Skipped in.csv, line 3: the row has 1 field but the header has 2."]
