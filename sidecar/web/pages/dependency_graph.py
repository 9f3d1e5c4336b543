"""Lays out one thing between what it needs and what needs it: a file among its imports, a task among its like."""

from collections.abc import Sequence
from dataclasses import dataclass

_BOX_HEIGHT = 28
_PITCH = 36
_TOP = 30
_MOST_ROWS = 12
_CHARACTER_WIDTH = 7.4
_PADDING = 24


@dataclass(frozen=True)
class Node:
    """A path is cut at its beginning, and any other label at its end."""

    label: str
    address: str
    tone: str = ""
    is_path: bool = False


@dataclass(frozen=True)
class Box:
    """`edge` is the SVG path between it and the middle."""

    node: Node
    text: str
    x: int
    y: int
    width: int
    edge: str = ""
    height: int = _BOX_HEIGHT


@dataclass(frozen=True)
class DependencyGraph:
    middle: Box
    left: list[Box]
    right: list[Box]
    height: int
    width: int


def picture_of(middle: Node, left: Sequence[Node], right: Sequence[Node], width: int) -> DependencyGraph:
    """Arrows run from left to right. What does not fit is counted in a last box, which leads to `#all`."""
    left, right = _fitting(left), _fitting(right)
    rows = max(len(left), len(right), 1)
    box_width, middle_width = width * 30 // 100, width * 24 // 100
    centre = _box(middle, (width - middle_width) // 2, _y(0, 1, rows), middle_width)
    level, right_x = centre.y + _BOX_HEIGHT // 2, width - box_width - 2
    before, after = [], []
    for place, node in enumerate(left):
        y = _y(place, len(left), rows)
        before.append(_box(node, 2, y, box_width, _curve(2 + box_width, y + _BOX_HEIGHT // 2, centre.x, level)))
    for place, node in enumerate(right):
        y = _y(place, len(right), rows)
        edge = _curve(centre.x + middle_width, level, right_x, y + _BOX_HEIGHT // 2)
        after.append(_box(node, right_x, y, box_width, edge))
    return DependencyGraph(centre, before, after, _TOP + rows * _PITCH, width)


def _fitting(nodes: Sequence[Node]) -> Sequence[Node]:
    if len(nodes) <= _MOST_ROWS:
        return nodes
    return [*nodes[: _MOST_ROWS - 1], Node(f"and {len(nodes) - _MOST_ROWS + 1:,} more", "#all", "rest")]


def _y(place: int, count: int, rows: int) -> int:
    return _TOP + (rows - count) * _PITCH // 2 + place * _PITCH


def _box(node: Node, x: int, y: int, width: int, edge: str = "") -> Box:
    room, text = int((width - _PADDING) / _CHARACTER_WIDTH), node.label
    if len(text) > room:
        text = "…" + text[1 - room :] if node.is_path else text[: room - 1] + "…"
    return Box(node, text, x, y, width, edge)


def _curve(x1: int, y1: int, x2: int, y2: int) -> str:
    bend = (x1 + x2) // 2
    return f"M{x1} {y1}C{bend} {y1} {bend} {y2} {x2 - 10} {y2}h8"
