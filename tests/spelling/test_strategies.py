"""Strategies from another package work like the built-in ones."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

MANUAL = Path(__file__).parents[2] / "docs/spelling.md"


@pytest.fixture
def run_with_plugin(db, tmp_path):
    """Runs `nbstore` with a package that holds the manual's example, changed as asked."""
    [example] = re.findall(r"```python\n(.*?)```", MANUAL.read_text("utf-8"), re.DOTALL)
    (info := tmp_path / "layouts-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: layouts\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[nbstore]\nlayouts = layouts\n")

    def run(*arguments, change=("", "")):
        (tmp_path / "layouts.py").write_text(example.replace(*change), "utf-8")
        command = [sys.executable, "-B", "-m", "nbstore", *arguments, "--db", db]
        environment = os.environ | {"PYTHONPATH": str(tmp_path)}
        return subprocess.run(command, env=environment, capture_output=True, encoding="utf-8")

    return run


def test_the_manuals_example(store, run_with_plugin):
    store.lexicon().ingest("привет мир")
    done = run_with_plugin("suggest", "ghbdtn", "--error-model", "same-length", "--format", "csv")
    assert done.stdout.splitlines()[1] == "ghbdtn,corrected,привет,1.0,"


def test_a_failing_strategy_is_named(store, run_with_plugin):
    store.lexicon().ingest("привет мир")
    done = run_with_plugin("correct", "ghbdtn", "--candidates=layout", change=(".translate", ".no"))
    assert done.returncode == 1
    assert "'layout' failed with AttributeError" in done.stderr
