"""The terms of Rust's own types and expressions. `types.py` and `modules.py` work them out."""

import re
from collections.abc import Iterable
from typing import Any, Final

from tree_sitter import Node

from sidecar.syntax.parser import code_children
from sidecar.syntax.symbols import terms
from sidecar.syntax.symbols.expressions import Expressions
from sidecar.syntax.symbols.scopes import Parts
from sidecar.syntax.symbols.terms import UNKNOWN, Term, bounded, either, last_name

# Each is a case of `terms.RULE`. After the name come the operands that its comment names.
HEAD: Final = "::"  # the definition around the first name of a path
ROOTED: Final = "use"  # the same, in a `use`
STEP: Final = "::."  # the path before a name in lower case that more names follow
MACRO: Final = "!"  # the definition around it
PERHAPS: Final = "~"  # what the name means, unless a macro gives it another meaning
PRIVATE: Final = "-"  # what a `use` without `pub` names
GLOBBED: Final = "*"  # a block's glob; what the name means outside that block
METHOD: Final = "m"  # the receiver
FIELD: Final = "."  # the struct
CALL: Final = "c"  # the callee; for a wrapper, what it is given
BUILT_IN: Final = "b"  # the values of its type's arguments
BOUND: Final = "t"  # a type parameter's place among its owner's arguments, or -1; its traits
UNWRAPPED: Final = "?"  # an `Option` or a `Result`
ITEM: Final = "in"  # what is iterated over
INDEXED: Final = "["  # a collection
AT: Final = "at"  # a tuple; a place
PAYLOAD: Final = "("  # a value; the tuple struct or variant that it matches; a place

TUPLE: Final = "()"
SLICE: Final = "[]"
FUNCTION: Final = "fn"
PATH_KEYWORDS = frozenset({"crate", "self", "super"})

_GOES_ON = re.compile(rb"[a-z_][\w#]*\s*::\s*[^<\s]")
_WRAPPING = frozenset({"Some", "Ok", "Ready", "new", "pin", "clone", "take"})
_JUMPS = frozenset({"return_expression", "break_expression", "continue_expression"})
_MOST_PLACES = 12


def rule(case: str, name: str, *operands: Any) -> Term:
    return (terms.RULE, case, name, *(bounded(each) if isinstance(each, tuple) else each for each in operands))


def called(callee: Term, first_argument: Term = UNKNOWN) -> Term:
    is_wrapping = first_argument != UNKNOWN and last_name(callee) in _WRAPPING and callee[:2] != (terms.RULE, METHOD)
    return rule(CALL, "", callee, first_argument) if is_wrapping else rule(CALL, "", callee)


def selected(case: str, name: str, receiver: Term) -> Term:
    return rule(AT, "", receiver, int(name[:4])) if name.isdecimal() else rule(case, name, receiver)


def path_start(expressions: Expressions, name: str, byte: int) -> Term:
    """No local or function hides a module."""
    if name in PATH_KEYWORDS or name == "$crate":
        return (terms.MODULE, f"{name.lstrip('$')} {expressions.within(byte)}")
    if name[:1].isupper():
        return expressions.named(name, byte)
    return rule(HEAD, name, expressions.within(byte))


def path_step(expressions: Expressions, prefix: Term, name: str, byte: int) -> Term:
    """A module often shares its name with a function that it offers, so it matters whether the path goes on."""
    return rule(STEP, name, prefix) if expressions.match(_GOES_ON, byte) else (terms.MEMBER, bounded(prefix), name)


def bound_by(expressions: Expressions, bounds: Iterable[Node], place: int = -1) -> Term:
    """A type of which only some traits are known."""
    waiting, traits = list(bounds), []
    for node in waiting:
        if node.type in ("trait_bounds", "bounded_type", "abstract_type", "dynamic_type", "tuple_type"):
            waiting += code_children(node)
        elif node.type not in ("lifetime", "removed_trait_bound"):
            inner = node.child_by_field_name("type") if node.type == "higher_ranked_trait_bound" else node
            traits.append(expressions.instance(inner or node))
    return bounded(rule(BOUND, "", place, *traits))


