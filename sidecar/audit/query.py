"""Reads, filters and verifies the audit log, for ADMINs. Everything here blocks, and sees what was noted before.

The chain shows any record that was changed, removed or put in, and the head shows a cut tail. Whoever can write the
database file can rewrite both; only a checkpoint that was kept elsewhere shows that.
"""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Text, and_, func, select

from sidecar.access.permissions import Access
from sidecar.api.actors import Actor, Permission
from sidecar.audit.write import Audit, hash_of, moment
from sidecar.errors import InvalidRequest, NotFound
from sidecar.store.state.database import State
from sidecar.store.state.storable import ascii_lower
from sidecar.store.state.tables import audit, audit_head

_LONGEST_NUMBER = 18
_READS = (".read", ".list", ".search", ".history")
_RECENT_RECORDS = 20_000


@dataclass(frozen=True)
class Record:
    number: int
    id: str
    at: str
    actor: str
    via: str
    holder: str
    action: str
    outcome: str
    space: str
    target: str
    details: object
    previous: str
    hash: str


@dataclass(frozen=True)
class AuditFilter:
    """`action` and `target` match from their beginning, so `note` finds `note.read` and `note.write`.

    In a team, the actor `claude` finds every member's, and `claude+alice@laptop` that one.
    """

    actor: str | None = None
    action: str | None = None
    outcome: str | None = None
    space: str | None = None
    target: str | None = None
    since: float | None = None
    until: float | None = None

    def conditions(self) -> Iterator[ColumnElement[bool]]:
        if self.actor:
            wanted, actor = ascii_lower(self.actor), func.lower(audit.c.actor, type_=Text)
            yield (actor == wanted) | (actor.startswith(f"{wanted}+", autoescape=True) & actor.contains("@"))
        for column, value in ((audit.c.outcome, self.outcome), (audit.c.space, self.space)):
            if value:
                yield column == value
        for column, value in ((audit.c.action, self.action), (audit.c.target, self.target)):
            if value:
                yield func.substr(column, 1, len(value)) == value
        if self.since is not None:
            yield audit.c.at >= moment(self.since)
        if self.until is not None:
            yield audit.c.at < moment(self.until)


@dataclass(frozen=True)
class ChainCheck:
    """`records` are those found sound, and `checkpoint` names the last of them. `fault` is None if that is all."""

    records: int
    checkpoint: str
    fault: str | None


class AuditQuery:
    def __init__(self, state: State, audit: Audit, access: Access) -> None:
        self._state = state
        self._audit = audit
        self._access = access

    def latest(self, actor: Actor, wanted: AuditFilter, limit: int) -> list[Record]:
        """The newest matches, oldest first."""
        self._prepare(actor, "audit.list")
        query = select(audit).where(*wanted.conditions()).order_by(audit.c.number.desc()).limit(limit)
        with self._state.reading() as connection:
            return [_record(row) for row in connection.execute(query).mappings()][::-1]

    def following(self, actor: Actor, wanted: AuditFilter, number: int, limit: int) -> list[Record]:
        """The first matches after record `number`: a page of an export."""
        self._prepare(actor, "audit.list")
        query = select(audit).where(audit.c.number > number, *wanted.conditions()).order_by(audit.c.number)
        with self._state.reading() as connection:
            return [_record(row) for row in connection.execute(query.limit(limit)).mappings()]

    def record(self, actor: Actor, named: str) -> Record:
        """By its number or its id."""
        self._prepare(actor, "audit.show")
        match = audit.c.number == int(named) if _is_number(named) else audit.c.id == named
        with self._state.reading() as connection:
            row = connection.execute(select(audit).where(match)).mappings().first()
        if row is None:
            raise NotFound(f"There is no audit record `{named}`; `sidecar audit list` shows their numbers.")
        return _record(row)

    def verify(self, actor: Actor, checkpoint: str | None = None) -> ChainCheck:
        """With the `checkpoint` of an earlier verdict, it also proves that the log up to there is what it was then."""
        self._prepare(actor, "audit.verify")
        pinned = _parse_checkpoint(checkpoint) if checkpoint else (0, "")
        last = (0, "")
        with self._state.reading() as connection:
            heads = [tuple(row) for row in connection.execute(select(audit_head))]
            with connection.execute(select(audit).order_by(audit.c.number).execution_options(yield_per=1000)) as rows:
                for row in rows.mappings():
                    if fault := _fault_in(row, last, pinned):
                        return _verdict(last, fault)
                    last = (row["number"], row["hash"])
        return _verdict(last, _fault_at_the_end(last, heads, pinned))

    def _prepare(self, actor: Actor, action: str) -> None:
        self._access.require(actor, Permission.ADMIN, action=action)
        self._audit.flush()


def _record(row: Mapping[Any, Any]) -> Record:
    """A record that was tampered with must still be shown."""
    try:
        details = json.loads(row["details"])
    except ValueError:
        details = row["details"]
    return Record(**{**row, "details": details})


def _is_number(text: str) -> bool:
    return text.isascii() and text.isdigit() and len(text) <= _LONGEST_NUMBER


def _parse_checkpoint(text: str) -> tuple[int, str]:
    number, colon, digest = text.strip().partition(":")
    if not (colon and _is_number(number) and len(digest) == (64 if int(number) else 0)):
        raise InvalidRequest("That is not a checkpoint; pass the whole NUMBER:HASH that `sidecar audit verify` gave.")
    return int(number), digest


def _fault_in(row: Mapping[Any, Any], last: tuple[int, str], pinned: tuple[int, str]) -> str | None:
    number = row["number"]
    if number != last[0] + 1:
        return f"record {last[0] + 1} is missing"
    if row["hash"] != hash_of(row):
        return f"record {number} was changed"
    if row["previous"] != last[1]:
        return f"record {number} does not follow from the one before, so one of the two was replaced"
    if number == pinned[0] and row["hash"] != pinned[1]:
        return f"record {number} is not the checkpoint's, so the log was rewritten at or before it"
    return None


def _fault_at_the_end(last: tuple[int, str], heads: list[tuple[Any, ...]], pinned: tuple[int, str]) -> str | None:
    expected = max([pinned[0], *(head[0] for head in heads)])
    if last[0] < expected:
        return f"it ends at record {last[0]} but once reached {expected}, so its tail was cut"
    return None if heads == [last] else f"record {last[0]} is not the last one that Sidecar wrote"


def _verdict(last: tuple[int, str], fault: str | None) -> ChainCheck:
    return ChainCheck(last[0], f"{last[0]}:{last[1]}", fault)


@dataclass(frozen=True)
class BrowseFilter(AuditFilter):
    """`before` is a record's number. `among_the_last` bounds the cost of a query that is repeated."""

    before: int | None = None
    without_reads: bool = False
    among_the_last: int | None = None

    @classmethod
    def of_recent_changes(cls) -> "BrowseFilter":
        return cls(without_reads=True, among_the_last=_RECENT_RECORDS)

    def conditions(self) -> Iterator[ColumnElement[bool]]:
        yield from super().conditions()
        if self.before:
            yield audit.c.number < self.before
        if self.without_reads:
            yield (audit.c.outcome != "ok") | and_(*(~audit.c.action.endswith(verb) for verb in _READS))
        if self.among_the_last:
            yield audit.c.number > select(audit_head.c.number - self.among_the_last).scalar_subquery()
