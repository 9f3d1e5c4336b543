"""The dispatcher of one repository: the one door for the `admin` tools and the CLI. Every call needs an ADMIN."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sidecar.access.administration import Administration
from sidecar.api.actors import Actor
from sidecar.api.task_values import Status, Task
from sidecar.audit.write import Audit
from sidecar.claims.text_limits import task_id_in
from sidecar.config.settings import DispatcherSettings
from sidecar.dispatch.agents import Agents, agent_version
from sidecar.dispatch.dispatcher import Dispatcher
from sidecar.dispatch.jobs import JobRecords
from sidecar.dispatch.match import Matcher
from sidecar.dispatch.outcome import OutcomeRecorder
from sidecar.dispatch.run_job import JobServices, obstacle_for
from sidecar.dispatch.values import Agent, JobRecord, JobStatus
from sidecar.dispatch.workers.plugins import Workers
from sidecar.errors import InvalidRequest, NotFound
from sidecar.executors import Executor
from sidecar.store.state.database import State, StateUnavailable
from sidecar.tasks.service import Work
from sidecar.text import clip, one_line
from sidecar.work.dispatch.worker import Services, WorkerUnavailable

_PAUSED = "The dispatcher is paused; run `sidecar agent resume`."


@dataclass(frozen=True)
class AgentStatus:
    """`state` is idle, working, disabled, tripped or unavailable; `problem` explains the last two."""

    name: str
    worker: str
    state: str
    enabled: bool
    capabilities: tuple[str, ...]
    concurrency: int
    timeout_seconds: float
    failures: int
    running_tasks: tuple[str, ...]
    problem: str | None
    version: str


@dataclass(frozen=True)
class Overview:
    paused: bool
    agents: list[AgentStatus]
    version: str


@dataclass(frozen=True)
class Explanation:
    """`holds` keep the task from every agent. `agents` has each one's own reason, or None if it would take the task."""

    task_id: str
    holds: list[str]
    agents: dict[str, str | None]