def form_term(expressions: Expressions, form: str, node: Node, parts: Parts) -> Term:
    match form:
        case "field":
            return _selection(expressions, FIELD, node)
        case "call":
            return _call(expressions, node, parts["callee"][0])
        case "macro":
            made = {"format": "String", "vec": "Vec"}.get(expressions.text(node.child_by_field_name("macro")))
            return rule(BUILT_IN, made) if made else UNKNOWN
        case "type":
            return _type(expressions, node)
    return _value(expressions, node)


def method_node(callee: Node) -> Node | None:
    """The `a.b` of a call such as `a.b()` or `a.b::<C>()`."""
    inner = callee.child_by_field_name("function") if callee.type == "generic_function" else callee
    return inner if inner and inner.type == "field_expression" else None


def method_term(expressions: Expressions, node: Node) -> Term:
    return _selection(expressions, METHOD, node)


def _selection(expressions: Expressions, case: str, node: Node) -> Term:
    receiver = _field(expressions, node, "value")
    return selected(case, expressions.text(node.child_by_field_name("field")), receiver)


def _call(expressions: Expressions, node: Node, callee: Node) -> Term:
    if method := method_node(callee):
        return called(method_term(expressions, method))
    term = expressions.term(callee)
    arguments = code_children(node.child_by_field_name("arguments")) if last_name(term) in _WRAPPING else []
    return called(term, expressions.term(arguments[0])) if len(arguments) == 1 else called(term)


def _field(expressions: Expressions, node: Node, name: str) -> Term:
    inner = node.child_by_field_name(name)
    return expressions.term(inner) if inner else UNKNOWN


def _type(expressions: Expressions, node: Node) -> Term:
    def made(name: str, arguments: Iterable[Node | None]) -> Term:
        return bounded(rule(BUILT_IN, name, *(expressions.instance(each) if each else UNKNOWN for each in arguments)))

    inner = code_children(node)
    match node.type:
        case "primitive_type":
            return made(expressions.text(node), ())
        case "array_type":
            return made(SLICE, inner[:1])
        case "function_type":
            return made(FUNCTION, [node.child_by_field_name("return_type")])
        case "ordered_field_declaration_list":
            return made(TUPLE, node.children_by_field_name("type")[:_MOST_PLACES])
        case "tuple_type" if len(inner) != 1 or inner[0].type not in ("dynamic_type", "bounded_type"):
            return made(TUPLE, inner[:_MOST_PLACES])
        case "bracketed_type" if inner and inner[0].type == "qualified_type":
            return _field(expressions, inner[0], "alias")
        case "bracketed_type":
            return expressions.term(inner[0]) if inner else UNKNOWN
    return bound_by(expressions, [node]) if node.type == "trait_bounds" else bound_by(expressions, inner)


def _value(expressions: Expressions, node: Node) -> Term:
    if node.type == "self":
        return expressions.named("self", node.start_byte)
    if node.type == "string_literal":
        return rule(BUILT_IN, "str")
    inner = code_children(node)
    if not inner:
        return UNKNOWN
    match node.type:
        case "unary_expression":
            return expressions.term(inner[0]) if node.children[0].type == "*" else UNKNOWN
        case "try_expression":
            return rule(UNWRAPPED, "", expressions.term(inner[0]))
        case "index_expression":
            whole = expressions.term(inner[0])
            return whole if inner[-1].type == "range_expression" else rule(INDEXED, "", whole)
        case "tuple_expression":
            return bounded(rule(BUILT_IN, TUPLE, *map(expressions.term, inner[:_MOST_PLACES])))
        case "array_expression":
            return rule(BUILT_IN, SLICE, expressions.term(inner[0]))
        case "if_expression":
            branches = [
                node.child_by_field_name("consequence"),
                *code_children(node.child_by_field_name("alternative")),
            ]
        case "match_expression":
            branches = [arm.child_by_field_name("value") for arm in code_children(inner[-1])[:_MOST_PLACES]]
        case _:
            is_statement = inner[-1].type == "expression_statement" and inner[-1].child_count == 1
            branches = [inner[-1].children[0] if is_statement else inner[-1]]
    # All branches have one type, so two that say anything will do.
    found = (expressions.term(each) for each in branches if each and each.type not in _JUMPS)
    return bounded(either([each for each in found if each != UNKNOWN][:2] or [UNKNOWN]))
