"""How Java's names reach across files, and to Kotlin's. `syntax/queries/java.scm` has the rest."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import ClassVar

from tree_sitter import Node

from sidecar.syntax.parser import Source, child_of_type, code_children
from sidecar.syntax.symbols import terms
from sidecar.syntax.symbols.build import TableBuilder
from sidecar.syntax.symbols.classes import FIRST, UNLIMITED, ClassRules, has_symbol, modifiers, names_in, symbols_in
from sidecar.syntax.symbols.foreign import StandardTypes
from sidecar.syntax.symbols.generics import BUILT_IN, UNTOLD, Containers
from sidecar.syntax.symbols.namesakes import FUNCTION
from sidecar.syntax.symbols.resolve import Meanings
from sidecar.syntax.symbols.scopes import Binding, Parts
from sidecar.syntax.symbols.table import Use
from sidecar.syntax.symbols.terms import Term, last_name, simple_name
from sidecar.syntax.symbols.values import ForeignMember, Instance, Package, Symbol, Value, Values

_ACCESSOR = re.compile(r"(?:get|set)([A-Z])(\w*)")
_FINAL_TYPES = frozenset(
    {"String", "StringBuilder", "Integer", "Int", "Long", "Double", "Boolean", "Character", "Class"}
)
_LONGEST_IMPORT = 40
_OPEN_TO_ALL = frozenset({"interface", "annotation"})


def is_kotlin(path: str) -> bool:
    return not path.endswith(".java")


class JvmSymbols(ClassRules):
    """What Java and Kotlin share. Each sees the other's properties and accessors under names of its own."""

    family = "java"
    has_separate_functions = True
    is_for_kotlin: ClassVar[bool] = False
    standard_types = StandardTypes.of(
        {
            "Map Entry Optional Stream ThreadLocal": "",
            "Throwable": "Serializable",
            "Collection": "Iterable",
            "List Set Queue": "Collection Iterable",
            "Deque": "Queue Collection Iterable",
            "ListIterator": "Iterator",
            "Closeable": "AutoCloseable",
            "AbstractList ArrayList": "AbstractList List Collection Iterable Cloneable Serializable",
            "HashSet LinkedHashSet": "HashSet Set Collection Iterable Cloneable Serializable",
            "AbstractMap HashMap LinkedHashMap": "AbstractMap HashMap Map Cloneable Serializable",
            "Exception RuntimeException IOException": "Exception Throwable Serializable",
        },
        {
            "": "equals hashCode toString clone finalize",
            "Cloneable": "",
            "Serializable": "",
            "Iterable": "iterator forEach spliterator",
            "Iterator": "hasNext next remove forEachRemaining",
            "Comparable": "compareTo",
            "Runnable": "run",
            "Callable": "call",
            "AutoCloseable": "close",
            "Closeable": "close",
        },
        "java kotlin",
    )

    def read(self, builder: TableBuilder, role: str, parts: Parts) -> None:
        node = parts[f"rule.{role}"][0]
        if role == "import":
            self._read_import(builder, node)
        elif role == "constant":
            own = builder.expressions.own_type(node.start_byte)
            if own[0] == terms.DEFINED:
                builder.add_further_use(node, "call", self.constructor_of(own[1]))
        else:
            super().read(builder, role, parts)

    def constructor_of(self, qualified: str) -> Term:
        return (terms.DEFINED, f"{qualified}.{simple_name(qualified)}")

    def _read_import(self, builder: TableBuilder, node: Node) -> None:
        """The types on the way to a nested name are used too."""
        names = list(names_in(node))
        builder.taken.update(each.start_byte for each in names)
        alias = names.pop() if child_of_type(node, "as") else None
        words = [builder.source.text(each) for each in names[:_LONGEST_IMPORT]]
        takes_all = child_of_type(node, "asterisk", "*") is not None
        term: Term = (terms.MODULE, ".".join(words))
        if takes_all:
            builder.wildcards.append(term)
        for place, word in enumerate(words):
            if word[:1].isupper() or (place == len(words) - 1 and not takes_all):
                term = (terms.MEMBER, (terms.MODULE, ".".join(words[:place])), word)
                builder.add_use(names[place], "import", (terms.EITHER, term, (terms.PICKED, term, FUNCTION)))
        if words and not takes_all:
            local = builder.source.text(alias or names[-1])
            builder.bind(local, builder.scopes.file, Binding({}, 0, is_import=True, term=term))

    def member(self, meanings: Meanings, value: Value, name: str) -> Values:
        found = super().member(meanings, value, name)
        if has_symbol(found):
            return found
        if isinstance(value, Package):
            return _behind_facade(meanings, value, name) or found
        owner = value.type if isinstance(value, Instance) else value
        if not isinstance(owner, Symbol):
            return found
        if name in ("Companion", "INSTANCE") and is_kotlin(owner.path):
            return frozenset({owner})
        names = _accessors(name)[:1] if self.is_for_kotlin else _property(name)
        others = symbols_in(each for other in names for each in meanings.inherited(owner, other))
        return frozenset(each for each in others if is_kotlin(each.path) != self.is_for_kotlin) or found

    def global_name(self, meanings: Meanings, path: str, name: str, within: str) -> Iterable[Value]:
        """One with a capital may be the class of a Kotlin file. Another may be inherited, or start a package's."""
        if name in _FINAL_TYPES:
            return [BUILT_IN]
        if name[:1].isupper():
            table = meanings.codebase.table(path)
            opened = (each for term in table.wildcards if name.endswith("Kt") for each in meanings.of(path, term))
            packages = [self.package(table.package), *(each for each in opened if isinstance(each, Package))]
            return [each.inner(name) for each in packages]
        return [*super().global_name(meanings, path, name, within), ForeignMember()]

    def overrides(self, meanings: Meanings, member: Symbol, other: Symbol) -> bool:
        """In Kotlin an override says so. A companion's function may only share its name with the base's."""
        is_meant = not is_kotlin(member.path) or any("override" in words for words in modifiers(meanings, member))
        return is_meant and super().overrides(meanings, member, other)

    def aliases(self, meanings: Meanings, symbol: Symbol) -> Sequence[str]:
        name = symbol.simple_name
        if is_kotlin(symbol.path):
            return _accessors(name) if meanings.is_kind(symbol, frozenset({"property"})) else ()
        names = _property(name) if meanings.owner(symbol) else []
        return names if names and any(path.endswith(".kt") for path in meanings.codebase.mentioning("fun")) else ()

    def weigh(
        self, meanings: Meanings, symbol: Symbol, value: Value, usual: Callable[[Value], bool | None]
    ) -> bool | None:
        if not isinstance(value, Symbol):
            return usual(value)
        if value != symbol and meanings.identity(value) == meanings.identity(symbol):
            return self.is_shared(meanings, symbol) or None
        # Kotlin's `cart.owner` names the getter, and may as well mean the setter.
        is_pair = value.path == symbol.path and value.name == symbol.name.replace(".set", ".get") != symbol.name
        return False if is_pair else usual(value)

    def judge(self, meanings: Meanings, symbol: Symbol, path: str, use: Use, usual: bool | None) -> bool | None:
        if usual is False and use.term[0] != terms.EITHER:
            is_alias = last_name(use.term) != symbol.simple_name
            if is_alias and is_kotlin(path) == is_kotlin(symbol.path):
                return None
        return super().judge(meanings, symbol, path, use, usual)


