"""Installed outside the checkout, nbstore has all that it needs."""

import os
import shutil
import subprocess
import sys

import pytest

from support import ROOT


def run(*command, **options):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(command, capture_output=True, text=True, env=environment, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_the_demo_runs(tmp_path, route):
    source = tmp_path / "source"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "__pycache__", "*.db*"))
    if route == "wheel":
        run(sys.executable, "-m", "build", "--no-isolation", source)  # by way of an sdist
        [package] = (source / "dist").glob("*.whl")
    else:
        if not shutil.which("git"):
            pytest.skip("git is not installed")
        author = ["-c", "user.name=Test", "-c", "user.email=test@example.org"]
        for step in (["init"], ["add", "."], [*author, "commit", "--no-gpg-sign", "-m", "All"]):
            run("git", *step, cwd=source)
        package = f"git+{source.as_uri()}"
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv")
    run(sys.executable, "-m", "pip", "--python", tmp_path / "venv/bin/python", "install", package)
    shutil.rmtree(source)

    nbstore = tmp_path / "venv/bin/nbstore"
    out = run(nbstore, "demo", cwd=tmp_path)
    assert "Why spam rather than ham" in out
    assert "The parcel will arrive" in out
    assert [path.name for path in tmp_path.iterdir()] == ["venv"]

    refused = subprocess.run(
        [nbstore, "models", "--db=postgresql://127.0.0.1/x"], capture_output=True
    )
    assert b"`postgres` extra" in refused.stderr
