"""What runs from the daemon's first moment, and the late loading of the rest, whose imports are slow."""

import asyncio
import importlib
from collections.abc import Callable, Coroutine, Iterator
from contextlib import AsyncExitStack, contextmanager
from dataclasses import dataclass, field
from types import ModuleType
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

from sidecar.brains.service import Brains
from sidecar.client.location import Location
from sidecar.config.load import LiveSettings
from sidecar.daemon.indexes import Indexes
from sidecar.executors import Executor
from sidecar.model.service import Model
from sidecar.system.memory import long_lived

if TYPE_CHECKING:
    from sidecar.daemon.wiring import Features
    from sidecar.mcp.server import McpServer


@dataclass(frozen=True)
class Core:
    location: Location
    settings: LiveSettings
    model: Model
    brains: Brains
    indexes: Indexes
    _importing: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def load(self, module: str) -> ModuleType:
        """Imports on a thread while scans stand aside. One at a time, since two threads trip over the SDK's cycles."""
        async with self._importing:
            with self.brains.scans_paused(), long_lived():
                return await Executor.DAEMON.run(importlib.import_module, module)


@contextmanager
def _schemas_deferred() -> Iterator[None]:
    """The SDK declares hundreds of models and a session uses a few. Those declared meanwhile are built at first use."""
    BaseModel.model_config["defer_build"] = True
    try:
        yield
    finally:
        BaseModel.model_config.pop("defer_build", None)


class LateLoader:
    """`supervise` runs background work for as long as the daemon lives. `loaded` is None until they are open."""

    def __init__(self, core: Core, supervise: Callable[[Coroutine[Any, Any, None], AsyncExitStack], None]) -> None:
        self._core = core
        self._supervise = supervise
        self._stack = AsyncExitStack()
        self._loading: asyncio.Task[Features] | None = None
        self._server: McpServer | None = None
        self.loaded: Features | None = None

    @property
    def serves_mcp(self) -> bool:
        return self._server is not None

    async def features(self) -> "Features":
        if self._loading is None:
            self._loading = asyncio.create_task(self._load())
        return await asyncio.shield(self._loading)

    async def mcp_server(self) -> "McpServer":
        if self._server is None:
            features = await self.features()
            with _schemas_deferred():
                module = await self._core.load("sidecar.mcp.server")
            self._server = self._server or module.McpServer(features.catalog)
        return self._server

    async def close(self) -> None:
        if self._loading is not None:
            await asyncio.gather(self._loading, return_exceptions=True)
        await self._stack.aclose()

    async def _load(self) -> "Features":
        features: Features = (await self._core.load("sidecar.daemon.wiring")).Features(self._core)
        await features.open(self._stack)
        self.loaded = features
        features.configure()
        for work in features.background():
            self._supervise(work, self._stack)
        return features
