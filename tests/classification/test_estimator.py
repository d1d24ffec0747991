import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import estimator_checks_generator

from nbstore import Columns
from nbstore.errors import ConflictError, InputError
from nbstore.sklearn import NaiveBayes
from support import dump, messages

TEXTS, LABELS = map(list, zip(*messages(200), strict=True))

CANNOT_APPLY = {
    "check_array_api_input": "it runs only with SciPy's array API on, and counts are not arrays",
}
CHECKS = [check for _, check in estimator_checks_generator(NaiveBayes())]


@pytest.mark.parametrize(
    "check",
    [check for check in CHECKS if check.func.__name__ not in CANNOT_APPLY],
    ids=lambda check: check.func.__name__,
)
def test_scikit_learns_own_checks(check):
    check(NaiveBayes())


def test_cross_validation_matches_multinomial_nb():
    peer = make_pipeline(CountVectorizer(), MultinomialNB())
    scores = [
        cross_val_score(each, TEXTS, LABELS, cv=3, scoring="neg_log_loss", error_score="raise")
        for each in (NaiveBayes(method="multinomial"), peer)
    ]
    np.testing.assert_allclose(*scores)


def test_in_a_pipeline_on_numbers():
    X, y = load_iris(return_X_y=True)
    both = NaiveBayes(numbers="gaussian"), GaussianNB()
    ours, theirs = (make_pipeline(StandardScaler(), nb).fit(X, y) for nb in both)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-9)
    np.testing.assert_array_equal(ours.predict(X), theirs.predict(X))


def test_an_array_of_whole_numbers_holds_measurements():
    model = NaiveBayes(alpha=np.int64(1)).fit([[1], [2], [3], [101], [102]], [0, 0, 0, 1, 1])
    assert model.predict([[104], [0]]).tolist() == [1, 0]


def test_whole_numbers_are_one_class_whatever_their_type(store, db):
    store.classifier().ingest([("red", 0), ("green", 2)])
    model = NaiveBayes(db=db).partial_fit(["red", "blue"], np.array([0.0, 1.0]))
    assert store.classifier().describe()["classes"] == {"0": 2, "1": 1, "2": 1}
    assert model.predict(["blue", "green"]).tolist() == [1, 2]


def test_a_data_frame_and_its_csv_give_the_same_counts(store, db, tmp_path):
    frame = pd.DataFrame(
        {"colour": ["red", None, "blue"], "doors": [2, 4, None], "size": [1.5, None, 2.25]}
    )
    labels = pd.Series([0, 1, 1], dtype="Int64")
    NaiveBayes(db=db, model="frame").fit(frame, labels)
    frame.assign(label=labels).to_csv(tmp_path / "saved.csv")
    store.classifier("file").ingest_files(tmp_path / "saved.csv")
    assert dump(db, classifier="frame") == dump(db, classifier="file")


def test_grid_search_and_pickling():
    best = GridSearchCV(NaiveBayes(), {"alpha": [0.1, 1]}, cv=2).fit(TEXTS, LABELS).best_estimator_
    copy = pickle.loads(pickle.dumps(best))
    np.testing.assert_allclose(copy.predict_proba(TEXTS), best.predict_proba(TEXTS))


def test_partial_fit_adds_and_fit_starts_again(db):
    whole = NaiveBayes().fit(TEXTS, LABELS).predict_proba(TEXTS)
    model = NaiveBayes(db=db).fit(["other"], ["z"]).fit(TEXTS[:1], LABELS[:1])
    np.testing.assert_allclose(model.partial_fit(TEXTS[1:], LABELS[1:]).predict_proba(TEXTS), whole)


def test_fit_does_not_erase_a_model_that_it_did_not_make(store, db):
    store.classifier().ingest([("precious", "a")])
    with pytest.raises(ConflictError, match="partial_fit"):
        NaiveBayes(db=db).fit(TEXTS, LABELS)
    assert store.classifier().describe()["records"] == 1


