import asyncio
import json

import pytest

from sidecar.model.errors import InputTooLong, ModelTrouble, ModelUnavailable, OutputCut
from sidecar.model.values import CallPriority, ModelRequest
from tests.model.waiting import prompts, soon, start_asking, until

pytestmark = pytest.mark.anyio


async def test_a_request_forbids_cutting_and_thinking(fake, make_model):
    schema = {"type": "object", "properties": {"purpose": {"type": "string"}}}
    request = ModelRequest("the file", system="the rules", schema=schema, max_tokens=200, temperature=0, seed=0)

    reply = await make_model(threads=1).ask(request, CallPriority.BACKLOG)

    assert fake.calls[0].body == {
        "model": "qwen2.5-coder:14b",
        "messages": [{"role": "system", "content": "the rules"}, {"role": "user", "content": "the file"}],
        "format": schema,
        "stream": True,
        "truncate": False,
        "think": False,
        "options": {"num_ctx": 8192, "num_predict": 200, "num_thread": 1, "temperature": 0, "seed": 0},
    }
    assert list(json.loads(reply.text)) == ["purpose"]
    assert reply.model == "qwen2.5-coder:14b"


@pytest.mark.parametrize(("asked", "sent"), [(None, 1024), (-1, 1024), (10**6, 2048)])
async def test_output_is_always_capped_within_the_models_own_window(fake, make_model, asked, sent):
    fake.context_length = 2048
    await make_model().ask(ModelRequest("hello", max_tokens=asked), CallPriority.CALLER)
    assert fake.calls[0].body["options"] == {"num_ctx": 2048, "num_predict": sent}


async def test_an_answer_arrives_whole_with_progress(fake, make_model):
    text = "naïve\u2028日本語\x85 and\nmore 🙂"
    fake.answer = lambda call: call.prompt
    progress = []

    reply = await make_model().ask(ModelRequest(text), CallPriority.CALLER, progress.append)

    assert reply.text == text
    assert progress == list(range(1, reply.output_tokens + 1))


async def test_half_a_surrogate_pair_does_not_stop_a_request(fake, make_model):
    await make_model().ask(ModelRequest("a\ud83db"), CallPriority.CALLER)
    assert fake.calls[0].prompt == "a?b"


@pytest.mark.parametrize(
    ("kind", "failure", "said"),
    [
        ("503", ModelUnavailable, "busy"),
        ("401", ModelUnavailable, "credentials"),
        ("drop", ModelUnavailable, "was lost"),
        ("no_memory", ModelUnavailable, "more system memory"),
        ("500", ModelTrouble, "an error was encountered"),
        ("stream_error", ModelTrouble, "an error was encountered"),
        ("no_done", ModelTrouble, "before it was done"),
        ("garbage", ModelTrouble, "not JSON"),
    ],
)
async def test_a_failure_says_whose_fault_it_is_and_the_next_call_works(fake, make_model, kind, failure, said):
    model = make_model()
    fake.fail_next(kind)
    with pytest.raises(failure, match=said):
        await model.ask(ModelRequest("first"), CallPriority.BACKLOG)
    assert (await soon(model.ask(ModelRequest("second"), CallPriority.BACKLOG))).text


async def test_a_call_that_hangs_times_out_and_hangs_up(fake, make_model):
    fake.fail_next("hang")
    with pytest.raises(ModelTrouble, match=r"within 0\.3 s"):
        await make_model(timeout=0.3).ask(ModelRequest("hello"), CallPriority.BACKLOG)
    await until(lambda: all(call.cancelled for call in fake.calls))


async def test_ollama_stopping_in_a_call_is_not_the_requests_fault(fake, make_model):
    fake.hold()
    asking = await start_asking(make_model(), "hello")
    await until(lambda: fake.calls)
    fake.stop()
    with pytest.raises(ModelUnavailable):
        await soon(asking)


