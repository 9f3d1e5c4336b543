"""Notes link to each other, the links follow a move, and none of it tells of a space that the caller cannot read."""

import codecs
import json

import pytest

from sidecar.errors import SidecarError
from sidecar.notes.links import links_in
from sidecar.notes.sections import outline_of


def test_links_in_code_comments_and_frontmatter_are_no_links():
    text = (
        "---\nup: '[[front]]'\n---\n[[a]], [[b#Part|B]], [c](c%20d.md#x 'T'), [e](<e f.md>), [w](https://x.org/a.md)\n"
        "`[[span]]` ``a ` [[span]]`` \\[[escaped]] <!-- [[comment]]\n--> ` [[g]]\n\n"
        "    [[indented]]\n\n- item\n    - [[nested]]\n\n~~~\n[[fenced]]\n~~~\n"
        "| [[h\\|H]] |\n\n[r]: r.md\n[^1]: note.md\n"
    )
    found = [each.link.target for each in links_in(outline_of("n.md", text).linking)]
    assert found == ["a", "b", "c d.md", "e f.md", "g", "nested", "h", "r.md"]


def test_a_move_rewrites_the_links_in_one_commit_and_nothing_else(project, notes):
    project.write("cart.py", "LIMIT = 10\n")
    project.write("docs/guide.md", "# Guide\n")
    linking = (
        "---\r\nup: '[[plan]]'\r\n---\r\n`cart.py` größe: [[{}]], [[{}#Why|why]], [[the big plan]], [p]({}#why)\n"
        "`[[plan]]`\r\n\r\n```\r\n[p](../team/plan.md)\r\n```\r\n[r]: <{}>"
    )
    own = "# The `big` plan\n[a]({}) ![i]({}) [c]({}) [g](docs/guide.md) [[{}]] [me]({})\n"
    old = linking.format("Plan", "team/plan", "../team/plan.md", "/team/plan.md")
    (notes.disk.root / "projects/a.md").write_bytes(codecs.BOM_UTF16_LE + old.encode("utf-16-le"))
    notes.disk.write("team/i.png", "picture")
    notes.disk.write("team/plan.md", own.format("../projects/a.md", "i.png", "../../../cart.py", "todo", "plan.md"))
    for path in ("team/todo.md", "tools/x/todo.md", "systems/new plan.md"):
        notes.disk.write(path, "Nothing.\n")
    notes.write("tools/b.md", "[[new plan]]\n")
    notes.listed()
    assert notes.get("team/plan.md")["backlinks"] == ["projects/a.md"]
    project.write("cart.py", "LIMIT = 11\n")
    commits = len(notes.log())

    moved = notes.change("move_document", "team/plan.md", new_path="tools/x/new plan.md")

    assert moved["relinked"] == ["projects/a.md", "tools/b.md"] and len(notes.log()) == commits + 1
    new = linking.format(*["tools/x/new plan"] * 2, "../tools/x/new%20plan.md", "/tools/x/new plan.md")
    assert (notes.disk.root / "projects/a.md").read_bytes() == codecs.BOM_UTF16_LE + new.encode("utf-16-le")
    note = notes.get("tools/x/new plan.md")
    assert note["content"] == own.format(
        "../../projects/a.md", "../../team/i.png", "../../../../cart.py", "team/todo", "new%20plan.md"
    )
    assert notes.disk.read("tools/b.md") == "[[systems/new plan]]\n"
    assert note["backlinks"] == ["projects/a.md"] and "dead_links" not in note
    assert [each["path"] for each in notes.history("tools/x/new plan.md")] == ["tools/x/new plan.md", "team/plan.md"]
    assert notes.listed(outdated=True) == ["projects/a.md", "tools/x/new plan.md"]
    assert notes.listed(deleted=True) == []
    assert (len(notes.audited("note.move")), len(notes.audited("note.edit"))) == (1, 2)


def test_links_tell_nothing_of_an_unreadable_space_and_a_move_stays_out_of_an_unwritable_one(notes):
    def owner(command, path, **arguments):
        return notes.daemon.command(f"notes.{command}", path=path, commit_message="Change", **arguments)

    notes.daemon.command("space.add", key="hr", private=True)
    owner("write", "hr/pay.md", content="# Raises\n[[plan]] [l](list.md)\n")
    owner("write", "hr/list.md", content="Names.\n")
    notes.write("shared/plan.md", "[[Raises]] [[Cuts]] [p](../hr/pay.md) [c](../hr/cuts.md)\n")
    notes.write("team/a.md", "[[plan]]\n")
    mover = notes.holder("mover", shared="write", team="read")

    seen = mover.get("shared/plan.md")
    assert seen["backlinks"] == ["team/a.md"]
    assert seen["dead_links"] == ["[[Raises]]", "[[Cuts]]", "../hr/pay.md", "../hr/cuts.md"]
    moved = mover.change("move_document", "shared/plan.md", new_path="shared/aims.md")
    assert moved == {"path": "shared/aims.md", "commit": moved["commit"], "not_relinked": ["team/a.md"]}
    assert notes.disk.git("show", "--name-only", "--format=").split() == ["shared/aims.md"]

    assert owner("move", "hr/pay.md", new_path="hr/layoffs.md")["not_relinked"] == ["shared/aims.md"]
    assert owner("move", "hr/layoffs.md", new_path="team/b.md")["not_relinked"] == ["team/b.md"]
    assert "layoffs" not in notes.disk.read("shared/aims.md") and "hr" not in notes.disk.read("team/b.md")
    owner("delete", "hr/list.md")
    assert mover.listed(deleted=True) == []


def test_check_lists_dead_links_and_citations_and_a_deleted_note_comes_back(project, notes):
    project.write("shop/cart.py", "def total():\n    return 1\n")
    project.write("old.py", "LIMIT = 10\n")
    harmless = "`os.path` `origin/main` `Node.js` `python x/y.py` `example.com/a.py` `team/b.md` ![[plot.png]]"
    notes.write("a.md", f"[[b]] `old.py` `shop/cart.py::sum_up` `cart.py::total` `shop/lost.py` {harmless}\n")
    last = notes.write("team/b.md", "# Bee\n")
    (project.root / "old.py").unlink()
    notes.command_line("notes", "delete", "team/b.md")

    (note,) = json.loads(notes.command_line("notes", "check", "--json"))["documents"]
    assert note["links"] == ["[[b]]"]
    assert [(each["citation"], each["state"], each["now"]) for each in note["citations"]] == [
        ("cart.py::total", "dead", "shop/cart.py::total"),
        ("old.py", "gone", None),
        ("shop/cart.py::sum_up", "dead", None),
        ("shop/lost.py", "dead", None),
    ]
    (deleted,) = notes.ask("list_documents", deleted=True)["documents"]
    assert (deleted["path"], deleted["title"], deleted["last_commit"]) == ("team/b.md", "Bee", last)
    assert last[:12] in notes.refusal("get_document", path="team/b.md")["message"]
    assert "Restored team/b.md" in notes.command_line("notes", "restore", "team/b.md")
    assert notes.get("team/b.md")["backlinks"] == ["a.md"] and notes.listed(deleted=True) == []
    with pytest.raises(SidecarError, match="is not deleted"):
        notes.command_line("notes", "restore", "team/b.md")
