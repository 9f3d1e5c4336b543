"""Small parts of the state that are kept in memory, in step with every daemon's changes, so that reads need no query.

It only ever rules a file out, and only while nothing has been written since it was read. Another daemon's
write counts from the moment that this one hears of it.
"""

import threading
import time
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, Generic, TypeVar

from sqlalchemy import Connection, Select

from sidecar.signals import Signal
from sidecar.store.state.database import State, StateUnavailable

T = TypeVar("T")
_MOST_PATHS = 2000
# The table is read again no more often than this, however often it is written.
SECONDS_BETWEEN_READS = 1


class CachedValue(Generic[T]):
    """A value read from the state. Any thread may read `current`; `changed` is emitted on the thread of a change."""

    def __init__(self, state: State, topic: str, read: Callable[[Connection], T], empty: T) -> None:
        self._state = state
        self._topic = topic
        self._read = read
        # Whoever holds it keeps other threads from changing the value, and may still change it themselves.
        self.one_change = threading.RLock()
        self._one_swap = threading.Lock()
        self._swaps = 0
        self._open = threading.local()
        self._current = empty
        self.changed: Signal[()] = Signal()
        state.news[topic].subscribe(self.refresh)

    @property
    def current(self) -> T:
        """Within a change, its own thread gets the value as that began, or as its latest inner change left it."""
        uncommitted: T | None = getattr(self._open, "value", None)
        return self._current if uncommitted is None else uncommitted

    def refresh(self) -> None:
        """Takes in what another daemon wrote. It waits for no writer, which could be waiting for a server."""
        while True:
            swaps = self._swaps
            with self._state.reading() as connection:
                found = self._read(connection)
            if self._swap(found, swaps):
                return self.changed.emit()

    @contextmanager
    def changing(self, *, wait: bool = True) -> Iterator[tuple[Connection, T]]:
        """A write transaction, and the value as it begins.

        Once the block has ended the change is in force here, and with `wait` in every daemon that is connected. A
        change that begins within the block is part of the same transaction, and so is in force only then too.
        """
        if (joined := getattr(self._open, "connection", None)) is not None:
            yield joined, self._read(joined)
            self._open.value = self._read(joined)
            return
        with self.one_change:
            with self._state.writing() as connection:
                swaps = self._swaps
                before = self._read(connection)
                self._open.connection, self._open.value = connection, before
                try:
                    yield connection, before
                finally:
                    self._open.connection = self._open.value = None
                after = self._read(connection)
                if after != before:
                    self._state.tell(self._topic)
            if not self._swap(after, swaps):
                with suppress(StateUnavailable):  # It is read again when the database is back.
                    self.refresh()
        self.changed.emit()
        if wait and after != before:
            self._state.wait_for_others()

    def _swap(self, value: T, swaps: int) -> bool:
        """Refuses a value that may be older than one that came in while it was read."""
        with self._one_swap:
            if swaps != self._swaps:
                return False
            self._current = value
            self._swaps += 1
            return True


class PathCache:
    """`starts` selects one column: paths, or the starts of paths. Safe to use from any thread."""

    def __init__(self, state: State, starts: Select[Any]) -> None:
        self._state = state
        self._starts = starts.distinct().limit(_MOST_PATHS + 1)
        self._known: tuple[int, tuple[str, ...] | None] = (-1, None)
        self._next_read = 0.0

    def rules_out(self, path: str) -> bool:
        """Reads memory only."""
        writes, starts = self._known
        return writes == self._state.writes and starts is not None and not _folded(path).startswith(starts)

    def renew(self) -> None:
        """Blocks. Call it beside the query that `rules_out` could not spare."""
        writes = self._state.writes
        if writes == self._known[0] or time.monotonic() < self._next_read:
            return
        self._next_read = time.monotonic() + SECONDS_BETWEEN_READS
        with self._state.reading() as connection:
            starts = tuple(map(_folded, connection.scalars(self._starts)))
        self._known = (writes, starts if len(starts) <= _MOST_PATHS else None)


def _folded(path: str) -> str:
    return unicodedata.normalize("NFC", path).casefold()
