"""The brains of one repository, across its worktrees: what every other feature and edge asks.

It lives on the event loop and sends everything that touches the disk to a thread. No read waits for the model,
and scans stand aside while a brain is read.
"""

import asyncio
import os
import threading
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from sidecar.api.brains import BrainsReport, ScanReport
from sidecar.api.model import ModelTrial
from sidecar.api.operation import Progress
from sidecar.brains import lookup
from sidecar.brains.files.exposure import git_hints, packager_hints
from sidecar.brains.index.cache import EntryCache
from sidecar.brains.index.parse_source import Extract
from sidecar.brains.lookup import FoundFile, FoundFolder
from sidecar.brains.prose.project_context import read_context, write_context
from sidecar.brains.prose.reuse import ProseSupplier
from sidecar.brains.prose.scan import Scan, run_scan
from sidecar.brains.prose.scheduler import Scheduler
from sidecar.brains.prose.trial import try_model
from sidecar.brains.status import report_on, unused_settings
from sidecar.brains.watch.loop import WatchLoop
from sidecar.brains.whereabouts import Whereabouts
from sidecar.brains.worktree import Worktree
from sidecar.client.location import Location, locate
from sidecar.config.settings import Placement, Settings
from sidecar.errors import DaemonUnavailable, InvalidRequest, NotFound, SidecarError
from sidecar.executors import Executor
from sidecar.model.service import Model
from sidecar.packagers import Package
from sidecar.signals import Signal, on_this_loop
from sidecar.store.brain_index import Index
from sidecar.system.memory import long_lived

# How long an answer waits for the first scan: one that draws on all files, and one about a single path.
_FIRST_SCAN_SECONDS = 20
_LOOK_UP_SECONDS = 1
_HEAD_START_SECONDS = 1