def test_columns_that_differ_from_those_learned_are_refused():
    frame = pd.DataFrame({"colour": ["red", "blue"], "size": [1.5, 2.5]})
    model = NaiveBayes().fit(frame, ["a", "b"])
    for other in (
        frame.rename(columns={"size": "height"}),
        frame[["colour"]],
        frame.assign(more=1),
        frame[["size", "colour"]],
    ):
        with pytest.raises(ValueError, match="feature names should match"):
            model.predict(other)
        with pytest.raises(ValueError, match="feature names should match"):
            model.partial_fit(other, ["a", "b"])
    with pytest.raises(ValueError, match="expecting 2 features"):
        NaiveBayes().fit([["red", 1], ["blue", 2]], ["a", "b"]).predict([["red"]])

    with pytest.warns(UserWarning, match="feature names"):
        assert model.predict(frame.to_numpy()).tolist() == ["a", "b"]
    assert model.predict([{"colour": "blue"}]).tolist() == ["b"]
    assert not hasattr(model.fit(["red", "blue"], ["a", "b"]), "n_features_in_")


@pytest.mark.parametrize("name", ["account", "label", "weight"])
@pytest.mark.parametrize("as_frame", [True, False])
def test_every_column_is_used(name, as_frame):
    rows = [{name: value, "text": "monthly transfer"} for value in ("Home", "Work")]
    X = pd.DataFrame(rows) if as_frame else rows
    assert NaiveBayes().fit(X, ["home", "work"]).predict(X).tolist() == ["home", "work"]


def test_a_column_that_is_left_out_is_named_in_a_warning():
    frame = pd.DataFrame({"day": [f"2025-01-{n:02}" for n in range(1, 21)], "payee": [*"ab"] * 10})
    with pytest.warns(UserWarning, match="'day'"):
        NaiveBayes().fit(frame, [0, 1] * 10)


def test_a_changed_parameter_takes_effect_without_fitting_again():
    model = NaiveBayes(method="multinomial").fit(["red red red", "blue"], ["a", "b"])
    assert model.predict_proba(["red"])[0, 0] == pytest.approx(12 / 17)
    assert model.set_params(alpha=2).predict_proba(["red"])[0, 0] == pytest.approx(25 / 39)


def test_a_stated_text_leaves_other_columns_out(store, db):
    frame = pd.DataFrame({"body": ["red", "blue"], "answer": ["a", "b"]})
    NaiveBayes(db=db, columns=Columns.stated(text=["body"])).fit(frame, frame.answer)
    assert store.classifier().describe()["attributes"] == {"body": "text"}


def test_a_categorical_of_numbers_holds_categories(store, db):
    frame = pd.DataFrame({"Zip": pd.Categorical(range(10_001, 10_021)), "size": range(20)})
    labels = [0, 1] * 10
    assert NaiveBayes(db=db).fit(frame, labels).predict(frame).tolist() == labels
    assert store.classifier().describe()["attributes"] == {"zip": "category", "size": "number"}


def test_pairs_learn_what_no_single_column_tells():
    X, y = [["a", "c"], ["a", "d"], ["b", "c"], ["b", "d"]] * 5, [0, 1, 1, 0] * 5
    assert NaiveBayes().fit(X, y).score(X, y) == 0.5
    assert NaiveBayes(pairs=True).fit(X, y).score(X, y) == 1


def test_a_large_batch_gets_the_probabilities_of_single_queries(store, db):
    texts = [text for text, _ in messages(1200, seed=1)]
    model = NaiveBayes(db=db).partial_fit(TEXTS, LABELS, classes=["a", "announced"])
    matrix = model.predict_proba(texts)
    for row in (0, 600, 1199):
        single = store.classifier().classify(texts[row]).probabilities | {"announced": 0}
        assert dict(zip(model.classes_, matrix[row], strict=True)) == pytest.approx(single)


@pytest.mark.parametrize("weights", [[0.5, 1], [-1, 1], [0, 0]])
def test_bad_weights_leave_the_fitted_model_alone(weights):
    model = NaiveBayes().fit(["red", "blue"], ["a", "b"])
    with pytest.raises(InputError, match="weight"):
        model.fit(["red", "blue"], ["c", "d"], sample_weight=weights)
    assert model.predict(["blue"]).tolist() == ["b"]


@pytest.mark.parametrize(
    "y",
    [np.array([True, False]), np.float32([7, -1]), [" b ", "a"], ["7.0", "8.0"], ["e\u0301", "a"]],
)
def test_labels_come_back_as_they_were_given(y):
    model = NaiveBayes().fit(["red", "blue"], y)
    np.testing.assert_array_equal(model.predict(["red", "blue"]), y)
    assert model.predict_proba(["red"]).sum() == pytest.approx(1)
