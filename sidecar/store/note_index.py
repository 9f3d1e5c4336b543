"""`notes.db`: the full-text index of the notes and of their history, as of one commit. Use it from one thread.

All of it can be made again from git. On any failure it starts afresh and raises `IndexLost`, so that its owner fills it
again. It is kept in memory for as long as the disk will not have it.
"""

import json
import logging
import shutil
import sqlite3
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from sidecar.errors import SidecarError
from sidecar.store.rebuildable import SMALL_CACHE, remove_index

_log = logging.getLogger(__name__)

_VERSION = 4
_SCHEMA = f"""
CREATE TABLE state (recipe TEXT, head TEXT);
CREATE TABLE notes (
    id INTEGER PRIMARY KEY, path TEXT UNIQUE, space TEXT, blob TEXT, title TEXT, citations TEXT, withheld TEXT
);
CREATE VIRTUAL TABLE texts USING fts5(title, headings, body, tokenize = 'porter unicode61 remove_diacritics 0');
INSERT INTO texts (texts, rank) VALUES ('hashsize', 8000000);
CREATE TABLE words (id INTEGER PRIMARY KEY, word TEXT UNIQUE);
CREATE VIRTUAL TABLE word_parts USING fts5(word, content = words, content_rowid = id, tokenize = trigram);
CREATE TABLE commits (number INTEGER PRIMARY KEY, id TEXT, author TEXT, time INTEGER, message TEXT, spaces TEXT);
CREATE TABLE changes (path TEXT, number INTEGER, blob TEXT, moved_from TEXT, PRIMARY KEY (path, number)) WITHOUT ROWID;
CREATE INDEX moves ON changes (moved_from, number) WHERE moved_from IS NOT NULL;
CREATE INDEX arrivals ON changes (path) WHERE moved_from IS NOT NULL;
CREATE TABLE names (note INTEGER, key TEXT, PRIMARY KEY (note, key)) WITHOUT ROWID;
CREATE INDEX names_by_key ON names (key);
CREATE TABLE links (note INTEGER, place INTEGER, key TEXT, target TEXT, is_wiki INTEGER, PRIMARY KEY (note, place))
    WITHOUT ROWID;
CREATE INDEX links_by_key ON links (key);
PRAGMA user_version = {_VERSION};
"""
_REVISIONS = """
SELECT number, id, author, time, message, spaces, path, blob, moved_from FROM changes JOIN commits USING (number)
WHERE path = ? AND number < ? ORDER BY number DESC
"""
_TIMES = """
SELECT path, time FROM notes CROSS JOIN commits ON number = (
    SELECT number FROM changes WHERE path = notes.path AND blob = notes.blob ORDER BY number DESC LIMIT 1
)
"""
_SEARCH = """
SELECT path FROM texts CROSS JOIN notes ON notes.id = texts.rowid
WHERE texts MATCH ? AND space IN (SELECT value FROM json_each(?)) ORDER BY bm25(texts, 8, 3, 1), path LIMIT ?
"""
_NAMED = "SELECT path, title FROM names CROSS JOIN notes ON id = note WHERE key = ?"
_LINKS_NAMED = "SELECT path, target, is_wiki FROM links CROSS JOIN notes ON id = note WHERE key = ?"
_LINKS_OF = "SELECT target, is_wiki FROM notes CROSS JOIN links ON id = note WHERE path = ? ORDER BY place"
_FORMER_PATHS = """
WITH RECURSIVE former (path) AS (
    SELECT ? UNION
    SELECT moved_from FROM former CROSS JOIN changes INDEXED BY arrivals USING (path) WHERE moved_from IS NOT NULL
)
SELECT path FROM former LIMIT 200 OFFSET 1
"""
_DELETED = """
SELECT path FROM (SELECT path, max(number) AS last FROM changes GROUP BY path) AS ended
WHERE path NOT IN (SELECT path FROM notes)
AND NOT EXISTS (SELECT 1 FROM changes WHERE moved_from = ended.path AND number = last) ORDER BY last DESC, path
"""
_WORDS_HOLDING = "SELECT word FROM word_parts WHERE word_parts MATCH ? ORDER BY length(word), word LIMIT 40"
_BYTES = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
_AFTER_ALL = 2**62
# The last free space on a disk is for the notes themselves.
_BYTES_TO_SPARE = 16 * 1024 * 1024


