"""Reads the uses among the tokens of a Rust macro or attribute, which the grammar does not parse.

It follows paths, chains of fields and calls, and the keys of struct literals. What the tokens bind is unknown.
"""

import re
from itertools import pairwise

from tree_sitter import Node

from sidecar.syntax.rust import forms
from sidecar.syntax.rust.standard import words
from sidecar.syntax.symbols import terms
from sidecar.syntax.symbols.build import TableBuilder
from sidecar.syntax.symbols.terms import UNKNOWN, Term

_TREES = frozenset({"token_tree", "token_repetition"})
_NAMES = frozenset({"identifier", "self", "super", "crate", "metavariable", "primitive_type", "default", "union"})
_DECLARING = frozenset({"fn", "struct", "enum", "trait", "type", "mod", "const", "static", "'"})
# What may stand before the `|` that opens a closure's parameters.
_BEFORE_CLOSURE = frozenset({"(", "[", "{", ",", "=", "=>", ";", ":"})

_STANDARD_DERIVES = words("Clone Copy Debug Default Eq Hash Ord PartialEq PartialOrd")

_MOST_BINDINGS = 8
_CAPTURE = re.compile(rb"\{\{|\{([A-Z_]\w*)[:}]|([A-Z_]\w*)\$(?=[^{}\"]{0,20}\})")
_COMPARING = re.compile(r"(?:debug_)?assert_(?:eq|ne)")
# The keys of serde's attributes and their like, whose string is a path.
_PATH_KEYS = re.compile(r"default|(?:\w+_)?with|skip_serializing_if|getter|from|try_from|into|remote")
_QUOTED_PATH = re.compile(r'"(\w+(?:::\w+){0,20})"')


def read_tokens(builder: TableBuilder, node: Node) -> None:
    """`node` is a macro's invocation, a rule of its definition, or an attribute."""
    if node.type == "macro_invocation":
        name = node.child_by_field_name("macro")
        if name and name.type == "identifier":
            builder.add_use(name, "call", _macro(builder, name))
        elif name and (last := name.child_by_field_name("name")):
            builder.add_use(last, "call", builder.expressions.term(name))
        _Reader(builder).read(node.children[-1], builder.source.text(name))
    elif node.type == "macro_rule":
        _pass_over(builder, node.child_by_field_name("left"))
        _Reader(builder).read(node.children[-1], "")
    elif node.type == "attribute":
        _read_attribute(builder, node)


def _macro(builder: TableBuilder, name: Node) -> Term:
    spelling = builder.source.text(name)
    return forms.rule(forms.MACRO, spelling, builder.expressions.within(name.start_byte))


def _pass_over(builder: TableBuilder, tree: Node | None) -> None:
    waiting = [tree] if tree else []
    for node in waiting:
        builder.taken.add(node.start_byte)
        waiting += node.named_children


def _read_attribute(builder: TableBuilder, attribute: Node) -> None:
    """Its words are keys and options, but for its own imported name, what it derives, and what follows a `=`."""
    name, text = attribute.children[0], builder.source.text
    if name.type == "identifier" and not any(
        each.is_import for each in builder.expressions.bindings(text(name), name.start_byte)
    ):
        builder.taken.add(name.start_byte)
    waiting = [(tree, text(name)) for tree in attribute.children_by_field_name("arguments")]
    for tree, key in waiting:
        tokens, start = tree.children, None
        if key == "derive":
            _read_derived(builder, tokens)
        for place, token in enumerate(tokens):
            if token.type == "=" and start is None:
                start = place + 1
            elif start is not None and (token.type == "," or place == len(tokens) - 1):
                if _PATH_KEYS.fullmatch(text(tokens[start - 2])):
                    _read_quoted_path(builder, tokens[start])
                _Reader(builder).read_list(tokens[start:place])
                start = None
            elif start is None:
                builder.taken.add(token.start_byte)
                waiting += [(token, text(tokens[place - 1]))] if token.type in _TREES else []


