"""The operations on tasks, and their results. No digest of a token is ever among those."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from enum import StrEnum
from typing import Any

from sidecar.api.actors import Actor, Permission
from sidecar.api.codec import omitted, to_json, to_json_text
from sidecar.api.operation import Call, Effect, Operation, R, argument
from sidecar.api.paging import PAGE_BYTES, count_fitting, json_size, position_of, window_page
from sidecar.api.task_values import ActionClass, Mode, Priority, Risk, Status, TaskDraft, TaskType
from sidecar.executors import Executor

EDITABLE = tuple(each.name for each in fields(TaskDraft) if each.name != "space")

_LONG_FIELDS = ("description", "feedback", "reason", "result", "result_refs", "history", "attempts")
_LONG_IN_AN_ATTEMPT = ("note", "review_note", "result")
_PIECE_CHARACTERS = 500
# For choices that two tools would repeat in their schemas. A wrong one is answered with them.
_ANY_WORD = {"type": "string"}


class FirstStatus(StrEnum):
    READY = "READY"
    OPEN = "OPEN"


class SettableStatus(StrEnum):
    OPEN = "OPEN"
    READY = "READY"
    BLOCKED = "BLOCKED"
    CANCELLED = "CANCELLED"


class ReviewDecision(StrEnum):
    ACCEPT = "accept"
    REJECT = "reject"


@dataclass(frozen=True, kw_only=True)
class TaskSummary:
    """A task in a listing: without the long texts, and without what is empty.

    It has a `version` while it waits for a decision, and a `holder` with the rest of the lease while it is CLAIMED.
    """

    task_id: str
    space: str
    title: str
    status: Status
    priority: Priority
    execution_mode: Mode
    created_by: str
    created_at: str
    version: int = omitted(default=0)
    type: TaskType | None = omitted(default=None)
    dependencies: tuple[str, ...] = omitted(default=())
    waiting_for: tuple[str, ...] = omitted(default=())
    target_ref: str | None = omitted(default=None)
    tags: tuple[str, ...] = omitted(default=())
    preferred_agent: str | None = omitted(default=None)
    required_capabilities: tuple[str, ...] = omitted(default=())
    holder: str | None = omitted(default=None)
    yours: bool | None = omitted(default=None)
    lease_until: str | None = omitted(default=None)
    renews_itself: bool | None = omitted(default=None)


@dataclass(frozen=True)
class StepView:
    at: str
    actor: str
    action: str
    status: Status
    note: str = omitted(default="")


@dataclass(frozen=True)
class AttemptView:
    """One claim on a task. It `ended` with the `note` given then; `review` is accepted, rejected or sent back."""

    number: int
    by: str
    began_at: str
    ended: str = omitted(default="")
    ended_at: str = omitted(default="")
    note: str = omitted(default="")
    review: str = omitted(default="")
    reviewed_by: str = omitted(default="")
    review_note: str = omitted(default="")
    result_refs: tuple[str, ...] = omitted(default=())
    result: str = omitted(default="")


@dataclass(frozen=True, kw_only=True)
class Handover:
    """How far a task had got when the last of its `attempts` was let go, `by` whom and `how`.

    `progress` is a holder's last note, and `remark` a later one by someone else. The files `edited`, the keys `held`
    and the `notes` written are those of every attempt. `worktree` has edits, and is not the reader's own.
    """

    by: str
    how: str
    at: str
    attempts: int
    progress: str = omitted(default="")
    progress_by: str = omitted(default="")
    remark: str = omitted(default="")
    remark_by: str = omitted(default="")
    edited: tuple[str, ...] = omitted(default=())
    worktree: str = omitted(default="")
    held: tuple[str, ...] = omitted(default=())
    notes: tuple[str, ...] = omitted(default=())


@dataclass(frozen=True, kw_only=True)
class TaskDetail(TaskSummary):
    """A task in full; the fields that it repeats are there even if empty.

    Only `GetTask` gives the `history` and the `attempts`. It and `ClaimTask` give the `handover`.
    """

    version: int
    type: TaskType | None = None
    dependencies: tuple[str, ...] = ()
    target_ref: str | None = None
    tags: tuple[str, ...] = ()
    preferred_agent: str | None = None
    required_capabilities: tuple[str, ...] = ()
    claim_token: str | None = omitted(default=None)
    handover: Handover | None = omitted(default=None)
    runnable: bool
    risk_level: Risk | None
    action_class: ActionClass | None
    needs_review: bool
    approved_by: str | None
    owner_vouched: bool
    worked_by: str | None
    updated_at: str
    result_refs: tuple[str, ...]
    reason: str
    feedback: str
    description: str
    result: str
    history: tuple[StepView, ...] = omitted(default=())
    attempts: tuple[AttemptView, ...] = omitted(default=())


@dataclass(frozen=True)
class TaskList:
    tasks: list[TaskSummary]
    more: bool


@dataclass(frozen=True)
class TaskBoard:
    counts: dict[Status, int]
    tasks: list[TaskSummary]


@dataclass(frozen=True)
class TaskLease:
    task_id: str
    lease_until: str
    renews_itself: bool


class TaskOperation(Operation[R], permission=Permission.READ_TASKS, executor=Executor.TASKS, toolset="tasks"):
    """Each `terminal` is a connection of its own, so that what another reads or edits does not count as seen in it."""

    terminal: str = argument(default="", in_tool=False)

    def actor_in(self, call: Call) -> Actor:
        return replace(call.actor, holder=self.terminal) if self.terminal else call.actor

    def tool_text(self, result: R) -> str:
        return _task_page(to_json(result), 0) if isinstance(result, TaskDetail) else to_json_text(result)


class OnTask(TaskOperation[TaskDetail]):
    task_id: str


class CreateTask(
    TaskOperation[TaskDetail], TaskDraft, name="task.create", tool="create_task", permission=Permission.CREATE_TASKS
):
    """Files a task, which waits for its dependencies (ids). target_ref may name a file."""

    space: str = "shared"
    status: FirstStatus = FirstStatus.READY


class ListTasks(TaskOperation[TaskList], name="task.list", tool="list_tasks", effect=Effect.READS):
    """Lists tasks by priority, then age."""

    space: str | None = None
    status: Status | None = argument(default=None, schema=_ANY_WORD)
    type: TaskType | None = argument(default=None, schema=_ANY_WORD)
    limit: int = argument(default=100, ge=1, schema={"type": "integer"})
    cursor: str | None = None
    statuses: tuple[Status, ...] = argument(default=(), in_tool=False)
    runnable: bool = argument(default=False, in_tool=False)

    def tool_text(self, result: TaskList) -> str:
        return window_page("tasks", result.tasks, self.cursor, more=result.more)


class ListRunnableTasks(ListTasks, name="task.runnable", tool="list_runnable_tasks"):
    """Lists tasks that can be claimed now."""

    status: Status | None = argument(default=None, schema={})
    runnable: bool = argument(default=True, in_tool=False)


class GetTask(OnTask, name="task.show", tool="get_task", effect=Effect.READS):
    """A task with its history, attempts and version."""

    cursor: str | None = None

    def tool_text(self, result: TaskDetail) -> str:
        """The latest result is the task's own, and is given once."""
        whole = to_json(result)
        for latest in [each for each in whole.get("attempts", ()) if each.get("ended") == "completed"][-1:]:
            latest.pop("result", None)
            latest.pop("result_refs", None)
        return _task_page(whole, position_of(self.cursor))


