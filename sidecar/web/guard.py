"""What every request must pass before any route sees it: its Host, its Origin, its size and its rate.

The Host check defeats DNS rebinding, and the Origin check the scripts of other sites.
"""

import logging
from collections.abc import Callable
from contextlib import suppress
from urllib.parse import urlsplit

from starlette.middleware.cors import CORSMiddleware
from starlette.requests import ClientDisconnect, HTTPConnection
from starlette.types import ASGIApp, Receive, Scope, Send

from sidecar.client.sizes import MOST_GROWTH
from sidecar.config.http import HttpSettings, is_loopback
from sidecar.config.settings import LimitSettings
from sidecar.errors import Forbidden, SidecarError
from sidecar.text import clip, printable
from sidecar.web.exchange import Exchange
from sidecar.web.refusals import MCP_PATH, refusal
from sidecar.web.site import Site

_log = logging.getLogger(__name__)

_SMALL_BODY = 64 * 1024


class Guard:
    def __init__(self, app: ASGIApp, site: Site, http: HttpSettings, limits: Callable[[], LimitSettings]) -> None:
        self._app = app
        self._site = site
        self._limits = limits
        self._allowed_origins = http.allowed_origins
        self._hosts = {urlsplit(url).hostname for url in (site.url, site.local_url)}
        self._for_other_sites = CORSMiddleware(
            self._route,
            allow_origins=http.allowed_origins,
            allow_methods=("GET", "POST", "DELETE"),
            allow_headers=("*",),
            expose_headers=("Mcp-Session-Id", "WWW-Authenticate", "Retry-After"),
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_invited = HTTPConnection(scope).headers.get("origin") in self._allowed_origins
        app = self._for_other_sites if is_invited and not _is_a_page(scope["path"]) else self._route
        await app(scope, receive, send)

    async def _route(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, path = HTTPConnection(scope), scope["path"]
        exchange = Exchange(receive, send, *self._body_limit(path))
        failure = None
        try:
            self._check(request, path)
            exchange.check_size(int(request.headers.get("content-length", 0)))
            with suppress(ClientDisconnect):
                await self._app(scope, exchange.receive, exchange.send)
        except SidecarError as error:
            failure = error
        except Exception:
            _log.exception("Unexpected failure in a request for %s", _shown(path))
            failure = SidecarError("The request failed unexpectedly; `sidecar logs` has the details.")
        if (failure := exchange.fault or failure) and not exchange.is_answered:
            await refusal(failure, path)(scope, receive, exchange.send_anyway)

    def _check(self, request: HTTPConnection, path: str) -> None:
        host, origin = request.headers.get("host", "").lower(), request.headers.get("origin")
        name = _name_in(host)
        if name not in self._hosts and not is_loopback(name):
            raise Forbidden(f"Sidecar does not answer to the host `{_shown(host)}`; set `http.public_url` to use it.")
        # Over the loopback any port may lead here, as through a tunnel, but only a page of that same port may call.
        own = (self._site.url, f"http://{host}" if is_loopback(name) else self._site.local_url)
        if origin is not None and origin not in (own if _is_a_page(path) else (*own, *self._allowed_origins)):
            raise Forbidden(f"Scripts of `{_shown(origin)}` may not call this; see `http.allowed_origins`.")
        if path != MCP_PATH and not _is_a_page(path):
            self._site.door.admit(request)

    def _body_limit(self, path: str) -> tuple[int, str]:
        """What text within a limit may grow to on its way. The limit itself is checked once it is decoded."""
        if path == MCP_PATH:
            return MOST_GROWTH * self._limits().message_bytes, "a message that holds `limits.message_bytes`"
        if _is_a_page(path):
            return MOST_GROWTH * self._limits().note_bytes + _SMALL_BODY, "a form that holds `limits.note_bytes`"
        return _SMALL_BODY, "the most that this address takes"


def _is_a_page(path: str) -> bool:
    return path == "/admin" or path.startswith("/admin/")


def _name_in(host: str) -> str:
    with suppress(ValueError):
        parts = urlsplit(f"//{host}")
        if parts.netloc == host and "@" not in host and parts.port != 0:
            return parts.hostname or ""
    return ""


def _shown(text: str) -> str:
    return clip(printable(text), 100)
