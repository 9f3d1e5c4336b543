"""Ties one worktree's files to documents in the code index, and writes the documents that are missing.

Documents are named by content, so a restart, a new worktree or a return to a branch reads no file again.
"""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice

from sidecar.brains.index.entry import Entry
from sidecar.brains.worktree import Worktree
from sidecar.search.documents import content_document, keys_of, prose_document
from sidecar.search.files import File, Files, role_of, role_of_doc
from sidecar.store.code_index import CodeDocument, CodeIndex, Corpus, NewDocument

_BATCH_FILES = 50


class Indexer:
    """Keeps one worktree's sources, or its docs, current in the code index. Use it from one thread at a time."""

    def __init__(self, worktree: Worktree, index: CodeIndex, corpus: Corpus) -> None:
        self.worktree = worktree
        self.corpus = corpus
        self.files = Files()
        self.index = index
        is_code = corpus is Corpus.CODE
        self._entry = worktree.entry if is_code else worktree.doc
        self._entries: Callable[[], list[Entry]] = worktree.entries if is_code else worktree.docs
        self._role_of = role_of if is_code else role_of_doc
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
        return self._generation != self.index.generation

    def review(self) -> None:
        """Forgets what has gone or changed, takes what the index has already, and leaves the rest to `advance`."""
        self._changes_seen, paths = self.worktree.changed_since(self._changes_seen)
        if self.is_void:
            self._generation = self.index.generation
            self.files = Files()
            paths = None
        if paths is None:
            paths = {entry.path for entry in self._entries()}.union(self.files.by_path, self._waiting)
        changed = []
        for path in paths | self._unread:
            entry, file = self._entry(path), self.files.by_path.get(path)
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
        stored = self.index.documents([key for entry in batch for key in keys_of(entry)])
        documents: list[NewDocument] = []
        done: list[Entry] = []
        for entry in batch:
            if done and time.monotonic() >= deadline:
                break
            done.append(entry)
            documents += self._missing_documents(entry, stored)
        if documents and not self.is_void:
            self.index.add(documents)
        if not self.is_void:
            # A file that has changed again, or cannot be read just now, is left to the next review.
            self._unread.update(entry.path for entry in self._adopt(done))
            for _ in done:
                self._waiting.popitem()

    def _adopt(self, entries: Sequence[Entry]) -> list[Entry]:
        """Takes in the entries whose documents are stored, and gives back the others."""
        keys = [keys_of(entry) for entry in entries]
        stored = self.index.documents([key for each in keys for key in each]) if entries else {}
        others = []
        for entry, own in zip(entries, keys, strict=True):
            if own[0] in stored:
                prose = stored.get(own[1]) if entry.prose else None
                self.files.add(File(entry, stored[own[0]], prose, self._role_of(entry)))
            if not all(key in stored for key in own):
                others.append(entry)
        return others

    def _missing_documents(self, entry: Entry, stored: Mapping[str, CodeDocument]) -> Iterator[NewDocument]:
        content_key, *prose_keys = keys_of(entry)
        if prose_keys and prose_keys[0] not in stored:
            yield prose_document(entry)
        if content_key not in stored and (source := self.worktree.source_of(entry)):
            yield content_document(entry, source)

    def lines_of(self, entry: Entry) -> list[str]:
        """The lines that `entry` describes, or none if the file has changed since."""
        source = self.worktree.source_of(entry)
        return source.text.split("\n") if source else []
