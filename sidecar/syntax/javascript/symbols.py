"""How JavaScript's and TypeScript's names reach across files. The queries and `statements.py` have the rest."""

from collections.abc import Callable, Iterable, Sequence

from tree_sitter import Node

from sidecar.syntax.facts import Import
from sidecar.syntax.javascript import forms, inference, possible, statements
from sidecar.syntax.javascript.declarations import TRANSPARENT_TYPES
from sidecar.syntax.javascript.forms import DEFAULT, OWN_MODULE, WHOLE
from sidecar.syntax.javascript.masks import IMPORT_TYPE
from sidecar.syntax.parser import Source
from sidecar.syntax.symbols import terms
from sidecar.syntax.symbols.build import TableBuilder
from sidecar.syntax.symbols.expressions import Expressions
from sidecar.syntax.symbols.matches import Matches
from sidecar.syntax.symbols.resolve import Meanings
from sidecar.syntax.symbols.rules import SymbolRules
from sidecar.syntax.symbols.scopes import Parts, ScopeKind
from sidecar.syntax.symbols.table import Use
from sidecar.syntax.symbols.terms import Term, either
from sidecar.syntax.symbols.values import (
    AnyKey,
    Foreign,
    ForeignMember,
    Function,
    Module,
    Symbol,
    Unknown,
    Value,
    Values,
)

# Starts the name under which a file's `exports` have what it adds to the global scope.
_GLOBAL = "globalThis."
_LONGEST_TITLE = 80
# Any class overrides these without naming a base.
_OF_EVERY_OBJECT = frozenset({"toString", "toLocaleString", "valueOf"})
_SHARING_NAMES = frozenset({"namespace", "enum"})


