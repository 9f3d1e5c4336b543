"""What a task is. It stands apart from the operations, since the settings name these choices too."""

from dataclasses import dataclass, field
from enum import StrEnum

from sidecar.api.claims import Lease


class Mode(StrEnum):
    """From the loosest to the strictest."""

    AUTO = "AUTO"
    REVIEW = "REVIEW"
    APPROVAL = "APPROVAL"


class Status(StrEnum):
    OPEN = "OPEN"
    READY = "READY"
    CLAIMED = "CLAIMED"
    BLOCKED = "BLOCKED"
    AWAITING_REVIEW = "AWAITING_REVIEW"
    AWAITING_APPROVAL = "AWAITING_APPROVAL"
    COMPLETED = "COMPLETED"
    FAILED = "FAILED"
    REJECTED = "REJECTED"
    CANCELLED = "CANCELLED"


ENDED = frozenset({Status.COMPLETED, Status.FAILED, Status.REJECTED, Status.CANCELLED})
UNFINISHED = frozenset(Status) - ENDED
UNDECIDED = frozenset({Status.AWAITING_APPROVAL, Status.AWAITING_REVIEW})
HELD_BACK = frozenset({Status.OPEN, Status.BLOCKED, Status.CANCELLED})


class TaskType(StrEnum):
    FEATURE = "feature"
    BUG = "bug"
    CONTENT = "content"
    IMAGE = "image"
    RESEARCH = "research"
    OPS = "ops"
    REVIEW = "review"
    CHORE = "chore"


class Priority(StrEnum):
    P1 = "P1"
    P2 = "P2"
    P3 = "P3"
    P4 = "P4"


class Risk(StrEnum):
    LOW = "LOW"
    MEDIUM = "MEDIUM"
    HIGH = "HIGH"
    CRITICAL = "CRITICAL"


class ActionClass(StrEnum):
    INTERNAL_READ = "INTERNAL_READ"
    RESEARCH = "RESEARCH"
    INTERNAL_WRITE = "INTERNAL_WRITE"
    CODE_CHANGE = "CODE_CHANGE"
    DEPLOY = "DEPLOY"
    PUBLISH = "PUBLISH"
    EXTERNAL_MESSAGE = "EXTERNAL_MESSAGE"
    CREDENTIAL = "CREDENTIAL"
    PERMISSION = "PERMISSION"
    PAYMENT = "PAYMENT"
    DELETE = "DELETE"
    INFRASTRUCTURE = "INFRASTRUCTURE"


@dataclass(frozen=True, kw_only=True)
class TaskDraft:
    """What the author of a task writes. `execution_mode` is the mode asked for; `Task.mode` is the one in force."""

    space: str
    title: str
    description: str = ""
    type: TaskType | None = None
    priority: Priority = Priority.P3
    dependencies: tuple[str, ...] = ()
    target_ref: str | None = None
    tags: tuple[str, ...] = ()
    execution_mode: Mode | None = None
    risk_level: Risk | None = None
    action_class: ActionClass | None = None
    preferred_agent: str | None = None
    required_capabilities: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Task(TaskDraft):
    """`dependencies`, and `waiting_for` (those not COMPLETED), hold only what the one who asked may read.

    `owner_vouched` says that the owner created or approved the task as it now stands: any update by someone else ends
    it, and so does whatever ends an approval, unless the owner alone has written the task. `feedback` is the note of
    the review that last sent it back, and is covered by that; `result` and `reason` are not. `target_path` is the file
    that `target_ref` names, and `lease` the latest one, live only while CLAIMED. `version` is the number of lines in
    its history; like the dependencies, it is filled in when the task is shown.

    In a team, `owner_vouched` speaks of this daemon's owner alone, and `others_seals` are the like words of teammates.
    """

    id: str
    status: Status
    mode: Mode
    needs_review: bool
    owner_vouched: bool
    created_by: str
    created_at: float
    updated_at: float
    edited_by: str | None = None
    approved_by: str | None = None
    decision: str | None = None
    target_path: str | None = None
    version: int = 0
    waiting: int = 0
    waiting_for: tuple[str, ...] = ()
    others_seals: tuple[str, ...] = ()
    lease: Lease | None = None
    result: str = ""
    result_refs: tuple[str, ...] = ()
    reason: str = ""
    feedback: str = ""

    @property
    def is_runnable(self) -> bool:
        return self.status is Status.READY and not self.waiting


@dataclass(frozen=True)
class Step:
    """A line of a task's history. `status` is the one that the move led to."""

    at: float
    actor: str
    move: str
    status: Status
    note: str


@dataclass(frozen=True)
class Claimed:
    """`task` is as it stood at the moment of the claim. This is the only time that `token` is known."""

    task: Task
    lease: Lease
    token: str = field(repr=False)
