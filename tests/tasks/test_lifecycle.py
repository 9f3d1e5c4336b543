"""Random moves against a simple model of the lifecycle, with a fake clock."""

from dataclasses import dataclass

import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from sidecar.api.actors import OWNER
from sidecar.api.task_values import Mode, Status
from sidecar.claims.leases import InvalidClaim
from sidecar.errors import Conflict, Forbidden
from sidecar.tasks.query import TaskFilter

NOT_BEGUN = ("OPEN", "READY", "BLOCKED", "AWAITING_APPROVAL")
VERDICTS = ("COMPLETED", "REJECTED", "READY")
# One rule draws from these, since hypothesis switches whole rules off, and then few tasks get far.
MOVES = [
    *[("claim", seconds, then) for seconds in (10, 100) for then in (None, "complete", "fail")] * 2,
    *[("end", how) for how in ("complete", "fail", "release")] * 2,
    *[("review", verdict) for verdict in VERDICTS] * 2,
    *[("wait", seconds) for seconds in (9, 10, 100)],
    *[("approve",), ("reject",), ("set_status", "READY", True)] * 3,
    *[("set_status", to, by_owner) for to in ("READY", "OPEN", "BLOCKED", "CANCELLED") for by_owner in (True, False)],
]


@dataclass
class Model:
    id: str
    mode: str
    needs: "Model | None"
    status: str = ""
    approved: bool = False
    token: str = "none"
    until: float = 0
    ended: str = ""
    decision: str = ""
    stopped: bool = False

    def offer(self):
        self.status = "AWAITING_APPROVAL" if self.mode == "APPROVAL" and not self.approved else "READY"

    @property
    def runnable(self):
        return self.status == "READY" and (self.needs is None or self.needs.status == "COMPLETED")


def succeeds(action, *arguments, **options):
    try:
        return action(*arguments, **options)
    except (Conflict, Forbidden, InvalidClaim):
        return None


class Lifecycle(RuleBasedStateMachine):
    """Each run has a space of its own."""

    def __init__(self, world, reached):
        super().__init__()
        self.world, self.work, self.agent, self.reached = world, world.work, world.window(), reached
        self.space = world.admin.add_space(OWNER, f"run-{len(world.admin.spaces(OWNER))}").key
        self.tasks = []

    @initialize(modes=st.tuples(st.sampled_from(Mode), st.sampled_from(Mode)), chained=st.booleans())
    def create(self, modes, chained):
        for mode in modes:
            needs = self.tasks[0] if chained and self.tasks else None
            task_id = self.world.create(
                space=self.space, execution_mode=mode, dependencies=(needs.id,) if needs else ()
            )
            self.tasks.append(Model(task_id, mode, needs))
            self.tasks[-1].offer()

    @rule(index=st.integers(0, 1), move=st.sampled_from(MOVES))
    def act(self, index, move):
        getattr(self, move[0])(index, *move[1:])

    def claim(self, index, seconds, then):
        task = self.tasks[index]
        claimed = succeeds(self.work.task_claims.claim, self.agent, task.id, lease_seconds=seconds)
        assert bool(claimed) == task.runnable
        if claimed:
            assert not succeeds(self.work.task_claims.complete, self.agent, task.id, task.token)
            task.status, task.token, task.until, task.ended = "CLAIMED", claimed.token, self.world.now + seconds, ""
        if then:
            self.end(index, then)

    def end(self, index, how):
        task = self.tasks[index]
        done = succeeds(getattr(self.work.task_claims, how), self.agent, task.id, task.token)
        assert bool(done) == (task.status == "CLAIMED" or task.ended == how)
        if task.status == "CLAIMED":
            completed = "AWAITING_REVIEW" if task.mode == "REVIEW" else "COMPLETED"
            task.status, task.ended = {"complete": completed, "fail": "FAILED", "release": "READY"}[how], how
            task.decision = "" if how == "complete" else task.decision

    def wait(self, _, seconds):
        self.world.now += seconds
        for task in self.tasks:
            if task.status == "CLAIMED" and task.until <= self.world.now:
                task.status = "READY"

    def review(self, index, verdict):
        task = self.tasks[index]
        options = {"decision": "accept" if verdict == "COMPLETED" else "reject", "rework": verdict == "READY"}
        done = succeeds(self.world.review, OWNER, task.id, **options)
        assert bool(done) == (task.status == "AWAITING_REVIEW" or task.decision == verdict)
        if task.status == "AWAITING_REVIEW":
            task.status = task.decision = verdict
            task.approved = task.approved and verdict == "COMPLETED"

    def approve(self, index):
        task = self.tasks[index]
        assert not succeeds(self.world.approve, self.agent, task.id)
        task.approved = task.approved or task.status in NOT_BEGUN
        assert bool(succeeds(self.world.approve, OWNER, task.id)) == task.approved
        if task.status == "AWAITING_APPROVAL":
            task.offer()

    def reject(self, index):
        task = self.tasks[index]
        if task.status == "AWAITING_APPROVAL":
            task.status, task.decision = "REJECTED", "refused"
        assert bool(succeeds(self.world.reject, OWNER, task.id)) == (task.decision == "refused")

    def set_status(self, index, status, by_owner):
        task = self.tasks[index]
        refused = {
            "AWAITING_APPROVAL": status == "READY",
            "AWAITING_REVIEW": not by_owner or status != "CANCELLED",
            **dict.fromkeys(["COMPLETED", "REJECTED"], not by_owner or status == "CANCELLED"),
        }.get(task.status, task.stopped and not by_owner and status != task.status)
        done = succeeds(self.world.update, OWNER if by_owner else self.agent, task.id, Status(status))
        assert bool(done) != refused
        if refused:
            return
        if task.status in ("COMPLETED", "REJECTED", "FAILED", "CANCELLED") and status != "CANCELLED":
            task.approved, task.decision = False, ""
        task.stopped = status != "READY" and (by_owner or task.stopped)
        task.decision = "" if task.stopped else task.decision
        task.status = status
        if status == "READY":
            task.offer()

    @invariant()
    def the_board_agrees(self):
        listed = self.work.query.scanned(OWNER, TaskFilter(self.space), 10)
        found = {task.id: (task.status, task.is_runnable) for task in listed}
        assert found == {task.id: (task.status, task.runnable) for task in self.tasks}
        self.reached.update(task.status for task in self.tasks)


@pytest.mark.slow
def test_tasks_move_as_the_model_does(world):
    reached = set()
    limits = settings(max_examples=25, stateful_step_count=30, suppress_health_check=[HealthCheck.too_slow])
    run_state_machine_as_test(lambda: Lifecycle(world, reached), settings=limits)
    assert reached == set(Status)
