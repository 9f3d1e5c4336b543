"""Starts the daemon's process apart from its starter, and ends it. Only ending needs more than the standard library."""

import os
import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from subprocess import Popen

_IS_GRANDCHILD = "SIDECAR_IS_DETACHED"
_OPEN_FILES = 4096


def start_apart(command: Sequence[str], **options: Any) -> "Popen[bytes]":
    """Starts a program that neither the terminal's Ctrl-C nor its closing reaches."""
    import subprocess  # Only the first proxy pays for this import.

    if sys.platform == "win32":
        # It gets a hidden console, which its children share. With none, each git of its would open a window.
        flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
        # An editor may keep its servers in a job that ends with it, and may or may not let them leave.
        with suppress(PermissionError):
            return subprocess.Popen(command, creationflags=flags | subprocess.CREATE_BREAKAWAY_FROM_JOB, **options)
        return subprocess.Popen(command, creationflags=flags, **options)
    return subprocess.Popen(command, start_new_session=True, **options)


def become_a_grandchild() -> None:
    """Puts this process out of reach of an editor that ends its server's process tree."""
    if sys.platform == "win32":
        if os.environ.pop(_IS_GRANDCHILD, None) is None:
            command = [sys.executable, *sys.orig_argv[1:]]
            start_apart(command, stdin=0, stdout=1, stderr=2, env=os.environ | {_IS_GRANDCHILD: "1"})
            os._exit(0)
    elif os.fork():
        os._exit(0)


def ignore_programs_in_working_folder() -> None:
    """Windows would look there first, and run a `git.exe` that a repository has brought along."""
    if sys.platform == "win32":
        os.environ["NODEFAULTCURRENTDIRECTORYINEXEPATH"] = "1"


def mend_arguments() -> None:
    """cmd hands `C:"/my tools/sidecar.exe" hook …` over as written, and pip's launcher cuts that at the first space."""
    if sys.platform == "win32" and (cut := re.fullmatch(r"(?i).*/sidecar\.exe (hook .*)", sys.argv[-1])):
        sys.argv[1:] = cut[1].split()


def allow_many_open_files() -> None:
    """macOS starts a program with room for 256, which the databases and a few dozen clients use up."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < _OPEN_FILES:
            with suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (hard if 0 <= hard < _OPEN_FILES else _OPEN_FILES, hard))


def terminal_name() -> str:
    """The same for all commands that are typed in one terminal. On Windows, those with no console window share one."""
    if sys.platform == "win32":
        import ctypes

        return f"terminal-{ctypes.windll.kernel32.GetConsoleWindow()}"
    return f"terminal-{os.getsid(0)}"


def kill_if_it_has_open(pid: int, file: Path) -> bool:
    """The file shows that it is the process that was meant, since in a container its number can be another's."""
    import psutil  # Slow, and the daemon's start does not need it.

    with suppress(psutil.Error):
        process = psutil.Process(pid)
        if any(Path(each.path) == file for each in process.open_files()):
            process.kill()
            with suppress(psutil.TimeoutExpired):
                process.wait(2)
            return True
    return False
