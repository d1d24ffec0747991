"""`review`."""

import csv
import io
from pathlib import Path

import pytest

from nbstore import Example
from nbstore.errors import InputError, SettingError
from support import as_csv, dump

CLEAN = [
    *((f"free prize offer{n}", "spam") for n in range(15)),
    *((f"lunch today note{n}", "ham") for n in range(15)),
]
# Its many words of its own would vouch for its label in a model that had learned it.
WRONG = ("free prize " + " ".join(f"own{n}" for n in range(30)), "ham")
PAIRS = [*CLEAN[:3], WRONG, *CLEAN[3:]]


@pytest.mark.parametrize("ingested", [None, PAIRS, PAIRS[:-2], CLEAN])
def test_a_wrong_label_is_found_whatever_the_model_has_learned(cli, db, ingested):
    Path("mail.csv").write_text(as_csv(PAIRS))
    cli(
        "ingest",
        "-",
        "--model",
        "default" if ingested else "other",
        stdin=as_csv(ingested or CLEAN),
    )
    before = dump(db, counts_only=False)
    outcome = cli("review", "mail.csv", "--format=jsonl")
    [suspect] = outcome.rows
    assert (suspect["place"], suspect["label"]) == ("mail.csv, line 5", "ham")
    assert suspect["prediction"]["label"] == "spam"
    assert "disputes 1 of 31 labels" in outcome.err
    assert dump(db, counts_only=False) == before


def test_the_table_and_the_csv_show_the_evidence_and_keep_text_as_text(cli):
    given = as_csv([*CLEAN, ("=free prize \x1b[2J", "ham"), ("free lunch", "")])
    table = cli("review", "-", stdin=given).out
    assert "\x1b" not in table
    assert table.index("probably wrong") < table.index("=free") < table.index("labelling next")
    suspect, unlabelled = csv.DictReader(
        io.StringIO(cli("review", "-", "--format=csv", stdin=given).out)
    )
    assert {"free", "prize"} < set(suspect["evidence"].split(", "))
    assert suspect["record"].startswith("'=free")
    assert {unlabelled["predicted"], unlabelled["runner_up"]} == {"ham", "spam"}


def test_the_most_suspect_come_first_and_are_explained_against_their_label(store):
    bills = [(f"invoice due bill{n}", "bill") for n in range(15)]
    wrong = [
        ("prize", "ham", "mild"),
        ("free prize lunch", "bill", "third"),
        ("x free", "spma", "typo"),
    ]
    review = store.classifier().review([*CLEAN, *bills, *(Example(*each) for each in wrong)], top=2)
    assert (review.labelled, review.disputed) == (48, 3)
    assert [each.id for each in review.suspects] == ["typo", "third"]
    assert list(review.suspects[1].prediction.explanation.scores)[:2] == ["spam", "bill"]


def test_a_few_new_records_are_judged_by_all_that_the_model_knows(store):
    store.classifier().ingest(CLEAN)
    [suspect] = store.classifier().review([("a free prize", "ham")]).suspects
    assert (suspect.place, suspect.prediction.label) == ("Item 1", "spam")


def test_a_table(store):
    rows = [({"colour": "red", "size": 1 + n / 10}, "cherry") for n in range(10)]
    rows += [({"colour": "green", "size": 20 + n / 10}, "melon") for n in range(10)]
    rows.append(({"colour": "red", "size": 1.25}, "melon"))
    store.classifier(pairs=True).ingest(rows)
    [suspect] = store.classifier().review(rows).suspects
    assert (suspect.values["size"], suspect.label) == ("1.25", "melon")


@pytest.mark.parametrize("name", ["new.txt", "new.csv"])
def test_a_file_without_labels_gives_the_most_doubtful_records_once_each(cli, name):
    cli("ingest", "-", stdin=as_csv([*CLEAN, *CLEAN[:5]]))
    texts = "free prize\nprize lunch\nzebra\nprize lunch\nlunch today\n"
    Path(name).write_text(("text\n" if name == "new.csv" else "") + texts)
    rows = cli("review", name, "--top=3", "--format=jsonl").rows
    assert [row["values"]["text"] for row in rows][:2] == ["zebra", "prize lunch"]
    assert len({row["values"]["text"] for row in rows}) == 3


def test_refusals(store):
    with pytest.raises(InputError, match="too few labels"):
        store.classifier().review([("free prize", None)])
    with pytest.raises(SettingError, match="`top`"):
        store.classifier().review(PAIRS, top=0)
