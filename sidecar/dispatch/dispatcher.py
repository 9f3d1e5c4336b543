"""Recovers from the last daemon, and runs a loop for each agent that keeps it supplied with tasks. It never polls.

Each agent has a loop of its own, so a worker that is slow or broken holds up no other.
"""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import suppress

from sidecar.api.dispatch import Agent, JobStatus
from sidecar.api.reports import DispatcherReport
from sidecar.api.task_values import Task
from sidecar.config.settings import DispatcherSettings
from sidecar.dispatch.agents import Agents
from sidecar.dispatch.jobs import JobRecords
from sidecar.dispatch.match import Matcher
from sidecar.dispatch.outcome import OutcomeRecorder
from sidecar.dispatch.run_job import CLAIM_ENDED, JobRun, JobServices, obstacle_for
from sidecar.dispatch.workers.plugins import Workers
from sidecar.executors import Executor
from sidecar.model.health import Backoff
from sidecar.signals import on_this_loop
from sidecar.store.state.database import StateUnavailable
from sidecar.tasks.service import Work
from sidecar.work.dispatch.processes import to_the_end
from sidecar.work.dispatch.worker import Services, Worker, WorkerUnavailable

_log = logging.getLogger(__name__)

# How often an obstacle is checked again, and the first rest after a job was deferred.
LOOK_AGAIN_SECONDS = 2.0
FIRST_REST_SECONDS = 1
_LONGEST_REST_SECONDS = 300
# A long queue of tasks that the agent refuses is searched for at most a tenth of the time.
REST_PER_SEARCH = 9


class AgentLoop:
    """One agent's loop. `runs` has all agents' jobs by id; `on_end` follows each, told whether it is on record."""

    def __init__(
        self, key: str, services: JobServices, runs: dict[str, JobRun], on_end: Callable[[bool], None]
    ) -> None:
        self._key = key
        self._services = services
        self._runs = runs
        self._on_end = on_end
        self._finishing: dict[JobRun, asyncio.Task[None]] = {}
        self._news = asyncio.Event()
        self._rest = Backoff(FIRST_REST_SECONDS, _LONGEST_REST_SECONDS, time.monotonic)
        self.obstacle: str | None = None

    def nudge(self) -> None:
        self._news.set()

    def start_afresh(self) -> None:
        self._rest.reset()
        self.nudge()

    async def stop_jobs(self, reason: str) -> None:
        for run in self._finishing:
            run.stop(reason)
        if self._finishing:
            await asyncio.wait(self._finishing.values())

    async def stop_jobs_without_claims(self) -> None:
        if runs := list(self._finishing):
            name = runs[0].agent.name
            holders = await Executor.DISPATCH.run(self._services.outcomes.holders, name)
            for run in runs:
                if run.id not in holders or run.task.space not in self._services.matcher.spaces(name):
                    run.stop(CLAIM_ENDED)

    async def run(self) -> None:
        try:
            while True:
                self._news.clear()
                wait = await self._fill_if_possible()
                with suppress(TimeoutError):
                    async with asyncio.timeout(wait):
                        await self._news.wait()
        finally:
            await self.stop_jobs("The daemon was stopped.")

    async def _fill_if_possible(self) -> float | None:
        try:
            return await self._fill()
        except WorkerUnavailable as error:
            self.obstacle = str(error)
            return None
        except StateUnavailable:
            return LOOK_AGAIN_SECONDS
        except Exception as error:
            _log.exception("Unexpected failure in the dispatcher")
            self.obstacle = f"The dispatcher failed ({error!r}); `sidecar logs` has the details."
            return None

    async def _fill(self) -> float | None:
        """Starts jobs until the agent is full or nothing fits, and says when to look again unasked."""
        services = self._services
        while agent := self._agent_with_room():
            if resting := self._rest.left():
                return resting
            worker = await services.workers.named(agent.worker)
            began = services.work.now()
            task, cost = await Executor.DISPATCH.run(self._search, agent, worker)
            if task is None:
                self.obstacle = None
                await asyncio.sleep(cost * REST_PER_SEARCH)
                due = await Executor.DISPATCH.run(services.jobs.next_retry, began)
                return None if due is None else max(0.0, due - services.work.now())
            self.obstacle = await obstacle_for(agent, services.workers)
            if self.obstacle:
                return LOOK_AGAIN_SECONDS
            await to_the_end(self._start(JobRun(services, agent, worker, task)))
        return None

    def _search(self, agent: Agent, worker: Worker) -> tuple[Task | None, float]:
        """The next task, and the processor time that finding it took."""
        began = time.thread_time()
        return self._services.matcher.next_for(agent, worker), time.thread_time() - began

    def _agent_with_room(self) -> Agent | None:
        agent = self._services.agents.by_key.get(self._key)
        if agent is None or self._services.agents.paused or not agent.enabled or agent.tripped:
            self.obstacle = None
            return None
        return agent if len(self._finishing) < agent.concurrency else None

    async def _start(self, run: JobRun) -> None:
        self._runs[run.id] = run
        self._services.work.leases.proxy_came(run.id)
        try:
            if await run.claim():
                self._finishing[run] = asyncio.create_task(self._finish(run))
        except Exception:
            self._on_end(False)
            raise
        finally:
            if not run.has_claim:
                self._forget(run)

    async def _finish(self, run: JobRun) -> None:
        is_recorded = False
        try:
            outcome = await run.finish()
            is_recorded = True
            if outcome.status is JobStatus.DEFERRED:
                self.obstacle = outcome.text
                self._rest.fail()
            else:
                self._rest.reset()
        except StateUnavailable as error:
            _log.warning("The end of the job %s could not be recorded: %s", run.id, error)
        except Exception:
            _log.exception("Unexpected failure in the job %s", run.id)
        finally:
            del self._finishing[run]
            self._forget(run)
            self._on_end(is_recorded)

    def _forget(self, run: JobRun) -> None:
        del self._runs[run.id]
        self._services.work.leases.proxy_went(run.id)


