"""The task tools of the `tasks` toolset."""

from collections.abc import Awaitable, Callable, Iterator
from functools import partial
from typing import Any

from sidecar.api.actors import Permission
from sidecar.api.paging import position_of
from sidecar.api.task_values import Status, Task, TaskDraft
from sidecar.executors import Executor
from sidecar.mcp import tasks_arguments as given
from sidecar.mcp.knowledge_answers import as_json
from sidecar.mcp.legacy import A, Call, Caller, Tool
from sidecar.mcp.tasks_paging import list_page, shown_on_page, task_page
from sidecar.tasks.query import TaskFilter
from sidecar.tasks.service import Work
from sidecar.tasks.views import step_answer, task_in_full, task_summary, term


def work_tool(
    name: str,
    description: str,
    arguments: type[A],
    function: Callable[[Caller, A], str],
    permission: Permission | None = None,
    *,
    destructive: bool = False,
) -> Tool[A]:
    """`function` runs on a thread, where it finishes even if the call is cancelled. Without a `permission` it reads."""

    def handler(call: Call, parsed: A) -> Awaitable[str]:
        return Executor.TASKS.run(function, call.caller, parsed)

    return Tool(name, "tasks", description, arguments, handler, permission is None, destructive, permission)


def task_tools(work: Work) -> Iterator[Tool[Any]]:
    on = _Handlers(work)
    yield work_tool(
        "create_task",
        "Files a task. It waits for its dependencies (task ids). target_ref may name a file.",
        given.CreateTask,
        on.create,
        Permission.CREATE_TASKS,
    )
    yield work_tool("list_tasks", "Lists tasks by priority, then age.", given.ListTasks, on.listed)
    runnable = partial(on.listed, runnable=True)
    yield work_tool("list_runnable_tasks", "Lists tasks that can be claimed now.", given.ListTasks, runnable)
    yield work_tool("get_task", "A task with its history and version.", given.GetTask, on.get)
    yield work_tool(
        "update_task",
        "Changes or annotates a task.",
        given.UpdateTask,
        on.update,
        Permission.CREATE_TASKS,
        destructive=True,
    )
    yield from _working_tools(on)
    review = "Judges finished work. Reject with rework to have it redone."
    yield work_tool("review_task", review, given.ReviewTask, on.review, Permission.REVIEW)
    approve = "Lets a task begin, unless it has changed since `version`, by default the one that you last read."
    yield work_tool("approve_task", approve, given.Decide, on.approve, Permission.APPROVE)
    yield work_tool("reject_task", "Refuses approval.", given.Decide, on.reject, Permission.APPROVE, destructive=True)


def _working_tools(on: "_Handlers") -> Iterator[Tool[Any]]:
    yield work_tool(
        "claim_task",
        "Takes a task, by default the best runnable one. Keep the claim_token. Without lease_seconds it renews itself.",
        given.ClaimTask,
        on.claim,
        Permission.CLAIM_TASKS,
    )
    yield work_tool("renew_claim", "Extends a task's lease.", given.LeaseOfTask, on.renew, Permission.CLAIM_TASKS)
    yield work_tool("release_task", "Gives a task back.", given.LeaseOfTask, on.release, Permission.CLAIM_TASKS)
    yield work_tool("complete_task", "Finishes your task.", given.CompleteTask, on.complete, Permission.COMPLETE_TASKS)
    yield work_tool("fail_task", "Gives up on your task.", given.FailTask, on.fail, Permission.COMPLETE_TASKS)


class _Handlers:
    def __init__(self, work: Work) -> None:
        self._work = work
        self._reads = work.decisions.reads

    def create(self, caller: Caller, asked: given.CreateTask) -> str:
        draft = TaskDraft(**asked.model_dump(exclude={"status"}, exclude_none=True))
        return self._task(caller, self._work.editor.create(caller.actor, draft, caller.root, Status(asked.status)))

    def listed(self, caller: Caller, asked: given.ListTasks, *, runnable: bool = False) -> str:
        start = position_of(asked.cursor)
        wanted = TaskFilter(asked.space, [asked.status] if asked.status else [], asked.type, runnable)
        found = self._work.query.listed(caller.actor, wanted, asked.limit + 1, start)
        now = self._work.now()
        summaries = [task_summary(task, caller.actor, now) for task in found]
        self._reads.listed(caller.actor, found[: shown_on_page(summaries, asked.limit)])
        return list_page("tasks", summaries, start, asked.limit)

    def get(self, caller: Caller, asked: given.GetTask) -> str:
        start = position_of(asked.cursor)
        task, steps = self._work.query.get(caller.actor, asked.task_id)
        if not start:
            self._reads.read(caller.actor, task)
        history = tuple(map(step_answer, steps))
        return as_json(task_page(task_in_full(task, caller.actor, self._work.now()) | {"history": history}, start))

    def update(self, caller: Caller, asked: given.UpdateTask) -> str:
        changes = asked.model_dump(include={"priority", "dependencies"}, exclude_none=True)
        status = Status(asked.status) if asked.status else None
        task = self._work.editor.update(caller.actor, asked.task_id, caller.root, changes, status, asked.note or "")
        return self._task(caller, task)

    def claim(self, caller: Caller, asked: given.ClaimTask) -> str:
        """The task comes along, which spares the one who took the next task a call to learn what it is."""
        claimed = self._work.task_claims.claim(caller.actor, asked.task_id or None, asked.space, asked.lease_seconds)
        self._reads.answered(caller.actor, claimed.task)
        first = {"task_id": claimed.task.id, "claim_token": claimed.token}
        return as_json(task_page(first | task_in_full(claimed.task, caller.actor, self._work.now())))

    def renew(self, caller: Caller, asked: given.LeaseOfTask) -> str:
        lease = self._work.task_claims.renew(caller.actor, asked.task_id, asked.claim_token, asked.lease_seconds)
        return as_json({"task_id": asked.task_id, **term(lease, self._work.now())})

    def release(self, caller: Caller, asked: given.LeaseOfTask) -> str:
        return self._task(caller, self._work.task_claims.release(caller.actor, asked.task_id, asked.claim_token))

    def complete(self, caller: Caller, asked: given.CompleteTask) -> str:
        outcome = (asked.result or "", asked.result_refs or ())
        return self._task(
            caller, self._work.task_claims.complete(caller.actor, asked.task_id, asked.claim_token, *outcome)
        )

    def fail(self, caller: Caller, asked: given.FailTask) -> str:
        task = self._work.task_claims.fail(caller.actor, asked.task_id, asked.claim_token, asked.reason or "")
        return self._task(caller, task)

    def review(self, caller: Caller, asked: given.ReviewTask) -> str:
        review = partial(self._work.decisions.review, accept=asked.decision == "accept", rework=bool(asked.rework))
        task = review(caller.actor, asked.task_id, note=asked.note or "", version=asked.version)
        return self._task(caller, task)

    def approve(self, caller: Caller, asked: given.Decide) -> str:
        task = self._work.decisions.approve(caller.actor, asked.task_id, asked.note or "", asked.version)
        return self._task(caller, task)

    def reject(self, caller: Caller, asked: given.Decide) -> str:
        task = self._work.decisions.reject(caller.actor, asked.task_id, asked.note or "", asked.version)
        return self._task(caller, task)

    def _task(self, caller: Caller, task: Task) -> str:
        self._reads.answered(caller.actor, task)
        return as_json(task_page(task_in_full(task, caller.actor, self._work.now())))
