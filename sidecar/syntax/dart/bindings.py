"""Joins what Dart's grammar lays out flat. The last node of a chain or of a written type stands for all of it."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

from tree_sitter import Node

from sidecar.syntax.described.spans import span
from sidecar.syntax.parser import child_of_type, code_children, is_comment
from sidecar.syntax.symbols.additions import Additions
from sidecar.syntax.symbols.scopes import Parts

# What may stand before the names of a variable at the top of a file.
VARIABLE_HEAD = "final_builtin const_builtin inferred_type nullable_type type_identifier type_arguments function_type"
VARIABLE_HEAD += " record_type void_type"

_TYPE_ENDS = ("type_identifier", "type_arguments", "function_type", "record_type")
_HEAD = frozenset({*VARIABLE_HEAD.split(), ".", "late", "external"})
_BASE_LISTS = ("superclass", "mixins", "interfaces", "mixin_application_class", "mixin_application")
_KINDS = {"getter_signature": "property", "setter_signature": "property", "function_signature": "function"}
_KINDS |= {"operator_signature": "function.unbound"}
_LONGEST_RUN = 24


def add_bindings(more: Additions) -> None:
    for _, parts in [*more.matches]:
        for node in (*parts.get("definition.class", ()), *parts.get("definition.enum", ()), *_traits(parts)):
            if bases := list(_bases(node)):
                parts["base"] = bases
    for capture, read in _READERS.items():
        for node in more.nodes(capture):
            read(more, node)
    target: dict[int, Node] = {}
    for node in more.nodes("cascade"):
        if (before := _before(node)) and (selector := child_of_type(node, "cascade_selector")):
            target[node.id] = target.get(before.id, before)
            more.add("same", node, {"value": [target[node.id]]})
            _add_member(more, selector, selector, target[node.id])


def _traits(parts: Parts) -> Sequence[Node]:
    return parts.get("definition.trait") or parts.get("definition.trait.anonymous", ())


def _before(node: Node) -> Node | None:
    before = node.prev_named_sibling
    while before and is_comment(before):
        before = before.prev_named_sibling
    return before


def _types_in(nodes: Sequence[Node]) -> list[Node]:
    pairs = zip(nodes, [*nodes[1:], None], strict=False)
    return [
        each
        for each, after in pairs
        if each.type in _TYPE_ENDS and not (after and after.type in (".", "type_arguments"))
    ]


def _typed(nodes: Sequence[Node]) -> Parts:
    return {"type": found[-1:]} if (found := _types_in(nodes)) else {}


def _bases(node: Node) -> Iterator[Node]:
    """A mixin's members come before the superclass's."""
    lists = [each for each in node.named_children if each.type in _BASE_LISTS]
    yield from (base for each in lists if each.type != "interfaces" for base in _bases(each))
    yield from _types_in(node.children)[:: -1 if node.type == "mixins" else 1]
    yield from (base for each in lists if each.type == "interfaces" for base in _bases(each))


def _read_directive(more: Additions, node: Node) -> None:
    role, uris = "export" if node.type == "library_export" else "import", child_of_type(node, "configurable_uri", "uri")
    choices = [uris] if uris and uris.type == "uri" else code_children(uris)
    prefix, lists = child_of_type(node, "identifier"), [each for each in node.children if each.type == "combinator"]
    for module in filter(None, (each if each.type == "uri" else child_of_type(each, "uri") for each in choices)):
        if prefix:
            more.add("import", node, {"module": [module], "alias": [prefix]})
        elif not any(child_of_type(each, "show") for each in lists):
            more.add(f"{role}.all", node, {"module": [module]})
        for each in lists:
            own = role if child_of_type(each, "show") and not prefix else "rule.listed"
            for name in code_children(each):
                more.add(own, node, {"module": [module], "name": [name]})


def _read_function(more: Additions, signature: Node) -> None:
    around = signature.parent
    head = around if around and around.type in ("method_signature", "declaration") else signature
    after = head.next_named_sibling
    while after and is_comment(after):
        after = after.next_named_sibling
    body = after if after and after.type == "function_body" else None
    children = signature.children
    listed = next((at for at, each in enumerate(children) if each.type == "formal_parameter_list"), len(children))
    names = [each for each in children[:listed] if each.type == "identifier"]
    name = children[listed - 1] if signature.type == "operator_signature" else names[-1] if names else None
    if name:
        parts = {"name": [name], **_typed(children[:listed]), **_start(head)}
        if rest := child_of_type(head, "initializers", "redirection") or body:
            parts["body"] = [rest]
        more.add(f"definition.{_KINDS.get(signature.type, 'constructor')}", span(head, body or head), parts)


def _run_before(node: Node, types: frozenset[str]) -> list[Node]:
    run: list[Node] = []
    while len(run) < _LONGEST_RUN and (before := (run[-1] if run else node).prev_sibling) and before.type in types:
        run.append(before)
    return run[::-1]


def _start(node: Node) -> Parts:
    return {"start": run[:1]} if (run := _run_before(node, frozenset({"annotation"}))) else {}


def _read_variables(more: Additions, listed: Node) -> None:
    around, entries = listed.parent, code_children(listed)
    if listed.type == "initialized_variable_definition":
        name = listed.child_by_field_name("name")
        head = [each for each in listed.children if name and each.start_byte < name.start_byte]
        node, entries = listed, [listed, *(each for each in entries if each.type == "initialized_identifier")]
    else:
        head = _run_before(listed, _HEAD)
        node = around if around and around.type == "declaration" else span([*head, listed][0], listed)
    kind = "constant" if listed.type.startswith("static") else "variable"
    shared = _typed(head) | _start(node)
    for entry in entries:
        own = [each for each in code_children(entry) if each.type != "initialized_identifier"]
        if name := entry if entry.type == "identifier" else child_of_type(entry, "identifier"):
            value = {"value": own[-1:]} if child_of_type(entry, "=") else {}
            more.add(f"definition.{kind}", node, {"name": [name], **shared, **value})


def _read_local(more: Additions, node: Node) -> None:
    children, is_loop = node.children, node.type == "for_loop_parts"
    name = node.child_by_field_name("name") or (None if is_loop else child_of_type(node, "identifier"))
    parts: Parts = {}
    if is_loop and child_of_type(node, "in") and (collection := code_children(node)[-1:]):
        parts["value"] = [span(children[0], collection[0])]
        more.add("form.item", parts["value"][0], {"argument": collection})
        _read_unpacking(more, node)
    if name:
        more.add("local", name, parts | _typed([each for each in children if each.start_byte < name.start_byte]))


def _read_unpacking(more: Additions, node: Node) -> None:
    waiting = [each for each in node.named_children if each.type.endswith("pattern")]
    for each in waiting:
        if each.type == "constant_pattern" and (name := child_of_type(each, "identifier")):
            more.add("local", name, {"value": [span(name, node.children[-1])]})
        waiting += [inner for inner in each.named_children if inner.type.endswith("pattern")]


def _read_catch(more: Additions, clause: Node) -> None:
    more.add("scope", span(clause, clause.next_named_sibling or clause))
    names = code_children(child_of_type(clause, "catch_parameters"))
    for name in names[:1]:
        more.add("local", name, _typed(_run_before(clause, _HEAD)))


def _read_closure(more: Additions, node: Node) -> None:
    """The grammar may read `() => a.b()` as `(() => a).b()`."""
    last = node
    for _ in range(_LONGEST_RUN):
        if (body := last.parent) and body.type == "function_expression_body" and not last.next_named_sibling:
            last = body.parent or last
        elif (after := last.next_named_sibling) and after.type == "selector":
            last = after
        else:
            break
    more.add("scope.function", span(node, last) if last.end_byte > node.end_byte else node)


def _read_alias(more: Additions, node: Node) -> None:
    children = node.children
    end = next((at for at, each in enumerate(children) if each.type in ("=", "formal_parameter_list")), 0)
    if names := [each for each in children[:end] if each.type == "type_identifier"]:
        more.add("definition.type", node, {"name": names[-1:], **_typed(children[end:])})


def _add_member(more: Additions, node: Node, selector: Node, receiver: Node) -> None:
    if name := child_of_type(selector, "identifier"):
        more.add("member", node, {"object": [receiver], "name": [name]})
    else:
        more.add("form.indexed", node, {"argument": [receiver]})


def _read_step(more: Additions, node: Node) -> None:
    inner = next(iter(code_children(node)), None) if node.type == "selector" else node
    if (before := _before(node)) is None:
        return
    while before.type.startswith("function_expression") and before.named_child_count:
        before = before.named_children[-1]
    if inner is None or inner.type == "type_arguments":
        more.add("same", node, {"value": [before]})
    elif inner.type == "argument_part":
        _add_call(more, node, before, child_of_type(inner, "arguments"))
        if written := child_of_type(inner, "type_arguments"):
            more.add("form.call", node, {"callee": [before], "argument": _types_in(written.children)})
    else:
        _add_member(more, node, inner, before)


def _add_call(more: Additions, node: Node, callee: Node, arguments: Node | None) -> None:
    more.add("call", node, {"callee": [callee]})
    more.add("form.call", node, {"callee": [callee]})
    for each in code_children(arguments):
        first = each.named_child(0) if each.named_child_count else None
        if first and first.type == "label" and (name := child_of_type(first, "identifier")):
            more.add("rule.keyword", name, {"callee": [callee]})
        elif first and first.type == "function_expression":
            listed = code_children(first.child_by_field_name("parameters"))
            if len(listed) == 1 and listed[0].child_count == 1 and (name := child_of_type(listed[0], "identifier")):
                more.add("form.handed", listed[0], {"argument": [callee]})
                more.add("local", name, {"value": listed})


def _read_generic_call(more: Additions, node: Node) -> None:
    """The grammar reads `of<Cart>(context)` as two comparisons, which Dart does not let stand in a row."""
    left, _, arguments, *rest = code_children(node)
    sign = child_of_type(left, "relational_operator")
    if callee := sign and _before(sign):
        parts = {"callee": [callee], "argument": code_children(left)[-1:]}
        more.add("call", arguments, parts)
        more.add("form.call", arguments, dict(parts))
        more.add("same", node, {"value": rest[-1:] or [arguments]})


def _read_dotted(more: Additions, node: Node) -> None:
    """The names in `new Cart.empty()`, `this.total` and the like."""
    children = [each for each in node.children if not is_comment(each)]
    for at, (before, each) in enumerate(pairwise(children)):
        if before.type == "." and each.type == "identifier" and at:
            more.add("member", each, {"object": [children[at - 1]], "name": [each]})
        elif each.type == "arguments":
            _add_call(more, node, before, each)
            if before.type == "this":
                more.add("rule.redirection", before)
    if node.type in ("scoped_identifier", "qualified"):
        more.add("same", node, {"value": children[-1:]})


def _read_object_pattern(more: Additions, node: Node) -> None:
    children = node.children
    opening = next((at for at, each in enumerate(children) if each.type == "("), 0)
    for written in _types_in(children[:opening]):
        more.add("cast", node, {"type": [written]})
    for before, colon, after in zip(children, children[1:], children[2:], strict=False):
        if colon.type == ":" and (
            name := before if before.type == "identifier" else child_of_type(after, "identifier")
        ):
            more.add("rule.field", name, {"object": [node]})


def _read_type(more: Additions, node: Node) -> None:
    dot = node.prev_sibling
    if dot and dot.type == "." and (before := dot.prev_sibling):
        more.add("member", node, {"object": [before], "name": [node]})


def _read_type_arguments(more: Additions, node: Node) -> None:
    if (before := node.prev_sibling) and before.type == "type_identifier":
        more.add("generic", node, {"object": [before], "argument": _types_in(node.children)})


def _read_cast(more: Additions, node: Node) -> None:
    if node.parent and (parts := _typed(node.children)):
        more.add("cast", node.parent, parts)


_READERS: dict[str, Callable[[Additions, Node], None]] = {
    "directive": _read_directive,
    "function": _read_function,
    "variables": _read_variables,
    "local": _read_local,
    "unpacking": _read_unpacking,
    "catch": _read_catch,
    "closure": _read_closure,
    "alias": _read_alias,
    "step": _read_step,
    "generic_call": _read_generic_call,
    "dotted": _read_dotted,
    "object_pattern": _read_object_pattern,
    "type": _read_type,
    "type_arguments": _read_type_arguments,
    "cast": _read_cast,
}
