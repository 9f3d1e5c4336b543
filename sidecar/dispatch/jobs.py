"""The record of jobs. A job is written down before its task is claimed, so a crash leaves no claim unaccounted for."""

from typing import Any

from sqlalchemy import ColumnElement, Row, delete, func, insert, or_, select, update

from sidecar.api.dispatch import JobRecord, JobStatus
from sidecar.api.task_values import Task
from sidecar.audit.write import Audit, Event, moment
from sidecar.claims.leases import GRACE_SECONDS
from sidecar.claims.transaction import TOPIC
from sidecar.dispatch.agents import acting_as, may_start
from sidecar.store.state.database import State
from sidecar.store.state.tables import jobs

_IS_RUNNING = jobs.c.status == JobStatus.RUNNING


def holds_its_task_back(site: str, now: float) -> ColumnElement[bool]:
    """Only its own daemon can settle a job, so a teammate's that has gone silent stands in nobody's way."""
    is_alive = (jobs.c.site == site) | (jobs.c.heartbeat_at > now - GRACE_SECONDS)
    return or_(_IS_RUNNING & is_alive, jobs.c.retry_at > now)


class JobRecords:
    """The table of jobs. Everything here blocks, and checks no permission."""

    def __init__(self, state: State, audit: Audit) -> None:
        self._state = state
        self._audit = audit
        self._site = state.member.site

    def begin(self, job_id: str, agent: str, task: Task) -> JobRecord | None:
        """None if the agent may no longer start a job, or another has the task."""
        of_task = jobs.c.task == task.id
        with self._state.writing() as connection:
            now = self._state.now()
            holding = select(jobs.c.id).where(of_task, holds_its_task_back(self._site, now))
            if connection.scalar(holding.limit(1)) or not may_start(connection, agent):
                return None
            latest = select(jobs.c.next_attempt).where(of_task).order_by(jobs.c.number.desc()).limit(1)
            attempt = connection.scalar(latest) or 1
            job = {"id": job_id, "task": task.id, "space": task.space, "agent": agent, "status": JobStatus.RUNNING}
            job_begins = {"attempt": attempt, "next_attempt": attempt, "started_at": now, "heartbeat_at": now}
            connection.execute(insert(jobs), {**job, **job_begins, "site": self._site, "note": "", "detail": ""})
            return _record(connection.execute(select(jobs).where(jobs.c.id == job_id)).one())

    def withdraw(self, job_id: str) -> None:
        """For a job that never got its claim."""
        with self._state.writing() as connection:
            connection.execute(delete(jobs).where(jobs.c.id == job_id))
            self._state.tell(TOPIC)

    def amend(self, job_id: str, **columns: object) -> None:
        """Every word from a job counts as a heartbeat."""
        with self._state.writing(durable=False) as connection:
            connection.execute(update(jobs).where(jobs.c.id == job_id), {"heartbeat_at": self._state.now(), **columns})

    def end(self, job: JobRecord, status: JobStatus, detail: str, next_attempt: int, wait: float | None) -> None:
        """`wait` is the time until the task may be tried again."""
        with self._state.writing() as connection:
            now = self._state.now()
            ending = {"status": status, "detail": detail, "note": job.note, "next_attempt": next_attempt}
            moments = {"ended_at": now, "retry_at": now + wait if wait else None}
            connection.execute(update(jobs).where(jobs.c.id == job.job_id), {**ending, **moments})
            details = {"job": job.job_id, "attempt": job.attempt, "status": status}
            actor = acting_as(job.agent, job.job_id)
            self._audit.record(connection, Event(actor, "job.end", job.task_id, job.space, details))
            self._state.tell(TOPIC)

    def listed(self, limit: int, **wanted: str | None) -> list[JobRecord]:
        """Newest first. `wanted` has values for the columns `id`, `task`, `agent` and `status`."""
        conditions = [jobs.c[column] == value for column, value in wanted.items() if value is not None]
        with self._state.reading() as connection:
            rows = connection.execute(select(jobs).where(*conditions).order_by(jobs.c.number.desc()).limit(limit))
            return [_record(row) for row in rows]

    def unfinished(self) -> list[tuple[JobRecord, float | None]]:
        """Each job of this daemon that is down as running, with the start time of its process."""
        with self._state.reading() as connection:
            rows = connection.execute(select(jobs).where(_IS_RUNNING, jobs.c.site == self._site))
            return [(_record(row), row.process_started) for row in rows]

    def next_retry(self, after: float) -> float | None:
        """When a job next stops holding its task back."""
        silent_at = jobs.c.heartbeat_at + GRACE_SECONDS
        moments = (
            select(func.min(jobs.c.retry_at)).where(jobs.c.retry_at > after),
            select(func.min(silent_at)).where(_IS_RUNNING, jobs.c.site != self._site, silent_at > after),
        )
        with self._state.reading() as connection:
            return min(filter(None, [connection.scalar(each) for each in moments]), default=None)


def _record(row: Row[Any]) -> JobRecord:
    started, heartbeat = moment(row.started_at), moment(row.heartbeat_at)
    ended, retry = (moment(each) if each is not None else None for each in (row.ended_at, row.retry_at))
    job = (row.id, row.task, row.space, row.agent, JobStatus(row.status), row.attempt)
    return JobRecord(*job, started, heartbeat, ended, retry, row.pid, row.note, row.detail)
