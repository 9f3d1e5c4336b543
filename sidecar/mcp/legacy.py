"""How a tool is declared, once: its name, arguments, permission and handler. The schema and checks come from that."""

import difflib
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from sidecar.api.actors import OWNER, Actor, Permission
from sidecar.errors import InvalidRequest
from sidecar.mcp.tool import Caller as Caller
from sidecar.mcp.tool import _compact, permission_for

# The arguments through which any tool of a toolset reaches further than the toolset itself.
_ARGUMENT_PERMISSIONS = {
    "offload": {
        "files": Permission.CODE,
        "path": Permission.CODE,
        "root": Permission.CODE,
        "save_to": Permission.LOCAL,
    },
}


class Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


A = TypeVar("A", bound=Arguments)


@dataclass(frozen=True)
class Call:
    """`progress` takes a message, the work done and the work in all (0 if unknown).

    `allows` is for a handler that leaves something out instead of refusing; the catalog fills it in.
    """

    caller: Caller
    progress: Callable[[str, int, int], Awaitable[None]]
    allows: Callable[[Permission], bool] = lambda _: False


@dataclass(frozen=True)
class Tool(Generic[A]):
    """A `read_only` tool may be called again by the proxy after a daemon restart.

    `permission` is what it needs beyond its toolset's own, in at least one space; its service checks the very space.
    """

    name: str
    toolset: str
    description: str
    arguments: type[A]
    handler: Callable[[Call, A], Awaitable[str]]
    read_only: bool = False
    destructive: bool = False
    permission: Permission | None = None

    def needs(self, given: Mapping[str, Any] | None = None) -> list[Permission]:
        """The permissions for a call with these arguments, or with only the required ones."""
        used = {*self.schema.get("required", ()), *(name for name, value in (given or {}).items() if value)}
        by_argument = [each for name, each in _ARGUMENT_PERMISSIONS.get(self.toolset, {}).items() if name in used]
        return [permission_for(self.toolset), *filter(None, [self.permission]), *by_argument]

    @cached_property
    def schema(self) -> dict[str, Any]:
        """Without titles, null alternatives or references, which cost tokens and which some clients refuse."""
        schema = self.arguments.model_json_schema()
        properties = {name: _compact(each, schema.get("$defs", {})) for name, each in schema["properties"].items()}
        required = {"required": schema["required"]} if "required" in schema else {}
        return {"type": "object", "properties": properties, **required, "additionalProperties": False}

    def parse(self, given: Mapping[str, Any]) -> A:
        """A null counts as an argument left out, as some clients send it so."""
        known = [field.alias or name for name, field in self.arguments.model_fields.items()]
        for name in given:
            if name not in known:
                close = difflib.get_close_matches(name, known, n=1)
                advice = f"did you mean `{close[0]}`?" if close else f"it takes {', '.join(known) or 'none'}."
                raise InvalidRequest(f"{self.name} has no argument `{name}`; {advice}")
        try:
            return self.arguments.model_validate({name: value for name, value in given.items() if value is not None})
        except ValidationError as error:
            fault = error.errors()[0]
            where = ".".join(map(str, fault["loc"]))
            if fault["type"] == "missing":
                raise InvalidRequest(f"{self.name} needs the argument `{where}`.") from None
            reason = fault["msg"].removeprefix("Value error, ").rstrip(".")
            raise InvalidRequest(f"The argument `{where}` is wrong: {reason}." if where else f"{reason}.") from None


@dataclass(frozen=True)
class Order:
    """What the person at the CLI asked for, and from which worktree."""

    root: Path
    arguments: Mapping[str, Any]
    report: Callable[[str, int, int], None]
    actor: Actor = OWNER

    async def progress(self, message: str, done: int, total: int) -> None:
        self.report(message, done, total)


Command = Callable[[Order], Awaitable[object]]
