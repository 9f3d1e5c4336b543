"""Pytest's fixtures: a parameter of a test or a fixture asks for one by name, and is a possible use of it."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from sidecar.syntax.parser import code_children
from sidecar.syntax.python.holdings import FIXTURE
from sidecar.syntax.resolver import folder_of, name_of
from sidecar.syntax.symbols import terms
from sidecar.syntax.symbols.build import TableBuilder
from sidecar.syntax.symbols.matches import Declaration
from sidecar.syntax.symbols.resolve import Meanings
from sidecar.syntax.symbols.values import Symbol

ASKING_CALL = re.compile(rb"\b(?:usefixtures|getfixturevalue)\b")

_DECORATOR = re.compile(r"@[\w.]*fixture\b")
_GIVEN_NAME = re.compile(r"""\bname\s*=\s*["'](\w+)["']""")
_TEST_MODULE = re.compile(r"test_.*\.py|.*_test\.py")
# Starts the key among a table's exports that says under which name a function is a fixture. No import can spell it.
_OFFERED = "fixture:"


def read_function(builder: TableBuilder, declaration: Declaration) -> None:
    text, node = builder.source.text, declaration.node
    name = text(declaration.name)
    decorators = node.named_children[:-1] if node.type == "decorated_definition" else ()
    marks = [each for each in map(text, decorators) if _DECORATOR.match(each)]
    for mark in marks:
        given = _GIVEN_NAME.search(mark)
        key = _OFFERED + builder.scopes.at(declaration.name.start_byte).within
        builder.exports[key] = (terms.RULE, FIXTURE, "", given[1] if given else name)
    if marks or name.startswith("test"):
        function = node.child_by_field_name("definition") or node
        for parameter in code_children(function.child_by_field_name("parameters")):
            asked = parameter.named_children[0] if parameter.type == "typed_parameter" else parameter
            if asked.type == "identifier" and text(asked) != "self":
                builder.add_further_use(asked, "use", (terms.RULE, FIXTURE, text(asked)))


def read_call(builder: TableBuilder, callee: Node) -> None:
    """For `usefixtures("cart")` and its like, whose strings do ask for a fixture."""
    call = callee.parent.parent if callee.parent else None
    for argument in code_children(call.child_by_field_name("arguments") if call else None):
        if argument.type == "string" and (name := builder.source.text(argument).strip("\"'")).isidentifier():
            builder.add_further_use(argument, "use", (terms.RULE, FIXTURE, name))


def names_of(meanings: Meanings, symbol: Symbol) -> Iterator[str]:
    """The name by which tests ask for it, if it is a fixture."""
    if offered := meanings.codebase.table(symbol.path).exports.get(_OFFERED + symbol.name):
        yield offered[3]


def may_ask_for(meanings: Meanings, symbol: Symbol, path: str, name: str) -> bool:
    """A test module keeps its fixtures to itself, and `conftest.py` to its folder, unless they are imported."""
    if name not in names_of(meanings, symbol):
        return False
    if path == symbol.path or path in meanings.codebase.importers(symbol.path):
        return True
    if name_of(symbol.path) == "conftest.py":
        return f"/{path}".startswith(f"/{folder_of(symbol.path)}/".replace("//", "/"))
    importers = meanings.codebase.importers(symbol.path)
    return not _TEST_MODULE.fullmatch(name_of(symbol.path)) or "conftest.py" in map(name_of, importers)
