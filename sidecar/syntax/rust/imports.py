"""Binds what a Rust file's `use` and `extern crate` name, and offers that to other modules.

An export's key is its qualified name, such as `tests.Cart`. A scope's globs are together under the name `*`.
"""

import re
from collections.abc import Iterable

from tree_sitter import Node

from sidecar.syntax.parser import child_of_type, code_children
from sidecar.syntax.rust import forms
from sidecar.syntax.symbols import terms
from sidecar.syntax.symbols.build import TableBuilder
from sidecar.syntax.symbols.scopes import Binding, Scope, ScopeKind
from sidecar.syntax.symbols.terms import Term, last_name

GLOB = "*"

_CAPITALISED = re.compile(r"\b[A-Z]\w*")


def qualified(scope: str, name: str) -> str:
    return f"{scope}.{name}" if scope else name


def read_imports(builder: TableBuilder, declarations: Iterable[Node]) -> None:
    reader = _Reader(builder)
    for declaration in declarations:
        reader.read(declaration)
    for scope, globs in reader.block_globs.items():
        _hide_outer_names(builder, scope, globs)
    for key, options in reader.offered.items():
        builder.exports[key] = options[0] if len(options) == 1 else (terms.EITHER, *options)


class _Reader:
    def __init__(self, builder: TableBuilder) -> None:
        self._builder = builder
        self._text = builder.source.text
        self.offered: dict[str, list[Term]] = {}
        self.block_globs: dict[Scope, list[Term]] = {}

    def read(self, declaration: Node) -> None:
        scope = self._builder.scopes.at(declaration.start_byte)
        is_public = child_of_type(declaration, "visibility_modifier") is not None
        is_crate = declaration.type == "extern_crate_declaration"
        waiting: list[tuple[Term | None, Node | None]] = [(None, declaration.child_by_field_name("argument"))]
        if is_crate and (name := declaration.child_by_field_name("name")):
            self._builder.taken.add(name.start_byte)
            crate = (terms.MODULE, "crate " if self._text(name) == "self" else f"extern {self._text(name)}")
            self._bind(scope, declaration.child_by_field_name("alias") or name, crate, is_public)
        for prefix, node in waiting:
            if node is None:
                continue
            if node.type == "use_list":
                waiting += [(prefix, inner) for inner in code_children(node)]
            elif node.type == "scoped_use_list":
                path = self._path(prefix, node.child_by_field_name("path"), scope)
                waiting.append((path, node.child_by_field_name("list")))
            elif node.type == "use_wildcard":
                self._glob(scope, self._path(prefix, next(iter(code_children(node)), None), scope), is_public)
            elif term := self._path(prefix, node.child_by_field_name("path") if _is_renamed(node) else node, scope):
                self._bind(scope, node.child_by_field_name("alias"), term, is_public)

    def _path(self, prefix: Term | None, node: Node | None, scope: Scope) -> Term | None:
        names = []
        while node is not None and node.type == "scoped_identifier":
            names.append(node.child_by_field_name("name"))
            node = node.child_by_field_name("path")
        for each in filter(None, [node, *reversed(names)]):
            name = self._text(each)
            if prefix is None and name in forms.PATH_KEYWORDS:
                prefix = forms.path_start(self._builder.expressions, name, each.start_byte)
            elif prefix is None:
                prefix = forms.rule(forms.ROOTED, name, scope.within)
            elif name != "self":
                prefix = forms.path_step(self._builder.expressions, prefix, name, each.start_byte)
            if name not in forms.PATH_KEYWORDS:
                self._builder.add_use(each, "import", prefix)
        return prefix

    def _bind(self, scope: Scope, alias: Node | None, term: Term, is_public: bool) -> None:
        if alias:
            self._builder.taken.add(alias.start_byte)
        name = self._text(alias) or last_name(term)
        if name and name != "_" and term[:3] != (terms.RULE, forms.ROOTED, name):
            self._builder.bind(name, scope, Binding({}, 0, is_import=True, term=term))
            self._offer(scope, name, term, is_public)

    def _glob(self, scope: Scope, term: Term | None, is_public: bool) -> None:
        if term is not None:
            self._offer(scope, GLOB, term, is_public)
            if scope.kind is ScopeKind.BLOCK:
                self.block_globs.setdefault(scope, []).append(term)

    def _offer(self, scope: Scope, name: str, term: Term, is_public: bool) -> None:
        offered = term if is_public else forms.rule(forms.PRIVATE, last_name(term), term)
        self.offered.setdefault(qualified(scope.within, name), []).append(offered)


def _is_renamed(node: Node) -> bool:
    return node.type == "use_as_clause"


def _hide_outer_names(builder: TableBuilder, block: Scope, globs: list[Term]) -> None:
    """After `use Kind::*` in a block, `Error` may be a variant though the module has a type of that name."""
    for name in sorted(set(_CAPITALISED.findall(builder.source.between(block.start, block.end))) - block.names.keys()):
        found = builder.expressions.bindings(name, block.start)
        outer = builder.expressions.named(name, block.start, found)
        if found and last_name(outer) == name:
            term = forms.rule(forms.GLOBBED, name, terms.either(globs), outer)
            builder.bind(name, block, Binding({}, 0, is_import=True, term=term))
