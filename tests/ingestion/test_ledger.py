"""Each way in which a file can come back, for classifiers and for lexicons."""

import gzip
import io
import os
import shutil
from pathlib import Path

import pytest

import nbstore
from nbstore import Columns, Pace, ReadOptions
from nbstore.errors import FileChangedError
from support import as_csv, counts, dump, messages, spell

ROWS = [(text[:11].strip(), label) for text, label in messages(300, vocabulary=30)]
OTHER = [(text[:11].strip(), label) for text, label in messages(200, seed=1, vocabulary=30)]


class Files:
    """Writes rows as a table or as prose, and checks a model against one given them at once."""

    def __init__(self, cli, db, kind):
        self.cli, self.db, self.kind = cli, db, kind
        self.command = [] if kind == "classifier" else ["words"]

    def text(self, rows):
        return as_csv(rows) if self.kind == "classifier" else as_csv(rows, "")

    def write(self, name, rows, *, cut=0):
        text = self.text([(spell(text), label) for text, label in rows])
        Path(name).write_text(text[: len(text) - cut])

    def ingest(self, *arguments, code=0):
        outcome = self.cli(*self.command, "ingest", *arguments, "--format=jsonl", code=code)
        self.said = outcome.err
        return outcome.rows and tuple(outcome.rows[0].values())

    def forget(self, *names, code=0):
        self.said = self.cli(*self.command, "forget", *names, code=code).err

    def assert_holds(self, rows):
        rows = [(spell(text), label) for text, label in rows]
        with nbstore.connect(self.db) as store:
            ours, expected = (getattr(store, self.kind)(name) for name in ("default", "expected"))
            expected.ingest(rows if self.kind == "classifier" else self.text(rows))
            dumps = [io.StringIO(), io.StringIO()]
            for model, text in zip((ours, expected), dumps, strict=True):
                store.dump(text, counts_only=True, **{self.kind: model.name})
            assert dumps[0].getvalue() == dumps[1].getvalue()
            assert ours.verify() == []
            expected.drop()


@pytest.fixture(params=["classifier", "lexicon"])
def files(request, cli, db):
    files = Files(cli, db, request.param)
    files.write("log.csv", ROWS[:200])
    assert files.ingest("log.csv", "--batch-size=70") == (200, 0, 0)
    return files


def test_the_same_again_however_it_is_saved(files):
    assert files.ingest("log.csv") == (0, 200, 0)
    Path("log.csv").write_text(Path("log.csv").read_text(), encoding="utf-16", newline="\r\n")
    assert files.ingest("./log.csv", "log.csv") == (0, 400, 0)
    files.assert_holds(ROWS[:200])


def test_grown(files):
    files.write("log.csv", ROWS)
    assert files.ingest("log.csv") == (100, 200, 0)
    files.assert_holds(ROWS)


def test_a_last_line_without_an_end_is_replaced_if_it_grows(files):
    files.write("log.csv", [*ROWS[:200], ("x", "long")], cut=3)
    assert files.ingest("log.csv") == (1, 200, 0)
    assert files.ingest("log.csv") == (0, 201, 0)
    files.write("log.csv", grown := [*ROWS[:200], ("x", "long"), ("y", "a")])
    assert files.ingest("log.csv") == (1, 200, 1)
    files.assert_holds(grown)


@pytest.mark.parametrize("move", [shutil.move, shutil.copy])
def test_rotated_in_either_order(files, move):
    files.write("log.csv", ROWS)
    move("log.csv", "old.csv")
    files.write("log.csv", OTHER)
    assert files.ingest("log.csv", "old.csv") == (300, 200, 0)
    assert "goes on" in files.said
    files.assert_holds(ROWS + OTHER)
    files.forget("old.csv")
    files.assert_holds(OTHER)


def test_a_copy_shares_its_records_until_both_are_forgotten(files):
    files.write("copy.csv", ROWS)
    assert files.ingest("copy.csv") == (100, 200, 0)
    files.write("log.csv", ROWS[:200] + OTHER)
    assert files.ingest("log.csv", "copy.csv") == (200, 500, 0)
    files.assert_holds(ROWS + OTHER)
    files.forget("log.csv")
    assert "copy.csv" in files.said
    files.assert_holds(ROWS)
    files.forget("copy.csv")
    files.assert_holds([])


