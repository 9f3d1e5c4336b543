"""Keeps one declaration that the grammar cannot read from costing it those that follow."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from sidecar.syntax.c.outline import code_of, opens_scope, tokenize
from sidecar.syntax.masks import blanked, errors_in, unread
from sidecar.syntax.parser import Source
from sidecar.syntax.tokens import Token, partners

# An error over more lines than this has swallowed more than its own declaration.
_MOST_LINES = 3
_MOST_TRIED = 3000
_LONGEST_TOKENS = 1000
_LABELS = ("public", "protected", "private")
_AFTER_A_VALUE = (";", ",", "{", ")", ".", "(")


def isolated(source: Source) -> Source:
    """If the parser lost its place, each declaration is tried alone, and what fails is blanked. No byte moves."""
    errors = errors_in(source.root) if source.root.has_error and source.complete else ()
    if not any(each.end_point[0] - each.start_point[0] > _MOST_LINES for each in errors):
        return source
    # One character for each byte, so that the tokens' places are those of nodes.
    code = list(code_of(tokenize(source.data.decode("latin-1"))))
    closers = partners(code)
    spans = [
        (code[first].start, code[last].end)
        for _, (start, end, is_member) in zip(range(_MOST_TRIED), _declarations(code, closers), strict=False)
        for first, last in _unreadable(source, code, closers, start, end, is_member=is_member)
    ]
    attempt = source.grammar.parse(blanked(source.data, spans).decode(errors="replace")) if spans else source
    return min(source, replace(source, root=attempt.root, complete=attempt.complete), key=unread)


def _declarations(code: Sequence[Token], closers: dict[int, int]) -> Iterator[tuple[int, int, bool]]:
    """The first and last token of each, and whether it is in a class. A class or a namespace gives only its head."""
    start = index = 0
    is_value = False
    in_class = [False]
    while index < len(code):
        text = code[index].text
        is_scope = text == "{" and not is_value and opens_scope(code, start, index, closers)
        index = index if is_scope else closers.get(index, index)
        is_value = is_value or text in ("enum", "typedef")
        following = code[index + 1].text if index + 1 < len(code) else ""
        is_body = text == "{" and not is_value and following not in _AFTER_A_VALUE
        is_end = is_scope or is_body or text == ";"
        if is_end and index - start > 1:
            yield start, index, in_class[-1]
        if is_scope:
            in_class.append(not any(each.text in ("namespace", "extern") for each in code[start:index]))
        elif text == "}" and len(in_class) > 1:
            in_class.pop()
        if is_end or text == "}" or (text == ":" and code[index - 1].text in _LABELS):
            start, is_value = index + 1, False
        index += 1


def _unreadable(
    source: Source, code: Sequence[Token], closers: dict[int, int], start: int, end: int, *, is_member: bool
) -> list[tuple[int, int]]:
    """The least to blank: nothing, what its parentheses hold, a class's bases, or all of it."""
    outer: list[int] = []
    index = start
    while index <= end and len(outer) < _LONGEST_TOKENS:
        outer.append(index)
        index = max(closers.get(index, 0), index + 1) if index < end else end + 1

    def inside(bracket: str) -> list[tuple[int, int]]:
        return [
            (at + 1, closers[at] - 1) for at in outer[:-1] if code[at].text == bracket and at + 1 < closers.get(at, 0)
        ]

    is_head = code[end].text == "{"
    bases = [(at, end - 1) for at in outer if code[at].text == ":"][:1] if is_head else []
    for spans in ([], inside("("), bases):
        hidden = {at for first, last in (*spans, *inside("{")) for at in range(first, last + 1)}
        kept = source.data[code[start].start : code[end].end]
        places = ((code[at].start - code[start].start, code[at].end - code[start].start) for at in hidden)
        text = blanked(kept, places).decode(errors="replace") + ("};" if is_head else "")
        if not source.grammar.parse(f"struct A {{{text}\n}};" if is_member else text).root.has_error:
            return spans
    return [] if is_head else [(start, end)]
