"""The real command, with other processes and many clients."""

import os
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from io import StringIO

import pytest

import nbstore
from nbstore.service import bodies
from servers import Postgres
from service.serving import Service, post, record
from support import NBSTORE

TOKEN = "open-sesame"


@pytest.fixture(scope="module")
def db(new_db):
    return new_db()


@pytest.fixture(scope="module")
def service(db):
    with Service(db, "--workers", "2", token=TOKEN) as running:
        yield running


def test_the_command_line_and_the_service_see_each_others_writes(service, cli):
    with service.client() as client:
        cli("ingest", "-", stdin="text,label\nanother class,z\n")  # one alone gives no label
        for label in ("a", "b", "c"):
            cli("ingest", "-", "--label", label, "--input-format", "text", stdin=f"{label}1\n")
            assert post(client, "/classify", input=f"{label}1")["label"] == label
            post(client, "/ingest", records=[record(f"{label}2", label)])
            assert cli("classify", f"{label}2", "--format", "jsonl").rows[0]["label"] == label
        for ours, theirs in [("redis", "kafka"), ("sqlite", "nginx")]:
            cli("words", "add", ours)
            assert post(client, "/suggest", word=ours)["status"] == "known"
            post(client, "/words/add", words=[theirs])
            assert cli("suggest", theirs, "--format", "jsonl").rows[0]["status"] == "known"


def test_sixteen_clients_leave_exact_counts(service, store):
    def lessons(number):
        return [(f"shared word{number} turn{turn}", f"class{turn % 3}") for turn in range(3)]

    def work(number):
        with service.client() as client:
            for text, label in lessons(number):
                everyones = record("sent by all", "class0", id="same")
                mistake = record(text, "wrong", id=f"mistake {text}")
                post(
                    client,
                    "/ingest",
                    model="busy",
                    records=[record(text, label), everyones, mistake],
                )
                assert post(client, "/classify", model="busy", input=text)["known"]
                post(client, "/forget", model="busy", ids=[mistake["id"]])

    with ThreadPoolExecutor(16) as pool:
        list(pool.map(work, range(16)))

    with nbstore.connect(":memory:") as alone:
        every = [lesson for number in range(16) for lesson in lessons(number)]
        alone.classifier("busy").ingest([*every, ("sent by all", "class0")])
        assert counts(store, "busy") == counts(alone, "busy")
    assert store.classifier("busy").verify() == []


def counts(store, name):
    store.dump(out := StringIO(), classifier=name, counts_only=True)
    return out.getvalue()


