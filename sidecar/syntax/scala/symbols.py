"""How Scala's names reach across files, and to Java's and Kotlin's: through packages, wildcards and implicits."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import chain

from tree_sitter import Node

from sidecar.syntax.described.names import title_of, without_backticks
from sidecar.syntax.parser import Source, is_comment, last_line
from sidecar.syntax.scala import bindings
from sidecar.syntax.symbols import terms
from sidecar.syntax.symbols.additions import Additions
from sidecar.syntax.symbols.build import TableBuilder
from sidecar.syntax.symbols.classes import (
    INPUTS,
    ClassRules,
    has_symbol,
    inputs,
    own_instance,
    symbols_in,
    union,
    wanted_by,
)
from sidecar.syntax.symbols.expressions import Expressions
from sidecar.syntax.symbols.generics import UNTOLD, Containers, contents
from sidecar.syntax.symbols.matches import Declaration, Matches
from sidecar.syntax.symbols.namesakes import ANY, FUNCTION
from sidecar.syntax.symbols.references import subtypes
from sidecar.syntax.symbols.resolve import ANY_MEMBER, Meanings
from sidecar.syntax.symbols.rules import SymbolRules
from sidecar.syntax.symbols.scopes import Parts
from sidecar.syntax.symbols.table import TYPE_KINDS, Definition, Use
from sidecar.syntax.symbols.terms import RULE, UNKNOWN, Term, bounded, either, last_name
from sidecar.syntax.symbols.values import (
    Foreign,
    ForeignInstance,
    ForeignMember,
    Instance,
    Package,
    Symbol,
    Unknown,
    Value,
    Values,
)

HIDDEN = re.compile(r"(?:[a-z]+ )*?private(?:\[this\])? ")

# The `RULE` term of a named argument, which is a use only if a class has such a member; the callee.
_IF_ANY = "if"
# Starts the export that has the places of the wildcards which stand in a definition.
_WILDCARDS_IN = "<wildcards>"
_MOST_WILDCARDS = 64
_FOREIGN_OBJECT = re.compile(r"[:.][A-Z]\w*$")
_ROOTS = frozenset({"java", "javax", "scala", "org", "com"})
_IMPLIED = {"apply": ("call", ANY), "unapply": ("use", FUNCTION)}
_ALIASES = frozenset({"type"})
# A class with one parameter may be what an implicit conversion wraps a value in.
_WRAPPER = re.compile(r"\bclass [^(]*\((?:[^,()\[]|\[[^()]*\]|\([^()]*\))+\)")


class ScalaSymbols(ClassRules):
    family = "java"
    calls_values = True
    constructors = frozenset({"this"})
    vague_types = frozenset({"Any", "AnyRef", "AnyVal", "Nothing", "Dynamic"})
    containers = Containers.of(
        value="getOrElse",
        visitors="foreach map flatMap filter filterNot find exists forall count sortBy groupBy",
    )

    def query_files(self, extension: str) -> Sequence[str]:
        return ("scala",)

    def expand(self, source: Source, found: list[tuple[int, Parts]]) -> list[tuple[int, Parts]]:
        bindings.add_bindings(source, more := Additions(found))
        return more.matches

    def declared_name(self, source: Source, name: Node) -> str:
        return title_of(source.text(name)) if name.type == "string" else source.text(name).strip("`")

    def finish(self, builder: TableBuilder, definition: Definition, declaration: Declaration) -> Definition:
        end = _last_line_of_code(builder.source, declaration.node)
        definition = definition._replace(end=max(definition.line, min(end, definition.end)))
        is_given = declaration.node.type == "given_definition"
        return definition if is_given else super().finish(builder, definition, declaration)

    def read(self, builder: TableBuilder, role: str, parts: Parts) -> None:
        """The other roles need the imports, which `read_all` binds."""
        if role == "ignore":
            super().read(builder, role, parts)

    def read_all(self, builder: TableBuilder, matches: Matches) -> None:
        readers = {"rule.import": bindings.bind_import, "rule.type_parameters": bindings.bind_type_parameters}
        found = [(node, role) for role in readers for node, _ in matches.by_role.get(role, ())]
        for node, role in sorted(found, key=lambda pair: pair[0].start_byte):
            readers[role](builder, node)
        places: defaultdict[str, list[int]] = defaultdict(list)
        for place, term in enumerate(builder.wildcards):
            places[term[4]].append(place)
        for within, own in places.items():
            builder.exports[_WILDCARDS_IN + within] = (RULE, bindings.OPENED, "", *own[-_MOST_WILDCARDS:])

    def read_uses(self, builder: TableBuilder, matches: Matches) -> None:
        for node, _ in matches.by_role.get("rule.keyword", ()):
            _read_keyword(builder, node)

    def term(self, expressions: Expressions, form: str, node: Node, parts: Parts) -> Term:
        if form == "inputs":
            return (RULE, INPUTS, "", expressions.instance(parts["type"][0]))
        if form == "applied":  # The call before it may have lacked only these arguments.
            return either([bounded(expressions.term(parts["argument"][0])), UNKNOWN])
        return super().term(expressions, form, node, parts)

    def use_term(self, expressions: Expressions, term: Term, byte: int) -> Term:
        return without_backticks(term)

    def evaluate(self, meanings: Meanings, path: str, term: Term) -> Values:
        case, name, *operands = term[1:]
        if case == bindings.ROOT:
            return meanings.remembered(_root, path, name, *operands)
        if case == bindings.STEP:
            found = meanings.of(path, operands[0])
            packages = (each for each in found if isinstance(each, Package) and not operands[1])
            return frozenset(symbols_in(found)) or frozenset(packages) or found
        if case == _IF_ANY:
            owners = symbols_in(meanings.held(path, operands[0]))
            return union(meanings.inherited(each, name) for each in owners)
        return frozenset() if case == bindings.OPENED else super().evaluate(meanings, path, term)

    def package_name(self, meanings: Meanings, path: str, name: str, within: str) -> Iterable[Value]:
        return _imported(meanings, path, name, within, None)

    def global_name(self, meanings: Meanings, path: str, name: str, within: str) -> Iterable[Value]:
        """Unless it starts a package's, it may come from a self type, a foreign base or a value's wildcard."""
        homes = _packages(meanings, path, within)
        if name == "_root_":
            return [self.package("")]
        if name in _ROOTS or any(each.partition(".")[0] == name for each in homes):
            return [self.package(name)]
        if name[:1].islower():
            return [*(self.package(each).inner(name) for each in (*homes, "")), *UNTOLD]
        is_defined = any(meanings.rules(each.path) is self for each in meanings.named(name))
        return [self.package(name), *(UNTOLD if is_defined else ())]

    def member(self, meanings: Meanings, value: Value, name: str) -> Values:
        """What a type lacks may come from an extension or an implicit class."""
        if isinstance(value, Symbol) and meanings.is_kind(value, _ALIASES):
            aliased = (each for each in meanings.result(value, "") if isinstance(each, Instance))
            return union(ClassRules.member(self, meanings, each, name) for each in aliased) or ANY_MEMBER
        found = super().member(meanings, value, name)
        if isinstance(value, Package) and not has_symbol(found) and name[:1].islower():
            if _FOREIGN_OBJECT.search(value.home):
                return frozenset({ForeignMember()})
            homes = (meanings.identity(each)[0].partition(".")[0] for each in meanings.named(name))
            return found | ANY_MEMBER if value.home.partition(".")[0] in homes else found  # A package object's base.
        if has_symbol(found) or not isinstance(value, Instance):
            return found
        own = set(map(meanings.identity, (value.type, *meanings.ancestors(value.type))))
        added = [each for each in meanings.named(name) if not own.isdisjoint(_extended(meanings, each))]
        return frozenset(added) if len(added) == 1 else found

    def result(
        self, meanings: Meanings, receiver: Value | None, callee: Value, term: Term, arguments: tuple[Values, ...]
    ) -> Values:
        """A companion's `apply` may give any type, and so may a foreign one's."""
        if isinstance(receiver, Instance) and not isinstance(callee, Symbol) and last_name(term) == "copy":
            return frozenset({receiver})
        if not isinstance(callee, Symbol) or not meanings.is_kind(callee, TYPE_KINDS):
            return super().result(meanings, receiver, callee, term, arguments)
        written = symbols_in(meanings.inherited(callee, "apply"))
        found = union(meanings.result(each, "apply") for each in written)
        is_made = meanings.is_kind(callee, frozenset({"class"}))
        return (found | {Instance(callee)} if is_made else found) or UNTOLD

    def handed(self, meanings: Meanings, receiver: Value | None, callee: Value, name: str) -> Values:
        is_visitor = name in self.containers.visitors and isinstance(receiver, ForeignInstance)
        return (is_visitor and receiver and contents(meanings, receiver, -1)) or UNTOLD

    def is_private(self, meanings: Meanings, symbol: Symbol) -> bool:
        """At the top of a file, `private` means the package's."""
        return all(each.parent and HIDDEN.match(each.signature) for each in meanings.definitions(symbol))

    def overrides(self, meanings: Meanings, member: Symbol, other: Symbol) -> bool:
        is_open = not self.is_private(meanings, other) and not meanings.is_kind(other, TYPE_KINDS)
        return is_open and SymbolRules.overrides(self, meanings, member, other)

    def aliases(self, meanings: Meanings, symbol: Symbol) -> Sequence[str]:
        """`Cart(…)` is a use of its `apply`, and in a pattern of its `unapply`."""
        owner = meanings.owner(symbol) if symbol.simple_name in _IMPLIED else None
        return [each.simple_name for each in (owner, *subtypes(meanings, owner))] if owner else ()

    def judge(self, meanings: Meanings, symbol: Symbol, path: str, use: Use, usual: bool | None) -> bool | None:
        name = symbol.simple_name
        if name not in _IMPLIED or last_name(use.term) == name:
            return super().judge(meanings, symbol, path, use, usual)
        is_implied = (use.kind, wanted_by(use.term)) == _IMPLIED[name]
        owners = symbols_in(meanings.held(path, use.term)) if is_implied else ()
        return any(symbol in meanings.inherited(each, name) for each in owners) or None

    def weigh(
        self, meanings: Meanings, symbol: Symbol, value: Value, usual: Callable[[Value], bool | None]
    ) -> bool | None:
        """An alias that keeps the name passes the symbol on. An implicit conversion can lead anywhere."""
        verdict = usual(value)
        if verdict is None and isinstance(value, Symbol) and value.simple_name == symbol.simple_name:
            held = meanings.held(value.path, (terms.DEFINED, value.name))
            aliased = meanings.result(value, "") if meanings.is_kind(value, _ALIASES) else ()
            return symbol in held or any(isinstance(each, Instance) and each.type == symbol for each in aliased) or None
        if verdict is None and isinstance(value, Unknown | Foreign | ForeignMember | Package):
            return False if meanings.remembered(_conversions, symbol) else None
        return verdict


