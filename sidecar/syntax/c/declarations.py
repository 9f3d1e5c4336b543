"""Says what a C or C++ declaration declares, whatever pointers, templates and scopes are wrapped around the name."""

from collections.abc import Iterator
from dataclasses import dataclass

from tree_sitter import Node

from sidecar.syntax.c.outline import MACRO
from sidecar.syntax.parser import Source, code_children

RECORDS = {
    "class_specifier": "class",
    "struct_specifier": "struct",
    "union_specifier": "union",
    "enum_specifier": "enum",
}
SCOPES = ("namespace_definition", "linkage_specification")

_NAMED = {"alias_declaration": "type", "concept_definition": "concept", "preproc_def": "macro"}
_DECLARATIONS = ("function_definition", "declaration", "field_declaration", "type_definition")
_NAMES = ("identifier", "field_identifier", "type_identifier", "primitive_type", "destructor_name", "operator_name")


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
    name = alias or _declarator(source, node.child_by_field_name("name"))[1]
    if body and name:
        yield Declared(name, RECORDS[node.type], body=None if node.type == "enum_specifier" else body)


def _declaration(source: Source, node: Node) -> Iterator[Declared]:
    # `REGISTER(cart);` would declare `cart`.
    declarators = [
        each for each in node.children_by_field_name("declarator") if each.type != "parenthesized_declarator"
    ]
    names = [_declarator(source, declarator) for declarator in declarators]
    base = node.child_by_field_name("type")
    is_typedef = node.type == "type_definition"
    if base and base.type in RECORDS and base.child_by_field_name("body"):
        # `typedef struct cart_s {…} cart_t` is known by its second name.
        is_renamed = is_typedef and bool(names) and declarators[0].type in _NAMES
        yield from _record(source, base, names.pop(0)[1] if is_renamed else "")

    words = {source.text(child) for child in node.children if child.type.endswith(("_specifier", "_qualifier"))}
    is_static = "static" in words
    is_body = node.type == "function_definition"
    for owner, name, is_function in names:
        if is_typedef:
            yield Declared(name, "type")
        elif is_function and not owner and _is_macro_call(source, node, name):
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


def _is_macro_call(source: Source, node: Node, name: str) -> bool:
    """As in `TEST(Cart, Adds) {}`. The constructor of a class such as `URL` has no underscore and stands in a class."""
    if source.field(node, "type") or not MACRO.fullmatch(name):
        return False
    return "_" in name or node.parent is None or node.parent.type != "field_declaration_list"


def _declarator(source: Source, node: Node | None) -> tuple[str, str, bool]:
    """The owner, the name, and whether it is a function's. A pointer to a function is not one."""
    owner = ""
    is_function = False
    while node is not None and node.type not in _NAMES:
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
