"""A daemon with notes, an agent to write them, and the folder as a person sees it."""

import pytest

from tests.notes.notebook import DaemonNotes
from tests.notes.teammates import ann, bob, origin  # noqa: F401

# The waits that let a person's editor or git finish a step, which no test is in the middle of.
_WAITS_FOR_PEOPLE = (
    "repository.GIT_STEP_SECONDS",
    "storage.check_out.CALM_SECONDS",
    "storage.disk.STEADY_SECONDS",
)


@pytest.fixture(autouse=True)
def _pace(home, monkeypatch):
    monkeypatch.setenv("SIDECAR_KNOWLEDGE_SETTLE_SECONDS", "0")
    monkeypatch.setenv("SIDECAR_KNOWLEDGE_REMOTE_TIMEOUT", "300")
    monkeypatch.setattr("sidecar.notes.worker.TICK_SECONDS", 0.1)
    monkeypatch.setattr("sidecar.notes.sync.service.GATHERING_SECONDS", 0.05)
    monkeypatch.setattr("sidecar.notes.sync.service.CATCH_UP_SECONDS", 300)


@pytest.fixture
def by_hand():
    """Nothing is synced or committed in the background, so no step of a test races it. `undo()` ends that."""

    async def rest(_):
        pass

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("sidecar.notes.sync.service.Sync.run", rest)
        patch.setattr("sidecar.notes.worker.NotesWorker.start", lambda _: None)
        for name in _WAITS_FOR_PEOPLE:
            patch.setattr(f"sidecar.notes.{name}", 0)
        yield patch


@pytest.fixture
def watched(project, start):
    return DaemonNotes(start(), project.location.notes_folder)


@pytest.fixture
def notes(by_hand, watched):
    return watched
