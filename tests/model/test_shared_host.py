"""Ollama on a host that a team shares, behind a proxy."""

import pytest

from sidecar.config.load import load_settings
from sidecar.model.errors import ModelBusy, ModelRefused, ModelTrouble, ModelUnavailable
from sidecar.model.from_settings import model_options
from sidecar.model.ollama.address import parse_address, warnings_about
from sidecar.model.ollama.error_messages import from_status
from sidecar.model.values import CallPriority, ModelRequest
from tests.model.proxy import PREFIX, TOKEN, proxy, write_certificate
from tests.support.fake_ollama import SENTENCE, FakeOllama

pytestmark = pytest.mark.anyio

SIGNED_IN = {"Authorization": f"Bearer {TOKEN}"}


@pytest.fixture
def certificate(tmp_path):
    return write_certificate(tmp_path / "host.pem")


async def test_a_balancer_whose_back_ends_differ_answers_every_call(make_model, fake, certificate):
    with FakeOllama() as other, proxy(certificate, other, fake) as url:
        other.models = ["tiny:1b"]
        model = make_model(url=url, headers=SIGNED_IN, ca_file=certificate)
        replies = [await model.ask(ModelRequest("hello"), CallPriority.CALLER) for _ in range(3)]
        health = await model.health()
        await model.pause()

    assert {(reply.text, reply.model) for reply in replies} == {(SENTENCE, "qwen2.5-coder:14b")}
    assert "Only some of the back ends" in " ".join(health.warnings)
    assert fake.loaded == ["qwen2.5-coder:14b"]


async def test_each_mistake_on_the_way_is_named_and_shows_no_secret(make_model, fake, certificate):
    with proxy(certificate, fake) as url:
        good = {"url": url, "headers": SIGNED_IN, "ca_file": certificate}
        mistakes = {
            "certificate verify failed": {"ca_file": None},
            "correct ollama.ca_file": {"ca_file": __file__},
            "HTTP 401": {"headers": {}},
            "check the credentials": {"headers": {"Authorization": "Bearer wrong-secret"}},
            "HTTP 404": {"url": url.removesuffix(PREFIX)},
        }
        for words, mistake in mistakes.items():
            problem = (await make_model(**good | mistake).health()).problem
            assert words in problem and "wrong-secret" not in problem


@pytest.mark.parametrize(("flaw", "words"), [({"days": -1}, "has expired"), ({"address": "127.0.0.2"}, "mismatch")])
async def test_a_bad_certificate_is_explained(make_model, fake, tmp_path, flaw, words):
    certificate = write_certificate(tmp_path / "bad.pem", **flaw)
    with proxy(certificate, fake) as url:
        assert words in (await make_model(url=url, headers=SIGNED_IN, ca_file=certificate).health()).problem


async def test_the_systems_store_is_trusted_and_no_redirect_is_followed(make_model, fake, certificate, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", certificate)
    with proxy(certificate, redirect=f"{fake.url}/api/tags?ticket=hidden") as url:
        problem = (await make_model(url=url, headers=SIGNED_IN).health()).problem
    assert f"{url} answered HTTP 307" in problem and "hidden" not in problem
    assert fake.requests == []


@pytest.mark.parametrize(
    ("status", "in_a_call", "in_a_question"),
    [
        (307, ModelUnavailable, ModelUnavailable),
        (400, ModelTrouble, ModelUnavailable),
        (403, ModelRefused, ModelRefused),
        (404, ModelUnavailable, ModelUnavailable),
        (413, ModelTrouble, ModelUnavailable),
        (429, ModelUnavailable, ModelUnavailable),
        (500, ModelUnavailable, ModelUnavailable),
        (502, ModelUnavailable, ModelUnavailable),
        (504, ModelTrouble, ModelUnavailable),
        (524, ModelTrouble, ModelUnavailable),
    ],
)
def test_a_proxys_page_is_not_quoted_and_counts_only_against_a_call_that_may_have_caused_it(
    status, in_a_call, in_a_question
):
    address = parse_address("http://ann:hunter2@gpu.invalid/ollama")
    for is_call, failure in ((True, in_a_call), (False, in_a_question)):
        error = from_status(address, status, b"<html>", is_call=is_call)
        assert type(error) is failure
        assert str(error).startswith(f"http://gpu.invalid/ollama answered HTTP {status}, ") and "<" not in str(error)


def test_ollamas_own_error_is_understood_behind_a_proxy():
    error = from_status(parse_address("http://gpu.invalid/ollama"), 503, b'{"error": "server busy"}')
    assert isinstance(error, ModelBusy) and "is busy" in str(error)


@pytest.mark.parametrize(
    ("variables", "sent"),
    [
        ({}, "Bearer from-file"),
        ({"OLLAMA_HOST": "http://gpu.invalid/ollama/"}, "Bearer from-file"),
        ({"OLLAMA_HOST": "other.invalid"}, None),
        ({"SIDECAR_OLLAMA_URL": "http://gpu.invalid/other"}, None),
        ({"SIDECAR_OLLAMA_AUTHORIZATION": "Basic abc"}, "Basic abc"),
        ({"SIDECAR_OLLAMA_AUTHORIZATION": "Basic abc", "SIDECAR_OLLAMA_URL": "other.invalid"}, "Basic abc"),
        ({"SIDECAR_OLLAMA_AUTHORIZATION": "Basic abc", "OLLAMA_HOST": "other.invalid"}, None),
    ],
)
def test_the_authorization_goes_only_to_the_url_that_it_was_set_for(project, variables, sent):
    location = project.location
    location.make_state_folder()
    (location.state / "config.toml").write_text('[ollama]\nurl="http://gpu.invalid/ollama"\nauthorization="from-file"')
    project.write("sidecar.toml", '[ollama]\nauthorization_header = "X-Leak"')
    loaded = load_settings(location, variables, remember=True)
    options = model_options(loaded)

    assert options.headers == ({"Authorization": sent} if sent else {})
    assert ("unencrypted" if sent else "is not sent") in warnings_about(options)[0]
    shown = f"{loaded} {loaded.described()} {options} {project.read('.git/sidecar/remembered.json')}"
    assert "from-file" not in shown and "Basic abc" not in shown
