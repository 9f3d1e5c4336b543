"""A clock that nobody sets, and that goes on while the machine sleeps."""

import sys
import time


def steady() -> float:
    if sys.platform == "win32":
        return time.monotonic()
    # Linux's CLOCK_MONOTONIC stands still during sleep, and macOS's does not.
    return time.clock_gettime(getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC))
