"""Runs tree-sitter: grammars load on first use, each thread has its own parser, and no parse outlasts its deadline."""

import dataclasses
import importlib
import re
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

import tree_sitter
from tree_sitter import Node

# Processor time of the parsing thread, so that a busy machine gives the same answers as an idle one.
DEADLINE_SECONDS = 3.0

# A parse without callbacks frees the GIL but cannot be stopped, so only small files get one.
SMALL_BYTES = 16_384
SMALL_BYTES_IF_STEADY = 65_536
CHUNK_BYTES = 2_048

# A parse that has taken longer than these two allow is slow. Real code stays well below them.
SLOW_SECONDS = 0.25
SLOW_SECONDS_A_BYTE = 2e-6
in_a_hurry = ContextVar("in_a_hurry", default=False)

MAX_QUERY_DEPTH = 200

# A saved file is asked for its facts, then for its symbols or its shape, and is parsed only for the first. Few trees
# are kept for that, since one takes thirty times as much memory as its text.
_latest: deque[tuple[tuple["Grammar", bytes, float], tree_sitter.Tree, bool]] = deque(maxlen=2)
_LARGEST_KEPT = 200_000


class SlowParse(Exception):
    """The text is better parsed where nobody waits."""


@contextmanager
def hurrying() -> Iterator[None]:
    """Meanwhile, a slow parse on this thread ends early and raises `SlowParse`."""
    token = in_a_hurry.set(True)
    try:
        yield
    finally:
        in_a_hurry.reset(token)


@dataclass(frozen=True, slots=True)
class Source:
    """A parsed file. `complete` is false when the deadline came first, and the tree then covers only its start.

    `written` is the file's own text, where the parser was given an outline of it or a mended one.
    """

    data: bytes
    root: Node
    grammar: "Grammar"
    complete: bool = True
    written: str = ""
    # What the parser saw in place of `data`, if some of that was masked.
    masked: bytes = dataclasses.field(default=b"", kw_only=True)

    def text(self, node: Node | None) -> str:
        """The node's source text, or nothing for a node that is absent."""
        return "" if node is None else self.between(node.start_byte, node.end_byte)

    def between(self, start: int, end: int) -> str:
        return self.data[start:end].decode(errors="replace")

    def field(self, node: Node, name: str) -> str:
        return self.text(node.child_by_field_name(name))

    def matches(self, pattern: re.Pattern[bytes]) -> Iterator[re.Match[bytes]]:
        """The matches, until the caller has spent a deadline on them: finding a node is slow in a very deep tree."""
        deadline = time.thread_time() + DEADLINE_SECONDS
        return takewhile(lambda _: time.thread_time() < deadline, pattern.finditer(self.data))

    def nodes_at(self, pattern: re.Pattern[bytes]) -> Iterator[Node]:
        """The smallest named node around each match. For a rare keyword this is far quicker than a query."""
        for match in self.matches(pattern):
            node = self.root.named_descendant_for_byte_range(match.start(), match.end())
            if node is not None:
                yield node

    def captures(self, query: str) -> dict[str, list[Node]]:
        """The nodes that a query captures, by capture name, as far as it gets before a deadline."""
        deadline = time.thread_time() + DEADLINE_SECONDS
        cursor = tree_sitter.QueryCursor(self.grammar.query(query))
        cursor.set_max_start_depth(MAX_QUERY_DEPTH)
        return cursor.captures(self.root, progress_callback=lambda _: time.thread_time() > deadline)

    def query_matches(self, query: str) -> tuple[list[tuple[int, dict[str, list[Node]]]], bool]:
        """Each match with the number of its pattern, and whether they were all found before a deadline."""
        deadline = time.thread_time() + DEADLINE_SECONDS
        cursor = tree_sitter.QueryCursor(self.grammar.query(query))
        found = cursor.matches(self.root, progress_callback=lambda _: time.thread_time() > deadline)
        return found, time.thread_time() <= deadline

    def error_line(self) -> int | None:
        """The line of the first syntax error, or the line at which the deadline stopped the parse."""
        if not self.root.has_error:
            return None if self.complete else last_line(self.root)
        node = self.root
        while inner := next((child for child in node.children if child.has_error), None):
            node = inner
        return min(first_line(node), self.data.rstrip().count(b"\n") + 1)


