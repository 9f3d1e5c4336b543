"""`symbols.db`: the words of each content, and its symbol table once that is made. It knows no path or worktree."""

import json
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import NamedTuple

from sidecar.store.rebuildable import Rebuildable

_VERSION = 2
_SCHEMA = """
CREATE TABLE contents (
    id INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT UNIQUE NOT NULL, has_words INTEGER NOT NULL DEFAULT 0
);
CREATE VIRTUAL TABLE words USING fts5(text, tokenize = "ascii tokenchars '_'", detail = none, columnsize = 0);
CREATE TABLE tables (id INTEGER PRIMARY KEY, names TEXT NOT NULL, definitions TEXT NOT NULL, uses TEXT NOT NULL);
"""
_ID = "(SELECT id FROM contents WHERE key = ?)"
_AMONG = "IN (SELECT value FROM json_each(?))"
_NEW_CONTENT = "INSERT INTO contents (key) SELECT ?1 WHERE NOT EXISTS (SELECT 1 FROM contents WHERE key = ?1)"


class Words(NamedTuple):
    """Those of one content, with spaces between them."""

    key: str
    text: str


class SymbolStore(Rebuildable):
    """Ids hold only as long as `generation` does. Words are compared without regard to the case of ASCII letters."""

    def __init__(self, path: Path) -> None:
        super().__init__(path, _SCHEMA, _VERSION)

    def ids(self, keys: Collection[str]) -> dict[str, int]:
        """Of the contents whose words are stored."""
        query = f"SELECT key, id FROM contents WHERE key {_AMONG} AND has_words"
        return dict(self._read(query, json.dumps(list(keys))))

    def newest_first(self) -> list[int]:
        return [number for (number,) in self._read("SELECT id FROM contents ORDER BY id DESC")]

    def add_words(self, contents: Iterable[Words | None]) -> None:
        """Stores those that are not there."""
        texts = dict(filter(None, contents))
        keys = [(key,) for key in texts]
        words = "INSERT INTO words (rowid, text) SELECT id, ? FROM contents WHERE key = ? AND NOT has_words"
        self._write(
            (_NEW_CONTENT, keys),
            (words, [(text, key) for key, text in texts.items()]),
            ("UPDATE contents SET has_words = 1 WHERE key = ? AND NOT has_words", keys),
        )

    def add_table(self, key: str, names: list[str], definitions: str, uses: str) -> None:
        statement = "INSERT OR REPLACE INTO tables SELECT id, ?, ?, ? FROM contents WHERE key = ?"
        self._write((_NEW_CONTENT, [(key,)]), (statement, [(json.dumps(names), definitions, uses, key)]))

    def has_table(self, key: str) -> bool:
        return bool(self._read(f"SELECT 1 FROM tables WHERE id = {_ID}", key))

    def definitions(self, key: str) -> str | None:
        return next((text for (text,) in self._read(f"SELECT definitions FROM tables WHERE id = {_ID}", key)), None)

    def uses(self, key: str) -> str | None:
        return next((text for (text,) in self._read(f"SELECT uses FROM tables WHERE id = {_ID}", key)), None)

    def lacking_table(self, ids: Collection[int]) -> list[int]:
        query = "SELECT value FROM json_each(?) WHERE value NOT IN (SELECT id FROM tables)"
        return [number for (number,) in self._read(query, json.dumps(list(ids)))]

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


def _all_of(words: Collection[str]) -> str:
    return " ".join(f'"{word}"' for word in words)
