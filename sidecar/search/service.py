"""Carries out `search_code` and `repo_map`, across worktrees.

It lives on the event loop. The index follows the brains in small steps in the background, and a search first takes in
whatever is left, so it never depends on that work having been done. With no change there is no work and no write.
The index and the map have a thread each, so that they need no lock and no number of callers holds up other work.
"""

import asyncio
import logging
import os
import time
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar, TypeVarTuple

from sidecar.api.operation import Call, handler
from sidecar.api.search import MOST_HITS, MapRepository, RepoMap, Results, SearchCode
from sidecar.brains import lookup
from sidecar.brains.service import Brains
from sidecar.brains.worktree import Worktree
from sidecar.errors import NotFound
from sidecar.search.hits import find
from sidecar.search.indexer import Indexer
from sidecar.search.query import Query, read_query
from sidecar.search.repo_map import Focus, draw
from sidecar.store.code_index import CodeDocument, CodeIndex
from sidecar.text import clip, counted, one_line

_log = logging.getLogger(__name__)

# How long a search waits for the index, and how long after a change the index is brought up to date.
WAIT_SECONDS = 10
QUIET_SECONDS = 1.0
# Short steps with long rests leave the interpreter to reads and saves.
_STEP_SECONDS = 0.004
_REST_SECONDS = 0.02
_FOCUS_HITS = 5
# Content that no worktree has any more is kept for a return to its branch, up to half the size of the rest.
FEWEST_SPARE_TERMS = 50_000
# Pruning goes through every document, so it waits until there is a good deal to remove.
_OVERFULL = 1.2
_REMOVALS_A_STEP = 20

T = TypeVar("T")
Ts = TypeVarTuple("Ts")


