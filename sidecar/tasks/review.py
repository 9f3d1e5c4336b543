"""Approval before the work and review after it. Repeating a decision changes nothing; reversing one is refused.

A decision holds only for the version that it names, or else for what its connection last saw of the task, which is
checked in its own transaction. From a connection that has seen nothing of the task, it is about the task as it stands.
"""

from dataclasses import replace

from sqlalchemy import select

from sidecar.api.actors import Actor, Kind, Permission
from sidecar.api.operation import Call, handler
from sidecar.api.task_values import Status, Task
from sidecar.api.tasks import ApproveTask, DecideTask, ReviewDecision, ReviewTask, TaskDetail
from sidecar.audit.write import Event
from sidecar.claims.text_limits import checked_text
from sidecar.claims.transaction import Transaction
from sidecar.errors import Forbidden, InvalidRequest
from sidecar.store.state.tables import tasks
from sidecar.tasks import store, transitions
from sidecar.tasks.edit import touched_by
from sidecar.tasks.store import VERSION, TaskStore
from sidecar.tasks.transitions import TRANSITIONS, Move
from sidecar.tasks.views import TaskViews

_APPROVING = (Move.APPROVE, Move.VOUCH)
_DUE = {Status.AWAITING_REVIEW: Move.ACCEPT, Status.AWAITING_APPROVAL: Move.APPROVE}


class TaskDecisions:
    """Carries out the decisions on tasks. Everything here blocks."""

    def __init__(self, task_store: TaskStore, views: TaskViews) -> None:
        self._views = views
        self._store = task_store
        self._transactions = task_store.transactions

    def waiting(self, actor: Actor) -> list[tuple[Task, int]]:
        """The tasks on which `actor` may decide, without dependencies, each with its version. It is not audited."""
        readable = self._transactions.access.spaces(actor, Permission.READ_TASKS)
        due = select(tasks, VERSION.label("version")).where(tasks.c.status.in_(_DUE), tasks.c.space.in_(readable))
        with self._store.reading() as connection:
            rows = connection.execute(due.order_by(tasks.c.number)).all()
        found = [(store.task_in(row, self._transactions.state.member), row.version) for row in rows]
        return [(task, version) for task, version in found if self._may_decide(actor, task, _DUE[task.status])]

    @handler
    def decide(self, call: Call, asked: DecideTask) -> TaskDetail:
        actor, move, note = asked.actor_in(call), _move_for(asked), checked_text(asked.note, "note")
        with self._store.writing() as tx:
            task = self._store.load_for(tx, actor, asked.task_id, move, asked.version)
            if asked.version is None and (seen := self._views.seen.of(actor, task.id)):
                self._store.refuse_if_changed(tx, task, seen)
            if move is Move.APPROVE and _would_vouch(actor, task):
                move = Move.VOUCH
            if not _is_repeat(task, move):
                transitions.check(task, move)
                if self._is_barred(actor, task, move):
                    self._transactions.audit.note(Event(actor, f"task.{move}", task.id, task.space, outcome="denied"))
                    raise Forbidden(f"{task.id} is your own work, on which only an ADMIN may decide; ask someone else.")
                task = self._store.move(tx, actor, task, move, note, self._decided(tx, actor, task, move, note))
            task = self._store.answer(tx, actor, task)
        return self._views.changed(actor, task)

    def _decided(self, tx: Transaction, actor: Actor, task: Task, move: Move, note: str) -> Task:
        if move in _APPROVING:
            is_vouched = task.owner_vouched or actor.kind is Kind.OWNER
            return replace(task, approved_by=self._transactions.audit.name_of(actor), owner_vouched=is_vouched)
        task = replace(task, decision=move)
        if move is Move.ACCEPT:
            return task
        if move is Move.REWORK:
            return replace(self._store.unapproved(tx, actor, touched_by(actor, task)), feedback=note)
        return replace(task, approved_by=None, owner_vouched=False, reason=note)

    def _may_decide(self, actor: Actor, task: Task, move: Move) -> bool:
        permission = TRANSITIONS[move].permission or Permission.ADMIN
        is_allowed = self._transactions.access.allows(actor, permission, task.space)
        return is_allowed and not self._is_barred(actor, task, move)

    def _is_barred(self, actor: Actor, task: Task, move: Move) -> bool:
        is_review = TRANSITIONS[move].permission is Permission.REVIEW
        authors = [task.lease.holder] if is_review and task.lease else [task.created_by, task.edited_by]
        return actor.name in authors and not self._transactions.access.allows(actor, Permission.ADMIN)


def _move_for(asked: DecideTask) -> Move:
    if not isinstance(asked, ReviewTask):
        return Move.APPROVE if isinstance(asked, ApproveTask) else Move.REJECT
    if asked.decision is ReviewDecision.REJECT:
        return Move.REWORK if asked.rework else Move.DECLINE
    if asked.rework:
        raise InvalidRequest("Accepted work is not done again; give `rework` only with a rejection.")
    return Move.ACCEPT


def _would_vouch(actor: Actor, task: Task) -> bool:
    is_settled = task.owner_vouched and task.approved_by is not None
    return actor.kind is Kind.OWNER and not is_settled and task.status in TRANSITIONS[Move.VOUCH].sources


def _is_repeat(task: Task, move: Move) -> bool:
    if task.status in TRANSITIONS[move].sources:
        return False
    return task.approved_by is not None if move is Move.APPROVE else task.decision == move
