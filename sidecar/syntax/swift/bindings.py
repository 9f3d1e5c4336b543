"""What Swift's query cannot say, since the grammar lays conditions, patterns and declarations out flat."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from tree_sitter import Node

from sidecar.syntax.described.spans import span
from sidecar.syntax.parser import Source, child_of_type, code_children, is_comment
from sidecar.syntax.symbols import terms
from sidecar.syntax.symbols.additions import Additions
from sidecar.syntax.symbols.expressions import Expressions
from sidecar.syntax.symbols.scopes import Parts
from sidecar.syntax.symbols.terms import UNKNOWN, Term

# The `RULE` term for what an argument is to hold: the callee; its label; how many before it have that label.
ARGUMENT = "argument"

_DEEPEST = 12
_MOST_ARGUMENTS = 40
_TYPED = ("type_annotation", "parameter")
_TYPE_BODIES = ("class_body", "enum_class_body", "protocol_body")
_ACCESSORS = ("computed_property", "willset_didset_block", "protocol_property_requirements")


def add_bindings(more: Additions) -> None:
    for node in more.nodes("pattern"):
        _bind(more, node, {})
    for node in more.nodes("loop"):
        _read_loop(more, node)
    for node in more.nodes("conditions"):
        _read_conditions(more, node)
    for node in more.nodes("property"):
        _read_property(more, node)
    for dot in more.nodes("dot"):  # The grammar reads `.a.b` as a dot before `a.b`.
        first = dot.next_named_sibling
        while first and first.child_count:
            first = first.child(0)
        if first and first.type == "simple_identifier":
            more.add("member", first, {"name": [first], "object": [dot]})
    for node in more.nodes("function"):
        if name := node.child_by_field_name("name"):
            more.add("definition.function", node, {"name": [name], "parameters": [node], **_result(node)})


def _result(function: Node) -> Parts:
    arrow = child_of_type(function, "->")
    return {"type": [written]} if arrow and (written := arrow.next_named_sibling) else {}


def _bound_names(pattern: Node, binds: bool) -> Iterator[Node]:
    """With no `let` or `var` around it, a name in a pattern is a constant to compare with."""
    waiting = [(pattern, binds)]
    for node, is_bound in waiting:
        is_bound |= child_of_type(node, "value_binding_pattern") is not None
        name = node.child_by_field_name("bound_identifier")
        if name or (is_bound and node.child_count == 1 and (name := child_of_type(node, "simple_identifier"))):
            yield name
        waiting += [(each, is_bound) for each in node.named_children if each.type == "pattern"]


def _bind(more: Additions, pattern: Node, parts: Parts, *, binds: bool = False) -> None:
    bound = set(_bound_names(pattern, binds))
    for name in bound:
        more.add("local", name, dict(parts))
    names = [after for before, after in pairwise(pattern.children) if before.type == "."]
    held = [each for each in pattern.named_children if each.type == "pattern"][:_MOST_ARGUMENTS]
    for each in held if names and not parts else ():
        if each.named_children and (name := each.named_children[-1]) in bound and not child_of_type(each, "."):
            more.add("form.payload", each, {"callee": names, "argument": held})
            more.add("local", name, {"value": [each]})


def _read_loop(more: Additions, loop: Node) -> None:
    item, collection = loop.child_by_field_name("item"), loop.child_by_field_name("collection")
    if item and collection:
        value = span(item, collection)
        if item.child_count == 1:
            more.add("form.item", value, {"argument": [collection]})
        _bind(more, item, {"value": [value]}, binds=child_of_type(item, "case") is None)


def _clauses(nodes: Sequence[Node]) -> Iterator[list[Node]]:
    """The runs of nodes between the commas that stand outside brackets."""
    clause: list[Node] = []
    depth = 0
    for node in nodes:
        depth += (node.type == "(") - (node.type == ")")
        if node.type in (",", "{", "else") and not depth:
            yield clause
            clause = []
        elif not is_comment(node):
            clause.append(node)
    yield clause


def _read_conditions(more: Additions, statement: Node) -> None:
    children = statement.children
    if statement.type == "if_statement":  # What it binds is not seen after `else`.
        more.add("scope", span(children[0], child_of_type(statement, "}") or children[-1]))
    for clause in _clauses(children[1:]):
        kinds = [each.type for each in clause]
        value = clause[-1:] if "=" in kinds else []
        if kinds[:2] == ["value_binding_pattern", "simple_identifier"]:
            written = [each for each in clause if each.type == "type_annotation"]
            more.add("local", clause[1], {"value": value or [clause[1]], **({"type": written} if written else {})})
            if not value:
                more.add("rule.unwrapped", clause[1])
        elif value:
            _read_case(more, clause)


def _read_case(more: Additions, clause: Sequence[Node]) -> None:
    binds = any(each.type == "value_binding_pattern" for each in clause)
    for before, node, after in zip(clause, clause[1:], clause[2:], strict=False):
        if node.type == "pattern":
            _bind(more, node, {"value": [span(node, clause[-1])]}, binds=binds)
        elif node.type == "." and after.type == "simple_identifier":
            more.add(
                "member", after, {"name": [after], "object": [before if before.type == "user_type" else clause[-1]]}
            )


def _read_property(more: Additions, node: Node) -> None:
    keyword, around = child_of_type(node, "value_binding_pattern"), node.parent
    kind = "constant" if keyword and child_of_type(keyword, "let") else "variable"
    kind = "property" if around and around.type in _TYPE_BODIES else kind
    for clause in _clauses(code_children(node) if node.type.startswith("protocol") else node.children):
        parts: Parts = {}
        for before, each in pairwise(clause):
            capture = "type" if each.type == "type_annotation" else "body" if each.type in _ACCESSORS else ""
            if capture := "value" if before.type == "=" else capture:
                parts[capture] = [each]
        for pattern in (each for each in clause if each.type == "pattern"):
            is_tuple = child_of_type(pattern, "(") is not None
            for name in _bound_names(pattern, binds=True):
                own = {"value": [span(pattern, clause[-1])]} if is_tuple else parts
                more.add(f"definition.{kind}", node, {"name": [name], **own})


def parameters_of(source: Source, node: Node) -> Iterator[tuple[str, Node]]:
    """The label and the type of each parameter of a function, or of each value that an enum's case holds."""
    children = node.children
    for at, (each, after) in enumerate(pairwise(children)):
        mark = "*" if child_of_type(each, "...") else "=" if after.type == "=" else ""
        if each.type == "parameter" and each.named_children:
            yield source.text(each.named_children[0]).strip("`") + mark, each.named_children[-1]
        elif node.type == "enum_type_parameters" and each.type.endswith("_type"):
            yield (source.text(children[at - 2]) if children[at - 1].type == ":" else "_") + mark, each


