"""Collects the matches that JavaScript's query cannot give, such as those for the names in a pattern."""

from collections.abc import Sequence

from tree_sitter import Node

from sidecar.syntax.javascript.definitions import bare, literal
from sidecar.syntax.parser import Source, code_children
from sidecar.syntax.symbols.scopes import Parts

Part = Node | Sequence[Node] | None

# Above the number of any pattern, so that these matches have the last word.
_FIRST_PATTERN = 1_000
_DEFAULTED = frozenset({"assignment_pattern", "object_assignment_pattern"})


class Expansion:
    """`variables` has the text of every name that was bound to a value."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.matches: list[tuple[int, Parts]] = []
        self.variables: set[str] = set()
        # Whether the node in hand lies too deep to ask for its parents, each of which is a walk from the root.
        self.is_deep = False

    def add_keys(self, node: Node, keys: list[Node]) -> None:
        """The keys of an object or the attributes of an element, which may be members of the type that is expected."""
        if keys:
            self.add("further.keys", node, name=keys, object=None if self.is_deep else node)

    def add(self, role: str, node: Node, **parts: Part) -> None:
        captures = {name: [part] if isinstance(part, Node) else list(part) for name, part in parts.items() if part}
        captures[role] = [node]
        self.matches.append((_FIRST_PATTERN + len(self.matches), captures))

    def bind(
        self, role: str, pattern: Node, value: Node | None, place: Node | None = None, type: Node | None = None
    ) -> list[Node]:
        """Gives each name in the pattern the role, with its share of the value or the type. Returns the names."""
        names = []
        waiting = [(pattern, value, type)]
        for node, held, written in waiting:
            if node.type in _DEFAULTED:
                waiting += [(left, held, written) for left in node.children_by_field_name("left")]
            elif node.type == "rest_pattern":
                waiting += [(inner, None, written) for inner in code_children(node)[:1]]
            elif node.type in ("object_pattern", "array_pattern"):
                waiting += self._unpacked(node, held, written)
            elif node.type in ("identifier", "shorthand_property_identifier_pattern"):
                self._bind_name(role, node, held, place, written)
                names.append(node)
        return names

    def _bind_name(self, role: str, name: Node, value: Node | None, place: Node | None, type: Node | None) -> None:
        if role == "import" and value:
            self.add(role, name, alias=name, value=value)
            self.add("further.import", name, value=value)
        elif role == "assign":
            self.add(role, name, value=value or name)
            if name.type != "identifier":
                self.add("further.assigned", name)
        else:
            self.variables.add(self.source.text(name))
            self.add("local" if role == "import" else role, place or name, name=name, value=value, type=type)

    def _unpacked(
        self, pattern: Node, value: Node | None, type: Node | None
    ) -> list[tuple[Node, Node | None, Node | None]]:
        if type:
            self.add("cast", pattern, type=type)
        elif value and value != pattern:
            self.add("same", pattern, value=value)
        if pattern.type == "array_pattern":
            item = pattern.children[0]
            self.add("index", item, object=pattern)
            return [(each, item, None) for each in code_children(pattern)]

        types = self._types_in(type)
        shares: list[tuple[Node, Node | None, Node | None]] = []
        for entry in code_children(pattern):
            key = entry.child_by_field_name("key") or entry.child_by_field_name("left") or entry
            target = entry.child_by_field_name("value") or entry
            if key.type == "shorthand_property_identifier_pattern":
                self.add("further.use", key, value=key)
            elif key.type != "property_identifier":
                shares.append((target, None, None))
                continue
            self.add("member", key, object=pattern, name=key)
            shares.append((target, key, types.get(self.source.text(key))))
        return shares

    def _types_in(self, annotation: Node | None) -> dict[str, Node | None]:
        """The members of a type that is written out in place, which has no definition to look them up in."""
        written = next((each for each in code_children(annotation) if each.type == "object_type"), None)
        return {self.source.field(each, "name"): each.child_by_field_name("type") for each in code_children(written)}

    def is_module(self, value: Node | None) -> bool:
        """Whether the value is `require(…)` or `await import(…)`, or a property of one."""
        while value is not None and (value := bare(value)).type in ("member_expression", "await_expression"):
            value = next(iter(code_children(value)), None)
        if value is None or value.type != "call_expression":
            return False
        callee, first = value.children[0], next(iter(code_children(value.child_by_field_name("arguments"))), None)
        is_loader = callee.type == "import" or (callee.type == "identifier" and self.source.text(callee) == "require")
        return is_loader and bool(literal(self.source, first))
