"""Faults that users of other Naive Bayes tools have reported."""

import math
import unicodedata

import pytest
import sqlalchemy as sa

import nbstore
from nbstore import Columns, Example, errors, limits
from support import counts, dump

RED_BLUE = [("red", "a"), ("blue", "b")]


@pytest.fixture
def model(store):
    return store.classifier(method="multinomial")


def test_asking_teaches_nothing(model, db):
    model.ingest([("red red red", "a"), ("blue", "b")])
    before = dump(db, counts_only=False)
    for query in ("red", "zzz yyy", "red"):
        answer = model.classify(query)
    assert answer.probabilities["a"] == pytest.approx(12 / 17)
    assert dump(db, counts_only=False) == before


def test_nothing_known_gives_the_priors_and_no_label(model):
    model.ingest([*RED_BLUE, ("blue", "b")])
    for method in ("multinomial", "complement", "weighted"):
        answer = model.classify("zzz", method=method)
        assert (answer.label, answer.known) == (None, 0)
        assert answer.probabilities == pytest.approx({"b": 2 / 3, "a": 1 / 3})


def test_an_unknown_word_is_unknown_to_the_default_extractor_too(store):
    store.classifier().ingest(RED_BLUE)
    assert store.classifier().classify("zzz").known == 0


def test_a_long_query_does_not_underflow(model):
    model.ingest(RED_BLUE)
    assert model.classify("red " * 2000 + "blue " * 1999).probabilities["a"] == pytest.approx(2 / 3)


def test_exclusive_features_have_finite_weights(model):
    model.ingest(RED_BLUE)
    found = [(each.label, each.feature, each.weight) for each in model.features()]
    assert found == [
        ("a", "red", pytest.approx(math.log(2))),
        ("b", "blue", pytest.approx(math.log(2))),
    ]


def test_an_unseen_value_is_left_out(model):
    model.ingest(
        [({"colour": "red", "size": "s"}, "stop"), ({"colour": "green", "size": "l"}, "go")]
    )
    answer = model.classify({"colour": "amber", "size": "s"}, alpha=1)
    assert (answer.probabilities["stop"], answer.known) == (pytest.approx(2 / 3), 1)


def test_an_empty_model_says_so(model):
    model.ingest([])
    with pytest.raises(errors.EmptyModelError, match="learned nothing"):
        model.classify("red")


@pytest.mark.parametrize("method", ["weighted", "multinomial", "complement", "bernoulli"])
def test_one_class(store, method):
    model = store.classifier(method=method)
    model.ingest([("red", "a")])
    for query in ("red", "zzz"):
        answer = model.classify(query)
        assert (answer.label, answer.probabilities) == (None, {"a": 1})
        assert "only the class 'a'" in answer.reason
    assert {each.label for each in model.classify_many(["red"] * 400)} == {None}
    assert model.evaluate([("red car", "a")]).coverage() == []


def test_a_late_label_is_a_class_at_once(store):
    model = store.classifier()
    model.ingest([Example(text, label, weight=500_000) for text, label in RED_BLUE])
    assert model.classify("red").label == "a"
    model.ingest([("green", "c")])
    assert model.classify("green").label == "c"


@pytest.mark.parametrize("method", ["weighted", "multinomial"])
def test_every_script_is_found_again(store, method):
    pairs = [("猫", "pet"), ("車", "car"), ("to be", "quote"), ("हिन्दी", "hindi"), ("すし", "food")]
    model = store.classifier(method=method)
    model.ingest(pairs)
    assert [model.classify(text).label for text, _ in pairs] == [label for _, label in pairs]
    assert model.classify("我的猫很好").label == "pet"
    assert model.classify("ह").known == 0


def test_composed_and_decomposed_accents_are_one(model, db):
    decomposed = unicodedata.normalize("NFD", "école")
    model.ingest([("école", "école"), (decomposed, decomposed)])
    assert counts(db)[-1] == ["features", "text", "école", "école", 2]


def test_labels_are_trimmed_and_must_agree_in_case(model, db):
    model.ingest([("x", " spam "), ("y", "spam")])
    before = dump(db)
    with pytest.raises(errors.ConflictError, match=r"'spam' and 'Spam'"):
        model.ingest([("z", "Spam")])
    assert dump(db) == before
    assert model.describe()["classes"] == {"spam": 2}


def test_codes_keep_their_zeros_and_a_blank_number_is_missing(cli, db):
    cli("ingest", "-", "--number=n", stdin="code,n,label\n007,4,a\n7,,a\n")
    found = {(section, key): count for section, _, _, key, count in counts(db)}
    assert (found["features", "007"], found["features", "7"], found["numbers", "count"]) == (
        1,
        1,
        1,
    )


def test_a_number_that_was_constant_at_first(model):
    numbers = Columns.stated(number=["x", "constant"])
    model.ingest([({"x": 0, "constant": 5}, "a")] * 4, columns=numbers)
    assert model.classify({"x": 0, "constant": 6}).probabilities == {"a": 1}
    model.ingest([({"x": x, "constant": 5}, "b") for x in (10_000, 30_000)])
    answer = model.classify({"x": 0, "constant": 6})
    assert (answer.label, answer.known) == ("a", 1)