def test_an_old_copy_of_a_file_that_has_grown_since(files):
    shutil.copy("log.csv", "backup.csv")
    files.write("log.csv", ROWS)
    assert files.ingest("log.csv", "backup.csv") == (100, 400, 0)


def test_a_deleted_copy_does_not_hide_an_edit(files):
    shutil.copy("log.csv", "backup.csv")
    files.write("log.csv", ROWS)
    files.ingest("backup.csv", "log.csv")
    Path("backup.csv").unlink()
    files.write("log.csv", ROWS[:250] + OTHER)
    files.ingest("log.csv", code=1)
    files.ingest("log.csv", "--if-changed=replace")
    files.assert_holds(ROWS[:250] + OTHER)


def test_a_weighted_row_that_was_half_written(cli):
    for rest in ("", ",b,3", "0\n"):
        with Path("t.csv").open("a") as file:
            file.write(rest or "text,label,w\nred,a,2\nblue")
        cli("ingest", "t.csv", "--weight-column=w")
    assert cli("info", "--format=jsonl").rows[0]["classes"] == {"a": 2, "b": 30}


def test_equal_rows_in_small_files_all_count_unless_renamed(files):
    twice = [("x", "a")] * 2
    files.write("one.csv", twice)
    files.write("two.csv", twice)
    assert files.ingest("one.csv", "two.csv") == (4, 0, 0)
    Path("two.csv").rename("three.csv")
    assert files.ingest("three.csv") == (0, 2, 0)
    files.assert_holds(ROWS[:200] + twice * 2)


@pytest.mark.parametrize(
    "changed", [[("x", "a"), *ROWS[1:]], [*ROWS[:199], ("x", "a")], ROWS[:150]]
)
@pytest.mark.parametrize("choice", ["replace", "add"])
def test_changed(files, changed, choice):
    files.write("log.csv", changed)
    files.ingest("log.csv", code=1)
    assert "--if-changed replace" in files.said
    assert "--if-changed add" in files.said
    files.assert_holds(ROWS[:200])
    files.ingest("log.csv", f"--if-changed={choice}", "--batch-size=70")
    assert files.ingest("log.csv") == (0, len(changed), 0)
    files.assert_holds(changed if choice == "replace" else ROWS[:200] + changed)
    files.forget("log.csv")
    files.assert_holds([])


def test_a_folder_of_files_can_grow_anywhere(files):
    Path("more").mkdir()
    files.write("more/z.csv", OTHER[:100])
    files.ingest("more")
    files.write("more/a.csv", OTHER[100:])
    assert files.ingest("more") == (100, 100, 0)
    files.forget("more")
    files.assert_holds(ROWS[:200])


def test_only_replace_forgets_the_files_that_a_folder_has_lost(files):
    Path("more").mkdir()
    for name, rows in (("a", OTHER[:20]), ("b", OTHER[20:40]), ("c", OTHER[40:42])):
        files.write(f"more/{name}.csv", rows)
    files.ingest("more")
    Path("log.csv").unlink()
    Path("more/a.csv").unlink()
    Path("more/c.csv").rename("more/d.csv")
    files.ingest("more")
    files.ingest("more/b.csv", "--if-changed=replace")
    files.assert_holds(ROWS[:200] + OTHER[:42])
    files.ingest("more", "--if-changed=replace")
    assert "a.csv were deleted: 20." in files.said
    files.assert_holds(ROWS[:200] + OTHER[20:42])


def test_replacing_a_folder_leaves_what_was_read_from_it_in_another_way(cli):
    Path("docs").mkdir()
    Path("docs/counts.txt").write_text("river 9\n")
    cli("words", "ingest", "docs/counts.txt", "--counts")
    Path("docs/counts.txt").unlink()
    Path("docs/a.txt").write_text("a garden\n")
    cli("words", "ingest", "docs", "--if-changed=replace")
    assert cli("words", "forget", "docs/counts.txt").out.startswith("1 ")


