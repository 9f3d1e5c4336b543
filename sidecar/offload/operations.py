"""Plugs offload into the daemon."""

from collections.abc import Awaitable, Callable, Iterator
from pathlib import Path
from typing import Any

from sidecar.access.permissions import Access
from sidecar.api.actors import Actor
from sidecar.brains.service import Brains
from sidecar.config.settings import Settings
from sidecar.mcp.legacy import Tool
from sidecar.mcp.offload import scan_tools, status_tools
from sidecar.mcp.offload_writing import writing_tools
from sidecar.model.service import Model
from sidecar.offload.generate import Generator
from sidecar.offload.jobs import Jobs
from sidecar.offload.scans import Scans


class OffloadOperations:
    """`check_save` may refuse a `save_to` path. It is asked before the model is called, and again before the write."""

    def __init__(
        self,
        main: Path,
        settings: Callable[[], Settings],
        model: Model,
        brains: Brains,
        access: Access,
        check_save: Callable[[Actor, Path, str], Awaitable[None]],
    ) -> None:
        self._model = model
        self._brains = brains
        self._access = access
        self._check_save = check_save
        self._jobs = Jobs(lambda: settings().offload)
        self._generator = Generator(model, brains, settings)
        self._scans = Scans(brains, settings, main)

    def tools(self) -> Iterator[Tool[Any]]:
        yield from writing_tools(
            self._generator, self._jobs, lambda caller, path: self._check_save(caller.actor, caller.root, path)
        )
        yield from scan_tools(self._scans, self._jobs)
        yield from status_tools(self._model, self._brains, self._jobs)

    async def close(self) -> None:
        await self._jobs.aclose()
