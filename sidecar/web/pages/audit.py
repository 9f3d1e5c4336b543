"""The audit log, newest first."""

from datetime import UTC, date, datetime, time

from starlette.responses import Response

from sidecar.api.actors import Permission
from sidecar.audit.query import AuditQuery, BrowseFilter
from sidecar.errors import Conflict, InvalidRequest
from sidecar.executors import Executor
from sidecar.text import counted
from sidecar.web.pages.page import Page, action, page
from sidecar.web.pages.paging import ROWS, with_query
from sidecar.web.pages.request import PageRequest
from sidecar.web.pages.urls import url

_DAY = 86_400
_YEARS = range(1970, 9000)


class AuditPages:
    def __init__(self, audit_query: AuditQuery) -> None:
        self._audit_query = audit_query

    def pages(self) -> list[Page]:
        return [
            page("/audit", self._list, Permission.ADMIN),
            page("/audit/{record}", self._record, Permission.ADMIN),
            action("/audit/verify", self._verify, Permission.ADMIN),
        ]

    async def _list(self, visit: PageRequest) -> Response:
        """It pages by the records' numbers, so that new ones shift nothing."""
        since, until = _start_of(visit, "since"), _start_of(visit, "until")
        wanted = BrowseFilter(
            actor=visit.line("actor"),
            action=visit.line("action"),
            outcome=visit.line("outcome"),
            space=visit.line("space"),
            target=visit.line("q"),
            since=since,
            until=None if until is None else until + _DAY,
            before=visit.number("before", 0),
            without_reads=not (visit.line("reads") or visit.line("action")),
        )
        records = (await Executor.WEB.run(self._audit_query.latest, visit.actor, wanted, ROWS + 1))[::-1]
        older = with_query(visit, before=records[ROWS - 1].number) if len(records) > ROWS else None
        newest = with_query(visit, before=None) if wanted.before else None
        return await visit.render("audit.html", records=records[:ROWS], older=older, newest=newest)

    async def _record(self, visit: PageRequest) -> Response:
        record = await Executor.WEB.run(self._audit_query.record, visit.actor, visit.part("record").replace("\0", ""))
        return await visit.render("audit_record.html", record=record)

    async def _verify(self, visit: PageRequest) -> Response:
        verdict = await Executor.WEB.run(self._audit_query.verify, visit.actor)
        if verdict.fault:
            raise Conflict(f"The audit log is not sound: {verdict.fault}; compare it with a backup.")
        notice = f"The chain of {counted(verdict.records, 'record')} is sound. Keep this checkpoint elsewhere:"
        return visit.redirect(url("audit"), notice, verdict.checkpoint)


def _start_of(visit: PageRequest, name: str) -> float | None:
    if not visit.line(name):
        return None
    try:
        day = date.fromisoformat(visit.line(name))
    except ValueError:
        day = date.min
    if day.year not in _YEARS:
        raise InvalidRequest(f"`{name}` is not a day; give one such as 2026-12-01.")
    return datetime.combine(day, time(), UTC).timestamp()
