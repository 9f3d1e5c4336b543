"""A person's git moves the notes' branch under a running daemon."""

import os
import subprocess

from sidecar.notes.storage.disk import DiskEdits
from tests.support.project import wait_until


def test_a_switch_that_empties_the_folder_carries_no_note_to_the_other_branch(notes, monkeypatch):
    notes.write("a.md", "One\n")
    notes.write("team/b.md", "Two\n")
    empty = notes.disk.git(
        "commit-tree", "-m", "Empty", notes.disk.git("hash-object", "-wt", "tree", os.devnull).strip()
    )
    notes.disk.git("branch", "empty", empty.strip())
    wait = DiskEdits.wait_until_steady

    def finish_the_switch(saves):
        wait(saves)
        notes.disk.git("symbolic-ref", "HEAD", "refs/heads/empty")

    monkeypatch.setattr(DiskEdits, "wait_until_steady", finish_the_switch)
    notes.disk.git("read-tree", "-u", "--reset", "empty")

    assert notes.listed() == []
    assert notes.log() == ["Test: Empty"]


def test_reads_and_writes_leave_the_branch_to_a_commit_that_waits_for_its_message(notes, tmp_path, monkeypatch):
    monkeypatch.setattr("sidecar.notes.repository.PATIENCE_SECONDS", 0.05)
    notes.write("a.md", "Agent\n")
    notes.disk.write("a.md", "Person\n")
    notes.disk.git("add", "a.md")
    editor = {"GIT_EDITOR": f"touch '{tmp_path}/open'; cat >"}
    with subprocess.Popen(
        ["git", "commit"], cwd=notes.disk.root, env=os.environ | editor, stdin=subprocess.PIPE
    ) as git:
        wait_until((tmp_path / "open").exists)
        assert notes.listed() == ["a.md"]
        during = notes.get("a.md")
        refusal = notes.refused_change("write_document", "b.md", content="x")
        git.communicate(b"In my words\n")

    assert notes.log() == ["Test: In my words", "writer: Change"]
    assert "newer save" in during["warning"] and "waits for its message" in refusal["message"]


def test_a_switch_is_audited_and_an_outdated_note_is_still_so_afterwards(notes):
    project = notes.daemon.project
    project.write("cart.py", "LIMIT = 10\n")
    notes.write("a.md", "First\n")
    notes.write("b.md", "See `cart.py`.\n")
    project.write("cart.py", "LIMIT = 11\n")

    notes.disk.git("switch", "-qc", "earlier", "HEAD~")
    assert notes.listed() == ["a.md"]
    assert "## Notes" not in notes.client.get_brain("cart.py")
    notes.disk.git("switch", "-q", "main")

    assert notes.listed(outdated=True) == ["b.md"]
    assert [(each["target"], each["details"]["deleted"]) for each in notes.audited("note.git")] == [("b.md", True)]


def test_the_newest_notes_are_served_throughout_a_rebase(notes):
    notes.write("a.md", "Base\n")
    notes.disk.git("switch", "-qc", "theirs")
    notes.change("edit_document", "a.md", old_text="Base", new_text="Theirs")
    notes.disk.git("switch", "-q", "main")
    notes.change("edit_document", "a.md", old_text="Base", new_text="Ours")
    notes.write("b.md", "Newest\n")

    notes.disk.git("rebase", "theirs", check=False)
    assert (notes.get("a.md")["content"], notes.get("b.md")["content"]) == ("Ours\n", "Newest\n")
    assert "unfinished rebase" in notes.refused_change("append_document", "b.md", text="x")["message"]
    notes.disk.git("rebase", "--skip")

    assert notes.get("a.md")["content"] == "Theirs\n"
    assert [each["message"] for each in notes.history("b.md")] == ["Change"]
