"""The journal names each change at once, or says that it cannot."""

import os
import sys
from contextlib import closing
from pathlib import Path

import pytest

from sidecar.system import inotify as module
from sidecar.system.inotify import InotifyQueue

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux has inotify.")

FOLDERS = frozenset({"", "src"})


@pytest.fixture
def journal(tmp_path):
    (tmp_path / "root/src").mkdir(parents=True)
    (tmp_path / "root/src/cart.py").write_text("first")
    with closing(InotifyQueue(tmp_path / "root")) as journal:
        assert journal.read(FOLDERS) == (set(), FOLDERS)
        yield journal


def test_each_change_is_told_once_and_with_no_wait(journal, tmp_path):
    (tmp_path / "root/src/cart.py").write_text("second")
    assert journal.read(FOLDERS) == ({"src/cart.py"}, set())

    (tmp_path / "root/src/cart.py").rename(tmp_path / "root/café.py")
    assert journal.read(FOLDERS) == ({"src/cart.py", "café.py"}, set())
    assert journal.read(FOLDERS) == (set(), set())


def test_a_folder_that_was_replaced_is_in_doubt_once_and_then_followed(journal, tmp_path):
    (tmp_path / "root/src").rename(tmp_path / "away")
    (tmp_path / "root/src").mkdir()
    assert journal.read(FOLDERS)[1] == FOLDERS

    (tmp_path / "away/cart.py").touch()
    (tmp_path / "root/src/new.py").touch()
    assert journal.read(FOLDERS) == ({"src/new.py"}, set())


def test_an_overflow_puts_every_folder_in_doubt(journal, tmp_path):
    room = int(Path("/proc/sys/fs/inotify/max_queued_events").read_text())
    files = [f"{tmp_path}/root/src/cart.py", f"{tmp_path}/root/src"]
    for number in range(room + 1):
        os.utime(files[number % 2])

    assert journal.read(FOLDERS)[1] == FOLDERS


def test_a_network_file_system_is_always_in_doubt(tmp_path, monkeypatch):
    monkeypatch.setattr(module, "_LOCAL_SYSTEMS", frozenset())
    journal = InotifyQueue(tmp_path)

    assert journal.read({""}) == journal.read({""}) == (set(), {""})
