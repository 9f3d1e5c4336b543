"""The parts of `impact`'s answer."""

from dataclasses import dataclass
from enum import StrEnum

from sidecar.api.codec import omitted

# Ends a `diff` that has only the first lines.
MORE_LINES = "…"


class ChangeKind(StrEnum):
    """`UNCHANGED` is for a symbol that was only asked about. `MOVED` stands only in a collision."""

    SIGNATURE = "signature"
    REMOVED = "removed"
    CHANGED = "changed"
    ADDED = "added"
    MOVED = "moved"
    UNCHANGED = "unchanged"


class CollisionKind(StrEnum):
    """Both have changed the symbol; the other has, and this work uses it; or this work has, and the other uses it.

    `CHANGED_THERE` is for a symbol that is only asked about here.
    """

    SAME_SYMBOL = "same_symbol"
    USED_HERE = "used_here"
    USED_THERE = "used_there"
    CHANGED_THERE = "changed_there"


@dataclass(frozen=True, slots=True)
class ChangedSymbol:
    """`edited` has the ranges of its lines that differ. `diff` has those lines, old and new, or the first of them.

    `differences` are the parameters and other parts of its signature that went or came, as in `-last=0`.
    """

    symbol: str
    change: ChangeKind
    line: int | None = omitted(default=None)
    end_line: int | None = omitted(default=None)
    old_signature: str = omitted(default="")
    new_signature: str = omitted(default="")
    differences: list[str] | None = omitted(default=None)
    edited: list[str] | None = omitted(default=None)
    diff: list[str] | None = omitted(default=None)


@dataclass(frozen=True, slots=True)
class ChangedFile:
    path: str
    change: str


@dataclass(frozen=True, slots=True)
class User:
    """A use of the symbol `of`, in the definition `symbol`. One `left_behind` no longer fits, and has `text`.

    `common_name` marks such a use that is only possible, where others have the name or very many use it.
    """

    of: str
    path: str
    line: int
    symbol: str
    kind: str
    certain: bool
    left_behind: bool = omitted(default=False)
    text: str = omitted(default="")
    common_name: bool = omitted(default=False)


@dataclass(frozen=True, slots=True)
class TestToRun:
    """`cases` are the tests in the file that reach or resemble the change."""

    path: str
    why: str
    cases: list[str] | None = omitted(default=None)


@dataclass(frozen=True, slots=True)
class CitingNote:
    path: str
    title: str
    cites: list[str]
    outdated: bool


@dataclass(frozen=True, slots=True)
class ClaimOnFile:
    key: str
    holder: str
    note: str
    is_own: bool


@dataclass(frozen=True, slots=True)
class Collision:
    """`worktree` names the other's folder. `signature` is the new one, and `use` a place that needs the old."""

    symbol: str
    kind: CollisionKind
    change: ChangeKind
    branch: str
    worktree: str
    signature: str = omitted(default="")
    use: str = omitted(default="")
    still_fits: bool = omitted(default=False)


@dataclass(frozen=True)
class Impact:
    """`incomplete` has a sentence for each thing that was not looked at."""

    subject: str
    changed: list[ChangedSymbol]
    files: list[ChangedFile]
    users: list[User]
    tests: list[TestToRun]
    notes: list[CitingNote]
    claims: list[ClaimOnFile]
    collisions: list[Collision]
    incomplete: list[str]
