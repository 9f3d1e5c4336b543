"""Creating and changing tasks. An edit, a new status or a release holds only for the task as the person saw it."""

import re
from collections.abc import Callable, Mapping
from dataclasses import fields

from starlette.responses import Response

from sidecar.access.names import digest_of
from sidecar.api.actors import Permission
from sidecar.api.task_values import UNFINISHED, ActionClass, Mode, Priority, Risk, TaskDraft, TaskType
from sidecar.api.tasks import (
    EDITABLE,
    ApproveTask,
    CreateTask,
    FirstStatus,
    ForceReleaseTask,
    SettableStatus,
    UpdateTask,
)
from sidecar.errors import Conflict, SidecarError
from sidecar.executors import Executor
from sidecar.notes.sync.merge_lines import lines_of_both
from sidecar.tasks.query import TaskFilter, TaskQuery
from sidecar.tasks.transitions import mode_asked_by
from sidecar.web.errors import status_of
from sidecar.web.pages.page import Page, action, page
from sidecar.web.pages.request import PageRequest
from sidecar.web.pages.urls import url

_FIELDS = tuple(each.name for each in fields(TaskDraft))
_CHOICES = {
    "type": TaskType,
    "priority": Priority,
    "execution_mode": Mode,
    "risk_level": Risk,
    "action_class": ActionClass,
}
_TYPED = ("title", "description")
_LISTS = ("dependencies", "tags", "required_capabilities")
_JOINABLE = (*_TYPED, *_LISTS)
_MOST_SUGGESTIONS = 100


class TaskForms:
    def __init__(self, query: TaskQuery, minimum_mode: Callable[[], Mode]) -> None:
        self._minimum_mode = minimum_mode
        self._query = query

    def pages(self) -> list[Page]:
        return [
            page("/tasks/new", self._ask_for_new, Permission.CREATE_TASKS),
            action("/tasks/new", self._create, Permission.CREATE_TASKS, *_TYPED),
            page("/tasks/{id}/edit", self._ask_for_changes, Permission.CREATE_TASKS),
            action("/tasks/{id}/edit", self._edit, Permission.CREATE_TASKS, *_TYPED),
            action("/tasks/{id}/update", self._update, Permission.CREATE_TASKS, "note"),
            action("/tasks/{id}/release", self._release, Permission.ADMIN),
            action("/tasks/{id}/vouch", self._vouch, Permission.APPROVE),
        ]

    async def _ask_for_new(self, request: PageRequest) -> Response:
        return await self._form(request, "", _typed(request) | {"priority": Priority.P3})

    async def _create(self, request: PageRequest) -> Response:
        try:
            task = await request.run(_draft(request))
        except SidecarError as error:
            return await self._form(request, "", _typed(request), error=error)
        return request.redirect(url("tasks", task.task_id), f"Created `{task.task_id}`.")

    async def _ask_for_changes(self, request: PageRequest) -> Response:
        task, _ = await Executor.TASKS.run(self._query.get, request.actor, request.part("id"))
        return await self._form(request, task.id, _texts(task), _marks(_texts(task)))

    async def _edit(self, request: PageRequest) -> Response:
        """If someone else has edited it meanwhile, the form returns with both changes, to be saved again.

        A field that both changed keeps its old mark, and gets the new one as `shown_`. So only the page that shows the
        other side's text can replace it, and a draft that is restored elsewhere meets the conflict again.
        """
        task, steps = await Executor.TASKS.run(self._query.get, request.actor, request.part("id"))
        typed, current = _typed(request), _texts(task)
        was = {name: request.line(f"shown_{name}") or request.line(f"was_{name}") for name in _FIELDS}
        wanted, now = _marks(typed), _marks(current)
        changed = [name for name in EDITABLE if name in request.given and wanted[name] != was[name]]
        shown = current | {name: typed[name] for name in changed}
        theirs = [name for name in _FIELDS if now[name] != was[name]]
        clashes = {name: current[name] for name in theirs if shown[name] != current[name]}
        if theirs:
            conflict = Conflict(_changed_meanwhile(theirs, list(clashes)))
            marks = now | {name: was[name] for name in clashes}
            return await self._form(request, task.id, shown, marks, conflict, clashes)
        if kept := request.items("keep_both"):
            both = {name: _both(name, current[name], shown[name]) for name in _JOINABLE if name in kept}
            return await self._form(request, task.id, shown | both, now)
        try:
            changes = {name: getattr(_draft(request), name) for name in changed}
            cleared = tuple(name for name in changed if changes[name] is None)
            await request.run(UpdateTask(task_id=task.id, version=len(steps), cleared=cleared, **changes))
        except SidecarError as error:
            return await self._form(request, task.id, shown, now, error)
        return request.redirect(url("tasks", task.id), "Saved.")

    async def _form(
        self,
        request: PageRequest,
        task_id: str,
        texts: Mapping[str, str],
        was: Mapping[str, str] | None = None,
        error: SidecarError | None = None,
        clashes: Mapping[str, str] | None = None,
    ) -> Response:
        wanted = TaskFilter(statuses=UNFINISHED, latest_first=True)
        others = await Executor.TASKS.run(self._query.scanned, request.actor, wanted, _MOST_SUGGESTIONS)
        return await request.render(
            "task_form.html",
            status=status_of(error) if error else 200,
            task_id=task_id,
            texts=texts,
            was=was or {},
            error=error and request.told(error),
            clashes=clashes or {},
            clash_marks=_marks(clashes or {}),
            joinable=[name for name in clashes or () if name in _JOINABLE],
            choices=_CHOICES,
            mode_asked_by=mode_asked_by,
            minimum_mode=self._minimum_mode(),
            others=[task for task in others if task.id != task_id],
        )

    async def _update(self, request: PageRequest) -> Response:
        status, note = request.choice("status", SettableStatus), request.text("note")
        version = request.number("version", 0) if status else None
        task = await request.run(UpdateTask(task_id=request.part("id"), status=status, note=note, version=version))
        return request.redirect(url("tasks", task.task_id), f"The task is {task.status}." if status else "Saved.")

    async def _release(self, request: PageRequest) -> Response:
        task = await request.run(ForceReleaseTask(task_id=request.part("id"), version=request.number("version", 0)))
        return request.redirect(url("tasks", task.task_id), "Released the task from its holder.")

    async def _vouch(self, request: PageRequest) -> Response:
        task = await request.run(ApproveTask(task_id=request.part("id"), version=request.number("version", 0)))
        return request.redirect(url("tasks", task.task_id), "Approved the task as it stands.")