class JavaSymbols(JvmSymbols):
    vague_types = frozenset({"Object"})
    called_kinds = frozenset({"property"})
    containers = Containers.of(
        item="next previous getFirst getLast first last peek poll pop take element orElse orElseGet orElseThrow",
        text="toString substring trim toLowerCase toUpperCase",
        key="getKey",
        value="get getValue getOrDefault computeIfAbsent remove",
        items="iterator listIterator stream filter sorted distinct limit skip findFirst findAny subList entrySet",
        keys="keySet",
        values="values",
        visitors="forEach map flatMap filter anyMatch allMatch noneMatch ifPresent removeIf mapToInt mapToLong",
    )

    def takes(self, source: Source, parameters: Node) -> tuple[int, int]:
        kinds = [each.type for each in code_children(parameters)]
        count = kinds.count("formal_parameter")
        return count, UNLIMITED if "spread_parameter" in kinds else count

    def read(self, builder: TableBuilder, role: str, parts: Parts) -> None:
        node = parts[f"rule.{role}"][0]
        if role == "constructor":
            self._read_constructor_call(builder, node)
        elif role == "switch":
            self._read_labels(builder, node)
        else:
            super().read(builder, role, parts)

    def _read_constructor_call(self, builder: TableBuilder, keyword: Node) -> None:
        own = builder.expressions.own_type(keyword.start_byte)
        if keyword.type == "this" and own[0] == terms.DEFINED:
            builder.add_use(keyword, "call", self.constructor_of(own[1]))
            return
        around: Node | None = keyword
        while around is not None and around.type != "class_declaration":
            around = around.parent
        for base in code_children(around and around.child_by_field_name("superclass"))[-1:]:
            builder.add_use(keyword, "call", builder.expressions.term(base))

    def _read_labels(self, builder: TableBuilder, switch: Node) -> None:
        """A label is a constant of the subject's enum, or else one that is in sight."""
        condition, expressions = switch.child_by_field_name("condition"), builder.expressions
        branches = code_children(switch.child_by_field_name("body"))
        labels = (each for branch in branches for each in branch.named_children if each.type == "switch_label")
        for node in (each for label in labels for each in label.named_children if each.type == "identifier"):
            name = builder.source.text(node)
            member = (terms.MEMBER, terms.bounded(expressions.term(condition or node)), name)
            builder.add_use(node, "use", (terms.RULE, FIRST, name, member, expressions.term(node)))

    def can_reach(self, meanings: Meanings, symbol: Symbol, path: str) -> bool:
        """What has no modifier is its package's, except in an interface or as an enum's constant."""
        owner = meanings.owner(symbol)
        is_open = owner is None or meanings.is_kind(owner, _OPEN_TO_ALL | {"enum", "record"})
        is_open = is_open or any(not words.isdisjoint(("public", "protected")) for words in modifiers(meanings, symbol))
        tables = meanings.codebase.table
        is_in_reach = is_open or tables(path).package == tables(symbol.path).package
        return is_in_reach and super().can_reach(meanings, symbol, path)


def _accessors(name: str) -> list[str]:
    return [f"{verb}{name[:1].upper()}{name[1:]}" for verb in ("get", "set")]


def _property(name: str) -> list[str]:
    match = _ACCESSOR.fullmatch(name)
    return [match[1].lower() + match[2]] if match else []


def _behind_facade(meanings: Meanings, facade: Package, name: str) -> Values:
    """Java finds a Kotlin file's functions in a class named after the file, unless the file gives it another name."""
    family, _, dotted = facade.home.partition(":")
    package, _, last = dotted.rpartition(".")
    if not last[:1].isupper():
        return frozenset()
    found = [each for each in symbols_in(meanings.in_package(f"{family}:{package}", name)) if is_kotlin(each.path)]
    return frozenset(found) if last.endswith("Kt") or not found else UNTOLD
