"""Exports that overlap: refused or right without ids, and exact with row ids."""

import csv
import random
from collections import Counter
from datetime import date, timedelta
from itertools import pairwise
from pathlib import Path

import pytest

import nbstore
from nbstore import Columns
from nbstore.errors import FileChangedError, InputError, SettingError
from support import as_csv, counts, dump, messages, read_table

HEADER = ("date", "payee", "label")
PAYEE = Columns.stated(category="payee", ignore="date")
BY_ROW = Columns.stated(category="payee", ignore="date", row_ids=True)


def statement(length, payees, seed=0):
    """A row a day."""
    chance = random.Random(seed)
    shops = [chance.randrange(payees) for _ in range(length)]
    days = (str(date(2020, 1, 1) + timedelta(n)) for n in range(length))
    return [(day, f"shop {n}", "abc"[n % 3]) for day, n in zip(days, shops, strict=True)]


def write(path, rows, header=HEADER):
    with Path(path).open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def learned(db, attribute="payee"):
    lines = (line for line in counts(db) if line[:2] == ["features", attribute])
    return Counter({(value, label): count for _, _, label, value, count in lines})


def each_once(exports):
    """The reference: a row counts as often as the export that has it most often."""
    rows = Counter()
    for export in exports:
        rows |= Counter(export)
    return Counter((payee, label) for _, payee, label in rows.elements())


def by_payee(rows):
    return sorted(rows, key=lambda row: row[1])


EXPORTS = {
    "sorted": lambda rows: [rows, by_payee(rows)],
    "reversed": lambda rows: [rows, rows[::-1]],
    "shuffled": lambda rows: [rows, random.Random(1).sample(rows, len(rows))],
    "filtered": lambda rows: [rows, [row for row in rows if row[2] == "b"]],
    "sorted and grown": lambda rows: [by_payee(rows[:1333]), by_payee(rows)],
    "mended": lambda rows: [rows, [*rows[:989], (rows[989][0], "mended", "a"), *rows[990:]]],
    "window": lambda rows: [rows[day : day + 30] for day in range(10)],
    "two days": lambda rows: [rows[at : at + 40] for at in range(0, 200, 20)],
    "newest first": lambda rows: [rows[:length][::-1] for length in (5, 8, 11, 14)],
    "week": lambda rows: [*(rows[at : at + 5] for at in range(0, 35, 5)), rows[:35]],
    "short, then grown": lambda rows: [rows[:9], rows[:200]],
}


@pytest.mark.parametrize("kind", EXPORTS)
@pytest.mark.parametrize(("payees", "columns"), [(6, 3), (10**6, 2)], ids=["dated", "undated"])
def test_an_overlap_is_refused_and_row_ids_then_make_it_exact(tmp_path, kind, payees, columns):
    exports, db = EXPORTS[kind](statement(2000, payees)), tmp_path / "models.db"
    paths = [
        write(tmp_path / f"{n}.csv", [row[-columns:] for row in rows], HEADER[-columns:])
        for n, rows in enumerate(exports)
    ]
    if columns == 2:
        exports = [[("", *row[1:]) for row in rows] for rows in exports]
    with nbstore.connect(db) as store:
        model = store.classifier()
        with pytest.raises(FileChangedError, match="row_ids=True"):
            model.ingest_files(*paths, columns=Columns.stated(category="payee"))
        counted = [exports[int(Path(each["path"]).stem)] for each in model.files()]
        assert learned(db) == each_once(counted)
        model.ingest_files(*paths[::-1], columns=Columns.stated(row_ids=True))
    assert learned(db) == each_once(exports)


def test_row_ids_are_stored_and_do_not_hide_a_file_that_was_read_without(cli, db):
    rows = statement(60, 4)
    rows[31] = rows[30]  # two equal coffees
    for name, some in {"a.csv": rows[:40], "b.csv": rows[20:], "c.csv": rows[::-1]}.items():
        write(name, some)
    cli("ingest", "a.csv", "--category=payee")
    Path("a.csv").rename("away")
    assert "forget it first" in cli("ingest", "b.csv", "--row-ids", code=1).err
    Path("away").rename("a.csv")
    assert "a.csv was read again" in cli("ingest", "b.csv", "--row-ids").err
    assert cli("ingest", "c.csv").out == "0 records added, 60 skipped, 0 replaced.\n"
    assert cli("ingest", "-", stdin=Path("b.csv").read_text()).out.startswith("0 records")
    assert learned(db) == each_once([rows])


