"""What a Kotlin file binds that a query cannot capture: receivers, `it`, narrowed types, and declarations' parts."""

import re
from bisect import insort
from collections.abc import Iterator, Sequence
from typing import Final, NamedTuple

from tree_sitter import Node

from sidecar.syntax.kotlin.definitions import kind_of
from sidecar.syntax.parser import Source, child_of_type, code_children
from sidecar.syntax.symbols import terms
from sidecar.syntax.symbols.build import TableBuilder
from sidecar.syntax.symbols.classes import HANDED, INPUTS, MAYBE
from sidecar.syntax.symbols.expressions import Expressions
from sidecar.syntax.symbols.scopes import Binding, Parts, ScopeKind
from sidecar.syntax.symbols.terms import NOTHING, RULE, UNKNOWN, Term, bounded, either

# The cases of `RULE` terms, each with the operands that follow its name.
RECEIVER: Final = "this->"  # the callee that is given a lambda, whose receiver this is
KEYWORD: Final = "="  # the callee that is given this named argument

_RECEIVERS = "<receivers>"
_MOST_RECEIVERS = 3
# Each name in a lambda carries its receivers' terms.
_LONGEST_RECEIVER = 260
_TYPES = ("user_type", "nullable_type", "function_type", "parenthesized_type", "non_nullable_type")
_BODIES = ("class_body", "enum_class_body", "function_body", "block", "getter", "constructor_delegation_call")
_TEMPLATE = re.compile(rb"\\.|\$([A-Za-z_]\w*)")
_CODE_WORD = re.compile(rb'//.*|/\*[\s\S]*?(?:\*/|\Z)|"(?:[^"\\\n$]|\\.)*+"|(\.?)([A-Za-z_]\w*)(\(?)')


class Receiver(NamedTuple):
    """A value whose members need no prefix. `own_type` is the class in which its function or lambda stands."""

    label: str
    own_type: Term
    term: Term


def receivers(expressions: Expressions, byte: int) -> Sequence[Receiver]:
    """The innermost first."""
    found = expressions.bindings(_RECEIVERS, byte)
    return found[0].term or () if found else ()


def complete(source: Source, parts: Parts) -> Iterator[Parts]:
    """Adds a declaration's parts to its match, and gives the further matches that it needs."""
    role = next((each for each in parts if each.startswith("definition.")), "")
    node = parts[role][0]
    if node.type in ("class_declaration", "property_declaration"):
        parts[f"definition.{kind_of(source, node, 0)}"] = parts.pop(role)
    if body := child_of_type(node, *_BODIES):
        parts["body"] = [body]
    holder = node.parent if role.endswith(".anonymous") else node
    for listed in code_children(holder and child_of_type(holder, "delegation_specifiers")):
        for base in code_children(listed)[-1:]:
            written = base if base.type in _TYPES else base.named_children[0]
            parts.setdefault("base", []).append(written)
            if holder == node and written.type == "user_type":
                yield {"scope.outer": written.named_children[:1]}
            if base.type == "constructor_invocation":
                yield {"rule.constructed": [written]}
    if node.type in ("function_declaration", "property_declaration"):
        _complete_member(node, parts)


def _complete_member(node: Node, parts: Parts) -> None:
    if listed := child_of_type(node, "function_value_parameters"):
        parts["parameters"] = [listed]
        if (after := listed.next_named_sibling) and after.type in _TYPES:
            parts["type"] = [after]
    getter, delegate = child_of_type(node, "getter"), child_of_type(node, "property_delegate")
    holder = child_of_type(getter or node, "function_body") or node
    values = [mark.next_named_sibling] if (mark := child_of_type(holder, "=")) else []
    for call in code_children(delegate):
        block = child_of_type(call, "annotated_lambda")
        if block and call.children[0].text == b"lazy":
            values += code_children(block.named_children[-1])[-1:]
    if found := list(filter(None, values)):
        parts["value"] = found


