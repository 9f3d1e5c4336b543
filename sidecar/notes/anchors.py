"""Remembers what each note cited when it was saved, and tells which of that has changed since. Safe in any thread.

Daemons that share the state have different notes and code at any moment, so each changes only the rows of its own site.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sqlalchemy import ColumnElement, Connection, bindparam, delete, insert, select, true

from sidecar.notes.citations import Citation, CitedCode
from sidecar.store.note_index import NoteEntry
from sidecar.store.state.database import State
from sidecar.store.state.path_cache import PathCache
from sidecar.store.state.tables import note_anchors

_MOST_NAMED_IN_A_QUERY = 500
# Anchors that are put aside stand under this and their blob, which is no path that a note can have.
_ASIDE = "."
_IN_FORCE = ~note_anchors.c.note.startswith(_ASIDE)

Row = dict[str, Any]


@dataclass(frozen=True)
class Citing:
    """A note that cites a file. `outdated` has those of its citations of that file whose code has changed."""

    path: str
    title: str
    outdated: list[str]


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
        return [Citing(path, rows[0]["title"], outdated.get(path, [])) for path, rows in sorted(anchored.items())]

    def _judge(self, root: Path, anchored: Mapping[str, list[Row]]) -> dict[str, list[str]]:
        cited = [
            (row, Citation(row["file"], row["symbol"])) for rows in anchored.values() for row in rows if row["digest"]
        ]
        now = {each: self._code.digest(root, each) for each in sorted({citation for _, citation in cited}, key=str)}
        outdated = defaultdict(list)
        for row, citation in cited:
            if now[citation] != row["digest"]:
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
