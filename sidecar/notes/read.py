"""Lists, reads and searches notes and their history, within what the actor may read. Each checks the disk first."""

import posixpath
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path

from sidecar.api.actors import Actor, Permission
from sidecar.api.notes import (
    MOST_CHANGES,
    DiffNote,
    Document,
    Listed,
    ListNoteSpaces,
    NoteHistory,
    NoteHit,
    Version,
    iso_time,
)
from sidecar.api.operation import Call, handler
from sidecar.audit.write import Audit, Event
from sidecar.errors import Conflict, InvalidRequest, NotFound
from sidecar.executors import Executor
from sidecar.notes.anchors import Anchor, Anchors
from sidecar.notes.checks import LONGEST_MESSAGE_BYTES, NoteChecks, known_commit, missing
from sidecar.notes.citations import Citing
from sidecar.notes.code_changes import CodeChanges
from sidecar.notes.diffs import unified_diff
from sidecar.notes.paths import space_of
from sidecar.notes.repository import OpenNotes
from sidecar.notes.search import NoteQuery, fold
from sidecar.notes.sections import outline_of, section_of
from sidecar.notes.storage.encoding import SavedText
from sidecar.notes.storage.head import Unfit, fit_text
from sidecar.notes.sync.merge_lines import with_both
from sidecar.notes.sync.service import Sync
from sidecar.notes.worker import BackgroundWork, NotesWorker, on_notes_thread
from sidecar.secrets import find_secret
from sidecar.store.note_index import Revision
from sidecar.store.state.database import StateUnavailable
from sidecar.text import clip, plain_lines

_WITHHELD_MESSAGE = "(The message is not shown.)"


@dataclass(frozen=True)
class Collision:
    """`commit` is the note's latest, or None if it is gone. `merged` holds both changes.

    Where they `overlap`, it has the other side's lines and then the person's.
    """

    commit: str | None
    their_diff: str = ""
    merged: str = ""
    overlap: bool = False


