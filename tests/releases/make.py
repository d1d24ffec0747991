"""Saves databases and a dump as a release of nbstore writes them, for later releases to open.

Run it with the Python that has that release installed, and name the folder that holds `inputs`:

    python tests/releases/make.py tests/releases/format-1

`format-1` is from commit 6a4e4e3. What has been saved is never made again.
"""

import gzip
import json
import shutil
import subprocess
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parent.parent))

from servers import Postgres, postgres_binaries

WORKING_FOLDER = Path("/tmp/nbstore-inputs")
"""The ledger holds absolute paths, so the inputs are always ingested from here."""

# Each of these can be given again, and must then add nothing.
INGESTIONS = [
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
]

# In this order, on the saved database.
FORGETTINGS = [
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
]

QUERIES = {
    "messages": ["claim your free prize", "lunch after the meeting?"],
    "plain": ["claim your free prize", "lunch after the meeting?"],
    "flats": [{"notes": "a garden", "district": "centre", "area": 105}, {"area": 44, "rooms": 2}],
    "tickets": ["the export button crashes", "refund my invoice"],
    "mail": ["Subject: winner\n\nClaim your cheap prize", "Subject: Friday\n\nThe minutes"],
    "reviews": ["a fine film", "too long"],
}


def run(db, command, stdin=""):
    arguments = [sys.executable, "-m", "nbstore", *command.split(), "--db", db]
    return subprocess.check_output(arguments, input=stdin, cwd=WORKING_FOLDER, encoding="utf-8")


def fill(db, inputs):
    log, daily = WORKING_FOLDER / "log.csv", WORKING_FOLDER / "daily.csv"
    log.write_text("".join((inputs / "log.csv").read_text().splitlines(keepends=True)[:3]))
    daily.write_text("text,label\nyesterday's special offer,spam\n")
    run(db, "ingest log.csv daily.csv --model messages")
    shutil.copyfile(inputs / "log.csv", log)  # it has grown
    shutil.copyfile(inputs / "daily.csv", daily)  # it is another export
    run(db, "ingest daily.csv --model messages --if-changed add")
    for command in INGESTIONS:
        run(db, command)
    run(db, "ingest - --model messages", "text,label\nno file holds this offer,spam\n")
    run(db, "ingest - --model tickets", "id,text,label\n9,no file holds this ticket,bug\n")
    run(db, "relabel --id 4 bug --model tickets")
    run(db, "configure --rename-label spam=junk --model messages")
    run(db, "load --model loaded", run(db, "dump --model reviews"))
    run(db, "words add nbstore")
    run(db, "words ban teh")


def observe(db):
    """What the release says of the database, which this changes."""
    import nbstore

    def counts(model=""):
        lines = run(db, f"dump --counts-only {model}").splitlines()
        return [json.loads(line) for line in lines if line.startswith("[")]

    with nbstore.connect(db) as store:
        answers = [
            [name, query, store.classifier(name).classify(query).probabilities]
            for name, queries in QUERIES.items()
            for query in queries
        ]
    seen = {"ingestions": INGESTIONS, "answers": answers, "counts": counts(), "forgettings": []}
    for command in FORGETTINGS:
        run(db, command)
        model = "--lexicon default" if command.startswith("words") else command.split(maxsplit=1)[1]
        seen["forgettings"].append([command, counts(model[model.rindex("--") :])])
    return seen


def as_plain_sql(url):
    """Statements that any driver can run: no COPY, no commands for psql, and no owners."""
    command = [postgres_binaries() / "pg_dump", "--no-owner", "--rows-per-insert=500", url]
    lines = subprocess.check_output(command, encoding="utf-8").splitlines(keepends=True)
    return "".join(line for line in lines if not line.startswith(("--", "\\")))


def main(folder):
    def save(name, content):
        (folder / f"{name}.gz").write_bytes(gzip.compress(content, mtime=0))

    shutil.copytree(folder / "inputs", WORKING_FOLDER)
    try:
        shutil.copyfile(WORKING_FOLDER / "messages.csv", WORKING_FOLDER / "copy.csv")
        sqlite = WORKING_FOLDER / "saved.db"
        fill(str(sqlite), folder / "inputs")
        save("sqlite.db", sqlite.read_bytes())
        save("dump.jsonl", run(str(sqlite), "dump").encode())
        save("expected.json", json.dumps(observe(str(sqlite))).encode())
        with Postgres() as server:
            url = server.create_database()
            fill(url, folder / "inputs")
            save("postgresql.sql", as_plain_sql(url).encode())
    finally:
        shutil.rmtree(WORKING_FOLDER)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
