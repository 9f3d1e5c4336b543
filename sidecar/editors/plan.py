"""Works out what connecting or disconnecting an editor would change. Only `apply` writes.

A link is followed within the repository and never out of it. A file that is as `connect` left it gets its old bytes
back; any other loses just Sidecar's pieces. A piece stays for as long as another connected editor reads it.
"""

import json
import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from sidecar.client.location import Location
from sidecar.editors.editor import Editor, Place, Program, Unusable
from sidecar.editors.program import PORTABLE, is_portable
from sidecar.editors.receipts import Receipt, Receipts, digest
from sidecar.editors.registry import EDITORS
from sidecar.editors.user_file import FileChange, UserFile, read_saved
from sidecar.errors import SidecarError
from sidecar.git.checkout import GitFailed, run_git
from sidecar.system.shells import for_shell


@dataclass(frozen=True)
class Plan:
    """`refusals` say why files are left alone; `notes` are for the user's information."""

    changes: list[FileChange] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class Planner:
    def __init__(self, location: Location) -> None:
        self._location = location
        self._root = location.worktree
        self._receipts = Receipts(location)

    def connect(self, editor: Editor, program: Program) -> Plan:
        spots = [(place.chosen(self._root), place) for place in editor.places(self._location)]
        plan = self._plan(spots, lambda path, places: self._adding(path, places, program))
        local = [
            self.name_of(change.path)
            for change in plan.changes
            if _names_program(change, program) and self._may_be_committed(change)
        ]
        if local and tuple(program) != PORTABLE:
            plan.notes.append(
                f"This machine's path to Sidecar now stands in {' and '.join(local)}. "
                f"Before you commit that, run `sidecar connect {editor.name} --portable`."
            )
        return plan

    def disconnect(self, editor: Editor) -> Plan:
        spots = [(self._root / name, place) for place in editor.places(self._location) for name in place.names]
        readers = self._other_readers(editor)
        # A file that was never Sidecar's business is no reason to fail.
        spots = [(path, place) for path, place in spots if _mentions_sidecar(path)]
        plan = self._plan([spot for spot in spots if _real(*spot) not in readers], self._removing)
        for path in sorted({_real(*spot) for spot in spots} & readers.keys()):
            plan.notes.append(f"Sidecar's part of {self.name_of(path)} stays, since {readers[path]} reads it too.")
        for change in plan.changes:
            if change.after is not None and any(_holds(change.after, place) for _, place in spots):
                name = self.name_of(change.path)
                plan.notes.append(f"{name} named Sidecar before `connect`, too; run this again to take that out.")
        return plan

    def apply(self, plan: Plan) -> None:
        for change in plan.changes:
            change.apply(self._receipts)

    def is_connected(self, editor: Editor) -> bool:
        with suppress(SidecarError):
            place = editor.places(self._location)[0]
            return _holds(read_saved(place.chosen(self._root)), place)
        return False

    def name_of(self, path: Path) -> str:
        return path.relative_to(self._root).as_posix() if path.is_relative_to(self._root) else str(path)

    def _plan(self, spots: Iterable[tuple[Path, Place]], change_of: Callable[[Path, list[Place]], FileChange]) -> Plan:
        by_file: dict[Path, list[Place]] = {}
        for path, place in spots:
            by_file.setdefault(_real(path, place), []).append(place)
        plan = Plan()
        for path, places in by_file.items():
            try:
                self._check_way(path, is_git_hook=places[0].script)
                change = change_of(path, places)
                if change.action != "unchanged" and change.before is not None and not os.access(path, os.W_OK):
                    raise Unusable("is read-only; allow writing")
                plan.changes.append(change)
            except Unusable as error:
                plan.refusals.append(f"{self.name_of(path)} {error}, then run this again.")
        return plan

    def _check_way(self, path: Path, *, is_git_hook: bool) -> None:
        common_dir = self._location.common_dir
        is_gits = common_dir is not None and path.is_relative_to(common_dir)
        if not (is_git_hook if is_gits else path.is_relative_to(self._root)):
            raise Unusable("lies outside this repository's files, where a link or a setting points; change that")
        if path.is_symlink() and not is_git_hook:
            raise Unusable("is one of some links that go round in a circle; remove it")
        nearest = next(filter(os.path.lexists, path.parents))
        if not nearest.is_dir():
            raise Unusable(f"cannot be made, since {self.name_of(nearest)} is not a folder; move that away")

    def _adding(self, path: Path, places: Sequence[Place], program: Program) -> FileChange:
        aside = _aside(path, places[0])
        moves = aside is not None and not os.path.lexists(aside)
        before = None if moves else read_saved(path)
        saved = UserFile.of(before)
        if is_portable(saved.text) and self._is_tracked(path):
            # The team shares this file, and one member's path would break it for the others.
            program = PORTABLE
        text = saved.text
        for place in places:
            text = place.piece.add(text, program)
        after = before if text == saved.text else saved.with_text(text)
        original = before if self._receipts.of(path) is None else self._without(path, before, places)
        receipt = Receipt(original, digest(after))
        return FileChange(path, before, after, receipt, places[0].script, aside if moves else None)

    def _removing(self, path: Path, places: Sequence[Place]) -> FileChange:
        before = read_saved(path)
        return FileChange(path, before, self._without(path, before, places), aside=_aside(path, places[0]))

    def _without(self, path: Path, data: bytes | None, places: Sequence[Place]) -> bytes | None:
        """What the file would be, had it never been connected."""
        receipt = self._receipts.of(path)
        if data is None:
            return None
        if receipt is not None and receipt.written == digest(data):
            return receipt.original
        original = receipt.original if receipt else None
        saved = UserFile.of(data)
        text = saved.text
        for place in places:
            text = place.piece.remove(text, UserFile.of(original).text)
        if text == saved.text:
            return data
        return None if original is None and text.strip() in ("", "{}") else saved.with_text(text)

    def _other_readers(self, editor: Editor) -> dict[Path, str]:
        """An editor that has nothing but what a link shares with this one only seems connected."""
        own = self._files_of(editor)
        others = {other: self._files_of(other) for other in EDITORS if other is not editor and self.is_connected(other)}
        return {
            path: other.title
            for other, files in others.items()
            if any(path not in own and _mentions_sidecar(path) for path in files)
            for path in files
        }

    def _files_of(self, editor: Editor) -> list[Path]:
        return [_real(place.chosen(self._root), place) for place in editor.places(self._location)]

    def _is_tracked(self, path: Path) -> bool:
        with suppress(GitFailed):
            return bool(run_git(self._root, "ls-files", "--", str(path)))
        return False

    def _may_be_committed(self, change: FileChange) -> bool:
        common_dir = self._location.common_dir
        if common_dir is None or change.path.is_relative_to(common_dir):
            return False
        with suppress(GitFailed):
            return not run_git(self._root, "check-ignore", "--", str(change.path), succeeds=(0, 1))
        return True


def _real(path: Path, place: Place) -> Path:
    """The file behind any links. One that moves aside moves as the link that it is."""
    if place.aside:
        return Path(os.path.realpath(path.parent), path.name)
    return Path(os.path.realpath(path))


def _aside(path: Path, place: Place) -> Path | None:
    return path.with_name(place.aside) if place.aside else None


def _holds(data: bytes | None, place: Place) -> bool:
    with suppress(Unusable):
        text = UserFile.of(data).text
        return place.piece.remove(text, "") != text
    return False


def _mentions_sidecar(path: Path) -> bool:
    with suppress(Unusable):
        return "sidecar" in UserFile.of(read_saved(path)).text
    return False


def _names_program(change: FileChange, program: Program) -> bool:
    spellings = (program[0], json.dumps(for_shell(program[:1]))[1:-1])
    return any(line.startswith("+") and each in line for line in change.diff() for each in spellings)
