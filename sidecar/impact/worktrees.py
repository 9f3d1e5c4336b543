"""Reads any worktree of the repository, and holds a change up against the others. Use it on the event loop."""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

from sidecar.api.impact_values import Collision
from sidecar.brains.index.path_rules import PathRules
from sidecar.config.settings import Settings
from sidecar.executors import Executor
from sidecar.git.changes import Head, head_commit, heads
from sidecar.git.repositories import Repository
from sidecar.impact.changes import Changes
from sidecar.impact.collisions import OtherWorktrees, needs_of
from sidecar.impact.files import FileReader
from sidecar.impact.versions import Versions
from sidecar.symbols.index import SymbolIndex
from sidecar.symbols.service import Symbols
from sidecar.syntax.registry import meanings_in
from sidecar.system.paths import ignores_case


@dataclass(frozen=True)
class Heads:
    """The worktrees of the repository that stands at `folder` of the tree."""

    own: Head
    others: Sequence[Head]
    folder: str


def heads_of(repository: Repository) -> Heads:
    """Blocks."""
    root = repository.root
    found = heads(root)
    own = next((head for head in found if head.root == root), None) or Head(root, head_commit(root), None)
    return Heads(own, [head for head in found if head is not own], repository.folder)


class Worktrees:
    def __init__(self, symbols: Symbols, settings: Callable[[], Settings]) -> None:
        self._symbols = symbols
        self._settings = settings
        self._versions = Versions(symbols.tables.store)
        self._others = OtherWorktrees()
        self._rules = lru_cache(maxsize=2)(PathRules)

    def reader(self, root: Path, folder: str = "") -> FileReader:
        settings = self._settings()
        rules = self._rules(settings.brains, any_case=ignores_case(root))
        return FileReader(root, settings, rules, self._versions, folder)

    async def collisions(self, root: Path, around: Iterable[Heads], ours: Changes) -> tuple[list[Collision], list[str]]:
        """The collisions, and a sentence for each worktree that could not be compared in full."""
        pairs = [
            (each.own, other, partial(self.reader, folder=each.folder)) for each in around for other in each.others
        ]
        if not pairs or not ours.pairs:
            return [], []
        needs = await self._symbols.ask(root, lambda index: needs_of(meanings_in(index), ours))
        meetings = await asyncio.gather(*(Executor.IMPACT.run(self._others.meet, *each, ours, needs) for each in pairs))
        found = [collision for meeting in meetings for collision in meeting.collisions]

        def broken_there(index: SymbolIndex) -> list[Collision]:
            return [collision for meeting in meetings for collision in meeting.broken_there(index, ours)]

        if any(meeting.at_risk for meeting in meetings):
            found += await self._symbols.ask(root, broken_there)
        gaps = [
            f"The worktree {each.head.root.name} was not compared in full: {each.problem}"
            for each in meetings
            if each.problem
        ]
        return sorted(found, key=lambda each: each.still_fits), gaps
