"""What waits for a person's decision, and the one way to decide it. Times are seconds since 1970."""

from dataclasses import dataclass
from enum import StrEnum

from sidecar.api.actors import Permission
from sidecar.api.operation import Operation


class ItemKind(StrEnum):
    PROPOSAL = "proposal"
    REVIEW = "review"
    APPROVAL = "approval"


class Verdict(StrEnum):
    """`REWORK` is for a review alone: it rejects the result, and offers the task to agents again."""

    APPROVE = "approve"
    REJECT = "reject"
    REWORK = "rework"


class Ending(StrEnum):
    """`CHANGED` says that a newer version waits instead, and `WITHDRAWN` that the task left with no decision."""

    APPROVED = "approved"
    REJECTED = "rejected"
    REWORKED = "reworked"
    CHANGED = "changed"
    WITHDRAWN = "withdrawn"


@dataclass(frozen=True)
class Item:
    """`id` is that of the proposal or the task. With `version` it names exactly what a person saw.

    `author` proposed it, did the work, or last wrote the task. `target` is the note, or what the task is about.
    """

    kind: ItemKind
    id: str
    version: int
    space: str
    title: str
    author: str
    target: str
    since: float


@dataclass(frozen=True)
class Detail:
    """All that is decided on. `facts` are short labelled values, and `obstacle` says why an approval would fail."""

    item: Item
    facts: tuple[tuple[str, str], ...] = ()
    diff: str = ""
    description: str = ""
    result: str = ""
    feedback: str = ""
    notes: tuple[str, ...] = ()
    obstacle: str | None = None


@dataclass(frozen=True)
class DecisionOutcome:
    """`is_acceptance` says that what was approved was finished work."""

    ending: Ending
    by: str
    at: float
    reason: str = ""
    is_acceptance: bool = False


class DecideItem(Operation[DecisionOutcome], name="inbox.decide", permission=Permission.READ):
    """It is a `Conflict` unless exactly that version still waits, or if a proposal collides with a later edit."""

    item_id: str
    version: int
    verdict: Verdict
    reason: str = ""
