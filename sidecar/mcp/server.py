"""Serves the catalog as MCP over a socket or an HTTP transport, in both protocol eras.

Importing the SDK takes longer than indexing a small repository, so the daemon imports this module late.
"""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any, cast

import anyio
import mcp_types as types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import NotificationOptions, Server
from mcp.server.runner import serve_dual_era_loop, serve_loop
from mcp.server.stdio import stdio_server
from mcp.shared.exceptions import MCPError
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

import sidecar
from sidecar.api.paging import position_of
from sidecar.errors import SidecarError
from sidecar.mcp.catalog import Catalog, failed
from sidecar.mcp.resources import uri_of
from sidecar.mcp.session import Identify, Session
from sidecar.mcp.tool import Caller
from sidecar.templates import prompt

Context = ServerRequestContext[Session, Any]

# Where an HTTP request that has no session of its own carries one, in its ASGI scope.
SESSION_KEY = "sidecar.session"

_MARKDOWN = "text/markdown"
_RESOURCES_A_PAGE = 200


class _Lines:
    """A socket in the shape of the text file that the SDK's stdio transport expects."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader = reader
        self._writer = writer

    async def __aiter__(self) -> AsyncIterator[str]:
        # ValueError is a line over the limit. The proxy refuses those, so this is some other client.
        with suppress(ConnectionError, ValueError):
            while line := await self._reader.readline():
                yield line.decode(errors="replace")

    async def write(self, text: str) -> None:
        if not self._writer.is_closing():
            self._writer.write(text.encode(errors="replace"))

    async def flush(self) -> None:
        with suppress(ConnectionError):
            await self._writer.drain()


class McpServer:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self.sdk: Server[Session] = Server(
            "sidecar",
            version=sidecar.__version__,
            instructions=prompt("mcp_instructions"),
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
            get_tool_input_schema=lambda _: None,
            on_list_resources=self._list_resources,
            on_list_resource_templates=self._list_templates,
            on_read_resource=self._read_resource,
            on_subscribe_resource=_subscribe,
            on_unsubscribe_resource=_unsubscribe,
            on_subscriptions_listen=_listen,
        )
        self._options = self.sdk.create_initialization_options(NotificationOptions(tools_changed=True))

    async def serve(self, identify: Identify, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        lines = cast("anyio.AsyncFile[str]", _Lines(reader, writer))
        with closing(Session(self._catalog, identify)) as session:
            async with stdio_server(lines, lines) as (incoming, outgoing), anyio.create_task_group() as tasks:
                tasks.start_soon(session.notify_changes)
                await serve_dual_era_loop(
                    self.sdk, incoming, outgoing, lifespan_state=session, init_options=self._options
                )
                tasks.cancel_scope.cancel()

    async def serve_handshake(self, session: Session, incoming: Any, outgoing: Any, key: str) -> None:
        """Serves the streams of an HTTP session's transport, until they or the session's token end."""

        async def notify() -> None:
            await session.notify_changes()
            tasks.cancel_scope.cancel()

        async with anyio.create_task_group() as tasks:
            tasks.start_soon(notify)
            await serve_loop(
                self.sdk, incoming, outgoing, lifespan_state=session, session_id=key, init_options=self._options
            )
            tasks.cancel_scope.cancel()

    async def _list_tools(self, context: Context, _: types.PaginatedRequestParams | None) -> types.ListToolsResult:
        with _as_protocol_error(context):
            caller = await _caller(context)
        if context.protocol_version not in MODERN_PROTOCOL_VERSIONS:
            _session(context).peer = context.session
        tools = [types.Tool.model_validate(tool.listing) for tool in _session(context).list_tools(caller)]
        return types.ListToolsResult(tools=tools)

    async def _call_tool(self, context: Context, request: types.CallToolRequestParams) -> types.CallToolResult:
        async def progress(message: str, done: int, total: int) -> None:
            await context.session.report_progress(done, total or None, message)

        try:
            caller = await _caller(context)
        except SidecarError as error:
            answer = failed(request.name, error)
        else:
            answer = await self._catalog.call(caller, request.name, request.arguments or {}, progress)
        return types.CallToolResult(content=[types.TextContent(type="text", text=answer.text)], is_error=answer.failed)

    async def _list_resources(
        self, context: Context, request: types.PaginatedRequestParams | None
    ) -> types.ListResourcesResult:
        with _as_protocol_error(context):
            caller = await _caller(context)
            start = position_of(request.cursor if request else None)
            collections = self._catalog.collections_for(caller)
            found = [(each, path) for each in collections for path in await each.paths(caller)]
        end = start + _RESOURCES_A_PAGE
        resources = [
            types.Resource(uri=uri_of(each, path), name=path, mime_type=_MARKDOWN) for each, path in found[start:end]
        ]
        return types.ListResourcesResult(resources=resources, next_cursor=str(end) if end < len(found) else None)

    async def _list_templates(
        self, context: Context, _: types.PaginatedRequestParams | None
    ) -> types.ListResourceTemplatesResult:
        with _as_protocol_error(context):
            caller = await _caller(context)
        templates = [
            types.ResourceTemplate(
                uri_template=f"{each.scheme}:///{{+path}}",
                name=each.scheme,
                description=each.description,
                mime_type=_MARKDOWN,
            )
            for each in self._catalog.collections_for(caller)
        ]
        return types.ListResourceTemplatesResult(resource_templates=templates)

    async def _read_resource(
        self, context: Context, request: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult:
        with _as_protocol_error(context):
            text = await self._catalog.read(await _caller(context), request.uri)
        contents = types.TextResourceContents(uri=request.uri, mime_type=_MARKDOWN, text=text)
        return types.ReadResourceResult(contents=[contents])


def _session(context: Context) -> Session:
    carried = getattr(context.request, "scope", {}).get(SESSION_KEY)
    return cast(Session, carried or context.lifespan_context)


async def _caller(context: Context) -> Caller:
    client = context.session.client_params
    return await _session(context).caller(client.client_info.name if client else None)


@contextmanager
def _as_protocol_error(context: Context) -> Iterator[None]:
    try:
        yield
    except SidecarError as error:
        raise MCPError(types.INVALID_PARAMS, str(_session(context).told(error))) from None


async def _subscribe(context: Context, request: types.SubscribeRequestParams) -> types.EmptyResult:
    """Any URI is accepted, so that subscribing tells nothing; only what the caller may read is ever reported."""
    with _as_protocol_error(context):
        await _caller(context)
        _session(context).subscribe([request.uri])
    _session(context).peer = context.session
    return types.EmptyResult()


async def _unsubscribe(context: Context, request: types.UnsubscribeRequestParams) -> types.EmptyResult:
    _session(context).subscribed.discard(request.uri)
    return types.EmptyResult()


async def _listen(context: Context, request: types.SubscriptionsListenRequestParams) -> types.SubscriptionsListenResult:
    with _as_protocol_error(context):
        await _caller(context)
        _session(context).subscribe(request.notifications.resource_subscriptions or ())
    return await _session(context).listen(context, request)
