"""Builds what a backup needs while no daemon runs, so that taking one neither starts the daemon nor undoes `down`."""

import asyncio
import os
from pathlib import Path

from sidecar.access.actors import OWNER
from sidecar.access.audit import Audit
from sidecar.access.membership import state_for
from sidecar.access.service import Access
from sidecar.backup.layout import Summary
from sidecar.backup.swapping import finish_interrupted
from sidecar.backup.taking import Backups, Request
from sidecar.client.control import OnProgress
from sidecar.client.location import Location
from sidecar.config.loading import load_settings
from sidecar.daemon.preparing import put_notes_in_place
from sidecar.knowledge.service import Knowledge


def back_up_alone(location: Location, file: Path, on_progress: OnProgress, *, force: bool) -> Summary:
    """The caller holds the daemon's lock."""
    finish_interrupted(location)
    loaded = load_settings(location, os.environ)
    put_notes_in_place(location, loaded)
    state = state_for(location, loaded.settings.state)
    audit = Audit(state)
    access = Access(state, audit)

    async def take() -> Summary:
        desk = Knowledge(location, loaded, state, access, audit).desk
        try:
            return await Backups(location, state, access, audit, desk).take(Request(OWNER, file, force), on_progress)
        finally:
            await desk.close()

    state.open()
    try:
        state.wait_for_first_attempt()
        access.open()
        return asyncio.run(take())
    finally:
        state.close()
