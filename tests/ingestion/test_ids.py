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
    options = [f"--batch-size={batch_size}", "--keep-last"]
    export(cli, "1,red,a", "1,red,b", options=options)
    cli("relabel", "--id=1", "z")
    export(cli, "2,blue,y", "1,red,a", "1,red,b", options=options)
    assert classes(cli) == {"y": 1, "z": 1}
    export(cli, "1,red,a", "2,blue,y", options=options)
    export(cli, "1,red,b", "2,blue,y", options=options)
    assert classes(cli) == {"b": 1, "y": 1}


def test_a_relabelling_survives_a_failure_between_two_rows_of_its_id(cli):
    export(cli, "1,red,a", "1,red,b", options=["--keep-last"])
    cli("relabel", "--id=1", "z")
    before = ["1,red,a", *many(range(2, 62), "y")]
    Path("export.csv").write_text("\n".join(["id,text,label", *before, ",red,b\n"]))
    cli("ingest", "export.csv", "--batch-size=20", code=1)
    assert classes(cli)["a"] == 1
    export(cli, *before, "1,red,b")
    assert classes(cli) == {"y": 60, "z": 1}


def test_an_id_or_a_label_typed_as_a_data_frame_wrote_it(cli):
    export(cli, "7.0,red,0.0", "8.0,blue,1.0", "9.0,green,1.0")
    cli("relabel", "--id=7.0", "1.0")
    cli("forget", "--id=8.0", "--id=8")
    assert classes(cli) == {"1": 2}
    cli("classify", "red", "--prior=1.0=1")
    cli("configure", "--rename-label=1.0=spam")
    assert classes(cli) == {"spam": 2}


def test_a_table_is_evaluated_against_classes_that_keep_their_fraction(store, cli):
    store.classifier().ingest([("red", "1.0"), ("blue", "2.0")])
    Path("test.csv").write_text("text,label\nred car,1.0\nblue sky,2.0\n")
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


@pytest.mark.parametrize("forgotten", ["first.csv", "second.csv"])
def test_forgetting_one_export_leaves_the_other_whole(cli, db, forgotten):
    export(cli, *many(range(1, 101)), name="first.csv")
    assert export(cli, *many(range(51, 76)), *many(range(76, 151), "b"), name="second.csv") == (
        50,
        25,
        25,
    )
    assert ingest(cli, "first.csv") == (0, 100, 0)
    outcome = cli("forget", forgotten)
    assert (outcome.out, outcome.err[-4:]) == ("50 records forgotten.\n", "50.\n")
    [other] = {"first.csv", "second.csv"} - {forgotten}
    cli("ingest", other, "--id-column=id", "--model=fresh")
    assert dump(db, classifier="default") == dump(db, classifier="fresh")


def test_a_copy_keeps_what_its_original_had(cli):
    export(cli, *many(range(60)))
    assert export(cli, *many(range(60)), name="copy.csv") == (0, 60, 0)
    cli("forget", "export.csv")
    assert classes(cli) == {"a": 60}
    cli("forget", "copy.csv")
    assert classes(cli) == {}


def test_an_id_of_two_columns(cli):
    Path("bank.csv").write_text("date,payee,text,label\n1,Shop,red,a\n2,Shop,red,a\n2,Inn,red,a\n")
    assert ingest(cli, "bank.csv", "--id-column=date", "--id-column=payee") == (3, 0, 0)
    cli("relabel", "--id=2,Shop", "b")
    assert classes(cli) == {"a": 2, "b": 1}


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
        ingest(cli, "log.csv", "--id-column=id", "--keep-last")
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


@pytest.mark.parametrize("name", ["bank.csv", "renamed.csv"])
def test_other_id_columns_are_refused_until_they_replace(cli, name):
    rows = "".join(f"{n},shop {n},red,a\n" for n in range(20))
    Path("bank.csv").write_text(f"date,payee,text,label\n{rows}")
    ingest(cli, "bank.csv", "--id-column=payee")
    Path("bank.csv").rename(name)
    both = [name, "--id-column=date", "--id-column=payee"]
    assert "--if-changed replace" in cli("ingest", *both, code=1).err
    ingest(cli, *both, "--if-changed=replace")
    assert classes(cli) == {"a": 20}


def test_ids_do_not_hide_an_overlap_with_a_file_that_was_read_without_them(cli):
    for name, ids in (("a.csv", range(100)), ("b.csv", range(40, 150))):
        Path(name).write_text("\n".join(["id,text,label", *many(ids), ""]))
    ingest(cli, "a.csv")
    assert "forget it first" in cli("ingest", "b.csv", "--id-column=id", code=1).err
    cli("forget", "a.csv")
    assert ingest(cli, "a.csv", "b.csv", "--id-column=id") == (150, 60, 0)


