"""A Unix socket that only this user can reach. It needs only the standard library."""

import os
import socket
import stat
import struct
import sys
from pathlib import Path

from sidecar.errors import DaemonUnavailable

HAS_UNIX_SOCKETS = sys.platform != "win32"
_NOT_ON_WINDOWS = 'Windows has no Unix sockets; set daemon.transport = "auto"'


def user_id() -> int:
    if sys.platform == "win32":
        raise OSError(_NOT_ON_WINDOWS)
    return os.getuid()


def unix_socket() -> socket.socket:
    if sys.platform == "win32":
        raise OSError(_NOT_ON_WINDOWS)
    return socket.socket(socket.AF_UNIX)


def private_folder() -> Path:
    """Short, as macOS allows 103 bytes, and independent of the variables that editors strip."""
    folder = Path(f"/tmp/sidecar-{user_id()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    if not stat.S_ISDIR(status.st_mode) or status.st_uid != user_id():
        raise DaemonUnavailable(f'{folder} belongs to someone else; remove it, or set daemon.transport = "tcp".')
    if status.st_mode & 0o077:
        folder.chmod(0o700)
    return folder


def bind(path: Path) -> socket.socket:
    path.unlink(missing_ok=True)
    listening = unix_socket()
    try:
        listening.bind(str(path))
    except OSError:
        listening.close()
        raise
    return listening


def is_another_user(peer: socket.socket) -> bool:
    """False where the system does not say who is at the other end."""
    if not hasattr(socket, "SO_PEERCRED"):
        return False
    _, uid, _ = struct.unpack("iII", peer.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
    return bool(uid != user_id())
