"""A task's history read as attempts: each claim, how it ended, and the review of its result."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Connection, Row, select

from sidecar.api.task_values import Status
from sidecar.api.tasks import AttemptView
from sidecar.audit.write import moment
from sidecar.store.state.tables import task_history
from sidecar.tasks.transitions import Move

_ENDINGS = {
    Move.RELEASE: "released",
    Move.FORCE_RELEASE: "taken away",
    Move.EXPIRE: "lease ran out",
    Move.COMPLETE: "completed",
    Move.FAIL: "failed",
}
_REVIEWS = {Move.ACCEPT: "accepted", Move.DECLINE: "rejected", Move.REWORK: "sent back"}

Line = Row[Any]


@dataclass
class Attempt:
    """Lines of history: the `claim`, and all `later` ones up to the next claim."""

    claim: Line
    later: list[Line] = field(default_factory=list)

    @property
    def end(self) -> Line | None:
        return next((line for line in self.later if line.status != Status.CLAIMED), None)

    @property
    def completion(self) -> Line | None:
        return next((line for line in self.later if line.move == Move.COMPLETE), None)

    @property
    def review(self) -> Line | None:
        return next((line for line in self.later if line.move in _REVIEWS), None)

    @property
    def ending(self) -> str:
        return _ENDINGS.get(end.move, f"made {end.status}") if (end := self.end) else ""

    @property
    def verdict(self) -> str:
        return _REVIEWS[review.move] if (review := self.review) else ""


def attempts_at(connection: Connection, task_id: str) -> list[Attempt]:
    """Oldest first."""
    found: list[Attempt] = []
    lines = select(task_history).where(task_history.c.task == task_id).order_by(task_history.c.number)
    for line in connection.execute(lines):
        if line.move == Move.CLAIM:
            found.append(Attempt(line))
        elif found:
            found[-1].later.append(line)
    return found


def views_of(attempts: Sequence[Attempt]) -> tuple[AttemptView, ...]:
    return tuple(_view(number, attempt) for number, attempt in enumerate(attempts, 1))


def _view(number: int, attempt: Attempt) -> AttemptView:
    end, review = attempt.end, attempt.review
    values: dict[str, Any] = {}
    if end:
        values |= {"ended": attempt.ending, "ended_at": moment(end.at), "result": end.result}
        values |= {
            "result_refs": tuple(json.loads(end.result_refs)),
            "note": "" if end.move == Move.EXPIRE else end.note,
        }
    if review:
        values |= {"review": attempt.verdict, "reviewed_by": review.actor, "review_note": review.note}
    return AttemptView(number, attempt.claim.actor, moment(attempt.claim.at), **values)
