"""Takes one backup for each calendar day on which the daemon runs, and deletes the oldest.

It goes by the wall clock, so a day that began during sleep gets its backup soon after waking. It deletes only files
that are of this repository's series by both name and header, and only after a newer one has been checked.
"""

import asyncio
import json
import logging
import os
import re
import secrets
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import date
from pathlib import Path

from sidecar.api.actors import OWNER_ON_DISK
from sidecar.api.backup import BackupReport, Summary
from sidecar.backup.format import BackupRequest
from sidecar.backup.second_copy.folders import file_name_for
from sidecar.client.location import Location
from sidecar.client.socket import OnProgress
from sidecar.config.settings import BackupSettings
from sidecar.errors import SidecarError
from sidecar.executors import Executor
from sidecar.files import replace_file
from sidecar.system.private_folders import make_private_folder

_log = logging.getLogger(__name__)

_LOOK_SECONDS = 300
_RETRY_SECONDS = 3600
_MOST_WARNINGS = 3


class DailyBackups:
    """The series of daily backups, kept on the event loop. While no folder is set it only waits."""

    def __init__(
        self,
        location: Location,
        take: Callable[[BackupRequest, OnProgress], Awaitable[Summary]],
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._location = location
        self._take = take
        self._clock = clock
        self._settings = BackupSettings()
        self._changed = asyncio.Event()
        self._done_for: tuple[date, BackupSettings] | None = None
        self._failed: tuple[float, BackupSettings] | None = None
        self._latest: Path | None = None
        self._kept = 0
        self.problems: list[str] = []

    @property
    def report(self) -> BackupReport:
        return BackupReport(self._settings.folder, self._latest, self._kept)

    def configure(self, settings: BackupSettings) -> None:
        if settings != self._settings:
            self._settings = settings
            self._changed.set()

    async def run(self) -> None:
        while True:
            self._changed.clear()
            await self.back_up_if_due()
            with suppress(TimeoutError):
                async with asyncio.timeout(_LOOK_SECONDS if self._settings.folder else None):
                    await self._changed.wait()

    async def back_up_if_due(self) -> None:
        """When none is, it touches no disk."""
        settings, now = self._settings, self._clock()
        today = date.fromtimestamp(now)
        if settings.folder is None:
            self._done_for = self._failed = None
            self._latest, self._kept, self.problems = None, 0, []
            return
        is_resting = self._failed and self._failed[1] == settings and 0 <= now - self._failed[0] < _RETRY_SECONDS
        if is_resting or self._done_for == (today, settings):
            return
        folder = Path(settings.folder).expanduser()
        try:
            self._latest, self._kept, self.problems = await self._back_up(folder, today, settings.keep)
        except Exception as error:
            if not isinstance(error, SidecarError | OSError):
                _log.exception("Unexpected failure in the daily backup")
            problem = f"The daily backup failed, and is tried again each hour: {error}"
            _log.warning("%s", problem)
            self._done_for, self._failed, self.problems = None, (now, settings), [problem]
        else:
            self._done_for, self._failed = (today, settings), None

    async def _back_up(self, folder: Path, today: date, keep: int) -> tuple[Path, int, list[str]]:
        """Gives today's backup, how many are kept, and the problems."""
        series = await Executor.BACKUP.run(_series_of, self._location)
        folder = await Executor.BACKUP.run(_made, folder)
        own = await Executor.BACKUP.run(_of_series, folder, series)
        if done := own.get(today.isoformat()):
            return (done, len(own), [])
        target = folder / f"{file_name_for(self._location) or 'sidecar'}-{series}-{today}.tar.gz"
        summary = await self._take(BackupRequest(OWNER_ON_DISK, target, series=series), lambda *_: None)
        _log.info("Made the daily backup %s", target)
        problems = [f"Daily backup: {warning}" for warning in summary.warnings[:_MOST_WARNINGS]]
        if summary.audit_fault:
            # The older backups may be the only ones whose log is sound.
            fault = f"The audit log does not verify ({summary.audit_fault}), so no older backup was deleted."
            return (target, len(own) + 1, [*problems, fault])
        # Today's is not among these, so a file dated in the future, by a clock that was wrong, cannot push it out.
        surplus = [own[day] for day in sorted(own, reverse=True)[keep - 1 :]]
        failures = await Executor.BACKUP.run(_delete, surplus)
        return (target, len(own) + 1 - len(surplus) + len(failures), [*problems, *failures])


def _delete(files: list[Path]) -> list[str]:
    """Gives a sentence for each that is left."""
    failures = []
    for file in files:
        try:
            file.unlink(missing_ok=True)
        except OSError as error:
            failures.append(f"The old backup {file} cannot be deleted ({error.strerror}); delete it.")
    return failures


def _made(folder: Path) -> Path:
    """Only the last step of the path is made, so that a drive that is not mounted is noticed."""
    if not folder.parent.is_dir():
        raise SidecarError(f"The folder {folder.parent} does not exist; create or mount it, or change backup.folder.")
    make_private_folder(folder, exist_ok=True)
    return folder.resolve()


def _series_of(location: Location) -> str:
    """A random name, since two machines may have one path. It follows a move, while a copy gets its own."""
    file = location.state / "backup-series.json"
    here = str(location.state)
    series = None
    with suppress(FileNotFoundError, ValueError, KeyError, TypeError):
        stored = json.loads(file.read_bytes())
        if stored["state"] == here:
            return str(stored["series"])
        if not os.path.exists(stored["state"]):
            series = str(stored["series"])
    series = series or secrets.token_hex(4)
    replace_file(file, json.dumps({"series": series, "state": here}).encode())
    return series


def _of_series(folder: Path, series: str) -> dict[str, Path]:
    """By day."""
    from sidecar.backup.archive import read_header

    found = {}
    for file in sorted(folder.iterdir()):
        if named := re.fullmatch(rf".+-{re.escape(series)}-(\d{{4}}-\d\d-\d\d)\.tar\.gz", file.name):
            with suppress(SidecarError):
                if read_header(file).series == series:
                    found[named[1]] = file
    return found
