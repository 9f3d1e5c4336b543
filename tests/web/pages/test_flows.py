"""What a person does, in real Chromium."""

import re

import pytest
from playwright.sync_api import expect

from sidecar.daemon.demo import write_sources
from tests.support.web import new_token, open_port
from tests.web.pages.sample import addresses, fill

NOTE = "shared/plan.md"
TEXT = "# Plan\n\none\n\ntwo\n\n`shop/pricing.py::postage`\n"
REFRESH = "document.dispatchEvent(new Event('visibilitychange'))"


@pytest.fixture
def window(daemon, open_window):
    return open_window().sign_in(daemon)


def write(daemon, content, expected=None):
    return daemon.command(
        "notes.write", path=NOTE, content=content, commit_message="Write", expected_git_commit=expected
    )["commit"]


def content_of(daemon):
    return daemon.command("notes.show", path=NOTE)["content"]


def new_task(daemon, title, **fields):
    return daemon.command("task.create", space="shared", title=title, **fields)["task_id"]


def test_the_overview_keeps_itself_current_with_focus_and_scroll_and_rests_while_hidden(daemon, open_window):
    window = open_window(viewport={"width": 1000, "height": 300})
    page = window.page
    window.sign_in(daemon).shows("Nobody holds anything")
    page.get_by_role("link", name="All claims").focus()
    scrolled = page.evaluate("scrollY")
    daemon.command("claim.take", space="shared", resource_key="repo:shop/", lease_seconds=900, note="Tidying")
    window.shows("Tidying")
    expect(page.get_by_role("link", name="All claims")).to_be_focused()
    assert page.evaluate("scrollY") == scrolled > 0

    hide = f"""() => {{
        Object.defineProperty(document, 'hidden', {{value: true, configurable: true}});
        const realFetch = fetch;
        let fetched = 0;
        window.fetch = () => fetched++;
        {REFRESH};
        window.fetch = realFetch;
        return fetched;
    }}"""
    assert page.evaluate(hide) == 0
    daemon.stop()
    page.evaluate(f"delete document.hidden; {REFRESH}")
    window.shows("No answer from the daemon")


def test_the_inbox_decides_in_one_click_and_only_what_was_seen(daemon, window):
    write(daemon, TEXT)
    agent, page = daemon.client(name="codex"), window.page
    agent.call("propose_write", path=NOTE, content=TEXT.replace("two", "2"), commit_message="Use a digit")
    review, deploy = new_task(daemon, "Fix it", risk_level="HIGH"), new_task(daemon, "Ship it", action_class="DEPLOY")
    token = agent.call("claim_task", task_id=review).json["claim_token"]
    agent.call("complete_task", task_id=review, claim_token=token, result="Fixed")
    window.go("/inbox")
    expect(page.locator(".menu .count")).to_have_text("3")
    expect(page.locator(".diff del, .diff ins")).to_have_text(["two", "2"])
    window.press("Approve", page.locator("article", has_text="Use a digit"))
    assert "\n2\n" in content_of(daemon)
    page.locator(f"#{review}").get_by_label("Reason").fill("Add a test")
    window.press("Send back")
    assert daemon.command("task.show", task_id=review)["feedback"] == "Add a test"

    daemon.command("task.update", task_id=deploy, description="And drop the database")
    page.evaluate(REFRESH)
    window.shows("The inbox has changed")
    window.press("Approve")
    window.shows("after you saw it")
    window.shows("And drop the database")
    window.press("Reject")
    window.shows("Nothing waits for you")
    assert daemon.command("task.show", task_id=deploy)["status"] == "REJECTED"

    token = agent.call("claim_task", task_id=review).json["claim_token"]
    agent.call("complete_task", task_id=review, claim_token=token, result="Tested")
    daemon.command("task.review", task_id=review, decision="reject", rework=True, note="Add another", version=6)
    token = agent.call("claim_task", task_id=review).json["claim_token"]
    agent.call("release_task", task_id=review, claim_token=token, note="One of two is written")
    window.go(f"/tasks/{review}")
    expect(page.locator(".card", has_text="Hand-over")).to_contain_text("One of two is written")
    attempts = page.locator(".card", has_text="Attempts").locator(".verbatim")
    expect(attempts).to_have_text(["Fixed", "Sent back by owner: Add a test", "Sent back by owner: Add another"])


