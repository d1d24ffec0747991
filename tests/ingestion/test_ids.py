"""Records with ids, and documents, whose ids come from their content."""

import shutil
from pathlib import Path

import pytest

from nbstore import Example, ReadOptions
from support import counts, dump


def classes(cli):
    cli("db", "verify")
    return cli("info", "--format=jsonl").rows[0]["classes"]


def ingest(cli, *arguments):
    return tuple(cli("ingest", *arguments, "--format=jsonl").rows[0].values())


def export(cli, *rows, name="export.csv", options=()):
    Path(name).write_text("id,text,label\n" + "".join(f"{row}\n" for row in rows))
    return ingest(cli, name, "--id-column=id", *options)


@pytest.mark.parametrize("together", [True, False])
def test_the_last_version_of_an_id_stands(store, db, together):
    versions = [Example("red", "a", 1), Example("red", "a", 1), Example("blue", "b", 1)]
    for batch in [versions] if together else [[each] for each in versions]:
        store.classifier().ingest(batch)
    store.classifier("fresh").ingest([("blue", "b")])
    assert dump(db, classifier="default") == dump(db, classifier="fresh")


def test_a_relabelling_holds_until_the_source_changes_its_label(cli):
    export(cli, "1,red,a", "2,blue,a")
    cli("relabel", "--id=1", "b")
    assert export(cli, "2,blue,a", "1,red,a") == (0, 2, 0)
    assert export(cli, "1,dark red,a", "2,blue,a") == (0, 1, 1)
    assert classes(cli) == {"a": 1, "b": 1}
    assert export(cli, "1,dark red,c", "2,blue,a", "3,green,a") == (1, 1, 1)
    assert classes(cli) == {"a": 2, "c": 1}


@pytest.mark.parametrize("batch_size", [1, 100])
def test_only_an_ids_last_row_can_end_a_relabelling(cli, batch_size):
    options = [f"--batch-size={batch_size}"]
    export(cli, "1,red,a", "1,red,b", options=options)
    cli("relabel", "--id=1", "z")
    export(cli, "2,blue,y", "1,red,a", "1,red,b", options=options)
    assert classes(cli) == {"y": 1, "z": 1}
    export(cli, "1,red,a", "2,blue,y", options=options)
    export(cli, "1,red,b", "2,blue,y", options=options)
    assert classes(cli) == {"b": 1, "y": 1}


def test_a_relabelling_survives_a_failure_between_two_rows_of_its_id(cli):
    export(cli, "1,red,a", "1,red,b")
    cli("relabel", "--id=1", "z")
    before = ["1,red,a", *many(range(2, 62), "y")]
    Path("export.csv").write_text("\n".join(["id,text,label", *before, ",red,b\n"]))
    cli("ingest", "export.csv", "--batch-size=20", code=1)
    assert classes(cli)["a"] == 1
    export(cli, *before, "1,red,b")
    assert classes(cli) == {"y": 60, "z": 1}


def test_an_id_or_a_label_typed_as_a_data_frame_wrote_it(cli):
    export(cli, "7.0,red,0.0", "8.0,blue,1.0", "9.0,green,1.0")
    assert "'1' and '1.0'" in cli("relabel", "--id=7.0", "1.0", code=1).err
    cli("relabel", "--id=7.0", "1")
    cli("forget", "--id=8.0", "--id=8")
    assert classes(cli) == {"1": 2}
    cli("classify", "red", "--prior=1.0=1")
    cli("configure", "--rename-label=1.0=spam")
    assert classes(cli) == {"spam": 2}


def test_a_table_is_evaluated_against_classes_that_keep_their_fraction(store, cli):
    store.classifier().ingest([("red", "1.0"), ("blue", "2.0")])
    Path("test.csv").write_text("text,label\nred,1.0\nblue,2.0\n")
    assert cli("evaluate", "test.csv", "--format=jsonl").rows[0]["accuracy"] == 1


def test_forgetting_by_id_and_by_file(cli, db):
    export(cli, "1,red,a", "2,blue,b", "3,green,c")
    assert "'9'" in cli("forget", "--id=1", "--id=9", code=1).err
    cli("forget", "--id=1")
    assert classes(cli) == {"b": 1, "c": 1}
    cli("relabel", "--id=1", "b", code=1)
    cli("forget", "export.csv")
    assert counts(db) == []
    assert ingest(cli, "export.csv") == (3, 0, 0)


def many(ids, label="a"):
    return [f"{n},a message with the number {n},{label}" for n in ids]


def test_an_id_belongs_to_the_file_that_last_gave_it(cli):
    export(cli, "1,red,a", "2,blue,b", name="monday.csv")
    export(cli, "2,blue,b", "3,green,c", name="tuesday.csv")
    cli("relabel", "--id=1", "z")
    cli("forget", "tuesday.csv")
    assert ingest(cli, "monday.csv") == (0, 2, 0)
    assert classes(cli) == {"z": 1}
    assert ingest(cli, "monday.csv", "--if-changed=replace") == (1, 1, 0)
    assert classes(cli) == {"b": 1, "z": 1}


def test_a_copy_brings_back_what_its_original_took_away(cli):
    export(cli, *many(range(60)))
    export(cli, *many(range(60)), name="copy.csv")
    cli("forget", "export.csv")
    assert ingest(cli, "copy.csv") == (60, 0, 0)


def test_replacing_keeps_the_rows_that_a_copy_shares(cli):
    export(cli, *many(range(60)))
    export(cli, *many(range(60)), name="copy.csv")
    export(cli, *many(range(70)))
    export(cli, *many(range(60)), *many(range(60, 65), "b"), options=["--if-changed=replace"])
    assert classes(cli) == {"a": 60, "b": 5}


