"""However a record's tags are written, they count once, and can be changed and taken back."""

import io
import json
from collections import Counter

import pytest
import sqlalchemy as sa

from nbstore import Columns, Example, Pace, ReadOptions, Table
from nbstore.errors import BelowZeroError, ConflictError, InputError, SettingError
from support import dump

RECORDS = [("red fox", ["a", "b c"]), ("red", ["a"]), ("blue", [])]
FILES = {
    "lists.jsonl": '{"text":"red fox","label":["b c","a","a"]}\n{"text":"red","label":"a"}\n'
    '{"text":"blue","label":[]}\n{"text":"later","label":null}\n',
    "json.csv": 'text,label\nred fox,"[""a"", ""b c""]"\nred,a\nblue,[]\nlater,\n',
    "pandas.csv": "text,label\nred fox,\"['a', 'b c']\"\nred,['a']\nblue,[]\nlater,\n",
    "arrays.csv": 'text,label\nred fox,"{a,""b c""}"\nred,{a}\nblue,{}\nlater,\n',
    "separated.csv": "text,label\nred fox,b c | a\nred,a|\nblue,[]\nlater,\n",
    "join.csv": "id,text,label\n1,red fox,a\n2,red,a\n3,blue,[]\n4,later,\n1,red fox,b c\n",
}


@pytest.fixture
def model(store):
    return store.classifier(tags=True, extractor="words")


@pytest.fixture
def counts_of(store, db):
    """Whether the default model has the counts that these records give."""

    def compare(records):
        (other := store.classifier("other", tags=True, extractor="words")).ingest(records)
        wanted = dump(db, classifier="other")
        other.drop()
        return dump(db, classifier="default") == wanted

    return compare


@pytest.fixture
def sql(db):
    url = db.replace("postgresql:", "postgresql+psycopg:") if "://" in db else f"sqlite:///{db}"
    engine = sa.create_engine(url)

    def run(*statements):
        with engine.begin() as connection:
            results = [connection.exec_driver_sql(each) for each in statements]
            return results[-1].all() if results[-1].returns_rows else None

    yield run
    engine.dispose()


def test_a_feature_counts_once_in_each_tag_and_once_among_all(model, store):
    model.ingest([*RECORDS, Example("fox", {"a"}, weight=2), ("later", None)])
    store.dump(text := io.StringIO(), counts_only=True)
    lines = [json.loads(line) for line in text.getvalue().splitlines() if line[0] == "["]
    assert {(c, key): n for section, _, c, key, n in lines if section == "features"} == {
        **{(" all", "red"): 2, (" all", "fox"): 3, (" all", "blue"): 1},
        **{("a", "red"): 2, ("a", "fox"): 3, ("b c", "red"): 1, ("b c", "fox"): 1},
    }
    assert (model.describe()["records"], model.verify()) == (5, [])


def test_every_way_of_writing_tags_gives_the_same_counts(model, counts_of, tmp_path):
    for name, content in FILES.items():
        (path := tmp_path / name).write_text(content)
        roles = {"separated.csv": {"label_separator": "|"}, "join.csv": {"id": "id"}}.get(name, {})
        report = model.ingest_files(path, columns=Columns.stated(**roles), pace=Pace(batch_size=2))
        assert (report.added, report.unusable) == (3, 1), name
        assert counts_of(RECORDS), name
        path.write_text(content + "\n")
        assert model.ingest_files(path).added == 0
        model.forget_files(path)
        assert model.describe()["records"] == 0
        model.drop()


def test_fasttext_parquet_and_one_label_for_all(model, counts_of, tmp_path):
    import pyarrow as pa
    import pyarrow.parquet as pq

    (tmp_path / "in.txt").write_text("__label__x __label__y green\nnot labelled yet\n")
    (tmp_path / "plain.txt").write_text("grey\n")
    texts, labels = zip(*RECORDS, ("later", None), strict=True)
    pq.write_table(pa.table({"text": texts, "label": labels}), tmp_path / "in.parquet")
    model.ingest_files(tmp_path / "in.txt", tmp_path / "in.parquet")
    model.ingest_files(tmp_path / "plain.txt", reading=ReadOptions(label="x"))
    assert counts_of([*RECORDS, ("green", ["x", "y"]), ("grey", ["x"])])


