"""Reads what JavaScript declares, where a name's kind goes by its value and an assignment may define a method."""

import re

from tree_sitter import Node

from sidecar.syntax.javascript.definitions import FUNCTIONS, KINDS, bare, value_of
from sidecar.syntax.javascript.expansion import Expansion, Part
from sidecar.syntax.parser import child_of_type, code_children

# Generic types whose values have the members of their arguments' values.
TRANSPARENT_TYPES = frozenset(
    {"Promise", "PromiseLike", "Awaited", "Partial", "Required", "Readonly", "NonNullable", "NoInfer"}
    | {"Pick", "Omit", "Exclude", "Extract", "InstanceType", "PropsWithChildren"}
)

_METHODS = frozenset({"method_definition", "method_signature", "abstract_method_signature"})
_FIELDS = frozenset({"field_definition", "public_field_definition", "property_signature", "pair", "enum_assignment"})
_KEYS = frozenset({"property_identifier", "shorthand_property_identifier"})
_PARAMETER_MODIFIERS = ("accessibility_modifier", "readonly", "override_modifier")
_MOST_TYPED_PARAMETERS = 8
_LONGEST_CHAIN = 16
_INTRINSIC_TAG = re.compile(r"[a-z][^.]*")


class Declarations:
    """Is given nodes from the outside in. What `define` has read is skipped when its own turn comes."""

    def __init__(self, found: Expansion, is_typed: bool) -> None:
        self._found = found
        self._source = found.source
        self.is_typed = is_typed
        self._read: set[int] = set()
        self._overloaded: tuple[str, Node | None] | None = None
        # Each stretch with a `this` of its own, and the node whose term that is.
        self.receivers: list[tuple[Node, Node | None]] = []
        # The names whose `prototype` is filled, with their bases; and those that are given methods of their own.
        self.constructors: dict[str, list[Node]] = {}
        self.owners: set[str] = set()
        # The functions that only wrap the file's code.
        self.wrappers: set[int] = set()

    def variables(self, node: Node, place: Node, is_exported: bool) -> list[Node]:
        """Returns the names."""
        declarators = [child for child in node.named_children if child.type == "variable_declarator"]
        keyword = node.children[0].type
        kind, suffix = "constant" if keyword == "const" else "variable", ".hoisted" if keyword == "var" else ""
        names = []
        for declarator in declarators:
            target, own = declarator.children[0], place if len(declarators) == 1 else declarator
            value, written = declarator.child_by_field_name("value"), declarator.child_by_field_name("type")
            if not is_exported and self._found.is_module(value):
                self._found.bind("import", target, value)
            elif target.type == "identifier":
                self._found.variables.add(self._source.text(target))
                if is_exported and value:
                    self.export(target, bare(value))
                self.define(target, own, value, kind, suffix, written)
                names.append(target)
            else:
                names += self._found.bind(f"definition.{kind}{suffix}", target, value, own, written)
        return names

    def export(self, name: Node, value: Node) -> None:
        """An exported object that gathers names, as `{ parse, print }` does, gets members even with no method."""
        if value.type == "object" and child_of_type(value, "shorthand_property_identifier"):
            self.owners.add(self._source.text(name))

    def loop(self, node: Node) -> None:
        target, collection, keyword = map(node.child_by_field_name, ("left", "right", "kind"))
        if target and collection and keyword:
            self._found.add("form.item" if child_of_type(node, "of") else "literal", keyword, object=collection)
            self._found.bind("local.hoisted" if keyword.type == "var" else "local", target, keyword)

    def define(
        self,
        name: Node,
        place: Node,
        value: Node | None,
        kind: str = "variable",
        suffix: str = "",
        written: Node | None = None,
        receiver: Node | None = None,
        **parts: Part,
    ) -> None:
        """`kind` holds unless the value tells another. `receiver` is what `this` means in a function."""
        inner = assigned(value) if value else None
        form = inner.type if inner and inner.id not in self._read else ""
        text = self._source.text(name)
        if inner and (KINDS.get(form) == "function" or form in _METHODS or form == "function_type"):
            kind, parts = self._function(name, inner, kind, receiver, parts)
        elif inner and form in KINDS:
            kind, parts = KINDS[form], self._type(inner) | parts
        elif inner and form == "object" and (text in self.owners or has_methods(inner)):
            kind, parts = "object", self._object(inner, written or _asserted(value)) | parts
        else:
            parts = {"value": value, "type": written} | parts
        self._found.add(f"definition.{kind}{suffix}", place, name=name, **parts)

    def _function(
        self, name: Node, node: Node, kind: str, receiver: Node | None, parts: dict[str, Part]
    ) -> tuple[str, dict[str, Part]]:
        self._read.add(node.id)
        text, body = self._source.text(name), node.child_by_field_name("body")
        own_name = node.child_by_field_name("name")
        if own_name and own_name != name and node.type in FUNCTIONS:
            self._found.add("ignore" if self._source.text(own_name) == text else "local", own_name)
        if body and text in self.constructors and node.type not in ("arrow_function", *_METHODS):
            self._found.add("self", body)
            self._found.add("scope.function", body)
            self._parameters(node, body)
            return "class", {"body": body, "base": self.constructors[text], **parts}

        parts = {"body": body, "inputs": self._parameters(node, receiver)} | parts
        parts["type"] = node.child_by_field_name("return_type")
        if body and body.type != "statement_block":
            parts["value"] = body
        if body and self._overloaded == (text, receiver):  # Callers see only the overloads.
            self._found.add("nothing", body)
            parts |= {"type": body, "inputs": None}
        self._overloaded = (text, receiver) if node.type in ("function_signature", "method_signature") else None
        if node.type in _METHODS and child_of_type(node, "get", "set"):
            return "property", parts
        if text == "constructor" and kind == "field":
            return "constructor", parts
        return "method" if kind == "method" else "function", parts

    def function(self, node: Node) -> None:
        """One with no name of its own, or a signature in a type."""
        if node.id not in self._read:
            self._found.add("scope.namespace" if node.id in self.wrappers else "scope.function", node)
            self._parameters(node, None)
            if node.type in FUNCTIONS and (name := node.child_by_field_name("name")):
                self._found.add("local", name)

    def _parameters(self, function: Node, receiver: Node | None) -> Node | None:
        """Returns the list, if its types are worth keeping."""
        found, listed = self._found, function.child_by_field_name("parameters")
        parameters = code_children(listed) if listed else function.children_by_field_name("parameter")
        is_expression = not found.is_deep and (function.type in FUNCTIONS or function.type == "method_definition")
        earlier: list[Node] = []
        for node in parameters:
            pattern, written = node.child_by_field_name("pattern") or node, node.child_by_field_name("type")
            if written:
                found.add("cast", node, type=written)
            elif is_expression and len(earlier) < _MOST_TYPED_PARAMETERS and pattern.type != "rest_pattern":
                found.add("form.parameter", node, object=function, argument=earlier)
            if pattern.type == "this":
                receiver = node
                continue
            earlier.append(node)
            if receiver and pattern != node and (modifier := child_of_type(node, *_PARAMETER_MODIFIERS)):
                self._parameter_property(node, pattern, modifier, receiver)
            else:
                found.bind("local", pattern, node, type=written)
        if function.type != "arrow_function":
            self.receivers.append((function, receiver))
        if listed is None or not earlier or not self.is_typed:
            return None
        found.add("form.inputs", listed, argument=earlier[:_MOST_TYPED_PARAMETERS])
        return listed

    def _parameter_property(self, node: Node, name: Node, modifier: Node, receiver: Node) -> None:
        """It defines a field, and inside the constructor its bare name means that."""
        written, default = node.child_by_field_name("type"), node.child_by_field_name("value")
        self._found.add("definition.field", node, name=name, object=receiver, type=written, value=default)
        self._found.add("member", modifier, object=receiver, name=name)
        self._found.add("import", node, alias=name, value=modifier)

    def anonymous_class(self, node: Node) -> None:
        if node.id not in self._read:
            name = node.child_by_field_name("name")
            self.define(name or node.children[0], node, node, suffix="" if name else ".anonymous")

    def _type(self, node: Node) -> dict[str, Part]:
        """A class, an interface, an enum or a namespace."""
        self._read.add(node.id)
        body = node.child_by_field_name("body")
        if node.type == "class" and (name := node.child_by_field_name("name")):
            self._found.add("ignore", name)
        if body and KINDS[node.type] == "namespace":
            self._found.add("scope.namespace", body)
        elif body:
            self.members(body, "constant" if node.type == "enum_declaration" else "field")
        clauses = [child for child in node.children if child.type in ("class_heritage", "extends_type_clause")]
        bases = [base for clause in clauses for base in code_children(clause)]
        if bases and bases[0].type.endswith("_clause"):
            bases = [base for clause in bases for base in code_children(clause) if base.type != "type_arguments"]
        return {"body": body, "base": list(map(self._underlying, bases))}

    def alias(self, name: Node, node: Node, place: Node) -> None:
        """One that lists members is an interface in all but its spelling."""
        written = node.child_by_field_name("value")
        pieces, waiting = [], [written] if written else []
        while waiting:
            piece = waiting.pop()
            if piece.type in ("intersection_type", "parenthesized_type"):
                waiting += reversed(code_children(piece))
            else:
                pieces.append(self._underlying(piece))
        bodies = [piece for piece in pieces if piece.type == "object_type"]
        for body in bodies:
            self.members(body)
        if bodies:
            bases = [piece for piece in pieces if piece.type != "object_type"]
            self._found.add("definition.interface", place, name=name, body=bodies[0], base=bases)
        else:
            self._found.add("definition.type", place, name=name, type=written)

    def _underlying(self, written: Node) -> Node:
        """`Cart` for `Partial<Cart>`."""
        while written.type == "generic_type" and self._source.field(written, "name") in TRANSPARENT_TYPES:
            arguments = code_children(written.child_by_field_name("type_arguments"))
            if not arguments:
                break
            written = arguments[0]
        return written

    def _object(self, node: Node, written: Node | None) -> dict[str, Part]:
        if node.type == "object":
            self._read.add(node.id)
            self.members(node)
            self._found.add_keys(
                node, [key for each in code_children(node) if not holds_function(each) and (key := key_of(each))]
            )
        if written and written.type == "type_annotation":
            written = next(iter(code_children(written)), None)
        return {"body": node if node.named_child_count else None, "base": written and self._underlying(written)}

    def members(self, body: Node, kind: str = "field") -> None:
        self._found.add("self", body)
        if body.type == "class_body":
            self.receivers.append((body, body))
        decorator = None
        for member in code_children(body):
            if member.type == "decorator":
                decorator = decorator or member
                continue
            if member.type == "shorthand_property_identifier":
                self._found.add("further.use", member, value=member)
                self.define(member, member, member, kind)
            elif name := name_of(member):
                value, written = _value_of(member), member.child_by_field_name("type")
                self.define(name, member, value, kind, written=written, receiver=body, start=decorator)
            decorator = None

    def anonymous_object(self, node: Node) -> None:
        """Its methods belong to the definition around it."""
        if node.id in self._read:
            return
        members = code_children(node)
        self._found.add_keys(node, list(filter(None, map(key_of, members))))
        if methods := list(filter(holds_function, members)):
            self._found.add("scope", node)
            self._found.add("rule.object", node)
            self.methods(methods, node, ".unbound")

    def methods(self, members: list[Node], receiver: Node, suffix: str = "", owner: Node | None = None) -> None:
        for member in members:
            if name := name_of(member):
                self.define(name, member, _value_of(member), "method", suffix, receiver=receiver, owner=owner)

    def take(self, node: Node) -> list[Node]:
        """The members of an object that the caller reads."""
        self._read.add(node.id)
        return code_children(node)

    def element(self, node: Node) -> None:
        name = node.child_by_field_name("name")
        if name is None:
            return
        if _INTRINSIC_TAG.fullmatch(self._source.text(name)):
            self._found.add("ignore", name)
        elif node.type != "jsx_closing_element":
            self._found.add("call", node, callee=name)
            attributes = (each.children[0] for each in node.children_by_field_name("attribute"))
            self._found.add_keys(node, [each for each in attributes if each.type == "property_identifier"])


