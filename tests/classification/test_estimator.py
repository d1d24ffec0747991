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

from nbstore.errors import ConflictError
from nbstore.sklearn import NaiveBayes
from support import dump, messages

TEXTS, LABELS = map(list, zip(*messages(200), strict=True))


def test_cross_validation_matches_multinomial_nb():
    peer = make_pipeline(CountVectorizer(), MultinomialNB())
    scores = [
        cross_val_score(each, TEXTS, LABELS, cv=3, scoring="neg_log_loss", error_score="raise")
        for each in (NaiveBayes(method="multinomial"), peer)
    ]
    np.testing.assert_allclose(*scores)


def test_in_a_pipeline_on_numbers():
    X, y = load_iris(return_X_y=True)
    ours, theirs = (
        make_pipeline(StandardScaler(), nb).fit(X, y)
        for nb in (NaiveBayes(numbers="gaussian"), GaussianNB())
    )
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
