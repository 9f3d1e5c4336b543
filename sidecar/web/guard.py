"""What every request must pass before a route sees it (Host, Origin, size, time, rate), and its answer's safe headers.

The Host check defeats DNS rebinding, and the Origin check the scripts of other sites.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import ClientDisconnect, HTTPConnection, Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.routing import BaseRoute, Route, Router
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sidecar.client.socket import MOST_GROWTH
from sidecar.config.settings import HttpSettings, LimitSettings, is_loopback
from sidecar.errors import Forbidden, NotFound, SidecarError
from sidecar.text import clip, printable
from sidecar.web.errors import MCP_PATH, TooLarge, TooSlow, refusal
from sidecar.web.mcp import McpEndpoint
from sidecar.web.site import Site

# How long a request may take to send its body.
BODY_SECONDS = 120
_SAFE_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_log = logging.getLogger(__name__)

_SMALL_BODY = 64 * 1024


class Exchange:
    """Past a bound the app sees the client hang up, whatever it answers is dropped, and `fault` says why."""

    def __init__(self, receive: Receive, send: Send, most_bytes: int, limit_name: str) -> None:
        self._receive = receive
        self._send = send
        self._most_bytes = most_bytes
        self._limit_name = limit_name
        self._received = 0
        self._deadline: float | None = asyncio.get_running_loop().time() + BODY_SECONDS
        self.fault: SidecarError | None = None
        self.is_answered = False

    def check_size(self, size: int) -> None:
        if size > self._most_bytes:
            raise TooLarge(f"The request is over {self._most_bytes:,} bytes ({self._limit_name}); send less at once.")

    async def receive(self) -> Message:
        if self.fault is None:
            try:
                return await self._next_piece()
            except TooLarge as error:
                self.fault = error
            except TimeoutError:
                self.fault = TooSlow(f"The request did not arrive within {BODY_SECONDS} s; send it again.")
        return {"type": "http.disconnect"}

    async def send(self, message: Message) -> None:
        if self.fault is None:
            await self.send_anyway(message)

    async def send_anyway(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            self.is_answered = True
            message.setdefault("headers", [])
            headers = MutableHeaders(scope=message)
            for name, value in _SAFE_HEADERS.items():
                headers.setdefault(name, value)
        await self._send(message)

    async def _next_piece(self) -> Message:
        async with asyncio.timeout_at(self._deadline):
            message = await self._receive()
        if not message.get("more_body"):
            self._deadline = None
        self._received += len(message.get("body", b""))
        self.check_size(self._received)
        return message


class RequestGuard:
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
            self._site.rate_limits.admit(request)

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


def own_routes(mcp: McpEndpoint, is_well: Callable[[], Awaitable[bool]]) -> list[BaseRoute]:
    async def health(_: Request) -> Response:
        return JSONResponse({"status": "ok"}) if await is_well() else JSONResponse({"status": "degraded"}, 503)

    async def to_the_pages(_: Request) -> Response:
        return RedirectResponse("/admin")

    return [Route(MCP_PATH, mcp), Route("/health", health), Route("/", to_the_pages)]


def guarded(
    routes: Sequence[BaseRoute], site: Site, http: HttpSettings, limits: Callable[[], LimitSettings]
) -> ASGIApp:
    async def nothing_there(scope: Scope, receive: Receive, _: Send) -> None:
        site.rate_limits.admit(Request(scope, receive))
        raise NotFound(f"There is nothing at this address; MCP is at {MCP_PATH}, and the pages at /admin.")

    return RequestGuard(Router(routes, redirect_slashes=False, default=nothing_there), site, http, limits)