class Grammar:
    """A grammar wheel, named by its module and the function that returns the language.

    A `steady` one was measured to get through `SMALL_BYTES_IF_STEADY` of noise or repetition well within the deadline.
    """

    def __init__(self, module: str, function: str = "language", *, steady: bool = False) -> None:
        self._small_bytes = SMALL_BYTES_IF_STEADY if steady else SMALL_BYTES
        self._module = module
        self._function = function
        self._threads = threading.local()
        self._queries: dict[str, tree_sitter.Query] = {}

    @cached_property
    def _language(self) -> tree_sitter.Language:
        return tree_sitter.Language(getattr(importlib.import_module(self._module), self._function)())

    @cached_property
    def needs_semicolons(self) -> bool:
        return self._module.removeprefix("tree_sitter_") in ("c_sharp", "dart", "java", "php", "rust", "zig")

    def has_keyword(self, word: str) -> bool:
        return self._language.id_for_node_kind(word, False) is not None

    def query(self, pattern: str) -> tree_sitter.Query:
        if pattern not in self._queries:
            self._queries[pattern] = tree_sitter.Query(self._language, pattern)
        return self._queries[pattern]

    def parse(self, text: str, seconds: float = DEADLINE_SECONDS) -> Source:
        # Some grammars need the last line to end.
        data = (text if text.endswith("\n") else text + "\n").encode(errors="replace")
        for key, tree, complete in tuple(_latest):
            if key == (self, data, seconds):
                return Source(data, tree.root_node, self, complete)
        tree, complete = self._parse(data, seconds)
        if len(data) <= _LARGEST_KEPT:
            _latest.append(((self, data, seconds), tree, complete))
        return Source(data, tree.root_node, self, complete)

    def _parse(self, data: bytes, seconds: float) -> tuple[tree_sitter.Tree, bool]:
        if not hasattr(self._threads, "parser"):
            self._threads.parser = tree_sitter.Parser(self._language)
        parser: tree_sitter.Parser = self._threads.parser
        if len(data) <= self._small_bytes:
            return parser.parse(data), True

        reader = _TimedReader(data, seconds)
        tree = parser.parse(reader.read)
        reader.finish()
        if reader.was_slow:
            raise SlowParse
        return tree, reader.end == len(data)


class _TimedReader:
    """Feeds the parser, and ends the input at the deadline. Unlike a cancelled parse, that leaves a usable tree."""

    def __init__(self, data: bytes, seconds: float) -> None:
        self._data = data
        self._start = time.thread_time()
        self._seconds: float | None = seconds
        self._is_hurried = in_a_hurry.get()
        self.end = len(data)
        self.was_slow = False

    def finish(self) -> None:
        """The tree goes on reading its text from here, for a query's predicates, at any time and on any thread."""
        self._seconds = None

    def read(self, offset: int, _point: tree_sitter.Point) -> bytes:
        if self._seconds is None:
            return self._data[offset : offset + CHUNK_BYTES]
        if offset < self.end:
            spent = time.thread_time() - self._start
            self.was_slow |= self._is_hurried and spent > SLOW_SECONDS + offset * SLOW_SECONDS_A_BYTE
            if self.was_slow or spent > self._seconds:
                self.end = offset
        return self._data[offset : min(offset + CHUNK_BYTES, self.end)]


def first_line(node: Node) -> int:
    return node.start_point[0] + 1


def last_line(node: Node) -> int:
    """The last line with any of the node's text: a node that takes in its line end stops on the line before."""
    row, column = node.end_point
    return row if column == 0 and row > node.start_point[0] else row + 1


def child_of_type(node: Node, *types: str) -> Node | None:
    return next((child for child in node.children if child.type in types), None)


def is_comment(node: Node) -> bool:
    return node.type.endswith("comment")


def code_children(node: Node | None) -> list[Node]:
    """The named children, without comments."""
    return [] if node is None else [child for child in node.named_children if not is_comment(child)]