def _changed_meanwhile(theirs: list[str], clashes: list[str]) -> str:
    clashing = ", ".join(clashes)
    advice = f"saving again replaces their {clashing} with yours" if clashing else "look it over, and save again"
    return f"Someone else has changed the {', '.join(theirs)} meanwhile; {advice}.".replace("_", " ")


def _both(name: str, theirs: str, mine: str) -> str:
    if name in _LISTS:
        return ", ".join(dict.fromkeys(filter(None, map(str.strip, f"{theirs},{mine}".split(",")))))
    both = lines_of_both(theirs, mine)
    return both if name == "description" else both.replace("\n", " / ")


def _typed(request: PageRequest) -> dict[str, str]:
    return {name: request.text(name) for name in _FIELDS}


def _texts(draft: TaskDraft) -> dict[str, str]:
    values = {name: getattr(draft, name) or "" for name in _FIELDS}
    return {name: ", ".join(value) if isinstance(value, tuple) else str(value) for name, value in values.items()}


def _marks(texts: Mapping[str, str]) -> dict[str, str]:
    return {name: digest_of(text)[:16] for name, text in texts.items()}


def _draft(request: PageRequest) -> CreateTask:
    return CreateTask(
        status=request.choice("status", FirstStatus) or FirstStatus.READY,
        space=request.line("space"),
        title=request.line("title"),
        description=request.text("description"),
        type=request.choice("type", TaskType),
        priority=request.choice("priority", Priority) or Priority.P3,
        dependencies=tuple(re.findall(r"[^\s,]+", request.line("dependencies"))),
        target_ref=request.line("target_ref") or None,
        tags=request.items("tags"),
        execution_mode=request.choice("execution_mode", Mode),
        risk_level=request.choice("risk_level", Risk),
        action_class=request.choice("action_class", ActionClass),
        preferred_agent=request.line("preferred_agent") or None,
        required_capabilities=request.items("required_capabilities"),
    )
