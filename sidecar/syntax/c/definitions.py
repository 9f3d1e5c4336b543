"""The facts of a C or C++ file. A header exports what it declares; any other file, what the linker can see."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from tree_sitter import Node

from sidecar.syntax.c.declarations import SCOPES, Declared, declared_by
from sidecar.syntax.c.lexer import directive_parts, readable, tokenize
from sidecar.syntax.doc_comments import doc_above, main_doc
from sidecar.syntax.facts import Facts, Import, Symbol
from sidecar.syntax.parser import Source, first_line, last_line
from sidecar.syntax.paths import extension_of
from sidecar.syntax.symbols import attach_methods, distinct, distinct_imports
from sidecar.syntax.units import MAX_NESTING

# The kind of an include in angle brackets.
ANGLED = "angled"

_TARGET = re.compile(r'"([^"\n]+)"|<([^>\n]+)>')
_ONLY_CPP = re.compile(r"\b(?:template <|namespace (?:\w+ )?\{|class \w+ [:{]|using \w)| :: ")
_GUARD = re.compile(r"#\s*if(?:ndef|\s*!\s*defined)[\s(]*(\w+)[^#]{0,200}#\s*define\s+\1\b(?:[ \t]+1)?[ \t]*\r?\n")


@dataclass(frozen=True, slots=True)
class _Found:
    declared: Declared
    symbol: Symbol
    namespace: str


def extract(source: Source, name: str) -> Facts:
    extension = extension_of(name)
    guards = set(_GUARD.findall(source.written)[:1])
    found = [each for each in _scope(source, source.root, (), extension) if each.symbol.name not in guards]
    symbols = _joined(found, _is_header(extension))
    return Facts(
        language="cpp" if extension == ".h" and _is_cpp(source) else "",
        doc=main_doc(source, symbols, name).removeprefix(name).lstrip(" -:"),
        package=next((each.namespace for each in found if each.namespace), ""),
        symbols=symbols,
        imports=distinct_imports(_includes(source.written)),
    )


def _is_header(extension: str) -> bool:
    return extension.startswith(".h")


def _is_cpp(source: Source) -> bool:
    code = " ".join(token.text for token in tokenize(source.text(source.root)) if token.kind in ("word", "mark"))
    return bool(_ONLY_CPP.search(code))


def _includes(text: str) -> Iterator[Import]:
    for token in readable([token for token in tokenize(text) if token.kind == "directive"], keep_all=True):
        keyword, rest = directive_parts(token)
        if keyword in ("include", "import") and (target := _TARGET.match(rest)):
            yield Import(target[1] or target[2], kind="" if target[1] else ANGLED)


def _scope(source: Source, body: Node, names: tuple[str | None, ...], extension: str) -> Iterator[_Found]:
    """`names` has an entry for each enclosing block: empty for a namespace without a name, None for any other."""
    siblings = body.named_children
    for index, node in enumerate(siblings):
        if node.type in (*SCOPES, "ERROR") and len(names) < MAX_NESTING:
            inner = node.child_by_field_name("body")
            name = source.field(node, "name") if node.type == "namespace_definition" else None
            yield from _scope(
                source, inner if inner and inner.type == "declaration_list" else node, (*names, name), extension
            )
            continue
        for declared in declared_by(source, node):
            is_shared = _is_header(extension) or _is_linked(source, node, declared, extension)
            is_flag = declared.kind == "macro" and not source.field(node, "value")
            is_open = is_shared and "" not in names and declared.kind != "block" and not is_flag
            symbol = _symbol(source, siblings, index, declared, 0)
            yield _Found(declared, replace(symbol, exported=is_open), "::".join(filter(None, names)))


def _is_linked(source: Source, node: Node, declared: Declared, extension: str) -> bool:
    """In C++, a constant is the file's own unless it is `extern`."""
    if declared.is_static:
        return False
    if declared.kind == "constant":
        return extension == ".c" or source.data.startswith(b"extern", node.start_byte)
    return declared.kind in ("function", "variable")


def _symbol(source: Source, siblings: Sequence[Node], index: int, declared: Declared, depth: int) -> Symbol:
    node = siblings[index]
    members = distinct(_members(source, declared, depth)) if depth < 2 else ()
    doc = doc_above(source, siblings, index)
    return Symbol(declared.name, declared.kind, first_line(node), last_line(node), doc, members=members)


def _members(source: Source, record: Declared, depth: int) -> Iterator[Symbol]:
    siblings = record.body.named_children if record.body else []
    is_public = record.kind != "class"
    for index, node in enumerate(siblings):
        if node.type == "access_specifier":
            is_public = source.text(node) == "public"
        for declared in declared_by(source, node):
            if declared.kind not in ("variable", "constant", "macro", "block"):
                symbol = _symbol(source, siblings, index, declared, depth + 1)
                yield replace(_as_member(symbol, record.name), exported=is_public)


def _as_member(symbol: Symbol, owner: str) -> Symbol:
    if symbol.kind != "function":
        return symbol
    return replace(symbol, kind={owner: "constructor", f"~{owner}": "destructor"}.get(symbol.name, "method"))


def _joined(found: Sequence[_Found], is_header: bool) -> tuple[Symbol, ...]:
    """A name that is declared and then defined has the lines of its definition and the access of its declaration."""
    announced = {("", each.symbol.name): each for each in reversed(found) if not each.declared.is_definition}
    defined = {(each.declared.owner, each.symbol.name) for each in found if each.declared.is_definition}
    bodies = {each.symbol.name for each in found if each.declared.body}
    symbols: list[Symbol] = []
    methods: list[tuple[str, Symbol]] = []
    for each in found:
        symbol, owner = each.symbol, each.declared.owner
        if owner:
            methods.append((owner, _as_member(symbol, owner)))
        elif not each.declared.is_definition:
            symbols += [symbol] if is_header and ("", symbol.name) not in defined else []
        elif earlier := announced.get(("", symbol.name)):
            is_open = symbol.exported and earlier.symbol.exported
            symbols.append(replace(symbol, doc=symbol.doc or earlier.symbol.doc, exported=is_open))
        elif symbol.kind != "type" or symbol.name not in bodies:
            symbols.append(symbol)

    outside = {(owner, method.name): method for owner, method in reversed(methods)}
    symbols = [_with_bodies(symbol, outside) for symbol in symbols]
    listed = {(symbol.name, member.name) for symbol in symbols for member in symbol.members}
    return attach_methods(symbols, [(owner, method) for owner, method in methods if (owner, method.name) not in listed])


def _with_bodies(record: Symbol, outside: dict[tuple[str, str], Symbol]) -> Symbol:
    pairs = ((member, outside.get((record.name, member.name), member)) for member in record.members)
    members = (replace(body, doc=member.doc or body.doc, exported=member.exported) for member, body in pairs)
    return replace(record, members=tuple(members))
