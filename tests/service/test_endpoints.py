"""What each endpoint answers."""

import re

import pytest

import nbstore
from nbstore.service import bodies
from service.serving import post, record

INBOX = [record("win a prize", "spam", id=1), record("lunch at noon?", "ham", id=2)]


def classes(client):
    return {each["name"]: each["classes"] for each in client.get("/models").json()["classifiers"]}


def test_an_empty_database_is_healthy_and_has_no_models(client):
    assert client.get("/health").json() == {"status": "ok"}
    assert client.get("/models").json() == {"classifiers": [], "lexicons": [], "read_only": False}
    assert "Nothing has been ingested" in post(client, "/classify", 404, input="hi")["error"]


def test_reading_creates_no_file(tmp_path, open_client):
    client = open_client(tmp_path / "new.db")
    for path in ("/", "/health", "/models", "/openapi.json"):
        assert client.get(path).status_code == 200
    post(client, "/classify", 404, input="hi")
    post(client, "/correct", 404, text="hi")
    assert list(tmp_path.iterdir()) == []


def test_tags_are_lists(client):
    records = [record("bake bread", ["bread", "baking"], id=1), record("hello", [], id=2)]
    assert '"tags": true' in post(client, "/ingest", 422, records=records)["error"]
    post(client, "/ingest", records=records, tags=True)
    assert post(client, "/classify", input="bread")["labels"] == ["baking", "bread"]
    assert client.post("/relabel", json={"id": 1, "label": ["cake"]}).status_code == 204
    assert post(client, "/labels", ids=[1, 2]) == {"1": ["cake"], "2": []}
    assert classes(client) == {"default": {"cake": 1}}


def test_classify_gives_the_command_lines_json(client, cli):
    post(client, "/ingest", records=INBOX)
    texts = ["a prize", "zzz", "lunch"]
    for flags, options in [
        ([], {}),
        (["--explain", "--top", 1], {"explain": True, "top": 1}),
        (["--against", "ham"], {"against": "ham"}),
        (["--threshold", 1, "--prior", "spam=0.1"], {"threshold": 1, "priors": {"spam": 0.1}}),
    ]:
        lines = cli("classify", *texts, *flags, "--format", "jsonl").rows
        for line in lines:  # a service that has been asked often adds them up in the other way
            line["probabilities"] = pytest.approx(line["probabilities"], rel=0, abs=1e-12)
        assert post(client, "/classify/batch", inputs=texts, **options)["results"] == lines
        assert [post(client, "/classify", input=text, **options) for text in texts] == lines


def test_an_explanation_says_where_its_features_are(client):
    post(client, "/ingest", records=INBOX)
    terms = post(client, "/classify", input="😀 Prize, prize", explain=True)["explanation"]["terms"]
    assert [term["spans"] for term in terms if term["feature"] == "prize"] == [[[2, 7], [9, 14]]]


def test_a_stored_threshold_holds_unless_the_request_gives_one(client, store):
    post(client, "/ingest", records=INBOX)
    store.classifier().configure(threshold=1)
    assert post(client, "/classify", input="prize")["label"] is None
    assert post(client, "/classify", input="prize", threshold=0)["label"] == "spam"


def test_spelling_gives_the_command_lines_json(client, cli):
    assert post(client, "/words/add", words=["garden", "party"]) == {"added": 2}
    text = "😀 gardn party"
    [suggested] = cli("suggest", "gardn", "--format", "jsonl").rows
    [corrected] = cli("correct", text, "--format", "jsonl").rows
    assert post(client, "/suggest", word="gardn") == suggested
    assert post(client, "/correct", text=text) == corrected
    assert corrected["text"] == "😀 garden party"
    [found] = post(client, "/check", text=text)["misspellings"]
    assert (found["start"], found["end"], found["suggestions"][0]["word"]) == (2, 7, "garden")


def test_records_with_ids_are_safe_to_send_again(client):
    assert post(client, "/ingest", records=INBOX)["added"] == 2
    assert post(client, "/ingest", records=INBOX)["skipped"] == 2
    assert classes(client) == {"default": {"ham": 1, "spam": 1}}
    post(client, "/relabel", 204, id=1, label="ham")
    assert classes(client) == {"default": {"ham": 2}}
    assert post(client, "/forget", ids=[1, "2"])["forgotten"] == 2
    post(client, "/classify", 409, input="prize")


def test_labels_are_those_under_which_records_count(client):
    assert post(client, "/labels", ids=[1]) == {}
    post(client, "/ingest", records=INBOX)
    assert post(client, "/labels", ids=[1, "2", "3"]) == {"1": "spam", "2": "ham"}
    post(client, "/relabel", 204, id=1, label="ham")
    post(client, "/forget", ids=[2])
    assert post(client, "/labels", ids=[1, 2]) == {"1": "ham"}


