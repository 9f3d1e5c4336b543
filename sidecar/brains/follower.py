"""The background work of a feature that keeps an index of the worktrees' files, and the thread that index lives on."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar, TypeVarTuple

from sidecar.brains.service import Brains
from sidecar.brains.worktree import Worktree

_log = logging.getLogger(__name__)

T = TypeVar("T")
Ts = TypeVarTuple("Ts")

# Rests between short steps leave the interpreter to reads and saves.
REST_SECONDS = 0.02
_MOST_WAITS = 10


class OneThread(ThreadPoolExecutor):
    def __init__(self, name: str) -> None:
        super().__init__(1, name)

    async def run(self, work: Callable[[*Ts], T], *arguments: *Ts) -> T:
        return await asyncio.wrap_future(self.submit(work, *arguments))


class Follower:
    """Calls `catch_up` with all worktrees whenever changes pause. It `is_behind` until a call has met the last one."""

    def __init__(self, brains: Brains, catch_up: Callable[[Sequence[Worktree]], Awaitable[None]]) -> None:
        self._brains = brains
        self._catch_up = catch_up
        self._changed = asyncio.Event()
        self.is_behind = True

    def wake(self, *_: object) -> None:
        self.is_behind = True
        self._changed.set()

    async def run(self, quiet_seconds: float) -> None:
        """Until cancelled."""
        self.wake()
        with self._brains.changed.subscribe(self.wake):
            while await self._changed.wait():
                await self._until_quiet(quiet_seconds)
                try:
                    await self._follow()
                except Exception:
                    _log.exception("Unexpected failure while indexing")

    async def _until_quiet(self, seconds: float) -> None:
        """Work on a file that is still being edited is wasted, and holds up the saves and questions that follow."""
        for _ in range(_MOST_WAITS):
            self._changed.clear()
            await asyncio.sleep(seconds)
            if not self._changed.is_set():
                break

    async def _follow(self) -> None:
        worktrees = [await self._brains.worktree(root) for root in self._brains.roots]
        if all(worktree.scanned.is_set() for worktree in worktrees):
            await self._catch_up(worktrees)
            self.is_behind = self._changed.is_set()
        else:
            self.wake()
