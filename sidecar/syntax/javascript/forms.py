"""Makes terms of JavaScript's own forms: modules, functions' types, and what a place expects of a value put there."""

from collections.abc import Callable
from typing import Final

from tree_sitter import Node

from sidecar.syntax.javascript.definitions import KINDS
from sidecar.syntax.parser import code_children
from sidecar.syntax.symbols import terms
from sidecar.syntax.symbols.expressions import Expressions
from sidecar.syntax.symbols.scopes import Parts
from sidecar.syntax.symbols.terms import LITERAL, NOTHING, RULE, UNKNOWN, Term, bounded, either, last_name

DEFAULT: Final = "default"
# The export that `require` gives in place of the module.
WHOLE: Final = "module.exports"
# The name under which a file's uses have each module that it takes whole.
WHOLE_MODULE: Final = "*"
OWN_MODULE: Final[Term] = (terms.MODULE, "")

# The cases of `RULE` terms, each with its operands.
FUNCTION: Final = "function"  # the result; each parameter
PARAMETER: Final = "parameter"  # a function; a place among its parameters
KEY: Final = "key"  # what the object is expected to be
TYPE_OF: Final = "typeof"  # a value
NAMED: Final = "named"  # a term, whose uses are to stand under this one's name

_COLLECTIONS = frozenset(
    {"Array", "ReadonlyArray", "Set", "ReadonlySet", "Map", "ReadonlyMap", "WeakMap"}
    | {"Iterable", "IterableIterator", "AsyncIterable"}
)
_COMPONENTS = frozenset({"FC", "FunctionComponent", "ComponentType"})
_PASSING = frozenset(
    {"parenthesized_expression", "ternary_expression", "binary_expression", "await_expression", "jsx_expression"}
)
_FUNCTION_NODES = frozenset({"method_definition", *(each for each, kind in KINDS.items() if kind == "function")})
_FURTHEST = 8


def term_of(expressions: Expressions, form: str, node: Node, parts: Parts) -> Term:
    return _FORMS[form](expressions, node, parts)


def expected(expressions: Expressions, node: Node, steps: int = _FURTHEST) -> Term:
    """The values that the place of this expression is declared to take."""
    if node.type in ("jsx_opening_element", "jsx_self_closing_element"):
        return _parameter_of(_field(expressions, node, "name"), 0)
    parent = node.parent
    if parent is None or steps == 0:
        return UNKNOWN
    if parent.type == "arguments":
        return _expected_argument(expressions, node, parent)
    if written := _written_type(parent):
        return expressions.instance(written)
    if parent.type in _PASSING or parent.type == "as_expression":
        return expected(expressions, parent, steps - 1)
    if parent.type in ("pair", "jsx_attribute") and parent.parent:
        return _member_of(expected(expressions, parent.parent, steps - 1), expressions.text(parent.children[0]))
    if parent.type == "object":
        return _member_of(expected(expressions, parent, steps - 1), expressions.text(node.child_by_field_name("name")))
    if parent.type == "array":
        return _unless_unknown(terms.ITEM, expected(expressions, parent, steps - 1), -1)
    if parent.type == "assignment_expression":
        return _field(expressions, parent, "left")
    if parent.type in ("return_statement", "arrow_function"):
        return _expected_result(expressions, parent, steps - 1)
    return UNKNOWN


def _written_type(parent: Node) -> Node | None:
    if parent.type in ("as_expression", "satisfies_expression"):
        return next(iter(code_children(parent)[1:]), None)
    return parent.child_by_field_name("type")


def _expected_argument(expressions: Expressions, node: Node, arguments: Node) -> Term:
    call, place, earlier = arguments.parent or arguments, 0, node.prev_named_sibling
    while earlier is not None and place <= _FURTHEST:
        place += earlier.type != "comment"
        earlier = earlier.prev_named_sibling
    callee = _field(expressions, call, "function" if call.type == "call_expression" else "constructor")
    if callee[0] == terms.MEMBER and callee[2] == "then" and place == 0:
        return (RULE, FUNCTION, "", UNKNOWN, callee[1])  # A promise stands for its value.
    return _parameter_of(callee, place)


def _expected_result(expressions: Expressions, inner: Node, steps: int) -> Term:
    function: Node | None = inner
    for _ in range(_FURTHEST):
        if function is None:
            break
        if function.type in _FUNCTION_NODES:
            if written := function.child_by_field_name("return_type"):
                return expressions.instance(written)
            return _unless_unknown(terms.CALL, expected(expressions, function, steps))
        function = function.parent
    return UNKNOWN


def _field(expressions: Expressions, node: Node, field: str) -> Term:
    inner = node.child_by_field_name(field)
    return expressions.term(inner) if inner else UNKNOWN


def _unless_unknown(operator: str, operand: Term, *others: object) -> Term:
    return UNKNOWN if operand == UNKNOWN else bounded((operator, operand, *others))


