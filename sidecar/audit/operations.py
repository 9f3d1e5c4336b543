"""Carries out the operations of `api/audit.py`. Each sees what was noted before it."""

import json
from collections.abc import Iterator
from typing import Any

from sqlalchemy import ColumnElement, Select, Text, and_, func, select

from sidecar.api.audit import AuditFilter, ChainCheck, ListAudit, PageAudit, Record, ShowRecord, VerifyAudit
from sidecar.api.operation import Call, handler
from sidecar.audit.verify import is_number, verify_chain
from sidecar.audit.write import Audit, moment
from sidecar.errors import NotFound
from sidecar.store.state.database import State
from sidecar.store.state.storable import ascii_lower
from sidecar.store.state.tables import audit, audit_head, tasks

_READS = (".read", ".list", ".search", ".history")


class AuditOperations:
    def __init__(self, state: State, audit: Audit) -> None:
        self._state = state
        self._audit = audit

    @handler
    def latest(self, call: Call, asked: ListAudit) -> list[Record]:
        query = select(audit).where(*_conditions(asked.wanted, self._state.now()))
        return self._records(query.order_by(audit.c.number.desc()).limit(asked.limit))[::-1]

    @handler
    def page(self, call: Call, asked: PageAudit) -> list[Record]:
        query = select(audit).where(audit.c.number > asked.number, *_conditions(asked.wanted, self._state.now()))
        return self._records(query.order_by(audit.c.number).limit(asked.limit))

    @handler
    def show(self, call: Call, asked: ShowRecord) -> Record:
        match = audit.c.number == int(asked.named) if is_number(asked.named) else audit.c.id == asked.named
        if found := self._records(select(audit).where(match)):
            return found[0]
        raise NotFound(f"There is no audit record `{asked.named}`; `sidecar audit list` shows their numbers.")

    @handler
    def verify(self, call: Call, asked: VerifyAudit) -> ChainCheck:
        self._audit.flush()
        return verify_chain(self._state, asked.checkpoint)

    def _records(self, query: Select[Any]) -> list[Record]:
        self._audit.flush()
        with self._state.reading() as connection:
            rows = connection.execute(query).mappings()
            return [Record(**{**row, "details": _details(row["details"])}) for row in rows]


def _details(text: str) -> object:
    """A record that was tampered with must still be shown."""
    try:
        return json.loads(text)
    except ValueError:
        return text


def _begins(column: ColumnElement[str], start: str) -> ColumnElement[bool]:
    return func.substr(column, 1, len(start)) == start


def _holds(column: ColumnElement[str], part: str) -> ColumnElement[bool]:
    return column.icontains(part, autoescape=True)


def _text_conditions(wanted: AuditFilter) -> Iterator[ColumnElement[bool]]:
    if wanted.actor:
        name, actor = ascii_lower(wanted.actor), func.lower(audit.c.actor, type_=Text)
        yield (actor == name) | (actor.startswith(f"{name}+", autoescape=True) & actor.contains("@"))
    for column, value in ((audit.c.outcome, wanted.outcome), (audit.c.space, wanted.space)):
        if value:
            yield column == value
    if wanted.action:
        yield _begins(audit.c.action, wanted.action)
    if wanted.target:
        yield _begins(audit.c.target, wanted.target) | _begins(audit.c.target, f"repo:{wanted.target}")
    for column, value in ((audit.c.actor, wanted.actor_part), (audit.c.action, wanted.action_part)):
        if value:
            yield _holds(column, value)
    if part := wanted.target_part:
        path = part.removeprefix("repo:").replace("\\", "/").removeprefix("./")
        titled = select(tasks.c.id).where(_holds(tasks.c.title, part))
        yield _holds(audit.c.target, path or part) | audit.c.target.in_(titled)


def _conditions(wanted: AuditFilter, now: float) -> Iterator[ColumnElement[bool]]:
    yield from _text_conditions(wanted)
    if (since := wanted.since if wanted.since_ago is None else max(0, now - wanted.since_ago)) is not None:
        yield audit.c.at >= moment(since)
    if (until := wanted.until if wanted.until_ago is None else max(0, now - wanted.until_ago)) is not None:
        yield audit.c.at < moment(until)
    if wanted.before:
        yield audit.c.number < wanted.before
    if wanted.without_reads:
        yield (audit.c.outcome != "ok") | and_(*(~audit.c.action.endswith(verb) for verb in _READS))
    if wanted.among_the_last:
        yield audit.c.number > select(audit_head.c.number - wanted.among_the_last).scalar_subquery()
