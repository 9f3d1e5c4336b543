"""One worktree as a codebase in which names can be resolved.

Every file's words are stored at once, which is cheap, and tell which files a question concerns. Their tables are made
then, unless the background work has come to them first. The words of a few changed files wait for that work too.
"""

from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import Future
from itertools import islice

from sidecar.brains.index.entry import Entry
from sidecar.brains.worktree import Worktree
from sidecar.symbols.bulk import WORTH_A_WORKER, TablesAhead
from sidecar.symbols.stored import key_of, stored_words, words_of
from sidecar.symbols.tables import Tables
from sidecar.syntax.facts import Import
from sidecar.syntax.symbols.codebase import WORD
from sidecar.syntax.symbols.table import SymbolTable, Uses

_BATCH_FILES = 20
_MOST_UNSTORED = 30
# One question comes back to the same files, but may go through very many.
_MOST_USES_BYTES = 8_000_000


class SymbolIndex:
    """Use it from one thread at a time. `missed` has the files that a question needed, but that had changed again.

    It `is_whole` if the first scan had ended when the question began.
    """

    def __init__(self, worktree: Worktree, tables: Tables, ahead: TablesAhead) -> None:
        self.worktree = worktree
        self.missed: set[str] = set()
        self.is_whole = False
        # For each file with no entry that has been searched: its revision, its size and its words.
        self.words_without_entry: dict[str, tuple[int, int, bytes]] = {}
        self._tables = tables
        self._ahead = ahead
        self._store = tables.store
        self._generation = self._store.generation
        self._changes_seen = 0
        self._ids: dict[str, int] = {}
        self._paths: dict[int, tuple[str, ...]] = {}
        # The files whose words are not stored, each with its words in lower case once a question has read them.
        self._unindexed: dict[str, Collection[str] | None] = {}
        # The contents that have come since tables were last made ahead.
        self._new_ids: set[int] = set()
        self._waiting: dict[str, None] = {}
        self._in_use: dict[str, SymbolTable] = {}
        self._uses: dict[str, Uses] = {}
        self._uses_bytes = 0
        self._mentions: dict[str, Collection[str]] = {}

    @property
    def stored_ids(self) -> Collection[int]:
        return self._paths.keys()

    def review(self) -> None:
        """Notes which files have changed. `index_words` takes them in."""
        self._changes_seen, paths = self.worktree.changed_since(self._changes_seen)
        if paths is None or self._generation != self._store.generation:
            self._generation = self._store.generation
            paths = {entry.path for entry in self.worktree.entries()}.union(self._ids)
        for path in paths:
            if (number := self._ids.pop(path, None)) is not None:
                self._paths[number] = tuple(other for other in self._paths[number] if other != path)
                if not self._paths[number]:
                    del self._paths[number]
        self._unindexed |= dict.fromkeys(paths)
        self._waiting = dict.fromkeys(self._unindexed)

    def begin_question(self) -> None:
        self.is_whole = self.worktree.scanned.is_set()
        self.review()
        while len(self._waiting) > _MOST_UNSTORED:
            self.index_words()

    def end_question(self) -> None:
        """Lets go of what the last question used."""
        self.missed = set()
        self._in_use, self._uses, self._mentions = {}, {}, {}
        self._uses_bytes = 0

    def index_words(self) -> bool:
        """Takes in a few of the changed files, and says whether more are waiting."""
        batch = list(islice(reversed(self._waiting), _BATCH_FILES))
        entries = {path: entry for path in batch if (entry := self.worktree.entry(path))}
        keys = {path: key_of(entry) for path, entry in entries.items()}
        ids = self._store.ids(keys.values()) if keys else {}
        missing = [entries[path] for path, key in keys.items() if key not in ids]
        if words := [stored_words(each, source) for each in missing if (source := self.worktree.source_of(each))]:
            self._store.add_words(words)
            ids |= self._store.ids([key_of(each) for each in missing])
        for path in batch:
            del self._waiting[path]
            if (number := ids.get(keys.get(path, ""))) is not None:
                self._ids[path] = number
                self._new_ids.add(number)
                self._paths[number] = (*self._paths.get(number, ()), path)
            if path in self._ids or path not in entries:
                del self._unindexed[path]
        return bool(self._waiting)

    def make_tables(self) -> Future[None]:
        """Starts on those that the files which have come since the last call lack."""
        ids, self._new_ids = self._new_ids, set()
        return self._ahead.make(self.worktree, self._lacking_table(ids))

    def table(self, path: str) -> SymbolTable:
        if path not in self._in_use:
            entry = self.worktree.entry(path)
            table = self._tables.table(self.worktree, entry) if entry else SymbolTable()
            if table is None:
                self.missed.add(path)
            self._in_use[path] = table or SymbolTable()
        return self._in_use[path]

    def uses(self, path: str) -> Uses:
        if path not in self._uses:
            entry = self.worktree.entry(path)
            uses = self._tables.uses(self.worktree, entry) if entry else Uses()
            if uses is None:
                self.missed.add(path)
            if self._uses_bytes > _MOST_USES_BYTES:
                self._uses, self._uses_bytes = {}, 0
            self._uses[path] = uses or Uses()
            self._uses_bytes += len(self._uses[path].text)
        return self._uses[path]

    def mentioning(self, name: str) -> Collection[str]:
        if name not in self._mentions:
            words = WORD.findall(name)
            ids = self._store.with_words(words) if words else self._paths
            self._hurry(ids)
            self._mentions[name] = self._paths_of(ids, words)
        return self._mentions[name]

    def defining(self, name: str) -> Collection[str]:
        words = WORD.findall(name)
        return self._paths_of(self._store.defining(words, name) if words else self._paths, words)

    def locate(self, path: str, wanted: Import) -> Sequence[str]:
        return self.worktree.locate(path, wanted)

    def groups(self) -> Mapping[str, str]:
        return self.worktree.index.groups()

    def importers(self, path: str) -> Collection[str]:
        return self.worktree.importers(path)

    def _hurry(self, ids: Collection[int]) -> None:
        """Has workers make the tables that a question is about to need. It goes by path, so they begin at the end."""
        if self._ahead.is_busy or len(self._new_ids) >= WORTH_A_WORKER:
            entries = self._lacking_table(ids)
            if len(entries) >= (1 if self._ahead.is_busy else WORTH_A_WORKER):
                self._ahead.make(self.worktree, entries, first=True)

    def _lacking_table(self, ids: Collection[int]) -> list[Entry]:
        paths = sorted(self._paths[number][0] for number in self._store.lacking_table(ids) if number in self._paths)
        return [entry for path in paths if (entry := self.worktree.entry(path))]

    def _paths_of(self, ids: Collection[int], words: Collection[str]) -> list[str]:
        if self._generation != self._store.generation:  # The store has failed, so any file may be concerned.
            return [entry.path for entry in self.worktree.entries()]
        unindexed = (path for path in self._unindexed if self._may_have(path, words))
        return [*(path for number in ids for path in self._paths.get(number, ())), *unindexed]

    def _may_have(self, path: str, words: Collection[str]) -> bool:
        known = self._unindexed[path]
        if known is None:
            if (entry := self.worktree.entry(path)) is None:
                return False
            if len(self._unindexed) > _MOST_UNSTORED or (source := self.worktree.source_of(entry)) is None:
                return True
            known = self._unindexed[path] = set(map(str.lower, words_of(source)))
        return all(word.lower() in known for word in words)
