"""A caller learns nothing of a space that it cannot read."""

import json
import shutil

import pytest

from tests.notes.notebook import DaemonNotes
from tests.support.postgres import sqlite_only

RECORD = "refs/sidecar/privacy"


def test_a_private_space_shows_in_no_answer(notes):
    project = notes.daemon.project
    project.write("cart.py", "def total():\n    return 1\n")
    notes.daemon.command("space.add", key="payroll", private=True)
    insider = notes.holder("insider", payroll="write", shared="write")
    for uri in ("note:///payroll/layoffs.md", "note:///shared/public.md"):
        notes.client.request("resources/subscribe", {"uri": uri})
    insider.write("payroll/layoffs.md", "# Layoffs\nCommon word, `cart.py`.\n")
    insider.change("propose_write", "payroll/more.md", content="Layoffs\n")
    draft = insider.write("payroll/draft.md", "Layoffs come\n")
    insider.write("payroll/draft.md", "Common word\n", draft)
    insider.change("move_document", "payroll/draft.md", new_path="shared/public.md", commit_message="Out of payroll")
    insider.write("shared/leaving.md", "Open\n")
    insider.change("move_document", "shared/leaving.md", new_path="payroll/gone.md", commit_message="Into payroll")

    seen = [
        notes.ask("list_spaces"),
        notes.ask("list_documents"),
        notes.ask("list_proposals"),
        notes.ask("search_knowledge", query="common layoffs"),
        notes.history("shared/public.md"),
        notes.history("shared/leaving.md"),
        notes.refusal("get_document", path="shared/public.md", commit=draft),
        notes.refused_change("write_document", "shared/public.md", content="x", expected_git_commit=draft),
        notes.client.request("resources/list"),
        notes.client.get_brain("cart.py"),
        notes.client.next_notification(),
        notes.client.notifications,
    ]
    assert "shared/public.md" in json.dumps(seen)
    assert not any(word in json.dumps(seen).lower() for word in ("payroll", "layoffs"))
    assert (len(notes.history("shared/public.md")), len(insider.history("shared/public.md"))) == (1, 3)

    def refusals(space, name):
        path = f"{space}/{name}"
        answers = [
            *(notes.refusal(tool, path=path) for tool in ("get_document", "document_history")),
            *(notes.refused_change(tool, path, content="x") for tool in ("write_document", "propose_write")),
            notes.refused_change("move_document", "shared/public.md", new_path=path),
            notes.refusal("list_documents", space=space),
            notes.refusal("search_knowledge", query="word", space=space),
            notes.client.answer_to(notes.client.send("resources/read", {"uri": f"note:///{path}"}))["error"],
        ]
        return json.dumps(answers).replace(space, "").replace(name, "")

    assert refusals("payroll", "layoffs.md") == refusals("payroll", "absent.md") == refusals("nowhere", "absent.md")
    assert {record["outcome"] for record in notes.audited("note.read") if record["space"] == "payroll"} == {"denied"}


def test_a_private_folder_stays_private_when_it_is_copied_respelt_or_renamed(notes):
    notes.daemon.command("space.add", key="hr", private=True)
    notes.daemon.command("notes.write", path="hr/pay.md", content="Salaries\n", commit_message="Add")
    root = notes.disk.root

    shutil.copytree(root / "hr", root / "hr copy")
    notes.disk.write("HR/more.md", "More salaries\n")
    notes.disk.write("hrs/more.md", "A slip of the hand\n")
    notes.disk.write("ideas/open.md", "For all\n")
    assert notes.listed() == ["ideas/open.md"]
    (root / "hr").rename(root / "people")
    notes.disk.write("people/pay.md", "Higher salaries\n")
    assert notes.listed() == ["ideas/open.md"]
    notes.restart(lambda: (notes.disk.git("mv", "people", "staff"), notes.disk.commit()))

    assert notes.found("salaries") == []
    assert len(notes.daemon.command("notes.search", query="salaries", space=None, limit=10)) == 3


