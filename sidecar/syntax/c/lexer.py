"""Splits C and C++ into tokens, and picks the branches of `#if` that can be read together. No macro is expanded."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from sidecar.syntax.language import Fault
from sidecar.syntax.parser import Source
from sidecar.syntax.tokens import Flaw, Token, sure_fault

_COMMENT = r"//(?:[^\n\\]|\\\r?\n?)*+|/\*[\s\S]*?\*/"
_STRING = r'"(?:[^"\\\n]|\\\r?[\s\S])*+"' + r"|'(?:[^'\\\n]|\\\r?[\s\S])*+'"
_RAW_STRING = r'(?:u8|[uUL])?R"(?P<tag>[^\s()\\]{0,16})\([\s\S]*?(?:\)(?P=tag)"|\Z)'
_CODE = (
    rf"(?P<comment>{_COMMENT})|(?P<unclosed>/\*[\s\S]*)|(?P<literal>{_RAW_STRING}|{_STRING}"
    r"|\.?\d(?:[eEpP][+-]|'\w|[\w.])*+)|(?P<word>[\w$]+)"
    r"|(?P<mark>::|->|\+\+|--|&&|\|\||<<|\#\#|[-+*/%&|^<>=!]=|[^\s\\])"
)
_PLAIN_TOKEN = re.compile(_CODE)
_TOKEN = re.compile(
    rf"(?P<directive>(?:^|(?<=\*/))[ \t]*\#(?:{_COMMENT}|{_RAW_STRING.replace('tag', 'end')}|{_STRING}|\\\r?\n|.)*+)"
    rf"|{_CODE}",
    re.MULTILINE,
)
_DIRECTIVE = re.compile(r"\s*#\s*(\w*)\s*(.*)", re.DOTALL)
_NEVER = re.compile(r"(?:0|false)\s*(?:/[/*]|$)")

_DEPTH = {**dict.fromkeys("([{", 1), **dict.fromkeys(")]}", -1)}

_STATEMENTS = frozenset({"return", "if", "for", "while", "switch", "break", "continue", "int", "void", "char"})


def tokenize(text: str, directives: bool = True) -> list[Token]:
    pattern = _TOKEN if directives else _PLAIN_TOKEN
    return [Token(match.lastgroup or "", match[0], match.start()) for match in pattern.finditer(text)]


def directive_parts(token: Token) -> tuple[str, str]:
    """A directive's keyword and what follows it."""
    match = _DIRECTIVE.match(token.text)
    return (match[1], match[2]) if match else ("", "")


@dataclass(slots=True)
class _Conditional:
    """An open `#if`: where its current branch starts among the tokens kept, and whether another may follow it."""

    start: int
    is_dead: bool
    has_branch: bool = False
    takes_more: bool = True


def readable(tokens: Sequence[Token], keep_all: bool = False) -> list[Token]:
    """The tokens outside `#if 0`. Unless `keep_all`, of branches that are not whole statements only the first stays."""
    kept: list[Token] = []
    stack: list[_Conditional] = []
    for token in tokens:
        keyword, rest = directive_parts(token) if token.kind == "directive" else ("", "")
        if keyword.startswith("if"):
            stack.append(_Conditional(len(kept), bool(_NEVER.match(rest))))
        elif stack and keyword.startswith(("el", "endif")):
            _close_branch(stack[-1], kept, keep_all)
            if keyword == "endif":
                stack.pop()
        else:
            kept.append(token)
    return kept


def _close_branch(conditional: _Conditional, kept: list[Token], keep_all: bool) -> None:
    is_whole = keep_all or _is_whole(kept[conditional.start :])
    if conditional.is_dead or (conditional.has_branch and not (conditional.takes_more and is_whole)):
        del kept[conditional.start :]
    else:
        conditional.has_branch = True
        conditional.takes_more = is_whole
    conditional.start = len(kept)
    conditional.is_dead = False


def _is_whole(branch: Sequence[Token]) -> bool:
    code = [token.text for token in code_of(branch)]
    return not code or (code[-1] in (";", "}") and sum(_DEPTH.get(text, 0) for text in code) == 0)


def code_of(tokens: Sequence[Token]) -> Iterator[Token]:
    return (token for token in tokens if token.kind not in ("comment", "directive"))


def judge(text: str, source: Source) -> Fault | None:
    """The first syntax error that no macro can explain. The grammar's own complaints are not trusted."""
    code = list(code_of(readable(tokenize(text))))
    return sure_fault(text, code, _broken_statements(code))


def _broken_statements(code: Sequence[Token]) -> Iterator[Flaw]:
    for token, following in pairwise(code):
        if token.text == "=" and following.text == ";":
            yield token, "a missing value"
        elif token.text[0].isdigit() and following.text in _STATEMENTS:
            yield token, "a missing semicolon"
