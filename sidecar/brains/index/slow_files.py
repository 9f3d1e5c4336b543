"""The files whose parse was too slow to keep questions waiting. Each counts as skipped until a worker has read it."""

import logging
import threading
from collections.abc import Callable

from sidecar.brains.index.entries import Entries
from sidecar.files import Stamp, still_has

_log = logging.getLogger(__name__)

STILL_PARSING = "slow to parse, and still being read"


class SlowFiles:
    """Finishes one file at a time, on a thread that the daemon's exit does not wait for."""

    def __init__(self, root: str, index: Entries) -> None:
        self._root = root
        self._index = index
        self._stamps: dict[str, Stamp | None] = {}
        self._turn = threading.Lock()

    def put_off(self, path: str, stamp: Stamp | None, finish: Callable[[str], None]) -> None:
        self._stamps[path] = stamp
        threading.Thread(target=self._run, args=(path, finish), name="slow file", daemon=True).start()

    def is_waiting(self, path: str) -> bool:
        return self._index.skip_reason(path) == STILL_PARSING

    def is_in_hand(self, path: str) -> bool:
        """Whether it is waiting, and has not changed since it was put off."""
        return self.is_waiting(path) and still_has(f"{self._root}/{path}", self._stamps.get(path))

    def _run(self, path: str, finish: Callable[[str], None]) -> None:
        with self._turn:
            try:
                finish(path)
            except Exception:
                _log.exception("Unexpected failure while reading %s", path)
