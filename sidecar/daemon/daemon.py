"""Builds the services, runs them until it is stopped, and once a second checks that all is still well."""

import asyncio
import itertools
import logging
import os
import time
from collections.abc import Callable, Coroutine
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from typing import Any

import sidecar
from sidecar.api.daemon import Reload, Stop
from sidecar.api.operation import Call, handler
from sidecar.api.status import DaemonStatus, GetStatus
from sidecar.backup.swap import put_notes_in_place
from sidecar.brains.operations import BrainOperations
from sidecar.brains.service import Brains
from sidecar.client.location import Location, locate, pause_marker
from sidecar.config.load import LiveSettings
from sidecar.config.settings import Settings
from sidecar.daemon.connections import Connections
from sidecar.daemon.core import Core, LateLoader
from sidecar.daemon.indexes import Indexes
from sidecar.daemon.status import status_of
from sidecar.errors import SidecarError
from sidecar.executors import Executor, close_executors
from sidecar.model.from_settings import model_options
from sidecar.model.service import Model
from sidecar.router import Router
from sidecar.system.daemon_lock import LifetimeLock
from sidecar.system.memory import give_back_free_memory
from sidecar.system.workers import usable_cores

_log = logging.getLogger(__name__)

# How often the daemon looks at its settings, its socket and its repository.
TICK_SECONDS = 1.0
# How long a daemon stays in a repository that is not set up, once its last editor has left.
UNUSED_SECONDS = 3600
_TICKS_A_TRIM = 60
_TICKS_A_PRUNE = 24 * 3600


