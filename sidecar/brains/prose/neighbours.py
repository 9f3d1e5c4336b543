"""Keeps daemons whose trees overlap, as those of a repository and of the folder around it do, from doing work twice.

They take turns at a content, and each looks in the others' indexes first. That needs no word between them, so it holds
whichever of them runs, starts first or is killed.
"""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from sidecar.client.location import data_folder, projects_around, short_hash

# A daemon that is stuck must not hold up the others for good.
_LONGEST_WAIT_SECONDS = 900
_POLL_SECONDS = 0.1


class Neighbours:
    """The projects that hold one file. Making it blocks."""

    def __init__(self, file: Path) -> None:
        self._folder = file.parent
        innermost = next(projects_around(self._folder), None)
        self._key = short_hash(innermost.main if innermost else self._folder)

    def indexes(self) -> list[Path]:
        """Blocks. A project may have come about since the turn began."""
        return [each.index_file for each in projects_around(self._folder)]

    @asynccontextmanager
    async def turn(self, fingerprint: str, *, waits: bool) -> AsyncIterator[None]:
        file = data_folder() / "describing" / f"{self._key}-{short_hash(Path(fingerprint))}"
        lock = FileLock(file, thread_local=False)
        deadline = time.monotonic() + _LONGEST_WAIT_SECONDS * waits
        while _is_taken(lock) and time.monotonic() < deadline:
            await asyncio.sleep(_POLL_SECONDS)
        try:
            yield
        finally:
            if lock.is_locked:
                with suppress(OSError):
                    file.unlink()
                lock.release()


def _is_taken(lock: FileLock) -> bool:
    """Takes it if it is free. Where there can be no lock, the work goes on without."""
    try:
        lock.acquire(blocking=False)
    except OSError as error:
        return isinstance(error, Timeout)
    return False