class IndexLost(SidecarError):
    """The index is empty again."""


@dataclass(frozen=True, slots=True)
class NoteEntry:
    """A committed note. `citations` has one on each line, and `withheld` says why the note is not served."""

    path: str
    space: str
    blob: str
    title: str
    citations: str = ""
    withheld: str | None = None


@dataclass(frozen=True, slots=True)
class Linking:
    """The keys under which links find a note, and each of its own links as its key, its target and `is_wiki`."""

    names: Collection[str] = ()
    links: Collection[tuple[str, str, bool]] = ()


@dataclass(frozen=True, slots=True)
class Revision:
    """A commit's change to one note. `spaces` has every space that the commit touched, between slashes."""

    number: int
    commit: str
    author: str
    time: int
    message: str
    spaces: str
    path: str
    blob: str | None
    moved_from: str | None


class NoteIndex:
    """`recipe` names all that the content depends on besides the commit. An index of another recipe is dropped."""

    def __init__(self, path: Path, recipe: str) -> None:
        self._path = path
        self._recipe = recipe
        self._connection: sqlite3.Connection | None = None
        self.problem: str | None = None

    def close(self) -> None:
        if self._connection is not None:
            self._connection.close()
        self._connection = None

    def head(self) -> str | None:
        with self._connected() as connection:
            head: str | None = connection.execute("SELECT head FROM state").fetchone()[0]
            return head

    def entries(self) -> list[NoteEntry]:
        with self._connected() as connection:
            return [NoteEntry(*row[1:]) for row in connection.execute("SELECT * FROM notes")]

    def times(self) -> dict[str, int]:
        """When each note got its present content."""
        with self._connected() as connection:
            return dict(connection.execute(_TIMES))

    def revisions(self, path: str, before: int = _AFTER_ALL) -> Iterator[Revision]:
        """Newest first."""
        with self._connected() as connection:
            yield from (Revision(*row) for row in connection.execute(_REVISIONS, (path, before)))

    def search(self, match: str, spaces: Collection[str], limit: int) -> list[str]:
        with self._connected() as connection:
            return [path for (path,) in connection.execute(_SEARCH, (match, json.dumps(list(spaces)), limit))]

    def former_paths(self, path: str) -> list[str]:
        with self._connected() as connection:
            return [former for (former,) in connection.execute(_FORMER_PATHS, (path,))]

    def deleted(self) -> list[str]:
        """The latest first, and none that was moved."""
        with self._connected() as connection:
            return [path for (path,) in connection.execute(_DELETED)]

    def named(self, key: str) -> list[tuple[str, str]]:
        """The path and the title of each note that links with this key may lead to."""
        with self._connected() as connection:
            return connection.execute(_NAMED, (key,)).fetchall()

    def links_named(self, keys: Iterable[str]) -> list[tuple[str, str, bool]]:
        """The links with those keys, each as its note, its target and `is_wiki`."""
        with self._connected() as connection:
            return [row for key in keys for row in connection.execute(_LINKS_NAMED, (key,))]

    def links_of(self, path: str) -> list[tuple[str, bool]]:
        with self._connected() as connection:
            return connection.execute(_LINKS_OF, (path,)).fetchall()

    def words_holding(self, part: str) -> list[str]:
        with self._connected() as connection:
            return [word for (word,) in connection.execute(_WORDS_HOLDING, (f'"{part}"',))]

    @contextmanager
    def moving_to(self, head: str | None) -> Iterator["Update"]:
        with self._connected() as connection, connection:
            yield Update(connection)
            connection.execute("UPDATE state SET head = ?", (head,))
        if self.problem:
            self._return_to_disk(connection)

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        try:
            yield self._connection or self._open()
        except sqlite3.DatabaseError as error:
            self._start_afresh(error)
            raise IndexLost(f"The index of the notes failed ({error}); try again.") from error

    def _open(self) -> sqlite3.Connection:
        connection = self._connection = sqlite3.connect(":memory:" if self.problem else self._path)
        connection.executescript(f"PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; {SMALL_CACHE}")
        version = connection.execute("PRAGMA user_version").fetchone()[0]
        if version == 0:
            with connection:
                connection.executescript(f"BEGIN; {_SCHEMA}")
                connection.execute("INSERT INTO state VALUES (?, NULL)", (self._recipe,))
        elif version != _VERSION or connection.execute("SELECT recipe FROM state").fetchall() != [(self._recipe,)]:
            raise sqlite3.DatabaseError("it was made by another release, or with other settings")
        return connection

    def _start_afresh(self, error: sqlite3.DatabaseError) -> None:
        self.close()
        _log.warning("Rebuilding %s: %s", self._path.name, error)
        self._remove_file()
        name = getattr(error, "sqlite_errorname", "")
        if self._path.exists() or name.startswith(("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_CANTOPEN")):
            self.problem = (
                f"{self._path} could not be written ({error}), so it is kept in memory; "
                "free some space or fix its permissions, and the next change to a note puts it back."
            )

    def _return_to_disk(self, in_memory: sqlite3.Connection) -> None:
        try:
            (size,) = in_memory.execute(_BYTES).fetchone()
            if shutil.disk_usage(self._path.parent).free < size + _BYTES_TO_SPARE:
                return
            remove_index(self._path)
            with closing(sqlite3.connect(self._path)) as on_disk:
                in_memory.backup(on_disk)
        except (sqlite3.Error, OSError):
            self._remove_file()
        else:
            self.close()
            self.problem = None

    def _remove_file(self) -> None:
        with suppress(OSError):
            remove_index(self._path)


