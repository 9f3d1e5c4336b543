"""Carries out `search_code` and `repo_map`, across worktrees.

It lives on the event loop. The index follows the brains in small steps in the background, and a search first takes in
whatever is left, so it never depends on that work having been done. With no change there is no work and no write.
The index, the map and the history have a thread each, so they need no lock and no caller holds up other work.
"""

import asyncio
import os
import time
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from sidecar.access.permissions import Access
from sidecar.api.actors import Permission
from sidecar.api.operation import Call, handler
from sidecar.api.search import MOST_HITS, MapRepository, RepoMap, Results, SearchCode
from sidecar.brains import lookup
from sidecar.brains.follower import REST_SECONDS, Follower, OneThread
from sidecar.brains.service import Brains
from sidecar.brains.worktree import Worktree
from sidecar.errors import NotFound
from sidecar.search.finder import find
from sidecar.search.history import HistoryReader
from sidecar.search.hits import Matches, TableOf
from sidecar.search.indexer import Indexer
from sidecar.search.query import Query, read_query
from sidecar.search.repo_map import Focus, draw
from sidecar.secrets.mask import mask
from sidecar.store.code_index import CodeDocument, CodeIndex, Corpus
from sidecar.text import clip, counted, one_line

# How long a search waits for the index, and how long after a change the index is brought up to date.
WAIT_SECONDS = 10
QUIET_SECONDS = 1.0
# Docs that were not asked for, and the history, add little to an answer, so they hold it up for less.
_SIDE_WAIT_SECONDS = 2
_STEP_SECONDS = 0.004
_FOCUS_HITS = 5
# Content that no worktree has any more is kept for a return to its branch, up to half the size of the rest.
FEWEST_SPARE_TERMS = 50_000
# Pruning goes through every document, so it waits until there is a good deal to remove.
_OVERFULL = 1.2
_REMOVALS_A_STEP = 20


class _Followed:
    """What search keeps of one worktree. `reading` is the latest look at its history, which is awaited until `due`."""

    def __init__(self, worktree: Worktree, index: CodeIndex) -> None:
        self.worktree = worktree
        self.code = Indexer(worktree, index, Corpus.CODE)
        self.docs = Indexer(worktree, index, Corpus.DOCS)
        self.commits = HistoryReader(worktree.tree)
        self.reading: asyncio.Future[None] | None = None
        self.due = 0.0

    @property
    def indexers(self) -> tuple[Indexer, Indexer]:
        return self.code, self.docs


