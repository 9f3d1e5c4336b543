"""Binds the HTTP port, and runs uvicorn on it within the daemon's event loop.

Connections are bounded in number and must speak soon, so that strangers cannot use up the daemon's descriptors.
"""

import asyncio
import os
import socket
from collections.abc import AsyncIterator, Sequence
from contextlib import AbstractContextManager, ExitStack, asynccontextmanager, nullcontext

from starlette.types import ASGIApp
from uvicorn import Config, Server
from uvicorn.protocols.http.h11_impl import H11Protocol

from sidecar.errors import Conflict

MOST_CONNECTIONS = 512
# How long a request may take to send its headers.
HEADER_SECONDS = 30
# Longer than a proxy keeps an idle connection, so that it never sends a request into one that is being closed.
_IDLE_SECONDS = 75
_LAST_ANSWERS_SECONDS = 1
_TO_LOOPBACK = {"0.0.0.0": "127.0.0.1", "::": "::1"}


class _Protocol(H11Protocol):
    """Adds the two bounds for which uvicorn has no setting."""

    _deadline: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._await_headers()
        if len(self.connections) > MOST_CONNECTIONS:
            transport.abort()

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        if self.cycle is not None and not self.cycle.response_complete:
            self._stop_waiting()
        elif self._deadline is None:
            self._await_headers()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_waiting()
        super().connection_lost(exc)

    def _await_headers(self) -> None:
        self._deadline = self.loop.call_later(HEADER_SECONDS, self.transport.abort)

    def _stop_waiting(self) -> None:
        if self._deadline is not None:
            self._deadline.cancel()
            self._deadline = None


class Port(Server):
    """Serves `app` on the `sockets` that are `bound`, until it is closed. Make it on the event loop."""

    def __init__(self, sockets: list[socket.socket], app: ASGIApp, trusted_proxies: Sequence[str]) -> None:
        config = Config(
            app,
            interface="asgi3",
            http=_Protocol,
            ws="none",
            lifespan="off",
            log_config=None,
            log_level="error",
            access_log=False,
            proxy_headers=bool(trusted_proxies),
            forwarded_allow_ips=list(trusted_proxies),
            backlog=MOST_CONNECTIONS,
            timeout_keep_alive=_IDLE_SECONDS,
            timeout_graceful_shutdown=2 * _LAST_ANSWERS_SECONDS,
        )
        super().__init__(config)
        self._closing = asyncio.Event()
        self._serving = asyncio.create_task(self.serve(sockets))

    def capture_signals(self) -> AbstractContextManager[None]:  # type: ignore[override]
        """They are the daemon's."""
        return nullcontext()

    async def main_loop(self) -> None:
        """uvicorn's own would wake ten times a second to look at a flag."""
        await self._closing.wait()

    def stop_listening(self) -> None:
        """Requests under way may still finish."""
        self._closing.set()

    async def aclose(self) -> None:
        """uvicorn pauses even when no request is under way, and would leave a stalled connection open."""
        self.stop_listening()
        await asyncio.wait([self._serving], timeout=_LAST_ANSWERS_SECONDS if self.server_state.tasks else 0)
        for connection in list(self.server_state.connections):
            connection.transport.abort()
        if self.started and not self.server_state.tasks:
            self._serving.cancel()
        await asyncio.wait([self._serving])


@asynccontextmanager
async def bound(host: str, number: int) -> AsyncIterator[list[socket.socket]]:
    """A listening socket for each address of `host`."""
    address, loop = "127.0.0.1" if host == "localhost" else host, asyncio.get_running_loop()
    with ExitStack() as stack:
        try:
            async with await loop.create_server(asyncio.Protocol, address, number, start_serving=False) as server:
                sockets = [stack.enter_context(each.dup()) for each in server.sockets]
            for each in sockets:
                each.listen(MOST_CONNECTIONS)
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror or error
            raise Conflict(f"Sidecar cannot listen on {host}:{number} ({cause}); choose another address.") from None
        yield sockets


def local_url(listening: socket.socket) -> str:
    """How this machine reaches it."""
    address, number = listening.getsockname()[:2]
    host = _TO_LOOPBACK.get(address, address)
    return f"http://[{host}]:{number}" if ":" in host else f"http://{host}:{number}"
