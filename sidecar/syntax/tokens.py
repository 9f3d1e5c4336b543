"""What can be known from tokens alone, for a language whose grammar rejects too much valid code to be its judge."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sidecar.syntax.language import Fault

_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_UNFINISHED = frozenset({"=", "+", "-", "/", ".", "->", "::", "&&", "||", "==", "<", "<<"})


class Token(NamedTuple):
    """`kind` is word, literal, mark, comment, directive (the whole of one), or unclosed for what has no end."""

    kind: str
    text: str
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)


Flaw = tuple[Token, str]


def partners(tokens: Sequence[Token]) -> dict[int, int]:
    """For the index of each opening bracket that is closed, the index of the bracket that closes it."""
    found: dict[int, int] = {}
    waiting: dict[str, list[int]] = {closer: [] for closer in _CLOSERS.values()}
    for index, token in enumerate(tokens):
        if token.text in _CLOSERS:
            waiting[_CLOSERS[token.text]].append(index)
        elif waiting.get(token.text):
            found[waiting[token.text].pop()] = index
    return found


def sure_fault(text: str, code: Sequence[Token], others: Iterable[Flaw] = ()) -> Fault | None:
    """The first error that needs no grammar to be seen, or of the `others`. `code` has no comments or directives."""
    flaws = [flaw for flaw in (_stray(code), _unbalanced(code), *others) if flaw]
    if code and code[-1].text in _UNFINISHED:
        flaws.append((code[-1], "an unfinished statement"))
    if not flaws:
        return None
    token, message = min(flaws, key=lambda flaw: flaw[0].start)
    return Fault(text.count("\n", 0, token.start) + 1, message)


def _stray(code: Sequence[Token]) -> Flaw | None:
    for token in code:
        if token.kind == "unclosed":
            return token, "an unclosed comment" if token.text.startswith("/") else "an unclosed string"
        if token.text in ('"', "'", "`"):
            return token, f"a stray {token.text}"
    return None


def _unbalanced(code: Sequence[Token]) -> Flaw | None:
    opened: list[Token] = []
    for token in code:
        if token.text in _CLOSERS:
            opened.append(token)
        elif token.text in (")", "]", "}"):
            if not opened:
                return token, f"an unmatched {token.text}"
            if _CLOSERS[opened[-1].text] != token.text:
                break
            opened.pop()
    return (opened[-1], f"an unclosed {opened[-1].text}") if opened else None
