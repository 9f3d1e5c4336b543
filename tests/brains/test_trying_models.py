"""What follows from a model's speed, size and habits, and `sidecar model test`."""

import json

import pytest

from sidecar.errors import SidecarError
from tests.support.command_line import run_line
from tests.support.fake_ollama import SENTENCE, plain_answer
from tests.support.project import wait_until


def write_modules(project, numbers):
    for number in numbers:
        project.write(f"m{number}.py", f"def job_{number}():\n    return {number}\n")


def test_the_schema_is_enforced_only_while_the_model_needs_it(project, start, ollama):
    ollama.answer = lambda call: plain_answer(call) if "format" in call.body or len(ollama.calls) > 5 else "Sure!"
    write_modules(project, range(19))
    daemon = start()
    daemon.settle()

    enforced = ["format" in call.body for call in ollama.calls]
    assert daemon.status()["prose"]["fresh"] == 19
    assert 15 <= sum(enforced) <= 18 and len(enforced) <= 22


def test_a_model_that_stands_in_for_one_that_spills_rewrites_nothing(project, start, ollama, monkeypatch):
    monkeypatch.setenv("SIDECAR_OLLAMA_GPU_MEMORY", "24")
    ollama.models.append("qwen2.5-coder:7b")
    ollama.gpu_bytes = 7e9
    write_modules(project, [0])
    daemon = start()
    daemon.settle()
    write_modules(project, [1])
    project.wait_for_brain("m1.py", "model: qwen2.5-coder:7b")
    daemon.settle()

    assert "model: qwen2.5-coder:14b" in project.brain("m0.py")
    assert len(ollama.calls) == 2


def test_a_model_that_cannot_load_holds_the_queue_and_blames_no_file(project, start, ollama):
    ollama.load_error = "llama-server process has terminated: exit status 2"
    write_modules(project, [0])
    daemon = start()
    wait_until(lambda: len(ollama.calls) > 3)
    status = daemon.status()
    assert (status["failed"], status["queue"]["files"], status["queue"]["seconds_left"]) == ([], 1, None)
    assert "cannot run the model" in status["model"]["problem"]

    ollama.load_error = None
    project.wait_for_brain("m0.py", "prose: fresh")


def test_a_scan_keeps_every_slot_busy(project, start, ollama, monkeypatch):
    monkeypatch.setenv("SIDECAR_OLLAMA_CONCURRENCY", "3")
    write_modules(project, range(5))
    daemon = start()
    daemon.settle()
    ollama.calls.clear()
    ollama.answer = lambda call: wait_until(lambda: len(ollama.calls) >= 3) and plain_answer(call)

    assert len(daemon.command("scan", paths=["."], force=True)["generated"]) == len(ollama.calls) == 5


def test_model_test_shows_the_prose_and_the_figures_and_saves_nothing(project, start, ollama):
    ollama.models += ["llama3:8b", "big:cloud"]
    ollama.gpu_share = 0.95
    write_modules(project, range(4))
    project.write("z.py", 'STRIPE_KEY = "sk_live_' + "4eC39HqLyjWDarjtT1zdp7dc" + '"\n' + "z = 1\n" * 200)
    daemon = start()
    daemon.settle()
    brain = project.brain("z.py")
    ollama.calls.clear()

    shown = run_line(project, "model test --model llama3:8b")
    assert shown.startswith("z.py ") and shown.count(SENTENCE) == 3
    assert all(part in shown for part in ("llama3:8b", "95% of the model", "tokens/s", "Backlog    5 files, about"))
    assert not any("sk_live" in call.prompt for call in ollama.calls)
    assert project.brain("z.py") == brain

    trial = json.loads(run_line(project, "model test m1.py --json"))
    assert ([file["path"] for file in trial["files"]], trial["backlog"]["files"]) == (["m1.py"], 0)
    ollama.answer = lambda _: "nonsense"
    assert "No prose: the model's answer was refused twice" in run_line(project, "model test m1.py", status=1)
    for name, said in (("absent", "sidecar model pull absent"), ("big:cloud", "runs in the cloud")):
        with pytest.raises(SidecarError, match=said):
            run_line(project, f"model test --model {name}")
    assert "big:cloud" not in [call.body["model"] for call in ollama.calls]
