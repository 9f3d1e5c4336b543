import contextlib

import pytest

from sidecar.model.service import Model
from sidecar.model.values import ModelOptions, Pacing
from tests.model.waiting import PATIENCE
from tests.support.fake_ollama import FakeOllama

QUICK = {
    "first_backoff": 0.001,
    "longest_probe_gap": 0.01,
    "caller_grace": 0,
    "caller_poll": 0.01,
    "busy_retries": (0, 0),
}


class Clock:
    """Stands still until a test moves it."""

    now = 0.0

    def __call__(self):
        return self.now


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def fake():
    with FakeOllama() as server:
        yield server


@pytest.fixture
async def make_model(fake):
    """Builds a model on the fake server, with next to no waits but those that `pacing` names."""
    async with contextlib.AsyncExitStack() as stack:

        def make(*, pacing=None, clock=None, **options):
            waits = Pacing(**QUICK | {"health_timeout": PATIENCE, "probe_timeout": PATIENCE} | (pacing or {}))
            model = Model(
                ModelOptions(**{"url": fake.url, "gpu_memory": 24} | options), waits, *([clock] if clock else [])
            )
            stack.push_async_callback(model.aclose)
            return model

        yield make
