"""Carries MCP between an editor's standard streams and the daemon, and outlives any one daemon.

Every request gets exactly one answer: the daemon's, or the proxy's own with the reason why there is none.
"""

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import BinaryIO

from sidecar.client.conversation import Conversation, Message, answers_replay, is_request, parse, refusal
from sidecar.client.socket import DaemonSocket, check_message_size, encode
from sidecar.errors import SidecarError

_LAST_ANSWERS_SECONDS = 10
_LONGEST_RETRY_SECONDS = 30
_INTERRUPTED = "The daemon restarted during this call, which may or may not have taken effect; check, then try again."


class Proxy:
    def __init__(self, reconnect: Callable[[], DaemonSocket], output: BinaryIO) -> None:
        self._reconnect = reconnect
        self._output = output
        self._conversation = Conversation()
        self._output_lock = threading.Lock()
        self._link_lock = threading.Lock()
        self._closed = threading.Event()
        self._link: DaemonSocket | None = None

    def connect(self) -> None:
        with self._link_lock:
            self._connected()

    def start_over(self, *, has_daemon: bool, has_listed: bool) -> None:
        """Leaves the daemon, once it has answered, for the one that `reconnect` now leads to."""
        self._conversation.wait_until_answered(_LAST_ANSWERS_SECONDS)
        with self._link_lock:
            if self._link is not None:
                self._link.hang_up()
            elif has_daemon:
                threading.Thread(target=self._recover, daemon=True).start()
        for notification in self._conversation.tools_changed() if has_listed else ():
            self.tell(notification)

    def keep(self, message: Message, answer: Message | None = None) -> None:
        """Notes a message for the daemon to come, and gives the editor the `answer` in its place."""
        self._conversation.from_editor(message)
        if answer is not None:
            self._conversation.from_daemon(answer)
            self.tell(answer)

    def tell(self, message: Message) -> None:
        self._emit(encode(message))

    def close(self) -> None:
        """Waits for the last answers."""
        self._conversation.wait_until_answered(_LAST_ANSWERS_SECONDS)
        self._closed.set()

    def forward(self, line: bytes) -> None:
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

    def _connected(self) -> DaemonSocket:
        if self._link is not None:
            return self._link
        link = self._reconnect()
        self._link = link
        threading.Thread(target=self._pump, args=(link,), daemon=True).start()
        with suppress(OSError):
            for line in self._conversation.replay():
                link.send(line)
        return link

    def _pump(self, link: DaemonSocket) -> None:
        while line := link.receive():
            message = parse(line)
            if not answers_replay(message):
                self._emit(line)
                self._conversation.from_daemon(message)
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
