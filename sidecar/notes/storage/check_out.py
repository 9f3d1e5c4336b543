"""Checks out a knowledge folder that has been removed or emptied, and overwrites no file that is there."""

import logging
import os
import time
from collections.abc import Mapping

from sidecar.git.notes.lock import NoteLock
from sidecar.git.notes.log import check_out_missing
from sidecar.notes.storage.folder import NotesFolder
from sidecar.system.files import flush_all

_log = logging.getLogger(__name__)

_PATIENCE_SECONDS = 2.0
# The wait for whatever removed the folder to finish.
CALM_SECONDS = 0.2
_MOST_TRIES = 25


def restore(folder: NotesFolder, lock: NoteLock, blobs: Mapping[str, str], spaces: list[str]) -> None:
    """Point the folder to its history only afterwards: until then, no missing note is taken for deleted."""
    _log.warning("Checking out the notes in %s again", folder.path)
    with lock.held(_PATIENCE_SECONDS):
        lock.stage(blobs)
        # Whatever removed the folder may still be at work, and would remove what has just been put back.
        time.sleep(CALM_SECONDS)
        for _ in range(_MOST_TRIES):
            folder.make(spaces)
            check_out_missing(lock.git_dir, folder.path)
            time.sleep(CALM_SECONDS)
            if all(os.path.lexists(folder.path / path) for path in blobs):
                break
    flush_all(folder.path)
