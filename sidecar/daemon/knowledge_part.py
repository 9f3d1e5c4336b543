"""Plugs knowledge into the daemon. The notes open in the background, so that nothing else waits for their index."""

import asyncio
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any

from sidecar.config.settings import Settings
from sidecar.daemon.access_part import AccessPart
from sidecar.daemon.control import Command, Order
from sidecar.daemon.knowledge_commands import knowledge_commands
from sidecar.daemon.part import Core, Part
from sidecar.knowledge.service import Knowledge
from sidecar.knowledge.values import ProposalStatus
from sidecar.store.state.database import StateUnavailable
from sidecar.tools.knowledge import knowledge_tools
from sidecar.tools.knowledge_resources import NoteCollection, notes_section
from sidecar.tools.resources import Collection
from sidecar.tools.tool import Caller, Tool


class KnowledgePart(Part):
    def __init__(self, core: Core, access: AccessPart) -> None:
        self._settings = core.settings
        self._state = access.state
        self._promptly = access.promptly
        self.knowledge = Knowledge(core.location, core.settings.loaded, access.state, access.access, access.audit)
        self.notifies: Callable[[str], bool] = lambda space: False

    async def open(self) -> None:
        await asyncio.to_thread(self.knowledge.desk.find_private_spaces)

    async def run(self) -> None:
        if self._state.is_usable:
            self.knowledge.desk.start()

    async def close(self) -> None:
        await self.knowledge.desk.close()

    def configure(self, settings: Settings, *, set_up: bool) -> None:
        self.knowledge.configure(self._settings.loaded, set_up=set_up)

    def tools(self) -> Iterable[Tool[Any]]:
        return knowledge_tools(self.knowledge, lambda space: self.notifies(space))

    def collections(self) -> Iterable[Collection]:
        return [NoteCollection(self.knowledge)]

    def commands(self) -> Mapping[str, Command]:
        return knowledge_commands(self.knowledge)

    async def about_file(self, caller: Caller, path: str) -> str:
        with suppress(StateUnavailable):
            citing = self.knowledge.reading.citing(caller.actor, caller.root, path)
            return notes_section(await self._promptly(citing))
        return ""

    async def status(self, order: Order) -> Mapping[str, Any]:
        report = dict(vars(self.knowledge.report()))
        problems = report.pop("problems")
        with suppress(StateUnavailable):
            pending = self.knowledge.proposals.listing(order.actor, ProposalStatus.PENDING)
            report["proposals"] = len(await self._promptly(pending))
        return {"knowledge": report, "problems": problems}
