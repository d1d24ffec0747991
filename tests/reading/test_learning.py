"""What is read, seen through a model on each database."""

from pathlib import Path

import pytest

from nbstore import Example
from nbstore.errors import ConflictError


def test_short_payees_are_known_by_their_words(store, write):
    model = store.classifier()
    rows = "GROCERCO 0141,food\nGROCERCO 0377,food\nRAILCO 9921,travel\nRAILCO 1203,travel\n"
    model.ingest_files(write("in.csv", "payee,label\n" + rows))
    assert model.classify({"payee": "GROCERCO 5555"}).label == "food"


def test_lessons_of_one_record(store):
    model = store.classifier()
    model.ingest([({"subject": "free prize"}, "spam")])
    for age in range(20, 32):
        model.ingest([({"subject": "lunch", "age": age}, "ham")])
        model.ingest([({"subject": "cash now", "age": age + 20}, "spam")])
    assert model.columns().kinds == {"age": "number", "subject": "text"}
    assert model.classify({"subject": "prize"}).label == "spam"


def test_a_key_named_label_is_used_unless_it_is_the_label(store):
    model = store.classifier()
    model.ingest([({"label": "red", "n": "x"}, "apple"), ({"label": "blue", "n": "x"}, "plum")])
    assert model.classify({"label": "blue"}).label == "plum"
    other = store.classifier("other")
    other.ingest([({"label": "apple", "colour": "red"}, "apple")])
    assert other.columns().kinds == {"colour": "category"}


def test_an_id_of_several_columns(cli, store):
    rows = (
        'date,payee,label\n2025-01-02,"Shop, Ely",a\n2025-01-03,"Shop, Ely",a\n2025-01-03,Rail,a\n'
    )
    Path("in.csv").write_text(rows)
    cli("ingest", "in.csv", "--id-column=date", "--id-column=payee", "--text=payee")
    cli("relabel", "b", "--id", '2025-01-02,"Shop, Ely"')
    model = store.classifier()
    assert model.describe()["classes"] == {"a": 2, "b": 1}
    assert model.ingest([Example("Rail", "c", id=("2025-01-03", "Rail"))]).replaced == 1
    model.forget_ids(("2025-01-03", "Shop, Ely"))
    assert model.describe()["classes"] == {"b": 1, "c": 1}


def test_the_report_names_what_was_left_out_and_skipped(cli):
    Path("in.csv").write_text("text,label,town\nwin,spam,Ely\nlunch, soon,ham,Ely\nhi,ham,Ely\n")
    assert "--skip-bad-rows" in cli("ingest", "in.csv", code=1).err
    outcome = cli("ingest", "in.csv", "--skip-bad-rows")
    assert (outcome.out + outcome.err).count("Skipped in.csv, line 3") == 1
    assert "Left out 'town'" in outcome.out + outcome.err


def test_a_label_in_wide_letters_is_refused_beside_its_twin(store, write):
    path = write("in.csv", "text,label\nwin a prize,ｓｐａｍ\nfree cash,spam\n")
    with pytest.raises(ConflictError, match="ｓｐａｍ"):
        store.classifier().ingest_files(path)
