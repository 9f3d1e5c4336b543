"""The session's cookies, and the CSRF token that goes with them. No other port of the host gets or can set either."""

import hmac
from urllib.parse import urlsplit

from starlette.requests import Request
from starlette.responses import Response

from sidecar.access.browser_sessions import SESSION_SECONDS
from sidecar.access.names import digest_of
from sidecar.web.pages.private_path import key_of, path_of
from sidecar.web.pages.urls import HOME
from sidecar.web.site import Site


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
