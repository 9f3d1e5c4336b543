"""How Kotlin's names reach across files: through receivers, extensions and packages."""

from collections.abc import Iterable, Sequence

from tree_sitter import Node

from sidecar.syntax.java.symbols import JvmSymbols, is_kotlin
from sidecar.syntax.kotlin import bindings
from sidecar.syntax.kotlin.bindings import KEYWORD, RECEIVER
from sidecar.syntax.kotlin.whole import MendedSource
from sidecar.syntax.parser import Source, child_of_type, code_children
from sidecar.syntax.symbols import terms
from sidecar.syntax.symbols.build import TableBuilder
from sidecar.syntax.symbols.classes import (
    EXTENDED,
    UNLIMITED,
    Found,
    applicable,
    has_symbol,
    inputs,
    modifiers,
    own_instance,
    symbols_in,
    union,
    unpicked,
    wanted_by,
)
from sidecar.syntax.symbols.expressions import Expressions
from sidecar.syntax.symbols.generics import UNTOLD, Containers, filled, given_to
from sidecar.syntax.symbols.matches import Matches
from sidecar.syntax.symbols.namesakes import ANY, FUNCTION, NO_FUNCTION, TYPE, Wanted
from sidecar.syntax.symbols.resolve import Meanings
from sidecar.syntax.symbols.scopes import Parts
from sidecar.syntax.symbols.table import TYPE_KINDS, Use
from sidecar.syntax.symbols.terms import RULE, UNKNOWN, Term, last_name
from sidecar.syntax.symbols.values import ForeignInstance, ForeignMember, Instance, Package, Symbol, Value, Values

# A name with no prefix: its own term; the definition around it; how many receivers come before its class; those.
_BARE = "bare"
# The receivers that `this` may be, the innermost first.
_THIS = "this"

_HANDS_ON_ITSELF = frozenset({"let", "also", "use", "takeIf", "takeUnless"})
_GIVES_ITSELF = frozenset({"also", "apply", "takeIf", "takeUnless", "copy"})
_CONTAINERS = Containers.of(
    text="toString substring trim lowercase uppercase joinToString",
    item="next first firstOrNull last lastOrNull single singleOrNull find peek poll pop removeAt removeFirst",
    value="get getValue getOrNull getOrPut getOrElse remove",
    items="iterator asSequence filter filterNot filterNotNull sorted sortedBy sortedWith distinct reversed take drop "
    "toList toMutableList toSet orEmpty",
    visitors="forEach onEach map mapNotNull flatMap filter filterNot any all none count first firstOrNull last "
    "lastOrNull single singleOrNull find sortedBy groupBy associate associateBy associateWith sumOf joinToString",
)
# The standard library's functions whose lambdas have no receiver.
_WITHOUT_RECEIVER = _HANDS_ON_ITSELF | _CONTAINERS.visitors | {"lazy", "synchronized", "require", "check", "repeat"}


