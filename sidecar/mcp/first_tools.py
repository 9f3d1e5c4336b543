"""Prints the tools that a new local agent gets in the toolsets named, for a proxy that has no daemon to ask."""

import importlib
import json
import pkgutil
import sys
from collections.abc import Collection, Iterator
from typing import Any

import sidecar.api
from sidecar.access.directory import CEILINGS
from sidecar.api.access import Principal
from sidecar.api.actors import Kind, Role
from sidecar.api.operation import Operation
from sidecar.mcp.tool import Tool


def first_tools(toolsets: Collection[str]) -> list[dict[str, Any]]:
    for module in pkgutil.iter_modules(sidecar.api.__path__, "sidecar.api."):
        importlib.import_module(module.name)
    allowed = {*CEILINGS[Role.AGENT], *Principal.new("", Role.AGENT, Kind.LOCAL, 0).outside_spaces()}
    tools = [Tool(each) for each in dict.fromkeys(_below(Operation)) if each.spec.tool and not each.spec.needs_model]
    return [
        {"name": tool.name, "description": tool.description, "inputSchema": tool.schema, "annotations": _hints(tool)}
        for tool in tools
        if (not toolsets or tool.toolset in toolsets) and allowed.issuperset(tool.needs())
    ]


def _hints(tool: Tool) -> dict[str, bool]:
    return {"readOnlyHint": tool.read_only} | ({} if tool.read_only else {"destructiveHint": tool.destructive})


def _below(base: type[Operation[Any]]) -> Iterator[type[Operation[Any]]]:
    for each in base.__subclasses__():
        yield each
        yield from _below(each)


if __name__ == "__main__":
    json.dump(first_tools(sys.argv[1:]), sys.stdout)
