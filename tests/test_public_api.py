"""The library as a Python caller meets it."""

import ast
import doctest
import importlib
import inspect
import re
from functools import partial

import pytest

import nbstore
import nbstore.plugin
from support import ROOT

SOURCES = sorted((ROOT / "nbstore").rglob("*.py"))
WITH_EXAMPLES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for path in SOURCES
    if ">>> " in path.read_text()
]


@pytest.mark.parametrize("name", WITH_EXAMPLES)
def test_docstring_examples(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    failed, attempted = doctest.testmod(importlib.import_module(name), optionflags=flags)
    assert attempted
    assert not failed


def public_methods():
    for owner in (nbstore.Store, nbstore.Classifier, nbstore.Lexicon):
        for name, method in inspect.getmembers(owner, inspect.isfunction):
            if not name.startswith("_"):
                yield f"{owner.__name__}.{name}", method


def test_public_methods_have_docstrings_and_name_their_keywords():
    for name, method in public_methods():
        assert method.__doc__, name
        if keywords := inspect.getfullargspec(method).varkw:
            assert method.__annotations__[keywords].startswith("Unpack["), name


def test_an_unknown_keyword_is_a_type_error():
    with nbstore.connect(":memory:") as store:
        model = store.classifier()
        calls = [model.classify, model.classify_many, model.classify_files]
        for call in [*(partial(each, ["a"]) for each in calls), model.configure]:
            for keyword in ("alhpa", "extractor"):
                with pytest.raises(TypeError, match=keyword):
                    call(**{keyword: None})
        with pytest.raises(TypeError, match="top"):
            store.classifier(top=1)


def test_every_returned_type_is_exported():
    returned = {
        word
        for _, method in public_methods()
        for word in re.findall(r"\b[A-Z]\w+", str(method.__annotations__["return"]))
    }
    assert "Prediction" in returned
    assert returned - {*nbstore.__all__, "Any", "Iterator", "None"} == set()


def test_every_exported_name_can_be_imported():
    names = [name for name in nbstore.__all__ if name != "hookimpl"]
    assert [getattr(nbstore, name).__name__ for name in names] == names


def test_the_plugin_interface_keeps_its_released_names():
    names = [
        "CandidateGenerator",
        "Command",
        "Counts",
        "ErrorModel",
        "Extractor",
        "InputFile",
        "Method",
        "Reader",
        "Smoother",
        "TextCounts",
        "Vocabulary",
    ]
    assert [getattr(nbstore.plugin, name).__name__ for name in names] == names


def texts_for_every_caller(node):
    """The strings under a node, but for docstrings and for what only the command line hears."""
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node.value
    for child in ast.iter_child_nodes(node):
        is_docstring = isinstance(child, ast.Expr) and isinstance(child.value, ast.Constant)
        if not is_docstring and not (isinstance(child, ast.keyword) and child.arg == "cli"):
            yield from texts_for_every_caller(child)


def test_the_library_names_no_flag_or_command_to_other_callers():
    front_ends = {"cli", "commands", "server.py"}
    paths = [*SOURCES, *(ROOT / "plugins").rglob("*.py")]
    found = [
        (path.name, text)
        for path in paths
        if front_ends.isdisjoint(path.relative_to(ROOT).parts)
        for text in texts_for_every_caller(ast.parse(path.read_text()))
        if re.search(r"(?<![\w<!-])--[a-z]{2}|`nbstore [a-z]", text)
    ]
    assert found == []
