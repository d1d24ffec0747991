"""Numbers in bins, and pairs of attributes."""

import io
import random
from functools import partial

import pytest

import nbstore
from nbstore import Columns, Example, errors, limits
from plain_scores import Table, assert_every_path_gives
from support import counts

KINDS = Columns.stated(category=["colour", "shape"], number=["size", "year", "gain"])


def records(number, seed=0):
    """With missing values, zeros, both signs, a narrow column, and a class without a size."""
    chance = random.Random(seed)
    for _ in range(number):
        label = chance.choice("aaabbc")
        shift = "abc".index(label)
        row = {
            "colour": chance.choice(["red", "green", "blue"][shift:]),
            "shape": chance.choice(["round", "square"]),
            "size": round(chance.lognormvariate(shift, 1), 1),
            "year": 2000 + chance.randrange(8) + 5 * shift,
            "gain": chance.choice([0, 0, chance.randrange(-50, 100 * shift + 1)]),
        }
        if label == "c":
            del row["size"]
        yield {name: value for name, value in row.items() if chance.random() > 0.1}, label


QUERIES = [
    *(row for row, _ in records(12, seed=1)),
    {"colour": "mauve", "shape": "round", "size": 1e9, "gain": 0},
    {"year": -3},
    {"colour": "mauve"},
]


@pytest.mark.parametrize("pairs", [False, True])
def test_against_the_reference(store, pairs):
    learned = list(records(120))
    model = store.classifier(pairs=pairs)
    model.ingest(learned, columns=KINDS)
    assert_every_path_gives(partial(Table(learned).probabilities, pairs=pairs), model, QUERIES)


def test_a_model_stored_without_bins_gets_the_safer_variance_and_no_bins(store, db):
    learned = list(records(60))
    model = store.classifier()
    model.ingest(learned[:1], columns=KINDS)
    model.forget(learned[:1])
    with model._writer().open() as change:
        change.save_settings({k: v for k, v in change.model.settings.items() if k != "bins"})
    model.ingest(learned)
    assert {name for section, name, *_ in counts(db) if section == "features"} == {
        "colour",
        "shape",
    }
    assert_every_path_gives(Table(learned, has_bins=False).probabilities, model, QUERIES)


def test_forgetting_is_exact_and_a_dump_loads(store, db):
    kept, extra = list(records(30)), [Example(*each, weight=3) for each in records(30, seed=2)]
    model = store.classifier(pairs=True)
    model.ingest(kept, columns=KINDS)
    before = counts(db)
    model.ingest(extra)
    model.forget(extra)
    assert counts(db) == before

    store.dump(dumped := io.StringIO())
    store.load(io.StringIO(dumped.getvalue()), classifier="copy")
    copy = store.classifier("copy")
    assert copy.classify(QUERIES[0]) == model.classify(QUERIES[0])
    assert copy.verify() == model.verify() == []

    store.classifier("plain").ingest(kept, columns=KINDS)
    with pytest.raises(errors.ConflictError, match="pairs"):
        store.load(io.StringIO(dumped.getvalue()), classifier="plain")


def test_a_number_that_never_varied_does_not_overrule_the_rest(store):
    spent = [("Landlord", 1200, "rent")] * 2 + [("Grocer", 35.2, "food"), ("Baker", 61.75, "food")]
    model = store.classifier()
    model.ingest(({"payee": payee, "amount": amount}, label) for payee, amount, label in spent)
    for amount in (1202, -1200, 0):
        assert model.classify({"payee": "Landlord", "amount": amount}).label == "rent"
    assert model.classify({"amount": 1202}).label == "rent"
    assert model.classify({"amount": 40}).probability < 0.995


@pytest.mark.parametrize(
    ("means", "spread", "stray"),
    [((1997, 2013), 2, 0), ((51.5, 51.6), 0.01, 0), ((0, 8), 1, -999), ((20, 60), 5, 1e9)],
)
def test_one_stray_number_does_not_widen_the_other_classes(store, means, spread, stray):
    rows = [
        ({"x": mean + step / 10 * spread}, label)
        for mean, label in zip(means, "ab", strict=True)
        for step in range(-15, 16)
    ]
    model = store.classifier()
    model.ingest([*rows, ({"x": stray}, "a")], columns=Columns.stated(number="x"))
    assert model.evaluate(rows).accuracy == 1


@pytest.mark.parametrize("start", [2000, 1_700_000_000, -0.5])
def test_a_narrow_column_far_from_zero(store, start):
    step = 1 if start > 0 else 1e-6
    model = store.classifier()
    rows = [Example({"x": start + n * step}, "ab"[n >= 8], weight=1000) for n in range(16)]
    model.ingest(rows, columns=Columns.stated(number="x"))
    early, late = model.classify_many({"x": start + n * step} for n in (2, 13))
    assert (early.label, late.label) == ("a", "b")
    assert min(early.probability, late.probability) > 0.95


def test_pairs_learn_what_no_attribute_says_alone(cli):
    table = "x,y,label\n" + "on,on,same\noff,off,same\non,off,apart\noff,on,apart\n" * 10
    cli("ingest", "-", "--pairs", stdin=table)
    [answer] = cli("classify", "--set=x=on", "--set=y=on", "--explain", "--format=jsonl").rows
    assert answer["probabilities"]["same"] > 0.95
    pair = answer["explanation"]["terms"][1]
    assert (pair["attribute"], pair["feature"]) == ("x & y", "on & on")
    assert pair["counts"] == {"same": 10, "apart": 0}
    assert {row["attribute"] for row in cli("features", "--format=jsonl").rows} <= {"x", "y"}


def test_the_first_ingestion_fixes_pairs(store):
    record = [({"x": "on", "y": "on"}, "same")]
    store.classifier("plain").ingest(record)
    with pytest.raises(errors.SettingError, match="without pairs"):
        store.classifier("plain", pairs=True).ingest(record)
    store.classifier(pairs=True).ingest(record)
    store.classifier().ingest(record)
    store.classifier().forget(record * 2)
    with pytest.raises(errors.SettingError, match="with pairs"):
        store.classifier(pairs=False).ingest(record)


def test_pairs_have_a_limit(store):
    row = {f"x{n}": 0.5 for n in range(limits.PAIRED_ATTRIBUTES)}
    model = store.classifier(pairs=True)
    model.ingest([(row, "a")])
    with pytest.raises(errors.LimitError, match="at most 40"):
        model.ingest([(row | {"one more": 0.5}, "a")])


def test_a_query_reads_only_its_own_rows(tmp_path):
    def steps(others):
        with nbstore.connect(tmp_path / f"{others}.db") as store:
            model = store.classifier(pairs=True)
            rows = [({"x": -(1.03**n), "code": f"c{n}"}, "ab"[n % 2]) for n in range(others)]
            query = {"x": 0, "code": "asked"}
            kinds = Columns.stated(number="x", category="code")
            model.ingest([*rows, (query, "a"), (query, "b")], columns=kinds)
            model.classify(query)
            ticks = []
            with model._database.read() as tx:
                tx.driver.set_progress_handler(lambda: ticks.append(1), 1)
            model.classify(query, explain=True)
            list(model.classify_many([query] * 1001, jobs=1))
            return len(ticks)

    assert 0 < steps(1000) == steps(100)
