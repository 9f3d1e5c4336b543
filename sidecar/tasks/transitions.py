"""The one table of what may happen to a task, and the rule for its mode. It is pure."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import StrEnum

from sidecar.api.actors import Permission
from sidecar.api.task_values import ENDED, UNFINISHED, ActionClass, Mode, Risk, Status, Task
from sidecar.errors import Conflict


class Move(StrEnum):
    CREATE = "create"
    EDIT = "edit"
    NOTE = "note"
    READY = "ready"
    SHELVE = "shelve"
    BLOCK = "block"
    CANCEL = "cancel"
    REOPEN = "reopen"
    OVERRULE = "overrule"
    CLAIM = "claim"
    RELEASE = "release"
    FORCE_RELEASE = "force_release"
    EXPIRE = "expire"
    COMPLETE = "complete"
    FAIL = "fail"
    ACCEPT = "accept"
    DECLINE = "decline"
    REWORK = "rework"
    APPROVE = "approve"
    VOUCH = "vouch"
    REJECT = "reject"
    TIGHTEN = "tighten"


@dataclass(frozen=True)
class Rule:
    """With no `target` the status stays. With no `permission` only Sidecar itself makes the move."""

    sources: frozenset[Status]
    target: Status | None
    permission: Permission | None
    done: str


_CLAIMED = frozenset({Status.CLAIMED})
_IN_REVIEW = frozenset({Status.AWAITING_REVIEW})
_IN_APPROVAL = frozenset({Status.AWAITING_APPROVAL})
_NOT_BEGUN = frozenset({Status.OPEN, Status.READY, Status.BLOCKED, Status.AWAITING_APPROVAL})
_GIVEN_UP = frozenset({Status.FAILED, Status.CANCELLED})
DECIDED = frozenset({Status.COMPLETED, Status.REJECTED})

# An approval or a review may come before these targets; see `moved`.
TRANSITIONS: Mapping[Move, Rule] = {
    Move.CREATE: Rule(frozenset({Status.OPEN, Status.READY}), None, Permission.CREATE_TASKS, "created"),
    Move.EDIT: Rule(_NOT_BEGUN | (ENDED - {Status.COMPLETED}), None, Permission.CREATE_TASKS, "edited"),
    Move.NOTE: Rule(frozenset(Status), None, Permission.CREATE_TASKS, "annotated"),
    Move.READY: Rule(_NOT_BEGUN | _CLAIMED, Status.READY, Permission.CREATE_TASKS, "made READY"),
    Move.SHELVE: Rule(_NOT_BEGUN | _CLAIMED, Status.OPEN, Permission.CREATE_TASKS, "made OPEN"),
    Move.BLOCK: Rule(_NOT_BEGUN | _CLAIMED, Status.BLOCKED, Permission.CREATE_TASKS, "made BLOCKED"),
    Move.CANCEL: Rule(UNFINISHED | {Status.FAILED}, Status.CANCELLED, Permission.CREATE_TASKS, "cancelled"),
    Move.REOPEN: Rule(_GIVEN_UP, Status.READY, Permission.CREATE_TASKS, "reopened"),
    Move.OVERRULE: Rule(DECIDED, Status.READY, Permission.REVIEW, "reopened"),
    Move.CLAIM: Rule(frozenset({Status.READY}), Status.CLAIMED, Permission.CLAIM_TASKS, "claimed"),
    Move.RELEASE: Rule(_CLAIMED, Status.READY, Permission.CLAIM_TASKS, "released"),
    Move.FORCE_RELEASE: Rule(_CLAIMED, Status.READY, Permission.ADMIN, "released"),
    Move.EXPIRE: Rule(_CLAIMED, Status.READY, None, "expired"),
    Move.COMPLETE: Rule(_CLAIMED, Status.COMPLETED, Permission.COMPLETE_TASKS, "completed"),
    Move.FAIL: Rule(_CLAIMED, Status.FAILED, Permission.COMPLETE_TASKS, "failed"),
    Move.ACCEPT: Rule(_IN_REVIEW, Status.COMPLETED, Permission.REVIEW, "reviewed"),
    Move.DECLINE: Rule(_IN_REVIEW, Status.REJECTED, Permission.REVIEW, "reviewed"),
    Move.REWORK: Rule(_IN_REVIEW, Status.READY, Permission.REVIEW, "reviewed"),
    Move.APPROVE: Rule(_IN_APPROVAL, Status.READY, Permission.APPROVE, "approved"),
    Move.VOUCH: Rule(_NOT_BEGUN - _IN_APPROVAL, None, Permission.APPROVE, "approved"),
    Move.REJECT: Rule(_IN_APPROVAL, Status.REJECTED, Permission.APPROVE, "rejected"),
    Move.TIGHTEN: Rule(UNFINISHED, None, None, "tightened"),
}

_MODES_ASKED: Mapping[StrEnum | None, Mode] = {
    **{mode: mode for mode in Mode},
    Risk.HIGH: Mode.REVIEW,
    Risk.CRITICAL: Mode.APPROVAL,
    **dict.fromkeys(ActionClass, Mode.APPROVAL),
    ActionClass.INTERNAL_READ: Mode.AUTO,
    ActionClass.RESEARCH: Mode.AUTO,
    ActionClass.INTERNAL_WRITE: Mode.REVIEW,
    ActionClass.CODE_CHANGE: Mode.REVIEW,
}
_NEXT_STEPS = {
    Status.OPEN: "make it READY first",
    Status.BLOCKED: "make it READY first",
    Status.READY: "it waits for an agent to claim it",
    Status.CLAIMED: "wait for its holder, or have it released",
    Status.AWAITING_APPROVAL: "it waits for `sidecar tasks approve` or `reject`",
    Status.AWAITING_REVIEW: "it waits for `sidecar tasks review`",
}


def check(task: Task, move: Move) -> None:
    rule = TRANSITIONS[move]
    if task.status not in rule.sources:
        advice = _NEXT_STEPS.get(task.status, "reopen it first, or create another")
        raise Conflict(f"{task.id} is {task.status}, so it cannot be {rule.done}; {advice}.", status=task.status)


def moved(task: Task, move: Move) -> Task:
    """`task` after `move`, which stops short of READY if an approval is due, and of COMPLETED if a review is.

    Work that came to need an approval only once it had begun is reviewed instead.
    """
    check(task, move)
    status = TRANSITIONS[move].target or task.status
    lacks_approval = task.mode is Mode.APPROVAL and task.approved_by is None
    if status is Status.READY and lacks_approval:
        status = Status.AWAITING_APPROVAL
    if move is Move.COMPLETE and (task.needs_review or lacks_approval):
        status = Status.AWAITING_REVIEW
    return replace(task, status=status)


def overseen(task: Task, minimum: Mode) -> Task:
    """`task` under the strictest mode that anything asks for, its own included.

    An approval waives no review, and one that was given before any was needed does not count once one is.
    """
    asked = {task.mode, minimum, *modes_asked_by(task)}
    mode = max(asked, key=list(Mode).index)
    approved_by = None if mode is Mode.APPROVAL and task.mode is not mode else task.approved_by
    return replace(task, mode=mode, needs_review=task.needs_review or Mode.REVIEW in asked, approved_by=approved_by)


def modes_asked_by(task: Task) -> set[Mode]:
    return {mode_asked_by(choice) for choice in (task.execution_mode, task.risk_level, task.action_class)}


def mode_asked_by(choice: Mode | Risk | ActionClass | None) -> Mode:
    return _MODES_ASKED.get(choice, Mode.AUTO)
