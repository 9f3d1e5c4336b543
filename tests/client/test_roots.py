"""A proxy that was started outside a project serves the one that the editor's roots name."""

import asyncio
import json
import subprocess

import mcp_types as types
import pytest

from tests.support.mcp_client import ProxyClient
from tests.support.official_client import official_client
from tests.support.project import SIDECAR, Project

HELLO = {"protocolVersion": "2025-06-18", "clientInfo": {"name": "editor", "version": "1"}}
STATELESS = {"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}}


@pytest.fixture
def editor():
    clients = []

    def open_in(folder, capabilities):
        clients.append(client := ProxyClient([*SIDECAR, "mcp"], cwd=folder))
        client.hello = client.request("initialize", HELLO | {"capabilities": capabilities})
        client.notify("notifications/initialized")
        return client

    yield open_in
    for client in clients:
        client.close()


def give_roots(client, *uris):
    while (question := client.next_notification())["method"] != "roots/list":
        pass
    answer = {"jsonrpc": "2.0", "id": question["id"], "result": {"roots": [{"uri": uri} for uri in uris]}}
    client.send_line(json.dumps(answer).encode() + b"\n")


def by_name(tools):
    return {tool["name"]: tool for tool in tools}


def test_it_follows_the_roots_as_they_change(make_project, start, home, editor, tmp_path, ollama):
    first, second = make_project("größe 100%"), make_project("second")
    first.write("a.py", "def first():\n    pass\n")
    second.write("a.py", "def second():\n    pass\n")
    start(first, set_up=False)
    start(second, set_up=False)
    client = editor(home, {"roots": {"listChanged": True}})

    give_roots(client, home.as_uri(), "file:///", "file://elsewhere/srv", "https://example.com/a", "file:///%00")
    offered = client.request("tools/list")["tools"]
    assert "None of the editor's roots is a project" in client.call("get_brain", paths=["a.py"]).text
    assert client.request("ping") == {}
    assert not (home / ".local/share/sidecar/projects").exists()

    client.notify("notifications/roots/list_changed")
    waiting = client.send("tools/call", {"name": "get_brain", "arguments": {"paths": ["a.py"]}})
    give_roots(client, (tmp_path / "gone").as_uri(), tmp_path.as_uri(), first.root.as_uri(), second.root.as_uri())
    assert "def first(" in client.result_of(waiting).text
    real = by_name(client.request("tools/list")["tools"])
    assert by_name(offered) == {name: tool for name, tool in real.items() if name in by_name(offered)}
    assert all(name.startswith("codebrain_") for name in real.keys() - by_name(offered).keys())
    assert client.hello == editor(first.root, {}).hello

    client.notify("notifications/roots/list_changed")
    give_roots(client, second.root.as_uri(), first.root.as_uri())
    assert "def first(" in client.get_brain("a.py")

    client.notify("notifications/roots/list_changed")
    give_roots(client, (second.root / "a.py").as_uri().replace("://", "://localhost"))
    assert "def second(" in client.get_brain("a.py")

    client.notify("notifications/roots/list_changed")
    give_roots(client)
    assert client.call("get_brain", paths=["a.py"]).failed


def test_a_stateless_client_is_asked_within_its_call(project, start, home, editor):
    project.write("a.py", "def first():\n    pass\n")
    start()

    async def roots(_):
        return types.ListRootsResult(roots=[types.Root(uri=project.root.as_uri())])

    async def use():
        async with official_client(Project(home), list_roots_callback=roots) as client:
            assert client.protocol_version == "2026-07-28"
            assert "get_brain" in [tool.name for tool in (await client.list_tools()).tools]
            return (await client.call_tool("get_brain", {"paths": ["a.py"]})).content[0].text

    def discovered(folder):
        meta = STATELESS | {"io.modelcontextprotocol/clientCapabilities": {"roots": {}}}
        line = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "server/discover", "params": {"_meta": meta}})
        return json.loads(
            subprocess.run([*SIDECAR, "mcp"], cwd=folder, input=line.encode(), capture_output=True).stdout
        )

    assert "def first(" in asyncio.run(use())
    assert discovered(home) == discovered(project.root)


def test_a_plain_folder_gives_way_to_the_roots_and_is_served_without_them(project, make_project, start, editor):
    plain = make_project("plain", git=False)
    plain.write("a.py", "def plain():\n    pass\n")
    project.write("a.py", "def first():\n    pass\n")
    start()

    client = editor(plain.root, {"roots": {}})
    give_roots(client, project.root.as_uri())

    assert "def first(" in client.get_brain("a.py")
    assert plain.daemon_pid() is None
    assert "def plain(" in editor(plain.root, {}).get_brain("a.py")


def test_a_working_folder_that_holds_all_the_roots_is_served_as_one_tree(make_project, editor):
    folder, *inner = make_project("work", git=False), make_project("work/a"), make_project("work/b")
    inner[1].write("b.py", "def second():\n    pass\n")

    client = editor(folder.root, {"roots": {}})
    give_roots(client, *(each.root.as_uri() for each in inner))

    assert "def second(" in client.get_brain("b/b.py")


def test_in_home_a_client_without_roots_is_told_why_and_nothing_is_served(home):
    line = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": HELLO | {"capabilities": {}}})

    done = subprocess.run([*SIDECAR, "mcp"], cwd=home, input=line, capture_output=True, text=True)

    assert "too wide to watch" in json.loads(done.stdout)["error"]["message"]
    assert (done.returncode, "--root DIR" in done.stderr) == (1, True)