def inputs_of(expressions: Expressions, node: Node) -> Term:
    """The type that the declaration extends, and the receiver and the one parameter of a lambda in its last place."""
    extended = _extended(node)
    own = extended and expressions.instance(extended)
    listed = child_of_type(node, "function_value_parameters")
    last = [each for each in code_children(listed) if each.type == "parameter"][-1:]
    written = last[0].named_children[-1] if last else None
    if written is None or written.type != "function_type":
        return (RULE, INPUTS, "", own, None, None)
    receiver, handed = _extended(written), code_children(child_of_type(written, "function_type_parameters"))
    item = handed[0].named_children[-1] if handed and handed[0].type == "parameter" else next(iter(handed), None)
    return (
        RULE,
        INPUTS,
        "",
        own,
        expressions.instance(receiver) if receiver else NOTHING,
        item and expressions.instance(item),
    )


def _extended(node: Node) -> Node | None:
    dot = child_of_type(node, ".")
    return dot and dot.prev_named_sibling


def bind_extension(builder: TableBuilder, node: Node) -> None:
    """In an extension, `this` is the value that it is called on. A property's `field` is no member."""
    scope = builder.scopes.at(node.start_byte)
    if extended := _extended(node):
        _add_receiver(builder, node, terms.simple_name(scope.definition), builder.expressions.instance(extended))
    for accessor in (each for each in node.named_children if each.type in ("getter", "setter")):
        term = (terms.DEFINED, scope.definition) if scope.definition else UNKNOWN
        builder.bind("field", builder.scopes.at(accessor.start_byte), Binding({}, 0, term=term))


def _add_receiver(builder: TableBuilder, node: Node, label: str, term: Term) -> None:
    expressions, byte = builder.expressions, node.start_byte
    own = Receiver(label, expressions.own_type(byte), term if len(repr(term)) < _LONGEST_RECEIVER else UNKNOWN)
    outer = list(receivers(expressions, byte))
    if len(outer) >= _MOST_RECEIVERS:
        outer[_MOST_RECEIVERS - 2 :] = [outer[-1]._replace(term=UNKNOWN)]
    builder.bind(_RECEIVERS, builder.scopes.at(byte), Binding({}, 0, is_import=True, term=(own, *outer)))


def bind_lambda(builder: TableBuilder, node: Node, without_receiver: frozenset[str]) -> None:
    expressions, scope = builder.expressions, builder.scopes.at(node.start_byte)
    call = _call_around(node)
    callee = bounded(expressions.term(call.named_children[0])) if call else UNKNOWN
    name = builder.source.text(expressions.head(call.named_children[0])) if call else ""
    subjects = code_children(call and child_of_type(call, "value_arguments"))
    if name == "with" and subjects:
        _add_receiver(builder, node, name, expressions.term(subjects[0].named_children[-1]))
    elif name not in without_receiver:
        _add_receiver(builder, node, name, (RULE, RECEIVER, "", callee))

    handed = (RULE, HANDED, "", callee)
    listed = code_children(child_of_type(node, "lambda_parameters"))
    if len(listed) == 1 and listed[0].type == "variable_declaration" and listed[0].named_child_count == 1:
        for binding in scope.names.get(builder.source.text(listed[0]), ())[:1]:
            binding.term = handed
    elif not listed and name not in ("apply", "run", "with"):
        # A lambda that takes nothing leaves `it` to the one around it.
        outer = [expressions.bound(each) for each in expressions.bindings("it", node.start_byte)]
        term = handed if name in without_receiver else either([handed, *outer])
        builder.bind("it", scope, Binding({}, 0, term=bounded(term)))


def _call_around(node: Node) -> Node | None:
    """The call whose last argument is this lambda."""
    holder = node.parent
    if holder is not None and holder.type == "value_argument" and holder.next_named_sibling is None:
        holder = holder.parent
    call = holder.parent if holder and holder.type in ("annotated_lambda", "value_arguments") else None
    if call is None or call.type != "call_expression":
        return None
    inner = call.named_children[0]
    return inner if inner.type == "call_expression" else call


