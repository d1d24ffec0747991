"""Plugins from outside, each in a process of its own."""

import os
import subprocess
import sys

import pytest

from support import ROOT, SAMPLES, finish, start

EXAMPLE = ROOT / "docs/examples/nbstore-shapes"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A folder in which the tutorial's package is installed."""
    folder = tmp_path_factory.mktemp("site")
    install = ["install", "--quiet", "--no-build-isolation", "--target", folder, EXAMPLE]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    return folder


def test_the_tutorials_package(cli, site, tmp_path):
    with_example = os.environ | {"PYTHONPATH": str(site)}
    (tmp_path / "codes.sections").write_text("[order]\nAB-1234\n[price]\n12.5\n")
    options = ["--extractor=shapes", "--method=multinomial", "--smoothing=witten-bell"]
    finish(start("ingest", "codes.sections", *options, env=with_example))
    # order: 1/2 + 1/4.  price: 1/4.
    assert "order        0.750" in finish(start("classify", "XY-99", env=with_example))
    # One vote against none: e / (e + 1).
    voted = finish(start("classify", "XY-99", "--method=votes", env=with_example))
    assert "order        0.731" in voted
    assert finish(start("shape", "XY-99", env=with_example)) == "A-9\n"
    assert finish(start("plugins", env=with_example)).count("nbstore-shapes") == 5

    cli("configure", "--smoothing=laplace")
    assert "extractor 'shapes' is not installed" in cli("classify", "XY-99", code=1).err
    assert "shapes" in cli("dump").out


def test_the_tutorial_shows_the_real_files():
    tutorial = (ROOT / "docs/plugins.md").read_text()
    for name in ("pyproject.toml", "nbstore_shapes.py"):
        assert (EXAMPLE / name).read_text() in tutorial


HOOK = "import nbstore.plugin as p\n@nbstore.hookimpl\ndef {}(): return [{}]\n"
EXTRACTOR = "type('X', (p.Extractor,), dict(name={!r}, extract=lambda self, text: 1 / 0))()"


@pytest.mark.parametrize(
    "source",
    [
        "import a_module_that_is_absent",
        HOOK.format("nbstore_extractorz", ""),
        HOOK.format("nbstore_extractors", "'a string'"),
        HOOK.format("nbstore_extractors", EXTRACTOR.format("bigrams")),
        HOOK.format("nbstore_extractors", EXTRACTOR.format("theirs")),
    ],
    ids=["import error", "misspelt hook", "wrong type", "taken name", "fails in use"],
)
def test_a_broken_plugin_is_named_and_breaks_only_what_needs_it(tmp_path, source):
    where = installed(source, tmp_path)
    ingest = ["ingest", SAMPLES / "messages.csv"]
    assert "40 records added" in finish(start(*ingest, **where))
    assert "faulty-plugin" in finish(
        start(*ingest, "--model=x", "--extractor=theirs", **where), code=1
    )
    assert "faulty-plugin" in finish(start("plugins", stderr=subprocess.STDOUT, **where))


def test_a_command_that_cannot_be_imported_leaves_the_others(tmp_path):
    where = installed(HOOK.format("nbstore_commands", "p.Command('lost', 'absent:run')"), tmp_path)
    assert "faulty-plugin" in finish(start("lost", **where), code=1)
    assert "classify" in finish(start("--help", **where))


def installed(source, tmp_path):
    """Install a plugin of one module, and give the options that run a command beside it."""
    (tmp_path / "faulty.py").write_text(f"import nbstore\n{source}")
    metadata = tmp_path / "faulty_plugin-1.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Name: faulty-plugin\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text("[nbstore]\nfaulty = faulty\n")
    return {
        "env": os.environ | {"PYTHONPATH": str(tmp_path), "NBSTORE_DB": "a.db"},
        "cwd": tmp_path,
    }
