"""Stands between the daemon and a real Ollama, passes everything on as it comes, and records each model call."""

import contextlib
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx2

from tests.support.fake_ollama import Call


@contextlib.contextmanager
def relay_to(url):
    """Yields a relay that has `url` and `calls`, as the stand-in has."""
    with httpx2.Client(base_url=url, timeout=None, trust_env=False) as upstream, _Relay(upstream) as relay:
        threading.Thread(target=relay.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield relay
        finally:
            relay.shutdown()


class _Relay(ThreadingHTTPServer):
    def __init__(self, upstream):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.upstream = upstream
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.calls = []


class _Handler(BaseHTTPRequestHandler):
    """Speaks HTTP/1.0, in which closing the connection ends an answer, so a stream needs no framing."""

    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_GET(self):
        self._pass_on(None)

    def do_POST(self):
        data = self.rfile.read(int(self.headers["Content-Length"]))
        call = Call(json.loads(data), len(data))
        if self.path == "/api/chat":
            self.server.calls.append(call)
        self._pass_on(data)
        call.ended = time.monotonic()

    def _pass_on(self, data):
        exchange = self.server.upstream.stream(self.command, self.path, content=data)
        # A failure on either side closes both, which is what each would have seen without a relay.
        with contextlib.suppress(ConnectionError, httpx2.HTTPError), exchange as response:
            self.send_response(response.status_code)
            self.send_header("Content-Type", response.headers.get("Content-Type", "application/json"))
            self.end_headers()
            for block in response.iter_bytes():
                self.wfile.write(block)
