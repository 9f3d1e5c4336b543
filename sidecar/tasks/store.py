"""Tasks as rows, with their dependencies, and the only place where a task moves.

A move, its line of history and its audit record are one transaction.

Whoever reads or writes first catches up with the clock and the settings, so no lease outlasts its end for anyone.
A task's version is the number of lines in its history.
"""

import json
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import fields, replace
from typing import Any

from sqlalchemy import Connection, Row, bindparam, delete, func, insert, select, update

from sidecar.api.actors import Actor, Permission
from sidecar.api.task_values import UNFINISHED, ActionClass, Mode, Priority, Risk, Status, Step, Task, TaskType
from sidecar.audit.write import Event
from sidecar.claims.leases import lease_columns, lease_in
from sidecar.claims.lost_leases import record_loss
from sidecar.claims.text_limits import task_id_in
from sidecar.claims.transaction import SIDECAR, Transaction, Transactions
from sidecar.errors import Conflict, NotFound
from sidecar.store.state.database import StateUnavailable
from sidecar.store.state.member import ALONE, Member, member_of
from sidecar.store.state.tables import task_dependencies as edges
from sidecar.store.state.tables import task_history, tasks
from sidecar.tasks import traces, transitions
from sidecar.tasks.seen_versions import Seen
from sidecar.tasks.transitions import TRANSITIONS, Move

VERSION = select(func.count()).where(task_history.c.task == tasks.c.id).scalar_subquery()

_EXPIRED = select(tasks).where(tasks.c.ended_as.is_(None), tasks.c.lease_until <= bindparam("now"))
_VERSIONS = select(tasks.c.id, VERSION).where(tasks.c.id.in_(bindparam("ids", expanding=True)))
_HISTORY = (
    select(*task_history.c["at", "actor", "move", "status", "note"])
    .where(task_history.c.task == bindparam("task_id"))
    .order_by(task_history.c.number)
)
_IDS_A_QUERY = 500
_GIVEN_UP_BY_TOKEN = (Move.RELEASE, Move.COMPLETE, Move.FAIL)
# These write what a worker reads.
_AUTHORING = (Move.CREATE, Move.EDIT, Move.REWORK)
_LOOSER_THAN = {Mode.REVIEW: ~tasks.c.needs_review, Mode.APPROVAL: tasks.c.mode != Mode.APPROVAL}
_STORED = tuple(each.name for each in fields(Task) if each.name in tasks.c)
_LISTS = ("tags", "required_capabilities", "result_refs")
_CHOICES = {
    "status": Status,
    "priority": Priority,
    "mode": Mode,
    "type": TaskType,
    "execution_mode": Mode,
    "risk_level": Risk,
    "action_class": ActionClass,
}

_BY_ID = select(tasks).where(tasks.c.id == bindparam("task_id"))
_IF_UNCHANGED = update(tasks).where(tasks.c.id == bindparam("task_id"), tasks.c.status == bindparam("expected"))
_NEEDS = (
    select(edges.c.task, tasks.c.id, tasks.c.space, tasks.c.status)
    .join(tasks, tasks.c.id == edges.c.needs)
    .where(edges.c.task.in_(bindparam("ids", expanding=True)))
    .order_by(edges.c.needs)
)
_COUNT_FOR_DEPENDANTS = (
    update(tasks)
    .where(tasks.c.id.in_(select(edges.c.task).where(edges.c.needs == bindparam("task_id"))))
    .values(waiting=tasks.c.waiting + bindparam("by"))
)