def test_unlabelled_rows_are_neither_forgotten_nor_replaced(store, tmp_path):
    model, path = store.classifier(), tmp_path / "some.csv"
    path.write_text("text,label\nwin,spam\nlunch,\nhello,ham\n")
    assert model.ingest_files(path).added == 2
    path.write_text("text,label\nprize,spam\ndinner,ham\ntea,\nhi,ham\n")
    report = model.ingest_files(path, if_changed="replace")
    assert (report.added, report.replaced) == (1, 2)
    assert model.forget_files(path).forgotten == 3
    path.write_text("text,label\nwin,spam\n,ham\n")
    assert model.ingest_files(path, reading=ReadOptions(label="spam")).added == 2
    assert model.forget_files(path).forgotten == 2


def test_forgetting_needs_an_entry_but_no_file(files):
    Path("log.csv").unlink()
    files.forget("log.csv", "never.csv", code=1)
    files.assert_holds(ROWS[:200])
    files.forget("log.csv")
    files.assert_holds([])
    files.forget("log.csv", code=1)
    files.write("log.csv", ROWS[:200])
    assert files.ingest("log.csv") == (200, 0, 0)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (["--label=a", "--text=x"], ["--label=b"]),
        (["--label-column=y", "--text=x"], ["--label-column=z"]),
        (["--label-column=y", "--text=x"], ["--category=z"]),
    ],
)
def test_another_label_or_other_columns(cli, db, first, second):
    Path("t.csv").write_text("x,y,z\nred,a,c\nblue,b,d\n")
    cli("ingest", "t.csv", *first)
    assert "--if-changed replace" in cli("ingest", "t.csv", *second, code=1).err
    cli("ingest", "t.csv", *second, "--if-changed=replace")
    cli("ingest", "t.csv", *first, *second, "--model=fresh")
    assert dump(db, classifier="default") == dump(db, classifier="fresh")


@pytest.mark.parametrize("move", [shutil.move, shutil.copy])
@pytest.mark.parametrize("change", ["--category=z", "--id-column=n", "--label-column=z"])
@pytest.mark.parametrize("is_changed_first", [False, True])
def test_a_file_under_a_new_name_after_the_roles_have_changed(
    cli, db, move, change, is_changed_first
):
    for name, rows in {"old.csv": ROWS[:20], "other.csv": OTHER[:20]}.items():
        wide = [(*row, f"{name}{n}", "xy"[n % 2]) for n, row in enumerate(rows)]
        Path(name).write_text(as_csv(wide, "text,label,n,z\n"))
    cli("ingest", "old.csv")
    move("old.csv", "new.csv")
    others = ["other.csv"] if is_changed_first else []
    if others:
        cli("ingest", *others, change)
    assert "old.csv, which was ingested with" in cli("ingest", "new.csv", change, code=1).err
    cli("ingest", "new.csv", change, "--if-changed=replace")
    cli("ingest", "new.csv", *others, change, "--model=fresh")
    assert dump(db, classifier="default") == dump(db, classifier="fresh")


def export(name, rows):
    Path(name).write_text(as_csv([(*row, "x") for row in rows], "text,label,z\n"))


in_two_ways = pytest.mark.parametrize(
    ("before", "after"), [([], ["--category=z"]), (["--label=a"], ["--label=b"])]
)


@in_two_ways
def test_counting_shared_rows_another_way_loses_none_and_doubles_none(cli, db, before, after):
    for name, rows in {"january.csv": ROWS[:100], "year.csv": ROWS, "copy.csv": ROWS}.items():
        export(name, rows)
        cli("ingest", name, *before)
    replacing = [*after, "--if-changed=replace"]
    export("backup.csv", ROWS[:100])
    assert "count that file" in cli("ingest", "backup.csv", *replacing, code=1).err
    assert cli("info", "--format=jsonl").rows[0]["records"] == 300

    export("third.csv", ROWS)
    cli("ingest", "third.csv", *replacing)
    cli("ingest", "year.csv", *after, "--model=fresh")
    assert dump(db, classifier="default") == dump(db, classifier="fresh")


