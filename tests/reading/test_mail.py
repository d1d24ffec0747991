"""The mail readers and the `email` extractor."""

import bz2
from email.message import EmailMessage
from pathlib import Path

import pytest

from nbstore import limits
from nbstore.errors import InputError, LimitError
from nbstore.reading import Columns, ReadOptions, open_sources, query_values
from nbstore_plugins.mail import Email

extract = Email().extract
ENVELOPE = b"From ann@example.org Thu Aug 22 16:17:00 2002\n"


def message(body="hello", number=1, **content):
    mail = EmailMessage()
    mail["From"], mail["To"], mail["Subject"] = "Ann <ann@example.org>", "bo@example.org", "Café"
    mail["Message-ID"] = f"<{number}@example.org>"
    mail.set_content(body, **content)
    return mail


def features_of_text(text):
    return extract(query_values(text, Columns.stated(text=["text"]))["text"])


@pytest.fixture
def read(write, ingest):
    def read(content, name="in.eml"):
        return ingest(write(name, content), label="a")[1]

    return read


@pytest.mark.parametrize("transfer", ["8bit", "base64", "quoted-printable"])
@pytest.mark.parametrize(
    ("charset", "word"),
    [("utf-8", "naïve"), ("iso-8859-1", "naïve"), ("koi8-r", "привет"), ("iso-2022-jp", "猫")],
)
def test_a_file_and_its_source_as_a_string_give_the_same_words(read, charset, word, transfer):
    content = bytes(message(f"{word}\n>From here", charset=charset, cte=transfer))
    [record] = read(content)
    features = extract(record.values["text"])
    assert {word, "here", "café", "subject:café", "from:ann"} <= features
    assert features == features_of_text(content.decode(charset).replace("\n", "\r\n"))


def test_a_wrong_charset_costs_only_the_bad_bytes(read):
    for charset in (b"utf-8", b"no-such"):
        [record] = read(b"From: a\nContent-Type: text/plain; charset=%s\n\nok \xe9 fine" % charset)
        assert {"ok", "fine"} <= extract(record.values["text"])


def test_html_gives_what_a_reader_sees_and_where_it_links():
    page = "<style>p{color:red}</style><p>V<!-- x -->ia<b>gra</b></p>caf&eacute;s"
    page += '<a href="http://www.Pills.example/buy">!</a>'
    features = extract(message(page, subtype="html").as_string())
    assert {"viagra", "cafés", "link:pills.example", "type:text/html"} <= features
    assert features.isdisjoint({"color", "p", "href", "x"})


def test_attachments_do_not_count_toward_the_limit(read):
    mail = message()
    mail.add_attachment(message("forwarded naïve", charset="iso-8859-1", cte="8bit"))
    mail.add_attachment("secret", filename="notes.txt")
    mail.add_attachment(bytes(limits.RECORD_CHARACTERS), "application", "pdf", filename="a.PDF")
    [record] = read(bytes(mail))
    features = extract(record.values["text"])
    assert len(record.values["text"]) < 2_000
    assert {"hello", "forwarded", "naïve", "attachment:pdf", "attachment:txt"} <= features
    assert features == extract(bytes(mail).decode("latin-1"))
    assert "secret" not in features
    with pytest.raises(LimitError, match=r"in\.eml: the record is over"):
        read(b"From: a\n\n" + b"word " * limits.RECORD_CHARACTERS)


def test_what_a_filter_adds_changes_neither_features_nor_id(read):
    content = bytes(message())
    filtered = b"X-Spam-Status: Yes\nStatus: RO\n" + content.replace(b"t: Caf", b"t: [SPAM] Caf")
    [plain], [marked] = read(content), read(ENVELOPE + filtered.replace(b"\n", b"\r\n"))
    assert extract(plain.values["text"]) == extract(marked.values["text"])
    assert plain.id == marked.id
    assert plain.id.startswith("<1@example.org>#")
    assert read(bytes(message("another body")))[0].id != plain.id
    assert plain.document == str(Path("in.eml").resolve())


@pytest.mark.parametrize("text", ["Note: buy milk", "buy milk, note", "To: buy milk\nnote"])
def test_other_text_is_taken_as_it_is(text):
    assert {"note", "buy", "milk"} <= extract(text)


