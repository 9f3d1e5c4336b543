"""`search.db`: where each term occurs, in documents that are named by their content. It knows no path or worktree.

A document is a list of rows, and a row a list of terms made of letters and digits.
"""

import json
from bisect import bisect_left
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import repeat
from operator import rshift
from pathlib import Path

from sidecar.store.rebuildable import Rebuildable

_VERSION = 3
_ROW_BITS = 16
_MOST_ROWS = 1 << _ROW_BITS
_SCHEMA = """
CREATE TABLE documents (id INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT UNIQUE NOT NULL, length INTEGER NOT NULL);
CREATE VIRTUAL TABLE texts USING fts5(terms, tokenize = ascii, columnsize = 0);
CREATE VIRTUAL TABLE occurrences USING fts5vocab(texts, instance);
"""
_ADD_ROW = f"INSERT INTO texts (rowid, terms) VALUES ((SELECT id << {_ROW_BITS} FROM documents WHERE key = ?) + ?, ?)"
_LAST_CHARACTER = "\U0010ffff"


@dataclass(frozen=True, slots=True)
class CodeDocument:
    """`length` counts its terms."""

    id: int
    length: int


class Places:
    """Where something occurs. A common term has very many places, so no Python statement runs for each of them."""

    def __init__(self, rowids: list[int]) -> None:
        self._rowids = sorted(rowids)

    def by_document(self) -> Counter[int]:
        return Counter(map(rshift, self._rowids, repeat(_ROW_BITS)))

    def row_count(self) -> int:
        return len(set(self._rowids))

    def rows_in(self, document: int) -> dict[int, int]:
        """How often it occurs in each row of one document."""
        first = document << _ROW_BITS
        start = bisect_left(self._rowids, first)
        counts: dict[int, int] = {}
        for rowid in self._rowids[start : bisect_left(self._rowids, first + _MOST_ROWS, start)]:
            counts[rowid - first] = counts.get(rowid - first, 0) + 1
        return counts


class CodeIndex(Rebuildable):
    """Ids hold only as long as `generation` does."""

    def __init__(self, path: Path) -> None:
        super().__init__(path, _SCHEMA, _VERSION)

    def documents(self, keys: Collection[str]) -> dict[str, CodeDocument]:
        query = "SELECT key, id, length FROM documents WHERE key IN (SELECT value FROM json_each(?))"
        return {key: CodeDocument(number, length) for key, number, length in self._read(query, json.dumps(list(keys)))}

    def newest_first(self) -> list[CodeDocument]:
        return [CodeDocument(*row) for row in self._read("SELECT id, length FROM documents ORDER BY id DESC")]

    def length(self) -> int:
        """The number of terms in all documents."""
        return sum(int(total) for (total,) in self._read("SELECT total(length) FROM documents"))

    def add(self, documents: Mapping[str, Sequence[Sequence[str]]]) -> None:
        """Stores documents whose keys are new."""
        lengths = [(key, sum(map(len, rows))) for key, rows in documents.items()]
        texts = (
            (key, number, " ".join(terms))
            for key, rows in documents.items()
            for number, terms in enumerate(rows[:_MOST_ROWS])
            if terms
        )
        self._write(("INSERT INTO documents (key, length) VALUES (?, ?)", lengths), (_ADD_ROW, texts))

    def remove(self, documents: Collection[CodeDocument]) -> None:
        spans = [(each.id << _ROW_BITS, (each.id + 1) << _ROW_BITS) for each in documents]
        self._write(
            ("DELETE FROM texts WHERE rowid >= ? AND rowid < ?", spans),
            ("DELETE FROM documents WHERE id = ?", [(each.id,) for each in documents]),
        )

    def occurrences(self, term: str) -> Places:
        return self._places("SELECT json_group_array(doc) FROM occurrences WHERE term = ?", term)

    def occurrences_by_prefix(self, prefix: str) -> Places:
        query = "SELECT json_group_array(doc) FROM occurrences WHERE term >= ? AND term <= ?"
        return self._places(query, prefix, prefix + _LAST_CHARACTER)

    def rows_with(self, phrase: Sequence[str]) -> Places:
        """The rows that have these terms next to each other and in this order, each counted once."""
        return self._places("SELECT json_group_array(rowid) FROM texts WHERE texts MATCH ?", f'"{" ".join(phrase)}"')

    def _places(self, query: str, *parameters: str) -> Places:
        # One array crosses into Python several times faster than a row for each occurrence.
        rows = self._read(query, *parameters)
        return Places(json.loads(rows[0][0]) if rows else [])
