"""Symbol tables by content: from memory, from the store, or from the parser when a file is first asked about."""

import threading
from collections import OrderedDict

from sidecar.brains.index.entry import Entry
from sidecar.brains.worktree import Worktree
from sidecar.store.symbol_store import SymbolStore
from sidecar.symbols.stored import StoredTable, key_of, stored_table
from sidecar.syntax.symbols.table import SymbolTable, Uses

# The tables in memory were read from about this much text.
_MOST_BYTES = 1_200_000


class Tables:
    """Safe to use from any thread. A method gives None if it needed the file, and that has changed since its entry."""

    def __init__(self, store: SymbolStore) -> None:
        self.store = store
        self._lock = threading.Lock()
        self._recent: OrderedDict[str, tuple[SymbolTable, int]] = OrderedDict()
        self._size = 0

    def table(self, worktree: Worktree, entry: Entry) -> SymbolTable | None:
        key = key_of(entry)
        with self._lock:
            if key in self._recent:
                self._recent.move_to_end(key)
                return self._recent[key][0]
        stored = self.store.definitions(key) or ((made := self.make(worktree, entry)) and made.definitions)
        if not stored:
            return None
        table = SymbolTable.from_text(stored)
        self._keep(key, table, len(stored))
        return table

    def uses(self, worktree: Worktree, entry: Entry) -> Uses | None:
        if (stored := self.store.uses(key_of(entry))) is not None:
            return Uses(stored)
        made = self.make(worktree, entry)
        return Uses(made.uses) if made else None

    def make(self, worktree: Worktree, entry: Entry) -> StoredTable | None:
        source = worktree.source_of(entry)
        if source is None:
            return None
        made = stored_table(entry.path, source.text)
        self.store.add_table(key_of(entry), *made)
        return made

    def _keep(self, key: str, table: SymbolTable, size: int) -> None:
        with self._lock:
            if key not in self._recent:
                self._recent[key] = (table, size)
                self._size += size
            while self._size > _MOST_BYTES and len(self._recent) > 1:
                self._size -= self._recent.popitem(last=False)[1][1]
