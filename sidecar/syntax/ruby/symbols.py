"""The rules of Ruby for the shared machinery. `syntax/queries/ruby.scm` has the rest.

An attribute is one symbol, whether it is read, assigned, or reached as its instance variable in the same file.
"""

from collections.abc import Callable, Iterable
from itertools import islice, takewhile

from tree_sitter import Node

from sidecar.syntax.parser import Source
from sidecar.syntax.ruby import lookup
from sidecar.syntax.ruby.calls import ATTRIBUTE, Calls
from sidecar.syntax.ruby.definitions import CORE_CLASS
from sidecar.syntax.symbols import terms
from sidecar.syntax.symbols.additions import Additions
from sidecar.syntax.symbols.build import TableBuilder
from sidecar.syntax.symbols.expressions import Expressions
from sidecar.syntax.symbols.matches import Declaration, Matches
from sidecar.syntax.symbols.resolve import Meanings
from sidecar.syntax.symbols.rules import SymbolRules
from sidecar.syntax.symbols.scopes import Binding, Parts, ScopeKind
from sidecar.syntax.symbols.table import Definition, Use
from sidecar.syntax.symbols.terms import LITERAL, UNKNOWN, Term, bounded, either, simple_name
from sidecar.syntax.symbols.values import Foreign, ForeignMember, Instance, Symbol, Value, Values

_LONGEST_TITLE = 60
_MOST_BINDINGS = 8
_NAMING_FORMS = ("form.sent", "form.marked", "form.symbol", "form.root", "form.constant", "form.field", "form.super")
_ATTRIBUTES = frozenset({ATTRIBUTE})
# What a `RULE` term asks, of its name and the definition around it.
_QUESTIONS: dict[str, Callable[[Meanings, str, str, str], Iterable[Value]]] = {
    "constant": lookup.constant,
    "own": lookup.own_method,
    "super": lookup.replaced_method,
}


