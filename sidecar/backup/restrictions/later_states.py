"""Reads other databases for what they know of the time since a backup. It changes none of them, whatever their state.

Audit chains say how two states are related: by the same first record, and by one holding the other's last.
"""

import sqlite3
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Row = dict[str, Any]


@dataclass(frozen=True)
class LaterState:
    """A state database, which may be missing, damaged or of an older schema. A second copy `may_lag` behind its own."""

    file: Path
    may_lag: bool = False

    def rows(self, query: str, *arguments: object) -> list[Row]:
        """As many as can be read."""
        found = []
        # Without a log beside it, a plain reader would leave one there.
        mode = "mode=ro" if Path(f"{self.file}-wal").exists() else "mode=ro&immutable=1"
        address = f"{self.file.as_uri()}?{mode}"
        with suppress(sqlite3.Error), closing(sqlite3.connect(address, uri=True)) as database:
            database.row_factory = sqlite3.Row
            for row in database.execute(query, arguments):
                found.append(dict(row))
        return found

    def last_record(self) -> Row | None:
        return next(iter(self.rows("SELECT number, hash, at FROM audit ORDER BY number DESC LIMIT 1")), None)

    def continues(self, other: "LaterState") -> bool:
        """Whether this is `other` as it was then or later."""
        last = other.last_record()
        return last is not None and self._holds(last)

    def is_related_to(self, other: "LaterState") -> bool:
        return any(map(self._holds, other.rows("SELECT number, hash FROM audit WHERE number = 1")))

    def is_sound(self) -> bool:
        return self.rows("PRAGMA quick_check(1)") == [{"quick_check": "ok"}]

    def _holds(self, record: Row) -> bool:
        return bool(self.rows("SELECT 1 FROM audit WHERE number = ? AND hash = ?", record["number"], record["hash"]))


def latest_known(restored: LaterState, later_states: Sequence[LaterState]) -> LaterState | None:
    """The one that knows all that has happened since `restored` was taken, if any does."""
    related = [each for each in later_states if each.is_related_to(restored)]
    for candidate in related:
        if not candidate.may_lag and candidate.is_sound():
            others = (each for each in (restored, *related) if not candidate.continues(each))
            if all(_last_written(each) < _last_written(candidate) for each in others):
                return candidate
    return None


def _last_written(later_state: LaterState) -> str:
    return str((later_state.last_record() or {}).get("at", ""))
