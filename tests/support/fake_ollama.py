"""A stand-in for Ollama: a real HTTP server on a free loopback port, which answers as Ollama 0.24 does.

Only the model is faked. Unless `slots` is set, it serves calls side by side, so a test sees how many were sent.
"""

import json
import threading
import time
from collections import deque

from tests.support.fake_ollama_server import Call, Server

__all__ = ["Call", "FakeOllama", "example_of", "plain_answer"]

FAILURES = ("503", "500", "stream_error", "length", "drop", "hang", "no_done", "garbage", "no_memory", "401")
SENTENCE = "It does one plain job for the rest of the program."


def plain_answer(call):
    schema = call.body.get("format")
    if call.wants_prose:
        return json.dumps({"purpose": SENTENCE, "gotchas": [], "conventions": []})
    return json.dumps(example_of(schema)) if isinstance(schema, dict) else SENTENCE


def example_of(schema, root=None):
    """The smallest value that fits a JSON schema, with a sentence for each string."""
    root = root or schema
    if "$ref" in schema:
        return example_of(root["$defs"][schema["$ref"].rpartition("/")[2]], root)
    if "const" in schema:
        return schema["const"]
    if "enum" in schema:
        return schema["enum"][0]
    if options := schema.get("anyOf") or schema.get("oneOf"):
        return example_of(options[0], root)
    kind = schema.get("type", "object")
    match kind[0] if isinstance(kind, list) else kind:
        case "object":
            return {name: example_of(part, root) for name, part in schema.get("properties", {}).items()}
        case "array":
            return [example_of(schema.get("items", {}), root)] * schema.get("minItems", 0)
        case "string":
            return " ".join([SENTENCE] * (schema.get("minLength", 0) // len(SENTENCE) + 1))[: schema.get("maxLength")]
        case "integer" | "number":
            return schema.get("minimum", 0)
        case other:
            return False if other == "boolean" else None


class FakeOllama:
    """Use it in a `with` block. Every public attribute may be changed while it runs.

    `models` holds names. One with "embed" in it only embeds, one that ends in "cloud" is remote, and a tag such as
    `7b` gives the size; `shown[name]` overrides fields of its /api/show answer. A token is four bytes.

    A call waits for one of the `slots`, then for `delay` and `seconds_a_byte`, and writes for `writing_seconds`.
    """

    def __init__(self, prefix=""):
        self.models = ["qwen2.5-coder:14b"]
        self.shown = {}
        self.gpu_share = 1.0
        self.context_length = 32768
        self.cuts_input_to = None  # A share of the window: cut long input to it in silence, as an old Ollama does.
        self.answer = plain_answer
        self.delay = 0.0
        self.seconds_a_byte = 0.0
        self.writing_seconds = 0.0
        self.slots = None
        self.gpu_bytes = None  # If set, it gives each model's GPU share, and one of three times its size does not load.
        self.load_error = None
        self.thoughts = ""  # What the model thinks first, whatever it is told.
        self.loads = []  # Each model, window and `shift` that had to be loaded.
        self.in_line = []
        self.pull_error = None
        self.calls = []
        self.requests = []  # The path of every request.
        self.pulls = []
        self.prefix = prefix
        self._port = 0
        self._server = None
        self._thread = None
        self.expiries = {}
        self.failures = deque()
        self.held = False

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    @property
    def url(self):
        return f"http://127.0.0.1:{self._port}{self.prefix}"

    @property
    def loaded(self):
        """The models that are in memory now."""
        return [name for name, expiry in list(self.expiries.items()) if expiry > time.monotonic()]

    @property
    def open_connections(self):
        return len(self._server.connections) if self._server else 0

    def start(self):
        if self._server is None:
            self._server = Server(self, self._port)
            self._port = self._server.server_address[1]
            self._thread = threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True)
            self._thread.start()

    def stop(self):
        """Refuses new connections and breaks the open ones. `start` brings it back on the same port."""
        server, self._server = self._server, None
        if server is not None:
            server.shutdown()
            self._thread.join()
            server.hang_up()
            server.server_close()
            self.expiries.clear()

    def hold(self):
        """Chat calls are recorded, then wait for `release`."""
        self.held = True

    def release(self):
        self.held = False

    def fail_next(self, kind, times=1):
        if kind not in FAILURES:
            raise ValueError(f"{kind!r} is not one of {FAILURES}")
        self.failures.extend([kind] * times)
