"""A citation stays outdated until its own passage is edited, or confirmed by someone who was shown the change."""

import sqlite3
from contextlib import closing

import pytest

from sidecar.notes.passages import extent_of, passages_in
from sidecar.notes.sections import outline_of
from tests.notes.notebook import GITHUB_TOKEN
from tests.support.project import wait_until

CART = """\
LIMIT = 10


def total(lines):
    return sum(round(line.price * line.count, 2) for line in lines)


def postage(weight):
    return 399 if weight < LIMIT else 799


def pickup(weight):
    return 399 if weight < LIMIT else 799
"""
TOTAL, POSTAGE = "cart.py::total", "cart.py::postage"


def changes(agent, path):
    return [(each["citation"], each["state"], each.get("now")) for each in agent.get(path).get("changes", [])]


def edit(notes, path, old, new):
    notes.change("edit_document", path, old_text=old, new_text=new)


@pytest.fixture
def project(project):
    project.write("cart.py", CART)
    return project


@pytest.mark.parametrize(
    ("before", "after", "holds"),
    [
        ("`a.py` rounds.\n", "`a.py` rounds.\nLunch is at one.\n", True),
        ("See `a.py`\n", "First\nSee `a.py`\nand `b.py` too\n", True),
        ("`a.py` rounds\neach line. It is so.\n", "`a.py`\r\nrounds each line.\r\nIt is so.\r\n", True),
        ("* _Mind_ `a.py:3`\n* Other\n", "1. *Mind* `a.py:9`\n2. Changed\n", True),
        ("Old.\n\n`a.py` rounds.\n\nOld.\n", "# New\n`a.py` rounds.\n\nNew.\n", True),
        ("`a.py` rounds. `b.py` sums.\n", "`a.py` rounds. `b.py` counts.\n", True),
        ("`a.py` calls `b.py::f`.\n", "`a.py` calls `c.py::g`.\n", True),
        ("`a.py`, as [[x]] and [y](y.md) say.\n", "`a.py`, as [[t/z]] and [y](../z.md) say.\n", True),
        ("| `a.py` | rounds |\n| x | y |\n", "|`a.py`|rounds|\n|x|z|\n", True),
        ("`a.py` 很慢。`b.py` 很快。\n", "`a.py` 很慢。`b.py` 不快。\n", True),
        ("---\nday: 1\ncode: a.py::f\nby: x\n---\nOld\n", "---\nday: 2\ncode: a.py::f\nby: y\n---\nNew\n", True),
        ("---\nwhy: a.py::f is\n  slow\n---\n", "---\nwhy: a.py::f is\n  fast\n---\n", False),
        ("`a.py` rounds.\n", "`a.py` rounds. It does so upward.\n", False),
        ("`a.py` rounds.\nIt does so up.\n", "`a.py` rounds.\nIt does so down.\n", False),
        ("It is slow. See `a.py`.\n", "It is fast. See `a.py`.\n", False),
        ("`a.py` wants x < 1.\n", "`a.py` wants x > 1.\n", False),
        ("## `a.py`\n\nIt rounds.\n", "## `a.py`\n\nIt cuts.\n", False),
        ("`a.py` does:\n\n- this\n- that\n", "`a.py` does:\n\n- this\n- more\n", False),
    ],
)
def test_a_passage_is_its_words(before, after, holds):
    old, new = (passages_in(outline_of("n.md", text).prose, "")[0] for text in (before, after))
    assert (new.key_within(extent_of(old.key)) == old.key) is holds