class Dispatch:
    """Make it on the event loop."""

    def __init__(
        self, services: Services, work: Work, state: State, audit: Audit, administration: Administration
    ) -> None:
        self._services = services
        self._workers = Workers(services)
        self.roster = Agents(state, audit, services.access, administration)
        journal = JobRecords(state, audit)
        settler = OutcomeRecorder(work, self.roster, journal, services.location.state / "job-output", self._settings)
        self._books = JobServices(work, self.roster, journal, Matcher(state, services.access), settler, self._settings)
        self.dispatcher = Dispatcher(self._books, self._workers)
        for signal in (work.changed, self.roster.changed, services.access.registry.changed):
            signal.subscribe(self.dispatcher.nudge)

    async def overview(self, actor: Actor) -> Overview:
        self._require(actor, "agent.list")
        version, paused = self.roster.version, self.roster.paused
        return Overview(paused, await asyncio.gather(*map(self._status, self.roster.agents.values())), version)

    async def agent(self, actor: Actor, name: str) -> AgentStatus:
        self._require(actor, "agent.show")
        return await self._status(self.roster.named(name))

    async def add(self, actor: Actor, name: str, worker: str | None = None, **options: Any) -> AgentStatus:
        """With no `worker`, it is the one of the same name, or `command` if the settings have a command by the name."""
        self._require(actor, "agent.add")
        agent = Agent(name, await self._working(worker or await self._worker_for(name)), **options)
        return await self._status(await Executor.DISPATCH.run(self.roster.add, actor, agent))

    async def change(self, actor: Actor, name: str, seen: str | None = None, **changes: Any) -> AgentStatus:
        """A job that is running goes on, even if its agent is disabled."""
        self._require(actor, "agent.change")
        if "worker" in changes:
            await self._working(changes["worker"])
        return await self._status(await Executor.DISPATCH.run(self.roster.change, actor, name, seen, **changes))

    async def remove(self, actor: Actor, name: str, seen: str | None = None) -> Agent:
        agent = await Executor.DISPATCH.run(self.roster.remove, actor, name, seen)
        if shift := self.dispatcher.shifts.get(agent.name.casefold()):
            await shift.stop_jobs("Its agent was removed.")
        return agent

    async def pause(self, actor: Actor, *, now: bool = False) -> Overview:
        """Running jobs go on, unless it is `now`: then they stop, and their tasks go back to the queue."""
        await Executor.DISPATCH.run(self.roster.pause, actor)
        if now:
            await self.dispatcher.stop_jobs("The dispatcher was paused.")
        return await self.overview(actor)

    async def resume(self, actor: Actor, seen: str | None = None) -> Overview:
        await Executor.DISPATCH.run(self.roster.resume, actor, seen)
        for shift in self.dispatcher.shifts.values():
            shift.start_afresh()
        return await self.overview(actor)

    async def jobs(
        self,
        actor: Actor,
        limit: int,
        task_id: str | None = None,
        status: str | None = None,
        agent: str | None = None,
    ) -> list[JobRecord]:
        """Newest first."""
        self._require(actor, "job.list")
        status = status.strip().upper() if status else None
        if status not in (None, *JobStatus):
            raise InvalidRequest(f"That is not a status of jobs; choose from {', '.join(JobStatus)}.")
        directory = self._services.access.registry.current
        principal = agent and (directory.principal(agent) or directory.principal(directory.member.own_name(agent)))
        wanted = {"task": task_id and task_id_in(task_id), "agent": principal.name if principal else agent}
        return await Executor.DISPATCH.run(self._books.journal.listed, limit, status=status, **wanted)

    async def job(self, actor: Actor, job_id: str) -> JobRecord:
        self._require(actor, "job.show")
        job_id = clip(one_line(job_id), 100).lower()
        for job in await Executor.DISPATCH.run(self._books.journal.listed, 1, id=job_id):
            return job
        raise NotFound(f"There is no job `{job_id}`; list the jobs to see their ids.")

    async def explain(self, actor: Actor, task_id: str) -> Explanation:
        """Why a task is not being worked on."""
        self._require(actor, "agent.list")
        task, _ = await Executor.DISPATCH.run(self._books.work.query.get, actor, task_id)
        latest = await self.jobs(actor, 1, task.id)
        retry_at = latest[0].retry_at if latest else None
        is_backing_off = retry_at and datetime.fromisoformat(retry_at).timestamp() > self._books.work.now()
        holds = [
            self.roster.paused and _PAUSED,
            task.status is not Status.READY and f"The task is {task.status}, not READY.",
            task.waiting and f"It waits for {', '.join(task.waiting_for)}.",
            is_backing_off and f"Its next attempt is due at {retry_at}.",
        ]
        reasons = {agent.name: await self._reason(agent, task) for agent in self.roster.agents.values()}
        return Explanation(task.id, [hold for hold in holds if isinstance(hold, str)], reasons)

    def open(self) -> None:
        """Blocks."""
        with suppress(StateUnavailable):
            self.roster.open()

    def problems(self) -> list[str]:
        """What keeps an agent from tasks that wait for it. It asks no worker, so it never waits."""
        found = ((agent, self._known_problem(agent)) for agent in self.roster.agents.values() if agent.enabled)
        return [f"The agent `{agent.name}` takes no tasks. {problem}" for agent, problem in found if problem]

    def _settings(self) -> DispatcherSettings:
        return self._services.settings().dispatcher

    def _require(self, actor: Actor, action: str) -> None:
        self._services.access.directory(actor, action)

    async def _worker_for(self, name: str) -> str:
        names = await self._workers.names()
        if name.casefold() in map(str.casefold, self._settings().commands):
            return "command"
        if name not in names:
            raise InvalidRequest(f"Say how the agent works: give --worker, with one of {', '.join(names)}.")
        return name

    async def _working(self, worker: str) -> str:
        try:
            await self._workers.named(worker)
        except WorkerUnavailable as error:
            raise InvalidRequest(str(error)) from None
        return worker

    async def _status(self, agent: Agent) -> AgentStatus:
        problem = await self._problem(agent) if agent.enabled else None
        runs = self.dispatcher.runs.values()
        running = tuple(run.task.id for run in runs if run.agent.name == agent.name and run.has_claim)
        states = {"disabled": not agent.enabled, "tripped": agent.tripped, "working": running, "unavailable": problem}
        state = next((name for name, applies in states.items() if applies), "idle")
        timeout = agent.timeout_seconds or self._settings().timeout_seconds
        settings = (agent.enabled, agent.capabilities, agent.concurrency, timeout)
        health = (agent.failures, running, problem)
        return AgentStatus(agent.name, agent.worker, state, *settings, *health, agent_version(agent))

    def _known_problem(self, agent: Agent) -> str | None:
        if agent.tripped:
            return f"{agent.failures} jobs failed in a row; see `sidecar agent jobs`, then run `sidecar agent resume`."
        shift = self.dispatcher.shifts.get(agent.name.casefold())
        return shift.obstacle if shift else None

    async def _problem(self, agent: Agent) -> str | None:
        if agent.tripped:
            return self._known_problem(agent)
        if not self._books.matcher.spaces(agent.name):
            return f"It may claim and complete tasks in no space; see `sidecar principal show {agent.name}`."
        try:
            return await obstacle_for(agent, await self._workers.named(agent.worker)) or self._known_problem(agent)
        except WorkerUnavailable as error:
            return str(error)

    async def _reason(self, agent: Agent, task: Task) -> str | None:
        if not agent.enabled:
            return f"It is disabled; run `sidecar agent enable {agent.name}`."
        try:
            worker = await self._workers.named(agent.worker)
        except WorkerUnavailable as error:
            return str(error)
        return await Executor.DISPATCH.run(self._books.matcher.refusal, agent, worker, task) or await self._problem(
            agent
        )
