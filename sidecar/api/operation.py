"""How an operation is declared, once. The socket's command, the MCP tool and the reference pages derive from that.

    class Approve(TaskOperation[TaskDetail], name="task.approve", tool="approve_task", permission=Permission.APPROVE):
        '''Lets a task begin.'''

        task_id: str
        note: str = ""

The class's fields are the arguments, its type parameter is the result, and its docstring's first paragraph is the
tool's description. A keyword that it leaves out comes from its base class, except for `name` and `tool`. One method in
the feature's `operations.py`, marked `@handler`, carries it out.
"""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import MISSING, dataclass, field, fields, replace
from enum import Enum, auto
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar, dataclass_transform, get_args, get_type_hints

from sidecar.api.actors import Actor, Permission
from sidecar.api.codec import to_json_text
from sidecar.executors import Executor

R = TypeVar("R")
F = TypeVar("F", bound=Callable[..., Any])

# Takes a message, the work done, and the work in all (0 if unknown).
Progress = Callable[[str, int, int], Awaitable[None]]


class Effect(Enum):
    """What a tool tells its client. The proxy repeats one that only `READS` after the daemon has restarted."""

    READS = auto()
    WRITES = auto()
    DESTROYS = auto()


@dataclass(frozen=True)
class Spec:
    """`permission` is needed in at least one space; the feature checks the very space.

    A handler that blocks runs on `executor`. An `async` one runs on the event loop, and hands on what blocks itself.
    Unless it `needs_state`, it does not wait for a team's database to be reached. One that `needs_model` is listed as
    a tool only once there has been a model.
    """

    name: str = ""
    result: Any = None
    permission: Permission = Permission.ADMIN
    executor: Executor = Executor.DAEMON
    tool: str | None = None
    toolset: str = "admin"
    effect: Effect = Effect.WRITES
    needs_state: bool = True
    needs_model: bool = False


def argument(
    *,
    default: Any = MISSING,
    description: str | None = None,
    needs: Permission | None = None,
    in_tool: bool = True,
    advice: str = "",
    schema: dict[str, Any] | None = None,
    **bounds: Any,
) -> Any:
    """`needs` is a further permission for whoever gives it. `schema` replaces the one that its type would give.

    With an empty `schema` a tool takes the argument, but does not list it. `advice` ends the refusal of a wrong value.
    `bounds` are pydantic's: `ge`, `le`, `min_length`, `max_length`, and `alias` for another name on the wire.
    """
    marks = {"needs": needs, "in_tool": in_tool, "advice": advice, "schema": schema}
    return field(default=default, metadata={"description": description, **marks, **bounds})


@dataclass_transform(frozen_default=True, kw_only_default=True, field_specifiers=(argument, field))
class Operation(Generic[R]):
    """A request to the daemon. A subclass with no `name` only holds what others share."""

    __dataclass_fields__: ClassVar[dict[str, Any]]
    spec: ClassVar[Spec] = Spec()

    def __init_subclass__(
        cls,
        *,
        name: str = "",
        tool: str | None = None,
        permission: Permission | None = None,
        executor: Executor | None = None,
        toolset: str | None = None,
        effect: Effect | None = None,
        needs_state: bool | None = None,
        needs_model: bool | None = None,
    ) -> None:
        super().__init_subclass__()
        results = [each for base in vars(cls).get("__orig_bases__", ()) for each in get_args(base)]
        stated: dict[str, Any] = {"permission": permission, "executor": executor, "toolset": toolset, "effect": effect}
        stated |= {"needs_state": needs_state, "needs_model": needs_model, "result": next(iter(results), None)}
        own = {key: value for key, value in stated.items() if value is not None}
        cls.spec = replace(cls.spec, name=name, tool=tool, **own)
        # Without the methods that nobody calls, since making each slows the start of every command.
        dataclass(cls, frozen=True, kw_only=True, eq=False, repr=False)

    @classmethod
    def permissions(cls, given: Mapping[str, object]) -> list[Permission]:
        """What a request with these arguments needs. A required argument counts as given."""
        used = [each for each in fields(cls) if each.default is MISSING or given.get(each.name)]
        return [cls.spec.permission, *filter(None, (each.metadata.get("needs") for each in used))]

    def tool_text(self, result: R) -> str:
        """The result as an MCP client gets it."""
        return result if isinstance(result, str) else to_json_text(result)


async def _unheard(message: str, done: int, total: int) -> None:
    pass


@dataclass(frozen=True)
class Call:
    """Who asks, and from which worktree."""

    actor: Actor
    root: Path
    progress: Progress = _unheard


def handler(method: F) -> F:
    """Marks `method(self, call: Call, asked: SomeOperation) -> ItsResult`. It serves that one's subclasses too."""
    hints = get_type_hints(method)
    operation = hints["asked"]
    if hints["return"] != operation.spec.result:
        raise TypeError(f"{method.__qualname__} must return {operation.spec.result}, as {operation.__name__} declares.")
    vars(method)["operation"] = operation
    return method
