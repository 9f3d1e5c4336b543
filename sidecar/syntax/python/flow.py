"""Which assignments of a Python local reach a place, and what `isinstance` says of it there.

A binding's captures gain `region`, the node in which nothing gets past it, and what else `_describe` finds.
"""

import re
from bisect import bisect_right, insort
from collections.abc import Iterator, Sequence
from itertools import islice

from tree_sitter import Node

from sidecar.syntax.parser import code_children
from sidecar.syntax.python.forms import instance_of_any
from sidecar.syntax.python.holdings import NARROWED
from sidecar.syntax.symbols import terms
from sidecar.syntax.symbols.expressions import Expressions
from sidecar.syntax.symbols.scopes import Binding, Parts, ScopeKind, Scopes
from sidecar.syntax.symbols.terms import UNKNOWN, bounded

TEST = re.compile(rb"\bisinstance\b")

_FURTHEST_BACK = 16
_FURTHEST_UP = 24
_ANYTHING = Binding({}, 0, term=UNKNOWN)

_LOOPS = frozenset({"for_statement", "while_statement"})
_FUNCTIONS = frozenset({"function_definition", "lambda", "module"})
_REGIONS = _FUNCTIONS | {"block", "for_statement", "except_clause", "case_clause"}
_EXITS = frozenset({"return_statement", "raise_statement", "continue_statement", "break_statement"})
_CONDITIONALS = frozenset({"if_statement", "elif_clause", "while_statement"})


def reaching(scopes: Scopes, found: list[Binding], byte: int) -> Sequence[Binding]:
    """One that comes later may reach it too, through a loop or into an inner function. It then counts as unknown."""
    count = bisect_right(found, byte, key=lambda binding: binding.since)
    reached: list[Binding] = []
    nearest = None
    for binding in reversed(found[max(0, count - _FURTHEST_BACK) : count]):
        parts = _describe(binding)
        is_inside = _spans(parts, "region", byte)
        if not _spans(parts, "unfinished", byte) and (is_inside or not _is_cut_off(parts, byte)):
            reached.append(binding)
            if is_inside:
                nearest = binding
                break
    if nearest and "tested" in nearest.parts and len(reached) == 1:
        return reached
    if declared := [each for each in found[:_FURTHEST_BACK] if "type" in each.parts and "statement" in _describe(each)]:
        return declared
    is_inner = scopes.at(byte).nearest(ScopeKind.FUNCTION) is not _function_of(scopes, found[0])
    later = found[max(0, count - 1) : count + _FURTHEST_BACK]
    returns = any(each not in reached and _comes_round(_describe(each), nearest, byte) for each in later)
    is_open = returns or (is_inner and count < len(found)) or (nearest is None and count > _FURTHEST_BACK)
    return [*reached, _ANYTHING] if is_open or not reached else reached


def narrow(expressions: Expressions, scopes: Scopes, callee: Node) -> None:
    """Binds the local of an `isinstance` call anew for the code that runs only if it holds. Call it in source order."""
    call = callee.parent
    arguments = code_children(call.child_by_field_name("arguments")) if call and call.type == "call" else []
    if call is None or len(arguments) != 2 or arguments[0].type != "identifier":
        return
    name, byte = expressions.text(arguments[0]), arguments[0].start_byte
    found = expressions.bindings(name, byte)
    if not found or found[0].defined or found[0].is_import:
        return
    tested = instance_of_any(expressions, arguments[1])
    term = bounded((terms.RULE, NARROWED, "", expressions.term(arguments[0]), tested))
    owner = next(scope for scope in scopes.at(byte).outward() if name in scope.names)
    if owner.kind is not ScopeKind.TYPE:
        for since, region in _where_true(call):
            binding = Binding({"name": arguments[:1], "region": [region], "tested": [call]}, since, term=term)
            insort(owner.names[name], binding, key=lambda each: each.since)


def _where_true(test: Node) -> Iterator[tuple[int, Node]]:
    """From which byte on, and within which node, the test is known to have held."""
    is_negated = test.parent is not None and test.parent.type == "not_operator"
    whole = test.parent if is_negated and test.parent else test
    for parent in _around(whole):
        operator = parent.child_by_field_name("operator")
        if parent.type == "parenthesized_expression" or (operator and operator.type == ("or" if is_negated else "and")):
            whole = parent
            continue
        if whole.end_byte > test.end_byte:
            yield test.end_byte, whole
        body = parent.child_by_field_name("consequence") or parent.child_by_field_name("body")
        if not is_negated and parent.type == "assert_statement" and parent.parent:
            yield whole.end_byte, parent.parent
        elif not is_negated and parent.type in _CONDITIONALS and body:
            yield body.start_byte, body
        elif is_negated and parent.type == "if_statement" and body and _exits(body) and parent.parent:
            yield body.end_byte, parent.parent
        return


def _describe(binding: Binding) -> Parts:
    """`statement` is its assignment, `unfinished` the value that comes before it, and `loop` the outermost around it.

    `choice` is the `if` of which its region is one branch, and `dead_end` its region if that ends by leaving.
    """
    parts = binding.parts
    if "region" in parts:
        return parts
    region = None
    for node in _around(parts["name"][0]):
        if region is None and node.type in ("assignment", "for_statement"):
            parts.setdefault("unfinished", node.children_by_field_name("right"))
            if node.type == "assignment":
                parts["statement"] = [node]
        if region is None and node.type in _REGIONS:
            region = node
        elif region and "choice" not in parts and node.type not in ("elif_clause", "else_clause"):
            parts["choice"] = [node] if node.type == "if_statement" else []
        if node.type in _LOOPS:
            parts["loop"] = [node]
        if node.type in _FUNCTIONS:
            break
    parts["region"] = [region] if region else []
    if region and parts.get("choice") and _exits(region) and "loop" not in parts:
        parts["dead_end"] = [region]
    return parts


def _is_cut_off(parts: Parts, byte: int) -> bool:
    """For a place beyond the binding's region."""
    return "tested" in parts or "dead_end" in parts or (_spans(parts, "choice", byte) and "loop" not in parts)


def _comes_round(parts: Parts, nearest: Binding | None, byte: int) -> bool:
    if not _spans(parts, "loop", byte):
        return False
    return nearest is None or not _spans(parts, "loop", nearest.since)


def _spans(parts: Parts, capture: str, byte: int) -> bool:
    return any(node.start_byte <= byte < node.end_byte for node in parts.get(capture, ()))


def _exits(block: Node) -> bool:
    last = block.named_child(block.named_child_count - 1) if block.named_child_count else None
    return last is not None and last.type in _EXITS


def _around(node: Node) -> Iterator[Node]:
    def parents(inner: Node) -> Iterator[Node]:
        while (parent := inner.parent) is not None:
            yield parent
            inner = parent

    return islice(parents(node), _FURTHEST_UP)


def _function_of(scopes: Scopes, binding: Binding) -> object:
    return scopes.at(binding.parts["name"][0].start_byte).nearest(ScopeKind.FUNCTION)