@in_two_ways
def test_replacing_a_file_leaves_a_longer_one_alone(cli, db, before, after):
    for name, rows in {"january.csv": ROWS[:100], "year.csv": ROWS}.items():
        export(name, rows)
        cli("ingest", name, *before)
    cli("ingest", "january.csv", *after, "--if-changed=replace")
    assert cli("info", "--format=jsonl").rows[0]["records"] == 100 + 300
    cli("ingest", "year.csv", *after, "--if-changed=replace")
    cli("ingest", "year.csv", *after, "--model=fresh")
    assert dump(db, classifier="default") == dump(db, classifier="fresh")


def test_a_files_rows_cannot_be_forgotten_through_standard_input(files):
    rows = Path("log.csv").read_text()
    for some in (rows, files.text([(spell(text), label) for text, label in ROWS[5:7]])):
        assert "log.csv" in files.cli(*files.command, "forget", "-", stdin=some, code=1).err
    files.cli(*files.command, "ingest", "-", stdin=rows)
    files.cli(*files.command, "forget", "-", stdin=rows)  # those are the ones that it gave
    files.ingest("log.csv", "--if-changed=replace")
    files.assert_holds(ROWS[:200])


def test_standard_input_has_no_earlier_version(cli):
    refusal = cli("ingest", "-", "--if-changed=replace", stdin=as_csv(ROWS), code=1).err
    assert "standard input has no path" in refusal


@pytest.mark.parametrize("order", [(1000, 800, 900), (800, 1000, 900), (900, 800, 1000)])
def test_cumulative_exports_in_any_order(store, db, tmp_path, order):
    rows, model = list(messages(1000)), store.classifier()
    for length in order:
        (path := tmp_path / f"{length}.csv").write_text(as_csv(rows[:length]))
        model.ingest_files(path, pace=Pace(batch_size=350))
        path.unlink()
    assert model.describe()["records"] == 1000
    assert model.forget_files(tmp_path / "1000.csv").forgotten == 100
    store.classifier("fresh").ingest(rows[:900])
    assert dump(db, classifier="default") == dump(db, classifier="fresh")


@pytest.mark.parametrize("later_first", [False, True])
def test_an_overlap_in_the_middle_is_refused_with_nothing_written(cli, db, later_first):
    Path("jan-feb.csv").write_text(as_csv(ROWS[:160]))
    Path("feb-mar.csv").write_text(as_csv(ROWS[100:]))
    first, second = sorted(["jan-feb.csv", "feb-mar.csv"], reverse=not later_first)
    cli("ingest", first)
    before = dump(db, counts_only=False)
    refusal = cli("ingest", second, "--batch-size=20", code=1).err
    assert all(word in refusal for word in (first, "--row-ids", "--if-changed add"))
    assert dump(db, counts_only=False) == before
    assert " 0 skipped" in cli("ingest", second, "--if-changed=add").out
    assert cli("ingest", first, second).out.startswith("0 records added, 360 skipped")


def test_any_run_of_32_is_found_even_in_a_log_that_grew_row_by_row(store, tmp_path):
    model, log, other = store.classifier(), tmp_path / "log.csv", tmp_path / "other.csv"
    log.write_text(as_csv(ROWS[:64]))
    model.ingest_files(log, pace=Pace(batch_size=5))
    for start in range(1, 18):
        other.write_text(as_csv(OTHER[:start] + ROWS[start : start + 32] + OTHER[50:60]))
        with pytest.raises(FileChangedError, match="than chance"):
            model.ingest_files(other)


def test_an_overlap_of_partly_labelled_exports(store, tmp_path):
    rows = [(text, label * (n % 3 == 0)) for n, (text, label) in enumerate(ROWS)]
    (tmp_path / "a.csv").write_text(as_csv(rows[:200]))
    (tmp_path / "b.csv").write_text(as_csv(rows[140:]))
    with pytest.raises(FileChangedError, match="than chance"):
        store.classifier().ingest_files(tmp_path / "a.csv", tmp_path / "b.csv")


def test_a_cumulative_export_that_has_gained_a_column(cli):
    Path("a.csv").write_text(as_csv(ROWS[:40], "note,label\n"))
    Path("b.csv").write_text(as_csv([(*row, "x") for row in ROWS[:50]], "note,label,memo\n"))
    cli("ingest", "a.csv")
    assert "--if-changed replace" in cli("ingest", "b.csv", code=1).err
    assert cli("ingest", "b.csv", "--if-changed=replace").out.startswith("10 records added")


