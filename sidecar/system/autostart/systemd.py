"""A systemd user unit for one repository."""

import os
import re
from pathlib import Path

from sidecar.errors import SidecarError
from sidecar.system.autostart.manager import START_AGAIN, STOP_SECONDS, ServiceSpec, attempt, complaint, insist

_SYSTEMCTL = ("systemctl", "--user")
_UNIT = """\
# Written by `sidecar service install`, which replaces it. Put changes of your own in `systemctl --user edit`.

[Unit]
Description=Sidecar for {description}
StartLimitIntervalSec=300
StartLimitBurst=40

[Service]
ExecStart={command}
{environment}
Restart=on-failure
RestartSec=2
SuccessExitStatus={start_again}
RestartForceExitStatus={start_again}
KillMode=mixed
TimeoutStopSec={stop_seconds}

[Install]
WantedBy=default.target
"""


class Systemd:
    def __init__(self, job: ServiceSpec) -> None:
        self._job = job
        self._unit = f"{job.name}.service"

    @property
    def file(self) -> Path:
        settings = Path(os.environ.get("XDG_CONFIG_HOME", ""))
        return (settings if settings.is_absolute() else Path.home() / ".config") / "systemd" / "user" / self._unit

    def definition(self) -> bytes:
        job = self._job
        # systemd refuses a program whose path has a quote or a backslash, but takes any argument.
        is_plain = re.fullmatch(r"[\w /.+@-]+", job.command[0])
        command = job.command if is_plain else ("/bin/sh", "-c", 'exec "$@"', "sh", *job.command)
        return _UNIT.format(
            description=_quoted(str(job.root))[1:-1],
            command=" ".join(_quoted(word).replace("$", "$$") for word in command),
            environment="\n".join(f"Environment={_quoted('='.join(pair))}" for pair in job.environment.items()),
            start_again=START_AGAIN,
            stop_seconds=STOP_SECONDS,
        ).encode()

    def check(self) -> None:
        done = attempt(*_SYSTEMCTL, "show-environment")
        if done.returncode != 0:
            raise SidecarError(
                f"No systemd user manager answers here ({complaint(done)}), as is usual in a container or after "
                "`su`; log in as this user, or have your own supervisor run `sidecar serve`."
            )

    def start(self, *, is_changed: bool) -> None:
        insist(*_SYSTEMCTL, "daemon-reload")
        insist(*_SYSTEMCTL, "enable", self._unit)
        attempt(*_SYSTEMCTL, "reset-failed", self._unit)
        insist(*_SYSTEMCTL, "restart" if is_changed else "start", self._unit)

    def stop(self) -> None:
        insist(*_SYSTEMCTL, "disable", "--now", self._unit)

    def forget(self) -> None:
        insist(*_SYSTEMCTL, "daemon-reload")
        attempt(*_SYSTEMCTL, "reset-failed", self._unit)

    def is_running(self) -> bool:
        return attempt(*_SYSTEMCTL, "is-active", "--quiet", self._unit).returncode == 0


def _quoted(text: str) -> str:
    """One word. Whatever could end the word or the line, or is not UTF-8, is written as its byte."""
    escaped = re.sub(r'["\\\x00-\x1f\x7f\udc80-\udcff]', lambda found: f"\\x{ord(found[0]) & 0xFF:02x}", text)
    return '"' + escaped.replace("%", "%%") + '"'
