"""`symbols.db`: the words of each content, and its symbol table once that is made. It knows no path or worktree."""

import json
from collections.abc import Collection, Mapping
from pathlib import Path

from sidecar.store.rebuildable import Rebuildable, Statement

_VERSION = 1
_SCHEMA = """
CREATE TABLE contents (id INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT UNIQUE NOT NULL);
CREATE VIRTUAL TABLE words USING fts5(text, tokenize = "ascii tokenchars '_'", detail = none, columnsize = 0);
CREATE TABLE tables (id INTEGER PRIMARY KEY, names TEXT NOT NULL, definitions TEXT NOT NULL, uses TEXT NOT NULL);
"""
_ID = "(SELECT id FROM contents WHERE key = ?)"
_AMONG = "IN (SELECT value FROM json_each(?))"


class SymbolStore(Rebuildable):
    """Ids hold only as long as `generation` does. Words are compared without regard to the case of ASCII letters."""

    def __init__(self, path: Path) -> None:
        super().__init__(path, _SCHEMA, _VERSION)

    def ids(self, keys: Collection[str]) -> dict[str, int]:
        return dict(self._read(f"SELECT key, id FROM contents WHERE key {_AMONG}", json.dumps(list(keys))))

    def newest_first(self) -> list[int]:
        return [number for (number,) in self._read("SELECT id FROM contents ORDER BY id DESC")]

    def add_words(self, words: Mapping[str, Collection[str]]) -> None:
        """Stores contents by their keys, unless they are there."""
        self._write(*_adding(words))

    def add_table(self, key: str, words: Collection[str] | None, names: list[str], definitions: str, uses: str) -> None:
        """Without `words`, it does nothing for a content that is not stored yet."""
        row = (json.dumps(names), definitions, uses, key)
        statement = "INSERT OR REPLACE INTO tables SELECT id, ?, ?, ? FROM contents WHERE key = ?"
        self._write(*_adding({} if words is None else {key: words}), (statement, [row]))

    def definitions(self, key: str) -> str | None:
        return next((text for (text,) in self._read(f"SELECT definitions FROM tables WHERE id = {_ID}", key)), None)

    def uses(self, key: str) -> str | None:
        return next((text for (text,) in self._read(f"SELECT uses FROM tables WHERE id = {_ID}", key)), None)

    def without_table(self) -> list[int]:
        return [number for (number,) in self._read("SELECT id FROM contents EXCEPT SELECT id FROM tables")]

    def with_words(self, words: Collection[str]) -> list[int]:
        return [number for (number,) in self._read("SELECT rowid FROM words WHERE words MATCH ?", _all_of(words))]

    def defining(self, words: Collection[str], name: str) -> list[int]:
        """Those with the words whose table has a definition of the name, or is not made yet."""
        query = (
            "SELECT words.rowid FROM words LEFT JOIN tables ON tables.id = words.rowid"
            " WHERE words MATCH ? AND (names IS NULL OR instr(names, ?))"
        )
        return [number for (number,) in self._read(query, _all_of(words), json.dumps(name))]

    def remove(self, ids: Collection[int]) -> None:
        rows = [(number,) for number in ids]
        self._write(*((f"DELETE FROM {table} WHERE rowid = ?", rows) for table in ("words", "tables", "contents")))


def _adding(words: Mapping[str, Collection[str]]) -> list[Statement]:
    new_words = (
        "INSERT INTO words (rowid, text) SELECT id, ? FROM contents"
        " WHERE key = ? AND NOT EXISTS (SELECT 1 FROM words WHERE rowid = contents.id)"
    )
    return [
        ("INSERT OR IGNORE INTO contents (key) VALUES (?)", [(key,) for key in words]),
        (new_words, [(" ".join(words[key]), key) for key in words]),
    ]


def _all_of(words: Collection[str]) -> str:
    return " ".join(f'"{word}"' for word in words)
