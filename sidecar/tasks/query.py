"""Reading tasks. An answer holds nothing of a space that its reader may not read, and each read is audited."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Text, func, or_, select

from sidecar.api.actors import Actor, Permission
from sidecar.api.task_values import UNFINISHED, Status, Step, Task, TaskType
from sidecar.audit.write import Event
from sidecar.claims.keys import stored_forms
from sidecar.store.state.caches import PathCache
from sidecar.store.state.storable import ascii_lower
from sidecar.store.state.tables import task_dependencies, tasks
from sidecar.tasks import store
from sidecar.tasks.store import TaskStore

_RUNNABLE = (tasks.c.status == Status.READY, tasks.c.waiting == 0)
_OPEN_TARGETS = select(tasks.c.target_path).where(tasks.c.target_path > "", tasks.c.status.in_(UNFINISHED))


@dataclass(frozen=True)
class TaskFilter:
    """Which tasks to list. What is left empty selects nothing out.

    `needs` is the id of a dependency, and `words` a part of the title, or an id. `latest_first` orders by last change.
    """

    space: str | None = None
    statuses: Collection[Status] = ()
    type: TaskType | None = None
    runnable: bool = False
    target_path: str | None = None
    holder: str | None = None
    needs: str | None = None
    words: str = ""
    latest_first: bool = False


class TaskQuery:
    """The reads of tasks. Everything here blocks."""

    def __init__(self, task_store: TaskStore) -> None:
        self._store = task_store
        self._transactions = task_store.transactions
        self.targeted_files = PathCache(task_store.transactions.state, _OPEN_TARGETS)

    def get(self, actor: Actor, task_id: str) -> tuple[Task, list[Step]]:
        """The task and its history, oldest first."""
        with self._store.reading() as connection:
            [task] = self._store.shown(connection, actor, [self._store.load(connection, actor, task_id, "task.read")])
            steps = self._store.history(connection, task)
        self._transactions.audit.note(Event(actor, "task.read", task.id, task.space))
        return task, steps

    def listed(self, actor: Actor, wanted: TaskFilter, limit: int, offset: int = 0) -> list[Task]:
        """By priority, then age."""
        found = self.scanned(actor, wanted, limit, offset)
        self._transactions.audit.note(
            Event(actor, "task.list", space=wanted.space or "", details={"tasks": len(found)})
        )
        return found

    def scanned(self, actor: Actor, wanted: TaskFilter, limit: int, offset: int = 0) -> list[Task]:
        """As `listed`, but not audited, so that it writes nothing: for Sidecar's own use, as in looking for work."""
        latest = (tasks.c.updated_at.desc(), tasks.c.number.desc())
        order = latest if wanted.latest_first else (tasks.c.priority, tasks.c.number)
        page = (
            select(tasks.c.number).where(*self._conditions(actor, wanted)).order_by(*order).limit(limit).offset(offset)
        )
        with self._store.reading() as connection:
            rows = connection.execute(select(tasks).where(tasks.c.number.in_(page)).order_by(*order))
            found = [store.task_in(row, self._transactions.state.member) for row in rows.all()]
            return self._store.shown(connection, actor, found)

    def about(self, actor: Actor, path: str, limit: int) -> list[Task]:
        """The unfinished tasks whose target is this file; none for an actor who may read no tasks."""
        if not self._transactions.access.allows(actor, Permission.READ_TASKS):
            return []
        self.targeted_files.renew()
        found = self.scanned(actor, TaskFilter(statuses=UNFINISHED, target_path=path), limit)
        if found:
            self._transactions.audit.note(Event(actor, "task.list", path, details={"tasks": len(found)}))
        return found

    def titles(self, actor: Actor, ids: Collection[str]) -> dict[str, str]:
        """By id, of those among a few tasks that the actor may read. It is not audited."""
        named = select(tasks.c.id, tasks.c.space, tasks.c.title).where(tasks.c.id.in_(list(ids)))
        with self._transactions.state.reading() as connection:
            return {
                row.id: row.title for row in connection.execute(named) if self._transactions.may_read(actor, row.space)
            }

    def counts(self, actor: Actor, space: str | None = None) -> dict[Status, int]:
        counting = select(tasks.c.status, func.count()).where(*self._conditions(actor, TaskFilter(space)))
        with self._store.reading() as connection:
            found = {row.status: row[1] for row in connection.execute(counting.group_by(tasks.c.status))}
        return {status: found.get(status, 0) for status in Status}

    def with_all_they_need(self, actor: Actor, tops: Sequence[Task], limit: int) -> list[Task]:
        """`tops`, then their dependencies and theirs in turn, until there are `limit` tasks."""
        found = {task.id: task for task in tops}
        level = tops
        with self._store.reading() as connection:
            while level and len(found) < limit:
                ids = sorted({each for task in level for each in task.dependencies} - found.keys())
                loaded = [self._store.load(connection, actor, each, "task.read") for each in ids[: limit - len(found)]]
                level = self._store.shown(connection, actor, loaded)
                found |= {task.id: task for task in level}
        return list(found.values())

    def _conditions(self, actor: Actor, wanted: TaskFilter) -> list[ColumnElement[bool]]:
        spaces = self._transactions.spaces(actor, Permission.READ_TASKS, wanted.space, "task.list")
        equal = {tasks.c.type: wanted.type, tasks.c.holder: wanted.holder}
        conditions: list[ColumnElement[bool]] = [tasks.c.space.in_(spaces)]
        conditions += [column == value for column, value in equal.items() if value is not None]
        conditions += [tasks.c.status.in_(wanted.statuses)] if wanted.statuses else []
        if wanted.target_path is not None:
            conditions.append(tasks.c.target_path.in_(stored_forms(wanted.target_path)))
        if wanted.needs:
            dependants = select(task_dependencies.c.task).where(task_dependencies.c.needs == wanted.needs)
            conditions.append(tasks.c.id.in_(dependants))
        if words := wanted.words.strip():
            # The databases fold the case of ASCII alone, so the usual spellings are tried.
            spellings = {words, words.lower(), words.capitalize(), words.upper()}
            title = func.lower(tasks.c.title, type_=Text)
            found = (title.contains(ascii_lower(each), autoescape=True) for each in spellings)
            conditions.append(or_(tasks.c.id == words.lower(), *found))
        return [*conditions, *(_RUNNABLE if wanted.runnable else ())]
