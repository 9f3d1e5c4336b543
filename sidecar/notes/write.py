"""Changes notes. Each change is one commit under the writer's name, on the disk before it is answered."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from sidecar.api import notes as api
from sidecar.api.actors import Actor, Permission
from sidecar.api.notes import Written
from sidecar.api.operation import Call, handler
from sidecar.errors import Conflict, InvalidRequest, NotFound
from sidecar.notes.checks import NoteChecks, check_unchanged, checked_message, known_commit, missing
from sidecar.notes.paths import space_of
from sidecar.notes.read import NoteReader
from sidecar.notes.relink import Move, Relinked
from sidecar.notes.repository import OpenNotes
from sidecar.notes.storage.commit import Edit
from sidecar.notes.storage.encoding import SavedText
from sidecar.notes.storage.records import CommitRecord
from sidecar.notes.sync.service import Sync
from sidecar.notes.worker import BackgroundWork, NotesWorker, on_notes_thread
from sidecar.text import plain_lines

# Takes a note's path and its present bytes, and gives its new ones. None stands for no note.
Rewrite = Callable[[OpenNotes, str, bytes | None], bytes | None]


class NoteWriter:
    """Carries out the operations that change a note. The code that a note cites is that of the caller's worktree."""

    def __init__(self, worker: NotesWorker, checks: NoteChecks, reader: NoteReader, sync: Sync) -> None:
        self._sync = sync
        self._worker = worker
        self._checks = checks
        self._reader = reader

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
            check_unchanged(notes, path, expected)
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
            check_unchanged(notes, path, asked.expected_git_commit or None)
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
            check_unchanged(notes, path, asked.expected_git_commit)

        return await self._change(call, "note.delete", asked, rewrite, asked.expected_git_commit)

    @handler
    async def revert(self, call: Call, asked: api.RevertNote) -> Written:
        def rewrite(notes: OpenNotes, path: str, old: bytes | None) -> bytes:
            if old is not None and isinstance(asked, api.RestoreNote):
                raise Conflict(f"{path} is not deleted; to go back to an earlier version, revert it.")
            check_unchanged(notes, path, asked.expected_git_commit)
            if asked.commit is None:
                blob = self._reader.blob_before_last_change(notes, call.actor, path)
            else:
                blob = self._reader.blob_at(notes, call.actor, path, known_commit(notes, asked.commit))
            if blob is None:
                raise NotFound(f"{path} has no such earlier version; see its history, or delete it.")
            notes.committed.text_of(path, blob)
            return notes.repository.read(blob)

        message = f"Revert to {asked.commit[:12]}" if asked.commit else "Revert the last change"
        message = f"Restore {asked.path}" if isinstance(asked, api.RestoreNote) else message
        change: api.NoteChange[Written] = api.NoteChange(path=asked.path, commit_message=message)
        return await self._change(call, "note.revert", change, rewrite, asked.commit)

    @handler
    @on_notes_thread(sees=BackgroundWork.take_in_known)
    def move(self, notes: OpenNotes, call: Call, asked: api.MoveNote) -> api.Moved:
        actor, access = call.actor, self._checks.access
        source = self._checks.note(notes, actor, Permission.WRITE, asked.path, "note.move")
        target = self._checks.note(notes, actor, Permission.WRITE, asked.new_path, "note.move", source)
        if not asked.may_expose:
            self._checks.refuse_to_expose(notes, source, target)

        def may_name(note: str, wanted: str) -> bool:
            """The name of a note in a private space is written nowhere else unasked."""
            here, there = (access.space_key(space_of(path)) for path in (note, wanted))
            is_open = here == there or there not in notes.spaces.private()
            return is_open and access.allows(actor, Permission.WRITE, space_of(note))

        move = Move(notes, source, target, partial(self._reader.may_read, actor), may_name)
        relinked = Relinked(b"")

        def plan() -> list[Edit]:
            nonlocal relinked
            data = notes.current(source)
            check_unchanged(notes, source, asked.expected_git_commit)
            if data is None:
                raise missing(notes, source)
            if target == source:
                raise Conflict(f"{asked.new_path} is this very note; to change only its letter case, move it twice.")
            if notes.current(target) is not None:
                raise Conflict(f"{target} exists already; choose another path, or delete that note first.")
            relinked = move.relinked(data)
            return [Edit(target, None, relinked.moved), Edit(source, data, None), *relinked.edits]

        record = CommitRecord(actor, "note.move", checked_message(asked.commit_message), call.root, sees_code=False)
        commit = notes.change(record, [source, target, *move.linking], plan) or ""
        return api.Moved(target, commit, [edit.path for edit in relinked.edits if edit.old != edit.new], relinked.left)

    @handler
    @on_notes_thread()
    def add_space(self, notes: OpenNotes, call: Call, asked: api.AddSpaceForNote) -> None:
        space = space_of(self._checks.note(notes, call.actor, Permission.READ, asked.path, "space.add"))
        notes.spaces.add(call.actor, space, private=asked.private)

    async def _change(
        self, call: Call, action: str, asked: api.NoteChange[Written], rewrite: Rewrite, named_commit: str | None = None
    ) -> Written:
        def job(notes: OpenNotes) -> Written:
            path = self._checks.note(notes, call.actor, Permission.WRITE, asked.path, action)
            checked_message(asked.commit_message)

            def plan() -> list[Edit]:
                old = notes.current(path)
                return [Edit(path, old, rewrite(notes, path, old))]

            sees_code = action != "note.revert" and self._checks.access.allows(call.actor, Permission.CODE)
            record = CommitRecord(call.actor, action, asked.commit_message, call.root, sees_code=sees_code)
            return Written(path, notes.change(record, [path], plan) or notes.committed.last_commit(path) or "")

        await self._sync.catch_up_to(named_commit)
        return await self._worker.run(job)

    def _checked(self, actor: Actor, saved: SavedText, earlier: SavedText) -> bytes:
        """The whole note is checked, since a harmless piece may complete a secret."""
        self._checks.content(actor, saved.text, earlier.text)
        return self._checks.size(saved.to_bytes())


def text_in(data: bytes | None) -> SavedText:
    return SavedText.of(data or b"") or SavedText()
