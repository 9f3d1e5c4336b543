"""Carries out `sync`, `wait`, `scan` and `model test`. The daemon serves them before its other features."""

import asyncio

from sidecar.api.brains import ScanFiles, ScanReport, SyncBrains, Synced, WaitForProse
from sidecar.api.model import ModelTrial, TryModel
from sidecar.api.operation import Call, handler
from sidecar.brains.prose.scan import Scan
from sidecar.brains.service import Brains
from sidecar.errors import SidecarError
from sidecar.model.service import Model

_POLL_SECONDS = 0.1
_POLLS_A_HEALTH_CHECK = 20


class BrainOperations:
    def __init__(self, brains: Brains, model: Model) -> None:
        self._brains = brains
        self._model = model

    @handler
    async def sync(self, call: Call, asked: SyncBrains) -> Synced:
        return Synced(await self._brains.sync_with_hints(call.root, call.progress))

    @handler
    async def scan(self, call: Call, asked: ScanFiles) -> ScanReport:
        paths = await self._brains.sources_under(call.root, asked.paths)
        return await self._brains.scan(call.root, Scan(paths, asked.force, rewrites_tracked=True), call.progress)

    @handler
    async def try_model(self, call: Call, asked: TryModel) -> ModelTrial:
        await self._brains.sync(call.root, call.progress)
        paths = await self._brains.sources_under(call.root, asked.paths)
        return await self._brains.try_model(call.root, asked.model, paths, call.progress)

    @handler
    async def wait(self, call: Call, asked: WaitForProse) -> None:
        if name := (await self._model.health()).name:
            self._brains.use_model(name)
        polls = most = 0
        while waiting := await self._brains.outstanding(call.root):
            if polls % _POLLS_A_HEALTH_CHECK == 0:
                await self._check_that_prose_can_come(call)
            most = max(most, waiting)
            await call.progress("Writing prose", most - waiting, most)
            polls += 1
            await asyncio.sleep(_POLL_SECONDS)

    async def _check_that_prose_can_come(self, call: Call) -> None:
        health = await self._model.health()
        if health.problem:
            raise SidecarError(health.problem)
        if health.paused:
            raise SidecarError("The model is paused; run `sidecar model resume`.")
        if operation := (await self._brains.report(call.root)).queue.held_by:
            raise SidecarError(f"Prose waits for the unfinished {operation}; finish it, or run `sidecar scan`.")
