"""The terms of Go's own types and expressions.

A built-in container is a generic type with its key and its item for arguments, and several results are one with an
argument for each. A function's type has its result last, after two unknowns that `range` finds.
"""

from typing import Final

from tree_sitter import Node

from sidecar.syntax.parser import code_children
from sidecar.syntax.symbols import terms
from sidecar.syntax.symbols.expressions import Expressions
from sidecar.syntax.symbols.scopes import Parts
from sidecar.syntax.symbols.terms import LITERAL, UNKNOWN, Term, bounded, last_name

# Each is a case of `terms.RULE`, with the operands that its comment names.
ITEM: Final = "["  # a collection; the place of the argument
KEY: Final = ":"  # a composite literal; what the key means if it is no field
CONCRETE: Final = "*"  # a type of another package that has a pointer or a literal, and so is no interface
GUESSED: Final = "?"  # the path of an import whose package may have this name
ANONYMOUS: Final[Term] = (terms.RULE, "{", "")


def form_term(expressions: Expressions, form: str, node: Node, parts: Parts) -> Term:
    if form == "item":
        return item(expressions.term(parts["object"][0]), -1)
    if "value" in parts:
        target = expressions.term(parts["value"][0])
        written: Term = (terms.RULE, CONCRETE, last_name(target), target)
    else:
        written = _type(expressions, node)
    return expressions.instance_of(written, node.start_byte) if form == "literal" else written


def item(collection: Term, place: int) -> Term:
    if collection[:2] == (terms.INSTANCE, LITERAL) and place < len(collection) - 2:
        return tuple(collection[2:][place])
    return bounded((terms.RULE, ITEM, "", collection, place))


def slice_of(element: Term) -> Term:
    return bounded((terms.GENERIC, LITERAL, LITERAL, element))


def _type(expressions: Expressions, node: Node) -> Term:
    def field(name: str, of: Node = node) -> Term:
        inner = of.child_by_field_name(name)
        return expressions.term(inner) if inner else UNKNOWN

    match node.type:
        case "map_type":
            arguments = [field("key"), field("value")]
        case "function_type" | "func_literal":
            arguments = [UNKNOWN, UNKNOWN, field("result")]
        case "parameter_list":
            arguments = [
                field("type", each)
                for each in code_children(node)
                for _ in each.children_by_field_name("name") or [each]
            ]
            if len(arguments) < 2:
                return next(iter(arguments), UNKNOWN)
        case "struct_type":
            fields = (each for body in code_children(node) for each in code_children(body))
            return ANONYMOUS if all(each.child_by_field_name("name") for each in fields) else UNKNOWN
        case _:
            return slice_of(field("element"))
    return bounded((terms.GENERIC, LITERAL, *arguments))