def _member_of(owner: Term, name: str) -> Term:
    return _unless_unknown(terms.MEMBER, owner, name)


def _parameter_of(function: Term, place: int) -> Term:
    if function[:2] == (RULE, FUNCTION):
        return function[4 + place] if 4 + place < len(function) else UNKNOWN
    return UNKNOWN if function == UNKNOWN else bounded((RULE, PARAMETER, "", function, place))


def _module(expressions: Expressions, node: Node, parts: Parts) -> Term:
    return expressions.imported(parts) if "module" in parts else OWN_MODULE


def _default(expressions: Expressions, node: Node, parts: Parts) -> Term:
    """Its uses stand under its local name too, which is all that can tie them to an export that was not found."""
    term = (terms.MEMBER, expressions.imported(parts), DEFAULT)
    return either([term, (RULE, NAMED, expressions.text(node), term)])


def _require(expressions: Expressions, node: Node, parts: Parts) -> Term:
    return (terms.MEMBER, expressions.imported(parts), WHOLE)


def _first(expressions: Expressions, node: Node, parts: Parts) -> Term:
    return next(map(expressions.term, code_children(node)), UNKNOWN)


def _all(expressions: Expressions, node: Node, parts: Parts) -> Term:
    return either(map(expressions.term, code_children(node)))


def _item(expressions: Expressions, node: Node, parts: Parts) -> Term:
    return _unless_unknown(terms.ITEM, expressions.term(parts["object"][0]), 0)


def _list(expressions: Expressions, node: Node, parts: Parts) -> Term:
    return (terms.INSTANCE, LITERAL, _unless_unknown(terms.ITEM, expressions.term(parts["object"][0]), -1))


def _parameter(expressions: Expressions, node: Node, parts: Parts) -> Term:
    return _parameter_of(expected(expressions, parts["object"][0]), len(parts.get("argument", ())))


def _inputs(expressions: Expressions, node: Node, parts: Parts) -> Term:
    return _function_of(UNKNOWN, [expressions.term(each) for each in parts["argument"]])


def _function(expressions: Expressions, node: Node, parts: Parts) -> Term:
    listed = code_children(node.child_by_field_name("parameters"))[:_FURTHEST]
    parameters = [each for each in listed if expressions.text(each.child_by_field_name("pattern")) != "this"]
    result = next(map(expressions.instance, node.children_by_field_name("return_type")), UNKNOWN)
    return _function_of(result, [expressions.term(each) for each in parameters])


def _function_of(result: Term, parameters: list[Term]) -> Term:
    while parameters and parameters[-1] == UNKNOWN:
        parameters.pop()
    return (RULE, FUNCTION, "", bounded(result), *map(bounded, parameters))


def _predefined(expressions: Expressions, node: Node, parts: Parts) -> Term:
    text = expressions.text(node)
    return UNKNOWN if text in ("any", "unknown", "object") else NOTHING if text in ("void", "never") else LITERAL


def _typeof(expressions: Expressions, node: Node, parts: Parts) -> Term:
    return (RULE, TYPE_OF, "", expressions.term(parts["value"][0]))


def _generic(expressions: Expressions, node: Node, parts: Parts) -> Term:
    return _with_arguments(expressions, expressions.term(parts["object"][0]), node)


def _new(expressions: Expressions, node: Node, parts: Parts) -> Term:
    written = _with_arguments(expressions, _field(expressions, node, "constructor"), node)
    return expressions.instance_of(written, node.start_byte)


def _with_arguments(expressions: Expressions, generic: Term, node: Node) -> Term:
    arguments = [expressions.term(each) for each in code_children(node.child_by_field_name("type_arguments"))]
    name, first = last_name(generic), arguments[0] if arguments else UNKNOWN
    if name in _COMPONENTS:
        return _function_of(UNKNOWN, [expressions.instance_of(first, node.start_byte)])
    if name == "ReturnType" and first[:2] == (RULE, TYPE_OF):
        return (RULE, TYPE_OF, "", (terms.CALL, first[3]))
    if name in ("Pick", "Omit", "Exclude"):
        arguments = [first]
    is_collection = generic[0] == terms.FREE and name in _COLLECTIONS
    whole = bounded((terms.GENERIC, LITERAL if is_collection else generic, *arguments))
    return whole if whole != UNKNOWN else (terms.GENERIC, generic, UNKNOWN)


_FORMS: dict[str, Callable[[Expressions, Node, Parts], Term]] = {
    "all": _all,
    "default": _default,
    "first": _first,
    "function": _function,
    "generic": _generic,
    "inputs": _inputs,
    "item": _item,
    "list": _list,
    "module": _module,
    "new": _new,
    "parameter": _parameter,
    "predefined": _predefined,
    "require": _require,
    "typeof": _typeof,
}
