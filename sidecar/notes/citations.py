"""Finds the code that a note cites, remembers its digest when the note is saved, and tells which has changed since.

Every answer checks the disk first. It is safe in any thread, and reads nothing that `get_brain` would refuse.

Daemons that share the state have different notes and code at any moment, so each changes only the rows of its own site.
"""

import os
import posixpath
import re
import stat
import textwrap
import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from sqlalchemy import ColumnElement, Connection, bindparam, delete, insert, select, true

from sidecar.brains.index.list_files import FileLister
from sidecar.brains.index.path_rules import PathRules
from sidecar.brains.index.read_source import Skip, read_source
from sidecar.client.location import locate
from sidecar.config.settings import Settings
from sidecar.files import Stamp, stamp_of
from sidecar.git.checkout import checkout_of
from sidecar.store.note_index import NoteEntry
from sidecar.store.state.caches import PathCache
from sidecar.store.state.database import State
from sidecar.store.state.tables import note_anchors
from sidecar.syntax.components import COMPONENTS
from sidecar.syntax.facts import Shape, Symbol
from sidecar.syntax.registry import code_of, read_facts
from sidecar.syntax.resolver import extension_of
from sidecar.syntax.shape import plain_fingerprint, read_shape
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
_MOST_NAMED_IN_A_QUERY = 500
# Anchors that are put aside stand under this and their blob, which is no path that a note can have.
_ASIDE = "."
_IN_FORCE = ~note_anchors.c.note.startswith(_ASIDE)

Row = dict[str, Any]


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
        self._plain = lru_cache(maxsize=8)(plain_fingerprint)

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

    def unparsed_digest(self, root: Path, file: str) -> str | None:
        """What a citation of the file was anchored to if that was before its language had a parser."""
        with suppress(Skip):
            if stamp := stamp_of(root / file):
                return self._plain(
                    file, read_source(root, file, stamp, self.settings.limits.source_bytes).unmasked_text
                )
        return None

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
    if extension_of(citation.file) in COMPONENTS or code_of(citation.file, text) is None:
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


@dataclass(frozen=True)
class Citing:
    """A note that cites a file. `outdated` has those of its citations of that file whose code has changed.

    `symbols` has the names that it cites there, as it spells them; an empty one stands for the whole file.
    """

    path: str
    title: str
    outdated: list[str]
    symbols: Sequence[str] = ()


@dataclass(frozen=True)
class Renewal:
    """Rows that take the place of all rows of `notes` at one site."""

    site: str
    notes: list[str] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)

    def apply(self, connection: Connection) -> None:
        if self.notes:
            gone = [{"gone": note} for note in self.notes]
            named = (note_anchors.c.site == self.site) & (note_anchors.c.note == bindparam("gone"))
            connection.execute(delete(note_anchors).where(named), gone)
        if self.rows:
            connection.execute(insert(note_anchors), [row | {"site": self.site} for row in self.rows])


