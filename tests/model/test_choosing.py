import pytest

from sidecar.model.errors import ModelTrouble, ModelUnavailable
from sidecar.model.values import Choice

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize(
    ("best", "others"),
    [
        ("qwen2.5-coder:14b", ["qwen3-coder:15b", "qwen2.5-coder:32b"]),
        ("qwen2.5-coder:7b", ["llama3.1:8b", "phi4:14b", "qwen2.5-coder:3b"]),
        ("llama3.1:8b", ["qwen2.5-coder:1.5b", "llama3.1:70b"]),
        ("qwen3-coder:30b", ["qwen2.5-coder:7b"]),
        ("smollm2:135m", ["qwen3-embedding:8b", "gpt-oss:20b-cloud", "glm:cloud"]),
        ("llama3.2:3b", ["qwen2.5-coder:14b-base", "codellama:13b-code", "llama3:8b-text-q4_0", "llama-guard3:8b"]),
    ],
)
async def test_the_best_local_chat_model_is_chosen(fake, make_model, best, others):
    fake.models = [*others, best]
    assert (await make_model().choice()).name == best


async def test_a_fill_in_model_is_a_last_resort_with_a_warning(fake, make_model):
    fake.models = ["starcoder2:15b", "llama3.2:1b"]
    fake.shown["starcoder2:15b"] = {"template": "{{ .Prompt }}{{ .Suffix }}", "capabilities": ["completion", "insert"]}
    assert (await make_model().choice()).name == "llama3.2:1b"

    fake.models = ["starcoder2:15b"]
    health = await make_model().health()
    assert health.name == "starcoder2:15b"
    assert "not made to follow instructions" in health.warnings[0]


async def test_a_damaged_model_is_passed_over(fake, make_model):
    fake.models.append("llama3:8b")
    fake.shown["qwen2.5-coder:14b"] = {"error": "invalid file magic"}
    assert (await make_model().choice()).name == "llama3:8b"


async def test_an_ollama_that_tells_little_about_its_models_is_still_used(fake, make_model):
    fake.models = ["nomic-embed-text:14b", "llama3:8b"]
    fake.shown = {name: {"capabilities": None, "model_info": None} for name in fake.models}
    assert await make_model().choice() == Choice("llama3:8b", 8192)


@pytest.mark.parametrize("models", [[], ["nomic-embed-text"], ["gpt-oss:120b-cloud"]])
async def test_with_no_local_writer_the_fix_is_to_pull(fake, make_model, models):
    fake.models = models
    with pytest.raises(ModelUnavailable, match="`sidecar model pull`"):
        await make_model().choice()


@pytest.mark.parametrize(
    ("named", "chosen"),
    [("mine", "mine:latest"), ("Mine:latest", "mine:latest"), ("big:cloud", "big:cloud")],
)
async def test_the_users_own_choice_wins(fake, make_model, named, chosen):
    fake.models += ["mine", "big:cloud"]
    assert (await make_model(model=named).choice()).name == chosen


@pytest.mark.parametrize(("named", "said"), [("absent", "absent is not installed"), ("embed", "cannot write text")])
async def test_the_users_own_choice_is_never_swapped_for_another(fake, make_model, named, said):
    fake.models.append("embed")
    with pytest.raises(ModelUnavailable, match=said):
        await make_model(model=named).choice()


async def test_a_repository_may_choose_an_installed_local_model(fake, make_model):
    fake.models.append("llama3:8b")
    health = await make_model(model="llama3:8b", model_trusted=False).health()
    assert (health.name, health.warnings) == ("llama3:8b", ())


@pytest.mark.parametrize("named", ["absent", "big:cloud", "embed", "absent\x1b[2J"])
async def test_any_other_wish_of_a_repository_gives_way_with_a_warning(fake, make_model, named):
    fake.models += ["big:cloud", "embed"]
    health = await make_model(model=named, model_trusted=False).health()
    assert health.name == "qwen2.5-coder:14b"
    assert named[:5] in health.warnings[0]
    assert health.warnings[0].isprintable()


async def test_a_better_model_is_noticed_after_a_minute(fake, make_model, clock):
    fake.models = ["llama3:8b"]
    model = make_model(clock=clock)
    await model.choice()
    fake.models.append("qwen2.5-coder:14b")

    assert (await model.choice()).name == "llama3:8b"
    clock.now += 61
    assert (await model.choice()).name == "qwen2.5-coder:14b"


@pytest.mark.parametrize(
    ("options", "pulled"),
    [
        ({}, "qwen2.5-coder:14b"),
        ({"model": "mine:7b"}, "mine:7b"),
        ({"model": "theirs:7b", "model_trusted": False}, "qwen2.5-coder:14b"),
    ],
)
async def test_pull_fetches_only_what_the_user_wants(make_model, options, pulled):
    assert (await make_model(**options).model_to_pull())[0] == pulled


async def test_a_pull_reports_progress_and_its_model_is_used_at_once(fake, make_model):
    fake.models = ["llama3:8b"]
    model = make_model()
    await model.choice()
    progress = []

    await model.pull("qwen2.5-coder:14b", lambda *step: progress.append(step))

    assert [done / total for _, done, total in progress if total] == [0, 0.5, 1]
    assert progress[-1] == ("success", 0, 0)
    assert (await model.choice()).name == "qwen2.5-coder:14b"


async def test_a_failed_pull_says_why(fake, make_model):
    fake.pull_error = "pull model manifest: file does not exist"
    with pytest.raises(ModelTrouble, match=r"could not pull typo .*does not exist"):
        await make_model().pull("typo", lambda *_: None)
