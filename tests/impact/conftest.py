import pytest

from tests.impact.shop import FILES


@pytest.fixture
def daemon(project, start):
    for path, text in FILES.items():
        project.write(path, text)
    project.commit()
    return start()


@pytest.fixture
def patient(monkeypatch):
    """On a busy machine the hook would leave its answer for the next edit."""
    monkeypatch.setattr("sidecar.hooks.code_changes.SECONDS", 30)
