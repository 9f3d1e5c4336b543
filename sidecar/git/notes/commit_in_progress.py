"""Tells whether a person's `git commit` is under way, which no lock shows while its editor is open."""

import time
from contextlib import suppress
from pathlib import Path

import psutil

from sidecar.files import stamp_of

# An editor that was left open must not keep everyone else out for good.
_LONGEST_NS = 600_000_000_000


def is_commit_under_way(git_dir: Path, folder: Path) -> bool:
    """A message that is newer than the last commit may be of one that was given up, so the processes decide."""
    message, moved = (stamp_of(git_dir / name) for name in ("COMMIT_EDITMSG", "logs/HEAD"))
    oldest = max(moved.mtime_ns if moved else 0, time.time_ns() - _LONGEST_NS)
    return message is not None and message.mtime_ns > oldest and any(_commits_in(folder, pid) for pid in psutil.pids())


def _commits_in(folder: Path, pid: int) -> bool:
    with suppress(psutil.Error, OSError):
        process = psutil.Process(pid)
        return process.name() == "git" and folder.samefile(process.cwd()) and "commit" in process.cmdline()
    return False
