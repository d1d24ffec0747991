"""Schemathesis makes requests, valid and not, from the service's own description."""

import os
import subprocess
import sys

from service.serving import Service, post, record

CHECKS = "not_a_server_error,status_code_conformance,response_schema_conformance"
EXAMPLES = os.environ.get("NBSTORE_FUZZ_EXAMPLES", "10")


def test_no_request_gets_a_5xx_or_an_undescribed_answer(db, backend, tmp_path):
    # The coverage phase tries the edges of the schema, most of which reach no database.
    phases = "coverage,fuzzing" if backend == "sqlite" else "fuzzing"
    with Service(db) as service, service.client() as client:
        post(client, "/ingest", records=[record("red", "a", id=0), record("blue", "b", id=1)])
        post(client, "/words/add", words=["red", "blue"])
        command = [
            *(sys.executable, "-m", "schemathesis.cli", "run", f"{service.url}/openapi.json"),
            *("--seed", "7", "--max-examples", EXAMPLES, "--checks", CHECKS),
            *("--phases", phases, "--generation-database", "none"),
            *("--exclude-path", "/words/english"),  # each new name would load the whole list
        ]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr + service.log
        assert "Tested: 15" in done.stdout
