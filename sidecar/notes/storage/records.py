"""Writes down in the state database what follows from a commit: its audit record, its anchors, its proposal's outcome.

All of it follows from the commit's trailers, so what a crash or a full disk kept from being written is written later.
A commit that came from the remote is recorded as the sync's, unless its maker's daemon has it in the same log.
"""

import platform
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from sqlalchemy import Connection, insert, select, update

from sidecar.api.actors import OWNER_ON_DISK, Actor, Kind
from sidecar.api.proposals import ProposalStatus
from sidecar.audit.write import Audit, Event, new_event_id
from sidecar.client.location import Location, short_hash
from sidecar.git.notes.log import Logged, commits_between, last_with_trailer, read_log, with_trailers
from sidecar.git.notes.repository import NoteRepository
from sidecar.notes.anchors import Anchors
from sidecar.notes.paths import is_note, space_of
from sidecar.notes.storage.head import HeadChanges, HeadNotes
from sidecar.notes.sync.conflicts import proposals_for
from sidecar.notes.sync.trailers import SYNC, Arrival
from sidecar.store.state.database import State
from sidecar.store.state.tables import proposals

# A crash loses the record of the last commit, and a power cut those of the last moments.
_COMMITS_TO_CHECK = 500
_OWNERS_GIT = replace(OWNER_ON_DISK, via="git")


@dataclass(frozen=True)
class CommitRecord:
    """Who changes notes, how and from which worktree. Approving a `proposal` credits its `author`.

    Unless the writer `sees_code`, no outdated passage counts as renewed by the change.
    """

    actor: Actor
    action: str
    message: str
    root: Path
    author: str | None = None
    proposal: str | None = None
    reason: str | None = None
    sees_code: bool = True
    id: str = field(default_factory=new_event_id)


class Recorder:
    def __init__(self, location: Location, state: State, audit: Audit, anchors: Anchors) -> None:
        self._main = location.main
        self._state = state
        self._audit = audit
        self._anchors = anchors
        # Other projects and machines may commit to the same notes, and keep their own records.
        self._origin = short_hash(location.state / _machine())
        self.owes = True

    def message_for(self, record: CommitRecord, more: Mapping[str, str]) -> str:
        actor = f"{record.actor.kind} {record.actor.via} {record.actor.name}"
        trailers = {"Audit": record.id, "Action": record.action, "Actor": actor, "Origin": self._origin, **more}
        return with_trailers(record.message, trailers | ({"Proposal": record.proposal} if record.proposal else {}))

    def record(
        self,
        repository: NoteRepository,
        news: HeadChanges,
        committed: HeadNotes,
        record: CommitRecord | None,
    ) -> None:
        """`record` is given where the news is of a commit just made."""
        owed, self.owes = self.owes, True
        is_foreign = record is None or record.actor == SYNC
        root = record.root if record else self._main
        sees_code = record is None or record.sees_code
        renewal = self._anchors.following(root, committed, news.paths, sees_code=sees_code, is_foreign=is_foreign)
        arrival = _landed(repository) if is_foreign else None
        arrived = set(commits_between(repository.git_dir, arrival.tip, arrival.before)) if arrival else set()
        commits = self._not_recorded_by_maker(news.commits)
        # The commit is on the disk already, and `repair` writes all this again after a power cut.
        with self._state.writing(durable=False) as connection:
            renewal.apply(connection)
            for commit in commits:
                if self._is_own(commit):
                    self._record_own(connection, repository, commit, record)
                else:
                    self._record_foreign(connection, commit, has_arrived=commit.commit in arrived)
            if news.leap:
                self._audit.record(connection, *_for_each_note(Event(_OWNERS_GIT, "note.git"), news.leap))
        self.owes = owed

    def repair(self, repository: NoteRepository, committed: HeadNotes) -> None:
        """It writes only if something is missing."""
        head = committed.head
        marked = last_with_trailer(repository.git_dir, head, "Origin", self._origin, _COMMITS_TO_CHECK) if head else []
        own = self._unrecorded({commit.trailers["Audit"]: commit for commit in marked if self._is_own(commit)})
        arrived = self._unrecorded_arrivals(repository)
        renewal = self._anchors.following(self._main, committed, None, is_foreign=True)
        if own or arrived or renewal.notes:
            with self._state.writing() as connection:
                renewal.apply(connection)
                for commit in arrived:
                    self._record_foreign(connection, commit, has_arrived=True)
                for commit in own:
                    self._record_own(connection, repository, commit, None)
        self.owes = False

    def _is_own(self, commit: Logged) -> bool:
        is_whole = commit.trailers.keys() >= {"Audit", "Action"} and commit.trailers.get("Actor", "").count(" ") >= 2
        return is_whole and commit.trailers.get("Origin") == self._origin

    def _unrecorded(self, by_id: Mapping[str, Logged]) -> list[Logged]:
        missing = self._audit.missing(by_id)
        return [commit for key, commit in by_id.items() if key in missing]

    def _unrecorded_arrivals(self, repository: NoteRepository) -> list[Logged]:
        arrival = _landed(repository)
        commits = read_log(repository.git_dir, arrival.tip, arrival.before, _COMMITS_TO_CHECK) if arrival else []
        of_notes = [each for each in commits if any(is_note(change.path) for change in each.changes)]
        foreign = {commit.commit: commit for commit in of_notes if not self._is_own(commit)}
        return self._not_recorded_by_maker(self._unrecorded(foreign))

    def _not_recorded_by_maker(self, commits: Sequence[Logged]) -> list[Logged]:
        theirs = {each.trailers["Audit"] for each in commits if "Audit" in each.trailers and not self._is_own(each)}
        recorded = theirs - self._audit.missing(theirs) if theirs else set()
        return [commit for commit in commits if commit.trailers.get("Audit") not in recorded]

    def _record_foreign(self, connection: Connection, commit: Logged, *, has_arrived: bool) -> None:
        event = Event(SYNC, "note.sync") if has_arrived else Event(_OWNERS_GIT, "note.git")
        self._audit.record(connection, *_for_each_note(replace(event, id=commit.commit), commit, author=commit.author))

    def _record_own(
        self, connection: Connection, repository: NoteRepository, commit: Logged, record: CommitRecord | None
    ) -> None:
        known = record if record and record.id == commit.trailers["Audit"] else None
        event = _event_of(commit, known)
        details = {} if known else {"repaired": True}
        whole = replace(event, details={"commit": commit.commit, **details})
        self._audit.record(connection, *(list(_for_each_note(event, commit, **details)) or [whole]))
        if proposal := commit.trailers.get("Proposal"):
            outcome = {"decided_at": commit.time, "decided_by": event.actor.name, "git_commit": commit.commit}
            outcome |= {"status": ProposalStatus.APPROVED, "reason": known.reason if known else None}
            pending = (proposals.c.id == proposal) & (proposals.c.status == ProposalStatus.PENDING)
            connection.execute(update(proposals).where(pending), outcome)
        for row in proposals_for(repository, commit):
            if connection.scalar(select(proposals.c.id).where(proposals.c.id == row["id"])) is None:
                connection.execute(insert(proposals), row | {"created_at": self._state.now()})
                about = {"proposal": row["id"], "commit": commit.commit}
                self._audit.record(connection, Event(SYNC, "proposal.create", row["path"], row["space"], about))


