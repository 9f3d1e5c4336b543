"""Runs a language's query, and sorts its matches by role. `syntax/queries/README.md` explains each capture."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files

from tree_sitter import Node

from sidecar.syntax.parser import Source
from sidecar.syntax.symbols.expressions import FORMS, OWN_FORM
from sidecar.syntax.symbols.rules import SymbolRules
from sidecar.syntax.symbols.scopes import Parts

_PARTS = frozenset(
    {"name", "alias", "module", "type", "value", "items", "base", "owner", "object", "callee", "argument", "body"}
    | {"inputs", "start", "parameters", "arguments"}
)
_DECLARING = ("definition.", "local")


@dataclass(slots=True)
class Declaration:
    """All that the query says of one name that is being bound. The last pattern in the query gives the role."""

    role: str
    node: Node
    parts: Parts
    pattern: int

    @property
    def name(self) -> Node:
        return self.parts["name"][0]


@dataclass
class Matches:
    """`names` has every identifier, and `declarations` goes by the first byte of the name. The rest is in `by_role`."""

    names: list[Node] = field(default_factory=list)
    declarations: dict[int, Declaration] = field(default_factory=dict)
    forms: dict[int, tuple[str, Parts]] = field(default_factory=dict)
    by_role: defaultdict[str, list[tuple[Node, Parts]]] = field(default_factory=lambda: defaultdict(list))
    is_complete: bool = True


@cache
def query_text(*names: str) -> str:
    folder = files("sidecar.syntax") / "queries"
    return "\n".join((folder / f"{name}.scm").read_text(encoding="utf-8") for name in names)


@cache
def _roles_among(captures: tuple[str, ...]) -> list[str]:
    return [capture for capture in captures if capture not in _PARTS and not capture.startswith("_")]


def find_matches(source: Source, query: str, rules: SymbolRules) -> Matches:
    results, is_complete = source.query_matches(query)
    found = Matches(is_complete=is_complete)
    form_patterns: dict[int, int] = {}
    for pattern, parts in rules.expand(source, results):
        for role in _roles_among(tuple(parts)):
            node = parts[role][0]
            if role == "use":
                found.names.append(node)
                found.forms.setdefault(node.id, (role, parts))
            elif role.startswith(_DECLARING):
                _declare(found.declarations, Declaration(role, node, {"name": [node]} | parts, pattern))
            else:
                found.by_role[role].append((node, parts))
                is_form = role in FORMS or role.startswith(OWN_FORM)
                if is_form and pattern >= (earlier := form_patterns.get(node.id, -1)):
                    form_patterns[node.id] = pattern
                    found.forms[node.id] = (
                        role,
                        _joined(found.forms[node.id][1], parts) if pattern == earlier else parts,
                    )
    return found


def _declare(declarations: dict[int, Declaration], new: Declaration) -> None:
    known = declarations.setdefault(new.name.start_byte, new)
    if known is not new:
        _joined(known.parts, new.parts)
        if new.pattern > known.pattern:
            known.role, known.node, known.pattern = new.role, new.node, new.pattern


def _joined(parts: Parts, more: Parts) -> Parts:
    for capture, nodes in more.items():
        known = parts.get(capture, [])
        parts[capture] = known + [node for node in nodes if node not in known[-8:]]
    return parts
