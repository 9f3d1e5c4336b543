"""Changes to notes that wait for a person's approval. A `key` is a proposal's id."""

from dataclasses import dataclass
from enum import StrEnum

from sidecar.api.actors import Permission
from sidecar.api.notes import NoteChange, NoteRead, PagedRead, without_empty
from sidecar.api.operation import Operation, argument
from sidecar.api.paging import list_page, position_of
from sidecar.errors import InvalidRequest

_MORE_THAN_FIT = 200


class ProposalStatus(StrEnum):
    PENDING = "pending_approval"
    APPROVED = "approved"
    REJECTED = "rejected"

    @classmethod
    def named(cls, name: str | None) -> "ProposalStatus | None":
        """In any letter case, and `pending` will do. No name gives None."""
        wanted = (name or "").strip().lower()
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
class Proposed:
    """A new proposal. `notified` says whether a person is told of it."""

    proposal_id: str
    status: ProposalStatus
    space: str
    path: str
    notified: bool


@dataclass(frozen=True)
class Review:
    """`diff` is what approving would change. With a `conflict`, or once decided, it is what the proposer changed."""

    proposal: Proposal
    diff: str
    conflict: str | None = None


class Propose(NoteChange[Proposed], name="proposals.add", tool="propose_write", permission=Permission.PROPOSE):
    """As write_document, but a person approves it first."""

    content: str
    expected_git_commit: str | None = None


class ListProposals(PagedRead[list[Proposal]], name="proposals.list"):
    status: str | None = argument(default=None, schema={"enum": list(map(str, ProposalStatus)), "type": "string"})

    def limit(self) -> int | None:
        return None


class ListProposalsTool(ListProposals, name="proposals.list_page", tool="list_proposals"):
    """Your proposals, with their outcome and its reason."""

    def limit(self) -> int:
        return position_of(self.cursor) + _MORE_THAN_FIT

    def tool_text(self, result: list[Proposal]) -> str:
        return list_page("proposals", [without_empty(vars(each)) for each in result], self.cursor)


class ShowProposal(NoteRead[Review], name="proposals.show"):
    key: str


class ApproveProposal(Operation[Proposal], name="proposals.approve", permission=Permission.APPROVE):
    """Commits it, merged with any later edits of the note."""

    key: str
    reason: str | None = None


class RejectProposal(Operation[Proposal], name="proposals.reject", permission=Permission.APPROVE):
    key: str
    reason: str
