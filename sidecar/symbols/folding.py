"""Finds long comments and docstrings, and gives the one row that stands for each."""

import re
import tokenize
from collections.abc import Sequence
from contextlib import suppress
from itertools import dropwhile, takewhile

from sidecar.syntax.symbols.table import Definition
from sidecar.text import clip, one_line

MOST_COMMENT_LINES = 6
_MOST_DOCSTRING_LINES = 8
_SENTENCE_BYTES = 160
_MARKS = re.compile(r"""^\s*(?:/\*+!?|//+|\*+(?!/)|#+|[rRuU]?(?:\"{3}|'{3}))|(?:\*+/|\"{3}|'{3})\s*$|</?summary>""")
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.) |(?<=。)")
_LAYOUT = frozenset({tokenize.COMMENT, tokenize.NL, tokenize.INDENT})


def long_docstring(lines: Sequence[str], definition: Definition) -> range | None:
    """The lines of a Python definition's docstring, if there are enough to fold."""
    if definition.end - definition.line <= _MOST_DOCSTRING_LINES:
        return None
    source = (f"{line}\n" for line in lines[definition.line - 1 : definition.end])
    tokens = (each for each in tokenize.generate_tokens(source.__next__) if each.type not in _LAYOUT)
    with suppress(tokenize.TokenError, SyntaxError, StopIteration, ValueError):
        *_, last = takewhile(lambda each: each.type != tokenize.NEWLINE, tokens)
        first, after = next(tokens), next(tokens)
        if last.string == ":" and first.type == tokenize.STRING and after.type == tokenize.NEWLINE:
            span = range(definition.line + first.start[0] - 1, definition.line + first.end[0])
            return span if len(span) > _MOST_DOCSTRING_LINES else None
    return None


def folded_row(lines: Sequence[str], span: range, kind: str) -> str:
    """Such as `10-24<tab>[comment folded] Its first sentence.`"""
    texts = (_MARKS.sub("", line).strip() for line in lines[span.start - 1 : span.stop - 1])
    opening = dropwhile(lambda text: not any(map(str.isalnum, text)), texts)
    paragraph = [next(opening, ""), *takewhile(lambda text: text and not text.startswith("@"), opening)]
    sentence = _SENTENCE_END.split(one_line(" ".join(paragraph)), maxsplit=1)[0]
    return f"{span.start}-{span.stop - 1}\t[{kind} folded] {clip(sentence, _SENTENCE_BYTES)}".rstrip()
