"""Turns tasks into the results of operations, and notes what each connection has thereby seen."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any, TypeVar

from sidecar.api.actors import OWNER, Actor
from sidecar.api.claims import THROUGH_TOOLS
from sidecar.api.task_values import UNDECIDED, Status, Task
from sidecar.api.tasks import TaskDetail, TaskSummary
from sidecar.audit.write import moment
from sidecar.tasks.seen_versions import PROGRESS, SeenVersions
from sidecar.tasks.store import TaskStore
from sidecar.tasks.transitions import Move

V = TypeVar("V", bound=TaskSummary)


class TaskViews:
    def __init__(self, store: TaskStore, seen: SeenVersions) -> None:
        self.seen = seen
        self._store = store

    def summary(self, reader: Actor, task: Task) -> TaskSummary:
        return self._view(TaskSummary, reader, task, version=task.version if task.status in UNDECIDED else 0)

    def listed(self, reader: Actor, found: Sequence[Task]) -> list[TaskSummary]:
        self.seen.listed(reader, found)
        return [self.summary(reader, task) for task in found]

    def detail(self, reader: Actor, task: Task) -> TaskDetail:
        worker = task.lease.holder if task.lease and task.lease.ended_as in (Move.COMPLETE, Move.FAIL) else None
        values = {"runnable": task.is_runnable, "worked_by": worker, "updated_at": moment(task.updated_at)}
        feedback = "" if task.status is Status.COMPLETED else task.feedback
        return self._view(TaskDetail, reader, task, feedback=feedback, **values)

    def changed(self, actor: Actor, task: Task) -> TaskDetail:
        """The answer to the actor's own change.

        A tool shows it in full. A command does not, so what others did before stays unseen. Pages name their version.
        """
        if actor.via in THROUGH_TOOLS or (actor.via == OWNER.via and self._has_seen_all_by_others(actor, task)):
            self.seen.answered(actor, task)
        return self.detail(actor, task)

    def _has_seen_all_by_others(self, actor: Actor, task: Task) -> bool:
        seen = self.seen.of(actor, task.id)
        if seen is None:
            return False
        with self._store.reading() as connection:
            since = self._store.history(connection, task)[seen.version : task.version]
        name = self._store.transactions.audit.name_of(actor)
        return all(step.move in PROGRESS or step.actor == name for step in since)

    def _view(self, kind: type[V], reader: Actor, task: Task, **values: Any) -> V:
        """What is not among `values` is the task's own field of the same name."""
        values |= {"task_id": task.id, "execution_mode": task.mode, "created_at": moment(task.created_at)}
        if (lease := task.lease) and task.status is Status.CLAIMED:
            until = moment(lease.until(self._store.transactions.state.now()))
            values |= {"holder": lease.shown_holder, "yours": lease.is_held_by(reader)}
            values |= {"lease_until": until, "renews_itself": lease.renews_itself}
        own = {each.name: getattr(task, each.name) for each in fields(kind) if hasattr(task, each.name)}
        return kind(**own | values)
