"""What the pages say is true, and they offer only what can work. In real Chromium."""

import sqlite3
from contextlib import closing

import pytest
from playwright.sync_api import expect

from tests.inbox.requester import Requester
from tests.support.command_line import run_line
from tests.support.oauth import App
from tests.support.project import wait_until
from tests.support.web import http_client, new_token


@pytest.fixture
def window(daemon, open_window):
    daemon.configure("[limits]\nhttp_calls_a_minute = 100000\n")
    return open_window().sign_in(daemon)


def text_of(window, address=None, part="main"):
    if address is not None:
        window.go(address)
    return " ".join(window.page.locator(part).inner_text().split())


def test_the_overview_and_the_status_promise_nothing_while_the_model_gets_nowhere(project, daemon, window, ollama):
    daemon.settle()
    assert "100% on the GPU" in text_of(window, "")

    def stalled(cause):
        queue = wait_until(lambda: (now := daemon.status()["queue"])["stalled"] == cause and now)
        assert (queue["seconds_left"], queue["in_hand"]) == (None, [])
        said = text_of(window, "", "#gauges")
        assert f"The model is {cause}" in said
        assert "3 files have facts" in said
        assert not any(untrue in said for untrue in (" left", "Writing", "Working", "Ready", "GPU")), said
        return said

    run_line(project, "model pause")
    project.write("shop/tax.py", "def tax(cents):\n    return cents // 5\n")
    assert "Not loaded" in stalled("paused")
    ollama.fail_next("500", 1000)
    run_line(project, "model resume")
    assert "The last call failed" in stalled("failing")
    ollama.stop()
    stalled("unavailable")


def test_tasks_spaces_and_tokens_are_described_as_they_are(daemon, window, owner):
    agent, page = Requester(daemon, name="codex"), window.page
    assert "There are no tasks yet" in text_of(window, "/tasks")
    task_id = agent.ask_review()
    window.go(f"/tasks/{task_id}")
    page.get_by_label("Reason").fill("Add a test")
    window.press("Send back")
    agent.finish(task_id, "With a test.")
    page.reload()
    window.press("Accept")
    window.shows(f"Accepted {task_id}")
    assert "Feedback" not in text_of(window)
    for address in ("/tasks?space=team", "/tasks?q=nothing", "/tasks/list?q=nothing"):
        assert "No task matches" in text_of(window, address)
    assert "Nothing is claimed in team" in text_of(window, "/claims?space=team")

    window.go(f"/tasks/{agent.ask_review()}")
    window.press("Cancel the task")
    assert "This work is finished" in window.questions[-1]

    window.go("/tasks/new")
    expect(page.get_by_label("Risk")).to_contain_text("High: a review after the work")
    expect(page.get_by_label("Action")).to_contain_text("Deploy: an approval before the work")
    expect(page.get_by_label("Action")).to_contain_text("Research: no review or approval")

    daemon.command("space.add", key="hr", private=True)
    daemon.command("space.add", key="ideas")
    daemon.command("grant.set", name="codex", space="ideas", flags=[])
    assert "hr Private ADMINs Open to local agents ideas Local agents, ADMINs; not codex" in text_of(window, "/spaces")
    daemon.command("notes.write", path="hr/pay.md", content="# Pay\n", commit_message="Write")
    for address in ("/notes/view?path=hr/pay.md", "/notes/edit?path=hr/pay.md", "/notes/new?space=hr"):
        assert "private" in text_of(window, address, ".top").lower()
    assert "private" not in text_of(window, "/notes/new?space=ideas", ".top").lower()

    new_token(daemon)
    daemon.command("principal.change", name="bot", enabled=False)
    window.go("/principals/bot")
    window.press("Create a token")
    window.shows("Once it is enabled, the token signs in here")
    assert "Active" not in text_of(window)

    with http_client(window.url) as http:
        App(http).connect(owner)
    window.go("/tokens")
    expect(page.locator("tr", has_text="OAuth:").get_by_role("button")).to_have_text(["Revoke"])
    expect(page.get_by_role("button", name="Rotate")).to_have_count(2)

    page.get_by_label("Principal").select_option("bot")
    daemon.stop()
    page.get_by_role("button", name="Create a token").click()
    window.shows("Run sidecar ui, then try again")


def test_the_audit_log_finds_any_spelling_names_its_targets_and_checks_a_checkpoint(project, daemon, window):
    page = window.page
    daemon.command("claim.take", space="shared", resource_key="repo:shop/cart.py")
    daemon.command("task.create", space="shared", title="Round each line")
    new_token(daemon, "build-bot")
    for spelling in ("shop/cart.py", "./shop/Cart.py", "cart.py", "repo:shop/cart.py", "shop%5Ccart.py"):
        assert "repo:shop/cart.py" in text_of(window, f"/audit?q={spelling}", "tbody")
    assert len(daemon.command("audit.list", wanted={"target": "shop/cart.py"}, limit=5)) == 1
    assert "Round each line" in text_of(window, "/audit?q=each+line&actor=own&action=CREATE", "tbody")
    assert "Token of build-bot" in text_of(window, "/audit", "tbody")

    def verify(checkpoint):
        page.get_by_label("Checkpoint").fill(checkpoint)
        window.press("Verify the chain")
        return text_of(window)

    verify("")
    assert "holds your checkpoint" in verify(page.locator("#secret").text_content())
    assert "the log was rewritten" in verify("2:" + "0" * 64)
    with closing(sqlite3.connect(project.location.state / "state.db")) as state, state:
        for (trigger,) in state.execute("SELECT name FROM sqlite_master WHERE type = 'trigger'").fetchall():
            state.execute(f"DROP TRIGGER {trigger}")
        state.execute("UPDATE audit SET actor = 'nobody' WHERE number = 2")
    assert "The audit log is not sound: record 2 was changed" in verify("")
    expect(page.locator("h1")).to_have_text("Audit log")


def test_long_words_break_no_table(daemon, window, owner):
    word, long = "w" * 60, "W" * 150
    daemon.command("space.add", key=word)
    new_token(daemon, word, spaces=(word,))
    daemon.command("token.create", name=word, label=long)
    daemon.command("agent.add", name=f"a{word}", worker="ollama", capabilities=[word])
    agent = Requester(daemon, name=f"c{word}"[:40])
    task_id = agent.call("create_task", space=word, title=long, tags=[word[:40]], target_ref=long)["task_id"]
    agent.call("claim_task", task_id=task_id)
    agent.call("create_task", space=word, title=long, description=long, risk_level="CRITICAL")
    agent.call("claim_resource", space=word, resource_key=f"repo:{long}", note=long)
    agent.propose(f"{word}/{long}.md", f"# {long}\n")
    with http_client(window.url) as http:
        App(http, long).connect(owner)
    overflows = """[document.documentElement, ...document.querySelectorAll('.scroll, .board, .card')]
        .filter((box) => box.scrollWidth > box.clientWidth).map((box) => box.className)"""
    lists = ("tasks", "tasks/list", "claims", "principals", "tokens", "spaces", "agents", "oauth-clients", "audit")
    found = {}
    for address in ("", "inbox", *lists, f"tasks/{task_id}", f"principals/{word}"):
        window.go(f"/{address}")
        for width in (360, 840, 1280):
            window.page.set_viewport_size({"width": width, "height": 700})
            found[address, width] = window.page.evaluate(overflows)
    assert {where: boxes for where, boxes in found.items() if boxes} == {}
