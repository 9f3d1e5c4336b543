"""The head of a definition, on one line: all that stands before its body, without decorators and comments."""

import re

from tree_sitter import Node

from sidecar.syntax.parser import Source, is_comment

# What is shown of one. A function's is kept up to ten times that, since calls are checked against all its parameters.
LONGEST = 400
_LONGEST_VALUE = 80

_DECORATIONS = frozenset({"decorator", "annotation", "marker_annotation", "attribute_list", "attribute_item"})
# The fields that lead from a statement to the definition in it.
_WRAPPED = ("definition", "declaration", "value")
_VALUE_STARTS = dict.fromkeys(("variable", "constant", "field"), re.compile(r"""[=({"'`]|\bby\b"""))
_VALUE_STARTS |= {"property": re.compile(r"[={]|\bby\b"), "macro": re.compile(r"""(?<=\))|(?<![,(])\s|["']""")}
# Each choice starts with a fixed character, which lets the search skip all others.
_PADDING = re.compile(r" (?:(?<=[(\[] )|(?<=\S< ))(?![=>])| (?=[)\]])|, (?=[)\]])|,(?= [}>])")


def signature_of(source: Source, node: Node, body: Node | None = None) -> str:
    """The same for any layout of the head. A definition with no body gives its own text, cut short if it is long."""
    body = body or _body_of(node)
    end = body.start_byte if body else min(node.end_byte, node.start_byte + 4 * LONGEST)
    pieces = []
    position = node.start_byte
    for start, stop in _left_out(node, end):
        pieces.append(source.between(position, start))
        position = stop
    pieces.append(source.between(position, end))
    text = _PADDING.sub("", " ".join(" ".join(pieces).split())).strip().rstrip(":;{= ")
    return cut_to(text, 10 * LONGEST if body else _LONGEST_VALUE if " = " in text.partition("(")[0] else LONGEST)


def cut_to(text: str, limit: int = LONGEST) -> str:
    return text if len(text) <= limit else text[: limit - 1].rstrip() + "…"


def without_value(signature: str, name: str, kind: str) -> str:
    """A variable's, a constant's or a macro's signature up to where its value starts. Any other stays whole."""
    if kind not in _VALUE_STARTS:
        return signature
    named = re.search(rf"(?<!\w){re.escape(name)}(?!\w)", signature)
    if named is None or "=" in signature[: named.start()]:
        return name
    value = _VALUE_STARTS[kind].search(signature, named.end())
    return signature[: value.start()].rstrip(" :") if value else signature


def _body_of(node: Node) -> Node | None:
    inner: Node | None = node
    for _ in range(len(_WRAPPED) + 1):
        if inner is None:
            break
        if body := inner.child_by_field_name("body"):
            return body
        inner = next(filter(None, map(inner.child_by_field_name, _WRAPPED)), None)
    return None


def _left_out(node: Node, end: int) -> list[tuple[int, int]]:
    """The decorations and comments before `end`, in order."""
    spans = []
    stack = [(node, 0)]
    while stack:
        inner, depth = stack.pop()
        if inner.type in _DECORATIONS or is_comment(inner):
            spans.append((inner.start_byte, min(inner.end_byte, end)))
        elif depth < 2 or inner.start_point[0] != inner.end_point[0]:
            stack += [(child, depth + 1) for child in reversed(inner.named_children) if child.start_byte < end]
    return spans