def test_the_report_names_classes_that_are_new(client):
    assert post(client, "/ingest", records=INBOX)["new_classes"] == []
    assert post(client, "/ingest", records=[record("cash", "sapm")])["new_classes"] == ["sapm"]


def test_a_write_is_all_or_nothing(client):
    post(client, "/ingest", records=[record("red", "a", id="kept"), record("blue", "b", weight=2)])
    good = [record(f"text {n}", "a") for n in range(bodies.BATCH - 1)]
    assert "'B'" in post(client, "/ingest", 409, records=[*good, record("x", "B")])["error"]
    assert "'lost'" in post(client, "/forget", 404, ids=["kept", "lost"])["error"]
    post(client, "/forget", 409, records=[record("blue", "b"), record("green", "b")])
    assert classes(client) == {"default": {"a": 1, "b": 2}}
    post(client, "/forget", records=[record("blue", "b", weight=2)])
    assert classes(client) == {"default": {"a": 1}}


def test_a_table_lists_its_attributes_and_their_values(client):
    rows = [({"sky": "wet", "heat": 9.5}, "in"), ({"sky": "dry", "heat": 25.5}, "out")]
    post(client, "/ingest", records=[record(*row) for row in rows])
    [model] = client.get("/models").json()["classifiers"]
    assert model["attributes"] == {"heat": "number", "sky": "category"}
    assert model["categories"] == {"sky": ["dry", "wet"]}
    assert post(client, "/classify", input={"heat": 24})["label"] == "out"
    assert "enter 'heat' as in" in post(client, "/classify", 422, input={"heat": "x"})["error"]


def test_the_kinds_of_attributes_can_be_stated(client):
    rows = [({"zip": 10001 + n, "note": "red", "row": n, "age": "n/a"}, "a") for n in range(12)]
    stated = {"category": "zip", "text": ["note"], "ignore": "row", "number": "age"}
    post(client, "/ingest", records=[record(*row) for row in rows], missing="n/a", **stated)
    [model] = client.get("/models").json()["classifiers"]
    assert model["attributes"] == {"zip": "category", "note": "text", "age": "number"}
    assert model["ignored"] == ["row"]


def test_check_lists_other_unknown_words_only_if_strict(client):
    def listed(**options):
        found = post(client, "/check", text="gardn zorp", **options)["misspellings"]
        return [(each["word"], each["probable"]) for each in found]

    post(client, "/words/add", words=["garden"])
    assert listed() == [("gardn", True)]
    assert listed(strict=True) == [("gardn", True), ("zorp", False)]
    assert listed(strict=True, accept=["gardn"]) == [("zorp", False)]


def test_an_added_word_can_be_taken_back(client):
    post(client, "/words/add", words=["garden", "gardn"])
    assert post(client, "/words/unmark", words=["gardn", "party"]) == {"unmarked": 1}
    assert post(client, "/correct", text="gardn")["text"] == "garden"


def test_a_word_has_the_mark_that_it_was_given_last(client):
    post(client, "/words/add", words=["garden", "gardn"])
    assert post(client, "/words/ban", words=["gardn"]) == {"banned": 1}
    marks = post(client, "/words/marks", words=["Garden", "gardn", "party"])
    assert marks == {"Garden": "added", "gardn": "banned"}


