"""A daemon's HTTP port, as its clients meet it."""

import httpx2

from tests.support.mcp_client import McpClient

ACCEPT = {"Accept": "application/json, text/event-stream"}


def open_port(daemon):
    """The URL of the daemon's loopback port, opened as `sidecar ui` opens it."""
    return daemon.command("http.open")["local_url"]


def http_client(url, token=None, **options):
    """Close it, or use it in a `with`."""
    headers = ACCEPT | ({"Authorization": f"Bearer {token}"} if token else {})
    return httpx2.Client(base_url=url, headers=headers, timeout=60, trust_env=False, verify=False, **options)


def messages_in(response):
    if response.headers.get("content-type", "").startswith("text/event-stream"):
        return [line[5:].strip() for line in response.text.split("\n") if line.startswith("data:") and line[5:].strip()]
    return [response.text] if response.text else []


class HttpMcpClient(McpClient):
    """Speaks through an `http_client`. With `initialize` it has a session; without, each request stands alone."""

    def __init__(self, http, path="/mcp"):
        self.session = {}
        self.last = None
        self._http = http
        self._path = path
        self._unread = []
        super().__init__(self._post, lambda: self._unread.pop(0))

    def _post(self, line):
        headers = {"Content-Type": "application/json", **self.session}
        self.last = self._http.post(self._path, content=line, headers=headers)
        assert self.last.is_success, (self.last.status_code, self.last.text)
        if key := self.last.headers.get("mcp-session-id"):
            self.session = {"Mcp-Session-Id": key, "Mcp-Protocol-Version": "2025-11-25"}
        self._unread += messages_in(self.last)


def rpc(method="ping", parameters=None):
    return {"jsonrpc": "2.0", "id": 1, "method": method, "params": parameters or {}}


def new_token(daemon, name="bot", role="AGENT", flags=("all",), spaces=("shared",), code=False):
    """The secret of a new principal's first token."""
    daemon.command("principal.add", name=name, role=role)
    if code:
        daemon.command("principal.change", name=name, can_use_code=True)
    for space in spaces:
        daemon.command("grant.set", name=name, space=space, flags=list(flags))
    return daemon.command("token.create", name=name)["token"]
