"""The only place where a task moves. A move, its line of history and its audit record are one transaction.

Whoever reads or writes first catches up with the clock and the settings, so no lease outlasts its end for anyone.
A task's version is the number of lines in its history.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace

from sqlalchemy import Connection, bindparam, func, insert, select

from sidecar.access.actors import Actor, Permission
from sidecar.access.audit import Event
from sidecar.config.task_modes import Mode
from sidecar.errors import Conflict, NotFound
from sidecar.store.state.database import StateUnavailable
from sidecar.store.state.work_tables import task_history, tasks
from sidecar.work import lifecycle, task_rows
from sidecar.work.desk import SIDECAR, Desk, Turn
from sidecar.work.lifecycle import TRANSITIONS, Move
from sidecar.work.lost_leases import record_loss
from sidecar.work.reads import Seen
from sidecar.work.texts import task_id_in
from sidecar.work.values import UNFINISHED, Status, Step, Task

VERSION = select(func.count()).where(task_history.c.task == tasks.c.id).scalar_subquery()

_EXPIRED = select(tasks).where(tasks.c.ended_as.is_(None), tasks.c.lease_until <= bindparam("now"))
_VERSIONS = select(tasks.c.id, VERSION).where(tasks.c.id.in_(bindparam("ids", expanding=True)))
_HISTORY = select(task_history).where(task_history.c.task == bindparam("task_id")).order_by(task_history.c.number)
_IDS_A_QUERY = 500
_GIVEN_UP_BY_TOKEN = (Move.RELEASE, Move.COMPLETE, Move.FAIL)
_LOOSER_THAN = {Mode.REVIEW: ~tasks.c.needs_review, Mode.APPROVAL: tasks.c.mode != Mode.APPROVAL}


class TaskBook:
    def __init__(self, desk: Desk) -> None:
        self.desk = desk
        self._minimum_applied = Mode.AUTO

    @property
    def minimum(self) -> Mode:
        return self.desk.settings().tasks.minimum_mode

    @contextmanager
    def writing(self) -> Iterator[Turn]:
        minimum = self.minimum
        with self.desk.turn() as turn:
            if minimum is not self._minimum_applied:
                self._tighten(turn, minimum)
            for row in turn.connection.execute(_EXPIRED, {"now": turn.now}).all():
                task = task_rows.task_in(row, self.desk.state.seat)
                self.move(turn, SIDECAR, task, Move.EXPIRE, f"The lease of {row.holder} ran out.")
            yield turn
        self._minimum_applied = minimum

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """A database that cannot be written can still be read."""
        with suppress(StateUnavailable):
            self.catch_up()
        with self.desk.state.reading() as connection:
            yield connection

    def catch_up(self) -> None:
        """Writes only if something is due."""
        with self.desk.state.reading() as connection:
            has_expired = connection.execute(_EXPIRED, {"now": self.desk.state.now()}).first() is not None
        if has_expired or self.minimum is not self._minimum_applied:
            with self.writing():
                pass

    def load(self, connection: Connection, actor: Actor, task_id: str, action: str) -> Task:
        """A task that the actor may not read is refused in the same words as one that does not exist."""
        self.desk.access.require(actor, Permission.READ_TASKS, action=action)
        task_id = task_id_in(task_id)
        task = task_rows.find(connection, task_id)
        if task is not None and self.desk.may_read(actor, task.space):
            return task
        if task is not None:
            self.desk.audit.note(Event(actor, action, task.id, task.space, outcome="denied"))
        raise NotFound(f"There is no task `{task_id}`; list the tasks to see their ids.")

    def load_for(self, turn: Turn, actor: Actor, task_id: str, move: Move, version: int | None = None) -> Task:
        """With a `version`, it refuses a task to which anything has happened since."""
        task = self.load(turn.connection, actor, task_id, f"task.{move}")
        self.require(actor, task, move)
        if version is not None:
            self.refuse_if_changed(turn, task, Seen(version, version))
        return task

    def refuse_if_changed(self, turn: Turn, task: Task, seen: Seen) -> None:
        moves = [step.move for step in self.history(turn.connection, task)]
        if not seen.holds_after(moves):
            raise Conflict(
                f"{task.id} is {task.status} at version {len(moves)}, not {seen.version}; "
                "look at it again before you decide, with get_task or `sidecar tasks show`.",
                status=task.status,
            )

    def history(self, connection: Connection, task: Task) -> list[Step]:
        """Oldest first."""
        rows = connection.execute(_HISTORY, {"task_id": task.id})
        return [Step(row.at, row.actor, row.move, Status(row.status), row.note) for row in rows]

    def require(self, actor: Actor, task: Task, move: Move) -> None:
        permission = TRANSITIONS[move].permission or Permission.ADMIN
        self.desk.access.require(actor, permission, task.space, action=f"task.{move}", target=task.id)

    def move(self, turn: Turn, actor: Actor, task: Task, move: Move, note: str = "", to: Task | None = None) -> Task:
        """`to` is `task` with whatever else the move changes. The caller has checked the actor's right to it."""
        after = replace(lifecycle.moved(lifecycle.overseen(to or task, self.minimum), move), updated_at=turn.now)
        if task.status is Status.CLAIMED and after.status is not Status.CLAIMED and after.lease:
            if move not in _GIVEN_UP_BY_TOKEN:
                done = "released" if after.status is Status.READY else f"ended, and the task made {after.status},"
                record_loss(self.desk, turn, actor, after.lease, task.space, f"the task {task.id}", done)
            after = replace(after, lease=after.lease.ended(move, turn.now))
        if not task_rows.save(turn.connection, task, after):
            raise Conflict(f"{task.id} changed just now; look at it again.")
        step = {"task": task.id, "at": turn.now, "move": move, "status": after.status, "note": note}
        turn.connection.execute(insert(task_history), step | {"actor": self.desk.audit.name_of(actor)})
        before = {} if move is Move.CREATE else {"from": task.status}
        turn.record(actor, f"task.{move}", task.id, task.space, **before, to=after.status)
        return after

    def shown(self, connection: Connection, actor: Actor, found: Sequence[Task]) -> list[Task]:
        """`found`, with their versions and the dependencies that the actor may know of."""
        readable = set(self.desk.access.spaces(actor, Permission.READ_TASKS))
        ids = [task.id for task in found]
        batches = (ids[start : start + _IDS_A_QUERY] for start in range(0, len(ids), _IDS_A_QUERY))
        versions = {row[0]: row[1] for batch in batches for row in connection.execute(_VERSIONS, {"ids": batch})}
        found = [replace(task, version=versions[task.id]) for task in found]
        return task_rows.with_dependencies(connection, found, readable.__contains__)

    def answer(self, turn: Turn, actor: Actor, task: Task) -> Task:
        return self.shown(turn.connection, actor, [task])[0]

    def _tighten(self, turn: Turn, minimum: Mode) -> None:
        """A stricter `tasks.minimum_mode` reaches the unfinished tasks. A looser one frees none of them."""
        if minimum in _LOOSER_THAN:
            looser = select(tasks).where(tasks.c.status.in_(UNFINISHED), _LOOSER_THAN[minimum])
            for row in turn.connection.execute(looser).all():
                task = task_rows.task_in(row, self.desk.state.seat)
                self.move(turn, SIDECAR, task, Move.TIGHTEN, f"tasks.minimum_mode is {minimum}.")
