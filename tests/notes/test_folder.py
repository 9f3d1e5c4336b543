"""Which folders may hold the notes."""

import os

import pytest

from sidecar.config.load import load_settings
from sidecar.errors import BadSetting
from sidecar.git.notes.log import loose_objects
from sidecar.notes.storage.folder import choose_folder, make_folder
from tests.notes.notebook import DaemonNotes
from tests.support.project import Project, wait_until


def test_an_existing_repository_keeps_its_history_branch_and_line_ends(make_project, start, monkeypatch):
    brainy = make_project("brainy")
    brainy.git("checkout", "-qb", "trunk")
    brainy.git("config", "core.autocrlf", "true")
    brainy.write("systems/old.md", "# Old\r\nKept.\r\n")
    brainy.write(".gitignore", "drafts/\n")
    brainy.write("drafts/mine.md", "Private\n")
    brainy.commit("Long ago")
    monkeypatch.setenv("BRAINY_KNOWLEDGE_ROOT", str(brainy.root))
    notes = DaemonNotes(start(), brainy.root)

    assert notes.listed() == ["systems/old.md"]
    notes.change("append_document", "systems/old.md", text="More.\n")

    assert notes.log() == ["writer: Change", "Test: Long ago"]
    assert brainy.read("systems/old.md") == "# Old\r\nKept.\r\nMore.\r\n"
    assert brainy.git("branch") == "* trunk\n"
    assert notes.is_clean()


def test_a_vault_is_taken_in_untouched_shared_by_two_projects_and_packed(make_project, start, tmp_path, monkeypatch):
    monkeypatch.setattr("sidecar.notes.worker.LOOSE_AT_MOST", 1)
    vault = Project.create(tmp_path / "vault", git=False)
    vault.write(".obsidian/workspace.md", "Hidden")
    files = [vault.write(f"Daily notes/{n}.md", f"# Day {n}\n[[Other]]\n") for n in range(150)]
    before = [file.stat().st_mtime_ns for file in files]
    monkeypatch.setenv("SIDECAR_KNOWLEDGE_FOLDER", str(vault.root))
    notes = DaemonNotes(start(), vault.root)
    other = DaemonNotes(start(make_project("other")), vault.root)

    first = notes.ask("list_documents", space="Daily notes")
    assert len(first["documents"]) == 150 or first["next_cursor"]
    assert [file.stat().st_mtime_ns for file in files] == before
    wait_until(lambda: list(vault.root.glob(".git/objects/pack/*.idx")) and loose_objects(vault.root / ".git") == 0)
    for each in (notes, other, notes):
        each.change("append_document", "log.md", text="Line\n")
    assert other.get("log.md")["content"] == "Line\n" * 3
    assert (len(notes.audited("note.append")), len(other.audited("note.append"))) == (2, 1)

    vault.root.rename(tmp_path / "unmounted")
    assert "has gone; put it back" in notes.refused_change("append_document", "log.md", text="Line\n")["message"]


def test_a_folder_that_the_repository_names_is_hidden_and_survives_git_clean(by_hand, project, start):
    project.write("sidecar.toml", 'knowledge.folder = "docs/notes"\n')
    project.commit()
    notes = DaemonNotes(start(), project.root / "docs/notes")
    notes.write("a.md", "Kept\n")
    assert "docs" not in project.git("status", "--porcelain")
    project.git("clean", "-ffdxq")
    assert notes.get("a.md")["content"] == notes.disk.read("a.md") == "Kept\n"


def test_a_tracked_folder_is_refused_with_the_reason_and_the_brains_go_on(project, start):
    project.write("sidecar.toml", 'knowledge.folder = "docs"\n')
    project.write("docs/a.md", "Tracked\n")
    project.write("cart.py", "def total():\n    return 1\n")
    project.commit()
    daemon = start()
    client = daemon.client()
    assert "is tracked by the git repository" in client.call("list_documents").json["message"]
    assert "total" in client.get_brain("cart.py")
    wait_until(lambda: "is tracked" in " ".join(daemon.status()["problems"]))
    assert not (project.root / "docs/.git").exists()


@pytest.mark.parametrize("setting", ["../elsewhere", ".git/hooks", ".", "link/notes", ".brain"])
def test_a_repository_cannot_name_a_folder_outside_itself_or_a_hidden_one(project, tmp_path, setting):
    (project.root / "link").symlink_to(tmp_path)
    with pytest.raises(BadSetting):
        choose_folder(project.location, setting, is_trusted=False)


def test_a_note_saved_before_the_daemon_has_started_is_taken_in(project, start):
    project.location.make_state_folder()
    make_folder(project.location, load_settings(project.location, os.environ))
    folder = project.location.notes_folder
    (folder / "team/early.md").write_text("Early\n")
    made = sorted(path.name for path in folder.iterdir() if path.is_dir())

    notes = DaemonNotes(start(), folder)
    assert (notes.listed(), notes.ask("list_spaces")["spaces"]) == (["team/early.md"], made)


def test_the_owner_sees_history_from_a_folder_that_never_was_a_space(make_project, start, monkeypatch):
    brainy = make_project("brainy")
    brainy.write("old/a.md", "Kept\n")
    brainy.commit("Begin")
    brainy.git("mv", "old", "new")
    brainy.commit("Rename")
    monkeypatch.setenv("BRAINY_KNOWLEDGE_ROOT", str(brainy.root))
    history = start().command("notes.history", path="new/a.md", limit=10)
    assert [each["message"] for each in history] == ["Rename", "Begin"]


def test_a_clone_put_in_the_folders_place_is_written_to(notes, make_project):
    clone = make_project("clone")
    clone.write("team/a.md", "Theirs\n")
    clone.commit("Begin")
    notes.disk.root.rename(clone.root.with_name("former"))
    clone.root.rename(notes.disk.root)

    notes.change("append_document", "team/a.md", text="Ours\n")
    assert notes.log() == ["writer: Change", "Test: Begin"]