def test_an_edited_export_does_not_overrule_one_that_is_named_after_it(cli):
    export(cli, "1,red,a", name="jan.csv")
    Path("jan.csv").write_text("id,text,label\n1,blue,a\n")
    Path("feb.csv").write_text("id,text,label\n1,green,b\n")
    ingest(cli, "jan.csv", "feb.csv")
    assert classes(cli) == {"b": 1}


def test_an_outdated_row_is_no_news_in_any_batch(cli):
    export(cli, "1,red,a", "2,grey,c", "1,blue,a", options=["--keep-last"])
    export(cli, "1,green,b", name="later.csv")
    export(cli, "1,red,a", "2,black,c", "1,blue,a", options=["--batch-size=1"])
    assert classes(cli) == {"b": 1, "c": 1}


def test_ids_after_many_rows_without_a_label(cli):
    for name in ("a.csv", "b.csv"):
        export(cli, *many(range(1100), ""), *many(range(1100, 1105)), name=name)
    cli("forget", "a.csv")
    assert classes(cli) == {"a": 5}


def test_a_document_that_returns_before_its_absence_was_seen(cli):
    put("ham/1.txt", "lunch")
    Path("spam").mkdir()
    for old, new in (("ham", "ham"), ("ham", "spam"), ("spam", "ham")):
        Path(old, "1.txt").rename(Path(new, "1.txt"))
        ingest(cli, new, "--label", new)
        assert classes(cli) == {new: 1}


def test_texts_that_share_only_small_words_are_no_edit_and_add_never_replaces(cli):
    put("in/a/1.txt", "How do I order a new card?")
    ingest(cli, "in")
    put("in/a/1.txt", "How do I close my account?")
    cli("ingest", "in", code=1)
    put("in/a/1.txt", "How do I order a second card?")
    assert ingest(cli, "in", "--if-changed=add") == (1, 0, 0)