def test_a_task_is_made_linked_changed_and_found_on_the_board(daemon, window):
    first, page = new_task(daemon, "Lay the base"), window.page
    window.go("/tasks")
    window.press("New task")
    page.get_by_label("Title").fill("Build on it")
    page.get_by_label("Description").fill("With **care**")
    page.get_by_label("Depends on").fill("t-nothing")
    window.press("Create the task")
    window.shows("t-nothing")
    page.get_by_label("Depends on").fill(first)
    window.press("Create the task")
    expect(page.locator(".prose strong")).to_have_text("care")
    window.press("Edit")
    page.get_by_label("Priority").select_option("P1")
    window.press("Save")
    page.get_by_label("Note", exact=True).fill("Soon")
    window.press("Add the note")
    expect(page.get_by_label("Note", exact=True)).to_be_empty()
    window.press("Block")
    page.locator(".picture a").click()
    expect(page.locator("#all")).to_have_text(re.compile("Needed byBuild on itBlocked"))
    window.go("/tasks")
    expect(page.locator(".column", has_text="Planned")).to_contain_text(re.compile(r"Build on it\s+P1\s+Blocked"))
    daemon.client().call("claim_task", task_id=first)
    page.evaluate(REFRESH)
    page.locator(".column", has_text="In progress").get_by_text("Lay the base").click()
    window.press("Release")
    assert daemon.command("task.show", task_id=first)["status"] == "READY"


def test_a_note_is_written_merged_flagged_searched_and_restored(project, daemon, window):
    page = window.page
    window.go("/notes/new")
    page.get_by_label("Path").fill("shared/plan")
    page.get_by_label("Text").fill(TEXT)
    window.press("Preview")
    expect(page.get_by_label("Preview").locator("h1")).to_have_text("Plan")
    window.press("Save")
    assert content_of(daemon) == TEXT
    window.press("Edit")
    page.get_by_label("Text").fill(TEXT.replace("one", "mine"))
    daemon.command("notes.append", path=NOTE, text="theirs\n", commit_message="Append")
    window.press("Save")
    expect(page.locator(".diff ins")).to_have_text("theirs")
    expect(page.get_by_label("Text")).to_have_value(TEXT.replace("one", "mine"))
    window.press("Merge both and save")
    assert content_of(daemon) == TEXT.replace("one", "mine") + "theirs\n"

    project.write("shop/pricing.py", "def postage(cents):\n    return 0\n")
    window.go("/notes?q=mine")
    expect(page.locator("mark")).to_have_text("mine")
    with page.expect_navigation():
        page.get_by_label("Only outdated").check()
    window.press("Plan")
    window.press("It is still true")
    assert daemon.command("notes.show", path=NOTE)["outdated"] == []
    window.press("History")
    window.press("Add shared/plan.md")
    window.press("Restore this version")
    assert content_of(daemon) == TEXT
    assert window.questions == []


def test_typed_text_survives_a_reload_a_stopped_daemon_and_an_ended_session(daemon, open_window):
    base, token = write(daemon, TEXT), new_token(daemon)
    window = open_window().sign_in(daemon, token)
    page, save = window.page, window.page.get_by_role("button", name="Save", exact=True)
    window.go(f"/notes/edit?path={NOTE}")
    page.get_by_label("Text").click()
    page.get_by_label("Text").fill("An hour of typing")
    write(daemon, "Theirs", base)
    page.reload()
    window.shows("the draft that you had not saved")
    assert len(window.questions) == 1

    daemon.stop()
    save.click()
    window.shows("The daemon does not answer")
    daemon.start()
    daemon.configure(f'[http]\nlisten = "{window.url.removeprefix("http://")}"\n')
    assert open_port(daemon) == window.url
    rotated = daemon.command("token.rotate", named=token)["token"]
    save.click()
    window.shows("Your session has ended")
    page.evaluate("localStorage.clear()")  # As signing out does, so the next session has another path.
    window.context.clear_cookies()
    window.page = window.context.new_page()
    window.sign_in(daemon, rotated).page.close()
    window.page = page
    window.press("Save")
    window.shows("changed while you were editing")
    window.press("Save mine over it")
    assert content_of(daemon) == "An hour of typing"
    assert page.evaluate("sessionStorage.length") == 0


