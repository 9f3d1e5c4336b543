"""Claiming a task and ending the claim. A task has one holder at a time, and repeating an ending changes nothing."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from sqlalchemy import bindparam, select

from sidecar.api.actors import Actor, Permission
from sidecar.api.claims import Lease
from sidecar.api.task_values import Claimed, Status, Task
from sidecar.audit.write import moment
from sidecar.claims.leases import LOST_TOKEN, InvalidClaim, answers_to
from sidecar.claims.text_limits import LONGEST_TEXT, checked_refs, checked_text
from sidecar.claims.transaction import Transaction
from sidecar.errors import Conflict, NotFound
from sidecar.store.state import tables
from sidecar.store.state.tables import tasks
from sidecar.tasks import store, transitions
from sidecar.tasks.store import TaskStore
from sidecar.tasks.transitions import Move

_SPACE = tables.spaces.c.key
_BY_URGENCY = (tasks.c.priority, tasks.c.number)
# Asked of each space by itself, this is one look-up in an index. Asked of all at once, PostgreSQL sorts every task.
_FIRST_OF_A_SPACE = (
    select(tasks.c.number)
    .where(tasks.c.status == Status.READY, tasks.c.waiting == 0, tasks.c.space == _SPACE)
    .correlate(tables.spaces)
    .order_by(*_BY_URGENCY)
    .limit(1)
    .with_for_update(skip_locked=True)
)
_FIRSTS = select(_FIRST_OF_A_SPACE.scalar_subquery()).where(_SPACE.in_(bindparam("spaces", expanding=True)))
_NEXT = select(tasks).where(tasks.c.number.in_(_FIRSTS)).order_by(*_BY_URGENCY).limit(1)
_MOST_NAMED = 5
_IF_LOST = f"if the token never reached you, call release_task with the claim_token `{LOST_TOKEN}`"


class TaskClaims:
    """The claims on tasks. Everything here blocks. A token works only for the principal that it was given to."""

    def __init__(self, task_store: TaskStore) -> None:
        self._store = task_store
        self._transactions = task_store.transactions

    def claim(
        self, actor: Actor, task_id: str | None = None, space: str | None = None, lease_seconds: int | None = None
    ) -> Claimed:
        """With no id, the best runnable task, or `NotFound`. A named task that is not runnable is a `Conflict`."""
        spaces = self._transactions.spaces(actor, Permission.CLAIM_TASKS, space, "task.claim")
        with self._store.writing() as tx:
            lease, token = self._transactions.leases.grant(actor, lease_seconds, tx.now)
            task = self._next(tx, actor, spaces) if task_id is None else self._named(tx, actor, task_id, spaces)
            task = self._store.move(tx, actor, task, Move.CLAIM, to=replace(task, lease=lease))
            return Claimed(self._store.answer(tx, actor, task), lease, token)

    def renew(self, actor: Actor, task_id: str, token: str, lease_seconds: int | None = None) -> Lease:
        with self._store.writing() as tx:
            task = self._store.load_for(tx, actor, task_id, Move.CLAIM)
            lease = _lease_of(task, actor, token)
            _refuse_if_ended(task, lease)
            lease = self._transactions.leases.renewed(lease, actor, lease_seconds, tx.now)
            store.save(tx.connection, task, replace(task, lease=lease))
            tx.record(actor, "task.renew", task.id, task.space, until=moment(lease.until(tx.now)))
            return lease

    def release(self, actor: Actor, task_id: str, token: str, note: str = "") -> Task:
        return self._end(actor, task_id, token, Move.RELEASE, checked_text(note, "note"))

    def complete(
        self, actor: Actor, task_id: str, token: str, result: str = "", result_refs: Iterable[str] = ()
    ) -> Task:
        """The task is then COMPLETED or AWAITING_REVIEW. A refused result leaves the claim as it was."""
        result = checked_text(result, "result", LONGEST_TEXT)
        outcome = {"result": result, "result_refs": checked_refs(result_refs), "reason": "", "decision": None}
        return self._end(actor, task_id, token, Move.COMPLETE, "", **outcome)

    def fail(self, actor: Actor, task_id: str, token: str, reason: str = "") -> Task:
        reason = checked_text(reason, "reason")
        return self._end(actor, task_id, token, Move.FAIL, reason, reason=reason)

    def force_release(self, actor: Actor, task_id: str, note: str = "", version: int | None = None) -> Task:
        note = checked_text(note, "note")
        with self._store.writing() as tx:
            task = self._store.load_for(tx, actor, task_id, Move.FORCE_RELEASE, version)
            return self._store.answer(tx, actor, self._store.move(tx, actor, task, Move.FORCE_RELEASE, note))

    def _end(self, actor: Actor, task_id: str, token: str, move: Move, note: str, **outcome: Any) -> Task:
        with self._store.writing() as tx:
            task = self._store.load_for(tx, actor, task_id, move)
            lease = _lease_of(task, actor, token, may_be_lost=move is Move.RELEASE)
            if lease.ended_as != move:
                _refuse_if_ended(task, lease)
                task = self._store.move(tx, actor, task, move, note, replace(task, **outcome))
            return self._store.answer(tx, actor, task)

    def _next(self, tx: Transaction, actor: Actor, spaces: list[str]) -> Task:
        if row := tx.connection.execute(_NEXT, {"spaces": spaces}).first():
            return store.task_in(row, self._transactions.state.member)
        held = select(tasks.c.id).where(
            tasks.c.status == Status.CLAIMED,
            tasks.c.space.in_(spaces),
            tasks.c.holder == actor.name,
            tasks.c.holder_id == actor.holder,
        )
        own = ", ".join(tx.connection.scalars(held.order_by(tasks.c.number).limit(_MOST_NAMED)))
        reminder = f" This connection still holds {own}; {_IF_LOST}." if own else ""
        raise NotFound(f"No task is runnable now; list_tasks shows what the others wait for.{reminder}")

    def _named(self, tx: Transaction, actor: Actor, task_id: str, spaces: list[str]) -> Task:
        task = self._store.load_for(tx, actor, task_id, Move.CLAIM)
        if task.space not in spaces:
            raise NotFound(f"{task.id} is in the space `{task.space}`; name that one, or none.")
        if task.status is Status.CLAIMED and task.lease:
            until = moment(task.lease.until(tx.now))
            who, advice = task.lease.shown_holder, "take another task"
            if task.lease.is_held_by(actor):
                who, advice = "you (this same connection, or a sub-agent on it)", f"{advice}, or {_IF_LOST}"
            elif task.lease.follows_until is not None and not task.lease.renews_itself:
                advice = "its editor has gone, so claim it again then"
            message = f"{task.id} is claimed by {who} until {until}; {advice}."
            raise Conflict(message, status=task.status, holder=task.lease.shown_holder, lease_until=until)
        transitions.check(task, Move.CLAIM)
        if task.waiting:
            known = ", ".join(self._store.answer(tx, actor, task).waiting_for[:_MOST_NAMED])
            cause = f"waits for {known} to be COMPLETED" if known else "is not runnable yet"
            raise Conflict(f"{task.id} {cause}; take another task.", status=task.status)
        return task


def _lease_of(task: Task, actor: Actor, token: str, *, may_be_lost: bool = False) -> Lease:
    lease = task.lease
    if lease and (answers_to(lease, actor, token) or (may_be_lost and token == LOST_TOKEN and lease.is_held_by(actor))):
        return lease
    raise InvalidClaim(f"That token does not hold {task.id}, which is {task.status}; claim it to get a new one.")


def _refuse_if_ended(task: Task, lease: Lease) -> None:
    if lease.ended_as is not None:
        how = "expired" if lease.ended_as == Move.EXPIRE else "ended"
        raise InvalidClaim(
            f"That claim on {task.id} has {how}, and the task is {task.status}; claim it again to go on."
        )