def name_of(member: Node) -> Node | None:
    if member.type in ("property_identifier", "string"):
        name: Node | None = member
    elif member.type in _METHODS or member.type in _FIELDS:
        name = next(filter(None, map(member.child_by_field_name, ("name", "key", "property"))), None)
    else:
        return None
    return next(iter(name.named_children), None) if name and name.type == "string" else name


def key_of(member: Node) -> Node | None:
    key = member.child_by_field_name("key") or member.child_by_field_name("name") or member
    return key if key.type in _KEYS else None


def holds_function(member: Node) -> bool:
    if member.type != "pair":
        return member.type == "method_definition"
    return (value := value_of(member)) is not None and value.type in FUNCTIONS


def has_methods(node: Node) -> bool:
    return any(map(holds_function, node.named_children))


def _value_of(member: Node) -> Node | None:
    """A method is its own value, and a function's type stands for the function."""
    if member.type in _METHODS:
        return member
    if member.type == "property_signature":
        return next(
            (each for each in code_children(member.child_by_field_name("type")) if each.type == "function_type"), None
        )
    return member.child_by_field_name("value")


def assigned(value: Node) -> Node:
    """The value at the end of `a = b = value`."""
    for _ in range(_LONGEST_CHAIN):
        if (value := bare(value)).type != "assignment_expression":
            break
        value = value.children[-1]
    return value


def _asserted(value: Node | None) -> Node | None:
    """The type in `value as Type` or `value satisfies Type`."""
    is_asserted = value is not None and value.type in ("as_expression", "satisfies_expression")
    return next(iter(code_children(value)[1:]), None) if is_asserted else None
