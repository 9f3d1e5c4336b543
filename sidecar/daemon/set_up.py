"""Sets a repository up for all that the daemon does there. It needs no daemon and no heavy import."""

import os

from sidecar.backup.swap import put_notes_in_place
from sidecar.brains.set_up import SetUp, set_up
from sidecar.client.location import Location
from sidecar.config.load import Loaded, load_settings
from sidecar.notes.storage.folder import make_folder
from sidecar.notes.storage.move_folder import is_move_due
from sidecar.system.daemon_lock import LifetimeLock


def prepare(location: Location, *, again: bool = False) -> SetUp:
    """The Ollama URL and model of this shell are remembered, since an editor may be the first to start the daemon."""
    location.make_state_folder()
    loaded = load_settings(location, os.environ, remember=True)
    move_notes_if_due(location, loaded)
    made = set_up(location, loaded.settings, again=again)
    make_folder(location, loaded)
    return made


def move_notes_if_due(location: Location, loaded: Loaded) -> None:
    """For whoever does not hold the daemon's lock. While a daemon runs, the notes stay where it uses them."""
    if not is_move_due(location, loaded):
        return
    location.make_state_folder()
    lock = LifetimeLock(location)
    if lock.acquire():
        try:
            put_notes_in_place(location, loaded)
        finally:
            lock.release()
