"""No form loses what was typed, and a collision offers to keep both sides. In real Chromium."""

import re

import pytest
from playwright.sync_api import expect

from tests.inbox.requester import Requester
from tests.support.web import new_token

NOTE = "shared/plan.md"
DRAFT = "the draft that you had not saved"


@pytest.fixture
def window(daemon, open_window):
    daemon.configure("[limits]\nhttp_calls_a_minute = 100000\n")
    return open_window().sign_in(daemon)


def write(daemon, content, expected=None):
    asked = {"path": NOTE, "content": content, "commit_message": "Write", "expected_git_commit": expected}
    return daemon.command("notes.write", **asked)["commit"]


def note(daemon):
    return daemon.command("notes.show", path=NOTE)


def test_the_editor_keeps_its_latest_text_and_both_sides_of_a_collision(daemon, window):
    page, text = window.page, window.page.get_by_label("Text, in Markdown")
    write(daemon, "# Plan\n\none\n")
    window.go(f"/notes/edit?path={NOTE}")
    text.fill("# Plan\n\none\nearly\n")
    window.press("Preview")
    text.fill("# Plan\n\none\nlater\n")
    page.reload()
    expect(text).to_have_value("# Plan\n\none\nlater\n")

    daemon.command("notes.append", path=NOTE, text="the agent's\n", commit_message="Append")
    window.press("Save")
    text.fill("# Plan\n\none\nlatest")
    window.press("Overview")
    page.go_back()
    expect(text).to_have_value("# Plan\n\none\nlatest")
    window.press("Save")
    window.press("Merge both and save")
    assert note(daemon)["content"].split() == ["#", "Plan", "one", "the", "agent's", "latest"]

    window.press("Edit")
    expect(page.locator(".told")).to_have_count(0)
    text.fill("# Plan\n\nmine\n")
    write(daemon, "# Plan\n\ntheirs\n", note(daemon)["commit"])
    window.press("Save")
    window.shows("Overlaps your change")
    window.press("Keep both and save")
    assert note(daemon)["content"].split() == ["#", "Plan", "theirs", "mine"]

    window.go(f"/notes/new?path={NOTE}")
    text.fill("Another\n")
    window.press("Save")
    window.press("Keep both and save")
    assert note(daemon)["content"].split() == ["#", "Plan", "theirs", "mine", "Another"]

    window.press("History")
    newer = write(daemon, "Newer\n", note(daemon)["commit"])
    window.press("Restore")
    expect(page.locator("h1")).to_have_text("History")
    expect(page.locator(".alert.bad")).to_be_visible()
    assert note(daemon)["commit"] == newer

    window.go(f"/notes/edit?path={NOTE}")
    text.fill("An hour of typing")
    daemon.command("notes.delete", path=NOTE, commit_message="Delete", expected_git_commit=newer)
    page.reload()
    expect(page.locator(".kept")).to_have_value("An hour of typing")


def test_reasons_and_task_edits_outlast_other_decisions_and_conflicts(daemon, window):
    agent, page = Requester(daemon, name="codex"), window.page
    first, second, third = (agent.ask_approval() for _ in range(3))
    window.go("/inbox")
    for task_id in (second, third):
        page.locator(f"#{task_id}").get_by_label("Reason").fill(f"Why {task_id}")
    window.press("Approve", page.locator(f"#{first}"))
    daemon.command("task.update", task_id=second, description="And drop the database")
    window.press("Reject", page.locator(f"#{second}"))
    window.shows("after you saw it")
    window.shows("And drop the database")
    window.press("Reject", page.locator(f"#{second}"))
    assert daemon.command("task.show", task_id=second)["reason"] == f"Why {second}"

    daemon.command("task.update", task_id=third, status="CANCELLED")
    window.press("Reject", page.locator(f"#{third}"))
    window.shows("was withdrawn")
    expect(page.locator(".kept")).to_have_value(f"Why {third}")
    window.press("Discard it")
    assert page.evaluate("sessionStorage.length") == 0

    daemon.command("task.update", task_id=first, description="Ship\nIt")
    window.go(f"/tasks/{first}/edit")
    page.get_by_label("Description").fill("Ship\nIt\nMine")
    page.get_by_label("Tags").fill("mine")
    daemon.command("task.update", task_id=first, description="Ship\nIt\nTheirs", tags=["theirs"])
    for _ in range(2):
        page.reload()
        window.press("Save")
        expect(page.locator("dd").first).to_have_text("Ship It Theirs")
    window.press("Keep both")
    window.press("Save")
    task = daemon.command("task.show", task_id=first)
    assert (task["description"], sorted(task["tags"])) == ("Ship\nIt\nTheirs\nMine", ["mine", "theirs"])


