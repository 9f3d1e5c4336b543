"""What the proxy answers by itself, in both protocol eras, while it has no daemon. A test holds it to the daemon's."""

import json
import os
import sys
from collections.abc import Sequence
from functools import cached_property

import sidecar
from sidecar.client.conversation import Message, parameter
from sidecar.errors import DaemonUnavailable
from sidecar.templates import prompt

_HANDSHAKE_VERSIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
_STATELESS_VERSIONS = ("2026-07-28",)
_SERVER = {"name": "sidecar", "version": sidecar.__version__}
_EMPTY_LISTS = {"resources/list": "resources", "resources/templates/list": "resourceTemplates"}


def is_stateless(request: Message) -> bool:
    return parameter(request, "_meta", "io.modelcontextprotocol/protocolVersion") is not None


class Offer:
    def __init__(self, toolsets: Sequence[str]) -> None:
        self._toolsets = toolsets

    def result_for(self, request: Message) -> Message | None:
        """None for what only a daemon can answer."""
        method = str(request["method"])
        if method == "initialize":
            asked = parameter(request, "protocolVersion")
            version = asked if asked in _HANDSHAKE_VERSIONS else _HANDSHAKE_VERSIONS[-1]
            return _introduction(lists_change=False) | {"protocolVersion": version, "serverInfo": _SERVER}
        result: Message
        if method == "server/discover":
            result = _introduction(lists_change=True) | {"supportedVersions": _STATELESS_VERSIONS}
        elif method == "tools/list":
            result = {"tools": self._tools}
        elif method in _EMPTY_LISTS:
            result = {_EMPTY_LISTS[method]: []}
        else:
            return {} if method == "ping" else None
        if is_stateless(request):
            result |= {"resultType": "complete", "cacheScope": "private", "ttlMs": 0}
            result["_meta"] = {"io.modelcontextprotocol/serverInfo": _SERVER}
        return result

    @cached_property
    def _tools(self) -> object:
        import subprocess  # Only a proxy with no project pays for this import.

        command = [sys.executable, "-P", "-m", "sidecar.mcp.first_tools", *self._toolsets]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, cwd=os.path.abspath(os.sep))
        if done.returncode:
            raise DaemonUnavailable("Sidecar could not list its tools; run `sidecar doctor` in a project.")
        return json.loads(done.stdout)


def _introduction(*, lists_change: bool) -> Message:
    capabilities = {"resources": {"listChanged": lists_change, "subscribe": True}, "tools": {"listChanged": True}}
    return {"capabilities": capabilities, "instructions": prompt("mcp_instructions")}
