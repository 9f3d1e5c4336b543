"""`index.db`: each worktree's file records, and prose by content. Everything here can be made again."""

import json
import sqlite3
import time
from collections.abc import Collection, Mapping
from contextlib import closing, suppress
from pathlib import Path

from sidecar.secrets.mask import mask
from sidecar.store.rebuildable import Rebuildable
from sidecar.system.sqlite_address import sqlite_address

_VERSION = 3
_VERSION_WITH_SECRETS = 1
_VERSION_WITHOUT_SNAPSHOTS = 2
_SNAPSHOTS = "CREATE TABLE IF NOT EXISTS snapshots (root TEXT PRIMARY KEY, code TEXT NOT NULL, record BLOB NOT NULL);"
_SCHEMA = f"""
{_SNAPSHOTS}
CREATE TABLE worktrees (root TEXT PRIMARY KEY);
CREATE TABLE files (root TEXT, path TEXT, record BLOB NOT NULL, PRIMARY KEY (root, path));
CREATE TABLE prose (fingerprint TEXT PRIMARY KEY, record BLOB NOT NULL, written_at REAL NOT NULL);
CREATE TABLE contents (digest TEXT PRIMARY KEY, fingerprint TEXT NOT NULL) WITHOUT ROWID;
"""


class Index(Rebuildable):
    def __init__(self, path: Path) -> None:
        super().__init__(path, _SCHEMA, _VERSION)

    def worktrees(self) -> list[str]:
        return [root for (root,) in self._read("SELECT root FROM worktrees")]

    def add_worktree(self, root: str) -> None:
        self._write(("INSERT OR IGNORE INTO worktrees VALUES (?)", [(root,)]))

    def remove_worktree(self, root: str) -> None:
        self._write(
            ("DELETE FROM worktrees WHERE root = ?", [(root,)]),
            ("DELETE FROM files WHERE root = ?", [(root,)]),
            ("DELETE FROM snapshots WHERE root = ?", [(root,)]),
        )

    def files(self, root: str) -> dict[str, bytes]:
        return dict(self._read("SELECT path, record FROM files WHERE root = ?", root))

    def save_files(self, root: str, records: Mapping[str, bytes | None]) -> None:
        """Stores each record, or deletes it where it is None."""
        kept = [(root, path, record) for path, record in records.items() if record is not None]
        gone = [(root, path) for path, record in records.items() if record is None]
        self._write(
            ("INSERT OR REPLACE INTO files VALUES (?, ?, ?)", kept),
            ("DELETE FROM files WHERE root = ? AND path = ?", gone),
        )

    def snapshot(self, root: str, code: str) -> bytes | None:
        """The worktree's, if it was saved with that stamp of Sidecar's code."""
        rows = self._read("SELECT record FROM snapshots WHERE root = ? AND code = ?", root, code)
        return rows[0][0] if rows else None

    def save_snapshot(self, root: str, code: str, record: bytes) -> None:
        self._write(("INSERT OR REPLACE INTO snapshots VALUES (?, ?, ?)", [(root, code, record)]))

    def prose_by_fingerprint(self, fingerprint: str) -> bytes | None:
        rows = self._read("SELECT record FROM prose WHERE fingerprint = ?", fingerprint)
        return rows[0][0] if rows else None

    def prose_by_digest(self, digest: str) -> bytes | None:
        rows = self._read("SELECT record FROM contents JOIN prose USING (fingerprint) WHERE digest = ?", digest)
        return rows[0][0] if rows else None

    def save_prose(self, digest: str, fingerprint: str, record: bytes) -> None:
        self._write(
            ("INSERT OR REPLACE INTO prose VALUES (?, ?, ?)", [(fingerprint, record, time.time())]),
            ("INSERT OR REPLACE INTO contents VALUES (?, ?)", [(digest, fingerprint)]),
        )

    def prune_prose(self, in_use: Collection[str], written_before: float) -> None:
        """Deletes old prose that no file shows any more."""
        old = self._read("SELECT fingerprint FROM prose WHERE written_at < ?", written_before)
        unused = [row for row in old if row[0] not in in_use]
        if unused:
            self._write(
                ("DELETE FROM prose WHERE fingerprint = ?", unused),
                ("DELETE FROM contents WHERE fingerprint NOT IN (SELECT fingerprint FROM prose)", [()]),
            )

    def erase_replaced(self) -> None:
        """Leaves nothing on the disk of the records that were replaced."""
        self._read("PRAGMA wal_checkpoint(TRUNCATE)")

    def _upgrade(self, connection: sqlite3.Connection, version: int) -> None:
        """Format 1 was made from unmasked sources. Its facts are read again; its prose took the model, so it stays."""
        if version == _VERSION_WITH_SECRETS:
            connection.create_function("masked", 1, _masked_record)
            connection.executescript(
                "BEGIN; DELETE FROM files; UPDATE prose SET record = masked(record); COMMIT; VACUUM;"
            )
        elif version != _VERSION_WITHOUT_SNAPSHOTS:
            super()._upgrade(connection, version)
        connection.executescript(f"{_SNAPSHOTS} PRAGMA user_version = {_VERSION}; PRAGMA wal_checkpoint(TRUNCATE);")


def prose_in(file: Path, fingerprint: str) -> bytes | None:
    """From the index of any daemon, running or not. It is only read, and never mended or upgraded."""
    with suppress(sqlite3.Error), closing(sqlite3.connect(sqlite_address(file, "mode=ro"), uri=True)) as connection:
        if connection.execute("PRAGMA user_version").fetchone()[0] > _VERSION_WITH_SECRETS:
            rows = connection.execute("SELECT record FROM prose WHERE fingerprint = ?", [fingerprint]).fetchall()
            return rows[0][0] if rows else None
    return None


def _masked_record(record: bytes) -> bytes:
    try:
        edition = json.loads(record)
        prose = edition["prose"]
        prose["purpose"] = mask(prose["purpose"]).text
        for name in ("gotchas", "conventions"):
            prose[name] = [mask(line).text for line in prose.get(name, ())]
    except (ValueError, LookupError, TypeError):
        return b"{}"
    return json.dumps(edition).encode()
