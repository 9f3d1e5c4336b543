"""Walks every route that the daemon serves. A new one is closed to strangers unless it is listed here."""

import re
from contextlib import closing

import pytest

from sidecar.web import app as web_app
from tests.support.pages import visitor
from tests.support.web import new_token

# OAuth's endpoints are open, and refuse a request that names no client.
OPEN = {
    "GET /": 307,
    "GET /health": 200,
    "GET /admin/sign-in": 200,
    "GET /admin/static/x/x": 404,
    "GET /.well-known/oauth-protected-resource/mcp": 200,
    "GET /.well-known/oauth-protected-resource": 200,
    "GET /.well-known/oauth-authorization-server": 200,
    "POST /register": 400,
    "GET /authorize": 400,
    "POST /token": 401,
    "POST /revoke": 401,
}
FOR_ANY_SESSION = {"GET /admin", "GET /admin/session", "GET /admin/x", "POST /admin/sign-out", "POST /admin/sign-in"}
NO_LIMITS = "[limits]\nhttp_calls_a_minute = 100000\nfailed_sign_ins = 100000\n"


@pytest.fixture(autouse=True)
def routes(monkeypatch):
    """Each method and path, such as `GET /admin/tasks/x`, once the port is open."""
    found = []
    guarded = web_app.guarded

    def noting(served_routes, *others):
        for route in served_routes:
            methods = sorted((route.methods or {"GET", "POST", "DELETE"}) - {"HEAD"})
            found.extend(f"{method} {re.sub('{.*?}', 'x', route.path)}" for method in methods)
        return guarded(served_routes, *others)

    monkeypatch.setattr(web_app, "guarded", noting)
    return found


def walk(http, routes, *, data=None, **options):
    def ask(method, path):
        form = {"unused": "1", **(data or {})} if method == "POST" else None
        return http.request(method, path, data=form, follow_redirects=False, **options)

    assert len(routes) > 20
    return {route: ask(*route.split()) for route in routes}


def statuses(answers):
    return {route: answer.status_code for route, answer in answers.items()}


def changes(served):
    records = served.daemon.command("audit.list", wanted={"outcome": "ok"}, limit=1000)
    return [record["number"] for record in records if record["action"] != "sign_in"]


def test_without_credentials_every_route_is_closed_but_the_few_that_are_meant_to_be_open(served, routes):
    served.configure(NO_LIMITS)
    before = changes(served)
    answers = walk(served.http(), routes)
    closed = {route: 303 if route.startswith("GET /admin") else 401 for route in routes}
    assert statuses(answers) == closed | OPEN
    for answer in answers.values():
        assert answer.status_code != 303 or answer.headers["location"].startswith("/admin/sign-in?")
        assert "default-src 'none'" in answer.headers["content-security-policy"]
        assert "unsafe" not in answer.headers["content-security-policy"]
    assert changes(served) == before


def test_with_too_few_rights_or_no_csrf_token_every_page_refuses(served, routes):
    served.configure(NO_LIMITS)
    token = new_token(served.daemon, "nobody", "EDITOR", spaces=())
    pages = [route for route in routes if " /admin" in route and route not in OPEN]
    forms = [route for route in pages if route.startswith("POST") and route != "POST /admin/sign-in"]
    guarded = [route for route in pages if route not in FOR_ANY_SESSION]
    before = changes(served)
    with closing(visitor(served.daemon, token)) as nobody, closing(visitor(served.daemon)) as owner:
        assert statuses(walk(nobody, guarded, data={"csrf": nobody.csrf})) == dict.fromkeys(guarded, 403)
        assert statuses(walk(owner, forms, data={"csrf": nobody.csrf})) == dict.fromkeys(forms, 403)
        # Neither credential stands in for the other.
        assert owner.post("/mcp").status_code == 401
        assert served.http(served.token).get("/admin/notes").status_code == 303
    assert changes(served) == before


def test_a_foreign_origin_or_host_is_refused_everywhere_even_with_the_owners_credentials(served, routes):
    bearer = {"Authorization": f"Bearer {new_token(served.daemon, 'chief', 'ADMIN', spaces=())}"}
    with closing(visitor(served.daemon)) as owner:
        for foreign in ({"Origin": "https://elsewhere.example"}, {"Host": "elsewhere.example"}):
            answers = walk(owner, routes, data={"csrf": owner.csrf}, headers=bearer | foreign)
            assert statuses(answers) == dict.fromkeys(routes, 403)
            assert all("elsewhere.example" in answer.text for answer in answers.values())


def test_the_limits_on_size_and_rate_hold_everywhere(served, routes):
    served.configure("[limits]\nmessage_bytes = 5000\nnote_bytes = 1\n")
    http = served.http()
    large = {route: http.request(*route.split(), content=b"x" * 70_000) for route in routes}
    assert statuses(large) == dict.fromkeys(routes, 413)

    served.configure("[limits]\nhttp_calls_a_minute = 1\n")
    http.get("/health")
    assert statuses(walk(http, routes)) == dict.fromkeys(routes, 429)
