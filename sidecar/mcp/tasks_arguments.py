"""The arguments of the `tasks` toolset. Choices come in any letter case, and a list of one needs no brackets."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, WithJsonSchema

from sidecar.api.task_modes import Mode
from sidecar.api.task_values import ActionClass, Priority, Risk, Status, TaskType
from sidecar.config.settings import in_capitals
from sidecar.mcp.legacy import Arguments

_MOST_LISTED = 1000
_CAPITALS = BeforeValidator(in_capitals)
_SMALL_LETTERS = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)

Words = Annotated[tuple[str, ...], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]


class CreateTask(Arguments):
    space: str
    title: str
    description: str | None = None
    type: Annotated[TaskType | None, _SMALL_LETTERS] = None
    priority: Annotated[Priority, _CAPITALS] = Priority.P3
    status: Annotated[Literal["READY", "OPEN"], _CAPITALS] = "READY"
    dependencies: Words | None = None
    target_ref: str | None = None
    tags: Words | None = None
    execution_mode: Annotated[Mode | None, _CAPITALS] = None
    risk_level: Annotated[Risk | None, _CAPITALS] = None
    action_class: Annotated[ActionClass | None, _CAPITALS] = None
    preferred_agent: str | None = None
    required_capabilities: Words | None = None


class ListTasks(Arguments):
    """Its choices are left out of the schema, which two tools would repeat; a wrong one is answered with them."""

    space: str | None = None
    status: Annotated[Status | None, _CAPITALS, WithJsonSchema({"type": "string"})] = None
    type: Annotated[TaskType | None, _SMALL_LETTERS, WithJsonSchema({"type": "string"})] = None
    limit: Annotated[int, Field(ge=1), AfterValidator(lambda limit: min(limit, _MOST_LISTED))] = 100
    cursor: str | None = None


class OfTask(Arguments):
    task_id: str


class GetTask(OfTask):
    cursor: str | None = None


class Decide(OfTask):
    note: str | None = None
    version: int | None = None


class UpdateTask(OfTask):
    note: str | None = None
    status: Annotated[Literal["OPEN", "READY", "BLOCKED", "CANCELLED"] | None, _CAPITALS] = None
    priority: Annotated[Priority | None, _CAPITALS] = None
    dependencies: Words | None = None


class ReviewTask(Decide):
    decision: Annotated[Literal["accept", "reject"], _SMALL_LETTERS]
    rework: bool | None = None


class ClaimTask(Arguments):
    task_id: str | None = None
    space: str | None = None
    lease_seconds: int | None = None


class OfHeldTask(OfTask):
    claim_token: str


class LeaseOfTask(OfHeldTask):
    lease_seconds: int | None = None


class CompleteTask(OfHeldTask):
    result: str | None = None
    result_refs: Words | None = None


class FailTask(OfHeldTask):
    reason: str | None = None


class ListClaims(Arguments):
    space: str | None = None
    active_only: bool = True
    cursor: str | None = None
