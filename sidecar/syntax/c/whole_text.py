"""Parses C and C++ with the bodies of their functions, which references need and the outline lacks.

The same macros and conditionals are blanked out as in the outline, but nothing moves. A body that makes the grammar
lose its place is blanked too. The tokens are kept, since what was blanked has uses.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

from tree_sitter import Node

from sidecar.syntax.c.isolate import isolated
from sidecar.syntax.c.outline import code_of, judge, noise, readable, tokenize
from sidecar.syntax.masks import blanked
from sidecar.syntax.parser import Grammar, Source
from sidecar.syntax.tokens import Token

Span = tuple[int, int]

_BODIES = ("compound_statement", "initializer_list", "enumerator_list", "field_declaration_list", "declaration_list")
_CONDITION = re.compile(r"\s*#\s*(?:if|el)")


@dataclass(frozen=True, slots=True)
class WholeSource(Source):
    """`code` and `directives` are the tokens outside `#if 0`. They start at bytes, as nodes do."""

    is_cpp: bool = False
    code: Sequence[Token] = ()
    directives: Sequence[Token] = ()

    def error_line(self) -> int | None:
        """The grammar's complaints are not trusted, and cost no use."""
        fault = judge(self.written, self) if self.root.has_error else None
        return fault.line if fault else None


def parse_whole(grammar: Grammar, text: str, is_cpp: bool) -> WholeSource:
    tokens = tokenize(text)
    data = text.encode(errors="replace")
    if len(data) != len(text):
        tokens = _at_bytes(text, tokens)
    code = list(code_of(readable(tokens)))
    every_branch = readable(tokens, keep_all=True)
    all_code = list(code_of(every_branch))
    directives = [token for token in every_branch if token.kind == "directive"]
    directives += [token for token in tokens if token.kind == "directive" and _CONDITION.match(token.text)]

    dropped = {token for token in tokens if token.kind != "comment"}.difference(code) if directives else set()
    bodies: list[Span] = []
    for span in filter(None, noise(code)):
        if span.start and code[span.start - 1].text == "{" and span.stop < len(code) and code[span.stop].text == "}":
            bodies.append((code[span.start - 1].start, code[span.stop].start + 1))
        else:
            dropped.update(code[span.start : span.stop])
    data = blanked(data, ((token.start, token.start + _size(token.text)) for token in dropped))

    source = grammar.parse(data.decode())
    if source.root.has_error or not source.complete:
        lost = [(start + 1, end - 1) for start, end in bodies if not _is_body(source, start, end)]
        source = grammar.parse(blanked(data, lost).decode()) if lost else source
        source = isolated(source)
    return WholeSource(source.data, source.root, grammar, source.complete, text, is_cpp, all_code, directives)


def directive_tokens(directive: Token) -> list[Token]:
    """The code in a directive, from its `#` on."""
    tokens = _at_bytes(directive.text, tokenize(directive.text, directives=False))
    return [token._replace(start=directive.start + token.start) for token in code_of(tokens)]


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))


def _at_bytes(text: str, tokens: list[Token]) -> list[Token]:
    if text.isascii():
        return tokens
    starts = [token.start for token in tokens]
    places = accumulate(_size(text[start:end]) for start, end in zip([0, *starts], starts, strict=False))
    return [Token(token.kind, token.text, place) for token, place in zip(tokens, places, strict=True)]


def _is_body(source: Source, start: int, end: int) -> bool:
    """Whether the grammar pairs these braces, and has made sense of what they belong to."""
    node = source.root.descendant_for_byte_range(start, end)
    return node is not None and node.byte_range == (start, end) and node.type in _BODIES and not _is_astray(node)


def _is_astray(node: Node) -> bool:
    return node.has_error and node.parent is not None and node.parent.is_error