class Anchors:
    """A `root` is the worktree whose code counts."""

    def __init__(self, state: State, code: CitedCode) -> None:
        self._state = state
        self._code = code
        self.cited_files = PathCache(state, select(note_anchors.c.file))

    def following(
        self,
        root: Path,
        entries: Mapping[str, NoteEntry],
        paths: Collection[str] | None,
        *,
        by_git: bool = False,
        is_foreign: bool = False,
    ) -> Renewal:
        """Anchors those of `paths`, or of all notes, that were edited. A note that only moved keeps its anchors.

        A version that a person's git takes away keeps them too, since a switch of branches may bring it back. One
        that `is_foreign` takes those of a teammate's daemon, if any, since they tell what code its author saw.
        """
        anchored = self._by_note(_among(paths) & _IN_FORCE)
        paths = entries.keys() | anchored.keys() if paths is None else paths
        gone = [path for path in paths if path in anchored and path not in entries]
        due = [
            entries[path] for path in paths if path in entries and _needs_anchoring(entries[path], anchored.get(path))
        ]
        moved = {anchored[path][0]["blob"]: anchored[path] for path in gone}
        kept = self._by_note(_among([_ASIDE + entry.blob for entry in due])) if by_git else {}
        lent = self._at_other_sites(due) if is_foreign and self._state.is_shared else {}
        edited, rows = [], []
        for entry in due:
            own = (entry.path not in anchored and moved.get(entry.blob)) or kept.get(_ASIDE + entry.blob)
            if known := own or lent.get((entry.path, entry.blob)):
                rows += [row | {"note": entry.path, "title": entry.title} for row in known]
            else:
                edited.append(entry)
        replaced = [*gone, *(entry.path for entry in due)]
        aside = {_ASIDE + old[0]["blob"]: old for path in replaced if by_git and (old := anchored.get(path))}
        rows += [row | {"note": name} for name, old in aside.items() for row in old]
        return Renewal(self._state.member.site, [*replaced, *aside], [*rows, *self.afresh(root, edited).rows])

    def afresh(self, root: Path, entries: Collection[NoteEntry]) -> Renewal:
        """Anchors the notes to the code as it is now."""
        cited = [(entry, Citation.parse(line)) for entry in entries for line in entry.citations.split("\n") if line]
        citations = sorted({citation for _, citation in cited}, key=str)
        readable = self._code.readable(root, {citation.file for citation in citations})
        digests = {each: self._code.digest(root, each) for each in citations if each.file in readable}
        rows = [
            {"note": entry.path, "blob": entry.blob, "title": entry.title}
            | {"file": citation.file, "symbol": citation.symbol, "digest": digests.get(citation)}
            for entry, citation in cited
        ]
        return Renewal(self._state.member.site, [entry.path for entry in entries], rows)

    def outdated(self, root: Path, paths: Collection[str]) -> dict[str, list[str]]:
        """Those of the notes whose code has moved on, each with the citations concerned."""
        anchored = self._by_note(_among(paths) & note_anchors.c.digest.is_not(None))
        return self._judge(root, {path: anchored[path] for path in paths if path in anchored})

    def citing(self, root: Path, file: str) -> list[Citing]:
        self.cited_files.renew()
        anchored = self._by_note((note_anchors.c.file == file) & _IN_FORCE)
        outdated = self._judge(root, anchored)
        return [
            Citing(path, rows[0]["title"], outdated.get(path, []), sorted(row["symbol"] for row in rows))
            for path, rows in sorted(anchored.items())
        ]

    def _judge(self, root: Path, anchored: Mapping[str, list[Row]]) -> dict[str, list[str]]:
        cited = [
            (row, Citation(row["file"], row["symbol"])) for rows in anchored.values() for row in rows if row["digest"]
        ]
        now = {each: self._code.digest(root, each) for each in sorted({citation for _, citation in cited}, key=str)}
        outdated = defaultdict(list)
        for row, citation in cited:
            if now[citation] != row["digest"] and self._code.unparsed_digest(root, citation.file) != row["digest"]:
                outdated[row["note"]].append(str(citation))
        return {path: sorted(citations) for path, citations in outdated.items()}

    def _at_other_sites(self, entries: Collection[NoteEntry]) -> dict[tuple[str, str], list[Row]]:
        """One site's rows for each note and blob."""
        wanted = _among([entry.path for entry in entries]) & (note_anchors.c.site != self._state.member.site)
        found: dict[tuple[str, str], list[Row]] = defaultdict(list)
        with self._state.reading() as connection:
            for row in connection.execute(select(note_anchors).where(wanted).order_by(note_anchors.c.site)).mappings():
                rows = found[row["note"], row["blob"]]
                rows += [dict(row)] if not rows or rows[0]["site"] == row["site"] else []
        return found

    def _by_note(self, condition: ColumnElement[bool]) -> dict[str, list[Row]]:
        anchored = defaultdict(list)
        is_ours = note_anchors.c.site == self._state.member.site
        with self._state.reading() as connection:
            for row in connection.execute(select(note_anchors).where(condition, is_ours)).mappings():
                anchored[row["note"]].append(dict(row))
        return dict(anchored)


def _needs_anchoring(entry: NoteEntry, rows: list[Row] | None) -> bool:
    return bool(rows[0]["blob"] != entry.blob if rows else entry.citations)


def _among(paths: Collection[str] | None) -> ColumnElement[bool]:
    """It may match more notes than these."""
    return true() if paths is None or len(paths) > _MOST_NAMED_IN_A_QUERY else note_anchors.c.note.in_(list(paths))
