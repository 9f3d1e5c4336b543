"""Carries MCP between an editor's standard streams and the daemon, and outlives any one daemon.

Every request gets exactly one answer: the daemon's, or the proxy's own with the reason why there is none.
"""

import json
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import BinaryIO

from sidecar.client.conversation import Conversation, Message, answers_replay, is_request, refusal
from sidecar.client.socket import DaemonSocket, check_message_size, encode
from sidecar.errors import SidecarError

_LAST_ANSWERS_SECONDS = 10
_LONGEST_RETRY_SECONDS = 30
_INTERRUPTED = "The daemon restarted during this call, which may or may not have taken effect; check, then try again."


class Proxy:
    def __init__(self, link: DaemonSocket, reconnect: Callable[[], DaemonSocket], output: BinaryIO) -> None:
        self._reconnect = reconnect
        self._output = output
        self._conversation = Conversation()
        self._output_lock = threading.Lock()
        self._link_lock = threading.Lock()
        self._closed = threading.Event()
        self._link: DaemonSocket | None = None
        self._adopt(link)

    def run(self, lines: Iterable[bytes]) -> None:
        """Forwards `lines` until the editor closes them."""
        for line in lines:
            if line.strip():
                self._forward(line if line.endswith(b"\n") else line + b"\n")
        self._conversation.wait_until_answered(_LAST_ANSWERS_SECONDS)
        self._closed.set()

    def _forward(self, line: bytes) -> None:
        message = _parse(line)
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
        self._adopt(link)
        with suppress(OSError):
            for line in self._conversation.replay():
                link.send(line)
        return link

    def _adopt(self, link: DaemonSocket) -> None:
        self._link = link
        threading.Thread(target=self._pump, args=(link,), daemon=True).start()

    def _pump(self, link: DaemonSocket) -> None:
        while line := link.receive():
            message = _parse(line)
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
            self._emit(encode(refusal(request, error.code, str(error))))

    def _emit(self, line: bytes) -> None:
        # An editor that stopped reading is about to close the input too.
        with self._output_lock, suppress(OSError):
            self._output.write(line)
            self._output.flush()


def _parse(line: bytes) -> Message:
    """The message in `line`. Anything else counts as empty, and is the daemon's to refuse."""
    try:
        message = json.loads(line)
    except (ValueError, RecursionError):
        return {}
    return message if isinstance(message, dict) else {}
