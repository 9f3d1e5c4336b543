"""A file's symbol table in the form in which it is stored, and passed between processes."""

import logging
from typing import NamedTuple

from sidecar.syntax.registry import read_symbols
from sidecar.syntax.symbols.table import SymbolTable, Uses

_log = logging.getLogger(__name__)


class StoredTable(NamedTuple):
    """`names` are the simple names of the definitions."""

    names: list[str]
    definitions: str
    uses: str


def stored_table(path: str, text: str) -> StoredTable:
    """A file that trips the parser gets an empty table with an error on its first line, and stops no other."""
    try:
        table, uses = read_symbols(path, text)
    except Exception:
        _log.exception("Unexpected failure while reading the symbols of %s", path)
        table, uses = SymbolTable(error_line=1), Uses()
    return StoredTable(sorted({each.simple_name for each in table.definitions}), table.to_text(), uses.text)
