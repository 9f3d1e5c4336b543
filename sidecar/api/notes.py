"""Reading, changing and syncing the notes that people and agents share. Times are ISO 8601, in UTC.

Some clients send an empty string for an argument that they mean to leave out, so a tool's optional ones may be empty.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path
from typing import Any, ClassVar

from sidecar.api.actors import Permission
from sidecar.api.codec import omitted, to_json_text
from sidecar.api.operation import Effect, Operation, R, argument
from sidecar.api.paging import PAGE_BYTES, list_page, position_of
from sidecar.api.reports import SyncStatus
from sidecar.errors import InvalidRequest
from sidecar.text import counted

MOST_HITS = 50
# Of one note, in a tool's answer.
MOST_CHANGES = 20

_MOST_LINKS = 20
_BYTES_OF_DIFFS = 8000
_COMMIT_IN_CURSOR = re.compile(r"(?:([0-9a-f]{40}):(?=.))?(.*)", re.DOTALL)


def iso_time(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%SZ}"


class CodeState(StrEnum):
    """`RENAMED` and `MOVED` code is otherwise the same. A `DEAD` citation has never named any."""

    CHANGED = "changed"
    RENAMED = "renamed"
    MOVED = "moved"
    GONE = "gone"
    DEAD = "dead"


@dataclass(frozen=True)
class CodeChange:
    """What has become of the code that a note cites on those `lines`. `now` is its new spelling, if it has one.

    `diff` is empty for those who may not read source, and where the earlier text was not kept.
    """

    citation: str
    state: CodeState
    lines: list[int]
    now: str | None
    diff: str
    version: str


@dataclass(frozen=True)
class Backlink:
    path: str
    title: str


@dataclass(frozen=True)
class Listed:
    """A note in a list. `git_status` is `clean`, `deleted`, or `modified` while a save on disk cannot be committed.

    `last_commit` is the last that has a deleted note.
    """

    path: str
    space: str
    name: str
    title: str
    modified_at: str
    git_status: str
    outdated: list[str]
    deleted_by: str | None = omitted(default=None)
    last_commit: str | None = omitted(default=None)
    changes: list[CodeChange] | None = omitted(default=None)


@dataclass(frozen=True)
class Document:
    """A note's text, which `commit` gave it. `warning` tells of a newer save on disk that cannot be served."""

    path: str
    space: str
    content: str
    commit: str | None
    is_section: bool
    outdated: list[str]
    warning: str | None
    changes: list[CodeChange] = field(default_factory=list)
    dead_links: list[str] = field(default_factory=list)
    backlinks: list[Backlink] = field(default_factory=list)


@dataclass(frozen=True)
class NoteHit:
    path: str
    space: str
    count: int
    snippet: str
    outdated: list[str]


@dataclass(frozen=True)
class Version:
    """A commit in a note's history. `path` is the note's name at that commit."""

    commit: str
    author: str
    date: str
    message: str
    path: str
    deleted: bool = omitted(default=False)


@dataclass(frozen=True)
class Written:
    path: str
    commit: str


@dataclass(frozen=True)
class Moved:
    """The links in the notes that were `relinked` have followed. Those in `not_relinked` could not."""

    path: str
    commit: str
    relinked: list[str]
    not_relinked: list[str]


@dataclass(frozen=True)
class Confirmed:
    """`dead` and `unseen` changes stay as they are. `commit` gave the note the new spellings, if there were any."""

    path: str
    confirmed: list[CodeChange]
    dead: list[CodeChange]
    unseen: list[CodeChange]
    commit: str | None
    was_shown: bool


@dataclass(frozen=True)
class DeadEnds:
    path: str
    links: list[str]
    citations: list[CodeChange]


@dataclass(frozen=True)
class Round:
    """One sync. `conflicts` are notes that have a proposal, from any round; the files `set_apart` could have none."""

    sent: int
    received: int
    conflicts: tuple[str, ...]
    set_apart: tuple[str, ...]
    status: SyncStatus


class NoteRead(Operation[R], permission=Permission.READ, toolset="knowledge", effect=Effect.READS):
    pass


class PagedRead(NoteRead[R]):
    cursor: str | None = None


class ListNoteSpaces(NoteRead[list[str]], name="notes.spaces", tool="list_spaces"):
    """Lists notes' top folders."""

    def tool_text(self, result: list[str]) -> str:
        return to_json_text({"spaces": result})


