"""Ties one worktree's files to documents in the code index, and writes the documents that are missing.

Documents are named by content, so a restart, a new worktree or a return to a branch reads no file again.
"""

import hashlib
import time
from collections.abc import Mapping, Sequence
from itertools import islice

from sidecar.brains.index.entry import Entry
from sidecar.brains.index.read_source import Skip
from sidecar.brains.worktree import Worktree
from sidecar.search.definitions import definitions_in
from sidecar.search.files import File, Files, role_of
from sidecar.search.terms import terms_in
from sidecar.store.code_index import CodeDocument, CodeIndex
from sidecar.syntax.resolver import extension_of

PASSAGE_LINES = 40

_BATCH_FILES = 50


class Indexer:
    """Keeps one worktree's part of the code index current. Use it from one thread at a time."""

    def __init__(self, worktree: Worktree, index: CodeIndex) -> None:
        self.worktree = worktree
        self.files = Files()
        self._index = index
        self._generation = index.generation
        self._changes_seen = 0
        self._waiting: dict[str, Entry] = {}
        self._unread: set[str] = set()

    @property
    def waiting(self) -> int:
        """How many files are left of those that `review` found."""
        return len(self._waiting)

    @property
    def is_void(self) -> bool:
        """Whether the index has failed since the last review."""
        return self._generation != self._index.generation

    def review(self) -> None:
        """Forgets what has gone or changed, takes what the index has already, and leaves the rest to `advance`."""
        self._changes_seen, paths = self.worktree.changed_since(self._changes_seen)
        if self.is_void:
            self._generation = self._index.generation
            self.files = Files()
            paths = None
        if paths is None:
            paths = {entry.path for entry in self.worktree.entries()}.union(self.files.by_path, self._waiting)
        changed = []
        for path in paths | self._unread:
            entry, file = self.worktree.entry(path), self.files.by_path.get(path)
            if file is None or file.entry is not entry or path in self._unread:
                self.files.discard(path)
                self._waiting.pop(path, None)
                changed += [entry] if entry else []
        self._unread = set()
        self._waiting |= {entry.path: entry for entry in self._adopt(changed)}

    def advance(self, seconds: float) -> None:
        """Indexes waiting files for about that long, and at least one."""
        deadline = time.monotonic() + seconds
        batch = list(islice(reversed(self._waiting.values()), _BATCH_FILES))
        stored = self._index.documents([key for entry in batch for key in _keys_of(entry)])
        documents: dict[str, list[list[str]]] = {}
        done: list[Entry] = []
        for entry in batch:
            if done and time.monotonic() >= deadline:
                break
            done.append(entry)
            documents |= self._missing_documents(entry, stored)
        if documents and not self.is_void:
            self._index.add(documents)
        if not self.is_void:
            # A file that has changed again, or cannot be read just now, is left to the next review.
            self._unread.update(entry.path for entry in self._adopt(done))
            for _ in done:
                self._waiting.popitem()

    def _adopt(self, entries: Sequence[Entry]) -> list[Entry]:
        """Takes in the entries whose documents are stored, and gives back the others."""
        keys = [_keys_of(entry) for entry in entries]
        stored = self._index.documents([key for each in keys for key in each]) if entries else {}
        others = []
        for entry, own in zip(entries, keys, strict=True):
            if own[0] in stored:
                self.files.add(File(entry, stored[own[0]], stored.get(own[1]) if entry.prose else None, role_of(entry)))
            if not all(key in stored for key in own):
                others.append(entry)
        return others

    def _missing_documents(self, entry: Entry, stored: Mapping[str, CodeDocument]) -> dict[str, list[list[str]]]:
        content_key, *prose_keys = _keys_of(entry)
        documents = {key: [terms_in(_prose_of(entry))] for key in prose_keys if key not in stored}
        if content_key not in stored and (lines := self.lines_of(entry)):
            keys = sorted({key for definition in definitions_in(entry.facts.symbols) for key in definition.keys})
            starts = range(0, len(lines), PASSAGE_LINES)
            documents[content_key] = [keys, *(terms_in("\n".join(lines[at : at + PASSAGE_LINES])) for at in starts)]
        return documents

    def lines_of(self, entry: Entry) -> list[str]:
        """The lines that `entry` describes, or none if the file has changed since."""
        try:
            source = self.worktree.read(entry.path)
            return source.text.split("\n") if source.digest == entry.digest else []
        except Skip:
            return []


def _keys_of(entry: Entry) -> list[str]:
    """The key of its content, and of its prose if it has any."""
    content = f"{entry.digest}{extension_of(entry.path)} {entry.facts_version}"
    return (
        [content, hashlib.sha256(_prose_of(entry).encode(errors="replace")).hexdigest()] if entry.prose else [content]
    )


def _prose_of(entry: Entry) -> str:
    return "\n".join([entry.prose.purpose, *entry.prose.gotchas, *entry.prose.conventions]) if entry.prose else ""
