"""Starts the daemon in the background. Its one line of output tells the starter how that went."""

import os
import sys

from sidecar.client.launch import LISTENING, LOCK_IS_HELD, connect_or_start
from sidecar.client.location import locate
from sidecar.client.socket import CONTROL_GREETING
from sidecar.errors import SidecarError
from sidecar.system.process import become_a_grandchild


def _report(outcome: str) -> None:
    """Lets go of the starter's pipe, which may belong to an editor that is waiting for it to close."""
    os.write(1, f"{outcome}\n".encode(errors="replace"))
    nowhere = os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 1)
    os.dup2(nowhere, 2)
    os.close(nowhere)


def main() -> int:
    become_a_grandchild()

    from sidecar.system.daemon_lock import LifetimeLock
    from sidecar.system.memory import long_lived

    try:
        location = locate(sys.argv[1])
        location.make_state_folder()
        lock = LifetimeLock(location)
        if not lock.take_over():
            _report(LOCK_IS_HELD)
            return 0

        with long_lived():
            from sidecar.daemon.process import run_daemon

        successor = run_daemon(location, lock, lambda: _report(LISTENING), echo_log=False)
        if successor is not None:
            lock.release()
            connect_or_start(locate(successor), CONTROL_GREETING, deliberate=False).close()
    except SidecarError as error:
        _report(str(error))
        return 1
    except OSError as error:
        _report(f"The daemon could not start ({error}); check the permissions and the free space there.")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
