"""One worktree's facts, checked against the disk.

`refresh` is the only way in for a change: it takes a stat, then the hash, and parses only new bytes. It does not matter
who calls it, how often, or in what order, so watcher events, rescans and reads all converge on the same state.
"""

import gc
import os
import threading
from collections import deque
from collections.abc import Callable, Collection, Mapping, Sequence, Set
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from sidecar.brains.files.disk import RESTORE_SECONDS, BrainFiles, WriteQueue, source_of
from sidecar.brains.files.mirror import MIRROR_RULES
from sidecar.brains.files.siblings import ExcludeBlock, placement_in
from sidecar.brains.index.bulk import parse_in_a_worker, parsed_in_batches
from sidecar.brains.index.cache import EntryCache
from sidecar.brains.index.entries import Entries, Finding
from sidecar.brains.index.entry import Entry, Failure
from sidecar.brains.index.list_files import FileList, FileLister
from sidecar.brains.index.look import EntryReader, Look
from sidecar.brains.index.parse_source import Extract
from sidecar.brains.index.path_rules import PathRules, folders_above
from sidecar.brains.index.read_source import Skip, SourceFile, read_source
from sidecar.brains.index.slow_files import STILL_PARSING, SlowFiles
from sidecar.brains.index.snapshot import Snapshot
from sidecar.client.location import Location
from sidecar.config.settings import Placement, Settings
from sidecar.files import Stamp, stamp_of, still_has
from sidecar.git.checkout import GitFailed, checkout_of
from sidecar.syntax.facts import Facts, Import
from sidecar.syntax.graph import is_manifest
from sidecar.syntax.parser import in_a_hurry
from sidecar.syntax.resolver import folder_of
from sidecar.system.paths import ignores_case

# More files than this are parsed on every core, and recorded this many at a time.
BATCH = 200
_BRAINS_A_CHECK = 16
# A scan of more files than this keeps its results away from the garbage collector.
FILES_WORTH_FREEZING = 4000


