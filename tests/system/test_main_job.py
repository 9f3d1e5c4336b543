"""A user's day through the installed program, on any system. `.ci/wine.py` runs it on the wheel, under wine."""

import json
import shutil
import subprocess
import sysconfig

import psutil
import pytest

from tests.editors.test_shells import refusal
from tests.support.fake_ollama import SENTENCE
from tests.support.project import ON_WINDOWS, is_alive, wait_until

pytestmark = pytest.mark.slow

CART = "def total(items):\n    return sum(items)\n"
TILL = "from src.cart import total\n\n\ndef pay(items):\n    return total(items)\n"
NOTE = "# Rounding\n\nCafé prices round half up.\n"
# Generous, since wine on a busy machine takes seconds to start one program.
SECONDS = 120


def text_of(client, tool, **arguments):
    result = client.call(tool, **arguments)
    assert not result.failed, result.text
    return result.text


def before_edit(project, path):
    edit = {"cwd": str(project.root), "tool_name": "Edit", "tool_input": {"file_path": str(project.root / path)}}
    command = [*project.program, "hook", "before-edit"]
    return subprocess.run(command, input=json.dumps(edit).encode(), cwd=project.root, capture_output=True)


def test_from_up_through_saves_notes_claims_and_a_restore_to_down(make_project, tmp_path):
    project = make_project("my café")
    project.program = [shutil.which("sidecar", path=sysconfig.get_path("scripts"))]
    project.write("src/cart.py", CART)
    project.write("src/till.py", TILL)
    project.commit()

    first = project.json("up")["pid"]
    assert "`total`" in project.brain("src/cart.py")

    # At the top, since wine reports nothing from a folder that is older than the watch.
    project.write("sale.py", "def discount(price):\r\n    return price * 0.9\r\n")
    wait_until(lambda: "`discount`" in (brain := project.brain("sale.py")) and SENTENCE in brain, SECONDS)

    editor = project.proxy()
    assert "def discount(" in editor.get_brain("sale.py")
    assert "return price * 0.9" in text_of(editor, "read_symbol", symbols=["discount"])
    assert "src/till.py" in text_of(editor, "find_references", symbol="total")
    assert "sale.py" in text_of(editor, "search_code", query="discount")
    assert "discount" in text_of(editor, "impact")

    note = project.write(project.location.notes_folder / "shared/money/rounding.md", NOTE)
    wait_until(lambda: "shared/money/rounding.md" in text_of(editor, "list_documents"), SECONDS)
    assert "shared/money/rounding.md" in text_of(editor, "search_knowledge", query="prices")
    text_of(editor, "append_document", path="shared/draft.md", text="Soon gone.")
    project.sidecar("notes", "delete", "shared/draft.md")
    assert not (project.location.notes_folder / "shared/draft.md").exists()

    project.sidecar("claims", "take", "repo:src/cart.py", "--space", "shared", "--note", "New rounding")
    stopped = before_edit(project, "src/cart.py")
    assert "New rounding" in refusal("claude-code", stopped), stopped
    assert "New rounding" in refusal(
        "claude-code", before_edit(project, "SRC/Cart.py" if ON_WINDOWS else "src/./cart.py")
    )
    passed = before_edit(project, "src/till.py")
    assert (passed.returncode, b"deny" in passed.stdout) == (0, False)

    text_of(editor, "create_task", title="Before the backup")
    project.sidecar("backup", str(tmp_path / "saved.tar.gz"))
    text_of(editor, "create_task", title="After the backup")
    text_of(editor, "append_document", path="shared/money/rounding.md", text="Or down.")
    project.sidecar("restore", str(tmp_path / "saved.tar.gz"), "--force")
    assert note.read_bytes() == NOTE.encode()

    second = project.json("up")["pid"]
    assert second != first
    assert [task["title"] for task in editor.call("list_tasks").json["tasks"]] == ["Before the backup"]
    assert "Café prices" in project.sidecar("notes", "show", "shared/money/rounding.md").stdout

    # An editor ends its server's whole tree of processes.
    assert second not in [each.pid for each in psutil.Process().children(recursive=True)]
    assert project.json("down") == {"stopped": True, "pid": second}
    wait_until(lambda: not is_alive(first) and not is_alive(second), SECONDS)
