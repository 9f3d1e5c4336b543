"""One list of what waits for a person, and one way to decide it. The features behind it check rights and audit."""

import asyncio

from sqlalchemy import func, select

from sidecar.access.directory import Registry
from sidecar.api.actors import Actor
from sidecar.api.inbox import DecideItem, DecisionOutcome, Detail, Ending, Item
from sidecar.api.operation import Call, handler
from sidecar.api.proposals import ProposalStatus
from sidecar.errors import Conflict
from sidecar.executors import Executor
from sidecar.inbox.items import ProposalItems, TaskItems
from sidecar.signals import Signal, on_this_loop
from sidecar.store.state.database import State, StateUnavailable
from sidecar.store.state.tables import proposals, task_history
from sidecar.text import clip, printable

_GATHERING_SECONDS = 0.05
# These never come back to an earlier value together, so even an item that came and went at once is noticed.
_PROGRESS = select(
    select(func.max(task_history.c.number)).scalar_subquery(),
    select(func.count()).select_from(proposals).scalar_subquery(),
    select(func.count()).where(proposals.c.status == ProposalStatus.PENDING).scalar_subquery(),
)
_TOO_LATE = {
    Ending.APPROVED: "was {approved} by {by} already, so nothing was changed",
    Ending.REJECTED: "was rejected by {by} already, so nothing was changed",
    Ending.REWORKED: "was sent back by {by} already, so nothing was changed",
    Ending.CHANGED: "was changed by {by} after you saw it; look at it again",
    Ending.WITHDRAWN: "was withdrawn by {by}, so there is nothing to decide",
}


class Inbox:
    """The proposals and tasks that wait for a decision. Make and use it on the event loop.

    `changed` is emitted there soon after a proposal, a task or somebody's rights have changed, in any daemon; never for
    a mere read.
    """

    def __init__(self, proposals: ProposalItems, tasks: TaskItems, state: State, registry: Registry) -> None:
        self._proposals = proposals
        self._tasks = tasks
        self.changed: Signal[()] = Signal()
        self._state = state
        self._registry = registry
        self._news = asyncio.Event()
        self._wake = on_this_loop(self._news.set)
        self._seen: object = None
        state.written.subscribe(self._on_write)
        registry.changed.subscribe(self._on_write)

    async def waiting(self, actor: Actor) -> list[Item]:
        """What `actor` may decide, oldest first. It writes nothing, not even an audit record."""
        items = [*await self._proposals.waiting(actor), *await self._tasks.waiting(actor)]
        return sorted(items, key=lambda item: item.since)

    async def detail(self, actor: Actor, item_id: str) -> Detail | None:
        """The item as it stands now, or None if it does not wait."""
        return await self.source_of(item_id).detail(actor, item_id)

    async def outcome(self, actor: Actor, item_id: str, version: int) -> DecisionOutcome | None:
        """How that version's wait ended, or None while it lasts."""
        return await self.source_of(item_id).outcome(actor, item_id, version)

    def source_of(self, item_id: str) -> ProposalItems | TaskItems:
        return self._proposals if item_id.strip().lower().startswith("p-") else self._tasks

    def _on_write(self) -> None:
        if self.changed.is_heard:
            self._wake()
        else:
            self._seen = None

    async def run(self) -> None:
        while await self._news.wait():
            await asyncio.sleep(_GATHERING_SECONDS)
            self._news.clear()
            progress = await Executor.INBOX.run(self._progress)
            if progress != self._seen:
                self._seen = progress
                self.changed.emit()

    def _progress(self) -> object:
        try:
            with self._state.reading() as connection:
                return tuple(connection.execute(_PROGRESS).one()), self._registry.current
        except StateUnavailable as error:
            return str(error)

    @handler
    async def decide(self, call: Call, asked: DecideItem) -> DecisionOutcome:
        await self._refuse_if_ended(call, asked)
        try:
            await self.source_of(asked.item_id).decide(call, asked)
        except Conflict:
            await self._refuse_if_ended(call, asked)
            raise
        outcome = await self.outcome(call.actor, asked.item_id, asked.version)
        if outcome is None:
            raise Conflict("The decision is made, but is not yet on record; check `sidecar status`.")
        return outcome

    async def _refuse_if_ended(self, call: Call, asked: DecideItem) -> None:
        if earlier := await self.outcome(call.actor, asked.item_id, asked.version):
            approved = "accepted" if earlier.is_acceptance else "approved"
            what = _TOO_LATE[earlier.ending].format(by=earlier.by, approved=approved)
            raise Conflict(f"{clip(printable(asked.item_id), 50)} {what}.")
