"""The checks that a request passes before it touches a note. Permission comes first, so a refusal tells nothing."""

import shlex
from contextlib import suppress

from sidecar.access.permissions import Access
from sidecar.api.actors import Actor, Kind, Permission
from sidecar.errors import Conflict, InvalidRequest, NotFound
from sidecar.notes.diffs import unified_diff
from sidecar.notes.paths import checked_path, real_path, refuse_twin, refuse_unportable, space_of
from sidecar.notes.repository import OpenNotes
from sidecar.notes.worker import NotesWorker
from sidecar.secrets.guard import refuse_secrets, refuse_secrets_in_note
from sidecar.system.paths import as_on_disk
from sidecar.text import clip, printable

LONGEST_MESSAGE_BYTES = 8000
_LONGEST_DIFF_BYTES = 3000


class WouldExpose(Conflict):
    """A move would take a note out of a private space."""


class NoteChecks:
    def __init__(self, worker: NotesWorker, access: Access) -> None:
        self._worker = worker
        self.access = access

    def note(
        self,
        notes: OpenNotes,
        actor: Actor,
        permission: Permission,
        given: str,
        action: str,
        leaving: str | None = None,
    ) -> str:
        """The path of the note that `given` names, if the actor may do this to it. A move names the note `leaving`."""
        path = checked_path(given, self._worker.settings.limits.key_characters)
        space = space_of(path)
        if not self.access.is_space(space) and (notes.folder.path / as_on_disk(notes.folder.path, space)).is_dir():
            notes.saves.look_everywhere()
            notes.register_spaces()
        self.access.require(actor, permission, space, action=action, target=path)
        if permission is not Permission.READ and not self.access.is_space(space) and notes.spaces.private():
            # Only an ADMIN gets this far. The name may be a slip for that of a private space.
            raise NotFound(
                f"There is no space `{space}`, and agents could read a new one; check the spelling, or first run "
                f"`sidecar space add {shlex.quote(space)}` with --private or --open."
            )
        path = real_path(notes.folder.path, notes.spelling_of(path))
        if permission in (Permission.WRITE, Permission.PROPOSE):
            if path not in notes.committed.entries:
                refuse_twin(notes.folder.path, path, leaving)
            if not _was_ever_there(notes, path):
                refuse_unportable(notes.folder.path, path)
        return path

    def refuse_to_expose(self, notes: OpenNotes, source: str, target: str) -> None:
        """For a move that its maker has not yet been asked about."""
        old, new = (self.access.space_key(space_of(path)) for path in (source, target))
        if old != new and old in notes.spaces.private():
            raise WouldExpose(
                f"`{old}` is private, and all who read `{new}` would see this note; add --yes to move it there."
            )

    def spaces(self, actor: Actor, space: str | None, action: str) -> list[str]:
        """The spaces to list or search: the one asked for, or all that the actor can read."""
        self.access.require(actor, Permission.READ, space, action=action)
        readable = self.access.spaces(actor)
        space = space and self.access.space_key(space)
        if space is not None and space not in readable:
            raise NotFound(f"There is no space `{printable(space[:100])}`; choose from {', '.join(readable)}.")
        return readable if space is None else [space]

    def content(self, actor: Actor, text: str, earlier: str, what: str = "The note") -> str:
        """`earlier` is the text that it changes, whose passed lines anyone may keep."""
        self.size(_encoded(text, what))
        refuse_secrets_in_note(text, what, earlier=earlier, is_owner=actor.kind is Kind.OWNER)
        return text

    def size(self, data: bytes) -> bytes:
        largest = self._worker.settings.limits.note_bytes
        if len(data) > largest:
            raise InvalidRequest(
                f"The note would have {len(data):,} bytes, over limits.note_bytes ({largest:,}); split it up."
            )
        return data


def _was_ever_there(notes: OpenNotes, path: str) -> bool:
    return path in notes.committed.entries or next(notes.committed.index.revisions(path), None) is not None


def checked_message(text: str, what: str = "The commit message") -> str:
    if not text.strip() or len(_encoded(text, what)) > LONGEST_MESSAGE_BYTES:
        raise InvalidRequest(f"{what} is empty or over {LONGEST_MESSAGE_BYTES:,} bytes; say it in a line or a few.")
    refuse_secrets(text, what)
    return text.strip()


def known_commit(notes: OpenNotes, given: str) -> str:
    commit = notes.repository.find_commit(given.strip())
    if commit is None:
        raise InvalidRequest(
            f"`{printable(given[:50])}` is not a commit of the notes; pass one that get_document or the history gave."
        )
    return commit


def missing(notes: OpenNotes, path: str) -> NotFound:
    told = f"There is no note {path}; list or search the notes to find its path."
    if last := next((each for each in notes.committed.index.revisions(path) if each.blob), None):
        told += f" It was deleted or moved; commit {last.commit[:12]} has its last version."
    return NotFound(notes.warning_for(path) or told)


def check_unchanged(notes: OpenNotes, path: str, expected: str | None) -> None:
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


def _encoded(text: str, what: str) -> bytes:
    try:
        data = text.encode()
    except UnicodeEncodeError:
        data = b"\0"
    if b"\0" in data:
        raise InvalidRequest(f"{what} holds a NUL or half a surrogate pair; send plain text.")
    return data
