"""The threads on which each feature does what blocks, so that none can starve another.

Each event loop has its own pools, and a pool starts a thread only when all that it has are busy. asyncio is imported
late, since the command line loads the operations that name these.
"""

from collections.abc import Callable
from contextvars import copy_context
from enum import Enum, auto
from functools import partial
from typing import TYPE_CHECKING, ParamSpec, TypeVar
from weakref import WeakKeyDictionary

if TYPE_CHECKING:
    from concurrent.futures import ThreadPoolExecutor

P = ParamSpec("P")
T = TypeVar("T")

_THREADS_EACH = 8
_pools: WeakKeyDictionary[object, dict["Executor", "ThreadPoolExecutor"]] = WeakKeyDictionary()


class Executor(Enum):
    ACCESS = auto()
    AUDIT = auto()
    BACKUP = auto()
    BRAINS = auto()
    CLAIMS = auto()
    CONTEXT = auto()
    DAEMON = auto()
    DISPATCH = auto()
    FETCH = auto()
    HOOKS = auto()
    IMPACT = auto()
    INBOX = auto()
    MODEL = auto()
    NOTES = auto()
    OFFLOAD = auto()
    PROSE = auto()
    SYNC = auto()
    TASKS = auto()
    TELEGRAM = auto()
    WEB = auto()

    async def run(self, function: Callable[P, T], /, *arguments: P.args, **keywords: P.kwargs) -> T:
        """Once `function` has begun it finishes, even if the caller is cancelled."""
        import asyncio
        from concurrent.futures import ThreadPoolExecutor

        loop = asyncio.get_running_loop()
        pools = _pools.setdefault(loop, {})
        if self not in pools:
            pools[self] = ThreadPoolExecutor(_THREADS_EACH, self.name.lower())
        return await loop.run_in_executor(pools[self], copy_context().run, partial(function, *arguments, **keywords))


async def close_executors() -> None:
    """Waits for the work that this event loop has begun on any of them."""
    import asyncio

    for pool in _pools.pop(asyncio.get_running_loop(), {}).values():
        await asyncio.to_thread(pool.shutdown)
