"""A small blocking MCP client, which shows exactly what crosses the wire."""

import itertools
import json
import subprocess
from dataclasses import dataclass

from sidecar.client.socket import encode


@dataclass(frozen=True)
class Result:
    text: str
    failed: bool

    @property
    def json(self):
        return json.loads(self.text)


class McpClient:
    def __init__(self, send_line, receive_line):
        self.send_line = send_line
        self._receive_line = receive_line
        self._ids = itertools.count(1)
        self._answers = {}
        self.notifications = []

    def initialize(self, name="test-client"):
        parameters = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": name, "version": "1"}}
        answer = self.request("initialize", parameters)
        self.notify("notifications/initialized")
        return answer

    def notify(self, method, parameters=None):
        self.send_line(encode({"jsonrpc": "2.0", "method": method, "params": parameters or {}}))

    def send(self, method, parameters=None):
        """Sends a request without waiting, and gives its id."""
        number = next(self._ids)
        self.send_line(encode({"jsonrpc": "2.0", "id": number, "method": method, "params": parameters or {}}))
        return number

    def answer_to(self, number):
        while number not in self._answers:
            self._receive()
        return self._answers.pop(number)

    def result_of(self, number):
        answer = self.answer_to(number)
        assert "result" in answer, answer
        (block,) = answer["result"]["content"]
        return Result(block["text"], answer["result"].get("isError", False))

    def request(self, method, parameters=None):
        answer = self.answer_to(self.send(method, parameters))
        assert "result" in answer, answer
        return answer["result"]

    def call(self, tool, /, **arguments):
        return self.result_of(self.send("tools/call", {"name": tool, "arguments": arguments}))

    def get_brain(self, *paths):
        result = self.call("get_brain", paths=list(paths))
        assert not result.failed, result.text
        return result.text

    def next_notification(self):
        while not self.notifications:
            self._receive()
        return self.notifications.pop(0)

    def _receive(self):
        line = self._receive_line()
        assert line, "the server has gone"
        message = json.loads(line)
        if "method" in message:
            self.notifications.append(message)
        else:
            assert message["id"] not in self._answers, "a request was answered twice"
            self._answers[message["id"]] = message


class ProxyClient(McpClient):
    """Talks to a server process through its standard streams."""

    def __init__(self, command, **options):
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, **options)
        super().__init__(self._write, self.process.stdout.readline)

    def _write(self, line):
        self.process.stdin.write(line)
        self.process.stdin.flush()

    def close(self):
        self.process.terminate()
        self.process.__exit__(None, None, None)
