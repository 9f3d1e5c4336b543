"""Streamable HTTP at `/mcp`: the socket's server and checks, for whoever shows a bearer token with each request.

A client that sends `initialize` gets a session. Any other request without one, in either protocol era, stands alone.
"""

import asyncio
import json
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, closing, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from mcp.server.streamable_http import MCP_SESSION_ID_HEADER
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.shared.inbound import MCP_PROTOCOL_VERSION_HEADER
from mcp_types.version import MODERN_PROTOCOL_VERSIONS
from starlette.requests import Request
from starlette.types import Message, Receive, Scope, Send

from sidecar.access.actors import Actor
from sidecar.client.sizes import check_message_size
from sidecar.config.settings import LimitSettings
from sidecar.errors import Unauthorized
from sidecar.tools.catalog import Catalog
from sidecar.tools.server import SESSION_KEY, McpServer
from sidecar.tools.session import Session
from sidecar.tools.tool import Caller
from sidecar.web.mcp_sessions import McpSessions
from sidecar.web.refusals import MCP_PATH, TooLarge, refusal
from sidecar.web.site import Site

# Gives the actor of a request's bearer token, or raises `Unauthorized`.
Authenticate = Callable[[Request, str], Awaitable[Actor]]

# `limits.message_bytes` is applied before the SDK sees a request.
_NO_LIMIT = 2**62


class McpEndpoint:
    """An ASGI app, good within `running`. Its callers see the worktree `root`."""

    def __init__(
        self, catalog: Catalog, root: Path, site: Site, authenticate: Authenticate, limits: Callable[[], LimitSettings]
    ) -> None:
        self._limits = limits
        self._catalog = catalog
        self._root = root
        self._site = site
        self._authenticate = authenticate
        server = McpServer(catalog)
        self._alone = StreamableHTTPSessionManager(server.sdk, stateless=True, max_request_body_size=_NO_LIMIT)
        self.sessions = McpSessions(server)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with self._alone.run():
            try:
                yield
            finally:
                await self.sessions.close()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        try:
            actor = await self._actor(request)
        except Unauthorized as error:
            await self._challenge(request, error, send)
            return
        body = await request.body()
        if len(body) > (limit := self._limits().message_bytes):
            await asyncio.to_thread(check_message_size, body, limit, TooLarge)
        if key := request.headers.get(MCP_SESSION_ID_HEADER):
            await self.sessions.find(key, actor).handle_request(scope, _replaying(body, receive), send)
            return
        asked = ",".join(request.query_params.getlist("toolsets")).replace(",", " ").split()
        session_for = partial(self._session, actor, self._catalog.toolsets(asked))
        is_stateless = request.headers.get(MCP_PROTOCOL_VERSION_HEADER) in MODERN_PROTOCOL_VERSIONS
        if request.method == "POST" and not is_stateless and _initializes(body):
            await self.sessions.initialize(actor, session_for, scope, _replaying(body, receive), send)
        else:
            await self._serve_alone(session_for(actor.token_id or ""), scope, _replaying(body, receive), send)

    async def _actor(self, request: Request) -> Actor:
        scheme, _, secret = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not secret.strip():
            self._site.door.admit(request)
            raise Unauthorized("This needs `Authorization: Bearer` with a token from `sidecar token create`, or OAuth.")
        actor = await self._authenticate(request, secret.strip())
        self._site.door.admit(request, actor)
        return actor

    async def _challenge(self, request: Request, error: Unauthorized, send: Send) -> None:
        response = refusal(error, MCP_PATH)
        fault = 'error="invalid_token", ' if "authorization" in request.headers else ""
        metadata = f"{self._site.url}/.well-known/oauth-protected-resource{MCP_PATH}"
        response.headers["WWW-Authenticate"] = f'Bearer {fault}resource_metadata="{metadata}"'
        await response(request.scope, request.receive, send)

    def _session(self, actor: Actor, toolsets: frozenset[str], holder: str) -> Session:
        async def identify(_: str | None) -> Caller:
            return Caller(self._root, toolsets, actor=replace(actor, holder=holder))

        return Session(self._catalog, identify, actor)

    async def _serve_alone(self, session: Session, scope: Scope, receive: Receive, send: Send) -> None:
        with closing(session):
            notifying = asyncio.create_task(session.notify_changes())
            try:
                await self._alone.handle_request({**scope, SESSION_KEY: session}, receive, send)
            finally:
                notifying.cancel()


def _initializes(body: bytes) -> bool:
    with suppress(ValueError, AttributeError, RecursionError):
        return b"initialize" in body and json.loads(body).get("method") == "initialize"
    return False


def _replaying(body: bytes, receive: Receive) -> Receive:
    """Gives a body that has been read already, and then whatever the client does next."""
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay
