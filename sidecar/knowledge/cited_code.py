"""Digests of cited files and symbols, which change with the code's substance and not with its layout.

Every answer checks the disk first. It is safe in any thread, and reads nothing that `get_brain` would refuse.
"""

import os
import re
import stat
import textwrap
import time
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from pathlib import Path

from sidecar.brains.rules import PathRules
from sidecar.brains.sources import Skip, read_source
from sidecar.brains.tree import Tree
from sidecar.client.location import locate
from sidecar.config.settings import Settings
from sidecar.files import Stamp, stamp_of
from sidecar.git.checkout import checkout_of
from sidecar.knowledge.citations import Citation
from sidecar.syntax.facts import Shape, Symbol
from sidecar.syntax.languages import language_of, read_facts
from sidecar.syntax.shape import read_shape
from sidecar.syntax.units import digest

_TRUSTED_AGE_NS = 2_000_000_000
_MOST_KNOWN = 20_000


class CitedCode:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._known: dict[tuple[Path, Citation], tuple[Stamp, str | None]] = {}
        self._shape = lru_cache(maxsize=8)(read_shape)

    def readable(self, root: Path, files: Collection[str]) -> set[str]:
        """Those of `files` that exist in the worktree and are neither ignored nor excluded."""
        present = [file for file in files if os.path.isfile(root / file)]
        if not present:
            return set()
        return Tree(root, checkout_of(locate(root)), PathRules(self.settings.brains)).admit(present)

    def digest(self, root: Path, citation: Citation) -> str | None:
        """None if the file or the symbol is not there."""
        stamp = stamp_of(root / citation.file)
        if stamp is None or not stat.S_ISREG(stamp.mode):
            return None
        known = self._known.get((root, citation))
        if known is not None and known[0] == stamp:
            return known[1]
        is_old = time.time_ns() - stamp.ctime_ns > _TRUSTED_AGE_NS
        found = self._digest(root, citation, stamp)
        if len(self._known) >= _MOST_KNOWN:
            self._known.clear()
        if is_old:
            self._known[root, citation] = (stamp, found)
        return found

    def _digest(self, root: Path, citation: Citation, stamp: Stamp) -> str | None:
        try:
            source = read_source(root, citation.file, stamp, self.settings.limits.source_bytes)
        except Skip:
            return None
        try:
            text = source.unmasked_text
        except Skip:
            return None if citation.symbol else source.digest
        shape = self._shape(citation.file, text)
        return _symbol_digest(citation, text, shape) if citation.symbol else shape.fingerprint


def _symbol_digest(citation: Citation, text: str, shape: Shape) -> str | None:
    name = citation.symbol
    units = [unit for unit in shape.units if f"{unit.name}.".startswith(f"{name}.")]
    units = units or [unit for unit in shape.units if f".{name}." in f".{unit.name}."]
    if units:
        return digest(sorted(f"{unit.name} {unit.digest}" for unit in units))
    # Constants and the like share a unit with their neighbours, so their own lines are shaped alone.
    lines = text.split("\n")
    for symbol in _named(read_facts(citation.file, text).symbols, name, ""):
        own_lines = textwrap.dedent("\n".join(lines[symbol.start - 1 : symbol.end]))
        return read_shape(citation.file, own_lines + "\n").fingerprint
    # No parser knows the name: whatever mentions it stands for it.
    word = re.compile(rf"(?<![\w$]){re.escape(name.rpartition('.')[2])}(?![\w$])")
    if language_of(citation.file) is None:
        return shape.fingerprint if word.search(text) else None
    owner = name.rpartition(".")[0]
    mentions = [
        unit.digest
        for unit in shape.units
        if unit.name.startswith(owner) and any(word.search("\n".join(lines[a - 1 : b])) for a, b in unit.spans)
    ]
    return digest(sorted(mentions)) if mentions else None


def _named(symbols: Sequence[Symbol], name: str, owner: str) -> Iterator[Symbol]:
    for symbol in symbols:
        if f"{owner}.{symbol.name}".endswith(f".{name}"):
            yield symbol
        yield from _named(symbol.members, name, f"{owner}.{symbol.name}")
