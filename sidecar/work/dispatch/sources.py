"""Gathers what the local model may be shown for a task: its target, then the notes about it, most relevant first.

A source must be readable by the agent and, unless the owner vouches for the task, by the task's creator too. Otherwise
filing a task would be a way to read with the agent's grants. All who read the task see its result, so each of them must
be able to read the source too. A private space's notes go only to that space's own tasks.
"""

from contextlib import suppress
from dataclasses import dataclass

from sidecar.access.actors import Kind, Permission, Role
from sidecar.access.directory import Permissions, Principal
from sidecar.brains.answers import describe
from sidecar.errors import SidecarError
from sidecar.knowledge.paths import space_of
from sidecar.work.dispatch.worker import Job, Services

_MOST_NOTES = 6
# Any local program can become a new local agent, and so a reader of an open space's tasks.
_NEXT_LOCAL_AGENT = Principal.new("", Role.AGENT, Kind.LOCAL, 0)


@dataclass(frozen=True)
class Source:
    """`ref` is `repo:<path>` for a brain, and a note's path for a note."""

    ref: str
    text: str


class Sources:
    def __init__(self, services: Services, job: Job) -> None:
        self._services = services
        self._reading = services.knowledge.reading
        self._root = services.location.main
        self._agent = job.agent
        self._task = job.task
        self._target = job.task.target_path or job.task.target_ref or ""

    async def gather(self) -> list[Source]:
        found = [await self._brain(), *[await self._note(path) for path in await self._note_paths()]]
        return list(filter(None, found))

    async def _brain(self) -> Source | None:
        if self._target and self._may(Permission.CODE):
            with suppress(SidecarError):
                found = await self._services.brains.look_up(self._root, self._target)
                return Source(f"repo:{self._target}", "".join(describe(found)))
        return None

    async def _note_paths(self) -> list[str]:
        paths = [self._target] if self._target.endswith(".md") else []
        with suppress(SidecarError):
            if self._target:
                paths += [note.path for note in await self._reading.citing(self._agent, self._root, self._target)]
            paths += [hit.path for hit in await self._reading.search(self._agent, self._task.title, None, _MOST_NOTES)]
        return [path for path in dict.fromkeys(paths) if self._may(Permission.READ, space_of(path))]

    async def _note(self, path: str) -> Source | None:
        with suppress(SidecarError):
            note = await self._reading.document(self._agent, self._root, path)
            # The path as given may spell its space in another way.
            return Source(note.path, note.content) if self._may(Permission.READ, note.space) else None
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
