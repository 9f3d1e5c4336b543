"""Carries out the operations of `api/inbox.py`."""

from sidecar.api.inbox import DecideItem, DecisionOutcome, Ending
from sidecar.api.operation import Call, handler
from sidecar.errors import Conflict
from sidecar.inbox.service import Inbox
from sidecar.text import clip, printable

_TOO_LATE = {
    Ending.APPROVED: "was approved by {by} already, so nothing was changed",
    Ending.REJECTED: "was rejected by {by} already, so nothing was changed",
    Ending.REWORKED: "was sent back by {by} already, so nothing was changed",
    Ending.CHANGED: "was changed by {by} after you saw it; look at it again",
    Ending.WITHDRAWN: "was withdrawn by {by}, so there is nothing to decide",
}


class InboxOperations:
    def __init__(self, inbox: Inbox) -> None:
        self._inbox = inbox

    @handler
    async def decide(self, call: Call, asked: DecideItem) -> DecisionOutcome:
        await self._refuse_if_ended(call, asked)
        try:
            await self._inbox.source_of(asked.item_id).decide(call, asked)
        except Conflict:
            await self._refuse_if_ended(call, asked)
            raise
        outcome = await self._inbox.outcome(call.actor, asked.item_id, asked.version)
        if outcome is None:
            raise Conflict("The decision is made, but is not yet on record; check `sidecar status`.")
        return outcome

    async def _refuse_if_ended(self, call: Call, asked: DecideItem) -> None:
        if earlier := await self._inbox.outcome(call.actor, asked.item_id, asked.version):
            raise Conflict(f"{clip(printable(asked.item_id), 50)} {_TOO_LATE[earlier.ending].format(by=earlier.by)}.")
