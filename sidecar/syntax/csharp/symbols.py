"""How C#'s names reach across files. `syntax/queries/csharp.scm` has the rest."""

import re
from collections.abc import Iterable, Sequence

from tree_sitter import Node

from sidecar.syntax.csharp.definitions import declared_name, one_branch
from sidecar.syntax.parser import Source, child_of_type, code_children
from sidecar.syntax.symbols import terms
from sidecar.syntax.symbols.build import TableBuilder
from sidecar.syntax.symbols.classes import (
    EXTENDED,
    FIRST,
    INPUTS,
    MAYBE,
    UNLIMITED,
    ClassRules,
    has_symbol,
    inputs,
    modifiers,
    names_in,
    own_instance,
    symbols_in,
    union,
    unpicked,
)
from sidecar.syntax.symbols.expressions import Expressions
from sidecar.syntax.symbols.foreign import StandardTypes
from sidecar.syntax.symbols.generics import Containers
from sidecar.syntax.symbols.matches import Matches
from sidecar.syntax.symbols.namesakes import TYPE
from sidecar.syntax.symbols.resolve import Meanings
from sidecar.syntax.symbols.scopes import Binding, Parts
from sidecar.syntax.symbols.table import TYPE_KINDS, VALUE_KINDS, dotted
from sidecar.syntax.symbols.terms import RULE, UNKNOWN, Term, bounded, last_name, simple_name
from sidecar.syntax.symbols.values import ForeignInstance, ForeignMember, Package, Symbol, Value, Values

# A `RULE` term for `Color` in `Color.Red`, which may be a property or its type: the name's own term; the member's name.
_QUALIFIER = "."

_NEXT_MEMBER = re.compile(rb"[A-Z]\w*\.([A-Z]\w*)")
_INTERFACE = re.compile(r"I[A-Z]")
_CODE_WORD = re.compile(rb'^\s*#.*|//.*|"(?:[^"\\]|\\.)*+"|([A-Za-z_]\w*)')
_ACCESS = frozenset({"public", "protected", "internal"})
_TYPED = (
    "variable_declaration",
    "property_declaration",
    "method_declaration",
    "local_function_statement",
    "operator_declaration",
)
_ON_THE_WAY_TO_A_TYPE = ("variable_declarator", "arrow_expression_clause", "return_statement", "block")
_ATTRIBUTE = "Attribute"
_FARTHEST = 8


