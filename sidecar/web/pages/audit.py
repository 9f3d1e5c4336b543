"""The audit log, newest first."""

from collections.abc import Sequence
from datetime import UTC, date, datetime, time

from starlette.responses import Response

from sidecar.api.access import ListPrincipals
from sidecar.api.actors import Permission
from sidecar.api.audit import AuditFilter, ListAudit, Record, ShowRecord, VerifyAudit
from sidecar.api.oauth import ListClients
from sidecar.errors import InvalidRequest
from sidecar.executors import Executor
from sidecar.tasks.query import TaskQuery
from sidecar.text import counted
from sidecar.web.pages.page import Page, action, page
from sidecar.web.pages.request import ROWS, Notice, PageRequest, with_query
from sidecar.web.pages.urls import url

_DAY = 86_400
_YEARS = range(1970, 9000)


class AuditPages:
    def __init__(self, tasks: TaskQuery) -> None:
        self._tasks = tasks

    def pages(self) -> list[Page]:
        return [
            page("/audit", self._list, Permission.ADMIN),
            page("/audit/{record}", self._record, Permission.ADMIN),
            action("/audit/verify", self._verify, Permission.ADMIN, "checkpoint"),
        ]

    async def _list(self, request: PageRequest) -> Response:
        """It pages by the records' numbers, so that new ones shift nothing."""
        since, until = _start_of(request, "since"), _start_of(request, "until")
        actor, names = request.line("actor"), [each.name for each in await request.run(ListPrincipals())]
        is_a_name = actor.casefold() in map(str.casefold, names)
        wanted = AuditFilter(
            actor=actor if is_a_name else None,
            actor_part=None if is_a_name else actor,
            action_part=request.line("action"),
            outcome=request.line("outcome"),
            space=request.line("space"),
            target_part=request.line("q"),
            since=since,
            until=None if until is None else until + _DAY,
            before=request.number("before", 0),
            without_reads=not (request.line("reads") or request.line("action")),
        )
        records = (await request.run(ListAudit(wanted=wanted, limit=ROWS + 1)))[::-1]
        older = with_query(request, before=records[ROWS - 1].number) if len(records) > ROWS else None
        newest = with_query(request, before=None) if wanted.before else None
        titles = await target_titles(request, self._tasks, records)
        return await request.render(
            "audit.html", records=records[:ROWS], titles=titles, names=names, older=older, newest=newest
        )

    async def _record(self, request: PageRequest) -> Response:
        record = await request.run(ShowRecord(named=request.part("record").replace("\0", "")))
        titles = await target_titles(request, self._tasks, [record])
        return await request.render("audit_record.html", record=record, titles=titles)

    async def _verify(self, request: PageRequest) -> Response:
        checkpoint = request.line("checkpoint")
        verdict = await request.run(VerifyAudit(checkpoint=checkpoint or None))
        if verdict.fault:
            fault = f"The audit log is not sound: {verdict.fault}; compare it with a backup."
            return request.redirect(url("audit"), Notice(fault, "bad"))
        pinned = ", and holds your checkpoint" if checkpoint else ""
        notice = f"The chain of {counted(verdict.records, 'record')} is sound{pinned}. Keep this checkpoint elsewhere:"
        return request.redirect(url("audit"), Notice(notice, secret=verdict.checkpoint))


async def target_titles(request: PageRequest, tasks: TaskQuery, records: Sequence[Record]) -> dict[str, str]:
    """What people know the tasks, tokens and OAuth clients by that `records` name, by id. It leaves no record."""
    targets = {record.target for record in records}
    tokens = request.around.access.registry.current.tokens
    titles = {key: f"{tokens[key].label or 'Token'} of {tokens[key].principal}" for key in targets & tokens.keys()}
    if any(record.action.startswith("oauth.") for record in records):
        titles |= {each.client.id: each.client.name for each in await request.run(ListClients())}
    return titles | await Executor.TASKS.run(tasks.titles, request.actor, targets)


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
