"""The entries and import graph of one worktree in memory, with their counts, changed under one lock and cached.

It does no slow work under that lock, so a read never waits for a parse.
"""

import threading
import time
from collections import deque
from collections.abc import Callable, Collection, Iterable, Mapping, Set
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import TypeVar

from sidecar.brains.files.render import render
from sidecar.brains.index.cache import EntryCache
from sidecar.brains.index.entry import Entry, ProseState
from sidecar.brains.index.parse_source import doc_entry
from sidecar.brains.index.snapshot import Snapshot
from sidecar.syntax.boundaries import REPOSITORY_MARK, repositories_among
from sidecar.syntax.facts import Facts, Import
from sidecar.syntax.graph import ImportGraph
from sidecar.syntax.registry import FACTS_VERSION
from sidecar.syntax.resolver import child

T = TypeVar("T")

_MOST_DEPARTED = 500
_DEPARTED_SECONDS = 600
_MOST_EARLIER = 50
# How far back `changed_since` can tell.
CHANGES_KEPT = 4096
# Those of a file that can be imported, but has no entry.
_NO_FACTS = Facts()


@dataclass
class EntryCounts:
    """`failed` gives each path's reason. The files in `kept` have an outdated brain of someone else's."""

    states: dict[ProseState, int] = field(default_factory=lambda: dict.fromkeys(ProseState, 0))
    facts_only: int = 0
    failed: dict[str, str] = field(default_factory=dict)
    kept: set[str] = field(default_factory=set)

    def replace(self, old: Entry | None, new: Entry | None) -> None:
        if old is not None:
            self.states[old.state] -= 1
            self.facts_only -= old.facts_only
            self.failed.pop(old.path, None)
            self.kept.discard(old.path)
        if new is not None:
            self.states[new.state] += 1
            self.facts_only += new.facts_only
            if new.failure is not None:
                self.failed[new.path] = new.failure.reason
            if new.kept:
                self.kept.add(new.path)

    def copy(self) -> "EntryCounts":
        return EntryCounts(self.states.copy(), self.facts_only, self.failed.copy(), self.kept.copy())


@dataclass(frozen=True, slots=True)
class Finding:
    """What a look at `path` found. With nothing set, the path is gone.

    `since` is the path's revision from before the look; an overtaken finding is dropped.
    `reused` says that new bytes got prose which existed already. A `doc` is not cached, and wakes no listener.
    `other_code` is the extension, real or implied, of a code file that is no source.
    """

    path: str
    since: int
    entry: Entry | None = None
    skipped: str | None = None
    manifest: str | None = None
    importable: bool = False
    reused: bool = False
    doc: Entry | None = None
    other_code: str | None = None


@dataclass(frozen=True, slots=True)
class Brain:
    """A file's entry, its neighbours in the import graph, and the text of all three."""

    entry: Entry
    imports: Collection[str]
    importers: Collection[str]
    text: str