@pytest.mark.parametrize("is_chunked", [False, True])
def test_the_body_is_limited(service, is_chunked):
    def send(size):
        body = b'{"model": "limited", "inputs": ["red"]}'.ljust(size)
        content = iter([body[: size // 2], body[size // 2 :]]) if is_chunked else body
        headers = {"Content-Type": "application/json"}
        return client.post("/classify/batch", content=content, headers=headers)

    with service.client() as client:
        post(client, "/ingest", model="limited", records=[record("red", "a")])
        assert send(bodies.BODY_BYTES).status_code == 200
        refused = send(bodies.BODY_BYTES + 1)
    assert ("content-length" not in refused.request.headers) == is_chunked
    assert refused.status_code == 413
    assert "10,000,000 bytes" in refused.json()["error"]


def test_no_secret_is_on_a_workers_command_line_or_in_the_log(service, db):
    with service.client() as client:
        assert client.get("/health").status_code == 200
        assert client.get("/health", headers={"Authorization": "Bearer no"}).status_code == 401
    listing = ["ps", "-ww", "-o", "args", "--ppid", str(service.process.pid)]
    children = subprocess.check_output(listing, text=True)
    assert children.count("--multiprocessing-fork") == 2
    assert TOKEN not in children + service.log
    assert db not in children


def test_it_answers_503_while_postgresql_is_down_and_then_recovers(postgres):
    with Postgres() as server:  # its own, since it is stopped
        url = server.create_database().replace("postgres@", "postgres:hunter2@")
        server.stop()
        with Service(url) as service, service.client() as client:
            assert client.get("/health").status_code == 503
            server.start()
            post(client, "/ingest", records=[record("red", "a")])
            server.stop()
            server.start()
            assert post(client, "/classify", input="red")["probabilities"] == {"a": 1}
            server.stop()
            error = post(client, "/ingest", 503, records=[record("blue", "b")])["error"]
            assert "server is running" in error
            assert "hunter2" not in error + service.log
            server.start()
            assert post(client, "/classify", input="red")["probabilities"] == {"a": 1}


STOPS_WHILE_WRITING = """
import os, signal, sys, nbstore
with nbstore.connect(sys.argv[1]).classifier("held")._writer().open():
    os.kill(os.getpid(), signal.SIGSTOP)
"""


def test_a_stopped_writer_turns_writes_away_while_reads_go_on(db, store):
    model = store.classifier("held")
    model.ingest([("red", "a")])

    def teach(number):
        lesson = record("blue", "c", id=number)
        return client.post("/ingest", json={"model": "held", "records": [lesson]})

    with (
        Service(db, "--timeout", "2") as service,
        service.client() as client,
        ThreadPoolExecutor(45) as pool,
        subprocess.Popen([sys.executable, "-c", STOPS_WHILE_WRITING, db]) as writer,
    ):
        try:
            assert os.WIFSTOPPED(os.waitpid(writer.pid, os.WUNTRACED)[1])
            # Were each to wait two seconds in its turn, the last would outlast the client.
            teaches = [pool.submit(teach, number) for number in range(45)]
            reads = 0
            while not any(each.done() for each in teaches):
                assert post(client, "/classify", model="held", input="red")["known"]
                assert client.get("/health").status_code == 200
                reads += 1
                time.sleep(0.1)
            answers = [each.result() for each in teaches]
        finally:
            writer.send_signal(signal.SIGCONT)
        assert reads > 1
        assert {answer.status_code for answer in answers} == {503}
        assert not any("--" in answer.json()["error"] for answer in answers)
        assert writer.wait() == 0
        assert teach(0).status_code == 200
    assert model.describe()["classes"] == {"a": 1, "c": 1}


def test_sigterm_ends_it_although_requests_are_half_sent(tmp_path):
    head = b"POST /classify HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    with Service(tmp_path / "x.db") as service, service.client() as client:
        address = "127.0.0.1", client.base_url.port
        with socket.create_connection(address) as one, socket.create_connection(address) as two:
            one.sendall(head)
            two.sendall(head + b"Content-Length: 99\r\nExpect: 100-continue\r\n\r\n{")
            assert b" 100 " in two.recv(1000)  # so the service is reading the body
            service.process.terminate()
            service.process.wait(timeout=10)
            assert b" 503 " in two.recv(1000)
        assert "Traceback" not in service.log


AS_ON_WINDOWS = """
import functools, socket
socket.socketpair = functools.partial(socket.socketpair, socket.AF_UNIX)  # Windows has its own
del socket.AF_UNIX
from nbstore.__main__ import main
main()
"""


def test_it_starts_without_unix_sockets(tmp_path):
    program = [sys.executable, "-c", AS_ON_WINDOWS]
    with Service(tmp_path / "x.db", program=program) as service, service.client() as client:
        assert client.get("/health").status_code == 200


def test_a_port_in_use_is_one_sentence(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        command = [*NBSTORE, "serve", "--port", str(port), "--db", tmp_path / "x.db"]
        done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert done.returncode == 1
    assert done.stderr == f"Error: Port {port} is in use; choose another with --port.\n"


def test_other_commands_do_not_import_the_service():
    code = "import sys, nbstore.cli.app; nbstore.cli.app.build_app()"
    code += "; print({'fastapi', 'uvicorn'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
