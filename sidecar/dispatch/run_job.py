"""One job from its claim to its end. The work has stopped before its claim is given up.

The claim follows the job as another would its proxy, so it outlasts a machine that sleeps through some heartbeats.
"""

import asyncio
import logging
import secrets
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from sidecar.api.dispatch import Agent, JobRecord, JobStatus
from sidecar.api.task_values import Claimed, Task
from sidecar.config.settings import DispatcherSettings
from sidecar.dispatch.agents import Agents, acting_as
from sidecar.dispatch.jobs import JobRecords
from sidecar.dispatch.match import Matcher
from sidecar.dispatch.outcome import CLAIM_IS_LOST, JobOutcome, OutcomeRecorder
from sidecar.dispatch.workers.plugins import Workers
from sidecar.errors import Conflict, SidecarError
from sidecar.executors import Executor
from sidecar.store.state.database import StateUnavailable
from sidecar.system.process_tree import start_time
from sidecar.tasks.service import Work
from sidecar.work.dispatch.worker import Job, Result, TaskUnfit, Worker, WorkerUnavailable

_log = logging.getLogger(__name__)

CLAIM_ENDED = "The claim ended, so the work was stopped."

_STOPPING_SECONDS = 20
_OBSTACLE_SECONDS = 30
_OUTAGE_LOOK_SECONDS = 0.5


@dataclass(frozen=True)
class JobServices:
    """What the dispatcher's loops and jobs share."""

    work: Work
    agents: Agents
    jobs: JobRecords
    matcher: Matcher
    outcomes: OutcomeRecorder
    workers: Workers
    settings: Callable[[], DispatcherSettings]


async def obstacle_for(agent: Agent, workers: Workers) -> str | None:
    try:
        worker = await workers.named(agent.worker)
        async with asyncio.timeout(_OBSTACLE_SECONDS):
            return await worker.obstacle(acting_as(agent.name))
    except TimeoutError:
        return f"The worker `{agent.worker}` did not say whether it is ready; check what it depends on."
    except SidecarError as error:
        return str(error)
    except Exception as error:
        _log.exception("Unexpected failure in the worker %s", agent.worker)
        return f"The worker `{agent.worker}` failed ({error!r}); `sidecar logs` has the details."


