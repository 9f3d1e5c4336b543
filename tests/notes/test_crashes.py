"""A crash at any step of a commit leaves the whole write or none of it."""

import errno
import itertools
import json
import os
import random

import pytest

from sidecar.errors import SidecarError
from sidecar.git.notes.repository import Author, NoteRepository, create_repository
from sidecar.notes.storage.commit import SCRATCH_NAME, Committer, Edit, SavedMeanwhile, swap
from sidecar.system.daemon_lock import LifetimeLock
from tests.notes.killing import Killings
from tests.support.project import Project, wait_until

TEXT = b"Text\n" * 1000
MOVE = [Edit("new.md", None, TEXT), Edit("old.md", TEXT, None)]


class Crash(BaseException):
    """No handler catches it, as none would kill -9."""


def _failing(error):
    def fail(*_, **__):
        raise error

    return fail


@pytest.fixture
def folder(tmp_path):
    folder = Project.create(tmp_path / "notes", git=False)
    create_repository(folder.root / ".git")
    folder.write("old.md", TEXT.decode())
    folder.commit()
    return folder


def _commit(folder, edits, message="Change"):
    repository = NoteRepository(folder.root)
    committer, parent = Committer(folder.root, repository), repository.head()
    with committer.locked(parent, 0):
        blobs = {edit.path: edit.new and repository.store(edit.new) for edit in edits}
        committer.commit(parent, blobs, Author("agent", "agent@example.com"), message, edits)


def _notes_after_recovery(folder):
    Committer(folder.root, NoteRepository(folder.root)).clear_up()
    assert folder.git("status", "--porcelain") == ""
    assert not (folder.root / ".git/index.lock").exists()
    return {path.name: path.read_bytes() for path in folder.root.iterdir() if path.name != ".git"}


@pytest.mark.parametrize(
    ("step", "error", "survivor"),
    [
        ("sidecar.notes.storage.commit.swap", Crash, "old.md"),
        ("sidecar.git.notes.repository.NoteRepository.advance", Crash, "old.md"),
        ("sidecar.git.notes.repository.NoteRepository.advance", OSError(errno.ENOSPC, "Full"), "old.md"),
        ("sidecar.git.notes.lock.NoteLock.stage", Crash, "new.md"),
    ],
)
def test_an_interrupted_move_is_undone_or_finished(folder, monkeypatch, step, error, survivor):
    with monkeypatch.context() as patch, pytest.raises((Crash, OSError)):
        patch.setattr(step, _failing(error))
        _commit(folder, MOVE)

    assert _notes_after_recovery(folder) == {survivor: TEXT}


def test_a_delete_whose_commit_finds_no_room_leaves_the_note(folder):
    resource = pytest.importorskip("resource", reason="Windows sets no limit to the size of a file")
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, usual[1]))
    try:
        with pytest.raises((OSError, SidecarError)):
            _commit(folder, [Edit("old.md", TEXT, None)], random.Random(0).randbytes(2000).hex())
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)

    assert _notes_after_recovery(folder) == {"old.md": TEXT}


@pytest.mark.parametrize("edits", [MOVE, [Edit("old.md", TEXT, b"New\n")]])
def test_a_change_is_made_if_and_only_if_no_error_is_raised_whichever_step_fails(folder, monkeypatch, edits):
    steps = []

    def counting(real):
        def step(file, *arguments, **options):
            if isinstance(file, int) or str(folder.root) in str(file):
                steps.append(real)
                if len(steps) == failing:
                    raise OSError(errno.EIO, "Failed")
            return real(file, *arguments, **options)

        return step

    for failing in itertools.count(1):
        steps.clear()
        before, head = _notes_after_recovery(folder), folder.git("rev-parse", "HEAD")
        with monkeypatch.context() as patch:
            for name in ("open", "fsync", "link", "rename", "replace", "unlink"):
                patch.setattr(os, name, counting(getattr(os, name)))
            try:
                _commit(folder, edits)
            except OSError:
                is_made = False
            else:
                is_made = True
        (folder.root / SCRATCH_NAME).unlink(missing_ok=True)

        after = {edit.path: edit.new for edit in edits if edit.new}
        assert _notes_after_recovery(folder) == (after if is_made else before)
        if len(steps) < failing:
            break
        if is_made:
            folder.git("reset", "--hard", head.strip())
    assert failing > 10


def test_a_file_that_has_changed_is_not_swapped(tmp_path):
    note = tmp_path / "a.md"
    note.write_bytes(b"saved")
    for old, new in [(b"seen", b"new"), (None, b"new"), (b"seen", None)]:
        with pytest.raises(SavedMeanwhile):
            swap(note, old, new)
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [("a.md", b"saved")]


def test_records_that_a_crash_lost_are_repaired_from_the_commit(notes, monkeypatch):
    notes.daemon.project.write("cart.py", "def total():\n    return 1\n")
    key = notes.change("propose_write", "a.md", content="See `cart.py`.\n")["proposal_id"]
    with monkeypatch.context() as patch:
        patch.setattr("sidecar.notes.storage.records.Recorder.record", lambda *_: None)
        assert notes.daemon.command("proposals.approve", key=key)["status"] == "pending_approval"

    notes.restart()

    assert notes.listed() == ["a.md"]
    (record,) = notes.audited("proposal.approve")
    assert (record["actor"], record["target"], record["details"]["repaired"]) == ("owner", "a.md", True)
    assert '"approved"' in json.dumps(notes.ask("list_proposals"))
    assert "`a.md`" in notes.client.get_brain("cart.py")


def test_on_a_full_disk_reads_go_on_and_a_write_fails_whole(notes, monkeypatch):
    notes.write("a.md", "Kept\n")
    with monkeypatch.context() as patch:
        full = _failing(OSError(errno.ENOSPC, "No space left on device"))
        patch.setattr("sidecar.git.notes.repository.NoteRepository.advance", full)
        assert "No space left" in notes.refused_change("append_document", "a.md", text="Lost")["message"]
        assert notes.disk.read("a.md") == "Kept\n"
        notes.disk.write("a.md", "Saved\n")
        assert "No space left" in notes.get("a.md")["warning"]

    assert notes.get("a.md")["content"] == "Saved\n"
    assert notes.is_clean()


def test_a_delete_that_cannot_be_undone_at_once_says_so_and_is_undone_after_a_restart(notes, monkeypatch):
    notes.write("other.md", "Other\n")
    commit = notes.write("a.md", "Kept\n")
    with monkeypatch.context() as patch:
        full = _failing(OSError(errno.ENOSPC, "No space left on device"))
        patch.setattr("sidecar.git.notes.repository.NoteRepository.advance", full)
        patch.setattr("sidecar.notes.storage.commit.write_scratch", full)
        refusal = notes.refused_change("delete_document", "a.md", expected_git_commit=commit)
        assert "may still take effect" in refusal["message"]
        assert notes.get("a.md")["content"] == "Kept\n"
        notes.daemon.stop()

    notes.restart()

    assert notes.listed() == ["a.md", "other.md"]
    assert notes.is_clean()


@pytest.mark.slow
def test_kill_9_amid_writes_loses_no_acknowledged_one(project, start):
    killings = Killings(project, random.Random(4))
    killings.play_round()
    lock = LifetimeLock(project.location)
    wait_until(lock.acquire)
    lock.release()
    assert killings.faults(start) == []
