"""Starts the daemon when none answers.

Any number of clients may try at once: the daemon's lock picks the winner, and the others wait for its socket. The new
daemon keeps its output pipe open until it listens, so that its last words, if any, reach whoever started it.
"""

import os
import sys
import time
from collections.abc import Mapping

from sidecar.client.location import Location
from sidecar.client.socket import DaemonSocket, connect, read_endpoint
from sidecar.errors import DaemonUnavailable
from sidecar.system.process import start_apart

LISTENING = "listening"
LOCK_IS_HELD = "another daemon holds the lock"
_START_SECONDS = 40
_STARTS_UNTIL_SURE = 3
_SECONDS_BETWEEN_STARTS = 1.5


def connect_or_start(location: Location, greeting: Mapping[str, object], *, deliberate: bool) -> DaemonSocket:
    """A link to the daemon, started if need be. Only a `deliberate` start undoes `sidecar down`."""
    deadline = time.monotonic() + _START_SECONDS
    next_start = 0.0
    starts = 0
    if deliberate and os.path.lexists(location.stopped_marker):
        location.make_state_folder()
        location.stopped_marker.unlink(missing_ok=True)
    while (link := connect(location, greeting)) is None:
        if os.path.lexists(location.stopped_marker):
            raise DaemonUnavailable("Sidecar was stopped in this repository; run `sidecar up` to start it again.")
        if not location.worktree.is_dir() or not (location.git_dir or location.worktree).is_dir():
            raise DaemonUnavailable(f"The repository at {location.worktree} is gone; reopen the editor in another one.")
        if time.monotonic() > deadline:
            raise DaemonUnavailable("The daemon did not start in time; `sidecar logs` shows what it is doing.")
        if time.monotonic() < next_start:
            time.sleep(0.05)
            continue
        if starts >= _STARTS_UNTIL_SURE:
            _check_socket_is_visible(location)
        starts += 1
        start_daemon(location)
        next_start = time.monotonic() + _SECONDS_BETWEEN_STARTS
    return link


def _check_socket_is_visible(location: Location) -> None:
    """A daemon would have replaced a deleted socket by now, so one that is missing lies in another /tmp."""
    path = (read_endpoint(location) or {}).get("socket")
    if path is not None and not os.path.exists(path):
        raise DaemonUnavailable(
            f"A daemon is running, but its socket {path} cannot be seen from here, as happens in a sandbox; "
            'allow that folder, or set daemon.transport = "tcp" and restart the daemon.'
        )


def start_daemon(location: Location) -> None:
    """Returns once it listens, or has found that another holds the lock."""
    from subprocess import DEVNULL, PIPE, STDOUT  # Only the first proxy pays for this import.

    # -P keeps a repository's own `sidecar` folder off the import path.
    command = [sys.executable, "-P", "-m", "sidecar.daemon", str(location.worktree)]
    last_words = ""
    with start_apart(command, stdin=DEVNULL, stdout=PIPE, stderr=STDOUT, cwd=location.worktree.anchor) as launcher:
        # Not to the pipe's end: on Windows, a virtual environment's launcher holds it for as long as the daemon lives.
        for line in launcher.stdout or ():
            last_words = line.decode(errors="replace").strip() or last_words
            if last_words in (LISTENING, LOCK_IS_HELD):
                return
    raise DaemonUnavailable(last_words or "The daemon died as it started; run `sidecar serve` to see why.")