class ListNotes(PagedRead[list[Listed]], name="notes.list", tool="list_documents"):
    """Lists notes. outdated: their cited code changed.

    `words` narrow the deleted ones. `in_detail` gives the outdated ones their changes."""

    space: str | None = None
    outdated: bool | None = None
    deleted: bool | None = None
    words: str = argument(default="", in_tool=False)
    in_detail: bool = argument(default=False, in_tool=False)

    def tool_text(self, result: list[Listed]) -> str:
        notes = [without_empty(vars(each) | {"outdated": each.outdated[:MOST_CHANGES]}) for each in result]
        return list_page("documents", notes, self.cursor)


class ReadNote(PagedRead[Document], name="notes.show", tool="get_document"):
    """Reads a note, with backlinks and its code's diff."""

    path: str
    section: str | None = None
    commit: str | None = None
    in_detail: bool = argument(default=True, in_tool=False)

    def place(self) -> tuple[str | None, int]:
        """The commit to read, and where the page starts. A cursor names both, so that all pages are of one version."""
        commit, position = _COMMIT_IN_CURSOR.findall(self.cursor or "")[0]
        return commit or self.commit, position_of(position)

    def tool_text(self, result: Document) -> str:
        """Only a whole note, or its last page, has `git_commit`."""
        _, start = self.place()
        if start and start >= len(result.content):
            raise InvalidRequest("That cursor lies past the end of the note; read it again from the start.")
        fields: dict[str, Any] = {"path": result.path, "space": result.space, "content": ""}
        fields |= {"outdated": result.outdated[:MOST_CHANGES]} | without_empty(_about(result))
        fields["content"] = _as_much_as_fits(result.content[start : start + PAGE_BYTES], fields)
        end = start + len(fields["content"])
        if end < len(result.content):
            return to_json_text(fields | {"partial": True, "next_cursor": f"{result.commit}:{end}"})
        if result.is_section:
            return to_json_text(fields | {"partial": True})
        return to_json_text(fields | {"git_commit": result.commit} | ({"partial": True} if start else {}))


class SearchNotes(PagedRead[list[NoteHit]], name="notes.search"):
    most_hits: ClassVar[int] = 1000

    query: str
    space: str | None = None
    limit: int = argument(default=10, ge=1)
    outdated: bool = argument(default=False, in_tool=False)


class SearchNotesTool(SearchNotes, name="notes.search_page", tool="search_knowledge"):
    """Searches notes by words or "phrases"."""

    most_hits = MOST_HITS

    query: str = argument(max_length=2000)

    def tool_text(self, result: list[NoteHit]) -> str:
        return list_page("hits", [without_empty(vars(each)) for each in result], self.cursor)


class NoteHistory(PagedRead[list[Version]], name="notes.history", tool="document_history"):
    """Who changed a note, when and why."""

    path: str
    limit: int = argument(default=20, ge=1, le=100_000, schema={})

    def tool_text(self, result: list[Version]) -> str:
        return list_page("commits", result, self.cursor)


class DiffNote(NoteRead[str], name="notes.diff"):
    """From `since`, or from before the last change, to `until` or now."""

    path: str
    since: str | None = None
    until: str | None = None


class NoteChange(Operation[R], permission=Permission.WRITE, toolset="knowledge"):
    """One commit to a note. An `expected_git_commit` is one at which the writer saw the note."""

    verb: ClassVar[str] = "Write"

    path: str
    commit_message: str = ""

    def __post_init__(self) -> None:
        if not self.commit_message.strip():
            object.__setattr__(self, "commit_message", f"{self.verb} {self.path}")


class WriteNote(NoteChange[Written], name="notes.write", tool="write_document", effect=Effect.DESTROYS):
    """Creates a note (space/name.md). To replace one, pass its git_commit. Cite code as `path::Symbol`. No secrets."""

    content: str
    expected_git_commit: str | None = None


class SaveTypedNote(WriteNote, permission=Permission.PROPOSE):
    """From the pages' editor, which opens for proposers too. A note that exists keeps its encoding and line ends."""


class AppendToNote(NoteChange[Written], name="notes.append", tool="append_document"):
    """Adds lines to a note, new or not."""

    verb = "Append to"

    text: str
    expected_git_commit: str | None = argument(default=None, schema={})


class EditNote(NoteChange[Written], name="notes.edit", tool="edit_document", effect=Effect.DESTROYS):
    """Replaces old_text, which must stand once."""

    verb = "Edit"

    old_text: str
    new_text: str


class MoveNote(NoteChange[Moved], name="notes.move", tool="move_document"):
    """Renames a note; links follow.

    Without `may_expose`, a move out of a private space is refused."""

    verb = "Move"

    new_path: str
    expected_git_commit: str | None = argument(default=None, in_tool=False)
    may_expose: bool = argument(default=True, in_tool=False)

    def tool_text(self, result: Moved) -> str:
        notes = {"relinked": _some(result.relinked), "not_relinked": _some(result.not_relinked)}
        return to_json_text(without_empty(vars(result) | notes))


