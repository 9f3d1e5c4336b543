"""A glance at `state.db` for the command line, which cannot afford the imports that opening it takes."""

import os
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from sidecar.client.location import NOTE_INDEX_NAME
from sidecar.system.sqlite_address import sqlite_address

_MAGIC = b"SQLite format 3\0"
_HEADER_BYTES = 100
_LARGEST_PAGE = 65536
_LARGEST_CHECKED_WHOLE = 8 * 1024 * 1024
# It tells `sidecar up` of a loss, once a new database has taken the place of the lost one.
_LOSS_MARKER = "state.lost"


def superseded_marker(path: Path) -> Path:
    """It exists once a team's state has been used in the place of this database, which so may be out of date."""
    return path.with_name("state.superseded")


def note_loss(path: Path) -> bool:
    """For a daemon that is about to open the database: whether there was one, which is now gone or empty."""
    is_lost, marker = _is_lost(path), path.with_name(_LOSS_MARKER)
    with suppress(OSError):
        marker.touch() if is_lost else marker.unlink(missing_ok=True)
    return is_lost


def looks_damaged(path: Path) -> bool:
    """Whether it is lost, cut short or not SQLite's, or small with a bad page. Only opening it gives a verdict."""
    if _is_lost(path) or path.with_name(_LOSS_MARKER).exists():
        return True
    try:
        with path.open("rb") as file:
            header, size = file.read(_HEADER_BYTES), os.fstat(file.fileno()).st_size
    except FileNotFoundError:
        return False
    except OSError:
        return True
    page_bytes, pages = int.from_bytes(header[16:18]), int.from_bytes(header[28:32])
    promised = pages * (_LARGEST_PAGE if page_bytes == 1 else page_bytes)
    is_unfit = not header.startswith(_MAGIC) or size < max(promised, _HEADER_BYTES)
    return size > 0 and (is_unfit or (size <= _LARGEST_CHECKED_WHOLE and _has_bad_page(path)))


def _is_lost(path: Path) -> bool:
    """The notes' index is made only after the database."""
    return path.with_name(NOTE_INDEX_NAME).exists() and not (path.exists() and path.stat().st_size)


def _has_bad_page(path: Path) -> bool:
    """It takes no lock and makes no file, so a daemon that writes meanwhile may cause a false alarm."""
    try:
        with closing(sqlite3.connect(sqlite_address(path.absolute(), "immutable=1"), uri=True)) as database:
            return bool(database.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok")
    except sqlite3.Error:
        return True
