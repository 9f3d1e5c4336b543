"""The daemon's socket, and the endpoint file that names it. Only the lock's holder makes one.

A Unix socket lies in a folder that only this user can enter, and each peer's uid is checked. Over loopback TCP, a key
that only this user can read does the same job. It never removes a socket or a file that it did not make.
"""

import asyncio
import hmac
import json
import os
import secrets
import socket
import stat
import struct
import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path

from sidecar.client.location import Location, short_hash
from sidecar.errors import DaemonUnavailable
from sidecar.files import Stamp, replace_file, stamp_of

OnConnection = Callable[[asyncio.StreamReader, asyncio.StreamWriter], Awaitable[None]]


class Listener:
    def __init__(self, location: Location, transport: str, line_bytes: int, on_connection: OnConnection) -> None:
        self._location = location
        self._line_bytes = line_bytes
        self._on_connection = on_connection
        self._key = secrets.token_urlsafe()
        self._server: asyncio.Server | None = None
        self._made: dict[Path, Stamp | None] = {}
        self.proof = secrets.token_urlsafe()
        self.uses_tcp = transport == "tcp" or (transport == "auto" and sys.platform == "win32")
        self.address = ""

    async def open(self) -> None:
        self.close()
        endpoint: dict[str, object] = {"pid": os.getpid(), "state": str(self._location.state)}
        if self._location.is_state_apart:
            endpoint["project"] = str(self._location.main)
        if self.uses_tcp:
            self._server = await asyncio.start_server(self._on_connection, "127.0.0.1", 0, limit=self._line_bytes)
            port = endpoint["port"] = self._server.sockets[0].getsockname()[1]
            self.address = f"127.0.0.1:{port}"
        else:
            path = _private_folder() / f"{short_hash(self._location.state)}.sock"
            self._server = await asyncio.start_server(self._on_connection, sock=_bind(path), limit=self._line_bytes)
            self._made[path] = stamp_of(path)
            self.address = endpoint["socket"] = str(path)
        file = self._location.endpoint_file
        replace_file(file, json.dumps({**endpoint, "key": self._key, "proof": self.proof}).encode(), mode=0o600)
        self._made[file] = stamp_of(file)

    def is_reachable(self) -> bool:
        """False once something, such as a cleaner of /tmp, has removed the socket or the endpoint file."""
        return self._location.endpoint_file in self._made and all(map(self._is_still_ours, self._made))

    def admits(self, writer: asyncio.StreamWriter, key: object) -> bool:
        if not self.uses_tcp and hasattr(socket, "SO_PEERCRED"):
            credentials = writer.get_extra_info("socket").getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
            if struct.unpack("iII", credentials)[1] != os.getuid():
                return False
        return isinstance(key, str) and hmac.compare_digest(key.encode(errors="replace"), self._key.encode())

    def close(self) -> None:
        for path in filter(self._is_still_ours, self._made):
            with suppress(OSError):
                path.unlink()
        self._made.clear()
        if self._server is not None:
            self._server.close()
            self._server = None

    def _is_still_ours(self, path: Path) -> bool:
        return stamp_of(path) == self._made[path]


def _private_folder() -> Path:
    """Short, as macOS allows 103 bytes, and independent of the variables that editors strip."""
    folder = Path(f"/tmp/sidecar-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.getuid():
        raise DaemonUnavailable(f'{folder} belongs to someone else; remove it, or set daemon.transport = "tcp".')
    if status.st_mode & 0o077:
        folder.chmod(0o700)
    return folder


def _bind(path: Path) -> socket.socket:
    path.unlink(missing_ok=True)
    listening = socket.socket(socket.AF_UNIX)
    try:
        listening.bind(str(path))
    except OSError:
        listening.close()
        raise
    return listening
