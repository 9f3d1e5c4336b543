"""Gets prose for one file: from the cache if this content was ever described, else from the model.

Prose is stored under the content that the model read, and shown as fresh only on an entry with those very bytes.
"""

import asyncio
from contextlib import suppress
from enum import Enum, auto
from functools import partial
from pathlib import Path

from sidecar.brains.index.build_entry import with_prose
from sidecar.brains.index.cache import Edition, EntryCache
from sidecar.brains.index.entry import Recipe
from sidecar.brains.index.read_source import Skip
from sidecar.brains.prose.generate import ProseDraft, ProseGenerator, prompts_version
from sidecar.brains.prose.neighbours import Neighbours
from sidecar.brains.prose.pace import Pace
from sidecar.brains.prose.project_context import context_for_brains
from sidecar.brains.prose.text import Vocabulary
from sidecar.brains.worktree import Worktree
from sidecar.executors import Executor
from sidecar.model.service import Model
from sidecar.model.values import CallPriority
from sidecar.syntax.shape import read_shape


class ProseOutcome(Enum):
    WRITTEN = auto()
    REUSED = auto()
    OUTDATED = auto()


def read_draft(worktree: Worktree, path: str) -> ProseDraft | None:
    """The file as it is now, or None if it is no source any more. Its entry is brought up to date too."""
    source = worktree.read_for_model(path)
    with suppress(Skip):
        if source is not None:
            text = source.text
            return ProseDraft(path, source.digest, text, read_shape(path, text), Vocabulary(path, text))
    return None


class ProseSupplier:
    """Gets a file its prose, and counts the model's calls. For use on the event loop."""

    def __init__(self, model: Model, cache: EntryCache, main: Path) -> None:
        self._model = model
        self._cache = cache
        self._main = main
        self._in_hand: dict[str, asyncio.Event] = {}
        self.calls = 0
        self.reuses = 0
        self.pace = Pace()

    async def write(
        self, worktree: Worktree, draft: ProseDraft, priority: CallPriority, *, force: bool
    ) -> ProseOutcome:
        """Raises `CannotDescribe`, or the model's own errors."""
        fingerprint = draft.shape.fingerprint
        # Of two copies of one content the second waits, and finds the first one's prose. A caller never waits.
        while priority is not CallPriority.CALLER and fingerprint in self._in_hand:
            await self._in_hand[fingerprint].wait()
        finished = self._in_hand.setdefault(fingerprint, asyncio.Event())
        try:
            neighbours = await Executor.PROSE.run(Neighbours, worktree.root / draft.path)
            async with neighbours.turn(fingerprint, waits=priority is not CallPriority.CALLER):
                edition, outcome = await self._edition(worktree, draft, neighbours, priority, force)
                # A finished answer is kept even if the file has moved on, since an undo may bring it back.
                is_attached = await asyncio.shield(Executor.PROSE.run(self._keep, worktree, draft, edition))
        finally:
            self._in_hand.pop(fingerprint, None)
            finished.set()
        return outcome if is_attached else ProseOutcome.OUTDATED

    async def _edition(
        self, worktree: Worktree, draft: ProseDraft, neighbours: Neighbours, priority: CallPriority, force: bool
    ) -> tuple[Edition, ProseOutcome]:
        choice = await self._model.choice()
        recipe = Recipe(choice.name, prompts_version())
        stored, earlier, context = await Executor.PROSE.run(self._look_up, worktree, draft)
        lent = await Executor.PROSE.run(lambda: self._cache.in_indexes(neighbours.indexes(), draft.shape.fingerprint))
        stored = min(filter(None, [stored, *lent]), key=lambda each: recipe.would_change(each.prose), default=None)
        is_refresh = earlier is not None and earlier.prose.fingerprint == draft.shape.fingerprint
        if stored is not None and not force and not (is_refresh and recipe.would_change(stored.prose)):
            self.reuses += 1
            return stored, ProseOutcome.REUSED
        if earlier is not None and (force or earlier.prose.foreign or recipe.would_change(earlier.prose)):
            earlier = None
        generator = ProseGenerator(draft, context, self._model, priority, self.pace)
        try:
            return await generator.write(earlier), ProseOutcome.WRITTEN
        finally:
            self.calls += len(generator.replies)

    def _look_up(self, worktree: Worktree, draft: ProseDraft) -> tuple[Edition | None, Edition | None, str]:
        """The edition for this content, the one that the file shows now, and the project's context."""
        entry = worktree.entry(draft.path)
        shown = self._cache.by_fingerprint(entry.prose.fingerprint) if entry and entry.prose else None
        return self._cache.by_fingerprint(draft.shape.fingerprint), shown, context_for_brains(self._main)

    def _keep(self, worktree: Worktree, draft: ProseDraft, edition: Edition) -> bool:
        self._cache.save(draft.digest, edition)
        worktree.refresh([draft.path])
        is_attached = worktree.index.amend(draft.path, draft.digest, partial(with_prose, prose=edition.prose))
        worktree.write_queue.flush()
        return is_attached
