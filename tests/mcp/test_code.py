"""`get_brain` and the brain resources, as a client sees them."""

import asyncio
import json
import re
import threading

import pytest

from sidecar.brains.index import parse_source
from tests.support.official_client import official_client
from tests.support.project import wait_until

SOURCE = '"""Adds things up."""\n\n\ndef total(items):\n    return sum(items)\n'


@pytest.fixture
def client(project, start, ollama):
    ollama.hold()
    project.write("src/cart.py", SOURCE)
    return start().client(toolsets=["code"])


def test_any_spelling_of_a_path_gives_the_brain_on_disk_while_the_model_is_busy(project, client):
    for path in ("./src//cart.py", "src\\cart.py", str(project.root / "src/cart.py")):
        assert client.get_brain(path) == client.get_brain("src/cart.py")
    assert "L4-5 def total(items)" in client.get_brain("src/cart.py")


def test_a_folder_gives_a_line_for_each_file(project, client):
    project.write("src/tax.py", "RATE = 20\ndef vat():\n    pass\n")

    assert client.get_brain("src/") == (
        "# src/ (2 source files)\n\n- `src/cart.py` — Adds things up.\n- `src/tax.py` — `RATE`, `vat`\n"
    )


def test_one_bad_path_does_not_fail_the_others(client):
    answer = client.get_brain("cart.py", "src/cart.py")

    assert "No brain: cart.py does not exist" in answer
    assert "Did you mean src/cart.py?" in answer
    assert "L4-5 def total(items)" in answer
    assert "Did you mean src/cart.py?" in client.call("get_brain", paths=["src/cartt.py"]).text


def test_what_is_private_or_outside_is_never_read(project, client, tmp_path):
    (tmp_path / "outside.py").write_text(SOURCE)
    (project.root / "link.py").symlink_to(tmp_path / "outside.py")
    project.write(".gitignore", "private/\n")
    for name in ("private/keys.py", ".secrets/keys.py", ".git/hooks/run.py", "README.md"):
        project.write(name, SOURCE)
    expected = {
        "../outside.py": "forbidden",
        "link.py": "forbidden",
        "private/keys.py": "forbidden",
        "private": "forbidden",
        ".secrets/keys.py": "forbidden",
        ".git/hooks/run.py": "forbidden",
        "README.md": "invalid_request",
        "a\0b.py": "invalid_request",
        "x" * 5000 + ".py": "not_found",
    }

    assert {path: client.call("get_brain", paths=[path]).json["error"] for path in expected} == expected


def test_wrong_arguments_are_refused_by_name(client):
    assert "no argument `pths`; did you mean `paths`?" in client.call("get_brain", pths="a.py").json["message"]
    assert "needs the argument `paths`" in client.call("get_brain").json["message"]
    assert client.call("get_brain", paths=["src"], cursor="-1").json["error"] == "invalid_request"


def test_a_long_answer_comes_in_pages_that_miss_nothing(project, client):
    paths = [f"many/module_{number}.py" for number in range(20)]
    for path in paths:
        project.write(path, "".join(f"def function_{number}():\n    pass\n" for number in range(100)))

    pages = [client.get_brain(*paths)]
    while cursor := re.search(r"^next_cursor: (.*)$", pages[-1], re.MULTILINE):
        pages.append(client.call("get_brain", paths=paths, cursor=cursor[1]).text)

    assert len(pages) > 1
    assert all(len(page.encode()) <= 25_000 for page in pages)
    assert re.findall(r"^source: (.*)$", "".join(pages), re.MULTILINE) == paths


def test_only_the_chosen_toolsets_are_listed_and_callable(client):
    listing = client.request("tools/list")

    assert len(json.dumps(listing)) <= 4000
    assert all(tool["annotations"]["readOnlyHint"] for tool in listing["tools"])
    assert client.call("codebrain_status").failed


def test_tools_are_listed_and_brains_given_while_the_first_scan_is_stuck(project, start, monkeypatch):
    for name in ("a_slow", "tax", *(f"other_{number}" for number in range(250))):
        project.write(f"src/{name}.py", "from . import cart\n" + SOURCE)
    project.write("src/cart.py", "from .tax import total\n")
    project.write("docs/conf.py", SOURCE)
    may_parse, gave_up, read_ahead = threading.Event(), [], []
    read_facts = parse_source.read_facts

    def held_in_a_scan(path, text):
        if not threading.current_thread().name.startswith("watch"):
            read_ahead.append(path)
        elif not may_parse.wait(15):
            gave_up.append(may_parse.set())
        return read_facts(path, text)

    monkeypatch.setattr(parse_source, "read_facts", held_in_a_scan)
    daemon = start(set_up=False, wait=False)
    client = daemon.client()

    assert client.request("tools/list")["tools"]
    early = client.get_brain("src/cart.py", "docs")
    assert "Imports: src/tax.py" in early
    assert "importers may be incomplete" in early
    assert "- `docs/conf.py` — Adds things up." in early
    assert len(read_ahead) < 50
    assert daemon.status()["indexing"]
    assert not gave_up
    may_parse.set()
    wait_until(lambda: not daemon.status()["indexing"])
    assert "Warning" not in client.get_brain("src/cart.py")


def test_brains_are_resources(project, client):
    (listed,) = client.request("resources/list")["resources"]
    (content,) = client.request("resources/read", {"uri": listed["uri"]})["contents"]

    assert listed["uri"] == "brain:///src/cart.py"
    assert content["text"] == project.brain("src/cart.py")


def test_a_stateless_client_hears_of_a_changed_brain(project, client):
    async def listen():
        async with (
            official_client(project) as modern,
            modern.listen(resource_subscriptions=["brain:///src/cart.py"]) as events,
            asyncio.timeout(30),
        ):
            project.write("src/cart.py", "def changed():\n    pass\n")
            return await anext(aiter(events))

    assert asyncio.run(listen()).uri == "brain:///src/cart.py"


def test_a_new_note_claim_or_task_shows_in_the_very_next_brain(project, start, monkeypatch):
    monkeypatch.setattr("sidecar.store.state.caches.SECONDS_BETWEEN_READS", 0)
    project.write("src/cart.py", SOURCE)
    agent = start().client()
    for tool, arguments, shown in [
        ("write_document", {"path": "shared/sums.md", "content": "`src/cart.py`", "commit_message": "Add"}, "sums.md"),
        ("create_task", {"space": "shared", "title": "Round it", "target_ref": "src/cart.py"}, "Round it"),
        ("claim_resource", {"space": "shared", "resource_key": "repo:src/*.py"}, "repo:src/*.py"),
    ]:
        assert shown not in agent.get_brain("src/cart.py")
        assert not agent.call(tool, **arguments).failed
        assert [shown in agent.get_brain("src/cart.py") for _ in range(2)] == [True, True]
