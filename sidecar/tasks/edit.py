"""Creating and changing tasks. No change here gets a task round its review or its approval.

Only a reviewer undoes a reviewer's stop: making a task OPEN, BLOCKED or CANCELLED.
"""

import secrets
from collections.abc import Collection, Mapping
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import Any

from sidecar.api.actors import Actor, Kind, Permission
from sidecar.api.operation import Call, handler
from sidecar.api.task_values import ENDED, HELD_BACK, Mode, Status, Task
from sidecar.api.tasks import EDITABLE, CreateTask, ReopenTask, TaskDetail, UpdateTask
from sidecar.audit.write import Event
from sidecar.claims.keys import target_path
from sidecar.claims.text_limits import checked_draft, checked_text
from sidecar.claims.transaction import Transaction
from sidecar.config.settings import LocalAgents
from sidecar.errors import Conflict, Forbidden, InvalidRequest
from sidecar.tasks import store, transitions
from sidecar.tasks.store import TaskStore
from sidecar.tasks.transitions import DECIDED, Move
from sidecar.tasks.views import TaskViews

_SETS_THE_MODE = frozenset({"execution_mode", "risk_level", "action_class"})
_STATUS_MOVES = {
    Status.OPEN: Move.SHELVE,
    Status.READY: Move.READY,
    Status.BLOCKED: Move.BLOCK,
    Status.CANCELLED: Move.CANCEL,
}
_STOPS = frozenset({Move.SHELVE, Move.BLOCK, Move.CANCEL})
# A task's `decision` while a reviewer's stop stands.
_STOPPED = "stop"


