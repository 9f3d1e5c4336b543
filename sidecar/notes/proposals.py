"""Writes that wait for a person's approval. An approval merges with later edits, or leaves the proposal as it is.

A proposal is seen by its proposer and by those who may approve in its space. To anyone else it does not exist.
A conflict of the sync is a proposal like any other, except that with no content it proposes to delete the note.

An approval is a commit first and a row afterwards, so the row is reserved for the time between. While it is pending,
`reason` names the daemon and `decided_at` says since when. A reservation whose daemon died runs out.
"""

import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, insert, or_, select, update

from sidecar.api.actors import NOBODY, Actor, Permission
from sidecar.api.notes import iso_time
from sidecar.api.proposals import Proposal, ProposalStatus, Propose, Review
from sidecar.audit.write import Audit, Event
from sidecar.errors import Conflict, Forbidden, InvalidRequest, NotFound
from sidecar.executors import Executor
from sidecar.notes.checks import NoteChecks, checked_message, known_commit
from sidecar.notes.diffs import unified_diff
from sidecar.notes.paths import refuse_twin, space_of
from sidecar.notes.repository import OpenNotes
from sidecar.notes.storage.commit import Edit
from sidecar.notes.storage.encoding import SavedText
from sidecar.notes.storage.records import CommitRecord
from sidecar.notes.sync.merge_lines import merge_texts
from sidecar.notes.sync.service import Sync
from sidecar.notes.sync.trailers import SYNC
from sidecar.notes.worker import NotesWorker, on_notes_thread
from sidecar.notes.write import text_in
from sidecar.store.state.database import State, StateUnavailable
from sidecar.store.state.tables import proposals
from sidecar.text import plain_lines, printable

_WITHOUT_TEXTS = [column for column in proposals.columns if column.name not in ("content", "base")]
_RESERVED_SECONDS = 600


