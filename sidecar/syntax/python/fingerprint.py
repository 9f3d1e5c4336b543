"""Python's pieces, from a syntax tree normalised so that no formatter changes it. Comments are not part of it."""

import ast
import re
from collections.abc import Iterator, Sequence

from tree_sitter import Node

from sidecar.syntax.layout import Layout, Part, contents, framed, named_only, unwrapped
from sidecar.syntax.parser import Source
from sidecar.syntax.python.errors import parse
from sidecar.syntax.units import IMPORTS, MAX_NESTING, Piece, digest, qualified

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_DEFINITIONS = (*_FUNCTIONS, ast.ClassDef)
_IGNORED_FIELDS = frozenset({"ctx", "kind", "type_comment", "simple"})
_LONE_RETURN = re.compile(r"\r(?!\n)")


def ast_pieces(text: str) -> list[Piece] | None:
    # `ast` would count a lone carriage return as a line, and its line numbers would not be ours.
    tree = None if _LONE_RETURN.search(text) else parse(text)
    return list(_pieces(tree.body, "", 0)) if isinstance(tree, ast.Module) else None


def _pieces(body: Sequence[ast.stmt], owner: str, depth: int) -> Iterator[Piece]:
    for node in body:
        name = qualified(owner, _name(node, owner))
        start = min([node.lineno, *(decorator.lineno for decorator in getattr(node, "decorator_list", ()))])
        end = node.end_lineno or node.lineno
        blocks = _blocks(node) if depth < MAX_NESTING else {}
        if not blocks:
            yield Piece(name, start, end, digest(_tokens(node)))
            continue

        yield Piece(name, start, node.lineno, digest(_tokens(node, skipped=tuple(blocks))))
        for block in blocks.values():
            yield from _pieces(block, name if isinstance(node, ast.ClassDef) else owner, depth + 1)
            yield _BLOCK_END


_BLOCK_END = Piece("", 0, 0, "end")


def _blocks(node: ast.stmt) -> dict[str, list[ast.stmt]]:
    """The blocks of a class, or of a condition that holds definitions."""
    if isinstance(node, ast.ClassDef):
        return {"body": node.body}
    if isinstance(node, ast.If) and any(isinstance(inner, _DEFINITIONS) for inner in node.body + node.orelse):
        return {"body": node.body, "orelse": node.orelse}
    return {}


def _name(node: ast.stmt, owner: str) -> str:
    if isinstance(node, _DEFINITIONS):
        return node.name
    if owner:
        return ""
    match node:
        case ast.Import() | ast.ImportFrom():
            return IMPORTS
        case ast.If(body=body) | ast.Try(body=body) if all(isinstance(s, ast.Import | ast.ImportFrom) for s in body):
            return IMPORTS
        case ast.Assign(targets=[target, *_]) | ast.AnnAssign(target=target) | ast.AugAssign(target=target):
            return _leading_name(target)
        case ast.Expr(value=ast.Constant(value=str())):
            return "(docstring)"
        case ast.Expr(value=head) | ast.If(test=head) | ast.For(iter=head) | ast.While(test=head):
            return f"({type(node).__name__.lower()} {_leading_name(head)})".replace("(expr ", "(call ")
    return ""


def _leading_name(expression: ast.expr) -> str:
    return next((node.id for node in ast.walk(expression) if isinstance(node, ast.Name)), "")


def _tokens(root: ast.AST, skipped: tuple[str, ...] = ()) -> list[str]:
    """The tree in prefix order. Empty fields are left out, since each Python version adds some."""
    tokens: list[str] = []
    stack: list[object] = [root]
    while stack:
        item = stack.pop()
        if type(item) is ast.Name:
            tokens.append(f"${item.id}")
        elif type(item) is ast.Constant:
            tokens.append(f"={item.value:#x}" if type(item.value) is int else f"={item.value!a}")
        elif isinstance(item, ast.AST):
            fields = [(name, value) for name, value in _fields(item) if item is not root or name not in skipped]
            tokens.append(" ".join([type(item).__name__, *(name for name, _ in fields)]))
            stack += [value for _, value in reversed(fields)]
        elif isinstance(item, list):
            tokens.append(f"[{len(item)}")
            stack += reversed(item)
        else:
            tokens.append(ascii(item))
    return tokens


def _fields(node: ast.AST) -> list[tuple[str, object]]:
    if type(node) is ast.Expr and isinstance(node.value, ast.Constant) and isinstance(node.value.value, str):
        return [("doc", " ".join(node.value.value.split()))]
    if type(node) is ast.Delete:
        return [("targets", _deleted(node.targets))]
    if type(node) is ast.JoinedStr:
        return [("values", [part for part in node.values if not isinstance(part, ast.Constant) or part.value])]
    return [
        (name, value)
        for name in node._fields
        if name not in _IGNORED_FIELDS and (value := getattr(node, name, None)) is not None and value != []
    ]


def _deleted(targets: list[ast.expr]) -> list[ast.expr]:
    """Formatters put parentheses around the targets of a long `del`, which makes them a tuple."""
    return [inner for target in targets for inner in (target.elts if isinstance(target, ast.Tuple) else [target])]


def _part(source: Source, node: Node) -> Part:
    """Names units as `_name` does, for the files that `ast` cannot parse."""
    node = node.child_by_field_name("definition") or node
    if node.type == "class_definition":
        return Part(source.field(node, "name"), node.child_by_field_name("body"))
    if node.type == "function_definition":
        return Part(source.field(node, "name"))
    if "import" in node.type:
        return Part(IMPORTS)
    if node.start_point[1] == 0 and node.type == "expression_statement":
        return Part(source.field(node.children[0], "left"))
    return Part()


def _string(source: Source, node: Node) -> list[Node | str]:
    prefix = source.text(node.children[0]).rstrip("'\"").lower().replace("u", "")
    parts = [part if part.type == "interpolation" else source.text(part) for part in node.children[1:-1]]
    return framed(node, [prefix, *parts])


def _statement(source: Source, node: Node) -> list[Node | str] | None:
    if node.child_count == 1 and node.children[0].type == "string" and source.text(node)[0] in "'\"":
        return framed(node, source.text(node).strip("'\"").split())
    return None


def _subscript(source: Source, node: Node) -> list[Node | str]:
    """Keeps the comma of `x[a,]`, which makes a tuple."""
    single = len(node.children_by_field_name("subscript")) == 1
    return framed(node, node.children if single else contents(source, node))


LAYOUT = Layout(
    part=_part,
    rewrites={
        "string": _string,
        "expression_statement": _statement,
        "subscript": _subscript,
        "parenthesized_expression": unwrapped,
        "import_from_statement": named_only,
    },
    optional=frozenset({"line_continuation"}),
    comments_count=False,
)
