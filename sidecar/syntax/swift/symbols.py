"""How Swift's names reach across files: through modules, extensions, argument labels and expected types."""

import re
from collections.abc import Callable, Iterable, Iterator

from tree_sitter import Node

from sidecar.syntax.described.names import without_backticks
from sidecar.syntax.facts import Import
from sidecar.syntax.parser import Source
from sidecar.syntax.swift.bindings import ARGUMENT, add_bindings, arguments_of, expected, label_of, parameters_of
from sidecar.syntax.swift.mend import REQUIREMENTS
from sidecar.syntax.symbols import terms
from sidecar.syntax.symbols.additions import Additions
from sidecar.syntax.symbols.build import TableBuilder
from sidecar.syntax.symbols.classes import (
    INPUTS,
    UNLIMITED,
    ClassRules,
    has_symbol,
    own_instance,
    symbols_in,
    union,
    wanted_by,
)
from sidecar.syntax.symbols.expressions import Expressions
from sidecar.syntax.symbols.foreign import StandardTypes
from sidecar.syntax.symbols.generics import UNTOLD, Containers
from sidecar.syntax.symbols.matches import Declaration, Matches
from sidecar.syntax.symbols.namesakes import count_fits, labels_of
from sidecar.syntax.symbols.references import subtypes
from sidecar.syntax.symbols.resolve import ANY_MEMBER, Meanings
from sidecar.syntax.symbols.rules import SymbolRules
from sidecar.syntax.symbols.scopes import Binding, Parts
from sidecar.syntax.symbols.table import EXTENSION, TYPE_KINDS, Definition
from sidecar.syntax.symbols.terms import RULE, Term, bounded, last_name
from sidecar.syntax.symbols.values import (
    Foreign,
    ForeignInstance,
    ForeignMember,
    Instance,
    Module,
    Package,
    Symbol,
    Unknown,
    Value,
    Values,
)

HIDDEN = re.compile(r"(?:[a-z]+ )*?(?:file)?private ")

# The `RULE` term of a label that may name a property; the callee.
_LABEL = "label"
# That of a name which a pattern binds; the enum's case; the place among its values.
_PAYLOAD = "payload"
_STANDARD_PARAMETERS = frozenset(
    {"Element", "Key", "Value", "Success", "Failure", "Wrapped", "Output", "Bound", "Base", "Pointee", "RawValue"}
)
_COLLECTIONS = ("Collection", "Sequence")
_ADOPTED = {
    "String": ("StringProtocol", *_COLLECTIONS),
    "Array": ("RandomAccessCollection", "BidirectionalCollection", *_COLLECTIONS),
    "Set": _COLLECTIONS,
    "Dictionary": _COLLECTIONS,
}
_ATTRIBUTES = re.compile(r'(?:@[\w.]+(?:\((?:"(?:\\.|[^"\\])*"|[^()"]|\([^()]*\))*+\))? )*')
_TYPE_NAME = re.compile(rb"(\.?)\b([A-Z]\w*)")
_GIVES_ITSELF = re.compile(r"-> Self[?!]?$")
_ALIASES, _CASES, _PROTOCOLS, _STRUCTS = (frozenset({kind}) for kind in ("type", "constant", "interface", "struct"))
_STANDARD_MEMBERS = {
    **dict.fromkeys(("", "Sendable", "AnyObject", "Equatable", "Comparable", "Decodable"), ""),
    **dict.fromkeys(("String", "Int", "RawRepresentable"), "rawValue"),
    **dict.fromkeys(("Codable", "Encodable"), "encode"),
    "CaseIterable": "allCases",
    "CodingKey": "stringValue intValue",
    "CustomStringConvertible": "description",
    "Error": "localizedDescription",
    "Hashable": "hash hashValue",
    "Identifiable": "id",
    "View": "body",
}


