"""Tells a reader what is amiss with a note and what links to it, and lets them confirm what they were shown."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from urllib.parse import unquote

from sidecar.api import notes as api
from sidecar.api.actors import Actor, Kind, Permission
from sidecar.api.notes import CodeChange, CodeState
from sidecar.api.operation import Call, handler
from sidecar.audit.write import Audit, Event
from sidecar.brains.worktree import Worktree
from sidecar.errors import Conflict, InvalidRequest
from sidecar.notes.anchors import Anchor, Anchors
from sidecar.notes.checks import NoteChecks, check_unchanged, missing
from sidecar.notes.citations import Citation, CitedCode, Code, respelt
from sidecar.notes.code_changes import CodeChanges, Finding
from sidecar.notes.links import Link, LinkTargets, links_in, name_key
from sidecar.notes.paths import space_of
from sidecar.notes.read import NoteReader
from sidecar.notes.repository import OpenNotes
from sidecar.notes.sections import outline_of
from sidecar.notes.shown import Shown
from sidecar.notes.storage.commit import Edit
from sidecar.notes.storage.records import CommitRecord
from sidecar.notes.worker import NotesWorker, on_notes_thread
from sidecar.notes.write import text_in
from sidecar.store.state.database import State
from sidecar.text import clip, plain_lines, printable


@dataclass(frozen=True)
class Leads:
    """The note that each link leads to, and the targets of the links and citations that are dead, as written."""

    notes: Mapping[Link, str]
    dead: Collection[str]


class NoteReview:
    """Whether cited code has changed takes the code grant, and its diff the source grant."""

    def __init__(
        self,
        worker: NotesWorker,
        checks: NoteChecks,
        reader: NoteReader,
        state: State,
        audit: Audit,
        anchors: Anchors,
        code: CitedCode,
        changes: CodeChanges,
        shown: Shown,
    ) -> None:
        self._worker = worker
        self._checks = checks
        self._access = checks.access
        self._reader = reader
        self._state = state
        self._audit = audit
        self._anchors = anchors
        self._code = code
        self._changes = changes
        self._shown = shown

    async def in_detail(self, call: Call, note: api.Document) -> api.Document:
        """With the changes to its code, its dead links and its backlinks. A section has only its own changes."""

        def links(notes: OpenNotes) -> tuple[api.Document, list[Anchor]]:
            entry = notes.committed.entries.get(note.path)
            if entry is None or entry.blob != self._reader.blob_at(notes, call.actor, note.path, note.commit):
                return note, []
            targets = notes.committed.link_targets(partial(self._reader.may_read, call.actor))
            backlinks = self._backlinks(notes, call.actor, targets, note.path)
            dead = self._dead_links(notes, call, targets, [note.path]).get(note.path, [])
            amiss = self._amiss(call, [note.path]) if entry.citations else []
            if note.is_section and amiss:
                lines = _lines_of(note.content, notes.committed.served_text(entry))
                amiss = [each for each in amiss if each.line in lines]
            return replace(note, backlinks=backlinks, dead_links=dead), amiss

        linked, amiss = await self._worker.run(links)
        changes = (await self._show(call, amiss, is_part=note.is_section)).get(note.path, [])
        outdated = sorted({each.citation for each in changes if each.state is not CodeState.DEAD})
        return replace(linked, changes=changes, outdated=note.outdated if note.is_section else outdated)

    async def with_changes(self, call: Call, listed: Sequence[api.Listed]) -> list[api.Listed]:
        amiss = await self._worker.run(lambda _: self._amiss(call, [each.path for each in listed if each.outdated]))
        changes = await self._show(call, amiss)
        return [replace(each, changes=changes.get(each.path, [])) for each in listed]

    @on_notes_thread()
    def leads(self, notes: OpenNotes, call: Call, path: str, text: str, changes: Sequence[CodeChange] = ()) -> Leads:
        """For showing `text` as the note at `path`, whose code has those changes."""
        targets = notes.committed.link_targets(partial(self._reader.may_read, call.actor))
        links = {each.link for each in links_in(outline_of(path, text).linking) if each.link.is_to_note}
        dead = {link.target for _, link in self._dead(notes, call, targets, [(path, link) for link in links])}
        if lost := {each.citation for each in changes if each.now or each.state is not CodeState.CHANGED}:
            prose, passages = notes.committed.passages(path, text)
            written = (prose[each.mention.start : each.mention.end] for each in passages if str(each.citation) in lost)
            dead |= {unquote(each.strip()).partition("#")[0] for each in written}
        return Leads({link: found for link in links if (found := targets.of(path, link))}, dead)

    @handler
    async def check(self, call: Call, asked: api.CheckNotes) -> list[api.DeadEnds]:
        listed = await self._reader.documents(call.actor, call.root, asked.space or None)

        def look(notes: OpenNotes) -> tuple[dict[str, list[str]], list[Anchor]]:
            paths = [each.path for each in listed]
            targets = notes.committed.link_targets(partial(self._reader.may_read, call.actor))
            amiss = self._amiss(call, paths)
            lost = [a for a in amiss if a.digest is None or a.has_lost(self._code.find(call.root, a.citation))]
            return self._dead_links(notes, call, targets, paths), lost

        links, lost = await self._worker.run(look)
        worktree = await self._changes.worktree_for(call.root, lost)
        found = await self._worker.run(lambda _: self._changes.findings(call.root, lost, worktree, with_diffs=False))
        return [
            api.DeadEnds(path, links.get(path, []), [each.change for each in found.get(path, ())])
            for path in sorted(links.keys() | found.keys())
        ]

    @handler
    async def confirm(self, call: Call, asked: api.ConfirmNote) -> api.Confirmed:
        def opened(notes: OpenNotes) -> str:
            path = self._checks.note(notes, call.actor, Permission.WRITE, asked.path, "note.confirm")
            self._access.require(call.actor, Permission.CODE, action="note.confirm", target=path)
            notes.take_in([path])
            if path not in notes.committed.entries:
                raise missing(notes, path)
            check_unchanged(notes, path, asked.expected_git_commit)
            return path

        amiss = await self._worker.run(lambda notes: self._amiss(call, [opened(notes)]))
        worktree = await self._changes.worktree_for(call.root, amiss)
        return await self._worker.run(lambda notes: self._confirm(notes, call, asked, opened(notes), worktree))

    def _confirm(
        self, notes: OpenNotes, call: Call, asked: api.ConfirmNote, path: str, worktree: Worktree | None
    ) -> api.Confirmed:
        findings = self._findings(call, self._amiss(call, [path]), worktree).get(path, [])
        seen = self._shown.of(call, path)
        if asked.seen is not None:
            seen = _marks([each for each in findings if each.change.version in asked.seen.split()])
        # The command line has always confirmed without showing first.
        is_blind = seen is None and call.actor.kind is Kind.OWNER
        marks = set(_marks(findings) if is_blind else seen or ())
        asked_for = _only(findings, asked.only or ())
        dead = [each for each in asked_for if each.code is None]
        alive = [each for each in asked_for if each.code]
        agreed = _narrowed(alive, lambda finding, anchor: _mark(finding, anchor) in marks)
        unseen = [each.change for each in _narrowed(alive, lambda finding, anchor: _mark(finding, anchor) not in marks)]
        if unseen and not agreed:
            names = clip(", ".join(each.citation for each in unseen), 500)
            raise Conflict(
                f"You have not been shown {names} as it is now, so nothing was confirmed; "
                f"read {path} again, and confirm it if it still holds."
            )
        commit = self._respell(notes, call, path, [each for each in agreed if each.change.now])
        renewal = self._anchors.confirming(call.root, self._to_tie(call.root, path, agreed))
        if renewal.anchors:
            was = sorted({each.change.citation for each in agreed})
            with self._state.writing() as connection:
                renewal.apply(connection)
                self._audit.record(connection, Event(call.actor, "note.confirm", path, space_of(path), {"was": was}))
        if not (dead or unseen or asked.only):
            self._shown.keep(call, {path: ()})
        confirmed = [each.change for each in agreed]
        return api.Confirmed(path, confirmed, [each.change for each in dead], unseen, commit, was_shown=not is_blind)

    def _respell(self, notes: OpenNotes, call: Call, path: str, findings: Sequence[Finding]) -> str | None:
        spellings = {
            (anchor.citation, anchor.passage): Citation.parse(each.change.now or "")
            for each in findings
            for anchor in each.anchors
        }

        def plan() -> list[Edit]:
            old = notes.current(path)
            saved = text_in(old)
            prose, passages = notes.committed.passages(path, saved.text)
            mentions = ((each.mention, spellings.get((each.citation, each.key))) for each in passages)
            new = saved.replaced(prose, [(at.start, at.end, respelt(prose, at, to)) for at, to in mentions if to])
            self._checks.content(call.actor, new.text, saved.text)
            return [Edit(path, old, self._checks.size(new.to_bytes()))] if old else []

        record = CommitRecord(call.actor, "note.edit", "Cite code by its new spelling", call.root)
        return notes.change(record, [path], plan) if findings else None

    def _to_tie(self, root: Path, path: str, agreed: Sequence[Finding]) -> list[tuple[Anchor, Code]]:
        """Those that were agreed to, under their present spelling, and those whose code has come since the note."""
        codes = {
            (each.change.now or each.change.citation, anchor.passage): each.code
            for each in agreed
            for anchor in each.anchors
        }
        anchors = self._anchors.of_notes([path]).get(path, [])
        readable = self._code.readable(root, {each.file for each in anchors if each.digest is None})
        early = {a: self._code.find(root, a.citation) for a in anchors if a.digest is None and a.file in readable}
        return [(a, code) for a in anchors if (code := codes.get((str(a.citation), a.passage)) or early.get(a))]

    def _amiss(self, call: Call, paths: Collection[str]) -> list[Anchor]:
        if not paths or not self._access.allows(call.actor, Permission.CODE):
            return []
        return self._changes.amiss(call.root, [a for each in self._anchors.of_notes(paths).values() for a in each])

    def _findings(self, call: Call, amiss: Sequence[Anchor], worktree: Worktree | None) -> dict[str, list[Finding]]:
        sees_source = self._access.allows(call.actor, Permission.SOURCE)
        return self._changes.findings(call.root, amiss, worktree, with_diffs=sees_source)

    async def _show(
        self, call: Call, amiss: Sequence[Anchor], *, is_part: bool = False
    ) -> Mapping[str, list[CodeChange]]:
        if not amiss:
            return {}
        worktree = await self._changes.worktree_for(call.root, amiss)

        def job(_: OpenNotes) -> dict[str, list[CodeChange]]:
            findings, marks = self._findings(call, amiss, worktree), {}
            for path, own in findings.items():
                shown = own[: api.MOST_CHANGES] if call.actor.kind is not Kind.OWNER else own
                if any(each.change.state is not CodeState.DEAD or each.change.now for each in shown):
                    earlier = self._shown.of(call, path) if is_part else None
                    marks[path] = [*(earlier or ()), *_marks(shown)]
            self._shown.keep(call, marks)
            return {path: [each.change for each in own] for path, own in findings.items()}

        return await self._worker.run(job)

    def _backlinks(self, notes: OpenNotes, actor: Actor, targets: LinkTargets, path: str) -> list[api.Backlink]:
        entries = notes.committed.entries
        named = notes.committed.index.links_named({name_key(path), name_key(entries[path].title)})
        linking = {
            note
            for note, target, is_wiki in named
            if note != path and self._reader.may_read(actor, note) and targets.of(note, Link(target, is_wiki)) == path
        }
        return [api.Backlink(note, entries[note].title) for note in sorted(linking)]

    def _dead_links(
        self, notes: OpenNotes, call: Call, targets: LinkTargets, paths: Sequence[str]
    ) -> dict[str, list[str]]:
        links = [(path, Link(*row)) for path in paths for row in notes.committed.index.links_of(path)]
        found: dict[str, list[str]] = {}
        for path, link in self._dead(notes, call, targets, links):
            found.setdefault(path, []).append(str(link))
        return found

    def _dead(
        self, notes: OpenNotes, call: Call, targets: LinkTargets, links: Sequence[tuple[str, Link]]
    ) -> list[tuple[str, Link]]:
        """A Markdown link may also lead to a file of the repository, as far as the caller may know."""
        loose = [(path, link) for path, link in links if targets.of(path, link) is None]
        if not self._access.allows(call.actor, Permission.CODE):
            return [(path, link) for path, link in loose if not link.leaves_notes(path)]
        files = {(path, link): notes.committed.file_at(path, link) for path, link in loose if not link.is_wiki}
        present = self._code.readable(call.root, set(filter(None, files.values())))
        return [each for each in loose if files.get(each) not in present]


def _lines_of(section: str, text: str) -> range:
    before, own, _ = plain_lines(text).partition(plain_lines(section))
    first = before.count("\n") + 1
    return range(first, first + own.removesuffix("\n").count("\n") + 1)


def _mark(finding: Finding, anchor: Anchor) -> str:
    """Stands for one version of the code beside one passage."""
    return f"{finding.change.version} {anchor.core}"


def _marks(findings: Sequence[Finding]) -> list[str]:
    return [_mark(each, anchor) for each in findings for anchor in each.anchors]


def _only(findings: Sequence[Finding], names: Sequence[str]) -> Sequence[Finding]:
    """Narrows them to the citations or the note's lines that are named, if any are."""
    wanted = {name.strip("` ") for name in names}
    if not wanted:
        return findings
    known = {name for each in findings for name in (each.change.citation, *map(str, each.change.lines))}
    if unknown := sorted(wanted - known):
        raise InvalidRequest(
            f"`{printable(unknown[0][:200])}` is no outdated citation of the note, nor the line of one; "
            "read the note for those."
        )
    return _narrowed(findings, lambda _, anchor: str(anchor.citation) in wanted or str(anchor.line) in wanted)


def _narrowed(findings: Sequence[Finding], is_kept: Callable[[Finding, Anchor], bool]) -> list[Finding]:
    chosen = [(each, [anchor for anchor in each.anchors if is_kept(each, anchor)]) for each in findings]
    return [
        Finding(replace(each.change, lines=sorted({a.line for a in own})), own, each.code)
        for each, own in chosen
        if own
    ]
