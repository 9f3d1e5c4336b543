"""Plugs the dispatcher and its workers into the daemon."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import Any

from sidecar.dispatch.service import Dispatch
from sidecar.mcp.admin import admin_tools
from sidecar.mcp.legacy import Command, Tool


class DispatchOperations:
    def __init__(self, dispatch: Dispatch) -> None:
        self.dispatch = dispatch

    def tools(self) -> Iterable[Tool[Any]]:
        return admin_tools(self.dispatch)

    def commands(self) -> Mapping[str, Command]:
        dispatch = self.dispatch
        functions: dict[str, Callable[..., Awaitable[object]]] = {
            "agent.list": dispatch.overview,
            "agent.show": dispatch.agent,
            "agent.add": dispatch.add,
            "agent.change": dispatch.change,
            "agent.remove": dispatch.remove,
            "agent.pause": dispatch.pause,
            "agent.resume": dispatch.resume,
            "agent.jobs": dispatch.jobs,
            "agent.job": dispatch.job,
            "agent.why": dispatch.explain,
        }
        return {name: _with_its_arguments(function) for name, function in functions.items()}


def _with_its_arguments(function: Callable[..., Awaitable[object]]) -> Command:
    return lambda order: function(order.actor, **order.arguments)
