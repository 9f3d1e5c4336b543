"""What Java, Kotlin and C# share: classes in packages, written types, overloads, generics and extension functions."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import ClassVar, Final

from tree_sitter import Node

from sidecar.syntax.parser import code_children
from sidecar.syntax.resolver import nearest
from sidecar.syntax.signature import signature_of
from sidecar.syntax.symbols import terms
from sidecar.syntax.symbols.build import TableBuilder
from sidecar.syntax.symbols.expressions import Expressions
from sidecar.syntax.symbols.generics import (
    PARAMETER,
    UNTOLD,
    Containers,
    as_instance,
    contents,
    filled,
    given_to,
    with_arguments,
)
from sidecar.syntax.symbols.matches import Declaration
from sidecar.syntax.symbols.namesakes import ANY, TYPE, Wanted, count_fits, kind_fits
from sidecar.syntax.symbols.packages import PackageRules
from sidecar.syntax.symbols.resolve import Meanings
from sidecar.syntax.symbols.rules import BareMembers
from sidecar.syntax.symbols.scopes import Binding, Parts
from sidecar.syntax.symbols.table import TYPE_KINDS, VALUE_KINDS, Definition, Use
from sidecar.syntax.symbols.terms import RULE, UNKNOWN, Term, bounded, last_name
from sidecar.syntax.symbols.values import (
    ForeignInstance,
    ForeignMember,
    Instance,
    Package,
    Symbol,
    Unknown,
    Value,
    Values,
)

# The cases of `RULE` terms, each with the operands that follow its name.
RESULT: Final = "()"  # the callee; the values of the call's own type arguments
ITEM: Final = "in"  # a collection
INDEXED: Final = "[]"  # a collection
HANDED: Final = "->"  # the callee that is given a lambda, whose one parameter this is
FIRST: Final = "or"  # terms, of which the first that names a symbol counts
EXTENDED: Final = "x"  # a member that may be an extension; what the name means on its own, or None
INPUTS: Final = "inputs"  # the values of the type that a function extends, and of its lambda's receiver and parameter
MAYBE: Final = "?"  # nothing: the name stands in code that could not be read

# As many arguments as a function with a variable number takes.
UNLIMITED: Final = 999

# What a name means, after the value that it was found on.
Found = tuple[Value | None, Value]

_MODIFIERS = re.compile(r"(?:[a-z-]+ )*")


class ClassRules(PackageRules):
    bare_members = BareMembers.IN_ITS_METHODS
    declares_in_order = True
    # A call may name a property, if that holds a function.
    calls_values: ClassVar[bool] = False
    containers: ClassVar[Containers] = Containers()

    def read(self, builder: TableBuilder, role: str, parts: Parts) -> None:
        node = parts[f"rule.{role}"][0]
        if role == "ignore":
            builder.taken.update(each.start_byte for each in names_in(node))
        elif role == "constructed":
            builder.add_further_use(builder.expressions.head(node), "call", builder.expressions.term(node))
        elif role == "type_parameters":
            self._bind_type_parameters(builder, node)
        else:
            super().read(builder, role, parts)

    def _bind_type_parameters(self, builder: TableBuilder, listed: Node) -> None:
        scope = builder.scopes.at(listed.start_byte)
        for place, parameter in enumerate(code_children(listed)):
            children = code_children(parameter)
            name = next((each for each in children if each.type.endswith("identifier")), None)
            if name is not None:
                limit = children[-1] if children[-1] != name else None
                limit = code_children(limit)[0] if limit and limit.type == "type_bound" else limit
                bound = builder.expressions.term(limit) if limit else UNKNOWN
                term = (RULE, PARAMETER, "", scope.definition, place, bound[1] if bound[0] == terms.GENERIC else bound)
                builder.taken.add(name.start_byte)
                builder.bind(builder.source.text(name), scope, Binding({}, 0, term=term, kind="type"))

    def finish(self, builder: TableBuilder, definition: Definition, declaration: Declaration) -> Definition:
        """A type with no name is known by what stands before its body."""
        around = declaration.node.parent if declaration.role.endswith(".anonymous") else None
        if around is None:
            return definition
        return definition._replace(signature=signature_of(builder.source, around, declaration.node))

    def term(self, expressions: Expressions, form: str, node: Node, parts: Parts) -> Term:
        if form == "call":
            callee = expressions.term(parts["callee"][0])
            callee, *written = callee[1:] if callee[0] == terms.GENERIC else (callee,)
            return (RULE, RESULT, "", callee, *map(as_instance, written))
        case = {"item": ITEM, "indexed": INDEXED, "handed": HANDED}[form]
        return (RULE, case, "", bounded(expressions.term(parts["argument"][0])))

    def evaluate(self, meanings: Meanings, path: str, term: Term) -> Values:
        case, _, *operands = term[1:]
        if case == PARAMETER:
            return meanings.of(path, operands[2])
        if case == RESULT:
            arguments = tuple(meanings.held(path, each) for each in operands[1:])
            pairs = self.callees(meanings, path, operands[0])
            return union(self.result(meanings, *pair, operands[0], arguments) for pair in pairs)
        if case in (ITEM, INDEXED):
            place = None if case == ITEM else -1
            held = meanings.held(path, operands[0])
            return union(self._item(meanings, each, place) for each in held)
        if case == HANDED:
            pairs = self.callees(meanings, path, operands[0])
            return union(self.handed(meanings, *pair, last_name(operands[0])) for pair in pairs)
        if case == FIRST:
            found = [meanings.of(path, each) for each in operands]
            return next(filter(has_symbol, found), union(found))
        if case == EXTENDED:
            return frozenset(callee for _, callee in self.callees(meanings, path, term))
        return UNTOLD

    def _item(self, meanings: Meanings, collection: Value, place: int | None) -> Values:
        """A type of the repository may be indexed in a way of its own."""
        is_own = place is not None and isinstance(collection, Instance)
        return UNTOLD if is_own else contents(meanings, collection, place) or UNTOLD

    def callees(self, meanings: Meanings, path: str, term: Term) -> Iterable[Found]:
        """What the term names, each with the value that it was found on."""
        is_extended = term[0] == RULE and term[1] == EXTENDED
        inner, wanted = unpicked(term[3] if is_extended else term)
        if inner[0] != terms.MEMBER:
            own = own_instance(meanings, path, inner[2]) if inner[0] == terms.FREE else None
            return [(own, each) for each in meanings.of(path, term)]
        extensions = self.extensions(meanings, path, term) if is_extended else []
        pairs: list[Found] = []
        for receiver in meanings.held(path, inner[1]):
            found = meanings.picked(path, receiver, inner[2], wanted)
            if extensions and not any(meanings.fits(each, wanted) for each in symbols_in(found)):
                found = applicable(meanings, extensions, receiver) or found
            pairs += [(receiver, each) for each in found]
        return pairs

    def extensions(self, meanings: Meanings, path: str, term: Term) -> Sequence[Symbol]:
        """The extensions that are in sight of an `EXTENDED` term, and have its name."""
        return ()

    def result(
        self, meanings: Meanings, receiver: Value | None, callee: Value, term: Term, arguments: tuple[Values, ...]
    ) -> Values:
        if not isinstance(callee, Symbol):
            return (receiver and self.containers.given_by(meanings, receiver, last_name(term))) or UNTOLD
        if meanings.is_kind(callee, TYPE_KINDS | {"type"}):
            named = meanings.held(callee.path, (terms.INSTANCE, (terms.DEFINED, callee.name)))
            return frozenset(with_arguments(named, arguments))
        given = {**given_to(meanings, callee, receiver), callee.name: arguments}
        called = [each for each in meanings.definitions(callee) if each.kind not in VALUE_KINDS - self.called_kinds]
        called = [each for each in called if count_fits([each], wanted_by(term))] or called
        if len(called) > 1 and isinstance(receiver, Instance):
            called = [each for each in called if _extends(meanings, callee.path, each, receiver)] or called
        return union(filled(meanings, callee.path, each.holds, given) for each in called if each.holds) or UNTOLD

    def handed(self, meanings: Meanings, receiver: Value | None, callee: Value, name: str) -> Values:
        """What the one parameter of a lambda holds, when the lambda is given to this callee."""
        is_visitor = name in self.containers.visitors and not isinstance(callee, Symbol)
        return (is_visitor and receiver and contents(meanings, receiver)) or UNTOLD

    def member(self, meanings: Meanings, value: Value, name: str) -> Values:
        """What a known type lacks comes from its foreign base, if it has one."""
        found = meanings.member(value, name)
        owner = value.type if isinstance(value, Instance) else value
        if isinstance(value, Package) and value.seen_from:
            return self.nearest(meanings, value.seen_from, found)
        if isinstance(owner, Symbol) and not has_symbol(found) and meanings.has_foreign_base(owner):
            return frozenset({ForeignMember()})
        return found

    def module(self, meanings: Meanings, path: str, spelling: str) -> Iterable[Value]:
        if self.sees_outer_packages:
            return super().module(meanings, path, spelling)
        values: Values = frozenset({Package(self.package("").home, nests=True, seen_from=path)})
        for name in filter(None, spelling.split(".")):
            values = union(self.member(meanings, each, name) for each in values)
            values = union(_held(meanings, each) for each in values)
        return values

    def package_name(self, meanings: Meanings, path: str, name: str, within: str) -> Iterable[Value]:
        return self.nearest(meanings, path, frozenset(super().package_name(meanings, path, name, within)))

    def nearest(self, meanings: Meanings, path: str, found: Values) -> Values:
        """Where several modules define one class, a file means the nearest. What is private is its own file's."""
        symbols = [each for each in symbols_in(found) if each.path == path or not self.is_private(meanings, each)]
        types = [
            each.path for each in symbols if meanings.is_kind(each, TYPE_KINDS) and not self.is_shared(meanings, each)
        ]
        others = set(types) - {nearest(path, types)} if len(types) > 1 else set()
        return frozenset(each for each in symbols if each.path not in others) or found

    def is_shared(self, meanings: Meanings, symbol: Symbol) -> bool:
        """Whether the definitions of its full name in other files are the same symbol."""
        return False

    def is_private(self, meanings: Meanings, symbol: Symbol) -> bool:
        return all("private" in words for words in modifiers(meanings, symbol))

    def can_reach(self, meanings: Meanings, symbol: Symbol, path: str) -> bool:
        return path == symbol.path or not self.is_private(meanings, symbol)

    def overrides(self, meanings: Meanings, member: Symbol, other: Symbol) -> bool:
        """A field, a nested type, and what is static or private, can only be hidden."""
        if not super().overrides(meanings, member, other):
            return False
        pairs = zip(meanings.definitions(other), modifiers(meanings, other), strict=True)
        open_ones = [each for each, words in pairs if words.isdisjoint(("static", "private"))]
        return any(
            {own.kind, theirs.kind} <= {"method", "property"} and _takes_as_many(own.takes, theirs.takes)
            for own in meanings.definitions(member)
            for theirs in open_ones
        )

    def judge(self, meanings: Meanings, symbol: Symbol, path: str, use: Use, usual: bool | None) -> bool | None:
        """The count of arguments rules nothing out, since the signature may just have changed."""
        if usual is not False:
            return usual
        wanted, is_namesake = wanted_by(use.term), last_name(use.term) == symbol.simple_name
        fits = any(kind_fits(each.kind, wanted, self) for each in meanings.definitions(symbol))
        is_ruled_out = is_namesake and not fits and not self.calls_values
        is_ruled_out |= use.kind in ("type", "extends") and not meanings.fits(symbol, TYPE)
        if is_ruled_out or not self.can_reach(meanings, symbol, path):
            return None
        owner, rules = meanings.owner(symbol), meanings.rules(path)
        if owner is None or inputs(meanings, symbol, 0) or not isinstance(rules, ClassRules):
            return False
        pairs = rules.callees(meanings, path, use.term)
        return False if any(self._may_mean(meanings, symbol, owner, *pair) for pair in pairs) else None

    def _may_mean(
        self, meanings: Meanings, symbol: Symbol, owner: Symbol, receiver: Value | None, found: Value
    ) -> bool:
        """A call that names another method reaches this one only if this one overrides it, and suits the receiver."""
        if not isinstance(found, Symbol) or found.simple_name != symbol.simple_name:
            return True
        return self.overrides(meanings, symbol, found) and _may_reach(meanings, receiver, owner)


