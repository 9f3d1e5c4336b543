"""Gives a form to the expressions whose meaning a query cannot spell out, and makes the terms of those forms."""

from tree_sitter import Node

from sidecar.syntax.parser import Source, code_children
from sidecar.syntax.symbols import terms
from sidecar.syntax.symbols.additions import Additions
from sidecar.syntax.symbols.expressions import Expressions
from sidecar.syntax.symbols.scopes import Parts
from sidecar.syntax.symbols.terms import UNKNOWN, Term, bounded

# The cases of a `RULE` term, each with its operands after the name.
TAG = "tag"  # the definition around it
SPACE = "space"  # the definition around it
SCOPED = "::"  # the namespace or type, or nothing for the root
ARROW = "->"  # the pointer
TARGET = "*"  # the pointer
ITEM = "[]"  # the array or container
RESULT = "()"  # the receiver; the name of a method that containers or smart pointers have; whether it gives an item
THIS = "this"  # the definition around it

_CASTS = frozenset(
    {"static_cast", "dynamic_cast", "reinterpret_cast", "const_cast", "static_pointer_cast", "dynamic_pointer_cast"}
)
_MAKERS = frozenset({"make_unique", "make_shared", "make_optional"})
# A smart pointer counts as what it points to, so these may be the members of either.
_POINTER_RESULTS = frozenset({"get", "release", "lock", "value"})
_POINTER_MEMBERS = _POINTER_RESULTS | {"reset", "swap", "has_value", "value_or", "emplace", "expired", "use_count"}
_ITEM_RESULTS = frozenset({"at", "front", "back", "top"})


def add_forms(source: Source, matches: Additions) -> None:
    for node in matches.nodes("instantiation"):
        if name := node.child_by_field_name("name"):
            arguments = code_children(node.child_by_field_name("arguments"))
            role = "generic" if node.type == "template_type" else "same"
            matches.add(role, node, {"object": [name], "value": [name], "argument": arguments})
    inner: set[int] = set()
    for node in sorted(matches.nodes("qualified"), key=lambda each: each.start_byte):
        if node.id not in inner:
            _add_qualified(matches, node, inner)
    for node in matches.nodes("access"):
        _add_access(source, matches, node)
    for node in matches.nodes("invocation"):
        _add_call(source, matches, node)
    for node in matches.nodes("initializers"):
        _add_designators(matches, node)
    for node in matches.nodes("namespace"):
        name, body = node.child_by_field_name("name"), node.child_by_field_name("body")
        for each in (name.named_children or [name]) if name else ():
            matches.add("ignore", each)
        if name and body and node.children[0].type != "inline":
            matches.add("package", name, {"body": [body]})
    for node in matches.nodes("using"):
        _add_using(matches, node)


def _add_using(matches: Additions, node: Node) -> None:
    """`using Base::size;` in a class gives no new name."""
    for used in code_children(node)[:1]:
        name = used
        while inner := name.child_by_field_name("name"):
            name = inner
        if node.children[1].type in ("namespace", "enum"):
            matches.add("import.all", node, {"module": [used]})
        elif name != used and node.parent and node.parent.type != "field_declaration_list":
            matches.add("import", node, {"alias": [name], "value": [used]})


def _name_in(node: Node) -> Node:
    """`f` in `template f<int>`."""
    if node.type == "dependent_name":
        node = node.named_children[-1]
    return (node.type.startswith("template_") and node.child_by_field_name("name")) or node


def _add_qualified(matches: Additions, whole: Node, inner: set[int]) -> None:
    """The grammar reads `a::b::c` as `a::(b::c)`."""
    node: Node | None = whole
    names: list[Node | None] = []
    while node is not None and node.type == "qualified_identifier":
        inner.add(node.id)
        names.append(node.child_by_field_name("scope"))
        node = node.child_by_field_name("name")
    if node is None:
        return
    for before, name in zip(names, [*names[1:], node], strict=True):
        if name is not None and not _name_in(name).child_count:
            matches.add("form.scoped", _name_in(name), {"object": [_name_in(before)]} if before else {})
    matches.add("same", whole, {"value": [node]})