def test_row_ids_never_double_what_a_longer_file_holds_without_them(store, db, tmp_path):
    rows, model = statement(80, 30), store.classifier()
    paths = write(tmp_path / "short.csv", rows[:40]), write(tmp_path / "long.csv", rows)
    model.ingest_files(*paths, columns=PAYEE)
    model.ingest_files(paths[0], columns=BY_ROW)
    assert learned(db) == each_once([rows])


def test_a_row_is_the_same_however_its_file_is_laid_out(cli):
    Path("a.csv").write_text("date,payee,amount,label\n2025-01-02,café,3.50,a\n")
    Path("b.csv").write_text(",Label,memo,Amount,Payee,Date\n0,a,,3.5,cafe\u0301 ,2025-01-02\n")
    assert (
        "1 record added, 1 sk" in cli("ingest", "a.csv", "b.csv", "--text=payee", "--row-ids").out
    )


def test_a_half_written_row_gives_way_to_the_whole_one(cli, db):
    for rest in ("sh", "shop 2\n2,a,shop 3\n"):
        Path("log.csv").write_text(f"date,label,payee\n1,a,shop 1\n1,a,{rest}")
        cli("ingest", "log.csv", "--row-ids", "--category=payee", "--ignore=date")
    assert learned(db) == {(f"shop {n}", "a"): 1 for n in (1, 2, 3)}


@pytest.mark.parametrize("seed", range(2))
def test_real_rows_in_any_exports_ingested_and_forgotten_in_any_order(
    store, db, data, tmp_path, seed
):
    table = read_table(data / "text/purchases", "train")[seed * 5000 :][:300]
    rows = [(each["date"], each["text"], each["label"]) for each in table]
    assert len(set(rows)) < len(rows)
    chance, model, held = random.Random(seed), store.classifier(), {}
    shapes = [
        lambda some: some,
        by_payee,
        lambda some: chance.sample(some, len(some)),
        lambda some: [row for row in some if len(row[1]) % 2],
    ]
    for step in range(24):
        path = tmp_path / f"{chance.randrange(6)}.csv"
        if path in held and step % 3 == 0:
            model.forget_files(path)
            del held[path]
        else:
            start = chance.randrange(250)
            held[path] = chance.choice(shapes)(rows[start : start + chance.randint(5, 150)])
            pace = nbstore.Pace(batch_size=chance.choice([40, 1000]))
            model.ingest_files(
                write(path, held[path]), columns=BY_ROW, if_changed="replace", pace=pace
            )
        assert learned(db) == each_once(held.values())
    model.forget_files(*held)
    assert counts(db) == []


@pytest.mark.parametrize("name", ["text/sms", "text/purchases", "tables/votes", "tables/car"])
def test_honest_files_of_real_rows_all_count(data, tmp_path, name):
    """benchmarks/overlaps.py does this for every set, whole."""
    train, test = (read_table(data / name, split)[:2000] for split in ("train", "test"))
    dealings = [
        [train, test],
        [train[n::10] for n in range(10)],
        [train[n::100] for n in range(100)],
    ]
    for number, dealt in enumerate(dealings):
        paths = [
            write(tmp_path / f"{number}-{n}.csv", map(dict.values, rows), rows[0])
            for n, rows in enumerate(dealt)
        ]
        with nbstore.connect(":memory:") as store:
            report = store.classifier(extractor="words").ingest_files(*paths)
        assert (report.added, report.skipped) == (sum(map(len, dealt)), 0)


def test_purchases_that_were_made_twice_in_a_day_may_be_dealt_apart(store, tmp_path):
    """Unless they stand together, as on a day that two statements both cover."""
    rows, model = statement(900, 10**6), store.classifier()
    model.ingest_files(write(tmp_path / "a.csv", rows[:300]), columns=PAYEE)
    with pytest.raises(FileChangedError):
        model.ingest_files(write(tmp_path / "b.csv", rows[288:600]))
    apart = sorted(rows[300:600] + rows[:12], key=lambda row: row[1])
    assert model.ingest_files(write(tmp_path / "b.csv", apart)).added == 312


