"""Does research and writing tasks with the local model, as background work, from the task's target and notes about it.

A source must be readable by the agent and, unless the owner vouches for the task, by the task's creator too. Otherwise
filing a task would be a way to read with the agent's grants. All who read the task see its result, so each of them must
be able to read the source too. A private space's notes go only to that space's own tasks.

A task whose target may not be used so fails. The task is sent whole or not at all, and so is each source. The result
names the sources that had no room, and a target of which there was nothing to show.
"""

import asyncio
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from sidecar.access.directory import Permissions
from sidecar.api.access import Principal
from sidecar.api.actors import Actor, Kind, Permission, Role
from sidecar.api.task_values import ActionClass, Task, TaskType
from sidecar.client.location import pause_marker
from sidecar.errors import SidecarError
from sidecar.executors import Executor
from sidecar.model.errors import InputTooLong, ModelUnavailable, OutputCut
from sidecar.model.tokens import estimate_tokens
from sidecar.model.values import CallPriority, ModelRequest, Reply
from sidecar.notes.paths import space_of
from sidecar.templates import prompt
from sidecar.text import clip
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

_MOST_NOTES = 6
# Any local program can become a new local agent, and so a reader of an open space's tasks.
_NEXT_LOCAL_AGENT = Principal.new("", Role.AGENT, Kind.LOCAL, 0)
# The model can only write text, so it could never truly finish a task of any other class.
_ACTION_CLASSES = (None, ActionClass.RESEARCH, ActionClass.INTERNAL_READ, ActionClass.INTERNAL_WRITE)
_PAUSED = "Background model work is paused; run `sidecar model resume`."
_TARGET_IS_WITHHELD = (
    "The target cannot be used, since not every reader of this task may read it, or its agent or its creator may not; "
    "move the task to a space whose readers all may, change the grants, or take the target out."
)
_NOTHING_TO_SHOW = "The target was not shown to the model, since it names no note and no source file that has a brain."
# How often a job that waits for the model looks whether it has been paused.
PAUSE_CHECK_SECONDS = 0.5
_TEMPLATE_TOKENS = 64


@dataclass(frozen=True)
class PromptSource:
    """`ref` is `repo:<path>` for a brain, and a note's path for a note."""

    ref: str
    text: str


class Sources:
    def __init__(self, services: Services, job: Job) -> None:
        self._services = services
        self._notes = services.knowledge.reader
        self._root = services.location.main
        self._agent = job.agent
        self._task = job.task
        self._target = job.task.target_path or job.task.target_ref or ""
        self._is_markdown = self._target.lower().endswith(".md")

    async def gather(self) -> tuple[list[PromptSource], bool]:
        """The sources, the target's first, and whether the task has a target that is not among them."""
        if self._task.target_path and not await Executor.DISPATCH.run(self._may_use_target):
            raise TaskUnfit(_TARGET_IS_WITHHELD)
        own = [await self._brain(), await self._note(self._target) if self._is_markdown else None]
        found = [*own, *[await self._note(path) for path in await self._note_paths()]]
        return list(dict.fromkeys(filter(None, found))), bool(self._target) and not any(own)

    def _may_use_target(self) -> bool:
        """A refusal tells nobody whether the target exists, and only the owner can learn whether a space does."""
        space = space_of(self._target)
        is_code = not self._is_markdown or (
            not self._services.access.is_space(space)
            and (self._task.owner_vouched or os.path.isfile(self._root / self._target))
        )
        return self._may(Permission.CODE) if is_code else self._may(Permission.READ, space)

    async def _brain(self) -> PromptSource | None:
        if self._target and self._may(Permission.CODE):
            with suppress(SidecarError):
                found = await self._services.brains.look_up(self._root, self._target)
                return PromptSource(f"repo:{self._target}", "".join(found.pieces()))
        return None

    async def _note_paths(self) -> list[str]:
        paths = []
        with suppress(SidecarError):
            if self._target:
                paths += [note.path for note in await self._notes.citing(self._agent, self._root, self._target)]
            paths += [hit.path for hit in await self._notes.search(self._agent, self._task.title, None, _MOST_NOTES)]
        return [path for path in dict.fromkeys(paths) if path != self._target]

    async def _note(self, path: str) -> PromptSource | None:
        if not self._may(Permission.READ, space_of(path)):
            return None
        with suppress(SidecarError):
            note = await self._notes.document(self._agent, self._root, path)
            # The path as given may spell its space in another way.
            return PromptSource(note.path, note.content) if self._may(Permission.READ, note.space) else None
        return None

    def _may(self, permission: Permission, space: str | None = None) -> bool:
        access = self._services.access
        if not access.allows(self._agent, permission, space):
            return False
        directory = access.privacy.directory()
        source = directory.spaces.get(directory.space_key(space or ""))
        if source and source.private and source.key != self._task.space:
            return False
        creator = directory.on_record(self._task.created_by)
        if creator is None and not self._task.owner_vouched:
            return False

        def rights(principal: Principal, key: str | None) -> Permissions:
            return (
                principal.outside_spaces() if key is None else directory.in_space(principal, key, access.local_agents)
            )

        known = [_NEXT_LOCAL_AGENT, *(each for each in directory.principals.values() if each.enabled)]
        audience = [each for each in known if Permission.READ_TASKS in rights(each, self._task.space)]
        audience += [creator] if creator and not self._task.owner_vouched else []
        return all(permission in rights(each, space) for each in audience)


