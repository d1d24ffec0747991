"""Several OS users and one SQLite file. Only root can act as other users."""

import io
import os
import shutil
import tempfile
from pathlib import Path

import pytest

import nbstore
from nbstore.errors import BusyError, StorageError
from sharing import RED_BLUE, Worker, records
from support import dump

__test__ = os.geteuid() == 0
pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")

OWNER, OTHER, TEAM = 61001, 61002, 61000
GREEN = [("green", "c")]


@pytest.fixture
def file():
    """The owner's database, alone in a folder. Making it imports what others may not read."""
    folder = Path(tempfile.mkdtemp(prefix="nbstore-users-"))
    path = folder / "a.db"
    with nbstore.connect(path) as store:
        store.classifier().ingest(RED_BLUE)
        store.classifier().classify("red")
    dump(path)
    Path(f"{path}-lock").unlink()
    for each, mode in ((folder, 0o755), (path, 0o644)):
        os.chown(each, OWNER, TEAM)
        each.chmod(mode)
    yield path
    shutil.rmtree(folder)


def teacher(file, user, **options):
    def teach():
        model = nbstore.connect(file, timeout=5).classifier()
        while True:
            yield model.ingest(GREEN).added

    return Worker(teach, user=user, **options)


@pytest.mark.parametrize(
    ("folder_mode", "file_mode"), [(0o770, 0o660), (0o2770, 0o660), (0o777, 0o666)]
)
def test_two_users_take_turns(file, folder_mode, file_mode):
    file.parent.chmod(folder_mode)
    file.chmod(file_mode)
    private = {"groups": [TEAM], "umask": 0o077}
    with teacher(file, OWNER, **private) as owner, teacher(file, OTHER, **private) as other:
        for worker in (owner, other, owner):
            assert worker.step() == 1
    Path(f"{file}-lock").chmod(0o600)
    with teacher(file, OTHER, **private) as other:  # the owner was killed, and left its files
        assert other.step() == 1
    assert records(file)["c"] == 4


@pytest.mark.parametrize("folder_mode", [0o755, 0o777])
def test_a_reader_does_not_lock_the_owner_out(file, folder_mode):
    file.parent.chmod(folder_mode)

    def visit():
        model = nbstore.connect(file).classifier()
        yield model.classify("red").label
        yield model.classify("green").label
        model.ingest(GREEN)

    with Worker(visit, user=OTHER) as visitor, teacher(file, OWNER) as owner:
        assert visitor.step() == "a"
        assert list(file.parent.iterdir()) == [file]
        assert owner.step() == 1
        assert visitor.step() == "c"
        with pytest.raises(StorageError, match="permissions"):
            visitor.step()
        assert owner.step() == 1


@pytest.mark.parametrize("owner_is_connected", [False, True])
def test_a_visitors_read_is_one_snapshot_or_an_error(file, owner_is_connected):
    def visit():
        with nbstore.connect(file)._database.read() as tx:
            before = tx.rows("SELECT count(*) FROM nb_classes")
            yield
            after = tx.rows("SELECT count(*) FROM nb_classes")
        nbstore.connect(file).dump(text := io.StringIO(), counts_only=True)
        yield before, after, text.getvalue()

    def own():
        with nbstore.connect(file) as store:
            yield owner_is_connected and store.ping()
            store.classifier().ingest(GREEN)
        yield

    with Worker(visit, user=OTHER) as visitor, Worker(own, user=OWNER) as owner:
        for worker in (owner, visitor, owner):
            worker.step()
        if owner_is_connected:
            assert visitor.step() == ([(2,)], [(2,)], dump(file))
        else:
            with pytest.raises(BusyError, match="written while it was being read"):
                visitor.step()