@pytest.mark.parametrize("name", ["lists.jsonl", "join.csv"])
def test_without_tags_such_input_is_refused(cli, tmp_path, name):
    (tmp_path / name).write_text(FILES[name])
    ids = ["--id-column", "id"] * (name == "join.csv")
    assert "--tags" in cli("ingest", name, *ids, code=1).err


def test_tags_in_one_cell_need_their_separator_and_objects_a_path(cli, tmp_path):
    (tmp_path / "in.csv").write_text("text,label\none,bug;ui\n")
    assert "--label-separator ';'" in cli("ingest", "in.csv", "--tags", code=1).err
    cli("ingest", "in.csv", "--label-separator", ";")
    line = '{"text": "four", "label": [{"id": 1, "name": "bug"}, {"id": 2, "name": "docs"}]}\n'
    (tmp_path / "in.jsonl").write_text(line)
    assert "by a path" in cli("ingest", "in.jsonl", code=1).err
    cli("ingest", "in.jsonl", "--label-column", "label.name")
    assert cli("info", "--format", "jsonl").rows[0]["classes"] == {"bug": 2, "docs": 1, "ui": 1}


@pytest.mark.parametrize("separator", [None, ","])
def test_the_items_of_a_list_are_never_split(model, separator):
    records = [("one", ["Ada, Countess"]), ("two", ["{x}"]), ("three", ["a,b", "[1]"])]
    model.ingest(records, columns=Columns.stated(label_separator=separator))
    assert [*model.describe()["classes"]] == ["Ada, Countess", "[1]", "a,b", "{x}"]


def test_a_model_keeps_the_kind_that_it_began_with(model, store):
    model.ingest(RECORDS)
    (plain := store.classifier("plain", extractor="words")).ingest([Example("red", "a", 1)])
    with pytest.raises(SettingError, match="began with one label"):
        store.classifier("plain", tags=True).ingest(RECORDS)
    with pytest.raises(InputError, match="one label"):
        plain.relabel(1, ["a", "b"])
    for source, target in [("plain", "default"), ("default", "plain")]:
        store.dump(text := io.StringIO(), classifier=source, counts_only=True)
        with pytest.raises(ConflictError, match="has tags"):
            store.load([text.getvalue()], classifier=target)


def test_a_last_line_may_gain_tags(model, counts_of, tmp_path):
    path, columns = tmp_path / "log.csv", Columns.stated(label_separator="|")
    for ending in ("ze", "zebra|a", "zebra|ant\n"):
        path.write_text(f"text,label\nred,a\nfox,{ending}")
        model.ingest_files(path, columns=columns)
    assert counts_of([("red", ["a"]), ("fox", ["ant", "zebra"])])


def test_an_export_of_a_join_may_gain_a_row_for_an_earlier_id(model, counts_of, tmp_path):
    path, replaced = tmp_path / "join.csv", []
    for more in ("", "2,red,d\n"):
        path.write_text(FILES["join.csv"] + more)
        replaced.append(model.ingest_files(path, columns=Columns.stated(id="id")).replaced)
    assert replaced == [0, 1]
    assert counts_of([RECORDS[0], ("red", ["a", "d"]), RECORDS[2]])


def test_a_record_is_forgotten_with_all_its_tags_or_not_at_all(model, counts_of):
    model.ingest(RECORDS)
    with pytest.raises(BelowZeroError):
        model.forget([("red fox", ["a"])])
    assert counts_of(RECORDS)
    model.forget([("red fox", ["b c", "a"])])
    assert counts_of(RECORDS[1:])