class SwiftSymbols(ClassRules):
    """A foreign type is a `Package` of its name."""

    family = "swift"
    has_open_types = True
    calls_values = True
    constructors = frozenset({"init"})
    vague_types = frozenset({"Any", "AnyObject", "AnyClass"})
    transparent_types = frozenset({"Optional"})
    own_type = "Self"
    standard_types = StandardTypes.of({}, _STANDARD_MEMBERS)
    containers = Containers.of(
        item="removeFirst removeLast popLast randomElement first last",
        items="filter sorted reversed dropFirst dropLast prefix suffix",
        visitors="forEach map flatMap compactMap filter first contains allSatisfy",
    )

    def expand(self, source: Source, found: list[tuple[int, Parts]]) -> list[tuple[int, Parts]]:
        add_bindings(more := Additions(found))
        return more.matches

    def declared_name(self, source: Source, name: Node) -> str:
        text = source.text(name)
        return text.partition("<")[0] if name.type == "user_type" else text.strip("`")

    def takes(self, source: Source, parameters: Node) -> tuple[int, int]:
        labels = [label for label, _ in parameters_of(source, parameters)]
        most = UNLIMITED if any(each.endswith("*") for each in labels) else len(labels)
        return sum(not each.endswith(("*", "=")) for each in labels), most

    def finish(self, builder: TableBuilder, definition: Definition, declaration: Declaration) -> Definition:
        """A function's inputs end in its parameters' types and labels."""
        lists = declaration.parts.get("parameters", [])[:1]
        listed = [each for node in lists for each in parameters_of(builder.source, node)]
        written = tuple(bounded(builder.expressions.instance(node)) for _, node in listed)
        return definition._replace(
            signature=_ATTRIBUTES.sub("", definition.signature, count=1),
            inputs=(RULE, INPUTS, "", None, written, tuple(label for label, _ in listed)) if listed else None,
        )

    def read(self, builder: TableBuilder, role: str, parts: Parts) -> None:
        node = parts[f"rule.{role}"][0]
        scope = builder.scopes.at(node.start_byte)
        if role == "closure":
            for each in next(iter(scope.names.values()), ()) if len(scope.names) == 1 else ():
                each.parts.setdefault("value", [node])
            builder.bind("$0", scope, Binding({"value": [node]}, 0))
        elif role == "catch":
            builder.bind("error", scope, Binding({}, 0))
        elif role != "unwrapped":
            super().read(builder, role, parts)

    def read_all(self, builder: TableBuilder, matches: Matches) -> None:
        for _, parts in matches.by_role.get("call", ()):
            name, suffix = builder.expressions.head(parts["callee"][0]), parts["arguments"][0]
            if not name.child_count:
                labels = " ".join(label_of(builder.expressions, each) for each in arguments_of(suffix))
                closures = sum(each.type == "lambda_literal" for each in suffix.children)
                builder.expressions.wanted[name.start_byte] = f"({labels}){'{' * closures}"

    def read_uses(self, builder: TableBuilder, matches: Matches) -> None:
        expressions, text = builder.expressions, builder.source.text
        for node, _ in matches.by_role.get("rule.unwrapped", ()):
            found = expressions.bindings(text(node), node.start_byte)
            if not found or found[0].defined:
                builder.add_further_use(node, "use", expressions.term(node))
        if builder.source.written:
            _read_requirements(builder)
        for _, parts in matches.by_role.get("call", ()):
            callee = parts["callee"][0]
            head = text(expressions.head(callee))
            for each in arguments_of(parts["arguments"][0]) if head[:1].isupper() or head == "init" else ():
                if label := each.child_by_field_name("name"):
                    builder.add_use(label, "use", (RULE, _LABEL, text(label), bounded(expressions.term(callee))))

    def term(self, expressions: Expressions, form: str, node: Node, parts: Parts) -> Term:
        if form == "payload":
            return (RULE, _PAYLOAD, "", bounded(expressions.term(parts["callee"][0])), parts["argument"].index(node))
        if form == "string":
            return (terms.INSTANCE, (terms.FREE, "String", ""))
        if form == "expected":
            return bounded(expected(expressions, node))
        return super().term(expressions, form, node, parts)

    def use_term(self, expressions: Expressions, term: Term, byte: int) -> Term:
        """`$total` is what a wrapper makes of the property."""
        place = {terms.FREE: 1, terms.MEMBER: 2}.get(term[0])
        if place and term[place].startswith("$") and not term[place][1:].isdigit():
            return (*term[:place], term[place][1:], *term[place + 1 :])
        return without_backticks(term)

    def evaluate(self, meanings: Meanings, path: str, term: Term) -> Values:
        if term[1] == _LABEL:
            return _memberwise(meanings, path, term[3], term[2])
        if term[1] == _PAYLOAD:
            return union(_payload(meanings, each, term[4]) for each in meanings.of(path, term[3]))
        if term[1] == ARGUMENT:
            return union(_argument(meanings, path, *term[3:])) or UNTOLD
        return super().evaluate(meanings, path, term)

    def result(
        self, meanings: Meanings, receiver: Value | None, callee: Value, term: Term, arguments: tuple[Values, ...]
    ) -> Values:
        name = last_name(term)
        if isinstance(callee, Package):
            return frozenset({ForeignInstance(arguments, name=name)})
        is_maker = isinstance(callee, Symbol) and (name == "init" or meanings.is_kind(callee, _CASES))
        if is_maker and isinstance(callee, Symbol) and (owner := meanings.owner(callee)):
            return meanings.result(owner, "")
        found = meanings.definitions(callee) if isinstance(callee, Symbol) else ()
        if (
            found
            and isinstance(receiver, Symbol | Instance)
            and all(_GIVES_ITSELF.search(each.signature) for each in found)
        ):
            return frozenset({receiver}) if isinstance(receiver, Instance) else meanings.result(receiver, "")
        return super().result(meanings, receiver, callee, term, arguments)

    def member(self, meanings: Meanings, value: Value, name: str) -> Values:
        if isinstance(value, Symbol) and meanings.is_kind(value, _ALIASES):
            return union(self._member(meanings, each, name) for each in meanings.result(value, ""))
        found = self._member(meanings, value, name)
        return found if has_symbol(found) or not _may_pass_on(meanings, value, name) else ANY_MEMBER

    def _member(self, meanings: Meanings, value: Value, name: str) -> Values:
        """A foreign type has the members that the repository's extensions give it."""
        if not isinstance(value, ForeignInstance | Package):
            return super().member(meanings, value, name)
        written = value.name if isinstance(value, ForeignInstance) else value.home.partition(":")[2]
        if isinstance(value, ForeignInstance) and value.is_exact and value.arguments:
            written = "Dictionary" if value.arguments[1:] else "Array"
        for each in (written, *_ADOPTED.get(written, ())):
            if added := meanings.members_by_owner(self.family, name).get((self.family, each)):
                return frozenset(added)
        is_type = isinstance(value, Package) and name[:1].isupper()
        return frozenset({self.package(f"{written}.{name}") if is_type else ForeignMember(written)})

    def home(self, meanings: Meanings, symbol: Symbol) -> str:
        """All extensions of one foreign type are one symbol."""
        return self.family if _is_extension(meanings, symbol) else symbol.path

    def module(self, meanings: Meanings, path: str, spelling: str) -> Iterable[Value]:
        return [Module((), path, spelling)]

    def submodule(self, meanings: Meanings, module: Module, name: str) -> Iterable[Value]:
        return self._in_sight(meanings, module.importer, name, module.spelling) or self._unfound(meanings, name)

    def package_name(self, meanings: Meanings, path: str, name: str, within: str) -> Iterable[Value]:
        own = Symbol(path, name)
        return self._in_sight(meanings, path, name) if _is_extension(meanings, own) else [own]

    def _in_sight(self, meanings: Meanings, path: str, name: str, module: str = "") -> list[Symbol]:
        own = meanings.group(path)
        files = tuple(each.path for each in self._tops(meanings, name) if meanings.group(each.path) == own)
        found = meanings.codebase.locate(path, Import(module, files)) if files else ()
        return symbols_in(self.nearest(meanings, path, frozenset(Symbol(each, name) for each in found)))

    def _tops(self, meanings: Meanings, name: str) -> list[Symbol]:
        """The top-level definitions of that name that other files may use."""
        tops = (each for each in meanings.named(name) if each.name == name and meanings.rules(each.path) is self)
        return [each for each in tops if not _is_extension(meanings, each) and not self.is_private(meanings, each)]

    def global_name(self, meanings: Meanings, path: str, name: str, within: str) -> Iterable[Value]:
        """An extension sees its type's parameters, which its own file need not declare."""
        if any(each[1] == name for each in meanings.codebase.table(path).wildcards):
            return [Module((), path, name)]
        own = own_instance(meanings, path, within) if name[:1].isupper() else None
        heads = (
            each.signature for part in (meanings.parts(own.type) if own else ()) for each in meanings.definitions(part)
        )
        is_parameter = any(re.search(rf"(?:where|[<,]) ?{re.escape(name)} ?[:,>=]", each) for each in heads)
        is_parameter |= own is not None and name in _STANDARD_PARAMETERS
        if is_parameter:
            return UNTOLD
        # An Xcode project links a package in another repository with no manifest that is read.
        is_apart = any(meanings.group(each.path) != meanings.group(path) for each in self._tops(meanings, name))
        imported = [Foreign(each[1]) for each in meanings.codebase.table(path).wildcards if is_apart]
        return [*self._unfound(meanings, name), *imported]

    def _unfound(self, meanings: Meanings, name: str) -> Iterable[Value]:
        """A module may pass on another's names, and the `where` of an extension brings in another type's members."""
        if self._tops(meanings, name):
            return UNTOLD
        return [self.package(name)] if name[:1].isupper() else ANY_MEMBER

    def is_private(self, meanings: Meanings, symbol: Symbol) -> bool:
        return all(HIDDEN.match(each.signature) for each in meanings.definitions(symbol))

    def overrides(self, meanings: Meanings, member: Symbol, other: Symbol) -> bool:
        is_open = not _labels(meanings, member).isdisjoint(_labels(meanings, other))
        return is_open and not self.is_private(meanings, other) and SymbolRules.overrides(self, meanings, member, other)

    def weigh(
        self, meanings: Meanings, symbol: Symbol, value: Value, usual: Callable[[Value], bool | None]
    ) -> bool | None:
        """What extends a foreign type, or a protocol that one adopts, may be reached through any foreign value."""
        if value == self.package(symbol.name) and _is_extension(meanings, symbol):
            return True
        if isinstance(value, ForeignMember | Package) and (owner := meanings.owner(symbol)):
            heirs = meanings.remembered(subtypes, owner) if meanings.is_kind(owner, _PROTOCOLS) else ()
            if any(meanings.identity(each)[0] == self.family for each in (owner, *symbols_in(heirs))):
                return False
        return usual(value)


