"""Runs the daemon for the system's service manager, and tells it by its exit status whether to start it again.

It never fights for the repository: while an editor's or a newer daemon serves it, this waits for that one to end.
After `sidecar down` it waits until someone starts Sidecar again. It ends for good only when the repository is gone.
"""

import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

from sidecar.client.location import Location, locate
from sidecar.errors import SidecarError
from sidecar.files import stamp_of
from sidecar.system.autostart.manager import START_AGAIN
from sidecar.system.daemon_lock import LifetimeLock
from sidecar.text import printable

# How often a resting service looks whether Sidecar was started again.
LOOK_SECONDS = 2.0


def run_as_service(root: Path | None) -> int:
    """Each wait ends in a fresh start too, since the installation may have been upgraded meanwhile."""
    try:
        location = locate(root)
    except SidecarError as error:
        _tell(str(error))
        return 0
    if not location.state.is_dir():
        _tell(f"Sidecar has stored nothing for {location.main}; run `sidecar service install` or `uninstall` there.")
        return 0
    _forget_a_stop_before_boot(location)
    lock = LifetimeLock(location)
    if is_resting(location):
        _tell("Sidecar was stopped; resting until `sidecar up`.")
        _wait_while_resting(location)
    elif lock.take_over():
        _serve(location, lock)
    else:
        _tell("Another daemon serves the repository; standing by until it ends.")
        with suppress(KeyboardInterrupt):
            lock.wait_until_free()
    return START_AGAIN


def is_resting(location: Location) -> bool:
    """Whether `down`, `clean` or `restore` has stopped Sidecar, and nobody has started it since."""
    return location.stopped_marker.exists() or not location.set_up_marker.exists()


def _forget_a_stop_before_boot(location: Location) -> None:
    stopped = stamp_of(location.stopped_marker)
    if stopped is not None and stopped.mtime_ns / 1e9 < psutil.boot_time():
        location.stopped_marker.unlink(missing_ok=True)


def _serve(location: Location, lock: LifetimeLock) -> None:
    from sidecar.daemon.process import run_daemon

    try:
        run_daemon(location, lock, lambda: None, echo_log=False)
    finally:
        lock.release()


def _wait_while_resting(location: Location) -> None:
    with suppress(KeyboardInterrupt):
        while location.state.is_dir() and is_resting(location):
            time.sleep(LOOK_SECONDS)


def _tell(message: str) -> None:
    print(f"sidecar: {printable(message)}", file=sys.stderr, flush=True)
