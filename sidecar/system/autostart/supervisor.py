"""What the Task Scheduler runs: it starts a command again until it ends well, as systemd and launchd do themselves.

Its arguments are the file for the command's complaints, and then the command. Nothing that it starts outlives it.
"""

import ctypes
import struct
import subprocess
import sys
import time
from collections import deque

_PAUSE_SECONDS = 2
_MOST_STARTS = 40
_WITHIN_SECONDS = 300
_EXTENDED_LIMITS, _KILL_ON_JOB_CLOSE = 9, 0x2000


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


def _end_descendants_with_this_process() -> None:
    """A job object also holds the children of a killed daemon, to which no chain of parents leads any more.

    Should Windows refuse it, the daemon runs all the same.
    """
    if sys.platform == "win32":
        kernel32 = ctypes.WinDLL("kernel32")
        kernel32.CreateJobObjectW.restype = kernel32.GetCurrentProcess.restype = ctypes.c_void_p
        job = ctypes.c_void_p(kernel32.CreateJobObjectW(None, None))
        # JOBOBJECT_EXTENDED_LIMIT_INFORMATION, with only the flags set.
        limits = struct.pack("2qI2NIN2I6Q4N", 0, 0, _KILL_ON_JOB_CLOSE, *[0] * 16)
        kernel32.SetInformationJobObject(job, _EXTENDED_LIMITS, limits, len(limits))
        kernel32.AssignProcessToJobObject(job, ctypes.c_void_p(kernel32.GetCurrentProcess()))


if __name__ == "__main__":
    _end_descendants_with_this_process()
    sys.exit(supervise(sys.argv[1], sys.argv[2:]))