class RubySymbols(SymbolRules):
    family = lookup.FAMILY
    comment_mark = "#"
    has_open_types = True
    is_dynamic = True
    constructors = frozenset({"initialize"})

    def expand(self, source: Source, found: list[tuple[int, Parts]]) -> list[tuple[int, Parts]]:
        additions = Additions(found)
        Calls(source, additions).read()
        return additions.matches

    def declared_name(self, source: Source, name: Node) -> str:
        """A test's title keeps its quotes, so that it is no name of code."""
        if name.type != "string":
            return source.text(name).removeprefix(":")
        title = " ".join(source.text(name)[1:-1].split())
        return f'"{title}"' if len(title) <= _LONGEST_TITLE else f'"{title[: _LONGEST_TITLE - 1]}…"'

    def read(self, builder: TableBuilder, role: str, parts: Parts) -> None:
        node, expressions = parts[f"rule.{role}"][0], builder.expressions
        if role == "assigned":  # A block assigns the local of the code around it.
            scope = builder.scopes.at(node.start_byte)
            while scope.kind is ScopeKind.BLOCK and (scope := scope.parent or builder.scopes.file):
                for binding in scope.names.get(expressions.text(node), [])[-_MOST_BINDINGS:]:
                    if "value" in binding.parts and not binding.defined:
                        builder.add_value(binding, [builder.source.root])
        elif role == "setter":
            name, receiver = expressions.text(node), bounded(expressions.term(parts["object"][0]))
            builder.add_further_use(node, "call", (terms.MEMBER, receiver, f"{name}="))
            builder.add_assignment(node, UNKNOWN)
            if "_reads" not in parts:
                builder.add_use(node, "use", (terms.RULE, ATTRIBUTE, name, receiver))

    def read_uses(self, builder: TableBuilder, matches: Matches) -> None:
        expressions, taken = builder.expressions, builder.taken
        members = {parts["name"][0].id for _, parts in matches.by_role.get("member", ())}
        for role in (*_NAMING_FORMS, "form.name"):
            for node, _ in matches.by_role.get(role, ()):
                if node.start_byte in taken or node.id in members or matches.forms[node.id][0] != role:
                    continue
                if role == "form.name":
                    if not _local(expressions, node):
                        self._add_call(builder, node, _own(expressions, node))
                elif role == "form.super":
                    builder.add_use(node, "call", expressions.term(node)[1])
                elif role == "form.sent" and node.type != "simple_symbol":
                    self._add_call(builder, node, expressions.term(node))
                else:
                    builder.add_use(node, builder.use_kinds.at(node.start_byte), expressions.term(node))
        for node, _ in matches.by_role.get("form.field", ()):
            scope = builder.scopes.at(node.start_byte).nearest(ScopeKind.TYPE)
            for binding in scope.names.get(expressions.text(node).lstrip("@"), ()) if scope else ():
                if binding.kind == ATTRIBUTE:
                    builder.add_further_use(node, "use", expressions.bound(binding))
                    break

    def _add_call(self, builder: TableBuilder, node: Node, term: Term) -> None:
        """`new` on the own class does not spell it."""
        builder.add_use(node, "call", term)
        is_own = term[0] == terms.RULE or term[1][:2] == (terms.RULE, "class")
        if terms.last_name(term) == "new" and is_own:
            builder.add_further_use(node, "call", builder.expressions.own_type(node.start_byte))

    def term(self, expressions: Expressions, form: str, node: Node, parts: Parts) -> Term:
        name, within = (
            expressions.text(node).removeprefix(":") if not node.child_count or form == "symbol" else "",
            expressions.within(node.start_byte),
        )
        match form:
            case "name" if found := _local(expressions, node):
                return bounded(either(map(expressions.bound, found)))
            case "name" | "own_instance" if name == "new" or form == "own_instance":
                return (terms.INSTANCE, expressions.own_type(node.start_byte))
            case "name":
                return (terms.CALL, _own(expressions, node))
            case "sent" if "object" in parts:
                return (terms.MEMBER, bounded(expressions.term(parts["object"][0])), name)
            case "sent" | "marked" | "field":
                return _own(expressions, node)
            case "symbol":
                return (terms.RULE, "any", name)
            case "constant" | "root":
                return (terms.RULE, "constant", name, within if form == "constant" else "")
            case "super":
                return (terms.CALL, (terms.RULE, "super", simple_name(within), within))
        return (terms.RULE, "self" if form == "self" else "class", "", within)

    def finish(self, builder: TableBuilder, definition: Definition, declaration: Declaration) -> Definition:
        """What a method or an attribute gives may be replaced by a subclass or a caller, so no literal settles it."""
        if "_root" in declaration.parts:
            return definition._replace(owner=(terms.MODULE, ""))
        if declaration.node.children[-1:] and declaration.node.children[-1].type == "end":
            definition = definition._replace(signature=definition.signature.removesuffix(" end").rstrip(";"))
        if definition.kind in lookup.CONSTANT_KINDS or definition.kind in ("field", "test", "task"):
            return definition
        holds = definition.holds
        if definition.kind == ATTRIBUTE:
            field = (terms.RULE, "own", f"@{definition.simple_name}", definition.parent)
            holds = field if "attr_reader" in definition.signature else either([field, UNKNOWN])
        elif holds and LITERAL in (holds, *holds[1:]):
            holds = either([holds, UNKNOWN])
        signature = definition.signature
        if _is_in_singleton_class(builder, declaration.node) and not signature.startswith(lookup.SINGLETON):
            signature = f"def self.{signature[4:]}" if signature.startswith("def ") else f"self.{signature}"
        is_in_block = builder.scopes.at(declaration.node.start_byte).parent is not builder.scopes.file
        kind = "method" if definition.kind == "function" and is_in_block else definition.kind
        return definition._replace(kind=kind, holds=holds, signature=signature)

    def evaluate(self, meanings: Meanings, path: str, term: Term) -> Values:
        _, case, name, *operands = term
        if case in _QUESTIONS:
            return meanings.remembered(_QUESTIONS[case], path, name, operands[0])
        if case == ATTRIBUTE:
            found = meanings.of(path, (terms.MEMBER, operands[0], name))
            attributes = {each for each in meanings.named(name) if meanings.is_kind(each, _ATTRIBUTES)}
            return frozenset(
                each for each in found if each in attributes or (attributes and not isinstance(each, Symbol))
            )
        if case == "any":
            return meanings.of(path, UNKNOWN)
        selves = lookup.selves(meanings, path, operands[0])
        return frozenset(each.type if case == "class" and isinstance(each, Instance) else each for each in selves)

    def member(self, meanings: Meanings, value: Value, name: str) -> Values:
        return frozenset(lookup.member(meanings, value, name))

    def module(self, meanings: Meanings, path: str, spelling: str) -> Iterable[Value]:
        return [lookup.ROOT]

    def global_name(self, meanings: Meanings, path: str, name: str, within: str) -> Iterable[Value]:
        """Only a global variable comes here."""
        return meanings.named(name) or [Foreign()]

    def identity(self, meanings: Meanings, symbol: Symbol) -> tuple[str, str] | None:
        return (self.family, symbol.name) if symbol.name[:1] == "$" else lookup.identity(meanings, symbol)

    def weigh(
        self, meanings: Meanings, symbol: Symbol, value: Value, usual: Callable[[Value], bool | None]
    ) -> bool | None:
        """Any foreign value may have what is added to one of Ruby's own classes, and an object may get a module."""
        owner = meanings.owner(symbol) if isinstance(value, Foreign | ForeignMember) else None
        if owner and CORE_CLASS.fullmatch(meanings.identity(owner)[1]):
            return False
        is_mixed_in = owner and isinstance(value, ForeignMember) and meanings.is_kind(owner, lookup.MODULES)
        return False if is_mixed_in else usual(value)

    def judge(self, meanings: Meanings, symbol: Symbol, path: str, use: Use, usual: bool | None) -> bool | None:
        """`super` never reaches a subclass or a sibling."""
        is_super = use.term[0] == terms.RULE and use.term[1] == "super"
        return None if is_super and usual is False and lookup.ANY_MEMBER not in meanings.of(path, use.term) else usual


def _own(expressions: Expressions, node: Node) -> Term:
    return (terms.RULE, "own", expressions.text(node).removeprefix(":"), expressions.within(node.start_byte))


def _local(expressions: Expressions, node: Node) -> list[Binding]:
    """A bare name is a call, unless the method has assigned it before. A test sees the locals around it."""
    byte = node.start_byte
    found = [each for each in expressions.bindings(expressions.text(node), byte) if not each.defined]
    if not found:
        return []
    name, within = found[0].parts["name"][0], expressions.within(byte)
    is_seen = name.start_byte <= byte and expressions.within(name.start_byte) == within
    return found if is_seen or name.type == "simple_symbol" or within.endswith('"') else []


def _is_in_singleton_class(builder: TableBuilder, node: Node) -> bool:
    around = islice(builder.scopes.at(node.start_byte).outward(), 1, None)
    blocks = takewhile(lambda scope: scope.kind is ScopeKind.BLOCK, around)
    return any(builder.source.data.startswith(b"class", scope.start) for scope in blocks)
