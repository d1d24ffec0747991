"""Behind a pooler, and against a replica."""

import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

import nbstore
from servers import AS_OWNER, Postgres, free_port, is_listening, owned_folder, wait_until
from sharing import Relay
from support import SAMPLES, as_csv, dump, messages


@pytest.fixture
def pooled(postgres):
    """A database's URL through PgBouncer, whose clients share two server connections."""
    program = shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")
    if not program:
        pytest.skip("PgBouncer is not installed (on Debian: apt install pgbouncer)")
    folder, port = owned_folder(), free_port()
    (folder / "pgbouncer.ini").write_text(
        f"[databases]\n* = host=127.0.0.1 port={postgres.port} user=postgres\n"
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
        "auth_type = any\npool_mode = transaction\ndefault_pool_size = 2\nserver_round_robin = 1\n"
    )
    process = subprocess.Popen([program, "-q", "pgbouncer.ini"], cwd=folder, **AS_OWNER)
    try:
        wait_until(lambda: is_listening(port))
        yield postgres.create_database().replace(f":{postgres.port}/", f":{port}/")
    finally:
        process.kill()
        process.wait()
        shutil.rmtree(folder)


def test_everything_works_behind_pgbouncer(pooled, tmp_path):
    files = [tmp_path / f"{seed}.csv" for seed in range(4)]
    for seed, file in enumerate(files):
        file.write_text(as_csv(messages(300, seed)))

    def ingest(file):
        with nbstore.connect(pooled) as store:
            store.classifier().ingest_files(file, pace=nbstore.Pace(batch_size=30))

    with ThreadPoolExecutor(len(files)) as threads:
        list(threads.map(ingest, files))

    with nbstore.connect(pooled) as store, nbstore.connect(tmp_path / "alone.db") as alone:
        alone.classifier().ingest_files(*files)
        for each in (store, alone):
            each.classifier().forget_files(files[0])
            each.classifier().tune(messages(50, seed=9))
            each.lexicon().ingest_files(SAMPLES / "prose.txt")
        model, lexicon = store.classifier(), store.lexicon()
        with ThreadPoolExecutor(6) as threads:
            answers = threads.map(
                lambda _: (model.classify("w1").label, lexicon.correct("parcl")), range(60)
            )
            assert set(answers) == {(alone.classifier().classify("w1").label, "parcel")}
        with store._database.read() as tx:  # which would be left for the pooler's other clients
            assert tx.rows("SELECT name FROM pg_prepared_statements") == []
        with Relay(pooled) as relay, nbstore.connect(relay.url) as relayed:
            model = relayed.classifier()
            model.classify("w1")
            before = relay.round_trips
            model.classify("w2 and more")
            assert relay.round_trips == before + 1
        assert dump(pooled) == dump(tmp_path / "alone.db")
        [copy] = store.load(
            [dump(pooled, counts_only=False, classifier="default")], classifier="copy"
        )
        assert copy.verify() == lexicon.verify() == []


def test_queries_work_on_a_streaming_replica(postgres):
    with Postgres() as primary:
        db = primary.create_database()
        with nbstore.connect(db) as store:
            store.classifier().ingest_files(SAMPLES / "messages.csv")
            store.lexicon().ingest_files(SAMPLES / "prose.txt")
            with Postgres(primary) as standby:
                replica_db = standby.url(db.rpartition("/")[2])
                with nbstore.connect(replica_db) as replica:
                    model = replica.classifier()
                    assert {each.label for each in model.classify_many(["free prize"] * 50)} == {
                        "spam"
                    }
                    assert replica.lexicon().correct("parcl") == "parcel"
                    assert model.evaluate([("a free prize", "spam")]).accuracy == 1
                    assert model.features() == store.classifier().features()
                    assert dump(replica_db) == dump(db)

                    store.classifier().ingest([("zebra", "animal")])
                    wait_until(lambda: model.classify("zebra").label == "animal")
                    with pytest.raises(nbstore.errors.StorageError, match="primary"):
                        model.ingest([("zebra", "animal")])
