"""Adds the component itself, and its props, to what TypeScript's rules find in a translated component."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from tree_sitter import Node

from sidecar.syntax.components.names import component_name, nuxt_names
from sidecar.syntax.facts import COMPONENT, Facts, Symbol
from sidecar.syntax.javascript import forms, modules
from sidecar.syntax.javascript.declarations import name_of
from sidecar.syntax.javascript.inference import props_named
from sidecar.syntax.javascript.symbols import JavaScriptSymbols
from sidecar.syntax.parser import Source, child_of_type, code_children, first_line, last_line
from sidecar.syntax.symbols import terms, values
from sidecar.syntax.symbols.build import TableBuilder
from sidecar.syntax.symbols.matches import Matches
from sidecar.syntax.symbols.resolve import Meanings
from sidecar.syntax.symbols.table import Definition, Use
from sidecar.syntax.symbols.terms import Term
from sidecar.text import clip, one_line

_DECLARING = re.compile(rb"\bdefineProps\b|\$props(?=\()|\bAstro\.props\b|\bprops(?=:\s*[\[{])|\bexport(?=\s+let\b)")
_EXPOSING = re.compile(rb"\bdefineExpose\b|\bexport(?=\s+(?:async\s+)?function\b)")
# Starts the export that marks a name as exposed.
_EXPOSED = "<exposed>"
_SIGNATURE_BYTES = 120


@dataclass
class _Props:
    """`members` declare a prop each. `variables` are props too, and so are the members of `types`."""

    members: dict[str, Node] = field(default_factory=dict)
    variables: list[str] = field(default_factory=list)
    types: list[Node] = field(default_factory=list)
    # The expressions whose value is all the props.
    holders: list[Node] = field(default_factory=list)


def extract(source: Source, name: str) -> Facts:
    facts, own = modules.extract(source, name), _name(source)
    props = tuple(
        Symbol(prop, "field", first_line(node), last_line(node), signature=_signature(source, node))
        for prop, node in _props(source).members.items()
    )
    component = Symbol(own, COMPONENT, 1, _line_count(source), members=props, signature=f"{COMPONENT} {own}")
    return replace(facts, symbols=(component, *facts.symbols))


class ComponentSymbols(JavaScriptSymbols):
    def read_all(self, builder: TableBuilder, matches: Matches) -> None:
        super().read_all(builder, matches)
        source, expressions, props = builder.source, builder.expressions, _props(builder.source)
        name = _name(source)
        is_taken = any(each.defined for each in builder.scopes.file.names.get(name, ()))
        own = f"{name}@0" if is_taken else name
        types = list(map(expressions.instance, props.types))
        if "Props" in builder.scopes.file.names and not types:
            types.append((terms.INSTANCE, expressions.named("Props", 0)))
        for prop, node in props.members.items():
            lines = first_line(node), last_line(node), first_line(node)
            builder.define(Definition(f"{own}.{prop}", "field", *lines, _signature(source, node), own))
        for node in props.holders:
            expressions.assume(
                node, terms.either([*types, *([(terms.DEFINED, own)] if props.members else [])] or [terms.UNKNOWN])
            )
        names = [*props.variables, *(f"{own}.{prop}" for prop in props.members)]
        inputs: Term = (terms.EITHER, *types, *((terms.DEFINED, each) for each in names))
        builder.define(Definition(own, COMPONENT, 1, _line_count(source), 1, f"{COMPONENT} {name}", inputs=inputs))
        builder.exports[forms.DEFAULT] = (terms.DEFINED, own)
        builder.exports.update((_EXPOSED + each, terms.UNKNOWN) for each in _exposed(source))

    def weigh(
        self,
        meanings: Meanings,
        symbol: values.Symbol,
        value: values.Value,
        usual: Callable[[values.Value], bool | None],
    ) -> bool | None:
        """What a component exposes is a member of its instances, whose type nothing spells."""
        verdict = super().weigh(meanings, symbol, value, usual)
        is_untold = verdict is None and isinstance(value, values.Unknown | values.ForeignMember)
        return False if is_untold and _is_exposed(meanings, symbol) else verdict

    def global_name(self, meanings: Meanings, path: str, name: str, within: str) -> Iterable[values.Value]:
        """A name that nothing binds is a prop, or else may be registered, imported by a plugin or given by options."""
        props = _props_of(meanings, path, name)
        return props or [*super().global_name(meanings, path, name, within), values.Unknown()]

    def judge(self, meanings: Meanings, symbol: values.Symbol, path: str, use: Use, usual: bool | None) -> bool | None:
        """An attribute may be a prop if its tag has the component's name, or may stand for one that is imported."""
        match use.term:
            case [terms.RULE, forms.KEY, name, [terms.RULE, forms.PARAMETER, _, tag, *_]] if usual is None:
                if symbol in _props_of(meanings, symbol.path, name) and _may_be_tag(meanings, path, tag, symbol.path):
                    return False
        if usual is False and use.term[0] == terms.MEMBER and _is_exposed(meanings, symbol):
            return False
        return super().judge(meanings, symbol, path, use, usual)

    def aliases(self, meanings: Meanings, symbol: values.Symbol) -> Sequence[str]:
        return nuxt_names(symbol.path) if meanings.is_kind(symbol, frozenset({COMPONENT})) else ()


