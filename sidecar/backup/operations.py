"""Takes backups when asked and each day, and keeps the second copy. The code for archives loads on first need."""

import asyncio
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING

from sidecar.access.permissions import Access
from sidecar.api.backup import BackupReport, Summary, TakeBackup
from sidecar.api.operation import Call, handler
from sidecar.audit.write import Audit
from sidecar.backup.daily import DailyBackups
from sidecar.backup.format import BackupRequest
from sidecar.backup.second_copy.folders import read_notice
from sidecar.backup.second_copy.schedule import CopySchedule
from sidecar.client.location import Location
from sidecar.client.socket import OnProgress
from sidecar.config.settings import BackupSettings, Settings
from sidecar.executors import Executor
from sidecar.notes.worker import NotesWorker
from sidecar.store.state.database import State

if TYPE_CHECKING:
    from sidecar.backup.create import Backups


class BackupService:
    """`load` imports a module off the event loop: what archives need is loaded when one is first wanted."""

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
        self._audit = audit
        self._for_backups = (location, state, access, audit, worker)
        self._backups: Backups | None = None
        self._daily = DailyBackups(location, self.take)
        self._schedule = CopySchedule(location, state, access, worker)

    async def run(self) -> None:
        self._schedule.start()
        await self._daily.run()

    async def close(self) -> None:
        if self._backups is not None:
            await self._backups.close()
        await Executor.BACKUP.run(self._audit.flush)
        await Executor.BACKUP.run(self._schedule.close)

    def configure(self, settings: Settings, *, set_up: bool) -> None:
        self._schedule.configure(set_up=set_up)
        self._daily.configure(settings.backup if set_up else BackupSettings())

    def report(self) -> BackupReport:
        return self._daily.report

    @property
    def second_copy(self) -> Path | None:
        return self._schedule.folder

    def problems(self) -> list[str]:
        return [*self._daily.problems, *self._schedule.problems, *read_notice(self._location)]

    async def take(self, request: BackupRequest, on_progress: OnProgress) -> Summary:
        await self._load("sidecar.backup.create")
        from sidecar.backup.create import Backups

        self._backups = self._backups or Backups(*self._for_backups)
        return await self._backups.take(request, on_progress)


class BackupOperations:
    def __init__(self, service: BackupService) -> None:
        self._service = service

    @handler
    async def take(self, call: Call, asked: TakeBackup) -> Summary:
        loop = asyncio.get_running_loop()

        def on_progress(message: str, done: int, total: int) -> None:
            loop.call_soon_threadsafe(lambda: asyncio.ensure_future(call.progress(message, done, total)))

        return await self._service.take(BackupRequest(call.actor, Path(asked.file), asked.force), on_progress)
