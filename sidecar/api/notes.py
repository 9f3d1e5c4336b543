"""Reading, changing and syncing the notes that people and agents share. Times are ISO 8601, in UTC.

Some clients send an empty string for an argument that they mean to leave out, so a tool's optional ones may be empty.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, ClassVar

from sidecar.api.actors import Permission
from sidecar.api.codec import to_json_text
from sidecar.api.operation import Effect, Operation, R, argument
from sidecar.api.paging import PAGE_BYTES, list_page, position_of
from sidecar.api.reports import SyncStatus
from sidecar.errors import InvalidRequest

MOST_HITS = 50

_MOST_OUTDATED = 20
_COMMIT_IN_CURSOR = re.compile(r"(?:([0-9a-f]{40}):(?=.))?(.*)", re.DOTALL)


def iso_time(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%SZ}"


@dataclass(frozen=True)
class Listed:
    """A note in a list. `git_status` is `clean`, or `modified` while a save on disk cannot be committed."""

    path: str
    space: str
    name: str
    title: str
    modified_at: str
    git_status: str
    outdated: list[str]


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


@dataclass(frozen=True)
class NoteHit:
    path: str
    space: str
    count: int
    snippet: str


@dataclass(frozen=True)
class Version:
    """A commit in a note's history. `path` is the note's name at that commit."""

    commit: str
    author: str
    date: str
    message: str
    path: str


@dataclass(frozen=True)
class Written:
    path: str
    commit: str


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
    """Lists the spaces (top folders) of notes."""

    def tool_text(self, result: list[str]) -> str:
        return to_json_text({"spaces": result})


class ListNotes(PagedRead[list[Listed]], name="notes.list", tool="list_documents"):
    """Lists notes. outdated=true: those whose cited code has changed."""

    space: str | None = None
    outdated: bool | None = None

    def tool_text(self, result: list[Listed]) -> str:
        notes = [without_empty(vars(each) | {"outdated": each.outdated[:_MOST_OUTDATED]}) for each in result]
        return list_page("documents", notes, self.cursor)


class ReadNote(PagedRead[Document], name="notes.show", tool="get_document"):
    """Reads a note, a section or an old version. Keep git_commit for writing."""

    path: str
    section: str | None = argument(default=None, description="A heading.")
    commit: str | None = None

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
        fields |= {"outdated": result.outdated[:_MOST_OUTDATED]} | without_empty({"warning": result.warning})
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


class SearchNotesTool(SearchNotes, name="notes.search_page", tool="search_knowledge"):
    """Searches the notes by words or "phrases", best first."""

    most_hits = MOST_HITS

    query: str = argument(max_length=2000)

    def tool_text(self, result: list[NoteHit]) -> str:
        return list_page("hits", result, self.cursor)


class NoteHistory(PagedRead[list[Version]], name="notes.history", tool="document_history"):
    """Who changed a note, when and why."""

    path: str
    limit: int = argument(default=20, ge=1, le=100_000)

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
    """Creates a note (space/name.md).  Replacing one takes expected_git_commit.
    Cite code as `path` or `path::Symbol`: the note is flagged when that changes. No secrets."""

    content: str
    expected_git_commit: str | None = None


class SaveTypedNote(WriteNote, permission=Permission.PROPOSE):
    """From the pages' editor, which opens for proposers too. A note that exists keeps its encoding and line ends."""


class AppendToNote(NoteChange[Written], name="notes.append", tool="append_document"):
    """Adds lines to a note's end, creating it if need be."""

    verb = "Append to"

    text: str
    expected_git_commit: str | None = None


class EditNote(NoteChange[Written], name="notes.edit", tool="edit_document", effect=Effect.DESTROYS):
    """Replaces old_text, which must stand exactly once in the note."""

    verb = "Edit"

    old_text: str
    new_text: str


class MoveNote(NoteChange[Written], name="notes.move", tool="move_document"):
    """Renames a note, keeping its history.

    Without `may_expose`, a move out of a private space is refused."""

    verb = "Move"

    new_path: str
    expected_git_commit: str | None = argument(default=None, in_tool=False)
    may_expose: bool = argument(default=True, in_tool=False)


class DeleteNote(NoteChange[Written], name="notes.delete", effect=Effect.DESTROYS):
    verb = "Delete"

    expected_git_commit: str | None = None


class DeleteNoteTool(DeleteNote, name="notes.delete_seen", tool="delete_document"):
    """Deletes a note; its history stays."""

    expected_git_commit: str = argument(min_length=1)


class RevertNote(Operation[Written], name="notes.revert", permission=Permission.WRITE):
    """A new commit gives the note the bytes that it had at `commit`, or before its last change."""

    path: str
    commit: str | None = None
    expected_git_commit: str | None = None


class ConfirmNote(Operation[list[str]], name="notes.confirm", permission=Permission.WRITE):
    """Ties an unchanged note to the code as it is now, which was `seen`, and gives the citations that were outdated."""

    path: str
    expected_git_commit: str | None = None
    seen: str | None = None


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


def _as_much_as_fits(text: str, beside: Mapping[str, object]) -> str:
    room = max(PAGE_BYTES - len(to_json_text(beside).encode()), PAGE_BYTES // 10)
    while (size := len(to_json_text(text).encode())) > room:
        text = text[: len(text) * room // size]
        text = text[: text.rfind("\n", len(text) // 2) + 1 or None]
    return text