def arguments_of(call_suffix: Node) -> list[Node]:
    return code_children(child_of_type(call_suffix, "value_arguments"))


def label_of(expressions: Expressions, argument: Node) -> str:
    return expressions.text(argument.child_by_field_name("name")).strip("`") or "_"


def expected(expressions: Expressions, dot: Node) -> Term:
    """A value of the type that has the member in `.name`, as far as the place where that stands can tell."""
    node, around = dot, dot.parent
    for _ in range(_DEEPEST):
        if around and around.type in ("prefix_expression", "pattern", "call_expression", "navigation_expression"):
            node, around = around, around.parent
    if around is None or (node.start_byte != dot.start_byte and not _is_whole_pattern(node, dot)):
        return UNKNOWN
    if around.type == "switch_pattern":
        subject = around.parent and around.parent.parent and around.parent.parent.child_by_field_name("expr")
        return expressions.term(subject) if subject else UNKNOWN
    if around.type in ("assignment", "equality_expression") and (left := around.child(0)) and left != node:
        return expressions.term(left)
    if around.type == "value_argument":
        return _argument(expressions, around)
    sign = node.prev_sibling
    if sign and sign.type == "=" and (written := sign.prev_sibling) and written.type in _TYPED:
        return expressions.instance(written.named_children[-1])
    return _returned(expressions, around) if sign and sign.type == "return" else UNKNOWN


def _is_whole_pattern(node: Node, dot: Node) -> bool:
    return node.type == "pattern" and dot.parent == node


def _returned(expressions: Expressions, statement: Node) -> Term:
    around: Node | None = statement
    for _ in range(_DEEPEST):
        if around and around.type in ("function_declaration", "computed_property"):
            own = (terms.DEFINED, expressions.within(statement.start_byte))
            return own if around.type == "computed_property" else (terms.CALL, own)
        around = around.parent if around and around.type != "lambda_literal" else None
    return UNKNOWN


def _argument(expressions: Expressions, argument: Node) -> Term:
    listed = argument.parent
    call = listed and listed.parent and listed.parent.parent
    if not listed or not call or call.type != "call_expression" or listed.named_child_count > _MOST_ARGUMENTS:
        return UNKNOWN
    label = label_of(expressions, argument)
    before = (each for each in code_children(listed) if each.start_byte < argument.start_byte)
    place = sum(label_of(expressions, each) == label for each in before)
    return (terms.RULE, ARGUMENT, "", expressions.term(call.children[0]), label, place)
