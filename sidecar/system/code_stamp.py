"""Tells one installed state of Sidecar's code from another, as a version's number cannot between two releases."""

import hashlib
import os
import sys
from collections.abc import Iterator

import sidecar


def code_stamp() -> str:
    """Changes with Python's version, and with any of Sidecar's modules and queries on the disk."""
    files = sorted(_files_in(os.path.dirname(sidecar.__file__)))
    return hashlib.sha256(repr((sys.version, files)).encode()).hexdigest()


def _files_in(folder: str) -> Iterator[tuple[str, int, int]]:
    with os.scandir(folder) as listing:
        for entry in listing:
            if entry.name.endswith((".py", ".scm")):
                yield entry.path, entry.stat().st_size, entry.stat().st_mtime_ns
            elif entry.is_dir() and entry.name != "__pycache__":
                yield from _files_in(entry.path)


# That of the code which this process runs, whatever an upgrade has put on the disk since.
LOADED_CODE = code_stamp()
