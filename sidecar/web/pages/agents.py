"""The dispatcher, its agents and their jobs."""

from typing import Any

from starlette.responses import Response

from sidecar.api.actors import Permission
from sidecar.dispatch.service import Dispatch
from sidecar.dispatch.values import JobStatus
from sidecar.web.pages.page import Page, action, page
from sidecar.web.pages.paging import ROWS, offset_of, sheet_of_window
from sidecar.web.pages.request import PageRequest
from sidecar.web.pages.urls import url

_RECENT_JOBS = 10


class AgentPages:
    def __init__(self, dispatch: Dispatch) -> None:
        self._dispatch = dispatch

    def pages(self) -> list[Page]:
        return [
            page("/agents", self._list, Permission.ADMIN),
            page("/agents/view", self._agent, Permission.ADMIN),
            page("/agents/jobs", self._jobs, Permission.ADMIN),
            page("/agents/jobs/{id}", self._job, Permission.ADMIN),
            action("/agents/pause", self._pause, Permission.ADMIN),
            action("/agents/resume", self._resume, Permission.ADMIN),
            action("/agents/add", self._add, Permission.ADMIN),
            action("/agents/change", self._change, Permission.ADMIN),
            action("/agents/switch", self._switch, Permission.ADMIN),
            action("/agents/remove", self._remove, Permission.ADMIN),
        ]

    async def _list(self, visit: PageRequest) -> Response:
        overview = await self._dispatch.overview(visit.actor)
        jobs = await self._dispatch.jobs(visit.actor, _RECENT_JOBS)
        return await visit.render("agents.html", overview=overview, jobs=jobs)

    async def _agent(self, visit: PageRequest) -> Response:
        agent = await self._dispatch.agent(visit.actor, visit.line("name"))
        jobs = await self._dispatch.jobs(visit.actor, _RECENT_JOBS, agent=agent.name)
        return await visit.render("agent.html", agent=agent, jobs=jobs)

    async def _jobs(self, visit: PageRequest) -> Response:
        wanted, offset = [visit.line(name) or None for name in ("task", "status", "agent")], offset_of(visit)
        jobs = await self._dispatch.jobs(visit.actor, offset + ROWS + 1, *wanted)
        return await visit.render("jobs.html", sheet=sheet_of_window(visit, jobs[offset:]), statuses=list(JobStatus))

    async def _job(self, visit: PageRequest) -> Response:
        return await visit.render("job.html", job=await self._dispatch.job(visit.actor, visit.part("id")))

    async def _pause(self, visit: PageRequest) -> Response:
        now = bool(visit.line("now"))
        await self._dispatch.pause(visit.actor, now=now)
        jobs = "were stopped, and their tasks are queued again" if now else "will finish"
        return visit.redirect(url("agents"), f"Paused. Jobs that were running {jobs}.")

    async def _resume(self, visit: PageRequest) -> Response:
        await self._dispatch.resume(visit.actor, visit.line("seen"))
        return visit.redirect(url("agents"), "The dispatcher is on, and its breakers are reset.")

    async def _add(self, visit: PageRequest) -> Response:
        agent = await self._dispatch.add(visit.actor, visit.line("name"), **_options(visit))
        return visit.redirect(url("agents"), f"Added `{agent.name}`.")

    async def _change(self, visit: PageRequest) -> Response:
        agent = await self._dispatch.change(visit.actor, visit.line("name"), visit.line("seen"), **_options(visit))
        return visit.redirect(url("agents/view", name=agent.name), "Saved.")

    async def _switch(self, visit: PageRequest) -> Response:
        enabled = bool(visit.line("enabled"))
        agent = await self._dispatch.change(visit.actor, visit.line("name"), visit.line("seen"), enabled=enabled)
        return visit.back(url("agents"), f"`{agent.name}` is {'enabled' if agent.enabled else 'disabled'}.")

    async def _remove(self, visit: PageRequest) -> Response:
        agent = await self._dispatch.remove(visit.actor, visit.line("name"), visit.line("seen"))
        return visit.redirect(url("agents"), f"Removed `{agent.name}`. Its principal and its history stay.")


def _options(visit: PageRequest) -> dict[str, Any]:
    """An empty worker or time-out stays as it is."""
    optional = {"worker": visit.line("worker"), "timeout_seconds": visit.number("timeout", 0)}
    always = {"capabilities": visit.items("capabilities"), "concurrency": visit.number("concurrency", 1)}
    return always | {name: value for name, value in optional.items() if value}