def _read_requirements(builder: TableBuilder) -> None:
    """The types in the `where` clauses that were hidden from the grammar."""
    data, root = builder.source.data, builder.source.root
    row = position = 0
    for clause in re.finditer(REQUIREMENTS.encode(), data):
        for word in _TYPE_NAME.finditer(data, *clause.span(1)):
            node = root.descendant_for_byte_range(*word.span(2))
            if node is None or node.byte_range != word.span(2):
                row, position, name = row + data.count(b"\n", position, word.start()), word.start(), word[2].decode()
                term = (terms.MEMBER, terms.UNKNOWN, name) if word[1] else builder.expressions.named(name, position)
                builder.note(row, word.start(2) - data.rfind(b"\n", 0, position) - 1, "type", term)


def _is_extension(meanings: Meanings, symbol: Symbol) -> bool:
    """Whether the file has no other definition of it."""
    return all(each.kind == EXTENSION for each in meanings.definitions(symbol))


def _labels(meanings: Meanings, symbol: Symbol) -> set[tuple[str, ...] | None]:
    members = (each for each in meanings.definitions(symbol) if each.kind not in TYPE_KINDS)
    return {tuple(label.rstrip("=*") for label in labels_of(each)) if each.takes else None for each in members}


def _may_pass_on(meanings: Meanings, value: Value, name: str) -> bool:
    """A type may stand for one that derives from it, and a wrapper may offer the members of what it holds."""
    if isinstance(value, Instance) and meanings.is_kind(value.type, _PROTOCOLS):
        return True
    if isinstance(value, Instance):
        heirs = (owner for each in meanings.named(name) if (owner := meanings.owner(each)))
        is_narrower = any(meanings.derives_from(each, value.type) for each in heirs)
        return is_narrower or bool(meanings.inherited(value.type, "subscript"))
    is_wrapper = isinstance(value, ForeignInstance) and not value.is_exact and value.name not in _ADOPTED
    held = union(value.arguments) if is_wrapper and isinstance(value, ForeignInstance) else ()
    return any(isinstance(each, Instance) and meanings.inherited(each.type, name) for each in held)


