"""Streamable HTTP at `/mcp`: the socket's server and checks, for whoever shows a bearer token with each request.

A client that sends `initialize` gets a session, which belongs to the credential that opened it and is a holder. Any
other request without one, in either protocol era, stands alone.

A session ends with its token, at its client's word, after an idle hour, or when its principal has too many newer ones.
"""

import asyncio
import json
import logging
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, closing, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import anyio
from mcp.server.streamable_http import MCP_SESSION_ID_HEADER, StreamableHTTPServerTransport
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.shared.inbound import MCP_PROTOCOL_VERSION_HEADER
from mcp_types.version import MODERN_PROTOCOL_VERSIONS
from starlette.requests import Request
from starlette.types import Message, Receive, Scope, Send

from sidecar.api.actors import Actor
from sidecar.client.socket import check_message_size
from sidecar.config.settings import LimitSettings
from sidecar.errors import NotFound, Unauthorized
from sidecar.executors import Executor
from sidecar.mcp.catalog import Catalog
from sidecar.mcp.server import SESSION_KEY, McpServer
from sidecar.mcp.session import Session
from sidecar.mcp.tool import Caller
from sidecar.web.errors import MCP_PATH, TooLarge, refusal
from sidecar.web.site import Site

# Gives the actor of a request's bearer token, or raises `Unauthorized`.
Authenticate = Callable[[Request, str], Awaitable[Actor]]

# `limits.message_bytes` is applied before the SDK sees a request.
_NO_LIMIT = 2**62
_log = logging.getLogger(__name__)

MOST_FOR_A_PRINCIPAL = 200
_IDLE_SECONDS = 3600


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
            await Executor.WEB.run(check_message_size, body, limit, TooLarge)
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
            self._site.rate_limits.admit(request)
            raise Unauthorized("This needs `Authorization: Bearer` with a token from `sidecar token create`, or OAuth.")
        actor = await self._authenticate(request, secret.strip())
        self._site.rate_limits.admit(request, actor)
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


@dataclass(frozen=True)
class _Open:
    actor: Actor
    transport: StreamableHTTPServerTransport
    ready: asyncio.Event = field(default_factory=asyncio.Event)


class McpSessions:
    def __init__(self, server: McpServer) -> None:
        self._server = server
        # The one that was used longest ago comes first.
        self._open: dict[str, _Open] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    def __len__(self) -> int:
        return len(self._open)

    async def initialize(
        self, actor: Actor, session_for: Callable[[str], Session], scope: Scope, receive: Receive, send: Send
    ) -> None:
        """Answers that request in a new session, which is kept only if it succeeds. `session_for` takes the holder."""
        has_succeeded = False

        async def watching(message: Message) -> None:
            nonlocal has_succeeded
            if b'"result":' in message.get("body", b""):
                has_succeeded = True
                await self._make_room(actor)
            await send(message)

        transport = await self._begin(actor, session_for(secrets.token_hex(8)))
        try:
            await transport.handle_request(scope, receive, watching)
        finally:
            if not has_succeeded:
                await transport.terminate()

    def find(self, key: str, actor: Actor) -> StreamableHTTPServerTransport:
        found = self._open.get(key)
        if found is None or found.actor != actor:
            raise NotFound("That session has ended, as it does when the daemon restarts; send `initialize` again.")
        self._open[key] = self._open.pop(key)
        return found.transport

    async def close(self) -> None:
        for each in list(self._open.values()):
            await each.transport.terminate()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _begin(self, actor: Actor, session: Session) -> StreamableHTTPServerTransport:
        key = secrets.token_hex(16)
        opened = self._open[key] = _Open(actor, StreamableHTTPServerTransport(key, idle_timeout=_IDLE_SECONDS))
        task = asyncio.create_task(self._run(key, opened, session))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        await opened.ready.wait()
        return opened.transport

    async def _make_room(self, actor: Actor) -> None:
        theirs = [each for each in self._open.values() if each.actor.name == actor.name]
        for oldest in theirs[:-MOST_FOR_A_PRINCIPAL]:
            await oldest.transport.terminate()

    async def _run(self, key: str, opened: _Open, session: Session) -> None:
        transport = opened.transport
        try:
            with closing(session):
                async with transport.connect() as (incoming, outgoing):
                    opened.ready.set()
                    with transport.idle_scope or anyio.CancelScope():
                        await self._server.serve_handshake(session, incoming, outgoing, key)
        except Exception:
            _log.exception("Unexpected failure in an HTTP session")
        finally:
            opened.ready.set()
            del self._open[key]
            await transport.terminate()