def _add_access(source: Source, matches: Additions, node: Node) -> None:
    receiver, member = node.child_by_field_name("argument"), node.child_by_field_name("field")
    if receiver is None or member is None:
        return
    matches.add("same", node, {"value": [member]})
    name = _name_in(member)
    if name.type == "field_identifier":
        is_arrow = source.field(node, "operator") == "->"
        matches.add("form.arrow" if is_arrow else "form.dot", name, {"object": [receiver]})


def _add_call(source: Source, matches: Additions, node: Node) -> None:
    callee = node.child_by_field_name("function")
    if callee is None:
        return
    matches.add("call", node, {"callee": [callee]})
    last = callee
    while last.type == "qualified_identifier" and (name := last.child_by_field_name("name")):
        last = name
    if last.type == "template_function":
        word, types = source.field(last, "name"), code_children(last.child_by_field_name("arguments"))[:1]
        if types and word in _CASTS:
            matches.add("cast", node, {"type": types})
        elif types and word in _MAKERS:
            matches.add("new", node, {"callee": types})
    elif last.type == "field_expression" and (receiver := last.child_by_field_name("argument")):
        word = source.field(last, "field")
        if word in _ITEM_RESULTS or (word in _POINTER_RESULTS and source.field(last, "operator") == "."):
            matches.add("form.result", node, {"callee": [callee], "object": [receiver]})
    elif source.text(last) == "move" and (arguments := code_children(node.child_by_field_name("arguments"))):
        matches.add("same" if last != callee and len(arguments) == 1 else "unknown", node, {"value": arguments})


def _add_designators(matches: Additions, items: Node) -> None:
    """In `{.size = 1}` the name is a member of the list's type. A list in a list is taken for an array's item."""
    for item in items.named_children:
        if item.type == "initializer_list":
            matches.add("same", item, {"value": [items]})
        elif item.type == "initializer_pair":
            owner = items
            for designator in item.children_by_field_name("designator"):
                name = designator.named_child(0) if designator.type == "field_designator" else designator
                if name and name.type == "field_identifier":
                    matches.add("form.arrow", name, {"object": [owner]})
                    owner = name
            if (value := item.child_by_field_name("value")) and value.type == "initializer_list":
                matches.add("same", value, {"value": [owner]})


def term_of(expressions: Expressions, form: str, node: Node, parts: Parts) -> Term:
    def operand(capture: str = "object") -> Term:
        return bounded(expressions.term(parts[capture][0]))

    match form:
        case "arrow":
            return (terms.RULE, ARROW, expressions.text(node), operand())
        case "dot":
            name = expressions.text(node)
            return (terms.MEMBER, UNKNOWN if name in _POINTER_MEMBERS else operand(), name)
        case "scoped":
            return (terms.RULE, SCOPED, expressions.text(node), operand() if "object" in parts else None)
        case "tag" | "space":
            return (tag_term if form == "tag" else _space_term)(expressions, expressions.text(node), node.start_byte)
        case "target" | "item":
            return (terms.RULE, TARGET if form == "target" else ITEM, "", operand())
        case "result":
            name = terms.last_name(operand("callee"))
            return (terms.RULE, RESULT, "", operand(), name, name in _ITEM_RESULTS)
        case "this":
            return this_term(expressions, node.start_byte)
        case "initialized":
            return (terms.FREE, expressions.text(node), expressions.within(node.start_byte))
        case "offset":
            return (terms.MEMBER, expressions.instance(parts["type"][0]), expressions.text(node))
        case "record":
            return expressions.own_type(parts["body"][0].start_byte)
    raise NotImplementedError(form)


def tag_term(expressions: Expressions, name: str, byte: int) -> Term:
    """After `struct`, a name means a type even where a variable or a function has it too."""
    local = [each for each in expressions.bindings(name, byte) if each.defined]
    return expressions.bound(local[0]) if local else (terms.RULE, TAG, name, expressions.within(byte))


def _space_term(expressions: Expressions, name: str, byte: int) -> Term:
    found = expressions.bindings(name, byte)
    return expressions.bound(found[0]) if found else (terms.RULE, SPACE, name, expressions.within(byte))


def this_term(expressions: Expressions, byte: int) -> Term:
    return (terms.RULE, THIS, "", expressions.within(byte))
