"""Tells whoever comes next how far a task got. It names only the files and notes that the reader may know of."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path

from sqlalchemy import Connection, select

from sidecar.api.actors import Actor, Permission
from sidecar.api.task_values import Status, Task
from sidecar.api.tasks import AttemptView, Handover
from sidecar.audit.write import moment
from sidecar.store.state.tables import tasks
from sidecar.tasks import store, traces
from sidecar.tasks.attempts import Attempt, Line, attempts_at, views_of
from sidecar.tasks.store import TaskStore
from sidecar.tasks.traces import Trace, TraceKind
from sidecar.tasks.transitions import Move
from sidecar.text import clip

DISCONNECTED = "disconnected"

_TO_GO_ON = (Status.READY, Status.CLAIMED, Status.AWAITING_APPROVAL, Status.BLOCKED, Status.OPEN)
_NOTE_BYTES = 2000
_NAME_BYTES = 150
_MOST_NAMES = 12
_OVER_HTTP = ("http", "oauth")
# Lines whose note is Sidecar's own wording, or stands elsewhere in the task.
_NO_REMARKS = (Move.EDIT, Move.EXPIRE, Move.TIGHTEN, Move.REWORK)
_OWN_WORDING = re.compile(r"The priority is P\d\.|It stays [A-Z]+\.|It no longer needs an approval\.")


class Handovers:
    """Everything here blocks. A `task` is one that the caller has been allowed to read, and a `root` its worktree."""

    def __init__(self, task_store: TaskStore) -> None:
        self._store = task_store
        self._transactions = task_store.transactions

    def past_of(self, reader: Actor, root: Path, task: Task) -> tuple[tuple[AttemptView, ...], Handover | None]:
        """The attempts at the task, and the hand-over if work on it has been let go."""
        with self._transactions.state.reading() as connection:
            attempts = attempts_at(connection, task.id)
            handover = self._handover(connection, reader, root, task, attempts, _has_left(task, reader))
        return views_of(attempts), handover

    def unfinished(
        self, reader: Actor, root: Path, departed: Collection[str], limit: int
    ) -> tuple[list[tuple[Task, Handover]], int]:
        """The first tasks that were begun and let go, and how many there are. It is not audited.

        The latest come first, and those held back last. A proxy that has `departed` counts as having let go.
        """
        spaces = self._transactions.access.spaces(reader, Permission.READ_TASKS)
        begun = select(tasks).where(
            tasks.c.status.in_(_TO_GO_ON), tasks.c.holder.is_not(None), tasks.c.space.in_(spaces)
        )
        with self._store.reading() as connection:
            found = [store.task_in(row, self._transactions.state.member) for row in connection.execute(begun)]
            found = [task for task in found if task.status is not Status.CLAIMED or _has_left(task, reader, departed)]
            found.sort(key=lambda task: (task.status not in (Status.READY, Status.CLAIMED), -task.updated_at))
            first = []
            for task in found[:limit]:
                attempts, has_left = attempts_at(connection, task.id), task.status is Status.CLAIMED
                if handover := self._handover(connection, reader, root, task, attempts, has_left):
                    first.append((task, handover))
        return first, len(found)

    def note_edits(self, actor: Actor, root: Path, paths: Sequence[str]) -> None:
        """Puts the files down for each task that this connection holds. It writes only what is new."""
        held = select(tasks.c.id).where(
            tasks.c.ended_as.is_(None),
            tasks.c.lease_until > self._transactions.state.now(),
            tasks.c.holder == actor.name,
            tasks.c.holder_id == actor.holder,
        )
        edits = [Trace(TraceKind.EDITED, str(root), path) for path in paths]
        with self._transactions.state.reading() as connection:
            ids = [each for each in connection.scalars(held).all() if set(edits) - set(traces.latest(connection, each))]
        if ids:
            with self._transactions.state.writing(durable=False) as connection:
                for task_id in ids:
                    traces.keep(connection, task_id, edits)

    def answer_sent_back(self, agent: Actor, task: Task, *, only_own: bool) -> str:
        """The last result, if it was sent back. With `only_own`, only if this daemon's job for that agent gave it."""
        with self._transactions.state.reading() as connection:
            completed = [each for each in attempts_at(connection, task.id) if each.completion]
        for attempt in completed[-1:]:
            if (line := attempt.completion) and (review := attempt.review) and review.move == Move.REWORK:
                is_own = line.seal == self._transactions.state.member.seal(task.id, agent.name, line.result)
                return str(line.result) if is_own or not only_own else ""
        return ""

    def _handover(
        self, connection: Connection, reader: Actor, root: Path, task: Task, attempts: list[Attempt], has_left: bool
    ) -> Handover | None:
        past = [each for each in attempts if each.end or has_left]
        if not past or task.status not in _TO_GO_ON or task.lease is None:
            return None
        last = past[-1]
        found = [each for attempt in past for each in traces.traces_in(attempt.claim.traces)]
        found += [] if last.end else traces.gather(connection, task.id, task.lease)
        found = [each for each in found if self._may_know(reader, each)]
        places = [each.place for each in found if each.kind == TraceKind.EDITED and each.place != str(root)]
        progress, remark = _last_words(attempts)
        ending = last.review or last.end
        return Handover(
            by=last.claim.actor,
            how=last.verdict or last.ending or DISCONNECTED,
            at=moment(ending.at if ending else task.updated_at),
            attempts=len(past),
            progress=clip(progress.note, _NOTE_BYTES) if progress else "",
            progress_by=progress.actor if progress and progress.actor != last.claim.actor else "",
            remark=clip(remark.note, _NOTE_BYTES) if remark else "",
            remark_by=remark.actor if remark else "",
            edited=_names(found, TraceKind.EDITED),
            worktree=places[-1] if places and reader.via not in _OVER_HTTP else "",
            held=_names(found, TraceKind.HELD),
            notes=_names(found, TraceKind.NOTE),
        )

    def _may_know(self, reader: Actor, trace: Trace) -> bool:
        allows = self._transactions.access.allows
        if trace.kind == TraceKind.EDITED:
            return allows(reader, Permission.CODE)
        return allows(reader, Permission.READ if trace.kind == TraceKind.NOTE else Permission.READ_TASKS, trace.place)


def _has_left(task: Task, reader: Actor, departed: Collection[str] = ()) -> bool:
    """Whether the holder's proxy has gone, though its lease has yet to end."""
    if task.status is not Status.CLAIMED or (lease := task.lease) is None or lease.is_held_by(reader):
        return False
    return lease.holder_id in departed or (lease.follows_until is not None and not lease.renews_itself)


def _last_words(attempts: Sequence[Attempt]) -> tuple[Line | None, Line | None]:
    """The last note by a holder, and a later one by anyone else. A result supersedes the notes before it."""
    progress = remark = None
    for attempt in attempts:
        for line in attempt.later:
            if line.move == Move.COMPLETE:
                progress = remark = None
            elif line.note and line.move not in _NO_REMARKS and not _OWN_WORDING.fullmatch(line.note):
                progress, remark = (line, None) if line.actor == attempt.claim.actor else (progress, line)
    return progress, remark


def _names(found: Sequence[Trace], kind: TraceKind) -> tuple[str, ...]:
    """The latest first."""
    names = list(dict.fromkeys(clip(each.name, _NAME_BYTES) for each in reversed(found) if each.kind == kind))
    rest = [f"and {len(names) - _MOST_NAMES} more"] if names[_MOST_NAMES:] else []
    return (*names[:_MOST_NAMES], *rest)
