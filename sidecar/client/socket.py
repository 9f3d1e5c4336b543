"""One connection to a daemon: where it listens, the greeting, messages and their size, and running a command on it.

The daemon publishes its address in `endpoint.json`. A client sends one greeting line and reads one welcome line; what
follows is MCP or a control command. Nothing but the greeting is sent to a listener that has not proved itself.
"""

import json
import os
import socket
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from typing import Any

import sidecar
from sidecar.client.location import Location
from sidecar.errors import DaemonUnavailable, InvalidRequest, SidecarError, error_from
from sidecar.system.unix_socket import unix_socket, user_id

# JSON spells a control character, and some encoders spell `<`, as six bytes. A form does that to a line's end.
MOST_GROWTH = 6
_WELCOME_SECONDS = 20
# The system itself accepts, however busy the daemon is. Windows takes two seconds to say that nothing listens.
_LOOPBACK_SECONDS = 0.75
# An editor is welcomed once the daemon has loaded everything, which a virus scanner makes slow after an install.
_LOADING_SECONDS = 120
CONTROL_GREETING = {"mode": "control"}

OnProgress = Callable[[str, int, int], None]


def unescaped_size(message: bytes) -> int:
    """Its length with each escape counted as the bytes that it stands for. It needs no parse, so any bytes will do."""
    rest = message.replace(b"\\\\", b"_").lower()
    escapes, numbered = rest.count(b"\\"), rest.count(b"\\u")
    if not numbered:
        return len(rest) - escapes
    ascii_ones = sum(rest.count(b"\\u00%x" % digit) for digit in range(8))
    up_to_two_bytes = sum(rest.count(b"\\u0%x" % digit) for digit in range(8))
    surrogates = sum(rest.count(b"\\ud%x" % digit) for digit in range(8, 16))
    return len(rest) - (escapes - numbered) - 3 * numbered - up_to_two_bytes - ascii_ones - surrogates


def check_message_size(message: bytes, limit: int, refusal: type[InvalidRequest] = InvalidRequest) -> None:
    if len(message) > limit and (len(message) > MOST_GROWTH * limit or unescaped_size(message) > limit):
        raise refusal(f"The message is over limits.message_bytes ({limit:,}); send less at once.")


def release() -> list[int]:
    """Orders installations: by version, then by when each was installed, since a git URL may not change the version."""
    numbers = [int(part) for part in sidecar.__version__.split(".")[:3]]
    return [*numbers, int(os.stat(sidecar.__file__).st_mtime)]


def encode(message: object) -> bytes:
    return json.dumps(message, separators=(",", ":")).encode() + b"\n"


class DaemonSocket:
    """A connection that the daemon has welcomed."""

    def __init__(self, connection: socket.socket) -> None:
        self._socket = connection
        self._reader = connection.makefile("rb")
        self.welcome: dict[str, Any] = {}

    def send(self, line: bytes) -> None:
        self._socket.sendall(line)

    def receive(self) -> bytes:
        """The next whole line, or nothing once the daemon has gone."""
        try:
            line = self._reader.readline()
        except ConnectionError:
            return b""
        return line if line.endswith(b"\n") else b""

    def hang_up(self) -> None:
        """Ends the connection from any thread. Whoever reads it still closes it."""
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self.hang_up()
        self._reader.close()
        self._socket.close()


def read_endpoint(location: Location) -> dict[str, Any] | None:
    try:
        endpoint = json.loads(location.endpoint_file.read_bytes())
    except (OSError, ValueError):
        return None
    # A copied repository brings along the address of the original's daemon, and a moved one that of its former place.
    is_own = isinstance(endpoint, dict) and endpoint.get("state") == str(location.state)
    return endpoint if is_own and endpoint.get("project") in (None, str(location.main)) else None


def connect(location: Location, greeting: Mapping[str, object]) -> DaemonSocket | None:
    """A link to the running daemon. None if there is none, or if it is older and now gives way."""
    endpoint = read_endpoint(location)
    if endpoint is None:
        return None
    try:
        connection = _dial(endpoint)
    except (OSError, KeyError):
        return None
    if greeting.get("mode") == "mcp" and not greeting.get("only_if_ready"):
        connection.settimeout(_LOADING_SECONDS)
    link = DaemonSocket(connection)
    try:
        if _greet(link, endpoint, {"worktree": str(location.worktree), **greeting}):
            connection.settimeout(None)
            return link
    except SidecarError:
        link.close()
        raise
    link.close()
    return None


def is_listening(location: Location) -> bool:
    """A daemon that was killed leaves its address behind."""
    with suppress(OSError, KeyError), _dial(read_endpoint(location) or {}):
        return True
    return False


def _dial(endpoint: Mapping[str, Any]) -> socket.socket:
    if "port" in endpoint:
        connection = socket.create_connection(("127.0.0.1", endpoint["port"]), _LOOPBACK_SECONDS)
        connection.settimeout(_WELCOME_SECONDS)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return connection
    if os.lstat(os.path.dirname(endpoint["socket"])).st_uid != user_id():
        raise PermissionError(endpoint["socket"])
    connection = unix_socket()
    connection.settimeout(_WELCOME_SECONDS)
    try:
        connection.connect(endpoint["socket"])
    except OSError:
        connection.close()
        raise
    return connection


def _greet(link: DaemonSocket, endpoint: Mapping[str, Any], greeting: Mapping[str, object]) -> bool:
    try:
        link.send(encode({"release": release(), "key": endpoint.get("key"), **greeting}))
        welcome = json.loads(link.receive())
    except TimeoutError:
        raise DaemonUnavailable(
            f"The daemon (pid {endpoint.get('pid')}) does not answer; run `sidecar down`, then `sidecar up`."
        ) from None
    except (OSError, ValueError):
        return False
    if not isinstance(welcome, dict) or welcome.get("proof") != endpoint.get("proof") or welcome.get("leaving"):
        return False
    if "error" in welcome:
        raise error_from(welcome["error"], welcome["message"])
    link.welcome = welcome
    return True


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
