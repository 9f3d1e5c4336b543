"""The task and claim services on a real database, with a clock that the test moves."""

import pytest

from tests.tasks.world import WorkWorld


@pytest.fixture
def world(tmp_path, new_database):
    world = WorkWorld(new_database(tmp_path).parent)
    yield world
    world.close()