class Update:
    """One transaction."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def forget_history(self) -> None:
        self._connection.execute("DELETE FROM commits")
        self._connection.execute("DELETE FROM changes")

    def add_commit(self, fields: tuple[str, str, int, str, str], changes: Iterable[tuple[str | None, ...]]) -> None:
        """`fields` are a `Revision`'s from `commit` to `spaces`, and each change is its last three."""
        number = self._connection.execute("INSERT INTO commits VALUES (NULL, ?, ?, ?, ?, ?)", fields).lastrowid
        rows = ((number, *change) for change in changes)
        self._connection.executemany("REPLACE INTO changes (number, path, blob, moved_from) VALUES (?, ?, ?, ?)", rows)

    def remove(self, path: str) -> None:
        for rows in ("texts WHERE rowid", "names WHERE note", "links WHERE note"):
            self._connection.execute(f"DELETE FROM {rows} = (SELECT id FROM notes WHERE path = ?)", (path,))
        self._connection.execute("DELETE FROM notes WHERE path = ?", (path,))

    def add(self, entry: NoteEntry, texts: tuple[str, str, str] | None, linking: Linking | None = None) -> None:
        """`texts` are the title, the headings and the body, as they are to be searched."""
        row = (entry.path, entry.space, entry.blob, entry.title, entry.citations, entry.withheld)
        note = self._connection.execute("INSERT INTO notes VALUES (NULL, ?, ?, ?, ?, ?, ?)", row).lastrowid
        if texts is not None:
            self._connection.execute(
                "INSERT INTO texts (rowid, title, headings, body) VALUES (?, ?, ?, ?)", (note, *texts)
            )
        if linking is not None:
            self._connection.executemany("INSERT INTO names VALUES (?, ?)", ((note, key) for key in linking.names))
            links = ((note, place, *link) for place, link in enumerate(linking.links))
            self._connection.executemany("INSERT INTO links VALUES (?, ?, ?, ?, ?)", links)

    def add_words(self, words: Iterable[str]) -> None:
        (last,) = self._connection.execute("SELECT coalesce(max(id), 0) FROM words").fetchone()
        self._connection.executemany("INSERT OR IGNORE INTO words (word) VALUES (?)", zip(words))
        self._connection.execute("INSERT INTO word_parts (rowid, word) SELECT * FROM words WHERE id > ?", (last,))