class CSharpSymbols(ClassRules):
    family = "csharp"
    standard_types = StandardTypes.of(
        {
            "ICollection": "IEnumerable",
            "IList IDictionary ISet Queue Stack": "ICollection IEnumerable",
            "List": "IList ICollection IEnumerable",
            "Dictionary": "IDictionary ICollection IEnumerable",
            "HashSet": "ISet ICollection IEnumerable",
            "Exception EventArgs Attribute StringBuilder": "",
        },
        {
            "": "Equals GetHashCode ToString",
            "IEnumerable": "GetEnumerator",
            "IDisposable": "Dispose",
            "ICloneable": "Clone",
            "IComparable": "CompareTo",
            "IEquatable": "",
        },
        "System",
    )
    has_open_types = True
    sees_outer_packages = True
    vague_types = frozenset({"dynamic", "Object"})
    containers = Containers.of(
        text="ToString Substring Trim ToLower ToUpper",
        item="First FirstOrDefault Last LastOrDefault Single SingleOrDefault ElementAt Find Peek Pop Dequeue",
        value="GetValueOrDefault GetOrAdd",
        items="Where OrderBy OrderByDescending ThenBy Skip Take Distinct Concat ToList ToArray FindAll ConfigureAwait",
        visitors="Where Select SelectMany Any All Count First FirstOrDefault Last LastOrDefault Single SingleOrDefault "
        "OrderBy OrderByDescending ThenBy GroupBy ToDictionary Sum Min Max ForEach Find FindAll Exists RemoveAll",
    )

    def declared_name(self, source: Source, name: Node) -> str:
        """An operator, an indexer and a destructor have no identifier of their own."""
        return source.text(name) if name.is_named or not name.parent else declared_name(source, name.parent)

    def takes(self, source: Source, parameters: Node) -> tuple[int, int]:
        """An extension takes one fewer when it is called on a value."""
        listed = [each for each in parameters.named_children if each.type == "parameter"]
        fewest = sum(child_of_type(each, "=") is None for each in listed) - (_extended_type(parameters) is not None)
        return fewest, UNLIMITED if child_of_type(parameters, "params") else len(listed)

    def expand(self, source: Source, found: list[tuple[int, Parts]]) -> list[tuple[int, Parts]]:
        """Written types name only types, `var` is none, and every kind of type lists its bases alike."""
        more: list[tuple[int, Parts]] = []
        for _, parts in found:
            written = parts.get("type") or (parts.get("new") and parts["callee"])
            if written and written[0].type == "implicit_type":
                del parts["type"]
            elif written and written[0].type != "predefined_type" and "self.type" not in parts:
                more.append((0, {"only.type": written, "in.type": written}))
            elif "rule.bases" in parts:
                more += _base_matches(parts.pop("rule.bases")[0])
        return found + more

    def read(self, builder: TableBuilder, role: str, parts: Parts) -> None:
        reader = _READERS.get(role)
        if reader is None:
            super().read(builder, role, parts)
        elif role == "using":
            reader(builder, parts["rule.using"][0])

    def read_all(self, builder: TableBuilder, matches: Matches) -> None:
        """These make terms, so they wait until every alias and type parameter is bound."""
        for role, reader in _READERS.items():
            for node, _ in matches.by_role.get(f"rule.{role}", ()) if role != "using" else ():
                reader(builder, node)
        _read_other_branches(builder)

    def term(self, expressions: Expressions, form: str, node: Node, parts: Parts) -> Term:
        if form == "root":
            return (terms.MODULE, "")
        if form == "inputs":
            extended = _extended_type(node)
            return (RULE, INPUTS, "", extended and expressions.instance(extended))
        if form == "target":
            target = _target_type(node)
            return expressions.instance(target) if target else UNKNOWN
        if form == "initialized":
            return _initialized(expressions, node)
        return super().term(expressions, form, node, parts)

    def use_term(self, expressions: Expressions, term: Term, byte: int) -> Term:
        inner, wanted = unpicked(term)
        if inner[0] == terms.MEMBER and isinstance(wanted, int):
            return (RULE, EXTENDED, inner[2], term, expressions.within(byte))
        if term[0] in (terms.FREE, terms.DEFINED) and (following := expressions.match(_NEXT_MEMBER, byte)):
            return (RULE, _QUALIFIER, last_name(term), term, following[1].decode(), expressions.within(byte))
        return term

    def evaluate(self, meanings: Meanings, path: str, term: Term) -> Values:
        if term[1] != _QUALIFIER:
            return super().evaluate(meanings, path, term)
        _, _, name, own, following, within = term
        found = meanings.of(path, own)
        if any(meanings.is_kind(each, VALUE_KINDS) for each in symbols_in(found)):
            types = symbols_in(meanings.of(path, (terms.PICKED, (terms.FREE, name, within), TYPE)))
            members = symbols_in(union(meanings.inherited(each, following) for each in types))
            if members and all(_is_static(meanings, each) for each in members):
                return frozenset(types)
        return found

    def member(self, meanings: Meanings, value: Value, name: str) -> Values:
        """The properties of a dictionary, of one of its entries, and of a wrapper such as `Lazy`, give their values."""
        if isinstance(value, ForeignInstance) and value.arguments:
            place = 0 if name.startswith("Key") else -1
            if name in ("Key", "Value", "Current", "Result"):
                return value.arguments[place]
            if name in ("Keys", "Values"):
                return frozenset({ForeignInstance((value.arguments[place],))})
        return super().member(meanings, value, name)

    def extensions(self, meanings: Meanings, path: str, term: Term) -> Sequence[Symbol]:
        found = [each for each in meanings.named(term[2]) if each.path.endswith(".cs") and inputs(meanings, each, 0)]
        found = [each for each in found if meanings.fits(each, unpicked(term[3])[1])] or found
        return [each for each in found if self._is_in_sight(meanings, path, term[4], each)]

    def _is_in_sight(self, meanings: Meanings, path: str, within: str, extension: Symbol) -> bool:
        owner = meanings.owner(extension)
        if owner is None:
            return False
        named = meanings.of(path, (terms.PICKED, (terms.FREE, owner.simple_name, within), TYPE))
        named |= union(meanings.of(path, each) for each in meanings.codebase.table(path).wildcards)
        homes = {each.home for each in named if isinstance(each, Package)}
        identity = meanings.identity(owner)
        return identity[0] in homes or identity in map(meanings.identity, symbols_in(named))

    def global_name(self, meanings: Meanings, path: str, name: str, within: str) -> Iterable[Value]:
        """The import graph knows the namespaces that a project opens for all its files."""
        types = [each for each in meanings.named(name) if each.name == name and each.path.endswith(".cs")]
        if opened := [each for each in types if path in meanings.codebase.importers(each.path)]:
            return [*opened, *(() if len(opened) == 1 else super().global_name(meanings, path, name, within))]
        if shared := meanings.remembered(_from_global_usings, name):
            return shared
        found = list(super().global_name(meanings, path, name, within))
        return [*found, ForeignMember()] if name[:1].islower() or _has_generic_base(meanings, path, within) else found

    def nearest(self, meanings: Meanings, path: str, found: Values) -> Values:
        return found

    def is_private(self, meanings: Meanings, symbol: Symbol) -> bool:
        owner = meanings.owner(symbol)
        if owner is None or meanings.is_kind(owner, frozenset({"interface", "enum", "record"})):
            return False
        return all(words.isdisjoint(_ACCESS) for words in modifiers(meanings, symbol))

    def can_reach(self, meanings: Meanings, symbol: Symbol, path: str) -> bool:
        """A method that names its interface has no modifier, and is called through that."""
        owner = meanings.owner(symbol)
        if owner is None or not self.is_private(meanings, symbol):
            return True
        is_explicit = any(f".{symbol.simple_name}" in each.signature for each in meanings.definitions(symbol))
        return is_explicit or any(path == part.path for part in meanings.parts(owner))

    def overrides(self, meanings: Meanings, member: Symbol, other: Symbol) -> bool:
        """A class's member is only hidden by one that does not say `override`."""
        owner = meanings.owner(other)
        is_implemented = owner is not None and meanings.is_kind(owner, frozenset({"interface"}))
        is_meant = is_implemented or any("override" in words for words in modifiers(meanings, member))
        return is_meant and super().overrides(meanings, member, other)

    def aliases(self, meanings: Meanings, symbol: Symbol) -> Sequence[str]:
        short = symbol.simple_name.removesuffix(_ATTRIBUTE)
        return [short] if short and short != symbol.simple_name and meanings.is_kind(symbol, TYPE_KINDS) else []