class Proposals:
    def __init__(self, worker: NotesWorker, checks: NoteChecks, state: State, audit: Audit, sync: Sync) -> None:
        self._sync = sync
        self._reservations = Reservations(state)
        self._worker = worker
        self._checks = checks
        self._access = checks.access
        self._state = state
        self._audit = audit

    @on_notes_thread()
    def add(self, notes: OpenNotes, actor: Actor, asked: Propose) -> Proposal:
        """The proposal changes the note as it was at the expected commit, or as it is now."""
        path = self._checks.note(notes, actor, Permission.PROPOSE, asked.path, "proposal.create")
        notes.take_in([path])
        expected = asked.expected_git_commit
        blob = notes.repository.blob_at(known_commit(notes, expected) if expected else notes.committed.head, path)
        base = blob and notes.committed.text_of(path, blob)
        key = f"p-{secrets.token_hex(5)}"
        row = {
            "id": key,
            "path": path,
            "space": self._access.space_key(space_of(path)),
            "proposer": actor.name,
            "content": self._checks.content(actor, asked.content, base or ""),
            "message": checked_message(asked.commit_message),
            "status": ProposalStatus.PENDING,
        }
        with self._state.writing() as connection:
            connection.execute(insert(proposals), {**row, "base": base, "created_at": self._state.now()})
            self._audit.record(connection, Event(actor, "proposal.create", path, space_of(path), {"proposal": key}))
        return _proposal(self._row(actor, key))

    async def listing(
        self, actor: Actor, status: ProposalStatus | None = None, limit: int | None = None
    ) -> list[Proposal]:
        """Newest first."""

        def query() -> list[Proposal]:
            self._access.require(actor, Permission.READ, action="proposal.list")
            wanted = [self._visible_to(actor), *([proposals.c.status == status] if status else [])]
            statement = select(*_WITHOUT_TEXTS).where(*wanted).order_by(proposals.c.created_at.desc(), proposals.c.id)
            with self._state.reading() as connection:
                return [_proposal(row) for row in connection.execute(statement.limit(limit))]

        return await Executor.NOTES.run(query)

    @on_notes_thread()
    def review(self, notes: OpenNotes, actor: Actor, key: str) -> Review:
        row = self._row(actor, key)
        self._audit.note(Event(actor, "proposal.read", row.path, row.space, {"proposal": row.id}))
        as_proposed = unified_diff(row.path, row.base, _content(row))
        if row.status != ProposalStatus.PENDING:
            return Review(_proposal(row), as_proposed)
        notes.take_in([row.path])
        blob = notes.committed.blob_of(row.path)
        try:
            now = blob and notes.committed.text_of(row.path, blob)
            return Review(_proposal(row), unified_diff(row.path, now, _merged(notes, row, now)))
        except Conflict as conflict:
            return Review(_proposal(row), as_proposed, str(conflict))

    async def approve(self, actor: Actor, root: Path, key: str, reason: str | None = None) -> Proposal:
        def job(notes: OpenNotes) -> Proposal:
            row = self._to_decide(actor, key, ProposalStatus.APPROVED, "proposal.approve")
            if row.status == ProposalStatus.PENDING:
                remark = checked_message(reason, "The reason") if reason else None
                path = self._checks.note(notes, actor, Permission.APPROVE, row.path, "proposal.approve")
                is_conflict = row.proposer == SYNC.name
                if not is_conflict and path not in notes.committed.entries:
                    refuse_twin(notes.folder.path, path)
                message, author = (row.message.partition("\n")[0], None) if is_conflict else (row.message, row.proposer)
                sees_code = self._access.allows(actor, Permission.CODE)
                record = CommitRecord(actor, "proposal.approve", message, root, author, row.id, remark, sees_code)
                with self._reservations.holding(row.id):
                    if notes.change(record, [path], lambda: [self._edit(notes, row, path)]) is None:
                        self._decide(actor, row, ProposalStatus.APPROVED, remark)
            return _proposal(self._row(actor, key))

        if self._state.is_shared:
            with suppress(Conflict):
                return await self._worker.run(job)
            # A teammate's daemon may have made the proposal, on notes that are newer than these.
            await self._sync.catch_up()
        return await self._worker.run(job)

    @on_notes_thread()
    def reject(self, _: OpenNotes, actor: Actor, key: str, reason: str) -> Proposal:
        row = self._to_decide(actor, key, ProposalStatus.REJECTED, "proposal.reject")
        if row.status == ProposalStatus.PENDING:
            remark = checked_message(reason, "The reason")
            self._decide(actor, row, ProposalStatus.REJECTED, remark)
        return _proposal(self._row(actor, key))

    def _visible_to(self, actor: Actor) -> ColumnElement[bool]:
        is_own = (proposals.c.proposer == actor.name) & proposals.c.space.in_(self._access.spaces(actor))
        return is_own | proposals.c.space.in_(self._access.spaces(actor, Permission.APPROVE))

    def _row(self, actor: Actor, key: str) -> Row[Any]:
        key = printable(key[:50]).strip().lower()
        with self._state.reading() as connection:
            row = connection.execute(select(proposals).where(proposals.c.id == key, self._visible_to(actor))).first()
        if row is None:
            raise NotFound(f"There is no proposal `{key}`; `sidecar proposals list` shows their ids.")
        return row

    def _to_decide(self, actor: Actor, key: str, decision: ProposalStatus, action: str) -> Row[Any]:
        """Repeating a decision is harmless, and reversing one is refused."""
        row = self._row(actor, key)
        self._access.require(actor, Permission.APPROVE, row.space, action=action, target=row.path)
        if row.proposer == actor.name and not self._access.allows(actor, Permission.ADMIN):
            self._audit.note(Event(actor, action, row.path, row.space, {"proposal": row.id}, outcome="denied"))
            raise Forbidden("Only an ADMIN decides on their own proposal; ask someone else.")
        if row.status not in (ProposalStatus.PENDING, decision):
            raise Conflict(f"{row.id} was {row.status} by {row.decided_by} already; it takes a new proposal.")
        return row

    def _decide(self, actor: Actor, row: Row[Any], status: ProposalStatus, reason: str | None) -> None:
        action = "proposal.approve" if status is ProposalStatus.APPROVED else "proposal.reject"
        outcome = {"status": status, "reason": reason, "decided_by": actor.name, "decided_at": self._state.now()}
        with self._state.writing() as connection:
            self._reservations.update(connection, row.id, outcome | {"git_commit": None})
            self._audit.record(connection, Event(actor, action, row.path, row.space, {"proposal": row.id}))

    def _edit(self, notes: OpenNotes, row: Row[Any], path: str) -> Edit:
        old = notes.current(path)
        saved = text_in(old)
        text = _merged(notes, row, None if old is None else saved.text)
        if text is None:
            return Edit(path, old, None)
        # An approval passes no line: those of the proposal were checked against its proposer.
        new = self._checks.content(NOBODY, text, f"{saved.text}\n{row.content}").encode()
        if old is not None and (text != row.content or text == saved.text or row.proposer == SYNC.name):
            with suppress(InvalidRequest):  # The note's encoding cannot hold the new text, so it becomes UTF-8.
                new = old if text == saved.text else saved.rewritten(text).to_bytes()
        return Edit(path, old, self._checks.size(new))


