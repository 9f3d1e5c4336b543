"""Reads Kotlin by its tokens: the outline that the grammar is given for a file's facts, and its syntax errors."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from sidecar.syntax.language import Fault
from sidecar.syntax.parser import Source
from sidecar.syntax.tokens import Token, partners, sure_fault

_TOKEN = re.compile(
    r"""(?P<comment>//.*|\A\#!.*|/\*)|(?P<literal>\$*"(?:"")?|'(?:[^'\\\n]|\\.)++')"""
    r"|(?P<word>\w+|`[^`\n]+`)|(?P<mark>::|->|\+\+|--|&&|\|\||[=!<>]=|\S)"
)
_COMMENT_MARK = re.compile(r"/\*|\*/")
_STRING_STOPS = {'"': re.compile(r'\\.|"|\$+\{|\n'), '"""': re.compile(r'"{3,}|\$+\{')}

_TYPES = ("class", "interface", "object")
_MEMBERS = ("fun", "val", "var", "init", "typealias", "=", "}")
_BEFORE_CONSTRUCTOR = ("public", "protected", "private", "internal", "actual", "@")

# The start and end of some text, and what takes its place.
_Edit = tuple[int, int, str]


def _code_tokens(text: str) -> list[Token]:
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
    """The first syntax error that the tokens show. The grammar's complaints are not trusted."""
    code = _code_tokens(text)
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


def outline(text: str) -> str:
    """Reduces Kotlin to the declarations that the grammar can read. Every line keeps its number.

    The grammar lacks recent syntax inside functions, takes some annotated classes for expressions, and wants a line
    end before a class's closing brace and none before its constructor.
    """
    parts: list[str] = []
    position = 0
    for start, end, replacement in outline_edits(text):
        parts += (text[position:start], replacement, "\n" * (text.count("\n", start, end) - replacement.count("\n")))
        position = end
    return "".join(parts) + text[position:]


def outline_edits(text: str) -> Iterator[_Edit]:
    return _Outliner(text).edits()


class _Outliner:
    def __init__(self, text: str) -> None:
        self._text = text
        self._code: Sequence[Token] = _code_tokens(text)
        self._closers = partners(self._code)

    def edits(self) -> Iterator[_Edit]:
        """The edits in order. `in_head` says that the next brace outside parentheses opens a type's body."""
        in_head = False
        nested_until = index = 0
        while index < len(self._code):
            token = self._code[index]
            is_outer = index >= nested_until
            last, replacement = self._rewrite(index, in_head and is_outer, is_outer)
            if replacement is not None:
                yield token.start, self._code[last].end, replacement
            if is_outer and token.text == "(":
                nested_until = self._closers.get(index, index)
            elif is_outer and token.text in (*_TYPES, *_MEMBERS, "{"):
                in_head = token.text in _TYPES and self._at(index - 1) != "::"
            if replacement and replacement.endswith("("):
                nested_until = self._closers.get(last, last)
            index = last + 1

    def _rewrite(self, index: int, in_head: bool, is_outer: bool) -> tuple[int, str | None]:
        """The last token that goes with this one, and their replacement if they need one."""
        token = self._code[index]
        if token.text == "{" and not in_head and index in self._closers:
            last = self._closers[index]
            return last, "{" + "\n" * self._text.count("\n", token.start, self._code[last].start) + "}"
        if token.text == "@" and not self._text[token.start - 1 : token.start].isalnum():
            is_modifier = is_outer and self._at(index + 1) != "file" and self._at(index - 1) not in (":", ",", "=", "<")
            return self._annotation_end(index), " public " if is_modifier else " "
        if token.text == "context" and self._at(index + 1) == "(" and self._starts_line(index) and is_outer:
            return self._closers.get(index + 1, index), "public "
        if in_head and (opening := self._constructor_after(index)):
            return opening, f"{token.text}("
        if token.text == ":" and self._at(index + 1) == "Unit" and self._at(index + 2) in ("=", "{"):
            return index + 1, ""
        return index, self._respelled(index)

    def _respelled(self, index: int) -> str | None:
        token = self._code[index]
        before = self._at(index - 1)
        if token.text == "}" and before not in ("{", ";") and not self._starts_line(index):
            return ";}"
        if token.text == "dynamic" and before not in ("val", "var", "fun", "."):
            return "anything"
        if token.kind == "literal" and "$" in token.text:
            return '"""' + "\n" * token.text.count("\n") + '"""'
        return None

    def _annotation_end(self, index: int) -> int:
        last = min(index + 1, len(self._code) - 1)
        while self._at(last + 1) in (".", ":") and self._at(last + 2):
            last += 2
        if self._at(last + 1) == "(" and self._code[last + 1].start == self._code[last].end:
            last += 1
        return self._closers.get(last, last)

    def _constructor_after(self, index: int) -> int | None:
        """The parenthesis of a primary constructor that follows this token, which ends a class's name."""
        if self._at(index - 1) != "class" and self._at(index) != ">":
            return None
        index += 1
        while self._at(index) in _BEFORE_CONSTRUCTOR:
            index = 1 + (self._annotation_end(index) if self._at(index) == "@" else index)
        return index + 1 if self._at(index) == "constructor" and self._at(index + 1) == "(" else None

    def _at(self, index: int) -> str:
        return self._code[index].text if 0 <= index < len(self._code) else ""

    def _starts_line(self, index: int) -> bool:
        return index == 0 or "\n" in self._text[self._code[index - 1].end : self._code[index].start]
