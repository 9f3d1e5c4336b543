"""The `admin` toolset: the dispatcher, its agents and their jobs. It can neither add an agent nor set a command."""

from collections.abc import Iterator
from typing import Any

from pydantic import Field

from sidecar.dispatch.service import Dispatch, Overview
from sidecar.dispatch.values import JobStatus
from sidecar.mcp.knowledge_answers import as_json, list_page
from sidecar.mcp.legacy import Arguments, Call, Tool


class Nothing(Arguments):
    pass


class OneAgent(Arguments):
    agent_name: str


class ListJobs(Arguments):
    task_id: str | None = None
    status: str | None = Field(None, description=", ".join(JobStatus))
    limit: int = Field(50, ge=1, le=1000)
    cursor: str | None = None


class OneJob(Arguments):
    job_id: str


def admin_tools(dispatch: Dispatch) -> Iterator[Tool[Any]]:
    yield from _agent_tools(dispatch)
    yield from _job_tools(dispatch)
    yield from _switch_tools(dispatch)


def _agent_tools(dispatch: Dispatch) -> Iterator[Tool[Any]]:
    async def list_agents(call: Call, _: Nothing) -> str:
        return _answer(await dispatch.overview(call.caller.actor))

    async def get_status(call: Call, given: OneAgent) -> str:
        return as_json(vars(await dispatch.agent(call.caller.actor, given.agent_name)))

    async def enable(call: Call, given: OneAgent) -> str:
        return as_json(vars(await dispatch.change(call.caller.actor, given.agent_name, enabled=True)))

    async def disable(call: Call, given: OneAgent) -> str:
        return as_json(vars(await dispatch.change(call.caller.actor, given.agent_name, enabled=False)))

    listing = "Lists the dispatcher's agents, and says whether it is paused."
    yield Tool("list_agents", "admin", listing, Nothing, list_agents, read_only=True)
    status = "Gives an agent's state, its running tasks, and what keeps it from working."
    yield Tool("get_agent_status", "admin", status, OneAgent, get_status, read_only=True)
    yield Tool("enable_agent", "admin", "Lets an agent take tasks.", OneAgent, enable)
    yield Tool("disable_agent", "admin", "Gives an agent no more tasks. Its running jobs finish.", OneAgent, disable)


def _job_tools(dispatch: Dispatch) -> Iterator[Tool[Any]]:
    async def list_jobs(call: Call, given: ListJobs) -> str:
        jobs = await dispatch.jobs(call.caller.actor, given.limit, given.task_id, given.status)
        return list_page("jobs", jobs, given.cursor)

    async def get_job(call: Call, given: OneJob) -> str:
        return as_json(vars(await dispatch.job(call.caller.actor, given.job_id)))

    listing = "Lists the dispatcher's attempts at tasks, newest first."
    yield Tool("list_execution_jobs", "admin", listing, ListJobs, list_jobs, read_only=True)
    yield Tool("get_execution_job", "admin", "Gives one attempt, and how it ended.", OneJob, get_job, read_only=True)


def _switch_tools(dispatch: Dispatch) -> Iterator[Tool[Any]]:
    async def pause(call: Call, _: Nothing) -> str:
        return _answer(await dispatch.pause(call.caller.actor))

    async def resume(call: Call, _: Nothing) -> str:
        return _answer(await dispatch.resume(call.caller.actor))

    yield Tool("pause_dispatcher", "admin", "Starts no more jobs. Running ones finish.", Nothing, pause)
    yield Tool("resume_dispatcher", "admin", "Hands tasks to agents again, and resets their breakers.", Nothing, resume)


def _answer(overview: Overview) -> str:
    return as_json({"paused": overview.paused, "agents": [vars(agent) for agent in overview.agents]})
