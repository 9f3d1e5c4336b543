"""Recovers from the last daemon, runs a shift for each agent, and passes every change on to them. It never polls."""

import asyncio
from contextlib import suppress

from sidecar.dispatch.agent_loop import LOOK_AGAIN_SECONDS, AgentLoop
from sidecar.dispatch.run_job import JobRun, JobServices
from sidecar.dispatch.workers.plugins import Workers
from sidecar.executors import Executor
from sidecar.store.state.database import StateUnavailable


class Dispatcher:
    """Make it on the event loop. `shifts` is keyed by the agent's case-folded name, and `runs` by job id."""

    def __init__(self, books: JobServices, workers: Workers) -> None:
        self._books = books
        self._workers = workers
        self._loop = asyncio.get_running_loop()
        self._news = asyncio.Event()
        self._must_recover = True
        self.shifts: dict[str, AgentLoop] = {}
        self.runs: dict[str, JobRun] = {}

    def nudge(self) -> None:
        """Says that a task, an agent, a grant or a setting has changed. Any thread may call it."""
        with suppress(RuntimeError):  # The loop has closed.
            self._loop.call_soon_threadsafe(self._news.set)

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
        await asyncio.gather(*(shift.stop_jobs(reason) for shift in self.shifts.values()))

    async def _review(self, group: asyncio.TaskGroup) -> None:
        if self._must_recover:
            self._must_recover = False
            try:
                await Executor.DISPATCH.run(self._books.settler.recover, self.runs)
            except StateUnavailable:
                self._must_recover = True
                raise
        for key in self._books.roster.agents.keys() - self.shifts.keys():
            self.shifts[key] = AgentLoop(key, self._books, self._workers, self.runs, self._job_ended)
            group.create_task(self.shifts[key].run())
        for shift in self.shifts.values():
            await shift.stop_jobs_without_claims()
            shift.nudge()

    def _job_ended(self, is_settled: bool) -> None:
        self._must_recover |= not is_settled
        self._news.set()
