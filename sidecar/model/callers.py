"""Tells this user's other daemons that someone waits for an Ollama, so that their background work gives way.

Each such call holds a lock on a file of its own. The system frees the lock of a killed process, and the time in the
file's name ends the claim of a frozen one. Where there can be no lock, each daemon goes by its own callers.
"""

import hashlib
import os
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

from filelock import FileLock, Timeout

from sidecar.model.ollama.address import is_direct, shown_url

# A daemon that looks at a file just as it is made takes it for a dead one's.
_TRIES = 3
_ALL_SLOTS = 1000


class Callers:
    """The waiting callers of one Ollama."""

    def __init__(self, folder: Path, url: str) -> None:
        self._folder = folder
        # This machine has many names.
        place = str(urlsplit(shown_url(url)).port) if is_direct(url) else shown_url(url)
        self._key = _hash(place)
        self._own: set[str] = set()

    @contextmanager
    def announced(self, model: str, seconds: float) -> Iterator[None]:
        for _ in range(_TRIES):
            name = f"{self._key}-{_hash(model)}-{time.time() + seconds:.0f}-{secrets.token_hex(6)}"
            lock = FileLock(self._folder / name, thread_local=False)
            with suppress(OSError):
                lock.acquire(blocking=False)
                break
        self._own.add(name)
        try:
            yield
        finally:
            self._own.remove(name)
            _remove(lock)

    def elsewhere(self, model: str) -> int:
        """How many slots of `model` the other daemons' callers need: all of them, to load another model."""
        try:
            names = [name for name in os.listdir(self._folder) if name.startswith(self._key) and name not in self._own]
        except OSError:
            return 0
        same = f"{self._key}-{_hash(model)}"
        return sum(1 if name.startswith(same) else _ALL_SLOTS for name in names if self._is_waiting(name))

    def _is_waiting(self, name: str) -> bool:
        lock = FileLock(self._folder / name, thread_local=False)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            until = name.rpartition("-")[0].rpartition("-")[2]
            return until.isdigit() and time.time() < int(until)
        except OSError:
            return False
        _remove(lock)
        return False


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]


def _remove(lock: FileLock) -> None:
    """Windows deletes no file that is open."""
    lock.release()
    with suppress(OSError):
        os.unlink(lock.lock_file)
