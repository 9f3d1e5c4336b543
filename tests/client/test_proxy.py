"""The proxy between an editor and daemons that come and go."""

import json
import os
import signal
import subprocess
import sys
from contextlib import closing

import pytest

from sidecar.daemon.set_up import prepare
from sidecar.system.daemon_lock import LifetimeLock
from tests.support.mcp_client import ProxyClient
from tests.support.project import SIDECAR, is_alive, wait_until

SOURCE = "def total(items):\n    return sum(items)\n"


@pytest.fixture(autouse=True)
def source(project):
    project.write("src/cart.py", SOURCE)


def test_it_imports_only_the_standard_library(project, start):
    start()
    traced = [sys.executable, "-X", "importtime", *SIDECAR[1:], "mcp"]
    bare = [sys.executable, "-X", "importtime", "-c", "pass"]

    def packages(command):
        done = subprocess.run(command, cwd=project.root, input="", capture_output=True, text=True, check=True)
        return {line.rpartition("| ")[2].strip().partition(".")[0] for line in done.stderr.splitlines()}

    assert packages(traced) - packages(bare) - sys.stdlib_module_names == {"sidecar"}


def test_from_a_subfolder_with_a_bare_environment_it_starts_the_daemon_and_restarts_it_unasked(project, ollama, home):
    prepare(project.location)
    proxy = project.proxy(cwd=project.root / "src", env={"HOME": str(home), "SIDECAR_OLLAMA_URL": ollama.url})

    assert "def total(" in proxy.get_brain("src/cart.py")

    first = project.daemon_pid()
    os.kill(first, signal.SIGKILL)
    wait_until(lambda: not is_alive(first))
    project.write("src/cart.py", "def unasked():\n    pass\n")
    project.wait_for_brain("src/cart.py", "`unasked`")

    wait_until(project.daemon_pid)
    proxy.process.stdin.close()
    assert proxy.process.wait() == 0
    assert is_alive(project.daemon_pid())


def test_a_read_in_flight_and_a_subscription_survive_a_kill_but_a_write_is_not_repeated(project, ollama):
    ollama.hold()
    prepare(project.location)
    proxy = project.proxy()
    proxy.request("resources/subscribe", {"uri": "brain:///src/cart.py"})
    pid = project.daemon_pid()
    os.kill(pid, signal.SIGSTOP)
    read = proxy.send("tools/call", {"name": "get_brain", "arguments": {"paths": ["src/cart.py"]}})
    write = proxy.send("tools/call", {"name": "codebrain_scan_file", "arguments": {"path": "src/cart.py"}})
    too_large = proxy.send("tools/call", {"name": "get_brain", "arguments": {"paths": ["x" * 5_000_000]}})
    assert "limits.message_bytes" in proxy.result_of(too_large).json["message"]

    os.kill(pid, signal.SIGKILL)

    assert "def total(items)" in proxy.result_of(read).text
    assert proxy.result_of(write).text.startswith("[codebrain error] The daemon restarted during this call")
    proxy.notifications.clear()
    project.write("src/cart.py", "def changed():\n    pass\n")
    assert proxy.next_notification()["params"] == {"uri": "brain:///src/cart.py"}


def test_after_down_or_clean_it_leaves_the_daemon_stopped_until_up(project):
    proxy = project.proxy()

    def assert_stopped():
        result = proxy.call("get_brain", paths=["src/cart.py"])
        assert result.failed
        assert "`sidecar up`" in result.json["message"]
        assert "`sidecar up`" in proxy.answer_to(proxy.send("tools/list"))["error"]["message"]
        assert project.daemon_pid() is None

    project.sidecar("clean")
    assert_stopped()

    project.sidecar("up")
    assert "def total(" in proxy.get_brain("src/cart.py")

    project.sidecar("down")
    assert_stopped()


def test_piped_requests_are_all_answered_and_garbage_ends_nothing(project, start):
    start()
    client = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "pipe", "version": "1"}}
    lines = [
        json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": client}),
        "not json",
        "[]",
        "",
        json.dumps({"jsonrpc": "2.0", "method": "notifications/initialized"}),
        json.dumps({"jsonrpc": "2.0", "id": "two", "method": "tools/list"}),
    ]

    done = subprocess.run([*SIDECAR, "mcp"], cwd=project.root, input="\r\n".join(lines).encode(), capture_output=True)

    answers = [json.loads(line) for line in done.stdout.splitlines()]
    assert [answer["id"] for answer in answers if "result" in answer] == [1, "two"]
    assert done.returncode == 0


def test_tools_are_listed_before_the_daemon_answers_and_put_right_once_it_does(project, start):
    def names(client):
        return {tool["name"] for tool in client.request("tools/list")["tools"]}

    def launched():
        client = ProxyClient([*SIDECAR, "mcp", "--as", "reader"], cwd=project.root)
        client.initialize()
        return closing(client)

    start()
    project.sidecar("principal", "add", "reader", "--role", "READER", "--local")
    with closing(project.proxy()) as agent:
        usual = names(agent)
    project.sidecar("down")
    lock = LifetimeLock(project.location)
    assert lock.acquire(), "No daemon can start while this is held."
    with launched() as reader:
        assert names(reader) == usual
        waiting = reader.send("tools/call", {"name": "get_brain", "arguments": {"paths": ["src/cart.py"]}})
        assert reader.request("ping") == {}
        lock.release()
        assert "def total(" in reader.result_of(waiting).text
        assert reader.next_notification()["method"] == "notifications/tools/list_changed"
        own = names(reader)
    assert own < usual

    project.sidecar("down")
    with launched() as reader:
        assert names(reader) == own


@pytest.mark.slow
def test_a_call_that_waited_for_the_daemon_is_told_why_it_was_refused(project):
    project.location.make_state_folder()
    lock = LifetimeLock(project.location)
    assert lock.acquire(), "No daemon can start while this is held."
    command, environment = [*SIDECAR, "mcp"], os.environ | {"SIDECAR_TOKEN": "unknown"}
    with closing(ProxyClient(command, cwd=project.root, env=environment)) as proxy:
        proxy.initialize()
        waiting = proxy.send("tools/call", {"name": "get_brain", "arguments": {"paths": ["src/cart.py"]}})
        assert proxy.request("ping") == {}
        lock.release()

        assert "That token is not known here" in proxy.result_of(waiting).json["message"]
        assert proxy.process.wait() == 1


def test_a_daemon_that_cannot_start_is_explained(project):
    project.write("sidecar.toml", "[brains]\nplacment = 'none'\n")

    assert "did you mean `brains.placement`?" in project.sidecar("mcp", status=1).stderr


def test_an_unknown_toolset_is_refused_by_name(project, start):
    start()

    assert "no toolset `cod`" in project.sidecar("mcp", "--toolsets", "cod", status=1).stderr
