"""`nbstore spamd`, through the real spamc and through bare sockets."""

import math
import random
import re
import shutil
import signal
import socket
import subprocess
import zlib
from contextlib import ExitStack
from io import BytesIO
from pathlib import Path

import pytest
import sqlalchemy as sa
from hypothesis import given, settings
from hypothesis import strategies as st

import nbstore
from nbstore import limits
from servers import wait_until
from spamd.filtering import Spamd, request
from support import counts, finish, start

pytestmark = pytest.mark.skipif(
    not shutil.which("spamc"), reason="spamc is not installed (on Debian: apt install spamc)"
)

WORDS = {
    "spam": [
        "win",
        "prize",
        "cash",
        "free",
        "offer",
        "pills",
        "casino",
        "cheap",
        "winner",
        "claim",
        "bonus",
        "jackpot",
    ],
    "ham": [
        "lunch",
        "meeting",
        "patch",
        "review",
        "agenda",
        "minutes",
        "kernel",
        "build",
        "friday",
        "notes",
        "draft",
        "bug",
    ],
}
AS_MAIL = nbstore.ReadOptions(input_format="mail")
ADDED = re.compile(rb"(X-Spam-Flag: YES\r?\n)?X-Spam-Status: .*\n\t.*\n")


def mail(name, words):
    return (
        f"From: someone@example.org\nTo: me@example.org\nMessage-ID: <{name}@example.org>\n"
        f"Subject: {words[0]}\n\n{' '.join(words)}\n"
    ).encode()


SPAM, HAM = mail("new-spam", WORDS["spam"]), mail("new-ham", WORDS["ham"])
MIXED = mail("mixed", ["hello", *WORDS["spam"][:3], *WORDS["ham"][:2]])


def teach(db, folder, label, kind, number):
    chance = random.Random(f"{folder.name} {kind}")
    folder.mkdir(exist_ok=True)
    (mbox := folder / f"{kind}.mbox").write_bytes(
        b"\n".join(
            b"From someone Mon Jan  4 10:00:00 2027\n"
            + mail(f"{folder.name}-{kind}-{each}", chance.sample(WORDS[kind], 5))
            for each in range(number)
        )
    )
    with nbstore.connect(db) as store:
        store.classifier().ingest_files(mbox, reading=nbstore.ReadOptions(label=label))


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """A database that no test writes to."""
    folder = tmp_path_factory.mktemp("mail")
    for kind in WORDS:
        teach(folder / "mail.db", folder, kind, kind, 200)
    return str(folder / "mail.db")


@pytest.fixture(scope="module")
def spamd(trained):
    with Spamd(trained) as server:
        yield server


def classes(db):
    with nbstore.connect(db) as store:
        return store.classifier().describe()["classes"]


def test_spam_is_flagged_and_good_mail_has_no_flag(spamd):
    junk, good = spamd.spamc(SPAM, "-E"), spamd.spamc(HAM, "-E")
    assert (junk.returncode, good.returncode) == (1, 0)
    assert junk.stdout.startswith(b"X-Spam-Flag: YES\nX-Spam-Status: Yes, score=")
    assert good.stdout.startswith(b"X-Spam-Status: No, score=-")
    assert b"X-Spam-Flag" not in good.stdout
    assert [ADDED.sub(b"", each.stdout) for each in (junk, good)] == [SPAM, HAM]


def test_every_verb_is_answered(spamd):
    assert spamd.spamc(b"", "-K").returncode == 0
    assert spamd.spamc(SPAM, "-y").stdout == b"NBSTORE_SPAM"
    assert spamd.spamc(HAM, "-y").stdout == b"NBSTORE_HAM"
    assert b"No, score=" in spamd.spamc(HAM, "-R").stdout
    assert b"Yes, score=" in spamd.spamc(SPAM, "-r").stdout
    assert spamd.spamc(HAM, "-r").stdout == b""
    processed = spamd.spamc(SPAM).stdout
    assert processed != SPAM
    assert spamd.spamc(SPAM, "--headers").stdout == processed
    packed = request("PROCESS", zlib.compress(SPAM)).replace(b"\n", b"\nCompress: zlib\r\n", 1)
    assert spamd.send(packed).endswith(b"\r\n\r\n" + processed)
    assert re.fullmatch(
        rb"SPAMD/1.1 0 EX_OK\r\nSpam: True ; \d+\.\d / 4\.6\r\n\r\n",
        spamd.send(request("CHECK", SPAM)),
    )
    assert spamd.send(b"SKIP SPAMC/1.5\r\n\r\n") == b""