def _is_static(meanings: Meanings, symbol: Symbol) -> bool:
    is_marked = any("static" in words for words in modifiers(meanings, symbol))
    return is_marked or meanings.is_kind(symbol, TYPE_KINDS | {"constant"})


def _has_generic_base(meanings: Meanings, path: str, within: str) -> bool:
    """A foreign class such as `Page<Cart>` may have properties that hold the repository's types."""
    own = own_instance(meanings, path, within)
    bases = (base for each in (meanings.definitions(own.type) if own else ()) for base in each.bases[:1])
    return any(base[0] == terms.GENERIC and not _INTERFACE.match(last_name(base)) for base in bases)


def _from_global_usings(meanings: Meanings, name: str) -> Iterable[Value]:
    """What a `global using` of an alias or of a type's static members gives."""
    codebase = meanings.codebase
    for path in codebase.mentioning(f"global using {name}"):
        if path.endswith(".cs") and name in codebase.table(path).exports:
            return meanings.of(path, codebase.table(path).exports[name])
    found = union(meanings.inherited(each, name) for each in symbols_in(meanings.remembered(_opened_types)))
    return found if has_symbol(found) else ()


def _opened_types(meanings: Meanings) -> Iterable[Value]:
    paths = (path for path in meanings.codebase.mentioning("global using static") if path.endswith(".cs"))
    return union(meanings.of(path, term) for path in paths for term in meanings.codebase.table(path).reexports)


def _extended_type(parameters: Node) -> Node | None:
    first = next(iter(code_children(parameters)), None)
    is_extension = first is not None and any(each.text == b"this" for each in first.children[:3])
    return first.child_by_field_name("type") if first and is_extension else None


def _base_types(listed: Node | None) -> list[Node]:
    bases = [each for each in code_children(listed) if each.type != "argument_list"]
    return [each.child_by_field_name("type") or each for each in bases]


def _base_matches(listed: Node) -> Iterable[tuple[int, Parts]]:
    declaration, bases = listed.parent, _base_types(listed)
    name = declaration and declaration.child_by_field_name("name")
    if declaration and name and bases and declaration.type != "enum_declaration":
        role = "definition." + declaration.type.removesuffix("_declaration")
        yield 0, {role: [declaration], "name": [name], "base": bases}
        for base in bases:
            head = base.named_children[0] if base.type == "generic_name" else base
            yield 0, {"scope.outer": [head], "only.type": [base]}


def _target_type(creation: Node) -> Node | None:
    """The type that is written for the variable or the result that `new()` makes."""
    around = creation.parent
    for _ in range(_FARTHEST):
        if around is None or around.type not in _ON_THE_WAY_TO_A_TYPE:
            break
        around = around.parent
    is_typed = around is not None and around.type in _TYPED
    return (
        (around.child_by_field_name("type") or around.child_by_field_name("returns")) if around and is_typed else None
    )


def _initialized(expressions: Expressions, mark: Node) -> Term:
    """The value whose member is named before this `=` or `:`, in an initializer or a pattern."""
    holder = mark.parent and mark.parent.parent
    holder = holder.parent if holder and holder.type != "with_expression" else holder
    written = holder.child_by_field_name("type") if holder and holder.type == "recursive_pattern" else None
    if written is not None:
        return expressions.instance(written)
    return bounded(expressions.term(holder)) if holder else UNKNOWN


