"""Reading and verifying the audit log, for ADMINs."""

from dataclasses import dataclass

from sidecar.api.actors import Permission
from sidecar.api.operation import Operation, R
from sidecar.executors import Executor


@dataclass(frozen=True)
class Record:
    number: int
    id: str
    at: str
    actor: str
    via: str
    holder: str
    action: str
    outcome: str
    space: str
    target: str
    details: object
    previous: str
    hash: str


@dataclass(frozen=True)
class AuditFilter:
    """`action` and `target` match from their beginning, so `note` finds `note.read` and `note.write`.

    A claim's target matches without its `repo:` too. The three `_part`s match anywhere and in any case, that of the
    target in a task's title too.

    In a team, the actor `claude` finds every member's, and `claude+alice@laptop` that one. `since_ago` and `until_ago`
    count back on the clock that the log goes by. `before` is a record's number. `among_the_last` bounds the cost of a
    query that is repeated.
    """

    actor: str | None = None
    action: str | None = None
    outcome: str | None = None
    space: str | None = None
    target: str | None = None
    actor_part: str | None = None
    action_part: str | None = None
    target_part: str | None = None
    since: float | None = None
    until: float | None = None
    since_ago: float | None = None
    until_ago: float | None = None
    before: int | None = None
    without_reads: bool = False
    among_the_last: int | None = None


RECENT_CHANGES = AuditFilter(without_reads=True, among_the_last=20_000)


@dataclass(frozen=True)
class ChainCheck:
    """`records` are those found sound, and `checkpoint` names the last of them. `fault` is None if that is all."""

    records: int
    checkpoint: str
    fault: str | None


class AuditOperation(Operation[R], permission=Permission.ADMIN, executor=Executor.AUDIT):
    pass


class ListAudit(AuditOperation[list[Record]], name="audit.list"):
    """The newest matches, oldest first."""

    wanted: AuditFilter
    limit: int


class PageAudit(AuditOperation[list[Record]], name="audit.page"):
    """The first matches after record `number`: a page of an export."""

    wanted: AuditFilter
    number: int
    limit: int


class ShowRecord(AuditOperation[Record], name="audit.show"):
    """By its number or its id."""

    named: str


class VerifyAudit(AuditOperation[ChainCheck], name="audit.verify"):
    """With the `checkpoint` of an earlier check, it also proves that the log up to there is what it was then."""

    checkpoint: str | None = None
