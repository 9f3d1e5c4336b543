"""Tasks that wait for a review or an approval, as items of the inbox. Version N is line N of a task's history."""

from collections.abc import Iterator, Sequence

from sidecar.api.actors import Actor
from sidecar.api.inbox import DecideItem, DecisionOutcome, Detail, Ending, Item, ItemKind, Verdict
from sidecar.api.operation import Call
from sidecar.api.task_values import Status, Step, Task
from sidecar.api.tasks import ApproveTask, DecideTask, RejectTask, ReviewDecision, ReviewTask
from sidecar.errors import InvalidRequest
from sidecar.executors import Executor
from sidecar.tasks.service import Work
from sidecar.tasks.transitions import Move

_KINDS = {Status.AWAITING_REVIEW: ItemKind.REVIEW, Status.AWAITING_APPROVAL: ItemKind.APPROVAL}
_ENDINGS: dict[str, Ending] = {
    Move.APPROVE: Ending.APPROVED,
    Move.ACCEPT: Ending.APPROVED,
    Move.REJECT: Ending.REJECTED,
    Move.DECLINE: Ending.REJECTED,
    Move.REWORK: Ending.REWORKED,
}


class TaskItems:
    def __init__(self, work: Work) -> None:
        self._query = work.query
        self._decisions = work.decisions

    async def waiting(self, actor: Actor) -> list[Item]:
        return [_item(task, version) for task, version in await Executor.INBOX.run(self._decisions.waiting, actor)]

    async def detail(self, actor: Actor, item_id: str) -> Detail | None:
        task, steps = await Executor.INBOX.run(self._query.get, actor, item_id)
        if task.status not in _KINDS:
            return None
        return Detail(
            _item(task, len(steps)),
            facts=tuple(_facts(task)),
            description=task.description,
            result=task.result if task.status is Status.AWAITING_REVIEW else "",
            feedback=task.feedback,
            notes=tuple(f"{step.actor}: {step.note}" for step in steps if step.move == Move.NOTE),
        )

    async def outcome(self, actor: Actor, item_id: str, version: int) -> DecisionOutcome | None:
        task, steps = await Executor.INBOX.run(self._query.get, actor, item_id)
        waited_as = _status_at(task, steps, version)
        later = steps[version:]
        if not later:
            return None
        step = next((each for each in later if each.status is not waited_as or each.move in _ENDINGS), later[-1])
        undecided = Ending.CHANGED if step.status is waited_as else Ending.WITHDRAWN
        return DecisionOutcome(_ENDINGS.get(step.move, undecided), step.actor, step.at, step.note)

    async def decide(self, call: Call, asked: DecideItem) -> None:
        task, steps = await Executor.INBOX.run(self._query.get, call.actor, asked.item_id)
        decision = _decision(asked, _status_at(task, steps, asked.version))
        await decision.spec.executor.run(self._decisions.decide, call, decision)


def _decision(asked: DecideItem, waited_as: Status) -> DecideTask:
    task_id, note, version = asked.item_id, asked.reason.strip(), asked.version
    approves, reworks = asked.verdict is Verdict.APPROVE, asked.verdict is Verdict.REWORK
    if waited_as is Status.AWAITING_REVIEW:
        decision = ReviewDecision.ACCEPT if approves else ReviewDecision.REJECT
        return ReviewTask(task_id=task_id, decision=decision, rework=reworks, note=note, version=version)
    if reworks:
        raise InvalidRequest("Only finished work can be sent back; approve or reject the task.")
    return (ApproveTask if approves else RejectTask)(task_id=task_id, note=note, version=version)


def _status_at(task: Task, steps: Sequence[Step], version: int) -> Status:
    if not 0 < version <= len(steps) or steps[version - 1].status not in _KINDS:
        raise InvalidRequest(f"No version {version} of {task.id} has waited for a decision; look at it again.")
    return steps[version - 1].status


def _item(task: Task, version: int) -> Item:
    worker = task.lease.shown_holder if task.lease and task.status is Status.AWAITING_REVIEW else None
    return Item(
        kind=_KINDS[task.status],
        id=task.id,
        version=version,
        space=task.space,
        title=task.title,
        author=worker or task.edited_by or task.created_by,
        target=task.target_ref or "",
        since=task.updated_at,
    )


def _facts(task: Task) -> Iterator[tuple[str, str]]:
    facts = {
        "Priority": task.priority,
        "Type": task.type,
        "Risk": task.risk_level,
        "Action": task.action_class,
        "Created by": task.created_by,
        "Agent": task.preferred_agent,
        "Capabilities": ", ".join(task.required_capabilities),
        "Depends on": ", ".join(task.dependencies),
        "Tags": ", ".join(task.tags),
        "References": ", ".join(task.result_refs) if task.status is Status.AWAITING_REVIEW else "",
    }
    return ((label, str(value)) for label, value in facts.items() if value)
