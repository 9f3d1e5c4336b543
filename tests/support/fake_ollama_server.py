"""The HTTP side of `FakeOllama`: the routes, bodies and statuses of Ollama 0.24. Tests import `fake_ollama`."""

import contextlib
import hashlib
import json
import re
import select
import socket
import socketserver
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler

REFUSALS = {
    "503": (503, "server busy, please try again.  maximum pending requests exceeded"),
    "500": (500, "an error was encountered while running the model"),
    "no_memory": (500, "model requires more system memory (9.9 GiB) than is available (4.0 GiB)"),
    "401": (401, "unauthorized"),
}
CHAT_TEMPLATE = "{{- range .Messages }}<|im_start|>{{ .Role }}\n{{ .Content }}<|im_end|>\n{{ end }}"
MODEL_BYTES = 9_000_000_000


@dataclass(eq=False)
class Call:
    """One request to /api/chat. Times are `time.monotonic()`; `cancelled` means that the client hung up.

    It was `served` from when it had a slot.
    """

    body: dict
    size: int
    headers: dict = field(default_factory=dict)
    started: float = field(default_factory=time.monotonic)
    served: float | None = None
    ended: float | None = None
    cancelled: bool = False

    @property
    def wants_prose(self):
        """Whether it asks for a brain's prose, by the schema or by showing the form."""
        schema = self.body.get("format")
        in_schema = isinstance(schema, dict) and "gotchas" in schema.get("properties", {})
        return in_schema or self.prompt.rpartition("\n")[2].startswith('{"purpose": "..."')

    @property
    def prompt(self):
        return self._last("user")

    @property
    def system(self):
        return self._last("system")

    def _last(self, role):
        return next((each["content"] for each in reversed(self.body["messages"]) if each["role"] == role), "")


def _tagged(name):
    return name if ":" in name else f"{name}:latest"


def _listing(name):
    size = re.search(r"[:-](\d+(?:\.\d+)?[bm])\b", name)
    stated = size[1].upper() if size else "7.6B"
    weights = round(float(stated[:-1]) * (MODEL_BYTES / 14 if stated.endswith("B") else 1e6))
    details = {"format": "gguf", "family": "gptoss" if "gpt-oss" in name else "qwen2", "parameter_size": stated}
    digest = hashlib.sha256(name.encode()).hexdigest()
    entry = {"name": name, "model": name, "size": weights, "digest": digest, "details": details}
    return entry | ({"remote_host": "https://ollama.com:443", "remote_model": name} if name.endswith("cloud") else {})


class Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = True
    request_queue_size = 128

    def __init__(self, fake, port):
        self.fake = fake
        self.stopping = False
        self.connections = set()
        super().__init__(("127.0.0.1", port), _Handler)

    def process_request(self, request, client_address):
        self.connections.add(request)
        super().process_request(request, client_address)

    def shutdown_request(self, request):
        self.connections.discard(request)
        super().shutdown_request(request)

    def hang_up(self):
        self.stopping = True
        for connection in list(self.connections):
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        self.fake = self.server.fake
        with contextlib.suppress(ConnectionError):
            super().handle()

    def do_GET(self):
        fake = self.fake
        match self._route():
            case "/api/version":
                self._send(200, {"version": "0.24.0"})
            case "/api/tags":
                self._send(200, {"models": [_listing(_tagged(name)) for name in fake.models]})
            case "/api/ps":
                self._send(200, {"models": [self._placed(name) for name in fake.loaded]})
            case _:
                self._send(404, "404 page not found")

    def do_POST(self):
        size = int(self.headers["Content-Length"])
        data = self.rfile.read(size)
        if len(data) < size:
            raise ConnectionAbortedError
        body = json.loads(data)
        route = self._route()
        name = self._find(body.get("model", ""))
        if route == "/api/pull":
            self._pull(body["model"])
        elif route not in ("/api/show", "/api/generate", "/api/chat"):
            self._send(404, "404 page not found")
        elif name is None:
            self._send(404, {"error": f"model '{body.get('model')}' not found"})
        elif route == "/api/show":
            self._show(name)
        elif route == "/api/generate":
            self._load_or_unload(name, body)
        else:
            self._record(name, Call(body, size, {key.lower(): value for key, value in self.headers.items()}))

    def _placed(self, name):
        entry = _listing(name)
        on_gpu = min(entry["size"], round(self.fake.gpu_bytes or entry["size"] * self.fake.gpu_share))
        return entry | {"size_vram": on_gpu, "context_length": self._loaded_as(name)[1]}

    def _loaded_as(self, name):
        return next((load for load in reversed(self.fake.loads) if load[0] == name), (name, 0, True))

    def _route(self):
        self.fake.requests.append(self.path)
        return self.path.removeprefix(self.fake.prefix) if self.path.startswith(self.fake.prefix) else None

    def _find(self, name):
        return next((each for each in map(_tagged, self.fake.models) if each.lower() == _tagged(name).lower()), None)

    def _next_failure(self):
        try:
            return self.fake.failures.popleft()
        except IndexError:
            return None

    def _show(self, name):
        if "error" in self.fake.shown.get(name, {}):
            self._send(500, self.fake.shown[name])
            return
        shown = {
            "template": CHAT_TEMPLATE,
            "details": _listing(name)["details"],
            "capabilities": ["embedding"] if "embed" in name else ["completion"],
            "model_info": {"general.architecture": "qwen2", "qwen2.context_length": self.fake.context_length},
        }
        self._send(200, shown | self.fake.shown.get(name, {}))

    def _load_or_unload(self, name, body):
        if self.fake.load_error:
            self._send(500, {"error": self.fake.load_error})
            return
        self._keep(name, body)
        reason = "unload" if body.get("keep_alive") == 0 else "load"
        self._send(200, {"model": name, "response": "", "done": True, "done_reason": reason})

    def _keep(self, name, body):
        wanted = (name, body.get("options", {}).get("num_ctx", 4096), body.get("shift", True))
        if body.get("keep_alive") != 0 and (name not in self.fake.loaded or self._loaded_as(name) != wanted):
            self.fake.loads.append(wanted)
        self.fake.expiries[name] = time.monotonic() + body.get("keep_alive", 300)

    def _pull(self, name):
        self.fake.pulls.append(name)
        events = [{"status": "pulling manifest"}]
        if self.fake.pull_error:
            events.append({"error": self.fake.pull_error})
        else:
            layer = {"status": "pulling ac9bc7a69dab", "digest": "sha256:ac9bc7a69dab", "total": MODEL_BYTES}
            events += [layer, layer | {"completed": MODEL_BYTES // 2}, layer | {"completed": MODEL_BYTES}]
            events += [{"status": "verifying sha256 digest"}, {"status": "writing manifest"}, {"status": "success"}]
            if self._find(name) is None:
                self.fake.models.append(name)
        self._stream(events)

    def _record(self, name, call):
        failure = self._next_failure()
        self.fake.calls.append(call)
        try:
            respond = self._chat(name, call, failure)
        except ConnectionError:
            call.cancelled = not self.server.stopping
            raise
        finally:
            # Before the answer leaves, so that a client that has it finds the call ended.
            call.ended = time.monotonic()
            if call in self.fake.in_line:
                self.fake.in_line.remove(call)
        respond()

    def _chat(self, name, call, failure):
        """Does the model's part, and returns the function that sends the outcome."""
        if failure in REFUSALS:
            status, message = REFUSALS[failure]
            return lambda: self._send(status, {"error": message})
        if self.fake.gpu_bytes and _listing(name)["size"] > 3 * self.fake.gpu_bytes:
            return lambda: self._send(500, {"error": REFUSALS["no_memory"][1]})
        if self.fake.load_error and failure != "hang":
            return lambda: self._send(500, {"error": self.fake.load_error})

        window = min(call.body.get("options", {}).get("num_ctx", 4096), self.fake.context_length)
        tokens = sum(len(message["content"].encode()) // 4 + 4 for message in call.body["messages"])
        if tokens > window:
            if call.body.get("truncate") is False and self.fake.cuts_input_to is None:
                return lambda: self._send(400, {"error": "the input length exceeds the context length"})
            tokens = int(window * (self.fake.cuts_input_to or 1))

        self._keep(name, call.body)
        fake = self.fake
        fake.in_line.append(call)
        self._wait(lambda: fake.slots is None or call in fake.in_line[: fake.slots])
        call.served = time.monotonic()
        reading = fake.seconds_a_byte * len(call.prompt)
        self._wait(lambda: not fake.held and failure != "hang", call.served + fake.delay + reading)
        events = self._events(call, tokens, window, failure, reading)
        if call.body.get("stream") is False:
            text = "".join(event["message"]["content"] for event in events)
            return lambda: self._send(200, events[-1] | {"message": {"role": "assistant", "content": text}})
        if not fake.writing_seconds:
            return lambda: self._stream(events, whole=failure != "drop")
        self._begin_stream(events[:1])
        self._wait(lambda: True, time.monotonic() + fake.writing_seconds)
        return lambda: self._end_stream(events[1:])

    def _wait(self, is_over, until=0):
        while (left := until - time.monotonic()) > 0 or not is_over():
            readable, _, _ = select.select([self.connection], [], [], min(left, 0.05) if left > 0 else 0.005)
            if self.server.stopping or (readable and not self.connection.recv(1, socket.MSG_PEEK)):
                raise ConnectionAbortedError

    def _events(self, call, prompt_tokens, window, failure, reading):
        """As in Ollama, `eval_duration` may fall short of the time that the writing took: here by `writing_seconds`."""
        is_apart = bool(call.body.get("think"))
        thoughts = self.fake.thoughts if is_apart or not self.fake.thoughts else f"<think>{self.fake.thoughts}</think>"
        pieces = [{"content": "", "thinking": piece} if is_apart else {"content": piece} for piece in _tokens(thoughts)]
        pieces += [{"content": piece} for piece in _tokens(self.fake.answer(call))]
        room = call.body.get("options", {}).get("num_predict", len(pieces))
        if call.body.get("shift") is False and self.fake.cuts_input_to is None:
            room = min(room, window - prompt_tokens + 1)
        if failure:
            room = len(pieces) // 2

        def event(piece, **rest):
            return {"model": call.body["model"], "message": {"role": "assistant", **piece}, **rest}

        events = [event(piece, done=False) for piece in pieces[:room]]
        last = event(
            {"content": ""},
            done=True,
            done_reason="length" if room < len(pieces) or failure else "stop",
            prompt_eval_count=prompt_tokens,
            prompt_eval_duration=int(reading * 1e9),
            eval_count=len(events),
            eval_duration=max(1, int((time.monotonic() - call.served - reading) * 1e9)),
        )
        endings = {"stream_error": [{"error": REFUSALS["500"][1]}], "garbage": ["<html>"], "no_done": [], "drop": []}
        return events + endings.get(failure, [last])

    def _send(self, status, value):
        data = _encoded(value)
        self.send_response(status)
        self.send_header("Content-Type", "text/plain" if isinstance(value, str) else "application/json; charset=utf-8")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def _stream(self, events, whole=True):
        self._begin_stream([])
        self._end_stream(events, whole)

    def _begin_stream(self, events):
        self.send_response(200)
        self.send_header("Content-Type", "application/x-ndjson")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        self.wfile.write(_chunks(events))

    def _end_stream(self, events, whole=True):
        self.wfile.write(_chunks(events))
        if whole:
            self.wfile.write(b"0\r\n\r\n")
        else:
            self.close_connection = True


def _tokens(text):
    return re.findall(r".{1,4}", text, re.DOTALL)


def _chunks(events):
    lines = [_encoded(event) + b"\n" for event in events]
    return b"".join(b"%x\r\n%s\r\n" % (len(line), line) for line in lines)


def _encoded(value):
    return (value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)).encode()
