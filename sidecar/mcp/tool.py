"""Derives an MCP tool from an operation: its description, its schema, and the permissions that it needs."""

from collections.abc import Mapping
from dataclasses import MISSING, dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any, cast

from sidecar.api.actors import NOBODY, Actor, Permission
from sidecar.api.operation import Effect, Operation
from sidecar.mcp.arguments import as_meant
from sidecar.router import adapter_for, parse

_TOOLSET_PERMISSIONS = {
    "code": Permission.CODE,
    "offload": Permission.MODEL,
    "knowledge": Permission.READ,
    "tasks": Permission.READ_TASKS,
}
# An ordinary call comes nowhere near an upper bound of this size, and one that passes it is told.
_FAR_BOUND = 200


def permission_for(toolset: str) -> Permission:
    """What every tool and resource of the toolset needs. One that is not listed is for ADMINs."""
    return _TOOLSET_PERMISSIONS.get(toolset, Permission.ADMIN)


@dataclass(frozen=True, eq=False)
class Caller:
    """One connection. `root` is the worktree that it was started in, `name` what `--as` gave, and `actor` who it is."""

    root: Path
    toolsets: frozenset[str]
    name: str | None = None
    actor: Actor = NOBODY


class Tool:
    def __init__(self, operation: type[Operation[Any]]) -> None:
        spec = operation.spec
        self.operation = operation
        self.name = spec.tool or spec.name
        self.toolset = spec.toolset
        self.description = " ".join((operation.__doc__ or "").partition("\n\n")[0].split())
        self.read_only = spec.effect is Effect.READS
        self.destructive = spec.effect is Effect.DESTROYS
        offered = (each for each in fields(operation) if each.metadata.get("in_tool", True))
        self._fields = {each.metadata.get("alias", each.name): each for each in offered}

    @cached_property
    def listing(self) -> dict[str, Any]:
        """Its entry in `tools/list`."""
        hints = {"readOnlyHint": self.read_only} | ({} if self.read_only else {"destructiveHint": self.destructive})
        return {"name": self.name, "description": self.description, "inputSchema": self.schema, "annotations": hints}

    def needs(self, given: Mapping[str, Any] | None = None) -> list[Permission]:
        """The permissions for a call with these arguments, or with only the required ones."""
        return [permission_for(self.toolset), *self.operation.permissions(given or {})]

    def as_meant(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """Call it first, since `needs` goes by the arguments' names."""
        return as_meant(given, self._fields, is_about_notes=self.toolset == "knowledge")

    def parse(self, given: Mapping[str, Any]) -> Operation[Any]:
        return parse(self.operation, given, self.name, self._fields)

    @cached_property
    def schema(self) -> dict[str, Any]:
        """Without titles, empty defaults, null alternatives or references: they cost tokens, or clients refuse them.

        Nor does it say that no other argument is taken: `parse` refuses one, with advice.
        """
        whole = adapter_for(cast(type, self.operation)).json_schema()
        properties = {
            name: field.metadata.get("schema") or _compact(whole["properties"][name], whole.get("$defs", {}))
            for name, field in self._fields.items()
            if field.metadata.get("schema") != {}
        }
        names = [name for name, field in self._fields.items() if field.default is MISSING]
        required = {"required": names} if names else {}
        return {"type": "object", "properties": properties, **required}


def _compact(schema: Mapping[str, Any], definitions: Mapping[str, Any]) -> dict[str, Any]:
    compact = {key: value for key, value in schema.items() if _is_worth_saying(key, value)}
    options = [option for option in compact.get("anyOf", ()) if option.get("type") != "null"]
    if len(options) == 1:
        del compact["anyOf"]
        return _compact(options[0] | compact, definitions)
    if "$ref" in compact:
        target = definitions[compact.pop("$ref").rpartition("/")[2]]
        return _compact({key: value for key, value in target.items() if key != "description"} | compact, definitions)
    if "items" in compact:
        compact["items"] = _compact(compact["items"], definitions)
    return compact


def _is_worth_saying(key: str, value: object) -> bool:
    is_plain_bound = key in ("minimum", "minItems", "minLength") and value in (0, 1)
    is_plain_bound |= key in ("maximum", "maxItems", "maxLength") and isinstance(value, int) and value >= _FAR_BOUND
    return key != "title" and not is_plain_bound and value is not False and value not in (None, "", [])