@pytest.mark.parametrize("header", ["payee,label", "amount,label", "payee,amount,label"])
def test_a_cumulative_export_that_has_lost_a_column_or_its_zeros(cli, header):
    def write(name, header, length, cents, first=0):
        rows = [
            {"payee": f"shop{n % 7}", "amount": f"{n}.{cents}", "label": "ab"[n % 2]}
            for n in range(first, first + length)
        ]
        cells = ([row[name] for name in header.split(",")] for row in rows)
        Path(name).write_text(as_csv(cells, f"{header}\n"))

    for length in (10, 40):
        write("a.csv", "payee,amount,label", length, "50")
        cli("ingest", "a.csv", "--batch-size=7", "--category=payee", "--number=amount")
    Path("a.csv").unlink()
    backup = cli("dump").out
    cli("drop", "--model=default")
    cli("load", stdin=backup)
    write("b.csv", header, 50, "5")
    assert "a.csv than chance" in cli("ingest", "b.csv", code=1).err
    write("unrelated.csv", header, 20, "5", first=101)
    cli("ingest", "unrelated.csv")
    cli("forget", "a.csv", "unrelated.csv")
    assert cli("ingest", "b.csv").out.startswith("50 records added")


def test_a_table_with_other_values_in_one_column_is_new(cli):
    for year in (1, 2):
        rows = [(f"shop{n}", str(n * year), "ab"[n % 2]) for n in range(20)]
        Path(f"{year}.csv").write_text(as_csv(rows, "payee,amount,label\n"))
        assert "20 records added" in cli("ingest", f"{year}.csv", "--category=payee").out


def test_sorted_tables_that_open_with_the_same_dull_rows_both_count(store, tmp_path):
    for name, last in (("train", "crew"), ("test", "first")):
        rows = [("third", "no")] * 300 + [(last, "yes")]
        (tmp_path / f"{name}.csv").write_text(as_csv(rows, "deck,label\n"))
        assert store.classifier().ingest_files(tmp_path / f"{name}.csv").added == 301


def test_equal_small_files_that_reuse_an_inode_all_count(store, tmp_path):
    for number in range(5):
        (path := tmp_path / f"{number}.csv").write_text(as_csv([("red", "a")]))
        store.classifier().ingest_files(path)
        path.unlink()
    assert store.classifier().describe()["records"] == 5


@pytest.mark.parametrize("length", [3, 10])
@pytest.mark.parametrize("names", [("log.csv", "log.1.csv.gz"), ("log.1.csv.gz", "log.csv")])
def test_a_short_log_that_is_rotated_and_gzipped(store, tmp_path, length, names):
    model, log = store.classifier(), tmp_path / "log.csv"
    log.write_text(as_csv(ROWS[:length]))
    model.ingest_files(log)
    (tmp_path / "log.1.csv.gz").write_bytes(gzip.compress(log.read_bytes()))
    log.unlink()
    log.write_text(as_csv(OTHER[:5]))
    assert model.ingest_files(*(tmp_path / name for name in names)).added == 5
    assert model.forget_files(tmp_path / "log.1.csv.gz").forgotten == length


@pytest.mark.parametrize("length", [3, 100])
def test_a_link_that_leads_elsewhere_is_its_path_with_other_content(cli, db, length):
    versions = {"v1": ROWS[:length], "v2": [ROWS[0], OTHER[0], *ROWS[2:length]]}
    for name, rows in versions.items():
        Path(name).mkdir()
        Path(name, "d.csv").write_text(as_csv(rows))
    Path("current").symlink_to("v1")
    assert f"{length} records added, {length} skipped" in cli("ingest", "current", "v1/d.csv").out
    Path("current").unlink()
    Path("current").symlink_to("v2")
    assert "--if-changed replace" in cli("ingest", "current/d.csv", code=1).err
    cli("ingest", "current/d.csv", "--if-changed=replace")
    cli("ingest", "v2/d.csv", "--model=fresh")
    assert dump(db, classifier="default") == dump(db, classifier="fresh")
    cli("forget", "v2/d.csv")
    assert counts(db, classifier="default") == []


