"""How an editor is declared: the pieces that Sidecar adds, and the files that they go into."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from sidecar.client.location import Location
from sidecar.errors import InvalidRequest
from sidecar.system.programs import find_program

SERVER_NAME = "sidecar"

Program = Sequence[str]


class Unusable(InvalidRequest):
    """A file that must be left alone. The message goes on from the file's name: `is not valid JSON …`."""


class Piece(Protocol):
    """One thing of Sidecar's in a file's text. Both methods keep all else, can be repeated, and raise `Unusable`."""

    def add(self, text: str, program: Program) -> str: ...

    def remove(self, text: str, original: str) -> str:
        """`original` is the text before `add`, if known: what stood there stays, even when it ends up empty."""


@dataclass(frozen=True)
class Place:
    """The editor reads the first of `names` that is a file. If none is, `default` is made, or else the first.

    A `script` must be executable. With `aside`, the file that is in the way moves to that name, and later back.
    """

    piece: Piece
    names: tuple[str, ...]
    default: str | None = None
    script: bool = False
    aside: str | None = None

    def chosen(self, root: Path) -> Path:
        existing = (name for name in self.names if os.path.lexists(root / name) and not os.path.isdir(root / name))
        return root / next(existing, self.default or self.names[0])


@dataclass(frozen=True)
class Editor:
    """The first of `places` tells whether it is connected. `steps` are what the user has left to do.

    It is found by one of its `commands` on PATH, or by one of its `folders` in the repository or the home folder.
    """

    name: str
    title: str
    places: Callable[[Location], Sequence[Place]]
    commands: tuple[str, ...]
    folders: tuple[str, ...] = ()
    steps: tuple[str, ...] = ()

    def is_found(self, root: Path) -> bool:
        folders = (base / name for base in (root, Path.home()) for name in self.folders)
        return any(map(find_program, self.commands)) or any(map(os.path.exists, folders))
