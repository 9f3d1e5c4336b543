"""Ties one worktree's files to documents in the code index, and writes the documents that are missing.

Documents are named by content, so a restart, a new worktree or a return to a branch reads no file again.
"""

import hashlib
import re
import time
from collections.abc import Callable, Mapping, Sequence
from itertools import filterfalse, islice

from sidecar.brains.index.entry import Entry
from sidecar.brains.index.read_source import Skip
from sidecar.brains.worktree import Worktree
from sidecar.search.definitions import definitions_in, owners_of_lines
from sidecar.search.files import File, Files, role_of, role_of_doc
from sidecar.search.headings import sections_in
from sidecar.search.terms import terms_in
from sidecar.store.code_index import HEADING, PASSAGE_LINES, CodeDocument, CodeIndex, Corpus, NewDocument
from sidecar.syntax.registry import name_key

_BATCH_FILES = 50
_BRANCH = re.compile(r"\b(?:if|for|while|match|switch)\b")
_COMMENT_LINE = re.compile(r"\s*(?:#(?!\[)|//|/?\*)")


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
        stored = self.index.documents([key for entry in batch for key in _keys_of(entry)])
        documents: dict[str, NewDocument] = {}
        done: list[Entry] = []
        for entry in batch:
            if done and time.monotonic() >= deadline:
                break
            done.append(entry)
            documents |= self._missing_documents(entry, stored)
        if documents and not self.is_void:
            self.index.add(self.corpus, documents)
        if not self.is_void:
            # A file that has changed again, or cannot be read just now, is left to the next review.
            self._unread.update(entry.path for entry in self._adopt(done))
            for _ in done:
                self._waiting.popitem()

    def _adopt(self, entries: Sequence[Entry]) -> list[Entry]:
        """Takes in the entries whose documents are stored, and gives back the others."""
        keys = [_keys_of(entry) for entry in entries]
        stored = self.index.documents([key for each in keys for key in each]) if entries else {}
        others = []
        for entry, own in zip(entries, keys, strict=True):
            if own[0] in stored:
                prose = stored.get(own[1]) if entry.prose else None
                self.files.add(File(entry, stored[own[0]], prose, self._role_of(entry)))
            if not all(key in stored for key in own):
                others.append(entry)
        return others

    def _missing_documents(self, entry: Entry, stored: Mapping[str, CodeDocument]) -> dict[str, NewDocument]:
        content_key, *prose_keys = _keys_of(entry)
        documents = {
            key: NewDocument({(HEADING, 0): terms_in(_prose_of(entry))}) for key in prose_keys if key not in stored
        }
        if content_key not in stored and (lines := self.lines_of(entry)):
            documents[content_key] = _document_of(entry, lines, self.corpus)
        return documents

    def lines_of(self, entry: Entry) -> list[str]:
        """The lines that `entry` describes, or none if the file has changed since."""
        try:
            source = self.worktree.read(entry.path)
            return source.text.split("\n") if source.digest == entry.digest else []
        except Skip:
            return []


def _document_of(entry: Entry, lines: Sequence[str], corpus: Corpus) -> NewDocument:
    pieces: dict[tuple[int, int], list[str]] = {}
    for at, owner in enumerate(owners_of_lines(entry.facts.symbols, len(lines))):
        pieces.setdefault((1 + at // PASSAGE_LINES, owner), []).append(lines[at])
    rows = {place: terms_in("\n".join(piece)) for place, piece in pieces.items()}
    if corpus is Corpus.DOCS:
        headings = "\n".join(section.name for section in sections_in(entry.path, lines))
        return NewDocument({(HEADING, 0): terms_in(headings), **rows})
    keys = sorted({key for definition in definitions_in(entry.facts.symbols) for key in definition.keys})
    branches = _BRANCH.findall("\n".join(filterfalse(_COMMENT_LINE.match, lines)))
    return NewDocument({(HEADING, 0): keys, **rows}, len(branches))


def _keys_of(entry: Entry) -> list[str]:
    """The key of its content, and of its prose if it has any."""
    content = f"{entry.digest}{name_key(entry.path)} {entry.facts_version}"
    return (
        [content, hashlib.sha256(_prose_of(entry).encode(errors="replace")).hexdigest()] if entry.prose else [content]
    )


def _prose_of(entry: Entry) -> str:
    return "\n".join([entry.prose.purpose, *entry.prose.gotchas, *entry.prose.conventions]) if entry.prose else ""
