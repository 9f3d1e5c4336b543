"""What the holder of a task touched meanwhile: the files that it edited or claimed, and the notes that it wrote.

They are kept on the claim's line of history: an edit when a hook reports it, and the rest when the claim ends. Nothing
here knows a permission.
"""

import json
from collections.abc import Iterable
from enum import StrEnum
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, select, update

from sidecar.api.claims import Lease
from sidecar.store.state.tables import audit, claims, task_history
from sidecar.tasks.transitions import Move

_MOST_OF_A_KIND = 50
_NOTE_CHANGES = ("note.write", "note.append", "note.edit", "note.move", "note.revert", "note.delete")
# Named one by one, so that the index of leases serves.
_CLAIM_ENDINGS = ("release", "force_release", "expire")


class TraceKind(StrEnum):
    EDITED = "edited"
    HELD = "held"
    NOTE = "note"


class Trace(NamedTuple):
    """`place` is the worktree of an edited file, and otherwise a space."""

    kind: str
    place: str
    name: str


def traces_in(stored: str) -> list[Trace]:
    return [Trace(*each) for each in json.loads(stored)]


def latest(connection: Connection, task_id: str) -> list[Trace]:
    """Those that are kept for the task's latest claim."""
    line = _claim_line(connection, task_id)
    return traces_in(line.traces) if line else []


def keep(connection: Connection, task_id: str, found: Iterable[Trace]) -> None:
    """Adds them to the task's latest claim."""
    if line := _claim_line(connection, task_id):
        known = list(dict.fromkeys([*traces_in(line.traces), *found]))
        kept = [each for kind in TraceKind for each in [one for one in known if one.kind == kind][-_MOST_OF_A_KIND:]]
        connection.execute(
            update(task_history).where(task_history.c.number == line.number), {"traces": json.dumps(kept)}
        )


def gather(connection: Connection, task_id: str, lease: Lease) -> list[Trace]:
    """The holder's claims and notes since the task was claimed. It reads the audit log back to there, no further."""
    claim = select(audit.c.number).where(audit.c.action == "task.claim", audit.c.target == task_id)
    first = connection.scalar(claim.order_by(audit.c.number.desc()).limit(1))
    if first is None:
        return []
    wanted = (audit.c.number >= first, audit.c.outcome == "ok")
    actions = audit.c.action.in_(("task.claim", "task.renew", *_NOTE_CHANGES))
    records = connection.execute(select(audit).where(*wanted, actions).order_by(audit.c.number)).all()
    # A lease passes to the connection that renews it.
    holders = {(record.actor, record.holder) for record in records if record.target == task_id}
    own = [each for each in records if each.action in _NOTE_CHANGES and (each.actor, each.holder) in holders]
    return [*_held(connection, lease, {holder for _, holder in holders}), *_notes(own)]


def _held(connection: Connection, lease: Lease, holder_ids: set[str]) -> list[Trace]:
    since = claims.c.lease_until >= lease.claimed_at
    wanted = select(claims.c.space, claims.c.resource_key).where(
        (claims.c.ended_as.is_(None) & since) | (claims.c.ended_as.in_(_CLAIM_ENDINGS) & since),
        claims.c.holder == lease.holder,
        claims.c.holder_id.in_(holder_ids),
    )
    rows = connection.execute(wanted.order_by(claims.c.claimed_at, claims.c.resource_key))
    return [Trace(TraceKind.HELD, row.space, row.resource_key) for row in rows]


def _notes(records: Iterable[Row[Any]]) -> list[Trace]:
    spaces: dict[str, str] = {}
    for record in records:
        details = json.loads(record.details)
        spaces.pop(details.get("from", ""), None)
        if details.get("deleted"):
            spaces.pop(record.target, None)
        elif not details.get("relinked"):
            spaces[record.target] = record.space
    return [Trace(TraceKind.NOTE, space, path) for path, space in spaces.items()]


def _claim_line(connection: Connection, task_id: str) -> Row[Any, Any] | None:
    lines = select(task_history.c.number, task_history.c.traces).order_by(task_history.c.number.desc()).limit(1)
    return connection.execute(lines.where(task_history.c.task == task_id, task_history.c.move == Move.CLAIM)).first()
