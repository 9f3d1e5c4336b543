import asyncio

import pytest

from sidecar.model.values import CallPriority, ModelOptions, ModelRequest
from tests.model.waiting import NEVER, prompts, soon, start_asking, until

pytestmark = pytest.mark.anyio


async def test_waiting_calls_go_by_priority_then_arrival(fake, make_model):
    model = make_model()
    fake.hold()
    tasks = [
        await start_asking(model, "running", CallPriority.CALLER),
        await start_asking(model, "refresh", CallPriority.REFRESH),
        await start_asking(model, "backlog 1", CallPriority.BACKLOG),
        await start_asking(model, "wanted", CallPriority.WANTED),
        await start_asking(model, "backlog 2", CallPriority.BACKLOG),
        await start_asking(model, "caller", CallPriority.CALLER),
    ]
    health = await model.health()
    fake.release()
    await soon(asyncio.gather(*tasks))

    assert (health.running, health.waiting) == (1, 5)
    assert prompts(fake) == ["running", "caller", "wanted", "backlog 1", "backlog 2", "refresh"]


async def test_a_caller_preempts_background_work_which_reruns_in_its_old_place(fake, make_model):
    model = make_model()
    fake.hold()
    tasks = [await start_asking(model, "first"), await start_asking(model, "second")]
    await until(lambda: fake.calls)

    tasks.append(await start_asking(model, "caller", CallPriority.CALLER))
    await until(lambda: len(fake.calls) == 2 and fake.calls[0].cancelled)
    fake.release()

    assert all(reply.text for reply in await soon(asyncio.gather(*tasks)))
    assert prompts(fake) == ["first", "caller", "first", "second"]


async def test_a_caller_preempts_only_the_least_urgent_call(fake, make_model):
    model = make_model(concurrency=2)
    fake.hold()
    tasks = [await start_asking(model, "refresh", CallPriority.REFRESH), await start_asking(model, "backlog")]
    await until(lambda: len(fake.calls) == 2)

    tasks.append(await start_asking(model, "caller", CallPriority.CALLER))
    await until(lambda: len(fake.calls) == 3 and any(call.cancelled for call in fake.calls))
    fake.release()
    await soon(asyncio.gather(*tasks))

    assert [call.prompt for call in fake.calls if call.cancelled] == ["refresh"]


async def test_background_work_never_preempts(fake, make_model):
    model = make_model()
    fake.hold()
    tasks = [await start_asking(model, "refresh", CallPriority.REFRESH)]
    await until(lambda: fake.calls)
    tasks.append(await start_asking(model, "wanted", CallPriority.WANTED))
    fake.release()
    await soon(asyncio.gather(*tasks))
    assert prompts(fake) == ["refresh", "wanted"]


async def test_background_work_does_not_slip_in_between_a_callers_requests(fake, make_model):
    model = make_model(pacing={"caller_grace": NEVER})
    first = await start_asking(model, "one", CallPriority.CALLER)
    background = await start_asking(model, "background")
    await soon(first)

    health = await model.health()
    await soon(model.ask(ModelRequest("two"), CallPriority.CALLER))

    assert (health.running, health.waiting) == (0, 1)
    assert prompts(fake) == ["one", "two"]
    background.cancel()


async def test_background_work_goes_on_after_the_grace(make_model):
    model = make_model(pacing={"caller_grace": 0.02})
    await model.ask(ModelRequest("caller"), CallPriority.CALLER)
    assert (await soon(model.ask(ModelRequest("background"), CallPriority.BACKLOG))).text


async def test_the_grace_keeps_only_one_slot(fake, make_model):
    model = make_model(concurrency=2, pacing={"caller_grace": NEVER})
    await model.ask(ModelRequest("caller"), CallPriority.CALLER)
    fake.hold()
    tasks = [await start_asking(model, "one"), await start_asking(model, "two")]

    health = await model.health()
    fake.release()
    await soon(asyncio.gather(*tasks))

    assert (health.running, health.waiting) == (1, 1)


async def test_a_cancelled_waiter_is_never_sent(fake, make_model):
    model = make_model()
    fake.hold()
    first, dropped, last = [await start_asking(model, prompt) for prompt in ("first", "dropped", "last")]
    dropped.cancel()
    fake.release()
    await soon(asyncio.gather(first, last))
    assert prompts(fake) == ["first", "last"]


async def test_raising_concurrency_starts_waiting_calls(fake, make_model):
    model = make_model()
    fake.hold()
    tasks = [await start_asking(model, prompt) for prompt in "abc"]

    model.configure(ModelOptions(fake.url, concurrency=2))

    await until(lambda: len(fake.calls) == 2)
    assert (await model.health()).waiting == 1
    fake.release()
    await soon(asyncio.gather(*tasks))


async def test_pause_frees_the_gpu_and_resume_reruns_the_call(fake, make_model):
    model = make_model()
    fake.hold()
    asking = await start_asking(model, "background")
    await until(lambda: fake.loaded)

    await soon(model.pause())
    await until(lambda: fake.calls[0].cancelled)
    health = await model.health()
    assert fake.loaded == []
    assert (health.paused, health.running, health.waiting) == (True, 0, 1)

    fake.release()
    model.resume()
    assert (await soon(asking)).text
    assert prompts(fake) == ["background", "background"]


async def test_a_caller_is_served_in_a_pause_and_the_model_does_not_linger(fake, make_model):
    model = make_model()
    await model.pause()
    assert (await soon(model.ask(ModelRequest("caller"), CallPriority.CALLER))).text
    assert 0 <= fake.calls[0].body["keep_alive"] <= 5


async def test_pause_lets_a_running_caller_finish(fake, make_model):
    model = make_model()
    fake.hold()
    asking = await start_asking(model, "caller", CallPriority.CALLER)
    await until(lambda: fake.loaded)

    await soon(model.pause())
    fake.release()

    assert (await soon(asking)).text
    assert prompts(fake) == ["caller"]
    assert fake.loaded == []


async def test_pause_works_with_ollama_down(fake, make_model):
    model = make_model()
    fake.stop()
    await model.pause()
    assert (await model.health()).paused
