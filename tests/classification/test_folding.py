"""Text that reads the same counts the same in a new model, and as it always did in an old one."""

import base64
import hashlib
import io
import json
import unicodedata
from functools import reduce
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import nbstore
from nbstore.classification.explaining import feature_spans
from nbstore.classification.features import RecordCounter
from nbstore.errors import ConflictError
from nbstore.folding import STEPS
from nbstore.plugin import Extractor, clean, fold, registry
from support import counts, dump

PLAIN = ["phrases", "bigrams", "words", "word-set", "chars", "email"]
INBOX = [("free prize claim now!", "spam"), ("lunch at noon", "ham")]
HIDDEN = "fr\u200bee pr\u2062ize cl\xadaim"


def mail(body, kind="plain", headers="Subject: x"):
    return f"From: a@example.org\n{headers}\nContent-Type: text/{kind}; charset=utf-8\n\n{body}"


@pytest.mark.parametrize("extractor", PLAIN)
def test_a_disguised_text_is_answered_as_the_plain_one(store, extractor):
    model = store.classifier(extractor=extractor)
    model.ingest(INBOX)
    plain = model.classify("free prize claim")
    assert plain.label == "spam"
    for text in (HIDDEN, "𝐟𝐫𝐞𝐞 𝐩𝐫𝐢𝐳𝐞 𝐂𝐋𝐀𝐈𝐌", "ｆｒｅｅ\u3000ｐｒｉｚｅ\xa0ｃｌａｉｍ"):
        assert model.classify(text) == plain
    many = list(model.classify_many([HIDDEN] * 2000))
    assert many[-1].probabilities == pytest.approx(plain.probabilities)


@pytest.mark.parametrize("extractor", ["phrases", "words"])
def test_scripts_and_turkish(store, extractor):
    model = store.classifier(extractor=extractor)
    model.ingest([("یک کتاب", "book"), ("جميل", "nice"), ("スーパー", "shop"), ("שלום", "peace")])
    model.ingest([("kırık ışık", "bad"), ("iyi ilgi", "good"), ("Straße οδος", "road")])
    asked = {
        **{"يك كتاب": "book", "جَمِيل": "nice", "جمـــيل": "nice", "ｽｰﾊﾟｰ": "shop", "שָׁלוֹם": "peace"},
        **{"İyi": "good", "İYİ İLGİ": "good", "KIRIK IŞIK": "bad"},
        **{"STRASSE": "road", "ΟΔΟΣ": "road"},
    }
    assert {text: model.classify(text).label for text in asked} == asked


@pytest.mark.parametrize(
    "source",
    [
        mail(HIDDEN),
        mail("<p>fr&shy;ee pr&#8203;ize &#xff43;laim</p>", "html"),
        mail("＜free prize claim＞", "html"),
        mail(
            base64.b64encode(HIDDEN.encode()).decode(),
            headers="Subject: x\nContent-Transfer-Encoding: base64",
        ),
    ],
    ids=["plain", "entities", "wide brackets", "base64"],
)
def test_mail_is_folded_once_it_is_decoded(source):
    features = registry.extractor("email").folded().extract(source)
    assert {each for each in features if ":" not in each} == {"x", "free", "prize", "claim"}


def test_a_mails_headers_and_links_are_folded():
    source = mail("http://exam\xadple.org", headers="Subject: =?utf-8?q?fr=E2=80=8Bee?=")
    features = registry.extractor("email").folded().extract(source)
    assert {"subject:free", "link:example.org"} <= features


def test_in_lower_case_it_is_unicodes_compatible_case_folding():
    """But for what is dropped, and the letters that it unites on purpose."""

    def caseless(text):
        return unicodedata.normalize("NFKC", unicodedata.normalize("NFKD", text).casefold()).lower()

    letters = [
        each for each in map(chr, range(0x20000)) if each.isalpha() and each != caseless(each)
    ]
    folded = {each: unicodedata.normalize("NFC", fold(each).lower()) for each in letters}
    cased = [each for each in letters if each.lower() != each.upper()]
    assert len(cased) > 1000
    assert [each for each in cased if folded[each] != caseless(each)] == ["İ"]
    assert [each for each in letters if fold(fold(each)) != fold(each)] == []


def test_the_shortcut_skips_only_text_that_would_not_change():
    """Explanations always take the long way, and must find the same features."""
    assigned = (
        each for each in map(chr, range(128, 0x20000)) if each.isprintable() or each < "\u3000"
    )
    for text in (*assigned, "i\u0307"):
        assert fold(text) == reduce(lambda changed, step: step(changed), STEPS, text)