class KotlinSymbols(JvmSymbols):
    is_for_kotlin = True
    calls_values = True
    constructors = frozenset({"constructor"})
    vague_types = frozenset({"Any", "dynamic"})
    containers = _CONTAINERS

    def query_files(self, extension: str) -> Sequence[str]:
        return ("kotlin",)

    def declared_name(self, source: Source, name: Node) -> str:
        return source.text(name).strip("`")

    def constructor_of(self, qualified: str) -> Term:
        return (terms.DEFINED, f"{qualified}.constructor")

    def takes(self, source: Source, parameters: Node) -> tuple[int, int]:
        count = sum(each.type == "parameter" for each in parameters.children)
        defaults = sum(each.type == "=" for each in parameters.children)
        varies = any(
            each.type == "parameter_modifiers" and "vararg" in source.text(each) for each in parameters.children
        )
        return count - defaults - varies, UNLIMITED if varies else count

    def argument_count(self, arguments: Node) -> int:
        """The node is the whole call. A lambda after its parentheses is its sibling."""
        if arguments.type == "infix_expression":
            return 1
        after = child_of_type(arguments, "annotated_lambda") or arguments.next_named_sibling
        has_lambda = after is not None and after.type == "annotated_lambda"
        return len(code_children(child_of_type(arguments, "value_arguments"))) + has_lambda

    def expand(self, source: Source, found: list[tuple[int, Parts]]) -> list[tuple[int, Parts]]:
        declaring = (parts for _, parts in found if "name" in parts and "member" not in parts)
        return found + [(0, more) for parts in declaring for more in bindings.complete(source, parts)]

    def read(self, builder: TableBuilder, role: str, parts: Parts) -> None:
        """The other roles make terms, and wait for `read_all`."""
        if role in ("import", "ignore", "type_parameters", "constant"):
            super().read(builder, role, parts)
        elif role == "parameters":
            bindings.bind_constructor_parameters(builder, parts["rule.parameters"][0])

    def read_all(self, builder: TableBuilder, matches: Matches) -> None:
        """Takes the file from top to bottom, since what a lambda is handed depends on what stands before it."""
        for name, found in builder.scopes.file.names.items():
            if imported := [each.term for each in found if each.is_import and each.term and name[:1].islower()]:
                builder.exports[name] = terms.either(imported)
        for declaration in matches.declarations.values():
            _mark_if_callable(builder, declaration.name, declaration.parts)
        roles = ("form.inputs", "rule.lambda", "rule.narrowing")
        binders = [(node, role) for role in roles for node, _ in matches.by_role.get(role, ())]
        for node, role in sorted(binders, key=lambda pair: pair[0].start_byte):
            if role == "rule.lambda":
                bindings.bind_lambda(builder, node, _WITHOUT_RECEIVER)
            elif role == "rule.narrowing":
                bindings.bind_narrowing(builder, node)
            else:
                bindings.bind_extension(builder, node)

    def read_uses(self, builder: TableBuilder, matches: Matches) -> None:
        readers = {
            "keyword": bindings.read_keyword,
            "template": bindings.read_template,
            "constructor": _read_delegation,
        }
        for role, reader in readers.items():
            for node, _ in matches.by_role.get(f"rule.{role}", ()):
                reader(builder, node)
        for _, parts in matches.by_role.get("rule.constructed", ()):
            super().read(builder, "constructed", parts)
        if isinstance(builder.source, MendedSource):
            bindings.read_blanked(builder, builder.source.blanked)

    def term(self, expressions: Expressions, form: str, node: Node, parts: Parts) -> Term:
        if form == "inputs":
            return bindings.inputs_of(expressions, node)
        if form == "this":
            return _this(expressions, node)
        term = super().term(expressions, form, node, parts)
        written = code_children(child_of_type(node, "type_arguments")) if form == "call" else ()
        return (*term, *map(expressions.instance, written))

    def use_term(self, expressions: Expressions, term: Term, byte: int) -> Term:
        inner, wanted = unpicked(term)
        name = last_name(inner)
        if name.startswith("`"):
            name = name.strip("`")
            inner = (inner[0], name, inner[2]) if inner[0] == terms.FREE else (*inner[:2], name)
            term = inner if wanted == ANY else (terms.PICKED, inner, wanted)
        is_imported = inner[0] == terms.MEMBER and inner[1][0] == terms.MODULE
        if wanted == TYPE or (name[:1].isupper() and inner[0] != terms.FREE):
            return term
        if inner[0] == terms.MEMBER and not is_imported:
            return (RULE, EXTENDED, name, term, expressions.within(byte))
        around = bindings.receivers(expressions, byte)
        if not around and wanted == ANY:
            return term
        own = expressions.own_type(byte)
        inside = sum(each.own_type == own for each in around)
        return (RULE, _BARE, name, term, expressions.within(byte), inside, *(each.term for each in around))

    def evaluate(self, meanings: Meanings, path: str, term: Term) -> Values:
        case, name, *operands = term[1:]
        if case == _BARE:
            return frozenset(callee for _, callee in self.callees(meanings, path, term))
        if case == RECEIVER:
            return union(_receiver(meanings, *pair, operands[0]) for pair in self.callees(meanings, path, operands[0]))
        if case == _THIS:
            return next(filter(None, (self._receivers(meanings, path, each) for each in operands)), UNTOLD)
        if case == KEYWORD:
            pairs = self.callees(meanings, path, operands[0])
            owners = (receiver if last_name(operands[0]) == "copy" else callee for receiver, callee in pairs)
            return union(_named_argument(meanings, each, name) for each in owners)
        return super().evaluate(meanings, path, term)

    def _receivers(self, meanings: Meanings, path: str, term: Term) -> Values:
        """There are none if the lambda is known to have no receiver."""
        return meanings.of(path, term) if tuple(term[:2]) == (RULE, RECEIVER) else meanings.held(path, term)

    def callees(self, meanings: Meanings, path: str, term: Term) -> Iterable[Found]:
        is_bare = tuple(term[:2]) == (RULE, _BARE)
        found = list(self._bare(meanings, path, term) if is_bare else super().callees(meanings, path, term))
        if wanted_by(term) in (ANY, TYPE) or has_symbol(callee for _, callee in found):
            return found
        # No function has the name, so it may be a property that holds one, or any property after `::`.
        inner = unpicked(term[3])[0] if term[0] == RULE and term[2] else UNKNOWN
        if is_bare:
            values = meanings.of(path, (*term[:3], inner, *term[4:]))
        else:
            receivers = {receiver for receiver, _ in found if receiver and inner[0] == terms.MEMBER}
            values = union(meanings.picked(path, each, inner[2], NO_FUNCTION) for each in receivers)
        named = (
            each for each in symbols_in(values) if wanted_by(term) == FUNCTION or _may_hold_function(meanings, each)
        )
        return [(None, each) for each in named] or found

    def _bare(self, meanings: Meanings, path: str, term: Term) -> Iterable[Found]:
        """Members of the receivers and the classes come first, from the inside out, and then what stands at the top."""
        _, _, name, plain, within, inside, *written = term
        wanted, own = unpicked(plain)[1], own_instance(meanings, path, within)
        usual = meanings.of(path, plain)
        levels = [self._receivers(meanings, path, each) for each in written]
        unsure: list[Found] = []
        for level in (*levels[:inside], None, *levels[inside:]):
            if level is None:
                pairs: list[Found] = [(own, each) for each in symbols_in(usual) if _is_nested(meanings, each)]
            else:
                pairs = [(one, each) for one in level for each in meanings.picked(path, one, name, wanted)]
            if found := [pair for pair in pairs if isinstance(pair[1], Symbol) and _fits(meanings, pair[1], wanted)]:
                # The arguments' types may pass over a receiver's method for a function further out.
                rivals = set(symbols_in(usual)).difference(each for _, each in found) if isinstance(wanted, int) else ()
                return found + unsure + [(None, each) for each in UNTOLD if rivals]
            unsure += [pair for pair in pairs if not _is_excluded(meanings, *pair)]

        tops = {*symbols_in(usual), *self._in_sight(meanings, path, name, within)}
        fitting = [each for each in sorted(tops) if _fits(meanings, each, wanted)]
        extensions = [each for each in fitting if inputs(meanings, each, 0)]
        for receiver in (*(each for level in levels for each in level), *filter(None, [own])) if extensions else ():
            if chosen := applicable(meanings, extensions, receiver):
                return [(receiver, each) for each in chosen] + unsure
        plain_ones = [each for each in fitting if each not in extensions]
        return [(own, each) for each in (self.nearest(meanings, path, frozenset(plain_ones)) or usual)] + unsure

    def extensions(self, meanings: Meanings, path: str, term: Term) -> Sequence[Symbol]:
        found = [each for each in self._in_sight(meanings, path, term[2], term[4]) if inputs(meanings, each, 0)]
        wanted = wanted_by(term)
        return [each for each in found if wanted == FUNCTION or _fits(meanings, each, wanted)]

    def _in_sight(self, meanings: Meanings, path: str, name: str, within: str) -> list[Symbol]:
        """The top-level definitions and the extensions of that name that the file can reach with no prefix."""
        table = meanings.codebase.table(path)
        opened = union(meanings.of(path, each) for each in table.wildcards)
        homes = {self.package(table.package).home, *(each.home for each in opened if isinstance(each, Package))}
        found = set(symbols_in(union(meanings.in_package(home, name) for home in homes)))
        found = {each for each in found if self.can_reach(meanings, each, path)}
        for imported in filter(None, [table.exports.get(name)]):
            options = imported[1:] if imported[0] == terms.EITHER else [imported]
            found.update(symbols_in(union(meanings.of(path, each) for each in options)))
        around = Symbol(path, within)
        while around.name:
            is_type = meanings.is_kind(around, TYPE_KINDS)
            inner = meanings.inherited(around, name) if is_type else [Symbol(path, f"{around.name}.{name}")]
            found.update(each for each in symbols_in(inner) if inputs(meanings, each, 0))
            around = Symbol(path, around.name.rpartition(".")[0])
        return sorted(each for each in found if is_kotlin(each.path))

    def result(
        self, meanings: Meanings, receiver: Value | None, callee: Value, term: Term, arguments: tuple[Values, ...]
    ) -> Values:
        """A foreign name with a capital is taken for a class, and one like `listOf` for a collection."""
        name = last_name(term)
        if not isinstance(callee, Symbol) and receiver is not None and name in _GIVES_ITSELF:
            return frozenset({receiver})
        if isinstance(callee, Package | ForeignInstance | ForeignMember):
            is_collection = arguments and name.endswith(("Of", "IsInstance"))
            if is_collection or (name[:1].isupper() and not isinstance(callee, ForeignMember)):
                return frozenset({ForeignInstance(arguments)})
        return super().result(meanings, receiver, callee, term, arguments)

    def handed(self, meanings: Meanings, receiver: Value | None, callee: Value, name: str) -> Values:
        if isinstance(callee, Symbol):
            given = given_to(meanings, callee, receiver)
            return union(filled(meanings, callee.path, each, given) for each in inputs(meanings, callee, 2)) or UNTOLD
        if name in _HANDS_ON_ITSELF and receiver is not None:
            return frozenset({receiver})
        return super().handed(meanings, receiver, callee, name)

    def judge(self, meanings: Meanings, symbol: Symbol, path: str, use: Use, usual: bool | None) -> bool | None:
        """An extension that is a member may be in sight through a lambda's receiver."""
        is_member_extension = meanings.owner(symbol) is not None and inputs(meanings, symbol, 0)
        if usual is None and is_member_extension and not has_symbol(meanings.of(path, use.term)):
            usual = False if last_name(use.term) == symbol.simple_name else None
        return super().judge(meanings, symbol, path, use, usual)

    def is_shared(self, meanings: Meanings, symbol: Symbol) -> bool:
        """An `expect` declaration and each `actual` one."""
        top = Symbol(symbol.path, symbol.name.partition(".")[0])
        return any(not words.isdisjoint(("expect", "actual")) for words in modifiers(meanings, top))


