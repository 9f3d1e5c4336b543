"""Keeps each worktree's symbol index, and runs questions against it.

It lives on the event loop, and has one thread of its own. The background work only makes answers faster: a question
first takes in whatever has changed, and has the tables made that it needs.
"""

import asyncio
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from sidecar.brains.follower import REST_SECONDS, Follower, OneThread
from sidecar.brains.service import Brains
from sidecar.brains.worktree import Worktree
from sidecar.store.symbol_store import SymbolStore
from sidecar.symbols.bulk import TablesAhead
from sidecar.symbols.index import SymbolIndex
from sidecar.symbols.tables import Tables
from sidecar.system.memory import give_back_free_memory

T = TypeVar("T")

QUIET_SECONDS = 1.0
# Content that no worktree has any more is kept for a return to its branch, up to half as much as the rest.
FEWEST_SPARE = 200
# One that takes longer has used megabytes, which the allocator would keep.
_LARGE_QUESTION_SECONDS = 0.1


class Symbols:
    def __init__(self, brains: Brains, store: SymbolStore) -> None:
        self.tables = Tables(store)
        self._ahead = TablesAhead(self.tables)
        self._brains = brains
        self._store = store
        self._indexes: dict[Path, SymbolIndex] = {}
        self._thread = OneThread("symbols")
        self._follower = Follower(brains, self._follow)

    @property
    def problem(self) -> str | None:
        return self._store.problem

    @property
    def is_behind(self) -> bool:
        return self._follower.is_behind

    async def ask(self, root: Path, question: Callable[[SymbolIndex], T]) -> T:
        """Runs `question` on this feature's thread, with every edit that was made before the call."""
        index = self._index(await self._brains.current(root))

        def caught_up() -> T:
            started = time.thread_time()
            index.begin_question()
            try:
                return question(index)
            finally:
                index.end_question()
                if time.thread_time() - started > _LARGE_QUESTION_SECONDS:
                    self._thread.submit(give_back_free_memory)

        return await self._thread.run(caught_up)

    async def run(self) -> None:
        """Keeps the indexes current, until cancelled."""
        await self._follower.run(QUIET_SECONDS)

    async def close(self) -> None:
        await self._thread.run(self._ahead.close)
        self._thread.shutdown(wait=False)

    async def _follow(self, worktrees: Sequence[Worktree]) -> None:
        indexes = [self._index(worktree) for worktree in worktrees]
        self._indexes = {index.worktree.root: index for index in indexes}
        for index in indexes:
            await self._thread.run(index.review)
            while await self._thread.run(index.index_words):
                await asyncio.sleep(REST_SECONDS)
        for index in indexes:
            await asyncio.wrap_future(await self._thread.run(index.make_tables))
        await self._thread.run(self._prune)

    def _prune(self) -> None:
        used = set[int]().union(*(index.stored_ids for index in self._indexes.values()))
        spare = [number for number in self._store.newest_first() if number not in used]
        if surplus := spare[max(FEWEST_SPARE, len(used) // 2) :]:
            self._store.remove(surplus)

    def _index(self, worktree: Worktree) -> SymbolIndex:
        known = self._indexes.get(worktree.root)
        if known is None or known.worktree is not worktree:
            self._indexes = self._indexes | {worktree.root: SymbolIndex(worktree, self.tables, self._ahead)}
        return self._indexes[worktree.root]
