"""Makes symbol tables ahead of the questions: many in worker processes, which keeps the daemon quick and small."""

import threading
import time
from collections import OrderedDict
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress

from sidecar.brains.follower import REST_SECONDS
from sidecar.brains.index.entry import Entry
from sidecar.brains.worktree import Worktree
from sidecar.symbols.stored import StoredTable, key_of, stored_table
from sidecar.symbols.tables import Tables
from sidecar.syntax.parser import SlowParse, hurrying
from sidecar.system.workers import Workers, in_a_worker, usable_cores

# Starting a process costs about as much as this many files' tables.
WORTH_A_WORKER = 15
BYTES_WORTH_A_WORKER = 200_000
_AT_ONCE = 2


class TablesAhead:
    """Safe to use from any thread. A table that a worker fails to make is left until a question needs it."""

    def __init__(self, tables: Tables) -> None:
        self._tables = tables
        self._lock = threading.Lock()
        self._wanted: OrderedDict[str, tuple[Worktree, Entry]] = OrderedDict()
        self._thread = ThreadPoolExecutor(1, "tables")
        self._workers: Workers[StoredTable] | None = None
        self._is_closed = False

    @property
    def is_busy(self) -> bool:
        return self._workers is not None

    def make(self, worktree: Worktree, entries: Iterable[Entry], *, first: bool = False) -> Future[None]:
        """With `first` they go to the front, and the last of them leads."""
        with self._lock:
            for entry in entries:
                self._wanted[key := key_of(entry)] = (worktree, entry)
                if first:
                    self._wanted.move_to_end(key, last=False)
        return self._thread.submit(self._work)

    def close(self) -> None:
        self._is_closed = True
        if workers := self._workers:
            workers.close()
        self._thread.shutdown(wait=False, cancel_futures=True)

    def _work(self) -> None:
        while self._wanted and not self._is_closed:
            if len(self._wanted) >= WORTH_A_WORKER:
                self._work_in_workers()
            elif wanted := self._next():
                self._make_one(*wanted)
                time.sleep(REST_SECONDS)

    def _make_one(self, worktree: Worktree, entry: Entry) -> None:
        """Here, unless it would keep the interpreter from the questions for long."""
        if (source := worktree.source_of(entry)) is None:
            return
        made = None
        if len(source.data) < BYTES_WORTH_A_WORKER:
            with suppress(SlowParse), hurrying():
                made = stored_table(entry.path, source.text)
        if made := made or in_a_worker(stored_table, entry.path, entry.path, source.text):
            self._tables.store.add_table(key_of(entry), *made)

    def _work_in_workers(self) -> None:
        cores = usable_cores()
        keys: dict[str, str] = {}
        self._workers = workers = Workers(stored_table, _AT_ONCE)
        try:
            while not self._is_closed:
                workers.hire(min(cores, len(self._wanted) // WORTH_A_WORKER))
                # Few are handed out at a time, so that those which a question needs can come next.
                while len(workers) < 2 * _AT_ONCE * cores and (wanted := self._next()):
                    worktree, entry = wanted
                    if source := worktree.source_of(entry):
                        name = f"{entry.path} ({entry.digest})"
                        keys[name] = key_of(entry)
                        workers.add(name, entry.path, source.text)
                if not workers:
                    return
                name, made = workers.take(wait=True)
                if (key := keys.pop(name, None)) and made:
                    self._tables.store.add_table(key, *made)
        finally:
            workers.close()
            self._workers = None

    def _next(self) -> tuple[Worktree, Entry] | None:
        """Passes over those that a question has made meanwhile."""
        while True:
            with self._lock:
                if not self._wanted:
                    return None
                key, wanted = self._wanted.popitem(last=False)
            if not self._tables.store.has_table(key):
                return wanted
