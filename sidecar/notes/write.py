"""Changes notes. Each change is one commit under the writer's name, on the disk before it is answered."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from sidecar.access.form_versions import refuse_if_changed, version_of
from sidecar.api import notes as api
from sidecar.api.actors import Actor, Permission
from sidecar.api.notes import Written
from sidecar.api.operation import Call, handler
from sidecar.audit.write import Audit, Event
from sidecar.errors import Conflict, InvalidRequest, NotFound
from sidecar.notes.checks import NoteChecks, checked_message, known_commit, missing
from sidecar.notes.citations import Anchors
from sidecar.notes.diffs import unified_diff
from sidecar.notes.paths import space_of
from sidecar.notes.read import NoteReader
from sidecar.notes.repository import OpenNotes
from sidecar.notes.storage.commit import Edit
from sidecar.notes.storage.encoding import SavedText
from sidecar.notes.storage.records import CommitRecord
from sidecar.notes.sync.service import Sync
from sidecar.notes.worker import NotesWorker, on_notes_thread
from sidecar.store.state.database import State
from sidecar.text import clip, plain_lines

_LONGEST_DIFF_BYTES = 3000

# Takes a note's path and its present bytes, and gives its new ones. None stands for no note.
Rewrite = Callable[[OpenNotes, str, bytes | None], bytes | None]


class NoteWriter:
    """Carries out the operations that change a note. The code that a note cites is that of the caller's worktree."""

    def __init__(
        self,
        worker: NotesWorker,
        checks: NoteChecks,
        reader: NoteReader,
        state: State,
        audit: Audit,
        anchors: Anchors,
        sync: Sync,
    ) -> None:
        self._sync = sync
        self._worker = worker
        self._checks = checks
        self._reader = reader
        self._state = state
        self._audit = audit
        self._anchors = anchors

    @handler
    async def write(self, call: Call, asked: api.WriteNote) -> Written:
        content, expected = asked.content, asked.expected_git_commit or None
        in_own_style = isinstance(asked, api.SaveTypedNote)

        def rewrite(notes: OpenNotes, path: str, old: bytes | None) -> bytes | None:
            saved = text_in(old)
            new = self._checks.content(call.actor, content, saved.text).encode()
            is_same = content == saved.text or (in_own_style and content == plain_lines(saved.text))
            if old is not None and (old == new or is_same):
                return old
            if old is not None and expected is None:
                raise Conflict(
                    f"{path} exists already; read it, and pass its git_commit as expected_git_commit to replace it.",
                    current_commit=notes.committed.last_commit(path),
                )
            _check_unchanged(notes, path, expected)
            if in_own_style and old is not None:
                with suppress(InvalidRequest):  # The note's encoding cannot hold the new text, so it becomes UTF-8.
                    new = saved.rewritten(content).to_bytes()
            return self._checks.size(new)

        return await self._change(call, "note.write", asked, rewrite, expected)

    @handler
    async def append(self, call: Call, asked: api.AppendToNote) -> Written:
        def rewrite(notes: OpenNotes, path: str, old: bytes | None) -> bytes:
            saved = text_in(old)
            if not self._checks.content(call.actor, asked.text, saved.text, "The text"):
                raise InvalidRequest("The text is empty; give something to append.")
            _check_unchanged(notes, path, asked.expected_git_commit or None)
            return self._checked(call.actor, saved.appended(asked.text), saved)

        return await self._change(call, "note.append", asked, rewrite, asked.expected_git_commit)

    @handler
    async def edit(self, call: Call, asked: api.EditNote) -> Written:
        def rewrite(notes: OpenNotes, path: str, old: bytes | None) -> bytes:
            if old is None:
                raise missing(notes, path)
            if not asked.old_text:
                raise InvalidRequest("The old text is empty; quote the passage to replace, or append instead.")
            saved = text_in(old)
            return self._checked(call.actor, saved.edited(asked.old_text, asked.new_text), saved)

        return await self._change(call, "note.edit", asked, rewrite)

    @handler
    async def delete(self, call: Call, asked: api.DeleteNote) -> Written:
        def rewrite(notes: OpenNotes, path: str, old: bytes | None) -> None:
            if old is None:
                raise missing(notes, path)
            _check_unchanged(notes, path, asked.expected_git_commit)

        return await self._change(call, "note.delete", asked, rewrite, asked.expected_git_commit)

    @handler
    async def revert(self, call: Call, asked: api.RevertNote) -> Written:
        def rewrite(notes: OpenNotes, path: str, _: bytes | None) -> bytes:
            _check_unchanged(notes, path, asked.expected_git_commit)
            if asked.commit is None:
                blob = self._reader.blob_before_last_change(notes, call.actor, path)
            else:
                blob = self._reader.blob_at(notes, call.actor, path, known_commit(notes, asked.commit))
            if blob is None:
                raise NotFound(f"{path} has no such earlier version; see its history, or delete it.")
            notes.committed.text_of(path, blob)
            return notes.repository.read(blob)

        message = f"Revert to {asked.commit[:12]}" if asked.commit else "Revert the last change"
        change: api.NoteChange[Written] = api.NoteChange(path=asked.path, commit_message=message)
        return await self._change(call, "note.revert", change, rewrite, asked.commit)

    @handler
    @on_notes_thread()
    def move(self, notes: OpenNotes, call: Call, asked: api.MoveNote) -> Written:
        source = self._checks.note(notes, call.actor, Permission.WRITE, asked.path, "note.move")
        target = self._checks.note(notes, call.actor, Permission.WRITE, asked.new_path, "note.move")
        if not asked.may_expose:
            self._checks.refuse_to_expose(notes, source, target)

        def plan() -> list[Edit]:
            data = notes.current(source)
            _check_unchanged(notes, source, asked.expected_git_commit)
            if data is None:
                raise missing(notes, source)
            if notes.current(target) is not None:
                raise Conflict(f"{target} exists already; choose another path, or delete that note first.")
            return [Edit(target, None, data), Edit(source, data, None)]

        record = CommitRecord(call.actor, "note.move", checked_message(asked.commit_message), call.root)
        return Written(target, notes.change(record, [source, target], plan) or "")

    @handler
    @on_notes_thread()
    def add_space(self, notes: OpenNotes, call: Call, asked: api.AddSpaceForNote) -> None:
        space = space_of(self._checks.note(notes, call.actor, Permission.READ, asked.path, "space.add"))
        notes.spaces.add(call.actor, space, private=asked.private)

    @on_notes_thread()
    def cited_version(self, notes: OpenNotes, actor: Actor, root: Path, given: str) -> str:
        """The version of a note together with the code that it cites, for `confirm`."""
        entry = notes.committed.entries.get(self._checks.note(notes, actor, Permission.READ, given, "note.read"))
        sees_code = self._checks.access.allows(actor, Permission.CODE)
        return version_of(entry and sees_code and self._anchors.afresh(root, [entry]).rows)

    @handler
    @on_notes_thread()
    def confirm(self, notes: OpenNotes, call: Call, asked: api.ConfirmNote) -> list[str]:
        path = self._checks.note(notes, call.actor, Permission.WRITE, asked.path, "note.confirm")
        self._checks.access.require(call.actor, Permission.CODE, action="note.confirm", target=path)
        notes.take_in([path])
        if path not in notes.committed.entries:
            raise missing(notes, path)
        _check_unchanged(notes, path, asked.expected_git_commit)
        outdated = self._anchors.outdated(call.root, [path]).get(path, [])
        renewal = self._anchors.afresh(call.root, [notes.committed.entries[path]])
        refuse_if_changed("The code that the note cites", asked.seen, version_of(renewal.rows))
        with self._state.writing() as connection:
            renewal.apply(connection)
            self._audit.record(connection, Event(call.actor, "note.confirm", path, space_of(path), {"was": outdated}))
        return outdated

    async def _change(
        self, call: Call, action: str, asked: api.NoteChange[Written], rewrite: Rewrite, named_commit: str | None = None
    ) -> Written:
        def job(notes: OpenNotes) -> Written:
            path = self._checks.note(notes, call.actor, Permission.WRITE, asked.path, action)
            checked_message(asked.commit_message)

            def plan() -> list[Edit]:
                old = notes.current(path)
                return [Edit(path, old, rewrite(notes, path, old))]

            record = CommitRecord(call.actor, action, asked.commit_message, call.root)
            return Written(path, notes.change(record, [path], plan) or notes.committed.last_commit(path) or "")

        await self._sync.catch_up_to(named_commit)
        return await self._worker.run(job)

    def _checked(self, actor: Actor, saved: SavedText, earlier: SavedText) -> bytes:
        """The whole note is checked, since a harmless piece may complete a secret."""
        self._checks.content(actor, saved.text, earlier.text)
        return self._checks.size(saved.to_bytes())


def text_in(data: bytes | None) -> SavedText:
    return SavedText.of(data or b"") or SavedText()


def _check_unchanged(notes: OpenNotes, path: str, expected: str | None) -> None:
    if expected is None:
        return
    committed = notes.committed
    commit = notes.repository.find_commit(expected.strip())
    seen, now = notes.repository.blob_at(commit, path), committed.blob_of(path)
    if seen == now:
        return
    details = {"current_commit": committed.last_commit(path)}
    if commit is None:
        raise Conflict(
            f"The notes here do not have the expected commit; read {path} again for its git_commit.", **details
        )
    with suppress(Conflict):  # The version that the writer saw is withheld.
        texts = (blob and committed.text_of(path, blob) for blob in (seen, now))
        details["diff"] = clip(unified_diff(path, *texts), _LONGEST_DIFF_BYTES)
    if now is None:
        raise Conflict(f"{path} was deleted or moved since that commit; expect no commit to create it anew.", **details)
    raise Conflict(f"{path} has changed since that commit; read it again and redo your change on that.", **details)
