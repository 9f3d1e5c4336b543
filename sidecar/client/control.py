"""Runs one of the CLI's commands in the daemon: a request line, any number of progress lines, then the outcome."""

import json
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from typing import Any

from sidecar.client.socket import DaemonSocket, encode
from sidecar.errors import DaemonUnavailable, error_from

CONTROL_GREETING = {"mode": "control"}

OnProgress = Callable[[str, int, int], None]


def run_command(
    link: DaemonSocket,
    command: str,
    arguments: Mapping[str, object] | None = None,
    on_progress: OnProgress | None = None,
) -> Any:
    """The command's result. The link is closed afterwards; closing it early cancels the command."""
    with closing(link):
        with suppress(ConnectionError):
            link.send(encode({"command": command, "arguments": arguments or {}}))
        while line := link.receive():
            reply = json.loads(line)
            if "error" in reply:
                raise error_from(reply["error"], reply["message"])
            if "result" in reply:
                return reply["result"]
            if on_progress is not None:
                on_progress(*reply["progress"])
    raise DaemonUnavailable("The daemon stopped before it answered; see `sidecar logs`, then run `sidecar up`.")