def _fits(meanings: Meanings, symbol: Symbol, wanted: Wanted) -> bool:
    return meanings.fits(symbol, NO_FUNCTION if wanted == ANY else wanted)


def _is_nested(meanings: Meanings, symbol: Symbol) -> bool:
    return any(each.parent for each in meanings.definitions(symbol))


def _is_excluded(meanings: Meanings, receiver: Value | None, found: Value) -> bool:
    """Whether what a receiver gives for a name that it lacks can be left aside."""
    is_known = isinstance(receiver, Instance | Symbol) and not isinstance(found, ForeignMember)
    return is_known or isinstance(found, Symbol)


def _may_hold_function(meanings: Meanings, symbol: Symbol) -> bool:
    held = meanings.held(symbol.path, (terms.DEFINED, symbol.name))
    return not all(isinstance(each, ForeignInstance) for each in held)


def _receiver(meanings: Meanings, receiver: Value | None, callee: Value, term: Term) -> Values:
    if not isinstance(callee, Symbol):
        return frozenset({receiver}) if receiver and last_name(term) in ("apply", "run") else UNTOLD
    written, given = inputs(meanings, callee, 1), given_to(meanings, callee, receiver)
    if not written:
        return frozenset() if meanings.is_kind(callee, frozenset({"interface"})) else UNTOLD
    return union(filled(meanings, callee.path, each, given) for each in written if each[0] != terms.EITHER)


