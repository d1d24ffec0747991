"""What a scikit-learn user would write in place of nbstore, to be timed as a whole command.

    python peers.py fit MODEL SOURCE PICKLE
    python peers.py predict PICKLE SOURCE
    python peers.py answer PICKLE TEXT
    python peers.py serve PICKLE

Each function imports only what it uses, so that no command pays for another's start.
"""

import csv
import gzip
import pickle
import sys
from pathlib import Path

csv.field_size_limit(2**31 - 1)


def plain(_examples=None):
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.naive_bayes import MultinomialNB
    from sklearn.pipeline import make_pipeline

    return make_pipeline(CountVectorizer(), MultinomialNB())


def svm(_examples, longest=1):
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.pipeline import make_pipeline
    from sklearn.svm import LinearSVC

    return make_pipeline(TfidfVectorizer(ngram_range=(1, longest)), LinearSVC())


def svm_with_pairs(examples):
    return svm(examples, longest=2)


def table_bayes(rows):
    from sklearn.naive_bayes import MultinomialNB
    from sklearn.preprocessing import KBinsDiscretizer

    return _table_pipeline(rows, KBinsDiscretizer(10, strategy="uniform"), MultinomialNB())


def logistic(rows):
    from sklearn.linear_model import LogisticRegression
    from sklearn.preprocessing import StandardScaler

    return _table_pipeline(rows, StandardScaler(), LogisticRegression(max_iter=1000))


def _table_pipeline(rows, for_numbers, model):
    from sklearn.compose import make_column_transformer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder

    numbers = [at for at, value in enumerate(rows[0]) if isinstance(value, int)]
    for_categories = OneHotEncoder(handle_unknown="ignore")
    columns = make_column_transformer((for_numbers, numbers), remainder=for_categories)
    return make_pipeline(columns, model)


MODELS = {
    "plain": plain,
    "svm": svm,
    "svm-pairs": svm_with_pairs,
    "table-bayes": table_bayes,
    "logistic": logistic,
}


def read(source):
    """The examples and labels of a CSV file, or of folders of mail."""
    if Path(source).is_dir():
        paths = sorted(Path(source).glob("*/*"))
        return [_mail_text(path) for path in paths], [path.parent.name for path in paths]
    with (gzip.open if source.endswith(".gz") else open)(source, "rt", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    labels = [row.pop("label") for row in rows]
    if "text" in rows[0]:
        return [row["text"] for row in rows], labels
    return [[int(v) if v.isdigit() else v for v in row.values()] for row in rows], labels


def _mail_text(path):
    import email

    message = email.message_from_bytes(path.read_bytes())
    parts = [part for part in message.walk() if part.get_content_maintype() == "text"]
    bodies = [part.get_payload(decode=True).decode("latin-1") for part in parts]
    return "\n".join([str(message["from"]), str(message["subject"]), *bodies])


def load(path):
    return pickle.loads(Path(path).read_bytes())


def fit(model, source, path):
    examples, labels = read(source)
    Path(path).write_bytes(pickle.dumps(MODELS[model](examples).fit(examples, labels)))


def predict(path, source):
    print("\n".join(load(path).predict(read(source)[0])))


def answer(path, text):
    print(load(path).predict([text])[0])


def serve(path):
    """Answer as `nbstore serve` does, on a free port of loopback, which is printed."""
    import socket

    import uvicorn
    from fastapi import FastAPI

    pipeline, app = load(path), FastAPI()
    labels = pipeline.classes_.tolist()

    def results(texts):
        rows = [dict(zip(labels, p, strict=True)) for p in pipeline.predict_proba(texts).tolist()]
        return [{"label": max(row, key=row.get), "probabilities": row} for row in rows]

    @app.post("/classify")
    def classify(body: dict) -> dict:
        return results([body["input"]])[0]

    @app.post("/classify/batch")
    def classify_batch(body: dict) -> dict:
        return {"results": results(body["inputs"])}

    listener = socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    print(listener.getsockname()[1], flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])


class NotInstalled:
    """scikit-learn loads pandas wherever it finds it, which would slow the peer for nothing."""

    def find_spec(self, name, *_):
        if name in ("pandas", "pyarrow"):
            raise ModuleNotFoundError(name)


if __name__ == "__main__":
    sys.meta_path.insert(0, NotInstalled())
    {"fit": fit, "predict": predict, "answer": answer, "serve": serve}[sys.argv[1]](*sys.argv[2:])
