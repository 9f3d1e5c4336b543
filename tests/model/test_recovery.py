import asyncio

import pytest

from sidecar.model.errors import ModelTrouble, ModelUnavailable
from sidecar.model.health import Backoff
from sidecar.model.values import CallPriority, ModelOptions, ModelRequest
from tests.model.waiting import NEVER, prompts, soon, start_asking, until
from tests.support.fake_ollama import FakeOllama

pytestmark = pytest.mark.anyio

ENDLESS = {"first_backoff": NEVER, "longest_backoff": NEVER, "longest_probe_gap": NEVER}


def test_backoff_doubles_to_a_cap_and_starts_over_after_a_reset(clock):
    backoff = Backoff(1, 5, clock)
    waits = []
    for _ in range(5):
        backoff.fail()
        waits.append(backoff.left())
    backoff.reset()
    waits.append(backoff.left())
    backoff.fail()
    assert [*waits, backoff.left()] == [1, 2, 4, 5, 5, 0, 1]


async def test_background_work_backs_off_while_a_caller_is_tried_at_once(fake, make_model):
    model = make_model(pacing=ENDLESS)
    fake.fail_next("500")
    failing = await start_asking(model, "failing")
    held_off = await start_asking(model, "held off")
    with pytest.raises(ModelTrouble):
        await soon(failing)

    await model.health()
    health = await model.health()
    assert (health.running, health.waiting) == (0, 1)

    await soon(model.ask(ModelRequest("caller"), CallPriority.CALLER))
    await soon(held_off)
    assert prompts(fake) == ["failing", "caller", "held off"]


async def test_waiting_ends_by_itself_when_a_model_appears(fake, make_model):
    fake.models = []
    waiting = asyncio.create_task(make_model().wait_until_ready())
    await until(lambda: len(fake.requests) >= 3)
    assert not waiting.done()

    fake.models = ["llama3:8b"]
    assert (await soon(waiting)).name == "llama3:8b"


async def test_ollama_coming_back_ends_the_backoff(fake, make_model):
    model = make_model(pacing=ENDLESS | {"longest_probe_gap": 0.01})
    fake.stop()
    with pytest.raises(ModelUnavailable):
        await model.ask(ModelRequest("hello"), CallPriority.BACKLOG)
    fake.models = []
    fake.start()
    waiting = asyncio.create_task(model.wait_until_ready())
    await until(lambda: len(fake.requests) >= 2)

    fake.models = ["llama3:8b"]
    await soon(waiting)
    assert (await soon(model.ask(ModelRequest("hello"), CallPriority.BACKLOG))).text


@pytest.mark.parametrize("waker", ["health", "configure", "resume", "pull"])
async def test_good_news_wakes_a_waiter_at_once(fake, make_model, waker):
    model = make_model(pacing=ENDLESS)
    fake.models = []
    waiting = asyncio.create_task(model.wait_until_ready())
    await until(lambda: fake.requests)
    await model.health()
    assert not waiting.done()

    fake.models = ["qwen2.5-coder:14b"]
    match waker:
        case "health":
            await model.health()
        case "configure":
            model.configure(ModelOptions(fake.url, window=4096))
        case "resume":
            model.resume()
        case "pull":
            await model.pull("qwen2.5-coder:14b", lambda *_: None)
    assert (await soon(waiting)).name == "qwen2.5-coder:14b"


async def test_a_paused_waiter_sends_nothing_until_resume(fake, make_model):
    model = make_model(pacing={"choice_lifetime": 0})
    await model.pause()
    fake.requests.clear()
    waiting = asyncio.create_task(model.wait_until_ready())
    await model.health()
    assert fake.requests == ["/api/tags", "/api/ps"]
    assert not waiting.done()

    model.resume()
    assert await soon(waiting)


async def test_a_vanished_model_is_replaced(fake, make_model):
    model = make_model()
    await model.choice()
    fake.models = ["llama3:8b"]
    with pytest.raises(ModelUnavailable, match="sidecar model pull"):
        await model.ask(ModelRequest("hello"), CallPriority.BACKLOG)
    assert (await soon(model.ask(ModelRequest("hello"), CallPriority.BACKLOG))).model == "llama3:8b"


async def test_a_new_url_takes_over_a_running_background_call(fake, make_model):
    model = make_model()
    fake.hold()
    asking = await start_asking(model, "hello")
    await until(lambda: fake.calls)

    with FakeOllama() as other:
        other.models = ["llama3:8b"]
        model.configure(ModelOptions(other.url))
        assert (await soon(asking)).model == "llama3:8b"
