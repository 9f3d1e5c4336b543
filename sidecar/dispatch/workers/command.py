"""Runs an agent's command line from the user's own settings, with the task on standard input.

The command works in a worktree of its own, so the user's checkout never changes, and its changes are kept however it
ends. Only where git has no commit does it run in the project's folder, and then never for a code change.
"""

import asyncio
import os
from collections.abc import Mapping
from pathlib import Path

from sidecar.api.actors import Actor
from sidecar.api.task_values import ActionClass, Task, TaskType
from sidecar.config.sources import variables_for
from sidecar.executors import Executor
from sidecar.git.task_worktree import Kept, TaskWorktree, can_branch
from sidecar.system.process_tree import JOB_VARIABLE
from sidecar.system.programs import find_program
from sidecar.templates import prompt
from sidecar.text import one_line
from sidecar.work.dispatch.processes import Program, run_program, to_the_end
from sidecar.work.dispatch.worker import (
    Job,
    Result,
    Services,
    TaskUnfit,
    Worker,
    WorkerUnavailable,
    WorkFailed,
    task_text,
)

_LAST_WORDS_LINES = 20


class CommandWorker(Worker):
    owner_only = True

    def __init__(self, services: Services) -> None:
        super().__init__(services)
        # git fails if it meets a worktree that another git is still making or removing.
        self._one_change = asyncio.Lock()

    async def obstacle(self, agent: Actor) -> str | None:
        try:
            await Executor.DISPATCH.run(self._arguments, agent.name)
        except WorkerUnavailable as error:
            return str(error)
        return None

    async def run(self, job: Job) -> Result:
        location = self.services.location
        if await Executor.DISPATCH.run(can_branch, location):
            return await self._run_in_worktree(job)
        if _changes_code(job.task):
            raise TaskUnfit("A code change needs a git commit to branch from; make one, then reopen the task.")
        return Result(await self._run_in(job, location.main, os.environ, task_text(job.task, job.last_answer)))

    async def _run_in_worktree(self, job: Job) -> Result:
        worktree = TaskWorktree(self.services.location, job.task.id)
        refs: list[str] = []

        async def keep() -> None:
            message = f"{one_line(job.task.title)}\n\nSidecar task {job.task.id}, attempt {job.attempt}."
            async with self._one_change:
                kept = await Executor.DISPATCH.run(worktree.close, job.agent.name, message)
            refs.extend([f"git:{kept.revision}"] if kept.revision else [])
            await job.leave_note(_where(kept))

        try:
            async with self._one_change:
                await to_the_end(Executor.DISPATCH.run(worktree.open))
            await job.leave_note(f"It works in {worktree.folder}, on the branch {worktree.branch}.")
            text = prompt("worker_command", task=task_text(job.task, job.last_answer), branch=worktree.branch)
            output = await self._run_in(job, worktree.folder, await Executor.DISPATCH.run(worktree.environment), text)
        finally:
            await to_the_end(keep())
        return Result(output, tuple(refs))

    async def _run_in(self, job: Job, folder: Path, environment: Mapping[str, str], text: str) -> str:
        arguments = await Executor.DISPATCH.run(self._arguments, job.agent.name)
        name = Path(arguments[0]).name
        own = {JOB_VARIABLE: job.job_id, "SIDECAR_JOB_TASK": job.task.id, "PWD": str(folder)}
        limit = self.services.settings().dispatcher.output_bytes
        inherited = {name: value for name, value in environment.items() if name not in variables_for("state.url")}
        program = Program(arguments, folder, inherited | own, f"{text}\n".encode(errors="replace"), limit)
        try:
            ended = await run_program(program, job.track_process)
        except OSError as error:
            raise WorkFailed(f"`{name}` could not be started ({error.strerror}); check that it runs.") from None
        if ended.status:
            how = f"exited with status {ended.status}" if ended.status > 0 else f"was ended by signal {-ended.status}"
            last_words = "\n".join((ended.stderr or ended.stdout).splitlines()[-_LAST_WORDS_LINES:])
            raise WorkFailed(f"`{name}` {how}" + (f":\n{last_words}" if last_words else " and printed nothing."))
        return ended.stdout or f"`{name}` succeeded and printed nothing."

    def _arguments(self, agent: str) -> list[str]:
        """Read anew for each job, and only from the settings."""
        commands = self.services.settings().dispatcher.commands
        agent = self.services.access.registry.current.member.plain_name(agent)
        command = next((each for name, each in commands.items() if name.casefold() == agent.casefold()), None)
        if command is None:
            raise WorkerUnavailable(
                f'`{agent}` has no command; add a line such as "{agent}" = ["claude", "-p"] under '
                "[dispatcher.commands] in ~/.config/sidecar/config.toml."
            )
        program = os.path.expanduser(command[0])
        found = find_program(str(self.services.location.main / program) if os.path.dirname(program) else program)
        if found is None:
            raise WorkerUnavailable(
                f"The daemon finds no program `{command[0]}`; install it, or give its full path in dispatcher.commands."
            )
        return [found, *command[1:]]


def _changes_code(task: Task) -> bool:
    return task.action_class is ActionClass.CODE_CHANGE or task.type in (TaskType.FEATURE, TaskType.BUG)


def _where(kept: Kept) -> str:
    changes = f"The changes are on {kept.revision}; see `git diff ...{kept.revision}`." if kept.revision else ""
    folder = f"The worktree {kept.folder} is kept, since it may hold more than is committed." if kept.folder else ""
    return f"{changes} {folder}".strip()
