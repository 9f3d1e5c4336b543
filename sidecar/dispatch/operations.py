"""Carries out the operations of `api/dispatch.py`."""

import asyncio
from dataclasses import replace
from datetime import datetime

from sidecar.access.permissions import Access
from sidecar.api import dispatch as api
from sidecar.api.dispatch import Agent, AgentStatus, Explanation, JobRecord, JobStatus, Overview
from sidecar.api.operation import Call, handler
from sidecar.api.task_values import Status, Task
from sidecar.claims.text_limits import task_id_in
from sidecar.dispatch.agents import agent_version
from sidecar.dispatch.dispatcher import Dispatcher
from sidecar.dispatch.run_job import obstacle_for
from sidecar.errors import InvalidRequest, NotFound
from sidecar.executors import Executor
from sidecar.text import clip, one_line
from sidecar.work.dispatch.worker import WorkerUnavailable


class DispatchOperations:
    """Each that only reads asks for the `directory` first, which fails while the state is out of reach."""

    def __init__(self, dispatcher: Dispatcher, access: Access) -> None:
        self._dispatcher = dispatcher
        self._services = dispatcher.services
        self._agents = dispatcher.services.agents
        self._access = access

    @handler
    async def overview(self, call: Call, asked: api.ListAgents) -> Overview:
        self._access.directory(call.actor, "agent.list")
        version, paused = self._agents.version, self._agents.paused
        return Overview(paused, await asyncio.gather(*map(self._status, self._agents.by_key.values())), version)

    @handler
    async def show(self, call: Call, asked: api.ShowAgent) -> AgentStatus:
        self._access.directory(call.actor, "agent.show")
        return await self._status(self._agents.named(asked.agent_name))

    @handler
    async def add(self, call: Call, asked: api.AddAgent) -> AgentStatus:
        worker = asked.worker or await self._worker_for(asked.name)
        await self._check_loads(worker)
        agent = replace(Agent(asked.name, worker), **replace(asked, worker=None).options())
        return await self._status(await Executor.DISPATCH.run(self._agents.add, call.actor, agent))

    @handler
    async def change(self, call: Call, asked: api.ChangeAgent) -> AgentStatus:
        if asked.worker is not None:
            await self._check_loads(asked.worker)
        return await self._status(await Executor.DISPATCH.run(self._agents.change, call.actor, asked))

    @handler
    async def switch(self, call: Call, asked: api.SwitchAgent) -> AgentStatus:
        enabled = isinstance(asked, api.EnableAgent)
        return await self.change(call, api.ChangeAgent(name=asked.agent_name, enabled=enabled, seen=asked.seen))

    @handler
    async def remove(self, call: Call, asked: api.RemoveAgent) -> Agent:
        agent = await Executor.DISPATCH.run(self._agents.remove, call.actor, asked)
        if loop := self._dispatcher.loops.get(agent.name.casefold()):
            await loop.stop_jobs("Its agent was removed.")
        return agent

    @handler
    async def jobs(self, call: Call, asked: api.ListJobs) -> list[JobRecord]:
        directory = self._access.directory(call.actor, "job.list")
        status = asked.status.strip().upper() if asked.status else None
        if status not in (None, *JobStatus):
            raise InvalidRequest(f"That is not a status of jobs; choose from {', '.join(JobStatus)}.")
        agent, task_id = asked.agent, asked.task_id and task_id_in(asked.task_id)
        if agent and (principal := directory.principal(agent) or directory.principal(directory.member.own_name(agent))):
            agent = principal.name
        listed = self._services.jobs.listed
        return await Executor.DISPATCH.run(listed, asked.limit, status=status, task=task_id, agent=agent)

    @handler
    async def job(self, call: Call, asked: api.ShowJob) -> JobRecord:
        self._access.directory(call.actor, "job.show")
        job_id = clip(one_line(asked.job_id), 100).lower()
        for job in await Executor.DISPATCH.run(self._services.jobs.listed, 1, id=job_id):
            return job
        raise NotFound(f"There is no job `{job_id}`; list the jobs to see their ids.")

    @handler
    async def pause(self, call: Call, asked: api.PauseDispatcher) -> Overview:
        await Executor.DISPATCH.run(self._agents.pause, call.actor)
        if asked.now:
            await self._dispatcher.stop_jobs("The dispatcher was paused.")
        return await self.overview(call, api.ListAgents())

    @handler
    async def resume(self, call: Call, asked: api.ResumeDispatcher) -> Overview:
        await Executor.DISPATCH.run(self._agents.resume, call.actor, asked.seen)
        for loop in self._dispatcher.loops.values():
            loop.start_afresh()
        return await self.overview(call, api.ListAgents())

    @handler
    async def explain(self, call: Call, asked: api.ExplainTask) -> Explanation:
        work = self._services.work
        task, _ = await Executor.DISPATCH.run(work.query.get, call.actor, asked.task_id)
        latest = await self.jobs(call, api.ListJobs(limit=1, task_id=task.id))
        retry_at = latest[0].retry_at if latest else None
        is_backing_off = retry_at and datetime.fromisoformat(retry_at).timestamp() > work.now()
        holds = [
            self._agents.paused and "The dispatcher is paused; run `sidecar agent resume`.",
            task.status is not Status.READY and f"The task is {task.status}, not READY.",
            task.waiting and f"It waits for {', '.join(task.waiting_for)}.",
            is_backing_off and f"Its next attempt is due at {retry_at}.",
        ]
        reasons = {agent.name: await self._reason(agent, task) for agent in self._agents.by_key.values()}
        return Explanation(task.id, [hold for hold in holds if isinstance(hold, str)], reasons)

    async def _worker_for(self, name: str) -> str:
        names = await self._services.workers.names()
        if name.casefold() in map(str.casefold, self._services.settings().commands):
            return "command"
        if name not in names:
            raise InvalidRequest(f"Say how the agent works: give --worker, with one of {', '.join(names)}.")
        return name

    async def _check_loads(self, worker: str) -> None:
        try:
            await self._services.workers.named(worker)
        except WorkerUnavailable as error:
            raise InvalidRequest(str(error)) from None

    async def _status(self, agent: Agent) -> AgentStatus:
        problem = await self._problem(agent) if agent.enabled else None
        runs = self._dispatcher.runs.values()
        running = tuple(run.task.id for run in runs if run.agent.name == agent.name and run.has_claim)
        states = {"disabled": not agent.enabled, "tripped": agent.tripped, "working": running, "unavailable": problem}
        state = next((name for name, applies in states.items() if applies), "idle")
        timeout = agent.timeout_seconds or self._services.settings().timeout_seconds
        settings = (agent.enabled, agent.capabilities, agent.concurrency, timeout)
        health = (agent.failures, running, problem)
        return AgentStatus(agent.name, agent.worker, state, *settings, *health, agent_version(agent))

    async def _problem(self, agent: Agent) -> str | None:
        if agent.tripped:
            return self._dispatcher.known_problem(agent)
        if not self._services.matcher.spaces(agent.name):
            return f"It may claim and complete tasks in no space; see `sidecar principal show {agent.name}`."
        return await obstacle_for(agent, self._services.workers) or self._dispatcher.known_problem(agent)

    async def _reason(self, agent: Agent, task: Task) -> str | None:
        if not agent.enabled:
            return f"It is disabled; run `sidecar agent enable {agent.name}`."
        try:
            worker = await self._services.workers.named(agent.worker)
        except WorkerUnavailable as error:
            return str(error)
        refusal = await Executor.DISPATCH.run(self._services.matcher.refusal, agent, worker, task)
        return refusal or await self._problem(agent)
