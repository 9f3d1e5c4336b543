import base64
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from sidecar.model.errors import ModelTrouble, ModelUnavailable
from sidecar.model.ollama.address import parse_address
from sidecar.model.values import CallPriority, ModelOptions, ModelRequest
from tests.support.fake_ollama import FakeOllama

pytestmark = pytest.mark.anyio


async def test_a_healthy_ollama_has_no_problem(fake, make_model):
    model = make_model()
    before = await model.health()
    await model.ask(ModelRequest("hello"), CallPriority.CALLER)
    after = await model.health()

    assert (before.gpu_share, before.tokens_per_second) == (None, None)
    assert (after.name, after.installed, after.window) == ("qwen2.5-coder:14b", ("qwen2.5-coder:14b",), 8192)
    assert (after.reachable, after.problem, after.warnings, after.gpu_share) == (True, None, (), 1)
    assert after.tokens_per_second > 0


@pytest.mark.parametrize(("share", "said"), [(0.6, "Only 60%"), (0, "on the CPU")])
async def test_a_model_off_the_gpu_is_warned_of_even_after_it_is_unloaded(fake, make_model, share, said):
    fake.gpu_share = share
    model = make_model()
    await model.ask(ModelRequest("hello"), CallPriority.CALLER)
    await model.pause()

    health = await model.health()

    assert fake.loaded == []
    assert health.gpu_share is None
    assert said in health.warnings[0]
    assert "last ran" in health.warnings[0]


async def test_a_stall_is_known_by_its_cause_until_that_ends(fake, make_model):
    model = make_model()
    fake.fail_next("500")
    with pytest.raises(ModelTrouble):
        await model.ask(ModelRequest("hello"), CallPriority.CALLER)
    health = await model.health()
    assert (model.stall, health.is_failing, health.problem) == ("failing", True, None)
    assert health.warnings[0].startswith("The last call failed")

    fake.stop()
    assert ((await model.health()).is_failing, model.stall) == (False, "unavailable")
    fake.start()
    assert ((await model.health()).warnings, model.stall) == ((), None)
    await model.pause()
    assert model.stall == "paused"


@pytest.mark.parametrize("installed", [True, False])
async def test_ollama_down_gives_the_fix_for_this_machine(fake, make_model, monkeypatch, tmp_path, installed):
    monkeypatch.setenv("PATH", str(tmp_path))
    if installed:
        (tmp_path / ("ollama.exe" if sys.platform == "win32" else "ollama")).touch(mode=0o755)
    fake.stop()

    health = await make_model().health()

    assert not health.reachable
    assert "`ollama serve`" in health.problem
    assert ("install it" in health.problem) is not installed


async def test_no_model_is_a_problem_of_a_reachable_ollama(fake, make_model):
    fake.models = []
    health = await make_model().health()
    assert (health.reachable, health.name) == (True, None)
    assert "`sidecar model pull`" in health.problem


async def test_a_model_that_will_not_load_is_a_problem_until_a_call_works(fake, make_model):
    model = make_model()
    fake.fail_next("no_memory")
    with pytest.raises(ModelUnavailable):
        await model.ask(ModelRequest("hello"), CallPriority.CALLER)
    assert "more system memory" in (await model.health()).problem

    await model.ask(ModelRequest("hello"), CallPriority.CALLER)
    assert (await model.health()).problem is None


@pytest.mark.parametrize("url", ["{}/v1", "{}:x", "{}/\x00", "http://[::1", "ftp://127.0.0.1:1", ""])
async def test_a_wrong_url_is_named_as_the_problem(fake, make_model, url):
    health = await make_model(url=url.format(fake.url)).health()
    assert not health.reachable
    assert "URL" in health.problem


async def test_a_server_that_never_answers_does_not_hold_health_up(make_model):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        model = make_model(url=f"http://127.0.0.1:{silent.getsockname()[1]}", pacing={"health_timeout": 0.05})
        assert "did not answer within" in (await model.health()).problem


async def test_a_path_prefix_and_headers_are_used(make_model):
    with FakeOllama(prefix="/behind/proxy") as fake:
        await make_model(url=fake.url + "/", headers={"X-Key": "k"}).ask(ModelRequest("hello"), CallPriority.CALLER)
    assert fake.calls[0].headers["x-key"] == "k"


async def test_credentials_reach_ollama_and_nothing_else(fake, make_model, caplog):
    caplog.set_level("DEBUG")
    url = fake.url.replace("://", "://ada:hunter%402@")
    model = make_model(url=url)
    await model.ask(ModelRequest("hello"), CallPriority.CALLER)
    fake.stop()

    health = await model.health()

    assert fake.calls[0].headers["authorization"] == "Basic " + base64.b64encode(b"ada:hunter@2").decode()
    assert health.url == fake.url
    assert "hunter" not in f"{health} {caplog.text} {ModelOptions(url)}"


async def test_a_loopback_url_ignores_proxy_variables(fake, make_model, monkeypatch):
    with FakeOllama() as proxy:
        for name in ("HTTP_PROXY", "http_proxy", "ALL_PROXY"):
            monkeypatch.setenv(name, proxy.url)
        for name in ("NO_PROXY", "no_proxy"):
            monkeypatch.delenv(name, raising=False)
        await make_model().ask(ModelRequest("secret code"), CallPriority.CALLER)
    assert proxy.requests == []
    assert len(fake.calls) == 1


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST.", "a.localhost", "127.8.0.1", "[::1]", "0.0.0.0"])
def test_every_name_for_this_machine_is_local(host):
    assert parse_address(f"http://{host}:1").local


@pytest.mark.parametrize("host", ["gpu.example", "localhost.example", "192.0.2.1"])
def test_another_host_is_not_local(host):
    assert not parse_address(f"http://{host}:1").local


def test_making_a_model_does_not_import_httpx():
    script = (
        "import sys; from sidecar.model import service, values;"
        "service.Model(values.ModelOptions('http://127.0.0.1:1')); print('httpx2' in sys.modules)"
    )
    result = subprocess.run([sys.executable, "-c", script], cwd=Path(__file__).parents[2], capture_output=True)
    assert result.stdout.strip() == b"False"
