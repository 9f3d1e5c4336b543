"""What the adapter and the fake server assume, checked on a real Ollama."""

import asyncio
import json

import httpx2
import pytest

from sidecar.model.errors import InputTooLong, ModelUnavailable, OutputCut
from sidecar.model.tokens import estimate_tokens
from sidecar.model.values import CallPriority, Choice, ModelRequest
from tests.model.waiting import PATIENCE, soon

pytestmark = pytest.mark.anyio

WINDOW = 2048
ENDLESS = {"type": "string", "minLength": 1900}
YES_OR_NO = {"enum": ["yes", "no"]}


@pytest.fixture
def model(live_ollama, make_model):
    return make_model(url=live_ollama.url, model=live_ollama.model, window=WINDOW, threads=1)


async def test_an_answer_follows_the_schema_and_health_sees_the_model(live_ollama, model):
    reply = await model.ask(ModelRequest("Is water wet?", schema=YES_OR_NO, temperature=0), CallPriority.CALLER)
    health = await model.health()

    assert json.loads(reply.text) in ("yes", "no")
    assert min(reply.prompt_tokens, reply.output_tokens, health.tokens_per_second) > 0
    assert (health.name, health.problem) == (live_ollama.model, None)
    assert health.gpu_share is not None


async def test_the_window_is_held_to_the_models_limit(live_ollama, make_model):
    model = make_model(url=live_ollama.url, model=live_ollama.model, window=10**6)
    assert await model.choice() == Choice(live_ollama.model, 8192)


async def test_a_missing_model_gives_the_fix(live_ollama, make_model):
    with pytest.raises(ModelUnavailable, match="sidecar model pull"):
        await make_model(url=live_ollama.url, model="absent").choice()


async def test_long_input_is_refused_and_a_long_answer_reported(model):
    with pytest.raises(InputTooLong):
        await model.ask(ModelRequest("1234567890" * 220), CallPriority.CALLER)
    with pytest.raises(OutputCut) as caught:
        await model.ask(ModelRequest("Tell a story.", schema=ENDLESS, max_tokens=3), CallPriority.CALLER)
    assert caught.value.text


async def test_the_estimate_is_not_below_the_real_count(model):
    async def real_count(text):
        return (await model.ask(ModelRequest(text, schema={"const": 1}), CallPriority.CALLER)).prompt_tokens

    framing = await real_count("")
    for text in (
        "def total(self, items):\n    return sum(item.price * 1.19 for item in items)\n",
        "购物车里的商品总价。Итоговая цена 🙂",
        "3f9a0c71be52d8e4a6f0b9c3d17e5a28",
    ):
        assert estimate_tokens(text) >= await real_count(text) - framing > 0, text


async def test_a_model_that_another_loaded_keeps_its_window(live_ollama, model, make_model):
    question = ModelRequest("Is water wet?", schema=YES_OR_NO, max_tokens=200)
    await model.ask(question, CallPriority.CALLER)
    wider = make_model(url=live_ollama.url, model=live_ollama.model, window=2 * WINDOW, threads=1)

    reply = await wider.ask(question, CallPriority.CALLER)

    async with httpx2.AsyncClient(trust_env=False) as client:
        loaded = (await client.get(f"{live_ollama.url}/api/ps")).json()["models"]
    assert [each["context_length"] for each in loaded] == [WINDOW]
    assert 0 < reply.reading_seconds < reply.seconds


async def test_a_caller_preempts_and_a_pause_unloads(live_ollama, model):
    writing = asyncio.Event()
    story = ModelRequest("Tell a story.", schema=ENDLESS, max_tokens=900)
    background = asyncio.create_task(model.ask(story, CallPriority.BACKLOG, lambda _: writing.set()))
    await soon(writing.wait())

    assert (await model.ask(ModelRequest("Is water wet?", schema=YES_OR_NO), CallPriority.CALLER)).text
    await model.pause()

    async with httpx2.AsyncClient(trust_env=False) as client, asyncio.timeout(PATIENCE):
        while (await client.get(f"{live_ollama.url}/api/ps")).json()["models"]:
            await asyncio.sleep(0.02)
    assert not background.done()
    background.cancel()
