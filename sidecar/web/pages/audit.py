"""The audit log, newest first."""

from datetime import UTC, date, datetime, time

from starlette.responses import Response

from sidecar.api.actors import Permission
from sidecar.api.audit import AuditFilter, ListAudit, ShowRecord, VerifyAudit
from sidecar.errors import Conflict, InvalidRequest
from sidecar.text import counted
from sidecar.web.pages.page import Page, action, page
from sidecar.web.pages.request import ROWS, PageRequest, with_query
from sidecar.web.pages.urls import url

_DAY = 86_400
_YEARS = range(1970, 9000)


class AuditPages:
    def pages(self) -> list[Page]:
        return [
            page("/audit", self._list, Permission.ADMIN),
            page("/audit/{record}", self._record, Permission.ADMIN),
            action("/audit/verify", self._verify, Permission.ADMIN),
        ]

    async def _list(self, request: PageRequest) -> Response:
        """It pages by the records' numbers, so that new ones shift nothing."""
        since, until = _start_of(request, "since"), _start_of(request, "until")
        wanted = AuditFilter(
            actor=request.line("actor"),
            action=request.line("action"),
            outcome=request.line("outcome"),
            space=request.line("space"),
            target=request.line("q"),
            since=since,
            until=None if until is None else until + _DAY,
            before=request.number("before", 0),
            without_reads=not (request.line("reads") or request.line("action")),
        )
        records = (await request.run(ListAudit(wanted=wanted, limit=ROWS + 1)))[::-1]
        older = with_query(request, before=records[ROWS - 1].number) if len(records) > ROWS else None
        newest = with_query(request, before=None) if wanted.before else None
        return await request.render("audit.html", records=records[:ROWS], older=older, newest=newest)

    async def _record(self, request: PageRequest) -> Response:
        record = await request.run(ShowRecord(named=request.part("record").replace("\0", "")))
        return await request.render("audit_record.html", record=record)

    async def _verify(self, request: PageRequest) -> Response:
        verdict = await request.run(VerifyAudit())
        if verdict.fault:
            raise Conflict(f"The audit log is not sound: {verdict.fault}; compare it with a backup.")
        notice = f"The chain of {counted(verdict.records, 'record')} is sound. Keep this checkpoint elsewhere:"
        return request.redirect(url("audit"), notice, verdict.checkpoint)


def _start_of(request: PageRequest, name: str) -> float | None:
    if not request.line(name):
        return None
    try:
        day = date.fromisoformat(request.line(name))
    except ValueError:
        day = date.min
    if day.year not in _YEARS:
        raise InvalidRequest(f"`{name}` is not a day; give one such as 2026-12-01.")
    return datetime.combine(day, time(), UTC).timestamp()
