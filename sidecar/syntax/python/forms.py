"""The terms of the Python expressions that a query cannot describe. `holdings.py` works out the `RULE`s among them.

A tuple's type arguments are any of its parts, each part in turn, and any of them again. So iterating and indexing,
which take the first and the last argument, are right for it too.
"""

import re
from collections.abc import Callable, Sequence

from tree_sitter import Node

from sidecar.syntax.parser import code_children
from sidecar.syntax.python import holdings
from sidecar.syntax.symbols import terms
from sidecar.syntax.symbols.expressions import Expressions
from sidecar.syntax.symbols.scopes import Parts
from sidecar.syntax.symbols.terms import LITERAL, UNKNOWN, Term, bounded, either, last_name

_LONGEST_TUPLE = 6
_PATTERNS = frozenset({"pattern_list", "tuple_pattern", "list_pattern"})
_SPLATS = frozenset({"list_splat", "list_splat_pattern"})

_PLAIN_BUILTINS = frozenset(
    {"str", "bytes", "bytearray", "int", "float", "bool", "dict", "repr", "len", "range", "open", "vars", "memoryview"}
)
_SAME_ITEMS = frozenset({"list", "set", "frozenset", "tuple", "sorted", "reversed", "iter"})
# No function of these modules gives back a value that it was handed.
_PLAIN_MODULES = frozenset({"re", "os", "hashlib", "base64", "subprocess", "textwrap", "time", "uuid", "struct"})
_GENERATORS = frozenset({"Generator", "AsyncGenerator"})
_INDEX = re.compile(r"\d{1,2}")


def instance_of_any(expressions: Expressions, node: Node) -> Term:
    """A value of the class, or of one in a tuple of them, as in `isinstance` and `except`."""
    return bounded(either(map(expressions.instance, code_children(node) if node.type == "tuple" else [node])))


def _collection(*arguments: Term) -> Term:
    return LITERAL if all(each in (LITERAL, UNKNOWN) for each in arguments) else (terms.INSTANCE, LITERAL, *arguments)


def _items(collection: Term) -> Term:
    return UNKNOWN if collection in (LITERAL, UNKNOWN) else (terms.ITEM, collection, 0)


def _tuple(expressions: Expressions, node: Node, parts: Parts) -> Term:
    members = code_children(node)
    if not 1 < len(members) <= _LONGEST_TUPLE or any(each.type in _SPLATS for each in members):
        return LITERAL
    short = bounded(_collection(UNKNOWN, *map(expressions.term, members), UNKNOWN))
    return LITERAL if short == UNKNOWN else short


def _tuple_type(expressions: Expressions, node: Node, parts: Parts) -> Term:
    members = [expressions.term(each) for each in parts["argument"] if expressions.text(each) != "..."]
    around = [either(members)] if len(members) > 1 else []
    return bounded((terms.GENERIC, LITERAL, *around, *members, *around))


def _part(expressions: Expressions, node: Node, parts: Parts) -> Term:
    whole, index = expressions.term(parts["object"][0]), expressions.text(parts["argument"][0])
    return _part_of(whole, int(index), -1) if _INDEX.fullmatch(index) else UNKNOWN


def _part_of(whole: Term, place: int, otherwise: int) -> Term:
    return UNKNOWN if whole in (LITERAL, UNKNOWN) else bounded((terms.RULE, holdings.PART, "", whole, place, otherwise))


def _await(expressions: Expressions, node: Node, parts: Parts) -> Term:
    """The term of a coroutine's call is already that of its result."""
    operand = parts["value"][0]
    awaited = (terms.RULE, holdings.AWAITED, "", expressions.term(operand))
    return awaited if operand.type == "call" else either([awaited, UNKNOWN])


def _yield(expressions: Expressions, node: Node, parts: Parts) -> Term:
    """What is sent to a generator has the second type in its annotation."""
    function = node.parent
    while function is not None and function.type not in ("function_definition", "lambda"):
        function = function.parent
    annotation = function and function.child_by_field_name("return_type")
    if annotation is None or any(each.type == "from" for each in node.children):
        return UNKNOWN
    written = expressions.term(annotation)
    is_told = written[0] == terms.GENERIC and last_name(written) in _GENERATORS and len(written) > 3
    return expressions.instance_of(written[3], node.start_byte) if is_told else UNKNOWN


