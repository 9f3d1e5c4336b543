"""The lock that makes a daemon the only one of its repository. The system frees it when the process ends, however."""

import os
import sys
from contextlib import suppress

from filelock import FileLock, Timeout

from sidecar.client.location import Location
from sidecar.system.in_use import remove_file

_LOOK_SECONDS = 2


class LifetimeLock:
    def __init__(self, location: Location) -> None:
        self._path = location.lock_file
        self._endpoint_file = location.endpoint_file
        self._lock = FileLock(self._path, thread_local=False, mode=0o600)
        self._identity: os.stat_result | None = None

    def acquire(self, timeout: float = 0) -> bool:
        try:
            self._lock.acquire(timeout=timeout)
        except Timeout:
            return False
        self._identity = os.stat(self._path)
        return True

    def take_over(self, timeout: float = 0) -> bool:
        """Acquires it for a new daemon, and removes the address that a killed one left behind."""
        if not self.acquire(timeout):
            return False
        remove_file(self._endpoint_file)
        # By this an editor's hook knows that a daemon is on its way.
        os.utime(self._path)
        return True

    def wait_until_free(self) -> None:
        """In the kernel where that can be done, so that waiting costs nothing."""
        if sys.platform == "win32":
            with self._lock.acquire(poll_interval=_LOOK_SECONDS):
                return
        import fcntl

        with suppress(FileNotFoundError), self._path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH)

    def release(self) -> None:
        self._lock.release()

    def still_guards(self) -> bool:
        """False once the lock's file is gone or replaced, since another daemon could then take a new one."""
        with suppress(FileNotFoundError, NotADirectoryError):
            return self._identity is not None and os.path.samestat(self._identity, os.stat(self._path))
        return False
