"""Binds a Go file's imports and locals, and reads the keys of its composite literals."""

from collections.abc import Iterator, Sequence
from functools import partial

from tree_sitter import Node

from sidecar.syntax.go import forms
from sidecar.syntax.go.definitions import likely_names
from sidecar.syntax.parser import child_of_type, code_children
from sidecar.syntax.symbols import terms
from sidecar.syntax.symbols.build import TableBuilder
from sidecar.syntax.symbols.matches import Matches
from sidecar.syntax.symbols.scopes import Binding, ScopeKind
from sidecar.syntax.symbols.terms import LITERAL, UNKNOWN, Term, bounded, either

_FUNCTIONS = ("function_declaration", "method_declaration", "func_literal")


class Binder:
    def __init__(self, builder: TableBuilder) -> None:
        self._builder = builder
        self._expressions = builder.expressions
        self._text = builder.source.text

    def read(self, matches: Matches) -> None:
        """Names are bound in the order in which they come to exist, so that each value sees those before it."""
        for spec, _ in matches.by_role.get("imported", ()):
            self._import(spec)
        steps = [step for node, _ in matches.by_role.get("binds", ()) for step in self._steps(node)]
        for since, bind in sorted(steps, key=lambda step: step[0]):
            bind(since)
        for literal, _ in matches.by_role.get("keyed", ()):
            self._read_keys(literal)

    def _import(self, spec: Node) -> None:
        builder, alias = self._builder, spec.child_by_field_name("name")
        path = builder.source.field(spec, "path")[1:-1]
        if alias and alias.type == "dot":
            builder.wildcards.append((terms.MODULE, path))
            return
        if alias:
            builder.taken.add(alias.start_byte)
        names = [self._text(alias)] if alias else list(dict.fromkeys(likely_names(path)))
        for name in names:
            module: Term = (terms.MODULE, path) if len(names) == 1 else (terms.RULE, forms.GUESSED, name, path)
            builder.bind(name, builder.scopes.file, Binding({}, 0, is_import=True, term=module))

    def _steps(self, node: Node) -> Iterator[tuple[int, "partial[None]"]]:
        if node.type in _FUNCTIONS:
            yield node.start_byte, partial(self._receiver_arguments, node)
            if body := node.child_by_field_name("body"):
                yield body.start_byte, partial(self._parameters, node)
        elif node.type == "type_parameter_declaration":
            yield (node.parent or node).start_byte, partial(self._type_parameters, node)
        elif node.type == "const_declaration":
            written = None
            for spec in code_children(node):
                written = spec if spec.child_by_field_name("value") else written
                yield spec.end_byte, partial(self._spec, spec, written or spec)
        elif node.type == "var_spec":
            yield node.end_byte, partial(self._spec, node, node)
        elif node.type == "type_switch_statement":
            for case in node.named_children if node.child_by_field_name("alias") else ():
                if colon := case.type in ("type_case", "default_case") and child_of_type(case, ":"):
                    yield colon.start_byte, partial(self._case, node, case)
        elif child_of_type(node, ":="):
            yield node.end_byte, partial(self._short, node)

    def _bind(self, name: Node, term: Term, since: int, place: int | None = None) -> None:
        scope = self._builder.scopes.at(name.start_byte if place is None else place)
        self._builder.taken.add(name.start_byte)
        if scope.kind is ScopeKind.FILE:
            self._expressions.assume(name, bounded(term))
        else:
            self._builder.bind(self._text(name), scope, Binding({}, since, term=bounded(term)))

    def _receiver_arguments(self, function: Node, since: int) -> None:
        """`func (s *Set[T])` declares `T`."""
        for receiver in code_children(function.child_by_field_name("receiver")):
            written = receiver.child_by_field_name("type")
            while written and written.type in ("pointer_type", "parenthesized_type"):
                written = next(iter(code_children(written)), None)
            for argument in code_children(written and written.child_by_field_name("type_arguments")):
                self._bind(argument, UNKNOWN, since)

    def _type_parameters(self, declaration: Node, since: int) -> None:
        constraint = code_children(declaration.child_by_field_name("type"))
        is_plain = len(constraint) == 1 and constraint[0].type in ("type_identifier", "qualified_type")
        bound = either([self._expressions.term(constraint[0]), UNKNOWN]) if is_plain else UNKNOWN
        for name in declaration.children_by_field_name("name"):
            self._bind(name, bound, since)

    def _parameters(self, function: Node, since: int) -> None:
        """They are bound only in the body, since `url *url.URL` is common."""
        lists = (each for each in function.named_children if each.type == "parameter_list")
        for parameter in (each for parameters in lists for each in code_children(parameters)):
            if written := parameter.child_by_field_name("type"):
                term = self._expressions.term(written)
                if parameter.type == "variadic_parameter_declaration":
                    term = forms.slice_of(term)
                for name in parameter.children_by_field_name("name"):
                    self._bind(name, self._expressions.instance_of(term, since), since)

    def _spec(self, spec: Node, written: Node, since: int) -> None:
        """A constant with no value repeats the `written` one before it."""
        names = [name for name in spec.children_by_field_name("name") if name.is_named]
        if declared := written.child_by_field_name("type"):
            values = [self._expressions.instance(declared)] * len(names)
        else:
            values = self._values(names, code_children(written.child_by_field_name("value")))
        for name, value in zip(names, values, strict=True):
            self._bind(name, value, since)

    def _short(self, node: Node, since: int) -> None:
        names, right = code_children(node.child_by_field_name("left")), node.child_by_field_name("right")
        if right is None:
            return
        if node.type == "range_clause":
            values = [forms.item(self._expressions.term(right), place) for place in range(len(names))]
        else:
            values = self._values(names, code_children(right) if right.type == "expression_list" else [right])
        scope = self._builder.scopes.at(since - 1)
        for name, value in zip(names, values, strict=True):
            # `a, b := …` only assigns a name that the same block has declared, and that keeps its type.
            if self._text(name) in scope.names:
                self._builder.taken.add(name.start_byte)
            else:
                self._bind(name, value, since)

    def _values(self, names: Sequence[Node], values: Sequence[Node]) -> list[Term]:
        found = list(map(self._expressions.term, values))
        if len(values) == 1 and len(names) > 1 and values[0].type in ("call_expression", "type_conversion_expression"):
            return [forms.item(found[0], place) for place in range(len(names))]
        return (found + [LITERAL] * len(names))[: len(names)]

    def _case(self, switch: Node, case: Node, since: int) -> None:
        types = [each for each in case.children_by_field_name("type") if each.is_named]
        value = switch.child_by_field_name("value")
        if len(types) == 1 and self._text(types[0]) != "nil":
            term = self._expressions.instance(types[0])
        else:
            term = self._expressions.term(value) if value else UNKNOWN
        for name in code_children(switch.child_by_field_name("alias")):
            self._bind(name, term, since, place=since)

    def _read_keys(self, literal: Node) -> None:
        """An inner literal may leave out its type, and is then an item or a key of the outer one."""
        waiting = [(literal.child_by_field_name("body"), self._expressions.term(literal))]
        for body, term in waiting:
            for element in body.named_children if body else ():
                is_keyed = element.type == "keyed_element"
                for place, side in enumerate(code_children(element)) if is_keyed else [(1, element)]:
                    inner = side.named_child(0) if side.named_child_count else side
                    if inner and inner.type == "literal_value":
                        waiting.append((inner, forms.item(term, -place)))
                    elif inner and inner.type == "identifier" and place == 0:
                        self._read_key(inner, term)

    def _read_key(self, key: Node, literal: Term) -> None:
        if literal == (terms.INSTANCE, forms.ANONYMOUS):
            self._builder.taken.add(key.start_byte)
        elif literal[:2] != (terms.INSTANCE, LITERAL):
            name = self._text(key)
            found = self._expressions.bindings(name, key.start_byte)
            is_local = bool(found) and not found[0].defined
            otherwise = terms.NOTHING if is_local else self._expressions.named(name, key.start_byte, found)
            self._builder.add_use(key, "use", (terms.RULE, forms.KEY, name, literal, otherwise))
