"""Reads from tokens what the tree lacks: the macros that a file defines, and the uses in all that was blanked out."""

import re
from bisect import bisect_right
from collections.abc import Collection, Sequence

from sidecar.syntax.c.definitions import include_guards
from sidecar.syntax.c.symbols.forms import ARROW, SCOPED, tag_term, this_term
from sidecar.syntax.c.whole_text import WholeSource, directive_tokens
from sidecar.syntax.symbols import terms
from sidecar.syntax.symbols.build import TableBuilder
from sidecar.syntax.symbols.table import Definition
from sidecar.syntax.symbols.terms import UNKNOWN, Term
from sidecar.syntax.tokens import Token, partners

MACRO = "macro"

_LONGEST_VALUE = 60
_LONGEST_CHAIN = 4
_LONGEST_CALL = 40
_FIND_CONTAINERS = ("container_of", "CONTAINER_OF", "CONTAINING_RECORD", "list_entry", "first_entry", "rb_entry")
_WITH_NAMES = frozenset(
    {"define", "undef", "if", "ifdef", "ifndef", "elif", "elifdef", "elifndef", "pragma", "include"}
)
_CONTINUATION = re.compile(r"\\\r?\n")
_TAGGED = ("struct", "union", "enum")
_KEYWORDS = (
    "alignas|alignof|auto|break|case|catch|char|class|const|constexpr|continue|decltype|default|defined|delete|do|double"
    "|else|enum|explicit|extern|float|for|friend|goto|if|inline|int|long|mutable|namespace|new|noexcept|nullptr|operator"
    "|override|private|protected|public|register|return|short|signed|sizeof|static|struct|switch|template|this|throw|try"
    "|typedef|typename|union|unsigned|using|virtual|void|volatile|while"
)
_RESERVED = frozenset(_KEYWORDS.split("|"))


class LooseTokens:
    def __init__(self, builder: TableBuilder, source: WholeSource) -> None:
        self._builder = builder
        self._source = source
        self._line_starts = [0, *(match.end() for match in re.finditer(b"\n", source.data))]

    def read(self, parsed: Collection[int]) -> None:
        """`parsed` has the first byte of each name that the tree has."""
        guards = include_guards(self._source.written)
        self._read_uses(self._source.code, parsed)
        self._read_containers(self._source.code)
        for directive in self._source.directives:
            tokens = directive_tokens(directive)[1:]
            if len(tokens) < 2 or tokens[0].text not in _WITH_NAMES or tokens[1].kind != "word":
                continue
            if tokens[0].text != "define":
                self._read_uses(tokens[1:], ())
            elif tokens[1].text not in guards:
                self._read_macro(directive, tokens[1], tokens[2:])

    def _read_macro(self, directive: Token, name: Token, rest: list[Token]) -> None:
        texts = [token.text for token in rest]
        takes_arguments = texts[:1] == ["("] and rest[0].start == name.end and ")" in texts
        count = texts.index(")") + 1 if takes_arguments else 0
        signature = f"#define {name.text}{''.join(texts[:count]).replace(',', ', ')}"
        if rest and not count:
            value = directive.text.encode(errors="replace")[
                rest[0].start - directive.start : rest[-1].end - directive.start
            ]
            words = " ".join(_CONTINUATION.sub(" ", value.decode(errors="replace")).split())
            signature += f" {words}" if len(words) <= _LONGEST_VALUE else f" {words[:_LONGEST_VALUE]}…"
        start, line = self._row(directive.start) + 1, self._row(name.start) + 1
        end = start + directive.text.count("\n")
        self._builder.define(Definition(name.text, MACRO, start, end, line, signature))
        self._read_uses(rest[count:], (), frozenset(texts[1 : max(count - 1, 0)]) - {","})

    def _read_containers(self, tokens: Sequence[Token]) -> None:
        """The last argument of `container_of(link, struct cart, link)` is a field, whatever else has its name."""
        for index in [index for index, token in enumerate(tokens) if token.text.endswith(_FIND_CONTAINERS)]:
            call = tokens[index + 1 : index + _LONGEST_CALL]
            end = partners(call).get(0, 0)
            if end < 6 or call[end - 2].text != "," or call[end - 4].text not in (",", *_TAGGED):
                continue
            written, field = call[end - 3], call[end - 1]
            is_type = call[end - 4].text in _TAGGED or not self._is_local(written)
            if written.kind == field.kind == "word" and is_type:
                owner = (terms.INSTANCE, tag_term(self._builder.expressions, written.text, written.start))
                row = self._row(field.start)
                self._builder.note(row, field.start - self._line_starts[row], "use", (terms.MEMBER, owner, field.text))

    def _read_uses(self, tokens: Sequence[Token], parsed: Collection[int], parameters: Collection[str] = ()) -> None:
        for index, token in enumerate(tokens):
            if token.kind != "word" or token.start in parsed or token.text in _RESERVED:
                continue
            before = tokens[index - 1].text if index else ""
            after = tokens[index + 1].text if index + 1 < len(tokens) else ""
            if token.text in parameters or "##" in (before, after) or before == "goto":
                continue
            if before not in (".", "->", "::", *_TAGGED) and self._is_local(token):
                continue
            row = self._row(token.start)
            kind = "call" if after == "(" else "type" if before in _TAGGED else "use"
            term = self._term(tokens, index, parameters, _LONGEST_CHAIN)
            self._builder.note(row, token.start - self._line_starts[row], kind, term)

    def _is_local(self, token: Token) -> bool:
        found = self._builder.expressions.bindings(token.text, token.start)
        return bool(found) and not found[0].defined and not found[0].is_import

    def _term(self, tokens: Sequence[Token], index: int, parameters: Collection[str], depth: int) -> Term:
        token, expressions = tokens[index], self._builder.expressions
        if index < 0 or token.kind != "word" or token.text in parameters or not depth:
            return UNKNOWN
        before = tokens[index - 1].text if index else ""
        if before in (".", "->", "::"):
            owner = self._term(tokens, index - 2, parameters, depth - 1)
            is_root = index < 2 or (
                (tokens[index - 2].text in _RESERVED or tokens[index - 2].kind != "word")
                and tokens[index - 2].text != ">"
            )
            if before == "::":
                return (terms.RULE, SCOPED, token.text, None if is_root else owner)
            return (terms.RULE, ARROW, token.text, owner)
        if before in _TAGGED:
            return tag_term(expressions, token.text, token.start)
        if token.text == "this":
            return this_term(expressions, token.start)
        return expressions.named(token.text, token.start)

    def _row(self, byte: int) -> int:
        return bisect_right(self._line_starts, byte) - 1
