"""Where brain files go, and whose files Sidecar leaves alone."""

import hashlib
import os
import re

import pytest

from sidecar.files import stamp_of
from tests.support.project import paths_below, section, wait_until

SOURCE = "def total(items):\n    return sum(items)\n"
EDITED = SOURCE + "\n\ndef count(items):\n    return len(items)\n"


def foreign_brain(model):
    digest = hashlib.sha256(SOURCE.encode()).hexdigest()
    return (
        f"---\r\nsource: cart.py\r\nsource_hash: sha256:{digest}\r\nmodel: {model}\r\n---\r\n\r\n"
        "## Purpose\r\n\r\nAdds up\r\na cart.\r\n\r\n## Key exports\r\n\r\n- `invented`\r\n\r\n"
        "## Collaborators\r\n\r\n- os\r\n\r\n## Gotchas\r\n\r\n- No tax.\r\n- No rounding.\r\n\r\n"
        "## Conventions\r\n\r\n_None._\r\n"
    )


def test_changing_the_placement_moves_the_files(project, start, ollama):
    project.write("src/cart.py", SOURCE)
    project.write("public/app.js", "export const app = 1;\n")
    daemon = start()
    daemon.settle()
    assert project.brains() == [".brain/files/public/app.js.brain", ".brain/files/src/cart.py.brain"]

    daemon.configure('brains.placement = "beside"')
    assert project.brains() == [".brain/files/public/app.js.brain", "src/cart.py.brain"]

    daemon.configure('brains.placement = "none"')
    assert project.brains() == []
    assert not (project.root / ".brain/files").exists()
    assert "prose: fresh" in daemon.client().get_brain("src/cart.py")

    daemon.configure("")
    assert "prose: fresh" in project.brain("src/cart.py")
    assert len(ollama.calls) == 2


@pytest.mark.parametrize("model", ["qwen2.5-coder:7b", "claude"])
def test_a_matching_foreign_brain_is_left_alone_and_only_its_prose_is_used(project, start, ollama, model):
    project.write("cart.py", SOURCE)
    project.write("cart.py.brain", foreign_brain(model))
    daemon = start()
    daemon.settle()

    answer = daemon.client().get_brain("cart.py")
    assert f"model: {model}\n" in answer
    assert section(answer, "Purpose") == "Adds up a cart."
    assert section(answer, "Gotchas") == "- No tax.\n- No rounding."
    assert section(answer, "Outline") == "L1-2 def total(items)"
    assert project.brain("cart.py") == foreign_brain(model)
    assert ollama.calls == []


@pytest.mark.parametrize("model", ["qwen2.5-coder:7b", "llama3.1:8b"])
def test_a_stale_brain_by_qwen_or_by_the_model_in_use_is_replaced(project, start, ollama, model):
    ollama.models = ["llama3.1:8b"]
    project.write("sidecar.toml", 'ollama.model = "llama3.1:8b"\n')
    project.write("cart.py", EDITED)
    project.write("cart.py.brain", foreign_brain(model))
    start().settle()

    assert "prose: fresh" in project.brain("cart.py")
    assert "def total" in ollama.calls[0].prompt


def test_any_other_stale_brain_is_kept_and_served_with_a_warning_until_forced(project, start, ollama, placement):
    project.write("cart.py", SOURCE)
    project.write("cart.py.brain", foreign_brain("claude"))
    daemon = start()
    project.write("cart.py", EDITED)
    daemon.settle()

    answer = daemon.client().get_brain("cart.py")
    assert "prose: stale" in answer
    assert "def count(" in section(answer, "Outline")
    assert "Warning: The prose is from a brain that claude wrote" in answer
    assert daemon.command("scan", paths=["cart.py"], force=False)["generated"] == []
    assert project.read("cart.py.brain") == foreign_brain("claude")
    assert ollama.calls == []

    assert daemon.command("scan", paths=["cart.py"], force=True)["generated"] == ["cart.py"]
    assert "model: qwen2.5-coder:14b" in project.brain("cart.py")
    assert daemon.status()["problems"] == []


def test_a_foreign_brain_outlives_its_source(project, start):
    project.write("gone.py.brain", foreign_brain("qwen2.5-coder:7b"))
    project.write("atlas.brain", b"\x00\x01 someone's data")
    start()

    assert project.brains() == ["atlas.brain", "gone.py.brain"]


def test_only_a_scan_changes_a_brain_that_git_tracks(project, start, beside):
    project.write("cart.py", SOURCE)
    daemon = start()
    daemon.settle()
    project.git("add", "-f", "cart.py.brain")
    tracked = project.brain("cart.py")

    project.write("cart.py", EDITED)
    daemon.settle()
    assert project.brain("cart.py") == tracked
    assert "def count(" in daemon.client().get_brain("cart.py")

    daemon.command("scan", paths=["."], force=False)
    assert "`count`" in project.brain("cart.py")

    (project.root / "cart.py").unlink()
    daemon.sync()
    assert project.brains() == ["cart.py.brain"]


def test_facts_never_come_from_a_brain_file(project, start, beside):
    project.write("cart.py", SOURCE)
    daemon = start()
    daemon.settle()
    honest = project.brain("cart.py")

    project.write("cart.py.brain", honest.replace("`total`", "`forged`"))

    assert "forged" not in daemon.client().get_brain("cart.py")
    wait_until(lambda: project.brain("cart.py") == honest)


def test_nothing_is_written_through_a_link(project, start, tmp_path, placement):
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "precious").write_text("mine")
    project.write("cart.py", SOURCE)
    project.write("public/app.js", "export const app = 1;\n")
    project.write(".brain/context.md", "")
    (project.root / "cart.py.brain").symlink_to(outside / "precious")
    (project.root / ".brain/files").symlink_to(outside)
    daemon = start()
    daemon.settle()

    assert os.listdir(outside) == ["precious"]
    assert (outside / "precious").read_text() == "mine"
    assert re.match("2 brains cannot be written .*its folder is a link", daemon.status()["problems"][0])
    assert "app" in daemon.client().get_brain("public/app.js")


def test_an_idle_daemon_writes_nothing_even_when_it_rescans(project, start):
    project.write("cart.py", SOURCE)
    daemon = start()
    daemon.settle()
    assert "search" in daemon.command("status")

    def snapshot():
        return {path: stamp_of(path) for path in paths_below(project.root) if not path.name.endswith("-shm")}

    def rescans_write_nothing():
        before = snapshot()
        for _ in range(3):
            daemon.settle()
        return snapshot() == before

    # The parts that load late may still be making their own files at first.
    wait_until(rescans_write_nothing)