class OllamaWorker(Worker):
    types = (TaskType.RESEARCH, TaskType.CONTENT)
    owner_only = False

    def refusal(self, task: Task) -> str | None:
        return None if task.action_class in _ACTION_CLASSES else f"The model only writes text, not {task.action_class}."

    async def obstacle(self, agent: Actor) -> str | None:
        if not self.services.access.allows(agent, Permission.MODEL):
            return f"`{agent.name}` may not use the local model; run `sidecar grant set {agent.name} --model`."
        if pause_marker().exists():
            return _PAUSED
        try:
            await self.services.model.choice()
        except ModelUnavailable as error:
            return str(error)
        return None

    async def run(self, job: Job) -> Result:
        try:
            return await self._answer(job)
        except ModelUnavailable as error:
            raise WorkerUnavailable(str(error)) from None
        except InputTooLong as error:
            raise TaskUnfit(str(error)) from None
        except OutputCut as error:
            raise WorkFailed(f"{error} It began:\n{error.text}") from None

    async def _answer(self, job: Job) -> Result:
        window = (await self.services.model.choice()).window
        system = prompt("worker_ollama_system")
        room = window * 2 // 3 - _TEMPLATE_TOKENS
        # No token is shorter than a byte, so the last answer never costs the task its room.
        spare = room - estimate_tokens(system + task_text(job.task, "…"))
        task = task_text(job.task, clip(job.last_answer, spare) if spare > _TEMPLATE_TOKENS else "")
        sources, lacks_target = await Sources(self.services, job).gather()
        fixed = system + prompt("worker_ollama", sources="", task=task)
        shown = await Executor.DISPATCH.run(_those_that_fit, sources, room, fixed)

        text = prompt("worker_ollama", sources="\n\n".join(map(_quoted, shown)), task=task) if shown else task
        reply = await self._ask(ModelRequest(text, system))
        if not reply.text.strip():
            raise WorkFailed(f"{reply.model} gave an empty answer; word the task differently, or use another model.")
        left_out = ", ".join(source.ref for source in sources if source not in shown)
        no_room = left_out and f"Not shown to the model, for lack of room in its {window:,} tokens: {left_out}."
        if note := f"{_NOTHING_TO_SHOW if lacks_target else ''} {no_room}".strip():
            await job.leave_note(note)
        return Result(reply.text.strip(), tuple(source.ref for source in shown))

    async def _ask(self, request: ModelRequest) -> Reply:
        """A pause may last for days, so the task goes back to the queue instead of waiting it out."""
        asking = asyncio.create_task(self.services.model.ask(request, CallPriority.WANTED))
        try:
            while not (await asyncio.wait([asking], timeout=PAUSE_CHECK_SECONDS))[0]:
                if pause_marker().exists():
                    raise WorkerUnavailable(_PAUSED)
            return asking.result()
        finally:
            asking.cancel()


def _those_that_fit(sources: Sequence[PromptSource], room: int, fixed: str) -> list[PromptSource]:
    room -= estimate_tokens(fixed)
    shown = []
    for source in sources:
        if (cost := estimate_tokens(_quoted(source))) <= room:
            shown.append(source)
            room -= cost
    return shown


def _quoted(source: PromptSource) -> str:
    return prompt("worker_source", ref=source.ref, text=source.text.strip())
