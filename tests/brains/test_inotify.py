"""The inotify queue names each change at once, or says that it cannot."""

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
def queue(tmp_path):
    (tmp_path / "root/src").mkdir(parents=True)
    (tmp_path / "root/src/cart.py").write_text("first")
    with closing(InotifyQueue(tmp_path / "root")) as queue:
        assert queue.read(FOLDERS) == (set(), FOLDERS)
        yield queue


def test_each_change_is_told_once_and_with_no_wait(queue, tmp_path):
    (tmp_path / "root/src/cart.py").write_text("second")
    assert queue.read(FOLDERS) == ({"src/cart.py"}, set())

    (tmp_path / "root/src/cart.py").rename(tmp_path / "root/café.py")
    assert queue.read(FOLDERS) == ({"src/cart.py", "café.py"}, set())
    assert queue.read(FOLDERS) == (set(), set())


def test_a_folder_that_was_replaced_is_in_doubt_once_and_then_followed(queue, tmp_path):
    (tmp_path / "root/src").rename(tmp_path / "away")
    (tmp_path / "root/src").mkdir()
    assert queue.read(FOLDERS)[1] == FOLDERS

    (tmp_path / "away/cart.py").touch()
    (tmp_path / "root/src/new.py").touch()
    assert queue.read(FOLDERS) == ({"src/new.py"}, set())


def test_an_overflow_puts_every_folder_in_doubt(queue, tmp_path):
    room = int(Path("/proc/sys/fs/inotify/max_queued_events").read_text())
    files = [f"{tmp_path}/root/src/cart.py", f"{tmp_path}/root/src"]
    for number in range(room + 1):
        os.utime(files[number % 2])

    assert queue.read(FOLDERS)[1] == FOLDERS


def test_a_network_file_system_is_always_in_doubt(tmp_path, monkeypatch):
    monkeypatch.setattr(module, "LOCAL_FILE_SYSTEMS", frozenset())
    queue = InotifyQueue(tmp_path)

    assert queue.read({""}) == queue.read({""}) == (set(), {""})
