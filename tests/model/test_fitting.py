import sys

import pytest

from sidecar.model.errors import InputTooLong, ModelRefused, ModelTrouble
from sidecar.model.gpu import GIB, amd_memory, mac_memory, nvidia_memory
from sidecar.model.values import CallPriority, ModelRequest
from tests.support.fake_ollama import SENTENCE, FakeOllama

pytestmark = pytest.mark.anyio

SIZES = [f"qwen2.5-coder:{size}" for size in ("14b", "7b", "3b", "1.5b")]
QUESTION = ModelRequest("hello", max_tokens=100)


@pytest.mark.skipif(sys.platform == "win32", reason="The stand-in is a shell script.")
@pytest.mark.parametrize(
    ("script", "gigabytes"),
    [("echo 8192", 8), (r"printf '12288\r\n24576\r\n'", 36), ("echo [N/A]", None), ("echo 1 driver; exit 9", None)],
)
def test_nvidias_cards_count_together(tmp_path, monkeypatch, script, gigabytes):
    (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\n{script}\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    memory = nvidia_memory()
    assert (memory and memory.size / GIB) == gigabytes


def test_amds_cards_count_without_built_in_graphics_and_a_mac_keeps_some_for_itself(tmp_path):
    assert amd_memory(tmp_path) is None
    for name, size in (("renderD128", GIB // 2), ("renderD129", 16 * GIB), ("card1", 16 * GIB), ("renderD130", "")):
        (tmp_path / name / "device").mkdir(parents=True)
        (tmp_path / name / "device" / "mem_info_vram_total").write_text(f"{size}\n")
    assert str(amd_memory(tmp_path)) == "the 16 GB of this machine's AMD card"
    assert [mac_memory(size * GIB).size / GIB for size in (24, 64)] == [16, 48]


@pytest.mark.parametrize(("gigabytes", "size"), [(80, 0), (12, 0), (10.67, 0), (8, 1), (6, 1), (4, 2), (2, 3), (1, 3)])
async def test_the_largest_size_that_fits_is_pulled_and_chosen(fake, make_model, gigabytes, size):
    fake.models = SIZES
    model = make_model(gpu_memory=gigabytes)
    name, reason = await model.model_to_pull()
    assert name == (await model.choice()).name == SIZES[size]
    assert f"the {gigabytes:.0f} GB" in reason


@pytest.mark.parametrize(
    ("gigabytes", "best", "other"),
    [
        (8, "gemma3:4b", "llama3:70b"),
        (80, "llama3:70b", "gemma3:4b"),
        (4, "llama3:8b", "smollm2:135m"),
        (4, "smollm2:135m", "llama3:70b"),
        (12, "llama3:8b", "gpt-oss:20b"),
    ],
)
async def test_the_choice_goes_by_memory(fake, make_model, gigabytes, best, other):
    fake.models = [other, best]
    assert (await make_model(gpu_memory=gigabytes).choice()).name == best


async def test_another_hosts_memory_is_not_taken_for_this_machines(make_model):
    with FakeOllama(prefix="/ollama") as remote:
        remote.models = ["llama3:70b", "gemma3:4b"]
        model = make_model(url=remote.url, gpu_memory=None)
        name, reason = await model.model_to_pull()
        assert ((await model.choice()).name, name) == ("gemma3:4b", SIZES[1])
        assert "not known" in reason and "ollama.gpu_memory" in reason
        remote.models.append(SIZES[0])
        assert (await model.model_to_pull())[0] == SIZES[0]


@pytest.mark.parametrize(("gpu_bytes", "size", "first"), [(7e9, 1, 0), (4e9, 2, 0), (2.9e9, 1, 1)])
async def test_a_model_that_spills_or_does_not_load_gives_way_for_an_hour(
    fake, make_model, clock, gpu_bytes, size, first
):
    fake.models, fake.gpu_bytes = [*SIZES, "smollm2:135m"], gpu_bytes
    model = make_model(clock=clock)
    assert (await model.ask(QUESTION, CallPriority.BACKLOG)).model == SIZES[first]

    health = await model.health()
    assert health.name == SIZES[size + first]
    assert f"{SIZES[first]} did not fit" in health.warnings[0]
    clock.now += 3600
    assert (await model.choice()).name == SIZES[0]


async def test_where_every_model_spills_the_smallest_stays_until_the_hour_is_over(fake, make_model, clock):
    fake.models, fake.gpu_share = [*SIZES[:2], "smollm2:135m"], 0.5
    model = make_model(clock=clock)
    used = [(await model.ask(QUESTION, CallPriority.BACKLOG)).model for _ in range(4)]

    assert used == [SIZES[0], SIZES[1], SIZES[1], SIZES[1]]
    assert "No installed model fits" in (await model.health()).warnings[0]
    assert model.is_on_fallback
    clock.now += 3600
    assert (await model.choice()).name == SIZES[0]


async def test_a_moment_when_nothing_loads_does_not_end_the_search_for_one_that_fits(fake, make_model):
    fake.models, fake.gpu_bytes = SIZES, 2.9e9
    fake.load_error = "model requires more system memory (9.9 GiB) than is available (0.2 GiB)"
    model = make_model()
    with pytest.raises(ModelRefused):
        await model.ask(QUESTION, CallPriority.CALLER)

    fake.load_error = None

    assert (await model.ask(QUESTION, CallPriority.CALLER)).model == SIZES[1]


@pytest.mark.parametrize(("options", "share"), [({"model": SIZES[0]}, 0.5), ({}, 0), ({}, 0.95)])
async def test_a_named_model_stays_as_does_one_with_no_gpu_or_nearly_enough(fake, make_model, options, share):
    fake.models, fake.gpu_share = SIZES, share
    model = make_model(**options)
    await model.ask(QUESTION, CallPriority.BACKLOG)
    assert (await model.health()).name == SIZES[0]


@pytest.mark.parametrize(
    ("said", "failure"),
    [
        ("llama-server process has terminated: exit status 1", ModelRefused),
        ("llama runner process has terminated: signal: killed", ModelRefused),
        ("llama-server reported out-of-memory during startup: cudaMalloc failed", ModelRefused),
        ("timed out waiting for llama-server to start - ", ModelRefused),
        ("timed out waiting for llama runner to start - progress 0.00", ModelRefused),
        ("error starting llama-server: permission denied", ModelRefused),
        ("memory layout cannot be allocated with num_gpu = 99", ModelRefused),
        ("model requires 20 GiB but only 10 GiB are available (after 1 GiB overhead)", ModelRefused),
        ("mlx runner failed: no Metal device (exit: exit status 1)", ModelRefused),
        (f"{'x' * 300}: this model may be incompatible with your version of Ollama", ModelRefused),
        ("input length (9000 tokens) exceeds the model's maximum context length (8192 tokens)", InputTooLong),
        ("the prompt is longer than the context length currently available to the model", InputTooLong),
        ("request (9000 tokens) exceeds the available context size (8192 tokens)", InputTooLong),
        ("an error was encountered while running the model: CUDA error: out of memory", ModelTrouble),
        ("model runner has unexpectedly stopped, check ollama server logs: out of memory", ModelTrouble),
    ],
)
async def test_each_engines_wording_is_understood(fake, make_model, said, failure):
    fake.load_error = said
    with pytest.raises(failure):
        await make_model().ask(QUESTION, CallPriority.BACKLOG)


async def test_a_load_that_outlasts_the_time_limit_is_not_the_requests_fault(fake, make_model):
    fake.load_error = "still loading"
    fake.fail_next("hang")
    with pytest.raises(ModelRefused, match="did not load"):
        await make_model(timeout=0.1).ask(QUESTION, CallPriority.BACKLOG)


@pytest.mark.parametrize(
    ("name", "capabilities", "thinks"),
    [
        ("gpt-oss:20b", ["thinking"], ["low", "low"]),
        ("deepseek-r1:8b", ["thinking"], [False, True, True]),
        ("home-made:8b", [], [False, False, False]),
    ],
)
async def test_a_model_that_must_think_gets_room_and_only_its_answer_is_kept(
    fake, make_model, name, capabilities, thinks
):
    fake.models, fake.thoughts = [name], "Let me see {}. " * 60
    fake.shown[name] = {"capabilities": ["completion", *capabilities]}
    model = make_model()

    assert [(await model.ask(QUESTION, CallPriority.BACKLOG)).text for _ in range(2)] == [SENTENCE] * 2
    assert [call.body["think"] for call in fake.calls] == thinks
    assert await model.room() == 6144


@pytest.mark.parametrize(("theirs", "room", "loads"), [(32768, 8192, [32768]), (4096, 4096, [4096, 8192])])
async def test_a_model_that_someone_chats_with_is_loaded_again_only_for_lack_of_room(
    fake, make_model, theirs, room, loads
):
    await make_model(window=theirs).ask(QUESTION, CallPriority.CALLER)
    model = make_model()

    await model.ask(QUESTION, CallPriority.BACKLOG)
    assert (fake.loads, await model.room()) == ([(SIZES[0], theirs, True)], room)
    await model.ask(ModelRequest("word " * 4000, max_tokens=100), CallPriority.BACKLOG)
    await model.ask(QUESTION, CallPriority.BACKLOG)
    assert [window for _, window, _ in fake.loads] == loads