def test_nothing_but_an_edit_of_the_passage_clears_its_flag(project, notes):
    notes.write("a.md", f"# Cart\n\n`{TOTAL}` rounds each line by itself.\n")
    project.write("cart.py", CART.replace("2)", "3)"))

    def run(*arguments):
        notes.command_line("notes", *arguments)

    steps = [
        lambda: notes.change("append_document", "a.md", text="Lunch is at one.\n"),
        lambda: edit(notes, "a.md", "one", "two"),
        lambda: run("revert", "a.md"),
        lambda: (run("delete", "a.md"), run("restore", "a.md")),
        lambda: notes.disk.write("a.md", notes.disk.read("a.md").replace("# Cart", "# Basket").replace("\n", "\r\n")),
        lambda: (edit(notes, "a.md", "rounds", "cuts"), run("move", "a.md", "b.md"), run("revert", "b.md")),
        lambda: notes.disk.write("a.md", (notes.disk.read("b.md"), run("delete", "b.md"))[0] + "\nMore.\n"),
        lambda: notes.restart(lambda: notes.disk.write("a.md", notes.disk.read("a.md") + "\nYet more.\n")),
    ]
    for number, step in enumerate(steps):
        head = notes.log("%H")[0]
        step()
        assert len(notes.listed(outdated=True)) == 1, number
        assert notes.log("%H")[0] != head, number

    blind = notes.holder("blind", shared="write")
    edit(blind, "a.md", "by itself", "alone")
    assert blind.refusal("confirm_document", path="a.md")["error"] == "forbidden"
    assert notes.ask("search_knowledge", query="rounds")["hits"][0]["outdated"] == [TOTAL]
    edit(notes, "a.md", "each line", "to three places")
    assert notes.listed(outdated=True) == []
    assert "outdated" not in notes.ask("search_knowledge", query="rounds")["hits"][0]


def test_only_what_was_shown_is_confirmed_and_each_passage_stands_alone(project, notes, tmp_path):
    project.commit()
    elsewhere = notes.agent("elsewhere", project.add_worktree(tmp_path / "other"))
    notes.write("a.md", f"`{TOTAL}` feeds `{POSTAGE}`.\n\n- `{TOTAL}` is slow.\n- `{TOTAL}` is old.\n")
    project.write("cart.py", CART.replace("2)", "3)"))
    assert "not been shown" in notes.refusal("confirm_document", path="a.md")["message"]
    (change,) = notes.get("a.md")["changes"]
    assert (change["state"], change["lines"]) == ("changed", [1, 3, 4])
    assert change["diff"].splitlines() == [
        "@@ -4,2 +4,2 @@",
        " def total(lines):",
        "-    return sum(round(line.price * line.count, 2) for line in lines)",
        "+    return sum(round(line.price * line.count, 3) for line in lines)",
    ]
    assert "not been shown" in notes.agent("other").refusal("confirm_document", path="a.md")["message"]
    edit(notes, "a.md", "slow", "fast")
    notes.ask("confirm_document", path="a.md", only=["4"])
    assert "-    return sum(round(line.price * line.count, 2)" in notes.command_line("notes", "outdated")
    assert notes.get("a.md")["changes"][0]["lines"] == [1]

    project.write("cart.py", CART.replace("2)", "3)").replace("399", "499"))
    assert f"{POSTAGE} has changed since you were shown" in notes.command_line("notes", "confirm", "a.md")
    assert notes.get("a.md")["outdated"] == [POSTAGE]
    assert notes.ask("confirm_document", path="a.md") == {"path": "a.md", "confirmed": [POSTAGE]}
    assert notes.listed(outdated=True) == []
    assert [each["lines"] for each in elsewhere.get("a.md")["changes"]] == [[3]]


def test_renamed_and_moved_code_is_followed_and_what_is_gone_stays_dead(project, notes, monkeypatch):
    monkeypatch.setattr("sidecar.notes.code_changes.QUIET_SECONDS", 0.01)
    project.write("tax.py", "def vat(net):\n    return net * 0.19\n")
    project.write("rates.yaml", "vat: 19\n")
    text = "`cart.py::total()`, cart.py::LIMIT, `cart.py::postage`, [tax](../../../tax.py#L1), `rates.yaml`.\r\n"
    notes.write("team/a.md", text)
    moved = CART.replace("LIMIT = 10", "from limits import LIMIT").replace("total", "price_of")
    project.write("cart.py", moved[: moved.index("def postage")] + moved[moved.index("def pickup") :])
    project.write("limits.py", "LIMIT = 10\n")
    project.write("shop/duties.py", "def vat(net):\n    return net * 0.2\n")
    (project.root / "tax.py").unlink()
    (project.root / "rates.yaml").rename(project.root / "shop/rates.yaml")

    assert changes(notes, "team/a.md") == [
        ("cart.py::LIMIT", "moved", "limits.py::LIMIT"),
        (POSTAGE, "gone", None),
        (TOTAL, "renamed", "cart.py::price_of"),
        ("rates.yaml", "moved", "shop/rates.yaml"),
        ("tax.py", "changed", "shop/duties.py"),
    ]
    notes.daemon.client().call("get_brain", path="limits.py")
    project.write("other.py", "OTHER = 'a change that wakes the follower'\n")
    wait_until(lambda: "team/a.md" in notes.client.call("read_symbol", symbols=["limits.py::LIMIT"]).text)

    (left,) = notes.ask("confirm_document", path="team/a.md")["not_confirmed"]
    assert left["citation"] == POSTAGE and "dead" in left["why"]
    assert notes.disk.read("team/a.md") == (
        "`cart.py::price_of()`, limits.py::LIMIT, `cart.py::postage`, [tax](../../../shop/duties.py#L1), "
        "`shop/rates.yaml`.\r\n"
    )
    edit(notes, "team/a.md", "[tax]", "[duties]")
    assert changes(notes, "team/a.md") == [(POSTAGE, "gone", None)]
    assert f"The citation {POSTAGE} is dead" in notes.command_line("notes", "confirm", "team/a.md")
    project.write("cart.py", moved)
    assert changes(notes, "team/a.md") == []


