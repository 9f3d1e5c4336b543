"""Code search and the repository map, across worktrees: the one door for the MCP tools and the CLI.

It lives on the event loop. The index follows the brains in small steps in the background, and a search first takes in
whatever is left, so it never depends on that work having been done. With no change there is no work and no write.
The index and the map have a thread each, on which their callers take turns, so no number of them holds up other work.
"""

import asyncio
import logging
import os
import time
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import TypeVar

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

_WAIT_SECONDS = 10
_QUIET_SECONDS = 1.0
# Short steps with long rests leave the interpreter to reads and saves.
_STEP_SECONDS = 0.004
_REST_SECONDS = 0.02
_FOCUS_HITS = 5
# Content that no worktree has any more is kept for a return to its branch, up to half the size of the rest.
_FEWEST_SPARE_TERMS = 50_000
# Pruning goes through every document, so it waits until there is a good deal to remove.
_OVERFULL = 1.2
_REMOVALS_A_STEP = 20

T = TypeVar("T")


class Search:
    def __init__(self, brains: Brains, index: CodeIndex) -> None:
        self._brains = brains
        self._index = index
        self._corpora: dict[Path, Indexer] = {}
        self._index_thread = ThreadPoolExecutor(1, "search")
        self._map_thread = ThreadPoolExecutor(1, "map")
        self._changed = asyncio.Event()

    async def search(self, root: Path, text: str, path: str = "", limit: int = SearchCode.limit) -> Results:
        query = read_query(text)
        corpus = self._corpus(await self._brains.current(root))
        deadline = time.monotonic() + _WAIT_SECONDS
        results = await self._in_turn(
            lambda: self._search(corpus, query, _prefix(corpus.worktree, path), limit, deadline)
        )
        if results.incomplete:
            self._changed.set()
        return results

    async def map(self, root: Path, focus: str = "", max_tokens: int = MapRepository.max_tokens) -> RepoMap:
        """`focus` is a file, a folder, or anything that can be searched for."""
        worktree = await self._brains.current(root)
        around = await self._focus(worktree, focus) if focus.strip() else None
        return await self._for_map(
            lambda: draw(worktree.ledger, around, max_tokens, complete=worktree.scanned.is_set())
        )

    @property
    def problem(self) -> str | None:
        return self._index.problem

    def indexed(self, root: Path) -> int:
        """How many of the worktree's files were in the index at the last look."""
        return len(self._corpora[root].files.by_path) if root in self._corpora else 0

    async def run(self) -> None:
        """Keeps the index current, until cancelled."""
        self._changed.set()
        with self._brains.changed.subscribe(self._note_change):
            while await self._changed.wait():
                await asyncio.sleep(_QUIET_SECONDS)
                self._changed.clear()
                try:
                    await self._follow()
                except Exception:
                    _log.exception("Unexpected failure while indexing for search")

    async def close(self) -> None:
        await self._in_turn(self._index.close)
        self._index_thread.shutdown(wait=False)
        self._map_thread.shutdown(wait=False)

    def _note_change(self, _root: Path, _paths: Collection[str]) -> None:
        self._changed.set()

    async def _follow(self) -> None:
        worktrees = [await self._brains.worktree(root) for root in self._brains.roots]
        corpora = [self._corpus(worktree) for worktree in worktrees]
        self._corpora = {corpus.worktree.root: corpus for corpus in corpora}
        if not all(worktree.scanned.is_set() for worktree in worktrees):
            self._changed.set()
            return
        # The second round fills an index that turned out corrupt. A full disk waits for the next change or search.
        for _ in range(2):
            for corpus in corpora:
                await self._fill(corpus)
            if not any(corpus.is_void for corpus in corpora):
                await self._prune()
                return

    async def _fill(self, corpus: Indexer) -> None:
        await self._in_turn(corpus.review)
        while corpus.waiting and not corpus.is_void:
            await self._in_turn(lambda: corpus.advance(_STEP_SECONDS))
            await asyncio.sleep(_REST_SECONDS)

    def _corpus(self, worktree: Worktree) -> Indexer:
        known = self._corpora.get(worktree.root)
        if known is None or known.worktree is not worktree:
            self._corpora = self._corpora | {worktree.root: Indexer(worktree, self._index)}
        return self._corpora[worktree.root]

    async def _in_turn(self, work: Callable[[], T]) -> T:
        return await asyncio.wrap_future(self._index_thread.submit(work))

    async def _for_map(self, work: Callable[[], T]) -> T:
        return await asyncio.wrap_future(self._map_thread.submit(work))

    def _search(self, corpus: Indexer, query: Query, prefix: str, limit: int, deadline: float) -> Results:
        for _ in range(2):  # Corruption may show only as the index is read.
            corpus.review()
            while corpus.waiting and not corpus.is_void and time.monotonic() < deadline:
                corpus.advance(deadline - time.monotonic())
            if corpus.is_void and self._index.problem:
                corpus.review()
            hits = find(self._index, corpus, query, prefix, min(limit, MOST_HITS))
            if not corpus.is_void:
                break
        return Results(hits, self._gap_in(corpus))

    def _gap_in(self, corpus: Indexer) -> str | None:
        if corpus.waiting and self._index.problem:
            return f"{counted(corpus.waiting, 'file')} could not be indexed: {self._index.problem}"
        if corpus.waiting or corpus.is_void or not corpus.worktree.scanned.is_set():
            return "Sidecar is still indexing this repository, so some files were not searched; ask again shortly."
        return None

    async def _prune(self) -> None:
        generation = self._index.generation
        surplus = await self._in_turn(self._surplus)
        while surplus:
            await self._in_turn(partial(self._remove, surplus[-_REMOVALS_A_STEP:], generation))
            del surplus[-_REMOVALS_A_STEP:]
            await asyncio.sleep(_REST_SECONDS)

    def _surplus(self) -> list[CodeDocument]:
        """The documents that no file uses and that there is no room for, newest first."""
        files = [corpus.files for corpus in self._corpora.values()]
        used = max((each.content_length + each.prose_length for each in files), default=0)
        room = max(_FEWEST_SPARE_TERMS, used // 2)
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
        return not any(corpus.files.uses(document) for corpus in self._corpora.values())

    async def _focus(self, worktree: Worktree, given: str) -> Focus:
        label = one_line(given)
        if files := await self._for_map(partial(_files_at, worktree, label)):
            return Focus(label, files, {})
        hits = (await self.search(worktree.root, label, limit=_FOCUS_HITS)).hits
        if not hits:
            raise NotFound(f"Nothing matches `{clip(label, 200)}`; give a file, a folder or a symbol as the focus.")
        return Focus(label, [hit.path for hit in hits], {hit.path: hit.symbol for hit in hits})


def _files_at(worktree: Worktree, given: str) -> list[str]:
    """The source files at or below a path; none if `given` is no path."""
    if not given or not os.path.lexists(lookup.resolve(worktree.root, given)):
        return []
    path = lookup.relative_path(worktree.root, given)
    return [entry.path for entry in worktree.ledger.entries() if not path or f"{entry.path}/".startswith(f"{path}/")]


def _prefix(worktree: Worktree, given: str) -> str:
    """What the paths of hits must start with. A folder's name stands for that folder alone."""
    path = lookup.relative_path(worktree.root, given) if given.strip() else ""
    prefix = f"{path}/" if path and os.path.isdir(worktree.root / path) else path
    paths = (entry.path for entry in worktree.ledger.entries())
    if prefix and worktree.scanned.is_set() and not any(each.startswith(prefix) for each in paths):
        raise NotFound(f"No source file's path starts with {prefix}; give one relative to {worktree.root}, or none.")
    return prefix
