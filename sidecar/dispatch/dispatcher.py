"""Recovers from the last daemon, runs a loop for each agent, and passes every change on to them. It never polls."""

import asyncio

from sidecar.api.dispatch import Agent
from sidecar.api.reports import DispatcherReport
from sidecar.config.settings import DispatcherSettings
from sidecar.dispatch.agent_loop import LOOK_AGAIN_SECONDS, AgentLoop
from sidecar.dispatch.agents import Agents
from sidecar.dispatch.jobs import JobRecords
from sidecar.dispatch.match import Matcher
from sidecar.dispatch.outcome import OutcomeRecorder
from sidecar.dispatch.run_job import JobRun, JobServices
from sidecar.dispatch.workers.plugins import Workers
from sidecar.executors import Executor
from sidecar.signals import on_this_loop
from sidecar.store.state.database import StateUnavailable
from sidecar.tasks.service import Work
from sidecar.work.dispatch.worker import Services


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
