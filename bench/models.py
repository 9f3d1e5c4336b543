"""The Ollamas that a benchmark can give the daemon: a stand-in, a real one behind a counting relay, or none."""

import contextlib
import json
import re
import socket
import time
from dataclasses import dataclass

import httpx2

from bench.figures import Figure, Unmeasurable, require
from bench.relay import relay_to
from tests.support.fake_ollama import FakeOllama, plain_answer
from tests.support.live_ollama import serve_ollama, why_unavailable

GPU_SECONDS = 1.0

_NAME = re.compile(r"^\s*(?:def|class|function) ([A-Za-z_]\w*)|\"`([A-Za-z_]\w*)`", re.MULTILINE | re.ASCII)
_PURPOSE = (
    "Provides the pieces that the rest of the framework uses to check, convert and store these values. "
    "It also decides what happens when the input is missing or malformed, and reports that to the caller."
)
GOTCHAS = (
    "keeps its result after the first call, so a later change of the settings has no effect on it.",
    "gives an empty value instead of raising when nothing matches, which a caller has to check for.",
)
_CONVENTION = "Errors are raised with a message that names the offending value, and are never swallowed."


@dataclass(frozen=True)
class Model:
    """`variables` point the daemon at it. `server.calls` grows by one for each request to the model."""

    label: str
    variables: dict
    server: object = None

    @property
    def calls(self):
        return self.server.calls


@contextlib.contextmanager
def stand_in(seconds_a_call=0.0):
    """It serves one call at a time, as Ollama does by default."""
    with FakeOllama() as fake:
        fake.answer = _realistic_answer
        fake.delay = seconds_a_call
        fake.slots = 1
        label = f"stand-in at {seconds_a_call:g} s a call" if seconds_a_call else "stand-in"
        yield Model(label, {"SIDECAR_OLLAMA_URL": fake.url}, fake)


@contextlib.contextmanager
def real(url, name, threads):
    try:
        httpx2.get(f"{url.rstrip('/')}/api/version", trust_env=False).raise_for_status()
    except (httpx2.HTTPError, httpx2.InvalidURL):
        raise Unmeasurable("No Ollama answers at the --ollama URL; start it, or correct the URL.") from None
    with relay_to(url) as relay:
        variables = {"SIDECAR_OLLAMA_URL": relay.url, "SIDECAR_MODEL": name}
        yield Model(name, variables | ({"SIDECAR_OLLAMA_THREADS": str(threads)} if threads else {}), relay)


@contextlib.contextmanager
def small_real(threads):
    """The 135M model of `make ollama`, by default on one thread: two crawl if anything else wants a core."""
    require(why_unavailable() is None, why_unavailable())
    with serve_ollama() as server, real(server.url, server.model, threads or 1) as model:
        yield model


@contextlib.contextmanager
def down():
    """A port that is held but not listened on, so that every connection is refused."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield Model("Ollama down", {"SIDECAR_OLLAMA_URL": f"http://127.0.0.1:{held.getsockname()[1]}"})


def busy_figure(model, *, until_now=False):
    """The share of the time with a call in flight, from the first call to the end of the last, or until now."""
    now = time.monotonic()
    spans = sorted((call.started, call.ended or now) for call in list(model.calls))
    require(len(spans) > 1, "The model got fewer than two calls; see whether it is reachable.")
    busy = 0.0
    reached = spans[0][0]
    for start, end in spans:
        busy += max(0.0, end - max(start, reached))
        reached = max(reached, end)
    seconds = (now if until_now else reached) - spans[0][0]
    return Figure(
        f"Ollama busy during a backlog ({model.label})",
        f"{busy / seconds:.1%} of {seconds:.0f} s, {len(spans)} calls",
        "95%",
        busy / seconds >= 0.95,
        {"busy_s": busy, "s": seconds, "calls": len(spans)},
    )


def _realistic_answer(call):
    """Prose as long as a capable model's, since earlier prose is part of every update request."""
    if not call.wants_prose:
        return plain_answer(call)
    found = _NAME.search(call.prompt)
    subject = f"`{found[1] or found[2]}`" if found else "This code"
    return prose_with([f"{subject} {gotcha}" for gotcha in GOTCHAS])


def prose_with(gotchas):
    return json.dumps({"purpose": _PURPOSE, "gotchas": gotchas, "conventions": [_CONVENTION]})
