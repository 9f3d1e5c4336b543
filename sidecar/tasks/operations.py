"""Carries out the operations of `api/tasks.py` that read or hold a task. `edit.py` and `review.py` have the others."""

from contextlib import suppress
from dataclasses import replace

from sidecar.api import tasks as api
from sidecar.api.claims import THROUGH_TOOLS
from sidecar.api.operation import Call, handler
from sidecar.api.paging import count_fitting, json_size, position_of
from sidecar.api.task_values import UNFINISHED, Status
from sidecar.audit.write import moment
from sidecar.store.state.database import StateUnavailable
from sidecar.tasks.query import TaskFilter
from sidecar.tasks.service import Work

_MOST_FOR_A_TOOL = 1000
# Created, and claimed.
_VERSION_IF_NEW = 2


class TaskOperations:
    def __init__(self, work: Work) -> None:
        self._query = work.query
        self._claims = work.task_claims
        self._views = work.views
        self._handovers = work.handovers
        self._now = work.now

    @handler
    def list(self, call: Call, asked: api.ListTasks) -> api.TaskList:
        """A tool gets no more than fit in its answer, so that only those count as seen."""
        actor, is_tool = asked.actor_in(call), call.actor.via in THROUGH_TOOLS
        limit = min(asked.limit, _MOST_FOR_A_TOOL) if is_tool else asked.limit
        wanted = TaskFilter(asked.space, [asked.status] if asked.status else asked.statuses, asked.type, asked.runnable)
        found = self._query.listed(actor, wanted, limit + 1, position_of(asked.cursor))
        if is_tool:
            limit = count_fitting(json_size(self._views.summary(actor, task)) for task in found[:limit])
        return api.TaskList(self._views.listed(actor, found[:limit]), len(found) > limit)

    @handler
    def get(self, call: Call, asked: api.GetTask) -> api.TaskDetail:
        actor, is_first_page = asked.actor_in(call), not position_of(asked.cursor)
        task, steps = self._query.get(actor, asked.task_id)
        if is_first_page:
            self._views.seen.read(actor, task)
        history = (api.StepView(moment(step.at), step.actor, step.move, step.status, step.note) for step in steps)
        attempts, handover = self._handovers.past_of(actor, call.root, task)
        return replace(self._views.detail(actor, task), history=tuple(history), attempts=attempts, handover=handover)

    @handler
    def board(self, call: Call, asked: api.ShowBoard) -> api.TaskBoard:
        actor = asked.actor_in(call)
        counts = self._query.counts(actor, asked.space)
        shown = (TaskFilter(asked.space, [each]) for each in Status if counts[each] and each is not Status.COMPLETED)
        found = [task for wanted in shown for task in self._query.listed(actor, wanted, asked.limit)]
        return api.TaskBoard(counts, self._views.listed(actor, found))

    @handler
    def tree(self, call: Call, asked: api.ShowTree) -> api.TaskList:
        actor = asked.actor_in(call)
        if asked.task_id:
            tops = [self._query.get(actor, asked.task_id)[0]]
        else:
            tops = self._query.listed(actor, TaskFilter(asked.space, UNFINISHED), asked.limit + 1)
        found = self._query.with_all_they_need(actor, tops, asked.limit + 1)
        return api.TaskList(self._views.listed(actor, found[: asked.limit]), len(found) > asked.limit)

    @handler
    def claim(self, call: Call, asked: api.ClaimTask) -> api.TaskDetail:
        """The task comes along, which spares the one who took the next task a call to learn what it is."""
        claimed = self._claims.claim(call.actor, asked.task_id or None, asked.space, asked.lease_seconds)
        handover = None
        # The claim is made, so its token must arrive whatever else fails.
        with suppress(StateUnavailable):
            if claimed.task.version > _VERSION_IF_NEW:
                _, handover = self._handovers.past_of(call.actor, call.root, claimed.task)
        return replace(self._views.changed(call.actor, claimed.task), claim_token=claimed.token, handover=handover)

    @handler
    def renew(self, call: Call, asked: api.RenewTask) -> api.TaskLease:
        lease = self._claims.renew(call.actor, asked.task_id, asked.claim_token, asked.lease_seconds)
        return api.TaskLease(asked.task_id, moment(lease.until(self._now())), lease.renews_itself)

    @handler
    def release(self, call: Call, asked: api.ReleaseTask) -> api.TaskDetail:
        task = self._claims.release(call.actor, asked.task_id, asked.claim_token, asked.note)
        return self._views.changed(call.actor, task)

    @handler
    def complete(self, call: Call, asked: api.CompleteTask) -> api.TaskDetail:
        task = self._claims.complete(call.actor, asked.task_id, asked.claim_token, asked.result, asked.result_refs)
        return self._views.changed(call.actor, task)

    @handler
    def fail(self, call: Call, asked: api.FailTask) -> api.TaskDetail:
        task = self._claims.fail(call.actor, asked.task_id, asked.claim_token, asked.reason)
        return self._views.changed(call.actor, task)

    @handler
    def force_release(self, call: Call, asked: api.ForceReleaseTask) -> api.TaskDetail:
        actor = asked.actor_in(call)
        return self._views.changed(actor, self._claims.force_release(actor, asked.task_id, asked.note, asked.version))
