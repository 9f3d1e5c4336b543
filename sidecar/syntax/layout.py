"""Cuts a syntax tree into pieces and digests them without their layout.

A digest covers the tree's structure as well as its tokens, so parentheses can be dropped while precedence still counts.
Whatever a language's rules do not name as layout is kept, and a piece with a syntax error is compared as plain text.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby

from tree_sitter import Node

from sidecar.syntax.doc_comments import strip_marks
from sidecar.syntax.parser import Source, first_line, is_comment, last_line
from sidecar.syntax.units import IMPORTS, MAX_NESTING, Piece, digest, nested_lines, qualified

Rewrite = Callable[[Source, Node], Sequence[Node | str] | None]

_OPENERS = frozenset("([{<,")
_CLOSERS = frozenset(")]}>")
_PLAIN_STRING = re.compile(r"""(["'])([^"'\\#$]*)\1""")
_DECIMAL = re.compile(r"(\d*)\.(\d*?)0*(e.*)?")


@dataclass(frozen=True, slots=True)
class Part:
    """How a statement or member counts: the name of its unit, if it has one, and the body to take apart, if any."""

    name: str = ""
    body: Node | None = None


@dataclass(frozen=True, slots=True)
class Layout:
    """One language's rules.

    `rewrites` go by node type and return what stands for the node, or None to leave it as it is. `optional` tokens are
    dropped everywhere. `prefixes` are the types of nodes, such as attributes, that belong to the sibling after them.
    `sorts_imports` says that the order of adjacent imports has no meaning. `parts` may take the place of `part`, and
    gives those of a whole file by their nodes' ranges of bytes.
    """

    part: Callable[[Source, Node], Part] = lambda source, node: Part()
    rewrites: Mapping[str, Rewrite] = field(default_factory=dict)
    optional: frozenset[str] = frozenset()
    prefixes: frozenset[str] = frozenset()
    comments_count: bool = True
    sorts_imports: bool = False
    parts: Callable[[Source], Mapping[tuple[int, int], Part]] | None = None


def verbatim(source: Source, node: Node) -> Sequence[str]:
    """The rewrite for a literal in which white space has meaning."""
    return [node.type, source.text(node)]


def plain_string(source: Source, node: Node) -> Sequence[str]:
    """The rewrite for a string, which may have either kind of quotes if it holds nothing to escape or interpolate."""
    plain = _PLAIN_STRING.fullmatch(source.text(node))
    return ["plain string", plain[2]] if plain else verbatim(source, node)


def unwrapped(source: Source, node: Node) -> Sequence[Node]:
    """The rewrite for parentheses that only group."""
    return [child for child in node.children if child.type not in ("(", ")")]


def lone_child(source: Source, node: Node) -> Sequence[Node] | None:
    """The rewrite for parentheses that are optional around a single item."""
    return node.named_children if node.named_child_count == 1 else None


def named_only(source: Source, node: Node) -> Sequence[Node | str]:
    """The rewrite for a list whose parentheses are optional. An empty pair counts: `super()` is not Ruby's `super`."""
    return framed(node, node.named_children)


def without_leading_bar(source: Source, node: Node) -> Sequence[Node] | None:
    """The rewrite for alternatives, which start with a `|` of their own when they are wrapped."""
    return node.children[1:] if node.children[0].type in ("|", "&") else None


def by_field(source: Source, node: Node) -> Sequence[Node | str]:
    """The rewrite for a node, such as the head of a `for`, whose parts only optional semicolons tell apart."""
    roles = [node.field_name_for_child(index) or "" for index in range(node.child_count)]
    pairs = zip(roles, node.children, strict=True)
    return framed(node, [item for role, child in pairs if child.is_named for item in (role, child) if item])


def number(source: Source, node: Node) -> Sequence[str]:
    """The rewrite for a number, whose letter case and idle zeros formatters change."""
    text = source.text(node).lower().replace("e+", "e")
    if decimal := _DECIMAL.fullmatch(text):
        text = f"{decimal[1] or 0}.{decimal[2]}".rstrip(".") + (decimal[3] or "")
    return [node.type, text]


def without(*types: str) -> Rewrite:
    """The rewrite that drops a node's children of these types."""
    return lambda _, node: framed(node, [child for child in node.children if child.type not in types])


def framed(node: Node, content: Sequence[Node | str]) -> list[Node | str]:
    return [f"<{node.type}", *content, "/>"]


def tree_pieces(source: Source, layout: Layout) -> list[Piece]:
    if layout.parts:
        parts = layout.parts(source)
        layout = replace(layout, part=lambda _, node: parts.get(node.byte_range, Part()))
    pieces = _Cutter(source, layout).pieces(source.root.children, "", 0)
    return list(_with_sorted_imports(pieces)) if layout.sorts_imports else pieces


def code_tokens(source: Source, layout: Layout, nodes: Sequence[Node]) -> list[str]:
    """The tokens and structure of the nodes, without their layout and comments."""
    return _Cutter(source, layout).flatten(nodes, ())[0]


def _with_sorted_imports(pieces: Sequence[Piece]) -> Iterator[Piece]:
    for name, group in groupby(pieces, key=lambda piece: piece.name):
        run = list(group)
        if name.endswith(IMPORTS):
            code = digest(sorted(piece.code for piece in run))
            words = tuple(word for words in sorted(piece.words for piece in run) for word in words)
            run = [Piece(name, run[0].start, run[-1].end, code, words)]
        yield from run


class _Cutter:
    def __init__(self, source: Source, layout: Layout) -> None:
        self._source = source
        self._layout = layout

    def pieces(self, nodes: Sequence[Node], owner: str, depth: int) -> list[Piece]:
        result: list[Piece] = []
        waiting: list[Node] = []
        for node in nodes:
            # Bash's `&` is the one mark between statements that has a meaning.
            if not (node.is_named or node.type == "&") or node.type in self._layout.optional:
                continue
            if is_comment(node) and result and not waiting and first_line(node) == result[-1].end:
                words = result[-1].words + self._piece("", [node]).words
                result[-1] = replace(result[-1], end=last_line(node), words=words)
            elif is_comment(node) or node.type in self._layout.prefixes:
                waiting.append(node)
            else:
                result += self._statement([*waiting, node], owner, depth)
                waiting = []
        if waiting:
            result.append(self._piece(qualified(owner, ""), waiting))
        return result

    def _statement(self, nodes: Sequence[Node], owner: str, depth: int) -> Iterator[Piece]:
        part = self._layout.part(self._source, nodes[-1])
        name = qualified(owner, part.name)
        body = part.body
        if body is None or depth >= MAX_NESTING or _has_error_outside(nodes[-1], body):
            yield self._piece(name, nodes)
            return

        members = body.children
        opens_with_bracket = bool(members) and not members[0].is_named
        above = [] if opens_with_bracket else _comments_above(nodes[-1], body)
        members = [*above, *members]
        head = self._piece(name, nodes, skipped=[*above, body])
        head_end = max(head.start, first_line(above[0] if above else body) - (not opens_with_bracket))
        yield replace(head, end=head_end, code=f"begin {head.code}")
        yield from self.pieces(members, name if part.name else owner, depth + 1)
        yield Piece(name, head.end, head.end, "end")

    def _piece(self, name: str, nodes: Sequence[Node], skipped: Sequence[Node] = ()) -> Piece:
        if not skipped and any(node.has_error for node in nodes):
            start = nodes[0].start_byte
            text = " " * nodes[0].start_point[1] + self._source.between(start, nodes[-1].end_byte)
            tokens = [f"{nesting} {line}" for _, nesting, line in nested_lines(text.split("\n"))]
            words: list[str] = []
        else:
            tokens, words = self.flatten(nodes, skipped)
        code = digest(tokens) if tokens else ""
        return Piece(name, first_line(nodes[0]), last_line(nodes[-1]), code, tuple(words))

    def flatten(self, nodes: Sequence[Node], skipped: Sequence[Node]) -> tuple[list[str], list[str]]:
        """The tokens and structure of the nodes, and the words of their comments."""
        tokens: list[str] = []
        words: list[str] = []
        stack: list[Node | str] = list(reversed(nodes))
        while stack:
            node = stack.pop()
            if isinstance(node, str):
                tokens.append(node)
            elif node.type in self._layout.optional or node in skipped:
                continue
            elif is_comment(node):
                if self._layout.comments_count:
                    words += strip_marks(self._source.text(node)).split()
            elif (rewrite := self._layout.rewrites.get(node.type)) and (
                content := rewrite(self._source, node)
            ) is not None:
                stack += reversed(content)
            elif node.child_count:
                stack += reversed(framed(node, contents(self._source, node)))
            else:
                tokens.append(self._source.text(node))
        return tokens, words


def contents(source: Source, node: Node, keep_comma: bool = False) -> list[Node | str]:
    """The node's children without a trailing comma, and any text between them that the grammar gives no node."""
    children = node.children
    comma = None if keep_comma else _trailing_comma(children)
    result: list[Node | str] = []
    position = node.start_byte
    for child in children:
        if child.start_byte > position and (hidden := source.between(position, child.start_byte).strip(" \t\r\n\f\\")):
            result.append(hidden)
        if child is not comma:
            result.append(child)
        position = child.end_byte
    if hidden := source.between(position, node.end_byte).strip():
        result.append(hidden)
    return result


def _trailing_comma(children: Sequence[Node]) -> Node | None:
    if len(children) < 3 or children[-1].type not in _CLOSERS:
        return None
    code = [child for child in children if not is_comment(child)]
    return code[-2] if len(code) > 2 and code[-2].type == "," and code[-3].type not in _OPENERS else None


def _comments_above(node: Node, body: Node) -> list[Node]:
    """The comments on a body's first member, which a grammar leaves outside a body that no bracket opens."""
    comments = (child for child in node.children if is_comment(child) and child.start_byte < body.start_byte)
    return [comment for comment in comments if first_line(comment) > first_line(node)]


def _has_error_outside(node: Node, body: Node) -> bool:
    """Whether an error lies anywhere but inside the named members of the body, which get pieces of their own."""
    while node.has_error and node != body:
        broken = [child for child in node.children if child.has_error]
        if len(broken) != 1 or not broken[0].start_byte <= body.start_byte <= body.end_byte <= broken[0].end_byte:
            return True
        node = broken[0]
    return any(child.is_missing for child in body.children)