def names_in(node: Node) -> Iterator[Node]:
    """The identifiers of a dotted name, in order."""
    waiting = [node]
    while waiting:
        inner = waiting.pop()
        if inner.type == "identifier":
            yield inner
        waiting += reversed(inner.named_children)


def modifiers(meanings: Meanings, symbol: Symbol) -> list[set[str]]:
    """The keywords that each of its definitions starts with."""
    matches = (_MODIFIERS.match(each.signature) for each in meanings.definitions(symbol))
    return [set(match[0].split() if match else ()) for match in matches]


def inputs(meanings: Meanings, symbol: Symbol, place: int) -> list[Term]:
    """That operand of the `INPUTS` of each overload that has it."""
    return [each.inputs[3 + place] for each in meanings.definitions(symbol) if each.inputs and each.inputs[3 + place]]


def own_instance(meanings: Meanings, path: str, within: str) -> Instance | None:
    """What `this` is in the definition of that qualified name."""
    symbol = Symbol(path, within)
    while symbol.name and not meanings.is_kind(symbol, TYPE_KINDS):
        symbol = Symbol(path, symbol.name.rpartition(".")[0])
    return Instance(symbol) if symbol.name else None


def unpicked(term: Term) -> tuple[Term, Wanted]:
    return (term[1], term[2]) if term[0] == terms.PICKED else (term, ANY)


