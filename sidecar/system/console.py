"""Has a command print the same text on every system."""

import io
import sys


def set_up_output() -> None:
    """A pipe on Windows would get the system's code page, and CRLF. An ASCII locale lacks many characters."""
    encoding = "utf-8" if sys.platform == "win32" else None
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=encoding, errors="backslashreplace", newline="\n")
