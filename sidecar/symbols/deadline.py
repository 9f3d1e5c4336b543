"""The time that a search may take, of which making symbol tables is no part."""

import time
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import TypeVar

from sidecar.syntax.facts import Import
from sidecar.syntax.symbols.codebase import Codebase
from sidecar.syntax.symbols.table import SymbolTable, Uses

T = TypeVar("T")

_MOST_SEARCH_SECONDS = 4
# Other questions wait meanwhile, and a client gives up in the end.
_MOST_SECONDS = 25


class TimedCodebase:
    """Adds up the processor time of the first request for each table, which is the one that may parse a file."""

    def __init__(self, codebase: Codebase) -> None:
        self.seconds = 0.0
        self._codebase = codebase
        self._tables: set[str] = set()
        self._uses: set[str] = set()

    def table(self, path: str) -> SymbolTable:
        return self._timed(self._codebase.table, path, self._tables)

    def uses(self, path: str) -> Uses:
        return self._timed(self._codebase.uses, path, self._uses)

    def mentioning(self, name: str) -> Collection[str]:
        return self._codebase.mentioning(name)

    def defining(self, name: str) -> Collection[str]:
        return self._codebase.defining(name)

    def locate(self, path: str, wanted: Import) -> Sequence[str]:
        return self._codebase.locate(path, wanted)

    def groups(self) -> Mapping[str, str]:
        return self._codebase.groups()

    def importers(self, path: str) -> Collection[str]:
        return self._codebase.importers(path)

    def _timed(self, get: Callable[[str], T], path: str, seen: set[str]) -> T:
        if path in seen:
            return get(path)
        seen.add(path)
        start = time.thread_time()
        found = get(path)
        self.seconds += time.thread_time() - start
        return found


class Deadline:
    def __init__(self, codebase: TimedCodebase) -> None:
        self._codebase = codebase
        self._search_end = self._searched() + _MOST_SEARCH_SECONDS
        self._end = time.monotonic() + _MOST_SECONDS

    @property
    def has_passed(self) -> bool:
        return self._searched() > self._search_end or time.monotonic() > self._end

    def _searched(self) -> float:
        return time.thread_time() - self._codebase.seconds
