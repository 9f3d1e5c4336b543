"""Ties each passage that cites code to the version of that code which its writer saw, and tells which has changed.

An anchor lasts as long as its passage does, whatever else happens to the note. When the passage goes, the anchor is
retired, and comes back with it: by a revert, a restore, a switch of branches, or in another note.

It is safe in any thread. Daemons that share the state have different notes and code at any moment, so each changes
only the rows of its own site.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from functools import cache, partial
from itertools import chain
from pathlib import Path

from sqlalchemy import ColumnElement, Connection, bindparam, delete, insert, select, true, update

from sidecar.notes.citations import Citation, CitedCode, Code, Excerpt
from sidecar.notes.passages import Passage, extent_of
from sidecar.notes.paths import space_of
from sidecar.notes.storage.head import HeadNotes
from sidecar.store.note_index import NoteEntry
from sidecar.store.state.caches import PathCache
from sidecar.store.state.database import State
from sidecar.store.state.tables import cited_code, note_anchors

_MOST_NAMED_IN_A_QUERY = 500
_LONGEST_KEPT_TEXT = 300_000
_MOST_CONFIRMED_VERSIONS = 8
# A shorter passage, such as "See `cart.py`.", may well be written anew in another note.
_FEWEST_WORDS_OF_A_MOVED_PASSAGE = 8
_COLUMN = note_anchors.c
_KEY = ("note", "file", "symbol", "passage")

# A note's passages, each with its line.
_Placed = list[tuple[Passage, int]]


@dataclass(frozen=True, slots=True)
class Anchor:
    """A row of `note_anchors`, whose columns are explained there."""

    note: str
    file: str
    symbol: str
    passage: str = ""
    blob: str = ""
    title: str = ""
    line: int = 0
    core: str = ""
    digest: str | None = None
    also_true_of: str = ""
    code_line: int = 1
    neighbours: str | None = None

    @property
    def citation(self) -> Citation:
        return Citation(self.file, self.symbol)

    def has_lost(self, code: Code | None) -> bool:
        """Whether what it cited is no longer there, though its name may still be imported or used."""
        return code is None or (bool(self.neighbours) and not code.is_defined)


@dataclass(frozen=True)
class Renewal:
    """Anchors that take the place of those of `notes`, at one site. `texts` has cited code by its digest.

    The texts of the `superseded` digests are dropped, unless another anchor has them.
    """

    site: str
    notes: list[str] = field(default_factory=list)
    anchors: list[Anchor] = field(default_factory=list)
    texts: dict[str, str] = field(default_factory=dict)
    superseded: list[str] = field(default_factory=list)

    def tie(self, anchor: Anchor, code: Code, excerpt: Excerpt | None) -> None:
        if excerpt and len(excerpt.text) <= _LONGEST_KEPT_TEXT:
            self.texts[code.digest] = excerpt.text
        neighbours = "\n".join(excerpt.neighbours) if excerpt and anchor.symbol and code.is_defined else ""
        line = excerpt.line if excerpt else 1
        self.anchors.append(replace(anchor, digest=code.digest, code_line=line, neighbours=neighbours))

    def apply(self, connection: Connection) -> None:
        is_ours = _COLUMN.site == self.site
        if self.notes:
            retired = update(note_anchors).where(is_ours, _COLUMN.note == bindparam("old"), _COLUMN.in_force)
            connection.execute(retired.values(in_force=False), [{"old": note} for note in self.notes])
        if self.anchors:
            rows = {tuple(getattr(each, name) for name in _KEY): asdict(each) for each in self.anchors}
            # One from before there were passages has been shared out among them.
            keys = [dict(zip(_KEY, key, strict=True)) for key in {*rows, *((*key[:-1], "") for key in rows)}]
            connection.execute(delete(note_anchors).where(is_ours, *(_COLUMN[n] == bindparam(n) for n in _KEY)), keys)
            connection.execute(insert(note_anchors), [row | {"site": self.site} for row in rows.values()])
        for digest, text in self.texts.items():
            if connection.scalar(select(cited_code.c.digest).where(cited_code.c.digest == digest)) is None:
                connection.execute(insert(cited_code), {"digest": digest, "text": text})
        if self.superseded:
            needed = select(_COLUMN.digest).where(_COLUMN.digest.in_(self.superseded))
            kept_under = cited_code.c.digest
            connection.execute(delete(cited_code).where(kept_under.in_(self.superseded), kept_under.not_in(needed)))


class Anchors:
    """A `root` is the worktree whose code counts."""

    def __init__(self, state: State, code: CitedCode) -> None:
        self._state = state
        self._code = code
        self.cited_files = PathCache(state, select(_COLUMN.file).where(_COLUMN.in_force))

    def following(
        self,
        root: Path,
        committed: HeadNotes,
        paths: Collection[str] | None,
        *,
        sees_code: bool = True,
        is_foreign: bool = False,
    ) -> Renewal:
        """Anchors those of `paths`, or of all notes, that have changed. Only a new or edited passage is tied afresh.

        Unless the writer `sees_code`, even an edited one stays tied as it was. In a version that `is_foreign` it takes
        the anchor of a teammate's daemon, if any, since that tells what code its author saw.
        """
        entries, in_force = committed.entries, self.of_notes(paths)
        paths = entries.keys() | in_force.keys() if paths is None else paths
        gone = [path for path in paths if path in in_force and path not in entries]
        due = [entries[path] for path in paths if path in entries and _is_due(entries[path], in_force.get(path))]
        changed = [*gone, *(entry.path for entry in due)]
        by_passage = {(each.citation, each.passage): each for path in changed for each in in_force.get(path, ())}
        lent = self._at_other_sites(due) if is_foreign and self._state.is_shared else {}
        citing = {entry: _placed_passages(committed, entry) for entry in due if entry.citations}
        earlier = cache(partial(self._earlier, committed, citing))
        kept, untied = [], []
        for entry, passages in citing.items():
            own = _Known(in_force.get(entry.path, ()))
            for passage, line in passages:
                key, cited = passage.key, passage.citation
                before = known = own.of(passage)
                if known is None:
                    retired = earlier()[entry]
                    known = retired.of(passage) or by_passage.get((cited, key)) or lent.get((entry.blob, cited, key))
                    before = known or own.any_of(cited) or (None if sees_code else retired.any_of(cited))
                core = known.core if known and known.core else key
                anchor = Anchor(entry.path, cited.file, cited.symbol) if before is None else before
                anchor = replace(anchor, note=entry.path, blob=entry.blob, title=entry.title)
                anchor = replace(anchor, passage=key, core=core, line=line)
                if anchor.digest is None or (known is None and sees_code):
                    untied.append(anchor)
                else:
                    kept.append(anchor)
        renewal = Renewal(self._state.member.site, changed, kept)
        self._complete(root, renewal, untied)
        return renewal

    def confirming(self, root: Path, confirmed: Sequence[tuple[Anchor, Code]]) -> Renewal:
        """Ties anchors to the code that was seen. They still hold for the earlier versions, as on another branch."""
        renewal, excerpt_of = Renewal(self._state.member.site), cache(partial(self._code.excerpt, root))
        for anchor, code in confirmed:
            earlier = [*filter(None, [anchor.digest]), *anchor.also_true_of.split()][:_MOST_CONFIRMED_VERSIONS]
            renewal.superseded.extend(earlier[:1])
            renewal.tie(replace(anchor, also_true_of=" ".join(earlier)), code, excerpt_of(anchor.citation, code))
        return renewal

    def of_notes(self, paths: Collection[str] | None) -> dict[str, list[Anchor]]:
        """Those in force, of these notes or of all."""
        found = defaultdict(list)
        wanted = None if paths is None else set(paths)
        for anchor in self._select(_among(_COLUMN.note, wanted), _COLUMN.in_force):
            if wanted is None or anchor.note in wanted:
                found[anchor.note].append(anchor)
        return dict(found)

    def of_files(self, files: Collection[str] | None) -> list[Anchor]:
        """Those in force. With very many files it may give more."""
        return self._select(_among(_COLUMN.file, files), _COLUMN.in_force)

    def outdated(self, root: Path, anchors: Iterable[Anchor]) -> list[Anchor]:
        tied = [anchor for anchor in anchors if anchor.digest]
        now = {each: self._code.find(root, each) for each in sorted({anchor.citation for anchor in tied}, key=str)}
        return [anchor for anchor in tied if not self._holds(root, anchor, now[anchor.citation])]

    def text_of(self, anchor: Anchor) -> str | None:
        """The code as it was when the anchor was tied, if that was kept."""
        with self._state.reading() as connection:
            text: str | None = connection.scalar(select(cited_code.c.text).where(cited_code.c.digest == anchor.digest))
        return text

    def _holds(self, root: Path, anchor: Anchor, code: Code | None) -> bool:
        if code is not None and (code.digest == anchor.digest or code.digest in anchor.also_true_of):
            return True
        return self._code.unparsed_digest(root, anchor.file) == anchor.digest

    def _complete(self, root: Path, renewal: Renewal, untied: Sequence[Anchor]) -> None:
        """Ties those anchors, and keeps the code's text for any that an earlier release made."""
        textless = {each for each in renewal.anchors if each.neighbours is None}
        readable = self._code.readable(root, {each.file for each in (*untied, *textless)})
        find, excerpt_of = cache(partial(self._code.find, root)), cache(partial(self._code.excerpt, root))
        for anchor in sorted([*textless, *untied], key=lambda each: each.file):
            code = find(anchor.citation) if anchor.file in readable else None
            if code is None or anchor.has_lost(code) or (anchor in textless and code.digest != anchor.digest):
                renewal.anchors.append(anchor)
            else:
                renewal.tie(replace(anchor, also_true_of=""), code, excerpt_of(anchor.citation, code))

    def _earlier(self, committed: HeadNotes, citing: Mapping[NoteEntry, _Placed]) -> dict[NoteEntry, "_Known"]:
        """Each note's anchors of all times and names, then those that other notes of its space have let go."""
        # An earlier release put anchors aside under a dot and their blob.
        names = {each: [each.path, *committed.index.former_paths(each.path), f".{each.blob}"] for each in citing}
        every = [passage for passages in citing.values() for passage, _ in passages]
        is_cited = _among(_COLUMN.file, {each.citation.file for each in every})
        is_let_go = is_cited & ~_COLUMN.in_force & _among(_COLUMN.passage, {each.key for each in every})
        by_note, let_go = defaultdict(list), defaultdict(list)
        for anchor in self._select(_among(_COLUMN.note, set(chain(*names.values()))), is_cited):
            by_note[anchor.note].append(anchor)
        for anchor in self._select(is_let_go):
            let_go[space_of(anchor.note), anchor.passage].append(anchor)

        def anchors_for(entry: NoteEntry) -> Iterator[Anchor]:
            yield from chain(*(by_note[name] for name in names[entry]))
            for key in {passage.key for passage, _ in citing[entry]}:
                is_long = sum(extent_of(key)) >= _FEWEST_WORDS_OF_A_MOVED_PASSAGE
                yield from (each for each in let_go[entry.space, key] if is_long or each.blob == entry.blob)

        return {entry: _Known(anchors_for(entry)) for entry in citing}

    def _at_other_sites(self, entries: Collection[NoteEntry]) -> dict[tuple[str, Citation, str], Anchor]:
        named = _among(_COLUMN.note, [entry.path for entry in entries])
        found = self._select(named, _COLUMN.in_force, is_ours=False) if entries else []
        return {(each.blob, each.citation, each.passage): each for each in found}

    def _select(self, *conditions: ColumnElement[bool], is_ours: bool = True) -> list[Anchor]:
        site = self._state.member.site
        query = select(*(_COLUMN[each.name] for each in fields(Anchor))).where(*conditions)
        with self._state.reading() as connection:
            rows = connection.execute(query.where(_COLUMN.site == site if is_ours else _COLUMN.site != site))
            return [Anchor(*row) for row in rows]


