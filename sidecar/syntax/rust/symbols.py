"""How Rust's names reach across files. `syntax/queries/rust.scm` has the rest."""

import re
from collections.abc import Callable, Iterable

from tree_sitter import Node

from sidecar.syntax.parser import Source, first_line, is_comment
from sidecar.syntax.rust import forms, modules, types, verdicts
from sidecar.syntax.rust.bindings import Binder
from sidecar.syntax.rust.definitions import type_name, unwrap_macros
from sidecar.syntax.rust.tokens import read_tokens
from sidecar.syntax.signature import signature_of
from sidecar.syntax.symbols import terms
from sidecar.syntax.symbols.build import TableBuilder
from sidecar.syntax.symbols.expressions import Expressions
from sidecar.syntax.symbols.matches import Declaration, Matches
from sidecar.syntax.symbols.resolve import Meanings
from sidecar.syntax.symbols.rules import SymbolRules
from sidecar.syntax.symbols.scopes import Parts
from sidecar.syntax.symbols.table import Definition, Use
from sidecar.syntax.symbols.terms import Term
from sidecar.syntax.symbols.values import Foreign, Instance, Module, Symbol, Unknown, Value, Values

_MEMBERS = frozenset({"field", "method"})
_AFTER_SEPARATOR = re.compile(rb"(?<=::)")


class RustSymbols(SymbolRules):
    family = "rust"
    declares_in_order = True
    has_open_types = True
    vague_types = frozenset({"_"})

    def prepare(self, source: Source) -> Source:
        return unwrap_macros(source)

    def declared_name(self, source: Source, name: Node) -> str:
        return type_name(source, name).replace(".", "") if name.child_count else source.text(name)

    def read_all(self, builder: TableBuilder, matches: Matches) -> None:
        binder = Binder(builder, matches)
        binder.bind()
        for node, _ in matches.by_role.get("tokens", ()):
            read_tokens(builder, node)
        binder.read_uses()

    def term(self, expressions: Expressions, form: str, node: Node, parts: Parts) -> Term:
        return forms.form_term(expressions, form, node, parts)

    def finish(self, builder: TableBuilder, definition: Definition, declaration: Declaration) -> Definition:
        """A definition starts at its attributes. A field gives way to a method of its name, and ends in `@2`."""
        node, start = declaration.node, definition.start
        before = node.prev_named_sibling
        while before is not None and (before.type == "attribute_item" or is_comment(before)):
            start = start if is_comment(before) else first_line(before)
            before = before.prev_named_sibling
        definition = definition._replace(
            start=start, kind="variant" if node.type == "enum_variant" else definition.kind
        )
        body = node.child_by_field_name("body")
        if body is not None and body.type == "ordered_field_declaration_list":
            signature = definition.signature + signature_of(builder.source, body)
            return definition._replace(holds=builder.expressions.term(body), signature=signature)
        if node.type == "field_declaration" and definition.name in builder.method_names:
            return definition._replace(name=f"{definition.name}@2")
        return definition

    def identity(self, meanings: Meanings, symbol: Symbol) -> tuple[str, str] | None:
        """Only a type has parts. Members of one name in two files belong to different traits or type arguments."""
        return (symbol.path, symbol.name) if meanings.is_kind(symbol, _MEMBERS) else None

    def module(self, meanings: Meanings, path: str, spelling: str) -> Iterable[Value]:
        return modules.spelled(meanings, path, spelling)

    def global_name(self, meanings: Meanings, path: str, name: str, within: str) -> Iterable[Value]:
        return modules.in_sight(meanings, path, name, within) or [modules.unbound(name)]

    def member(self, meanings: Meanings, value: Value, name: str) -> Values:
        if isinstance(value, Symbol) and meanings.is_kind(value, modules.MODULE):
            return frozenset(
                each for one in modules.opened(meanings, value) for each in modules.member(meanings, one, name)
            )
        if isinstance(value, Module):
            return frozenset(modules.member(meanings, value, name))
        if isinstance(value, Symbol) and not meanings.is_kind(value, modules.PATH_KINDS):
            return frozenset()
        if isinstance(value, Symbol | Instance):
            return types.associated(meanings, value, name)
        return frozenset({value if isinstance(value, Foreign) else Unknown()})

    def use_term(self, expressions: Expressions, term: Term, byte: int) -> Term:
        """An imported name's term is a path too, but that is written elsewhere."""
        is_written_here = term[0] == terms.MEMBER and expressions.match(_AFTER_SEPARATOR, byte)
        return forms.path_step(expressions, term[1], term[2], byte) if is_written_here else term

    def evaluate(self, meanings: Meanings, path: str, term: Term) -> Values:
        match term[1:]:
            case (forms.HEAD | forms.ROOTED as case, name, within):
                return meanings.remembered(modules.path_start, path, name, within, case == forms.ROOTED)
            case (forms.STEP, name, prefix):
                steps = (modules.step(meanings, each, name) for each in meanings.of(path, prefix))
                return frozenset[Value]().union(*steps)
            case (forms.MACRO, name, within):
                return meanings.remembered(modules.macro, path, name, within)
            case (forms.PRIVATE | forms.PERHAPS, _, inner):
                return meanings.of(path, inner)
            case (forms.GLOBBED, name, glob, outer):
                return frozenset(modules.globbed(meanings, path, glob, name)) or meanings.of(path, outer)
            case (forms.METHOD, name, receiver):
                return types.methods(meanings, types.values(meanings, path, receiver), name)
            case (forms.FIELD, name, struct):
                return types.fields(meanings, types.values(meanings, path, struct), name)
            case (forms.BUILT_IN, *_):
                return frozenset({Foreign()})
        return types.values(meanings, path, term)

    def overrides(self, meanings: Meanings, member: Symbol, other: Symbol) -> bool:
        return verdicts.implements(meanings, member, other)

    def weigh(
        self, meanings: Meanings, symbol: Symbol, value: Value, usual: Callable[[Value], bool | None]
    ) -> bool | None:
        return verdicts.weigh(meanings, symbol, value, usual)

    def judge(self, meanings: Meanings, symbol: Symbol, path: str, use: Use, usual: bool | None) -> bool | None:
        return verdicts.judge(meanings, symbol, path, use, usual)
