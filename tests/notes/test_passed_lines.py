"""The owner can pass a line that the guard refuses, and nobody else can."""

import pytest

from sidecar.errors import SidecarError

LINE = "The demo's password: Tr0ub" + "4dor"
MARK = " <!-- sidecar:allow -->"
PASSED = f"# Demo\n\n{LINE}{MARK}\n"


def test_the_owner_passes_a_line_and_an_agent_can_only_keep_it(notes):
    with pytest.raises(SidecarError, match=MARK):
        notes.daemon.command("notes.write", path="a.md", content=LINE, commit_message="Write")
    assert "the owner" in notes.refused_change("write_document", "a.md", content=PASSED)["message"]
    notes.daemon.command("notes.write", path="a.md", content=PASSED, commit_message="Write")

    notes.change("append_document", "a.md", text="More.\n")
    notes.change("edit_document", "a.md", old_text=LINE, new_text=LINE.replace("demo", "sample"))
    note = notes.get("a.md")
    notes.write("a.md", note["content"] + "Again.\n", note["git_commit"])
    proposal = notes.change("propose_write", "a.md", content=PASSED)["proposal_id"]
    notes.daemon.command("proposals.approve", key=proposal)

    assert notes.get("a.md")["content"] == PASSED and notes.found("demo") == ["a.md"]
    for tool, change in [
        ("edit_document", {"old_text": "4dor", "new_text": "4dour"}),
        ("edit_document", {"old_text": MARK, "new_text": ""}),
        ("append_document", {"text": "password: swordfish" + MARK}),
        ("propose_write", {"content": PASSED.replace("4dor", "4dour")}),
    ]:
        assert "holds an assigned password" in notes.refused_change(tool, "a.md", **change)["message"]


def test_a_line_passed_on_disk_is_served_and_synced(ann, bob):
    ann.disk.write("a.md", PASSED)
    assert ann.get("a.md")["content"] == PASSED
    ann.sync()
    bob.sync()
    assert bob.get("a.md")["content"] == PASSED
