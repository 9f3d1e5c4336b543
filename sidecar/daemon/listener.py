"""The daemon's socket, and the endpoint file that names it. Only the lock's holder makes one.

A Unix socket lies in a folder that only this user can enter, and each peer's uid is checked. Over loopback TCP, a key
that only this user can read does the same job. It never removes a socket or a file that it did not make.
"""

import asyncio
import hmac
import json
import os
import secrets
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path

from sidecar.client.location import Location, short_hash
from sidecar.files import Stamp, replace_file, stamp_of
from sidecar.system.in_use import remove_file
from sidecar.system.unix_socket import HAS_UNIX_SOCKETS, bind, is_another_user, private_folder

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
        self.uses_tcp = transport == "tcp" or (transport == "auto" and not HAS_UNIX_SOCKETS)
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
            path = private_folder() / f"{short_hash(self._location.state)}.sock"
            self._server = await asyncio.start_server(self._on_connection, sock=bind(path), limit=self._line_bytes)
            self._made[path] = stamp_of(path)
            self.address = endpoint["socket"] = str(path)
        file = self._location.endpoint_file
        replace_file(file, json.dumps({**endpoint, "key": self._key, "proof": self.proof}).encode(), mode=0o600)
        self._made[file] = stamp_of(file)

    def is_reachable(self) -> bool:
        """False once something, such as a cleaner of /tmp, has removed the socket or the endpoint file."""
        return self._location.endpoint_file in self._made and all(map(self._is_still_ours, self._made))

    def admits(self, writer: asyncio.StreamWriter, key: object) -> bool:
        if not self.uses_tcp and is_another_user(writer.get_extra_info("socket")):
            return False
        return isinstance(key, str) and hmac.compare_digest(key.encode(errors="replace"), self._key.encode())

    def close(self) -> None:
        for path in filter(self._is_still_ours, self._made):
            with suppress(OSError):
                remove_file(path)
        self._made.clear()
        if self._server is not None:
            self._server.close()
            self._server = None

    def _is_still_ours(self, path: Path) -> bool:
        return stamp_of(path) == self._made[path]
