"""Turns what the source spells into names."""

from sidecar.syntax.symbols import terms
from sidecar.syntax.symbols.terms import Term

_LONGEST_TITLE = 100


def title_of(text: str) -> str:
    """The name of a test whose title is this string literal. It keeps its quotes, so that it is no name of code."""
    title = " ".join(unquoted(text).split())
    return f'"{title}"' if len(title) <= _LONGEST_TITLE else f'"{title[: _LONGEST_TITLE - 1]}…"'


def unquoted(text: str) -> str:
    return text.strip("\"'")


def without_backticks(term: Term) -> Term:
    """The term of a name or a member, which backticks let be a keyword."""
    if term[0] == terms.PICKED:
        return (terms.PICKED, without_backticks(term[1]), term[2])
    place = {terms.FREE: 1, terms.MEMBER: 2}.get(term[0])
    return (*term[:place], term[place].strip("`"), *term[place + 1 :]) if place and "`" in term[place] else term
