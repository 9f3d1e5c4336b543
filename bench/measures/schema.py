"""What a brain's schema costs Ollama, and how much of that Sidecar pays.

A one-layer model with a vocabulary of Qwen's size always writes the same valid prose, on one thread of a real Ollama.
The figures are the server's processor time: for the same requests with and without the schema, and for a daemon's.
"""

import json
import subprocess

import httpx2
import psutil

from bench import models, tiny_qwen
from bench.figures import Figure, require
from bench.repository import header
from sidecar.brains.prose.generate import request_for, without_schema
from sidecar.templates import prompt
from tests.support.live_ollama import DEFAULT_SIZE, Cache, serve_cache, why_unavailable

FILES = {f"cart_{number}.py": f"def total(items):\n    return sum(items) + {number}\n" for number in range(8)}
WITH_SCHEMA = 2
NAME = "tiny-qwen"
ANSWER = models.prose_with([{"name": "total", "surprise": gotcha} for gotcha in models.GOTCHAS])


def run(lab):
    require(why_unavailable() is None, why_unavailable())
    cache = Cache.locate()
    server = lab.enter(serve_cache(cache, DEFAULT_SIZE, OLLAMA_MODELS=str(lab.folder / "models")))
    tiny_qwen.write_model(lab.folder / "model.gguf", ANSWER)
    (lab.folder / "Modelfile").write_text(f'FROM model.gguf\nTEMPLATE """{tiny_qwen.TEMPLATE}"""\n')
    command = [cache.program, "create", NAME]
    subprocess.run(command, cwd=lab.folder, env=server.environment, check=True, capture_output=True)
    version = httpx2.get(f"{server.url}/api/version", trust_env=False).json()["version"]

    requests = [request_for(prompt("brain_whole", path=path, code=code), "") for path, code in FILES.items()]
    tokens = _ask(server, without_schema(requests[0]))
    free = _seconds_each(server, len(FILES), lambda: [_ask(server, without_schema(each)) for each in requests])
    forced = _seconds_each(server, WITH_SCHEMA, lambda: [_ask(server, each) for each in requests[:WITH_SCHEMA]])
    yield Figure(
        f"Ollama {version}'s processor time for {tokens} tokens, with the schema and without",
        f"{forced:.2f} s against {free:.2f} s: {(forced - free) / tokens * 1000:.0f} ms more a token",
        data={"with_s": forced, "without_s": free, "tokens": tokens},
    )

    model = lab.enter(models.real(server.url, NAME, 1))
    repository = lab.repository({path: code.encode() for path, code in FILES.items()}, model)
    ours = _seconds_each(server, len(FILES), repository.finish_prose)
    require(all(header(repository.brain(path), "prose") == "fresh" for path in FILES), "Not every file got prose.")
    yield Figure(
        "the same for each of a daemon's files, over the time without the schema",
        f"{ours:.2f} s: {ours / free:.2f}, in {len(model.calls)} calls for {len(FILES)} files",
        "1.2",
        ours <= 1.2 * free,
        {"s": ours},
    )


def _ask(server, request):
    messages = [{"role": "system", "content": request.system}, {"role": "user", "content": request.prompt}]
    options = {"num_ctx": 8192, "num_thread": 1, "temperature": request.temperature, "seed": request.seed}
    body = {"model": NAME, "messages": messages, "format": request.schema, "options": options}
    with httpx2.stream("POST", f"{server.url}/api/chat", json=body, timeout=300, trust_env=False) as response:
        events = [json.loads(line) for line in response.iter_lines()]
    text = "".join(event.get("message", {}).get("content", "") for event in events)
    require(text == ANSWER, f"The model did not give its answer, but {text or events}.")
    return events[-1]["eval_count"]


def _seconds_each(server, count, work):
    def used():
        process = psutil.Process(server.pid)
        return sum(sum(each.cpu_times()[:4]) for each in (process, *process.children(recursive=True)))

    before = used()
    work()
    return (used() - before) / count