def _packages(meanings: Meanings, path: str, within: str) -> list[str]:
    """Those of the clauses around a definition, the innermost first."""
    table = meanings.codebase.table(path)
    own = table.package_of(within) if within in table.by_name else None
    names = {name for _, name in table.packages if name and (own is None or f"{own}.".startswith(f"{name}."))}
    return sorted(names, key=lambda name: (-len(name), name))


def _imported(meanings: Meanings, path: str, name: str, within: str, count: int | None) -> Values:
    """What the first so many wildcards give, the last of them first, or else the file's packages."""
    if not meanings.named(name):
        return frozenset()
    table, names = meanings.codebase.table(path), within.split(".")
    around = {_WILDCARDS_IN + ".".join(names[:depth]) for depth in range(len(names) + 1)}
    places = sorted(place for each in around for place in table.exports.get(each, ())[3:])
    seen = [table.wildcards[place][3] for place in places if count is None or place < count]
    # Each may rest on those before it, so they are worked out in their order.
    opened = [union(_within(meanings, one, name) for one in meanings.held(path, each)) for each in seen]
    homes = (f"java:{each}" for each in (*_packages(meanings, path, within), ""))
    return next(filter(None, chain(reversed(opened), (meanings.in_package(home, name) for home in homes))), frozenset())


