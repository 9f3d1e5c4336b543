"""The shape of C and C++. The outline's tree names the units, and the file's own tokens give their digests.

So layout is ignored even where macros defeat the grammar. Parentheses always count, since a macro may depend on them.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate

from tree_sitter import Node

from sidecar.syntax.c.definitions import SCOPES, declared_by
from sidecar.syntax.c.outline import outline, tokenize
from sidecar.syntax.doc_comments import strip_marks
from sidecar.syntax.layout import Layout, Part, tree_pieces
from sidecar.syntax.parser import Grammar, Source
from sidecar.syntax.tokens import Token
from sidecar.syntax.units import IMPORTS, STATEMENTS, Piece, qualified, split_text

_TAKES_ARGUMENTS = re.compile(r"\s*#\s*define\s+\w+\(")


def _part(source: Source, node: Node) -> Part:
    if node.type == "preproc_include":
        return Part(IMPORTS)
    if node.type in SCOPES:
        body = node.child_by_field_name("body")
        return Part("", body) if body is None or body.type == "declaration_list" else _part(source, body)
    declared = next(declared_by(source, node), None)
    if declared is None or (node.type == "field_declaration" and declared.kind in ("variable", "constant")):
        return Part()
    return Part(qualified(declared.owner, declared.name), declared.body)


LAYOUT = Layout(part=_part)


def token_pieces(grammar: Grammar, text: str) -> list[Piece]:
    """Tokens are kept as words, which a fingerprint joins up, so it does not depend on where the units were cut."""
    source = grammar.parse(outline(text))
    lines = split_text(text)
    offsets = list(accumulate(len(line) + 1 for line in lines))
    words: list[list[str]] = [[] for _ in range(len(lines) + 1)]
    for start, word in _words(tokenize(text)):
        words[bisect_right(offsets, start)].append(word)

    pieces: list[Piece] = []
    taken = 0
    ends = [(piece.name, min(piece.end, len(lines))) for piece in tree_pieces(source, LAYOUT)]
    for name, end in [*ends, (STATEMENTS, len(lines))]:
        own = tuple(word for line in words[taken:end] for word in line)
        if own:
            pieces.append(Piece(name, taken + 1, end, "", own))
            taken = end
    return pieces


def _words(tokens: Sequence[Token]) -> Iterator[tuple[int, str]]:
    """What counts in the tokens, each with its place in the text."""
    for index, token in enumerate(tokens):
        if token.kind == "comment":
            yield from ((token.start, f"//{word}") for word in strip_marks(token.text).split())
        elif token.kind == "directive":
            inner = _words(tokenize(token.text, directives=False))
            yield from ((token.start, word) for _, word in inner)
            yield token.start, "#end(" if _TAKES_ARGUMENTS.match(token.text) else "#end"
        elif token.text != "," or index + 1 == len(tokens) or tokens[index + 1].text != "}":
            yield token.start, token.text