class _Known:
    """Anchors that a passage may have already. An earlier one wins."""

    def __init__(self, anchors: Iterable[Anchor]) -> None:
        self._by_citation: dict[Citation, dict[str, Anchor]] = defaultdict(dict)
        self._by_core: dict[Citation, dict[tuple[int, int], dict[str | None, Anchor]]] = defaultdict(dict)
        for anchor in anchors:
            self._by_citation[anchor.citation].setdefault(anchor.passage, anchor)
            if anchor.core:
                self._by_core[anchor.citation].setdefault(extent_of(anchor.core), {}).setdefault(anchor.core, anchor)

    def of(self, passage: Passage) -> Anchor | None:
        known = self._by_citation[passage.citation]
        grown = (cores.get(passage.key_within(extent)) for extent, cores in self._by_core[passage.citation].items())
        return known.get(passage.key) or next(filter(None, grown), None) or known.get("")

    def any_of(self, citation: Citation) -> Anchor | None:
        return next(iter(self._by_citation[citation].values()), None)


def _is_due(entry: NoteEntry, anchors: list[Anchor] | None) -> bool:
    return bool(anchors[0].blob != entry.blob or not anchors[0].passage if anchors else entry.citations)


def _placed_passages(committed: HeadNotes, entry: NoteEntry) -> _Placed:
    prose, passages = committed.passages(entry.path, committed.served_text(entry))
    placed, line, counted = [], 1, 0
    for passage in passages:
        line += prose.count("\n", counted, passage.mention.start)
        counted = passage.mention.start
        placed.append((passage, line))
    return placed


def _among(column: ColumnElement[str], values: Collection[str] | None) -> ColumnElement[bool]:
    """It may match more than these."""
    return true() if values is None or len(values) > _MOST_NAMED_IN_A_QUERY else column.in_(list(values))
