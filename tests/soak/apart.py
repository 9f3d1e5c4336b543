"""Plays a round in a process of its own, which is what lets it have a small disk that nobody else sees."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from unittest.mock import patch

from tests.soak.disks import disk_at, with_small_disk
from tests.soak.round import Round
from tests.support import project as projects
from tests.support.fake_ollama import FakeOllama

_MEGABYTES = 48
_MEGABYTES_A_MINUTE = 24
# Enough for the daemon to work as it does in a large repository.
_RESTING_FILES = 600


def soak(folder, seed, *, steps=0, minutes=0, sidecar=projects.SIDECAR, may_mount=True, recursive=False):
    """The report of a round of about so many `steps`, or else `minutes`. All its files lie in `folder`."""
    for name in ("disk", "home"):
        (folder / name).mkdir(parents=True)
    megabytes = _MEGABYTES + round(minutes * _MEGABYTES_A_MINUTE)
    before = with_small_disk(folder / "disk", megabytes) if may_mount else []
    order = json.dumps([str(folder), seed, steps, minutes, sidecar, recursive])
    words = [*before, sys.executable, "-m", __name__, order]
    with subprocess.Popen(words, cwd=Path(__file__).parents[2], stdout=subprocess.DEVNULL) as player:
        try:
            assert player.wait() == 0, "the round crashed"
        finally:
            player.terminate()
    return json.loads((folder / "report.json").read_text())


def _play(folder, seed, steps, minutes, sidecar, recursive):
    folder = Path(folder)
    started = time.monotonic()

    def progress(steps_done):
        return steps_done / steps if steps else (time.monotonic() - started) / (60 * minutes)

    with contextlib.ExitStack() as stack:
        ollama = stack.enter_context(FakeOllama())
        environment = projects.isolated_environment(folder / "home", ollama.url)
        environment |= {"SIDECAR_WATCH_RECURSIVE": "true"} if recursive else {}
        stack.enter_context(patch.dict(os.environ, environment, clear=True))
        stack.enter_context(patch.object(projects, "SIDECAR", sidecar))
        project = stack.enter_context(contextlib.closing(projects.Project.create(folder / "disk" / "project")))
        project.git("config", "gc.auto", "0")
        resting_files = _RESTING_FILES if minutes else 10
        report = Round(project, ollama, disk_at(folder / "disk"), seed, resting_files).play(progress, folder)
    (folder / "report.json").write_text(json.dumps(report))


if __name__ == "__main__":
    # So that a kill unwinds as Ctrl-C does, and no daemon is left behind.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    _play(*json.loads(sys.argv[1]))
