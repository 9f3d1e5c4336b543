"""What the proxy remembers of an MCP conversation, so that a new daemon can take it up where the old one left off.

A request is sent again only if that cannot do anything twice: it is read-only, or it never left the proxy.
"""

import json
import threading
from collections.abc import Collection
from typing import Any

from sidecar.client.socket import encode

Message = dict[str, Any]

_OWN_ID = "sidecar-replay"
LISTEN = "subscriptions/listen"
_MOST_REPEATS = 3
_INTERNAL_ERROR = -32603


class _Request:
    def __init__(self, message: Message) -> None:
        self.message = message
        self.delivered = True
        self.repeats = 0


class Conversation:
    """Safe to use from the thread that reads the editor and the one that reads the daemon."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._open: dict[str, _Request] = {}
        self._handshake: list[Message] = []
        self._subscriptions: dict[str, Message] = {}
        # The latest request for the tools, which a new daemon is asked too, and the tools that the editor has.
        self._listing: list[Message] = []
        self._tools: object = None

    def from_editor(self, message: Message) -> None:
        with self._changed:
            method = message.get("method")
            if is_request(message):
                self._open[repr(message["id"])] = _Request(message)
            elif method == "notifications/initialized":
                self._handshake.append(message)
            elif method == "notifications/cancelled":
                self._open.pop(repr(parameter(message, "requestId")), None)

    def undelivered(self, message: Message) -> None:
        with self._changed:
            if request := self._open.get(repr(message.get("id"))):
                request.delivered = False

    def from_daemon(self, message: Message) -> None:
        """Notes an answer, once the editor has it."""
        if "method" in message:
            return
        with self._changed:
            request = self._open.pop(repr(message.get("id")), None)
            if request is not None and "result" in message:
                self._remember(request.message)
                self._tools = tools_in(message) if request.message["method"] == "tools/list" else self._tools
            self._changed.notify_all()

    def _remember(self, request: Message) -> None:
        uri = repr(parameter(request, "uri"))
        if request["method"] == "initialize":
            self._handshake = [request, *(message for message in self._handshake if not is_request(message))]
        elif request["method"] == "tools/list":
            self._listing = [request]
        elif request["method"] == "resources/subscribe":
            self._subscriptions[uri] = request
        elif request["method"] == "resources/unsubscribe":
            self._subscriptions.pop(uri, None)

    def replay(self) -> list[bytes]:
        """The lines that bring a new daemon up to date."""
        with self._changed:
            settled = [*self._handshake, *self._listing, *self._subscriptions.values()]
            renamed = [
                {**message, "id": f"{_OWN_ID}-{number}"} if is_request(message) else message
                for number, message in enumerate(settled)
            ]
            waiting = sorted(self._open.values(), key=lambda request: request.message["method"] != "initialize")
            for request in waiting:
                request.repeats += 1
                request.delivered = True
            return [encode(message) for message in (*renamed, *(request.message for request in waiting))]

    def drop_unrepeatable(self, read_only_tools: Collection[str]) -> list[Message]:
        """Forgets and returns the open requests that may have taken effect, or that keep killing the daemon."""
        with self._changed:
            return self._drop([key for key, request in self._open.items() if not _may_repeat(request, read_only_tools)])

    def drop_all(self) -> list[Message]:
        """Forgets and returns every open request but the subscription streams, which wait for the next daemon."""
        with self._changed:
            return self._drop(self._awaiting_answers())

    def tools_changed(self, tools: object) -> list[Message]:
        """The notifications that make the editor list the tools again, if it has others than these."""
        method = "notifications/tools/list_changed"
        with self._changed:
            if self._tools in (None, tools):
                return []
            if self._handshake:
                return [{"jsonrpc": "2.0", "method": method}]
            streams = (request.message for request in self._open.values() if request.message["method"] == LISTEN)
            wanting = (each for each in streams if parameter(each, "notifications", "toolsListChanged"))
            return [subscription_notice(each, method, {}) for each in wanting]

    def wait_until_answered(self, timeout: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._awaiting_answers(), timeout)

    def _awaiting_answers(self) -> list[str]:
        return [key for key, request in self._open.items() if request.message["method"] != LISTEN]

    def _drop(self, keys: list[str]) -> list[Message]:
        self._changed.notify_all()
        return [self._open.pop(key).message for key in keys]


def is_request(message: Message) -> bool:
    return "method" in message and "id" in message


def tools_in(answer: Message) -> object:
    result = answer.get("result")
    return result.get("tools") if isinstance(result, dict) else None


def answers_replay(message: Message) -> bool:
    return "method" not in message and str(message.get("id")).startswith(_OWN_ID)


def subscription_notice(listen: Message, method: str, parameters: Message) -> Message:
    stream = {"io.modelcontextprotocol/subscriptionId": listen["id"]}
    return {"jsonrpc": "2.0", "method": method, "params": {"_meta": stream, **parameters}}


def answer_to(request: Message, result: Message | None) -> Message:
    return {"jsonrpc": "2.0", "id": request["id"], "result": result}


def refusal(request: Message, code: str, reason: str) -> Message:
    """The proxy's own answer to `request`. A tool call fails as a tool does, so that the model reads the reason."""
    if request["method"] != "tools/call":
        return {"jsonrpc": "2.0", "id": request["id"], "error": {"code": _INTERNAL_ERROR, "message": reason}}
    text = failure_text(str(parameter(request, "name")), code, reason)
    result = {"content": [{"type": "text", "text": text}], "isError": True, "resultType": "complete"}
    return answer_to(request, result)


def failure_text(tool: str, code: str, reason: str, **details: object) -> str:
    """How the tool of this name words a failure."""
    if tool.startswith("codebrain_"):
        return f"[codebrain error] {reason}"
    return encode({"error": code, "message": reason, **details}).decode().rstrip()


def _may_repeat(request: _Request, read_only_tools: Collection[str]) -> bool:
    method = request.message["method"]
    if method == LISTEN:
        return True
    if request.repeats >= _MOST_REPEATS:
        return False
    return not request.delivered or method != "tools/call" or parameter(request.message, "name") in read_only_tools


def parameter(message: Message, *keys: str) -> object:
    value = message.get("params")
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def parse(line: bytes) -> Message:
    """The message in `line`. Anything else counts as empty, and is the daemon's to refuse."""
    try:
        message = json.loads(line)
    except (ValueError, RecursionError):
        return {}
    return message if isinstance(message, dict) else {}