def _read_derived(builder: TableBuilder, tokens: list[Node]) -> None:
    """The macro is mostly named after the trait that it implements."""
    for token in tokens:
        name = builder.source.text(token)
        if name[:1].isupper() and name not in _STANDARD_DERIVES:
            builder.add_use(token, "extends", forms.rule(forms.PERHAPS, name, UNKNOWN))


def _read_quoted_path(builder: TableBuilder, string: Node) -> None:
    if quoted := _QUOTED_PATH.fullmatch(builder.source.text(string)):
        row, column = string.start_point[0], string.start_point[1] + 1
        first, *rest = quoted[1].split("::")
        start = forms.path_start(builder.expressions, first, string.start_byte)
        term = start if rest else builder.expressions.named(first, string.start_byte)
        if first != "Self":
            builder.note(row, column, "use", term)
        for before, name in zip([first, *rest], rest, strict=False):
            term, column = (terms.MEMBER, term, name), column + len(before) + 2
            builder.note(row, column, "use", term)


class _Reader:
    """Reads one macro. Each waiting list of tokens has the struct whose fields it may list."""

    def __init__(self, builder: TableBuilder) -> None:
        self._builder = builder
        self._expressions = builder.expressions
        self._text = builder.source.text
        # Where each name that the tokens bind holds: from there to the end of its brackets.
        self._bound: dict[str, list[range]] = {}
        self._waiting: list[tuple[list[Node], Term | None, str]] = []

    def read(self, tree: Node, macro: str) -> None:
        self.read_list(tree.children, macro)

    def read_list(self, tokens: list[Node], macro: str = "") -> None:
        self._waiting.append((tokens, None, macro))
        while self._waiting:
            inner, struct, name = self._waiting.pop()
            self._read(inner, struct)
            if name:
                self._read_format(inner, name)

    def _read(self, tokens: list[Node], struct: Term | None) -> None:
        """`term` is what the tokens so far mean. Between `<` and `>` of a `::<…>`, it is set aside."""
        kinds = ["", "", *(token.type for token in tokens), "", ""]
        term, binding_until = UNKNOWN, ""
        aside: list[Term] = []
        for place, token in enumerate(tokens):
            earlier, before, kind, after, later = kinds[place : place + 5]
            if kind in _NAMES:
                self._builder.taken.add(token.start_byte)
                is_bound = binding_until or (before == "for" and after == "identifier")
                if is_bound and "::" not in (before, after) and self._text(token)[:1].islower():
                    self._bound.setdefault(self._text(token), []).append(range(token.start_byte, tokens[-1].end_byte))
                elif struct and before in ("{", ",") and after in (":", ",", "}"):
                    self._builder.add_use(token, "use", forms.selected(forms.FIELD, self._text(token), struct))
                else:
                    is_call = (after == "::" and later == "<" and before == ".") or self._opens(tokens, place + 1, "(")
                    term = self._name(token, term, (earlier, before, after), is_call)
            elif kind in _TREES:
                term = self._tree(token, term, (earlier, before), tokens[max(place - 2, 0)])
            elif kind == "?":
                term = forms.rule(forms.UNWRAPPED, "", term)
            elif kind == "integer_literal" and before == ".":
                term = forms.selected(forms.FIELD, self._text(token), term)
            elif kind == "<" and (before == "::" or aside):
                aside.append(term)
                term = UNKNOWN
            elif kind in (">", ">>") and aside:
                term = aside[-min(len(kind), len(aside))]
                del aside[-len(kind) :]
            elif kind == binding_until or kind in (";", ")"):
                term, binding_until = UNKNOWN, ""
            elif kind not in (".", "::", "await"):
                opens_closure = kind == "|" and (before in _BEFORE_CLOSURE or self._text(tokens[place - 1]) == "move")
                term, binding_until = UNKNOWN, "|" if opens_closure else "=" if kind == "let" else binding_until

    def _opens(self, tokens: list[Node], place: int, bracket: str) -> bool:
        start = tokens[place].start_byte if place < len(tokens) and tokens[place].type == "token_tree" else None
        return start is not None and self._builder.source.between(start, start + 1) == bracket

    def _name(self, token: Node, term: Term, around: tuple[str, str, str], is_call: bool) -> Term:
        name, byte, (earlier, before, after) = self._text(token), token.start_byte, around
        if (token.type == "metavariable" or before == "$") and name.lstrip("$") != "crate":
            return UNKNOWN
        if before == ".":
            term = forms.selected(forms.METHOD if is_call else forms.FIELD, name, term)
        elif before == "::":
            is_rooted = earlier not in _NAMES and earlier not in (">", ">>")
            term = (
                forms.rule(forms.ROOTED, name, "")
                if is_rooted
                else forms.path_step(self._expressions, term, name, byte)
            )
        elif after == "!":
            term = _macro(self._builder, token)
        elif after == "::" and not name[:1].isupper():
            term = forms.path_start(self._expressions, name, byte)
        elif any(byte in span for span in self._bound.get(name, ())[-_MOST_BINDINGS:]) or (
            before in _DECLARING and earlier != "*"
        ):
            return UNKNOWN
        else:
            found = self._expressions.bindings(name, byte)
            term = self._expressions.named(name, byte, found)
            if found and not (found[0].defined or found[0].is_import):
                return term
            if not is_call and not name[:1].isupper():
                if after not in (".", ":", "="):
                    self._builder.add_use(token, "use", forms.rule(forms.PERHAPS, terms.last_name(term), term))
                return UNKNOWN
        if name not in forms.PATH_KEYWORDS:
            self._builder.add_use(token, "call" if is_call or after == "!" else "use", term)
        return term

    def _tree(self, tree: Node, term: Term, around: tuple[str, str], macro: Node) -> Term:
        earlier, before = around
        bracket = self._builder.source.between(tree.start_byte, tree.start_byte + 1)
        is_struct = bracket == "{" and before in _NAMES and earlier not in _DECLARING and _is_capitalised(term)
        struct = self._expressions.instance_of(term, tree.start_byte) if is_struct else None
        if bracket == "{" and before == "metavariable":
            struct = UNKNOWN
        is_macro = before == "!" and earlier in _NAMES
        if earlier != "#" and before != "#":
            self._waiting.append((tree.children, struct, self._text(macro) if is_macro else ""))
        else:
            _pass_over(self._builder, tree)
        if struct or term == UNKNOWN:
            return struct or UNKNOWN
        return (
            forms.called(term) if bracket == "(" else forms.rule(forms.INDEXED, "", term) if bracket == "[" else UNKNOWN
        )

    def _read_format(self, tokens: list[Node], macro: str) -> None:
        """The first string that is an argument by itself may capture constants, as in `"{LIMIT}"`."""
        compared = 2 if _COMPARING.fullmatch(macro) else 0
        for before, token in pairwise(tokens):
            compared -= before.type == ","
            if compared <= 0 and token.type.endswith("string_literal") and before.type in ("(", "[", "{", ","):
                self._read_captures(token)
                return

    def _read_captures(self, string: Node) -> None:
        row, column = string.start_point
        for line in self._builder.source.data[string.start_byte : string.end_byte].split(b"\n"):
            for capture in _CAPTURE.finditer(line):
                name = capture[capture.lastindex].decode() if capture.lastindex else ""
                found = self._expressions.bindings(name, string.start_byte)
                if name and (not found or found[0].defined or found[0].is_import):
                    term = self._expressions.named(name, string.start_byte, found)
                    self._builder.note(row, column + capture.start(capture.lastindex or 0), "use", term)
            row, column = row + 1, 0


def _is_capitalised(term: Term) -> bool:
    return terms.last_name(term)[:1].isupper()
