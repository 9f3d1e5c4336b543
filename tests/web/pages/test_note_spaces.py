"""A new space, or a move out of a private one, is asked about."""

import pytest
from typer.testing import CliRunner

from tests.support.command_line import app


@pytest.fixture
def base(daemon):
    daemon.command("space.add", key="diary", private=True)
    return daemon.command("notes.write", path="diary/me.md", content="Dear diary\n", commit_message="Add")["commit"]


def stored(daemon):
    """Each note, with whether its space is private."""
    private = {space["key"]: space["private"] for space in daemon.command("space.list")}
    return {note["path"]: private[note["space"]] for note in daemon.command("notes.list")}


def test_the_pages_ask_and_change_nothing_until_they_have_an_answer(daemon, owner, base):
    new = {"path": "dairy/me", "content": "An hour of typing"}
    move = {"path": "diary/me.md", "base": base}
    asked = owner.submit("/notes/new", 409, how="save", **new)
    assert "There is no space" in asked and "An hour of typing" in asked
    assert "There is no space" in owner.submit("/notes/move", 409, new_path="log/me.md", **move)
    assert "is private" in owner.submit("/notes/move", 409, new_path="me.md", **move)
    assert stored(daemon) == {"diary/me.md": True}

    owner.submit("/notes/new", how="open", **new)
    owner.submit("/notes/new", how="private", path="health/me", content="Text")
    owner.submit("/notes/move", how="expose", new_path="me.md", **move)
    assert stored(daemon) == {"dairy/me.md": False, "health/me.md": True, "me.md": False}


def test_the_command_line_refuses_and_says_how_to_mean_it(daemon, base):
    def said(*arguments):
        result = CliRunner().invoke(app, ["notes", *arguments, "--root", str(daemon.project.root)], input="Text\n")
        return f"{result.output} {result.exception}"

    assert "sidecar space add dairy" in said("write", "dairy/me.md")
    assert "sidecar space add log" in said("move", "diary/me.md", "log/me.md", "--yes")
    assert "--yes" in said("move", "diary/me.md", "team/me.md")
    assert stored(daemon) == {"diary/me.md": True}

    said("move", "diary/me.md", "diary/old.md")
    said("move", "diary/old.md", "team/me.md", "--yes")
    assert stored(daemon) == {"team/me.md": False}