class Dispatcher:
    """Hands tasks to agents. Make it on the event loop; any thread may `nudge` it when something has changed.

    `loops` is keyed by the agent's case-folded name, and `runs` by job id.
    """

    def __init__(self, for_workers: Services, work: Work, agents: Agents, jobs: JobRecords) -> None:
        def settings() -> DispatcherSettings:
            return for_workers.settings().dispatcher

        matcher = Matcher(work.state, for_workers.access)
        outcomes = OutcomeRecorder(work, agents, jobs, for_workers.location.state / "job-output", settings)
        self.services = JobServices(work, agents, jobs, matcher, outcomes, Workers(for_workers), settings)
        self.loops: dict[str, AgentLoop] = {}
        self.runs: dict[str, JobRun] = {}
        self._must_recover = True
        self._news = asyncio.Event()
        self.nudge = on_this_loop(self._news.set)
        for signal in (work.changed, agents.changed, for_workers.access.registry.changed):
            signal.subscribe(self.nudge)

    def report(self) -> DispatcherReport:
        return DispatcherReport(self.services.agents.paused, len(self.services.agents.by_key), len(self.runs))

    def problems(self) -> list[str]:
        """What keeps an agent from tasks that wait for it. It asks no worker, so it never waits."""
        found = ((agent, self.known_problem(agent)) for agent in self.services.agents.by_key.values() if agent.enabled)
        return [f"The agent `{agent.name}` takes no tasks. {problem}" for agent, problem in found if problem]

    def known_problem(self, agent: Agent) -> str | None:
        if agent.tripped:
            return f"{agent.failures} jobs failed in a row; see `sidecar agent jobs`, then run `sidecar agent resume`."
        loop = self.loops.get(agent.name.casefold())
        return loop.obstacle if loop else None

    async def run(self) -> None:
        """When it is cancelled, the jobs are stopped and their tasks go back to the queue."""
        async with asyncio.TaskGroup() as group:
            while True:
                self._news.clear()
                try:
                    await self._review(group)
                except StateUnavailable:
                    await asyncio.sleep(LOOK_AGAIN_SECONDS)
                else:
                    await self._news.wait()

    async def stop_jobs(self, reason: str) -> None:
        for run in self.runs.values():  # Those that are still claiming too.
            run.stop(reason)
        await asyncio.gather(*(loop.stop_jobs(reason) for loop in self.loops.values()))

    async def _review(self, group: asyncio.TaskGroup) -> None:
        if self._must_recover:
            self._must_recover = False
            try:
                await Executor.DISPATCH.run(self.services.outcomes.recover, self.runs)
            except StateUnavailable:
                self._must_recover = True
                raise
        for key in self.services.agents.by_key.keys() - self.loops.keys():
            self.loops[key] = AgentLoop(key, self.services, self.runs, self._job_ended)
            group.create_task(self.loops[key].run())
        for loop in self.loops.values():
            await loop.stop_jobs_without_claims()
            loop.nudge()

    def _job_ended(self, is_recorded: bool) -> None:
        self._must_recover |= not is_recorded
        self._news.set()
