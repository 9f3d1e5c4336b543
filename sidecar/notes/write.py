"""Changes notes. Each change is one commit under the writer's name, on the disk before it is answered."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from sidecar.access.form_versions import refuse_if_changed, version_of
from sidecar.api.actors import Actor, Permission
from sidecar.audit.write import Audit, Event
from sidecar.errors import Conflict, InvalidRequest, NotFound
from sidecar.notes.anchors import Anchors
from sidecar.notes.checks import NoteChecks, checked_message, known_commit, missing
from sidecar.notes.diffs import unified_diff
from sidecar.notes.paths import space_of
from sidecar.notes.read import NoteReader
from sidecar.notes.repository import OpenNotes
from sidecar.notes.storage.commit import Edit
from sidecar.notes.storage.encoding import SavedText
from sidecar.notes.storage.records import CommitRecord
from sidecar.notes.sync.service import Sync
from sidecar.notes.values import Written
from sidecar.notes.worker import NotesWorker
from sidecar.store.state.database import State
from sidecar.text import clip, plain_lines

_LONGEST_DIFF_BYTES = 3000

# Takes a note's path and its present bytes, and gives its new ones. None stands for no note.
Rewrite = Callable[[OpenNotes, str, bytes | None], bytes | None]


class NoteWriter:
    """`expected` is a commit at which the writer saw the note. A `root` is the worktree whose code the note cites."""

    def __init__(
        self,
        worker: NotesWorker,
        guards: NoteChecks,
        reading: NoteReader,
        state: State,
        audit: Audit,
        anchors: Anchors,
        sync: Sync,
    ) -> None:
        self._sync = sync
        self._worker = worker
        self._guards = guards
        self._reading = reading
        self._state = state
        self._audit = audit
        self._anchors = anchors

    async def write(
        self,
        actor: Actor,
        root: Path,
        given: str,
        content: str,
        message: str,
        expected: str | None = None,
        *,
        in_own_style: bool = False,
    ) -> Written:
        """With `in_own_style`, a note that exists keeps its encoding and line ends."""

        def rewrite(library: OpenNotes, path: str, old: bytes | None) -> bytes | None:
            saved = text_in(old)
            new = self._guards.content(actor, content, saved.text).encode()
            is_same = content == saved.text or (in_own_style and content == plain_lines(saved.text))
            if old is not None and (old == new or is_same):
                return old
            if old is not None and expected is None:
                raise Conflict(
                    f"{path} exists already; read it, and pass its git_commit as expected_git_commit to replace it.",
                    current_commit=library.committed.last_commit(path),
                )
            _check_unchanged(library, path, expected)
            if in_own_style and old is not None:
                with suppress(InvalidRequest):  # The note's encoding cannot hold the new text, so it becomes UTF-8.
                    new = saved.rewritten(content).to_bytes()
            return self._guards.size(new)

        return await self._change(CommitRecord(actor, "note.write", message, root), given, rewrite, expected)

    async def append(
        self, actor: Actor, root: Path, given: str, text: str, message: str, expected: str | None = None
    ) -> Written:
        def rewrite(library: OpenNotes, path: str, old: bytes | None) -> bytes:
            saved = text_in(old)
            if not self._guards.content(actor, text, saved.text, "The text"):
                raise InvalidRequest("The text is empty; give something to append.")
            _check_unchanged(library, path, expected)
            return self._checked(actor, saved.appended(text), saved)

        return await self._change(CommitRecord(actor, "note.append", message, root), given, rewrite, expected)

    async def edit(self, actor: Actor, root: Path, given: str, old_text: str, new_text: str, message: str) -> Written:
        def rewrite(library: OpenNotes, path: str, old: bytes | None) -> bytes:
            if old is None:
                raise missing(library, path)
            if not old_text:
                raise InvalidRequest("The old text is empty; quote the passage to replace, or append instead.")
            saved = text_in(old)
            return self._checked(actor, saved.edited(old_text, new_text), saved)

        return await self._change(CommitRecord(actor, "note.edit", message, root), given, rewrite)

    async def delete(self, actor: Actor, root: Path, given: str, message: str, expected: str | None) -> Written:
        def rewrite(library: OpenNotes, path: str, old: bytes | None) -> None:
            if old is None:
                raise missing(library, path)
            _check_unchanged(library, path, expected)

        return await self._change(CommitRecord(actor, "note.delete", message, root), given, rewrite, expected)

    async def revert(
        self, actor: Actor, root: Path, given: str, commit: str | None = None, expected: str | None = None
    ) -> Written:
        """A new commit gives the note the bytes that it had at `commit`, or before its last change."""

        def rewrite(library: OpenNotes, path: str, _: bytes | None) -> bytes:
            _check_unchanged(library, path, expected)
            if commit is None:
                blob = self._reading.blob_before_last_change(library, actor, path)
            else:
                blob = self._reading.blob_at(library, actor, path, known_commit(library, commit))
            if blob is None:
                raise NotFound(f"{path} has no such earlier version; see its history, or delete it.")
            library.committed.text_of(path, blob)
            return library.repository.read(blob)

        message = f"Revert to {commit[:12]}" if commit else "Revert the last change"
        return await self._change(CommitRecord(actor, "note.revert", message, root), given, rewrite, commit)

    async def move(
        self,
        actor: Actor,
        root: Path,
        given: str,
        new_given: str,
        message: str,
        expected: str | None = None,
        *,
        may_expose: bool = True,
    ) -> Written:
        """Without `may_expose`, a move out of a private space raises `WouldExpose`."""

        def job(library: OpenNotes) -> Written:
            paths = [
                self._guards.note(library, actor, Permission.WRITE, each, "note.move") for each in (given, new_given)
            ]
            source, target = paths
            if not may_expose:
                self._guards.refuse_to_expose(library, source, target)

            def plan() -> list[Edit]:
                data = library.current(source)
                _check_unchanged(library, source, expected)
                if data is None:
                    raise missing(library, source)
                if library.current(target) is not None:
                    raise Conflict(f"{target} exists already; choose another path, or delete that note first.")
                return [Edit(target, None, data), Edit(source, data, None)]

            deed = CommitRecord(actor, "note.move", checked_message(message), root)
            return Written(target, library.change(deed, paths, plan) or "")

        return await self._worker.run(job)

    async def add_space(self, actor: Actor, given: str, *, private: bool) -> None:
        """For the first note of a space, once its writer has said who may read it."""

        def job(library: OpenNotes) -> None:
            space = space_of(self._guards.note(library, actor, Permission.READ, given, "space.add"))
            library.spaces.add(actor, space, private=private)

        await self._worker.run(job)

    async def cited_version(self, actor: Actor, root: Path, given: str) -> str:
        """The version of a note together with the code that it cites, for `confirm`."""

        def job(library: OpenNotes) -> str:
            entry = library.committed.entries.get(
                self._guards.note(library, actor, Permission.READ, given, "note.read")
            )
            sees_code = self._guards.access.allows(actor, Permission.CODE)
            return version_of(entry and sees_code and self._anchors.afresh(root, [entry]).rows)

        return await self._worker.run(job)

    async def confirm(
        self, actor: Actor, root: Path, given: str, expected: str | None = None, seen: str | None = None
    ) -> list[str]:
        """Ties an unchanged note to the code as it is now, and gives the citations that were outdated."""

        def job(library: OpenNotes) -> list[str]:
            path = self._guards.note(library, actor, Permission.WRITE, given, "note.confirm")
            self._guards.access.require(actor, Permission.CODE, action="note.confirm", target=path)
            library.take_in([path])
            if path not in library.committed.entries:
                raise missing(library, path)
            _check_unchanged(library, path, expected)
            outdated = self._anchors.outdated(root, [path]).get(path, [])
            renewal = self._anchors.afresh(root, [library.committed.entries[path]])
            refuse_if_changed("The code that the note cites", seen, version_of(renewal.rows))
            with self._state.writing() as connection:
                renewal.apply(connection)
                self._audit.record(connection, Event(actor, "note.confirm", path, space_of(path), {"was": outdated}))
            return outdated

        return await self._worker.run(job)

    async def _change(
        self, deed: CommitRecord, given: str, rewrite: Rewrite, named_commit: str | None = None
    ) -> Written:
        def job(library: OpenNotes) -> Written:
            path = self._guards.note(library, deed.actor, Permission.WRITE, given, deed.action)
            checked_message(deed.message)

            def plan() -> list[Edit]:
                old = library.current(path)
                return [Edit(path, old, rewrite(library, path, old))]

            return Written(path, library.change(deed, [path], plan) or library.committed.last_commit(path) or "")

        await self._sync.catch_up_to(named_commit)
        return await self._worker.run(job)

    def _checked(self, actor: Actor, saved: SavedText, earlier: SavedText) -> bytes:
        """The whole note is checked, since a harmless piece may complete a secret."""
        self._guards.content(actor, saved.text, earlier.text)
        return self._guards.size(saved.to_bytes())


def text_in(data: bytes | None) -> SavedText:
    return SavedText.of(data or b"") or SavedText()


def _check_unchanged(library: OpenNotes, path: str, expected: str | None) -> None:
    if expected is None:
        return
    committed = library.committed
    commit = library.repository.find_commit(expected.strip())
    seen, now = library.repository.blob_at(commit, path), committed.blob_of(path)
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
