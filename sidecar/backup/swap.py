"""Puts restored files in place of the live ones, by renames alone, so that it needs no free space and deletes nothing.

The plan is on the disk before the first rename. A failure undoes the renames; after a kill, whoever next opens the
state finishes them first. So the state and the notes are all old or all new. Only the daemon lock's holder calls this.
"""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import astuple, dataclass
from pathlib import Path

from sidecar.client.location import Location
from sidecar.config.load import Loaded
from sidecar.errors import SidecarError
from sidecar.files import replace_file
from sidecar.notes.storage.move_folder import is_move_due, move_notes
from sidecar.system.files import flush_all, flush_folder
from sidecar.system.in_use import move

# SQLite would apply the old database's journal to the new one.
_COMPANIONS = ("-wal", "-shm", "-journal")


@dataclass(frozen=True)
class Swap:
    """`live` goes to `kept`, and `staged` to `live`. All three are on one file system."""

    staged: Path
    live: Path
    kept: Path


def is_interrupted(location: Location) -> bool:
    return _plan_file(location).exists()


def swap_in(location: Location, swaps: Sequence[Swap]) -> None:
    plan = _plan_file(location)
    replace_file(plan, json.dumps([astuple(swap) for swap in swaps], default=str).encode(), mode=0o600)
    flush_all(plan, *(swap.staged for swap in swaps))
    done: list[tuple[Path, Path]] = []
    try:
        _carry_out(swaps, done)
    except BaseException:
        for source, target in reversed(done):
            move(target, source, replace=False)
        plan.unlink()
        raise
    _close(plan)


def finish_interrupted(location: Location) -> bool:
    """Whether there was a restore to finish."""
    plan = _plan_file(location)
    if not plan.exists():
        return False
    try:
        # A power cut may leave a plan that is not whole, but only before the first rename.
        with suppress(ValueError):
            _carry_out([Swap(*map(Path, paths)) for paths in json.loads(plan.read_bytes())], [])
        _close(plan)
    except OSError as error:
        raise SidecarError(
            f"A restore was interrupted and cannot be finished ({error}); "
            "mend that, then run `sidecar down` and `sidecar up`."
        ) from None
    return True


def put_notes_in_place(location: Location, loaded: Loaded) -> None:
    """The caller holds the daemon's lock. The plan of an interrupted restore names the former place, so it is first."""
    if is_move_due(location, loaded):
        finish_interrupted(location)
    if not is_interrupted(location):
        move_notes(location, loaded)


def _plan_file(location: Location) -> Path:
    return location.state / "restoring.json"


def _carry_out(swaps: Sequence[Swap], done: list[tuple[Path, Path]]) -> None:
    def step(source: Path, target: Path) -> None:
        target.parent.mkdir(parents=True, exist_ok=True)
        move(source, target, replace=False)
        done.append((source, target))

    for swap in (swap for swap in swaps if swap.staged.exists()):
        for suffix in (*(_COMPANIONS if swap.staged.is_file() else ()), ""):
            if os.path.lexists(live := Path(f"{swap.live}{suffix}")):
                step(live, unused(Path(f"{swap.kept}{suffix}")))
        step(swap.staged, swap.live)


def unused(path: Path) -> Path:
    """`path`, with a number if it is taken."""
    number = 1
    free = path
    while os.path.lexists(free):
        number += 1
        free = path.with_name(f"{path.name}-{number}")
    return free


def _close(plan: Path) -> None:
    flush_all()
    plan.unlink()
    flush_folder(plan.parent)
