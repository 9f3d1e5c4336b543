"""Turns the end of a job into its task's next state: completed, failed, or back in the queue. Everything here blocks.

No word of a worker reaches the database without passing the secret guard. What is withheld or cut is saved whole in a
file that only this user can read.
"""

from collections.abc import Callable, Container
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from sidecar.api.actors import Actor, Kind
from sidecar.api.dispatch import JobRecord, JobStatus
from sidecar.api.task_values import Status
from sidecar.claims.leases import InvalidClaim
from sidecar.claims.text_limits import LONGEST_NOTE, LONGEST_TEXT, checked_refs, checked_text
from sidecar.config.settings import DispatcherSettings
from sidecar.dispatch.agents import Agents, acting_as
from sidecar.dispatch.jobs import JobRecords
from sidecar.errors import Conflict, Forbidden, InvalidRequest, NotFound, Unauthorized
from sidecar.files import replace_file
from sidecar.store.state.database import StateUnavailable
from sidecar.system.private_folders import make_private_folder
from sidecar.system.process_tree import end_survivors
from sidecar.tasks.query import TaskFilter
from sidecar.tasks.service import Work
from sidecar.tasks.transitions import Move

CLAIM_IS_LOST = (InvalidClaim, Forbidden, Unauthorized, NotFound)

# Looks at claims, and frees those that their agent no longer can. No worker is ever given it.
_DISPATCHER = Actor("owner", Kind.OWNER, "dispatcher")
_FAILURES = (JobStatus.FAILED, JobStatus.TIMED_OUT, JobStatus.CRASHED)
_LONGEST_WAIT_SECONDS = 3600
_LONGEST_WORKERS_NOTE = 1500
_ROOM_FOR_A_PREAMBLE = 100
_MOST_CLAIMS = 10_000


@dataclass(frozen=True)
class JobOutcome:
    """How a job ended. `text` is the result or the reason; after a failure that `is_final`, no attempt follows."""

    status: JobStatus
    text: str
    refs: tuple[str, ...] = ()
    is_final: bool = False


