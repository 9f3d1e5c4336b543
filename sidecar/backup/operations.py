"""Plugs the second copy and backups into the daemon. What archives need is loaded only when one is first wanted."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sidecar.access.permissions import Access
from sidecar.audit.write import Audit
from sidecar.backup.second_copy.folders import read_notice
from sidecar.backup.second_copy.schedule import CopySchedule
from sidecar.client.location import Location
from sidecar.config.settings import BackupSettings, Settings
from sidecar.executors import Executor
from sidecar.mcp.legacy import Command, Order
from sidecar.notes.worker import NotesWorker
from sidecar.store.state.database import State

if TYPE_CHECKING:
    from sidecar.backup.create import Backups
    from sidecar.backup.daily import Daily


class BackupOperations:
    """`load` imports a module without holding up the event loop."""

    def __init__(
        self,
        location: Location,
        load: Callable[[str], Awaitable[object]],
        state: State,
        access: Access,
        audit: Audit,
        worker: NotesWorker,
    ) -> None:
        self._location = location
        self._load = load
        self._state = state
        self._access = access
        self._audit = audit
        self._worker = worker
        self._settings = BackupSettings()
        self._is_wanted = asyncio.Event()
        self._backups: Backups | None = None
        self._daily: Daily | None = None
        self._copier = CopySchedule(location, state, access, worker)

    async def run(self) -> None:
        self._state.written.subscribe(self._copier.wake)
        self._access.registry.changed.subscribe(self._copier.wake)
        self._worker.changed.subscribe(lambda _: self._copier.note_commit())
        self._copier.start()
        await self._is_wanted.wait()
        backups = await self._loaded()
        from sidecar.backup.daily import Daily

        self._daily = Daily(self._location, backups)
        self._daily.configure(self._settings)
        await self._daily.run()

    async def close(self) -> None:
        if self._backups is not None:
            await self._backups.close()
        await Executor.BACKUP.run(self._audit.flush)
        await Executor.BACKUP.run(self._copier.close)

    def configure(self, settings: Settings, *, set_up: bool) -> None:
        self._copier.is_set_up = set_up
        self._copier.wake()
        self._settings = settings.backup if set_up else BackupSettings()
        if self._daily is not None:
            self._daily.configure(self._settings)
        elif self._settings.folder is not None:
            self._is_wanted.set()

    def commands(self) -> Mapping[str, Command]:
        return {"backup": self._back_up}

    def status(self) -> Mapping[str, Any]:
        report: dict[str, Any] = dict(vars(self._daily.report)) if self._daily else {"latest": None, "kept": 0}
        problems = [*report.pop("problems", []), *self._copier.problems, *read_notice(self._location)]
        backup = {"folder": self._settings.folder, **report}
        return {"backup": backup, "second_copy": self._copier.folder, "problems": problems}

    async def _back_up(self, order: Order) -> object:
        backups = await self._loaded()
        from sidecar.backup.create import BackupRequest

        loop = asyncio.get_running_loop()

        def report(message: str, done: int, total: int) -> None:
            loop.call_soon_threadsafe(order.report, message, done, total)

        request = BackupRequest(order.actor, Path(order.arguments["file"]), bool(order.arguments.get("force")))
        return await backups.take(request, report)

    async def _loaded(self) -> "Backups":
        await self._load("sidecar.backup.daily")
        from sidecar.backup.create import Backups

        if self._backups is None:
            self._backups = Backups(self._location, self._state, self._access, self._audit, self._worker)
        return self._backups
