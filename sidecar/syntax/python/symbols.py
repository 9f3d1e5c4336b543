"""How Python's names reach across files. `syntax/queries/python.scm` has the rest."""

import sys
from collections.abc import Callable, Iterable, Sequence
from unicodedata import normalize

from tree_sitter import Node

from sidecar.syntax.facts import Import
from sidecar.syntax.parser import Source, code_children
from sidecar.syntax.python import fixtures, flow, forms, holdings, members
from sidecar.syntax.symbols import terms
from sidecar.syntax.symbols.build import TableBuilder
from sidecar.syntax.symbols.expressions import Expressions
from sidecar.syntax.symbols.foreign import StandardTypes
from sidecar.syntax.symbols.matches import Declaration, Matches
from sidecar.syntax.symbols.resolve import Meanings
from sidecar.syntax.symbols.rules import BareMembers, SymbolRules
from sidecar.syntax.symbols.scopes import Binding, Parts, Scopes
from sidecar.syntax.symbols.table import Use
from sidecar.syntax.symbols.terms import Term
from sidecar.syntax.symbols.values import Foreign, Instance, Module, Symbol, Value, Values


class _NormalNames(Source):
    """Gives names as the interpreter compares them."""

    def text(self, node: Node | None) -> str:
        text = super().text(node)
        return normalize("NFKC", text) if node and node.type == "identifier" else text


class PythonSymbols(SymbolRules):
    family = "python"
    comment_mark = "#"
    bare_members = BareMembers.IN_ITS_BODY
    exports_imports = True
    modules_are_values = True
    is_dynamic = True
    constructors = frozenset({"__init__", "__new__", "__post_init__"})
    transparent_types = frozenset(
        {"Optional", "Union", "Final", "ClassVar", "Annotated", "type", "Type", "Awaitable", "InitVar", "Mapped"}
    )
    vague_types = frozenset({"Any", "object", "Future", "Task", "Coroutine", "Callable", "Hashable"})
    own_type = "Self"
    # A member of a subclass may be used on a value that is annotated with its base, so no type's members are listed.
    standard_types = StandardTypes.of(
        {
            "ABC Generic Mapping Sequence Set Enum int BaseException": "",
            "dict OrderedDict defaultdict": "dict Mapping",
            "list tuple str bytes deque": "Sequence",
            "NamedTuple": "tuple Sequence",
            "IntEnum": "int Enum",
            "Exception ValueError TypeError KeyError RuntimeError OSError": "Exception BaseException",
        },
        {},
    )

    def prepare(self, source: Source) -> Source:
        return (
            source if source.data.isascii() else _NormalNames(source.data, source.root, source.grammar, source.complete)
        )

    def term(self, expressions: Expressions, form: str, node: Node, parts: Parts) -> Term:
        return forms.FORMS[form](expressions, node, parts)

    def reaching(self, scopes: Scopes, found: list[Binding], byte: int) -> Sequence[Binding]:
        return flow.reaching(scopes, found, byte)

    def read_all(self, builder: TableBuilder, matches: Matches) -> None:
        for callee in builder.source.nodes_at(flow.TEST):
            flow.narrow(builder.expressions, builder.scopes, callee)

    def read_uses(self, builder: TableBuilder, matches: Matches) -> None:
        for declaration in matches.declarations.values():
            if declaration.role == "definition.function":
                fixtures.read_function(builder, declaration)
            elif declaration.role == "definition.field" and declaration.name.start_byte in builder.taken:
                _read_first_assignment(builder, declaration)
        for callee in builder.source.nodes_at(fixtures.ASKING_CALL):
            fixtures.read_call(builder, callee)
        for node, _ in matches.by_role.get("form.dotted", ()):
            term = builder.expressions.term(node)
            for name in reversed(code_children(node)[1:]):
                builder.add_use(name, "use", term)
                term = term[1] if term[0] == terms.MEMBER else term

    def evaluate(self, meanings: Meanings, path: str, term: Term) -> Values:
        return frozenset(holdings.evaluate(meanings, path, term))

    def member(self, meanings: Meanings, value: Value, name: str) -> Values:
        if isinstance(value, Symbol | Instance):
            return meanings.remembered(members.member, value, name)
        return meanings.member(value, name)

    def weigh(
        self, meanings: Meanings, symbol: Symbol, value: Value, usual: Callable[[Value], bool | None]
    ) -> bool | None:
        return members.weigh(meanings, symbol, value, usual)

    def judge(self, meanings: Meanings, symbol: Symbol, path: str, use: Use, usual: bool | None) -> bool | None:
        term = use.term
        if term[0] == terms.RULE and term[1] == holdings.FIXTURE:
            return False if fixtures.may_ask_for(meanings, symbol, path, term[2]) else None
        if term[0] != terms.EITHER and terms.last_name(term) != symbol.simple_name:
            return usual or None
        return members.judge(meanings, symbol, path, term, usual) if term[0] == terms.MEMBER else usual

    def aliases(self, meanings: Meanings, symbol: Symbol) -> Sequence[str]:
        return [name for name in fixtures.names_of(meanings, symbol) if name != symbol.simple_name]

    def home(self, meanings: Meanings, symbol: Symbol) -> str:
        """A stub and its module define the same symbols."""
        return symbol.path.removesuffix("i") if symbol.path.endswith(".pyi") else symbol.path

    def module(self, meanings: Meanings, path: str, spelling: str) -> Iterable[Value]:
        """One with no file may be a package that is only a folder."""
        files = _files_of(meanings, path, spelling)
        is_standard = not files and spelling.partition(".")[0] in sys.stdlib_module_names
        return [Foreign() if is_standard else Module(files, path, spelling)]

    def submodule(self, meanings: Meanings, module: Module, name: str) -> Iterable[Value]:
        spelling = module.spelling + name if module.spelling.endswith(".") else f"{module.spelling}.{name}"
        if files := _files_of(meanings, module.importer, spelling):
            return [Module(files, module.importer, spelling)]
        return () if module.files else [Module((), module.importer, spelling), Foreign(module.spelling)]


def _read_first_assignment(builder: TableBuilder, declaration: Declaration) -> None:
    """The `self.total = 0` that defines a field also uses a base's field or property of that name."""
    name = declaration.name
    own = builder.expressions.own_type(name.start_byte)
    if own != terms.UNKNOWN:
        builder.add_further_use(name, "use", (terms.RULE, holdings.ASSIGNED, builder.source.text(name), own[1]))


def _files_of(meanings: Meanings, path: str, spelling: str) -> tuple[str, ...]:
    """The resolver gives the enclosing package for a module with no source, which is not the module."""
    name = spelling.rpartition(".")[2]
    found = meanings.codebase.locate(path, Import(spelling))
    stems = {each: each.rpartition(".")[0].removesuffix("/__init__").rpartition("/")[2] for each in found}
    return tuple(each for each, stem in stems.items() if name in ("", stem))
