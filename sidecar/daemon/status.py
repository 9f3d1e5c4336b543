"""Builds the result of `status` from each part's own report. It imports no feature that loads late."""

import os
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import sidecar
from sidecar.api.actors import OWNER
from sidecar.api.status import DaemonStatus, NotesStatus, SearchStatus, SymbolsStatus
from sidecar.config.load import LiveSettings
from sidecar.daemon.core import Core
from sidecar.executors import Executor
from sidecar.notes.storage.exposure import placement

if TYPE_CHECKING:
    from sidecar.backup.operations import BackupService
    from sidecar.daemon.database import Database
    from sidecar.dispatch.dispatcher import Dispatcher
    from sidecar.notes.service import Notes
    from sidecar.search.service import Search
    from sidecar.symbols.service import Symbols
    from sidecar.tasks.service import Work
    from sidecar.telegram.runner import Telegram
    from sidecar.web.server import WebServer


@dataclass(frozen=True)
class FeatureStatus:
    """Asks the features that load late."""

    settings: LiveSettings
    database: "Database"
    search: "Search"
    symbols: "Symbols"
    notes: "Notes"
    work: "Work"
    dispatcher: "Dispatcher"
    telegram: "Telegram"
    backup: "BackupService"
    web: "WebServer"

    async def problems(self) -> list[str]:
        """Theirs and the settings', for the overview page."""
        sync = await self.notes.sync.status()
        return [*self.settings.problems(), *self._problems(sync.fault if sync else None)]

    async def added_to(self, status: DaemonStatus, root: Path) -> DaemonStatus:
        from sidecar.api.proposals import ProposalStatus
        from sidecar.store.state.database import StateUnavailable

        state, notes = self.database.state, self.notes.report()
        proposals = tasks = None
        with suppress(StateUnavailable):
            proposals = len(await state.promptly(self.notes.proposals.listing(OWNER, ProposalStatus.PENDING)))
        with suppress(StateUnavailable):
            tasks = await state.promptly(Executor.TASKS.run(self.work.query.counts, OWNER))
        sync = await self.notes.sync.status()
        folder = notes.folder or status.knowledge.folder
        return replace(
            status,
            knowledge=NotesStatus(folder, notes.folder is not None, notes.notes, notes.uncommitted, proposals),
            state=state.described(),
            search=SearchStatus(self.search.indexed(root), self.search.problem),
            symbols=SymbolsStatus(self.symbols.is_behind, self.symbols.problem),
            tasks=None if tasks is None else {each.value: count for each, count in tasks.items()},
            dispatcher=self.dispatcher.report(),
            backup=self.backup.report(),
            second_copy=self.backup.second_copy,
            sync=sync,
            telegram=self.telegram.report(),
            http=self.web.report(),
            problems=[*status.problems, *self._problems(sync.fault if sync else None)],
        )

    def _problems(self, of_sync: str | None) -> list[str]:
        found = [*self.database.problems(), self.search.problem, self.symbols.problem, *self.notes.report().problems]
        found += [*self.dispatcher.problems(), of_sync, *self.telegram.problems(), *self.backup.problems()]
        return list(filter(None, [*found, self.web.problem]))


async def status_of(
    core: Core,
    root: Path,
    features: FeatureStatus | None,
    *,
    with_leaks: bool,
    uptime_seconds: int,
    address: str,
    editors: int,
) -> DaemonStatus:
    health = await core.model.health()
    if health.name:
        core.brains.use_model(health.name)
    brains = await core.brains.report(root)
    notes = await Executor.DAEMON.run(placement, core.location, core.settings.loaded, with_leaks=with_leaks)
    status = DaemonStatus(
        **vars(replace(brains, problems=[*core.settings.problems(), *brains.problems])),
        pid=os.getpid(),
        version=sidecar.__version__,
        uptime_seconds=uptime_seconds,
        address=address,
        set_up=core.brains.is_set_up,
        editors=editors,
        worktrees=core.brains.roots,
        knowledge=NotesStatus(notes.folder, open=False),
        model=health,
        settings=core.settings.loaded.described(),
    )
    if features:
        status = await features.added_to(status, root)
    return replace(status, problems=[*status.problems, *notes.leaks, *notes.warnings])
