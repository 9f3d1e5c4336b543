"""The commands behind `sidecar up`, `scan` and `brain`."""

import asyncio

from sidecar.brains.prose.scan import Scan
from sidecar.brains.service import Brains
from sidecar.errors import SidecarError
from sidecar.mcp.legacy import Command, Order
from sidecar.model.service import Model

_POLL_SECONDS = 0.1
_POLLS_A_HEALTH_CHECK = 20


class BrainOperations:
    def __init__(self, brains: Brains, model: Model) -> None:
        self._brains = brains
        self._model = model

    def commands(self) -> dict[str, Command]:
        return {"sync": self._sync, "wait": self._wait, "scan": self._scan}

    async def _sync(self, order: Order) -> object:
        await self._brains.sync(order.root, order.progress)
        return {"packagers": await self._brains.packager_hints(order.root)}

    async def _wait(self, order: Order) -> None:
        """Returns when the model has nothing left to write here, and fails if it cannot write."""
        if name := (await self._model.health()).name:
            self._brains.use_model(name)
        polls = most = 0
        while waiting := await self._brains.outstanding(order.root):
            if polls % _POLLS_A_HEALTH_CHECK == 0:
                await self._check_that_prose_can_come(order)
            most = max(most, waiting)
            order.report("Writing prose", most - waiting, most)
            polls += 1
            await asyncio.sleep(_POLL_SECONDS)

    async def _check_that_prose_can_come(self, order: Order) -> None:
        health = await self._model.health()
        if health.problem:
            raise SidecarError(health.problem)
        if health.paused:
            raise SidecarError("The model is paused; run `sidecar model resume`.")
        if operation := (await self._brains.report(order.root)).queue.held_by:
            raise SidecarError(f"Prose waits for the unfinished {operation}; finish it, or run `sidecar scan`.")

    async def _scan(self, order: Order) -> object:
        paths = await self._brains.sources_under(order.root, order.arguments["paths"])
        scan = Scan(paths, order.arguments["force"], rewrites_tracked=True)
        report = await self._brains.scan(order.root, scan, order.progress)
        return {"headline": report.headline(), **vars(report)}
