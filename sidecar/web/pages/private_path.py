"""Serves every page a second time below `/admin/~KEY`, where KEY is a secret of one browser.

Browsers send a cookie to every port of a host, but only to its path. So the session's cookie has this path, which
another server cannot guess. Handlers and templates know only plain addresses: the key is taken out of a request here,
and put into the answer. No answer names a key that its request did not, except the one that begins a session.
"""

import re
import secrets

from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Match, Route
from starlette.types import Scope

from sidecar.web.pages.urls import HOME

_IN_SCOPE = "sidecar.browser_key"
_KEY = re.compile("[0-9a-f]{32}")
_START = rf"{HOME}(?:/~({_KEY.pattern}))?(?![^/?#\"])"
_ADDRESS = re.compile(f"^{_START}")
# People's text cannot match, since its quotes are escaped.
_ATTRIBUTE = re.compile(rf'( (?:href|src|action|data-source)="){_START}')


class PageRoute(Route):
    """Matches its path with or without a key."""

    def matches(self, scope: Scope) -> tuple[Match, Scope]:
        start = _ADDRESS.match(scope["path"])
        if not (start and start[1]):
            return super().matches(scope)
        raw_path = _ADDRESS.sub(HOME, scope["raw_path"].decode("latin-1")).encode("latin-1")
        plain = {"path": HOME + scope["path"][start.end() :], "raw_path": raw_path, _IN_SCOPE: start[1]}
        match, found = super().matches({**scope, **plain})
        return match, {**found, **plain}


def key_of(request: Request) -> str:
    return str(request.scope.get(_IN_SCOPE, ""))


def path_of(key: str) -> str:
    return f"{HOME}/~{key}"


def choose_key(request: Request, offered: str) -> None:
    """For a new session: the key that the browser's script offers, or a new one.

    Never the key in the address, since whoever linked there knows it.
    """
    request.scope[_IN_SCOPE] = offered if _KEY.fullmatch(offered) else secrets.token_hex(16)


def with_key(request: Request, response: Response) -> Response:
    """Puts the request's key into the answer's redirect, links and forms."""
    if not (key := key_of(request)):
        return response
    if "location" in response.headers:
        response.headers["location"] = _ADDRESS.sub(path_of(key), response.headers["location"])
    if isinstance(response, HTMLResponse):
        response.body = _ATTRIBUTE.sub(rf"\1{path_of(key)}", bytes(response.body).decode()).encode()
        response.headers["content-length"] = str(len(response.body))
    return response
