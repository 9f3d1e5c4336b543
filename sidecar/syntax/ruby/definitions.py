"""The facts of a Ruby file. A class in a module stands at top level; a module that only holds it is its package."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from tree_sitter import Node

from sidecar.syntax.doc_comments import doc_above, main_doc
from sidecar.syntax.facts import Facts, Import, Symbol, distinct, distinct_imports
from sidecar.syntax.parser import Source, code_children, first_line, is_comment, last_line
from sidecar.syntax.signature import signature_of
from sidecar.syntax.units import MAX_NESTING

_TRANSPARENT = ("if", "unless", "elsif", "else", "then", "begin", "rescue", "singleton_class", "ERROR")
_ACCESS = ("public", "protected", "private", "private_class_method", "private_constant")
_DEFINERS = {
    **dict.fromkeys(("attr_reader", "attr_writer", "attr_accessor"), "attribute"),
    **dict.fromkeys(("alias_method", "define_method", "scope"), "method"),
    "task": "task",
}
_CONCERNS = ("class_methods", "included", "namespace")

CONTAINERS = ("class", "module")

# The kind of an import whose path starts at the file's own folder.
RELATIVE = "relative"

_LOADERS = ("require", "require_relative", "require_dependency", "load", "autoload")
_CONSTANT = re.compile(r"(?:::)?[A-Z]\w*(?:::[A-Z]\w*)*")
_PLAIN = re.compile(r"""["']([^"'#]+)["']""")
_FROM_FILE = re.compile(r"""File\.expand_path\(\s*["']([^"'#]+)["'],\s*__FILE__\s*\)""")
_FROM_FOLDER = re.compile(r"__dir__|File\.dirname\(__FILE__\)")
_FOLDER_PATH = re.compile(r"""(?:File\.(?:expand_path|join)|[\s(),+]|["'][^"'#]*["'])+""")

# A file that reopens one of Ruby's own classes does not define it.
CORE_CLASS = re.compile(
    "Array|Class|Comparable|Date|DateTime|Dir|Enumerable|Exception|File|Float|Hash|IO|Integer|Kernel|Module|NilClass"
    "|Numeric|Object|Pathname|Proc|Range|Regexp|Set|String|Struct|Symbol|Thread|Time|URI"
)


def extract(source: Source, name: str) -> Facts:
    found = list(_hoisted(_definitions(source, source.root, 0), ""))
    symbols = distinct(replace(symbol, name=symbol.name.rpartition("::")[2]) for _, symbol in found)
    imports, uses = _mentions(source)
    declares = [nested_name(outer, symbol.name) for outer, symbol in found if symbol.kind in (*CONTAINERS, "constant")]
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
        yield from _hoisted(lifted, nested_name(outer, symbol.name))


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
            inner = [symbol for each in arguments_of(node) for symbol in _defined(source, each, depth)]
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
        kind = "wrapper" if is_wrapper(node) else node.type
        yield Symbol(name, kind, start, end, members=members, signature=_signature(source, node))
    elif node.type in ("method", "singleton_method", "alias"):
        kind = "constructor" if name == "initialize" else "method"
        yield Symbol(name.lstrip(":"), kind, start, end, signature=_signature(source, node))
    elif node.type == "assignment" and (left := node.child_by_field_name("left")) and left.type == "constant":
        value = node.child_by_field_name("right")
        block = value and value.child_by_field_name("block")
        members = tuple(_definitions(source, block, depth + 1)) if block else ()
        kind = "class" if members else "constant"
        yield Symbol(source.text(left), kind, start, end, members=members, signature=signature_of(source, node, block))
    elif definer := _DEFINERS.get(_command(source, node)):
        names = _literal_names(source, node)
        yield from (Symbol(each, definer, start, end) for each in (names if definer == "attribute" else names[:1]))


def _signature(source: Source, node: Node) -> str:
    """An empty definition has no body before its `end`."""
    last = node.children[-1]
    return signature_of(source, node, node.child_by_field_name("body") or (last if last.type == "end" else None))


def _command(source: Source, node: Node) -> str:
    """The name of a call that has no receiver."""
    return source.field(node, "method") if node.type == "call" and not node.child_by_field_name("receiver") else ""


def _literal_names(source: Source, call: Node) -> list[str]:
    keys = (each.child_by_field_name("key") or each for each in arguments_of(call))
    return [source.text(key).lstrip(":") for key in keys if key.type in ("simple_symbol", "hash_key_symbol")]


def nested_name(outer: str, name: str) -> str:
    """The full name of a constant that is defined inside `outer`."""
    return name[2:] if name.startswith("::") else f"{outer}::{name}" if outer else name


def arguments_of(call: Node) -> list[Node]:
    return code_children(call.child_by_field_name("arguments"))


def _mentions(source: Source) -> tuple[list[Import], set[str]]:
    """The imports, and each constant as `Outer::Class>Name`, after the class in which it is named."""
    imports: list[Import] = []
    uses: set[str] = set()
    stack = [(source.root, "")]
    while stack:
        node, outer = stack.pop()
        if node.type in ("constant", "scope_resolution") and _CONSTANT.fullmatch(name := source.text(node)):
            uses.add(f">{name[2:]}" if name.startswith("::") else f"{outer}>{name}")
        elif node.type in CONTAINERS:
            inner = nested_name(outer, source.field(node, "name"))
            parts = (("body", inner), ("superclass", outer))
            stack += [(child, scope) for field, scope in parts if (child := node.child_by_field_name(field))]
        else:
            if node.type == "call" and (loader := source.field(node, "method")) in _LOADERS:
                given = [source.text(argument) for argument in arguments_of(node)]
                if loader == "autoload" and len(given) == 1:
                    uses.add(f"{outer}>{given[0].lstrip(':')}")
                elif given and source.field(node, "receiver") in ("", "Kernel"):
                    imports.append(_import(loader, given[-1]))
            stack += [(child, outer) for child in reversed(node.named_children)]
    return imports, uses


def _import(loader: str, argument: str) -> Import:
    """An import of nothing where the path is computed from more than the file's own place."""
    if plain := _PLAIN.fullmatch(argument):
        return Import(plain[1], kind=RELATIVE if loader == "require_relative" else "")
    if from_file := _FROM_FILE.fullmatch(argument):
        return Import(posixpath.normpath(from_file[1]).removeprefix("../"), kind=RELATIVE)
    rest, count = _FROM_FOLDER.subn("", argument)
    rest = rest.replace("#{}", "")
    if count and _FOLDER_PATH.fullmatch(rest):
        return Import("/".join(part.strip("/") for part in _PLAIN.findall(rest)), kind=RELATIVE)
    return Import("")
