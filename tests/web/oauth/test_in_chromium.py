import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support.oauth import App, query_of
from tests.support.web import HttpMcpClient, rpc

HOSTILE = "<script>alert(1)</script><img src=x onerror=alert(2)>\"'"


class ClientSite(BaseHTTPRequestHandler):
    """Its callback sends the browser on to yet another site, as real ones do."""

    def do_GET(self):
        is_callback = self.path.startswith("/callback")
        self.send_response(302 if is_callback else 200)
        self.send_header("Location", f"http://127.0.0.1:{self.server.server_port}/done?{self.path.partition('?')[2]}")
        self.send_header("Content-Type", "text/html")
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def site():
    with ThreadingHTTPServer(("127.0.0.1", 0), ClientSite) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield f"http://localhost:{server.server_port}"
        server.shutdown()


def come_from(site, page, address):
    page.goto(site)
    with page.expect_navigation():
        page.evaluate("(address) => { location = address }", address)


def answer(page, button):
    page.get_by_role("button", name=button).click()
    page.wait_for_url(lambda address: "/done?" in address)
    return query_of(page.url)


def test_a_person_signs_in_allows_edits_and_revokes_a_client_whose_name_stays_text(site, served, open_window):
    app, window = App(served.http(), HOSTILE, f"{site}/callback"), open_window(viewport={"width": 380, "height": 800})
    page, window.url = window.page, served.url

    def shows_safely(text):
        window.shows(text)
        window.shows(HOSTILE)
        assert page.locator("main script, main img[src=x]").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    come_from(site, page, app.address(state=HOSTILE))
    page.get_by_label("Token or one-time link").fill(served.url + served.daemon.command("pages.link")["path"])
    window.press("Sign in")
    shows_safely(f"{site}/callback")
    assert answer(page, "Deny") == {"error": "access_denied", "state": HOSTILE, "iss": served.url}
    window.go("/oauth-clients")
    shows_safely("Registered, but never allowed")

    come_from(site, page, app.address())
    window.press("Allow")
    shows_safely("choose at least one")
    page.get_by_label("team").select_option("Read and propose")
    page.get_by_label("code index").check()
    http = served.http(app.redeem(answer(page, "Allow")["code"]).json()["access_token"])
    client = HttpMcpClient(http)
    assert client.call("list_spaces").json == {"spaces": ["team"]}
    assert "class Cart" in client.get_brain("cart.py")

    window.go("/oauth-clients")
    shows_safely("team: read")
    window.press(HOSTILE)
    page.get_by_label("shared").select_option("Read and write")
    page.get_by_label("code index").uncheck()
    window.press("Save")
    shows_safely("Saved.")
    assert client.call("list_spaces").json == {"spaces": ["shared", "team"]}
    assert client.call("get_brain", paths=["cart.py"]).failed

    window.press("Revoke")
    shows_safely("Disconnected")
    assert len(window.questions) == 1
    assert http.post("/mcp", json=rpc()).status_code == 401
    window.press(HOSTILE)
    window.press("Forget")
    window.shows("No client has been allowed yet")


def test_a_client_with_a_document_is_shown_with_both_its_hosts(described, site, served, open_window):
    described.changes = {"client_name": HOSTILE, "redirect_uris": [f"{site}/callback"]}
    app, window = App(served.http(), redirect_uri=f"{site}/callback"), open_window().sign_in(served.daemon)
    app.id, page = described.url, window.page
    page.goto(app.address())
    assert page.locator("#described-by").inner_text() == described.origin.removeprefix("https://")
    window.shows(f"at {site}/callback")
    window.shows("it does not prove which one asks")
    page.get_by_label("team").select_option("Read and propose")
    page.reload()
    assert app.redeem(answer(page, "Allow")["code"]).status_code == 200

    window.go("/oauth-clients")
    window.press(HOSTILE)
    window.shows(described.url)
    window.press("Forget")
    window.shows("No client has been allowed yet")
    assert page.evaluate("sessionStorage.length") == 0