def test_a_batch_to_explain_has_limits_of_its_own(taught_db, open_client):
    client = open_client(taught_db)
    most, longest = ["red"] * bodies.EXPLAINED_BATCH, "red " * (bodies.PROSE_CHARACTERS // 4)
    for allowed in (most, [longest], [{"text": longest}]):
        answers = post(client, "/classify/batch", inputs=allowed, explain=True)["results"]
        assert [bool(answer["explanation"]) for answer in answers] == [True] * len(allowed)
        refusal = post(client, "/classify/batch", 413, inputs=[*allowed, "red"], explain=True)
        assert "100 inputs and 100,000 characters" in refusal["error"]
        post(client, "/classify/batch", inputs=[*allowed, "red"])


@pytest.mark.parametrize("how", ["rebuilt", "moved in"])
def test_a_file_that_is_replaced_is_noticed(tmp_path, open_client, how):
    def build(path, label):
        with nbstore.connect(path) as store:
            store.classifier().ingest([("red", label)])

    build(path := tmp_path / "served.db", "old")
    client = open_client(path)
    post(client, "/ingest", records=[record("green", "old")])
    assert post(client, "/classify", input="red")["probabilities"] == {"old": 1}
    if how == "rebuilt":
        for file in tmp_path.iterdir():
            file.unlink()
        post(client, "/classify", 404, input="red")
        build(path, "new")
    else:
        build(tmp_path / "next.db", "new")
        (tmp_path / "next.db").replace(path)

    assert post(client, "/classify", input="red")["probabilities"] == {"new": 1}
    post(client, "/ingest", records=[record("blue", "taught")])
    with nbstore.connect(path) as store:
        assert store.classifier().describe()["classes"] == {"new": 1, "taught": 1}
        assert store.classifier().verify() == []


def test_categories_with_many_values_are_not_listed(store):
    model = store.classifier()
    model.ingest([({"few": "x", "many": code}, "a") for code in "pqr"])
    assert model.categories(most=2) == {"few": ["x"]}


def test_any_name_will_do_for_a_model(client):
    names = ["a/b", "..", "50% off?#", "猫 😀", "'; --", "<b>", "two\nlines"]
    for name in names:
        post(client, "/ingest", model=name, records=[record("word", name)])
        post(client, "/words/add", lexicon=name, words=["word"])
        assert post(client, "/classify", model=name, input="word")["probabilities"] == {name: 1}
    assert sorted(classes(client)) == sorted(names)


def test_nul_is_read_as_a_space(client):
    post(client, "/ingest", model="m\0", records=[record("red\0rose", "a\0", id="1\0")])
    answer = post(client, "/classify", model="m", input="rose\0")
    assert (answer["probabilities"], answer["known"] > 0) == ({"a": 1}, True)
    post(client, "/words/add", words=["rose\0"])
    assert post(client, "/correct", text="\0 roose \0")["text"] == "\0 rose \0"


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        ("/classify", b"{", 400, "not valid JSON"),
        ("/classify", b'{"input": "\xff"}', 400, "not valid JSON"),
        ("/classify", rb'{"input": "\ud800"}', 400, "not valid JSON"),
        ("/classify", b'{"input": {"x": NaN}}', 400, "not valid JSON"),
        ("/classify", b"[" * 100_000, 400, "recursion"),
        ("/classify", b'{"input": %b1%b}' % (b'{"x":' * 100, b"}" * 100), 413, "nested"),
        ("/classify", b'{"input": "a", "top": %b}' % (b"9" * 5000), 400, "out of range"),
        ("/classify", b'{"input": "a", "threshold": 1e999}', 422, "threshold"),
        ("/classify", b"", 422, "the body"),
        ("/classify", b"[]", 422, "the body"),
        ("/classify", b'{"input": 7}', 422, "Check input: give a text"),
        ("/classify", b'{"input": "a", "modle": "m"}', 422, "modle"),
        ("/classify", b'{"input": "a", "model": " "}', 422, "name is empty"),
        ("/classify", b'{"input": "a", "model": "other"}', 404, "other"),
        ("/ingest", b'{"records": [{"input": "a"}]}', 422, "records.0.label"),
        ("/classify", b'{"input": {"colour": "red"}}', 422, "colour"),
        ("/classify", b'{"input": "a", "priors": {"c": 0.5}}', 422, "'c'"),
        ("/classify", b'{"input": "a", "priors": {"a": 0.9, "b": 0.9}}', 422, "prior"),
        ("/ingest", b'{"records": [{"input": {"x": 1}, "label": "a"}]}', 422, "'x'"),
        ("/ingest", b'{"records": [], "text": "x", "number": "x"}', 422, "both"),
        ("/ingest", b'{"records": [], "text": 1}', 422, "Check text: give a string"),
        ("/ingest", b'{"records": [{"input": "x", "label": "A"}]}', 409, "'A'"),
        ("/relabel", b'{"id": "lost", "label": "a"}', 404, "'lost'"),
        ("/check", b'{"text": "a", "lexicon": "other"}', 404, "other"),
        ("/check", b'{"text": "a"}', 409, "no words"),
        ("/forget", b"{}", 422, "either ids or records"),
        ("/words/add", b'{"words": ["42"]}', 422, "no word"),
        ("/classify/batch", b'{"inputs": [%b""]}' % (b'"",' * bodies.BATCH), 413, "10,000 items"),
        ("/check", b'{"text": "%b"}' % (b"a" * 100_001), 413, "100,000 characters"),
        ("/nowhere", b"{}", 404, "openapi.json"),
        ("/models", b"{}", 405, "method"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_bad_input_is_refused_with_its_cause(taught_db, open_client, path, body, status, cause):
    headers = {"Content-Type": "application/json"}
    response = open_client(taught_db).post(path, content=body, headers=headers)
    assert response.status_code == status
    assert cause in response.json()["error"]
    assert not re.search(r"--[a-z]|`nbstore |\w=|\w\(\)", response.json()["error"])


@pytest.fixture(scope="module")
def taught_db(new_db):
    with nbstore.connect(db := new_db()) as store:
        store.classifier().ingest([("red", "a"), ("blue", "b")])
        store.lexicon().ban(["teh"])
    return db
