"""A model on the loopback that makes the tool calls of a script, and keeps what it is sent.

It speaks as much of Anthropic's Messages, OpenAI's Responses and Google's generateContent as the editors need.
"""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

LAST_WORDS = "I stop here."


class ScriptedModel:
    """`script` has (tool, arguments) pairs.

    `turns` has the request that preceded each call, and then the one after the last.
    """

    def __init__(self, script):
        self.script = script
        self.turns = {}
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def next_call(self, request):
        """(id, tool, arguments), or None for a request that gets text. One with no tools asks for a title."""
        if not any(each.get("tools") for each in _objects_in(request)):
            return None
        turn = sum(map(_is_tool_result, _objects_in(request)))
        self.turns[turn] = request
        return (f"call_{turn}", *self.script[turn]) if turn < len(self.script) else None

    def heard(self, turn):
        """Every string of that turn's request."""
        objects = _objects_in(self.turns[turn])
        return "\n".join(value for each in objects for value in each.values() if isinstance(value, str))


def _objects_in(value):
    if isinstance(value, dict):
        yield value
    for each in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _objects_in(each)


def _is_tool_result(part):
    kinds = ("tool_result", "function_call_output", "custom_tool_call_output")
    return part.get("type") in kinds or "functionResponse" in part


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        path = self.path.partition("?")[0]
        speak = next((each for ending, each in _PROTOCOLS.items() if path.endswith(ending)), None)
        if speak is None:
            self.send_error(404)
            return
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in speak(self.server.model.next_call(request)):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

    def log_message(self, *_):
        pass


def _anthropic(call):
    usage = {"input_tokens": 1, "output_tokens": 1}
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": LAST_WORDS}
    if call:
        block = {"type": "tool_use", "id": call[0], "name": call[1], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[2])}
    message = {"id": f"m_{block.get('id')}", "type": "message", "role": "assistant", "model": "scripted", "content": []}
    yield {"type": "message_start", "message": message | {"usage": usage}}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": {"stop_reason": "tool_use" if call else "end_turn"}, "usage": usage}
    yield {"type": "message_stop"}


def _openai(call):
    item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": LAST_WORDS}]}
    if call:
        key, name, arguments = call
        item = {"type": "function_call", "arguments": json.dumps(arguments)}
        item = {"type": "custom_tool_call", "input": arguments} if isinstance(arguments, str) else item
        item |= {"call_id": key, "name": name}
    yield {"type": "response.created", "response": {"id": "r"}}
    yield {"type": "response.output_item.done", "item": item}
    yield {"type": "response.completed", "response": {"id": "r"}}


def _google(call):
    part = {"functionCall": {"name": call[1], "args": call[2]}} if call else {"text": LAST_WORDS}
    yield {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}


_PROTOCOLS = {"/messages": _anthropic, "/responses": _openai, ":streamGenerateContent": _google}
