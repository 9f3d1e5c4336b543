"""The database's clock, read without a query. This machine's own time of day plays no part once it has been set."""

import threading
import time

from sidecar.system.clock import steady


class ServerClock:
    """The server's time, as an offset from `steady`. Safe to use from any thread."""

    def __init__(self) -> None:
        self._offset = time.time() - steady()
        self._lock = threading.Lock()
        self._is_set = False

    def now(self) -> float:
        return steady() + self._offset

    def set(self, server_time: float, asked_at: float) -> None:
        """The server read its clock between `asked_at`, by `steady`, and now. A slow answer sets nothing back."""
        least, most = server_time - steady(), server_time - asked_at
        with self._lock:
            self._offset = max(self._offset, least) if self._is_set and self._offset <= most else least
            self._is_set = True