def _within(meanings: Meanings, value: Value, name: str) -> Values:
    owner = value.type if isinstance(value, Instance) else value
    if isinstance(owner, Symbol):
        return meanings.inherited(owner, name)
    return meanings.in_package(owner.home, name) if isinstance(owner, Package) else frozenset()


def _root(meanings: Meanings, path: str, name: str, within: str, count: int) -> Iterable[Value]:
    own = own_instance(meanings, path, within)
    found = (own and meanings.inherited(own.type, name)) or _imported(meanings, path, name, within, count)
    others = meanings.rules(path).global_name(meanings, path, name, within)
    return found or [each for each in others if name[:1].isupper() or isinstance(each, Package)]


def _conversions(meanings: Meanings, member: Symbol) -> Iterable[Value]:
    """The definitions by which a value of another type may come to have the member."""
    owner = meanings.owner(member)
    if owner is None or inputs(meanings, member, 0):
        return [member] if inputs(meanings, member, 0) else []
    if any(_WRAPPER.search(each.signature) and "case " not in each.signature for each in meanings.definitions(owner)):
        return [owner]
    gives = re.compile(rf"(?:implicit def .*\): |\bConversion\[.*, ){re.escape(owner.simple_name)}\b")
    return [owner for each in meanings.codebase.table(owner.path).definitions if gives.search(each.signature)]


def _extended(meanings: Meanings, symbol: Symbol) -> set[tuple[str, str]]:
    targets = (each for term in inputs(meanings, symbol, 0) for each in meanings.held(symbol.path, term))
    return {meanings.identity(each.type) for each in targets if isinstance(each, Instance)}


def _read_keyword(builder: TableBuilder, name: Node) -> None:
    """`f(a = 1)` names a parameter, which for a class or its `copy` is a property, or else assigns a variable."""
    expressions, text = builder.expressions, builder.source.text(name)
    call = name.parent and name.parent.parent and name.parent.parent.parent
    callee = call and next((each for each in call.named_children if each.type != "arguments"), None)
    term = expressions.term(callee) if callee else UNKNOWN
    if term[0] == terms.MEMBER and term[2] == "copy":
        builder.add_use(name, "use", (terms.MEMBER, term[1], text))
    elif any("_variable" in each.parts for each in expressions.bindings(text, name.start_byte)):
        return
    elif last_name(term)[:1].isupper():
        builder.add_use(name, "use", (RULE, _IF_ANY, text, bounded(term[1] if term[0] == terms.GENERIC else term)))
    builder.taken.add(name.start_byte)


def _last_line_of_code(source: Source, node: Node) -> int:
    """The grammar ends an indented block only where the next definition starts, after that one's comment."""
    while node.child_count:
        last: Node | None = node.child(node.child_count - 1)
        if last and not is_comment(last) and not source.data[node.end_byte - 1 : node.end_byte].isspace():
            break
        while last and is_comment(last):
            last = last.prev_sibling
        if last is None:
            break
        node = last
    return last_line(node)
