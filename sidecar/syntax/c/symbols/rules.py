"""The rules of C and C++ for the shared machinery. `syntax/queries/c.scm` and `cpp.scm` have the rest."""

from collections.abc import Iterable, Sequence

from tree_sitter import Node

from sidecar.syntax.c.definitions import declarator_parts
from sidecar.syntax.c.symbols import forms, lookup
from sidecar.syntax.c.symbols.declarations import Declarations
from sidecar.syntax.c.symbols.loose_tokens import LooseTokens
from sidecar.syntax.c.whole_text import WholeSource
from sidecar.syntax.parser import Source, first_line, last_line
from sidecar.syntax.symbols import terms
from sidecar.syntax.symbols.additions import Additions
from sidecar.syntax.symbols.build import TableBuilder
from sidecar.syntax.symbols.expressions import Expressions
from sidecar.syntax.symbols.matches import Matches
from sidecar.syntax.symbols.resolve import Meanings
from sidecar.syntax.symbols.rules import SymbolRules
from sidecar.syntax.symbols.scopes import Parts
from sidecar.syntax.symbols.table import Definition
from sidecar.syntax.symbols.terms import Term
from sidecar.syntax.symbols.values import ForeignInstance, Instance, Symbol, Unknown, Value, Values

_NAMING_FORMS = ("form.arrow", "form.dot", "form.scoped", "form.tag", "form.initialized", "form.offset", "form.space")


class CSymbols(SymbolRules):
    family = lookup.FAMILY
    declares_in_order = True
    has_open_types = True
    transparent_types = frozenset({"unique_ptr", "shared_ptr", "weak_ptr", "auto_ptr", "optional"})
    vague_types = frozenset(
        {"type", "value_type", "mapped_type", "key_type", "reference", "const_reference", "pointer"}
    )

    def query_files(self, extension: str) -> Sequence[str]:
        return ("c",) if extension == ".c" else ("c", "cpp")

    def expand(self, source: Source, found: list[tuple[int, Parts]]) -> list[tuple[int, Parts]]:
        additions = Additions(found)
        forms.add_forms(source, additions)
        Declarations(source, additions).read()
        return additions.matches

    def declared_name(self, source: Source, name: Node) -> str:
        if name.type == "function_declarator":  # As in `TEST(Cart, Adds) {}`.
            return " ".join(source.text(name).split())
        return declarator_parts(source, name)[1] if name.child_count else source.text(name)

    def read(self, builder: TableBuilder, role: str, parts: Parts) -> None:
        """In `typedef struct cart_s {…} cart_t`, the tag is an alias of the struct."""
        name, record = parts["name"][0], parts["value"][0]
        holds = builder.expressions.instance(record)
        signature = f"{record.children[0].type} {builder.source.text(name)}"
        lines = first_line(record), last_line(record), first_line(name)
        builder.taken.add(name.start_byte)
        builder.define(Definition(builder.source.text(name), "type", *lines, signature, holds=holds))

    def read_all(self, builder: TableBuilder, matches: Matches) -> None:
        # Other files and the classes around a use have a say in any name that is not a function's own.
        names = builder.scopes.file.names
        for name in list(names):
            names[name] = [each for each in names[name] if not each.defined]
        parsed = {node.start_byte for node in matches.names} | builder.taken
        for declaration in matches.declarations.values():
            if declaration.role == "definition.block":
                builder.taken.discard(declaration.name.start_byte)
        for _, parts in matches.by_role.get("import", ()):
            builder.taken.difference_update(each.start_byte for each in parts["alias"] if "value" in parts)
        for role in _NAMING_FORMS:
            for node, _ in matches.by_role.get(role, ()):
                if node.start_byte not in builder.taken and not _is_template_parameter(builder, role, node):
                    builder.add_use(node, builder.use_kinds.at(node.start_byte), builder.expressions.term(node))
        if isinstance(builder.source, WholeSource):
            LooseTokens(builder, builder.source).read(parsed)

    def module(self, meanings: Meanings, path: str, spelling: str) -> Iterable[Value]:
        return lookup.spelled(meanings, path, spelling)

    def term(self, expressions: Expressions, form: str, node: Node, parts: Parts) -> Term:
        return forms.term_of(expressions, form, node, parts)

    def package_name(self, meanings: Meanings, path: str, name: str, within: str) -> Iterable[Value]:
        return lookup.free_name(meanings, path, name, within)

    def member(self, meanings: Meanings, value: Value, name: str) -> Values:
        return frozenset(lookup.member(meanings, value, name))

    def identity(self, meanings: Meanings, symbol: Symbol) -> tuple[str, str] | None:
        return lookup.identity(meanings, symbol)

    def evaluate(self, meanings: Meanings, path: str, term: Term) -> Values:
        _, case, name, operand, *rest = term
        if case == forms.TAG:
            return meanings.remembered(lookup.tag, path, name, operand)
        if case == forms.SPACE:
            return meanings.remembered(lookup.free_name, path, name, operand, True)
        if case == forms.THIS:
            owner = next(lookup.enclosing_types(meanings, path, operand), None)
            return frozenset({Instance(owner) if owner else Unknown()})
        if case == forms.SCOPED:
            owners = meanings.of(path, operand) if operand else frozenset({lookup.namespace("")})
            return meanings.remembered(lookup.scoped, path, owners, name)
        values = meanings.held(path, operand)
        if case == forms.ARROW:
            found = [each for value in values for each in _through_pointer(meanings, value, name)]
            is_field = any(isinstance(each, Symbol) for each in found)
            return frozenset(found if is_field else found + lookup.macros(meanings, path, name))
        if case == forms.RESULT:
            return frozenset(each for value in values for each in _result(meanings, value, *rest))
        return frozenset(each for value in values for each in _item(meanings, value, case))


def _is_template_parameter(builder: TableBuilder, role: str, node: Node) -> bool:
    return role == "form.space" and builder.expressions.term(node) == terms.UNKNOWN


def _through_pointer(meanings: Meanings, value: Value, name: str) -> Iterable[Value]:
    """A foreign value may be an iterator, or a smart pointer that is not known as one."""
    if isinstance(value, ForeignInstance):
        return [Unknown(is_member=True)]
    if isinstance(value, Instance) and value.arguments and meanings.inherited(value.type, "operator->"):
        return [each for target in value.arguments[0] for each in lookup.member(meanings, target, name)]
    return lookup.member(meanings, value, name)


def _item(meanings: Meanings, value: Value, operator: str) -> Iterable[Value]:
    """A pointer has the type of its target here, so a class with the operator may give itself or its result."""
    if isinstance(value, ForeignInstance):
        return value.arguments[-1] | {Unknown()} if value.arguments and operator == forms.ITEM else [Unknown()]
    if isinstance(value, Instance):
        return [value, *_results(meanings, meanings.inherited(value.type, f"operator{operator}"))]
    return [value]


def _result(meanings: Meanings, value: Value, name: str, is_item: bool) -> Iterable[Value]:
    """What a method that containers or smart pointers have gives."""
    if isinstance(value, Instance):
        return [*_results(meanings, meanings.inherited(value.type, name)), *([] if is_item else [value])] or [Unknown()]
    return value.arguments[-1] if isinstance(value, ForeignInstance) and value.arguments and is_item else [Unknown()]


def _results(meanings: Meanings, functions: Values) -> list[Value]:
    symbols = [each for each in functions if isinstance(each, Symbol)]
    return [value for each in symbols for value in meanings.of(each.path, (terms.CALL, (terms.DEFINED, each.name)))]
