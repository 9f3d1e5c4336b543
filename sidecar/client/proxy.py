"""Carries MCP between an editor's standard streams and the daemon, and outlives any one daemon.

Every request gets exactly one answer: the daemon's, or the proxy's own with the reason why there is none.
"""

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import BinaryIO

from sidecar.client.conversation import (
    Conversation,
    Message,
    answer_to,
    answers_replay,
    is_request,
    parse,
    refusal,
    tools_in,
)
from sidecar.client.offer import Offer
from sidecar.client.socket import DaemonSocket, check_message_size, encode
from sidecar.errors import SidecarError

_OPENING = ("initialize", "server/discover", "tools/list", "ping")
_LAST_ANSWERS_SECONDS = 10
_LONGEST_RETRY_SECONDS = 30
_INTERRUPTED = "The daemon restarted during this call, which may or may not have taken effect; check, then try again."


class Proxy:
    def __init__(self, reconnect: Callable[[], DaemonSocket], offer: Offer, output: BinaryIO) -> None:
        self._reconnect = reconnect
        self._offer = offer
        self._output = output
        self._conversation = Conversation()
        self._output_lock = threading.Lock()
        self._link_lock = threading.Lock()
        self._closed = threading.Event()
        self._link: DaemonSocket | None = None
        # While a daemon is being started, the lines that only it can answer.
        self._held: list[bytes] | None = None
        self._started = threading.Condition()

    def adopt(self, link: DaemonSocket) -> None:
        with self._link_lock:
            self._connected(link)

    def start(self, on_failure: Callable[[SidecarError], None]) -> None:
        """Connects in the background. Meanwhile the editor is greeted and given the tools from the offer."""

        def connect() -> None:
            outcome: DaemonSocket | SidecarError
            try:
                outcome = self._reconnect()
            except SidecarError as error:
                outcome = error
            with self._started:
                held, self._held = self._held or [], None
                if isinstance(outcome, SidecarError):
                    self._refuse(list(filter(is_request, map(parse, held))), outcome)
                    on_failure(outcome)
                else:
                    self.adopt(outcome)
                    for line in held:
                        self._send(line)
                self._started.notify_all()

        self._held = []
        threading.Thread(target=connect, daemon=True).start()

    def hang_up(self) -> bool:
        """Leaves the daemon, once it has answered, for the one that `reconnect` now leads to. False if it had none."""
        self._wait_for_answers()
        with self._link_lock:
            if self._link is not None:
                self._link.hang_up()
            return self._link is not None

    def keep(self, message: Message, answer: Message | None = None) -> None:
        """Notes a message for the daemon to come, and gives the editor the `answer` in its place."""
        self._conversation.from_editor(message)
        if answer is not None:
            self._conversation.from_daemon(answer)
            self.tell(answer)

    def tell(self, message: Message) -> None:
        self._emit(encode(message))

    def close(self) -> None:
        self._wait_for_answers()
        self._closed.set()

    def forward(self, line: bytes) -> None:
        with self._started:
            if self._held is None:
                self._send(line)
                return
            message = parse(line)
            if message.get("method") == "notifications/initialized":
                self.keep(message)
            elif is_request(message) and message["method"] in _OPENING:
                self.keep(message, answer_to(message, self._offer.result_for(message)))
            else:
                self._held.append(line)

    def _wait_for_answers(self) -> None:
        with self._started:
            self._started.wait_for(lambda: self._held is None)
        self._conversation.wait_until_answered(_LAST_ANSWERS_SECONDS)

    def _send(self, line: bytes) -> None:
        message = parse(line)
        with self._link_lock:
            try:
                link = self._connected()
                check_message_size(line, link.welcome["message_bytes"])
            except SidecarError as error:
                self._refuse([message] if is_request(message) else [], error)
                return
            self._conversation.from_editor(message)
            try:
                link.send(line)
            except OSError:
                self._conversation.undelivered(message)

    def _connected(self, opened: DaemonSocket | None = None) -> DaemonSocket:
        if self._link is not None:
            if opened is not None:
                opened.close()
            return self._link
        link = self._link = opened or self._reconnect()
        threading.Thread(target=self._pump, args=(link,), daemon=True).start()
        with suppress(OSError):
            for line in self._conversation.replay():
                link.send(line)
        return link

    def _pump(self, link: DaemonSocket) -> None:
        while line := link.receive():
            message = parse(line)
            tools = tools_in(message)
            if not answers_replay(message):
                self._emit(line)
                self._conversation.from_daemon(message)
            elif tools is not None:
                for notification in self._conversation.tools_changed(tools):
                    self.tell(notification)
            if tools is not None:
                self._offer.remember(tools)
        with self._link_lock:
            link.close()
            self._link = None
            interrupted = self._conversation.drop_unrepeatable(link.welcome["read_only_tools"])
            self._refuse(interrupted, SidecarError(_INTERRUPTED))
        self._recover()

    def _recover(self) -> None:
        """Reconnects without waiting for the next request, so that brains and subscriptions go on."""
        delay = 0.05
        while not self._closed.wait(delay):
            with self._link_lock:
                try:
                    self._connected()
                except SidecarError as error:
                    self._refuse(self._conversation.drop_all(), error)
                else:
                    return
            delay = min(max(1.0, delay * 2), _LONGEST_RETRY_SECONDS)

    def _refuse(self, requests: list[Message], error: SidecarError) -> None:
        for request in requests:
            self.tell(refusal(request, error.code, str(error)))

    def _emit(self, line: bytes) -> None:
        # An editor that stopped reading is about to close the input too.
        with self._output_lock, suppress(OSError):
            self._output.write(line)
            self._output.flush()