def put(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def test_folders_that_share_a_document(cli):
    put("one/pos/1.txt", "good")
    put("two/neg/1.txt", "good")
    put("two/neg/2.txt", "bad")
    ingest(cli, "one", "two")
    assert classes(cli) == {"neg": 2}
    cli("forget", "two")
    assert classes(cli) == {"pos": 1}


def test_a_document_that_moves_to_another_source_and_back(cli):
    put("ham/1.txt", "lunch")
    put("ham/2.txt", "dinner")
    put("spam/3.txt", "prize")
    for old, new, expected in (("ham", "ham", 1), ("ham", "spam", 2), ("spam", "ham", 1)):
        Path(old, "1.txt").rename(Path(new, "1.txt"))
        for label in ("ham", "spam"):
            ingest(cli, label, "--label", label)
        assert classes(cli) == {"ham": 3 - expected, "spam": expected}


def test_a_renamed_folder_is_the_same_source(cli):
    put("old/pos/1.txt", "a good film")
    ingest(cli, "old")
    Path("old").rename("new")
    put("new/pos/1.txt", "a very good film")
    assert ingest(cli, "new") == (0, 0, 1)
    cli("forget", "new")
    assert classes(cli) == {}


@pytest.mark.parametrize(("choice", "expected"), [("add", 3), ("replace", 2)])
def test_a_wholly_different_document_at_a_known_path(cli, choice, expected):
    put("in/spam/1.txt", "claim the prize that you have won")
    ingest(cli, "in")
    put("in/spam/0.txt", "cheap watches")
    put("in/spam/1.txt", "the bank needs your password today")
    assert "--if-changed add" in cli("ingest", "in", "--batch-size=1", code=1).err
    assert classes(cli) == {"spam": 1}
    ingest(cli, "in", f"--if-changed={choice}")
    put("in/spam/1.txt", "the bank needs your password now")
    assert ingest(cli, "in") == (0, 1, 1)
    assert classes(cli) == {"spam": expected}


def mail(number, body):
    return f"Message-ID: <{number}@example.org>\nSubject: hi\n\n{body}\n"


def test_mails_that_arrive_under_one_name_all_count(cli):
    for day in range(3):
        put("in/spam/message.eml", mail(day, "Buy now"))
        assert ingest(cli, "in") == (1, 0, 0)


def test_a_mail_that_is_read_at_any_moment_of_its_delivery(store, tmp_path):
    whole, model = mail(1, "Café at one?").encode(), store.classifier()
    for end in range(3, len(whole) + 1, 4):
        (tmp_path / "1.eml").write_bytes(whole[:end])
        model.ingest_files(tmp_path / "1.eml", reading=ReadOptions(label="a"))
        assert model.describe()["records"] == 1


@pytest.mark.parametrize("has_id", [False, True])
def test_a_half_written_mail_whose_mbox_is_then_compacted_and_renamed(cli, has_id):
    last = in_mbox(2, "Lunch at one?")
    last = last if has_id else last.replace("Message-ID: <2@example.org>", "Date: Monday")
    put("inbox.mbox", in_mbox(1, "Buy now") + last[:-9])
    ingest(cli, "inbox.mbox", "--label=a")
    Path("inbox.mbox").unlink()
    put("archive.mbox", last)
    assert ingest(cli, "archive.mbox", "--label=a") == (0, 0, 1)
    assert classes(cli) == {"a": 2}


def test_a_lesson_on_a_known_mail_holds_like_a_relabelling(cli):
    put("mail/ham/1.eml", mail(1, "Buy now"))
    ingest(cli, "mail")
    cli("ingest", "-", "--label=spam", "--input-format=mail", stdin=mail(1, "Buy now"))
    put("mail/ham/2.eml", mail(2, "Lunch?"))
    shutil.copytree("mail", "backup")
    ingest(cli, "mail", "backup")
    assert classes(cli) == {"ham": 1, "spam": 1}
    cli("ingest", "-", "--label=ham", "--input-format=mail", stdin=mail(1, "Buy now"))
    assert classes(cli) == {"ham": 2}


@pytest.mark.parametrize("header", ["Subject: Offer", "Message-ID: <1@example.org>"])
def test_a_piped_mail_with_few_headers_corrects_its_file(cli, header):
    terse = f"From: a@example.org\n{header}\n\nBuy now\n"
    put("mail/ham/1.eml", terse)
    ingest(cli, "mail")
    cli("ingest", "-", "--label=spam", stdin=terse)
    ingest(cli, "mail")
    assert classes(cli) == {"spam": 1}


def test_piped_lines_that_start_with_one_header_are_not_a_mail(cli):
    cli("ingest", "-", "--label=spam", stdin="Subject: an offer\nSubject: a prize\n")
    assert classes(cli) == {"spam": 2}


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


def test_an_mbox_read_at_any_moment_of_a_delivery(store, db, backend, tmp_path):
    first, mbox = in_mbox(1, "Buy now"), tmp_path / "inbox.mbox"
    whole = first + in_mbox(2, "Lunch?\n\nAt one")
    for end in range(len(whole), len(first) - 1, -1 if backend == "sqlite" else -7)[::-1]:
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
    [result] = cli("evaluate", "-", "--format=jsonl", stdin="text,label\nred car,junk\n").rows
    assert result["accuracy"] == 1

    cli("configure", "--rename-label=spam=Spam")
    assert ingest(cli, "plain.csv") == (0, 2, 0)
    cli("forget", "plain.csv", "export.csv")
    assert classes(cli) == {"Spam": 1}
    cli("forget", "-", stdin="text,label\npink,junk\n")
    assert counts(db) == []


@pytest.mark.parametrize("headers", ["From: a@example.org\nTo: b@example.org\n", ""])
def test_similar_mails_that_take_turns_in_a_file_with_no_extension(cli, headers):
    for day in range(3):
        put("junk/1", headers + mail(day, "Buy cheap watches now"))
        ingest(cli, "junk", "--label=spam")
    assert classes(cli) == {"spam": 3}


def test_a_renamed_document_counts_once_and_a_copy_again(cli):
    put("docs/ham/1.txt", "lunch at one")
    ingest(cli, "docs")
    Path("docs/ham/1.txt").rename("docs/ham/001.txt")
    assert ingest(cli, "docs") == (0, 0, 1)
    put("docs/ham/2.txt", "lunch at one")
    assert ingest(cli, "docs") == (1, 1, 0)
    assert classes(cli) == {"ham": 2}


@pytest.mark.parametrize("lines", ["From me\nPS: hi", "From 10:30 on, in 2027\nhttp://example.org"])
def test_a_piped_mail_whose_body_has_a_line_like_an_envelope(cli, lines):
    assert cli("ingest", "-", "--label=a", stdin=in_mbox(1, f"Hi\n\n{lines}")).out[:2] == "1 "


def test_a_piped_mail_gets_one_verdict_whatever_it_quotes(cli):
    cli("ingest", "-", "--label=a", stdin=in_mbox(1, "Lunch?"))
    quoting = in_mbox(2, "See this:\n\n" + in_mbox(3, "Lunch?"))
    outcome = cli("classify", "--input=-", "--format=jsonl", stdin=quoting)
    assert len(outcome.rows) == 1
    several = cli("classify", "--input=-", "--input-format=mbox", "--format=jsonl", stdin=quoting)
    assert len(several.rows) == 2


def test_a_piped_mail_is_forgotten_by_its_id(cli):
    for number, label in enumerate("ab"):
        put(f"mail/{label}/1.eml", mail(number, "Buy now"))
    ingest(cli, "mail")
    assert cli("forget", "-", stdin=mail(0, "Buy now")).out == "1 record forgotten.\n"
    assert classes(cli) == {"b": 1}
