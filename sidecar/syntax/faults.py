"""Tells broken code from syntax that a grammar may only lack, in any language.

A grammar's complaint is sure only where the text shows a flaw that no new syntax would explain.
"""

import re
import time
from collections import Counter
from collections.abc import Iterator

from tree_sitter import Node

from sidecar.syntax.language import Fault
from sidecar.syntax.masks import errors_in
from sidecar.syntax.parser import DEADLINE_SECONDS, Source, first_line, is_comment

_PAIRS = (("(", ")"), ("[", "]"), ("{", "}"))
_QUOTES = ('"', "'")
_BLOCK_ENDS = ("end", "fi", "done", "esac")
_MOST_OPEN_BLOCKS = 6
_UNFINISHED = re.compile(r"[-+*/%&|^<=!.,:]+|[-=]>")
_ASSIGNMENTS = ("=", ":=", "+=", "-=", "==", "+", "&&", "||")
_NO_VALUE = (";", ",", ")", "]", "}", "=")
_NOT_CODE = re.compile(rb"```\w*|[A-Z][a-z']*,?(?: [A-Za-z'`,]+){2,}[.:!]")


def grammar_fault(source: Source) -> Fault | None:
    """The first place at which the parser stumbled, or a flaw that makes sure of it."""
    line = source.error_line()
    if line is None:
        return None
    flaw = next(_flaws(source, line), None) if source.complete else None
    return flaw or Fault(line, "syntax that the parser does not know", is_sure=False)


def _flaws(source: Source, line: int) -> Iterator[Fault]:
    lines = source.data.split(b"\n")
    parts = _parts(source.root)
    # The parser may misread a string once it has lost its place, so the plain text must be uneven too.
    signs = Counter("".join(part.type for part in parts if not part.is_named))
    for opening, closing in _PAIRS:
        surplus = signs[opening] - signs[closing]
        if surplus * (source.data.count(opening.encode()) - source.data.count(closing.encode())) > 0:
            yield Fault(line, f"an unclosed {opening}" if surplus > 0 else f"an unmatched {closing}")
    yield from _flaws_of_tokens(source, parts, signs, line)
    for node in errors_in(source.root):
        if node.is_missing and node.type == "end":
            yield Fault(line, "a missing `end`")
        elif _NOT_CODE.fullmatch(lines[node.start_point[0]].strip()):
            yield Fault(first_line(node), "text that is not code")
    # A language that ends its blocks with a word has no such comments, but may have a path such as `/*`.
    is_open = source.data.rfind(b"/*") > source.data.rfind(b"*/") and not any(
        map(source.grammar.has_keyword, _BLOCK_ENDS)
    )
    if is_open and any(source.data.startswith(b"/*", part.start_byte) for part in parts):
        yield Fault(line, "an unclosed comment")
    deadline = time.thread_time() + DEADLINE_SECONDS / 3
    for completed, fault in _completions(source, lines, line):
        if time.thread_time() < deadline and not source.grammar.parse(completed.decode(errors="replace")).error_line():
            yield fault


def _flaws_of_tokens(source: Source, parts: list[Node], signs: Counter[str], line: int) -> Iterator[Fault]:
    lines = source.data.split(b"\n")
    for part, following in zip(parts, [*parts[1:], None], strict=True):
        written, row = source.text(part) if not part.child_count else "", first_line(part)
        if part.parent is None or not (part.parent.is_error or following is None or written in _ASSIGNMENTS):
            continue
        if written in _QUOTES and lines[row - 1].count(written.encode()) % 2 and signs[written] % 2:
            yield Fault(row, "an unclosed string")
        elif written in _ASSIGNMENTS and following and following.type in _NO_VALUE and row == line:
            yield Fault(row, "a missing value")
        elif following is None and not part.is_named and _UNFINISHED.fullmatch(written):
            yield Fault(row, "an unfinished statement")


def _parts(root: Node) -> list[Node]:
    """The tokens around the errors, in order. What parsed well stays whole, since its brackets are paired."""
    parts = []
    waiting = [root]
    while waiting:
        node = waiting.pop()
        if node.has_error and node.child_count:
            waiting += reversed(node.children)
        elif not node.is_missing and not is_comment(node):
            parts.append(node)
    return parts


def _completions(source: Source, lines: list[bytes], line: int) -> Iterator[tuple[bytes, Fault]]:
    """The text with what is often left out, each with the fault that it has if the grammar then takes all of it."""
    for word in filter(source.grammar.has_keyword, _BLOCK_ENDS):
        for count in range(1, _MOST_OPEN_BLOCKS + 1):
            yield source.data + f"{word}\n".encode() * count, Fault(line, f"a missing `{word}`")
    # Where a line end can stand for a semicolon, a grammar may only have failed to see that.
    if source.grammar.needs_semicolons:
        for row in range(line, max(line - 2, 0), -1):
            completed = b"\n".join([*lines[: row - 1], lines[row - 1] + b";", *lines[row:]])
            yield completed, Fault(row, "a missing semicolon")
