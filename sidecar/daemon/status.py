"""Gathers what `sidecar status` tells of the features that load late."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from sidecar.api.actors import OWNER
from sidecar.api.codec import to_json
from sidecar.backup.service import BackupService
from sidecar.config.live import LiveSettings
from sidecar.daemon.database import Database
from sidecar.dispatch.service import Dispatch
from sidecar.executors import Executor
from sidecar.mcp.legacy import Command, Order
from sidecar.notes.service import Notes
from sidecar.notes.values import ProposalStatus
from sidecar.search.service import Search
from sidecar.store.state.database import StateUnavailable
from sidecar.tasks.service import Work
from sidecar.telegram.runner import Telegram


@dataclass(frozen=True)
class FeatureStatus:
    main: Path
    settings: LiveSettings
    database: Database
    search: Search
    notes: Notes
    work: Work
    dispatch: Dispatch
    telegram: Telegram
    backup: BackupService

    def commands(self) -> Mapping[str, Command]:
        return {"state.show": self._show_state}

    async def _show_state(self, order: Order) -> object:
        return dict(to_json(self.database.state.described())) | {"problems": self.database.problems()}

    async def problems(self) -> list[str]:
        found = [self.settings.problem, *self.settings.loaded.warnings, *(await self.report(self.main))["problems"]]
        return list(filter(None, found))

    async def report(self, root: Path) -> dict[str, Any]:
        state, dispatch = self.database.state, self.dispatch
        notes, telegram, backup = dict(vars(self.notes.report())), self.telegram.status(), self.backup
        report: dict[str, Any] = {"state": to_json(state.described()), "knowledge": notes, **telegram}
        report |= {"backup": backup.report(), "second_copy": backup.second_copy}
        report["search"] = {"indexed": self.search.indexed(root), "problem": self.search.problem}
        with suppress(StateUnavailable):
            notes["proposals"] = len(await state.promptly(self.notes.proposals.listing(OWNER, ProposalStatus.PENDING)))
        with suppress(StateUnavailable):
            report["tasks"] = await state.promptly(Executor.TASKS.run(self.work.query.counts, OWNER))
        roster = dispatch.roster
        report["dispatcher"] = {
            "paused": roster.paused,
            "agents": len(roster.agents),
            "jobs": len(dispatch.dispatcher.runs),
        }
        sync = await self.notes.sync.standing()
        report["sync"] = sync and asdict(sync)
        report["problems"] = [
            *self.database.problems(),
            self.search.problem,
            *notes.pop("problems"),
            *dispatch.problems(),
        ]
        report["problems"] += [sync and sync.fault, *telegram["problems"], *backup.problems()]
        return report