def wanted_by(term: Term) -> Wanted:
    """A rule that stands for a name has that name's own term first."""
    return unpicked(term[3] if term[0] == RULE and term[2] and len(term) > 3 else term)[1]


def symbols_in(values: Iterable[Value]) -> list[Symbol]:
    return [each for each in values if isinstance(each, Symbol)]


def has_symbol(values: Iterable[Value]) -> bool:
    return any(isinstance(each, Symbol) for each in values)


def union(groups: Iterable[Iterable[Value]]) -> Values:
    return frozenset().union(*groups)


def _extends(meanings: Meanings, path: str, overload: Definition, receiver: Instance) -> bool:
    """Whether it is an extension of the receiver's very type."""
    targets = meanings.held(path, overload.inputs[3]) if overload.inputs and overload.inputs[3] else ()
    return any(isinstance(each, Instance) and each.type == receiver.type for each in targets)


def _held(meanings: Meanings, value: Value) -> Values:
    return meanings.held(value.path, (terms.DEFINED, value.name)) if isinstance(value, Symbol) else frozenset({value})


def _may_reach(meanings: Meanings, receiver: Value | None, owner: Symbol) -> bool:
    """Whether a value of the receiver's type may be one of the owner's. Any class may have an interface."""
    if not isinstance(receiver, Instance):
        return True
    is_interface = any(meanings.is_kind(each, frozenset({"interface"})) for each in (receiver.type, owner))
    is_same = meanings.identity(owner) == meanings.identity(receiver.type)
    return (
        is_interface
        or is_same
        or meanings.derives_from(owner, receiver.type)
        or meanings.derives_from(receiver.type, owner)
    )