def test_the_score_is_the_log_odds_and_likely_spam_is_not_enough(spamd, trained):
    with nbstore.connect(trained) as store:
        [answer] = store.classifier().classify_files(BytesIO(MIXED), reading=AS_MAIL)
    spam, ham = answer.probabilities["spam"], answer.probabilities["ham"]
    assert 0.6 < spam < 0.99
    checked = spamd.spamc(MIXED, "-c")
    assert checked.returncode == 0
    assert checked.stdout.decode() == f"{math.log(spam / ham):.1f}/4.6\n"

    # Exim goes by the two numbers, which would here be rounded to the same.
    with Spamd(trained, "--threshold", spam + 1e-6) as strict:
        score, required = map(float, strict.spamc(MIXED, "-c").stdout.split(b"/"))
        assert score < required
    with Spamd(trained, "--threshold", spam - 1e-6) as lenient:
        assert lenient.spamc(MIXED, "-c").returncode == 1


def test_exim_gets_a_report_without_a_length(spamd):
    message = b"From MAILER-DAEMON Mon Jan 04 10:00:00 2027\nX-Envelope-From: <a@b>\n" + SPAM
    sent = b"REPORT SPAMC/1.2\r\nUser: nobody\r\nContent-length: %d\r\n\r\n" % len(message)
    assert re.fullmatch(
        rb"SPAMD/1.1 0 EX_OK\r\nSpam: True ; \d+\.\d / 4\.6\r\n\r\nYes, score=.*\n",
        spamd.send(sent + message),
    )


LINES = st.lists(
    st.sampled_from(
        [
            b"From someone Mon Jan  4 10:00:00 2027",
            b">From here on",
            b"Subject: caf\xe9 =?utf-8?b?broken",
            b"Content-Type: multipart/mixed; boundary=x",
            b"Content-Type: text/plain; charset*=a'b",
            b"Content-Transfer-Encoding: base64",
            b"--x",
            b" folded",
            b"",
            b".",
            b"\0\xff\xfe",
            b"a\rb",
            b"win prize " * 300,
        ]
    )
    | st.binary(max_size=20),
    min_size=1,
    max_size=12,
)


@settings(max_examples=150)
@given(LINES, st.lists(st.sampled_from([b"\n", b"\r\n"]), min_size=1, max_size=3), st.booleans())
def test_awkward_messages_come_back_byte_for_byte(spamd, lines, ends, is_cut):
    message = b"".join(line + ends[number % len(ends)] for number, line in enumerate(lines))
    message = message.rstrip(b"\r\n") + b"x" if is_cut else message
    processed = spamd.spamc(message).stdout
    assert ADDED.subn(b"", processed) == (message, 1)
    assert spamd.spamc(message, "--headers").stdout in (processed, message)
    if message.startswith(b"From ") and b"\n" in message:
        assert processed.startswith(b"From ")


@pytest.mark.parametrize("end", [b"\n", b"\r\n"])
def test_forged_headers_are_removed_but_the_body_is_left(spamd, end):
    envelope = b"From someone Mon Jan  4 10:00:00 2027\n"
    honest = (HAM + b"X-Spam-Flag: YES\n").replace(b"\n", end)
    forged = b"x-spam-flag : YES\nX-Spam-Status: Yes,\n\tscore=99\n more\n".replace(b"\n", end)
    processed = spamd.spamc(envelope + honest.replace(b"To:", forged + b"To:")).stdout
    assert ADDED.sub(b"", processed) == envelope + honest
    assert processed.startswith(envelope + b"X-Spam-Status: No,")
    assert processed.count(end) == honest.count(end) + 2 + envelope.count(end)
    assert spamd.spamc(processed).stdout == processed


