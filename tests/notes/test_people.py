"""People edit the same notes on disk, and use their own git there."""

import shutil

from tests.notes.notebook import GITHUB_TOKEN
from tests.support.project import Project, wait_until


def test_saves_renames_and_deletions_are_committed_under_the_persons_name(watched):
    notes = watched
    notes.client.request("resources/subscribe", {"uri": "note:///recipes/soup.md"})
    notes.disk.write("recipes/soup.tmp", "# Soup\n").rename(notes.disk.root / "recipes/soup.md")
    notes.wait_for_commit("Test: Add recipes/soup.md")
    assert notes.client.next_notification()["params"]["uri"] == "note:///recipes/soup.md"
    assert (
        notes.client.request("resources/read", {"uri": "note:///recipes/soup.md"})["contents"][0]["text"] == "# Soup\n"
    )

    notes.disk.git("commit", "-m", "Nothing to commit", check=False)
    (notes.disk.root / "recipes/soup.md").rename(notes.disk.root / "team/broth.md")
    notes.wait_for_commit("Test: Move recipes/soup.md to team/broth.md")
    (notes.disk.root / "team/broth.md").unlink()
    notes.wait_for_commit("Test: Delete team/broth.md")

    assert "recipes" in notes.ask("list_spaces")["spaces"]
    assert len(notes.history("team/broth.md")) == len(notes.audited("note.save")) == 3
    assert notes.is_clean()


def test_an_unsettled_save_is_committed_before_an_agents_write_and_shows_at_once(notes):
    seen = notes.write("a.md", "Agent\n")

    notes.disk.write("a.md", "Person\n")
    conflict = notes.refused_change("write_document", "a.md", content="Again\n", expected_git_commit=seen)
    assert "+Person" in conflict["diff"]
    notes.disk.write("a.md", "Person, twice\n")
    notes.change("append_document", "a.md", text="Agent\n")
    assert notes.disk.read("a.md") == "Person, twice\nAgent\n"
    assert notes.log("%an") == ["writer", "Test", "Test", "writer"]

    notes.disk.write("team/new.md", "Zebra\n")
    assert notes.found("zebra") == ["team/new.md"]
    notes.disk.write("team/new.md", "Horse\n")
    assert notes.found("zebra") == []
    (notes.disk.root / "team/new.md").rename(notes.disk.root / "moved.md")
    assert len(notes.history("moved.md")) == 3

    notes.disk.write("staged.md", "Mine\n")
    notes.disk.git("add", "staged.md")
    notes.write("b.md", "Agent\n")
    notes.disk.git("commit", "-qm", "In my words")
    assert notes.disk.git("show", "--format=", "--name-status") == "A\tstaged.md\n"
    assert notes.history("staged.md")[0]["message"] == "In my words"


def test_a_pull_and_an_unfinished_merge_are_respected(notes, tmp_path):
    notes.write("a.md", "Base\n")
    notes.disk.git("clone", "-q", ".", str(tmp_path / "clone"))
    clone = Project(tmp_path / "clone")
    clone.write("team/theirs.md", "Pulled in\n")
    clone.commit("From elsewhere")
    notes.disk.git("pull", "-q", "--ff-only", str(clone.root))
    assert notes.found("pulled") == ["team/theirs.md"]
    assert notes.log()[0] == "Test: From elsewhere"

    clone.write("a.md", "Theirs\n")
    clone.commit()
    notes.change("edit_document", "a.md", old_text="Base", new_text="Ours")
    notes.disk.git("pull", "--no-rebase", str(clone.root), check=False)
    assert "unfinished merge" in notes.refused_change("write_document", "b.md", content="x")["message"]
    during = notes.get("a.md")
    assert (during["content"], "merge" in during["warning"]) == ("Ours\n", True)
    assert "<<<<<<<" in notes.disk.read("a.md")
    assert "unfinished merge" in notes.problems()

    notes.disk.write("a.md", "Both\n")
    notes.disk.commit("Merge")
    merged = notes.get("a.md")
    notes.write("a.md", "After\n", merged["git_commit"])
    assert merged["content"] == "Both\n"
    assert notes.is_clean()


def test_a_persons_lock_is_waited_for_and_never_cleared(notes, monkeypatch):
    monkeypatch.setattr("sidecar.notes.repository.PATIENCE_SECONDS", 0.05)
    lock = notes.daemon.project.location.state / "knowledge.git/index.lock"
    lock.write_bytes(b"DIRC")
    assert notes.refused_change("write_document", "a.md", content="x")["error"] == "conflict"
    assert lock.exists()
    lock.unlink()
    assert notes.write("a.md", "x")