def _named_argument(meanings: Meanings, owner: Value | None, name: str) -> Values:
    owner = owner.type if isinstance(owner, Instance) else owner
    if isinstance(owner, Symbol):
        return meanings.own_members(owner, name) if meanings.is_kind(owner, TYPE_KINDS) else frozenset()
    return frozenset() if isinstance(owner, Package) else meanings.member(owner or ForeignMember(), name)


def _this(expressions: Expressions, node: Node) -> Term:
    byte, label = node.start_byte, expressions.text(child_of_type(node, "identifier"))
    around, own = bindings.receivers(expressions, byte), expressions.own_type(byte)
    if label[:1].isupper():
        return (terms.INSTANCE, expressions.named(label, byte))
    if label:
        return next((each.term for each in around if each.label == label), UNKNOWN)
    inside = [each.term for each in around if each.own_type == own]
    return (RULE, _THIS, "", *inside, (terms.INSTANCE, own)) if inside else (terms.INSTANCE, own)


def _mark_if_callable(builder: TableBuilder, name: Node, parts: Parts) -> None:
    """A call looks past a local, unless that holds a function."""
    given = parts.get("type") or parts.get("value") or []
    marks = ("lambda_literal", "anonymous_function", "callable_reference")
    if any(each.type in marks or ("type" in parts and "->" in builder.source.text(each)) for each in given):
        for binding in builder.expressions.bindings(builder.source.text(name), given[0].end_byte):
            binding.kind = binding.kind if binding.defined else "callable"


def _read_delegation(builder: TableBuilder, keyword: Node) -> None:
    """`this(…)` and `super(…)` call a class, whose primary constructor is no definition."""
    owner: Node | None = keyword
    while owner is not None and owner.type != "class_declaration":
        owner = owner.parent
    bases = code_children(owner and child_of_type(owner, "delegation_specifiers"))
    if keyword.type == "this":
        builder.add_use(keyword, "call", builder.expressions.own_type(keyword.start_byte))
    elif bases:
        builder.add_use(keyword, "call", builder.expressions.term(bases[0].named_children[-1]))
