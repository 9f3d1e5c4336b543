"""The commands behind `sidecar tasks` and `sidecar claims`. Each runs on a thread."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

from pydantic import TypeAdapter

from sidecar.api.task_values import UNFINISHED, Status, Task, TaskDraft, TaskType
from sidecar.claims.rows import Claim
from sidecar.executors import Executor
from sidecar.mcp.claims import claim_tools
from sidecar.mcp.legacy import Command, Order
from sidecar.mcp.tasks import task_tools
from sidecar.tasks.query import TaskFilter
from sidecar.tasks.service import Work
from sidecar.tasks.views import Answer, claim_answer, step_answer, task_in_full, task_summary


class TaskOperations:
    """A command's arguments are the keyword arguments of its function."""

    def __init__(self, work: Work) -> None:
        self._work = work

    def tools(self) -> Iterable[Any]:
        return [*task_tools(self._work), *claim_tools(self._work)]

    def commands(self) -> dict[str, Command]:
        working, deciding = self._work.task_claims, self._work.decisions
        functions: dict[str, Callable[..., object]] = {
            "task.list": self._list,
            "task.show": self._show,
            "task.board": self._board,
            "task.tree": self._tree,
            "task.create": self._create,
            "task.update": self._update,
            "task.reopen": self._answering(self._work.editor.reopen),
            "task.review": self._answering(deciding.review),
            "task.approve": self._answering(deciding.approve),
            "task.reject": self._answering(deciding.reject),
            "task.release": self._answering(working.force_release),
            "claim.list": self._list_claims,
            "claim.show": self._show_claims,
            "claim.take": self._take,
            "claim.release": self._release,
        }
        return {name: _on_a_thread(function) for name, function in functions.items()}

    def _list(
        self, order: Order, limit: int, statuses: Iterable[str] = (), type: str | None = None, **wanted: Any
    ) -> Answer:
        chosen = TaskFilter(
            statuses=[Status(each) for each in statuses], type=TaskType(type) if type else None, **wanted
        )
        found = self._work.query.listed(order.actor, chosen, limit + 1)
        return {"tasks": self._summaries(order, found[:limit]), "more": len(found) > limit}

    def _show(self, order: Order, task_id: str) -> Answer:
        task, steps = self._work.query.get(order.actor, task_id)
        self._work.decisions.reads.read(order.actor, task)
        return self._in_full(order, task) | {"history": [step_answer(step) for step in steps]}

    def _board(self, order: Order, limit: int, space: str | None = None) -> Answer:
        board = self._work.query
        counts = board.counts(order.actor, space)
        shown = [status for status, count in counts.items() if count and status is not Status.COMPLETED]
        found = [task for status in shown for task in board.listed(order.actor, TaskFilter(space, [status]), limit)]
        return {"counts": counts, "tasks": self._summaries(order, found)}

    def _tree(self, order: Order, limit: int, task_id: str | None = None, space: str | None = None) -> Answer:
        board = self._work.query
        if task_id:
            tops = [board.get(order.actor, task_id)[0]]
        else:
            tops = board.listed(order.actor, TaskFilter(space, UNFINISHED), limit + 1)
        found = board.with_all_they_need(order.actor, tops, limit + 1)
        return {"tasks": self._summaries(order, found[:limit]), "more": len(found) > limit}

    def _create(self, order: Order, status: str = Status.READY, **fields: Any) -> Answer:
        task = self._work.editor.create(order.actor, _draft(fields), order.root, Status(status))
        return self._in_full(order, task)

    def _update(self, order: Order, task_id: str, status: str | None = None, note: str = "", **fields: Any) -> Answer:
        draft = _draft({"space": "", "title": "", **fields})
        changes = {name: getattr(draft, name) for name in fields}
        task = self._work.editor.update(
            order.actor, task_id, order.root, changes, Status(status) if status else None, note
        )
        return self._changed(order, task)

    def _answering(self, change: Callable[..., Task]) -> Callable[..., Answer]:
        return lambda order, **given: self._changed(order, change(order.actor, **given))

    def _list_claims(self, order: Order, limit: int, space: str | None = None, active_only: bool = True) -> Answer:
        found = self._work.claims.listed(order.actor, space, limit + 1, active_only=active_only)
        return self._claims(order, found[:limit]) | {"more": len(found) > limit}

    def _show_claims(self, order: Order, **given: Any) -> Answer:
        return self._claims(order, self._work.claims.overlapping(order.actor, order.root, **given))

    def _take(self, order: Order, **given: Any) -> Answer:
        """The token is dropped, since the owner can release any claim without one."""
        return self._claims(order, self._work.claims.claim(order.actor, order.root, **given).claims)

    def _release(self, order: Order, **given: Any) -> Answer:
        return self._claims(order, self._work.claims.force_release(order.actor, order.root, **given))

    def _changed(self, order: Order, task: Task) -> Answer:
        self._work.decisions.follow_own_change(order.actor, task)
        return self._in_full(order, task)

    def _in_full(self, order: Order, task: Task) -> Answer:
        return task_in_full(task, order.actor, self._work.now())

    def _summaries(self, order: Order, found: list[Task]) -> list[Answer]:
        self._work.decisions.reads.listed(order.actor, found)
        return [task_summary(task, order.actor, self._work.now()) for task in found]

    def _claims(self, order: Order, found: Iterable[Claim]) -> Answer:
        now = self._work.now()
        return {"claims": [claim_answer(claim, order.actor, now) | {"worktree": claim.worktree} for claim in found]}


def _draft(fields: Mapping[str, Any]) -> TaskDraft:
    return TypeAdapter(TaskDraft).validate_python(fields)


def _on_a_thread(function: Callable[..., object]) -> Command:
    async def command(order: Order) -> object:
        arguments = dict(order.arguments)
        actor = replace(order.actor, holder=arguments.pop("terminal", ""))
        return await Executor.TASKS.run(function, replace(order, actor=actor), **arguments)

    return command