def _props_of(meanings: Meanings, path: str, name: str) -> list[values.Value]:
    own = (
        values.Symbol(path, each.name) for each in meanings.codebase.table(path).definitions if each.kind == COMPONENT
    )
    return [prop for each in own for prop in props_named(meanings, each, name) if isinstance(prop, values.Symbol)]


def _may_be_tag(meanings: Meanings, path: str, tag: Term, component: str) -> bool:
    """A component may be registered under another name, loaded late, or chosen while the program runs."""
    if tag[0] == terms.FREE and tag[1] in (component_name(component), *nuxt_names(component)):
        return True
    is_open = tag[0] in (terms.FREE, terms.DEFINED) and not any(
        isinstance(each, values.Symbol) for each in meanings.held(path, tag)
    )
    return is_open and path in meanings.codebase.importers(component)


def _is_exposed(meanings: Meanings, symbol: values.Symbol) -> bool:
    return _EXPOSED + symbol.name in meanings.codebase.table(symbol.path).exports


def _exposed(source: Source) -> Iterator[str]:
    """The names in Vue's `defineExpose`, and the functions that a Svelte component exports."""
    for node in source.nodes_at(_EXPOSING):
        if function := node.child_by_field_name("declaration"):
            yield source.field(function, "name")
        elif node.parent and node.parent.type == "call_expression":
            for listed in code_children(node.parent.child_by_field_name("arguments")):
                members = (each.child_by_field_name("value") or each for each in code_children(listed))
                yield from (source.text(each) for each in members if each.type.endswith("identifier"))


def _name(source: Source) -> str:
    return source.data.rpartition(b"//")[2].strip().decode()


def _line_count(source: Source) -> int:
    return source.data.count(b"\n")


def _signature(source: Source, node: Node) -> str:
    return clip(one_line(source.text(node)), _SIGNATURE_BYTES)


def _props(source: Source) -> _Props:
    props = _Props()
    for node in source.nodes_at(_DECLARING):
        parent = node.parent
        if parent is None:
            continue
        if node.type == "export_statement":
            declarators = code_children(node.child_by_field_name("declaration"))
            props.variables += [source.field(each, "name") for each in declarators]
        elif parent.type == "pair" and _is_in_default_export(parent):
            _add_members(source, props, parent.child_by_field_name("value"))
        elif node.type == "member_expression":
            _add_holder(source, props, node)
        elif node.type == "identifier" and parent.type == "call_expression":
            for part in ("type_arguments", "arguments"):
                for each in code_children(parent.child_by_field_name(part))[:1]:
                    _add_members(source, props, each)
            is_wrapped = parent.parent is not None and parent.parent.type == "arguments"
            _add_holder(source, props, (is_wrapped and parent.parent and parent.parent.parent) or parent)
    for name in props.variables:
        props.members.pop(name, None)
    return props


def _is_in_default_export(pair: Node) -> bool:
    """As in `export default { props }` and `export default defineComponent({ props })`."""
    outer = pair.parent and pair.parent.parent
    if outer and outer.type == "arguments":
        outer = outer.parent and outer.parent.parent
    return outer is not None and outer.type == "export_statement"


def _add_holder(source: Source, props: _Props, value: Node) -> None:
    declarator = value.parent
    if declarator and declarator.type == "variable_declarator":
        for written in code_children(declarator.child_by_field_name("type")):
            _add_members(source, props, written)
        if pattern := child_of_type(declarator, "object_pattern"):
            props.variables += _taken_apart(source, pattern)
    props.holders.append(value)


def _taken_apart(source: Source, pattern: Node) -> Iterator[str]:
    for each in code_children(pattern):
        name = each.child_by_field_name("left") or each
        if name.type == "shorthand_property_identifier_pattern":
            yield source.text(name)


def _add_members(source: Source, props: _Props, node: Node | None) -> None:
    waiting = [node] if node else []
    for each in waiting:
        if each.type in ("intersection_type", "union_type", "parenthesized_type"):
            waiting += code_children(each)
        elif each.type in ("object", "object_type", "array"):
            for member in code_children(each):
                if name := member.child_by_field_name("key") or name_of(member):
                    props.members.setdefault(source.text(name).strip("'\""), member)
        elif each.type in ("type_identifier", "generic_type", "nested_type_identifier"):
            props.types.append(each)