PIECES = [
    *(
        "free",
        "Prizes",
        "ﬁ",
        "𝐟",
        "½",
        "…",
        "ß",
        "ΟΔΟΣ",
        "İ",
        "ı",
        "\u0307",
        "ᾳ",
        "ﾊ",
        "ﾟ",
        "ㄱ",
        "ㅏ",
    ),
    *("ی", "َ", "ـ", "ﷺ", "e", "\u0301", "´", "\u200b", "\xad", "😀", "!", " ", " ", "\xa0", "\r\n"),
]


@pytest.mark.parametrize("name", PLAIN)
@settings(max_examples=60)
@given(parts=st.lists(st.sampled_from(PIECES), max_size=10))
def test_spans_stay_on_their_words(name, parts):
    extractor, noise = registry.extractor(name).folded(), "".join(parts)
    text = f"{noise} Ｍａ\u200bｒß {noise} last"
    spans = feature_spans(extractor, text)
    assert spans.keys() == set(extractor.extract(clean(text).strip()))
    word, last = (" mars", "last ") if name == "chars" else ("marss", "last")
    assert [text[start:end] for start, end in spans[word]] == ["Ｍａ\u200bｒß"]
    assert spans[last] == [(len(text) - 4, len(text))]


def test_a_plugins_extractor_gets_folded_text_with_its_capitals():
    class Split(Extractor):
        def extract(self, text):
            return text.split()

        name = "split"

    assert feature_spans(Split().folded(), "𝐀𝐁-𝟏 ﬁ\xadne") == {"AB-1": [(0, 4)], "fine": [(5, 9)]}


def old_dump(extractor, **more):
    """As 0.2.0 wrote a model that had learned the one word `Straße`."""
    model = {"extractor": extractor, "columns": {"kinds": {"text": "text"}}, **more}
    lines = [
        {"nbstore_dump": 1},
        {"model": {"kind": "classifier", "name": "default", "settings": model}},
        ["records", "", "a", "", 1],
        ["records", "text", "a", "", 1],
        ["features", "text", "a", "straße", 1],
    ]
    lines = list(map(json.dumps, lines))
    last = json.dumps({"sha256": hashlib.sha256("".join(lines).encode()).hexdigest()})
    return io.StringIO("\n".join([*lines, last, ""]))


@pytest.mark.parametrize("extractor", ["words", "email"])
def test_an_old_model_counts_and_forgets_as_before(store, db, extractor):
    store.load(old_dump(extractor))
    model = store.classifier()
    model.configure(alpha=0.5)
    model.ingest([("Straße", "a"), ("𝐟 fr\xadee", "b")])
    features = {each[3]: each[4] for each in counts(db) if each[0] == "features"}
    assert features == {"straße": 2, "𝐟": 1, "fr": 1, "ee": 1}
    assert (model.classify("Straße").label, model.classify("strasse").label) == ("a", None)
    assert "folding" not in dump(db) + dump(db, counts_only=False)
    model.forget([("Straße", "a"), ("Straße", "a"), ("𝐟 fr\xadee", "b")])
    assert counts(db) == []


@pytest.mark.parametrize("counts_only", [True, False])
def test_a_dump_keeps_the_folding(store, db, counts_only):
    store.classifier().ingest(INBOX)
    with nbstore.connect(":memory:") as other:
        other.load(io.StringIO(dump(db, counts_only=counts_only)))
        assert other.classifier().classify("𝐟𝐫𝐞𝐞").label == "spam"


def test_counts_that_were_folded_differently_are_never_added_up(store, db):
    store.classifier(extractor="words").ingest(INBOX)
    before = dump(db)
    with pytest.raises(ConflictError, match="folded"):
        store.load(old_dump("words"))
    assert dump(db) == before


def test_a_later_folding_is_refused(store):
    store.load(old_dump("words", folding=2))
    with pytest.raises(ConflictError, match="upgrade nbstore"):
        store.classifier().ingest(INBOX)


def test_an_old_model_that_arrives_during_the_first_ingestion(cli, db, monkeypatch):
    count = RecordCounter.__call__

    def load_then_count(*arguments):
        with nbstore.connect(db) as other:
            other.load(old_dump("words"))
        return count(*arguments)

    monkeypatch.setattr(RecordCounter, "__call__", load_then_count)
    Path("t.csv").write_text("text,label\nStraße,a\n")
    assert "Another process" in cli("ingest", "t.csv", "--extractor=words", code=1).err
    assert [each[3:] for each in counts(db) if each[0] == "features"] == [["straße", 1]]
