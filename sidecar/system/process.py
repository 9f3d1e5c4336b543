"""Starts and ends the daemon's process, and its children's."""

import os
from contextlib import suppress
from pathlib import Path


def become_a_grandchild() -> None:
    """Puts this process out of reach of an editor that ends its server's process tree, where there is a `fork`."""
    if hasattr(os, "fork") and os.fork():
        os._exit(0)


def kill_if_it_has_open(pid: int, file: Path) -> bool:
    """The file shows that it is the process that was meant, since in a container its number can be another's."""
    import psutil  # Slow, and the daemon's start does not need it.

    with suppress(psutil.Error):
        process = psutil.Process(pid)
        if any(each.path == str(file) for each in process.open_files()):
            process.kill()
            with suppress(psutil.TimeoutExpired):
                process.wait(2)
            return True
    return False
