"""Saves databases and a dump as a release of nbstore writes them, for later releases to open.

Run it with the Python that has that release installed, and give the format's number:

    python tests/releases/make.py 2

Format 1 is from commit 6a4e4e3, and format 2 from bcaa149. Each has the inputs and the steps of
those before it, and adds its own. What has been saved is never made again.
"""

import gzip
import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import sqlalchemy as sa

sys.path.append(str(Path(__file__).parent.parent))

from servers import Postgres, postgres_binaries

HERE = Path(__file__).resolve().parent
WORKING_FOLDER = Path("/tmp/nbstore-inputs")
"""The ledger holds absolute paths, so the inputs are always ingested from here."""

# Each of these can be given again, and must then add nothing.
INGESTIONS = {
    1: [
        "ingest messages.csv log.csv daily.csv --model messages --batch-size 20",
        "ingest copy.csv --model messages",
        "ingest messages.csv --model plain --extractor words --method multinomial --alpha 0.5",
        "ingest flats.csv --model flats --text notes --category district --number area"
        " --number rooms --weight-column sold",
        "ingest tickets.csv more-tickets.csv --model tickets --id-column id",
        "ingest tickets.csv overlapping-tickets.csv --model overlap --id-column id",
        "ingest mail --model mail",
        "ingest reviews --model reviews",
        "words ingest prose.txt",
        "words ingest counts.txt --counts",
        "words ingest typos.tsv --typos",
    ],
    2: [
        "ingest shorter.csv messages.csv branch.csv --model shared --batch-size 7",
        "ingest unfinished.csv --model shared",
        "ingest tickets.csv edited-tickets.csv overlapping-tickets.csv --model versions"
        " --id-column id",
        "ingest weather.csv --model weather --pairs",
        "ingest messages.csv --model tuned --method multinomial",
        "ingest --table issues --label-column team --text body --model desk",
        "ingest --table chats --model desk --if-changed add",
        "ingest --table notes --label-column team --text body --model notes",
        "ingest --sql 'SELECT * FROM issues WHERE id > 1' --id-column id --label-column team"
        " --text body --model recent",
        "words ingest --table issues --text body --lexicon desk",
        "words ingest terms.txt --list",
        "words ingest shop.txt",
    ],
}

# In this order, on the saved database.
FORGETTINGS = {
    1: [
        "forget log.csv --model messages",
        "forget daily.csv --model messages",
        "forget messages.csv --model messages",  # its copy still holds the records
        "forget copy.csv --model messages",
        "forget flats.csv --model flats",
        "forget --id 9 --model tickets",
        "forget tickets.csv --model tickets",
        "forget mail/ham/1.eml --model mail",
        "forget mail/spam.mbox --model mail",
        "forget reviews --model reviews",
        "words forget typos.tsv",
        "words forget prose.txt",
    ],
    2: [
        "forget messages.csv --model shared",  # two files still hold its beginning
        "forget shorter.csv --model shared",
        "forget unfinished.csv --model shared",
        "forget branch.csv --model shared",
        "forget edited-tickets.csv --model versions",  # the earlier versions come back
        "forget tickets.csv --model versions",
        "forget weather.csv --model weather",
        "forget --id chats:1 --model desk",
        "forget --table issues --model desk",
        "forget --table chats --model desk",
        "forget --table notes --model notes",
        "forget --sql 'SELECT * FROM issues WHERE id > 1' --model recent",
        "words forget --table issues --lexicon desk",
        "words forget terms.txt",
        "words forget shop.txt",
    ],
}

QUERIES = {
    "messages": ["claim your free prize", "lunch after the meeting?"],
    "plain": ["claim your free prize", "lunch after the meeting?"],
    "flats": [{"notes": "a garden", "district": "centre", "area": 105}, {"area": 44, "rooms": 2}],
    "tickets": ["the export button crashes", "refund my invoice"],
    "mail": ["Subject: winner\n\nClaim your cheap prize", "Subject: Friday\n\nThe minutes"],
    "reviews": ["a fine film", "too long"],
    "tuned": ["claim your free prize", "lunch after the meeting?"],
    "weather": [{"sky": "clear", "wind": "calm", "degrees": 25}, {"sky": "rain", "degrees": 2}],
    "desk": ["refund my payment", "I cannot log in"],
}
TEXTBOOK = {"method": "multinomial", "numbers": "gaussian", "alpha": 1, "temperature": 0}
"""Settings whose answers, unlike the default ones, can never be improved."""


def up_to(number, steps):
    return [step for each in range(1, number + 1) for step in steps[each]]


