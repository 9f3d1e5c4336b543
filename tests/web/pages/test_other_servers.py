"""A second server on the loopback, which the signed-in browser visits."""

import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest

from tests.support.pages import Visitor
from tests.support.web import new_token, open_port


class Recorder(BaseHTTPRequestHandler):
    """Its query names a `cookie` to set, an address to go `to`, or a `link` to show."""

    def do_GET(self):
        self.server.received.append(self.headers)
        query = dict(parse_qsl(urlsplit(self.path).query))
        self.send_response(302 if "to" in query else 200)
        self.send_header("Content-Type", "text/html")
        self.send_header("Referrer-Policy", "unsafe-url")
        self.send_header("Location", query.get("to", ""))
        self.send_header("Set-Cookie", query.get("cookie", "own=1; Path=/"))
        self.end_headers()
        self.wfile.write(f'<a href="{query.get("link")}">Go</a>'.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def other():
    with ThreadingHTTPServer(("127.0.0.1", 0), Recorder) as server:
        server.received, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


def visit_other(window, other, **query):
    window.page.goto(f"{other.url}/?{urlencode(query)}", wait_until="commit")


def test_it_gets_nothing_that_signs_in_while_plain_addresses_still_work(daemon, open_window, other):
    daemon.command(
        "notes.write", path="shared/a.md", content=f"[Elsewhere]({other.url}/admin/)\n", commit_message="Link"
    )
    window = open_window().sign_in(daemon)
    page, [cookie] = window.page, window.context.cookies()
    window.go("/notes/view?path=shared/a.md")
    window.press("Elsewhere")
    for host in ("127.0.0.1", "localhost"):
        for path in ("/", "/admin", "/admin/", "/admin/tasks", "/admin/~", "/admin/sign-in"):
            page.goto(f"http://{host}:{other.server_port}{path}")
    visit_other(window, other, to=f"{window.url}/admin/tasks?q=a#b")
    page.wait_for_url(f"{window.home}/tasks?q=a#b")
    for link in (f"{window.url}/admin/inbox", f"{window.home}/inbox", f"{window.url}/admin/~{'0' * 32}/inbox"):
        visit_other(window, other, link=link)
        page.get_by_role("link").click()
        window.shows("Audit log")
        assert page.url == f"{window.home}/inbox"
    page.goto(f"{other.url}/admin/")

    received = "".join(map(str, other.received))
    assert "own=1" in received
    assert cookie["value"] not in received
    assert cookie["path"] not in received
    for headers in other.received:
        with Visitor(window.url, headers={"Cookie": headers.get("Cookie", "")}) as replaying:
            assert replaying.get("/admin/session").url.path == "/admin/sign-in"


@pytest.mark.parametrize("has_script", [True, False])
def test_it_cannot_plant_a_session_of_its_own(daemon, open_window, other, has_script):
    window = open_window(java_script_enabled=has_script)
    page, window.url = window.page, open_port(daemon)
    page.goto(window.url + daemon.command("pages.link")["path"], wait_until="commit")
    if not has_script:
        window.press("Continue")
    window.shows("Audit log")
    home = window.home
    with Visitor(window.url) as stranger:
        planted = list(stranger.sign_in(daemon, new_token(daemon, "stranger")).cookies.jar)
    assert len(planted) == 2
    for cookie in planted:
        for path in (cookie.path, "/"):
            visit_other(window, other, cookie=f"{cookie.name}={cookie.value}; Path={path}")
        visit_other(window, other, link=f"{window.url}{cookie.path}/claims")
        page.get_by_role("link").click()
        page.wait_for_url(f"{home}/claims" if has_script else re.compile("/sign-in"))
        if has_script:
            visit_other(window, other, to=f"{window.url}{cookie.path}/tasks")
            page.wait_for_url(f"{home}/tasks")
    page.goto(f"{home}/session")
    assert '"name":"owner"' in page.content()
