"""Replaces a note on disk only while it still holds what the writer saw, so that no person's save is overwritten.

On Linux and macOS the files are exchanged in one step and the old one is checked afterwards, which leaves no gap
between the check and the write. Linux also tells whether an editor has the file open for writing.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from sidecar.files import read_plain_file, stamp_of
from sidecar.system.file_swap import exchange, leased
from sidecar.system.files import flush_folder

SCRATCH_NAME = ".sidecar-write"


class SavedMeanwhile(Exception):
    """The file is not as the writer saw it, and has been left as it is."""


def swap(path: Path, old: bytes | None, new: bytes | None, *, flush: bool = True) -> None:
    """Turns `old` into `new`, durably unless the caller will `flush` many at once. None stands for no file.

    If it raises, the file is as it was.
    """
    scratch = path.with_name(SCRATCH_NAME)
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch.unlink(missing_ok=True)
    try:
        if new is not None:
            write_scratch(scratch, new, like=path, flush=flush)
        if old is None:
            _create(path, scratch)
        else:
            _displace(path, scratch, old, keeps_a_file=new is not None)
    except (FileNotFoundError, FileExistsError):
        raise SavedMeanwhile from None
    finally:
        with suppress(OSError):
            scratch.unlink()
    if flush:
        flush_folder(path.parent)


def write_scratch(scratch: Path, data: bytes, like: Path, *, flush: bool) -> None:
    with scratch.open("xb") as file:
        if stamp := stamp_of(like):
            scratch.chmod(stamp.mode & 0o666)
        file.write(data)
        if flush:
            file.flush()
            os.fsync(file.fileno())


def _create(path: Path, scratch: Path) -> None:
    try:
        os.link(scratch, path)
    except OSError:  # The file exists, or the file system has no hard links or no room for one.
        if os.path.lexists(path):
            raise SavedMeanwhile from None
        scratch.rename(path)


def _displace(path: Path, scratch: Path, old: bytes, *, keeps_a_file: bool) -> None:
    with _watching_for_writers(path, scratch) as has_writer:
        if has_writer() or read_plain_file(path, len(old) + 1) != old:
            raise SavedMeanwhile
        if not keeps_a_file:
            path.rename(scratch)
        elif not exchange(scratch, path):
            scratch.replace(path)
            return
        try:
            if has_writer() or read_plain_file(scratch, len(old) + 1) != old:
                raise SavedMeanwhile
        except (SavedMeanwhile, OSError):
            if keeps_a_file:
                exchange(scratch, path)
            else:
                _create(path, scratch)
            raise


@contextmanager
def _watching_for_writers(path: Path, scratch: Path) -> Iterator[Callable[[], bool]]:
    with leased(path) as is_leased:
        if is_leased():
            yield lambda: not is_leased()
            return
    # Either a program is writing, or there are no leases here. A file of our own tells which.
    scratch.touch()
    with leased(scratch) as is_leased:
        yield is_leased
