"""One list of what waits for a person, and one way to decide it. The services behind it check rights and audit.

A decision names the version that the person saw, and is refused unless exactly that still waits.
"""

import asyncio

from sqlalchemy import func, select

from sidecar.access.directory import Registry
from sidecar.api.actors import Actor
from sidecar.errors import Conflict
from sidecar.executors import Executor
from sidecar.inbox.proposals import ProposalItems
from sidecar.inbox.tasks import TaskItems
from sidecar.inbox.values import DecisionOutcome, Detail, Ending, Item, Verdict
from sidecar.notes.values import ProposalStatus
from sidecar.signals import Signal
from sidecar.store.state.database import State, StateUnavailable
from sidecar.store.state.tables import proposals, task_history
from sidecar.text import clip, printable

_TOO_LATE = {
    Ending.APPROVED: "was approved by {by} already, so nothing was changed",
    Ending.REJECTED: "was rejected by {by} already, so nothing was changed",
    Ending.REWORKED: "was sent back by {by} already, so nothing was changed",
    Ending.CHANGED: "was changed by {by} after you saw it; look at it again",
    Ending.WITHDRAWN: "was withdrawn by {by}, so there is nothing to decide",
}
_GATHERING_SECONDS = 0.05
# These never come back to an earlier value together, so even an item that came and went at once is noticed.
_PROGRESS = select(
    select(func.max(task_history.c.number)).scalar_subquery(),
    select(func.count()).select_from(proposals).scalar_subquery(),
    select(func.count()).where(proposals.c.status == ProposalStatus.PENDING).scalar_subquery(),
)


class Inbox:
    """Used on the event loop.

    `changed` is emitted there soon after a proposal, a task or somebody's rights have changed, in any daemon; never for
    a mere read.
    """

    def __init__(self, proposals: ProposalItems, tasks: TaskItems) -> None:
        self._proposals = proposals
        self._tasks = tasks
        self.changed: Signal[()] = Signal()

    async def waiting(self, actor: Actor) -> list[Item]:
        """What `actor` may decide, oldest first. It writes nothing, not even an audit record."""
        items = [*await self._proposals.waiting(actor), *await self._tasks.waiting(actor)]
        return sorted(items, key=lambda item: item.since)

    async def detail(self, actor: Actor, item_id: str) -> Detail | None:
        """The item as it stands now, or None if it does not wait."""
        return await self._source(item_id).detail(actor, item_id)

    async def outcome(self, actor: Actor, item_id: str, version: int) -> DecisionOutcome | None:
        """How that version's wait ended, or None while it lasts."""
        return await self._source(item_id).outcome(actor, item_id, version)

    async def decide(
        self, actor: Actor, item_id: str, version: int, verdict: Verdict, reason: str = ""
    ) -> DecisionOutcome:
        """Raises `Conflict` if that version waits no more, or if a proposal collides with a later edit."""
        await self._refuse_if_ended(actor, item_id, version)
        try:
            await self._source(item_id).decide(actor, item_id, version, verdict, reason.strip())
        except Conflict:
            await self._refuse_if_ended(actor, item_id, version)
            raise
        outcome = await self.outcome(actor, item_id, version)
        if outcome is None:
            raise Conflict("The decision is made, but is not yet on record; check `sidecar status`.")
        return outcome

    async def _refuse_if_ended(self, actor: Actor, item_id: str, version: int) -> None:
        if earlier := await self.outcome(actor, item_id, version):
            raise Conflict(f"{clip(printable(item_id), 50)} {_TOO_LATE[earlier.ending].format(by=earlier.by)}.")

    def _source(self, item_id: str) -> ProposalItems | TaskItems:
        return self._proposals if item_id.strip().lower().startswith("p-") else self._tasks


class ChangeWatcher:
    """Make it on the event loop."""

    def __init__(self, state: State, registry: Registry, changed: Signal[()]) -> None:
        self._state = state
        self._registry = registry
        self._changed = changed
        self._loop = asyncio.get_running_loop()
        self._stirred = asyncio.Event()
        self._seen: object = None
        state.written.subscribe(self._stir)
        registry.changed.subscribe(self._stir)

    def _stir(self) -> None:
        if not self._changed.is_heard:
            self._seen = None
        elif not self._loop.is_closed():
            self._loop.call_soon_threadsafe(self._stirred.set)

    async def run(self) -> None:
        while await self._stirred.wait():
            await asyncio.sleep(_GATHERING_SECONDS)
            self._stirred.clear()
            progress = await Executor.INBOX.run(self._progress)
            if progress != self._seen:
                self._seen = progress
                self._changed.emit()

    def _progress(self) -> object:
        try:
            with self._state.reading() as connection:
                return tuple(connection.execute(_PROGRESS).one()), self._registry.current
        except StateUnavailable as error:
            return str(error)
