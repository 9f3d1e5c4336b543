"""Finds the syntax errors in C and C++ that no macro can explain. The grammar's own complaints are not trusted."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from sidecar.syntax.c.lexer import code_of, readable, tokenize
from sidecar.syntax.language import Fault
from sidecar.syntax.parser import Source
from sidecar.syntax.tokens import Flaw, Token, sure_fault

_STATEMENTS = frozenset({"return", "if", "for", "while", "switch", "break", "continue", "int", "void", "char"})


def judge(text: str, source: Source) -> Fault | None:
    code = list(code_of(readable(tokenize(text))))
    return sure_fault(text, code, _broken_statements(code))


def _broken_statements(code: Sequence[Token]) -> Iterator[Flaw]:
    for token, following in pairwise(code):
        if token.text == "=" and following.text == ";":
            yield token, "a missing value"
        elif token.text[0].isdigit() and following.text in _STATEMENTS:
            yield token, "a missing semicolon"