class Daemon:
    """Make it on the running loop, while holding `lock`."""

    def __init__(self, location: Location, lock: LifetimeLock, settings: LiveSettings) -> None:
        self._location = location
        self._lock = lock
        self._settings = settings
        self._stopping = asyncio.Event()
        self._started = time.time()
        self._applied: tuple[Settings, bool, set[str]] | None = None
        self._paused = False
        self._last_needed = time.monotonic()
        self.successor: Path | None = None
        self._indexes = indexes = Indexes(location)
        self._model = Model(model_options(settings.loaded))
        self._brains = Brains(location, settings.current, indexes.brains, self._model, indexes.extracts)
        self._core = core = Core(location, settings, self._model, self._brains, indexes)
        self._late = LateLoader(core, self._supervise)
        early = Router([self, BrainOperations(self._brains, self._model)])
        self._connections = Connections(core, self._late, early, self.stop)

    def stop(self, reason: str) -> None:
        if not self._stopping.is_set():
            _log.info("Stopping: %s", reason)
            self._connections.listener.close()
            self._stopping.set()

    async def run(self, on_listening: Callable[[], None]) -> None:
        async with AsyncExitStack() as stack:
            stack.push_async_callback(close_executors)
            stack.callback(self._indexes.close)
            stack.push_async_callback(self._model.aclose)
            await Executor.DAEMON.run(put_notes_in_place, self._location, self._settings.loaded)
            await self._apply()
            self._supervise(self._brains.run(), stack)
            stack.push_async_callback(self._late.close)
            self._supervise(self._check_each_tick(), stack)
            self._supervise(self._warm_up(), stack)
            stack.push_async_callback(self._connections.close)
            await self._connections.listener.open()
            _log.info("Sidecar %s (pid %d) serves %s", sidecar.__version__, os.getpid(), self._location.main)
            on_listening()
            await self._stopping.wait()

    def _supervise(self, work: Coroutine[Any, Any, None], stack: AsyncExitStack) -> None:
        task = asyncio.create_task(work)
        task.add_done_callback(self._stop_if_failed)
        stack.push_async_callback(_cancel, task)

    def _stop_if_failed(self, task: "asyncio.Task[None]") -> None:
        """A daemon that has lost a part would look healthy; the next client starts a whole one."""
        if not task.cancelled() and task.exception() is not None:
            _log.error("Unexpected failure in the daemon", exc_info=task.exception())
            self.stop("a part of it failed")

    async def _warm_up(self) -> None:
        """Loads the rest once the first scan is out of the way, unless an editor or a port needs it sooner."""
        if self._settings.current.http.listen:
            await self._late.features()
        # A lone worker cannot keep the daemon busy with results, so the imports cost a long scan next to nothing.
        if usable_cores() == 2 and await self._brains.let_scan_begin():
            with suppress(SidecarError):
                await self._late.mcp_server()
        with suppress(SidecarError):
            await self._brains.first_scan(self._location.worktree)
        await asyncio.sleep(TICK_SECONDS)
        await self._brains.prune()
        with suppress(SidecarError):
            await self._late.mcp_server()
        await Executor.DAEMON.run(give_back_free_memory)

    async def _check_each_tick(self) -> None:
        for tick in itertools.count(1):
            await asyncio.sleep(TICK_SECONDS)
            await self._brains.drop_vanished_worktrees()
            self._stop_if_unneeded()
            if self._stopping.is_set():
                return
            await self._listen_again_if_needed()
            self._settings.reload()
            await self._apply()
            if tick % _TICKS_A_TRIM == 0:
                await Executor.DAEMON.run(give_back_free_memory)
            if tick % _TICKS_A_PRUNE == 0:
                await self._brains.prune()

    def _stop_if_unneeded(self) -> None:
        if self._brains.is_set_up or self._connections.editors or self._settings.current.http.listen:
            self._last_needed = time.monotonic()
        if not self._lock.still_guards():
            self.stop("the repository is gone")
        elif not self._location.main.is_dir():
            self.successor = next(iter(self._brains.roots), None)
            self.stop("the worktree that held its settings is gone")
        elif self._location.is_state_apart and locate(self._location.main).state != self._location.state:
            self.stop("another project has taken its place")
        elif time.monotonic() - self._last_needed > UNUSED_SECONDS:
            self.stop("the repository is not set up, and no editor has used it for an hour")

    async def _listen_again_if_needed(self) -> None:
        if not self._connections.listener.is_reachable():
            _log.warning("The socket or the endpoint file was removed; making it again")
            with suppress(OSError, SidecarError):
                await self._connections.listener.open()

    async def _apply(self) -> None:
        """Passes on whatever has changed in the settings and the marker files."""
        settings = self._settings.current
        # Naming the default placement changes no value, but it outranks CodeBrain's brains.
        wanted = (settings, self._location.set_up_marker.exists(), settings.brains.model_fields_set)
        self._model.configure(model_options(self._settings.loaded))
        if wanted != self._applied:
            self._applied = wanted
            self._brains.configure(settings, set_up=wanted[1])
            if self._late.loaded:
                self._late.loaded.configure()
        if pause_marker().exists() != self._paused:
            self._paused = not self._paused
            _log.info("Background model work is %s", "paused" if self._paused else "resumed")
            if self._paused:
                await self._model.pause()
            else:
                self._model.resume()

    @handler
    async def _reload(self, call: Call, asked: Reload) -> None:
        self._settings.reload(asked.variables)
        await self._apply()

    @handler
    async def _stop(self, call: Call, asked: Stop) -> int:
        self.stop("asked to by the command line")
        return os.getpid()

    @handler
    async def _status(self, call: Call, asked: GetStatus) -> DaemonStatus:
        if not asked.quick:
            await (await self._late.features()).web.settled()
        return await status_of(
            self._core,
            call.root,
            self._late.loaded.status if self._late.loaded else None,
            with_leaks=asked.with_leaks,
            uptime_seconds=round(time.time() - self._started),
            address=self._connections.listener.address,
            editors=self._connections.editors,
        )


async def _cancel(task: "asyncio.Task[None]") -> None:
    task.cancel()
    await asyncio.wait([task])
