"""A task of Windows's Task Scheduler for one repository. It runs as this user, and needs no administrator."""

import getpass
import os
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from xml.sax.saxutils import escape

import psutil

from sidecar.client.location import data_folder
from sidecar.errors import InvalidRequest, SidecarError
from sidecar.system.autostart import supervisor
from sidecar.system.autostart.manager import ServiceSpec, attempt, complaint, insist
from sidecar.system.in_use import remove_file
from sidecar.system.process_tree import end_processes

# By default a task ends after three days or on battery, and runs at a low priority.
_TASK = """\
<?xml version="1.0"?>
<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <RegistrationInfo><Description>Sidecar for {root}</Description></RegistrationInfo>
  <Triggers><LogonTrigger><UserId>{user}</UserId></LogonTrigger></Triggers>
  <Principals>
    <Principal id="user"><UserId>{user}</UserId><LogonType>InteractiveToken</LogonType></Principal>
  </Principals>
  <Settings>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <ExecutionTimeLimit>PT0S</ExecutionTimeLimit>
    <Priority>5</Priority>
  </Settings>
  <Actions Context="user"><Exec><Command>"{program}"</Command><Arguments>{arguments}</Arguments></Exec></Actions>
</Task>
"""


class TaskScheduler:
    def __init__(self, job: ServiceSpec) -> None:
        self._job = job
        self._task = ("/TN", job.name)
        self._log = self.file.with_suffix(".log")

    @property
    def file(self) -> Path:
        return data_folder() / "services" / f"{self._job.name}.xml"

    def definition(self) -> bytes:
        python = Path(sys.executable)
        # Unlike python.exe, it opens no window.
        program = str(python.with_name("pythonw.exe"))
        arguments = subprocess.list2cmdline(["-P", "-m", supervisor.__name__, str(self._log), *self._job.command])
        names = re.findall(r"(?=%([^%]+)%)", f"{program} {arguments}")
        if name := next((name for name in names if name in os.environ), None):
            raise InvalidRequest(f"The Task Scheduler takes %{name}% in a path for a variable; rename the folder.")
        user = "\\".join(filter(None, (os.environ.get("USERDOMAIN"), os.environ.get("USERNAME") or getpass.getuser())))
        values = {"root": str(self._job.root), "user": user, "program": program, "arguments": arguments}
        # schtasks goes by the system's code page, in which only ASCII is sure.
        return _TASK.format_map({key: escape(text) for key, text in values.items()}).encode(
            "ascii", "xmlcharrefreplace"
        )

    def check(self) -> None:
        done = attempt("schtasks", "/?")
        if done.returncode != 0:
            raise SidecarError(
                f"The Task Scheduler does not answer ({complaint(done)}); have your own supervisor run `sidecar serve`."
            )

    def start(self, *, is_changed: bool) -> None:
        if is_changed:
            self._end()
        insist("schtasks", "/Create", *self._task, "/XML", str(self.file), "/F")
        insist("schtasks", "/Run", *self._task)

    def stop(self) -> None:
        self._end()
        if attempt("schtasks", "/Query", *self._task).returncode == 0:
            insist("schtasks", "/Delete", *self._task, "/F")

    def forget(self) -> None:
        remove_file(self._log)

    def is_running(self) -> bool:
        return bool(self._supervisors())

    def _end(self) -> None:
        """`schtasks /End` would leave the supervisor's children running."""
        for pid in self._supervisors():
            end_processes(pid, None)

    def _supervisors(self) -> list[int]:
        """schtasks tells a task's state only in the user's language."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error, OSError):
                if {supervisor.__name__, str(self._log)} <= set(process.cmdline()):
                    found.append(process.pid)
        return found
