"""The model never does the same work twice."""

import os

import pytest

from tests.brains.removing import remove_tree
from tests.support.project import wait_until

PYTHON = 'def total(a, b, c):\n    return (a + b) * c, "sum"\n'
SCRIPT = "export function total(a, b, c) {\n  return (a + b) * c;\n}\n"


@pytest.fixture
def daemon(project, start, ollama):
    project.write("total.py", PYTHON)
    project.write("total.js", SCRIPT)
    project.commit()
    running = start()
    running.settle()
    assert len(ollama.calls) == 2
    ollama.calls.clear()
    return running


def stamps(project):
    return {name: (project.root / name).stat().st_mtime_ns for name in project.brains()}


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("total.py", PYTHON.replace("\n", "\r\n")),
        ("total.py", "def total(\n\ta,\n\tb,\n\tc,\n):\n\treturn (((a+b)*c), 'sum')\n"),
        ("total.js", "export function total(a,b,c)\n{\n\treturn (a+b)*c\n}\n"),
        ("copies/total.py", PYTHON),
    ],
    ids=["line ends", "Python reformatted", "JavaScript reformatted", "copy"],
)
def test_the_same_content_is_fresh_at_once_with_no_call(project, daemon, ollama, path, content):
    project.write(path, content)

    assert "prose: fresh" in daemon.client().get_brain(path)
    daemon.settle()
    assert ollama.calls == []
    assert daemon.status()["queue"]["calls_saved"] == 1


@pytest.mark.parametrize("path", ["total.py", "total.js"])
def test_a_change_of_precedence_counts(project, daemon, ollama, path):
    project.write(path, project.read(path).replace("(a + b) * c", "a + b * c"))
    daemon.settle()

    assert len(ollama.calls) == 1


def test_a_touch_or_a_restart_rewrites_no_brain(project, daemon, ollama):
    before = stamps(project)

    os.utime(project.root / "total.py")
    daemon.settle()
    daemon.restart()
    daemon.settle()

    assert stamps(project) == before
    assert ollama.calls == []


def test_a_rename_and_an_undo_cost_nothing(project, daemon, ollama):
    project.write("total.py", "def other():\n    pass\n")
    daemon.settle()

    project.git("checkout", "total.py")
    project.git("mv", "total.js", "sum.js")
    daemon.settle()

    assert len(ollama.calls) == 1
    assert daemon.status()["prose"]["fresh"] == 2
    assert project.summarised() == ["sum.js", "total.py"]


def test_a_burst_of_saves_costs_one_call(project, daemon, ollama):
    daemon.configure("brains.settle_seconds = 3600")
    daemon.command("reload", variables={"SIDECAR_OLLAMA_URL": ollama.url})
    client = daemon.client()
    for number in range(20):
        project.write("total.py", f"def total():\n    return {number}\n")
        client.get_brain("total.py")
    assert ollama.calls == []

    daemon.configure("brains.settle_seconds = 0")
    daemon.settle()

    assert ["return 19" in call.prompt for call in ollama.calls] == [True]


def test_a_reformat_during_a_call_does_not_waste_it(project, daemon, ollama):
    ollama.hold()
    project.write("new.py", "def new():\n    return 'one'\n")
    wait_until(lambda: ollama.calls)

    project.write("new.tmp", 'def new():\n\treturn "one"\n').replace(project.root / "new.py")
    daemon.sync()
    ollama.release()

    project.wait_for_brain("new.py", "prose: fresh")
    assert len(ollama.calls) == 1


@pytest.mark.parametrize("damage", ["garbage", "cut", "deleted"])
def test_a_lost_index_is_rebuilt_and_prose_is_read_back_from_the_brains(project, daemon, ollama, damage):
    before = stamps(project)
    daemon.stop()
    index = project.location.index_file
    data = index.read_bytes()
    index.unlink()
    if damage != "deleted":
        index.write_bytes(os.urandom(9000) if damage == "garbage" else data[:4096] + b"\xff" * (len(data) - 4096))

    daemon.start()
    daemon.settle()

    assert daemon.status()["prose"]["fresh"] == 2
    assert stamps(project) == before
    assert ollama.calls == []


def test_another_model_refreshes_old_prose_last_and_without_hiding_it(project, daemon, ollama):
    ollama.models.append("llama3.1:8b")
    ollama.hold()
    daemon.configure('ollama.model = "llama3.1:8b"')
    wait_until(lambda: ollama.calls)
    project.write("new.py", "def brand_new():\n    pass\n")
    wait_until(lambda: daemon.status()["model"]["waiting"] == 2)

    assert daemon.status()["prose"]["fresh"] == 2
    assert "model: qwen2.5-coder:14b" in project.brain("total.py")

    ollama.release()
    daemon.settle()
    assert ["brand_new" in call.prompt for call in ollama.calls] == [False, True, False]
    assert "model: llama3.1:8b" in project.brain("total.py")


def test_a_changed_prompt_refreshes_old_prose(daemon, ollama, monkeypatch):
    for module in ("generate", "reuse", "scheduler"):
        monkeypatch.setattr(f"sidecar.brains.prose.{module}.prompts_version", lambda: "reworded")

    daemon.restart()
    daemon.settle()

    assert len(ollama.calls) == 2


@pytest.mark.parametrize("place", ["../sibling", "trees/nested"])
def test_a_worktree_has_its_own_facts_and_shares_the_prose(project, daemon, ollama, place):
    other = project.add_worktree(place)
    daemon.settle(other)
    assert ollama.calls == []
    assert "prose: fresh" in other.brain("total.py")

    other.write("total.py", "def only_there():\n    pass\n")

    assert "def only_there(" in daemon.client(other).get_brain("total.py")
    assert "def only_there(" in daemon.client().get_brain(f"{place}/total.py")
    assert "def only_there(" not in daemon.client().get_brain("total.py")
    other.wait_for_brain("total.py", "`only_there`")
    daemon.sync()
    assert daemon.status()["files"] == 2
    assert daemon.status()["pid"] == daemon.status(other)["pid"]


def test_worktrees_are_remembered_until_they_are_removed(project, quick_housekeeping, daemon):
    other = project.add_worktree("../sibling")
    daemon.sync(other)
    daemon.restart()

    other.write("total.py", "def after_restart():\n    pass\n")
    other.wait_for_brain("total.py", "`after_restart`")
    daemon.settle(other)
    remove_tree(other.root)

    wait_until(lambda: daemon.status()["worktrees"] == [str(project.root)])
    assert not other.root.exists()


def test_settings_that_a_linked_worktree_has_to_itself_are_pointed_out(project, daemon):
    other = project.add_worktree("../sibling")
    other.write("sidecar.toml", 'brains.placement = "none"')

    assert "is not used, since all worktrees go by" in daemon.status(other)["problems"][0]
