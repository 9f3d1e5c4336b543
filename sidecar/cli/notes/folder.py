"""`sidecar notes path` and `notes edit`, which lead to the notes' files. Neither leaves a stopped daemon running."""

import os
import shlex
import subprocess
from pathlib import Path
from typing import Annotated

import typer

from sidecar.api.access import ListSpaces
from sidecar.api.notes import CommitSave, PrepareNotesFolder
from sidecar.api.operation import Operation, R
from sidecar.cli.lifecycle import stopped
from sidecar.cli.options import AsJson, Root, ask, ask_running
from sidecar.cli.output import print_json, say
from sidecar.client.location import Location, locate
from sidecar.errors import InvalidRequest, SidecarError
from sidecar.files import stamp_of

Note = Annotated[str, typer.Argument(metavar="PATH", help="The note, such as shared/decisions.md.")]


def path(root: Root = None, as_json: AsJson = False) -> None:
    """Print the folder that holds the notes."""
    folder = _ready_folder(locate(root))
    if as_json:
        print_json({"folder": folder})
    else:
        print(folder)


def edit(note: Note, root: Root = None) -> None:
    """Open a note, new or not, in $VISUAL or $EDITOR."""
    from sidecar.config.load import load_settings
    from sidecar.notes.paths import as_spelt_on_disk, checked_path, real_path, space_of

    location, editor = locate(root), _editor()
    folder = _ready_folder(location)
    typed = Path(os.path.realpath(note))
    given = typed.relative_to(folder).as_posix() if typed.is_file() and typed.is_relative_to(folder) else note
    checked = checked_path(given, load_settings(location, os.environ).settings.limits.key_characters)
    name = real_path(folder, as_spelt_on_disk(folder, checked))
    file = folder / name
    _check_space(location, folder, space_of(name))
    file.parent.mkdir(parents=True, exist_ok=True)
    before = stamp_of(file)
    try:
        status = subprocess.run([*editor, str(file)]).returncode
    except OSError as error:
        raise SidecarError(f"The editor `{editor[0]}` cannot be run ({error.strerror}); set $EDITOR.") from None
    if file.exists() and stamp_of(file) != before:
        _report_save(location, name)
    if status:
        raise SidecarError(f"The editor `{editor[0]}` ended with status {status}.")


def _editor() -> list[str]:
    command = os.environ.get("VISUAL", "").strip() or os.environ.get("EDITOR", "").strip()
    if not command:
        raise InvalidRequest("Neither $VISUAL nor $EDITOR is set; set one, or open the folder of `sidecar notes path`.")
    try:
        return [command] if os.path.isfile(command) else shlex.split(command)
    except ValueError as error:
        raise InvalidRequest(f"The editor `{command}` is no command ({error}); mend $VISUAL or $EDITOR.") from None


def _check_space(location: Location, folder: Path, space: str) -> None:
    """A new top folder would be an open space, so a slip in a private one's name must not make it."""
    from sidecar.access.names import composed

    if (folder / space).is_dir():
        return
    if all(composed(each.key) != composed(space) for each in _ask_briefly(location, ListSpaces())):
        raise InvalidRequest(f"There is no space `{space}`; check the spelling, or add it with `sidecar space add`.")


def _report_save(location: Location, name: str) -> None:
    if ask_running(location, PrepareNotesFolder()) is None:
        say(f"Saved {name}. Sidecar is not running, and commits it when it next starts.")
    elif warning := ask(location, CommitSave(path=name)):
        raise SidecarError(warning)
    else:
        say(f"Saved and committed {name}.")


def _ready_folder(location: Location) -> Path:
    """The folder, with the notes in it and git ready. Only the daemon lays it out, so it may run for a moment."""
    from sidecar.config.load import load_settings
    from sidecar.daemon.set_up import move_notes_if_due
    from sidecar.notes.storage.folder import folder_of

    loaded = load_settings(location, os.environ)
    move_notes_if_due(location, loaded)
    if (in_use := ask_running(location, PrepareNotesFolder())) is not None:
        return in_use
    folder = folder_of(location, loaded)
    if (folder.history or folder.pointer).exists() and folder.is_laid_out():
        return folder.path
    return _ask_briefly(location, PrepareNotesFolder())


def _ask_briefly(location: Location, asked: Operation[R]) -> R:
    """A daemon that is started for this is stopped again."""
    if (answer := ask_running(location, asked)) is not None:
        return answer
    was_stopped = location.stopped_marker.exists()
    try:
        return ask(location, asked)
    finally:
        with stopped(location):
            if not was_stopped:
                location.stopped_marker.unlink(missing_ok=True)
