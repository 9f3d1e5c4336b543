"""Learns the editor's name and session ids, by which the daemon tells whose hook is asking."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from sidecar.client.conversation import parameter, parse
from sidecar.client.location import Location
from sidecar.client.socket import CONTROL_GREETING, connect, run_command
from sidecar.errors import SidecarError

# With the lowest release it never makes an older daemon leave, since it would not start the successor.
PASSIVE_GREETING = {**CONTROL_GREETING, "release": [0]}

_LONGEST_ID = 200
_MOST_IDS = 64
_CLIENT_KEY = "io.modelcontextprotocol/clientInfo"


def session_in_environment() -> str:
    """Claude Code gives it to its servers and to its shell."""
    return os.environ.get("CLAUDE_CODE_SESSION_ID", "")[:_LONGEST_ID].encode(errors="replace").decode()


def ask_quietly(location: Location, command: str, arguments: Mapping[str, object]) -> Any:
    """The result of a command, or None if no daemon runs or it fails."""
    with suppress(SidecarError, OSError):
        if link := connect(location, PASSIVE_GREETING):
            return run_command(link, command, arguments)
    return None


class Introduction:
    """What the editor has said of itself so far."""

    def __init__(self, holder: str) -> None:
        self._holder = holder
        self._sessions = list(filter(None, [session_in_environment()]))
        self._client: str | None = None
        self._is_connecting = False

    def facts(self) -> dict[str, object]:
        """They go into each greeting, so that a new daemon learns them too."""
        return {"holder": self._holder, "sessions": self._sessions, "client": self._client}

    @contextmanager
    def held_back(self, location: Location) -> Iterator[dict[str, object]]:
        """Gives the facts for a greeting. What is learnt while that daemon starts is told to it afterwards."""
        self._is_connecting = True
        greeted = self.facts()
        try:
            yield greeted
        finally:
            self._is_connecting = False
        if self.facts() != greeted:
            ask_quietly(location, "hook.introduce", self.facts())

    def watching(self, lines: Iterable[bytes], project: Callable[[], Location | None]) -> Iterator[bytes]:
        """Passes the editor's lines on, once the daemon has heard what is new in them."""
        for line in lines:
            known = self.facts()
            self._learn(line)
            if self.facts() != known and not self._is_connecting and (location := project()):
                ask_quietly(location, "hook.introduce", self.facts())
            yield line

    def _learn(self, line: bytes) -> None:
        if self._client is None and b'clientInfo"' in line:
            self._client = _text_in(line, "clientInfo", "name") or _text_in(line, "_meta", _CLIENT_KEY, "name")
        # Codex names its session in each call.
        session = _text_in(line, "_meta", "sessionId") if b'"sessionId"' in line else None
        if session and session not in self._sessions:
            self._sessions = [*self._sessions, session][-_MOST_IDS:]


def _text_in(line: bytes, *keys: str) -> str | None:
    value = parameter(parse(line), *keys)
    return value[:_LONGEST_ID].encode(errors="replace").decode() if isinstance(value, str) else None