async def test_a_cut_answer_is_a_failure_that_keeps_the_text(fake, make_model):
    fake.answer = lambda call: "0123456789abcdef"
    with pytest.raises(OutputCut) as caught:
        await make_model().ask(ModelRequest("hello", max_tokens=2), CallPriority.CALLER)
    assert caught.value.text == "01234567"


async def test_input_that_ollama_refuses_is_reported_with_both_sizes(fake, make_model):
    with pytest.raises(InputTooLong, match=r"about \d+ tokens .* window is 100;") as caught:
        await make_model(window=100).ask(ModelRequest("word " * 120), CallPriority.CALLER)
    assert caught.value.tokens > caught.value.window == 100
    assert len(fake.calls) == 1


async def test_input_far_too_long_is_refused_without_a_call(fake, make_model):
    with pytest.raises(InputTooLong):
        await make_model().ask(ModelRequest("word " * 100_000), CallPriority.CALLER)
    assert fake.requests == []


@pytest.mark.parametrize("share", [1, 0.5])
async def test_an_ollama_that_cuts_input_in_silence_is_caught(fake, make_model, share):
    fake.cuts_input_to = share
    with pytest.raises(InputTooLong):
        await make_model(window=1000).ask(ModelRequest("word " * 1200), CallPriority.CALLER)


async def test_input_that_happens_to_fill_half_the_window_is_not_taken_for_cut(make_model):
    reply = await make_model(window=1000).ask(ModelRequest("word" * 496), CallPriority.CALLER)
    assert reply.prompt_tokens == 500


async def test_an_ollama_that_drops_input_to_go_on_writing_is_caught(fake, make_model):
    fake.cuts_input_to = 1
    fake.answer = lambda call: "more" * 300
    with pytest.raises(OutputCut):
        await make_model(window=1000).ask(ModelRequest("word" * 800), CallPriority.CALLER)


async def test_a_caller_gets_two_more_tries_when_ollama_is_busy(fake, make_model):
    model = make_model()
    fake.fail_next("503", times=2)
    assert (await model.ask(ModelRequest("hello"), CallPriority.CALLER)).text

    fake.fail_next("503", times=4)
    with pytest.raises(ModelUnavailable):
        await model.ask(ModelRequest("hello"), CallPriority.CALLER)
    assert len(fake.calls) == 6


async def test_cancelling_closes_the_connection_and_frees_the_slot(fake, make_model):
    model = make_model()
    fake.hold()
    asking = await start_asking(model, "unwanted")
    await until(lambda: fake.calls)

    asking.cancel()
    await until(lambda: fake.calls[0].cancelled)

    fake.release()
    assert (await soon(model.ask(ModelRequest("next"), CallPriority.BACKLOG))).text
    assert asking.cancelled()


async def test_cancelling_at_any_moment_leaves_no_call_or_connection(fake, make_model):
    model = make_model()
    await model.choice()
    fake.hold()
    for turns in range(40):
        asking = await start_asking(model, "unwanted")
        for _ in range(turns):
            await asyncio.sleep(0)
        asking.cancel()
        await asyncio.wait([asking])
        await until(lambda: fake.open_connections == 0)
    asking = await start_asking(model, "arrived")
    await until(lambda: "arrived" in prompts(fake))
    asking.cancel()

    await until(lambda: fake.open_connections == 0 and all(call.cancelled for call in fake.calls))
    await soon(model.aclose())


async def test_closing_fails_running_and_waiting_calls(fake, make_model):
    model = make_model()
    fake.hold()
    tasks = [await start_asking(model, "running"), await start_asking(model, "waiting")]
    await until(lambda: fake.calls)

    await soon(model.aclose())

    outcomes = await asyncio.gather(*tasks, return_exceptions=True)
    assert [type(outcome) for outcome in outcomes] == [ModelUnavailable, ModelUnavailable]
    await until(lambda: fake.calls[0].cancelled)


async def test_a_closed_model_opens_no_connection(fake, make_model):
    model = make_model()
    await model.aclose()
    assert "stopping" in (await model.health()).problem
    assert fake.requests == []
