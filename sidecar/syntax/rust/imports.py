"""The paths that a Rust file names, in `use` declarations and in its code, each as seen from the file's own module."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence

from tree_sitter import Node

from sidecar.syntax.facts import Import
from sidecar.syntax.parser import Source, code_children

Path = tuple[str, ...]

# The kind of a path that stands in code and not in a `use`.
IN_CODE = "code"

_DECLARATION = re.compile(rb"use\b|extern(?=\s+crate\b)")
_PATH = re.compile(rb"(?<![\w:$])([a-z_]\w*+)(?:::[a-z_]\w*+)*(?:::\w+)")
_STANDARD = re.compile(r"std|core|alloc|clippy|rustfmt|str|char|bool|[iuf]\d+|[iu]size")


def use_leaves(source: Source, declaration: Node) -> Iterator[tuple[Path, str]]:
    """Each path in a `use` tree, with the name that it binds."""
    stack: list[tuple[Path, Node | None]] = [((), declaration.child_by_field_name("argument"))]
    while stack:
        prefix, node = stack.pop()
        if node is None:
            continue
        if node.type == "use_list":
            stack += [(prefix, inner) for inner in reversed(code_children(node))]
        elif node.type == "scoped_use_list":
            stack.append((prefix + _segments(source.field(node, "path")), node.child_by_field_name("list")))
        else:
            is_renamed = node.type == "use_as_clause"
            path = prefix + _segments(source.field(node, "path") if is_renamed else source.text(node))
            if len(path) > 1 and path[-1] == "self":
                path = path[:-1]
            if path:
                yield path, source.field(node, "alias") or path[-1]


def read_imports(source: Source, inline_modules: Sequence[tuple[Path, Node]]) -> Iterator[Import]:
    """`inline_modules` lists each `mod name { … }` before those inside it."""
    declarations: list[Node] = []
    bound: dict[str, Path] = {}
    for node in source.nodes_at(_DECLARATION):
        if node.type == "extern_crate_declaration":
            yield Import(source.field(node, "name"))
        elif node.type == "use_declaration":
            declarations.append(node)
            for path, name in use_leaves(source, node):
                bound[name] = _from_file(path, node, inline_modules)
                yield _import(bound[name], "")

    ends = [node.end_byte for node in declarations]
    for match in source.matches(_PATH):
        following = bisect_left(ends, match.end())
        if following < len(ends) and declarations[following].start_byte <= match.start():
            continue
        head = source.root.descendant_for_byte_range(*match.span(1))
        if head is not None and head.type in ("identifier", "crate", "self", "super"):
            path = _segments(match[0].decode())
            path = bound[path[0]] + path[1:] if path[0] in bound else _from_file(path, head, inline_modules)
            if not _STANDARD.fullmatch(path[0]):
                yield _import(path, IN_CODE)


def _segments(text: str) -> Path:
    return tuple(part.removeprefix("r#") for part in "".join(text.split()).split("::") if part)


def _from_file(path: Path, node: Node, inline_modules: Sequence[tuple[Path, Node]]) -> Path:
    """Inside an inline module, `self` and `super` count from that module."""
    if path[0] not in ("self", "super"):
        return path
    around = (name for name, body in reversed(inline_modules) if body.start_byte <= node.start_byte < body.end_byte)
    scope = next(around, ())
    if path[0] == "self":
        path = path[1:]
    while scope and path[:1] == ("super",):
        scope, path = scope[:-1], path[1:]
    return path if path[:1] == ("super",) else ("self", *scope, *path)


def _import(path: Path, kind: str) -> Import:
    return Import("::".join(path[:-1]), path[-1:], kind) if len(path) > 1 else Import(path[0], (), kind)
