"""Keeps the state's private spaces in step with a second record of them, which lies with the notes.

A space is private if either of the two says so. The record never opens a space, and it gives way only to an ADMIN who
opened the space after it was marked.
"""

import json
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Protocol

from sqlalchemy import Connection, select, update

from sidecar.access.directory import Directory, Registry, insert_space
from sidecar.api.access import Space
from sidecar.api.actors import OWNER_ON_DISK
from sidecar.audit.write import Audit, Event
from sidecar.store.state.database import State
from sidecar.store.state.tables import audit, spaces
from sidecar.system.paths import folded

_TICK_SECONDS = 0.001
_SOURCE = {"from": "notes"}


@dataclass(frozen=True)
class Mark:
    """The last decision on a space's privacy, and its time."""

    private: bool
    at: float


Marks = Mapping[str, Mark]


class PrivacyStore(Protocol):
    def marks(self) -> Marks:
        """The same object for as long as the record has not changed. It costs a `stat` or two, and never raises."""

    def add(self, marks: Marks) -> None:
        """Blocks until they are on the disk. Of two marks for one space, the later one stays."""


class Privacy:
    """Which spaces are private. Safe in any thread; `record` is None until it is known where the notes are."""

    def __init__(self, state: State, audit: Audit, registry: Registry) -> None:
        self._state = state
        self._audit = audit
        self._registry = registry
        self._one_change = registry.one_change
        self._laid_over: tuple[object, object, Directory] = (None, None, Directory())
        self._reconciled: tuple[object, object] = (None, None)
        self.record: PrivacyStore | None = None

    def directory(self) -> Directory:
        """The directory, in which a space that another project has just marked is private already."""
        stored, marks = self._registry.current, self.record.marks() if self.record else None
        if not marks:
            return stored
        known = self._laid_over
        if known[0] is not stored or known[1] is not marks:
            closed = {key: Space(key, private=True) for key in stored.spaces if _is_private(marks, key)}
            known = self._laid_over = (stored, marks, replace(stored, spaces={**stored.spaces, **closed}))
        return known[2]

    def reconcile(self) -> None:
        """Tells each side of the private spaces that only the other knows. It blocks only if one has changed."""
        record, stored = self.record, self._registry.current
        if record is None or not stored.principals:
            return
        if self._reconciled[0] is stored and self._reconciled[1] is record.marks():
            return
        with self._one_change:
            stored, marks = self._registry.current, record.marks()
            private = set(stored.private_spaces())
            marked = {key for key in {*map(stored.space_key, marks), *stored.spaces} if _is_private(marks, key)}
            decided = self._decisions(private ^ marked)
            opened = {key: last for key in marked - private if (last := decided.get(key)) and _opens(last, marks, key)}
            self._close(marked - private - opened.keys())
            unmarked = {key for key in private if key not in marks or not marks[key].private}
            record.add(opened | {key: Mark(True, decided[key].at if key in decided else 0) for key in unmarked})
            self._reconciled = (stored, marks)

    @contextmanager
    def deciding(self, key: str, *, private: bool) -> Iterator[None]:
        """For an ADMIN's decision, which the block writes into the state. The record has it once the block is over."""
        with self._one_change:
            yield
            if self.record is not None and (private or _is_private(self.record.marks(), key)):
                earlier = self.record.marks().get(key, Mark(private, 0))
                self.record.add({key: Mark(private, max(self._state.now(), earlier.at + _TICK_SECONDS))})

    def close_unless_opened(self, keys: Collection[str]) -> None:
        """Blocks. Makes these spaces private, but for those that an ADMIN has opened."""
        with self._one_change:
            stored = self._registry.current
            wanted = {key for key in map(stored.space_key, keys) if stored.spaces.get(key) != Space(key, private=True)}
            self._close(wanted - {key for key, last in self._decisions(wanted).items() if not last.private})
            self.reconcile()

    def _decisions(self, keys: Collection[str]) -> dict[str, Mark]:
        """The last one on each space. A space that merely began open has none."""
        if not keys:
            return {}
        of_spaces = audit.c.action.in_(("space.add", "space.change")) & audit.c.space.in_(list(keys))
        with self._state.reading() as connection:
            rows = connection.execute(select(audit).where(of_spaces, audit.c.outcome != "denied").order_by("number"))
            told = [(row, bool(json.loads(row.details).get("private", True))) for row in rows]
        return {
            row.space: Mark(private, datetime.fromisoformat(row.at).timestamp())
            for row, private in told
            if private or row.action == "space.change"
        }

    def _close(self, keys: Collection[str]) -> None:
        if keys:
            with self._registry.changing(wait=False) as (connection, directory):
                for key in sorted(keys):
                    self._close_one(connection, directory.spaces.get(key), key)

    def _close_one(self, connection: Connection, space: Space | None, key: str) -> None:
        if space is None:
            insert_space(connection, self._audit, OWNER_ON_DISK, Space(key, private=True), **_SOURCE)
        elif not space.private:
            connection.execute(update(spaces).where(spaces.c.key == key), {"private": True})
            self._audit.record(connection, Event(OWNER_ON_DISK, "space.change", key, key, {"private": True, **_SOURCE}))


def _marks_for(marks: Marks, key: str) -> list[Mark]:
    """A space with no mark of its own has those of its other spellings."""
    return [marks[key]] if key in marks else [mark for other, mark in marks.items() if folded(other) == folded(key)]


def _is_private(marks: Marks, key: str) -> bool:
    return any(mark.private for mark in _marks_for(marks, key))


def _opens(decision: Mark, marks: Marks, key: str) -> bool:
    return not decision.private and all(mark.at < decision.at for mark in _marks_for(marks, key))
