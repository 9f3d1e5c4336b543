"""Finds the citations in a note, and reads the code that they name.

Every answer checks the disk first. It is safe in any thread, and reads nothing that `get_brain` would refuse.
"""

import os
import posixpath
import re
import stat
import textwrap
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import dropwhile
from pathlib import Path
from urllib.parse import quote, unquote

from sidecar.brains.index.list_files import FileLister
from sidecar.brains.index.path_rules import PathRules
from sidecar.brains.index.read_source import Skip, SourceFile, read_source
from sidecar.client.location import locate
from sidecar.config.settings import Settings
from sidecar.files import Stamp, stamp_of
from sidecar.git.checkout import checkout_of
from sidecar.syntax.components import COMPONENTS
from sidecar.syntax.facts import REEXPORT, Shape, Symbol, Unit
from sidecar.syntax.registry import code_of, read_facts
from sidecar.syntax.resolver import extension_of
from sidecar.syntax.shape import plain_fingerprint, read_shape
from sidecar.syntax.units import digest
from sidecar.system.paths import composed, ignores_case, inside
from sidecar.text import has_controls

_SYMBOL = r"[\w$]+(?:(?:\.|::)[\w$]+)*"
_CODE_SPAN = re.compile(r"`([^`\n]{1,300})`")
_LINK = re.compile(r"\](?:\(|: +)(?:<([^>\n]{1,300})>|((?:[^\s()]|\([^\s()]{0,80}\)){1,300}))")
BARE_SYMBOL = re.compile(rf"(?<![\w./`-])[\w./-]{{1,300}}\.\w+::{_SYMBOL}")
_TARGET = re.compile(rf"(?P<file>[^:#?*<>|]+)(?:::(?P<symbol>{_SYMBOL})(?:\(\))?|:L?\d[\d:L-]*|#.*)?")
_FILE_NAME = re.compile(r"/[^/]+$|\.[A-Za-z]\w{0,9}$|^[A-Z][a-z]+file$")
_MOST_CITATIONS = 500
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


@dataclass(frozen=True, slots=True)
class Mention:
    """A citation, and where it is written in the note's prose."""

    citation: Citation
    start: int
    end: int
    is_link: bool = False


@dataclass(frozen=True)
class Citing:
    """A note that cites a file. `outdated` has those of its citations of that file whose code has changed.

    `symbols` has the names that it cites there; an empty one stands for the whole file. `passage` is the first that
    cites the file, for those who ask for it.
    """

    path: str
    title: str
    outdated: list[str]
    symbols: Sequence[str] = ()
    passage: str = ""


def citations_in(prose: str, way_to_note: str) -> list[Citation]:
    """`way_to_note` leads from the repository's root to the note's folder, for links that are relative to the note."""
    return list(dict.fromkeys(each.citation for each in mentions_in(prose, way_to_note)))


def mentions_in(prose: str, way_to_note: str) -> list[Mention]:
    cited: set[Citation] = set()
    mentions = []
    for target, start, end, is_link in _targets(prose):
        citation = citation_of(target, way_to_note)
        if citation and (citation in cited or len(cited) < _MOST_CITATIONS):
            cited.add(citation)
            mentions.append(Mention(citation, start, end, is_link))
    return mentions


def respelt(prose: str, mention: Mention, new: Citation) -> str:
    """What is to stand in the mention's place, in its manner."""
    written, old = prose[mention.start : mention.end], mention.citation
    parts = _TARGET.fullmatch(written.strip())
    if parts is None:
        return str(new)
    file, rest = parts["file"], written.strip()[parts.end("file") :]
    if new.file != old.file:
        way = re.match(r"(?:\.{0,2}/)*", file)
        file = (way[0] if way else "") + (quote(new.file, "/@+,=[]") if mention.is_link else new.file)
    if symbol := parts["symbol"]:
        rest = rest.replace(symbol, new.symbol.replace(".", "::") if "::" in symbol else new.symbol, 1)
    return file + rest


def _targets(prose: str) -> Iterator[tuple[str, int, int, bool]]:
    for span in _CODE_SPAN.finditer(prose):
        yield span[1].strip().replace("\\", "/"), *span.span(1), False
    for link in _LINK.finditer(prose):
        yield unquote(link[1] or link[2]), *link.span(link.lastindex or 0), True
    if "::" in prose:
        for bare in BARE_SYMBOL.finditer(_LINK.sub(_spaces, _CODE_SPAN.sub(_spaces, prose))):
            yield bare[0], *bare.span(), False


def _spaces(match: re.Match[str]) -> str:
    return " " * len(match[0])


def citation_of(target: str, way_to_note: str) -> Citation | None:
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


@dataclass(frozen=True, slots=True)
class Code:
    """What a citation names at one moment. Unless it `is_defined` there, the file only mentions the name."""

    digest: str
    is_defined: bool = True
    spans: tuple[tuple[int, int], ...] = ()


@dataclass(frozen=True)
class Excerpt:
    """The text of cited code, with its secrets masked. `neighbours` are the names that it could be mistaken for."""

    text: str
    line: int
    neighbours: Sequence[str]


def _has_other_name(root: Path, file: str) -> bool:
    return composed(inside(root, file) or "") != composed(file)