def bind_narrowing(builder: TableBuilder, node: Node) -> None:
    """After `x is Cart` a local may have either type, to the end of the branch; after `!is` or `as`, of its block."""
    around = node.parent
    subject, written = node.child_by_field_name("left"), node.named_children[-1]
    if node.type == "type_test" and around and around.parent:
        subject = next(iter(code_children(child_of_type(around.parent, "when_subject"))), None)
    if subject is not None and subject.type == "this_expression":
        _narrow_this(builder, node, written)
        return
    name = builder.source.text(subject)
    found = builder.expressions.bindings(name, node.start_byte)
    if around is None or not found or found[0].defined or found[0].is_import:
        return
    before, scope = builder.expressions.bound(found[0]), builder.scopes.at(node.start_byte)
    changes = [(node.end_byte, bounded(either([before, builder.expressions.instance(written)])))]
    while around.type == "binary_expression" and around.parent:
        around = around.parent
    if child_of_type(node, "is") and around.type in ("if_expression", "when_entry"):
        changes.append((around.end_byte, before))
    for since, term in changes if scope.kind is not ScopeKind.TYPE else ():
        insort(scope.names.setdefault(name, []), Binding({}, since, term=term), key=lambda each: each.since)


def _narrow_this(builder: TableBuilder, node: Node, written: Node) -> None:
    """The types that `this` is tested for make one more receiver, which is asked last."""
    around = receivers(builder.expressions, node.start_byte)
    tested = [each.term for each in around if each.own_type == NOTHING]
    last = Receiver("", NOTHING, bounded(either([*tested, builder.expressions.instance(written)])))
    term = (*(each for each in around if each.own_type != NOTHING), last)
    builder.scopes.at(node.start_byte).names[_RECEIVERS] = [Binding({}, 0, is_import=True, term=term)]


def bind_constructor_parameters(builder: TableBuilder, node: Node) -> None:
    """The call of the base and the initializers see them, but methods and accessors do not."""
    names, owner = builder.scopes.at(node.start_byte).names, node.parent
    if owner is None or not names:
        return
    members = code_children(child_of_type(owner, "class_body", "enum_class_body"))
    for each in (*owner.named_children, *members):
        is_initialized = each.type == "property_declaration" and child_of_type(each, "=", "property_delegate")
        if is_initialized or each.type in ("anonymous_initializer", "delegation_specifiers"):
            scope = builder.scopes.at(each.end_byte - 1 if each.type == "delegation_specifiers" else each.start_byte)
            scope = scope.parent if scope.kind is ScopeKind.OUTER and scope.parent else scope
            scope.names = names | scope.names if scope.names else names


def read_keyword(builder: TableBuilder, name: Node) -> None:
    """A named argument of a constructor, or of `copy`, names a property."""
    builder.taken.add(name.start_byte)
    call = name.parent and name.parent.parent and name.parent.parent.parent
    callee = builder.expressions.term(call.named_children[0]) if call else UNKNOWN
    called = terms.last_name(callee)
    if called == "copy" or called[:1].isupper():
        builder.add_use(name, "use", (RULE, KEYWORD, builder.source.text(name), bounded(callee)))


def read_template(builder: TableBuilder, node: Node) -> None:
    """The grammar leaves `$name` as text in a string of one line."""
    row, column = node.start_point
    for match in _TEMPLATE.finditer(builder.source.data, node.start_byte, node.end_byte):
        if match[1]:
            name, byte = match[1].decode(), match.start(1)
            found = builder.expressions.bindings(name, byte)
            if not found or found[0].defined or found[0].is_import:
                builder.note(row, column + byte - node.start_byte, "use", builder.expressions.named(name, byte, found))


def read_blanked(builder: TableBuilder, spans: Sequence[tuple[int, int]]) -> None:
    """Where the parser saw nothing, a name with a capital is looked up, and any other may be a use of anything."""
    data = builder.source.data
    row = position = 0
    for start, end in sorted(spans):
        for match in _CODE_WORD.finditer(data, max(start, position), end):
            if match[2] and match[2] != b"constructor":
                name, byte = match[2].decode(), match.start(2)
                row, position = row + data.count(b"\n", position, byte), byte
                is_plain = name[:1].isupper() and not match[1]
                term = builder.expressions.named(name, byte) if is_plain else (RULE, MAYBE, name)
                builder.note(row, byte - data.rfind(b"\n", 0, byte) - 1, "call" if match[3] else "use", term)
                position = match.end(2)