class OutcomeRecorder:
    def __init__(
        self, work: Work, agents: Agents, jobs: JobRecords, folder: Path, settings: Callable[[], DispatcherSettings]
    ) -> None:
        self._work = work
        self._agents = agents
        self._jobs = jobs
        self._folder = folder
        self._settings = settings

    def holders(self, agent: str) -> set[str]:
        """The ids of the agent's jobs that hold their claims. It writes nothing."""
        claimed = self._work.query.scanned(
            _DISPATCHER, TaskFilter(statuses=[Status.CLAIMED], holder=agent), _MOST_CLAIMS
        )
        return {task.lease.holder_id for task in claimed if task.lease}

    def noted(self, job: JobRecord, note: str) -> JobRecord:
        note = self._fit(f"{job.job_id}.note", note, _LONGEST_WORKERS_NOTE)
        with suppress(StateUnavailable):  # The job's end writes it too.
            self._jobs.amend(job.job_id, note=note)
        return replace(job, note=note)

    def record(self, job: JobRecord, token: str, outcome: JobOutcome) -> None:
        if outcome.status is JobStatus.SUCCEEDED:
            outcome = self._guarded(job, outcome)
        if outcome.status is JobStatus.SUCCEEDED or (outcome.status in _FAILURES and not outcome.is_final):
            self._agents.count(job.agent, failed=outcome.status in _FAILURES, limit=self._settings().breaker_failures)
        try:
            if outcome.status is JobStatus.SUCCEEDED:
                self._complete(job, token, outcome)
            else:
                self._give_up(job, token, outcome)
        except CLAIM_IS_LOST:
            self._record_lost(job, outcome)

    def recover(self, running: Container[str]) -> None:
        """Records the end of every job that is down as running but is not, and ends any process that it left."""
        for job, started in self._jobs.unfinished():
            if job.job_id in running:
                continue
            if job.pid is not None and started is not None:
                end_survivors(job.pid, started, job.job_id)
            # A job that ended just now left `running` after the list was read.
            if self._jobs.listed(1, id=job.job_id, status=JobStatus.RUNNING):
                self._record_crashed(job)

    def _guarded(self, job: JobRecord, outcome: JobOutcome) -> JobOutcome:
        """A result with a secret in it fails for good, since the same work would print it again."""
        try:
            checked_text(outcome.text, "result", len(outcome.text))
            checked_refs(outcome.refs)
        except InvalidRequest as error:
            where = self._save(job.job_id, "\n".join([outcome.text, *outcome.refs]))
            return JobOutcome(JobStatus.FAILED, f"The result was refused: {error} {where}", is_final=True)
        return outcome

    def _complete(self, job: JobRecord, token: str, outcome: JobOutcome) -> None:
        result = _joined(self._fit(job.job_id, outcome.text, LONGEST_TEXT - len(job.note) - 2), job.note)
        task = self._work.task_claims.complete(
            acting_as(job.agent, job.job_id), job.task_id, token, result, outcome.refs
        )
        self._jobs.end(job, JobStatus.SUCCEEDED, f"The task became {task.status}.", 1, None)

    def _give_up(self, job: JobRecord, token: str, outcome: JobOutcome) -> None:
        actor = acting_as(job.agent, job.job_id)
        detail = self._detail(job, outcome)
        reason = _joined(detail, job.note)
        attempts = self._settings().attempts
        if outcome.status not in _FAILURES:
            self._work.task_claims.release(actor, job.task_id, token, reason)
            self._jobs.end(job, outcome.status, detail, job.attempt, None)
        elif outcome.is_final or job.attempt >= attempts:
            self._work.task_claims.fail(actor, job.task_id, token, reason)
            self._jobs.end(job, outcome.status, detail, 1, None)
        else:
            self._work.task_claims.release(actor, job.task_id, token, f"Attempt {job.attempt} of {attempts}: {reason}")
            wait = min(self._settings().backoff_seconds * 2 ** (job.attempt - 1), _LONGEST_WAIT_SECONDS)
            self._jobs.end(job, outcome.status, detail, job.attempt + 1, wait)

    def _record_lost(self, job: JobRecord, outcome: JobOutcome) -> None:
        """The wait gives whoever took the claim away time to do what they meant to."""
        detail = self._detail(job, outcome)
        if outcome.status is JobStatus.SUCCEEDED:
            detail = f"The claim ended before the result was in. {self._save(job.job_id, outcome.text)}"
        self._free(job, "Its agent may no longer work on it.")
        self._jobs.end(job, JobStatus.STOPPED, detail, job.attempt, self._settings().backoff_seconds)

    def _record_crashed(self, job: JobRecord) -> None:
        """It counts as an attempt, or a task that brings the daemon down would do so for ever."""
        task, _ = self._work.query.get(_DISPATCHER, job.task_id)
        ending = task.lease.ended_as if task.lease and task.lease.holder_id == job.job_id else None
        if ending in (Move.COMPLETE, Move.FAIL):
            status = JobStatus.SUCCEEDED if ending == Move.COMPLETE else JobStatus.FAILED
            self._jobs.end(job, status, task.reason or "The task was completed.", 1, None)
            return
        detail = "The daemon died while the job ran."
        reason = _joined(detail, job.note)
        self._free(job, reason)
        is_last = job.attempt >= self._settings().attempts
        if is_last:
            with suppress(*CLAIM_IS_LOST, Conflict):
                actor = acting_as(job.agent, job.job_id)
                self._work.task_claims.fail(actor, task.id, self._work.task_claims.claim(actor, task.id).token, reason)
        self._jobs.end(job, JobStatus.CRASHED, detail, 1 if is_last else job.attempt + 1, None)

    def _free(self, job: JobRecord, note: str) -> None:
        if job.job_id in self.holders(job.agent):
            with suppress(Conflict):
                self._work.task_claims.force_release(_DISPATCHER, job.task_id, note)

    def _detail(self, job: JobRecord, outcome: JobOutcome) -> str:
        return self._fit(job.job_id, outcome.text, LONGEST_NOTE - len(job.note) - _ROOM_FOR_A_PREAMBLE)

    def _fit(self, name: str, text: str, longest: int) -> str:
        try:
            text = checked_text(text, "output", len(text))
        except InvalidRequest as error:
            return f"Its words are withheld: {error} {self._save(name, text)}"
        if len(text) <= longest:
            return text
        notice = f"\n\n[Cut here, of {len(text):,} characters. {self._save(name, text)}]"
        return text[: longest - len(notice)] + notice

    def _save(self, name: str, text: str) -> str:
        path = self._folder / f"{name}.txt"
        try:
            make_private_folder(self._folder, exist_ok=True)
            replace_file(path, text.encode(errors="replace"), mode=0o600)
        except OSError as error:
            return f"The whole text could not be saved ({error.strerror})."
        return f"The whole text is in {path}."


def _joined(text: str, note: str) -> str:
    return f"{text}\n\n{note}" if note else text