class CitedCode:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._known: dict[tuple[Path, Citation | str], tuple[Stamp, Code | None]] = {}
        self._shape = lru_cache(maxsize=8)(read_shape)
        self._symbols = lru_cache(maxsize=8)(lambda file, text: dict(definitions(read_facts(file, text).symbols)))
        self._decoded = lru_cache(maxsize=4)(SourceFile)

    def readable(self, root: Path, files: Collection[str]) -> set[str]:
        """Those of `files` that exist in the worktree and are neither ignored nor excluded."""
        # Some disks open a file under other names too, such as `Private./keys.py`, which no rule would match.
        present = [file for file in files if os.path.isfile(root / file) and not _has_other_name(root, file)]
        if not present:
            return set()
        rules = PathRules(self.settings.brains, any_case=ignores_case(root))
        return FileLister(root, checkout_of(locate(root)), rules).admit(present)

    def find(self, root: Path, citation: Citation) -> Code | None:
        """None if the file or the symbol is not there."""
        return self._remembered(root, citation.file, citation, lambda source: self._code(citation, source))

    def unparsed_digest(self, root: Path, file: str) -> str | None:
        """What a citation of the file was anchored to if that was before its language had a parser."""
        found = self._remembered(root, file, file, lambda source: Code(plain_fingerprint(file, source.unmasked_text)))
        return found.digest if found else None

    def excerpt(self, root: Path, citation: Citation, expected: Code) -> Excerpt | None:
        """None if the code is no text, or no longer what is `expected`."""
        try:
            source = self._source(root, citation.file, stamp_of(root / citation.file))
            if self._code(citation, source) != expected:
                return None
            lines = source.text.removesuffix("\n").split("\n")
        except Skip:
            return None
        numbers = [number for start, end in expected.spans or [(1, len(lines))] for number in range(start, end + 1)]
        own = list(dropwhile(lambda number: not "".join(lines[number - 1 : number]).strip(), numbers))
        text = "".join(f"{line}\n" for number in own for line in lines[number - 1 : number])
        names = self._symbols(citation.file, source.unmasked_text) if citation.symbol else {}
        return Excerpt(text, own[0] if own else 1, neighbours(names, citation.symbol))

    def names_in(self, root: Path, file: str) -> Collection[str]:
        try:
            return self._symbols(file, self._source(root, file, stamp_of(root / file)).unmasked_text)
        except Skip:
            return ()

    def _remembered(
        self, root: Path, file: str, key: Citation | str, make: Callable[[SourceFile], Code | None]
    ) -> Code | None:
        stamp = stamp_of(root / file)
        if stamp is None or not stat.S_ISREG(stamp.mode):
            return None
        known = self._known.get((root, key))
        if known is not None and known[0] == stamp:
            return known[1]
        is_settled = stamp.is_settled()
        try:
            found = make(self._source(root, file, stamp))
        except Skip:
            found = None
        if len(self._known) >= _MOST_KNOWN:
            self._known.clear()
        if is_settled:
            self._known[root, key] = (stamp, found)
        return found

    def _source(self, root: Path, file: str, stamp: Stamp | None) -> SourceFile:
        if stamp is None:
            raise Skip("gone")
        return self._decoded(file, read_source(root, file, stamp, self.settings.limits.source_bytes).data)

    def _code(self, citation: Citation, source: SourceFile) -> Code | None:
        try:
            text = source.unmasked_text
        except Skip:
            return None if citation.symbol else Code(source.digest)
        shape = self._shape(citation.file, text)
        return self._symbol(citation, text, shape) if citation.symbol else Code(shape.fingerprint)

    def _symbol(self, citation: Citation, text: str, shape: Shape) -> Code | None:
        name = citation.symbol
        units = [unit for unit in shape.units if f"{unit.name}.".startswith(f"{name}.")]
        units = units or [unit for unit in shape.units if f".{name}." in f".{unit.name}."]
        if units:
            return Code(digest(sorted(f"{unit.name} {unit.digest}" for unit in units)), spans=_spans_of(units))
        # Constants and the like share a unit with their neighbours, so their own lines are shaped alone.
        lines = text.split("\n")
        for whole_name, symbol in self._symbols(citation.file, text).items():
            if is_called(whole_name, name):
                own_lines = textwrap.dedent("\n".join(lines[symbol.start - 1 : symbol.end]))
                fingerprint = read_shape(citation.file, own_lines + "\n").fingerprint
                return Code(fingerprint, symbol.kind != REEXPORT, ((symbol.start, symbol.end),))
        # No parser knows the name: whatever mentions it stands for it.
        word = re.compile(rf"(?<![\w$]){re.escape(name.rpartition('.')[2])}(?![\w$])")
        if extension_of(citation.file) in COMPONENTS or code_of(citation.file, text) is None:
            return Code(shape.fingerprint, is_defined=False) if word.search(text) else None
        owner = name.rpartition(".")[0]
        units = [
            unit
            for unit in shape.units
            if unit.name.startswith(owner) and any(word.search("\n".join(lines[a - 1 : b])) for a, b in unit.spans)
        ]
        return Code(digest(sorted(unit.digest for unit in units)), False, _spans_of(units)) if units else None


def definitions(symbols: Sequence[Symbol], owner: str = "") -> Iterator[tuple[str, Symbol]]:
    """Members too, each under its dotted name."""
    for symbol in symbols:
        yield owner + symbol.name, symbol
        yield from definitions(symbol.members, f"{owner}{symbol.name}.")


def is_called(whole_name: str, name: str) -> bool:
    return f".{whole_name}".endswith(f".{name}")


def neighbours(names: Collection[str], name: str) -> list[str]:
    """The name in full, then those with its owner or its last part."""
    whole = name if name in names else next((each for each in names if is_called(each, name)), name)
    owner, _, last = whole.rpartition(".")
    parts = ((each, *each.rpartition(".")[::2]) for each in names if each != whole)
    return [whole, *(each for each, its_owner, its_last in parts if its_owner == owner or its_last == last)]


def _spans_of(units: Sequence[Unit]) -> tuple[tuple[int, int], ...]:
    return tuple(sorted(span for unit in units for span in unit.spans))
