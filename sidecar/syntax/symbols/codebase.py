"""The files among which names are resolved."""

import re
from collections.abc import Collection, Mapping, Sequence
from itertools import filterfalse
from typing import Protocol
from unicodedata import normalize

from sidecar.syntax.facts import Import
from sidecar.syntax.symbols.table import SymbolTable, Uses
from sidecar.text import ascii_words

WORD = re.compile(r"\w+")


def words_in(text: str) -> set[str]:
    """As they are written, and as Python reads them, to which an accent is the same however it is encoded."""
    if text.isascii():
        return set(ascii_words(text))
    lines = text.split("\n")
    plain, rest = " ".join(filter(str.isascii, lines)), " ".join(filterfalse(str.isascii, lines))
    return {*ascii_words(plain), *WORD.findall(f"{rest} {normalize('NFKC', rest)}")}


class Codebase(Protocol):
    """A file that is unknown, or in no parsed language, has an empty table and no uses."""

    def table(self, path: str) -> SymbolTable: ...

    def uses(self, path: str) -> Uses: ...

    def mentioning(self, name: str) -> Collection[str]:
        """At least the files whose text has the name's words."""

    def defining(self, name: str) -> Collection[str]:
        """At least the files with a definition of that simple name."""

    def locate(self, path: str, wanted: Import) -> Sequence[str]:
        """The files that this import would name in the file at `path`."""

    def groups(self) -> Mapping[str, str]:
        """For each repository's folder, one that it shares with those it has to do with. Empty if all share one."""

    def importers(self, path: str) -> Collection[str]: ...
