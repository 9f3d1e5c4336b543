"""The facts of a Ruby file. A class in a module stands at top level; a module that only holds it is its package."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from tree_sitter import Node

from sidecar.syntax.doc_comments import doc_above, main_doc
from sidecar.syntax.facts import Facts, Symbol
from sidecar.syntax.parser import Source, code_children, first_line, is_comment, last_line
from sidecar.syntax.ruby.imports import CONTAINERS, arguments, mentions, nested
from sidecar.syntax.symbols import distinct, distinct_imports
from sidecar.syntax.units import MAX_NESTING

_TRANSPARENT = ("if", "unless", "elsif", "else", "then", "begin", "rescue", "singleton_class", "ERROR")
_ACCESS = ("public", "protected", "private", "private_class_method", "private_constant")
_DEFINERS = {
    **dict.fromkeys(("attr_reader", "attr_writer", "attr_accessor"), "attribute"),
    **dict.fromkeys(("alias_method", "define_method", "scope"), "method"),
    "task": "task",
}
_CONCERNS = ("class_methods", "included", "namespace")


def extract(source: Source, name: str) -> Facts:
    found = list(_hoisted(_definitions(source, source.root, 0), ""))
    symbols = distinct(replace(symbol, name=symbol.name.rpartition("::")[2]) for _, symbol in found)
    imports, uses = mentions(source)
    declares = [nested(outer, symbol.name) for outer, symbol in found if symbol.kind in (*CONTAINERS, "constant")]
    return Facts(
        doc=main_doc(source, symbols, name),
        package=declares[0].rpartition("::")[0] if declares else "",
        symbols=symbols,
        imports=distinct_imports(imports),
        uses=tuple(sorted(uses)),
        declares=tuple(dict.fromkeys(declares)),
    )


def is_wrapper(node: Node) -> bool:
    """Whether a class or module is opened only to hold others."""
    inner = code_children(node.child_by_field_name("body"))
    return (
        bool(inner) and all(child.type in CONTAINERS for child in inner) and not node.child_by_field_name("superclass")
    )


def _hoisted(symbols: Sequence[Symbol], outer: str) -> Iterator[tuple[str, Symbol]]:
    """The top-level symbols, each with the namespace that it stands in."""
    for symbol in symbols:
        is_namespace = symbol.kind in ("module", "wrapper")
        lifted = [member for member in symbol.members if is_namespace and member.kind in (*CONTAINERS, "wrapper")]
        if symbol.kind != "wrapper":
            kept = (member for member in symbol.members if member not in lifted)
            kind = "function" if symbol.kind == "method" else symbol.kind
            yield outer, replace(symbol, kind=kind, members=distinct(map(_settled, kept)))
        yield from _hoisted(lifted, nested(outer, symbol.name))


def _settled(symbol: Symbol) -> Symbol:
    kind = "class" if symbol.kind == "wrapper" else symbol.kind
    return replace(symbol, kind=kind, members=distinct(map(_settled, symbol.members)))


def _statements(node: Node) -> list[Node]:
    """What a class or a block holds. The grammar leaves the comments on its first statement outside the body."""
    body = node.child_by_field_name("body")
    if body is None:
        return [] if node.type in CONTAINERS else node.named_children
    return [
        *(child for child in node.children if is_comment(child) and child.end_byte <= body.start_byte),
        *body.children,
    ]


def _definitions(source: Source, parent: Node, depth: int) -> list[Symbol]:
    siblings = _statements(parent) if depth < 2 * MAX_NESTING else []
    symbols: list[Symbol] = []
    marked: dict[str, bool] = {}
    is_open = True
    for index, node in enumerate(siblings):
        word = source.text(node) if node.type == "identifier" else _command(source, node)
        if word in _ACCESS and node.type == "identifier":
            is_open = word == "public"
        elif word in _ACCESS:
            inner = [symbol for each in arguments(node) for symbol in _defined(source, each, depth)]
            names = [*(symbol.name for symbol in inner), *_literal_names(source, node)]
            marked |= dict.fromkeys(names, word == "public")
            symbols += [replace(symbol, doc=doc_above(source, siblings, index)) for symbol in inner]
        elif held := _held(node, word):
            symbols += [
                replace(each, exported=each.exported and is_open) for each in _definitions(source, held, depth + 1)
            ]
        else:
            for symbol in _defined(source, node, depth):
                is_hidden = not is_open and node.type in ("method", "call", "alias")
                symbols.append(replace(symbol, doc=doc_above(source, siblings, index), exported=not is_hidden))
    return [replace(symbol, exported=marked.get(symbol.name, symbol.exported)) for symbol in symbols]


def _held(node: Node, word: str) -> Node | None:
    """The node whose definitions count as those of the class around it."""
    if word in _CONCERNS:
        return node.child_by_field_name("block")
    return node if node.type in _TRANSPARENT and node.is_named else None


def _defined(source: Source, node: Node, depth: int) -> Iterator[Symbol]:
    start, end = first_line(node), last_line(node)
    name = source.field(node, "name")
    if node.type in CONTAINERS and node.is_named:
        members = tuple(_definitions(source, node, depth + 1))
        yield Symbol(name, "wrapper" if is_wrapper(node) else node.type, start, end, members=members)
    elif node.type in ("method", "singleton_method", "alias"):
        kind = "constructor" if name == "initialize" else "method"
        yield Symbol(name.lstrip(":"), kind, start, end)
    elif node.type == "assignment" and (left := node.child_by_field_name("left")) and left.type == "constant":
        value = node.child_by_field_name("right")
        block = value and value.child_by_field_name("block")
        members = tuple(_definitions(source, block, depth + 1)) if block else ()
        yield Symbol(source.text(left), "class" if members else "constant", start, end, members=members)
    elif definer := _DEFINERS.get(_command(source, node)):
        names = _literal_names(source, node)
        yield from (Symbol(each, definer, start, end) for each in (names if definer == "attribute" else names[:1]))


def _command(source: Source, node: Node) -> str:
    """The name of a call that has no receiver."""
    return source.field(node, "method") if node.type == "call" and not node.child_by_field_name("receiver") else ""


def _literal_names(source: Source, call: Node) -> list[str]:
    keys = (each.child_by_field_name("key") or each for each in arguments(call))
    return [source.text(key).lstrip(":") for key in keys if key.type in ("simple_symbol", "hash_key_symbol")]
