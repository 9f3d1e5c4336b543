"""What a person sees of a note's code, links and deletion, in real Chromium."""

import pytest
from playwright.sync_api import expect
from typer.testing import CliRunner

from tests.support.command_line import app
from tests.support.web import new_token

NOTE = "shared/plan.md"
PRICING = "def postage(cents):\n    return {}\n\n\ndef {}(cents):\n    return cents // 5\n\n\nLIMIT = {}\n"


@pytest.fixture
def window(daemon, open_window):
    return open_window().sign_in(daemon)


def write(daemon, path, content):
    daemon.command("notes.write", path=path, content=content)


def test_changes_are_shown_with_their_diffs_and_only_those_shown_are_confirmed(project, daemon, window, open_window):
    project.write("shop/pricing.py", PRICING.format(399, "tax", 10))
    cited = (f"- `shop/pricing.py::{name}` is so.\n" for name in ("postage", "tax", "LIMIT"))
    write(daemon, NOTE, "".join([*cited, "- `shop/cart.py::Cart` too.\n"]))
    project.write("shop/pricing.py", PRICING.format(499, "duty", 10))
    project.write("shop/cart.py", '"""The cart has gone."""\n')
    page = window.page
    changes = page.get_by_label("Cited code")

    reader = open_window().sign_in(daemon, new_token(daemon, "rita", "READER"))
    CliRunner().invoke(app, ["grant", "set", "rita", "--code", "--root", str(project.root)], catch_exceptions=False)
    reader.go(f"/notes/view?path={NOTE}")
    reader.shows("Its diff takes the source grant")
    assert "399" not in reader.page.content()

    window.go(f"/notes/view?path={NOTE}")
    expect(changes.locator(".badge")).to_have_text(["Changed", "Renamed", "Gone"])
    expect(changes.locator("ins")).to_have_text(["return 499"])
    expect(page.locator("article .dead")).to_have_text(["shop/pricing.py::tax", "shop/cart.py::Cart"])
    window.press("Use the new spelling")
    expect(page.locator("article")).to_contain_text("shop/pricing.py::duty")
    project.write("shop/pricing.py", PRICING.format(499, "duty", 11))
    window.press("It is still true")
    window.shows("Confirmed for shop/pricing.py::postage.")
    expect(changes.locator(".grow > code")).to_have_text(["shop/pricing.py::LIMIT", "shop/cart.py::Cart"])
    window.shows("The citation is dead")


def test_links_lead_by_title_look_dead_and_follow_a_move(daemon, window):
    write(daemon, NOTE, "# The big plan\n")
    write(
        daemon, "team/a.md", "# Aims\n[[The big plan]] [[plan|P]] [[lost]] [gone](b.md) shop/cart.py::Basket `[[x]]`\n"
    )
    page = window.page
    window.go("/notes/view?path=team/a.md")
    expect(page.locator("article .dead")).to_have_text(["lost", "gone", "shop/cart.py::Basket"])
    expect(page.locator("article a[href]")).to_have_text(["The big plan", "P"])
    expect(page.locator("article .dead").first).to_have_css("text-decoration-line", "line-through")

    window.press("The big plan")
    page.get_by_text("Move or delete").click()
    page.get_by_label("New path").fill("shared/goals.md")
    window.press("Move")
    window.shows("The links in 1 note have followed")
    window.press("Aims", page.get_by_label("Backlinks"))
    window.press("P")
    assert page.url.endswith("goals.md")


def test_a_deleted_note_is_found_viewed_and_restored(daemon, window):
    for path, text in ((NOTE, "# Plan\nA walrus.\n"), ("team/b.md", "# Other\n")):
        write(daemon, path, text)
        daemon.command("notes.delete", path=path)
    page = window.page
    window.go("/notes?q=walrus")
    with page.expect_navigation():
        page.get_by_label("Deleted").check()
    expect(page.locator("[data-item] a")).to_have_text(["Plan"])
    window.press("Restore")
    window.shows("A walrus.")

    window.go("/notes/history?path=team/b.md")
    window.press("View", page.locator("[data-item]").first)
    window.shows("has been deleted or moved")
    window.press("History")
    window.press("Restore", page.locator("[data-item]").first)
    assert daemon.command("notes.show", path="team/b.md")["content"] == "# Other\n"


def test_only_outdated_filters_before_the_cut(project, daemon, window):
    write(daemon, NOTE, "# Plan\n" + "Other words. " * 50 + "A walrus is in `shop/cart.py`.\n")
    for number in range(55):
        project.write(project.location.notes_folder / f"team/{number}.md", "# Walrus\n")
    project.write("shop/cart.py", "LIMIT = 11\n")
    window.go("/notes?q=walrus")
    expect(window.page.get_by_role("link", name="Plan")).to_have_count(0)
    with window.page.expect_navigation():
        window.page.get_by_label("Only outdated").check()
    expect(window.page.locator("[data-item] a")).to_have_text(["Plan"])
