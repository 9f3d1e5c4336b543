"""The facts of a Rust file. Items of inline modules are their module's members."""

import re
from collections.abc import Iterator
from dataclasses import replace

from tree_sitter import Node

from sidecar.syntax.doc_comments import FILE_LIMIT, comment_summary, file_doc
from sidecar.syntax.facts import Facts, Import, Symbol
from sidecar.syntax.parser import Source, child_of_type, first_line, is_comment, last_line
from sidecar.syntax.rust.imports import Path, read_imports, use_leaves
from sidecar.syntax.symbols import REEXPORT, attach_methods, distinct_imports
from sidecar.syntax.units import MAX_NESTING

_KINDS = {
    "function_item": "function",
    "function_signature_item": "function",
    "struct_item": "struct",
    "enum_item": "enum",
    "union_item": "union",
    "trait_item": "trait",
    "type_item": "type",
    "const_item": "constant",
    "static_item": "variable",
    "mod_item": "module",
    "macro_definition": "macro",
}
_PATH_ATTRIBUTE = re.compile(r'\bpath\s*=\s*"([^"]+)"')

_MAX_LAYERS = 3
_ITEM = re.compile(rb"^[ \t]*(?:pub|mod|use|fn|impl|struct|enum|trait|type|const|static|macro_rules)\b", re.MULTILINE)
_NOT_LINE_END = re.compile(rb"[^\n]")


def extract(source: Source, name: str) -> Facts:
    source = _unwrap_macros(source)
    items = _Items(source)
    symbols = items.read(source.root, ())
    inner_doc = (node for node in source.root.children if is_comment(node) and node.child_by_field_name("inner"))
    return Facts(
        doc=comment_summary(source, inner_doc, FILE_LIMIT) or _header(source, symbols),
        symbols=symbols,
        imports=distinct_imports(read_imports(source, items.inline_modules)),
        modules=tuple(dict.fromkeys(items.file_modules)),
    )


def type_name(source: Source, node: Node | None) -> str:
    """A type's own name, without references, arguments or path."""
    while node is not None and (inner := node.child_by_field_name("type") or node.child_by_field_name("trait")):
        node = inner
    name = node and node.child_by_field_name("name")
    return "".join(source.text(name or node).split())[:80]


def _header(source: Source, symbols: tuple[Symbol, ...]) -> str:
    doc = file_doc(source, symbols[0].start if symbols else 0)
    return "" if symbols and symbols[0].doc and doc.startswith(symbols[0].doc.rstrip("…")) else doc


class _Items:
    """Reads the items of a file, and notes the modules that it meets."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self.inline_modules: list[tuple[Path, Node]] = []
        self.file_modules: list[Import] = []

    def read(self, block: Node, scope: Path) -> tuple[Symbol, ...]:
        symbols: list[Symbol] = []
        methods: list[tuple[str, Symbol]] = []
        for node, prefix in _with_prefixes(block):
            body = node.child_by_field_name("body")
            if node.type == "impl_item":
                owner = type_name(self._source, node.child_by_field_name("type"))
                is_trait = node.child_by_field_name("trait") is not None
                methods += [(owner, method) for method in self._functions(body, "method", is_trait)]
            elif node.type == "foreign_mod_item":
                symbols += self._functions(body, "function", is_open=False)
            elif node.type == "use_declaration" and self._is_public(node):
                symbols += self._reexports(node)
            elif node.type == "mod_item":
                symbols.append(self._module(node, prefix, scope))
            elif node.type in _KINDS:
                members = self._functions(body, "method", is_open=True) if node.type == "trait_item" else ()
                symbols.append(replace(self._symbol(node, prefix), members=tuple(members)))
        return attach_methods((symbol for symbol in symbols if symbol.name != "_"), methods)

    def _symbol(self, node: Node, prefix: list[Node]) -> Symbol:
        attributes = [other for other in prefix if not is_comment(other)]
        comments = [other for other in prefix if is_comment(other) and other.child_by_field_name("outer")]
        return Symbol(
            name=self._source.field(node, "name"),
            kind=_KINDS[node.type],
            start=first_line([*attributes, node][0]),
            end=last_line(node),
            doc=comment_summary(self._source, comments) if comments else "",
            exported=self._is_public(node) or any("macro_export" in self._source.text(a) for a in attributes),
        )

    def _is_public(self, node: Node) -> bool:
        """Any `pub` lets another file use the item."""
        return self._source.text(child_of_type(node, "visibility_modifier")) not in ("", "pub(self)")

    def _functions(self, body: Node | None, kind: str, is_open: bool) -> Iterator[Symbol]:
        for node, prefix in _with_prefixes(body):
            if _KINDS.get(node.type) == "function":
                symbol = self._symbol(node, prefix)
                yield replace(symbol, kind=kind, exported=is_open or symbol.exported)

    def _reexports(self, node: Node) -> Iterator[Symbol]:
        for path, name in use_leaves(self._source, node):
            yield Symbol("::".join(path) if name == "*" else name, REEXPORT, first_line(node), last_line(node))

    def _module(self, node: Node, prefix: list[Node], scope: Path) -> Symbol:
        symbol = self._symbol(node, prefix)
        path = (*scope, symbol.name.removeprefix("r#"))
        body = node.child_by_field_name("body")
        if body is None:
            attributes = " ".join(self._source.text(other) for other in prefix if not is_comment(other))
            self.file_modules.append(Import("::".join(path), tuple(_PATH_ATTRIBUTE.findall(attributes))))
        elif len(scope) < MAX_NESTING:
            self.inline_modules.append((path, body))
            return replace(symbol, members=self.read(body, path))
        return symbol


def _with_prefixes(block: Node | None) -> Iterator[tuple[Node, list[Node]]]:
    """Each item with the attributes and comments before it."""
    prefix: list[Node] = []
    for node in block.named_children if block else ():
        if node.type == "attribute_item" or is_comment(node):
            prefix.append(node)
        else:
            yield node, prefix
            prefix = []


def _unwrap_macros(source: Source) -> Source:
    """Blanks out macros such as `cfg_if!` that merely wrap items, which the grammar sees as tokens. No item moves."""
    for _ in range(_MAX_LAYERS):
        data = bytearray(source.data)
        for macro in source.root.named_children:
            bodies = list(_item_bodies(source, macro)) if macro.type == "macro_invocation" else []
            if bodies:
                start, end = macro.byte_range
                data[start:end] = _NOT_LINE_END.sub(b" ", source.data[start:end])
            for start, end in bodies:
                data[start:end] = source.data[start:end]
        if data == source.data:
            break
        source = source.grammar.parse(data.decode(errors="replace"))
    return source


def _item_bodies(source: Source, macro: Node) -> Iterator[tuple[int, int]]:
    arguments = macro.children[-1]
    is_conditional = source.field(macro, "macro").endswith("cfg_if")
    for tree in arguments.named_children if is_conditional else [arguments]:
        start, end = tree.start_byte + 1, tree.end_byte - 1
        may_hold_items = source.data.startswith(b"{", tree.start_byte) and _ITEM.search(source.data[start:end])
        if may_hold_items and source.grammar.parse(source.between(start, end)).error_line() is None:
            yield start, end
