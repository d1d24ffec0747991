"""Runs Django's own test runner on a project made of the manual's recipe and helpdesk_tests.py."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import sqlalchemy as sa

from support import recipes

MIGRATION = """
import nbstore
from django.db import migrations

class Migration(migrations.Migration):
    operations = [{}]
"""


@pytest.mark.parametrize("kind", ["memory", "file", "postgresql"])
def test_a_django_project(kind, request, tmp_path):
    database = {"ENGINE": "django.db.backends.sqlite3", "NAME": "never made.db"}
    if kind == "file":
        database["TEST"] = {"NAME": "test.db"}
    if kind == "postgresql":
        url = sa.make_url(request.getfixturevalue("postgres").url("helpdesk"))
        database = {"NAME": url.database, "HOST": url.host, "PORT": url.port, "USER": url.username}
        database["ENGINE"] = "django.db.backends.postgresql"
    models, operation = recipes("In Django")
    files = {
        "settings.py": f"DATABASES = {{'default': {database}}}\n"
        "INSTALLED_APPS = ['helpdesk', 'setup']\n"
        "DEFAULT_AUTO_FIELD = 'django.db.models.BigAutoField'",
        "helpdesk/__init__.py": "",
        "helpdesk/models.py": models,
        "setup/migrations/__init__.py": "",
        "setup/migrations/0001_initial.py": MIGRATION.format(operation),
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    shutil.copyfile(Path(__file__).parent / "helpdesk_tests.py", tmp_path / "helpdesk/tests.py")

    # Threads cannot take turns on a database in memory.
    options = ["--exclude-tag=threads"] if kind == "memory" else []
    done = subprocess.run(
        [sys.executable, "-m", "django", "test", "--settings=settings", "--noinput", *options],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == 0, done.stderr
    assert f"Ran {8 if kind == 'memory' else 9} tests" in done.stderr
    assert not (tmp_path / "never made.db").exists()


def test_only_its_users_import_django(tmp_path):
    script = (
        "import sys, nbstore, sqlalchemy;"
        "nbstore.connect(sqlalchemy.create_engine('sqlite://')).classifier().ingest([('a', 'b')]);"
        "print('django' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"