def lose_state(notes, how="deleted"):
    for file in notes.daemon.project.location.state.glob("state.db*"):
        file.write_bytes(b"") if how == "emptied" else file.unlink()


def privacy_of(notes):
    return {space["key"]: space["private"] for space in notes.daemon.command("space.list")}


@sqlite_only
@pytest.mark.parametrize(("state", "record"), [("deleted", "kept"), ("emptied", "kept"), ("deleted", "deleted")])
def test_a_private_space_outlasts_the_state_and_the_loss_is_named(notes, state, record):
    notes.daemon.command("space.add", key="hr", private=True)
    notes.daemon.command("space.change", key="team", private=True)
    for path in ("hr/pay.md", "team/pay.md"):
        notes.daemon.command("notes.write", path=path, content="Salaries\n", commit_message="Add")
    assert notes.problems() == ""

    def meanwhile():
        lose_state(notes, state)
        if record == "deleted":
            notes.disk.git("update-ref", "-d", RECORD)

    notes.restart(meanwhile)

    assert notes.refusal("list_tasks", space="team")["error"] == "forbidden"
    assert notes.listed() == []
    assert "state.db was missing or empty" in notes.problems()


@sqlite_only
def test_only_the_owner_opens_a_space_and_it_stays_open(notes):
    for key in ("team", "tools"):
        notes.daemon.command("space.change", key=key, private=True)
    notes.daemon.command("notes.write", path="team/a.md", content="Text\n", commit_message="Add")
    notes.daemon.command("space.change", key="team", private=False)
    notes.disk.git("update-ref", "-d", RECORD)  # Now it is a store as the first release left it.
    notes.restart()
    assert notes.listed() == ["team/a.md"]
    notes.restart(lambda: lose_state(notes))

    assert [key for key, is_private in privacy_of(notes).items() if is_private] == ["tools"]


def test_a_space_is_private_at_once_in_every_project_that_shares_the_folder(
    by_hand, make_project, start, tmp_path, monkeypatch
):
    monkeypatch.setenv("SIDECAR_KNOWLEDGE_FOLDER", str(tmp_path / "vault"))
    (tmp_path / "vault").mkdir()
    first, second = (DaemonNotes(start(make_project(name)), tmp_path / "vault") for name in ("first", "second"))
    second.write("team/pay.md", "Salaries\n")
    second.ask("create_task", space="team", title="Raise them")

    first.daemon.command("space.change", key="team", private=True)
    assert second.ask("list_tasks")["tasks"] == []
    assert second.listed() == []

    first.daemon.command("space.change", key="team", private=False)
    assert (second.listed(), first.listed()) == ([], ["team/pay.md"])
    second.daemon.command("space.change", key="team", private=False)
    assert second.listed() == first.listed() == ["team/pay.md"]


def test_a_copy_of_the_folder_without_its_history_keeps_its_private_spaces(by_hand, make_project, start, monkeypatch):
    monkeypatch.setenv("SIDECAR_KNOWLEDGE_FOLDER", "notes")
    original, copy = make_project("original"), make_project("copy")
    notes = DaemonNotes(start(original), original.root / "notes")
    notes.write("team/pay.md", "Salaries\n")
    notes.write("open.md", "For all\n")
    notes.daemon.command("space.change", key="team", private=True)
    assert notes.is_clean()

    shutil.copytree(notes.disk.root, copy.root / "notes", dirs_exist_ok=True)

    assert DaemonNotes(start(copy), copy.root / "notes").listed() == ["open.md"]


def test_only_a_reader_with_the_code_grant_is_told_that_cited_code_has_changed(notes):
    notes.daemon.project.write("cart.py", "def total():\n    return 1\n")
    notes.write("cart.md", "`cart.py::total` gives one.\n")
    notes.daemon.project.write("cart.py", "def total():\n    return 2\n")
    guest = notes.holder("guest", shared="read")

    for reader, is_told in ((notes, True), (guest, False)):
        assert bool(reader.get("cart.md").get("outdated")) is is_told
        assert reader.listed(outdated=True) == (["cart.md"] if is_told else [])
