"""Opens the HTTP port when the settings or `sidecar ui` ask for one, and follows the settings from then on."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from sidecar.api.daemon import OpenPort, PortReport
from sidecar.api.operation import Call, handler
from sidecar.client.location import short_hash
from sidecar.config.settings import HttpSettings, Settings, address_to_bind
from sidecar.errors import SidecarError
from sidecar.web.services import WebServices

if TYPE_CHECKING:
    from sidecar.web.app import Serving

_PORTS_FOR_PAGES = range(20_000, 30_000)
_RETRY_SECONDS = 5

_log = logging.getLogger(__name__)

Serve = Callable[[], Awaitable[AbstractAsyncContextManager["Serving"]]]


class PortSlot:
    """Keeps one port open for as long as it is wanted, and tries again every few seconds if it cannot be had.

    Once it has `settled`, it is `serving`, or has a `failure`, or is not wanted.
    """

    def __init__(self) -> None:
        self.serving: Serving | None = None
        self.failure: SidecarError | None = None
        self._serve: Serve | None = None
        self._changed = asyncio.Event()
        self._settled = asyncio.Event()

    def want(self, serve: Serve | None) -> None:
        """Closes what is open, and opens this instead."""
        self._serve = serve
        self._settled.clear()
        self._changed.set()

    async def settled(self) -> None:
        await self._settled.wait()

    async def opened(self, serve: Serve) -> "Serving":
        """What is open already, or else what `serve` opens."""
        await self.settled()
        if self.serving is None:
            self.want(serve)
            await self.settled()
        if self.serving is None:
            raise self.failure or SidecarError("The settings changed meanwhile; try again.")
        return self.serving

    async def run(self) -> None:
        while True:
            self._changed.clear()
            try:
                await self._serve_until_changed()
            except SidecarError as error:
                if str(error) != str(self.failure):
                    _log.warning("%s", error)
                await self._rest(None, error, _RETRY_SECONDS)
            except Exception:
                _log.exception("Unexpected failure of the HTTP port")
                await self._rest(None, SidecarError("The HTTP port failed; `sidecar logs` has the details."))

    async def _serve_until_changed(self) -> None:
        if self._serve is None:
            await self._rest(None)
            return
        async with await self._serve() as serving:
            _log.info("MCP is at %s/mcp, and the pages at %s/admin", serving.site.url, serving.site.url)
            await self._rest(serving)

    async def _rest(
        self, serving: "Serving | None", failure: SidecarError | None = None, seconds: float | None = None
    ) -> None:
        self.serving, self.failure = serving, failure
        if not self._changed.is_set():
            self._settled.set()
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._changed.wait(), seconds)
        finally:
            self.serving = None


class WebServer:
    """If `http.listen` cannot be had, as when another repository has it, `sidecar ui` gets a spare loopback port."""

    def __init__(self, services: WebServices, load: Callable[[str], Awaitable[object]]) -> None:
        self._services = services
        self._load = load
        self._http = HttpSettings()
        self._is_asked_for = False
        self._port = PortSlot()
        self._spare = PortSlot()

    def configure(self, settings: Settings) -> None:
        if settings.http != self._http:
            self._http = settings.http
            self._port.want(self._serve if self._http.listen or self._is_asked_for else None)
            self._spare.want(None)

    @property
    def problem(self) -> str | None:
        return str(self._port.failure) if self._port.failure else None

    def report(self) -> PortReport | None:
        serving = self._port.serving or self._spare.serving
        return serving.report() if serving else None

    async def settled(self) -> None:
        """Waits until the port is open, has failed, or is not wanted."""
        await self._port.settled()

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._port.run())
            tasks.create_task(self._spare.run())

    @handler
    async def _open(self, call: Call, asked: OpenPort) -> PortReport:
        self._is_asked_for |= not self._http.listen
        try:
            return (await self._port.opened(self._serve)).report()
        except SidecarError as error:
            if not asked.anywhere:
                raise
            spare = await self._spare.opened(partial(self._serve, HttpSettings()))
            return replace(spare.report(), problem=str(error))

    async def _serve(self, instead: HttpSettings | None = None) -> AbstractAsyncContextManager["Serving"]:
        http = instead or self._http
        addresses = self._addresses(http)
        await self._load("sidecar.web.app")

        from sidecar.web.app import serve

        return serve(addresses, http, self._services)

    def _addresses(self, http: HttpSettings) -> list[tuple[str, int]]:
        """In the order to try them. The pages keep their port from one start to the next, so that bookmarks hold."""
        if http.listen:
            return [address_to_bind(http.listen, http.public_url)]
        usual = _PORTS_FOR_PAGES[int(short_hash(self._services.location.state), 16) % len(_PORTS_FOR_PAGES)]
        return [("127.0.0.1", usual), ("127.0.0.1", 0)]
