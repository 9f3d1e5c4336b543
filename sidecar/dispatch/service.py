"""What the task's page and the status ask of the dispatcher."""

from pathlib import Path

from sidecar.access.permissions import Access
from sidecar.api.actors import Actor
from sidecar.api.dispatch import ExplainTask, Explanation, JobRecord, ListJobs
from sidecar.api.operation import Call
from sidecar.dispatch.dispatcher import Dispatcher
from sidecar.dispatch.operations import DispatchOperations


class Dispatch:
    def __init__(self, dispatcher: Dispatcher, access: Access, root: Path) -> None:
        self._operations = DispatchOperations(dispatcher, access)
        self._agents = dispatcher.services.agents
        self._root = root
        self.roster = self
        self.dispatcher = dispatcher
        self.problems = dispatcher.problems

    @property
    def agents(self) -> list[str]:
        return list(self._agents.by_key)

    @property
    def paused(self) -> bool:
        return self._agents.paused

    async def jobs(self, actor: Actor, limit: int, task_id: str) -> list[JobRecord]:
        return await self._operations.jobs(Call(actor, self._root), ListJobs(limit=limit, task_id=task_id))

    async def explain(self, actor: Actor, task_id: str) -> Explanation:
        return await self._operations.explain(Call(actor, self._root), ExplainTask(task_id=task_id))
