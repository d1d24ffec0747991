"""What is printed: its fields, its order, and that users' text stays text."""

import csv
import io
import json
import os
import pty
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from support import NBSTORE, SAMPLES

AWKWARD = ["=1+1", "<b>x</b>", "[red]", "'; --", "\x1b[2Jx", "-1"]


@pytest.fixture
def awkward(cli):
    lines = (json.dumps({"text": f"w{n}", "label": label}) for n, label in enumerate(AWKWARD))
    cli("ingest", "-", stdin="\n".join(lines))
    return [f"w{n}" for n in range(len(AWKWARD))]


def table(outcome):
    return list(csv.DictReader(io.StringIO(outcome.out, newline="")))


def test_labels_stay_text(cli, awkward):
    assert [row["label"] for row in cli("classify", *awkward, "--format=jsonl").rows] == AWKWARD
    predicted = [row["predicted"] for row in table(cli("classify", *awkward, "--format=csv"))]
    assert predicted == ["'=1+1", *AWKWARD[1:]]
    for command in (
        ["classify", *awkward],
        ["classify", "--explain", *awkward],
        ["features"],
        ["info"],
    ):
        out = cli(*command).out
        assert "\x1b" not in out
        assert all(label in out for label in [*AWKWARD[:4], "\\x1b[2Jx"])


def test_csv_keeps_the_inputs_columns_and_jsonl_its_ids(cli):
    cli("ingest", SAMPLES / "messages.csv")
    Path("q.csv").write_text('id,Note,text\n7,"a, b",free prize\n8,,\n9,c,lunch tomorrow\n')
    rows = table(cli("classify", "--input=q.csv", "--format=csv"))
    assert list(rows[0]) == ["id", "Note", "text", "predicted", "probability"]
    assert [(row["Note"], row["predicted"]) for row in rows] == [
        ("a, b", "spam"),
        ("", ""),
        ("c", "ham"),
    ]
    answers = cli("classify", "--input=q.csv", "--format=jsonl").rows
    assert [(each["id"], each["label"]) for each in answers] == [
        ("7", "spam"),
        ("8", None),
        ("9", "ham"),
    ]


@pytest.mark.parametrize(
    ("content", "options", "header"),
    [
        ("id,Note,text\n", [], "id,Note,text,predicted,probability\n"),
        ("\n;id;text\r\n;;\r\n", [], "id,text,predicted,probability\n"),
        (
            "text,probability",
            ["--top=3", "--explain"],
            "text,input_probability,predicted,probability,predicted_2,probability_2,explanation\n",
        ),
        ("", [], "predicted,probability\n"),
    ],
)
def test_csv_has_its_header_even_without_rows(cli, content, options, header):
    cli("ingest", SAMPLES / "messages.csv")
    Path("q.csv").write_text(content)
    assert cli("classify", "--input=q.csv", "--format=csv", *options) == (0, header, "")
    assert cli("classify", "-", "--format=csv", *options, stdin=content).out == header
    assert cli("classify", "--input=q.csv", "--format=jsonl").out == ""


def test_a_text_that_the_model_knows_by_another_name(cli):
    table_ = "body,channel,label\nlate parcel,web,shipping\nwrong bill,web,billing\n"
    cli("ingest", "-", "--text=body", "--category=channel", stdin=table_)
    assert (
        cli("classify", "parcel", "--set=channel=web", "--format=jsonl").rows[0]["label"]
        == "shipping"
    )
    assert "'chanel'" in cli("classify", "parcel", "--set=chanel=web", code=1).err
    queries = '{"question": "parcel"}\n{"question": "bill", "by": "me"}\n'
    rows = table(cli("classify", "--input=-", "--text=question", "--format=csv", stdin=queries))
    assert [(row["by"], row["predicted"]) for row in rows] == [("", "shipping"), ("me", "billing")]


def test_zeros_are_explained_apart_from_the_total(cli):
    cli("ingest", SAMPLES / "flu.csv", "--smoothing=epsilon")
    values = ("headache=severe", "sore=mild", "temperature=high", "cough=no")
    out = cli("classify", "--explain", *(f"--set={each}" for each in values)).out
    assert "-0.811" in out  # ln of 4/45 against 1/5
    assert "1 against 3" in out


def test_lines_of_standard_input_are_queries(cli):
    cli("ingest", SAMPLES / "messages.csv")
    answers = cli("classify", "-", "--format=jsonl", stdin="free prize, now\nlunch\n").rows
    assert [each["label"] for each in answers] == ["spam", "ham"]


def test_inferred_kinds_are_said_once(cli):
    assert "category: cough, headache" in cli("ingest", SAMPLES / "flu.csv").err
    assert cli("ingest", SAMPLES / "flu.csv").err == ""


def test_models_info_and_configure(cli):
    cli("ingest", SAMPLES / "flu.csv")
    cli("words", "add", "redis")
    cli("configure", "--smoothing=epsilon")
    cli("configure", "--error-model=distance")
    listed = [tuple(row.values()) for row in cli("models", "--format=jsonl").rows]
    assert listed == [("default", "classifier", 5, 2, None), ("default", "lexicon", None, None, 1)]
    classifier, lexicon = cli("info", "--format=jsonl").rows
    assert (classifier["smoothing"], lexicon["error_model"]) == ("epsilon", "distance")
    assert classifier["files"] == [{"path": str((SAMPLES / "flu.csv").resolve()), "records": 5}]


def test_progress_shows_on_a_terminal_and_stays_out_of_the_results(cli):
    screen, terminal = pty.openpty()
    command = [*NBSTORE, "ingest", SAMPLES / "messages.csv"]
    environment = os.environ | {"TERM": "xterm"}
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=terminal, env=environment
    ) as process:
        os.close(terminal)
        shown = b""
        with suppress(OSError):  # Linux ends a terminal with an error
            while chunk := os.read(screen, 4096):
                shown += chunk
        assert process.stdout.read() == b"40 records added, 0 skipped, 0 replaced.\n"
    os.close(screen)
    assert b"Learning" in shown


def test_a_label_that_was_cut_at_its_point_is_counted_once(cli):
    Path("in.csv").write_text("text,label\nred,1.0\nblue,1.")
    cli("ingest", "in.csv")
    Path("in.csv").write_text("text,label\nred,1.0\nblue,1.0\ngreen,1.0\n")
    cli("ingest", "in.csv")
    assert cli("info", "--format=jsonl").rows[0]["classes"] == {"1": 3}


def test_a_threshold_is_stored_for_the_model_that_is_named(cli):
    cli("ingest", SAMPLES / "messages.csv")
    cli("words", "add", "prize")
    cli("configure", "--model=default", "--threshold=1")
    cli("configure", "--threshold=0.25")
    assert cli("classify", "Claim lunch", "--format=jsonl").rows[0]["label"] is None
    assert [about["threshold"] for about in cli("info", "--format=jsonl").rows] == [1, 0.25]
