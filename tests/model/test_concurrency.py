import asyncio
import subprocess
import sys

import pytest

from sidecar.client.location import data_folder
from sidecar.model.concurrency import ConcurrencySearch
from sidecar.model.errors import ModelBusy, ModelTrouble
from sidecar.model.values import CallPriority, ModelOptions, ModelRequest, Reply
from tests.model.waiting import prompts, soon, start_asking, until

pytestmark = pytest.mark.anyio

ANNOUNCE = """
import pathlib, sys
from sidecar.model.callers import Callers
with Callers(pathlib.Path(sys.argv[1]), sys.argv[2]).announced("qwen2.5-coder:14b", float(sys.argv[3])):
    print(flush=True)
    input()
"""


def limits_over(search, calls, slots, *, speeds_up=True, round_trip=0.3, busy=True):
    """The limit at each call to an Ollama that takes a second for one, and is kept as busy as the limit allows."""
    limits = []
    for _ in range(calls):
        sent = search.limit if busy else 1
        served = min(sent, slots)
        writing = 1 if speeds_up else served
        search.record(Reply("", "m", 1, 100, writing * sent / served + round_trip, 0, writing, sent), search.limit)
        limits.append(search.limit)
    return limits


@pytest.mark.parametrize("slots", [1, 2, 3, 4, 6, 8, 20])
def test_the_limit_comes_to_ollamas_slots_and_seldom_tries_more(slots):
    limits = limits_over(ConcurrencySearch(), 1200, slots)[120:]
    assert min(limits) >= slots
    assert sum(limit > 1.25 * slots for limit in limits) < 0.2 * len(limits) or slots > 16


def test_the_limit_follows_an_ollama_that_changes():
    search = ConcurrencySearch()
    limits_over(search, 100, 8)
    assert min(limits_over(search, 60, 2)) == 2
    assert limits_over(search, 300, 8)[-1] >= 8


def test_the_limit_does_not_stay_where_no_more_tokens_arrive_or_rise_without_work():
    assert limits_over(ConcurrencySearch(), 200, 8, speeds_up=False).count(1) > 180
    assert max(limits_over(ConcurrencySearch(), 200, 8, busy=False)) == 2


async def widened(fake, make_model, limit, **options):
    """A model that has raised its limit, on a stand-in with no calls on record."""
    model = make_model(**options)
    fake.writing_seconds = 0.06

    async def work():
        while model.concurrency < limit:
            await model.ask(ModelRequest("backlog"), CallPriority.BACKLOG)

    await soon(asyncio.gather(*(work() for _ in range(limit))))
    fake.calls.clear()
    return model


async def test_a_caller_passes_calls_that_wait_in_ollamas_own_queue(fake, make_model):
    model = await widened(fake, make_model, 2)
    fake.slots, fake.writing_seconds = 1, 3600
    background = [await start_asking(model, name) for name in "ab"]
    await until(lambda: len(fake.calls) == 2 and any(call.served for call in fake.calls))

    fake.hold()
    caller = await start_asking(model, "caller", CallPriority.CALLER)
    await until(lambda: fake.calls[-1].prompt == "caller" and fake.calls[-1].served)
    fake.writing_seconds = 0
    fake.release()

    await soon(asyncio.gather(caller, *background))


async def test_a_time_out_among_guessed_calls_blames_no_request_but_one_alone_does(fake, make_model):
    model = await widened(fake, make_model, 2)
    model.configure(ModelOptions(fake.url, timeout=0.2))
    fake.hold()
    outcomes = await soon(asyncio.gather(*[await start_asking(model, name) for name in "ab"], return_exceptions=True))

    assert ([type(outcome) for outcome in outcomes], model.concurrency) == ([ModelBusy, ModelBusy], 1)
    with pytest.raises(ModelTrouble, match="did not finish"):
        await model.ask(ModelRequest("alone"), CallPriority.BACKLOG)


@pytest.mark.parametrize(("other_model", "go_on"), [(None, 2), ("llama3:8b", 0)])
async def test_another_daemons_caller_gets_a_slot_or_all_for_another_model(fake, make_model, other_model, go_on):
    fake.models.append("llama3:8b")
    fake.slots, fake.writing_seconds = 3, 3600
    backlog = make_model(concurrency=4)
    writing = set()
    background = [
        asyncio.create_task(backlog.ask(ModelRequest(name), CallPriority.BACKLOG, lambda _, n=name: writing.add(n)))
        for name in "abcd"
    ]
    await until(lambda: len(writing) == 3 and len(fake.calls) == 4)

    other = make_model(url=fake.url.replace("127.0.0.1", "localhost"), model=other_model)
    caller = await start_asking(other, "caller", CallPriority.CALLER)
    await until(lambda: len(fake.in_line) == go_on + 1 and fake.calls[-1].served and "caller" in prompts(fake))
    assert len(fake.calls) == 5

    caller.cancel()
    await until(lambda: len(fake.in_line) == 4 and len(fake.calls) == 9 - go_on)
    assert not list((data_folder() / "callers").iterdir())
    for task in background:
        task.cancel()


@pytest.mark.parametrize("is_killed", [True, False])
async def test_a_killed_or_frozen_daemon_holds_up_no_other(fake, make_model, is_killed):
    command = [sys.executable, "-c", ANNOUNCE, data_folder() / "callers", fake.url, "3600" if is_killed else "-1"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        try:
            other.stdout.readline()
            model = make_model()
            background = await start_asking(model, "background")
            if is_killed:
                assert (await model.health()).waiting == 1
                other.kill()
            assert (await soon(background)).text
        finally:
            other.kill()


async def test_background_work_alone_writes_nothing(make_model):
    await make_model().ask(ModelRequest("background"), CallPriority.BACKLOG)
    assert not (data_folder() / "callers").exists()


async def test_the_speed_is_that_of_all_calls_together_over_the_time_that_passed(fake, make_model):
    fake.writing_seconds = 0.1
    model = make_model(concurrency=4)
    fake.hold()
    asking = [await start_asking(model, name) for name in "abcd"]
    await until(lambda: len(fake.calls) == 4)
    fake.release()
    replies = await soon(asyncio.gather(*asking))

    seconds = sum(reply.output_tokens for reply in replies) / (await model.health()).tokens_per_second
    assert fake.writing_seconds <= seconds < sum(reply.seconds for reply in replies) / 2
