"""Applies `.gitignore` files where git itself cannot be asked, and patterns of that kind from the settings."""

import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from pathspec import GitIgnoreSpec

from sidecar.files import read_plain_file
from sidecar.system.paths import composed, folded, ignores_case
from sidecar.text import decode

_LARGEST_FILE = 1_000_000
# Without git, nothing else says that these hold build output.
_BUILD_OUTPUT = ("/dist/", "/build/", "/target/", "/out/")


class IgnoreFiles:
    """Reads each file once; make a new one to see changes."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._rules: dict[str, GitIgnoreSpec] = {}
        self._spelt = folded if ignores_case(root) else str

    def ignored(self, paths: Collection[str]) -> set[str]:
        """Those of `paths` that a rule names. Their parent folders are taken not to be ignored."""
        return {path for path in paths if self._is_ignored(path)}

    def _is_ignored(self, path: str) -> bool:
        parts = path.split("/")
        ending = "/" if (self._root / path).is_dir() else ""
        for depth in reversed(range(len(parts))):
            below = self._spelt("/".join(parts[depth:]) + ending)
            verdict = self._rules_in("/".join(parts[:depth])).check_file(below).include
            if verdict is not None:
                return verdict
        return False

    def _rules_in(self, folder: str) -> GitIgnoreSpec:
        if folder not in self._rules:
            lines = [] if folder else list(_BUILD_OUTPUT)
            with suppress(OSError):
                text = decode(read_plain_file(self._root / folder / ".gitignore", _LARGEST_FILE)) or ""
                lines += text.split("\n")
            self._rules[folder] = ignore_spec(map(self._spelt, lines))
        return self._rules[folder]


class Excludes:
    """Patterns that keep files out, under every spelling that would open them. In doubt a file is out."""

    def __init__(self, patterns: Collection[str], *, any_case: bool = False) -> None:
        self._spelt = folded if any_case else composed
        self._as_written = ignore_spec(patterns)
        respelt = list(map(self._spelt, patterns))
        self._respelt = self._as_written if respelt == list(patterns) else ignore_spec(respelt)

    def __bool__(self) -> bool:
        return bool(self._as_written.patterns)

    def match(self, path: str) -> bool:
        spelt = self._spelt(path)
        is_same_question = spelt == path and self._respelt is self._as_written
        return self._as_written.match_file(path) or (not is_same_question and self._respelt.match_file(spelt))


def ignore_spec(lines: Iterable[str]) -> GitIgnoreSpec:
    """Passes over a line that is no pattern, as git does."""
    return GitIgnoreSpec.from_lines(filter(_is_valid, lines))


def _is_valid(line: str) -> bool:
    try:
        GitIgnoreSpec.from_lines([line])
    except (ValueError, re.error):
        return False
    return True
