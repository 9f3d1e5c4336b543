"""A launchd agent for one repository."""

import plistlib
import time
from pathlib import Path

from sidecar.errors import InvalidRequest, SidecarError
from sidecar.system.autostart.manager import STOP_SECONDS, ServiceSpec, attempt, complaint, insist
from sidecar.system.unix_socket import user_id


class Launchd:
    def __init__(self, job: ServiceSpec) -> None:
        self._job = job
        self._label = f"local.{job.name}"
        self._domain = f"gui/{user_id()}"
        self._target = f"{self._domain}/{self._label}"
        self._log = Path.home() / "Library" / "Logs" / f"{job.name}.log"

    @property
    def file(self) -> Path:
        return Path.home() / "Library" / "LaunchAgents" / f"{self._label}.plist"

    def definition(self) -> bytes:
        agent = {
            "Label": self._label,
            "ProgramArguments": self._job.command,
            "EnvironmentVariables": dict(self._job.environment),
            "RunAtLoad": True,
            "KeepAlive": {"SuccessfulExit": False},
            "ExitTimeOut": STOP_SECONDS,
            # Editors wait for its answers, and launchd throttles the disk and the CPU of any other kind.
            "ProcessType": "Interactive",
            "StandardErrorPath": str(self._log),
        }
        try:
            return plistlib.dumps(agent)
        except ValueError:
            raise InvalidRequest("launchd takes no control character in a path; rename the folder.") from None

    def check(self) -> None:
        done = attempt("launchctl", "print", self._domain)
        if done.returncode != 0:
            raise SidecarError(
                f"launchd has no session for this user ({complaint(done)}); log in at the Mac's screen, then try again."
            )

    def start(self, *, is_changed: bool) -> None:
        self._log.parent.mkdir(parents=True, exist_ok=True)
        if is_changed:
            self.stop()
        insist("launchctl", "enable", self._target)
        if self._is_loaded():
            insist("launchctl", "kickstart", self._target)
        else:
            insist("launchctl", "bootstrap", self._domain, str(self.file))

    def stop(self) -> None:
        """`bootout` may return, even with an error, while the job is still ending."""
        if not self._is_loaded():
            return
        done = attempt("launchctl", "bootout", self._target)
        deadline = time.monotonic() + STOP_SECONDS + 5
        while self._is_loaded():
            if time.monotonic() > deadline:
                raise SidecarError(f"launchd did not stop {self._label} ({complaint(done)}); run `sidecar down` first.")
            time.sleep(0.2)

    def forget(self) -> None:
        self._log.unlink(missing_ok=True)

    def is_running(self) -> bool:
        return "state = running" in attempt("launchctl", "print", self._target).stdout

    def _is_loaded(self) -> bool:
        return attempt("launchctl", "print", self._target).returncode == 0
