"""The symbols that one JavaScript or TypeScript declaration defines, whether or not they are exported."""

from collections.abc import Iterator

from tree_sitter import Node

from sidecar.syntax.doc_comments import doc_above
from sidecar.syntax.facts import Symbol, distinct
from sidecar.syntax.parser import Source, child_of_type, code_children, first_line, last_line
from sidecar.syntax.signature import signature_of

FUNCTIONS = frozenset({"function_expression", "arrow_function", "generator_function"})
VARIABLES = frozenset({"lexical_declaration", "variable_declaration"})
BRANCHES = frozenset(
    {"if_statement", "else_clause", "try_statement", "catch_clause", "finally_clause", "statement_block", "ERROR"}
)

KINDS = {
    **dict.fromkeys(FUNCTIONS, "function"),
    **dict.fromkeys(("function_declaration", "generator_function_declaration", "function_signature"), "function"),
    **dict.fromkeys(("class_declaration", "abstract_class_declaration", "class"), "class"),
    **dict.fromkeys(("module", "internal_module"), "namespace"),
    "interface_declaration": "interface",
    "type_alias_declaration": "type",
    "enum_declaration": "enum",
}

_METHODS = frozenset({"method_definition", "method_signature", "abstract_method_signature"})
_FIELDS = frozenset({"field_definition", "public_field_definition", "pair"})
_WRAPPERS = frozenset({"parenthesized_expression", "as_expression", "satisfies_expression", "non_null_expression"})
_BOUND_NAMES = frozenset({"identifier", "shorthand_property_identifier_pattern"})


def bare(node: Node) -> Node:
    """The expression inside any parentheses and type assertions."""
    while node.type in _WRAPPERS and (inner := code_children(node)):
        node = inner[0]
    return node


def value_of(node: Node, field: str = "value") -> Node | None:
    value = node.child_by_field_name(field)
    return None if value is None else bare(value)


def literal(source: Source, node: Node | None) -> str:
    """The content of a string with nothing substituted into it."""
    if node is None or node.type not in ("string", "template_string") or child_of_type(node, "template_substitution"):
        return ""
    return source.text(node)[1:-1]


def name_text(source: Source, node: Node | None) -> str:
    return literal(source, node) or " ".join(source.text(node).split())


def is_required(source: Source, value: Node | None) -> bool:
    """Whether the value is `require(…)`, or a property of it."""
    while value is not None and value.type == "member_expression":
        value = value.child_by_field_name("object")
    return value is not None and value.type == "call_expression" and source.field(value, "function") == "require"


def wrapped_component(source: Source, value: Node) -> str:
    """The capitalised name inside calls such as `memo(Card)` and `connect(select)(Card)`."""
    while value.type == "call_expression" and (arguments := code_children(value.child_by_field_name("arguments"))):
        value = bare(arguments[0])
    name = source.text(value) if value.type == "identifier" else ""
    return name if name[:1].isupper() else ""


def called_at_once(statement: Node) -> Node | None:
    """The body of the function that a statement such as `(function () { … })()` wraps its code in."""
    if statement.type != "expression_statement":
        return None
    call: Node | None = bare(statement.children[0])
    if call is not None and call.type == "unary_expression":
        call = value_of(call, "argument")
    if call is None or call.type != "call_expression":
        return None
    function = value_of(call, "function")
    if function is not None and function.type == "member_expression":
        function = value_of(function, "object")
    if function is None or function.type not in FUNCTIONS:
        return None

    # A universal module hands its real body to a small loader.
    passed = [bare(argument) for argument in code_children(call.child_by_field_name("arguments"))]
    functions = [function, *(argument for argument in passed if argument.type in FUNCTIONS)]
    body = max(functions, key=lambda node: node.end_byte - node.start_byte).child_by_field_name("body")
    return body if body is not None and body.type == "statement_block" else None


def declared(source: Source, node: Node, statement: Node, doc: str) -> Iterator[Symbol]:
    """The symbols of the declaration `node`, which is `statement` or stands within it."""
    if node.type in KINDS:
        yield define(source, name_text(source, node.child_by_field_name("name")), node, statement, doc)
    elif node.type in VARIABLES:
        declarators = [child for child in node.named_children if child.type == "variable_declarator"]
        for declarator in declarators:
            value = value_of(declarator)
            if is_required(source, value) and statement.type != "export_statement":
                continue
            place = statement if len(declarators) == 1 else declarator
            kind = "constant" if node.children[0].type == "const" else "variable"
            for name in _bound_names(source, declarator.children[0]):
                yield define(source, name, value, place, doc if declarator is declarators[0] else "", kind)


def define(source: Source, name: str, value: Node | None, place: Node, doc: str, kind: str = "variable") -> Symbol:
    """A private symbol that takes its lines from `place`, and its kind and members from its value."""
    members: tuple[Symbol, ...] = ()
    if value is not None:
        kind = KINDS.get(value.type, kind)
        body = member_list(value)
        members = () if body is None else distinct(_members(source, body))
    signature = head_of(source, place, value)
    return Symbol(name, kind, first_line(place), last_line(place), doc, False, members, signature)


def head_of(source: Source, place: Node, value: Node | None) -> str:
    """The signature of the statement or member `place`, which may hold a function or a class as its `value`."""
    body = value and (value if value.type == "object" else value.child_by_field_name("body"))
    return signature_of(source, place, body).removeprefix("export ").removesuffix(" =>")


def member_list(value: Node) -> Node | None:
    """The node whose children are the members of a class, an interface, a namespace or an object."""
    if value.type == "object":
        return value
    has_members = KINDS.get(value.type) in ("class", "interface", "namespace")
    return value.child_by_field_name("body") if has_members else None


def method_name(source: Source, member: Node) -> str:
    """The name of a member that is a method or holds a function, and otherwise nothing."""
    if member.type in _FIELDS:
        value = value_of(member)
        if value is None or value.type not in FUNCTIONS:
            return ""
    elif member.type not in _METHODS:
        return ""
    return member_name(source, member)


def member_name(source: Source, member: Node) -> str:
    names = (member.child_by_field_name(field) for field in ("name", "property", "key"))
    return name_text(source, next(filter(None, names), None))


def _members(source: Source, body: Node) -> Iterator[Symbol]:
    siblings = body.named_children
    for index, member in enumerate(siblings):
        inner = member.child_by_field_name("declaration") or member
        if name := method_name(source, member):
            kind = "constructor" if name == "constructor" else "method"
        elif kind := KINDS.get(inner.type, ""):
            name = source.field(inner, "name")
        else:
            continue

        first = index
        while first and siblings[first - 1].type == "decorator":
            first -= 1
        access = source.text(child_of_type(member, "accessibility_modifier"))
        is_public = access in ("", "public") and not name.startswith(("#", "_"))
        doc = doc_above(source, siblings, first)
        signature = head_of(source, member, value_of(member))
        yield Symbol(name, kind, first_line(siblings[first]), last_line(member), doc, is_public, (), signature)


def _bound_names(source: Source, pattern: Node) -> Iterator[str]:
    stack = [pattern]
    while stack:
        node = stack.pop()
        if node.type in _BOUND_NAMES:
            yield source.text(node)
        elif inner := node.child_by_field_name("value") or node.child_by_field_name("left"):
            stack.append(inner)
        else:
            stack += reversed(node.named_children)