class Brains:
    """Serves every worktree's brains. A `root` argument is the caller's worktree, served from its first use on."""

    def __init__(
        self, location: Location, settings: Settings, index: Index, model: Model, extracts: Sequence[Extract[Any]] = ()
    ) -> None:
        self._extracts = extracts
        self._location = location
        self.whereabouts = Whereabouts(location)
        self._settings = settings
        self._model = model
        self._cache = EntryCache(index)
        self._supplier = ProseSupplier(model, self._cache, location.main)
        self._scheduler = Scheduler(model, self._supplier)
        self._loop = asyncio.get_running_loop()
        self._watch_loops: dict[Path, WatchLoop] = {}
        self._starting: set[asyncio.Task[None]] = set()
        self._is_closed = False
        self._opening = asyncio.Lock()
        self._first_look_ups: dict[Path, float] = {}
        self._may_scan = threading.Event()
        self._may_scan.set()
        self.changed: Signal[Path, Collection[str]] = Signal()
        self._changed_on_any_thread = on_this_loop(self._changed)
        self.is_set_up = False

    @property
    def roots(self) -> list[Path]:
        return list(self._watch_loops)

    async def run(self) -> None:
        """Serves the worktrees of the last run again and writes prose, until cancelled."""
        index = self._cache.index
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
            for watch_loop in list(self._watch_loops.values()):
                await Executor.BRAINS.run(watch_loop.stop)

    def configure(self, settings: Settings, *, set_up: bool) -> None:
        self._settings = settings
        self.is_set_up = set_up
        self._scheduler.configure(settings, enabled=set_up)
        for watch_loop in self._watch_loops.values():
            watch_loop.rescan((settings, set_up))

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
        for root, watch_loop in list(self._watch_loops.items()):
            if not watch_loop.worktree.exists():
                del self._watch_loops[root]
                self._first_look_ups.pop(root, None)
                self._scheduler.remove(watch_loop.worktree)
                await Executor.BRAINS.run(watch_loop.stop)
                await Executor.BRAINS.run(self._cache.index.remove_worktree, str(root))
                self._changed(watch_loop.worktree, ())
                # A folder that has become a git repository is served again as one.
                self.serve_soon(root)

    async def prune(self) -> None:
        """Deletes old prose that no file shows."""
        worktrees = [watch_loop.worktree for watch_loop in self._watch_loops.values()]
        if all(worktree.scanned.is_set() for worktree in worktrees):
            shown = (entry.prose for worktree in worktrees for entry in worktree.entries())
            await Executor.BRAINS.run(self._cache.prune, {prose.fingerprint for prose in shown if prose})

    def serve_soon(self, root: Path) -> None:
        """Starts on a worktree without waiting. If that fails, its first use says why."""

        async def serve() -> None:
            with suppress(SidecarError):
                await self.worktree(root)

        task = asyncio.create_task(serve())
        self._starting.add(task)
        task.add_done_callback(self._starting.discard)

    async def worktree(self, root: Path) -> Worktree:
        return (await self._watch_loop(root)).worktree

    async def first_scan(self, root: Path) -> None:
        """Waits, but not for long, until the worktree has been read once."""
        await self._wait_for_scan(await self.worktree(root), self._loop.time() + _FIRST_SCAN_SECONDS)

    async def let_scan_begin(self) -> bool:
        """Waits a moment for a first scan to hand out its files, so that the workers are busy while it is paused.

        Says whether a scan of many files is under way.
        """
        deadline = self._loop.time() + _HEAD_START_SECONDS
        with suppress(SidecarError):
            worktree = await self.worktree(self._location.worktree)
            while not (worktree.scanned.is_set() or worktree.progress[0]) and self._loop.time() < deadline:
                await asyncio.sleep(0.02)
            return worktree.progress[1] > 0 and not worktree.scanned.is_set()
        return False

    async def _wait_for_scan(self, worktree: Worktree, deadline: float) -> None:
        while not worktree.scanned.is_set() and self._loop.time() < deadline:
            await asyncio.sleep(0.02)

    async def sync(self, root: Path, on_progress: Progress | None = None) -> None:
        """Returns when every file's current facts are on disk."""
        watch_loop = await self._watch_loop(root)
        done = asyncio.wrap_future(watch_loop.rescan())
        while not (await asyncio.wait([done], timeout=0.2))[0]:
            if on_progress is not None:
                await on_progress("Reading files", *watch_loop.worktree.progress)
        if watch_loop.problem:
            raise SidecarError(watch_loop.problem)

    async def current(self, root: Path) -> Worktree:
        """The worktree with every edit that was made before this call, for an answer that draws on all its files."""
        await self.first_scan(root)
        watch_loop = await self._watch_loop(root)
        if watch_loop.worktree.scanned.is_set():
            await asyncio.wrap_future(watch_loop.catch_up())
        return watch_loop.worktree

    async def place_of(self, root: Path, given: str) -> tuple[Worktree, str]:
        """The worktree of this repository that holds a path, and the path from its root."""
        real = lookup.resolve(root, given)
        worktree = await self.worktree(self.whereabouts.owner(root, real))
        return worktree, lookup.relative_path(worktree.root, given if worktree.root == root else str(real))

    async def look_up(self, root: Path, given: str) -> FoundFile | FoundFolder:
        """The current brain of a file or the listing of a folder, from the worktree that holds it."""
        worktree, path = await self.place_of(root, given)
        # All look-ups share one wait, so that neither many paths nor many calls add up to a long one.
        began = self._first_look_ups.setdefault(worktree.root, self._loop.time())
        await self._wait_for_scan(worktree, began + _LOOK_UP_SECONDS)
        if worktree.scanned.is_set() and os.path.isdir(worktree.root / path):
            await self.current(worktree.root)
        with self.scans_paused():
            found = await Executor.BRAINS.run(lookup.look_up, worktree, path)
        if isinstance(found, FoundFile) and not found.brain.entry.current:
            self._scheduler.want(worktree, found.brain.entry.path)
        return found

    async def read_text(self, root: Path, given: str) -> tuple[str, str]:
        """The relative path and the text of a file that a caller may have read on their behalf."""
        return await Executor.BRAINS.run(lookup.read_text, await self.worktree(root), given)

    async def context(self) -> str:
        return await Executor.BRAINS.run(read_context, self._location.main)

    async def draft_context(self, root: Path, *, force: bool) -> bool:
        """Writes `.brain/context.md`. False if one exists and was kept."""
        worktree = await self.worktree(root)
        await self.first_scan(worktree.root)
        sources = [entry.path for entry in worktree.entries()]
        return await Executor.BRAINS.run(write_context, self._location.main, sources, force=force)

    async def sources_under(self, root: Path, given: Sequence[str]) -> list[str]:
        """The current source files that `given` names, as files or folders. Named files are there even if skipped."""
        if any(os.path.isdir(lookup.resolve(root, name)) for name in given):
            await self.sync(root)
        worktree = await self.current(root)
        paths: dict[str, None] = {}
        for name in given:
            path = lookup.relative_path(root, name)
            if worktree.index.skip_reason(path):
                paths[path] = None
                continue
            found = await Executor.BRAINS.run(lookup.look_up, worktree, path)
            entries = found.entries if isinstance(found, FoundFolder) else [found.brain.entry]
            paths.update((entry.path, None) for entry in entries)
        return list(paths)

    async def scan(self, root: Path, scan: Scan, on_progress: Progress) -> ScanReport:
        with suppress(SidecarError):
            self.use_model((await self._model.choice()).name)
        return await run_scan(scan, await self.worktree(root), self._scheduler, on_progress)

    async def try_model(self, root: Path, name: str | None, paths: Sequence[str], on_progress: Progress) -> ModelTrial:
        return await try_model(self._model, name, await self.worktree(root), paths, self._location.main, on_progress)

    def use_model(self, name: str) -> None:
        self._scheduler.use_model(name)

    async def outstanding(self, root: Path) -> int:
        """How many files wait for the model."""
        return self._scheduler.outstanding(await self.worktree(root))

    async def report(self, root: Path) -> BrainsReport:
        watch_loop = await self._watch_loop(root)
        reuses = sum(each.worktree.index.reuses for each in self._watch_loops.values())
        seconds_left = await self._scheduler.seconds_left(watch_loop.worktree)
        report = report_on(watch_loop, self._scheduler, self._supplier, reuses, self._model.stall, seconds_left)
        others = [self._cache.index.problem, await Executor.BRAINS.run(unused_settings, root, self._location.main)]
        report.problems.extend(filter(None, others))
        return report

    async def sync_with_hints(self, root: Path, on_progress: Progress) -> list[str]:
        """As `sync`, and says what would ship or commit the brains. Container files are sought meanwhile."""
        package = Package(root)
        if self._settings.brains.placement is Placement.NONE:
            await self.sync(root, on_progress)
        else:
            walk = Executor.BRAINS.run(lambda: package.container_ignore_files)
            await asyncio.gather(self.sync(root, on_progress), walk)
        return await self._packager_hints(package)

    async def _packager_hints(self, package: Package) -> list[str]:
        worktree = await self.worktree(package.root)
        files = await Executor.BRAINS.run(worktree.index.paths)
        settings = self._settings.brains.model_copy(update={"placement": worktree.brain_files.placement})
        hints = await Executor.BRAINS.run(packager_hints, package, files, settings)
        # The mirror's own ignore file outranks all others, and asking git costs a walk of the tree.
        has_siblings = settings.placement is Placement.BESIDE or worktree.tree.last.brains
        return (await Executor.BRAINS.run(git_hints, worktree.checkout) if has_siblings else []) + hints

    async def _watch_loop(self, root: Path) -> WatchLoop:
        if root not in self._watch_loops:
            async with self._opening:
                if self._is_closed:
                    raise DaemonUnavailable("The daemon is stopping; run `sidecar up`.")
                if root not in self._watch_loops:
                    watch_loop = WatchLoop(await Executor.BRAINS.run(self._open, root))
                    self._watch_loops[root] = watch_loop
                    self._scheduler.add(watch_loop.worktree)
                    watch_loop.rescan((self._settings, self.is_set_up))
                    watch_loop.start()
        return self._watch_loops[root]

    def _open(self, root: Path) -> Worktree:
        if not os.path.isdir(root):
            raise NotFound(f"The worktree {root} is gone; reopen the editor in another one.")
        location = locate(root)
        if location.state != self._location.state or location.worktree != root:
            raise InvalidRequest(f"{root} is not a worktree of this repository; run `sidecar up` there.")
        with long_lived():
            worktree = Worktree(
                location, self._settings, self._cache, self._changed_on_any_thread, self._may_scan, self._extracts
            )
        self._cache.index.add_worktree(str(root))
        return worktree

    def _changed(self, worktree: Worktree, paths: Collection[str]) -> None:
        self._scheduler.review(worktree, paths)
        self.changed.emit(worktree.root, paths)
