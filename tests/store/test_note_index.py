import shutil
from contextlib import closing, contextmanager
from types import SimpleNamespace

import pytest

from sidecar.store.note_index import IndexLost, NoteEntry, NoteIndex


@contextmanager
def _no_room():
    resource = pytest.importorskip("resource", reason="Windows sets no limit to the size of a file")
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, usual[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)


def _add(index, word):
    with index.moving_to(word) as update:
        update.add(NoteEntry(f"{word}.md", "shared", word, word), (word, "", ""))


def _found(index):
    return index.search("aardvark OR badger", ["shared"], 10)


@pytest.fixture
def in_memory(tmp_path):
    with closing(NoteIndex(tmp_path / "notes.db", "recipe")) as index:
        with _no_room():
            with pytest.raises(IndexLost):
                _add(index, "aardvark")
            _add(index, "aardvark")
        yield index


def test_on_a_full_disk_the_index_is_kept_in_memory_and_leaves_no_file(in_memory, tmp_path):
    assert "kept in memory" in in_memory.problem
    assert _found(in_memory) == ["aardvark.md"]
    assert not list(tmp_path.glob("notes.db*"))


def test_the_index_returns_to_the_disk_whole_with_the_first_change_that_finds_room(in_memory, tmp_path):
    _add(in_memory, "badger")

    assert in_memory.problem is None
    with closing(NoteIndex(tmp_path / "notes.db", "recipe")) as reopened:
        assert reopened.head() == "badger"
        assert _found(reopened) == _found(in_memory) == ["aardvark.md", "badger.md"]


def test_the_last_free_space_is_left_to_the_notes(in_memory, tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1_000_000))

    _add(in_memory, "badger")

    assert _found(in_memory) == ["aardvark.md", "badger.md"]
    assert not list(tmp_path.glob("notes.db*"))
