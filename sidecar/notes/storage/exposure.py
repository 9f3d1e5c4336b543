"""Finds notes that lie in a worktree: those that a packager would take, and those that Sidecar does not see."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from sidecar.client.location import BRAIN_FOLDER, Location, linked_worktrees
from sidecar.config.load import Loaded
from sidecar.config.settings import Placement
from sidecar.errors import SidecarError
from sidecar.notes.storage.folder import (
    FORMER_DEFAULT,
    NotesFolder,
    due_move,
    files_in,
    folder_of,
    in_transit,
    is_tracked,
    is_users_choice,
)
from sidecar.packagers import Folder, Package, image_advice

_SOME_BRAINS = ("app.py.brain", "src/app.py.brain")


@dataclass(frozen=True)
class NotesPlacement:
    """Where the notes are, the packagers that would take them, and what else is amiss with their place."""

    folder: Path | None
    leaks: list[str]
    warnings: list[str]


def placement(location: Location, loaded: Loaded, *, with_leaks: bool = True) -> NotesPlacement:
    """A folder that the settings cannot have is reported by whoever opens the notes."""
    try:
        folder = folder_of(location, loaded)
        warnings = list(_strays(folder))
        if (
            move := due_move(location, loaded.settings.knowledge.folder, is_trusted=is_users_choice(loaded))
        ) is not None:
            warnings.append(
                f"The notes have yet to move from {move.source} to {move.target}; "
                "run `sidecar up`, and if they stay, `sidecar logs` says why."
            )
    except (SidecarError, OSError):
        return NotesPlacement(None, [], [])
    leaks = _leaks(folder, loaded.settings.brains.placement) if with_leaks else ()
    return NotesPlacement(folder.path, list(leaks), warnings)


def _leaks(folder: NotesFolder, brains: Placement) -> Iterator[str]:
    """A sentence for each packager that would take the notes, with its fix."""
    main, state = folder.location.main, folder.location.state
    # Of all packagers, only those that build images read `.git`.
    private = {main: [Folder.of_state(state.relative_to(main).as_posix())]} if state.is_relative_to(main) else {}
    for root in (each for each in folder.path.parents if folder.is_in_worktree and each.is_relative_to(main)):
        notes = Folder.of_notes(folder.path.relative_to(root).as_posix())
        private.setdefault(root, []).append(notes)
        for packager, line, file in Package(root).packagers_taking(notes):
            fix = f"in {root / file} add {line}" if line else f"in {root}, move the notes out of the package"
            yield f"{packager} would take the notes in {folder.path}, private ones too; {fix}"
    for root, folders in private.items():
        yield from _in_images(root, folders, brains if root == main else Placement.NONE)


def _in_images(root: Path, private: list[Folder], placement: Placement) -> Iterator[str]:
    """The brains get their line here too, so that one edit is enough."""
    is_mirror = placement is Placement.MIRROR
    files = [f"{BRAIN_FOLDER}/files/{each}" if is_mirror else each for each in _SOME_BRAINS]
    brains = Folder.of_brains([] if placement is Placement.NONE else files, is_mirror=is_mirror)
    for file, copied in Package(root).copied_into_images([*private, brains]).items():
        if places := " and ".join(each.path for each in copied if each in private):
            packager, line, _ = image_advice(file, copied)
            others = ", and the brains" if brains in copied else ""
            yield f"{packager} would copy the notes and tasks in {places}{others}; in {root / file} add {line}"


def _strays(folder: NotesFolder) -> Iterator[str]:
    """A sentence for each place where a person or an agent has saved a file that looks like a note and is none."""
    location = folder.location
    places = {FORMER_DEFAULT, in_transit(FORMER_DEFAULT)}
    if folder.is_in_worktree:
        places.add(folder.path.relative_to(location.main))
    for root in {location.main, *(linked_worktrees(location.common_dir) if location.common_dir else ())}:
        for place in sorted(places):
            is_in_use = Path(os.path.realpath(root / place)).is_relative_to(folder.path)
            file = None if is_in_use else next(files_in(root / place), None)
            if file is None or file.is_relative_to(folder.path):
                continue
            if os.path.lexists(root / place / ".git"):
                yield f"The notes in {root / place} are not in use; move what you need to {folder.path}."
            elif not (location.common_dir and is_tracked(root, place)):
                yield f"{file} is not among the notes, which are in {folder.path}; move it there, or delete it."