class Search:
    def __init__(self, brains: Brains, index: CodeIndex) -> None:
        self._brains = brains
        self._index = index
        self._indexers: dict[Path, Indexer] = {}
        self._index_thread = ThreadPoolExecutor(1, "search")
        self._map_thread = ThreadPoolExecutor(1, "map")
        self._changed = asyncio.Event()

    @handler
    async def search(self, call: Call, asked: SearchCode) -> Results:
        query = read_query(asked.query)
        indexer = self._indexer(await self._brains.current(call.root))
        results = await _run(self._index_thread, self._search, indexer, query, asked, time.monotonic() + WAIT_SECONDS)
        if results.incomplete:
            self._changed.set()
        return results

    @handler
    async def map(self, call: Call, asked: MapRepository) -> RepoMap:
        worktree = await self._brains.current(call.root)
        focus = await self._focus(call, worktree, one_line(asked.focus)) if asked.focus.strip() else None
        return await _run(self._map_thread, draw, worktree, focus, asked.max_tokens)

    @property
    def problem(self) -> str | None:
        return self._index.problem

    def indexed(self, root: Path) -> int:
        """How many of the worktree's files were in the index at the last look."""
        return len(self._indexers[root].files.by_path) if root in self._indexers else 0

    async def run(self) -> None:
        """Keeps the index current, until cancelled."""
        self._changed.set()
        with self._brains.changed.subscribe(lambda _root, _paths: self._changed.set()):
            while await self._changed.wait():
                await asyncio.sleep(QUIET_SECONDS)
                self._changed.clear()
                try:
                    await self._follow()
                except Exception:
                    _log.exception("Unexpected failure while indexing for search")

    async def close(self) -> None:
        await _run(self._index_thread, self._index.close)
        self._index_thread.shutdown(wait=False)
        self._map_thread.shutdown(wait=False)

    async def _follow(self) -> None:
        worktrees = [await self._brains.worktree(root) for root in self._brains.roots]
        indexers = [self._indexer(worktree) for worktree in worktrees]
        self._indexers = {indexer.worktree.root: indexer for indexer in indexers}
        if not all(worktree.scanned.is_set() for worktree in worktrees):
            self._changed.set()
            return
        # The second round fills an index that turned out corrupt. A full disk waits for the next change or search.
        for _ in range(2):
            for indexer in indexers:
                await self._fill(indexer)
            if not any(indexer.is_void for indexer in indexers):
                await self._prune()
                return

    async def _fill(self, indexer: Indexer) -> None:
        await _run(self._index_thread, indexer.review)
        while indexer.waiting and not indexer.is_void:
            await _run(self._index_thread, indexer.advance, _STEP_SECONDS)
            await asyncio.sleep(_REST_SECONDS)

    def _indexer(self, worktree: Worktree) -> Indexer:
        known = self._indexers.get(worktree.root)
        if known is None or known.worktree is not worktree:
            self._indexers = self._indexers | {worktree.root: Indexer(worktree, self._index)}
        return self._indexers[worktree.root]

    def _search(self, indexer: Indexer, query: Query, asked: SearchCode, deadline: float) -> Results:
        prefix = _prefix(indexer.worktree, asked.path)
        for _ in range(2):  # Corruption may show only as the index is read.
            indexer.review()
            while indexer.waiting and not indexer.is_void and time.monotonic() < deadline:
                indexer.advance(deadline - time.monotonic())
            if indexer.is_void and self._index.problem:
                indexer.review()
            hits = find(self._index, indexer, query, prefix, min(asked.limit, MOST_HITS))
            if not indexer.is_void:
                break
        return Results(hits, self._gap_in(indexer))

    def _gap_in(self, indexer: Indexer) -> str | None:
        if indexer.waiting and self._index.problem:
            return f"{counted(indexer.waiting, 'file')} could not be indexed: {self._index.problem}"
        if indexer.waiting or indexer.is_void or not indexer.worktree.scanned.is_set():
            return "Sidecar is still indexing this repository, so some files were not searched; ask again shortly."
        return None

    async def _prune(self) -> None:
        generation = self._index.generation
        surplus = await _run(self._index_thread, self._surplus)
        while surplus:
            await _run(self._index_thread, self._remove, surplus[-_REMOVALS_A_STEP:], generation)
            del surplus[-_REMOVALS_A_STEP:]
            await asyncio.sleep(_REST_SECONDS)

    def _surplus(self) -> list[CodeDocument]:
        """The documents that no file uses and that there is no room for, newest first."""
        files = [indexer.files for indexer in self._indexers.values()]
        used = max((each.content_length + each.prose_length for each in files), default=0)
        room = max(FEWEST_SPARE_TERMS, used // 2)
        if self._index.length() - used <= room * _OVERFULL:
            return []
        surplus = []
        for document in filter(self._is_spare, self._index.newest_first()):
            room -= document.length
            if room < 0:
                surplus.append(document)
        return surplus

    def _remove(self, documents: Collection[CodeDocument], generation: int) -> None:
        if generation == self._index.generation:
            self._index.remove(list(filter(self._is_spare, documents)))

    def _is_spare(self, document: CodeDocument) -> bool:
        return not any(indexer.files.uses(document) for indexer in self._indexers.values())

    async def _focus(self, call: Call, worktree: Worktree, label: str) -> Focus:
        if files := await _run(self._map_thread, _files_at, worktree, label):
            return Focus(label, files, {})
        hits = (await self.search(call, SearchCode(query=label, limit=_FOCUS_HITS))).hits
        if not hits:
            raise NotFound(f"Nothing matches `{clip(label, 200)}`; give a file, a folder or a symbol as the focus.")
        return Focus(label, [hit.path for hit in hits], {hit.path: hit.symbol for hit in hits})


async def _run(thread: ThreadPoolExecutor, work: Callable[[*Ts], T], *arguments: *Ts) -> T:
    return await asyncio.wrap_future(thread.submit(work, *arguments))


def _files_at(worktree: Worktree, given: str) -> list[str]:
    """The source files at or below a path; none if `given` is no path."""
    if not given or not os.path.lexists(lookup.resolve(worktree.root, given)):
        return []
    path = lookup.relative_path(worktree.root, given)
    return [entry.path for entry in worktree.entries() if not path or f"{entry.path}/".startswith(f"{path}/")]


def _prefix(worktree: Worktree, given: str) -> str:
    """What the paths of hits must start with. A folder's name stands for that folder alone."""
    path = lookup.relative_path(worktree.root, given) if given.strip() else ""
    prefix = f"{path}/" if path and os.path.isdir(worktree.root / path) else path
    if prefix and worktree.scanned.is_set() and not worktree.entries(prefix):
        raise NotFound(f"No source file's path starts with {prefix}; give one relative to {worktree.root}, or none.")
    return prefix
