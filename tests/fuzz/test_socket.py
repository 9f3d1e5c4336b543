"""The greeting, what follows it on the socket, and the editor's lines on their way through the proxy.

A test also fails if one of the daemon's catch-alls fires, as every test does.
"""

import json
import queue
import socket
import threading
from contextlib import closing, suppress

import pytest

from sidecar.client.socket import read_endpoint, release
from tests.fuzz.inputs import altered, as_line, damaged, fuzz, json_values

PATIENCE_SECONDS = 60
MESSAGE_BYTES = 300_000
VALUES = json_values("mcp", "control", "code", "owner", "cart.py", "/", "x" * 300, "tools/call", "ping", "2.0")
CLIENT = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "fuzz", "version": "1"}}
INITIALIZE = {"jsonrpc": "2.0", "id": "first", "method": "initialize", "params": CLIENT}
QUESTION = {"event": "before-edit", "editor": "codex", "session": "one", "pid": 1, "paths": ["cart.py"]}
TOO_DEEP = b"[" * 100_000 + b"\n"
TOO_LONG = b"1" * 2 * MESSAGE_BYTES + b"\n"


@pytest.fixture
def daemon(project, start, monkeypatch):
    monkeypatch.setenv("SIDECAR_LIMITS_MESSAGE_BYTES", str(MESSAGE_BYTES))
    project.write("cart.py", "def total():\n    pass\n")
    daemon = start()
    yield daemon
    assert "def total(" in daemon.client().get_brain("cart.py")


def greeting_for(daemon, mode):
    key = read_endpoint(daemon.project.location)["key"]
    return {"release": release(), "key": key, "mode": mode, "worktree": str(daemon.project.root)}


def exchange(daemon, data, lines):
    """The first `lines` answers to `data`, or as many as come before the daemon hangs up."""
    answers = []
    endpoint = read_endpoint(daemon.project.location)
    address = ("127.0.0.1", endpoint["port"]) if "port" in endpoint else endpoint["socket"]
    family = socket.AF_INET if "port" in endpoint else socket.AF_UNIX
    with closing(socket.socket(family)) as connection, connection.makefile("rb") as reader:
        connection.settimeout(PATIENCE_SECONDS)
        connection.connect(address)
        with suppress(ConnectionError):
            connection.sendall(data)
        with suppress(ConnectionError):
            while len(answers) < lines and (line := reader.readline()):
                answers.append(json.loads(line))
    return answers


def test_a_greeting_is_welcomed_only_with_the_key_and_no_greeting_harms_the_daemon(daemon):
    more = {
        "name": "agent",
        "toolsets": ["code"],
        "pid": 1,
        "sessions": [],
        "client": "a",
        "token": None,
        "holder": "h",
    }
    valid = greeting_for(daemon, "mcp") | more
    # A later release is no fault, and would make the daemon leave.
    greetings = altered(valid, VALUES).map(lambda each: each | {"release": [0]} if "release" in each else each)
    call = {"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": {"name": "repo_map"}}
    lines = greetings.map(as_line)

    long_name = as_line(valid | {"worktree": "x" * 300})

    @fuzz(lines | damaged(lines), examples=36, known=[(TOO_DEEP,), (TOO_LONG,), (long_name,)])
    def check(line):
        answers = exchange(daemon, line + b"\n" * (line[-1:] != b"\n") + as_line(INITIALIZE) + as_line(call), 3)
        assert not answers or valid["key"].encode() in line

    check()


def test_whatever_follows_a_control_greeting_gets_a_result_or_a_reason(daemon):
    greeting = as_line(greeting_for(daemon, "control"))
    hooks = altered(QUESTION, VALUES).map(lambda question: {"command": "hook", "arguments": question})
    lines = (hooks | altered({"command": "status", "arguments": {}}, VALUES)).map(as_line)

    @fuzz(lines | damaged(lines), examples=30, known=[(TOO_DEEP,), (TOO_LONG,)])
    def check(line):
        _, outcome = exchange(daemon, greeting + line.replace(b"\n", b"") + b"\n", 2)
        assert "result" in outcome or outcome["error"] != "internal_error"

    check()


def test_each_request_through_the_proxy_gets_one_answer_whatever_stands_between(daemon):
    proxy = daemon.project.proxy()
    answers = queue.SimpleQueue()
    reader = threading.Thread(target=lambda: [answers.put(json.loads(line)) for line in proxy.process.stdout])
    reader.start()
    numbers = iter(range(1000, 10**9))
    parameters = altered({"name": "get_brain", "arguments": {"paths": ["cart.py"]}, "_meta": {}}, VALUES)
    calls = parameters.map(lambda each: {"jsonrpc": "2.0", "method": "tools/call", "params": each})
    requests = calls | altered({"jsonrpc": "2.0", "method": "resources/read", "params": {"uri": "brain:///a"}}, VALUES)
    answered = set()

    @fuzz(requests, damaged(requests.map(as_line)), examples=36, known=[({"method": "ping"}, TOO_DEEP + TOO_LONG)])
    def check(request, noise):
        number = next(numbers)
        proxy.send_line(noise + b"\n" + as_line({"method": "ping", **request, "id": number}))
        while number not in answered:
            answer = answers.get(timeout=PATIENCE_SECONDS)
            assert answer["jsonrpc"] == "2.0" and answer.get("id") not in answered
            answered.update(filter(None, [answer.get("id")]))

    try:
        check()
    finally:
        proxy.process.terminate()
        reader.join()