def test_a_rotated_file_does_not_overrule_its_successor(cli):
    export(cli, "1,red,old")
    Path("export.csv").rename("rotated.csv")
    Path("export.csv").write_text("id,text,label\n1,red,new\n")
    ingest(cli, "export.csv", "rotated.csv")
    assert classes(cli) == {"new": 1}


@pytest.mark.parametrize("cut_id", ["1", "2"])
def test_an_id_that_was_half_written(cli, cut_id):
    for rest in ("", "3\n"):
        Path("log.csv").write_text(f"text,label,id\nred,a,1\nblue,b,{cut_id}{rest}")
        ingest(cli, "log.csv", "--id-column=id")
    assert classes(cli) == {"a": 1, "b": 1}


def test_only_replace_drops_the_rows_that_an_export_has_lost(cli):
    export(cli, "1,red,a", "2,blue,b", "3,green,c")
    cli("relabel", "--id=1", "z")
    export(cli, "1,red,a", "3,green,c")
    assert classes(cli) == {"b": 1, "c": 1, "z": 1}
    ingest(cli, "export.csv", "--if-changed=replace")
    assert classes(cli) == {"c": 1, "z": 1}


def test_documents_in_folders(cli, db):
    for name, text in {"pos/1.txt": "good", "neg/1.txt": "bad", "pos/2.txt": "dull"}.items():
        Path("docs", name).parent.mkdir(parents=True, exist_ok=True)
        Path("docs", name).write_text(text)
    assert ingest(cli, "docs") == (3, 0, 0)
    Path("docs/pos/2.txt").rename("docs/neg/2.txt")
    assert ingest(cli, "docs") == (0, 2, 1)
    Path("docs/neg/2.txt").write_text("very dull")
    assert ingest(cli, "docs") == (0, 2, 1)
    cli("ingest", "docs", "--model=fresh")
    assert dump(db, classifier="default") == dump(db, classifier="fresh")
    Path("docs/neg/1.txt").unlink()
    ingest(cli, "docs")
    assert classes(cli) == {"neg": 2, "pos": 1}
    ingest(cli, "docs", "--if-changed=replace")
    assert classes(cli) == {"neg": 1, "pos": 1}
    cli("forget", "docs/neg")
    assert classes(cli) == {"pos": 1}


def test_a_mail_is_the_same_wherever_it_is(cli, db):
    Path("one.eml").write_text("Message-ID: <1@example.org>\nFrom: a@example.org\n\nBuy now\n")
    assert ingest(cli, "one.eml", "--label=ham") == (1, 0, 0)
    shutil.copy("one.eml", "again.eml")
    assert ingest(cli, "again.eml", "--label=spam") == (0, 0, 1)
    assert classes(cli) == {"spam": 1}
    Path("again.eml").rename("moved.eml")
    cli("forget", "moved.eml")
    assert counts(db) == []


def in_mbox(message_id, body):
    envelope = "From ann@example.org Thu Aug 22 16:17:00 2002"
    return f"{envelope}\nSubject: hi\nMessage-ID: <{message_id}@example.org>\n\n{body}\n\n"


def test_an_mbox_read_at_any_moment_of_a_delivery(store, db, tmp_path):
    first, mbox = in_mbox(1, "Buy now"), tmp_path / "inbox.mbox"
    whole = first + in_mbox(2, "Lunch?\n\nAt one")
    for end in range(len(first), len(whole) + 1):
        mbox.write_text(whole[:end])
        store.classifier().ingest_files(mbox, reading=ReadOptions(label="a"))
    store.classifier("fresh").ingest_files(mbox, reading=ReadOptions(label="a"))
    assert store.classifier().describe()["classes"] == {"a": 2}
    assert dump(db, classifier="default") == dump(db, classifier="fresh")
    assert store.classifier().forget_files(mbox).forgotten == 2


def test_messages_that_share_a_message_id_or_a_place_all_count(cli):
    for messages in (
        [(1, "one"), (1, "two")],
        [(1, "one"), (1, "two"), (1, "three")],
        [(2, "four")],
    ):
        Path("inbox.mbox").write_text("".join(in_mbox(*each) for each in messages))
        ingest(cli, "inbox.mbox", "--label=a", "--batch-size=1")
    assert classes(cli) == {"a": 4}


def test_a_list_copy_that_moves_up_in_an_mbox_replaces_nothing(cli):
    direct = in_mbox(1, "Lunch?")
    by_list = in_mbox(1, "Lunch?\nUnsubscribe").replace("Subject", "List-Id: all\nSubject")
    for content in (direct + by_list, by_list):
        Path("inbox.mbox").write_text(content)
        ingest(cli, "inbox.mbox", "--label=a")
    assert classes(cli) == {"a": 2}


def test_a_renamed_label_is_merged_everywhere_and_stays_an_alias(cli, db):
    Path("plain.csv").write_text("text,label\nred,junk\nred blue,spam\n")
    cli("ingest", "plain.csv")
    export(cli, "1,green,junk")
    cli("configure", "--rename-label=junk=Spam", code=1)
    cli("configure", "--rename-label=junk=spam")
    cli("ingest", "-", stdin="text,label\npink,junk\n")
    assert classes(cli) == {"spam": 4}
    [result] = cli("evaluate", "plain.csv", "--format=jsonl").rows
    assert result["accuracy"] == 1

    cli("configure", "--rename-label=spam=Spam")
    assert ingest(cli, "plain.csv") == (0, 2, 0)
    cli("forget", "plain.csv", "export.csv")
    assert classes(cli) == {"Spam": 1}
    cli("forget", "-", stdin="text,label\npink,junk\n")
    assert counts(db) == []
