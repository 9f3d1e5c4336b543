import json
import re
import time

import pytest
from typer.testing import CliRunner

from sidecar.access.browser_sessions import LINK_SECONDS, SESSION_SECONDS, BrowserSessions
from tests.support.command_line import app
from tests.support.pages import Visitor, text_of
from tests.support.project import ON_WINDOWS, wait_until
from tests.support.web import new_token, open_port
from tests.support.windows import is_private


@pytest.fixture
def stranger(daemon):
    with Visitor(open_port(daemon)) as visitor:
        yield visitor


@pytest.fixture
def clock(monkeypatch):
    """The seconds by which the sessions' clock is ahead. Ask for it before the daemon."""
    ahead, open_sessions = [0], BrowserSessions.open

    def open_with_this_clock(sessions):
        sessions.now = lambda: time.time() + ahead[0]
        open_sessions(sessions)

    monkeypatch.setattr(BrowserSessions, "open", open_with_this_clock)
    return ahead


def is_signed_in(visitor):
    return visitor.get("/admin/session", follow_redirects=False).status_code == 200


def new_code(daemon):
    return daemon.command("pages.link")["path"].partition("code=")[2]


def test_a_link_survives_being_fetched_works_once_and_expires_as_does_its_session(clock, daemon, stranger):
    code, late = new_code(daemon), new_code(daemon)
    assert "works once" in stranger.read("/sign-in", code=code)
    assert "Overview" in text_of(stranger.post("/admin/sign-in", data={"token": f"http://x/admin/sign-in?code={code}"}))
    with Visitor(stranger.base_url) as second:
        assert "used already" in text_of(second.post("/admin/sign-in", data={"code": code}), 401)
        clock[0] = LINK_SECONDS + 1
        assert "has expired" in text_of(second.post("/admin/sign-in", data={"code": late}), 401)
    assert is_signed_in(stranger)
    clock[0] = SESSION_SECONDS + 1
    assert not is_signed_in(stranger)


def test_signing_in_returns_to_the_page_that_was_asked_for_and_never_elsewhere(daemon, stranger):
    token = new_token(daemon)
    asked = stranger.get("/admin/notes?q=a%26b&space=shared")
    assert asked.url.path == "/admin/sign-in"
    returned = stranger.post("/admin/sign-in", data={"token": f" {token}\r\n", "next": asked.url.params["next"]})
    assert re.fullmatch(rb"/admin/~\w{32}/notes\?q=a%26b&space=shared", returned.url.raw_path)
    assert stranger.get("/admin/sign-in?next=//example.com", follow_redirects=False).headers["location"] == "/admin"
    assert stranger.get("/admin/tasks/").url.path == "/admin/tasks"
    cookie = returned.history[0].headers["set-cookie"].lower()
    assert all(part in cookie for part in ("httponly", "samesite=lax", "path=/admin"))
    assert "secure" not in cookie


def test_behind_https_the_cookie_is_secure(daemon):
    daemon.configure('[http]\npublic_url = "https://brain.example.com:8443"\n')
    with Visitor(open_port(daemon), headers={"Host": "brain.example.com"}) as visitor:
        answer = visitor.post("/admin/sign-in", data={"code": new_code(daemon)}, follow_redirects=False)
    assert "Secure" in answer.headers["set-cookie"]


def test_wrong_tokens_are_throttled_and_not_shown_again_while_a_good_one_still_works(daemon, stranger):
    wrong = "sidecar_00000000_" + "0" * 48
    answers = [stranger.post("/admin/sign-in", data={"token": wrong}) for _ in range(11)]
    assert [answer.status_code for answer in answers] == [401] * 10 + [429]
    assert not any(wrong in answer.text for answer in answers)
    assert is_signed_in(stranger.sign_in(daemon, new_token(daemon)))


def test_a_session_ends_with_its_token_its_principal_or_a_sign_out(daemon, visit, owner):
    tokens = {name: new_token(daemon, name) for name in ("revoked", "rotated", "disabled", "leaves", "stays")}
    visitors = {name: visit(token) for name, token in tokens.items()}
    daemon.command("token.revoke", named=tokens["revoked"])
    daemon.command("token.rotate", named=tokens["rotated"])
    daemon.command("principal.change", name="disabled", enabled=False)
    daemon.command("principal.change", name="disabled", enabled=True)
    kept_cookies = dict(visitors["leaves"].cookies)
    visitors["leaves"].submit("/sign-out")
    visitors["leaves"].cookies.update(kept_cookies)
    assert [name for name, visitor in visitors.items() if is_signed_in(visitor)] == ["stays"]
    assert "sign_out leaves via web" in owner.read("/audit")


