"""What the proxy answers by itself, in both protocol eras, while it has no daemon. A test holds it to the daemon's."""

import json
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import sidecar
from sidecar.client.conversation import Message, parameter
from sidecar.client.location import Location
from sidecar.client.socket import encode, release
from sidecar.files import replace_file
from sidecar.templates import prompt

# `make docs` writes it from the operations, which take too long to import.
DECLARED_TOOLS = Path(__file__).with_name("tools.json")

_HANDSHAKE_VERSIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
_STATELESS_VERSIONS = ("2026-07-28",)
_SERVER = {"name": "sidecar", "version": sidecar.__version__}
_EMPTY_LISTS = {"resources/list": "resources", "resources/templates/list": "resourceTemplates"}


def is_stateless(request: Message) -> bool:
    return parameter(request, "_meta", "io.modelcontextprotocol/protocolVersion") is not None


class Offer:
    """`project` gives the project if there is one yet, and `caller` what tells this editor's rights from another's.

    The tools are those of a new local agent, unless the daemon last gave this caller others.
    """

    def __init__(
        self, toolsets: Sequence[str], project: Callable[[], Location | None], caller: Callable[[], object]
    ) -> None:
        self._toolsets = toolsets
        self._project = project
        self._caller = caller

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
            result = {"tools": self._tools()}
        elif method in _EMPTY_LISTS:
            result = {_EMPTY_LISTS[method]: []}
        else:
            return {} if method == "ping" else None
        if is_stateless(request):
            result |= {"resultType": "complete", "cacheScope": "private", "ttlMs": 0}
            result["_meta"] = {"io.modelcontextprotocol/serverInfo": _SERVER}
        return result

    def remember(self, tools: object) -> None:
        """Keeps what the daemon has listed, since some editors ask only once."""
        if tools != self._tools() and (record := self._record()):
            with suppress(OSError):
                replace_file(record, encode([release(), tools]))

    def _tools(self) -> object:
        if record := self._record():
            with suppress(OSError, ValueError, TypeError):
                written_by, tools = json.loads(record.read_bytes())
                if written_by == release():
                    return tools
        project = self._project()
        has_model = project is not None and project.model_marker.exists()
        return [
            each["tool"]
            for each in json.loads(DECLARED_TOOLS.read_bytes())
            if has_model or not each["needs_model"]
            if not self._toolsets or each["toolset"] in self._toolsets
        ]

    def _record(self) -> Path | None:
        project = self._project()
        # A real hash would load OpenSSL, which is a fifth of the proxy's memory.
        name = zlib.crc32(encode([self._caller(), sorted(self._toolsets)]))
        return project.state / f"tools-{name:08x}.json" if project else None


def _introduction(*, lists_change: bool) -> Message:
    capabilities = {"resources": {"listChanged": lists_change, "subscribe": True}, "tools": {"listChanged": True}}
    return {"capabilities": capabilities, "instructions": prompt("mcp_instructions")}
