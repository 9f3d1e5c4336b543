"""What the knowledge services answer with. Times are ISO 8601, in UTC."""

from dataclasses import dataclass
from datetime import UTC, datetime
from enum import StrEnum

from sidecar.errors import InvalidRequest


def iso_time(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%SZ}"


@dataclass(frozen=True)
class Listed:
    """`git_status` is `clean`, or `modified` while a save on disk cannot be committed."""

    path: str
    space: str
    name: str
    title: str
    modified_at: str
    git_status: str
    outdated: list[str]


@dataclass(frozen=True)
class Document:
    """`commit` gave the note this content. `warning` tells of a newer save on disk that cannot be served."""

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
    """`path` is the note's name at that commit."""

    commit: str
    author: str
    date: str
    message: str
    path: str


@dataclass(frozen=True)
class Written:
    path: str
    commit: str


class ProposalStatus(StrEnum):
    PENDING = "pending_approval"
    APPROVED = "approved"
    REJECTED = "rejected"

    @classmethod
    def named(cls, name: object) -> "ProposalStatus | None":
        """In any letter case, and `pending` will do. No name gives None."""
        wanted = str(name or "").strip().lower()
        found = next((status for status in cls if wanted in (status, status.name.lower())), None)
        if wanted and found is None:
            raise InvalidRequest("That is not a status of proposals; choose pending_approval, approved or rejected.")
        return found


@dataclass(frozen=True)
class Proposal:
    proposal_id: str
    status: ProposalStatus
    space: str
    path: str
    proposer: str
    commit_message: str
    created_at: str
    decided_at: str | None = None
    decided_by: str | None = None
    reason: str | None = None
    commit: str | None = None


@dataclass(frozen=True)
class Review:
    """`diff` is what approving would change. With a `conflict`, or once decided, it is what the proposer changed."""

    proposal: Proposal
    diff: str
    conflict: str | None = None