def test_a_save_with_a_secret_stays_on_disk_uncommitted_and_unserved(notes):
    seen = notes.write("a.md", "Harmless\n")
    notes.disk.write("a.md", f"Leaky\n{GITHUB_TOKEN}\n")
    notes.disk.write("new.md", f"Leaky\n{GITHUB_TOKEN}\n")

    assert notes.get("a.md")["content"] == "Harmless\n"
    assert notes.refusal("get_document", path="new.md")["error"] == "not_found"
    assert notes.found("leaky") == []
    assert notes.ask("list_documents")["documents"][0]["git_status"] == "modified"
    assert notes.refused_change("write_document", "a.md", content="x", expected_git_commit=seen)["error"] == "conflict"
    assert notes.refused_change("append_document", "new.md", text="x")["error"] == "conflict"
    assert "a.md on disk holds a GitHub token on line 2" in notes.problems()
    assert GITHUB_TOKEN in notes.disk.read("a.md")
    assert len(notes.log()) == 1

    notes.disk.commit("Past the guard")
    assert notes.refusal("get_document", path="new.md")["error"] == "conflict"
    assert notes.found("leaky") == []
    notes.disk.write("a.md", "Mended\n")
    notes.disk.write("new.md", "Mended\n")
    assert len(notes.listed()) == len(notes.found("mended")) == 2
    assert notes.problems() == ""
    assert notes.refusal("get_document", path="a.md", commit=notes.history("a.md")[1]["commit"])["error"] == "conflict"


def test_a_cleaned_or_emptied_folder_is_checked_out_again(notes, by_hand):
    notes.write("a.md", "One\n")
    notes.write("team/b.md", "Two\n")

    notes.daemon.project.git("clean", "-ffdxq")
    assert notes.get("a.md")["content"] == "One\n"
    for path in list(notes.disk.root.rglob("*.md")):
        path.unlink()
    notes.write("c.md", "Written into the emptied folder\n")
    assert notes.listed() == ["a.md", "c.md", "team/b.md"]
    by_hand.undo()
    notes.restart(lambda: shutil.rmtree(notes.disk.root))
    wait_until(lambda: (notes.disk.root / ".git").exists())

    assert notes.disk.read("team/b.md") == "Two\n"
    assert len(notes.log()) == 3
    notes.disk.write("team/b.md", "Watched still\n")
    notes.wait_for_commit("Test: Edit team/b.md")


def test_notes_saved_in_other_ways_are_read_right_and_keep_their_form(notes):
    text = "---\ntitle: [broken\n---\n# Größe\n\nDie Tür öffnet später.\n"
    forms = {
        "crlf": lambda text: text.replace("\n", "\r\n").encode(),
        "bom": lambda text: text.encode("utf-8-sig"),
        "utf16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        "utf16be": lambda text: f"\ufeff{text}".encode("utf-16-be"),
        "latin1": lambda text: text.encode("latin-1"),
    }
    for name, encode in forms.items():
        notes.disk.write(f"{name}.md", encode(text))
    assert len(notes.listed()) == len(notes.found("tür")) == len(forms)

    for name, encode in forms.items():
        file = notes.disk.root / f"{name}.md"
        note = notes.get(file.name)
        assert note["content"].replace("\r\n", "\n") == text
        assert notes.write(file.name, note["content"], note["git_commit"]) == note["git_commit"]
        assert file.read_bytes() == encode(text)
        notes.change("edit_document", file.name, old_text="Größe\n\nDie", new_text="Maß\n\nEine")
        notes.change("append_document", file.name, text="Schön.\n")
        assert file.read_bytes() == encode(text.replace("Größe\n\nDie", "Maß\n\nEine") + "Schön.\n")
    assert "has no '数'" in notes.refused_change("append_document", "latin1.md", text="数")["message"]


def test_a_persons_first_commit_in_an_empty_repository_is_audited(notes):
    notes.disk.write("a.md", "One\n")
    notes.disk.commit()

    assert notes.listed() == ["a.md"]
    assert [each["target"] for each in notes.audited("note.git")] == ["a.md"]


def test_a_note_is_dated_by_the_last_commit_that_gave_it_its_text(notes):
    for year, path, text in [(2001, "a.md", "One"), (2002, "a.md", "Two"), (2003, "b.md", "B"), (2004, "a.md", "One")]:
        notes.disk.write(path, text)
        notes.disk.git("add", path)
        notes.disk.git("commit", "-qm", "Change", f"--date={year}-06-01T12:00:00Z")

    assert [each["modified_at"][:4] for each in notes.ask("list_documents")["documents"]] == ["2004", "2003"]
