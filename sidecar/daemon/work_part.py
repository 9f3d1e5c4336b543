"""Plugs tasks and claims into the daemon."""

import asyncio
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

from sidecar.access.actors import Actor
from sidecar.client.hook import claimed_until_file
from sidecar.config.settings import Settings
from sidecar.daemon.access_part import AccessPart
from sidecar.daemon.control import Command, Order
from sidecar.daemon.greeting import Greeting
from sidecar.daemon.offload_part import OffloadPart
from sidecar.daemon.part import Core, Part
from sidecar.daemon.work_commands import WorkCommands
from sidecar.files import replace_file
from sidecar.store.state.database import StateUnavailable
from sidecar.tools.claims import claim_tools
from sidecar.tools.tasks import task_tools
from sidecar.tools.tool import Caller, Tool
from sidecar.work.answers import MOST_TASKS_BELOW_A_BRAIN, below_a_brain
from sidecar.work.desk import Desk
from sidecar.work.leases import Leases
from sidecar.work.lost_leases import notice_of
from sidecar.work.service import Work
from sidecar.work.upkeep import Upkeep

_UNKNOWN = "## Claims\n\n_Not known: {}._\n"
_SAVED_UNCHECKED = "Sidecar could not check `save_to` against others' claims; `sidecar status` says why."
_READ_THREADS = 2

T = TypeVar("T")


class WorkPart(Part):
    """`work` is the service; see `Work`. While the state is refused or away, reads and saves go on, and say so."""

    def __init__(self, core: Core, access: AccessPart, offload: OffloadPart) -> None:
        self._state = access.state
        self._claimed_until_file = claimed_until_file(core.location)
        self._unknown = _UNKNOWN.format(
            "the team's database is out of reach" if access.state.is_shared else "the state database cannot be read"
        )
        self._saved_unchecked: set[Actor] = set()
        self._reads = ThreadPoolExecutor(_READ_THREADS, "claims")
        self._promptly = access.promptly
        leases = Leases(access.state.seat.site)
        self.work = Work(Desk(access.state, access.audit, access.access, leases, lambda: core.settings.current))
        self.work.deciding.reads.file = core.location.state / "task-reads.jsonl"
        self._upkeep = Upkeep(self.work)
        offload.target_guards.append(self._guard_target)

    async def run(self) -> None:
        if self._state.is_usable:
            await self._upkeep.run()

    async def close(self) -> None:
        self._reads.shutdown(wait=False)
        with suppress(StateUnavailable, OSError):
            await self._promptly(asyncio.to_thread(self._prepare_for_stop))

    def configure(self, settings: Settings, *, set_up: bool) -> None:
        self._upkeep.wake()

    def proxy_came(self, greeting: Greeting) -> None:
        self._upkeep.proxy_came(greeting.holder)

    def proxy_went(self, greeting: Greeting) -> None:
        self._upkeep.proxy_went(greeting.holder)

    def tools(self) -> Iterator[Tool[Any]]:
        yield from task_tools(self.work)
        yield from claim_tools(self.work)

    def commands(self) -> Mapping[str, Command]:
        return WorkCommands(self.work).by_name()

    async def status(self, order: Order) -> Mapping[str, Any]:
        try:
            return {"tasks": await self._promptly(asyncio.to_thread(self.work.board.counts, order.actor))}
        except StateUnavailable:
            return {}

    async def about_file(self, caller: Caller, path: str) -> str:
        if self._state.is_shared and not self._state.is_current:
            return self._unknown
        if self.work.claims.claimed_files.rules_out(path) and self.work.board.targeted_files.rules_out(path):
            return ""
        try:
            return await self._promptly(self._read(self._about_file, caller, path))
        except StateUnavailable:
            return self._unknown

    async def notice_for(self, actor: Actor) -> str:
        """What this connection has yet to be told: of claims and tasks that it lost, or a save that went unchecked."""
        if actor in self._saved_unchecked:
            self._saved_unchecked.discard(actor)
            return _SAVED_UNCHECKED
        lost = self.work.lost_leases
        if lost.rules_out(actor.holder):
            return ""
        try:
            losses = await self._promptly(self._read(lost.untold, [actor.holder]))
        except StateUnavailable:
            return ""
        return notice_of(lost.take([loss for loss in losses if loss.holder == actor.name]))

    async def _read(self, function: Callable[..., T], *arguments: object) -> T:
        """For what goes with other features' answers, which must not wait for a thread of the shared pool."""
        return await asyncio.wrap_future(self._reads.submit(function, *arguments))

    def _prepare_for_stop(self) -> None:
        """Leaves word for the hooks of how long files stay claimed."""
        self.work.lost_leases.delete_told()
        if until := self.work.claims.files_claimed_until():
            replace_file(self._claimed_until_file, str(until).encode())
        else:
            self._claimed_until_file.unlink(missing_ok=True)

    def _about_file(self, caller: Caller, path: str) -> str:
        work, actor = self.work, caller.actor
        claims = [claim for claim in work.claims.on_file(caller.root, path) if work.claims.may_read(actor, claim)]
        tasks = work.board.about(actor, path, MOST_TASKS_BELOW_A_BRAIN + 1)
        work.deciding.reads.listed(actor, tasks[:MOST_TASKS_BELOW_A_BRAIN])
        return below_a_brain(claims, tasks, actor, work.now())

    async def _guard_target(self, caller: Caller, path: str) -> None:
        if self._state.is_usable and self._state.is_current:
            await asyncio.to_thread(self.work.claims.refuse_if_claimed, caller.actor, caller.root, path)
        else:
            self._saved_unchecked.add(caller.actor)
