"""The hook, as pre-commit installs it from a clone and runs it in somebody's repository."""

import json
import os
import shutil
import subprocess
import sys

from support import ROOT

SOURCES = ["nbstore", "plugins", "migrations", "corpora"]
FILES = ["pyproject.toml", "README.md", ".pre-commit-hooks.yaml"]


def git(folder, *arguments):
    author = ["-c", "user.name=Test", "-c", "user.email=test@example.org"]
    command = ["git", *author, "-c", "commit.gpgSign=false", *arguments]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout


def commit_all(folder):
    for step in (["init"], ["add", "."], ["commit", "-m", "All"]):
        git(folder, *step)
    return git(folder, "rev-parse", "HEAD").strip()


def test_the_hook_needs_no_set_up_and_leaves_nothing_behind(tmp_path):
    clone, project = tmp_path / "clone", tmp_path / "project"
    for name in SOURCES:
        shutil.copytree(ROOT / name, clone / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in FILES:
        shutil.copy(ROOT / name, clone)
    hooks = [{"id": "nbstore-check"}, {"id": "nbstore-check", "args": ["--fix"]}]
    config = {"repos": [{"repo": str(clone), "rev": commit_all(clone), "hooks": hooks}]}
    project.mkdir()
    (project / ".pre-commit-config.yaml").write_text(json.dumps(config))
    for name in ("README.md", "requirements.txt", "script.py"):
        (project / name).write_text("we recieve it\n")
    commit_all(project)

    # pip builds and installs nbstore itself, and the dependencies are lent rather than fetched.
    environment = os.environ | {
        "PRE_COMMIT_HOME": str(tmp_path / "pre-commit"),
        "HOME": str(tmp_path / "home"),
        "XDG_CACHE_HOME": str(tmp_path / "home/cache"),
        "PYTHONPATH": os.pathsep.join(path for path in sys.path if path.endswith("-packages")),
        "PIP_NO_DEPS": "1",
        "PIP_NO_INDEX": "1",
        "PIP_IGNORE_INSTALLED": "1",
        "PIP_NO_BUILD_ISOLATION": "false",  # which is how pip spells --no-build-isolation
        "VIRTUALENV_NO_PERIODIC_UPDATE": "1",
    }

    def pre_commit():
        command = [sys.executable, "-m", "pre_commit", "run", "--all-files"]
        return subprocess.run(command, cwd=project, env=environment, capture_output=True, text=True)

    first = pre_commit()
    assert "README.md:1:4: recieve -> receive," in first.stdout, first.stdout + first.stderr
    assert "README.md:1:4: recieve -> receive (fixed)" in first.stdout
    assert first.stdout.count("Loading the English list") == first.returncode == 1
    assert (project / "README.md").read_text() == "we receive it\n"
    assert git(project, "status", "--porcelain", "--ignored") == " M README.md\n"
    assert pre_commit().returncode == 0