def test_verify_finds_a_tag_that_has_more_than_all_records(model, sql):
    model.ingest(RECORDS)
    of_a = "class_id = (SELECT id FROM nb_classes WHERE label = 'a')"
    sql(f"UPDATE nb_counts SET count = 3 - count WHERE {of_a}")  # its total stays the same
    assert any("'fox' is higher in a tag" in each for each in model.verify())


def test_relabelling_and_renaming(model, counts_of, cli):
    model.ingest([Example(*each, id) for id, each in enumerate(RECORDS)])
    cli("relabel", "--id", 2, "a", "d")
    cli("relabel", "--id", 1, "[]")
    model.configure(rename_labels={"a": "z"})
    assert model.labels_of("0", "1", "2") == {"0": ["b c", "z"], "1": [], "2": ["d", "z"]}
    model.ingest([("both", ["a", "z"])])
    model.forget_ids(0)
    assert counts_of([("red", []), ("blue", ["d", "z"]), ("both", ["z"])])
    with pytest.raises(ConflictError, match="cannot be merged"):
        model.configure(rename_labels={"d": "z"})


def test_a_join_is_followed_and_answers_are_written_a_row_for_each_label(
    model, counts_of, sql, store
):
    sql(
        "CREATE TABLE posts (id INTEGER PRIMARY KEY, text TEXT)",
        "CREATE TABLE tagged (post INTEGER, label TEXT)",
        "INSERT INTO posts VALUES (1, 'red fox'), (2, 'green'), (3, 'later')",
        "INSERT INTO tagged VALUES (1, 'a'), (2, 'c'), (1, 'd')",
    )
    query = "SELECT id, text, label FROM posts LEFT JOIN tagged ON post = id ORDER BY label"
    join = Table(sql=query, id="id")
    with pytest.raises(InputError, match="tags=True"):
        store.classifier("plain").ingest(join)
    assert model.ingest(join).added == 2
    assert counts_of([("red fox", ["a", "d"]), ("green", ["c"])])

    assert model.classify_into(Table("posts"), "guesses") == 3
    assert sorted(sql("SELECT id, predicted FROM guesses")) == [(1, "a"), (1, "d"), (2, "c")]
    (plain := store.classifier("plain")).ingest([("red", "a"), ("green", "b"), ("blue", "c")])
    for top, rows in [(None, {1: 1, 2: 1, 3: 1}), (2, {1: 2, 2: 2})]:
        plain.classify_into(Table("posts"), "guesses", top=top)
        assert Counter(id for (id,) in sql("SELECT id FROM guesses")) == rows

    sql("DELETE FROM tagged WHERE label = 'a'", "INSERT INTO tagged VALUES (2, 'a')")
    assert model.ingest(join).replaced == 2
    assert counts_of([("red fox", ["d"]), ("green", ["a", "c"])])
    differing = "SELECT 9 AS id, label AS text, label FROM tagged"
    with pytest.raises(InputError, match="differs"):
        store.classifier("new", tags=True).ingest(Table(sql=differing, id="id"))


def test_a_column_of_arrays_is_followed(model, counts_of, sql, backend):
    kind, lists = "JSON", ['["a", "b c"]', '["a"]', "[]"]
    if backend == "postgresql":
        kind, lists = "text[]", ['{a,"b c"}', "{a}", "{}"]
    sql(
        f"CREATE TABLE posts (id INTEGER PRIMARY KEY, text TEXT, label {kind})",
        "INSERT INTO posts VALUES (1, 'red fox', '{}'), (2, 'red', '{}'), (3, 'blue', '{}'),"
        " (4, 'later', NULL)".format(*lists),
    )
    model.ingest(Table("posts"))
    assert counts_of(RECORDS)
    model.classify_into(Table("posts"), "guesses")
    assert (1, "b c") in sql("SELECT id, predicted FROM guesses")
