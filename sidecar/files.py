"""File primitives that every layer shares: atomic replacement, and stamps that tell when a file changed."""

import os
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from sidecar.system.file_times import last_change_ns
from sidecar.system.in_use import move, open_unobtrusively

# A file can change again within one tick of its file system's clock and keep its stamp. FAT's tick is the longest.
LONGEST_TICK_NS = 2_000_000_000


class Stamp(NamedTuple):
    """What `stat` says of a file. Equal stamps mean equal bytes, unless the file changed within one clock tick."""

    size: int
    mtime_ns: int
    ctime_ns: int
    inode: int
    mode: int

    @classmethod
    def of(cls, path: str | Path, *, follow: bool = False) -> "Stamp":
        return cls._make(_stamp_fields(path, follow))

    def is_settled(self) -> bool:
        """Whether any further change would give another stamp. Ask before reading the bytes that it is to vouch for."""
        return time.time_ns() - max(self.mtime_ns, self.ctime_ns) > LONGEST_TICK_NS


def _stamp_fields(path: str | Path, follow: bool) -> tuple[int, ...]:
    status = os.stat(path) if follow else os.lstat(path)
    return status.st_size, status.st_mtime_ns, last_change_ns(path, status, follow), status.st_ino, status.st_mode


def stamp_of(path: str | Path, *, follow: bool = False) -> Stamp | None:
    """The stamp of `path`, or None if there is nothing to see."""
    try:
        return Stamp.of(path, follow=follow)
    except OSError:
        return None


def still_has(path: str, stamp: Stamp | None) -> bool:
    """Whether `path` has that stamp now. A search asks this of every file, so it builds no new one."""
    try:
        return _stamp_fields(path, False) == stamp
    except OSError:
        return False


def replace_file(path: Path, data: bytes, *, mode: int = 0o666, scratch: str | None = None) -> None:
    """Puts `data` at `path` so that a reader sees the old bytes or the new, never a part.

    `scratch` names the temporary file in the same folder. A link at either name is replaced, not followed.
    """
    temporary = path.with_name(scratch or f".{path.name}.{os.getpid()}.tmp")
    temporary.unlink(missing_ok=True)
    try:
        with open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(data)
        move(temporary, path)
    except OSError:
        with suppress(OSError):
            temporary.unlink()
        raise


def read_plain_file(path: str | Path, limit: int) -> bytes:
    """At most `limit` bytes of a file, without following a link at its name or waiting on a pipe."""
    with open(path, "rb", opener=open_unobtrusively) as file:
        size = os.fstat(file.fileno()).st_size
        return file.read(min(limit, size + 1)) or b""


def is_inside(root: Path, path: Path) -> bool:
    """Whether `path` lies in `root` once every link is resolved. `root` must be resolved already."""
    return Path(os.path.realpath(path)).is_relative_to(root)
