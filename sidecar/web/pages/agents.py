"""The dispatcher, its agents and their jobs."""

from starlette.responses import Response

from sidecar.api import dispatch as api
from sidecar.api.actors import Permission
from sidecar.web.pages.page import action, page
from sidecar.web.pages.request import ROWS, PageRequest, list_page_of_window, offset_of
from sidecar.web.pages.urls import url

_RECENT_JOBS = 10
_OPTIONS = ("worker", "capabilities", "concurrency", "timeout")


async def _list(request: PageRequest) -> Response:
    overview = await request.run(api.ListAgents())
    return await request.render(
        "agents.html", overview=overview, jobs=await request.run(api.ListJobs(limit=_RECENT_JOBS))
    )


async def _agent(request: PageRequest) -> Response:
    agent = await request.run(api.ShowAgent(agent_name=request.line("name")))
    jobs = await request.run(api.ListJobs(limit=_RECENT_JOBS, agent=agent.name))
    return await request.render("agent.html", agent=agent, jobs=jobs)


async def _jobs(request: PageRequest) -> Response:
    task_id, status, agent = (request.line(name) or None for name in ("task", "status", "agent"))
    offset = offset_of(request)
    jobs = await request.run(api.ListJobs(limit=offset + ROWS + 1, task_id=task_id, status=status, agent=agent))
    list_page = list_page_of_window(request, jobs[offset:])
    return await request.render("jobs.html", list_page=list_page, statuses=list(api.JobStatus))


async def _job(request: PageRequest) -> Response:
    return await request.render("job.html", job=await request.run(api.ShowJob(job_id=request.part("id"))))


async def _pause(request: PageRequest) -> Response:
    now = bool(request.line("now"))
    await request.run(api.PauseDispatcher(now=now))
    jobs = "were stopped, and their tasks are queued again" if now else "will finish"
    return request.redirect(url("agents"), f"Paused. Jobs that were running {jobs}.")


async def _resume(request: PageRequest) -> Response:
    await request.run(api.ResumeDispatcher(seen=request.line("seen")))
    return request.redirect(url("agents"), "The dispatcher is on, and its breakers are reset.")


async def _add(request: PageRequest) -> Response:
    agent = await request.run(_options(api.AddAgent, request))
    return request.redirect(url("agents"), f"Added `{agent.name}`.")


async def _change(request: PageRequest) -> Response:
    agent = await request.run(_options(api.ChangeAgent, request))
    return request.redirect(url("agents/view", name=agent.name), "Saved.")


async def _switch(request: PageRequest) -> Response:
    switch = api.EnableAgent if request.line("enabled") else api.DisableAgent
    agent = await request.run(switch(agent_name=request.line("name"), seen=request.line("seen")))
    return request.back(url("agents"), f"`{agent.name}` is {'enabled' if agent.enabled else 'disabled'}.")


async def _remove(request: PageRequest) -> Response:
    agent = await request.run(api.RemoveAgent(name=request.line("name"), seen=request.line("seen")))
    return request.redirect(url("agents"), f"Removed `{agent.name}`. Its principal and its history stay.")


def _options(kind: type[api.AgentOptions], request: PageRequest) -> api.AgentOptions:
    """An empty worker or time-out stays as it is."""
    return kind(
        name=request.line("name"),
        worker=request.line("worker") or None,
        capabilities=request.items("capabilities"),
        concurrency=request.number("concurrency", 1),
        timeout_seconds=request.number("timeout", 0) or None,
        seen=request.line("seen"),
    )


AGENT_PAGES = (
    page("/agents", _list, Permission.ADMIN),
    page("/agents/view", _agent, Permission.ADMIN),
    page("/agents/jobs", _jobs, Permission.ADMIN),
    page("/agents/jobs/{id}", _job, Permission.ADMIN),
    action("/agents/pause", _pause, Permission.ADMIN),
    action("/agents/resume", _resume, Permission.ADMIN),
    action("/agents/add", _add, Permission.ADMIN, "name", *_OPTIONS),
    action("/agents/change", _change, Permission.ADMIN, *_OPTIONS),
    action("/agents/switch", _switch, Permission.ADMIN),
    action("/agents/remove", _remove, Permission.ADMIN),
)
