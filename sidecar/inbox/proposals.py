"""Proposals as items of the inbox. A proposal never changes, so it has only one version."""

from datetime import datetime

from sidecar.access.permissions import Access
from sidecar.api.actors import Actor, Permission
from sidecar.api.inbox import DecideItem, DecisionOutcome, Detail, Ending, Item, ItemKind, Verdict
from sidecar.api.operation import Call
from sidecar.api.proposals import Proposal, ProposalStatus
from sidecar.errors import InvalidRequest
from sidecar.notes.proposals import Proposals

_ONLY_VERSION = 1
_NO_REASON = "No reason was given."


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
        return [_item(each) for each in reversed(theirs)]

    async def detail(self, actor: Actor, item_id: str) -> Detail | None:
        review = await self._proposals.review(actor, item_id)
        if review.proposal.status is not ProposalStatus.PENDING:
            return None
        return Detail(_item(review.proposal), diff=review.diff, obstacle=review.conflict)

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


def _item(proposal: Proposal) -> Item:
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
