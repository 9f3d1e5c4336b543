"""Splits Kotlin into tokens, and finds the syntax errors that they show. The grammar's complaints are not trusted."""

import re
from itertools import pairwise

from sidecar.syntax.language import Fault
from sidecar.syntax.parser import Source
from sidecar.syntax.tokens import Token, sure_fault

_TOKEN = re.compile(
    r"""(?P<comment>//.*|\A\#!.*|/\*)|(?P<literal>\$*"(?:"")?|'(?:[^'\\\n]|\\.)++')"""
    r"|(?P<word>\w+|`[^`\n]+`)|(?P<mark>::|->|\+\+|--|&&|\|\||[=!<>]=|\S)"
)
_COMMENT_MARK = re.compile(r"/\*|\*/")
_STRING_STOPS = {'"': re.compile(r'\\.|"|\$+\{|\n'), '"""': re.compile(r'"{3,}|\$+\{')}


def code_tokens(text: str) -> list[Token]:
    """The tokens without comments. A string is one token, with all its templates."""
    tokens = []
    position = 0
    while match := _TOKEN.search(text, position):
        end = _end_of(text, match)
        position = end or len(text)
        kind = (match.lastgroup or "") if end else "unclosed"
        if kind != "comment":
            tokens.append(Token(kind, text[match.start() : position], match.start()))
    return tokens


def judge(text: str, source: Source) -> Fault | None:
    code = code_tokens(text)
    pairs = pairwise(code)
    flaws = ((token, "a missing value") for token, after in pairs if token.text == "=" and after.text in ";,)}")
    return sure_fault(text, code, flaws)


def _end_of(text: str, match: re.Match[str]) -> int | None:
    if match[0] == "/*":
        return _comment_end(text, match.start())
    return _string_end(text, match) if match[0].endswith('"') and match.lastgroup == "literal" else match.end()


def _comment_end(text: str, start: int) -> int | None:
    depth = 0
    for mark in _COMMENT_MARK.finditer(text, start):
        depth += 1 if mark[0] == "/*" else -1
        if depth == 0:
            return mark.end()
    return None


def _string_end(text: str, opening: re.Match[str]) -> int | None:
    """Follows strings within templates within strings. `opened` holds each opening quote or brace."""
    opened = [opening[0]]
    position = opening.end()
    while opened:
        in_code = opened[-1] == "{"
        match = (_TOKEN if in_code else _STRING_STOPS[opened[-1].lstrip("$")]).search(text, position)
        if match is None or match[0] == "\n":
            return None
        position = match.end()
        found = match[0]
        if in_code and found == "/*":
            position = _comment_end(text, match.start()) or len(text)
        elif in_code and (found == "{" or (match.lastgroup == "literal" and found.endswith('"'))):
            opened.append(found)
        elif found == "}" or (not in_code and found.startswith('"')):
            opened.pop()
        elif not in_code and found.count("$", 0, -1) >= max(1, opened[-1].count("$")):
            opened.append("{")
    return position