class NoteReader:
    """Reads the notes for an actor. A `root` is the caller's worktree, against whose code a note is judged outdated."""

    def __init__(
        self, worker: NotesWorker, checks: NoteChecks, audit: Audit, anchors: Anchors, changes: CodeChanges, sync: Sync
    ) -> None:
        self._changes = changes
        self._sync = sync
        self._worker = worker
        self._checks = checks
        self._access = checks.access
        self._audit = audit
        self._anchors = anchors

    @handler
    @on_notes_thread(sees=BackgroundWork.take_in_known)
    def spaces(self, _: OpenNotes, call: Call, asked: ListNoteSpaces) -> list[str]:
        return self._checks.spaces(call.actor, None, "space.list")

    async def new_space(self, actor: Actor, given: str) -> str | None:
        """The space that a note at this path would begin. Only an ADMIN can name one that does not exist."""

        def job(notes: OpenNotes) -> str | None:
            space = space_of(self._checks.note(notes, actor, Permission.READ, given, "note.write"))
            return None if self._access.is_space(space) else space

        return await self._worker.run(job) if self._access.allows(actor, Permission.ADMIN) else None

    @on_notes_thread(sees=BackgroundWork.take_in_known)
    def paths(self, notes: OpenNotes, actor: Actor) -> list[str]:
        return sorted(path for path in notes.committed.entries if self.may_read(actor, path))

    def may_read(self, actor: Actor, path: str) -> bool:
        return self._access.allows(actor, Permission.READ, space_of(path))

    @on_notes_thread(sees=BackgroundWork.take_in_all)
    def documents(
        self, notes: OpenNotes, actor: Actor, root: Path, space: str | None = None, outdated: bool | None = None
    ) -> list[Listed]:
        spaces = self._folders_of(notes, self._checks.spaces(actor, space, "note.list"))
        entries = [entry for _, entry in sorted(notes.committed.entries.items()) if entry.space in spaces]
        stale = self.outdated(actor, root, [entry.path for entry in entries if entry.citations])
        times = notes.committed.index.times()
        return [
            Listed(
                entry.path,
                entry.space,
                posixpath.basename(entry.path),
                entry.title,
                iso_time(times.get(entry.path, 0)),
                "modified" if notes.warning_for(entry.path) else "clean",
                stale.get(entry.path, []),
            )
            for entry in entries
            if outdated in (None, entry.path in stale)
        ]

    async def document(
        self, actor: Actor, root: Path, given: str, section: str | None = None, commit: str | None = None
    ) -> Document:
        def job(notes: OpenNotes) -> Document:
            path = self._opened(notes, actor, given, "note.read")
            version = known_commit(notes, commit) if commit else self._last_commit(notes, path)
            blob = self.blob_at(notes, actor, path, version)
            if blob is None:
                raise NotFound(f"{path} did not exist at that commit; its history lists those that have it.")
            text = notes.committed.text_of(path, blob)
            content = section_of(path, text, section) if section else text
            is_current = blob == notes.committed.blob_of(path)
            cites = is_current and notes.committed.entries[path].citations
            outdated = self.outdated(actor, root, [path]).get(path, []) if cites else []
            self._audit.note(Event(actor, "note.read", path, space_of(path), {"commit": version}))
            return Document(path, space_of(path), content, version, bool(section), outdated, notes.warning_for(path))

        await self._sync.catch_up_to(commit)
        return await self._worker.run(job)

    @on_notes_thread(sees=BackgroundWork.take_in_all)
    def deleted(self, notes: OpenNotes, actor: Actor, space: str | None, words: str) -> list[Listed]:
        """The latest first. With `words`, those whose path or last text has them all."""
        self._checks.spaces(actor, space, "note.list")
        key, wanted, found = self._access.space_key, fold(words).replace('"', " ").split(), []
        for path in notes.committed.index.deleted():
            if not self.may_read(actor, path) or (space and key(space_of(path)) != key(space)):
                continue
            deletion, *_ = revisions = list(islice(notes.committed.index.revisions(path), 3))
            if last := next((each for each in revisions if each.blob), None):
                text = ""
                with suppress(Conflict):  # That version is withheld.
                    text = notes.committed.text_of(path, last.blob or "")
                if not wanted or all(map(fold(f"{path}\n{text}").__contains__, wanted)):
                    about = (posixpath.basename(path), outline_of(path, text).title, iso_time(deletion.time), "deleted")
                    found.append(Listed(path, space_of(path), *about, [], deletion.author, last.commit))
        return found

    @on_notes_thread(sees=BackgroundWork.take_in_known)
    def search(
        self,
        notes: OpenNotes,
        actor: Actor,
        text: str,
        space: str | None,
        limit: int,
        root: Path | None = None,
        *,
        only_outdated: bool = False,
    ) -> list[NoteHit]:
        """With a `root`, hits say what is outdated."""
        spaces = sorted(self._folders_of(notes, self._checks.spaces(actor, space, "note.search")))
        if not text.strip():
            raise InvalidRequest('The query is empty; give some words, or a "phrase" in quotes.')
        query = NoteQuery.parse(text)

        def outdated_among(paths: list[str]) -> dict[str, list[str]]:
            citing = [path for path in paths if notes.committed.entries[path].citations]
            return self.outdated(actor, root, citing) if root and citing else {}

        def find() -> list[str]:
            if not only_outdated:
                return _find(notes, query, spaces, limit)
            every = _find(notes, query, spaces, len(notes.committed.entries))
            return list(filter(outdated_among(every).__contains__, every))[:limit]

        head = notes.committed.head
        paths = find()
        notes.take_in(paths)
        if notes.committed.head != head:
            paths = find()
        outdated = {}
        with suppress(StateUnavailable):  # The notes are searched even while a team's database is out of reach.
            outdated = outdated_among(paths)
        self._audit.note(Event(actor, "note.search", space=space or "", details={"hits": paths}))
        return [_hit(notes, query, path, outdated.get(path, [])) for path in paths]

    @handler
    @on_notes_thread()
    def history(self, notes: OpenNotes, call: Call, asked: NoteHistory) -> list[Version]:
        path = self._opened(notes, call.actor, asked.path, "note.history")
        may_read = self._spaces_open_to(call.actor)
        revisions = list(islice(notes.committed.lineage(path, may_read), asked.limit))
        if not revisions:
            raise missing(notes, path)
        self._audit.note(Event(call.actor, "note.history", path, space_of(path)))
        return [_version(revision, may_read) for revision in revisions]

    @handler
    @on_notes_thread()
    def diff(self, notes: OpenNotes, call: Call, asked: DiffNote) -> str:
        actor, since, until = call.actor, asked.since, asked.until
        path = self._opened(notes, actor, asked.path, "note.read")
        old = self.blob_at(notes, actor, path, known_commit(notes, since)) if since else None
        old = old if since else self.blob_before_last_change(notes, actor, path)
        new = self.blob_at(notes, actor, path, known_commit(notes, until) if until else notes.committed.head)
        self._audit.note(Event(actor, "note.read", path, space_of(path), {"since": since, "until": until}))
        return unified_diff(path, *(blob and notes.committed.text_of(path, blob) for blob in (old, new)))

    async def collision(self, actor: Actor, root: Path, given: str, base: str, text: str) -> Collision:
        """Sets a person's unsaved `text`, begun at the commit `base`, against what has happened to the note since."""
        try:
            now = await self.document(actor, root, given)
        except NotFound:
            return Collision(None)
        begun = (await self.document(actor, root, given, commit=base)).content if base else ""

        def job(notes: OpenNotes) -> Collision:
            merged, overlap = with_both(*map(plain_lines, (begun, now.content, text)))
            return Collision(now.commit, unified_diff(now.path, begun, now.content), merged, overlap)

        return await self._worker.run(job)

    async def citing(self, actor: Actor, root: Path, file: str, *, passages: int = 0) -> list[Citing]:
        """The notes that cite a source file, or code that has moved there. It never waits for the notes' thread.

        So many of the first have their `passage`.
        """
        sees_code = self._access.allows(actor, Permission.CODE)
        come = self._changes.come_to(root, file) if sees_code else {}
        if (not come and self._anchors.cited_files.rules_out(file)) or not self._access.allows(actor, Permission.READ):
            return []

        def look() -> list[Citing]:
            self._anchors.cited_files.renew()
            by_note: dict[str, list[Anchor]] = {}
            for anchor in self._anchors.of_files({file, *(each.file for each in come)}):
                if (anchor.file == file or anchor.citation in come) and self.may_read(actor, anchor.note):
                    by_note.setdefault(anchor.note, []).append(anchor)
            outdated = _by_note(self._anchors.outdated(root, chain(*by_note.values()))) if sees_code else {}
            return [
                Citing(
                    path,
                    own[0].title,
                    outdated.get(path, []),
                    sorted({name for a in own for name in (a.symbol, come.get(a.citation, a).symbol)}),
                    self._passage(path, own) if place < passages else "",
                )
                for place, (path, own) in enumerate(sorted(by_note.items()))
            ]

        return await Executor.NOTES.run(look)

    def outdated(self, actor: Actor, root: Path, paths: Collection[str]) -> dict[str, list[str]]:
        """Blocks. Whether cited code has changed is a fact about the code, so it takes the code grant."""
        if not self._access.allows(actor, Permission.CODE):
            return {}
        return _by_note(self._anchors.outdated(root, chain(*self._anchors.of_notes(paths).values())))

    def _passage(self, path: str, anchors: Sequence[Anchor]) -> str:
        """From the disk, since git is for the notes' thread. Empty if the note is not to be had there."""
        if (notes := self._worker.opened) is None:
            return ""
        try:
            text = fit_text(notes.disk.read(path) or b"", notes.largest).text
        except (Unfit, OSError):
            return ""
        prose, passages = notes.committed.passages(path, text)
        cited = {anchor.citation for anchor in anchors}
        return next((each.text_in(prose) for each in passages if each.citation in cited), "")

    def blob_at(self, notes: OpenNotes, actor: Actor, path: str, commit: str | None) -> str | None:
        """The note at that commit, under the name that it had then if the actor may know it."""
        lineage = notes.committed.lineage(path, self._spaces_open_to(actor))
        revision = next((each for each in lineage if each.commit == commit), None)
        return revision.blob if revision else notes.repository.blob_at(commit, path)

    def blob_before_last_change(self, notes: OpenNotes, actor: Actor, path: str) -> str | None:
        blobs = [each.blob for each in notes.committed.lineage(path, self._spaces_open_to(actor))]
        if not blobs:
            raise missing(notes, path)
        return next((blob for blob in blobs if blob != notes.committed.blob_of(path)), None)

    def _folders_of(self, notes: OpenNotes, spaces: list[str]) -> set[str]:
        """A space's folder may have its name in another Unicode form."""
        if all(key.isascii() for key in spaces):
            return set(spaces)
        folders = {entry.space for entry in notes.committed.entries.values()}
        return {folder for folder in folders if self._access.space_key(folder) in spaces}

    def _spaces_open_to(self, actor: Actor) -> Callable[[str], bool]:
        """The history may have top folders that never were spaces, which an ADMIN reads too."""
        return partial(self._access.allows, actor, Permission.READ)

    def _opened(self, notes: OpenNotes, actor: Actor, given: str, action: str) -> str:
        path = self._checks.note(notes, actor, Permission.READ, given, action)
        notes.take_in([path])
        return path

    @staticmethod
    def _last_commit(notes: OpenNotes, path: str) -> str | None:
        if path not in notes.committed.entries:
            raise missing(notes, path)
        return notes.committed.last_commit(path)


