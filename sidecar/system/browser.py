"""Opens an address in the user's browser, where there is a screen."""

import os
import subprocess
import sys

_OPENER = "import sys, webbrowser; sys.exit(not webbrowser.open(sys.stdin.read()))"
_SECONDS_TO_FAIL = 3


def open_in_a_browser(address: str) -> bool:
    """From a process of its own, since some browsers print a lot, or do not return until they are closed."""
    has_screen = sys.platform in ("darwin", "win32") or {"DISPLAY", "WAYLAND_DISPLAY", "BROWSER"} & os.environ.keys()
    if not has_screen:
        return False
    quiet = subprocess.DEVNULL
    command = [sys.executable, "-I", "-c", _OPENER]
    opener = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True)
    try:
        opener.communicate(address.encode(), _SECONDS_TO_FAIL)
    except subprocess.TimeoutExpired:
        return True
    return opener.returncode == 0