def test_the_keyboard_reaches_a_file_s_picture_and_the_theme_is_kept(window):
    page = window.page
    window.go("")
    page.keyboard.press("Tab")
    expect(page.get_by_role("link", name="Skip to the content")).to_be_focused()
    page.keyboard.press("?")
    expect(page.locator("#keys")).to_be_visible()
    page.keyboard.press("Escape")
    for keys in (["g", "b"], ["/", *"postage", "Enter"], ["j", "Enter"]):
        with page.expect_navigation():
            for key in keys:
                page.keyboard.press(key)
    window.shows("Imported by 1 file")
    page.locator(".picture a", has_text="shop/cart.py").click()
    expect(page.locator("h1")).to_have_text("cart.py")
    window.shows("Imports 1 file")

    background = "getComputedStyle(document.body).backgroundColor"
    light = page.evaluate(background)
    page.get_by_label("Switch between light and dark").click()
    window.go("/notes")
    dark = page.evaluate(background)
    page.get_by_label("Switch between light and dark").click()
    assert page.evaluate(background) == light != dark
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(background) == dark


def test_a_teammate_is_let_in_and_shut_out(daemon, window, open_window):
    page = window.page
    window.go("/spaces")
    page.get_by_text("Add a space").click()
    page.get_by_label("Name").fill("legal")
    window.press("Add the space")
    window.press("Make private", page.locator("li", has_text="legal"))
    window.press("Principals")
    page.get_by_text("Add a principal").click()
    page.get_by_label("Name", exact=True).fill("maria")
    window.press("Add the principal")
    page.get_by_label("Write in legal").check()
    window.press("Save the grants")
    page.get_by_label("May read the brains").check()
    window.press("Save")
    window.press("Create a token")
    window.press("Rotate")
    secret = page.locator("#secret").text_content()
    page.reload()
    assert secret not in page.content()

    maria = open_window().sign_in(daemon, secret)
    expect(maria.page.locator(".menu a")).to_have_text(["Overview", "Inbox", "Tasks", "Notes", "Brains", "Claims"])
    maria.go("/notes/new")
    expect(maria.page.get_by_label("Path")).to_have_value("legal/")
    window.press("Revoke")
    maria.press("Overview")
    maria.shows("Token or one-time link")

    window.press("Audit log")
    page.get_by_label("Action").fill("token")
    window.press("Filter")
    expect(page.locator("tbody th")).to_have_text(["token.revoke", "token.rotate", "token.create"])
    window.press("Verify the chain")
    window.shows("is sound")


def test_claims_agents_and_notes_work_without_javascript(daemon, open_window):
    window = open_window(java_script_enabled=False)
    page, window.url = window.page, open_port(daemon)
    page.goto(window.url + daemon.command("pages.link")["path"])
    window.press("Continue")
    window.press("Claims")
    page.get_by_text("Claim something yourself").click()
    page.get_by_label("Key", exact=True).fill("repo:shop/**")
    window.press("Claim")
    assert [claim["holder"] for claim in daemon.command("claim.list", limit=5)["claims"]] == ["owner"]
    window.press("Release")
    window.shows("Nothing is claimed")

    window.press("Agents")
    page.get_by_label("Name").fill("helper")
    page.get_by_label("Worker").fill("ollama")
    for name in ("Add the agent", "Resume", "Disable", "Pause", "helper"):
        window.press(name)
    page.get_by_label("Jobs at once").fill("3")
    window.press("Save")
    overview = daemon.command("agent.list")
    assert [overview["paused"], *(overview["agents"][0][name] for name in ("enabled", "concurrency"))] == [
        True,
        False,
        3,
    ]
    window.press("Remove")

    window.go(f"/notes/new?path={NOTE}")
    page.get_by_label("Text").fill("\nNo script\n")
    window.press("Save")
    assert content_of(daemon) == "\nNo script\n"
    window.press("Sign out")
    window.shows("Token or one-time link")


def test_every_page_fits_a_phone_and_half_a_screen_and_names_its_controls(project, start, open_window):
    write_sources(project.root)
    project.commit()
    daemon = start()
    pages = addresses(fill(daemon))
    window = open_window().sign_in(daemon)
    look = """() => [document.documentElement.scrollWidth, [...document.querySelectorAll('input, select, textarea')]
        .filter((each) => each.type !== 'hidden' && !each.labels.length && !each.ariaLabel).map((each) => each.name)]"""
    hides_a_part = "[...document.querySelectorAll('.scroll, .board')].some((box) => box.scrollWidth > box.clientWidth)"
    for address in pages.values():
        assert window.go(address).ok, address
        for width in (360, 840):
            window.page.set_viewport_size({"width": width, "height": 700})
            assert window.page.evaluate(look) == [width, []], address
            assert not window.page.evaluate(hides_a_part), (address, width)
