"""The board, the list, and one task with its history and its place among the others."""

from dataclasses import dataclass, replace

from starlette.responses import Response

from sidecar.api.actors import Kind, Permission
from sidecar.api.dispatch import ExplainTask, ListJobs
from sidecar.api.task_values import ENDED, Status, Task
from sidecar.executors import Executor
from sidecar.inbox.operations import Inbox
from sidecar.tasks.handover import Handovers
from sidecar.tasks.query import TaskFilter, TaskQuery
from sidecar.tasks.transitions import TRANSITIONS, Move
from sidecar.web.pages.dependency_graph import Node, picture_of
from sidecar.web.pages.page import Page, page
from sidecar.web.pages.render import tone
from sidecar.web.pages.request import ROWS, PageRequest, list_page_of_window, offset_of
from sidecar.web.pages.urls import url

_COLUMNS = {
    "Planned": (Status.OPEN, Status.BLOCKED),
    "Ready": (Status.READY,),
    "In progress": (Status.CLAIMED,),
    "To decide": (Status.AWAITING_APPROVAL, Status.AWAITING_REVIEW),
    "Ended": tuple(sorted(ENDED)),
}
_CARDS = 20
_MOST_RELATIVES = 200
_MOST_JOBS = 10
_PICTURE_WIDTH = 720
_STATUS_BUTTONS = {
    Move.READY: "Make ready",
    Move.REOPEN: "Reopen",
    Move.OVERRULE: "Reopen",
    Move.SHELVE: "Shelve",
    Move.BLOCK: "Block",
    Move.CANCEL: "Cancel the task",
}


@dataclass(frozen=True)
class Column:
    title: str
    tasks: list[Task]
    count: int
    has_more: bool
    address: str


class TaskPages:
    def __init__(self, query: TaskQuery, handovers: Handovers, inbox: Inbox) -> None:
        self._handovers = handovers
        self._query = query
        self._inbox = inbox

    def pages(self) -> list[Page]:
        return [
            page("/tasks", self._show_board, Permission.READ_TASKS),
            page("/tasks/list", self._list, Permission.READ_TASKS),
            page("/tasks/{id}", self._task, Permission.READ_TASKS),
        ]

    async def _show_board(self, request: PageRequest) -> Response:
        return await request.render("board.html", columns=await Executor.TASKS.run(self._columns, request))

    def _columns(self, request: PageRequest) -> list[Column]:
        wanted = _wanted(request)
        counts = self._query.counts(request.actor, wanted.space)
        columns: list[Column] = []
        for title, statuses in _COLUMNS.items():
            # One audit record for the board, and none for a refresh.
            read = self._query.scanned if request.is_refresh or columns else self._query.listed
            found = read(
                request.actor, replace(wanted, statuses=statuses, latest_first=statuses[0] in ENDED), _CARDS + 1
            )
            count = sum(counts[status] for status in statuses)
            address = url("tasks/list", status=",".join(statuses), space=wanted.space, q=wanted.words)
            columns.append(Column(title, found[:_CARDS], count, len(found) > _CARDS, address))
        return columns

    async def _list(self, request: PageRequest) -> Response:
        statuses = [status for status in Status if status in request.line("status").split(",")]
        wanted = replace(_wanted(request), statuses=statuses, latest_first=bool(statuses) and set(statuses) <= ENDED)
        found = await Executor.TASKS.run(self._query.listed, request.actor, wanted, ROWS + 1, offset_of(request))
        return await request.render("tasks.html", list_page=list_page_of_window(request, found), statuses=list(Status))

    async def _task(self, request: PageRequest) -> Response:
        actor = request.actor
        task, steps = await Executor.TASKS.run(self._query.get, actor, request.part("id"))
        attempts, handover = await Executor.TASKS.run(self._handovers.past_of, actor, request.around.root, task)
        below = await Executor.TASKS.run(self._query.with_all_they_need, actor, [task], len(task.dependencies) + 1)
        above = await Executor.TASKS.run(self._query.scanned, actor, TaskFilter(needs=task.id), _MOST_RELATIVES)
        waiting = await self._inbox.waiting(actor)
        is_admin = request.may(Permission.ADMIN)
        is_ready = task.status is Status.READY
        could_vouch = actor.kind is Kind.OWNER and not task.owner_vouched and _may(request, task, Move.VOUCH)
        why = await request.run(ExplainTask(task_id=task.id)) if is_admin and (is_ready or could_vouch) else None
        has_agents = why is not None and bool(why.agents)
        return await request.render(
            "task.html",
            task=task,
            steps=steps,
            results=[attempt for attempt in attempts if attempt.ended == "completed"],
            handover=handover,
            needs=below[1:],
            needed_by=above,
            picture=picture_of(_node(task), [*map(_node, below[1:])], [*map(_node, above)], _PICTURE_WIDTH),
            item=next((item for item in waiting if (item.id, item.version) == (task.id, len(steps))), None),
            moves=_moves(request, task),
            may_edit=_may(request, task, Move.EDIT),
            may_release=_may(request, task, Move.FORCE_RELEASE),
            may_vouch=could_vouch and has_agents,
            jobs=await request.run(ListJobs(limit=_MOST_JOBS, task_id=task.id)) if is_admin else [],
            explanation=why if is_ready and has_agents else None,
        )


def _wanted(request: PageRequest) -> TaskFilter:
    return TaskFilter(request.line("space") or None, words=request.line("q"))


def _node(task: Task) -> Node:
    return Node(task.title, url("tasks", task.id), tone(task.status))


def _may(request: PageRequest, task: Task, move: Move) -> bool:
    rule = TRANSITIONS[move]
    return task.status in rule.sources and rule.permission is not None and request.may(rule.permission, task.space)


def _moves(request: PageRequest, task: Task) -> dict[str, Status | None]:
    """The buttons that change the status. An approval and a holder's claim have buttons of their own."""
    has_own_way = task.status in (Status.AWAITING_APPROVAL, Status.CLAIMED)
    offered = (
        move for move in _STATUS_BUTTONS if _may(request, task, move) and not (move is Move.READY and has_own_way)
    )
    return {
        _STATUS_BUTTONS[move]: TRANSITIONS[move].target for move in offered if TRANSITIONS[move].target != task.status
    }
