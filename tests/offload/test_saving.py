import asyncio

import pytest

from sidecar.errors import Conflict, SidecarError
from sidecar.offload.jobs import Unfinished
from sidecar.offload.save_to import Target
from tests.offload.results import error_of, kept_text
from tests.support.project import wait_until


def test_a_source_file_loses_its_fence_and_must_parse(project, client, ollama, says):
    says("def f(:\n", "Here it is:\n```python\nx = 1\n```\nEnjoy!")
    result = client.call("codebrain_generate", prompt="Write", save_to="src/new/a.py")
    assert result.text == "Saved src/new/a.py (6 bytes, 1 line). It starts:\nx = 1"
    assert project.read("src/new/a.py") == "x = 1\n"
    assert "on line 1" in ollama.calls[1].prompt

    says("def f(:\n")
    result = client.call("codebrain_generate", prompt="Write", save_to="b.py")
    assert "Nothing was saved" in error_of(result)
    assert kept_text(client, result) == "def f(:\n"
    assert "Nothing was saved" in client.call("codebrain_generate_verified", prompt="Write", save_to="b.py").text
    assert not (project.root / "b.py").exists()

    says("const a = b |> f(%)\n")
    calls = len(ollama.calls)
    result = client.call("codebrain_generate", prompt="Write", save_to="new.js")
    assert result.text.endswith("syntax that the parser does not know on line 1. It may be valid; check it.")
    assert (project.read("new.js"), len(ollama.calls)) == ("const a = b |> f(%)\n", calls + 1)


def test_a_wrong_target_is_refused_before_the_model_is_called(project, client, ollama, tmp_path):
    project.write("old.txt", "mine")
    project.write("nested/.git", "gitdir: elsewhere")
    (project.root / "out").symlink_to(tmp_path)
    (project.root / "hooks").symlink_to(".git/hooks")
    (project.root / "dangling").symlink_to("nowhere")
    for path, reason in {
        "old.txt": "already exists",
        "dangling": "already exists",
        "old.txt/a": "not a folder",
        "docs/": "folder",
        "a/.env": "dotfile",
        "hooks/post-commit": "dotfile",
        "Sidecar.toml": "own settings",
        "a.py.brain": "brains",
        "../a.txt": "outside",
        "out/a.txt": "outside",
        "~/a.txt": "outside",
        "nested/a.txt": "another repository",
        "new/" + "a" * 300: "too long",
    }.items():
        assert reason in error_of(client.call("codebrain_generate", prompt="Write", save_to=path)), path
    assert ollama.calls == []


def test_a_file_that_appears_meanwhile_is_kept_and_so_is_the_text(project, client, ollama, says):
    says("theirs")
    ollama.hold()
    number = client.send("tools/call", {"name": "codebrain_generate", "arguments": {"prompt": "a", "save_to": "a.txt"}})
    wait_until(lambda: ollama.calls)
    project.write("a.txt", "mine")
    ollama.release()

    result = client.result_of(number)
    assert "already exists" in error_of(result)
    assert (project.read("a.txt"), kept_text(client, result)) == ("mine", "theirs\n")


def test_a_batch_is_saved_as_one_file_or_as_a_file_for_each_prompt(project, client, ollama):
    ollama.answer = lambda call: f"{call.prompt[0]} = 1"
    client.call("codebrain_batch_generate", prompts=["a", "b"], save_to="all.txt")
    assert project.read("all.txt") == "--- [0] ---\na = 1\n\n--- [1] ---\nb = 1\n"

    result = client.call("codebrain_batch_generate", prompts=["a", "(", "c"], save_to="m{index}.py")
    assert [project.read(f"m{index}.py") for index in range(3)] == ["a = 1\n", "", "c = 1\n"]
    assert "--- [1] ---\n[codebrain error] Nothing was saved" in result.text
    assert "{index}" in error_of(client.call("codebrain_batch_generate", prompts=["a"], save_to="all.py"))


def test_the_guard_is_asked_again_before_the_write(project):
    async def claimed(path):
        raise Conflict(f"{path} is claimed.")

    target = Target(project.root, "./a.txt", claimed)
    with pytest.raises(SidecarError, match=r"^a\.txt is claimed"):
        asyncio.run(target.check())
    with pytest.raises(Unfinished, match="claimed"):
        asyncio.run(target.save("text"))
    assert not (project.root / "a.txt").exists()
