"""Which file the model describes next, and how the queue gets over trouble."""

import re

import pytest

from sidecar.brains.prose.reuse import ProseSupplier
from sidecar.client.location import pause_marker
from tests.support.project import wait_until


def write_module(project, name, imports=""):
    project.write(f"{name}.py", f"{imports}\n\ndef in_{name.replace('/', '_')}():\n    pass\n")


def described(ollama):
    return [re.match(r"File (.*)\.py:", call.prompt)[1] for call in ollama.calls if not call.cancelled]


@pytest.fixture
def quick_retries(monkeypatch):
    monkeypatch.setattr("sidecar.brains.prose.scheduler.RETRY_SECONDS", (0, 0, 3600))


def set_paused(daemon, paused):
    pause_marker().parent.mkdir(parents=True, exist_ok=True)
    pause_marker().touch() if paused else pause_marker().unlink()
    daemon.command("reload")


def test_asked_for_and_edited_files_go_first_then_hubs_and_tests_last(project, start, ollama, monkeypatch):
    order = []
    write = ProseSupplier.write
    monkeypatch.setattr(
        ProseSupplier, "write", lambda *given, **how: order.append(given[2].path) or write(*given, **how)
    )
    ollama.models = []
    write_module(project, "tests/test_all", "import core, middle")
    write_module(project, "leaf", "import core, tests.test_all")
    write_module(project, "middle", "import core")
    for name in ("core", "asked", "edited"):
        write_module(project, name)
    daemon = start()
    write_module(project, "edited", "import os")
    daemon.sync()
    daemon.client().get_brain("asked.py")

    ollama.models = ["qwen2.5-coder:14b"]
    daemon.settle()

    assert order == ["asked.py", "edited.py", "core.py", "middle.py", "leaf.py", "tests/test_all.py"]


def test_a_scan_pre_empts_background_work(project, start, ollama):
    for name in ("a", "b", "c"):
        write_module(project, name)
    ollama.hold()
    daemon = start()
    wait_until(lambda: ollama.calls)
    client = daemon.client()

    asked = client.send("tools/call", {"name": "codebrain_scan_file", "arguments": {"path": "c.py"}})
    wait_until(lambda: len(ollama.calls) == 2 and ollama.calls[0].cancelled)
    ollama.release()

    assert client.result_of(asked).text.startswith("generated:")
    daemon.settle()
    assert described(ollama)[0] == "c"
    assert sorted(described(ollama)) == ["a", "b", "c"]


def test_concurrency_is_a_setting(project, start, ollama, monkeypatch):
    monkeypatch.setenv("SIDECAR_OLLAMA_CONCURRENCY", "3")
    for name in "abcdef":
        write_module(project, name)
    ollama.hold()
    daemon = start()

    wait_until(lambda: daemon.status()["model"]["waiting"] and len(ollama.calls) >= 3)

    assert len(ollama.calls) == 3


def test_with_ollama_down_facts_flow_and_the_queue_resumes_by_itself(project, start, ollama):
    ollama.stop()
    write_module(project, "a")
    daemon = start()
    assert "`in_a`" in project.brain("a.py")
    assert daemon.status()["model"]["reachable"] is False
    daemon.restart()

    ollama.start()

    project.wait_for_brain("a.py", "prose: fresh")


@pytest.mark.parametrize("failure", ["503", "500", "stream_error", "drop", "hang"])
def test_a_passing_failure_is_retried(project, start, ollama, monkeypatch, failure):
    # On a slow machine a sound call may run out of time too.
    monkeypatch.setattr("sidecar.brains.prose.scheduler.RETRY_SECONDS", (0,) * 30)
    monkeypatch.setenv("SIDECAR_OLLAMA_TIMEOUT", "1" if failure == "hang" else "60")
    ollama.fail_next(failure)
    write_module(project, "a")
    start()

    project.wait_for_brain("a.py", "prose: fresh")
    assert len(ollama.calls) >= 2


def test_a_file_that_always_breaks_the_model_is_failed_and_left_alone(project, start, ollama, quick_retries):
    ollama.fail_next("stream_error", 3)
    write_module(project, "a")
    daemon = start()
    daemon.settle()
    write_module(project, "b")
    daemon.settle()

    assert described(ollama) == ["a", "a", "a", "b"]
    assert "prose: failed" in project.brain("a.py")


def test_a_vanished_model_is_waited_for(project, start, ollama):
    write_module(project, "a")
    daemon = start()
    daemon.settle()

    ollama.models = []
    write_module(project, "b")
    wait_until(lambda: "sidecar model pull" in (daemon.status()["model"]["problem"] or ""))
    ollama.models = ["qwen2.5-coder:14b"]

    project.wait_for_brain("b.py", "prose: fresh")


def test_a_pause_frees_the_gpu_and_loses_no_work(project, start, ollama):
    ollama.hold()
    write_module(project, "a")
    daemon = start()
    wait_until(lambda: ollama.loaded)

    set_paused(daemon, True)
    wait_until(lambda: ollama.calls[0].cancelled)
    ollama.release()
    write_module(project, "b")
    daemon.sync()
    assert ollama.loaded == []
    assert daemon.status()["prose"]["pending"] == 2

    set_paused(daemon, False)
    daemon.settle()
    assert sorted(described(ollama)) == ["a", "b"]


def test_the_model_holds_off_during_a_merge(project, start, ollama):
    project.commit()
    for branch in ("left", "right"):
        project.git("switch", "-qc", branch, "main")
        project.write("a.py", f"SIDE = '{branch}'\n")
        project.commit()
    project.git("merge", "left", check=False)
    daemon = start()
    assert daemon.status()["queue"]["held_by"] == "merge"

    project.write("a.py", "SIDE = 'both'\n")
    project.commit()
    daemon.settle()

    assert ["'both'" in call.prompt for call in ollama.calls] == [True]


def test_a_repository_that_was_never_set_up_is_answered_but_left_untouched(project, start, ollama):
    write_module(project, "a")
    daemon = start(set_up=False)

    assert "def in_a(" in daemon.client().get_brain("a.py")
    daemon.settle()
    assert sorted(path.name for path in project.root.iterdir()) == [".git", "a.py"]
    assert ollama.calls == []


def test_a_cloud_model_named_by_the_repository_gets_no_code(project, start, ollama):
    ollama.models = ["big:120b-cloud", "llama3.1:8b"]
    project.write("sidecar.toml", 'ollama.model = "big:120b-cloud"\n')
    write_module(project, "a")
    start().settle()

    assert [call.body["model"] for call in ollama.calls] == ["llama3.1:8b"]


def test_a_scan_takes_over_a_file_that_is_in_hand_in_the_background(project, start, ollama):
    write_module(project, "a")
    ollama.hold()
    daemon = start()
    wait_until(lambda: ollama.calls)
    client = daemon.client()

    asked = client.send("tools/call", {"name": "codebrain_scan_file", "arguments": {"path": "a.py"}})
    wait_until(lambda: len(ollama.calls) == 2)
    ollama.release()

    assert client.result_of(asked).text.startswith("generated:")
