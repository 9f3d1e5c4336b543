"""What a system is asked to run, and the way to ask it."""

import re
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import Protocol

from sidecar.client.location import short_hash
from sidecar.errors import SidecarError
from sidecar.text import one_line

# The exit status by which the service asks to be started again: EX_TEMPFAIL.
START_AGAIN = 75
STOP_SECONDS = 30

_PATIENCE_SECONDS = 3 * STOP_SECONDS


@dataclass(frozen=True)
class ServiceSpec:
    root: Path
    command: tuple[str, ...]
    environment: Mapping[str, str]

    @property
    def name(self) -> str:
        """The folder's name is for people, and the hash of its whole path keeps two repositories apart."""
        label = re.sub(r"[^A-Za-z0-9]+", "-", self.root.name)[:40].strip("-")
        return "-".join(filter(None, ("sidecar", label, short_hash(self.root))))


class ServiceManager(Protocol):
    """systemd, launchd or the Task Scheduler, for one job. Each action is harmless to repeat."""

    @property
    def file(self) -> Path: ...

    def definition(self) -> bytes: ...

    def check(self) -> None:
        """Raises if this user has none to talk to."""

    def start(self, *, is_changed: bool) -> None:
        """Has it start now and at each login. One that runs is restarted only if its file `is_changed`."""

    def stop(self) -> None:
        """Has it stop, and not start at login. Its file is still there."""

    def forget(self) -> None:
        """Its file has gone."""

    def is_running(self) -> bool: ...


def attempt(*command: str) -> subprocess.CompletedProcess[str]:
    """A program that is missing or hangs counts as one that failed."""
    try:
        # Not pipes, which a service that it starts may hold open. On Windows that outlasts the time limit.
        with TemporaryFile("w+", errors="replace") as out, TemporaryFile("w+", errors="replace") as errors:
            status = subprocess.call(
                command, stdin=subprocess.DEVNULL, stdout=out, stderr=errors, timeout=_PATIENCE_SECONDS
            )
            out.seek(0)
            errors.seek(0)
            return subprocess.CompletedProcess(command, status, out.read(), errors.read())
    except FileNotFoundError:
        return subprocess.CompletedProcess(command, 127, "", f"there is no {command[0]}")
    except subprocess.TimeoutExpired:
        return subprocess.CompletedProcess(command, 124, "", f"{command[0]} did not answer")


def complaint(done: subprocess.CompletedProcess[str]) -> str:
    return one_line(done.stderr or done.stdout).rstrip(".") or f"exit status {done.returncode}"


def insist(*command: str) -> None:
    done = attempt(*command)
    if done.returncode != 0:
        raise SidecarError(f"`{' '.join(command)}` failed ({complaint(done)}); mend that, then run this command again.")