def _machine() -> str:
    """Teammates' machines may have one name, and the project at one path."""
    with suppress(OSError, ValueError):
        return platform.node() + Path("/etc/machine-id").read_text().strip()
    return platform.node()


def _landed(repository: NoteRepository) -> Arrival | None:
    arrival = Arrival.latest(repository.git_dir)
    is_known = arrival and (arrival.before is None or repository.find_commit(arrival.before))
    return arrival if arrival and is_known and repository.contains(repository.head(), arrival.tip) else None


def _event_of(commit: Logged, record: CommitRecord | None) -> Event:
    trailers = commit.trailers
    details = {"proposal": trailers["Proposal"]} if "Proposal" in trailers else {}
    if record is not None:
        return Event(record.actor, record.action, details=details, id=record.id)
    kind, via, name = trailers["Actor"].split(" ", 2)
    actor = Actor(name, Kind(kind) if kind in list(Kind) else Kind.LOCAL, via)
    return Event(actor, trailers["Action"], details=details, id=trailers["Audit"], at=commit.time)


def _for_each_note(event: Event, commit: Logged, **details: object) -> Iterator[Event]:
    """The first has the event's own id. A move is one record under the new path, and an edit of each relinked note."""
    moved = {change.moved_from for change in commit.changes}
    changes = (change for change in commit.changes if is_note(change.path) and change.path not in moved)
    for number, change in enumerate(changes):
        how: dict[str, object] = {} if change.blob else {"deleted": True}
        how |= {"from": change.moved_from} if change.moved_from else {}
        is_relinked = event.action == "note.move" and not how
        how |= {"relinked": True} if is_relinked else {}
        yield replace(
            event,
            action="note.edit" if is_relinked else event.action,
            id=f"{event.id}-{number}" if number else event.id,
            target=change.path,
            space=space_of(change.path),
            details={"commit": commit.commit, **event.details, **details, **how},
        )