def test_the_same_payees_on_other_dates_are_other_rows(store, tmp_path):
    for month in (1, 2, 3):
        regular = [(f"2025-0{month}-01", f"subscription {n}", "a") for n in range(12)]
        rows = random.Random(month).sample(regular, 12)
        assert (
            store.classifier()
            .ingest_files(write(tmp_path / f"{month}.csv", rows), columns=PAYEE)
            .added
            == 12
        )


def month_of(number, extra=()):
    return [(f"2025-0{number}-01", f"subscription {n}", "a") for n in range(12)] + [*extra]


@pytest.mark.parametrize("columns", [PAYEE, BY_ROW])
def test_files_that_begin_with_the_same_payees_on_other_dates_all_count(
    store, db, tmp_path, columns
):
    months = [month_of(1), month_of(2), month_of(3, statement(5, 9))]
    for number, rows in enumerate(months):
        store.classifier().ingest_files(write(tmp_path / f"{number}.csv", rows), columns=columns)
    assert learned(db) == each_once(months)


def test_other_dates_at_a_known_path_are_a_change_but_one_edited_date_is_not(store, tmp_path):
    model, path = store.classifier(), tmp_path / "latest.csv"
    model.ingest_files(write(path, rows := month_of(1)), columns=PAYEE)
    assert model.ingest_files(write(path, [("mended", *rows[0][1:]), *rows[1:]])).skipped == 12
    with pytest.raises(FileChangedError, match="has changed"):
        model.ingest_files(write(path, month_of(2)))


@pytest.mark.parametrize("name", ["a.csv", "b.csv"])
@pytest.mark.parametrize("change", ["respelled", "lost", "gained"])
def test_row_ids_do_not_hide_a_sorted_export_with_other_cells(store, db, tmp_path, change, name):
    rows, model = statement(100, 10**6), store.classifier()
    model.ingest_files(write(tmp_path / "a.csv", rows), columns=BY_ROW)
    changed, header = {
        "respelled": ([(day.replace("-", "/"), *rest) for day, *rest in by_payee(rows)], HEADER),
        "lost": ([row[1:] for row in by_payee(rows)], HEADER[1:]),
        "gained": ([(*row, "x") for row in by_payee(rows)], (*HEADER, "memo")),
    }[change]
    with pytest.raises(FileChangedError, match="row ids cannot match"):
        model.ingest_files(write(tmp_path / name, changed, header))
    model.ingest_files(write(tmp_path / "a.csv", changed, header), if_changed="replace")
    assert learned(db) == each_once([rows])


def test_a_dated_log_goes_on_when_an_empty_column_gets_its_first_value(store, tmp_path):
    rows, path = [(*row, "") for row in month_of(1)], tmp_path / "log.csv"
    for some in (rows, [*rows, ("2025-02-01", "shop", "b", "gift")]):
        write(path, some, (*HEADER, "memo"))
        report = store.classifier().ingest_files(path, columns=Columns.stated(ignore="date"))
    assert (report.added, report.skipped) == (1, 12)


def test_a_sorted_copy_whose_dates_a_spreadsheet_has_respelled(store, tmp_path):
    rows, model = statement(100, 10**6), store.classifier()
    model.ingest_files(write(tmp_path / "a.csv", rows), columns=PAYEE)
    saved = [(day.replace("-", "/"), *rest) for day, *rest in by_payee(rows)]
    with pytest.raises(FileChangedError):
        model.ingest_files(write(tmp_path / "b.csv", saved))


@pytest.mark.parametrize("payees", [3, 6, 300])
def test_a_stretch_of_rows_that_each_come_often(store, tmp_path, payees):
    rows, model = [row[1:] for row in statement(3000, payees)], store.classifier()
    for name, some in {"a": rows[:1000], "b": rows[1000:2000]}.items():
        model.ingest_files(write(tmp_path / f"{name}.csv", some, HEADER[1:]))
    with pytest.raises(FileChangedError, match=r"rows of \S*b\.csv"):
        model.ingest_files(write(tmp_path / "c.csv", rows[1968:], HEADER[1:]))


def test_a_file_that_was_added_twice_does_not_make_a_third_time_look_like_chance(store, tmp_path):
    rows, model = statement(100, 10**6), store.classifier()
    model.ingest_files(write(tmp_path / "a.csv", rows), columns=PAYEE)
    model.ingest_files(write(tmp_path / "b.csv", rows[1:]), if_changed="add")
    with pytest.raises(FileChangedError):
        model.ingest_files(write(tmp_path / "c.csv", rows[2:]))


