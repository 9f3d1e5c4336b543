"""What a language says of its names besides its query: a few facts, and how its imports find modules."""

from collections.abc import Callable, Iterable, Sequence
from enum import Enum, auto
from typing import TYPE_CHECKING, ClassVar

from tree_sitter import Node

from sidecar.syntax.facts import Import
from sidecar.syntax.parser import Source, code_children
from sidecar.syntax.symbols.foreign import StandardTypes
from sidecar.syntax.symbols.scopes import Binding, Parts, Scopes
from sidecar.syntax.symbols.table import Definition, Use
from sidecar.syntax.symbols.terms import Term
from sidecar.syntax.symbols.values import Foreign, Module, Symbol, Value, Values

if TYPE_CHECKING:
    from sidecar.syntax.symbols.build import TableBuilder
    from sidecar.syntax.symbols.expressions import Expressions
    from sidecar.syntax.symbols.matches import Declaration, Matches
    from sidecar.syntax.symbols.resolve import Meanings


class BareMembers(Enum):
    """Where a type's members can be named without `self` or `this`."""

    NOWHERE = auto()
    IN_ITS_BODY = auto()
    IN_ITS_METHODS = auto()


class SymbolRules:
    """Languages that share a `family` can use each other's definitions."""

    family: ClassVar[str] = ""
    bare_members: ClassVar[BareMembers] = BareMembers.NOWHERE
    # A local exists from its declaration on, and hides an earlier one. Otherwise it holds throughout its scope.
    declares_in_order: ClassVar[bool] = False
    # What a file imports, others can import from it.
    exports_imports: ClassVar[bool] = False
    # Other files can import every definition at the top of a file. Otherwise they get only what it exports.
    exports_definitions: ClassVar[bool] = True
    # The names of exports that an importer need not spell, such as a module's default.
    unspelled_exports: ClassVar[frozenset[str]] = frozenset()
    # A module can be passed around, so that `x.name` may mean a top-level definition whatever `x` is.
    modules_are_values: ClassVar[bool] = False
    # A variable or field may come to hold any type, or a class.
    is_dynamic: ClassVar[bool] = False
    # The name of a function or a type may be written in any case.
    ignores_case: ClassVar[bool] = False
    # A type's members and bases may be written in other files.
    has_open_types: ClassVar[bool] = False
    # A type implements an interface by having its methods, without naming it.
    has_structural_types: ClassVar[bool] = False
    # A type may have a field and a method of one name. They are two symbols, and the field's name ends in `@2`.
    has_separate_functions: ClassVar[bool] = False
    # The kinds of value that a call may name all the same, such as a record's component.
    called_kinds: ClassVar[frozenset[str]] = frozenset()
    # Methods that run when their class is called. One named after its class always counts.
    constructors: ClassVar[frozenset[str]] = frozenset()
    # Generic types whose values behave as their arguments' do, such as `Optional`.
    transparent_types: ClassVar[frozenset[str]] = frozenset()
    # Types that say nothing of a value, such as `Any`.
    vague_types: ClassVar[frozenset[str]] = frozenset()
    # The name of the type that is being defined, such as `Self`.
    own_type: ClassVar[str] = ""
    # What opens a line of comment, besides `//`.
    comment_mark: ClassVar[str] = "///"
    # None where a value may have a type without naming it as a base.
    standard_types: ClassVar[StandardTypes | None] = None

    def query_files(self, extension: str) -> Sequence[str]:
        """The names of its files in `syntax/queries/`."""
        return (self.family,)

    def doc_lines(self, above: Sequence[str]) -> int:
        """How many of the last of the lines `above` a definition document it without being a comment."""
        return 0

    def read(self, builder: "TableBuilder", role: str, parts: Parts) -> None:
        """Takes a match with the capture `@rule.ROLE`, for what a query cannot say. Definitions are bound by then."""
        raise NotImplementedError(role)

    def read_all(self, builder: "TableBuilder", matches: "Matches") -> None:
        """Follows `read`, for matches that must be taken together or in an order of their own."""

    def read_uses(self, builder: "TableBuilder", matches: "Matches") -> None:
        """Adds uses that no role gives. By then every name is bound, and every assignment is known."""

    def expand(self, source: Source, found: list[tuple[int, Parts]]) -> list[tuple[int, Parts]]:
        """The query's matches, each with its pattern's number, and any more that a query cannot give."""
        return found

    def declared_name(self, source: Source, name: Node) -> str:
        return source.text(name)

    def finish(self, builder: "TableBuilder", definition: Definition, declaration: "Declaration") -> Definition:
        """The last word on a definition."""
        return definition

    def prepare(self, source: Source) -> Source:
        """The tree that the query is to see. Nothing in it may move."""
        return source

    def term(self, expressions: "Expressions", form: str, node: Node, parts: Parts) -> Term:
        """What an expression with the capture `@form.FORM` means."""
        raise NotImplementedError(form)

    def use_term(self, expressions: "Expressions", term: Term, byte: int) -> Term:
        """The last word on the term of a member, or of a name that is no local, which starts at that byte."""
        return term

    def takes(self, source: Source, parameters: Node) -> tuple[int, int] | None:
        """The fewest and the most arguments for what the query captured as `@parameters`."""
        return None

    def argument_count(self, arguments: Node) -> int:
        return len(code_children(arguments))

    def evaluate(self, meanings: "Meanings", path: str, term: Term) -> Values:
        """What a `RULE` term of the language's own making names."""
        raise NotImplementedError(term[1])

    def member(self, meanings: "Meanings", value: Value, name: str) -> Values:
        """What `value.name` names in a file of this language."""
        return meanings.member(value, name)

    def call_result(self, meanings: "Meanings", callee: Value, name: str) -> Values:
        """What calling a value by that name gives, in a file of this language."""
        return meanings.result(callee, name)

    def overrides(self, meanings: "Meanings", member: Symbol, other: Symbol) -> bool:
        """Whether a member takes the place of another of its name."""
        own, theirs = meanings.owner(member), meanings.owner(other)
        return own is not None and theirs is not None and meanings.derives_from(own, theirs)

    def subtypes(self, meanings: "Meanings", symbol: Symbol, naming: Callable[[], list[Symbol]]) -> list[Symbol]:
        """The types that extend or implement it. `naming` gives those that say so."""
        return naming()

    def weigh(
        self, meanings: "Meanings", symbol: Symbol, value: Value, usual: Callable[[Value], bool | None]
    ) -> bool | None:
        """Whether what means `value` is a use of the symbol: True for certain, False for possible, or None."""
        return usual(value)

    def judge(self, meanings: "Meanings", symbol: Symbol, path: str, use: Use, usual: bool | None) -> bool | None:
        """The last word on a use, for what depends on how it is written. `usual` is what `weigh` made of it."""
        return usual

    def aliases(self, meanings: "Meanings", symbol: Symbol) -> Sequence[str]:
        """Other names by which any file may reach the symbol without importing it."""
        return ()

    def reaching(self, scopes: Scopes, found: list[Binding], byte: int) -> Sequence[Binding]:
        """Which of a local's several bindings may hold at this place; nothing leaves that to the usual rule."""
        return ()

    def module(self, meanings: "Meanings", path: str, spelling: str) -> Iterable[Value]:
        """What the file at `path` gets by importing this."""
        files = meanings.codebase.locate(path, Import(spelling))
        return [Module(tuple(files), path, spelling) if files else Foreign(spelling)]

    def submodule(self, meanings: "Meanings", module: Module, name: str) -> Iterable[Value]:
        """What a name means in a module whose files neither define nor export it."""
        return ()

    def package_name(self, meanings: "Meanings", path: str, name: str, within: str) -> Iterable[Value]:
        """What a name means in the file's own package, which comes before its wildcard imports."""
        return ()

    def global_name(self, meanings: "Meanings", path: str, name: str, within: str) -> Iterable[Value]:
        """What a name means that no scope, enclosing type or wildcard import gives: by default, a built-in."""
        return [Foreign()]

    def identity(self, meanings: "Meanings", symbol: Symbol) -> tuple[str, str] | None:
        """What all parts of the symbol share, where its owner's identity, or its home and name, will not do."""
        return None

    def home(self, meanings: "Meanings", symbol: Symbol) -> str:
        """Definitions with one home and one qualified name are one symbol. A package is a home for its files."""
        return symbol.path
