"""The brains of one repository, across its worktrees: the one door for the MCP tools and the CLI.

It lives on the event loop and sends everything that touches the disk to a thread. No read waits for the model,
and scans stand aside while a brain is read.
"""

import asyncio
import os
import threading
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from sidecar.brains import lookup
from sidecar.brains.files.packagers import git_hints, packager_hints
from sidecar.brains.index.cache import EntryCache
from sidecar.brains.index.entries import Brain
from sidecar.brains.lookup import Listing
from sidecar.brains.prose.project_context import read_context, write_context
from sidecar.brains.prose.reuse import ProseSupplier
from sidecar.brains.prose.scan import OnProgress, Scan, ScanReport, run_scan
from sidecar.brains.prose.scheduler import Scheduler
from sidecar.brains.status import BrainsReport, report_on, unused_settings
from sidecar.brains.watch.loop import WatchLoop
from sidecar.brains.worktree import Worktree
from sidecar.client.location import Location, locate
from sidecar.config.settings import Settings
from sidecar.context.brain_text import Found
from sidecar.errors import DaemonUnavailable, InvalidRequest, NotFound, SidecarError
from sidecar.executors import Executor
from sidecar.model.service import Model
from sidecar.signals import Signal
from sidecar.store.brain_index import Index

# How long an answer waits for the first scan: one that draws on all files, and one about a single path.
_FIRST_SCAN_SECONDS = 20
_LOOK_UP_SECONDS = 1