class ShowBoard(TaskOperation[TaskBoard], name="task.board", effect=Effect.READS):
    """The number of tasks in each status, and up to `limit` of each that is not COMPLETED."""

    space: str | None = None
    limit: int


class ShowTree(TaskOperation[TaskList], name="task.tree", effect=Effect.READS):
    """One task, or else every unfinished one, with all that they depend on."""

    task_id: str | None = None
    space: str | None = None
    limit: int


class UpdateTask(
    OnTask, name="task.update", tool="update_task", permission=Permission.CREATE_TASKS, effect=Effect.DESTROYS
):
    """Changes a task, or notes progress.

    A field that is None stays as it is, unless `cleared` names it. So do dependencies that the caller may not read."""

    note: str = ""
    status: SettableStatus | None = argument(default=None, advice="To do a task, use claim_task and complete_task.")
    priority: Priority | None = None
    dependencies: tuple[str, ...] | None = None
    title: str | None = argument(default=None, in_tool=False)
    description: str | None = argument(default=None, in_tool=False)
    type: TaskType | None = argument(default=None, in_tool=False)
    target_ref: str | None = argument(default=None, in_tool=False)
    tags: tuple[str, ...] | None = argument(default=None, in_tool=False)
    execution_mode: Mode | None = argument(default=None, in_tool=False)
    risk_level: Risk | None = argument(default=None, in_tool=False)
    action_class: ActionClass | None = argument(default=None, in_tool=False)
    preferred_agent: str | None = argument(default=None, in_tool=False)
    required_capabilities: tuple[str, ...] | None = argument(default=None, in_tool=False)
    cleared: tuple[str, ...] = argument(default=(), in_tool=False)
    version: int | None = argument(default=None, in_tool=False)

    @property
    def changes(self) -> dict[str, Any]:
        given = {name: getattr(self, name) for name in EDITABLE}
        return {name: value for name, value in given.items() if value is not None or name in self.cleared}