def test_a_file_by_its_own_name_after_a_link_brought_it_as_a_new_export(store, tmp_path):
    model, link = store.classifier(), tmp_path / "latest.csv"
    for name, rows in (("monday", ROWS[:3]), ("tuesday", OTHER[:4])):
        (tmp_path / f"{name}.csv").write_text(as_csv(rows))
        link.unlink(missing_ok=True)
        link.symlink_to(f"{name}.csv")
        model.ingest_files(link, if_changed="add")
    assert model.ingest_files(tmp_path / "tuesday.csv").skipped == 4
    assert model.forget_files(link).forgotten == 7


def test_a_file_too_long_to_keep_is_read_again_to_share_and_to_search(
    store, db, tmp_path, monkeypatch
):
    monkeypatch.setattr("nbstore.ingestion.comparing._CHUNK_RECORDS", 5)
    for name, rows in (("one", ROWS), ("two", ROWS[:130] + OTHER)):
        (tmp_path / f"{name}.csv").write_text(as_csv(rows))
        store.classifier().ingest_files(tmp_path / f"{name}.csv")
    store.classifier().forget_files(tmp_path / "one.csv")
    store.classifier("fresh").ingest(rows)
    assert dump(db, classifier="default") == dump(db, classifier="fresh")


def test_an_unchanged_file_is_not_parsed_but_no_change_is_missed(store, tmp_path):
    model, path, read = store.classifier(), tmp_path / "t.csv", []
    path.write_text("text,label,size\nred,a,x\n")
    model.ingest_files(path)
    watched = ReadOptions(on_bytes=read.append)
    assert store.classifier(alpha=3).ingest_files(path, reading=watched).skipped == 1
    assert (read, model.describe()["alpha"]) == ([], 3)
    with pytest.raises(FileChangedError):
        model.ingest_files(path, columns=Columns.stated(category="size"))
    before = path.stat()
    path.write_text("text,label,size\nred,b,x\n")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    with pytest.raises(FileChangedError):
        model.ingest_files(path)


def test_classes_that_are_new_to_a_model_that_had_some_are_named(cli):
    Path("t.csv").write_text(as_csv([("red", "ham"), ("blue", "spam")]))
    assert "New" not in cli("ingest", "t.csv", "--batch-size=1").err
    said = cli("ingest", "-", stdin=as_csv([("red", "spma"), ("red", "ham")])).err
    assert said == "New class: 'spma'.\n"


@pytest.mark.parametrize("bad_row", ["x,a,extra\n", '"unclosed,a\n'])
def test_a_bad_row_says_what_was_committed_and_a_rerun_is_exact(cli, db, bad_row):
    Path("t.csv").write_text(as_csv(ROWS[:250]) + bad_row + as_csv(ROWS[250:], ""))
    message = cli("ingest", "t.csv", "--batch-size=100", code=1).err
    assert "t.csv, line 252" in message
    assert "200 records were committed" in message
    Path("t.csv").write_text(as_csv(ROWS))
    cli("ingest", "t.csv")
    cli("ingest", "-", "--model=fresh", stdin=as_csv(ROWS))
    assert dump(db, classifier="default") == dump(db, classifier="fresh")


def test_standard_input_always_counts_and_is_all_or_nothing(cli, db):
    for _ in range(2):
        cli("ingest", "-", "--batch-size=50", stdin=as_csv(ROWS))
    before = dump(db)
    outcome = cli("ingest", "-", "--batch-size=50", stdin=as_csv(ROWS) + "x,a,extra\n", code=1)
    assert "nothing was committed" in outcome.err
    cli("forget", "-", stdin=as_csv(ROWS * 3), code=1)
    assert dump(db) == before
    assert cli("forget", "-", stdin=as_csv(ROWS * 2)).out == "600 records forgotten.\n"
    assert counts(db) == []


def test_rows_with_no_label_are_skipped_and_counted(cli):
    outcome = cli("ingest", "-", stdin="text,label\nred,a\nblue,\ngreen,b\n")
    assert outcome.out == "2 records added, 1 skipped, 0 replaced.\n"
    assert "1 record had no label" in outcome.err
