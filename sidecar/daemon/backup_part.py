"""Plugs the second copy and backups into the daemon. What archives need is loaded only when one is first wanted."""

import asyncio
import logging
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sidecar.backup.copier import Copier
from sidecar.backup.copies import read_notice
from sidecar.backup.swapping import finish_interrupted
from sidecar.config.backup import BackupSettings
from sidecar.config.settings import Settings
from sidecar.daemon.access_part import AccessPart
from sidecar.daemon.control import Command, Order
from sidecar.daemon.knowledge_part import KnowledgePart
from sidecar.daemon.part import Core, Part

if TYPE_CHECKING:
    from sidecar.backup.daily import Daily
    from sidecar.backup.taking import Backups

_log = logging.getLogger(__name__)


class BackupPart(Part):
    def __init__(self, core: Core, access: AccessPart, knowledge: KnowledgePart) -> None:
        # Here, and not in `open`, since the parts before this one would open half of a restore.
        if finish_interrupted(core.location):
            _log.warning("Finished a restore that was interrupted")
        self._core = core
        self._access = access
        self._knowledge = knowledge
        self._settings = BackupSettings()
        self._is_wanted = asyncio.Event()
        self._backups: Backups | None = None
        self._daily: Daily | None = None
        self._copier = Copier(core.location, access.state, access.access, knowledge.knowledge.desk)

    async def run(self) -> None:
        for listeners in (self._access.state.listeners, self._access.access.registry.listeners):
            listeners.append(self._copier.wake)
        self._knowledge.knowledge.desk.listeners.append(lambda _: self._copier.note_commit())
        self._copier.start()
        await self._is_wanted.wait()
        backups = await self._loaded()
        from sidecar.backup.daily import Daily

        self._daily = Daily(self._core.location, backups)
        self._daily.configure(self._settings)
        await self._daily.run()

    async def close(self) -> None:
        if self._backups is not None:
            await self._backups.close()
        await asyncio.to_thread(self._access.audit.flush)
        await asyncio.to_thread(self._copier.close)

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

    async def status(self, order: Order) -> Mapping[str, Any]:
        report: dict[str, Any] = dict(vars(self._daily.report)) if self._daily else {"latest": None, "kept": 0}
        problems = [*report.pop("problems", []), *self._copier.problems, *read_notice(self._core.location)]
        backup = {"folder": self._settings.folder, **report}
        return {"backup": backup, "second_copy": self._copier.folder, "problems": problems}

    async def _back_up(self, order: Order) -> object:
        backups = await self._loaded()
        from sidecar.backup.taking import Request

        loop = asyncio.get_running_loop()

        def report(message: str, done: int, total: int) -> None:
            loop.call_soon_threadsafe(order.report, message, done, total)

        request = Request(order.actor, Path(order.arguments["file"]), bool(order.arguments.get("force")))
        return await backups.take(request, report)

    async def _loaded(self) -> "Backups":
        await self._core.load("sidecar.backup.daily")
        from sidecar.backup.taking import Backups

        if self._backups is None:
            access, desk = self._access, self._knowledge.knowledge.desk
            self._backups = Backups(self._core.location, access.state, access.access, access.audit, desk)
        return self._backups
