"""The facts of a C or C++ file. A header exports what it declares; any other file, what the linker can see."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from tree_sitter import Node

from sidecar.syntax.c.outline import MACRO, directive_parts, readable, tokenize
from sidecar.syntax.doc_comments import doc_above, main_doc
from sidecar.syntax.facts import Facts, Import, Symbol, attach_methods, distinct, distinct_imports
from sidecar.syntax.parser import Source, child_of_type, code_children, first_line, last_line
from sidecar.syntax.resolver import extension_of
from sidecar.syntax.signature import signature_of
from sidecar.syntax.units import MAX_NESTING

RECORDS = {
    "class_specifier": "class",
    "struct_specifier": "struct",
    "union_specifier": "union",
    "enum_specifier": "enum",
}
SCOPES = ("namespace_definition", "linkage_specification")

_NAMED = {"alias_declaration": "type", "concept_definition": "concept", "preproc_def": "macro"}
_DECLARATIONS = ("function_definition", "declaration", "field_declaration", "type_definition")
NAMES = ("identifier", "field_identifier", "type_identifier", "primitive_type", "destructor_name", "operator_name")

# The kind of an include in angle brackets.
ANGLED = "angled"

_TARGET = re.compile(r'"([^"\n]+)"|<([^>\n]+)>')
_ONLY_CPP = re.compile(r"\b(?:template <|namespace (?:\w+ )?\{|class \w+ [:{]|using \w)| :: ")
_GUARD = re.compile(r"#\s*if(?:ndef|\s*!\s*defined)[\s(]*(\w+)[^#]{0,200}#\s*define\s+\1\b(?:[ \t]+1)?[ \t]*\r?\n")


@dataclass(frozen=True, slots=True)
class Declared:
    """`owner` is the class before the name in `Cart::add`. `body` holds a type's members."""

    name: str
    kind: str
    owner: str = ""
    body: Node | None = None
    is_definition: bool = True
    is_static: bool = False


def declared_by(source: Source, node: Node) -> Iterator[Declared]:
    """What a declaration declares, whatever pointers, templates and scopes are wrapped around the name."""
    while node.type == "template_declaration" and code_children(node):
        node = code_children(node)[-1]
    if node.type in _NAMED:
        yield Declared(source.field(node, "name"), _NAMED[node.type])
    elif node.type in RECORDS:
        yield from _record(source, node)
    elif node.type in _DECLARATIONS:
        yield from _declaration(source, node)


def _record(source: Source, node: Node, alias: str = "") -> Iterator[Declared]:
    body = node.child_by_field_name("body")
    name = alias or declarator_parts(source, node.child_by_field_name("name"))[1]
    if body and name:
        yield Declared(name, RECORDS[node.type], body=None if node.type == "enum_specifier" else body)


def _declaration(source: Source, node: Node) -> Iterator[Declared]:
    # `REGISTER(cart);` would declare `cart`.
    declarators = [
        each for each in node.children_by_field_name("declarator") if each.type != "parenthesized_declarator"
    ]
    names = [declarator_parts(source, declarator) for declarator in declarators]
    base = node.child_by_field_name("type")
    is_typedef = node.type == "type_definition"
    if base and base.type in RECORDS and base.child_by_field_name("body"):
        # `typedef struct cart_s {…} cart_t` is known by its second name.
        is_renamed = is_typedef and bool(names) and declarators[0].type in NAMES
        yield from _record(source, base, names.pop(0)[1] if is_renamed else "")

    words = {source.text(child) for child in node.children if child.type.endswith(("_specifier", "_qualifier"))}
    is_static = "static" in words
    is_body = node.type == "function_definition"
    for owner, name, is_function in names:
        if is_typedef:
            yield Declared(name, "type")
        elif is_function and not owner and is_macro_call(source, node, name):
            if is_body:
                yield Declared(" ".join(source.text(declarators[0]).split()), "block", is_static=True)
        elif is_function:
            yield Declared(name, "function", owner, None, is_body, is_static)
        elif not is_body and not owner:
            is_constant = "constexpr" in words or (
                "const" in words and (name.isupper() or "*" not in source.text(node))
            )
            is_definition = "extern" not in words or declarators[0].type == "init_declarator"
            yield Declared(name, "constant" if is_constant else "variable", "", None, is_definition, is_static)


def is_macro_call(source: Source, node: Node, name: str) -> bool:
    """As in `TEST(Cart, Adds) {}`. The constructor of a class such as `URL` has no underscore and stands in a class."""
    if source.field(node, "type") or not MACRO.fullmatch(name):
        return False
    return "_" in name or node.parent is None or node.parent.type != "field_declaration_list"


def declarator_parts(source: Source, node: Node | None) -> tuple[str, str, bool]:
    """The owner, the name, and whether it is a function's. A pointer to a function is not one."""
    owner = ""
    is_function = False
    while node is not None and node.type not in NAMES:
        if node.type == "operator_cast":
            return owner, " ".join(source.text(node).partition("(")[0].split()), True
        if node.type == "qualified_identifier":
            owner = source.field(node, "scope").partition("<")[0].strip()
        elif node.type in ("function_declarator", "pointer_declarator", "reference_declarator"):
            is_function = node.type == "function_declarator"
        inner = node.child_by_field_name("declarator") or node.child_by_field_name("name")
        node = inner or next(iter(code_children(node)), None)
    name = " ".join(source.text(node).split())
    return owner, name if name[9:10].isalpha() else name.replace(" ", ""), is_function


@dataclass(frozen=True, slots=True)
class _Found:
    declared: Declared
    symbol: Symbol
    namespace: str


def extract(source: Source, name: str) -> Facts:
    extension = extension_of(name)
    guards = include_guards(source.written)
    found = [each for each in _scope(source, source.root, (), extension) if each.symbol.name not in guards]
    symbols = _joined(found, is_header_extension(extension))
    return Facts(
        language="cpp" if extension == ".h" and _is_cpp(source) else "",
        doc=main_doc(source, symbols, name).removeprefix(name).lstrip(" -:"),
        package=next((each.namespace for each in found if each.namespace), ""),
        symbols=symbols,
        imports=distinct_imports(_includes(source.written)),
    )


def include_guards(text: str) -> set[str]:
    return set(_GUARD.findall(text)[:1])


def is_header_extension(extension: str) -> bool:
    return extension.startswith(".h") or extension in (".inl", ".ipp", ".tpp")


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
            is_shared = is_header_extension(extension) or _is_linked(source, node, declared, extension)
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
    signature = signature_of(source, node, declared.body or _function_body(node))
    lines = first_line(node), last_line(node)
    return Symbol(declared.name, declared.kind, *lines, doc, members=members, signature=signature)


def _function_body(node: Node) -> Node | None:
    """Where a function's head ends: at its body, or at the initializers of a constructor."""
    while node.type == "template_declaration":
        node = node.named_children[-1]
    return child_of_type(node, "field_initializer_list", "compound_statement")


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
    firsts = {(each.symbol.name, each.symbol.exported): each for each in reversed(found) if each.declared.body}
    for each in found:
        symbol, owner = each.symbol, each.declared.owner
        if each.declared.body and firsts[symbol.name, symbol.exported].namespace != each.namespace:
            continue  # Another namespace's class, whose lines must not be joined to the first one's.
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
