import pytest

from tests.impact.shop import FILES


@pytest.fixture
def daemon(project, start):
    for path, text in FILES.items():
        project.write(path, text)
    project.commit()
    return start()
