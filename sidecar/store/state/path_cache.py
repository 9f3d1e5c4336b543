"""Remembers which files a table speaks of, so that most reads of a brain need neither a query nor a thread.

It only ever rules a file out, and only while nothing has been written since it was read. Another daemon's
write counts from the moment that this one hears of it.
"""

import time
import unicodedata
from typing import Any

from sqlalchemy import Select

from sidecar.store.state.database import State

_MOST_PATHS = 2000
# The table is read again no more often than this, however often it is written.
SECONDS_BETWEEN_READS = 1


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
