"""`search.db`: where each term occurs, in documents that are named by their content. It knows no path or worktree.

A document is made of rows, and a row is a list of terms made of letters and digits. A row holds those lines of one
passage that belong to one symbol, so that matches can be summed either way.
"""

import json
import threading
from bisect import bisect_left
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import repeat
from operator import rshift
from pathlib import Path
from typing import Self

from sidecar.store.rebuildable import Rebuildable, Statement

PASSAGE_LINES = 40
# The passage of what describes a document as a whole. Those of its text count from 1.
HEADING = 0

_VERSION = 4
# A row's id is made of its document, its passage and its symbol.
_SYMBOL_BITS = 12
_SYMBOL_MASK = (1 << _SYMBOL_BITS) - 1
_MOST_PASSAGES = 1 << 16
_ROW_BITS = 16 + _SYMBOL_BITS
_SCHEMA = """
CREATE TABLE documents (
    id INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT UNIQUE NOT NULL, length INTEGER NOT NULL, branches INTEGER NOT NULL
);
CREATE VIRTUAL TABLE code USING fts5(terms, tokenize = ascii, columnsize = 0);
CREATE VIRTUAL TABLE code_terms USING fts5vocab(code, instance);
CREATE VIRTUAL TABLE docs USING fts5(terms, tokenize = ascii, columnsize = 0);
CREATE VIRTUAL TABLE docs_terms USING fts5vocab(docs, instance);
"""
_LAST_CHARACTER = "\U0010ffff"


class Corpus(StrEnum):
    """Each has its own table, so that docs neither slow a search of the code nor change what is rare there."""

    CODE = "code"
    DOCS = "docs"


@dataclass(frozen=True, slots=True)
class CodeDocument:
    """`length` counts its terms, and `branches` its conditions and loops."""

    id: int
    length: int
    branches: int


@dataclass(frozen=True, slots=True)
class NewDocument:
    """A document as it is stored, so that a worker can do all but the write."""

    key: str
    corpus: Corpus
    length: int
    branches: int
    rows: Sequence[tuple[int, str]]

    @classmethod
    def of(cls, key: str, corpus: Corpus, rows: Mapping[tuple[int, int], Sequence[str]], branches: int = 0) -> Self:
        """`rows` go by the numbers of their passage and their symbol, which is 0 for none."""
        return cls(key, corpus, sum(map(len, rows.values())), branches, _numbered(rows))


class Places:
    """Where something occurs. A common term has very many places, so no Python statement runs for each of them."""

    def __init__(self, rowids: list[int]) -> None:
        self._rowids = sorted(rowids)

    def by_document(self) -> Counter[int]:
        return Counter(map(rshift, self._rowids, repeat(_ROW_BITS)))

    def passage_count(self) -> int:
        return len(set(map(rshift, self._rowids, repeat(_SYMBOL_BITS))))

    def by_passage(self, document: int) -> dict[int, int]:
        """How often it occurs in each passage of one document."""
        counts: dict[int, int] = {}
        for rowid in self._within(document):
            passage = (rowid >> _SYMBOL_BITS) % _MOST_PASSAGES
            counts[passage] = counts.get(passage, 0) + 1
        return counts

    def by_symbol(self, document: int) -> dict[int, int]:
        counts: dict[int, int] = {}
        for rowid in self._within(document):
            if symbol := rowid & _SYMBOL_MASK:
                counts[symbol] = counts.get(symbol, 0) + 1
        return counts

    def _within(self, document: int) -> list[int]:
        start = bisect_left(self._rowids, document << _ROW_BITS)
        return self._rowids[start : bisect_left(self._rowids, (document + 1) << _ROW_BITS, start)]


class CodeIndex(Rebuildable):
    """Ids hold only as long as `generation` does."""

    def __init__(self, path: Path) -> None:
        super().__init__(path, _SCHEMA, _VERSION)
        self._adding = threading.Lock()

    def documents(self, keys: Collection[str]) -> dict[str, CodeDocument]:
        query = "SELECT key, id, length, branches FROM documents WHERE key IN (SELECT value FROM json_each(?))"
        return {key: CodeDocument(*row) for key, *row in self._read(query, json.dumps(list(keys)))}

    def newest_first(self) -> list[CodeDocument]:
        return [CodeDocument(*row) for row in self._read("SELECT id, length, branches FROM documents ORDER BY id DESC")]

    def length(self) -> int:
        """The number of terms in all documents."""
        return sum(int(total) for (total,) in self._read("SELECT total(length) FROM documents"))

    def add(self, documents: Iterable[NewDocument]) -> None:
        """Stores those whose keys are new."""
        by_key = {each.key: each for each in documents}
        with self._adding:
            stored = self.documents(by_key)
            if new := [each for key, each in by_key.items() if key not in stored]:
                sums = [(each.key, each.length, each.branches) for each in new]
                self._write(
                    ("INSERT INTO documents (key, length, branches) VALUES (?, ?, ?)", sums),
                    *(_adding_rows(corpus, new) for corpus in Corpus),
                )

    def remove(self, documents: Collection[CodeDocument]) -> None:
        spans = [(each.id << _ROW_BITS, (each.id + 1) << _ROW_BITS) for each in documents]
        self._write(
            *((f"DELETE FROM {corpus} WHERE rowid >= ? AND rowid < ?", spans) for corpus in Corpus),
            ("DELETE FROM documents WHERE id = ?", [(each.id,) for each in documents]),
        )

    def occurrences(self, corpus: Corpus, term: str) -> Places:
        return self._places(f"SELECT json_group_array(doc) FROM {corpus}_terms WHERE term = ?", term)

    def occurrences_by_prefix(self, corpus: Corpus, prefix: str) -> Places:
        query = f"SELECT json_group_array(doc) FROM {corpus}_terms WHERE term >= ? AND term <= ?"
        return self._places(query, prefix, prefix + _LAST_CHARACTER)

    def rows_with(self, corpus: Corpus, phrase: Sequence[str]) -> Places:
        """The rows that have these terms next to each other and in this order, each counted once."""
        query = f"SELECT json_group_array(rowid) FROM {corpus} WHERE {corpus} MATCH ?"
        return self._places(query, f'"{" ".join(phrase)}"')

    def _places(self, query: str, *parameters: str) -> Places:
        # One array crosses into Python several times faster than a row for each occurrence.
        rows = self._read(query, *parameters)
        return Places(json.loads(rows[0][0]) if rows else [])


def _adding_rows(corpus: Corpus, documents: Iterable[NewDocument]) -> Statement:
    rowid = f"(SELECT id << {_ROW_BITS} FROM documents WHERE key = ?) + ?"
    rows = ((each.key, *row) for each in documents if each.corpus is corpus for row in each.rows)
    return f"INSERT INTO {corpus} (rowid, terms) VALUES ({rowid}, ?)", rows


def _numbered(by_place: Mapping[tuple[int, int], Sequence[str]]) -> list[tuple[int, str]]:
    """In rising order, which FTS5 writes fastest. Past the last number, symbols count as none."""
    rows: dict[int, list[str]] = {}
    for (passage, symbol), terms in by_place.items():
        if terms and passage < _MOST_PASSAGES:
            rows.setdefault(passage << _SYMBOL_BITS | (symbol if symbol <= _SYMBOL_MASK else 0), []).extend(terms)
    return [(number, " ".join(rows[number])) for number in sorted(rows)]