def _divided(expressions: Expressions, node: Node, parts: Parts) -> Term:
    return bounded((terms.RULE, holdings.CALLED, "", expressions.term(parts["object"][0]), "__truediv__"))


def _dotted(expressions: Expressions, node: Node, parts: Parts) -> Term:
    return expressions.dotted(".".join(map(expressions.text, code_children(node))), node.start_byte)


def _target(expressions: Expressions, node: Node, parts: Parts) -> Term:
    """What a loop, `with`, `except` or an assignment that unpacks gives to this name."""
    places: list[int] = []
    parent = node.parent
    while parent is not None and parent.type in _PATTERNS and len(places) < _LONGEST_TUPLE:
        members = code_children(parent) if parent.named_child_count <= _LONGEST_TUPLE else []
        if len(members) < 2 or any(each.type in _SPLATS for each in members):
            return UNKNOWN
        places.append(members.index(node))
        node, parent = parent, parent.parent
    term = _given_by(expressions, parent) if parent else UNKNOWN
    for place in reversed(places):
        term = _part_of(term, place, 0)
    return term


def _given_by(expressions: Expressions, statement: Node) -> Term:
    if statement.type == "as_pattern_target" and (pattern := statement.parent) and (clause := pattern.parent):
        value = pattern.named_children[0]
        if clause.type == "except_clause":
            return instance_of_any(expressions, value)
        return (terms.RULE, holdings.ENTERED, "", expressions.term(value))
    right = statement.child_by_field_name("right")
    if right is None or statement.type not in ("assignment", "for_statement", "for_in_clause"):
        return UNKNOWN
    return expressions.term(right) if statement.type == "assignment" else _items(expressions.term(right))


def _call(expressions: Expressions, node: Node, parts: Parts) -> Term:
    callee = expressions.term(parts["callee"][0])
    name = last_name(callee)
    if callee[0] == terms.FREE and (known := _builtin(expressions, name, node)):
        return known
    if name == "cast" and len(arguments := _arguments(node)) == 2 and not _is_member_of_value(callee):
        return expressions.instance(arguments[0])
    if callee[0] != terms.MEMBER:
        return (terms.CALL, callee)
    if name in holdings.KNOWN_METHODS and callee[1] != UNKNOWN:
        defaults = _arguments(node)[1:2] if name in ("get", "pop", "setdefault") else []
        return either([(terms.RULE, holdings.CALLED, "", callee[1], name), *map(expressions.term, defaults)])
    if callee == (terms.MEMBER, (terms.MODULE, "logging"), "getLogger"):
        return (terms.INSTANCE, callee)
    return LITERAL if _module_of(callee) in _PLAIN_MODULES and name.islower() else (terms.CALL, callee)


def _is_member_of_value(callee: Term) -> bool:
    return bool(callee[0] == terms.MEMBER and callee[1][0] != terms.MODULE)


def _module_of(term: Term) -> str:
    while term[0] == terms.MEMBER:
        term = term[1]
    return term[1] if term[0] == terms.MODULE else ""


def _arguments(call: Node) -> Sequence[Node]:
    listed = call.child_by_field_name("arguments")
    return code_children(listed) if listed and listed.type == "argument_list" else ()


def _builtin(expressions: Expressions, name: str, call: Node) -> Term | None:
    if name == "super":
        own = expressions.own_type(call.start_byte)
        return own if own == UNKNOWN else (terms.SUPER, own[1])
    if name in _PLAIN_BUILTINS:
        return LITERAL
    if name not in _SAME_ITEMS and name not in ("next", "type", "enumerate", "zip"):
        return None
    given = [expressions.term(each) for each in _arguments(call)[:_LONGEST_TUPLE] if each.type != "keyword_argument"]
    first = given[0] if given else UNKNOWN
    if name == "next":
        return either([_items(first), *given[1:]])
    if name == "type":
        return first if len(given) == 1 else UNKNOWN
    if name in _SAME_ITEMS:
        return bounded(_collection(_items(first)))
    members = [LITERAL, _items(first)] if name == "enumerate" else map(_items, given)
    return bounded(_collection(_collection(UNKNOWN, *members, UNKNOWN)))


FORMS: dict[str, Callable[[Expressions, Node, Parts], Term]] = {
    "await": _await,
    "call": _call,
    "divided": _divided,
    "dotted": _dotted,
    "part": _part,
    "target": _target,
    "tuple": _tuple,
    "tuple_type": _tuple_type,
    "yield": _yield,
}