def test_nothing_is_spam_until_200_of_each_are_known_from_any_process(db, tmp_path):
    with nbstore.connect(db) as store:
        store.upgrade()
    with Spamd(db, "--spam-label", "junk", "--ham-label", "inbox") as spamd:
        assert b"(learned 0 spam and 0 ham; needs 200 of each)" in spamd.spamc(SPAM).stdout
        teach(db, tmp_path / "first", "junk", "spam", 200)
        teach(db, tmp_path / "first", "inbox", "ham", 199)
        assert spamd.spamc(SPAM).stdout == (
            b"X-Spam-Status: No, score=0.0 required=4.6 tests=NBSTORE_UNSURE\n"
            b"\t(learned 200 spam and 199 ham; needs 200 of each)\n" + SPAM
        )
        teach(db, tmp_path / "second", "inbox", "ham", 1)
        assert spamd.spamc(SPAM, "-c").returncode == 1


def test_lessons_need_leave(spamd, trained):
    for lesson in ("spam", "forget"):
        assert spamd.spamc(SPAM, "-L", lesson).returncode != 0
    assert classes(trained) == {"spam": 200, "ham": 200}
    assert "--allow-tell" in spamd.log


def test_a_message_counts_once_wherever_it_is_moved(db, new_db, tmp_path):
    def tell(message, lesson):
        return b"successfully" in spamd.spamc(message, "-L", lesson).stdout

    for label, message in (("spam", SPAM), ("ham", HAM)):
        (tmp_path / "mail" / label).mkdir(parents=True)
        (tmp_path / "mail" / label / "1.eml").write_bytes(message)
    with nbstore.connect(from_files := new_db()) as store:
        store.classifier().ingest_files(tmp_path / "mail")

    with Spamd(db, "--allow-tell", "--min-learned", 1, "--threshold", 0.6) as spamd:
        assert [tell(HAM, "ham"), tell(SPAM, "ham"), tell(SPAM, "ham")] == [True, True, False]
        assert classes(db) == {"ham": 2}
        delivered = spamd.spamc(SPAM).stdout.replace(b"\n", b"\r\n")
        assert [tell(delivered, "spam"), tell(SPAM, "spam")] == [True, False]
        assert counts(db) == counts(from_files)
        assert spamd.spamc(SPAM, "-c").returncode == 1

        assert finish(start("ingest", "--db", db, tmp_path / "mail")).startswith("0 records added")
        assert [tell(SPAM, "forget"), tell(SPAM, "forget")] == [True, False]
        assert classes(db) == {"ham": 1}


def test_a_long_write_holds_up_lessons_alone(db, tmp_path):
    for kind in WORDS:
        teach(db, tmp_path / "mail", kind, kind, 20)
    url = db.replace("postgresql:", "postgresql+psycopg:") if "://" in db else f"sqlite:///{db}"
    engine = sa.create_engine(url)
    with Spamd(db, "--allow-tell", "--min-learned", 20, "--timeout", 1) as spamd:
        with engine.connect() as connection, connection.begin() as transaction:
            lesson = nbstore.ReadOptions(input_format="mail", label="ham")
            nbstore.connect(connection).classifier().ingest_files(BytesIO(HAM), reading=lesson)
            with spamd.connect() as waiting:
                tell = request("TELL", SPAM).replace(b"\n", b"\nMessage-class: spam\r\n", 1)
                waiting.sendall(tell.replace(b"\n", b"\nSet: local\r\n", 1))
                assert spamd.spamc(SPAM, "-c").returncode == 1
                assert waiting.makefile("rb").read() == b"SPAMD/1.0 75 EX_TEMPFAIL\r\n"
            transaction.rollback()
        assert classes(db) == {"spam": 20, "ham": 20}
    engine.dispose()


