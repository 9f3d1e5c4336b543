"""A note knows when the code that it cites has moved on."""

import sqlite3
from contextlib import closing

from sidecar.notes.citations import citations_in
from sidecar.notes.sections import outline_of
from sidecar.syntax.shape import plain_fingerprint

CART = """\
LIMIT = 10
OTHER = 1


class Cart:
    def total(self):
        return sum(['a', 'b'])

    def add(self, item):
        return item
"""


def test_citations_are_backticked_paths_links_and_symbols_outside_fences():
    text = (
        "`src/a.py`, `src/a.py:12`, [b](src/b%20c.py#L3), [up](../../../src/up.go), lib/x.rs::Type::new, `Makefile`.\n"
        "Not `word`, [web](https://example.com/a.py), `../../../../../out.py` or `.env`.\n```\n`src/fenced.py`\n```\n"
    )
    cited = citations_in(outline_of("a.md", text).prose, ".brain/knowledge/shared")
    assert set(map(str, cited)) == {"src/a.py", "src/b c.py", "src/up.go", "lib/x.rs::Type.new", "Makefile"}


def test_an_anchor_from_before_the_file_had_a_parser_holds_until_the_file_changes(notes):
    project, script = notes.daemon.project, f"#!/usr/bin/env python\n{CART}"
    project.write("bin/shop", script)
    notes.write("shop.md", "`bin/shop::Cart.total` rounds, and `bin/shop` runs it.\n")
    notes.daemon.stop()
    with closing(sqlite3.connect(project.location.state / "state.db")) as state, state:
        assert (
            state.execute("UPDATE note_anchors SET digest = ?", [plain_fingerprint("bin/shop", script)]).rowcount == 2
        )
    notes.daemon.start()

    assert notes.daemon.client().call("list_documents", outdated=True).json["documents"] == []
    project.write("bin/shop", script.replace("sum", "max"))
    assert len(notes.daemon.client().call("list_documents", outdated=True).json["documents"]) == 1


def test_a_note_is_outdated_by_a_change_of_substance_until_it_is_edited_or_confirmed(notes):
    project = notes.daemon.project
    project.write("cart.py", CART)
    notes.write("file.md", "# Whole\nSee [it](cart.py), not `nowhere.py`.\n")
    notes.write("total.md", "`cart.py::Cart.total` rounds.\n")
    notes.write("limit.md", "`cart.py::LIMIT` is low.\n")

    project.write("cart.py", "\n\n" + CART.replace("'", '"').replace("    ", "\t").replace("\n", "\r\n"))
    assert notes.listed(outdated=True) == []
    project.write("cart.py", CART.replace("return item", "return None").replace("OTHER = 1", "OTHER = 2"))
    assert notes.listed(outdated=True) == ["file.md"]
    assert "## Notes\n\n- `file.md` — Whole (outdated: `cart.py` changed)\n" in notes.client.get_brain("cart.py")
    project.write("cart.py", CART)
    assert notes.listed(outdated=True) == []

    project.write("cart.py", CART.replace("sum", "max").replace("10", "11"))
    notes.change("move_document", "total.md", new_path="team/total.md")
    notes.restart()
    assert notes.get("team/total.md")["outdated"] == ["cart.py::Cart.total"]
    assert "confirmed for cart.py::LIMIT." in notes.command_line("notes", "confirm", "limit.md")
    notes.disk.write("file.md", "# Whole\nStill see `cart.py`.\n")
    assert notes.listed(outdated=True) == ["team/total.md"]

    (project.root / "cart.py").unlink()
    assert len(notes.listed(outdated=True)) == 3


def test_a_note_is_judged_in_the_callers_worktree_and_no_remembered_digest_outlives_an_edit(
    notes, tmp_path, monkeypatch
):
    monkeypatch.setattr("sidecar.files.LONGEST_TICK_NS", 0)
    project = notes.daemon.project
    project.write("cart.py", CART)
    project.commit()
    other = project.add_worktree(tmp_path / "other")
    other.write("cart.py", CART.replace("total", "price"))
    notes.write("a.md", "cart.py::total rounds.\n")

    assert notes.get("a.md")["outdated"] == []
    assert notes.agent("elsewhere", other).get("a.md")["outdated"] == ["cart.py::total"]
    project.write("cart.py", CART.replace("sum", "sorted"))
    assert notes.get("a.md")["outdated"] == ["cart.py::total"]
