"""Who is refused. These run in this process, and open no socket."""

import socket
import sys

import pytest

from nbstore.cli.app import run
from service.serving import post, record

RECORDS = {"records": [record("red", "a")]}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "guarded.db"


def operations(client, **headers):
    paths = client.get("/openapi.json", headers=headers).json()["paths"]
    return [(method, path) for path, methods in paths.items() for method in methods]


def test_every_endpoint_needs_the_token_once_there_is_one(path, open_client):
    client = open_client(path, token="sesame")
    every = [*operations(client, authorization="Bearer sesame"), ("get", "/openapi.json")]
    assert len(every) == 17
    for given in (b"", b"Bearer sesam", b"Bearer sesame!", b"Basic sesame", b"Bearer \xe9"):
        for method, url in every:
            headers = {"authorization": given}
            response = client.request(method, f"{url}?token=sesame", headers=headers, content="{")
            assert response.status_code == 401, url
    assert client.get("/").status_code == 200


def test_read_only_refuses_every_write(path, open_client):
    post(open_client(path), "/ingest", **RECORDS)
    client = open_client(path, read_only=True)
    statuses = {
        url: client.request(how, url, json={}).status_code for how, url in operations(client)
    }
    refused = {url for url, status in statuses.items() if status == 403}
    words = {"/words/add", "/words/ban", "/words/unmark", "/words/english"}
    assert refused == {"/ingest", "/forget", "/relabel", *words}
    assert post(client, "/classify", input="red")["probabilities"] == {"a": 1}


@pytest.mark.parametrize(
    ("host", "origin", "status"),
    [
        ("localhost:8000", None, 200),
        ("127.0.0.1:8000", "http://127.0.0.1:8000", 200),
        ("[::1]:8000", "http://[::1]:8000", 200),
        ("[::1]", None, 200),
        ("NB.example.org", "https://nb.example.org", 200),  # a proxy that passes Host on
        ("127.0.0.1:8000", "https://nb.example.org", 200),  # and one that rewrites it
        ("lab.example.org", "https://lab.example.org:8443", 200),  # or drops its port
        ("other.example:8000", "http://other.example:8000", 403),  # DNS rebinding
        ("other.example:8000", None, 403),
        ("localhost.other.example", None, 403),
        ("", None, 403),
        ("localhost:8000", "https://other.example", 403),
        ("localhost:8000", "http://localhost:3000", 403),
        ("nb.example.org", "https://nb.example.org:3000", 403),
        ("localhost:8000", "null", 403),
    ],
)
def test_other_sites_can_neither_read_nor_write(path, open_client, host, origin, status):
    client = open_client(path, names=["nb.example.org", "lab.example.org:8443"])
    headers = {"host": host} | ({"origin": origin} if origin else {})
    reading = client.get("/models", headers=headers)
    writing = client.post("/ingest", headers=headers, json=RECORDS)
    assert (reading.status_code, writing.status_code) == (status, status)
    assert path.exists() == (status == 200)
    assert "access-control-allow-origin" not in reading.headers


@pytest.mark.parametrize("kind", ["text/plain", "application/x-www-form-urlencoded", ""])
def test_what_a_form_can_send_is_refused_even_with_no_origin(path, open_client, kind):
    body = '{"records": [{"input": "red", "label": "a"}]}'
    response = open_client(path).post("/ingest", content=body, headers={"content-type": kind})
    assert response.status_code == 415
    assert not path.exists()


def test_the_page_may_load_nothing_from_elsewhere(path, open_client):
    policy = open_client(path).get("/").headers["content-security-policy"]
    sources = {source for rule in policy.split(";") for source in rule.split()[1:]}
    assert sources == {"'none'", "'self'", "'script'"}


@pytest.fixture
def refusal(path, monkeypatch, capsys):
    """What `serve` says as it exits, in a process that cannot make a socket."""
    monkeypatch.setattr(socket.socket, "__init__", lambda *_: pytest.fail("it made a socket"))

    def serve(*options, token=""):
        monkeypatch.setenv("NBSTORE_TOKEN", token)
        with pytest.raises(SystemExit, match="1"):
            run(["serve", "--db", str(path), *options])
        [sentence] = capsys.readouterr().err.splitlines()
        return sentence

    return serve


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "nb.example.org"])
def test_any_address_but_loopback_needs_a_token(refusal, host):
    assert "NBSTORE_TOKEN" in refusal("--host", host, token=" ")


def test_settings_that_cannot_work_are_refused(refusal):
    assert "ASCII" in refusal(token="sésame")
    assert "not a host name" in refusal("--allow-host", "https://nb.example.org/")
    assert ":memory:" in refusal("--db", ":memory:", "--workers", "2")


def test_a_missing_extra_is_named(refusal, monkeypatch):
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    assert "`serve` extra" in refusal()
