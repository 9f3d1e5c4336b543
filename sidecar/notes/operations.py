"""Carries out the operations of `api/notes.py` and `api/proposals.py`.

The changes to a note are handled in `write.py`, its history in `read.py`, its check and confirmation in `review.py`,
and the sync in `sync/service.py`.
"""

from collections.abc import Callable
from pathlib import Path

from sidecar.api import notes as api
from sidecar.api.operation import Call, handler
from sidecar.api.proposals import (
    ApproveProposal,
    ListProposals,
    Proposal,
    ProposalStatus,
    Propose,
    Proposed,
    RejectProposal,
    Review,
    ShowProposal,
)
from sidecar.notes.repository import PATIENCE_SECONDS, OpenNotes
from sidecar.notes.service import Notes
from sidecar.notes.worker import on_notes_thread


class NoteOperations:
    """`notifies` says whether a person is told of new proposals in a space."""

    def __init__(self, notes: Notes, notifies: Callable[[str], bool]) -> None:
        self._worker = notes.worker
        self._sync = notes.sync
        self._reader = notes.reader
        self._review = notes.review
        self._proposals = notes.proposals
        self._notifies = notifies
        self.handlers = (self, notes.reader, notes.writer, notes.review, notes.sync)

    @handler
    async def list_notes(self, call: Call, asked: api.ListNotes) -> list[api.Listed]:
        if asked.deleted:
            return await self._reader.deleted(call.actor, asked.space or None, asked.words)
        listed = await self._reader.documents(call.actor, call.root, asked.space or None, asked.outdated)
        return await self._review.with_changes(call, listed) if asked.in_detail else listed

    @handler
    async def read(self, call: Call, asked: api.ReadNote) -> api.Document:
        commit, start = asked.place()
        note = await self._reader.document(call.actor, call.root, asked.path, asked.section, commit)
        return await self._review.in_detail(call, note) if asked.in_detail and not start else note

    @handler
    async def search(self, call: Call, asked: api.SearchNotes) -> list[api.NoteHit]:
        space, limit = asked.space or None, min(asked.limit, asked.most_hits)
        return await self._reader.search(call.actor, asked.query, space, limit, call.root, only_outdated=asked.outdated)

    @handler
    @on_notes_thread()
    def prepare_folder(self, notes: OpenNotes, call: Call, asked: api.PrepareNotesFolder) -> Path:
        notes.catch_up(wants_folder=True)
        return notes.folder.path

    @handler
    @on_notes_thread()
    def commit_save(self, notes: OpenNotes, call: Call, asked: api.CommitSave) -> str | None:
        notes.take_in([asked.path], PATIENCE_SECONDS)
        return notes.warning_for(asked.path)

    @handler
    async def propose(self, call: Call, asked: Propose) -> Proposed:
        await self._sync.catch_up_to(asked.expected_git_commit)
        made = await self._proposals.add(call.actor, asked)
        return Proposed(made.proposal_id, made.status, made.space, made.path, self._notifies(made.space))

    @handler
    async def list_proposals(self, call: Call, asked: ListProposals) -> list[Proposal]:
        return await self._proposals.listing(call.actor, ProposalStatus.named(asked.status), asked.limit())

    @handler
    async def show_proposal(self, call: Call, asked: ShowProposal) -> Review:
        return await self._proposals.review(call.actor, asked.key)

    @handler
    async def approve(self, call: Call, asked: ApproveProposal) -> Proposal:
        return await self._proposals.approve(call.actor, call.root, asked.key, asked.reason)

    @handler
    async def reject(self, call: Call, asked: RejectProposal) -> Proposal:
        return await self._proposals.reject(call.actor, asked.key, asked.reason)
