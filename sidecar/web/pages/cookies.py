"""The session's cookies and CSRF token. They hold below `/admin/~KEY`, so no other port of the host gets or sets them.

Browsers send a cookie to every port of a host, but only to its path. So the session's cookie has this path, which
another server cannot guess. Handlers and templates know only plain addresses: the key is taken out of a request here,
and put into the answer. No answer names a key that its request did not, except the one that begins a session.
"""

import hmac
import re
import secrets
from urllib.parse import urlsplit

from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Match, Route
from starlette.types import Scope

from sidecar.access.browser_sessions import SESSION_SECONDS
from sidecar.access.names import digest_of
from sidecar.web.pages.urls import HOME
from sidecar.web.site import Site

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


class SessionCookie:
    """A browser's cookie holds below its private path. A script's also holds at plain addresses, for this port alone.

    The name comes from `identity` and the key, so that daemons stand side by side and nobody else can shadow it.
    """

    def __init__(self, site: Site, identity: str) -> None:
        self._identity = identity
        self._https_host = urlsplit(site.url).hostname if site.url.startswith("https://") else None

    def secret_in(self, request: Request) -> str:
        """A browser that another site sent here has none, since that site may have set the cookie too."""
        key = key_of(request)
        if _is_a_browser(request) and (not key or request.headers.get("sec-fetch-site") in ("same-site", "cross-site")):
            return ""
        return request.cookies.get(self._name(key), "")

    def put(self, request: Request, response: Response, secret: str) -> Response:
        """No `secret` takes the cookies away."""
        is_https = request.url.hostname == self._https_host  # Some proxies pass the host on without its port.
        common = f"Max-Age={SESSION_SECONDS if secret else 0}; HttpOnly; SameSite=lax{'; Secure' if is_https else ''}"
        cookies = [f"{self._name(key)}={secret}; Path={path_of(key)}"] if (key := key_of(request)) else []
        if not _is_a_browser(request):
            # A jar that knows RFC 2965's `Port`, as Python's does, keeps the first for this port and refuses the
            # second. Any other would send the first to every port, and overwrites it with the second.
            cookies += [f"{self._name('')}={secret}; Path={HOME}; Port", f"{self._name('')}=none; Path={HOME}; Port=0"]
        for cookie in cookies:
            response.headers.append("Set-Cookie", f"{cookie}; {common}")
        return response

    def _name(self, key: str) -> str:
        return f"sidecar_{digest_of(self._identity + key)[:24]}"


def csrf_of(secret: str) -> str:
    return hmac.new(secret.encode(errors="replace"), b"csrf", "sha256").hexdigest()


def _is_a_browser(request: Request) -> bool:
    """No page can keep a browser from sending the first to the loopback or over HTTPS, or the second elsewhere."""
    return "sec-fetch-site" in request.headers or "upgrade-insecure-requests" in request.headers
