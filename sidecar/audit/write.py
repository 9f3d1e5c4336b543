"""Writes the audit log. Each record holds the hash of the one before it, so none can change or vanish unnoticed.

A change is recorded in its own transaction, and is exactly as durable as the change. Reads and denials are noted: they
are written a moment later, in one batch, so that no reader waits for the disk. A crash can lose that moment's notes.
"""

import hashlib
import json
import logging
import re
import secrets
import threading
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Connection, bindparam, insert, select, update

from sidecar.api.access import TOKEN_PATTERN
from sidecar.api.actors import Actor, Kind
from sidecar.store.state.database import State, StateUnavailable
from sidecar.store.state.tables import audit, audit_head
from sidecar.text import printable

_log = logging.getLogger(__name__)

_HASHED = tuple(column.name for column in audit.columns if column.name != "hash")
_NOTES_WAIT_SECONDS = 0.2
_MOST_WAITING_NOTES = 10_000
_LONGEST_FIELD = 1024
_IDS_A_QUERY = 500
_OAUTH_SECRET = re.compile(r"sidecar_(?:at|rt|ac|cs)_[0-9a-f]{48}")

_LOCK_HEAD = select(audit_head).with_for_update()
_RECORDED = select(audit.c.id).where(audit.c.id.in_(bindparam("ids", expanding=True)))

Fields = dict[str, Any]


def new_event_id() -> str:
    return secrets.token_hex(16)


@dataclass(frozen=True)
class Event:
    """`action` is `<noun>.<verb>`, such as `note.write`. Nothing here may hold a secret or the text of a note.

    Choose `id` beforehand to carry it elsewhere, as in a commit: an id is recorded only once. `at` defaults to now.
    """

    actor: Actor
    action: str
    target: str = ""
    space: str = ""
    details: Mapping[str, object] = field(default_factory=dict)
    outcome: str = "ok"
    id: str = field(default_factory=new_event_id)
    at: float | None = None


class Audit:
    """The log's writer. Safe to use from any thread, but only `note` is fit for the event loop."""

    def __init__(self, state: State) -> None:
        self._state = state
        self._lock = threading.Lock()
        self._one_flush = threading.Lock()
        self._waiting: list[Fields] = []
        self._timer: threading.Timer | None = None

    def record(self, connection: Connection, *events: Event) -> int:
        """Appends within the caller's `state.writing()` transaction, and counts the events that were new."""
        return _append(connection, [self._fields(event) for event in events])

    def name_of(self, actor: Actor) -> str:
        """The name to put on record. Each member of a team is the `owner`, so there it says which."""
        return self._state.member.own_name(actor.name) if actor.kind is Kind.OWNER else actor.name

    def missing(self, ids: Collection[str]) -> set[str]:
        """Those of `ids` that have no record."""
        with self._state.reading() as connection:
            return set(ids) - _recorded(connection, list(ids))

    def note(self, event: Event) -> None:
        """Records a read or a denial soon, without waiting."""
        if not self._state.is_usable:
            return
        fields = self._fields(event)
        with self._lock:
            self._waiting.append(fields)
            if self._timer is None:
                self._timer = threading.Timer(_NOTES_WAIT_SECONDS, self.flush)
                self._timer.daemon = True
                self._timer.start()

    def flush(self) -> None:
        """Writes the waiting notes now. If that fails, they wait for the next flush."""
        with self._one_flush:
            with self._lock:
                notes, self._waiting = self._waiting, []
                if self._timer is not None:
                    self._timer.cancel()
                    self._timer = None
            if not notes:
                return
            try:
                with self._state.writing(durable=False) as connection:
                    _append(connection, notes)
            except StateUnavailable as error:
                if self._state.is_current:  # An outage is logged once, where it is noticed.
                    _log.warning("Audit records must wait: %s", error)
                with self._lock:
                    self._waiting = [*notes, *self._waiting][-_MOST_WAITING_NOTES:]

    def _fields(self, event: Event) -> Fields:
        texts = {
            "id": event.id,
            "actor": self.name_of(event.actor),
            "via": event.actor.via,
            "holder": event.actor.holder,
            "action": event.action,
            "outcome": event.outcome,
            "space": event.space,
            "target": event.target,
        }
        token = {"token": event.actor.token_id} if event.actor.token_id else {}
        return {name: printable(without_tokens(text)[:_LONGEST_FIELD]) for name, text in texts.items()} | {
            "at": moment(self._state.now() if event.at is None else event.at),
            "details": without_tokens(json.dumps({**token, **event.details}, sort_keys=True, default=str)),
        }


def without_tokens(text: str) -> str:
    return _OAUTH_SECRET.sub("(OAuth secret)", TOKEN_PATTERN.sub(r"(token \1)", text))


def moment(seconds: float) -> str:
    """As the log writes a time: in UTC and of fixed width, so that texts sort as times do."""
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def hash_of(record: Mapping[Any, Any]) -> str:
    hashed = json.dumps([record[name] for name in _HASHED], separators=(",", ":"), default=repr)
    return hashlib.sha256(hashed.encode()).hexdigest()


def _append(connection: Connection, entries: Sequence[Fields]) -> int:
    number, previous = connection.execute(_LOCK_HEAD).one()
    seen = _recorded(connection, [entry["id"] for entry in entries])
    records = []
    for entry in entries:
        if entry["id"] not in seen:
            seen.add(entry["id"])
            number += 1
            record = entry | {"number": number, "previous": previous}
            previous = hash_of(record)
            records.append(record | {"hash": previous})
    if records:
        connection.execute(insert(audit), records)
        connection.execute(update(audit_head), {"number": number, "hash": previous})
    return len(records)


def _recorded(connection: Connection, ids: Sequence[str]) -> set[str]:
    batches = (ids[start : start + _IDS_A_QUERY] for start in range(0, len(ids), _IDS_A_QUERY))
    return {found for batch in batches for found in connection.scalars(_RECORDED, {"ids": batch})}
