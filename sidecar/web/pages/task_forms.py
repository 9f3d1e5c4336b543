"""Creating and changing tasks. An edit, a new status or a release holds only for the task as the person saw it."""

import re
from collections.abc import Mapping
from dataclasses import fields
from functools import partial
from pathlib import Path

from starlette.responses import Response

from sidecar.access.names import digest_of
from sidecar.api.actors import Permission
from sidecar.api.task_modes import Mode
from sidecar.api.task_values import UNFINISHED, ActionClass, Priority, Risk, Status, TaskDraft, TaskType
from sidecar.errors import Conflict, SidecarError
from sidecar.executors import Executor
from sidecar.tasks.query import TaskFilter
from sidecar.tasks.service import Work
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
_MOST_SUGGESTIONS = 100


class TaskForms:
    def __init__(self, root: Path, work: Work) -> None:
        self._root = root
        self._work = work

    def pages(self) -> list[Page]:
        return [
            page("/tasks/new", self._ask_for_new, Permission.CREATE_TASKS),
            action("/tasks/new", self._create, Permission.CREATE_TASKS),
            page("/tasks/{id}/edit", self._ask_for_changes, Permission.CREATE_TASKS),
            action("/tasks/{id}/edit", self._edit, Permission.CREATE_TASKS),
            action("/tasks/{id}/update", self._update, Permission.CREATE_TASKS),
            action("/tasks/{id}/release", self._release, Permission.ADMIN),
            action("/tasks/{id}/vouch", self._vouch, Permission.APPROVE),
        ]

    async def _ask_for_new(self, visit: PageRequest) -> Response:
        return await self._form(visit, "", _typed(visit) | {"priority": Priority.P3})

    async def _create(self, visit: PageRequest) -> Response:
        try:
            status = visit.choice("status", Status) or Status.READY
            task = await Executor.WEB.run(self._work.editor.create, visit.actor, _draft(visit), self._root, status)
        except SidecarError as error:
            return await self._form(visit, "", _typed(visit), error=error)
        return visit.redirect(url("tasks", task.id), f"Created `{task.id}`.")

    async def _ask_for_changes(self, visit: PageRequest) -> Response:
        task, _ = await Executor.WEB.run(self._work.query.get, visit.actor, visit.part("id"))
        return await self._form(visit, task.id, _texts(task), _marks(_texts(task)))

    async def _edit(self, visit: PageRequest) -> Response:
        """If someone else has edited it meanwhile, the form returns with both changes, to be saved again."""
        task, steps = await Executor.WEB.run(self._work.query.get, visit.actor, visit.part("id"))
        typed, current = _typed(visit), _texts(task)
        was, wanted, now = {name: visit.line(f"was_{name}") for name in _FIELDS}, _marks(typed), _marks(current)
        changed = [name for name in _FIELDS if name in visit.given and wanted[name] != was[name]]
        try:
            if theirs := [name for name in _FIELDS if now[name] != was[name]]:
                raise Conflict(_changed_meanwhile(theirs, changed))
            changes = {name: getattr(_draft(visit), name) for name in changed}
            update = self._work.editor.update
            await Executor.WEB.run(update, visit.actor, task.id, self._root, changes, version=len(steps))
        except SidecarError as error:
            shown = current | {name: typed[name] for name in changed}
            return await self._form(visit, task.id, shown, now, error)
        return visit.redirect(url("tasks", task.id), "Saved.")

    async def _form(
        self,
        visit: PageRequest,
        task_id: str,
        texts: Mapping[str, str],
        was: Mapping[str, str] | None = None,
        error: SidecarError | None = None,
    ) -> Response:
        wanted = TaskFilter(statuses=UNFINISHED, latest_first=True)
        others = await Executor.WEB.run(self._work.query.scanned, visit.actor, wanted, _MOST_SUGGESTIONS)
        return await visit.render(
            "task_form.html",
            status=status_of(error) if error else 200,
            task_id=task_id,
            texts=texts,
            was=was or {},
            error=error and visit.told(error),
            choices=_CHOICES,
            others=[task for task in others if task.id != task_id],
        )

    async def _update(self, visit: PageRequest) -> Response:
        status, note = visit.choice("status", Status), visit.text("note")
        update = partial(self._work.editor.update, version=visit.number("version", 0) if status else None)
        task = await Executor.WEB.run(update, visit.actor, visit.part("id"), self._root, {}, status, note)
        return visit.redirect(url("tasks", task.id), f"The task is {task.status}." if status else "Saved.")

    async def _release(self, visit: PageRequest) -> Response:
        release = partial(self._work.task_claims.force_release, version=visit.number("version", 0))
        task = await Executor.WEB.run(release, visit.actor, visit.part("id"))
        return visit.redirect(url("tasks", task.id), "Released the task from its holder.")

    async def _vouch(self, visit: PageRequest) -> Response:
        version = visit.number("version", 0)
        task = await Executor.WEB.run(self._work.decisions.approve, visit.actor, visit.part("id"), "", version)
        return visit.redirect(url("tasks", task.id), "Approved the task as it stands.")


def _changed_meanwhile(theirs: list[str], mine: list[str]) -> str:
    clashing = ", ".join(name for name in theirs if name in mine)
    advice = f"saving again replaces their {clashing} with yours" if clashing else "look it over, and save again"
    return f"Someone else has changed the {', '.join(theirs)} meanwhile; {advice}.".replace("_", " ")


def _typed(visit: PageRequest) -> dict[str, str]:
    return {name: visit.text(name) for name in _FIELDS}


def _texts(draft: TaskDraft) -> dict[str, str]:
    values = {name: getattr(draft, name) or "" for name in _FIELDS}
    return {name: ", ".join(value) if isinstance(value, tuple) else str(value) for name, value in values.items()}


def _marks(texts: Mapping[str, str]) -> dict[str, str]:
    return {name: digest_of(text)[:16] for name, text in texts.items()}


def _draft(visit: PageRequest) -> TaskDraft:
    return TaskDraft(
        space=visit.line("space"),
        title=visit.line("title"),
        description=visit.text("description"),
        type=visit.choice("type", TaskType),
        priority=visit.choice("priority", Priority) or Priority.P3,
        dependencies=tuple(re.findall(r"[^\s,]+", visit.line("dependencies"))),
        target_ref=visit.line("target_ref") or None,
        tags=visit.items("tags"),
        execution_mode=visit.choice("execution_mode", Mode),
        risk_level=visit.choice("risk_level", Risk),
        action_class=visit.choice("action_class", ActionClass),
        preferred_agent=visit.line("preferred_agent") or None,
        required_capabilities=visit.items("required_capabilities"),
    )
