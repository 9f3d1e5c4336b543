"""What a sync leaves in git, so that its audit records and proposals can be written again after a crash."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import astuple, dataclass
from enum import IntEnum
from pathlib import Path

from sidecar.api.actors import Actor, Kind
from sidecar.files import replace_file
from sidecar.git.notes.log import Logged
from sidecar.notes.paths import is_note

# No principal can have this name.
SYNC = Actor("(sync)", Kind.LOCAL, "remote")

# On a commit that was pushed in the place of another, which it names; and on the local merge of such a copy.
COPY_TRAILER = "Copy"
SENT_TRAILER = "Sent"

_ARRIVAL_NAME = "sidecar.arrival"
_CLASH = "Conflict"


class Appended(IntEnum):
    """What the two sides' commits tell of a note, which its versions do not."""

    NO = 0
    ON_ONE_SIDE = 1
    ON_BOTH_SIDES = 2


@dataclass(frozen=True)
class Clash:
    """A true conflict, with each side's blob. `base` is None if both made the note, and a side if it deleted it."""

    path: str
    base: str | None
    remote: str | None
    local: str | None
    appended: int = Appended.NO

    @property
    def is_deletion(self) -> bool:
        return self.remote is None or self.local is None


def trailers_for(clashes: Sequence[Clash]) -> dict[str, str]:
    return {f"{_CLASH}{number}": json.dumps(astuple(clash)) for number, clash in enumerate(clashes, 1)}


def clashes_in(commit: Logged) -> Iterator[Clash]:
    """Anyone who can push can write a trailer, so one that makes no sense is passed over."""
    for name, value in commit.trailers.items():
        with suppress(ValueError, TypeError, AttributeError, RecursionError):
            if name.startswith(_CLASH) and is_note((clash := Clash(*json.loads(value))).path):
                yield clash


@dataclass(frozen=True)
class Arrival:
    """The latest take-in: the commits that `tip` has and `before` lacks came from the remote."""

    tip: str
    before: str | None

    @classmethod
    def latest(cls, git_dir: Path) -> "Arrival | None":
        with suppress(OSError, ValueError, TypeError):
            return cls(*json.loads((git_dir / _ARRIVAL_NAME).read_bytes()))
        return None

    def announce(self, git_dir: Path) -> None:
        replace_file(git_dir / _ARRIVAL_NAME, json.dumps(astuple(self)).encode())
