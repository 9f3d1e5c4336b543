"""Binds the names of a Rust file's patterns and generics, and reads the uses that no role gives."""

from collections.abc import Iterator
from functools import partial

from tree_sitter import Node

from sidecar.syntax.parser import child_of_type, code_children
from sidecar.syntax.rust import forms
from sidecar.syntax.rust.imports import read_imports
from sidecar.syntax.rust.standard import words
from sidecar.syntax.symbols import terms
from sidecar.syntax.symbols.build import TableBuilder
from sidecar.syntax.symbols.matches import Matches
from sidecar.syntax.symbols.scopes import Binding, Scope, ScopeKind
from sidecar.syntax.symbols.terms import UNKNOWN, Term, bounded

# The methods of an iterator, a collection or an `Option` that hand each item to a closure.
_VISITING = words(
    "map and_then filter filter_map flat_map for_each try_for_each any all find find_map position inspect retain map_or"
    " map_or_else is_some_and is_ok_and take_while skip_while partition sort_by sort_by_key sort_unstable_by_key"
    " min_by_key max_by_key"
)
_PATHS = frozenset({"scoped_identifier", "range_pattern", "macro_invocation", "const_block", "generic_pattern"})

Step = tuple[int, "partial[None]"]


class Binder:
    def __init__(self, builder: TableBuilder, matches: Matches) -> None:
        self._builder = builder
        self._matches = matches
        self._expressions = builder.expressions
        self._text = builder.source.text
        self._visited = {
            closure.id: parts["object"][0]
            for closure, parts in matches.by_role.get("callback", ())
            if self._text(parts["name"][0]) in _VISITING and not closure.next_named_sibling
        }

    def bind(self) -> None:
        """Names are bound in the order in which they come to exist, so that each value sees those before it."""
        for declaration in self._matches.declarations.values():
            scope = self._builder.scopes.at(declaration.name.start_byte)
            if scope.kind is ScopeKind.NAMESPACE:
                scope.parent = None  # A module sees nothing of what lies around it.
        read_imports(self._builder, self._nodes("imported"))
        self._read_path_starts()
        steps = [step for node in self._nodes("binds") for step in self._steps(node)]
        for since, bind in sorted(steps, key=lambda step: step[0]):
            bind(since)

    def read_uses(self) -> None:
        builder, expressions = self._builder, self._expressions
        for _, parts in self._matches.by_role.get("call", ()):
            if (method := forms.method_node(parts["callee"][0])) and (name := method.child_by_field_name("field")):
                builder.add_use(name, "call", forms.method_term(expressions, method))
        for node in self._nodes("form.field"):
            if (name := node.child_by_field_name("field")) and name.start_byte not in builder.taken:
                builder.add_use(name, "use", expressions.term(node))
        for literal in self._nodes("keyed"):
            for entry in code_children(literal.child_by_field_name("body")):
                is_short = entry.type == "shorthand_field_initializer"
                if name := entry.named_children[-1] if is_short else entry.child_by_field_name("field"):
                    builder.add_use(
                        name, "use", forms.selected(forms.FIELD, self._text(name), expressions.term(literal))
                    )

    def _nodes(self, role: str) -> list[Node]:
        return [node for node, _ in self._matches.by_role.get(role, ())]

    def _read_path_starts(self) -> None:
        for node, parts in self._matches.by_role.get("path", ()):
            path, name = node.child_by_field_name("path"), parts["name"][0]
            if name.start_byte in self._builder.taken:
                continue
            if path is None:  # `::name`
                term = forms.rule(forms.ROOTED, self._text(name), "")
                self._expressions.assume(node, term)
                self._builder.add_use(name, "use", term)
                continue
            parts["object"] = [(path.type == "generic_type" and path.child_by_field_name("type")) or path]
            if not path.child_count and not (start := self._text(path))[:1].isupper():
                term = forms.path_start(self._expressions, start, path.start_byte)
                self._expressions.assume(path, term)
                self._builder.add_use(path, "use", term)

    def _steps(self, node: Node) -> Iterator[Step]:
        pattern, value, body = map(node.child_by_field_name, ("pattern", "value", "body"))
        match node.type:
            case "let_declaration":
                yield node.end_byte, partial(self._declare, node, self._scope(node), value)
            case "for_expression" if pattern and value and body:
                yield value.end_byte, partial(self._match, pattern, value, [self._scope(body)], is_loop=True)
            case "match_expression" if value:
                for arm in code_children(body):
                    if (guarded := arm.child_by_field_name("pattern")) and (first := guarded.child(0)):
                        yield first.end_byte, partial(self._match, first, value, [self._scope(arm)])
                        yield from self._conditions(guarded, arm)
            case "if_expression" | "while_expression":
                yield from self._conditions(node, body or node.child_by_field_name("consequence") or node)
            case "closure_expression":
                yield node.start_byte, partial(self._closure, node)
            case "for_expression" | "match_expression":
                return
            case _:
                yield node.start_byte, partial(self._item, node)

    def _conditions(self, node: Node, body: Node) -> Iterator[Step]:
        condition = node.child_by_field_name("condition")
        if condition is None:
            return
        is_chain = condition.type == "let_chain"
        scopes = [self._scope(body), self._scope(condition)] if is_chain else [self._scope(body)]
        for each in condition.named_children if is_chain else [condition]:
            pattern, value = each.child_by_field_name("pattern"), each.child_by_field_name("value")
            if each.type == "let_condition" and pattern and value:
                yield each.end_byte, partial(self._match, pattern, value, scopes)

    def _scope(self, node: Node) -> Scope:
        return self._builder.scopes.at(node.start_byte)

    def _name(self, name: str, term: Term, scope: Scope, since: int) -> None:
        self._builder.bind(name, scope, Binding({}, since, term=bounded(term)))

    def _item(self, item: Node, since: int) -> None:
        scope, own = self._scope(item), item.child_by_field_name("type") if item.type == "impl_item" else None
        self._generics(item, own, scope, since)
        if own:
            self._name("Self", self._expressions.term(own), scope, since)
        elif scope.kind is ScopeKind.TYPE:
            self._name("Self", (terms.DEFINED, scope.definition), scope, since)
        for parameter in code_children(item.child_by_field_name("parameters")):
            if parameter.type == "self_parameter":
                own_type = self._expressions.named("Self", since)
                self._name("self", self._expressions.instance_of(own_type, since), scope, since)
            else:
                self._declare(parameter, scope, None, since)

    def _generics(self, item: Node, own: Node | None, scope: Scope, since: int) -> None:
        """An `impl` gives its parameters the places that they have in its type. A function's have none."""
        declared = [each for each in code_children(item.child_by_field_name("type_parameters")) if _is_argument(each)]
        if not declared:
            return
        if own:
            listed = [self._text(each) for each in code_children(own.child_by_field_name("type_arguments"))]
        else:
            is_function = item.child_by_field_name("parameters") is not None
            listed = [] if is_function else [self._builder.source.field(each, "name") for each in declared]
        places = {name: place for place, name in enumerate(each for each in listed if not each.startswith("'"))}
        further: dict[str, list[Node]] = {}
        for predicate in code_children(child_of_type(item, "where_clause")):
            left = self._builder.source.field(predicate, "left")
            further.setdefault(left, []).extend(predicate.children_by_field_name("bounds"))

        bindings = {}
        for parameter in declared:
            if name := parameter.child_by_field_name("name"):
                self._builder.taken.add(name.start_byte)
                bindings[self._text(name)] = parameter, Binding({}, since, term=UNKNOWN)
                self._builder.bind(self._text(name), scope, bindings[self._text(name)][1])
        for spelling, (parameter, binding) in bindings.items():
            bounds = [*parameter.children_by_field_name("bounds"), *further.get(spelling, ())]
            binding.term = forms.bound_by(self._expressions, bounds, places.get(spelling, -1))

    def _closure(self, closure: Node, since: int) -> None:
        receiver = self._visited.get(closure.id)
        item = forms.rule(forms.ITEM, "", self._expressions.term(receiver)) if receiver else UNKNOWN
        for parameter in code_children(closure.child_by_field_name("parameters")):
            if parameter.type == "parameter":
                self._declare(parameter, self._scope(closure), None, since)
            else:
                self._pattern(parameter, item, [self._scope(closure)], since)

    def _declare(self, node: Node, scope: Scope, value: Node | None, since: int) -> None:
        pattern, written = node.child_by_field_name("pattern"), node.child_by_field_name("type")
        term = self._expressions.instance(written) if written else self._expressions.term(value) if value else UNKNOWN
        if pattern:
            self._pattern(pattern, term, [scope], since)

    def _match(self, pattern: Node, value: Node, scopes: list[Scope], since: int, is_loop: bool = False) -> None:
        term = self._expressions.term(value)
        self._pattern(pattern, forms.rule(forms.ITEM, "", term) if is_loop else term, scopes, since)

    def _pattern(self, pattern: Node, whole: Term, scopes: list[Scope], since: int) -> None:
        """A name with a capital is a constant or a variant, as the compiler's own lint would have it."""
        waiting = [(pattern, whole)]
        for node, term in waiting:
            if node.type in ("identifier", "self", "shorthand_field_identifier"):
                name = self._text(node)
                if not name[:1].isupper():
                    self._builder.taken.add(node.start_byte)
                    for scope in scopes:
                        self._name(name, term, scope, since)
            elif node.type not in _PATHS:
                waiting += self._inner_patterns(node, term)

    def _inner_patterns(self, node: Node, term: Term) -> Iterator[tuple[Node, Term]]:
        written = node.child_by_field_name("type")
        inner = [each for each in node.children if (each.is_named or each.type == "_") and each != written]
        inner = [each for each in inner if not each.is_extra]
        if node.type == "struct_pattern" and written:
            struct = self._expressions.instance(written)
            for entry in inner:
                if name := entry.child_by_field_name("name"):
                    field = forms.selected(forms.FIELD, self._text(name), struct)
                    self._builder.add_use(name, "use", field)
                    yield entry.child_by_field_name("pattern") or name, field
            return
        is_counted = True
        for place, each in enumerate(inner):
            is_counted = is_counted and each.type != "remaining_field_pattern"
            if node.type == "tuple_struct_pattern" and written:
                part = forms.rule(forms.PAYLOAD, "", term, self._expressions.term(written), place)
                yield each, part if is_counted else UNKNOWN
            elif node.type == "tuple_pattern":
                yield each, forms.rule(forms.AT, "", term, place) if is_counted else UNKNOWN
            else:
                is_item = node.type == "slice_pattern" and each.type != "captured_pattern"
                yield each, forms.rule(forms.INDEXED, "", term) if is_item else term


def _is_argument(parameter: Node) -> bool:
    return parameter.type in ("type_parameter", "const_parameter")
