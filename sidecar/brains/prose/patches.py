"""Decides whether an edit is small enough to patch the earlier prose, and picks the code that the model must see."""

from dataclasses import dataclass

from sidecar.brains.index.cache import Edition, unit_digests
from sidecar.syntax.facts import Shape

# Each patch can add a small error that no later patch sees, so the model rereads the file when either is passed.
_MOST_PATCHED_SHARE = 0.5
_MOST_PATCHES = 12
_MOST_REMOVED_NAMES = 30


@dataclass(frozen=True)
class Patch:
    """`size` is how many bytes of the file the edit is taken to have touched, removals included."""

    code: str
    removed: tuple[str, ...]
    size: int


def plan_patch(text: str, shape: Shape, earlier: Edition) -> Patch | None:
    """What changed since `earlier`, or None if the prose should be written afresh."""
    digests = unit_digests(shape)
    changed = [unit for unit in shape.units if digests[unit.name] != earlier.units.get(unit.name)]
    removed = tuple(name for name in earlier.units if name not in digests)
    lines = text.split("\n")
    excerpts = [
        f"[{unit.name}]\n" + "\n".join(line for start, end in unit.spans for line in lines[start - 1 : end]).strip("\n")
        for unit in changed
    ]
    code = "\n\n".join(excerpts)
    size = len(code) + len(removed) * len(text) // max(1, len(digests))
    has_drifted = earlier.patched_bytes + size > _MOST_PATCHED_SHARE * len(text) or earlier.patches >= _MOST_PATCHES
    # With no unit changed the order has, and only the whole file shows that.
    if has_drifted or len(removed) > _MOST_REMOVED_NAMES or not (changed or removed):
        return None
    return Patch(code, removed, size)