def copy_inputs(number, folder):
    for each in range(1, number + 1):
        shutil.copytree(HERE / f"format-{each}/inputs", folder, dirs_exist_ok=True)
    shutil.copyfile(folder / "messages.csv", folder / "copy.csv")


def run_sql(db, script):
    url = db.replace("://", "+psycopg://") if "://" in db else f"sqlite:///{db}"
    with sa.create_engine(url, poolclass=sa.NullPool).begin() as connection:
        for statement in script.split(";"):
            connection.exec_driver_sql(statement)


def model_of(command):
    """The keyword that `dump` takes for the model of one of the forgettings."""
    *_, option, name = command.split()
    if command.startswith("words"):
        return {"lexicon": name if option == "--lexicon" else "default"}
    return {"classifier": name}


def run(db, command, stdin=""):
    arguments = [sys.executable, "-m", "nbstore", *shlex.split(command), "--db", db]
    return subprocess.check_output(arguments, input=stdin, cwd=WORKING_FOLDER, encoding="utf-8")


def fill(db, number):
    inputs = HERE / "format-1/inputs"
    log, daily = WORKING_FOLDER / "log.csv", WORKING_FOLDER / "daily.csv"
    log.write_text("".join((inputs / "log.csv").read_text().splitlines(keepends=True)[:3]))
    daily.write_text("text,label\nyesterday's special offer,spam\n")
    run(db, "ingest log.csv daily.csv --model messages")
    shutil.copyfile(inputs / "log.csv", log)  # it has grown
    shutil.copyfile(inputs / "daily.csv", daily)  # it is another export
    run(db, "ingest daily.csv --model messages --if-changed add")
    if number >= 2:
        run_sql(db, (WORKING_FOLDER / "application.sql").read_text())
    for command in up_to(number, INGESTIONS):
        run(db, command)
    run(db, "ingest - --model messages", "text,label\nno file holds this offer,spam\n")
    run(db, "ingest - --model tickets", "id,text,label\n9,no file holds this ticket,bug\n")
    run(db, "relabel --id 4 bug --model tickets")
    run(db, "configure --rename-label spam=junk --model messages")
    run(db, "load --model loaded", run(db, "dump --model reviews"))
    run(db, "words add nbstore")
    run(db, "words ban teh")
    if number >= 2:
        run(db, "relabel --id 4 billing --model desk")
        run(db, "classify --table issues --into routing --model desk")
        run(db, "tune mixed-messages.csv --precision 0.97 --model tuned")
        run(db, "tune weather.csv --model weather")


def observe(db, number):
    """What the release says of the database, which this changes."""
    import nbstore
    from support import counts

    seen = {"ingestions": up_to(number, INGESTIONS), "counts": counts(db)}
    with nbstore.connect(db) as store:
        asked = [
            (model, query)
            for model in store.models()
            for query in QUERIES.get(model.name, ())
            if hasattr(model, "classify")
        ]
        seen["answers"] = [[m.name, query, m.classify(query).probabilities] for m, query in asked]
        if number >= 2:
            seen["files"] = [model.files() for model in store.models()]
            seen["textbook"] = [
                [model.name, query, model.classify(query, **TEXTBOOK).probabilities]
                for model, query in asked
            ]
    seen["forgettings"] = []
    for command in up_to(number, FORGETTINGS):
        run(db, command)
        seen["forgettings"].append([command, counts(db, **model_of(command))])
    return seen


def as_plain_sql(url):
    """Statements that any driver can run: no COPY, no commands for psql, and no owners."""
    command = [postgres_binaries() / "pg_dump", "--no-owner", "--rows-per-insert=500", url]
    lines = subprocess.check_output(command, encoding="utf-8").splitlines(keepends=True)
    return "".join(line for line in lines if not line.startswith(("--", "\\")))


def main(number):
    def save(name, content):
        (HERE / f"format-{number}/{name}.gz").write_bytes(gzip.compress(content, mtime=0))

    WORKING_FOLDER.mkdir()
    try:
        copy_inputs(number, WORKING_FOLDER)
        sqlite = WORKING_FOLDER / "saved.db"
        fill(str(sqlite), number)
        save("sqlite.db", sqlite.read_bytes())
        save("dump.jsonl", run(str(sqlite), "dump").encode())
        save("expected.json", json.dumps(observe(str(sqlite), number)).encode())
        with Postgres() as server:
            url = server.create_database()
            fill(url, number)
            save("postgresql.sql", as_plain_sql(url).encode())
    finally:
        shutil.rmtree(WORKING_FOLDER)


if __name__ == "__main__":
    main(int(sys.argv[1]))