def _payload(meanings: Meanings, case: Value, place: int) -> Values:
    if not isinstance(case, Symbol):
        return UNTOLD
    written = (term for each in meanings.definitions(case) if each.inputs for term in each.inputs[4][place : place + 1])
    return union(meanings.held(case.path, each) for each in written) or UNTOLD


def _memberwise(meanings: Meanings, path: str, callee: Term, label: str) -> Values:
    """The property that a label stands for, where a struct is made by the initializer that Swift writes for it."""
    named = callee[1] if callee[0] == terms.PICKED else callee
    is_init = named[0] == terms.MEMBER and named[2] == "init"
    values = meanings.held(path, named[1]) if is_init else meanings.of(path, callee)
    found: set[Value] = set(ANY_MEMBER if is_init and any(isinstance(each, Unknown) for each in values) else ())
    for each in symbols_in(frozenset(one.type if is_init and isinstance(one, Instance) else one for one in values)):
        written = symbols_in(meanings.own_members(each, "init"))
        if meanings.is_kind(each, _STRUCTS) and not any(meanings.fits(one, wanted_by(callee)) for one in written):
            found |= meanings.own_members(each, label)
    return frozenset(found)


def _argument(meanings: Meanings, path: str, callee: Term, label: str, place: int) -> Iterator[Values]:
    """What the parameter that takes an argument holds, in each overload that fits the call."""
    for field in symbols_in(_memberwise(meanings, path, callee, label)):
        yield meanings.held(field.path, (terms.DEFINED, field.name))
    for found in meanings.of(path, callee):
        if not isinstance(found, Symbol):
            yield UNTOLD
            continue
        for function in (
            symbols_in(meanings.inherited(found, "init")) if meanings.is_kind(found, TYPE_KINDS) else [found]
        ):
            for each in meanings.definitions(function):
                if each.inputs and count_fits([each], wanted_by(callee)):
                    pairs = zip(labels_of(each), each.inputs[4], strict=True)
                    written = [kind for own, kind in pairs if own.rstrip("=*") == label]
                    yield meanings.held(function.path, written[place]) if place < len(written) else UNTOLD
