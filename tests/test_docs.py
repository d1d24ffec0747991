"""Runs the docs' `console` and `pycon` examples, page by page, in an empty folder."""

import doctest
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from nbstore import limits
from nbstore.cli.app import build_app
from support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(console|pycon)\n(.*?)^```", re.M | re.S)
# A command goes on over lines that end in a backslash, and to the end of a here-document.
COMMAND = re.compile(r"^\$ (.*<<'(\w+)'.*\n(?:.*\n)*?\2\n|(?:.*\\\n)*.*\n)((?:(?!\$ ).*\n)*)", re.M)
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(p.read_text())], ids=lambda p: p.name
)
def test_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("NBSTORE_DB", raising=False)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    (tmp_path / "corpora").symlink_to(ROOT / "corpora")
    names = {}
    for language, block in BLOCK.findall(page.read_text()):
        if language == "pycon":
            test = doctest.DocTestParser().get_doctest(block, names, page.name, str(page), 0)
            assert not doctest.DocTestRunner(optionflags=FLAGS).run(test, clear_globs=False).failed
            names = test.globs
            continue
        for command, _, expected in COMMAND.findall(block):
            done = subprocess.run(
                ["bash", "-c", command], stdin=subprocess.DEVNULL, capture_output=True, text=True
            )
            shown = done.stdout + (done.stderr if done.returncode == 1 else "")
            assert done.returncode in (0, 3) or "Error" in expected, f"{command}{done.stderr}"
            assert doctest.OutputChecker().check_output(expected, shown, FLAGS), f"{command}{shown}"


def anchors(page):
    prose = re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)
    headings = re.findall(r"^#+ (.*)", prose, re.M)
    return {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", page.read_text()):
        target = page.parent / (path or page.name)
        assert target.exists()
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def commands(group, prefix=""):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{name} ")
        else:
            yield prefix + name, command


def test_every_command_and_option_has_help_and_is_in_the_docs():
    manual = "".join(page.read_text() for page in PAGES)
    options = set(re.findall(r"--[\w-]+", manual))  # whole, or --id would pass for --id-column
    for name, command in commands(typer.main.get_command(build_app())):
        assert command.help
        assert f"`{name}" in manual or f"nbstore {name}" in manual
        for option in (each for each in command.params if each.opts[0].startswith("--")):
            assert option.help, option.opts
            assert options & {*option.opts, *option.secondary_opts}, option.opts


def test_every_limit_is_stated():
    page = (ROOT / "docs/limits.md").read_text()
    values = [value for name, value in vars(limits).items() if name.isupper()]
    assert [value for value in values if f"{value:,}" not in page] == []
