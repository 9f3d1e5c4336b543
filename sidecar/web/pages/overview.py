"""The overview. An open one refreshes itself, so it reads nothing that leaves an audit record."""

from collections.abc import Awaitable, Callable
from pathlib import Path

from starlette.responses import Response

from sidecar.api.actors import Permission
from sidecar.api.audit import RECENT_CHANGES, ListAudit, Record
from sidecar.api.task_values import Status
from sidecar.brains.service import Brains
from sidecar.executors import Executor
from sidecar.model.service import Model
from sidecar.store.state.database import StateUnavailable
from sidecar.tasks.query import TaskFilter
from sidecar.tasks.service import Work
from sidecar.web.pages.page import Page, page
from sidecar.web.pages.request import PageRequest

_MOST_ROWS = 10


class OverviewPage:
    """`problems` gives those of the daemon's other parts, for an ADMIN."""

    def __init__(
        self,
        root: Path,
        brains: Brains,
        model: Model,
        work: Work,
        problems: Callable[[], Awaitable[list[str]]],
    ) -> None:
        self._root = root
        self._brains = brains
        self._model = model
        self._work = work
        self._problems = problems

    def pages(self) -> list[Page]:
        return [page("", self._show, None)]

    async def _show(self, visit: PageRequest) -> Response:
        report = await self._brains.report(self._root) if visit.may(Permission.CODE) else None
        health = await self._model.health() if visit.may(Permission.MODEL) else None
        problems = [*await self._problems(), *report.problems] if report and visit.may(Permission.ADMIN) else []
        try:
            recent = ListAudit(wanted=RECENT_CHANGES, limit=_MOST_ROWS)
            activity = await visit.run(recent) if visit.may(Permission.ADMIN) else []
            work = await Executor.WEB.run(self._work_of, visit, activity)
        except StateUnavailable as error:
            work, problems = None, [*problems, str(visit.told(error))]
        return await visit.render("overview.html", brains=report, model=health, work=work, problems=problems)

    def _work_of(self, visit: PageRequest, activity: list[Record]) -> dict[str, object] | None:
        if not visit.may(Permission.READ_TASKS):
            return None
        actor, board, is_admin = visit.actor, self._work.query, visit.may(Permission.ADMIN)
        return {
            "counts": board.counts(actor),
            "tasks": board.scanned(actor, TaskFilter(statuses=[Status.CLAIMED]), _MOST_ROWS),
            "claims": self._work.claims.scanned(actor, None, _MOST_ROWS),
            "activity": activity[::-1],
            "titles": board.titles(actor, {record.target for record in activity}),
            "changed": [] if is_admin else board.scanned(actor, TaskFilter(latest_first=True), _MOST_ROWS),
        }
