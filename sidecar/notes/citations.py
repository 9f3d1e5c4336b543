"""Finds the code that a note cites, and digests it. A digest changes with the code's substance, not with its layout.

Every answer checks the disk first. It is safe in any thread, and reads nothing that `get_brain` would refuse.
"""

import os
import posixpath
import re
import stat
import textwrap
import time
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from urllib.parse import unquote

from sidecar.brains.index.list_files import FileLister
from sidecar.brains.index.path_rules import PathRules
from sidecar.brains.index.read_source import Skip, read_source
from sidecar.client.location import locate
from sidecar.config.settings import Settings
from sidecar.files import Stamp, stamp_of
from sidecar.git.checkout import checkout_of
from sidecar.syntax.facts import Shape, Symbol
from sidecar.syntax.registry import language_of, read_facts
from sidecar.syntax.shape import read_shape
from sidecar.syntax.units import digest
from sidecar.text import has_controls

_SYMBOL = r"[\w$]+(?:(?:\.|::)[\w$]+)*"
_CODE_SPAN = re.compile(r"`([^`\n]{1,300})`")
_LINK = re.compile(r"\](?:\(|: +)(?:<([^>\n]{1,300})>|((?:[^\s()]|\([^\s()]{0,80}\)){1,300}))")
_BARE_SYMBOL = re.compile(rf"(?<![\w./`-])[\w./-]{{1,300}}\.\w+::{_SYMBOL}")
_TARGET = re.compile(rf"(?P<file>[^:#?*<>|]+)(?:::(?P<symbol>{_SYMBOL})(?:\(\))?|:L?\d[\d:L-]*|#.*)?")
_FILE_NAME = re.compile(r"/[^/]+$|\.[A-Za-z]\w{0,9}$|^[A-Z][a-z]+file$")
_MOST_CITATIONS = 500
# A younger file may change again within one tick of its clock, so its digest is not kept.
TRUSTED_AGE_NS = 2_000_000_000
_MOST_KNOWN = 20_000


@dataclass(frozen=True, slots=True)
class Citation:
    """`file` is relative to the repository's root. `symbol` is empty where the whole file is meant."""

    file: str
    symbol: str = ""

    @classmethod
    def parse(cls, text: str) -> "Citation":
        file, _, symbol = text.partition("::")
        return cls(file, symbol)

    def __str__(self) -> str:
        return f"{self.file}::{self.symbol}" if self.symbol else self.file


def citations_in(prose: str, way_to_note: str) -> list[Citation]:
    """`way_to_note` leads from the repository's root to the note's folder, for links that are relative to the note."""
    found = (_citation(target, way_to_note) for target in _targets(prose))
    return list(dict.fromkeys(filter(None, found)))[:_MOST_CITATIONS]


def _targets(prose: str) -> Iterator[str]:
    yield from (span.strip().replace("\\", "/") for span in _CODE_SPAN.findall(prose))
    yield from (unquote(angled or plain) for angled, plain in _LINK.findall(prose))
    if "::" in prose:
        yield from _BARE_SYMBOL.findall(_CODE_SPAN.sub(" ", prose))


def _citation(target: str, way_to_note: str) -> Citation | None:
    match = _TARGET.fullmatch(target)
    if match is None or has_controls(target) or not _FILE_NAME.search(match["file"]):
        return None
    file = match["file"].lstrip("/")
    if file.startswith("../"):
        file = posixpath.join(way_to_note, file)
    file = posixpath.normpath(file)
    if way_to_note.startswith(".brain/knowledge/"):
        # The default folder stands for this one, and lies one deeper. A link may lead from either.
        file = file.removeprefix("../")
    if any(name.startswith(".") for name in file.split("/")):
        return None
    return Citation(file, (match["symbol"] or "").replace("::", "."))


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
        return FileLister(root, checkout_of(locate(root)), PathRules(self.settings.brains)).admit(present)

    def digest(self, root: Path, citation: Citation) -> str | None:
        """None if the file or the symbol is not there."""
        stamp = stamp_of(root / citation.file)
        if stamp is None or not stat.S_ISREG(stamp.mode):
            return None
        known = self._known.get((root, citation))
        if known is not None and known[0] == stamp:
            return known[1]
        is_old = time.time_ns() - stamp.ctime_ns > TRUSTED_AGE_NS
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
