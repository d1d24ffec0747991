"""The examples in docs/service.md, run in order."""

import re
from pathlib import Path

MANUAL = Path(__file__).parents[2] / "docs/service.md"
EXAMPLE = re.compile(r"```http\n(\w+) (\S+)\n(.*?)\n(\d{3})(.*?)```", re.DOTALL)


def squeezed(text):
    return "".join(text.split())


def test_every_endpoint_has_an_example_that_works(client):
    text = MANUAL.read_text()
    examples = EXAMPLE.findall(text)
    assert len(examples) == text.count("```http")
    for method, path, body, status, answer in examples:
        if path == "/words/english":  # it takes seconds, so only the page's test loads it
            path, body = "/words/add", '{"words": ["good", "spelling"]}'
        headers = {"Content-Type": "application/json"}
        response = client.request(method, path, content=body, headers=headers)
        pattern = ".*".join(map(re.escape, squeezed(answer).split("...")))
        assert response.status_code == int(status), response.text
        assert re.fullmatch(pattern, squeezed(response.text)), response.text
    described = client.get("/openapi.json").json()["paths"]
    assert {path for _, path, *_ in examples} == set(described)
