"""A SQLite file whose content can all be made again, so that no failure of the database reaches a caller.

A corrupt file, or one of another format, is replaced by an empty one; a read that fails finds nothing; and `generation`
changes whenever something may not have been kept.
"""

import logging
import sqlite3
import threading
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from sidecar.system.in_use import remove_file

_log = logging.getLogger(__name__)

Statement = tuple[str, Iterable[Sequence[object]]]

# The system caches the file too, so a page cache of the usual 2 MB buys little.
SMALL_CACHE = "PRAGMA cache_size = -512"


def remove_index(path: Path) -> None:
    for suffix in ("", "-wal", "-shm", "-journal"):
        remove_file(Path(f"{path}{suffix}"))


class Rebuildable:
    """Safe to use from any thread. `problem` says why the file cannot be written, for as long as that lasts."""

    def __init__(self, path: Path, schema: str, version: int) -> None:
        self._path = path
        self._schema = schema
        self._version = version
        self._lock = threading.Lock()
        self._connection: sqlite3.Connection | None = None
        self._closed = False
        self.generation = 0
        self.problem: str | None = None

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._disconnect()

    def _read(self, query: str, *parameters: object) -> list[Any]:
        with self._lock:
            try:
                return [] if self._closed else self._connected().execute(query, parameters).fetchall()
            except (sqlite3.Error, OSError) as error:
                self._recover(error)
                return []

    def _write(self, *statements: Statement) -> None:
        with self._lock:
            if self._closed:
                return
            try:
                with self._connected() as connection:
                    for statement, rows in statements:
                        connection.executemany(statement, rows)
            except (sqlite3.Error, OSError) as error:
                self._recover(error)
            else:
                self.problem = None

    def _connected(self) -> sqlite3.Connection:
        if self._connection is None:
            try:
                return self._open()
            except sqlite3.DatabaseError as error:
                if not _is_corruption(error):
                    raise
                self._recover(error)
                return self._open()
        return self._connection

    def _open(self) -> sqlite3.Connection:
        connection = self._connection = sqlite3.connect(self._path, check_same_thread=False)
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("PRAGMA synchronous = NORMAL")
        connection.execute("PRAGMA secure_delete = ON")
        connection.execute(SMALL_CACHE)
        version = connection.execute("PRAGMA user_version").fetchone()[0]
        if version == 0:
            connection.executescript(f"BEGIN; {self._schema} PRAGMA user_version = {self._version}; COMMIT;")
        elif version != self._version:
            self._upgrade(connection, version)
        return connection

    def _upgrade(self, connection: sqlite3.Connection, version: int) -> None:
        """Brings a file of another format to this one, or raises to have it replaced."""
        raise sqlite3.DatabaseError(f"it has format {version}, not {self._version}")

    def _recover(self, error: Exception) -> None:
        self.generation += 1
        self._disconnect()
        if _is_corruption(error):
            _log.warning("Rebuilding %s: %s", self._path.name, error)
            remove_index(self._path)
        elif self.problem is None:
            self.problem = f"{self._path} cannot be written ({error}); free some space or fix its permissions."
            _log.error("%s", self.problem)

    def _disconnect(self) -> None:
        if self._connection is not None:
            self._connection.close()
        self._connection = None


def _is_corruption(error: Exception) -> bool:
    """Whether the fault lies in the file's content, not in the disk or the permissions."""
    name = getattr(error, "sqlite_errorname", "")
    outside = ("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_CANTOPEN", "SQLITE_READONLY", "SQLITE_BUSY", "SQLITE_PERM")
    return isinstance(error, sqlite3.DatabaseError) and not name.startswith(outside)
