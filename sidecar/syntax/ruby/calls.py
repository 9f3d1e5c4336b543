"""Adds the matches for what Ruby says by calls and assignments: attributes, mixins, tests, and names in symbols."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from sidecar.syntax.parser import Source, code_children
from sidecar.syntax.ruby.definitions import arguments_of
from sidecar.syntax.symbols.additions import Additions
from sidecar.syntax.symbols.scopes import Parts

ATTRIBUTE = "attribute"

_ATTRIBUTES = re.compile(r"(?:thread_)?[cm]?attr_(?:reader|writer|accessor)|class_attribute")
_DEFINERS = {
    **dict.fromkeys(("alias_method", "define_method"), "function"),
    **dict.fromkeys(("scope", "define_singleton_method"), "function"),
    "task": "task",
}
_TESTS = frozenset({"it", "test", "specify", "scenario"})
_MIXINS = frozenset({"include", "extend", "prepend"})
_MAKERS = {"Struct.new": "class", "Data.define": "class", "Class.new": "class", "Module.new": "module"}
# What these make may have any methods.
_OPEN_ENDED = frozenset({"Class", "Module", "Struct", "Object", "BasicObject", "SimpleDelegator"})
# Their first argument names a method of the receiver, and the others' arguments all name methods of the class.
_SENDERS = frozenset({"send", "__send__", "public_send", "try", "try!", "method", "respond_to?", "instance_method"})
_MARKERS = frozenset(
    {
        "private",
        "protected",
        "public",
        "module_function",
        "private_class_method",
        "public_class_method",
        "helper_method",
    }
)
_TAKE_NAMES = re.compile(r"inject|reduce|stubs?|expects?|.*(?:method|receive|send|callback|instance_variable).*")
_LISTS = ("left_assignment_list", "destructured_left_assignment", "rest_assignment")
_SYMBOLS = ("simple_symbol", "bare_symbol")


class Calls:
    def __init__(self, source: Source, additions: Additions) -> None:
        self._source = source
        self._additions = additions
        self._add = additions.add

    def read(self) -> None:
        nodes = self._additions.nodes
        for node in nodes("call"):
            self._read_call(node)
        for node in nodes("container"):
            self._read_container(node)
        for node in nodes("assignment"):
            self._read_assignment(node)
        for node in nodes("method"):
            body = node.child_by_field_name("body")
            results = code_children(body)[-1:] if body and body.type == "body_statement" else [body]
            for result in filter(None, results):
                self._add("return", result, {"value": [result]})

    def _read_container(self, node: Node) -> None:
        if name := node.child_by_field_name("name"):
            superclass = code_children(node.child_by_field_name("superclass"))
            bases = self._mixins(node.child_by_field_name("body")) + superclass
            self._define_constant(node.type, node, name, {"base": bases})

    def _mixins(self, body: Node | None) -> list[Node]:
        """The last to be mixed in comes first."""
        statements = code_children(body)
        for singleton in [each for each in statements if each.type == "singleton_class"]:
            statements += code_children(singleton.child_by_field_name("body"))
        calls = (
            each for each in reversed(statements) if each.type == "call" and not each.child_by_field_name("receiver")
        )
        mixins = (
            each for call in calls if self._source.field(call, "method") in _MIXINS for each in arguments_of(call)
        )
        return [each for each in mixins if each.type != "self"]

    def _define_constant(self, kind: str, node: Node, name: Node, parts: Parts) -> None:
        if name.type == "scope_resolution":
            if owner := name.child_by_field_name("scope"):
                self._add("scope.outer", owner)
            parts["owner" if owner else "_root"] = [owner or name]
            name = name.child_by_field_name("name") or name
        self._add(f"definition.{kind}.hoisted", node, {"name": [name], **parts})

    def _read_assignment(self, node: Node) -> None:
        left, right = node.child_by_field_name("left"), node.child_by_field_name("right")
        if left is None or right is None:
            return
        is_plain = node.type == "assignment"
        has_value = left.type not in _LISTS and (is_plain or self._source.field(node, "operator") == "||=")
        # The assignment itself has no form unless it is given one here, so it stands for an unknown value.
        value: Parts = {"value": [right if has_value else node]}
        if has_value:
            self._add("same", node, value)
        targets = [left]
        for target in targets:
            if target.type in _LISTS:
                targets += target.named_children
            elif target.type == "identifier":
                self._add("local", target, value)
                self._add("rule.assigned", target, value)
            elif target.type in ("instance_variable", "class_variable"):
                operator = node.children[1]  # Any node that has no other form can stand for `self`.
                self._add("self", operator)
                self._add("definition.field", node, {"name": [target], "object": [operator], **value})
            elif target.type == "call" and (method := target.child_by_field_name("method")):
                receiver = code_children(target)[:1]
                self._add(
                    "rule.setter",
                    method,
                    {"name": [method], "object": receiver} | ({} if is_plain else {"_reads": [method]}),
                )
            elif target.type in ("constant", "scope_resolution"):
                self._read_constant(node, target, right if has_value else None)
            elif target.type == "global_variable":
                self._add("definition.variable.hoisted", node, {"name": [target]})

    def _read_constant(self, node: Node, name: Node, value: Node | None) -> None:
        call = value if value and value.type == "call" else None
        maker = f"{self._source.field(call, 'receiver')}.{self._source.field(call, 'method')}" if call else ""
        block = call and call.child_by_field_name("block")
        if call is None or maker not in _MAKERS:
            self._define_constant("constant", node, name, {"value": [value]} if value else {})
            return
        bases = self._mixins(block and block.child_by_field_name("body"))
        bases += arguments_of(call)[:1] if maker == "Class.new" else []
        self._define_constant(_MAKERS[maker], node, name, {"base": bases} | ({"body": [block]} if block else {}))
        for symbol in arguments_of(call):
            if symbol.type == "simple_symbol":
                self._add(f"definition.{ATTRIBUTE}.hoisted", symbol, {"name": [symbol]})

    def _read_call(self, node: Node) -> None:
        method, receiver = node.child_by_field_name("method"), node.child_by_field_name("receiver")
        if method is None or method.type == "super":
            return
        word, arguments = self._source.text(method), arguments_of(node)
        on: Parts = {"object": [receiver]} if receiver else {}
        self._add("form.sent", method, on)
        if word == "new" and receiver and self._source.text(receiver) in _OPEN_ENDED:
            self._add("unknown", node)
        elif word == "new" and receiver:
            self._add("new", node, {"callee": [receiver]})
        elif word == "new":
            self._add("form.own_instance", node)
        elif word in ("dup", "clone", "freeze", "tap", "itself") and receiver:
            self._add("same", node, {"value": [receiver]})
        elif word == "class" and receiver and receiver.type == "self":
            self._add("form.own_class", node)
        else:
            self._add("call", node, {"callee": [method]})
        if arguments and (receiver is None or word in _SENDERS or _TAKE_NAMES.fullmatch(word)):
            self._read_arguments(node, word, arguments, on)

    def _read_arguments(self, node: Node, word: str, arguments: list[Node], on: Parts) -> None:
        first, block = arguments[0], node.child_by_field_name("block")
        symbols = [each for each in arguments if each.type == "simple_symbol"]
        for symbol in _symbols_in(arguments):
            self._add("form.symbol", symbol)
        if word in _SENDERS and first.type == "simple_symbol":
            self._add("form.sent", first, on)
        elif word in _MARKERS or word == "alias_method":
            for symbol in symbols:
                self._add("form.marked", symbol)
        if on:
            return
        if _ATTRIBUTES.fullmatch(word):
            for symbol in symbols:
                self._add(f"definition.{ATTRIBUTE}.hoisted", node, {"name": [symbol]})
        elif word in _DEFINERS and (name := first.child_by_field_name("key") or first).type.endswith(
            ("e_symbol", "y_symbol")
        ):
            self._add(
                f"definition.{_DEFINERS[word]}.hoisted", node, {"name": [name]} | ({"body": [block]} if block else {})
            )
        elif word in _TESTS and block and first.type == "string":
            self._add("definition.test.hoisted", node, {"name": [first], "body": [block]})
        elif word in ("let", "let!", "subject") and block and symbols:
            last = code_children(block.child_by_field_name("body"))[-1:]
            self._add("local", symbols[0], {"value": last} if last else {})
        elif word in ("raise", "fail") and first.type in ("constant", "scope_resolution"):
            self._add("new", node, {"callee": [first]})


def _symbols_in(arguments: list[Node]) -> Iterator[Node]:
    """Those that may name a method: the arguments, the values of options, and the items of lists among them."""
    waiting = list(arguments)
    for node in waiting:
        if node.type in _SYMBOLS:
            yield node
        elif node.type == "pair":
            waiting += filter(None, [node.child_by_field_name("value")])
        elif node.type in ("array", "symbol_array"):
            waiting += node.named_children