@pytest.mark.parametrize(
    "header",
    [
        "Subject: =?utf-8?b?@@@?= =?x?q?=ff?= =?utf-16?b?ANg=?= é",
        "Content-Type: multipart/mixed",
        "Content-Type: multipart/mixed; boundary*=nope''%ff",
        "Content-Type: text/plain; charset*=a\0b''x; name*0*=é''%e9; name*=x",
        "Content-Type: text/html; charset=é",
        "Content-Type: text/plain; charset=csiso2022kr\n"
        "Content-Transfer-Encoding: quoted-printable",
        "Content-Transfer-Encoding: base64",
        "Content-Type: message/rfc822\n\n" * 2_000,
    ],
    ids=range(8),
)
def test_malformed_mail_gives_storable_features(read, header):
    [record] = read(f"From: ann\n{header}\n\n=00 <![x &#0; é AAAAA")
    features = extract(record.values["text"])
    assert features
    assert b"\0" not in "".join(features).encode()


@pytest.mark.parametrize("name", ["in.mbox", "Inbox", "-"])
def test_an_mbox_holds_the_same_messages_as_their_files(read, name):
    mails = [bytes(message("From here on\nFrom me, at last", number)) for number in (1, 2)]
    escaped = [mail.replace(b"\nFrom here", b"\n>From here") for mail in mails]
    found = read(b"".join(ENVELOPE + mail + b"\n" for mail in escaped), name)
    alone = [read(mail)[0] for mail in mails]
    assert [(r.id, r.values) for r in found] == [(r.id, r.values) for r in alone]


def test_folders_of_mail_of_every_kind(write, ingest):
    write("mail/ham/cur/1:2,S", bytes(message(number=1)))
    write("mail/ham/new/2", b"Subject: terse\n\nhi")
    write("mail/ham/tmp/3", b"half")
    write("mail/ham/dovecot-uidlist", b"\xff")
    write("mail/junk.mbox", ENVELOPE + bytes(message(number=4)))
    write("mail/spam/00001.abc", ENVELOPE + bytes(message(number=5)))
    [source] = open_sources(["mail"], ReadOptions())
    assert (source.is_mail, source.is_documents) == (True, True)
    assert [record.label for record in ingest("mail")[1]] == ["ham", "ham", "junk", "spam"]
    assert len(ingest("mail/ham", label="x")[1]) == 2
    with pytest.raises(InputError, match="has no labels"):
        ingest("mail/ham")


def test_a_text_with_a_heading_is_not_mail(write):
    write("news/a/1", "From: ann\nSubject: tea\nLines: 1\n\nhello")
    assert not open_sources(["news"], ReadOptions())[0].is_mail


def test_real_mail_is_read_whole(data, ingest):
    _, records = ingest(data / "mail/train")
    assert [record.label for record in records] == ["ham"] * 144 + ["spam"] * 96
    assert len({record.id for record in records}) == 240
    for record in records:
        content = Path(record.document).read_bytes()
        if content.isascii():
            assert extract(record.values["text"]) == features_of_text(content.decode())


@pytest.mark.parametrize("line", [ENVELOPE, b"From Monday at 10:30\nPlace: my office\n"])
def test_a_line_of_the_body_does_not_start_a_message(read, line):
    [record] = read(ENVELOPE + bytes(message()) + b"\n" + line + b"and so on\n", "-")
    assert record.values["text"].endswith("and so on")


def test_only_a_files_last_message_may_still_grow(read):
    found = read(b"".join(ENVELOPE + b"Subject: %d\n\nhi\n\n" % n for n in range(2)), "in.mbox")
    assert [record.finished for record in found] == [True, False]
    assert len({record.document for record in found} - {None}) == 2


def test_a_maildirs_packed_messages_are_read_and_its_folders_named(write, ingest, notes):
    write("mail/cur/1", bz2.compress(bytes(message("packed"))))
    write("mail/new/2", bytes(message(number=2)))
    write("mail/.Junk/cur/3", bytes(message(number=3)))
    first, _ = ingest("mail", label="ham")[1]
    assert "packed" in extract(first.values["text"])
    assert [note.startswith("Skipped the mail folder mail/.Junk") for note in notes] == [True]
    assert len(ingest("mail/.Junk", label="spam")[1]) == 1


def test_hidden_words_count_but_a_forwarded_subject_does_not():
    mail = message('<p>pills</p><div style="display:none">agenda</div>', subtype="html")
    inner = message("tusks")
    inner.replace_header("Subject", "walrus")
    mail.add_attachment(inner)
    features = extract(mail.as_string())
    assert {"pills", "agenda", "tusks"} <= features
    assert "walrus" not in features


def test_words_are_found_again_in_their_own_header_or_the_body():
    text = "From: Ann\nX-Note: prize\nSubject: Big\n prize\n\nA prize, Ann"
    found = {(feature, text[start:end], start) for feature, start, end in Email().spans(text)}
    assert {start for feature, _, start in found if feature == "prize"} == {38, 47}
    assert {("subject:prize", "prize", 38), ("from:ann", "Ann", 6), ("ann", "Ann", 54)} <= found
    assert ("ann", "Ann", 6) not in found
