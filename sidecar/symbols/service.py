"""Keeps each worktree's symbol index, and runs questions against it.

It lives on the event loop, and has one thread of its own. The background work only makes answers faster: a question
first takes in whatever has changed, and has the tables made that it needs.
"""

import asyncio
import logging
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar, TypeVarTuple

from sidecar.brains.index.entry import Entry
from sidecar.brains.service import Brains
from sidecar.brains.worktree import Worktree
from sidecar.store.symbol_store import SymbolStore
from sidecar.symbols.bulk import bulk_parser
from sidecar.symbols.index import SymbolIndex
from sidecar.symbols.tables import Tables, key_of, source_of

_log = logging.getLogger(__name__)

T = TypeVar("T")
Ts = TypeVarTuple("Ts")

QUIET_SECONDS = 1.0
_MOST_WAITS = 10
# Rests between short steps leave the interpreter to reads and saves.
_REST_SECONDS = 0.02
# Content that no worktree has any more is kept for a return to its branch, up to half as much as the rest.
FEWEST_SPARE = 200
# Starting a process costs about as much as this many files' tables.
_MOST_WITHOUT_A_CHILD = 30


class Symbols:
    def __init__(self, brains: Brains, store: SymbolStore) -> None:
        self.tables = Tables(store)
        self._brains = brains
        self._store = store
        self._indexes: dict[Path, SymbolIndex] = {}
        self._thread = ThreadPoolExecutor(1, "symbols")
        self._changed = asyncio.Event()
        self.is_behind = True

    @property
    def problem(self) -> str | None:
        return self._store.problem

    async def ask(self, root: Path, question: Callable[[SymbolIndex], T]) -> T:
        """Runs `question` on this feature's thread, with every edit that was made before the call."""
        index = self._index(await self._brains.current(root))

        def caught_up() -> T:
            index.review()
            while index.index_words():
                pass
            try:
                return question(index)
            finally:
                index.end_question()

        return await self._run(caught_up)

    async def run(self) -> None:
        """Keeps the indexes current, until cancelled."""
        self._changed.set()
        with self._brains.changed.subscribe(self._note_change):
            while await self._changed.wait():
                await self._until_quiet()
                try:
                    await self._follow()
                except Exception:
                    _log.exception("Unexpected failure while indexing symbols")

    async def close(self) -> None:
        await self._run(self._store.close)
        self._thread.shutdown(wait=False)

    async def _until_quiet(self) -> None:
        """Work on a file that is still being edited is wasted, and holds up the saves and questions that follow."""
        for _ in range(_MOST_WAITS):
            self._changed.clear()
            await asyncio.sleep(QUIET_SECONDS)
            if not self._changed.is_set():
                break

    def _note_change(self, _root: Path, _paths: Collection[str]) -> None:
        self.is_behind = True
        self._changed.set()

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
            waiting = await self._run(index.without_table)
            while len(waiting) > _MOST_WITHOUT_A_CHILD:
                await self._make_in_bulk(index.worktree, waiting)
            for entry in waiting:
                await self._run(self.tables.make, index.worktree, entry)
                await asyncio.sleep(_REST_SECONDS)
        await self._run(self._prune)
        self.is_behind = self._changed.is_set()

    async def _make_in_bulk(self, worktree: Worktree, waiting: list[Entry]) -> None:
        """Takes entries off `waiting`. If the child ends, the file that it had is left until a question needs it."""

        def text_if_needed(entry: Entry) -> str | None:
            source = None if self._store.definitions(key_of(entry)) else source_of(worktree, entry)
            return source.text if source else None

        async with bulk_parser() as parser:
            while waiting:
                entry = waiting.pop()
                if (text := await self._run(text_if_needed, entry)) is None:
                    continue
                try:
                    made = await parser.table_of(entry.path, text)
                except ConnectionError as error:
                    _log.warning("Symbols are not made ahead for %s: %s", entry.path, error)
                    await asyncio.sleep(QUIET_SECONDS)
                    return
                await self._run(self._store.add_table, key_of(entry), None, *made)

    def _prune(self) -> None:
        used = set[int]().union(*(index.stored_ids for index in self._indexes.values()))
        spare = [number for number in self._store.newest_first() if number not in used]
        if surplus := spare[max(FEWEST_SPARE, len(used) // 2) :]:
            self._store.remove(surplus)

    def _index(self, worktree: Worktree) -> SymbolIndex:
        known = self._indexes.get(worktree.root)
        if known is None or known.worktree is not worktree:
            self._indexes = self._indexes | {worktree.root: SymbolIndex(worktree, self.tables)}
        return self._indexes[worktree.root]

    async def _run(self, work: Callable[[*Ts], T], *arguments: *Ts) -> T:
        return await asyncio.wrap_future(self._thread.submit(work, *arguments))