class ReopenTask(OnTask, name="task.reopen", permission=Permission.CREATE_TASKS):
    """Offers a task again. Unlike an update to READY, it never takes one from its holder."""

    note: str = ""


class ClaimTask(TaskOperation[TaskDetail], name="task.claim", tool="claim_task", permission=Permission.CLAIM_TASKS):
    """Takes a task, by default the next. Keep the claim_token. Without lease_seconds it renews itself."""

    task_id: str | None = None
    space: str | None = None
    lease_seconds: int | None = None

    def tool_text(self, result: TaskDetail) -> str:
        return _task_page({name: value for name, value in to_json(result).items() if value not in (None, "", [])}, 0)


class RenewTask(TaskOperation[TaskLease], name="task.renew", tool="renew_claim", permission=Permission.CLAIM_TASKS):
    """Extends a task's lease."""

    task_id: str
    claim_token: str
    lease_seconds: int | None = None


class ReleaseTask(OnTask, name="task.give_back", tool="release_task", permission=Permission.CLAIM_TASKS):
    """Gives a task back. In note, say how far you got."""

    claim_token: str
    note: str = ""
    lease_seconds: int | None = argument(default=None, schema={})


class CompleteTask(OnTask, name="task.complete", tool="complete_task", permission=Permission.COMPLETE_TASKS):
    """Finishes your task."""

    claim_token: str
    result: str = ""
    result_refs: tuple[str, ...] = ()


class FailTask(OnTask, name="task.fail", tool="fail_task", permission=Permission.COMPLETE_TASKS):
    """Gives up on your task."""

    claim_token: str
    reason: str = ""


class DecideTask(OnTask):
    note: str = ""
    version: int | None = None


class ReviewTask(DecideTask, name="task.review", tool="review_task", permission=Permission.REVIEW):
    """Judges finished work. Reject with rework to have it redone."""

    decision: ReviewDecision
    rework: bool = False


class ApproveTask(DecideTask, name="task.approve", tool="approve_task", permission=Permission.APPROVE):
    """Lets a task begin, unless it changed since you read it.

    The owner may also approve a task that waits for no approval, and so vouch for it."""


class RejectTask(
    DecideTask, name="task.reject", tool="reject_task", permission=Permission.APPROVE, effect=Effect.DESTROYS
):
    """Refuses approval."""


class ForceReleaseTask(OnTask, name="task.release", permission=Permission.ADMIN):
    """Takes a task away from its holder."""

    note: str = ""
    version: int | None = None


def _task_page(whole: dict[str, Any], start: int) -> str:
    """The task's long fields go on, page by page, where the last page left off. The first page has all the others."""
    long = {name: whole[name] for name in _LONG_FIELDS if name in whole}
    page = ({"task_id": whole["task_id"]} if start else whole) | {name: value[:0] for name, value in long.items()}
    pieces = [(name, piece) for name, value in long.items() for piece in _pieces_of(name, value)]
    end = start + count_fitting((json_size(piece) for _, piece in pieces[start:]), PAGE_BYTES - json_size(page))
    for name, piece in pieces[start:end]:
        if name == "attempts" and page[name] and (attempt := page[name][-1])["number"] == piece[0]["number"]:
            attempt |= {key: attempt.get(key, "") + text for key, text in piece[0].items() if key != "number"}
        else:
            page[name] += piece
    more = {"next_cursor": str(end)} if end < len(pieces) else {}
    return to_json_text(page | ({"partial": True} if start or more else {}) | more)


def _pieces_of(name: str, value: Any) -> Iterator[Any]:
    """An attempt's long texts go on under its number."""
    if name != "attempts":
        step = _PIECE_CHARACTERS if isinstance(value, str) else 1
        yield from (value[at : at + step] for at in range(0, len(value), step))
        return
    for attempt in value:
        yield [{key: held for key, held in attempt.items() if key not in _LONG_IN_AN_ATTEMPT}]
        for key in _LONG_IN_AN_ATTEMPT:
            yield from ([{"number": attempt["number"], key: text}] for text in _pieces_of(key, attempt.get(key, "")))