def _takes_as_many(own: Sequence[int] | None, theirs: Sequence[int] | None) -> bool:
    return own[1] == theirs[1] if own and theirs else not own and not theirs


def applicable(meanings: Meanings, extensions: Sequence[Symbol], receiver: Value) -> Values:
    """The extensions whose type the receiver has. Where its type cannot decide, only one without a rival is certain."""
    fits = {each: max(_fits(meanings, each, receiver)) for each in extensions}
    best = max(fits.values())
    found = [each for each, fit in fits.items() if fit == best]
    if best == _UNFIT:
        return frozenset()
    if isinstance(receiver, Package):  # More often a foreign class's own static method.
        return UNTOLD
    if best == _UNDECIDED and not isinstance(receiver, Instance | ForeignInstance):
        others = (each for each in meanings.named(found[0].simple_name) if not inputs(meanings, each, 0))
        if any(map(meanings.owner, others)):
            return UNTOLD
    return frozenset(found) if len(found) == 1 or best > _UNDECIDED else UNTOLD


_UNFIT, _UNDECIDED, _FITS_AS_ANY_DOES, _FITS = range(4)


def _fits(meanings: Meanings, extension: Symbol, receiver: Value) -> Iterator[int]:
    own = receiver.type if isinstance(receiver, Instance) else receiver
    is_known = isinstance(own, Symbol | ForeignInstance)
    for target in (each for term in inputs(meanings, extension, 0) for each in meanings.held(extension.path, term)):
        if not is_known:
            yield _UNDECIDED
        elif isinstance(target, Unknown):
            yield _FITS_AS_ANY_DOES if isinstance(own, Symbol) else _UNDECIDED
        elif not isinstance(target, Instance):
            yield _UNDECIDED if not isinstance(own, Symbol) or meanings.has_foreign_base(own) else _UNFIT
        elif not isinstance(own, Symbol):
            yield _UNDECIDED if meanings.has_foreign_base(target.type) else _UNFIT
        elif meanings.identity(own) == meanings.identity(target.type) or meanings.derives_from(own, target.type):
            yield _FITS
        else:  # The value may have been narrowed to a subtype.
            yield _UNDECIDED if meanings.derives_from(target.type, own) else _UNFIT
