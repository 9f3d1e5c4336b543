"""Learns the project from the editor's MCP roots, for a proxy that was started outside one.

A client of the `initialize` era is sent `roots/list`, and again when it says that they changed. A stateless client can
be asked only within a call, which it then repeats with the answer; it announces no change, so it is asked anew now and
then. Until there is a project the proxy gives its own offer, and a call fails with the reason.
"""

import os
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress

from sidecar.client.conversation import (
    LISTEN,
    Message,
    answer_to,
    is_request,
    parameter,
    parse,
    refusal,
    subscription_notice,
)
from sidecar.client.location import Location, locate
from sidecar.client.offer import Offer, is_stateless
from sidecar.client.proxy import Proxy
from sidecar.client.socket import encode
from sidecar.errors import InvalidRequest, SidecarError
from sidecar.system.paths import IS_WINDOWS, path_in_url, with_slashes

_QUESTION = "sidecar-roots"
_MAY_ASK = ("tools/call", "resources/read")
_ANSWER_SECONDS = 3
_SECONDS_TRUSTED = 60


class Roots:
    """`location` is the project, once there is one. `start` is the working folder, or why that cannot be served."""

    def __init__(self, start: Location | SidecarError, offer: Offer) -> None:
        self._start = start
        self._offer = offer
        self._lock = threading.Lock()
        self._questions = 0
        self._held: list[bytes] | None = None
        self._answered_at = -float("inf")
        self._is_offered = False
        self.location: Location | None = None

    def require(self) -> Location:
        if self.location is None:
            lack = "None of the editor's roots is a project either. " if self._is_offered else ""
            raise InvalidRequest(f"{self._start} {lack}".strip())
        return self.location

    def serve(self, proxy: Proxy, lines: Iterable[bytes]) -> None:
        """Passes `lines` to the proxy, but for those that concern the roots. Raises if there can be no project."""
        for line in lines:
            with self._lock:
                self._take(proxy, line)
        self._give_up(proxy, self._questions)
        if isinstance(self._start, SidecarError) and not self._is_offered:
            self.require()

    def _take(self, proxy: Proxy, line: bytes) -> None:
        message = parse(line)
        method = message.get("method")
        if method is None and str(message.get("id")).startswith(_QUESTION):
            if message["id"] == f"{_QUESTION}-{self._questions}":
                self._follow(proxy, message.get("result"))
        elif method == "notifications/roots/list_changed" and self._is_offered:
            self._answered_at = -float("inf")
            if self._questions:
                self._ask(proxy)
        elif self._held is not None and method != "ping":
            self._held.append(line)
        elif is_request(message):
            self._take_request(proxy, message, line)
        else:
            proxy.forward(line) if self.location else proxy.keep(message)
            if method == "notifications/initialized" and self._is_offered:
                self._ask(proxy)

    def _take_request(self, proxy: Proxy, request: Message, line: bytes) -> None:
        method = request["method"]
        if method == "initialize" or is_stateless(request):
            keys = (
                ["capabilities"] if method == "initialize" else ["_meta", "io.modelcontextprotocol/clientCapabilities"]
            )
            self._is_offered = parameter(request, *keys, "roots") is not None
            if not self._is_offered and self.location is None:
                self._follow(proxy, None)
                if isinstance(self._start, SidecarError):
                    proxy.tell(refusal(request, self._start.code, str(self._start)))
                    raise self._start
        if self._is_offered and is_stateless(request) and method in _MAY_ASK:
            if parameter(request, "requestState") == _QUESTION:
                self._follow(proxy, parameter(request, "inputResponses", _QUESTION))
                own = ("requestState", "inputResponses")
                line = encode(request | {"params": {k: v for k, v in request["params"].items() if k not in own}})
            elif self.location is None or time.monotonic() - self._answered_at > _SECONDS_TRUSTED:
                question = {"inputRequests": {_QUESTION: {"method": "roots/list"}}, "requestState": _QUESTION}
                proxy.tell(answer_to(request, {"resultType": "input_required", **question}))
                return
        proxy.forward(line) if self.location else self._answer_alone(proxy, request)

    def _answer_alone(self, proxy: Proxy, request: Message) -> None:
        if request["method"] == LISTEN:
            proxy.keep(request)
            wanted = {"notifications": parameter(request, "notifications")}
            proxy.tell(subscription_notice(request, "notifications/subscriptions/acknowledged", wanted))
            return
        try:
            result = self._offer.result_for(request)
            if result is None:
                self.require()
            proxy.keep(request, answer_to(request, result))
        except SidecarError as error:
            proxy.tell(refusal(request, error.code, str(error)))

    def _ask(self, proxy: Proxy) -> None:
        """Requests wait for the answer, but not for long. A late one still counts."""
        self._questions += 1
        self._held = self._held or []
        proxy.tell({"jsonrpc": "2.0", "id": f"{_QUESTION}-{self._questions}", "method": "roots/list"})
        timer = threading.Timer(_ANSWER_SECONDS, self._give_up, (proxy, self._questions))
        timer.daemon = True
        timer.start()

    def _give_up(self, proxy: Proxy, question: int) -> None:
        with self._lock:
            if self._held is not None and question == self._questions:
                self._follow(proxy, None)

    def _follow(self, proxy: Proxy, listed: object) -> None:
        """Moves to the best of the `listed` roots. Where the editor gave no list, the project stays."""
        roots = listed.get("roots") if isinstance(listed, dict) else None
        found = list(_projects_at(roots)) if isinstance(roots, list) else list(filter(None, [self.location]))
        best = max(found, key=self._merit, default=self._start if isinstance(self._start, Location) else None)
        if isinstance(self._start, Location) and len(set(found)) > 1:
            holds_all = all(each.worktree.is_relative_to(self._start.worktree) for each in found)
            best = self._start if holds_all else best
        self._answered_at = time.monotonic()
        if best != self.location:
            self.location = best
            if not proxy.hang_up() and best is not None:
                proxy.start(on_failure=lambda _: None)
        held, self._held = self._held or [], None
        for line in held:
            with suppress(SidecarError):
                self._take(proxy, line)

    def _merit(self, location: Location) -> tuple[bool, ...]:
        return location == self.location, location.set_up_marker.exists(), location.is_project


def _projects_at(roots: list[object]) -> Iterator[Location]:
    from urllib.parse import unquote  # Only a proxy with no project pays for this import.

    for root in roots:
        path = path_in_url(str(root.get("uri")) if isinstance(root, dict) else "")
        if path and not path.startswith("//"):
            # Some editors escape nothing.
            spellings = (unquote(path, errors="surrogateescape"), path)
            for spelt in filter(os.path.exists, map(with_slashes, spellings) if IS_WINDOWS else spellings):
                with suppress(SidecarError, OSError):
                    yield locate(spelt if os.path.isdir(spelt) else os.path.dirname(spelt))
                break