def test_variance_survives_forgetting_an_outlier(model, db):
    def variance():
        with model._database.read() as tx:
            return tx.connection.scalar(sa.text("SELECT variance FROM nb_number_stats"))

    model.ingest([({"x": 10**9 + n}, "a") for n in (1, 2, 3)], columns=Columns.stated(number="x"))
    assert variance() == 2 / 3
    model.ingest([({"x": 1e15}, "a")])
    model.forget([({"x": 1e15}, "a")])
    assert variance() == 2 / 3


def test_extreme_numbers_give_finite_probabilities(model):
    values = {"a": ("1e-59", "2e-59", "1e-300"), "b": ("9e59", "-9e59", "0")}
    rows = [
        ({"x": x, "y": x if label == "a" else 0}, label) for label in values for x in values[label]
    ]
    model.ingest(rows, columns=Columns.stated(number=["x", "y"]))
    for x in ("9e59", "1e-320", "0"):
        assert sum(model.classify({"x": x, "y": x}).probabilities.values()) == pytest.approx(1)


@pytest.mark.parametrize("again", [("red", "a"), ("blue", "a"), ("red", "c"), ("blue blue", "b")])
def test_what_is_not_there_cannot_be_forgotten(model, db, again):
    model.ingest(RED_BLUE)
    model.forget([("red", "a")])
    before = dump(db)
    with pytest.raises(errors.BelowZeroError):
        model.forget([again])
    assert dump(db) == before


def test_a_record_cannot_be_forgotten_in_part(model):
    model.ingest([("red green", "a")])
    with pytest.raises(errors.BelowZeroError):
        model.forget([("red", "a")])


def test_models_are_independent(store, db):
    one, other = store.classifier("one"), store.classifier("other")
    one.ingest(RED_BLUE)
    other.ingest(RED_BLUE)
    before = dump(db, classifier="other")
    one.forget([("red", "a")])
    assert dump(db, classifier="other") == before
    assert one.classify("red").known == 0
    assert one.verify() == other.verify() == []


def test_epsilon_counts_zeros_before_anything_else(model):
    def record(value, **special):
        return {f"x{n}": value for n in range(1000)} | special

    model.ingest(
        [
            Example(record("rare", x0="no"), "a"),
            Example(record("common"), "a", weight=10**9),
            Example(record("rare", x1="no", x2="no"), "b"),
        ]
    )
    assert model.classify(record("rare"), smoothing="epsilon").probabilities == {"a": 1, "b": 0}


def test_weighted_stays_finite_in_degenerate_models(store):
    model = store.classifier()
    model.ingest([("shared", label) for label in "abcde"])
    assert model.classify("shared").probabilities == pytest.approx(dict.fromkeys("abcde", 0.2))
    model.ingest([("", "empty")])
    for method in ("weighted", "multinomial", "complement", "bernoulli"):
        assert sum(model.classify("shared", method=method).probabilities.values()) == pytest.approx(
            1
        )


def test_ties_go_to_the_first_label_by_code_point(model):
    model.ingest([("x y y z z z", "é"), ("x x x y y z", "a"), ("x x y z z z", "Z")])
    assert model.classify("x y z").label == "Z"
    assert {answer.label for answer in model.classify_many(["z y x"] * 20)} == {"Z"}


def test_awkward_text_is_counted_alike_everywhere(model):
    token = "".join(chr(0x430 + (n * n) % 31) for n in range(5000))
    model.ingest([(f"nul\0here \ud800 {token}", "a"), ("word " * 40_000, "'; --")])
    assert model.classify(f"{token} here").known == 2
    assert model.classify(token[:-1]).known == 0
    assert model.classify("word").label == "'; --"


def test_too_many_classes_are_refused(model):
    with pytest.raises(errors.LimitError, match="5,000 classes"):
        model.ingest(("x", str(n)) for n in range(limits.CLASSES + 1))


def test_counts_cannot_overflow(model):
    with pytest.raises(errors.LimitError, match="overflow"):
        model.ingest([Example("x " * 100_000, "a", weight=limits.WEIGHT)] * 100)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"smoothing": "none"}, "method='multinomial'"),
        ({"numbers": "round"}, "'bins' or 'gaussian'"),
        ({"threshold": 2}, "`threshold` a number from 0 to 1"),
        ({"method": "magic"}, "choose from weighted"),
        ({"alpha": 0}, "smoothing='none'"),
        ({"alpha": math.nan}, "`alpha`"),
        ({"method": "multinomial", "smoothing": "absolute", "alpha": 2}, "at most 1"),
        ({"smoothing": "nonesuch"}, "not installed"),
    ],
)
def test_unsuitable_options_are_refused(store, options, message):
    store.classifier().ingest(RED_BLUE)
    with pytest.raises(nbstore.Error, match=message):
        store.classifier().classify("red", **options)
    with pytest.raises(nbstore.Error, match=message):
        store.classifier(**options).ingest(RED_BLUE)


def test_the_first_ingestion_fixes_the_extractor(store):
    store.classifier().ingest(RED_BLUE)
    other = store.classifier(extractor="chars")
    for use in (lambda: other.classify("red"), lambda: other.ingest(RED_BLUE)):
        with pytest.raises(errors.SettingError, match="counted with the extractor 'phrases'"):
            use()


def test_an_unknown_setting_is_refused(store):
    with pytest.raises(TypeError, match="colour"):
        store.classifier().classify("red", colour="red")


def test_bernoulli_needs_features_counted_once(model):
    model.ingest(RED_BLUE)
    with pytest.raises(errors.SettingError, match="word-set"):
        model.classify("red", method="bernoulli")
