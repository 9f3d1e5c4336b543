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
from sidecar.web.pages.audit import target_titles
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

    async def _show(self, request: PageRequest) -> Response:
        health = await self._model.health() if request.may(Permission.MODEL) else None
        report = await self._brains.report(self._root) if request.may(Permission.CODE) else None
        problems = [*await self._problems(), *report.problems] if report and request.may(Permission.ADMIN) else []
        try:
            recent = ListAudit(wanted=RECENT_CHANGES, limit=_MOST_ROWS)
            activity = await request.run(recent) if request.may(Permission.ADMIN) else []
            titles = await target_titles(request, self._work.query, activity)
            work = await Executor.WEB.run(self._work_of, request, activity, titles)
        except StateUnavailable as error:
            work, problems = None, [*problems, str(request.told(error))]
        return await request.render("overview.html", brains=report, model=health, work=work, problems=problems)

    def _work_of(
        self, request: PageRequest, activity: list[Record], titles: dict[str, str]
    ) -> dict[str, object] | None:
        if not request.may(Permission.READ_TASKS):
            return None
        actor, board, is_admin = request.actor, self._work.query, request.may(Permission.ADMIN)
        return {
            "counts": board.counts(actor),
            "tasks": board.scanned(actor, TaskFilter(statuses=[Status.CLAIMED]), _MOST_ROWS),
            "claims": self._work.claims.scanned(actor, None, _MOST_ROWS),
            "activity": activity[::-1],
            "titles": titles,
            "changed": [] if is_admin else board.scanned(actor, TaskFilter(latest_first=True), _MOST_ROWS),
        }