class TaskEditor:
    """Carries out the changes to tasks. Everything here blocks. A `target_ref` is read from the caller's worktree."""

    def __init__(self, task_store: TaskStore, views: TaskViews) -> None:
        self._views = views
        self._store = task_store
        self._transactions = task_store.transactions

    @handler
    def create(self, call: Call, asked: CreateTask) -> TaskDetail:
        actor = asked.actor_in(call)
        space = self._transactions.require_space(actor, Permission.CREATE_TASKS, asked.space, "task.create")
        draft = checked_draft(asked, self._transactions.settings().limits.key_characters)
        path = target_path(draft.target_ref, call.root)
        with self._store.writing() as tx:
            task = Task(
                **{name: getattr(draft, name) for name in EDITABLE},
                id=_new_id(tx),
                space=space,
                status=Status(asked.status),
                mode=Mode.AUTO,
                needs_review=False,
                owner_vouched=actor.kind is Kind.OWNER,
                created_by=self._transactions.audit.name_of(actor),
                created_at=tx.now,
                updated_at=tx.now,
                target_path=path,
            )
            store.add(tx.connection, task)
            linked = self._linked(tx, actor, task, draft.dependencies, ())
            task = self._store.answer(tx, actor, self._store.move(tx, actor, task, Move.CREATE, to=linked))
        return self._views.changed(actor, task)

    @handler
    def update(self, call: Call, asked: UpdateTask) -> TaskDetail:
        actor, note = asked.actor_in(call), checked_text(asked.note, "note")
        with self._store.writing() as tx:
            task = self._store.load_for(tx, actor, asked.task_id, Move.EDIT, asked.version)
            task = self._edited(tx, actor, self._store.answer(tx, actor, task), call.root, asked.changes)
            task = self._with_status(tx, actor, task, Status(asked.status) if asked.status else None, note)
        return self._views.changed(actor, task)

    @handler
    def reopen(self, call: Call, asked: ReopenTask) -> TaskDetail:
        actor, note = asked.actor_in(call), checked_text(asked.note, "note")
        with self._store.writing() as tx:
            task = self._store.load_for(tx, actor, asked.task_id, Move.REOPEN)
            if task.status is Status.CLAIMED:
                transitions.check(task, Move.REOPEN)
            task = self._with_status(tx, actor, task, Status.READY, note)
        return self._views.changed(actor, task)

    def _with_status(self, tx: Transaction, actor: Actor, task: Task, status: Status | None, note: str) -> Task:
        moves = _moves_to(task, status) if status else []
        is_reviewer = self._transactions.access.allows(actor, Permission.REVIEW, task.space)
        if moves and not is_reviewer and self._is_stopped_for(tx, actor, task):
            self._transactions.audit.note(Event(actor, f"task.{moves[0]}", task.id, task.space, outcome="denied"))
            raise Forbidden(
                f"A reviewer made {task.id} {task.status}, so only a reviewer can change that; ask in a note on it."
            )
        if is_reviewer and status in HELD_BACK and not moves and task.decision != _STOPPED:
            stopped = replace(touched_by(actor, task), decision=_STOPPED)
            task, note = self._store.move(tx, actor, task, Move.NOTE, note or f"It stays {status}.", stopped), ""
        for move in moves or ([Move.NOTE] if note else []):
            task = self._moved(tx, actor, task, move, note)
            note = ""
        return self._store.answer(tx, actor, task)

    def _is_stopped_for(self, tx: Transaction, actor: Actor, task: Task) -> bool:
        """A stop with no mark, as an earlier release made them, is a reviewer's if whoever made it is one now."""
        if task.decision == _STOPPED:
            return True
        history = reversed(self._store.history(tx.connection, task))
        names = {
            step.actor for step in takewhile(lambda step: step.status in HELD_BACK, history) if step.move in _STOPS
        }
        directory = self._transactions.access.registry.current
        return any(
            principal is None or Permission.REVIEW in directory.in_space(principal, task.space, LocalAgents.READ)
            for principal in map(directory.on_record, names - {actor.name})
        )

    def _edited(self, tx: Transaction, actor: Actor, task: Task, root: Path, changes: Mapping[str, Any]) -> Task:
        if not changes:
            return task
        wanted = checked_draft(replace(task, **changes), self._transactions.settings().limits.key_characters)
        changed = {name for name in changes if getattr(wanted, name) != getattr(task, name)}
        if not changed:
            return task
        wanted = touched_by(actor, wanted)
        if changed == {"priority"}:
            return self._store.move(tx, actor, task, Move.NOTE, f"The priority is {wanted.priority}.", wanted)
        transitions.check(task, Move.EDIT)
        old, new = set(task.dependencies), set(wanted.dependencies)
        wanted = self._linked(tx, actor, wanted, new - old, old - new)
        wanted = replace(self._store.unapproved(tx, actor, wanted), edited_by=self._transactions.audit.name_of(actor))
        if "target_ref" in changed:
            wanted = replace(wanted, target_path=target_path(wanted.target_ref, root))
        if changed & _SETS_THE_MODE:
            self._transactions.access.require(actor, Permission.ADMIN, action="task.edit", target=task.id)
        if actor.kind is Kind.OWNER:
            wanted = _eased(task, wanted)
        task = self._store.move(tx, actor, task, Move.EDIT, f"Changed {', '.join(sorted(changed))}.", wanted)
        if task.status is Status.AWAITING_APPROVAL and task.mode is not Mode.APPROVAL:
            return self._store.move(tx, actor, task, Move.READY, "It no longer needs an approval.")
        return task

    def _moved(self, tx: Transaction, actor: Actor, task: Task, move: Move, note: str) -> Task:
        self._store.require(actor, task, move)
        transitions.check(task, move)
        if move is not Move.NOTE:
            self._refuse_if_in_other_hands(actor, task, move)
        wanted = touched_by(actor, task)
        if move in (Move.REOPEN, Move.OVERRULE):
            wanted = replace(self._store.unapproved(tx, actor, wanted), decision=None)
        if move is Move.OVERRULE and task.status is Status.COMPLETED:
            wanted = replace(wanted, feedback="")
        if move in _STOPS and self._transactions.access.allows(actor, Permission.REVIEW, task.space):
            wanted = replace(wanted, decision=_STOPPED)
        elif move is Move.READY and task.decision == _STOPPED:
            wanted = replace(wanted, decision=None)
        return self._store.move(tx, actor, task, move, note, wanted)

    def _refuse_if_in_other_hands(self, actor: Actor, task: Task, move: Move) -> None:
        if self._transactions.access.allows(actor, Permission.REVIEW, task.space):
            return
        if task.status is Status.AWAITING_REVIEW:
            raise Conflict(
                f"{task.id} is AWAITING_REVIEW, so only a reviewer can end it; ask for `sidecar tasks review`."
            )
        is_withdrawn = move is Move.CANCEL and actor.name == task.created_by
        if task.status is Status.CLAIMED and task.lease and not (task.lease.is_held_by(actor) or is_withdrawn):
            raise Conflict(f"{task.id} is CLAIMED by {task.lease.holder}; wait, or ask for `sidecar tasks release`.")

    def _linked(
        self, tx: Transaction, actor: Actor, task: Task, added: Collection[str], removed: Collection[str]
    ) -> Task:
        if not added and not removed:
            return task
        for each in added:
            self._store.load(tx.connection, actor, each, "task.depend")
        if task.id in added:
            raise InvalidRequest(f"{task.id} cannot depend on itself, which is a cycle; leave it out.")
        if looping := store.dependants_among(tx.connection, task.id, added):
            raise InvalidRequest(f"{looping[0]} already depends on {task.id}, so that would be a cycle; leave it out.")
        return replace(task, waiting=store.link(tx.connection, task.id, added, removed))


def touched_by(actor: Actor, task: Task) -> Task:
    """An owner's word covers a task only until someone else has had a hand in it, even a teammate's owner."""
    return replace(task, owner_vouched=task.owner_vouched and actor.kind is Kind.OWNER, others_seals=())


def _eased(before: Task, after: Task) -> Task:
    """Frees a task of the approval or review that its risk, class or mode asked for, and no longer does."""
    dropped = transitions.modes_asked_by(before) - transitions.modes_asked_by(after)
    mode = Mode.AUTO if after.mode in dropped else after.mode
    return replace(after, mode=mode, needs_review=after.needs_review and Mode.REVIEW not in dropped)


def _moves_to(task: Task, status: Status) -> list[Move]:
    if task.status is status:
        return []
    if task.status is Status.AWAITING_APPROVAL and status is Status.READY:
        raise Conflict(f"{task.id} is AWAITING_APPROVAL; it becomes READY through `sidecar tasks approve`.")
    if task.status not in ENDED or status is Status.CANCELLED:
        return [_STATUS_MOVES[status]]
    reopening = Move.OVERRULE if task.status in DECIDED else Move.REOPEN
    return [reopening] if status is Status.READY else [reopening, _STATUS_MOVES[status]]


def _new_id(tx: Transaction) -> str:
    """Random, since ids in a row would tell how many tasks there are in other spaces."""
    while store.find(tx.connection, task_id := f"t-{secrets.token_hex(4)}"):
        continue
    return task_id