class TaskStore:
    """Loads and moves tasks within the caller's rights. Everything here blocks."""

    def __init__(self, transactions: Transactions) -> None:
        self.transactions = transactions
        self._minimum_applied = Mode.AUTO

    @property
    def minimum(self) -> Mode:
        return self.transactions.settings().tasks.minimum_mode

    @contextmanager
    def writing(self) -> Iterator[Transaction]:
        minimum = self.minimum
        with self.transactions.writing() as tx:
            if minimum is not self._minimum_applied:
                self._tighten(tx, minimum)
            for row in tx.connection.execute(_EXPIRED, {"now": tx.now}).all():
                task = task_in(row, self.transactions.state.member)
                self.move(tx, SIDECAR, task, Move.EXPIRE, f"The lease of {row.holder} ran out.")
            yield tx
        self._minimum_applied = minimum

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """A database that cannot be written can still be read."""
        with suppress(StateUnavailable):
            self.catch_up()
        with self.transactions.state.reading() as connection:
            yield connection

    def catch_up(self) -> None:
        """Writes only if something is due."""
        with self.transactions.state.reading() as connection:
            has_expired = connection.execute(_EXPIRED, {"now": self.transactions.state.now()}).first() is not None
        if has_expired or self.minimum is not self._minimum_applied:
            with self.writing():
                pass

    def load(self, connection: Connection, actor: Actor, task_id: str, action: str) -> Task:
        """A task that the actor may not read is refused in the same words as one that does not exist."""
        self.transactions.access.require(actor, Permission.READ_TASKS, action=action)
        task_id = task_id_in(task_id)
        task = find(connection, task_id)
        if task is not None and self.transactions.may_read(actor, task.space):
            return task
        if task is not None:
            self.transactions.audit.note(Event(actor, action, task.id, task.space, outcome="denied"))
        raise NotFound(f"There is no task `{task_id}`; list the tasks to see their ids.")

    def load_for(self, tx: Transaction, actor: Actor, task_id: str, move: Move, version: int | None = None) -> Task:
        """With a `version`, it refuses a task to which anything has happened since."""
        task = self.load(tx.connection, actor, task_id, f"task.{move}")
        self.require(actor, task, move)
        if version is not None:
            self.refuse_if_changed(tx, task, Seen(version, version))
        return task

    def refuse_if_changed(self, tx: Transaction, task: Task, seen: Seen) -> None:
        moves = [step.move for step in self.history(tx.connection, task)]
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

    def unapproved(self, tx: Transaction, actor: Actor, task: Task) -> Task:
        """`task` once `actor` has ended its approval. It stays vouched for only if the owner alone has written it."""
        authors = {step.actor for step in self.history(tx.connection, task) if step.move in _AUTHORING}
        is_own = authors == {self.transactions.audit.name_of(actor)}
        return replace(task, approved_by=None, owner_vouched=task.owner_vouched and is_own)

    def require(self, actor: Actor, task: Task, move: Move) -> None:
        permission = TRANSITIONS[move].permission or Permission.ADMIN
        self.transactions.access.require(actor, permission, task.space, action=f"task.{move}", target=task.id)

    def move(
        self, tx: Transaction, actor: Actor, task: Task, move: Move, note: str = "", to: Task | None = None
    ) -> Task:
        """`to` is `task` with whatever else the move changes. The caller has checked the actor's right to it."""
        after = replace(transitions.moved(transitions.overseen(to or task, self.minimum), move), updated_at=tx.now)
        if task.status is Status.CLAIMED and after.status is not Status.CLAIMED and after.lease:
            if move not in _GIVEN_UP_BY_TOKEN:
                done = "released" if after.status is Status.READY else f"ended, and the task made {after.status},"
                record_loss(self.transactions, tx, actor, after.lease, task.space, f"the task {task.id}", done)
            if after.status is not Status.COMPLETED:
                traces.keep(tx.connection, task.id, traces.gather(tx.connection, task.id, after.lease))
            after = replace(after, lease=after.lease.ended(move, tx.now))
        if not save(tx.connection, task, after):
            raise Conflict(f"{task.id} changed just now; look at it again.")
        step = {"task": task.id, "at": tx.now, "move": move, "status": after.status, "note": note}
        if move is Move.COMPLETE:
            step |= {"result": after.result, "result_refs": json.dumps(after.result_refs)}
            if actor.via == "dispatcher" and task.owner_vouched:
                step["seal"] = self.transactions.state.member.seal(task.id, actor.name, after.result)
        tx.connection.execute(insert(task_history), step | {"actor": self.transactions.audit.name_of(actor)})
        before = {} if move is Move.CREATE else {"from": task.status}
        tx.record(actor, f"task.{move}", task.id, task.space, **before, to=after.status)
        return after

    def shown(self, connection: Connection, actor: Actor, found: Sequence[Task]) -> list[Task]:
        """`found`, with their versions and the dependencies that the actor may know of."""
        readable = set(self.transactions.access.spaces(actor, Permission.READ_TASKS))
        needs: dict[str, list[Any]] = {task.id: [] for task in found}
        versions: dict[str, int] = {}
        for start in range(0, len(found), _IDS_A_QUERY):
            batch = {"ids": [task.id for task in found[start : start + _IDS_A_QUERY]]}
            versions |= {row[0]: row[1] for row in connection.execute(_VERSIONS, batch)}
            for row in connection.execute(_NEEDS, batch):
                if row.space in readable:
                    needs[row.task].append(row)
        return [
            replace(
                task,
                version=versions[task.id],
                dependencies=tuple(row.id for row in needs[task.id]),
                waiting_for=tuple(row.id for row in needs[task.id] if row.status != Status.COMPLETED),
            )
            for task in found
        ]

    def answer(self, tx: Transaction, actor: Actor, task: Task) -> Task:
        return self.shown(tx.connection, actor, [task])[0]

    def _tighten(self, tx: Transaction, minimum: Mode) -> None:
        """A stricter `tasks.minimum_mode` reaches the unfinished tasks. A looser one frees none of them."""
        if minimum in _LOOSER_THAN:
            looser = select(tasks).where(tasks.c.status.in_(UNFINISHED), _LOOSER_THAN[minimum])
            for row in tx.connection.execute(looser).all():
                task = task_in(row, self.transactions.state.member)
                self.move(tx, SIDECAR, task, Move.TIGHTEN, f"tasks.minimum_mode is {minimum}.")


