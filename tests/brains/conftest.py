from functools import partial

import pytest

from sidecar.model.values import Pacing
from tests.support.in_process import InProcessDaemon

_SHORT_WAITS = {
    "sidecar.brains.watch.loop.TICK_SECONDS": 0.1,
    "sidecar.brains.watch.loop.IDLE_FACTOR": 10,
    "sidecar.brains.prose.scheduler.HELD_SECONDS": 0.05,
    "sidecar.brains.worktree.RESTORE_SECONDS": 0.1,
    "sidecar.brains.index.look.RESTORE_SECONDS": 0.1,
    "sidecar.system.folder_watcher.STEP_MS": 10,
    "sidecar.model.service.Pacing": partial(
        Pacing, first_backoff=0.02, longest_probe_gap=0.1, busy_retries=(0, 0), health_timeout=30, probe_timeout=30
    ),
}


@pytest.fixture(autouse=True)
def short_waits(home, monkeypatch):
    """No inspection comes unasked either, so that it cannot cover for an event that was dropped."""
    monkeypatch.setenv("SIDECAR_WATCH_RESCAN_SECONDS", "3600")
    for name, value in _SHORT_WAITS.items():
        monkeypatch.setattr(name, value)


@pytest.fixture(autouse=True)
def status_of_brains_alone(monkeypatch):
    """Opening the other parts would take longer than most of these tests do."""
    monkeypatch.setattr(InProcessDaemon, "status", lambda self, where=None: self.command("status", where, quick=True))


@pytest.fixture
def beside(home, monkeypatch):
    monkeypatch.setenv("SIDECAR_BRAINS_PLACEMENT", "beside")


@pytest.fixture(params=["mirror", "beside"])
def placement(request, home, monkeypatch):
    monkeypatch.setenv("SIDECAR_BRAINS_PLACEMENT", request.param)
    return request.param


@pytest.fixture
def quick_housekeeping(monkeypatch):
    monkeypatch.setattr("sidecar.daemon.daemon.TICK_SECONDS", 0.1)
