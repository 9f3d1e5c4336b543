"""Takes the greeting off each connection, and serves it MCP or one command. A failure ends only its own connection."""

import asyncio
import json
import logging
import os
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sidecar.api.actors import OWNER
from sidecar.api.codec import to_json_text
from sidecar.api.operation import Call
from sidecar.client.socket import MOST_GROWTH, encode, release
from sidecar.daemon.core import Core, LateLoader
from sidecar.daemon.listener import Listener
from sidecar.errors import InvalidRequest, SidecarError
from sidecar.greeting import Greeting
from sidecar.router import Router, parse

_log = logging.getLogger(__name__)

_TOO_LARGE = "The command is over both limits.note_bytes and limits.message_bytes; send less."
if TYPE_CHECKING:
    from sidecar.daemon.wiring import Features


_AROUND_A_NOTE = 64 * 1024
_GREETING_SECONDS = 10


async def serve_command(
    find: Callable[[str], Awaitable[Router]],
    root: Path,
    reader: asyncio.StreamReader,
    writer: asyncio.StreamWriter,
) -> None:
    def send(**reply: object) -> None:
        if not writer.is_closing():
            writer.write(to_json_text(reply, only_ascii=True).encode() + b"\n")

    async def progress(message: str, done: int, total: int) -> None:
        send(progress=(message, done, total))

    async def run(line: bytes) -> None:
        try:
            name, arguments = _parse(line)
            router = await find(name)
            if name not in router.operations:
                raise InvalidRequest(f"The daemon has no command `{name}`; run `sidecar down`, then `sidecar up`.")
            asked = parse(router.operations[name], arguments, name)
            send(result=await router.run(Call(OWNER, root, progress), asked))
        except SidecarError as error:
            send(error=error.code, message=str(error))
        except Exception as error:
            _log.exception("Unexpected failure in a command")
            send(error=SidecarError.code, message=f"The daemon failed ({error!r}); `sidecar logs` has the details.")

    async def hang_up() -> None:
        with suppress(ConnectionError):
            await reader.read(1)

    try:
        line = await reader.readline()
    except ValueError:
        send(error=InvalidRequest.code, message=_TOO_LARGE)
        return
    if not line:
        return
    tasks = [asyncio.create_task(run(line)), asyncio.create_task(hang_up())]
    try:
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        await writer.drain()
    finally:
        for task in tasks:
            task.cancel()


def _parse(line: bytes) -> tuple[str, dict[str, Any]]:
    try:
        request = json.loads(line)
        return str(request["command"]), dict(request["arguments"])
    except (ValueError, KeyError, TypeError, RecursionError):
        raise InvalidRequest("That is not a command; use the `sidecar` command line.") from None


class Connections:
    def __init__(self, core: Core, late: LateLoader, early: Router, stop: Callable[[str], None]) -> None:
        settings = core.settings.current
        self._brains = core.brains
        self._late = late
        self._early = early
        self._stop = stop
        self._release = release()
        self._message_bytes = settings.limits.message_bytes
        self._tasks: set[asyncio.Task[None]] = set()
        self._is_closing = False
        line_bytes = MOST_GROWTH * max(self._message_bytes, settings.limits.note_bytes + _AROUND_A_NOTE)
        self.listener = Listener(core.location, settings.daemon.transport, line_bytes, self._accept)
        self.editors = 0

    async def close(self) -> None:
        self._is_closing = True
        self.listener.close()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _router_for(self, name: str) -> Router:
        return self._early if name in self._early.operations else (await self._late.features()).router

    async def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        task = asyncio.create_task(self._serve(reader, writer))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        task.add_done_callback(lambda _: writer.close())

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        greeting = None
        with suppress(TimeoutError, ValueError, ConnectionError):
            greeting = Greeting.model_validate_json(await asyncio.wait_for(reader.readline(), _GREETING_SECONDS))
        if greeting is None or not self.listener.admits(writer, greeting.key):
            return
        try:
            await self._converse(greeting, reader, writer)
        except ConnectionError:
            pass
        except Exception:
            _log.exception("Unexpected failure on a connection")

    async def _converse(self, greeting: Greeting, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        def welcome(**fields: object) -> None:
            writer.write(encode({"proof": self.listener.proof, "pid": os.getpid(), **fields}))

        if greeting.release > self._release:
            self._stop("giving way to a newer version")
            welcome(leaving=True)
            return
        root = Path(greeting.worktree)
        if greeting.mode == "control":
            welcome()
            await serve_command(self._router_for, root, reader, writer)
            return
        if greeting.only_if_ready and not self._late.serves_mcp:
            return
        if not self._late.loaded:
            await self._brains.let_scan_begin()
        try:
            features = await self._late.features()
            toolsets = features.catalog.toolsets(greeting.toolsets)
            # A bad token or name ends the proxy at once. A client's own name comes only with its first request.
            sign_in = partial(features.sign_in.for_proxy, greeting.token, greeting.name, holder=greeting.holder)
            known = await sign_in(None) if greeting.token or greeting.name else None
            server = await self._late.mcp_server()
        except SidecarError as error:
            welcome(error=error.code, message=str(error))
            return

        from sidecar.mcp.tool import Caller  # It brings the state's libraries, which no scan should wait for.

        async def identify(client_name: str | None) -> Caller:
            actor = known or await sign_in(client_name)
            return Caller(root, toolsets, greeting.name, actor)

        welcome(message_bytes=self._message_bytes, read_only_tools=features.catalog.read_only_tools)
        with self._attending(greeting, features):
            self._brains.serve_soon(root)
            await server.serve(identify, reader, writer)

    @contextmanager
    def _attending(self, greeting: Greeting, features: "Features") -> Iterator[None]:
        self.editors += 1
        features.proxy_came(greeting)
        try:
            yield
        finally:
            self.editors -= 1
            if not self._is_closing:
                features.proxy_went(greeting)