def test_every_form_returns_with_its_text_after_a_reload_and_a_refusal(daemon, window):
    page, secret = window.page, "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6"
    new_token(daemon)
    write(daemon, "# Plan\n")
    daemon.command("agent.add", name="helper", worker="ollama")
    task_id = daemon.command("task.create", space="shared", title="Tidy")["task_id"]
    refused = [
        ("/agents", "Add the agent", {"name": "helper", "worker": "ollama", "capabilities": "a, b", "timeout": "7"}),
        ("/principals", "Add the principal", {"name": "bot"}),
        ("/principals/bot", "Create a token", {"label": secret}),
        ("/spaces", "Add the space", {"key": "shared"}),
        ("/claims", "Claim", {"key": "repo:../outside", "note": "Tidying"}),
        ("/audit", "Verify the chain", {"checkpoint": "nonsense"}),
        (f"/tasks/{task_id}", "Add the note", {"note": secret}),
        ("/tasks/new", "Create the task", {"title": "Build", "dependencies": "t-nothing"}),
        (f"/notes/view?path={NOTE}", "Move", {"new_path": "shared/../../x.md"}),
    ]
    for address, button, typed in refused:
        window.go(address)
        page.evaluate("document.querySelectorAll('details').forEach((each) => (each.open = true))")
        form = page.locator("form", has=page.get_by_role("button", name=button, exact=True))
        for name, value in typed.items():
            form.locator(f"[name={name}]").fill(value)
        page.reload()
        expect(form).to_contain_text(DRAFT)
        window.press(button)
        expect(page.locator("main > .alert.bad")).to_be_visible()
        assert page.url == window.home + address
        assert {name: form.locator(f"[name={name}]").input_value() for name in typed} == typed

    window.go("/agents/view?name=helper")
    page.get_by_label("Capabilities").fill("mine")
    daemon.command("agent.change", name="helper", capabilities=["theirs"])
    window.press("Save")
    window.shows("Meanwhile Capabilities became “theirs”")
    window.press("Save")
    assert daemon.command("agent.list")["agents"][0]["capabilities"] == ["mine"]

    window.go("/principals/bot")
    page.get_by_label("May use the local model").check()
    page.get_by_label("Review in shared").uncheck()
    daemon.command("grant.set", name="bot", space="shared", flags=["review", "create_tasks"])
    window.press("Save the grants")
    window.shows("has changed since this page showed it")
    window.press("Save the grants")
    bot = daemon.command("principal.show", name="bot")
    [grant] = (each for each in bot["grants"] if each["space"] == "shared")
    assert bot["can_use_model"]
    assert {*grant["permissions"], *grant["beyond_role"]} == {"read", "propose", "create_tasks"}


def test_a_draft_is_its_authors_alone_and_outlasts_the_session(daemon, open_window):
    ann, bob = new_token(daemon, "ann"), new_token(daemon, "bob")
    window = open_window().sign_in(daemon, ann)
    page, title = window.page, window.page.get_by_label("Title")
    window.go("/tasks/new")
    title.fill("Ann's secret plan")

    daemon.command("principal.change", name="ann", enabled=False)
    window.page = window.context.new_page()
    window.sign_in(daemon, bob).page.close()
    window.page = page
    page.get_by_role("button", name="Create the task").click()
    window.shows("signed in as someone else")
    page.reload()
    expect(page.locator(".who")).to_have_text("bob")
    expect(title).to_be_empty()

    window.press("Sign out")
    daemon.command("principal.change", name="ann", enabled=True)
    window.sign_in(daemon, ann).go("/tasks/new")
    expect(title).to_have_value("Ann's secret plan")
    window.press("Sign out")
    assert "Signing out discards" in window.questions[-1]
    assert "secret" not in page.evaluate("JSON.stringify(sessionStorage)")


def test_without_a_script_a_refusal_shows_the_text_and_offers_only_what_can_work(daemon, owner):
    task_id = Requester(daemon, name="codex").ask_approval()
    form = {"csrf": owner.csrf, "id": task_id, "version": 1, "verdict": "reject", "reason": "Too risky"}
    daemon.command("task.update", task_id=task_id, description="More")
    for headers in ({}, {"Referer": f"{owner.base_url}/admin/inbox"}):
        answer = owner.post("/admin/inbox/decide", data=form, headers=headers)
        assert answer.url.path.endswith("/inbox" if headers else "/decide")
        assert re.search("after you saw it.*>\nToo risky</textarea>", answer.text, re.DOTALL)
        assert "Send again" not in answer.text