class Brains:
    """A `root` argument is the root of the caller's worktree, which is served from its first use on."""

    def __init__(self, location: Location, settings: Settings, index: Index, model: Model) -> None:
        self._location = location
        self._settings = settings
        self._model = model
        self._archive = EntryCache(index)
        self._writer = ProseSupplier(model, self._archive, location.main)
        self._scheduler = Scheduler(model, self._writer)
        self._loop = asyncio.get_running_loop()
        self._keepers: dict[Path, WatchLoop] = {}
        self._starting: set[asyncio.Task[None]] = set()
        self._is_closed = False
        self._opening = asyncio.Lock()
        self._first_look_ups: dict[Path, float] = {}
        self._may_scan = threading.Event()
        self._may_scan.set()
        self.changed: Signal[Path, Collection[str]] = Signal()
        self.is_set_up = False

    @property
    def roots(self) -> list[Path]:
        return list(self._keepers)

    async def run(self) -> None:
        """Serves the worktrees of the last run again and writes prose, until cancelled."""
        index = self._archive.index
        try:
            await self.worktree(self._location.worktree)
            for root in await Executor.BRAINS.run(index.worktrees):
                try:
                    await self.worktree(Path(root))
                except SidecarError:
                    await Executor.BRAINS.run(index.remove_worktree, root)
            await self._scheduler.run()
        finally:
            async with self._opening:
                self._is_closed = True
            for keeper in list(self._keepers.values()):
                await Executor.BRAINS.run(keeper.stop)

    def configure(self, settings: Settings, *, set_up: bool) -> None:
        self._settings = settings
        self.is_set_up = set_up
        self._scheduler.configure(settings, enabled=set_up)
        for keeper in self._keepers.values():
            keeper.rescan((settings, set_up))

    @contextmanager
    def scans_paused(self) -> Iterator[None]:
        """Keeps long scans off the interpreter while something urgent needs it."""
        self._may_scan.clear()
        try:
            yield
        finally:
            self._may_scan.set()

    async def drop_vanished_worktrees(self) -> None:
        """The listeners hear of each, with no paths, so that they let go of it too."""
        for root, keeper in list(self._keepers.items()):
            if not keeper.worktree.exists():
                del self._keepers[root]
                self._first_look_ups.pop(root, None)
                self._scheduler.remove(keeper.worktree)
                await Executor.BRAINS.run(keeper.stop)
                await Executor.BRAINS.run(self._archive.index.remove_worktree, str(root))
                self._changed(keeper.worktree, ())
                # A folder that has become a git repository is served again as one.
                self.serve_soon(root)

    async def prune(self) -> None:
        """Deletes old prose that no file shows."""
        worktrees = [keeper.worktree for keeper in self._keepers.values()]
        if all(worktree.scanned.is_set() for worktree in worktrees):
            shown = (entry.prose for worktree in worktrees for entry in worktree.ledger.entries())
            await Executor.BRAINS.run(self._archive.prune, {prose.fingerprint for prose in shown if prose})

    def serve_soon(self, root: Path) -> None:
        """Starts on a worktree without waiting. If that fails, its first use says why."""

        async def serve() -> None:
            with suppress(SidecarError):
                await self.worktree(root)

        task = asyncio.create_task(serve())
        self._starting.add(task)
        task.add_done_callback(self._starting.discard)

    async def worktree(self, root: Path) -> Worktree:
        return (await self._keeper(root)).worktree

    async def first_scan(self, root: Path) -> None:
        """Waits, but not for long, until the worktree has been read once."""
        await self._wait_for_scan(await self.worktree(root), self._loop.time() + _FIRST_SCAN_SECONDS)

    async def _wait_for_scan(self, worktree: Worktree, deadline: float) -> None:
        while not worktree.scanned.is_set() and self._loop.time() < deadline:
            await asyncio.sleep(0.02)

    async def sync(self, root: Path, on_progress: OnProgress | None = None) -> None:
        """Returns when every file's current facts are on disk."""
        keeper = await self._keeper(root)
        done = asyncio.wrap_future(keeper.rescan())
        while not (await asyncio.wait([done], timeout=0.2))[0]:
            if on_progress is not None:
                await on_progress("Reading files", *keeper.worktree.progress)
        if keeper.problem:
            raise SidecarError(keeper.problem)

    async def current(self, root: Path) -> Worktree:
        """The worktree with every edit that was made before this call, for an answer that draws on all its files."""
        await self.first_scan(root)
        keeper = await self._keeper(root)
        if keeper.worktree.scanned.is_set():
            await asyncio.wrap_future(keeper.catch_up())
        return keeper.worktree

    async def look_up(self, root: Path, given: str) -> Found:
        """The current brain of a file or the listing of a folder, from the worktree that holds it."""
        real = lookup.resolve(root, given)
        worktree = await self.worktree(self._owner(root, real))
        path = lookup.relative_path(worktree.root, given if worktree.root == root else str(real))
        # All look-ups share one wait, so that neither many paths nor many calls add up to a long one.
        began = self._first_look_ups.setdefault(worktree.root, self._loop.time())
        await self._wait_for_scan(worktree, began + _LOOK_UP_SECONDS)
        is_complete = worktree.scanned.is_set()
        if is_complete and os.path.isdir(real):
            await self.current(worktree.root)
        with self.scans_paused():
            found = await Executor.BRAINS.run(lookup.look_up, worktree, path)
        if isinstance(found, Brain) and not found.entry.current:
            self._scheduler.want(worktree, found.entry.path)
        return Found(found, is_complete)

    async def read_text(self, root: Path, given: str) -> tuple[str, str]:
        """The relative path and the text of a file that a caller may have read on their behalf."""
        return await Executor.BRAINS.run(lookup.read_text, await self.worktree(root), given)

    async def context(self) -> str:
        return await Executor.BRAINS.run(read_context, self._location.main)

    async def draft_context(self, root: Path, *, force: bool) -> bool:
        """Writes `.brain/context.md`. False if one exists and was kept."""
        worktree = await self.worktree(root)
        await self.first_scan(worktree.root)
        sources = [entry.path for entry in worktree.ledger.entries()]
        return await Executor.BRAINS.run(write_context, self._location.main, sources, force=force)

    async def sources_under(self, root: Path, given: Sequence[str]) -> list[str]:
        """The current source files that `given` names, as files or folders. Named files are there even if skipped."""
        if any(os.path.isdir(lookup.resolve(root, name)) for name in given):
            await self.sync(root)
        worktree = await self.current(root)
        paths: dict[str, None] = {}
        for name in given:
            path = lookup.relative_path(root, name)
            if worktree.ledger.skip_reason(path):
                paths[path] = None
                continue
            found = await Executor.BRAINS.run(lookup.look_up, worktree, path)
            paths.update(
                (entry.path, None) for entry in (found.entries if isinstance(found, Listing) else [found.entry])
            )
        return list(paths)

    async def scan(self, root: Path, scan: Scan, on_progress: OnProgress) -> ScanReport:
        with suppress(SidecarError):
            self.use_model((await self._model.choice()).name)
        return await run_scan(scan, await self.worktree(root), self._scheduler, on_progress)

    def use_model(self, name: str) -> None:
        self._scheduler.use_model(name)

    async def outstanding(self, root: Path) -> int:
        """How many files wait for the model."""
        return self._scheduler.outstanding(await self.worktree(root))

    async def report(self, root: Path) -> BrainsReport:
        keeper = await self._keeper(root)
        reuses = sum(each.worktree.ledger.reuses for each in self._keepers.values())
        report = report_on(keeper, self._scheduler, self._writer, reuses)
        others = [self._archive.index.problem, await Executor.BRAINS.run(unused_settings, root, self._location.main)]
        report.problems.extend(filter(None, others))
        return report

    async def packager_hints(self, root: Path) -> list[str]:
        worktree = await self.worktree(root)
        files = await Executor.BRAINS.run(worktree.ledger.paths)
        settings = self._settings.brains.model_copy(update={"placement": worktree.shelf.placement})
        hints = await Executor.BRAINS.run(packager_hints, root, files, settings)
        return await Executor.BRAINS.run(git_hints, worktree.checkout) + hints

    def _owner(self, root: Path, real: Path) -> Path:
        """The worktree of this repository that holds `real`: another one, if the path leads into it."""
        for folder in (real, *real.parents):
            if folder == root:
                break
            if os.path.exists(folder / ".git"):
                with suppress(SidecarError):
                    return folder if locate(folder).state == self._location.state else root
        return root

    async def _keeper(self, root: Path) -> WatchLoop:
        if root not in self._keepers:
            async with self._opening:
                if self._is_closed:
                    raise DaemonUnavailable("The daemon is stopping; run `sidecar up`.")
                if root not in self._keepers:
                    keeper = WatchLoop(await Executor.BRAINS.run(self._open, root))
                    self._keepers[root] = keeper
                    self._scheduler.add(keeper.worktree)
                    keeper.rescan((self._settings, self.is_set_up))
                    keeper.start()
        return self._keepers[root]

    def _open(self, root: Path) -> Worktree:
        if not os.path.isdir(root):
            raise NotFound(f"The worktree {root} is gone; reopen the editor in another one.")
        location = locate(root)
        if location.state != self._location.state or location.worktree != root:
            raise InvalidRequest(f"{root} is not a worktree of this repository; run `sidecar up` there.")
        worktree = Worktree(location, self._settings, self._archive, self._changed_elsewhere, self._may_scan)
        self._archive.index.add_worktree(str(root))
        return worktree

    def _changed_elsewhere(self, worktree: Worktree, paths: Collection[str]) -> None:
        with suppress(RuntimeError):  # The loop has closed.
            self._loop.call_soon_threadsafe(self._changed, worktree, paths)

    def _changed(self, worktree: Worktree, paths: Collection[str]) -> None:
        self._scheduler.review(worktree, paths)
        self.changed.emit(worktree.root, paths)
