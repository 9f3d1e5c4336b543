"""Keeps each worktree's symbol index, and runs questions against it.

It lives on the event loop, and has one thread of its own. The background work only makes answers faster: a question
first takes in whatever has changed, and has the tables made that it needs.
"""

import asyncio
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar, TypeVarTuple

from sidecar.brains.service import Brains
from sidecar.brains.worktree import Worktree
from sidecar.store.symbol_store import SymbolStore
from sidecar.symbols.index import SymbolIndex
from sidecar.symbols.tables import Tables

_log = logging.getLogger(__name__)

T = TypeVar("T")
Ts = TypeVarTuple("Ts")

QUIET_SECONDS = 1.0
# Rests between short steps leave the interpreter to reads and saves.
_REST_SECONDS = 0.02
# Content that no worktree has any more is kept for a return to its branch, up to half as much as the rest.
_FEWEST_SPARE = 200


class Symbols:
    def __init__(self, brains: Brains, store: SymbolStore) -> None:
        self.tables = Tables(store)
        self._brains = brains
        self._store = store
        self._indexes: dict[Path, SymbolIndex] = {}
        self._thread = ThreadPoolExecutor(1, "symbols")
        self._changed = asyncio.Event()

    async def ask(self, root: Path, question: Callable[[SymbolIndex], T]) -> T:
        """Runs `question` on this feature's thread, with every edit that was made before the call."""
        index = self._index(await self._brains.current(root))

        def caught_up() -> T:
            index.review()
            while index.index_words():
                pass
            return question(index)

        return await self._run(caught_up)

    async def run(self) -> None:
        """Keeps the indexes current, until cancelled."""
        self._changed.set()
        with self._brains.changed.subscribe(lambda _root, _paths: self._changed.set()):
            while await self._changed.wait():
                await asyncio.sleep(QUIET_SECONDS)
                self._changed.clear()
                try:
                    await self._follow()
                except Exception:
                    _log.exception("Unexpected failure while indexing symbols")

    async def close(self) -> None:
        await self._run(self._store.close)
        self._thread.shutdown(wait=False)

    async def _follow(self) -> None:
        indexes = [self._index(await self._brains.worktree(root)) for root in self._brains.roots]
        self._indexes = {index.worktree.root: index for index in indexes}
        if not all(index.worktree.scanned.is_set() for index in indexes):
            self._changed.set()
            return
        for index in indexes:
            await self._run(index.review)
            while await self._run(index.index_words):
                await asyncio.sleep(_REST_SECONDS)
        for index in indexes:
            for entry in await self._run(index.without_table):
                await self._run(self.tables.make, index.worktree, entry)
                await asyncio.sleep(_REST_SECONDS)
        await self._run(self._prune)

    def _prune(self) -> None:
        used = set[int]().union(*(index.stored_ids for index in self._indexes.values()))
        spare = [number for number in self._store.newest_first() if number not in used]
        if surplus := spare[max(_FEWEST_SPARE, len(used) // 2) :]:
            self._store.remove(surplus)

    def _index(self, worktree: Worktree) -> SymbolIndex:
        known = self._indexes.get(worktree.root)
        if known is None or known.worktree is not worktree:
            self._indexes = self._indexes | {worktree.root: SymbolIndex(worktree, self.tables)}
        return self._indexes[worktree.root]

    async def _run(self, work: Callable[[*Ts], T], *arguments: *Ts) -> T:
        return await asyncio.wrap_future(self._thread.submit(work, *arguments))