class JavaScriptSymbols(SymbolRules):
    family = "javascript"
    exports_definitions = False
    is_dynamic = True
    unspelled_exports = frozenset({DEFAULT, WHOLE})
    constructors = frozenset({"constructor"})
    transparent_types = TRANSPARENT_TYPES
    vague_types = frozenset({"Object", "Proxy", "ReturnType", "Parameters", "ThisParameterType"})

    def __init__(self, *, is_typed: bool) -> None:
        self._is_typed = is_typed

    def query_files(self, extension: str) -> Sequence[str]:
        if not self._is_typed:
            return ("javascript", "jsx")
        return ("javascript", "typescript", "jsx" if extension == ".tsx" else "type_assertions")

    def expand(self, source: Source, found: list[tuple[int, Parts]]) -> list[tuple[int, Parts]]:
        return statements.expand(source, found, self._is_typed)

    def use_term(self, expressions: Expressions, term: Term, byte: int) -> Term:
        masked = expressions.match(IMPORT_TYPE, byte) if term[:2] == (terms.FREE, "import") else None
        return (terms.MODULE, masked[1].decode(errors="replace")) if masked else term

    def declared_name(self, source: Source, name: Node) -> str:
        """A test's title keeps its quotes, so that it is no name of code."""
        if name.type in ("member_expression", "="):
            return DEFAULT
        text = source.text(name)
        if name.type in ("string", "template_string"):
            title = " ".join(text[1:-1].split())
            return f'"{title}"' if len(title) <= _LONGEST_TITLE else f'"{title[: _LONGEST_TITLE - 1]}…"'
        return " ".join(text.split()) if name.child_count else text

    def term(self, expressions: Expressions, form: str, node: Node, parts: Parts) -> Term:
        return forms.term_of(expressions, form, node, parts)

    def read(self, builder: TableBuilder, role: str, parts: Parts) -> None:
        """An object's methods are named after the function that makes it, so that function can stand for it."""
        node = parts["rule.object"][0]
        scope = next((each for each in builder.scopes.at(node.start_byte).outward() if each.definition), None)
        if scope and scope.kind is ScopeKind.FUNCTION:
            builder.expressions.assume(node, (terms.DEFINED, scope.definition))

    def read_uses(self, builder: TableBuilder, matches: Matches) -> None:
        self._read_offers(builder, matches)
        expressions, roles = builder.expressions, matches.by_role
        self._read_imports(builder, matches)
        imported = {node.start_byte for node, _ in roles.get("further.import", ())}
        for node, parts in roles.get("further.use", ()):
            kind = "import" if node.start_byte in imported else "use"
            builder.add_further_use(node, kind, expressions.term(parts["value"][0]))
        for node, _ in roles.get("further.assigned", ()):
            name = builder.source.text(node)
            if all(each.defined for each in expressions.bindings(name, node.start_byte)):
                builder.add_further_use(node, "use", expressions.named(name, node.start_byte))
        for node, _ in roles.get("further.super", ()):
            builder.add_further_use(node, "call", (terms.MEMBER, expressions.term(node), "constructor"))
        for node, parts in roles.get("further.keys", ()):
            expected = forms.expected(expressions, node) if "object" in parts else terms.UNKNOWN
            for key in parts["name"]:
                builder.add_further_use(key, "use", (terms.RULE, forms.KEY, builder.source.text(key), expected))

    def _read_imports(self, builder: TableBuilder, matches: Matches) -> None:
        """Those that do not spell the name of what they take."""
        term_of, roles = builder.expressions.term, matches.by_role
        for node, parts in roles.get("further.import", ()):
            term = term_of(parts["value"][0])
            if term[0] == terms.EITHER or terms.last_name(term) in self.unspelled_exports:
                builder.add_further_use(node, "import", term)
        for node, _ in roles.get("further.load", ()):
            if node.parent and node.parent.type not in (
                "variable_declarator",
                "member_expression",
                "subscript_expression",
            ):
                builder.add_further_use(node, "import", term_of(node))
        for role in ("form.module", "form.require"):
            for node, _ in roles.get(role, ()):
                builder.add_further_use(node, "use", (terms.RULE, forms.NAMED, forms.WHOLE_MODULE, term_of(node)))
        for node, _ in roles.get("form.module", ()):
            # As in `lazy(() => import("./Page"))` and a route's `component: () => import("./Page.vue")`.
            loader = node.parent if node.type == "call_expression" else None
            if loader and loader.type == "arrow_function" and (holder := loader.parent):
                kind = "use" if holder.type in ("arguments", "pair") else "import"
                builder.add_further_use(node, kind, (terms.MEMBER, term_of(node), DEFAULT))

    def _read_offers(self, builder: TableBuilder, matches: Matches) -> None:
        exports = builder.exports
        for role in ("name", "default", "whole", "global"):
            for node, parts in matches.by_role.get(f"offer.{role}", ()):
                name = self.declared_name(builder.source, node)
                term = builder.expressions.term(parts["value"][0]) if "value" in parts else (terms.DEFINED, name)
                offered = {"default": DEFAULT, "whole": WHOLE, "global": _GLOBAL + name}.get(role, name)
                exports[offered] = either([exports.get(offered, term), term])
        if WHOLE in exports and len(exports) > 1:
            exports[WHOLE] = either([exports[WHOLE], OWN_MODULE])
        if WHOLE in exports:
            exports.setdefault(DEFAULT, exports[WHOLE])
        for name, bindings in builder.scopes.file.names.items() if "offer.script" in matches.by_role else ():
            if bindings[0].defined:
                exports[_GLOBAL + name] = (terms.DEFINED, bindings[0].defined)

    def evaluate(self, meanings: Meanings, path: str, term: Term) -> Values:
        return inference.evaluate(meanings, path, term)

    def member(self, meanings: Meanings, value: Value, name: str) -> Values:
        if isinstance(value, Foreign) and possible.may_be_own(meanings, value, name):
            return frozenset({Unknown()})
        return inference.member(meanings, value, name)

    def module(self, meanings: Meanings, path: str, spelling: str) -> Iterable[Value]:
        files = meanings.codebase.locate(path, Import(spelling)) if spelling else [path]
        if files and not any(meanings.rules(each).family for each in files):
            return [Foreign()]  # A style sheet, an image or data.
        return [Module(tuple(files), path, spelling) if files else Foreign(spelling)]

    def submodule(self, meanings: Meanings, module: Module, name: str) -> Iterable[Value]:
        """Joins the two kinds of module. One with no files is the variable `module`, or the global object."""
        if module.spelling == "module" and not module.files:
            return meanings.of(module.importer, (terms.MEMBER, OWN_MODULE, WHOLE)) if name == "exports" else [Foreign()]
        if not module.files:
            return meanings.remembered(_globals_named, name) or [ForeignMember()]
        path = module.files[0]
        whole = meanings.codebase.table(path).exports.get(WHOLE)
        if name in self.unspelled_exports:
            return meanings.of(path, whole) if whole else [module]
        values = (each for each in meanings.held(path, whole) if _files_of(each) != module.files) if whole else ()
        return [found for value in values for found in self.member(meanings, value, name)]

    def global_name(self, meanings: Meanings, path: str, name: str, within: str) -> Iterable[Value]:
        """The blocks of a namespace or an enum share their names."""
        while within:
            around, sibling = Symbol(path, within), Symbol(path, f"{within}.{name}")
            if meanings.definitions(sibling) and meanings.is_kind(around, _SHARING_NAMES):
                return [sibling]
            within = next((each.parent for each in meanings.definitions(around)), "")
        if name == "exports":
            return meanings.of(path, (terms.MEMBER, OWN_MODULE, WHOLE))
        if name == "module" or name in statements.GLOBAL_OBJECTS:
            return [Module((), path, name)]
        return [Foreign(), *meanings.remembered(_globals_named, name)]

    def weigh(
        self, meanings: Meanings, symbol: Symbol, value: Value, usual: Callable[[Value], bool | None]
    ) -> bool | None:
        if isinstance(value, AnyKey):
            return False if possible.may_be_a_key(meanings, symbol) else None
        if isinstance(value, Function):  # A method of a built-in collection.
            return False if possible.is_in_a_collection(meanings, symbol) else None
        is_foreign = isinstance(value, ForeignMember) or (isinstance(value, Foreign) and value.module)
        if is_foreign and symbol.simple_name in _OF_EVERY_OBJECT:
            return False
        verdict = usual(value)
        is_possible = verdict is None and isinstance(value, Symbol) and possible.may_stand_for(meanings, value, symbol)
        return False if is_possible else verdict

    def judge(self, meanings: Meanings, symbol: Symbol, path: str, use: Use, usual: bool | None) -> bool | None:
        if usual is None:
            tests = (possible.may_be_in_passed_module, possible.may_be_imported_by_a_plugin)
            return False if any(test(meanings, symbol, path, use) for test in tests) else None
        reached = meanings.of(path, use.term) if not usual and use.term[0] == terms.MEMBER else ()
        if any(isinstance(each, Symbol) and self.overrides(meanings, symbol, each) for each in reached):
            return True  # An override must keep the signature, so a use of what it overrides is one of its own.
        return None if not usual and possible.is_ruled_out(meanings, symbol, path, use) else usual


def _files_of(value: Value) -> tuple[str, ...]:
    return value.files if isinstance(value, Module) else ()


def _globals_named(meanings: Meanings, name: str) -> Iterable[Value]:
    """If several scripts define it, nothing says which of them is loaded."""
    paths = [
        path for path in meanings.codebase.defining(name) if _GLOBAL + name in meanings.codebase.table(path).exports
    ]
    return (
        [Unknown()] if len(paths) > 1 else [each for path in paths for each in meanings.exported(path, _GLOBAL + name)]
    )
