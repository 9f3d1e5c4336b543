import threading

import pytest

from sidecar.client.hook import Hook, Outcome, respond
from sidecar.client.socket import encode
from sidecar.symbols.index import SymbolIndex
from tests.impact.shop import CART, FILES, MONEY

RENAMED = MONEY.replace("def legacy", "def whole")
LEFT = "Sidecar: this edit removed `legacy`, and left 2 uses behind: shop/cart.py:1, shop/cart.py:12."


def hook(project, event, path="shop/money.py", session="ada", editor="opencode"):
    given = {"session_id": session, "cwd": str(project.root), "tool_name": "Edit", "tool_input": {"file_path": path}}
    return respond(Hook(event, editor, None), encode(given))


def edit(project, text, path="shop/money.py", **options):
    assert hook(project, "before-edit", path, **options) == Outcome()
    project.write(path, text)
    return hook(project, "after-edit", path, **options).stdout


def test_it_names_the_uses_left_behind_once_and_is_otherwise_silent(project, daemon, patient):
    assert edit(project, MONEY.replace("/ 100", "/ 10")) == ""
    assert edit(project, MONEY.replace("places=2", "places: int = 3, *, mode=None")) == ""
    assert edit(project, MONEY.replace("def tax(amount)", "def vat(amount, rate)")) == ""
    assert edit(project, RENAMED) == LEFT
    assert edit(project, RENAMED + "\nMORE = 1\n") == ""
    assert edit(project, MONEY) == ""
    assert edit(project, MONEY.replace("places=2", "places")) == (
        "Sidecar: this edit changed the signature of `round_price`, and left 2 uses behind: "
        "shop/cart.py:9, tests/test_rounding.py:5."
    )
    assert edit(project, MONEY) == ""
    assert edit(project, RENAMED.replace("RATE = 19", "RATE = (")) == ""
    assert edit(project, RENAMED) == LEFT
    long_head = MONEY.replace("(amount, places=2)", "(\n    amount,\n    places=2,\n)")
    assert edit(project, long_head) == ""
    assert "left 2 uses behind" in edit(project, long_head.replace("places=2", "places"))
    assert edit(project, CART.replace("self.lines = ", "self.rows = "), "shop/cart.py").endswith("shop/cart.py:9.")
    for editor in ("claude-code", "codex", "gemini", "cursor", "vscode"):
        assert edit(project, MONEY, editor=editor) == ""
        assert LEFT in edit(project, RENAMED, editor=editor)

    for number in range(40):
        project.write(f"shop/{'long_' * 5}{number}.py", "from shop.mail import send\n\nsend('a')\n")
    hook(project, "before-edit", "shop/mail.py")
    (project.root / "shop/mail.py").unlink()
    told = hook(project, "after-edit", "shop/mail.py").stdout
    assert "removed `send`, and left 82 uses behind" in told
    assert told.endswith("`impact` lists them all.")
    assert len(told) < 500


@pytest.mark.parametrize("in_git", [True, False])
def test_it_needs_no_before_edit_hook_and_the_watcher_may_come_first(make_project, start, patient, in_git):
    project = make_project("shop", git=in_git)
    for path, text in FILES.items():
        project.write(path, text)
    if in_git:
        project.commit()
    daemon = start(project)
    project.write("shop/money.py", RENAMED)
    daemon.sync()
    assert hook(project, "after-edit").stdout == LEFT
    assert hook(project, "after-edit") == Outcome()
    project.write("shop/cart.py", CART.replace("total(self)", "total(self, rate)"))
    assert "behind: shop/cart.py:12, tests/test_cart.py:5." in hook(project, "after-edit", "shop/cart.py").stdout


def test_a_collision_is_named_once_for_each_session(project, daemon, patient, tmp_path):
    project.add_worktree(tmp_path / "elsewhere", "vat").write("shop/money.py", MONEY.replace("/ 100", "/ 10"))
    assert edit(project, MONEY.replace("int(", "float(")) == ""
    told = edit(project, MONEY.replace("/ 100", "/ 1"))
    assert "branch vat changes shop/money.py::tax, which this work changes too" in told
    assert edit(project, MONEY.replace("/ 100", "/ 2")) == ""
    assert edit(project, MONEY.replace("/ 100", "/ 3"), session="bob") == told


def test_a_busy_index_costs_no_other_notice_and_the_uses_are_told_later(project, daemon, monkeypatch):
    note = {"path": "shared/old.md", "content": "See `shop/money.py::legacy`.", "commit_message": "Add"}
    assert not daemon.client().call("write_document", **note).failed
    free, review = threading.Event(), SymbolIndex.review
    monkeypatch.setattr(SymbolIndex, "review", lambda index: free.wait(30) and review(index))
    told = edit(project, RENAMED)
    free.set()
    assert told.startswith("Sidecar: this edit outdated 1 note.")
    monkeypatch.setattr("sidecar.hooks.code_changes.SECONDS", 30)
    assert edit(project, "# The shop\n", "README.md") == LEFT
