"""The two ways to ask Sidecar for a definition's uses. Each gives whether a use is certain, by (path, line)."""

import json
import re
import subprocess

from bench.figures import require
from sidecar.syntax.registry import meanings_in
from sidecar.syntax.symbols.references import find_references
from sidecar.syntax.symbols.values import Symbol
from sidecar.syntax.text_codebase import TextCodebase

_CURSOR = re.compile(r"cursor[=: ]+\W?([\w.:-]*\w)[^\n]*\s*\Z")


def symbol_at(table, defined):
    """Sidecar's symbol for the oracle's definition, or None if it has missed that."""
    namesakes = [each for each in table.definitions if each.simple_name == defined.name]
    found = [each for each in namesakes if each.line == defined.line]
    found = found or [each for each in reversed(namesakes) if each.start <= defined.line <= each.end]
    # An oracle may place a variable at a later assignment.
    found = found or [each for each in namesakes if each.name == defined.name]
    return Symbol(defined.path, found[0].name) if found else None


class InProcess:
    def __init__(self, texts):
        self._codebase = TextCodebase(texts)

    def uses(self, symbol):
        return _by_line(
            (use.path, use.line, use.certain) for use in find_references(meanings_in(self._codebase), symbol)
        )


class ThroughDaemon:
    def __init__(self, lab, files):
        self._repository = lab.repository(files, lab.no_model())
        self._repository.sidecar("up")
        self._editor = self._repository.proxy()

    def uses(self, symbol):
        """There are none if the daemon leaves the file out, as it does a generated one."""
        done = self._repository.sidecar("refs", str(symbol), "--json", status=None)
        listed = json.loads(done.stdout)["references"] if done.returncode == 0 else ()
        return _by_line((use["path"], use["line"], use["certain"]) for use in listed)

    def sizes(self, symbol):
        """The bytes of all pages of the tool's answer, and of grep's."""
        arguments, size = {"symbol": str(symbol)}, 0
        while True:
            text = self._editor.call("find_references", **arguments).text
            size += len(text.encode())
            if not (further := _CURSOR.search(text)):
                break
            require(further[1] != arguments.get("cursor"), f"The pages of {symbol} do not end.")
            arguments["cursor"] = further[1]
        grep = ["git", "grep", "-nwF", "-e", symbol.simple_name]
        return size, len(subprocess.run(grep, cwd=self._repository.root, capture_output=True).stdout)

    def close(self):
        self._repository.close()


def _by_line(uses):
    return {(path, line): certain for path, line, certain in sorted(uses)}