def _read_using(builder: TableBuilder, node: Node) -> None:
    alias, target = node.child_by_field_name("name"), code_children(node)[-1:]
    if not target:
        return
    spelling = dotted(builder.source.text(target[0]).removeprefix("global::").partition("<")[0])
    is_global = child_of_type(node, "global") is not None
    term: Term = (terms.MODULE, spelling)
    if alias is not None:
        outer, _, last = spelling.rpartition(".")
        term = (terms.MEMBER, (terms.MODULE, outer), last) if outer else (terms.FREE, last, "")
        builder.taken.add(alias.start_byte)
        builder.bind(builder.source.text(alias), builder.scopes.file, Binding({}, 0, is_import=True, term=term))
        builder.exports.update({builder.source.text(alias): term} if is_global else {})
        return
    builder.wildcards.append(term)
    if child_of_type(node, "static") is None:
        builder.taken.update(each.start_byte for each in names_in(node))
    elif is_global:
        builder.reexports.append(term)


def _read_constraints(builder: TableBuilder, clause: Node) -> None:
    name, *limits = code_children(clause) or [clause]
    written = next(filter(None, (each.child_by_field_name("type") for each in limits)), None)
    for binding in builder.scopes.at(name.start_byte).names.get(builder.source.text(name), ()):
        if written is not None and binding.term is not None and binding.term[0] == RULE:
            head = builder.expressions.term(written)
            binding.term = (*binding.term[:-1], head[1] if head[0] == terms.GENERIC else head)


def _read_setter(builder: TableBuilder, accessor: Node) -> None:
    member = accessor.parent and accessor.parent.parent
    written = member and member.child_by_field_name("type")
    builder.bind("value", builder.scopes.at(accessor.start_byte), Binding({"type": [written]} if written else {}, 0))


def _read_constructor_call(builder: TableBuilder, initializer: Node) -> None:
    keyword, own = child_of_type(initializer, "this", "base"), builder.expressions.own_type(initializer.start_byte)
    if keyword is None or own[0] != terms.DEFINED:
        return
    if keyword.type == "this":
        builder.add_use(keyword, "call", (terms.DEFINED, f"{own[1]}.{simple_name(own[1])}"))
        return
    around: Node | None = initializer
    while around is not None and around.type not in ("class_declaration", "record_declaration"):
        around = around.parent
    for base in _base_types(around and child_of_type(around, "base_list"))[:1]:
        builder.add_use(keyword, "call", builder.expressions.term(base))


def _read_new(builder: TableBuilder, creation: Node) -> None:
    if (target := _target_type(creation)) is not None:
        builder.add_further_use(creation, "call", builder.expressions.term(target))
    else:
        is_assigned = creation.parent is not None and creation.parent.type == "assignment_expression"
        builder.add_construction(
            creation, builder.expressions.term(creation.parent) if is_assigned and creation.parent else UNKNOWN
        )


def _read_attribute(builder: TableBuilder, attribute: Node) -> None:
    """`[Taxed]` names `TaxedAttribute`, and `[Taxed(Rate = 1)]` a member of that."""
    expressions, written = builder.expressions, attribute.child_by_field_name("name")
    if written is None:
        return
    head = expressions.head(written)
    name = builder.source.text(head)
    expressions.wanted[head.start_byte] = TYPE
    short = expressions.term(written)
    inner = unpicked(short[1] if short[0] == terms.GENERIC else short)[0]
    if inner[0] == terms.MEMBER and last_name(inner) == name:
        long: Term = (terms.MEMBER, inner[1], name + _ATTRIBUTE)
    else:
        long = expressions.named(name + _ATTRIBUTE, head.start_byte)
    term = (RULE, FIRST, last_name(short), long, short)
    builder.add_use(head, "call", term)
    for argument in code_children(child_of_type(attribute, "attribute_argument_list")):
        if (key := argument.child_by_field_name("name")) is not None:
            builder.taken.add(key.start_byte)
            if child_of_type(argument, "="):
                builder.add_use(key, "use", (terms.MEMBER, term, builder.source.text(key)))


def _read_other_branches(builder: TableBuilder) -> None:
    """The names in a branch of `#if` that the parser was not given may be uses of anything."""
    written = builder.source.written
    for row, (line, parsed) in enumerate(zip(written.split("\n"), one_branch(written).split("\n"), strict=True)):
        for match in _CODE_WORD.finditer(line.encode(errors="replace")) if parsed.isspace() else ():
            if match[1]:
                builder.note(row, match.start(), "use", (RULE, MAYBE, match[1].decode()))


_READERS = {
    "using": _read_using,
    "constraints": _read_constraints,
    "setter": _read_setter,
    "constructor": _read_constructor_call,
    "new": _read_new,
    "attribute": _read_attribute,
}
