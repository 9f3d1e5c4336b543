"""A file's words and its symbol table in the form in which they are stored, and passed between processes."""

import logging
from typing import NamedTuple

from sidecar.brains.index.entry import Entry
from sidecar.brains.index.read_source import SourceFile
from sidecar.store.symbol_store import Words
from sidecar.syntax.parser import SlowParse
from sidecar.syntax.registry import name_key, read_symbols, searchable_text
from sidecar.syntax.symbols.codebase import words_in
from sidecar.syntax.symbols.table import TABLE_VERSION, SymbolTable, Uses

_log = logging.getLogger(__name__)


class StoredTable(NamedTuple):
    """`names` are the simple names of the definitions."""

    names: list[str]
    definitions: str
    uses: str


def key_of(entry: Entry) -> str:
    return f"{entry.digest}{name_key(entry.path)} {entry.encoding} {entry.facts_version}.{TABLE_VERSION}"


def words_of(source: SourceFile) -> set[str]:
    return words_in(searchable_text(source.path, source.text))


def stored_words(entry: Entry, source: SourceFile) -> Words | None:
    return None if entry.is_doc else Words(key_of(entry), " ".join(words_of(source)))


def stored_table(path: str, text: str) -> StoredTable:
    """A file that trips the parser gets an empty table with an error on its first line, and stops no other."""
    try:
        table, uses = read_symbols(path, text)
    except SlowParse:
        raise
    except Exception:
        _log.exception("Unexpected failure while reading the symbols of %s", path)
        table, uses = SymbolTable(error_line=1), Uses()
    return StoredTable(sorted({each.simple_name for each in table.definitions}), table.to_text(), uses.text)
