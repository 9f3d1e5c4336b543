"""Goes through a JavaScript file's `@expand` matches, and reads those that tie it to others: ES modules and CommonJS.

An `offer.*` match has the `name` that is offered, and a `value` unless the file defines that name.
"""

import re
from collections.abc import Callable, Iterator

from tree_sitter import Node

from sidecar.syntax.javascript.declarations import Declarations, assigned, holds_function, key_of, name_of
from sidecar.syntax.javascript.definitions import BRANCHES, FUNCTIONS, KINDS, VARIABLES, bare, called_at_once, value_of
from sidecar.syntax.javascript.expansion import Expansion
from sidecar.syntax.parser import Source, child_of_type, code_children
from sidecar.syntax.symbols.scopes import Parts

GLOBAL_OBJECTS = frozenset({"window", "globalThis", "global", "self"})

_EXPAND = "expand."
_DEEPEST = 48
_LONGEST_CALLEE = 40
_LONGEST_TARGET = 200
_TEST = re.compile(r"(?:[fx]?it|test)(?:\.(?:only|skip|todo|concurrent|serial|fails|failing))*")
_TABLE_TEST = re.compile(rb"(?:it|test)(?:\.\w+)*\.(?:each|for|skipIf|runIf)\b")
_MODULE_LOADERS = frozenset({"require", "jest.requireActual", "vi.importActual"})
_INHERITING = re.compile(r"(?:\w+\.)?inherits|Object\.setPrototypeOf")
_TARGET = re.compile(r"([\w$]+)(\.prototype)?(?:\.([\w$]+))?")


def expand(source: Source, found: list[tuple[int, Parts]], is_typed: bool) -> list[tuple[int, Parts]]:
    kept: list[tuple[int, Parts]] = []
    wanted: list[tuple[int, int, str, Node]] = []
    for match in found:
        parts = match[1]
        if role := next((each for each in parts if each.startswith(_EXPAND)), None):
            node = parts.pop(role)[0]
            wanted.append((node.start_byte, -node.end_byte, role.removeprefix(_EXPAND), node))
        if parts:
            kept.append(match)
    wanted.sort(key=lambda each: each[:2])
    expansion = Expansion(source)
    _Statements(expansion, is_typed).read([each[2:] for each in wanted])
    for _, parts in kept:
        if "in.type" in parts and "use" in parts and source.text(parts["use"][0]) in expansion.variables:
            expansion.add("only.type", parts["use"][0])
    return kept + expansion.matches


