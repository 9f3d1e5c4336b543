"""What runs from the daemon's first moment. The other features are wired onto it later, as their imports are slow."""

import asyncio
import importlib
from dataclasses import dataclass, field
from types import ModuleType

from sidecar.brains.service import Brains
from sidecar.client.location import Location
from sidecar.config.live import LiveSettings
from sidecar.executors import Executor
from sidecar.model.service import Model


@dataclass(frozen=True)
class Core:
    location: Location
    settings: LiveSettings
    model: Model
    brains: Brains
    _importing: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def load(self, module: str) -> ModuleType:
        """Imports on a thread while scans stand aside. One at a time, since two threads trip over the SDK's cycles."""
        async with self._importing:
            with self.brains.scans_paused():
                return await Executor.DAEMON.run(importlib.import_module, module)
