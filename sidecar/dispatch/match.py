"""Which agent may take which task. `refusal` is the rule; the query only spares it the tasks that it would refuse."""

import json
import logging
from collections.abc import Iterable
from contextlib import closing

from sqlalchemy import ColumnElement, func, or_, select

from sidecar.access.permissions import Access
from sidecar.api.actors import Permission
from sidecar.api.dispatch import Agent
from sidecar.api.task_values import ActionClass, Status, Task
from sidecar.dispatch.agents import acting_as
from sidecar.dispatch.jobs import holds_its_task_back
from sidecar.store.state.database import State
from sidecar.store.state.tables import jobs, tasks
from sidecar.tasks import store
from sidecar.work.dispatch.worker import Worker

_log = logging.getLogger(__name__)

_NEVER = (ActionClass.DEPLOY, ActionClass.INFRASTRUCTURE)
_ROWS_AT_ONCE = 100
_NEEDED = (Permission.CLAIM_TASKS, Permission.COMPLETE_TASKS)


class Matcher:
    def __init__(self, state: State, access: Access) -> None:
        self._state = state
        self._access = access

    def spaces(self, agent: str) -> list[str]:
        """Where the agent may both claim and complete. It reads memory only."""
        actor = acting_as(agent)
        spaces = self._access.spaces(actor, Permission.READ_TASKS)
        return [space for space in spaces if all(self._access.allows(actor, each, space) for each in _NEEDED)]

    def next_for(self, agent: Agent, worker: Worker) -> Task | None:
        """Blocks, and writes nothing. By priority, then age."""
        likely = self._likely(agent, worker)
        required = tasks.c.required_capabilities
        with self._state.reading() as connection:
            asked_for = connection.scalars(select(required).where(*likely).distinct()).all()
            met = [each for each in asked_for if not _lacking(agent, json.loads(each))]
            in_order = select(tasks).where(*likely, required.in_(met)).order_by(tasks.c.priority, tasks.c.number)
            with closing(connection.execute(in_order.execution_options(yield_per=_ROWS_AT_ONCE))) as rows:
                found = (store.task_in(row, self._state.member) for row in rows)
                return next((task for task in found if not self.refusal(agent, worker, task)), None)

    def refusal(self, agent: Agent, worker: Worker, task: Task) -> str | None:
        """Why the agent would not take the task even if it were runnable."""
        if task.action_class in _NEVER:
            return f"A task of the class {task.action_class} is never dispatched."
        if (
            task.preferred_agent
            and self._state.member.own_name(task.preferred_agent).casefold() != agent.name.casefold()
        ):
            return f"The task is meant for `{task.preferred_agent}`."
        if lacking := _lacking(agent, task.required_capabilities):
            return f"It lacks the capability `{lacking[0]}`; `sidecar agent set` adds one."
        if task.space not in self.spaces(agent.name):
            return f"It may not claim and complete tasks in `{task.space}`; `sidecar grant set` allows it."
        if worker.types is not None and task.type not in worker.types:
            return f"It takes only tasks of the type {' or '.join(worker.types)}."
        if worker.owner_only and not task.owner_vouched:
            owner = "you, not a teammate," if self._state.is_shared else "the owner"
            return f"It takes only what {owner} created or approved; read it, then `sidecar tasks approve {task.id}`."
        try:
            return worker.refusal(task)
        except Exception as error:
            _log.exception("Unexpected failure in the worker %s", agent.worker)
            return f"Its worker failed on this task ({error!r}); `sidecar logs` has the details."

    def _likely(self, agent: Agent, worker: Worker) -> list[ColumnElement[bool]]:
        preferred, member = tasks.c.preferred_agent, self._state.member
        conditions = [
            tasks.c.status == Status.READY,
            tasks.c.waiting == 0,
            tasks.c.space.in_(self.spaces(agent.name)),
            tasks.c.id.not_in(select(jobs.c.task).where(holds_its_task_back(member.site, self._state.now()))),
            or_(tasks.c.action_class.is_(None), tasks.c.action_class.not_in(_NEVER)),
        ]
        if worker.owner_only:
            conditions.append(
                tasks.c.seals.contains(member.site, autoescape=True) if member.site else tasks.c.owner_vouched.is_(True)
            )
        if worker.types is not None:
            conditions.append(tasks.c.type.in_(list(worker.types)))
        if agent.name.isascii():  # SQLite folds the case of no other letters.
            names = {agent.name.lower(), member.plain_name(agent.name).lower()}
            conditions.append(or_(preferred.is_(None), func.lower(preferred).in_(names)))
        return conditions


def _lacking(agent: Agent, required: Iterable[str]) -> list[str]:
    return [each for each in required if each.casefold() not in agent.capabilities]