class DeleteNote(NoteChange[Written], name="notes.delete", effect=Effect.DESTROYS):
    verb = "Delete"

    expected_git_commit: str | None = None


class DeleteNoteTool(DeleteNote, name="notes.delete_seen", tool="delete_document"):
    """Deletes a note."""

    expected_git_commit: str = argument(min_length=1)


class RevertNote(Operation[Written], name="notes.revert", permission=Permission.WRITE):
    """A new commit gives the note the bytes that it had at `commit`, or before its last change."""

    path: str
    commit: str | None = None
    expected_git_commit: str | None = None


class RestoreNote(RevertNote, name="notes.restore"):
    """Brings back a deleted note as it last was."""


class ConfirmNote(
    Operation[Confirmed],
    name="notes.confirm",
    tool="confirm_document",
    permission=Permission.WRITE,
    toolset="knowledge",
):
    """Clears the outdated flags that you just read.

    Renamed or moved code gets its new spelling. `only` names citations, or lines of the note. `seen` has the versions
    of the changes that were shown, with spaces between; without it, those count that this caller was last given."""

    path: str = argument(needs=Permission.CODE)
    only: list[str] | None = argument(default=None, schema={})
    expected_git_commit: str | None = argument(default=None, in_tool=False)
    seen: str | None = argument(default=None, in_tool=False)

    def tool_text(self, result: Confirmed) -> str:
        advice = {
            "This code is gone, so its citation is dead; edit or remove the passage.": result.dead,
            "You have not been shown this as it is now; read the note again.": result.unseen,
        }
        left = [{"citation": each.citation, "why": why} for why, own in advice.items() for each in own]
        fields = {"not_confirmed": left[:MOST_CHANGES], "git_commit": result.commit}
        confirmed = [each.now or each.citation for each in result.confirmed]
        return to_json_text({"path": result.path, "confirmed": confirmed} | without_empty(fields))


class CheckNotes(Operation[list[DeadEnds]], name="notes.check", permission=Permission.READ):
    """The notes with a link that leads nowhere, or a citation of code that is not where it says."""

    space: str | None = None


class AddSpaceForNote(Operation[None], permission=Permission.READ):
    """For the first note of a space, once its writer has said who may read it. A new space takes an ADMIN."""

    path: str
    private: bool


class PrepareNotesFolder(Operation[Path], name="notes.folder"):
    """Lays the folder out, with the notes in it and git ready."""


class CommitSave(Operation[str | None], name="notes.take_in"):
    """Commits a person's save at once, or says why not."""

    path: str


class SyncNotes(Operation[Round], name="notes.sync"):
    """One round of fetching, merging and pushing. The arguments are what a person has allowed for it."""

    rejoin: bool = False
    allow_secrets: bool = False


def without_empty(fields: Mapping[str, object]) -> dict[str, object]:
    """Tools leave out the fields that have nothing to say, while `--json` has them all."""
    return {name: value for name, value in fields.items() if value not in (None, [])}


def _about(note: Document) -> dict[str, object]:
    changes = note.changes[:MOST_CHANGES]
    room = _BYTES_OF_DIFFS // max(sum(bool(each.diff) for each in changes), 1)
    return {
        "changes": [without_empty(vars(each) | {"diff": _hunks(each.diff, room), "version": None}) for each in changes],
        "dead_links": _some(note.dead_links),
        "backlinks": _some([each.path for each in note.backlinks]),
        "warning": note.warning,
    }


def _hunks(diff: str, most_bytes: int) -> str | None:
    hunks = "".join(diff.partition("\n@@")[1:])[1:]
    if len(hunks.encode()) <= most_bytes:
        return hunks or None
    start = hunks.encode()[:most_bytes].decode(errors="ignore").rpartition("\n")[0]
    rest = counted(hunks.count("\n", len(start) + 1), "more line")
    return f"{start}\n… {rest}; read_symbol has the code as it is now."


def _some(names: Sequence[str]) -> list[str]:
    rest = len(names) - _MOST_LINKS
    return [*names[:_MOST_LINKS], *([f"… and {rest:,} more"] if rest > 0 else [])]


def _as_much_as_fits(text: str, beside: Mapping[str, object]) -> str:
    room = max(PAGE_BYTES - len(to_json_text(beside).encode()), PAGE_BYTES // 10)
    while (size := len(to_json_text(text).encode())) > room:
        text = text[: len(text) * room // size]
        text = text[: text.rfind("\n", len(text) // 2) + 1 or None]
    return text
