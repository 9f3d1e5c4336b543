"""What the Task Scheduler runs: it starts a command again until it ends well, as systemd and launchd do themselves.

Its arguments are the file for the command's complaints, and then the command.
"""

import subprocess
import sys
import time
from collections import deque

_PAUSE_SECONDS = 2
_MOST_STARTS = 40
_WITHIN_SECONDS = 300


def supervise(log: str, command: list[str]) -> int:
    starts: deque[float] = deque(maxlen=_MOST_STARTS)
    hidden = getattr(subprocess, "CREATE_NO_WINDOW", 0)
    with open(log, "wb") as output:
        while len(starts) < _MOST_STARTS or time.monotonic() - starts[0] > _WITHIN_SECONDS:
            starts.append(time.monotonic())
            if not subprocess.call(
                command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, creationflags=hidden
            ):
                return 0
            time.sleep(_PAUSE_SECONDS)
    return 1


if __name__ == "__main__":
    sys.exit(supervise(sys.argv[1], sys.argv[2:]))
