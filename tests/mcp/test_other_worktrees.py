"""Every code tool takes a path in another worktree, and answers from there."""

import shutil

import pytest

from tests.support.web import new_token

HERE = "def total(items):\n    return sum(items)\n"
THERE = "def subtotal(items):\n    return max(items)\n\n\ndef report():\n    return subtotal([])\n"


@pytest.fixture
def other(project):
    project.write("src/cart.py", HERE)
    project.commit()
    other = project.add_worktree("../other")
    other.write("src/cart.py", THERE)
    return other


def test_each_tool_answers_from_the_worktree_of_its_path_and_says_where_that_is(project, other, start, ollama):
    client = start(set_up=False).client()
    notice = f"Paths are relative to {other.root}/"

    for root in (str(other.root), "../other"):
        file = f"{root}/src/cart.py"
        for tool, arguments in [
            ("get_brain", {"paths": [file]}),
            ("get_brain", {"paths": [root]}),
            ("read_symbol", {"symbols": [f"{file}::subtotal"]}),
            ("read_symbol", {"symbols": [f"{root}::subtotal"]}),
            ("read_symbol", {"symbols": [f"{file}:2"]}),
            ("read_symbol", {"symbols": [f"{file}::report -> {file}::subtotal"]}),
            ("find_references", {"symbol": f"{file}::subtotal", "path": "src/"}),
            ("find_references", {"symbol": "subtotal", "path": root}),
            ("find_references", {"symbol": "src/cart.py::subtotal", "path": f"{root}/src"}),
            ("repo_map", {"focus": root}),
            ("repo_map", {"focus": file}),
            ("impact", {"paths": [root]}),
            ("impact", {"paths": [file], "base": "main"}),
        ]:
            answer = client.call(tool, **arguments)
            assert answer.text.startswith(notice), (tool, arguments, answer.text)
            assert "subtotal" in answer.text.removeprefix(notice), (tool, arguments, answer.text)
        found = client.call("search_code", query="subtotal", path=root).json
        assert (found["root"], found["hits"][0]["path"]) == (str(other.root), "src/cart.py")

    saved = client.call(
        "codebrain_generate", prompt="Compare.", files=["src/cart.py", file], save_to="../other/diff.txt"
    )
    assert (saved.text.endswith(notice), bool(other.read("diff.txt")), project.read("diff.txt")) == (True, True, "")
    assert "sum(items)" in ollama.calls[-1].prompt
    assert "max(items)" in ollama.calls[-1].prompt
    assert client.call("codebrain_scan_file", path=file).text.startswith("generated: src/cart.py")
    assert client.call("codebrain_scan_repo", root="../other").text.endswith(notice)

    assert "subtotal" not in client.get_brain("src/cart.py")
    assert "several worktrees" in client.call("impact", paths=["src", file]).text


def test_nothing_else_is_reached_and_a_token_is_not_followed(project, other, make_project, start, tmp_path):
    stranger = make_project("stranger")
    stranger.write("src/cart.py", THERE)
    shutil.copytree(other.root, tmp_path / "copy")
    other.write(".gitignore", "local.py\n")
    other.write("local.py", THERE)
    (other.root / "link").symlink_to(stranger.root)
    daemon = start(set_up=False)
    client = daemon.client()

    for path in ("../stranger/src/cart.py", "../copy/src/cart.py", "../other/link/src/cart.py", "../other/local.py"):
        assert client.call("get_brain", paths=[path]).failed
        assert client.call("search_code", query="subtotal", path=path).failed
        assert client.call("codebrain_explain", files=[path]).failed

    token = new_token(daemon, code=True)
    guest = daemon.client(token=token)
    assert guest.call("search_code", query="total", path="src").json["hits"]
    for tool, arguments in [
        ("search_code", {"query": "subtotal", "path": "../other"}),
        ("impact", {"paths": ["../other"]}),
    ]:
        assert guest.call(tool, **arguments).json["error"] == "forbidden"
    assert str(other.root) not in guest.call("get_brain", paths=["../other/src/cart.py"]).text