def _content(row: Row[Any]) -> str | None:
    return None if row.proposer == SYNC.name and not row.content else str(row.content)


def _merged(notes: OpenNotes, row: Row[Any], now: str | None) -> str | None:
    content = _content(row)
    if now != row.base and row.git_commit and not notes.repository.find_commit(row.git_commit):
        raise Conflict(
            f"The merge behind {row.id} has not reached this machine; run `sidecar notes sync`, and try again."
        )
    if now in (row.base, content):
        return content
    kept = f"{row.id} is kept, so reject it or have it proposed again"
    if now is None:
        raise Conflict(f"{row.path} was deleted or moved after the proposal; {kept}.")
    texts = [plain_lines(text) for text in (row.base or "", now, row.content)]
    if row.proposer == SYNC.name:
        both = merge_texts(SavedText(texts[0]), SavedText(texts[1]), SavedText(texts[2]))
        merged = both.present.text if content and both.present == both.other else None
    else:
        merged = notes.repository.merge(*texts)
    if merged is None:
        raise Conflict(f"{row.path} has been edited since, in the lines that the proposal changes; {kept}.")
    return merged


def _proposal(row: Row[Any]) -> Proposal:
    status = ProposalStatus(row.status)
    made = Proposal(row.id, status, row.space, row.path, row.proposer, row.message, iso_time(row.created_at))
    if status is ProposalStatus.PENDING:
        return made
    decided_at = iso_time(row.decided_at) if row.decided_at else None
    return replace(made, decided_at=decided_at, decided_by=row.decided_by, reason=row.reason, commit=row.git_commit)


class Reservations:
    def __init__(self, state: State) -> None:
        self._state = state

    @contextmanager
    def holding(self, key: str) -> Iterator[None]:
        """If the block fails, the proposal is free again."""
        with self._state.writing(durable=self._state.is_shared) as connection:
            self.update(connection, key, {"reason": self._state.member.site, "decided_at": self._state.now()})
        try:
            yield
        except Exception:
            with suppress(Conflict, StateUnavailable), self._state.writing(durable=False) as connection:
                self.update(connection, key, {"reason": None, "decided_at": None})
            raise

    def update(self, connection: Connection, key: str, values: Mapping[str, object]) -> None:
        """Raises `Conflict` unless the proposal is pending, and no other daemon has reserved it."""
        has_run_out = proposals.c.decided_at < self._state.now() - _RESERVED_SECONDS
        is_free = or_(proposals.c.reason.is_(None), proposals.c.reason == self._state.member.site, has_run_out)
        statement = update(proposals).where(
            proposals.c.id == key, proposals.c.status == ProposalStatus.PENDING, is_free
        )
        if not connection.execute(statement.values(**values)).rowcount:
            raise Conflict(f"Someone on another machine is deciding on {key}, or just has; look at it again.")
