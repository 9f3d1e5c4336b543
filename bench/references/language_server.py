"""A blocking client of the Language Server Protocol, as an oracle of definitions and their uses."""

import contextlib
import itertools
import json
import os
import queue
import re
import signal
import subprocess
import threading
from pathlib import Path
from urllib.parse import unquote, urlparse

from bench.figures import Unmeasurable, require
from bench.references.sample import METHODS, TOP_LEVEL, Defined, Unanswered
from sidecar.text import decode

# The protocol's kinds of symbol.
MODULE, NAMESPACE, PACKAGE, CLASS, METHOD, PROPERTY, FIELD, CONSTRUCTOR, ENUM, INTERFACE, FUNCTION = range(2, 13)
VARIABLE, CONSTANT, OBJECT, STRUCT = 13, 14, 19, 23

_TYPES = (CLASS, ENUM, INTERFACE, OBJECT, STRUCT)
_LONGEST_SILENCE = 600
_CAPABILITIES = {
    "textDocument": {"documentSymbol": {"hierarchicalDocumentSymbolSupport": True}},
    "workspace": {"configuration": True},
    "window": {"workDoneProgress": True},
    "experimental": {"serverStatusNotification": True},
}


class LanguageServer:
    """A context manager. A subclass may override `settle` and `group`.

    `options` are the server's initialization options, and `settings` its configuration by section.
    """

    def __init__(self, command, root, language_id, *, options=None, settings=None, environment=None):
        self.root = root
        self._command = command
        self._language_id = language_id
        self._options = options
        self._settings = settings or {}
        self._environment = os.environ | (environment or {})
        self._numbers = itertools.count(1)
        self._messages = queue.SimpleQueue()
        self._notifications = []
        self._symbols = {}

    def __enter__(self):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with contextlib.ExitStack() as stack:
            self._process = stack.enter_context(
                subprocess.Popen(self._command, cwd=self.root, env=self._environment, start_new_session=True, **pipes)
            )
            reader = threading.Thread(target=self._read, daemon=True)
            reader.start()
            stack.callback(reader.join, 5)
            stack.callback(self._stop)
            uri = self.root.as_uri()
            start = {"processId": os.getpid(), "rootUri": uri, "workspaceFolders": [{"uri": uri, "name": "subject"}]}
            self.request("initialize", start | {"capabilities": _CAPABILITIES, "initializationOptions": self._options})
            self.notify("initialized", {})
            self.notify("workspace/didChangeConfiguration", {"settings": self._settings})
            self.settle()
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def settle(self):
        """Returns once the server can answer for the whole project. See `wait_for`."""

    def group(self, symbol, parents):
        """The group that a document symbol is sampled in, or None. `parents` are the symbols around it."""
        around = [each["kind"] for each in parents if each["kind"] not in (MODULE, NAMESPACE, PACKAGE)]
        if symbol["kind"] == METHOD or (symbol["kind"] == FUNCTION and around):
            return METHODS if all(kind in _TYPES for kind in around) else None
        return TOP_LEVEL if not around and symbol["kind"] in (*_TYPES, FUNCTION, VARIABLE, CONSTANT) else None

    def definitions(self, path):
        found = ((self.group(symbol, parents), *place) for symbol, parents, place in self._symbols_in(path))
        return [Defined(group, name, path, line, column) for group, name, line, column in found if group]

    def uses(self, defined):
        """The (path, line) of each use, and of each declaration: servers list overrides among the uses."""
        position = {"line": defined.line - 1, "character": defined.column}
        with self.opened(defined.path) as document:
            asked = {"textDocument": document, "position": position, "context": {"includeDeclaration": True}}
            locations = self.request("textDocument/references", asked) or ()
        uses, declarations = set(), {(defined.path, defined.line)}
        for location in locations:
            file, start = Path(unquote(urlparse(location["uri"]).path)), location["range"]["start"]
            if file.is_relative_to(self.root):
                path, line = file.relative_to(self.root).as_posix(), start["line"] + 1
                (declarations if self.declares(path, line, start["character"]) else uses).add((path, line))
        return uses - declarations, declarations

    def declares(self, path, line, column):
        """Whether the name of a type or function is declared there."""
        kinds = (*_TYPES, METHOD, CONSTRUCTOR, FUNCTION)
        return any(place[1:] == (line, column) and each["kind"] in kinds for each, _, place in self._symbols_in(path))

    @contextlib.contextmanager
    def opened(self, path):
        document = {"uri": (self.root / path).as_uri()}
        content = {"languageId": self._language_id, "version": 1, "text": self._text(path)}
        self.notify("textDocument/didOpen", {"textDocument": document | content})
        try:
            yield document
        finally:
            self.notify("textDocument/didClose", {"textDocument": document})

    def request(self, method, parameters):
        number = next(self._numbers)
        self._send({"id": number, "method": method, "params": parameters})
        while (message := self._receive()).get("id") != number or "method" in message:
            pass
        if "error" in message:
            raise Unanswered(f"{method}: {message['error']}")
        return message.get("result")

    def notify(self, method, parameters):
        self._send({"method": method, "params": parameters})

    def wait_for(self, is_awaited):
        """Waits until `is_awaited(method, parameters)` holds for a notification, an earlier one too."""
        for place in itertools.count():
            while place >= len(self._notifications):
                self._receive()
            if is_awaited(*self._notifications[place]):
                return

    def _symbols_in(self, path):
        """Each document symbol, with its parents and the (name, line, column) of its last word."""
        if path not in self._symbols:
            waiting = []
            with self.opened(path) as document, contextlib.suppress(Unanswered):
                top = self.request("textDocument/documentSymbol", {"textDocument": document})
                waiting = [(symbol, ()) for symbol in top or ()]
            lines = self._text(path).split("\n")
            self._symbols[path] = []
            for symbol, parents in waiting:
                waiting += [(child, (*parents, symbol)) for child in symbol.get("children") or ()]
                start, end = (symbol["selectionRange"][edge] for edge in ("start", "end"))
                stop = end["character"] if end["line"] == start["line"] else None
                spelt = "".join(lines[start["line"] : start["line"] + 1])[start["character"] : stop]
                words = [word for word in re.finditer(r"[\w$#]+[?!]?", spelt) if word[0] in symbol["name"]]
                for word in words[-1:]:
                    place = word[0], start["line"] + 1, start["character"] + word.start()
                    self._symbols[path].append((symbol, parents, place))
        return self._symbols[path]

    def _text(self, path):
        return decode((self.root / path).read_bytes()) or ""

    def _send(self, message):
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self._process.stdin.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
        self._process.stdin.flush()

    def _receive(self):
        try:
            message = self._messages.get(timeout=_LONGEST_SILENCE)
        except queue.Empty:
            raise Unmeasurable(f"{self._command[0]} said nothing for {_LONGEST_SILENCE} seconds.") from None
        require(message is not None, f"{self._command[0]} ended before it had answered.")
        if "method" in message and "id" in message:
            items = message["params"]["items"] if message["method"] == "workspace/configuration" else None
            self._send({"id": message["id"], "result": items and [self._settings.get(i.get("section")) for i in items]})
        elif "method" in message:
            self._notifications.append((message["method"], message.get("params")))
        return message

    def _read(self):
        """On a thread, so that neither side can block the other by writing."""
        stream, length = self._process.stdout, 0
        for line in stream:
            if line.lower().startswith(b"content-length:"):
                length = int(line.partition(b":")[2])
            elif length and not line.strip():
                with contextlib.suppress(ValueError):  # The server was stopped in mid-message.
                    self._messages.put(json.loads(stream.read(length)))
                length = 0
        self._messages.put(None)

    def _stop(self):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