class Search:
    def __init__(self, brains: Brains, index: CodeIndex, access: Access, table_of: TableOf) -> None:
        self._table_of = table_of
        self._brains = brains
        self._access = access
        self._index = index
        self._followed: dict[Path, _Followed] = {}
        self._index_thread = OneThread("search")
        self._map_thread = OneThread("map")
        self._history_thread = OneThread("history")
        self._follower = Follower(brains, self._follow)

    @handler
    async def search(self, call: Call, asked: SearchCode) -> Results:
        there = self._brains.whereabouts.follow(call, asked.path)
        results = await self._results(there.call, replace(asked, path=there.given))
        return replace(results, root=str(there.call.root)) if there.notice else results

    async def _results(self, call: Call, asked: SearchCode) -> Results:
        query = read_query(asked.query)
        followed = self._follow_worktree(await self._brains.current(call.root))
        await self._read_history(followed)
        with_docs = self._access.allows(call.actor, Permission.SOURCE)
        deadline = time.monotonic() + WAIT_SECONDS
        results = await self._index_thread.run(self._search, followed, query, asked, with_docs, deadline)
        if results.incomplete:
            self._follower.wake()
        if results.hits:
            return results
        unsearched = [] if with_docs else ["Docs were not searched, since that takes the grant --source."]
        if mask(asked.query).values:
            unsearched.append("Secrets in sources are masked, and cannot be found.")
        return replace(results, note=" ".join(filter(None, [results.note, *unsearched])) or None)

    @handler
    async def map(self, call: Call, asked: MapRepository) -> RepoMap:
        there = self._brains.whereabouts.follow(call, asked.focus)
        worktree = await self._brains.current(there.call.root)
        has_focus = there.given.strip() and not there.is_whole
        focus = await self._focus(there.call, worktree, one_line(there.given)) if has_focus else None
        drawn = await self._map_thread.run(draw, worktree, focus, asked.max_tokens)
        return replace(drawn, text=there.noted(drawn.text))

    @property
    def problem(self) -> str | None:
        return self._index.problem

    def indexed(self, root: Path) -> int:
        """How many of the worktree's source files were in the index at the last look."""
        return len(self._followed[root].code.files.by_path) if root in self._followed else 0

    async def run(self) -> None:
        """Keeps the index current, until cancelled."""
        await self._follower.run(QUIET_SECONDS)

    async def close(self) -> None:
        self._index_thread.shutdown(wait=False, cancel_futures=True)
        self._map_thread.shutdown(wait=False)
        self._history_thread.shutdown(wait=False, cancel_futures=True)

    async def _follow(self, worktrees: Sequence[Worktree]) -> None:
        self._followed = {worktree.root: self._follow_worktree(worktree) for worktree in worktrees}
        followed = list(self._followed.values())
        indexers = [*(each.code for each in followed), *(each.docs for each in followed)]
        # The second round fills an index that turned out corrupt. A full disk waits for the next change or search.
        for _ in range(2):
            for indexer in indexers:
                await self._fill(indexer)
            if not any(indexer.is_void for indexer in indexers):
                for each in followed:
                    await self._read_history(each)
                await self._prune()
                return

    async def _fill(self, indexer: Indexer) -> None:
        await self._index_thread.run(indexer.review)
        while indexer.waiting and not indexer.is_void:
            await self._index_thread.run(indexer.advance, _STEP_SECONDS)
            await asyncio.sleep(REST_SECONDS)

    def _follow_worktree(self, worktree: Worktree) -> _Followed:
        known = self._followed.get(worktree.root)
        if known is None or known.worktree is not worktree:
            self._followed = self._followed | {worktree.root: _Followed(worktree, self._index)}
        return self._followed[worktree.root]

    async def _read_history(self, followed: _Followed) -> None:
        """If git is slow, searches go by the history that was read before."""
        if followed.reading is None or followed.reading.done():
            followed.reading = asyncio.wrap_future(self._history_thread.submit(followed.commits.refresh))
            followed.due = time.monotonic() + _SIDE_WAIT_SECONDS
        await asyncio.wait([followed.reading], timeout=max(0, followed.due - time.monotonic()))

    def _search(
        self, followed: _Followed, query: Query, asked: SearchCode, with_docs: bool, deadline: float
    ) -> Results:
        prefix = _prefix(followed.worktree, asked.path)
        for _ in range(2):  # Corruption may show only as the index is read.
            _catch_up(followed.code, deadline)
            soon = min(deadline, time.monotonic() + _SIDE_WAIT_SECONDS)
            _catch_up(followed.docs, deadline if query.wants_docs or prefix else soon)
            for indexer in followed.indexers:
                if indexer.is_void and self._index.problem:
                    indexer.review()
            shown_docs = followed.docs if with_docs else Indexer(followed.worktree, self._index, Corpus.DOCS)
            code, docs = (Matches(indexer, query, prefix, self._table_of) for indexer in (followed.code, shown_docs))
            results = find(code, docs, followed.commits.history, min(asked.limit, MOST_HITS))
            if not any(indexer.is_void for indexer in followed.indexers):
                break
        unseen = None if results.hits else lookup.unseen(followed.worktree, prefix)
        note = " ".join(filter(None, [results.note, unseen])) or None
        return replace(results, incomplete=self._gap_in(followed), note=note)

    def _gap_in(self, followed: _Followed) -> str | None:
        waiting = followed.code.waiting + followed.docs.waiting
        if waiting and self._index.problem:
            return f"{counted(waiting, 'file')} could not be indexed: {self._index.problem}"
        if followed.code.waiting or followed.code.is_void or not followed.worktree.scanned.is_set():
            return "Sidecar is still indexing this repository, so some files were not searched; ask again shortly."
        if waiting:
            return f"Sidecar is still indexing {counted(waiting, 'doc')}; every source file was searched."
        return None

    async def _prune(self) -> None:
        generation = self._index.generation
        surplus = await self._index_thread.run(self._surplus)
        while surplus:
            await self._index_thread.run(self._remove, surplus[-_REMOVALS_A_STEP:], generation)
            del surplus[-_REMOVALS_A_STEP:]
            await asyncio.sleep(REST_SECONDS)

    def _surplus(self) -> list[CodeDocument]:
        """The documents that no file uses and that there is no room for, newest first."""
        files = [(each.code.files, each.docs.files) for each in self._followed.values()]
        used = max((code.content_length + code.prose_length + docs.content_length for code, docs in files), default=0)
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
        return not any(indexer.files.uses(document) for each in self._followed.values() for indexer in each.indexers)

    async def _focus(self, call: Call, worktree: Worktree, label: str) -> Focus:
        if files := await self._map_thread.run(_files_at, worktree, label):
            return Focus(label, files, {})
        results = await self.search(call, SearchCode(query=label, limit=_FOCUS_HITS))
        hits = [hit for hit in results.hits if worktree.entry(hit.path)]
        if not hits:
            advice = f"give a source file, a folder or a symbol as the focus. {results.note or ''}"
            raise NotFound(f"Nothing matches `{clip(label, 200)}`; {advice.strip()}")
        return Focus(label, [hit.path for hit in hits], {hit.path: hit.symbol for hit in hits})


def _catch_up(indexer: Indexer, deadline: float) -> None:
    indexer.review()
    while indexer.waiting and not indexer.is_void and time.monotonic() < deadline:
        indexer.advance(deadline - time.monotonic())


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
    if not prefix or not worktree.scanned.is_set() or worktree.entries(prefix):
        return prefix
    if not any(doc.path.startswith(prefix) for doc in worktree.docs()):
        raise NotFound(f"No source file or doc starts with {prefix}; give a path relative to {worktree.root}, or none.")
    return prefix