class JobRun:
    """One attempt at a task. Call `claim`, and if that succeeds, `finish`."""

    _record: JobRecord
    _claimed: Claimed

    def __init__(self, services: JobServices, agent: Agent, worker: Worker, task: Task) -> None:
        self.id = f"j-{secrets.token_hex(6)}"
        self.agent = agent
        self.task = task
        self.has_claim = False
        self._services = services
        self._worker = worker
        self._actor = acting_as(agent.name, self.id)
        self._stopping: asyncio.Future[str] = asyncio.get_running_loop().create_future()

    def stop(self, reason: str) -> None:
        if not self._stopping.done():
            self._stopping.set_result(reason)

    async def claim(self) -> bool:
        self.has_claim = await Executor.DISPATCH.run(self._claim)
        return self.has_claim

    async def finish(self) -> JobOutcome:
        outcome = await self._outcome()
        is_failure = outcome.status in (JobStatus.FAILED, JobStatus.TIMED_OUT) and not outcome.is_final
        if is_failure and (obstacle := await obstacle_for(self.agent, self._services.workers)):
            outcome = JobOutcome(JobStatus.DEFERRED, obstacle)
        # Finished work is not thrown away because a shared database is out of reach for a while.
        while not (self._services.work.state.is_current or self._stopping.done()):
            await asyncio.wait([self._stopping], timeout=_OUTAGE_LOOK_SECONDS)
        await Executor.DISPATCH.run(self._services.outcomes.record, self._record, self._claimed.token, outcome)
        _log.info("Job %s of %s on %s: %s", self.id, self.agent.name, self.task.id, outcome.status)
        return outcome

    def _claim(self) -> bool:
        services = self._services
        record = services.jobs.begin(self.id, self.agent.name, self.task)
        if record is None:
            return False
        with suppress(Conflict, *CLAIM_IS_LOST):
            claimed = services.work.task_claims.claim(self._actor, self.task.id)
            # The task may have been changed since it was chosen; only what was claimed counts.
            if not services.matcher.refusal(self.agent, self._worker, claimed.task):
                self._record, self._claimed = record, claimed
                return True
            services.work.task_claims.release(self._actor, self.task.id, claimed.token, "It changed as it was claimed.")
        services.jobs.withdraw(self.id)
        return False

    async def _outcome(self) -> JobOutcome:
        limit = self.agent.timeout_seconds or self._services.settings().timeout_seconds
        working = asyncio.create_task(self._work())
        beating = asyncio.create_task(self._beat())
        try:
            endings: list[asyncio.Future[Any]] = [working, self._stopping]
            await asyncio.wait(endings, timeout=limit, return_when=asyncio.FIRST_COMPLETED)
            is_done = working.done()
            working.cancel()
            await asyncio.wait([working], timeout=_STOPPING_SECONDS)
        finally:
            beating.cancel()
        if is_done:
            return (
                JobOutcome(JobStatus.FAILED, "The worker cancelled itself.")
                if working.cancelled()
                else working.result()
            )
        if self._stopping.done():
            return JobOutcome(JobStatus.STOPPED, self._stopping.result())
        advice = f"`sidecar agent set {self.agent.name} --timeout` allows more"
        return JobOutcome(JobStatus.TIMED_OUT, f"The job was stopped after {limit:g} s; {advice}.")

    async def _work(self) -> JobOutcome:
        task, sent_back = self._claimed.task, self._services.work.handovers.answer_sent_back
        try:
            last = await Executor.DISPATCH.run(lambda: sent_back(self._actor, task, only_own=self._worker.owner_only))
            job = Job(self.id, self._record.attempt, self._actor, task, self._leave_note, self._track, last)
            result = await self._worker.run(job)
            if not isinstance(result, Result):
                raise TypeError(f"run gave {type(result).__name__}, not a Result")
            return JobOutcome(JobStatus.SUCCEEDED, str(result.text), tuple(map(str, result.refs)))
        except (WorkerUnavailable, StateUnavailable) as error:
            return JobOutcome(JobStatus.DEFERRED, str(error))
        except SidecarError as error:
            return JobOutcome(JobStatus.FAILED, str(error), is_final=isinstance(error, TaskUnfit))
        except OSError as error:
            return JobOutcome(
                JobStatus.FAILED, f"The system refused ({error}); check the permissions and the free space."
            )
        except (Exception, SystemExit) as error:
            _log.exception("Unexpected failure in the worker %s", self.agent.worker)
            return JobOutcome(JobStatus.FAILED, f"The worker failed ({error!r}); `sidecar logs` has the details.")

    async def _beat(self) -> None:
        """While the database cannot be written, the work goes on for as long as the lease lasts."""
        services = self._services
        lease = self._claimed.lease
        renew = services.work.task_claims.renew
        while services.work.now() < lease.lease_until:
            await asyncio.sleep(services.settings().heartbeat_seconds)
            try:
                lease = await Executor.DISPATCH.run(renew, self._actor, self.task.id, self._claimed.token)
                await Executor.DISPATCH.run(services.jobs.amend, self.id)
            except StateUnavailable:
                continue
            except CLAIM_IS_LOST:
                break
        self.stop(CLAIM_ENDED)

    async def _leave_note(self, note: str) -> None:
        self._record = await Executor.DISPATCH.run(self._services.outcomes.noted, self._record, note)

    async def _track(self, pid: int) -> None:
        await Executor.DISPATCH.run(
            lambda: self._services.jobs.amend(self.id, pid=pid, process_started=start_time(pid))
        )