def task_in(row: Row[Any], member: Member = ALONE) -> Task:
    """Without its dependencies; see `TaskStore.shown`. In a team, only a `member` can find it vouched for."""
    stored = row._asdict()
    values = {name: stored[name] for name in _STORED}
    values |= {name: tuple(json.loads(values[name])) for name in _LISTS}
    values |= {name: kind(values[name]) for name, kind in _CHOICES.items() if values[name] is not None}
    values |= {"owner_vouched": member.has_vouched(stored), "others_seals": member.others_seals(row.seals)}
    return Task(**values, lease=lease_in(row, member) if row.holder is not None else None)


def columns_of(task: Task, member: Member) -> dict[str, Any]:
    values = {name: getattr(task, name) for name in _STORED}
    values |= member.vouching(values, task.owner_vouched, task.others_seals)
    return values | {name: json.dumps(values[name]) for name in _LISTS} | lease_columns(task.lease)


def find(connection: Connection, task_id: str) -> Task | None:
    row = connection.execute(_BY_ID, {"task_id": task_id}).first()
    return task_in(row, member_of(connection)) if row else None


def add(connection: Connection, task: Task) -> None:
    connection.execute(insert(tasks), columns_of(task, member_of(connection)))


def save(connection: Connection, before: Task, after: Task) -> bool:
    """One conditional UPDATE, which does nothing if the task's status is no longer that of `before`."""
    old, new = (columns_of(task, member_of(connection)) for task in (before, after))
    changes = {name: value for name, value in new.items() if value != old[name] or name == "status"}
    if not connection.execute(_IF_UNCHANGED, changes | {"task_id": before.id, "expected": before.status}).rowcount:
        return False
    if change := (before.status is Status.COMPLETED) - (after.status is Status.COMPLETED):
        connection.execute(_COUNT_FOR_DEPENDANTS, {"task_id": before.id, "by": change})
    return True


def link(connection: Connection, task_id: str, added: Collection[str], removed: Collection[str]) -> int:
    """Changes what a task depends on, and counts what it now waits for."""
    if removed:
        connection.execute(delete(edges).where(edges.c.task == task_id, edges.c.needs.in_(removed)))
    if added:
        connection.execute(insert(edges), [{"task": task_id, "needs": each} for each in added])
    needed = edges.join(tasks, tasks.c.id == edges.c.needs)
    unfinished = (
        select(func.count()).select_from(needed).where(edges.c.task == task_id, tasks.c.status != Status.COMPLETED)
    )
    return connection.execute(unfinished).scalar_one()


def dependants_among(connection: Connection, task_id: str, ids: Collection[str]) -> list[str]:
    """Those of `ids` that depend on the task, directly or through others."""
    above = select(edges.c.task).where(edges.c.needs == task_id).cte(recursive=True)
    above = above.union(select(edges.c.task).join(above, edges.c.needs == above.c.task))
    return list(connection.scalars(select(above.c.task).where(above.c.task.in_(ids))))
