"""Finds what a note may be citing: a backticked path, a Markdown link, or `path::Symbol`. It reads no file."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from urllib.parse import unquote

from sidecar.text import has_controls

_SYMBOL = r"[\w$]+(?:(?:\.|::)[\w$]+)*"
_CODE_SPAN = re.compile(r"`([^`\n]{1,300})`")
_LINK = re.compile(r"\](?:\(|: +)(?:<([^>\n]{1,300})>|((?:[^\s()]|\([^\s()]{0,80}\)){1,300}))")
_BARE_SYMBOL = re.compile(rf"(?<![\w./`-])[\w./-]{{1,300}}\.\w+::{_SYMBOL}")
_TARGET = re.compile(rf"(?P<file>[^:#?*<>|]+)(?:::(?P<symbol>{_SYMBOL})(?:\(\))?|:L?\d[\d:L-]*|#.*)?")
_FILE_NAME = re.compile(r"/[^/]+$|\.[A-Za-z]\w{0,9}$|^[A-Z][a-z]+file$")
_MOST_CITATIONS = 500


@dataclass(frozen=True, slots=True)
class Citation:
    """`file` is relative to the repository's root. `symbol` is empty where the whole file is meant."""

    file: str
    symbol: str = ""

    @classmethod
    def parse(cls, text: str) -> "Citation":
        file, _, symbol = text.partition("::")
        return cls(file, symbol)

    def __str__(self) -> str:
        return f"{self.file}::{self.symbol}" if self.symbol else self.file


def citations_in(prose: str, way_to_note: str) -> list[Citation]:
    """`way_to_note` leads from the repository's root to the note's folder, for links that are relative to the note."""
    found = (_citation(target, way_to_note) for target in _targets(prose))
    return list(dict.fromkeys(filter(None, found)))[:_MOST_CITATIONS]


def _targets(prose: str) -> Iterator[str]:
    yield from (span.strip().replace("\\", "/") for span in _CODE_SPAN.findall(prose))
    yield from (unquote(angled or plain) for angled, plain in _LINK.findall(prose))
    if "::" in prose:
        yield from _BARE_SYMBOL.findall(_CODE_SPAN.sub(" ", prose))


def _citation(target: str, way_to_note: str) -> Citation | None:
    match = _TARGET.fullmatch(target)
    if match is None or has_controls(target) or not _FILE_NAME.search(match["file"]):
        return None
    file = match["file"].lstrip("/")
    if file.startswith("../"):
        file = posixpath.join(way_to_note, file)
    file = posixpath.normpath(file)
    if way_to_note.startswith(".brain/knowledge/"):
        # The default folder stands for this one, and lies one deeper. A link may lead from either.
        file = file.removeprefix("../")
    if any(name.startswith(".") for name in file.split("/")):
        return None
    return Citation(file, (match["symbol"] or "").replace("::", "."))
