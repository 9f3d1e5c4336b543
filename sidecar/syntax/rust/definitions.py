"""The items that a Rust file defines, and the paths that it names."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import replace

from tree_sitter import Node

from sidecar.syntax.doc_comments import FILE_LIMIT, comment_summary, file_doc
from sidecar.syntax.facts import REEXPORT, Facts, Import, Reexport, Symbol, attach_methods, distinct_imports
from sidecar.syntax.parser import Source, child_of_type, code_children, first_line, is_comment, last_line
from sidecar.syntax.signature import signature_of
from sidecar.syntax.units import MAX_NESTING

Path = tuple[str, ...]

# The kind of a path that stands in code and not in a `use`.
IN_CODE = "code"

_DECLARATION = re.compile(rb"use\b|extern(?=\s+crate\b)")
_PATH = re.compile(rb"(?<![\w:$])([a-z_]\w*+)(?:::[a-z_]\w*+)*(?:::\w+)")
_STANDARD = re.compile(r"std|core|alloc|clippy|rustfmt|str|char|bool|[iuf]\d+|[iu]size")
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
_BRACED_MACRO = re.compile(rb"!\s*\{")
_ITEM = re.compile(
    rb"^[ \t]*(?:pub|mod|use|fn|async|unsafe|impl|struct|enum|trait|type|const|static|macro_rules)\b", re.MULTILINE
)
_NOT_LINE_END = re.compile(rb"[^\n]")


def use_leaves(source: Source, declaration: Node) -> Iterator[tuple[Path, str]]:
    """Each path in a `use` tree, with the name that it binds."""
    stack: list[tuple[Path, Node | None]] = [((), declaration.child_by_field_name("argument"))]
    while stack:
        prefix, node = stack.pop()
        if node is None:
            continue
        if node.type == "use_list":
            stack += [(prefix, inner) for inner in reversed(code_children(node))]
        elif node.type == "scoped_use_list":
            stack.append((prefix + _segments(source.field(node, "path")), node.child_by_field_name("list")))
        else:
            is_renamed = node.type == "use_as_clause"
            path = prefix + _segments(source.field(node, "path") if is_renamed else source.text(node))
            if len(path) > 1 and path[-1] == "self":
                path = path[:-1]
            if path:
                yield path, source.field(node, "alias") or path[-1]


def read_imports(source: Source, inline_modules: Sequence[tuple[Path, Node]]) -> Iterator[Import]:
    """`inline_modules` lists each `mod name { … }` before those inside it."""
    declarations: list[Node] = []
    bound: dict[str, Path] = {}
    for node in source.nodes_at(_DECLARATION):
        if node.type == "extern_crate_declaration":
            yield Import(source.field(node, "name"))
        elif node.type == "use_declaration":
            declarations.append(node)
            for path, name in use_leaves(source, node):
                bound[name] = _from_file(path, node, inline_modules)
                yield _import(bound[name], "")

    ends = [node.end_byte for node in declarations]
    for match in source.matches(_PATH):
        following = bisect_left(ends, match.end())
        if following < len(ends) and declarations[following].start_byte <= match.start():
            continue
        head = source.root.descendant_for_byte_range(*match.span(1))
        if head is not None and head.type in ("identifier", "crate", "self", "super"):
            path = _segments(match[0].decode())
            path = bound[path[0]] + path[1:] if path[0] in bound else _from_file(path, head, inline_modules)
            if not _STANDARD.fullmatch(path[0]):
                yield _import(path, IN_CODE)


def _segments(text: str) -> Path:
    return tuple(part.removeprefix("r#") for part in "".join(text.split()).split("::") if part)


def _from_file(path: Path, node: Node, inline_modules: Sequence[tuple[Path, Node]]) -> Path:
    """Inside an inline module, `self` and `super` count from that module."""
    if path[0] not in ("self", "super"):
        return path
    around = (name for name, body in reversed(inline_modules) if body.start_byte <= node.start_byte < body.end_byte)
    scope = next(around, ())
    if path[0] == "self":
        path = path[1:]
    while scope and path[:1] == ("super",):
        scope, path = scope[:-1], path[1:]
    return path if path[:1] == ("super",) else ("self", *scope, *path)


def _import(path: Path, kind: str) -> Import:
    return Import("::".join(path[:-1]), path[-1:], kind) if len(path) > 1 else Import(path[0], (), kind)


def extract(source: Source, name: str) -> Facts:
    source = unwrap_macros(source)
    items = _Items(source)
    symbols = items.read(source.root, ())
    inner_doc = (node for node in source.root.children if is_comment(node) and node.child_by_field_name("inner"))
    return Facts(
        doc=comment_summary(source, inner_doc, FILE_LIMIT) or _header(source, symbols),
        symbols=symbols,
        imports=distinct_imports(read_imports(source, items.inline_modules)),
        modules=tuple(dict.fromkeys(items.file_modules)),
        reexports=tuple(dict.fromkeys(items.reexports)),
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
        self.reexports: list[Reexport] = []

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
                symbols += self._reexports(node, scope)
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
            signature=signature_of(self._source, node, child_of_type(node, "{", "(", "[")),
        )

    def _is_public(self, node: Node) -> bool:
        """Any `pub` lets another file use the item."""
        return self._source.text(child_of_type(node, "visibility_modifier")) not in ("", "pub(self)")

    def _functions(self, body: Node | None, kind: str, is_open: bool) -> Iterator[Symbol]:
        for node, prefix in _with_prefixes(body):
            if _KINDS.get(node.type) == "function":
                symbol = self._symbol(node, prefix)
                yield replace(symbol, kind=kind, exported=is_open or symbol.exported)

    def _reexports(self, node: Node, scope: Path) -> Iterator[Symbol]:
        for path, name in use_leaves(self._source, node):
            if not scope:
                self.reexports.append(Reexport(name, _import(path, "")))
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


def unwrap_macros(source: Source) -> Source:
    """Empties macros such as `cfg_if!` that merely wrap items, which the grammar sees as tokens. No item moves."""
    for _ in range(_MAX_LAYERS):
        data = bytearray(source.data)
        for macro in _macros_among_items(source):
            bodies = list(_item_bodies(source, macro))
            if bodies:
                start, end = macro.byte_range
                data[start:end] = _NOT_LINE_END.sub(b" ", source.data[start:end])
                if (head := source.data[start : macro.children[-1].start_byte + 1]).endswith(b"! {"):
                    data[start : start + len(head)] = head[:-2] + b"{}"
            for start, end in bodies:
                data[start:end] = source.data[start:end]
        if data == source.data:
            break
        source = source.grammar.parse(data.decode(errors="replace"))
    return source


def _macros_among_items(source: Source) -> Iterator[Node]:
    waiting = source.root.named_children[:] if _BRACED_MACRO.search(source.data) else []
    for node in waiting:
        if node.type == "macro_invocation":
            yield node
        elif node.type in ("mod_item", "impl_item", "trait_item"):
            waiting += code_children(node.child_by_field_name("body"))


def _item_bodies(source: Source, macro: Node) -> Iterator[tuple[int, int]]:
    arguments = macro.children[-1]
    is_conditional = source.field(macro, "macro").endswith("cfg_if")
    for tree in arguments.named_children if is_conditional else [arguments]:
        start, end = tree.start_byte + 1, tree.end_byte - 1
        may_hold_items = source.data.startswith(b"{", tree.start_byte) and _ITEM.search(source.data[start:end])
        if may_hold_items and source.grammar.parse(source.between(start, end)).error_line() is None:
            yield start, end