def test_a_session_outlives_the_daemon_and_is_stored_only_as_a_hash(project, daemon, owner):
    file = project.location.state / "sessions.json"
    [secret] = set(owner.cookies.values())
    assert secret not in file.read_text()
    assert is_private(file)
    daemon.restart()
    owner.base_url = open_port(daemon)
    assert is_signed_in(owner)
    first_format = json.dumps(json.loads(file.read_text())["sessions"])
    for content in (first_format, "[1, 2"):
        file.write_text(content)
        daemon.restart()
        owner.base_url = open_port(daemon)
        assert not is_signed_in(owner)


@pytest.mark.parametrize(
    ("headers", "holds_at_plain_addresses"),
    [({}, True), ({"Sec-Fetch-Site": "same-origin"}, False), ({"Upgrade-Insecure-Requests": "1"}, False)],
)
def test_a_cookie_jar_sends_another_port_nothing(daemon, headers, holds_at_plain_addresses):
    with Visitor(open_port(daemon), headers=headers) as visitor:
        home = visitor.post("/admin/sign-in", data={"code": new_code(daemon)})
        assert "Overview" in text_of(home)
        assert not re.search(r'(href|src|action)="/admin(?!/~)', home.text)
        assert is_signed_in(visitor) == holds_at_plain_addresses
        for path in ("/", "/admin/", "/admin/tasks", "/admin/~"):
            assert "cookie" not in visitor.build_request("GET", visitor.base_url.copy_with(port=1, path=path)).headers


def test_a_jar_that_ignores_ports_keeps_no_secret_for_plain_addresses(daemon, stranger):
    answer = stranger.post("/admin/sign-in", data={"code": new_code(daemon)}, follow_redirects=False)
    last = [each for each in answer.headers.get_list("set-cookie") if "Path=/admin;" in each][-1]
    stranger.cookies.clear()
    assert stranger.get("/admin/session", headers={"Cookie": last.split(";")[0]}).url.path == "/admin/sign-in"


def test_a_link_cannot_choose_the_path_of_a_new_session(daemon, stranger):
    known = "/admin/~" + "a" * 32
    for address, following in ((known, "/admin"), ("/admin", known), (known, f"{known}/~{'a' * 32}")):
        form = {"code": new_code(daemon), "next": following}
        answer = stranger.post(f"{address}/sign-in", data=form, follow_redirects=False)
        assert not answer.headers["location"].startswith(known)
        assert known not in answer.headers["set-cookie"]


def test_two_repositories_share_a_cookie_jar_but_not_a_session(make_project, start, daemon, owner):
    first, other = owner.base_url, start(make_project("other"))
    owner.base_url = open_port(other)
    assert not is_signed_in(owner)
    owner.sign_in(other).submit("/sign-out")
    owner.base_url = first
    assert is_signed_in(owner)


def test_a_form_without_this_session_s_token_changes_nothing_and_hands_its_text_back(daemon, visit, owner, stranger):
    form = {"path": "shared/a.md", "content": "\r\nA long text"}
    attempts = [(owner, "", 403), (owner, visit().csrf, 403), (owner, "é", 403), (stranger, owner.csrf, 401)]
    for visitor, csrf, status in attempts:
        answer = visitor.post("/admin/notes/new", data={**form, "csrf": csrf})
        assert answer.status_code == status
        assert re.search(r'name="path" value="shared/a.md".*>\n\nA long text</textarea>', answer.text, re.DOTALL)
    assert daemon.command("notes.list") == []


def test_ui_prints_a_link_that_signs_in_and_hands_it_to_the_browser(project, daemon, stranger, tmp_path, monkeypatch):
    def ui(*arguments):
        result = CliRunner().invoke(app, ["ui", "--root", str(project.root), *arguments])
        assert result.exit_code == 0, result.output
        return result.stdout.strip()

    browser, opened = tmp_path / "browser.cmd", tmp_path / "opened"
    browser.write_text(f"@echo %*>> {opened}\n" if ON_WINDOWS else f'#!/bin/sh\necho "$1" >> {opened}\n')
    browser.chmod(0o700)
    monkeypatch.setenv("BROWSER", str(browser))
    for link in (json.loads(ui("--json"))["url"], ui("--no-open")):
        assert link.startswith(f"{open_port(daemon)}/admin/sign-in?code=")
        stranger.cookies.clear()
        assert "Overview" in text_of(stranger.post("/admin/sign-in", data={"token": link}))
    link = ui()
    assert wait_until(lambda: opened.exists() and opened.read_text().split()) == [link]
    assert link.partition("code=")[2] not in project.log()
    assert ui("--sign-out") == "Ended 2 sessions."
    assert not is_signed_in(stranger)
    assert stranger.post("/admin/sign-in", data={"token": link}).status_code == 401