class _Statements:
    def __init__(self, found: Expansion, is_typed: bool) -> None:
        self._found = found
        self._source = found.source
        self._declarations = Declarations(found, is_typed)
        # The statement around a declaration, and the role by which that offers it.
        self._places: dict[int, tuple[Node, str]] = {}
        # The expressions that stand as statements outside any function, and whether each is in a branch.
        self._top: dict[int, tuple[Node, bool]] = {}
        self._thises: list[Node] = []
        self._is_module = False

    def read(self, nodes: list[tuple[str, Node]]) -> None:
        declarations = self._declarations
        self._find_top_statements()
        for role, node in nodes:
            if role == "assignment":
                self._find_owner(node)
        readers: dict[str, Callable[[Node], None]] = {
            "ambient": self._ambient,
            "assignment": self._assignment,
            "call": self._call,
            "catch": self._catch,
            "class": declarations.anonymous_class,
            "declaration": self._declaration,
            "element": declarations.element,
            "export": self._export,
            "function": declarations.function,
            "import": self._import,
            "loop": declarations.loop,
            "object": declarations.anonymous_object,
            "signature": declarations.function,
            "this": self._thises.append,
            "variables": self._declaration,
        }
        ends: list[int] = []
        for role, node in nodes:
            while ends and ends[-1] <= node.start_byte:
                ends.pop()
            ends.append(node.end_byte)
            self._found.is_deep = len(ends) > _DEEPEST
            readers[role](node)
        self._give_receivers()
        if not self._is_module:
            self._found.add("offer.script", self._source.root)

    def _find_top_statements(self) -> None:
        blocks = [(self._source.root, False)]
        for block, is_branch in blocks:
            for node in block.named_children:
                if node.type in BRANCHES:
                    blocks.append((node, True))
                elif body := called_at_once(node):
                    self._found.add("scope.namespace", body)
                    self._declarations.wrappers.add((body.parent or body).id)
                    blocks.append((body, is_branch))
                elif node.type == "expression_statement":
                    self._top[bare(node.children[0]).id] = node, is_branch
                    self._find_base(node.children[0])

    def _target(self, assignment: Node) -> tuple[str, bool, str]:
        """`A`, whether `prototype` follows it, and `b`, for an assignment to `A.prototype.b` or less than that."""
        left = assignment.children[0]
        found = _TARGET.fullmatch(self._short_text(left, _LONGEST_TARGET))
        return (found[1], bool(found[2]), found[3] or "") if found else ("", False, "")

    def _short_text(self, node: Node, longest: int) -> str:
        return self._source.text(node) if node.end_byte - node.start_byte <= longest else ""

    def _find_owner(self, assignment: Node) -> None:
        owner, is_prototype, name = self._target(assignment)
        value = value_of(assignment, "right")
        if is_prototype and value:
            bases = self._declarations.constructors.setdefault(owner, [])
            if not name and value.type in ("call_expression", "new_expression"):
                inner = value.child_by_field_name("constructor")
                bases += map(_first_name, [inner] if inner else _arguments(value)[:1])
        elif name and value and value.type in FUNCTIONS and assignment.id in self._top:
            self._declarations.owners.add(owner)

    def _find_base(self, call: Node) -> None:
        if call.type == "call_expression" and _INHERITING.fullmatch(
            self._short_text(call.children[0], _LONGEST_CALLEE)
        ):
            match list(map(_first_name, _arguments(call))):
                case [heir, base]:
                    self._declarations.constructors.setdefault(self._source.text(heir), []).append(base)

    def _give_receivers(self) -> None:
        receivers = sorted(self._declarations.receivers, key=lambda pair: -pair[0].start_byte)
        around: list[tuple[Node, Node | None]] = []
        for node in self._thises:
            while receivers and receivers[-1][0].start_byte <= node.start_byte:
                around.append(receivers.pop())
            while around and around[-1][0].end_byte <= node.start_byte:
                around.pop()
            if around and (receiver := around[-1][1]):
                self._found.add("same", node, value=receiver)

    def _catch(self, node: Node) -> None:
        for pattern in node.children_by_field_name("parameter"):
            self._found.bind("local", pattern, None)

    def _ambient(self, node: Node) -> None:
        for inner in code_children(node)[:1]:
            if inner.type == "statement_block":
                self._found.add("scope.namespace", inner)
                self._places.update((each.id, (each, "offer.global")) for each in inner.named_children)
            else:
                self._places[inner.id] = self._places.get(node.id, (node, ""))

    def _declaration(self, node: Node) -> None:
        place, offer = self._places.get(node.id, (node, ""))
        names = node.children_by_field_name("name")
        if node.type in VARIABLES:
            names = self._declarations.variables(node, place, bool(offer))
        elif names and node.type == "type_alias_declaration":
            self._declarations.alias(names[0], node, place)
        elif names and names[0].type == "string":
            self._declarations.define(name_of(names[0]) or names[0], place, node, suffix=".unbound")
        elif names and names[0].type == "nested_identifier" and (body := node.child_by_field_name("body")):
            outer, *_, inner = names[0].children
            self._found.add(
                "definition.namespace", place if place != node else node.parent or node, name=outer, body=body
            )
            self._declarations.define(inner, node, node)
            names = [outer]
        elif names:
            self._declarations.define(names[0], place, node)
        for name in names if offer else ():
            self._found.add(offer, name, name=name)

    def _import(self, node: Node) -> None:
        self._is_module = True
        found, clause = self._found, child_of_type(node, "import_clause", "import_require_clause")
        module = _module_of(node) or (clause and _module_of(clause))
        for part in code_children(clause) if clause and module else ():
            if part.type == "identifier" and clause:
                form = "form.default" if clause.type == "import_clause" else "form.require"
                found.add(form, part, module=module)
                found.bind("import", part, part)
            elif part.type == "namespace_import":
                found.add("import", part, module=module, alias=code_children(part))
                found.add("form.module", part, module=module)
            elif part.type == "named_imports":
                for entry, name, alias in _specifiers(part):
                    found.add("import", entry, module=module, name=name, alias=alias)

    def _export(self, node: Node) -> None:
        found, module, parent = self._found, _module_of(node), node.parent
        is_top = parent is None or parent.type in ("program", "ERROR")
        self._is_module |= is_top
        keyword = child_of_type(node, "default", "=")
        offer = "offer.name" if keyword is None else "offer.default" if keyword.type == "default" else "offer.whole"
        if declaration := node.child_by_field_name("declaration"):
            self._places[declaration.id] = node, offer if is_top else ""
        elif not is_top:
            return
        elif keyword:
            for value in code_children(node)[-1:]:
                self._offer(offer, keyword, node, value)
        elif clause := child_of_type(node, "export_clause"):
            found.add("in.import", clause)
            for entry, name, alias in _specifiers(clause):
                found.add("export", entry, module=module, name=name, alias=alias, value=name)
        elif module and (namespace := child_of_type(node, "namespace_export")):
            found.add("export", namespace, module=module, alias=namespace.children[-1])
        elif module:
            found.add("export.all", node, module=module)
        else:
            for name in code_children(node):
                found.add("ignore", name)  # `export as namespace NAME`

    def _offer(self, offer: str, name: Node, place: Node, value: Node, may_define: bool = True) -> None:
        """Offers a name's meaning, or else defines the value under the name that it is offered by."""
        inner, suffix = bare(value), ".unbound"
        if inner.type in ("identifier", "assignment_expression") or self._found.is_module(inner) or not may_define:
            self._found.add(offer, name, name=name, value=inner)
            return
        if offer in ("offer.default", "offer.whole") and inner.type in KINDS:
            name, suffix = (own, "") if (own := inner.child_by_field_name("name")) else (name, suffix)
        self._declarations.export(name, inner)
        self._declarations.define(name, place, value, suffix=suffix)
        self._found.add(offer, name, name=name)

    def _assignment(self, node: Node) -> None:
        found, left, right = self._found, node.children[0], node.child_by_field_name("right")
        if right is None:
            return
        found.add("same", node, value=right)
        if right.type == "assignment_expression" and node.id in self._top:
            self._top[right.id] = self._top[node.id]
        if left.type == "identifier":
            found.add("assign", left, value=right)
        elif left.type != "member_expression":
            found.bind("assign", left, right)
        elif left.children[0].type == "this" and not self._declarations.is_typed:
            found.add("definition.field", node, name=left.children[-1], object=left.children[0], value=right)
        else:
            found.add("assign.member", left.children[-1], value=right)
            self._assign_member(node, left, right)

    def _assign_member(self, node: Node, left: Node, right: Node) -> None:
        text, value, name = self._short_text(left, _LONGEST_TARGET), bare(right), left.children[-1]
        place, is_branch = self._top.get(node.id, (node, True))
        may_define = not is_branch or (place != node and value.type in KINDS)
        holder = text.rpartition(".")[0]
        _, is_prototype, member = self._target(node)
        if text == "module.exports":
            self._is_module = True
            if value.type == "object" and may_define:
                self._offer_members(value)
            else:
                self._offer("offer.whole", left, place, right, may_define)
        elif holder in ("exports", "module.exports"):
            self._is_module = True
            if self._short_text(value, _LONGEST_CALLEE) != "void 0" and not text.endswith(".__esModule"):
                self._offer("offer.name", name, place, right, may_define)
        elif holder in GLOBAL_OBJECTS and place != node:
            self._offer("offer.global", name, place, right, may_define)
        elif is_prototype and not member and value.type == "object":
            self._fill_prototype(left, value)
        elif member and assigned(value).type in FUNCTIONS and (is_prototype or place != node):
            self._define_method(node, place, value)

    def _define_method(self, node: Node, place: Node, value: Node) -> None:
        """Of the names in `a.b = a.c = function () {}`, the last gets the body, and the others hold it."""
        target = node.children[0]
        name, owner = target.children[-1], _first_name(target)
        if value.type == "assignment_expression":
            body = assigned(value).child_by_field_name("body")
            self._found.add("definition.field", place, name=name, owner=owner, body=body, value=value.children[0])
        else:
            self._found.add("scope.outer", target)
            receiver = target.children[0]
            self._declarations.define(name, node, value, "method", receiver=receiver, owner=owner, start=place)

    def _fill_prototype(self, prototype: Node, members: Node) -> None:
        methods = list(filter(holds_function, self._declarations.take(members)))
        self._declarations.methods(methods, prototype, owner=_first_name(prototype))

    def _offer_members(self, node: Node) -> None:
        self._found.add("form.module", node)
        for member in self._declarations.take(node):
            if member.type == "spread_element":
                self._found.add("export.all", member, value=code_children(member))
            elif member.type == "shorthand_property_identifier":
                self._found.add("in.import", member)
                self._found.add("offer.name", member, name=member, value=member)
            elif holds_function(member) and (name := key_of(member)):
                value = member.child_by_field_name("value") or member
                self._declarations.define(name, member, value, suffix=".unbound", receiver=node)
                self._found.add("offer.name", name, name=name)
            elif name := name_of(member):
                self._offer("offer.name", name, member, member.child_by_field_name("value") or member)

    def _call(self, node: Node) -> None:
        found, callee = self._found, node.children[0]
        text = self._short_text(callee, _LONGEST_CALLEE)
        if callee.type == "import" or text in _MODULE_LOADERS:
            if module := next(filter(None, map(_fragment, _arguments(node)[:1])), None):
                self._is_module |= text == "require"
                found.add("form.require" if text == "require" else "form.module", node, module=module)
                if text == "require" and not found.is_deep:
                    found.add("further.load", node)
        elif callee.type == "super":
            found.add("further.super", callee)
        elif _TEST.fullmatch(text) or (callee.type == "call_expression" and self._is_table_test(callee)):
            self._test(node)
        elif text.startswith(("Object.", "Array.")):
            self._built_in(node, text, _arguments(node))

    def _is_table_test(self, callee: Node) -> bool:
        return _TABLE_TEST.match(self._source.data, callee.start_byte) is not None

    def _test(self, call: Node) -> None:
        title, *rest = _arguments(call) or [call]
        function = next((each for each in rest if each.type in FUNCTIONS), None)
        if function and title.type in ("string", "template_string"):
            self._found.add("definition.test.unbound", call, name=title, body=function.child_by_field_name("body"))

    def _built_in(self, call: Node, callee: str, arguments: list[Node]) -> None:
        first = self._short_text(arguments[0], _LONGEST_TARGET) if arguments else ""
        match callee, arguments:
            case "Object.values" | "Array.from", [collection]:
                self._found.add("form.list", call, object=collection)
            case "Object.keys" | "Object.entries", _:
                self._found.add("literal", call)
            case "Object.freeze" | "Object.seal", [value]:
                self._found.add("same", call, value=value)
            case "Object.assign", [target, members] if members.type == "object" and call.id in self._top:
                if first in ("exports", "module.exports"):
                    self._offer_members(members)
                elif first.endswith(".prototype") and first.count(".") == 1:
                    self._fill_prototype(target, members)
            case "Object.defineProperty", [_, key, descriptor] if first in ("exports", "module.exports"):
                if call.id in self._top and (name := _fragment(key)) and self._source.text(name) != "__esModule":
                    self._found.add("definition.variable.unbound", self._top[call.id][0], name=name, body=descriptor)
                    self._found.add("offer.name", name, name=name)


def _arguments(call: Node) -> list[Node]:
    return code_children(call.child_by_field_name("arguments"))


def _fragment(string: Node) -> Node | None:
    """The content of a string that has no escapes and nothing substituted into it."""
    pieces = string.named_children
    return pieces[0] if len(pieces) == 1 and pieces[0].type == "string_fragment" else None


def _module_of(statement: Node) -> Node | None:
    return next(map(_fragment, statement.children_by_field_name("source")), None)


def _specifiers(clause: Node) -> Iterator[tuple[Node, Node, Node | None]]:
    for entry in code_children(clause):
        name, alias = entry.child_by_field_name("name"), entry.child_by_field_name("alias")
        if name:
            yield entry, _fragment(name) or name, alias and (_fragment(alias) or alias)


def _first_name(node: Node) -> Node:
    """`a` in `a.b.c`."""
    while node.type == "member_expression":
        node = node.children[0]
    return node