def test_a_dump_keeps_what_an_overlap_is_found_by(cli):
    rows = statement(30, 3)
    cli("ingest", write("a.csv", rows), "--category=payee")
    cli("load", "--model=copy", stdin=cli("dump").out)
    cli("ingest", write("b.csv", rows[20:5:-1]), "--model=copy", code=1)


# One id on several rows

BANK = "date,payee,amount,label\n1,Amazon,5,a\n1,Cafe,2,b\n1,Cafe,2,b\n"
BANK_IDS = ["--text=payee", "--id-column=date", "--id-column=payee"]


@pytest.mark.parametrize("name", ["bank.csv", "-"])
def test_one_id_on_rows_that_differ_is_refused(cli, name):
    Path("bank.csv").write_text(rows := BANK + "1,Amazon,7,a\n")
    refusal = cli("ingest", name, *BANK_IDS, "--skip-bad-rows", stdin=rows, code=1).err
    assert all(words in refusal for words in ("line 5", "--row-ids", "--keep-last", "nothing was"))
    assert cli("ingest", name, *BANK_IDS, "--keep-last", stdin=rows).out.startswith("2 records")
    cli("ingest", "-", stdin=rows)  # it is stored
    cli("evaluate", "bank.csv", "--folds=2")


def test_wholly_equal_rows_are_no_conflict_and_row_ids_can_take_the_place_of_ids(cli):
    Path("bank.csv").write_text(BANK)
    assert cli("ingest", "bank.csv", *BANK_IDS).out.startswith("2 records")
    assert "--if-changed replace" in cli("ingest", "bank.csv", "--row-ids", code=1).err
    cli("ingest", "bank.csv", "--row-ids", "--if-changed=replace")
    assert cli("info", "--format=jsonl").rows[0]["classes"] == {"a": 1, "b": 2}


def test_row_ids_do_not_hide_an_overlap_with_a_file_that_had_id_columns(cli, db):
    rows = statement(200, 5)
    cli("ingest", write("a.csv", rows[:100]), "--category=payee", "--id-column=date")
    write("b.csv", rows[:98:-1])
    assert "repeats rows of" in cli("ingest", "b.csv", "--row-ids", code=1).err
    cli("ingest", "b.csv", "a.csv", "--row-ids", "--if-changed=replace")
    assert learned(db) == each_once([rows])


@pytest.mark.parametrize("first", [[], ["--row-ids"]])
def test_row_ids_do_not_hide_an_export_that_has_lost_its_dates(cli, db, first):
    rows = statement(40, 10**6)
    cli("ingest", write("a.csv", [(*row, "x") for row in rows], (*HEADER, "shop")), *first)
    write("b.csv", [row[1:] for row in rows], HEADER[1:])
    assert "row ids cannot match" in cli("ingest", "b.csv", "--row-ids", code=1).err
    assert cli("info", "--format=jsonl").rows[0]["records"] == 40


def test_row_ids_from_python(store):
    model, coffee = store.classifier(), ("coffee", "food")
    assert model.ingest([coffee] * 2, columns=Columns.stated(row_ids=True)).added == 2
    assert model.ingest([coffee] * 3).added == 1
    with pytest.raises(SettingError, match="only one"):
        Columns.stated(id="id", row_ids=True)


# Small files share a transaction


def small_files(folder, number):
    rows = list(messages(5 * number))
    for n, (start, stop) in enumerate(pairwise(range(0, len(rows) + 1, 5))):
        (folder / f"{n:03}.csv").write_text(as_csv(rows[start:stop]))
    return rows


@pytest.mark.parametrize("fault", ["text,label\nx,a,extra\n", "text,label\nx,A\n"])
def test_the_small_files_before_a_bad_one_are_committed(store, db, tmp_path, fault):
    rows, model = small_files(tmp_path, 12), store.classifier()
    (bad := tmp_path / "007a.csv").write_text(fault)
    with pytest.raises((InputError, nbstore.errors.ConflictError), match="40 records were comm"):
        model.ingest_files(*sorted(tmp_path.glob("*.csv")))
    assert model.describe()["records"] == 40
    bad.unlink()
    report = model.ingest_files(*sorted(tmp_path.glob("*.csv")))
    assert (report.added, report.skipped) == (20, 40)
    model.forget_files(tmp_path / "011.csv")
    store.classifier("fresh").ingest(rows[:-5])
    assert dump(db, classifier="default") == dump(db, classifier="fresh")