def _find(notes: OpenNotes, query: NoteQuery, spaces: list[str], limit: int) -> list[str]:
    """Notes with every term come first, then those with other forms of them. Some of the terms do if none has all."""
    if not query.terms:
        return []
    index = notes.committed.index
    paths = index.search(query.exactly(), spaces, limit)
    if len(paths) < limit and any(term.stem for term in query.terms):
        paths += index.search(query.widely(index.words_holding), spaces, limit + len(paths))
    return list(dict.fromkeys(paths))[:limit] or index.search(query.partly(), spaces, limit)


def _by_note(anchors: Iterable[Anchor]) -> dict[str, list[str]]:
    citations: dict[str, set[str]] = {}
    for anchor in anchors:
        citations.setdefault(anchor.note, set()).add(str(anchor.citation))
    return {note: sorted(own) for note, own in citations.items()}


def _hit(notes: OpenNotes, query: NoteQuery, path: str, outdated: list[str]) -> NoteHit:
    saved = SavedText.of(notes.repository.read(notes.committed.entries[path].blob)) or SavedText()
    return NoteHit(path, space_of(path), *query.passage(saved.text), outdated[:MOST_CHANGES])


def _version(revision: Revision, may_read: Callable[[str], bool]) -> Version:
    """The message of a commit that touched other spaces too may speak of them."""
    is_shown = all(map(may_read, revision.spaces.split("/"))) and not find_secret(revision.message)
    message = clip(revision.message, LONGEST_MESSAGE_BYTES) if is_shown else _WITHHELD_MESSAGE
    return Version(revision.commit, revision.author, iso_time(revision.time), message, revision.path, not revision.blob)