def test_without_a_sound_database_mail_passes_as_it_came(tmp_path, trained):
    db = tmp_path / "mail.db"
    with Spamd(db) as spamd:
        assert spamd.spamc(SPAM).stdout == SPAM
        assert not db.exists()
        db.write_bytes(b"not a database" * 100)
        assert spamd.spamc(SPAM).stdout == spamd.spamc(SPAM, "--headers").stdout == SPAM
        assert spamd.log.count("Refused") == 3
        db.unlink()
        shutil.copy(trained, db)
        assert spamd.spamc(SPAM, "-c").returncode == 1


def test_a_kill_leaves_the_client_its_message(trained):
    with Spamd(trained) as spamd:
        spamd.process.send_signal(signal.SIGSTOP)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        client = subprocess.Popen(spamd.spamc_command, **pipes)
        client.stdin.write(SPAM)
        client.stdin.close()
        descriptors = Path(f"/proc/{client.pid}/fd")
        wait_until(lambda: len(list(descriptors.iterdir())) > 3)
        spamd.process.kill()
        assert (client.stdout.read(), client.wait()) == (SPAM, 0)


def test_a_message_past_the_limit_on_text_passes_as_it_came(spamd):
    message = SPAM + b"win a prize\n" * (limits.RECORD_CHARACTERS // 10)
    assert spamd.spamc(message, "-s", str(2 * len(message))).stdout == message


BOMB = zlib.compress(bytes(limits.MAIL_BYTES + 1), 1)
PACKED = b"CHECK SPAMC/1.5\r\nCompress: zlib\r\nContent-length: %d\r\n\r\n%b"
BAD_REQUESTS = {
    "empty": (b"", 76),
    "http": (b"POST / HTTP/1.1\r\nHost: localhost\r\n\r\n" + SPAM, 76),
    "endless headers": (b"CHECK SPAMC/1.5\r\n" + b"User: me\r\n" * 10_000, 76),
    "no number": (b"CHECK SPAMC/1.5\r\nContent-length: -1\r\n\r\n", 76),
    "cut off": (request("PROCESS", SPAM)[:-1], 76),
    "too large": (b"CHECK SPAMC/1.5\r\nContent-length: %d\r\n\r\n" % (limits.MAIL_BYTES + 1), 65),
    "damaged": (PACKED % (len(SPAM), SPAM), 65),
    "too large unpacked": (PACKED % (len(BOMB), BOMB), 65),
}


@pytest.mark.parametrize("name", BAD_REQUESTS)
def test_a_bad_request_gets_a_status_line_alone(spamd, name):
    sent, code = BAD_REQUESTS[name]
    assert re.fullmatch(rb"SPAMD/1.0 %d EX_\w+\r\n" % code, spamd.send(sent))
    assert "Traceback" not in spamd.log


def test_stalled_clients_hold_up_neither_mail_nor_the_end(trained):
    with Spamd(trained, "--timeout", 600) as spamd, ExitStack() as stack:
        for _ in range(50):
            stack.enter_context(spamd.connect()).sendall(request("PROCESS", SPAM)[:-5])
        assert spamd.spamc(SPAM, "-c").returncode == 1
        spamd.process.terminate()
        assert spamd.process.wait(60) == 0


def test_a_stalled_client_is_dropped(trained):
    with Spamd(trained, "--timeout", 0.2) as spamd, spamd.connect() as client:
        client.sendall(request("PROCESS", SPAM)[:-5])
        assert client.recv(100) == b""


def test_a_unix_socket_is_taken_over_only_from_a_dead_server(trained, tmp_path_factory):
    path = tmp_path_factory.mktemp("s") / "spamd"
    with socket.socket(socket.AF_UNIX) as dead:
        dead.bind(str(path))
    with Spamd(trained, "--socket", path) as spamd:
        assert "in use" in finish(start("spamd", "--db", trained, "--socket", path), code=1)
        assert spamd.spamc(SPAM, "-c").returncode == 1
    assert "in use" in finish(start("spamd", "--db", trained, "--socket", trained), code=1)
    assert classes(trained) == {"spam": 200, "ham": 200}
