"""The `knowledge` toolset: the notes that people and agents share."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from sidecar.api.actors import Permission
from sidecar.api.paging import position_of
from sidecar.mcp.knowledge_answers import as_json, document_page, fields_of, list_page, place_of
from sidecar.mcp.legacy import Arguments, Call, Tool
from sidecar.notes.service import Notes
from sidecar.notes.values import ProposalStatus

_MOST_HITS = 50
_MORE_PROPOSALS_THAN_FIT = 200

# Some clients send an empty string for an argument that they mean to leave out.
Optional = Annotated[str | None, BeforeValidator(lambda value: None if value == "" else value)]


class Paged(Arguments):
    cursor: Optional = None


class ListDocuments(Paged):
    space: Optional = None
    outdated: bool | None = None


class GetDocument(Paged):
    path: str
    section: Optional = Field(None, description="A heading.")
    commit: Optional = None


class SearchKnowledge(Paged):
    query: str = Field(max_length=2000)
    space: Optional = None
    limit: int = Field(10, ge=1)


class DocumentHistory(Paged):
    path: str
    limit: int = Field(20, ge=1, le=100_000)


class Change(Arguments):
    path: str
    commit_message: str


class WriteDocument(Change):
    content: str
    expected_git_commit: Optional = None


class AppendDocument(Change):
    text: str
    expected_git_commit: Optional = None


class EditDocument(Change):
    old_text: str
    new_text: str


class MoveDocument(Change):
    new_path: str


class DeleteDocument(Change):
    expected_git_commit: str = Field(min_length=1)


class ListProposals(Paged):
    status: Annotated[ProposalStatus | None, BeforeValidator(ProposalStatus.named)] = None


def knowledge_tools(knowledge: Notes, notifies: Callable[[str], bool]) -> Iterator[Tool[Any]]:
    """`notifies` says whether a person is told of a proposal in a space."""
    yield from _reading_tools(knowledge)
    yield from _writing_tools(knowledge)
    yield from _proposal_tools(knowledge, notifies)


def _reading_tools(knowledge: Notes) -> Iterator[Tool[Any]]:
    reading = knowledge.reader

    async def list_spaces(call: Call, _: Arguments) -> str:
        return as_json({"spaces": await reading.spaces(call.caller.actor)})

    async def list_documents(call: Call, given: ListDocuments) -> str:
        documents = await reading.documents(call.caller.actor, call.caller.root, given.space, given.outdated)
        return list_page("documents", documents, given.cursor)

    async def get_document(call: Call, given: GetDocument) -> str:
        commit, start = place_of(given.cursor)
        caller = call.caller
        document = await reading.document(caller.actor, caller.root, given.path, given.section, commit or given.commit)
        return document_page(document, start)

    async def search_knowledge(call: Call, given: SearchKnowledge) -> str:
        hits = await reading.search(call.caller.actor, given.query, given.space, min(given.limit, _MOST_HITS))
        return list_page("hits", hits, given.cursor)

    async def document_history(call: Call, given: DocumentHistory) -> str:
        return list_page("commits", await reading.history(call.caller.actor, given.path, given.limit), given.cursor)

    tool = partial(Tool, toolset="knowledge", read_only=True)
    for handler, arguments, description in (
        (list_spaces, Arguments, "The spaces (top folders) of shared notes that you can read."),
        (list_documents, ListDocuments, "Lists notes. outdated=true: those whose cited code has changed."),
        (get_document, GetDocument, "Reads a note, a section or an old version. Keep git_commit for writing."),
        (search_knowledge, SearchKnowledge, 'Searches the shared notes by words or "phrases", best first.'),
        (document_history, DocumentHistory, "Who changed a note, when and why."),
    ):
        yield tool(name=handler.__name__, description=description, arguments=arguments, handler=handler)


def _writing_tools(knowledge: Notes) -> Iterator[Tool[Any]]:
    writing = knowledge.writer

    async def write_document(call: Call, given: WriteDocument) -> str:
        change = (given.path, given.content, given.commit_message, given.expected_git_commit)
        return as_json(fields_of(await writing.write(call.caller.actor, call.caller.root, *change)))

    async def append_document(call: Call, given: AppendDocument) -> str:
        change = (given.path, given.text, given.commit_message, given.expected_git_commit)
        return as_json(fields_of(await writing.append(call.caller.actor, call.caller.root, *change)))

    async def edit_document(call: Call, given: EditDocument) -> str:
        change = (given.path, given.old_text, given.new_text, given.commit_message)
        return as_json(fields_of(await writing.edit(call.caller.actor, call.caller.root, *change)))

    async def move_document(call: Call, given: MoveDocument) -> str:
        change = (given.path, given.new_path, given.commit_message)
        return as_json(fields_of(await writing.move(call.caller.actor, call.caller.root, *change)))

    async def delete_document(call: Call, given: DeleteDocument) -> str:
        change = (given.path, given.commit_message, given.expected_git_commit)
        return as_json(fields_of(await writing.delete(call.caller.actor, call.caller.root, *change)))

    tool = partial(Tool, toolset="knowledge", permission=Permission.WRITE)
    writes = (
        "Creates a note (space/name.md). To replace one, pass the git_commit you read as expected_git_commit. "
        "Cite code as `path` or `path::Symbol`: the note is flagged when that changes. No secrets."
    )
    for handler, arguments, is_destructive, description in (
        (write_document, WriteDocument, True, writes),
        (append_document, AppendDocument, False, "Adds lines to a note's end, creating it if need be."),
        (edit_document, EditDocument, True, "Replaces old_text, which must stand exactly once in the note."),
        (move_document, MoveDocument, False, "Renames a note, keeping its history."),
        (delete_document, DeleteDocument, True, "Deletes a note; its history stays."),
    ):
        name = handler.__name__
        yield tool(name=name, description=description, arguments=arguments, handler=handler, destructive=is_destructive)


def _proposal_tools(knowledge: Notes, notifies: Callable[[str], bool]) -> Iterator[Tool[Any]]:
    proposals = knowledge.proposals

    async def propose_write(call: Call, given: WriteDocument) -> str:
        change = (given.path, given.content, given.commit_message, given.expected_git_commit)
        made = await proposals.propose(call.caller.actor, *change)
        fields = {"proposal_id": made.proposal_id, "status": made.status, "space": made.space, "path": made.path}
        return as_json(fields | {"notified": notifies(made.space)})

    async def list_proposals(call: Call, given: ListProposals) -> str:
        enough = position_of(given.cursor) + _MORE_PROPOSALS_THAN_FIT
        return list_page("proposals", await proposals.listing(call.caller.actor, given.status, enough), given.cursor)

    proposes = "As write_document, but a person approves it first."
    yield Tool("propose_write", "knowledge", proposes, WriteDocument, propose_write, permission=Permission.PROPOSE)
    lists = "Your proposals, with their outcome and its reason."
    yield Tool("list_proposals", "knowledge", lists, ListProposals, list_proposals, read_only=True)