class Entries:
    """What is known of a worktree's files.

    `on_change` gets the paths of changed brains, and those of the entries that are back as an earlier run left them. It
    is called on the changing thread and under the lock.
    """

    def __init__(self, key: str, cache: EntryCache, on_change: Callable[[Set[str], Set[str]], None]) -> None:
        self._key = key
        self._cache = cache
        self._on_change = on_change
        self._lock = threading.Lock()
        self._graph = ImportGraph()
        self._entries: dict[str, Entry] = {}
        self._source_paths: frozenset[str] | None = None
        self._docs: dict[str, Entry] = {}
        self._skipped: dict[str, str] = {}
        self._other_code: dict[str, str] = {}
        self._manifests: dict[str, str] = {}
        self._revisions: dict[str, int] = {}
        self._departed: dict[str, tuple[float, Entry]] = {}
        self._earlier_facts: dict[str, Facts] = {}
        self._revision = 0
        self._changes: deque[str] = deque(maxlen=CHANGES_KEPT)
        self._change_count = 0
        self.reuses = 0
        self._counts = EntryCounts()
        # Apart from the other lock, since the event loop takes it.
        self._counts_lock = threading.Lock()
        self._generation = cache.index.generation
        self._unsaved: dict[str, Entry | None] = {}
        # The files of an earlier run that have not been checked yet.
        self._stored: dict[str, Entry | None] = {}

    def load(self, snapshot: Snapshot) -> tuple[dict[str, Finding], bool]:
        """Takes in what an earlier run stored. Gives what the snapshot found of those files, and if its graph holds."""
        findings = {path: Finding(path, 0, skipped=why, importable=True) for path, why in snapshot.skipped.items()}
        entries = {}
        for entry, checksum in self._cache.entries(self._key):
            entries[entry.path] = entry
            if snapshot.checksums.get(entry.path) == checksum:
                findings[entry.path] = Finding(entry.path, 0, entry)
        self._stored.update(entries)
        digests = {path: entry.digest for path, entry in entries.items() if entry.facts_version == FACTS_VERSION}
        has_graph = bool(snapshot.links) and digests == {path: each for path, each in snapshot.files.items() if each}
        if has_graph:
            facts = {path: entries[path].facts if digest else _NO_FACTS for path, digest in snapshot.files.items()}
            self._graph.restore(facts, snapshot.manifests, snapshot.links)
            self._manifests = dict(snapshot.manifests)
            self._stored = dict.fromkeys([*facts, *snapshot.manifests]) | self._stored
        for path, doc in snapshot.docs.items():
            findings[path] = Finding(path, 0, doc=doc_entry(path, *doc), importable=self.is_asked_for(path))
        for path, extension in snapshot.other_code.items():
            found = findings.get(path) or Finding(path, 0, importable=self.is_asked_for(path))
            findings[path] = replace(found, other_code=extension)
        # A manifest's text is not in its finding, and whether a file is one may depend on the others.
        return {path: each for path, each in findings.items() if path not in snapshot.manifests}, has_graph

    def snapshot(self) -> Snapshot | None:
        """Its part of one. There is none until every stored file has been checked."""
        self.save_again_if_lost()
        with self._lock:
            if self._stored:
                return None
            self._save()
            entries, files = self._entries.copy(), list(self._graph.files)
            snapshot = Snapshot(
                manifests=self._manifests.copy(),
                links=self._graph.saved(),
                docs={path: (doc.digest, doc.modified_at) for path, doc in self._docs.items()},
                skipped={path: why for path, why in self._skipped.items() if path in self._graph.files},
                other_code={path: each for path, each in self._other_code.items() if path not in self._skipped},
            )
        snapshot.files = {path: entries[path].digest if path in entries else "" for path in files}
        snapshot.checksums = {path: self._cache.checksum(entry) for path, entry in entries.items()}
        return snapshot

    def is_unchecked(self, path: str) -> bool:
        with self._lock:
            return path in self._stored

    @property
    def size(self) -> int:
        return len(self._entries) + len(self._docs)

    def entry(self, path: str) -> Entry | None:
        return self._entries.get(path)

    def last_known(self, path: str) -> Entry | None:
        """The entry of `path`, even one from before this start that has not been checked yet."""
        return self._entries.get(path) or self._stored.get(path)

    def departed(self, path: str) -> Entry | None:
        """The entry of a file that went a moment ago, as one does for an instant when some editors save it."""
        when, entry = self._departed.get(path, (0.0, None))
        return entry if time.monotonic() - when < _DEPARTED_SECONDS else None

    def facts_before(self, path: str, digest: str) -> Facts | None:
        """Those of the content that the file had before this one, if it changed of late."""
        with self._lock:
            entry = self._entries.get(path)
            return entry.facts if entry and entry.digest != digest else self._earlier_facts.get(path)

    def entries(self) -> list[Entry]:
        return list(self._entries.values())

    def source_paths(self) -> frozenset[str]:
        with self._lock:
            if self._source_paths is None:
                self._source_paths = frozenset(self._entries)
            return self._source_paths

    def doc(self, path: str) -> Entry | None:
        return self._docs.get(path)

    def docs(self) -> list[Entry]:
        return list(self._docs.values())

    def manifests(self) -> dict[str, str]:
        return dict(self._manifests)

    def skipped(self) -> dict[str, str]:
        return dict(self._skipped)

    def other_code(self) -> dict[str, str]:
        return dict(self._other_code)

    def skip_reason(self, path: str) -> str | None:
        return self._skipped.get(path)

    def revision(self, path: str) -> int:
        """Rises whenever `path` changes; 0 for a path that is not known."""
        return self._revisions.get(path, 0)

    def paths(self) -> set[str]:
        with self._lock:
            return {*self._revisions, *self._stored}

    def changed_since(self, count: int) -> tuple[int, set[str] | None]:
        with self._lock:
            missed = self._change_count - count
            paths = set(islice(reversed(self._changes), missed)) if missed <= len(self._changes) else None
            return self._change_count, paths

    def counts(self) -> EntryCounts:
        with self._counts_lock:
            return self._counts.copy()

    def importer_count(self, path: str) -> int:
        """Takes no lock, since the event loop asks."""
        return self._graph.importer_count(path)

    def has_cut_imports(self, path: str) -> bool:
        return self._graph.is_cut(path)

    def is_asked_for(self, path: str) -> bool:
        return self._graph.is_asked_for(path)

    def is_followed(self, path: str) -> bool:
        return self._graph.is_followed(path)

    def is_in_demand(self, path: str) -> bool:
        """Whether an import or a manifest names this file, which therefore counts whatever its kind."""
        return self.is_asked_for(path) or self.is_followed(path)

    def take_demands(self) -> set[str]:
        with self._lock:
            return self._graph.take_demands()

    def imports(self, path: str) -> list[str]:
        with self._lock:
            return list(self._graph.imports(path))

    def importers(self, path: str) -> list[str]:
        with self._lock:
            return list(self._graph.importers(path))

    def locate(self, path: str, wanted: Import, absent: Mapping[str, Facts] | None = None) -> list[str]:
        with self._lock:
            return self._graph.locate(path, wanted, absent)

    def import_edges(self) -> dict[str, list[str]]:
        with self._lock:
            return {path: list(self._graph.imports(path)) for path in self._entries}

    def consulted(self, path: str) -> list[str]:
        with self._lock:
            return list(self._graph.consulted(path))

    def brain(self, path: str) -> Brain | None:
        with self._lock:
            entry = self._entries.get(path)
            if entry is None:
                return None
            imports, importers = set(self._graph.imports(path)), list(self._graph.importers(path))
        return Brain(entry, imports, importers, render(entry, imports, importers))

    def record(self, findings: Iterable[Finding], *, are_written: bool = False) -> set[str]:
        """Takes in `findings`, and returns the paths whose findings had been overtaken. `save` stores them.

        If they `are_written`, they are an earlier run's, and their brains are on disk.
        """
        overtaken = set()
        facts: dict[str, Facts | None] = {}
        manifests: dict[str, str | None] = {}
        changed: set[str] = set()
        back: set[str] = set()
        with self._lock:
            for finding in findings:
                path = finding.path
                if finding.since != self.revision(path):
                    overtaken.add(path)
                    continue
                if finding.entry != self.last_known(path):
                    self._unsaved[path] = finding.entry
                    changed.add(path)
                elif finding.entry and path not in self._entries:
                    (back if are_written else changed).add(path)
                found = finding.entry.facts if finding.entry else _NO_FACTS if finding.importable else None
                if found is not self._graph.files.get(path):
                    facts[path] = found
                if finding.manifest != self._manifests.get(path):
                    manifests[path] = finding.manifest
                self._keep(finding)
            changed |= self._graph.update(facts, manifests)
            if changed or back:
                self._on_change(changed, back)
        return overtaken

    def place_repositories(self, folders: Iterable[str]) -> set[str]:
        """Tells the graph where the tree's repositories stand, and gives the manifests that mark them."""
        marks = {child(folder, REPOSITORY_MARK) for folder in folders}
        with self._lock:
            known = {child(folder, REPOSITORY_MARK) for folder in repositories_among(self._manifests)}
            changes = {mark: "" if mark in marks else None for mark in marks ^ known}
            for mark in marks | known:
                self._stored.pop(mark, None)
                _set_or_remove(self._manifests, mark, "" if mark in marks else None)
            if changed := self._graph.update({}, changes):
                self._on_change(changed, set())
        return marks

    def groups(self) -> Mapping[str, str]:
        with self._lock:
            return self._graph.groups()

    def amend(self, path: str, digest: str, change: Callable[[Entry], Entry]) -> bool:
        """Changes the entry of `path` only if it still describes the bytes of `digest`."""
        with self._lock:
            entry = self._entries.get(path)
            if entry is None or entry.digest != digest:
                return False
            entry = change(entry)
            self._put(path, entry)
            self._revisions[path] = self._next_revision()
            self._unsaved[path] = entry
            self._save()
            self._on_change({path}, set())
        return True

    def save(self) -> None:
        """No answer waits for this, since an entry that is lost costs only a parse."""
        with self._lock:
            self._save()

    def save_again_if_lost(self) -> None:
        """Refills an index that was rebuilt, or that could not be written for a while."""
        index = self._cache.index
        with self._lock:
            if self._generation != index.generation:
                self._generation = index.generation
                index.add_worktree(self._key)
                self._cache.save_entries(self._key, self._entries)

    def fall_silent(self) -> None:
        """Drops `on_change`, which leads back here and would keep all this in memory until a full collection."""
        self._on_change = lambda _changed, _back: None

    def _save(self) -> None:
        unsaved, self._unsaved = self._unsaved, {}
        self._cache.save_entries(self._key, unsaved)

    def _keep(self, finding: Finding) -> None:
        path = finding.path
        self._stored.pop(path, None)
        if finding.entry is not None:
            self._departed.pop(path, None)
        elif (earlier := self._entries.get(path)) and earlier.prose:
            self._departed[path] = (time.monotonic(), earlier)
            if len(self._departed) > _MOST_DEPARTED:
                del self._departed[next(iter(self._departed))]
        _set_or_remove(self._docs, path, finding.doc)
        if (known := self._entries.get(path)) and (finding.entry is None or finding.entry.digest != known.digest):
            self._earlier_facts.pop(path, None)
            self._earlier_facts[path] = known.facts
            if len(self._earlier_facts) > _MOST_EARLIER:
                del self._earlier_facts[next(iter(self._earlier_facts))]
        self._put(path, finding.entry)
        self.reuses += finding.reused
        _set_or_remove(self._skipped, path, finding.skipped)
        _set_or_remove(self._other_code, path, finding.other_code)
        _set_or_remove(self._manifests, path, finding.manifest)
        is_gone = finding == Finding(path, finding.since)
        _set_or_remove(self._revisions, path, None if is_gone else self._next_revision())

    def _put(self, path: str, entry: Entry | None) -> None:
        with self._counts_lock:
            self._counts.replace(self._entries.get(path), entry)
        if (entry is None) == (path in self._entries):
            self._source_paths = None
        _set_or_remove(self._entries, path, entry)
        self._changes.append(path)
        self._change_count += 1

    def _next_revision(self) -> int:
        self._revision += 1
        return self._revision


def _set_or_remove(table: dict[str, T], key: str, value: T | None) -> None:
    if value is None:
        table.pop(key, None)
    else:
        table[key] = value