class Worktree:
    """One checkout's source files. Safe to use from any thread. Long scans wait while `may_scan` is clear.

    Code outside brains/ uses only `root`, `scanned`, and the methods from `entry` to `source_of`.
    """

    def __init__(
        self,
        location: Location,
        settings: Settings,
        cache: EntryCache,
        on_change: Callable[["Worktree", Collection[str]], None],
        may_scan: threading.Event,
        extracts: Sequence[Extract[Any]],
    ) -> None:
        self.root = location.worktree
        self._location = location
        self.checkout = checkout_of(location)
        self.settings = settings
        self.stop = threading.Event()
        self.scanned = threading.Event()
        self.progress = (0, 0)
        self.index = Entries(str(self.root), cache, self._changed)
        self.tree = FileLister(self.root, self.checkout, self._rules())
        self.brain_files = BrainFiles(self.root, self.checkout)
        self.write_queue = WriteQueue(self.index, self.brain_files, self.stop)
        self._reader = EntryReader(self.root, self.tree, self.index, cache, self.brain_files, self.write_queue)
        self._excludes = ExcludeBlock(location)
        self._cache = cache
        self._on_change = on_change
        self._may_scan = may_scan
        self._trusted: dict[str, Stamp] = {}
        self._slow = SlowFiles(str(self.root), self.index)
        self._arrivals: deque[str] = deque()
        self._unchecked: list[str] = []
        self._extracts = extracts
        self._set_up_to_apply: bool | None = None
        self.snapshot_is_due = False
        snapshot = cache.snapshot(str(self.root))
        self._last_run: tuple[Snapshot, dict[str, Finding], bool] | None = (snapshot, *self.index.load(snapshot))
        self.brain_files.recall(snapshot.brain_stamps)
        self.brain_files.shown_to_git = snapshot.shown_to_git

    def entry(self, path: str) -> Entry | None:
        return self.index.entry(path)

    def entries(self, prefix: str = "") -> list[Entry]:
        """Those of the source files whose paths start with `prefix`."""
        return [entry for entry in self.index.entries() if entry.path.startswith(prefix)]

    def source_paths(self) -> frozenset[str]:
        """Those of the entries. It is the same object until one comes or goes, and so a cheap key for a cache."""
        return self.index.source_paths()

    def doc(self, path: str) -> Entry | None:
        return self.index.doc(path)

    def docs(self) -> list[Entry]:
        """The Markdown and reST files, as entries with no facts."""
        return self.index.docs()

    def manifests(self) -> dict[str, str]:
        """The text of each file such as `pyproject.toml`, by its path."""
        return self.index.manifests()

    def skipped(self) -> dict[str, str]:
        """The source files that have no entry, each with the reason."""
        return self.index.skipped()

    def other_code(self) -> dict[str, str]:
        """The code files that are no sources, each with its extension, or the one that its shebang stands for."""
        return self.index.other_code()

    def changed_since(self, count: int) -> tuple[int, set[str] | None]:
        """How often entries have changed so far, and which have since `count`; None if that is too long ago."""
        return self.index.changed_since(count)

    def facts_before(self, path: str, digest: str) -> Facts | None:
        """Those of the content that the file had before this one, if it changed of late."""
        return self.index.facts_before(path, digest)

    def import_edges(self) -> dict[str, list[str]]:
        """What each file imports, at one moment."""
        return self.index.import_edges()

    def importer_count(self, path: str) -> int:
        return self.index.importer_count(path)

    def importers(self, path: str) -> list[str]:
        return self.index.importers(path)

    def locate(self, path: str, wanted: Import, absent: Mapping[str, Facts] | None = None) -> list[str]:
        """The files that this import would name in the file at `path`, if the `absent` files were there too."""
        return self.index.locate(path, wanted, absent)

    def read(self, path: str) -> SourceFile:
        """The bytes of a file that the tree has admitted. Raises `Skip`."""
        stamp = stamp_of(self.root / path)
        if stamp is None:
            raise Skip("gone")
        source, entry = read_source(self.root, path, stamp, self.settings.limits.source_bytes), self.entry(path)
        return replace(source, clean_digest=entry.digest) if entry and entry.is_clean else source

    def source_of(self, entry: Entry) -> SourceFile | None:
        """The file that `entry` describes, unless it has changed since."""
        with suppress(Skip):
            source = self.read(entry.path)
            return source if source.digest == entry.digest else None
        return None

    def exists(self) -> bool:
        """Whether it is still there, and still in git or outside it as it was."""
        link = self.root / ".git"
        # Windows may keep a deleted folder, empty, for as long as it is watched.
        is_in_git = os.path.exists((self._location.git_dir or link) / "HEAD") and os.path.lexists(link)
        return self.root.is_dir() and is_in_git == (self.checkout is not None)

    def configure(self, settings: Settings, *, set_up: bool) -> None:
        """Follow it with a walk, and `place_brains`."""
        is_changed = _bearing_on_files(settings) != _bearing_on_files(self.settings)
        self.settings = settings
        self.tree.rules = self._rules()
        self.brain_files.model = settings.ollama.model
        self._set_up_to_apply = set_up
        if is_changed:
            self._trusted.clear()

    def place_brains(self, survey: FileList) -> None:
        """Decides where brains go, if there was a `configure`. That depends on those that the whole tree holds."""
        set_up = self._set_up_to_apply
        if set_up is None:
            return
        settings = self.settings.brains
        self.brain_files.placement = placement_in(self._location, settings, survey) if set_up else Placement.NONE
        self.write_queue.enabled = set_up
        self._set_up_to_apply = None
        self.republish()

    def republish(self) -> None:
        """Checks that git is told to ignore the brains, and has each one checked against its file."""
        self.update_excludes()
        self.write_queue.mark(entry.path for entry in self.index.entries())

    def update_excludes(self) -> None:
        """Has git ignore Sidecar's brains beside the sources, and see everyone else's files."""
        self.brain_files.excludes_are_due = False
        if not self.write_queue.enabled:
            return
        brains = self.settings.brains
        extensions = (
            brains.extensions + brains.extra_extensions if self.brain_files.placement is Placement.BESIDE else ()
        )
        with suppress(OSError, GitFailed):
            earlier, self.brain_files.shown_to_git = self.brain_files.shown_to_git, self._excludes.update(extensions)
            self.write_queue.mark(filter(self.index.entry, map(source_of, earlier ^ self.brain_files.shown_to_git)))
        if MIRROR_RULES not in self.brain_files.stashed():
            self.brain_files.mirror.hide_from_hatchling()

    def restore_mirror(self) -> None:
        """No watch covers the mirror, so this looks whether it has been deleted, and at a few brains in turn."""
        if self.brain_files.mirror.was_deleted():
            self.write_queue.mark((entry.path for entry in self.index.entries()), RESTORE_SECONDS)
        self._unchecked = self._unchecked or list(self.index.paths())
        paths = self._unchecked[-_BRAINS_A_CHECK:]
        del self._unchecked[-_BRAINS_A_CHECK:]
        self.refresh([path for path in paths if self.index.entry(path) and self.brain_files.was_touched(path)])

    def reconcile(self, survey: FileList, known_before: set[str]) -> None:
        """Checks every file of `survey`, drops those that were known before it and are not in it, and tidies brains."""
        inner = [folder for folder in self.tree.last.repositories if folder in self.tree.last.folders]
        marks = self.index.place_repositories(["", *inner] if inner and self.checkout else inner)
        if survey.repositories and self.scanned.is_set() and self.brain_files.placement is Placement.BESIDE:
            # Brains move out of a folder that has become a repository.
            self.write_queue.mark(filter(self.index.entry, survey.files))
        gone = known_before - survey.files - marks
        self.index.record(self._gone(path) for path in gone)
        self.refresh(survey.files - self._take_back_unchanged(survey.files))
        self.tidy(survey.brains)
        self.brain_files.mirror.restrict(folders_above(survey.files))

    def save_snapshot(self) -> None:
        """Stores what spares the next start from reading the files that are still the same."""
        self.snapshot_is_due = False
        if not self.scanned.is_set():
            return
        with self.write_queue.paused() as unwritten:
            # The stamps are taken first, so that none is newer than what it vouches for.
            stamps, brain_stamps = self._trusted.copy(), self.brain_files.stamps()
            if (snapshot := self.index.snapshot()) is None:
                return
            snapshot.unwritten = unwritten()
        snapshot.stamps = {path: tuple(stamp) for path, stamp in stamps.items()}
        snapshot.brain_stamps, snapshot.shown_to_git = brain_stamps, self.brain_files.shown_to_git
        snapshot.settings = self._settings_in_use()
        self._cache.save_snapshot(str(self.root), snapshot)

    def tidy(self, brains: Collection[str]) -> None:
        """Has those of `brains` removed that have no source, and refills an index that was lost."""
        self.write_queue.mark([path for path in map(source_of, brains) if self.index.entry(path) is None])
        self.index.save_again_if_lost()

    def inspect(self) -> list[str] | None:
        """Compares what is known with the disk, and holds nothing up meanwhile.

        Gives the files that need a look, or None if files or folders came or went unnoticed.
        """
        files, folders = self.index.paths(), set(self.tree.last.folders)
        tree = FileLister(self.root, self.checkout, self.tree.rules)
        survey = tree.survey()
        is_known = (
            _agrees(survey.files, files, self.index.paths())
            and _agrees(set(survey.folders), folders, set(self.tree.last.folders))
            and (survey.skipped, tree.problem) == (self.tree.last.skipped, self.tree.problem)
        )
        self.tidy(survey.brains | self.brain_files.mirror.brains())
        self.brain_files.mirror.restrict(folders_above(survey.files))
        self.brain_files.excludes_are_due = True
        return [path for path in survey.files if not self._is_current(path)] if is_known else None

    def refresh(self, paths: Collection[str], *, urgent: bool = False) -> None:
        """Brings `paths`, which the tree has admitted, up to date with the disk. An `urgent` call is never paused."""
        doubtful: Collection[str] = [path for path in paths if not self._is_current(path)]
        if in_a_hurry.get():
            doubtful = [path for path in doubtful if not self._slow.is_in_hand(path)]
        if len(doubtful) > BATCH and not urgent:
            doubtful = self._refresh_in_batches(list(doubtful))
        while doubtful and not self.stop.is_set():
            doubtful = self._record([self._look(path) for path in doubtful])
        self._meet_demands()

    def changed_in(self, folders: Set[str]) -> list[str]:
        """The known files directly in `folders` whose stamps do not vouch for them."""
        root = str(self.root)
        paths = (path for path in self.index.paths() if folder_of(path) in folders)
        return [path for path in paths if not still_has(f"{root}/{path}", self._trusted.get(path))]

    def distrust(self, paths: Collection[str]) -> None:
        """An event outweighs a stamp, which on FAT misses a rewrite that keeps the size and the time."""
        for path in paths:
            self._trusted.pop(path, None)

    def take_arrivals(self) -> list[str]:
        """The files that have become known since the last call, by whatever way. For one thread at a time."""
        paths = [self._arrivals.popleft() for _ in range(len(self._arrivals))]
        return list(filter(self.index.revision, paths))

    def read_for_model(self, path: str) -> SourceFile | None:
        """The current bytes of a file that has a brain. Whether git ignores it is asked afresh, as a last check."""
        if self.tree.refusal(path):
            self.index.record([self._gone(path)])
            return None
        self._trusted.pop(path, None)
        self.refresh([path])
        with suppress(Skip):
            return self.read(path) if self.index.entry(path) else None
        return None

    def note_failure(self, path: str, digest: str, failure: Failure) -> None:
        self.index.amend(path, digest, lambda entry: replace(entry, failure=failure))
        self.write_queue.flush()

    def publish_as_asked(self, path: str, *, tracked_too: bool, force: bool) -> None:
        """Writes a brain that is otherwise left alone, then looks again, since what stood in its way may be gone."""
        self.write_queue.publish_now(path, tracked_too=tracked_too, force=force)
        self._trusted.pop(path, None)
        self.refresh([path])
        self.write_queue.flush()

    def _rules(self) -> PathRules:
        """Notes have readers of their own, so they are no docs even while their folder lacks its `.git`."""
        main = self._location.main
        notes = Path(os.path.realpath(main / os.path.expanduser(self.settings.knowledge.folder)))
        inside = [notes.relative_to(root).as_posix() for root in (main, self.root) if root in notes.parents]
        return PathRules(self.settings.brains, inside, self.index.is_in_demand, any_case=ignores_case(self.root))

    def _settings_in_use(self) -> str:
        """With the inner repositories, since no brain is put beside a source in one."""
        placement = self.brain_files.placement
        repositories = sorted(self.tree.last.repositories) if placement is Placement.BESIDE else []
        return repr((_bearing_on_files(self.settings), placement, repositories, self.write_queue.enabled))

    def _take_back_unchanged(self, paths: Set[str]) -> set[str]:
        """At the first scan, takes the last run's findings for those of `paths` that still have their stamps."""
        last_run, self._last_run = self._last_run, None
        if last_run is None or last_run[0].settings != self._settings_in_use():
            return set()
        snapshot, findings, has_graph = last_run
        stamps = {path: Stamp._make(snapshot.stamps[path]) for path in findings.keys() & snapshot.stamps.keys() & paths}
        unchanged = {
            path
            for path, stamp in stamps.items()
            if still_has(f"{self.root}/{path}", stamp) and not self.brain_files.was_touched(path)
        }
        if not has_graph:
            # Manifests go first, so that imports are not resolved twice.
            self.refresh(list(filter(is_manifest, paths)))
        ordered = sorted(unchanged)
        for start in range(0, len(ordered), BATCH):
            batch = ordered[start : start + BATCH]
            unchanged -= self._record([Look(findings[path], stamps[path], True) for path in batch], has_graph)
        self.write_queue.mark(snapshot.unwritten)
        if unchanged and self.brain_files.mirror.exists() and self.write_queue.enabled:
            with suppress(OSError):
                self.brain_files.make_mirror()
        return unchanged

    def _refresh_in_batches(self, paths: list[str]) -> set[str]:
        # Manifests go first, so that imports are not resolved twice.
        paths.sort(key=lambda path: (not is_manifest(path), path))
        overtaken = set()
        self.progress = (0, len(paths))
        is_huge = len(paths) > FILES_WORTH_FREEZING
        batches = parsed_in_batches(map(self._look, paths), BATCH, self._extracts, self._may_scan)
        with closing(batches), ExitStack() as stack:
            if is_huge:
                stack.callback(_thaw)
            for batch in batches:
                overtaken |= self._record(batch)
                self.index.save()
                self.snapshot_is_due |= any(look.parsed for look in batch)
                self.progress = (self.progress[0] + len(batch), len(paths))
                if self.stop.is_set():
                    break
                if is_huge:
                    # Or the collector goes through all the facts so far again and again, and finds nothing.
                    gc.freeze()
        return overtaken

    def _meet_demands(self) -> None:
        """Takes in the images and the like that imports have come to name, and drops those that none names any more."""
        while (paths := self.index.take_demands()) and not self.stop.is_set():
            known = set(filter(self.index.revision, paths))
            new = (path for path in paths - known if folder_of(path) in self.tree.last.folders)
            doubtful: Collection[str] = [
                *known,
                *self.tree.admit([path for path in new if os.path.isfile(f"{self.root}/{path}")]),
            ]
            while doubtful:
                doubtful = self._record([self._look(path) for path in doubtful])

    def _record(self, looks: Sequence[Look], are_written: bool = False) -> set[str]:
        for look in looks:
            self._reader.complete(look, is_first_scan=not self.scanned.is_set())
        overtaken = self.index.record((look.finding for look in looks), are_written=are_written)
        self._arrivals.extend(look.finding.path for look in looks if not look.finding.since)
        for look in looks:
            if look.stamp and look.is_trusted and look.finding.path not in overtaken:
                self._trusted[look.finding.path] = look.stamp
            else:
                self._trusted.pop(look.finding.path, None)
            if look.finding.skipped == STILL_PARSING and look.finding.path not in overtaken:
                self._slow.put_off(look.finding.path, look.stamp, self._finish_slow)
        return overtaken

    def _finish_slow(self, path: str) -> None:
        """Whoever overtakes this look has put the file off again, or settled it."""
        look = self._look(path)
        if self._slow.is_waiting(path) and not self.stop.is_set():
            parse_in_a_worker(look, self._extracts)
            if not self.stop.is_set():
                self._record([look])
                self._meet_demands()

    def _is_current(self, path: str) -> bool:
        if not still_has(f"{self.root}/{path}", self._trusted.get(path)):
            return False
        return self.index.entry(path) is None or not self.brain_files.was_touched(path)

    def _look(self, path: str) -> Look:
        return self._reader.read(path, self.settings.limits.source_bytes) or Look(self._gone(path))

    def _gone(self, path: str) -> Finding:
        self._trusted.pop(path, None)
        self.brain_files.forget(path)
        return Finding(path, self.index.revision(path))

    def _changed(self, paths: Set[str], back: Set[str]) -> None:
        self.write_queue.mark(paths)
        self._on_change(self, paths | back)


def _thaw() -> None:
    """Objects that were frozen do not count towards the next full collection, which might then never come."""
    gc.unfreeze()
    gc.collect()


def _bearing_on_files(settings: Settings) -> object:
    """The settings under which the same bytes could give another entry."""
    return settings.brains, settings.limits.source_bytes, settings.ollama.model, settings.knowledge.folder


def _agrees(found: set[str], before: set[str], after: set[str]) -> bool:
    """Whether a walk found what was known, but for what came or went while it ran."""
    return before & after <= found <= before | after
