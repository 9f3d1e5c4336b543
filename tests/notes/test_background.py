"""What the notes hold on to in a daemon that runs for long."""

import sys

import psutil

from sidecar.git.notes.repository import NoteRepository
from tests.support.project import wait_until


def test_a_pack_that_has_been_replaced_is_let_go(watched, monkeypatch):
    def open_packs():
        return {file.path for file in psutil.Process().open_files() if file.path.startswith(str(packs))}

    monkeypatch.setattr("sidecar.notes.worker.QUIET_SECONDS_BEFORE_PACKING", 10**6)
    packs = watched.daemon.project.location.state / "knowledge.git/objects/pack"
    watched.write("a.md", "Text\n")
    watched.disk.git("repack", "-adq")
    assert watched.get("a.md")["content"] == "Text\n"
    assert open_packs()

    monkeypatch.setattr("sidecar.notes.worker.QUIET_SECONDS_BEFORE_PACKING", 0)

    wait_until(lambda: not open_packs())
    assert watched.get("a.md")["content"] == "Text\n"


def test_looking_a_note_up_again_and_again_takes_no_more_memory(project):
    project.write("team/note.md", "Text\n")
    project.commit()
    repository = NoteRepository(project.root)
    head, before = repository.head(), sys.getallocatedblocks()

    assert all(repository.blob_at(head, "team/note.md") for _ in range(5000))

    assert sys.getallocatedblocks() - before < 2500
