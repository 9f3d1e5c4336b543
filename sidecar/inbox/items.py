"""Proposals and tasks as items of the inbox. A proposal has one version, and a task one for each line of history."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from sidecar.access.permissions import Access
from sidecar.api.actors import Actor, Permission
from sidecar.api.inbox import DecideItem, DecisionOutcome, Detail, Ending, Item, ItemKind, Verdict
from sidecar.api.operation import Call
from sidecar.api.proposals import Proposal, ProposalStatus
from sidecar.api.task_values import Status, Step, Task
from sidecar.api.tasks import ApproveTask, DecideTask, RejectTask, ReviewDecision, ReviewTask
from sidecar.errors import InvalidRequest
from sidecar.executors import Executor
from sidecar.notes.proposals import Proposals
from sidecar.tasks.service import Work
from sidecar.tasks.transitions import Move

_ONLY_VERSION = 1
_NO_REASON = "No reason was given."
_KINDS = {Status.AWAITING_REVIEW: ItemKind.REVIEW, Status.AWAITING_APPROVAL: ItemKind.APPROVAL}
_ENDINGS: dict[str, Ending] = {
    Move.APPROVE: Ending.APPROVED,
    Move.ACCEPT: Ending.APPROVED,
    Move.REJECT: Ending.REJECTED,
    Move.DECLINE: Ending.REJECTED,
    Move.REWORK: Ending.REWORKED,
}


class ProposalItems:
    def __init__(self, proposals: Proposals, access: Access) -> None:
        self._proposals = proposals
        self._access = access

    async def waiting(self, actor: Actor) -> list[Item]:
        spaces = self._access.spaces(actor, Permission.APPROVE)
        if not spaces:
            return []
        is_admin = self._access.allows(actor, Permission.ADMIN)
        pending = await self._proposals.listing(actor, ProposalStatus.PENDING)
        theirs = [each for each in pending if each.space in spaces and (is_admin or each.proposer != actor.name)]
        return [_proposal_item(each) for each in reversed(theirs)]

    async def detail(self, actor: Actor, item_id: str) -> Detail | None:
        review = await self._proposals.review(actor, item_id)
        if review.proposal.status is not ProposalStatus.PENDING:
            return None
        return Detail(_proposal_item(review.proposal), diff=review.diff, obstacle=review.conflict)

    async def outcome(self, actor: Actor, item_id: str, version: int) -> DecisionOutcome | None:
        if version != _ONLY_VERSION:
            raise InvalidRequest(f"A proposal has no version {version}; look at it again.")
        proposal = (await self._proposals.review(actor, item_id)).proposal
        if proposal.status is ProposalStatus.PENDING:
            return None
        ending = Ending.APPROVED if proposal.status is ProposalStatus.APPROVED else Ending.REJECTED
        at = _seconds(proposal.decided_at or proposal.created_at)
        return DecisionOutcome(ending, proposal.decided_by or "", at, proposal.reason or "")

    async def decide(self, call: Call, asked: DecideItem) -> None:
        if asked.verdict is Verdict.REWORK:
            raise InvalidRequest("Only finished work can be sent back; approve or reject the proposal.")
        if asked.verdict is Verdict.APPROVE:
            await self._proposals.approve(call.actor, call.root, asked.item_id, asked.reason.strip() or None)
        else:
            await self._proposals.reject(call.actor, asked.item_id, asked.reason.strip() or _NO_REASON)


def _proposal_item(proposal: Proposal) -> Item:
    return Item(
        kind=ItemKind.PROPOSAL,
        id=proposal.proposal_id,
        version=_ONLY_VERSION,
        space=proposal.space,
        title=proposal.commit_message,
        author=proposal.proposer,
        target=proposal.path,
        since=_seconds(proposal.created_at),
    )


def _seconds(iso_time: str) -> float:
    return datetime.fromisoformat(iso_time).timestamp()


class TaskItems:
    def __init__(self, work: Work) -> None:
        self._query = work.query
        self._decisions = work.decisions

    async def waiting(self, actor: Actor) -> list[Item]:
        return [_task_item(task, version) for task, version in await Executor.INBOX.run(self._decisions.waiting, actor)]

    async def detail(self, actor: Actor, item_id: str) -> Detail | None:
        task, steps = await Executor.INBOX.run(self._query.get, actor, item_id)
        if task.status not in _KINDS:
            return None
        return Detail(
            _task_item(task, len(steps)),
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
        ending = _ENDINGS.get(step.move, undecided)
        return DecisionOutcome(ending, step.actor, step.at, step.note, is_acceptance=step.move == Move.ACCEPT)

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


def _task_item(task: Task, version: int) -> Item:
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