def test_confirming_covers_only_the_sections_that_were_read_and_a_restart_forgets_nothing(project, notes):
    notes.write("a.md", f"# A\r\n`{TOTAL}` sums.\r\n# B\r\n`{TOTAL}` is slow.\r\n# C\r\n`{POSTAGE}` is flat.")
    project.write("cart.py", CART.replace("2)", "3)"))
    assert "changes" not in notes.ask("get_document", path="a.md", section="C")
    assert notes.ask("get_document", path="a.md", section="B")["changes"][0]["lines"] == [4]
    assert "not been shown" in notes.ask("confirm_document", path="a.md")["not_confirmed"][0]["why"]
    assert [each["lines"] for each in notes.get("a.md")["changes"]] == [[2]]

    notes.command_line("notes", "outdated")
    notes.restart(lambda: project.write("cart.py", CART.replace("2)", "3)").replace("399", "499")))
    notes.command_line("notes", "confirm", "a.md")
    assert notes.get("a.md")["outdated"] == [POSTAGE]
    with closing(sqlite3.connect(project.location.state / "state.db")) as state:
        kept = "".join(text for (text,) in state.execute("SELECT text FROM cited_code"))
    assert ("count, 2)" in kept, "count, 3)" in kept, "399" in kept) == (False, True, True)


def test_code_with_a_new_name_and_file_is_followed_only_if_it_is_unchanged_and_unmistakable(project, notes):
    body = "(lines):\n    return sum(round(line.price * line.count, 2) for line in lines)\n"
    project.write("old.py", f"def total{body}\n\ndef nothing():\n    return None\n")
    notes.write("a.md", "`old.py::total` sums.\n\n`old.py::nothing` waits.\n")
    project.write("old.py", "KEPT = 1\n")
    for text, fate in {
        f"def price_of{body}": ("moved", "new.py::price_of"),
        f"def price_of{body.replace('2)', '3)')}": ("gone", None),
        f"def price_of{body}\n\ndef cost_of{body}": ("gone", None),
    }.items():
        project.write("new.py", f"{text}\n\ndef idle():\n    return None\n")
        project.write("cart.py", "")
        assert changes(notes, "a.md") == [("old.py::total", *fate), ("old.py::nothing", "gone", None)]


def test_a_diff_takes_the_source_grant_and_holds_no_secret_or_ignored_file(project, notes):
    project.write("keys.py", f'def key():\n    return "{GITHUB_TOKEN}", 1\n')
    notes.write("a.md", "`keys.py::key` is a pair.\n")
    project.write("keys.py", f'def key():\n    return "{GITHUB_TOKEN[:-1]}9", 2\n')
    reader = notes.holder("reader", shared="read")
    assert "changes" not in reader.get("a.md")
    notes.command_line("grant", "set", "reader", "--code")
    assert reader.get("a.md")["changes"] == [{"citation": "keys.py::key", "state": "changed", "lines": [1]}]

    diff = notes.get("a.md")["changes"][0]["diff"]
    assert '", 1' in diff and '", 2' in diff and GITHUB_TOKEN[4:-1] not in diff
    assert not any(GITHUB_TOKEN.encode() in file.read_bytes() for file in project.location.state.glob("state.db*"))
    project.write(".gitignore", "keys.py\n")
    assert notes.get("a.md")["changes"] == [{"citation": "keys.py::key", "state": "gone", "lines": [1]}]
