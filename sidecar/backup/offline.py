"""Builds what a backup needs while no daemon runs, so that taking one neither starts the daemon nor undoes `down`."""

import asyncio
import os

from sidecar.access.permissions import Access
from sidecar.api.backup import Summary
from sidecar.audit.write import Audit
from sidecar.backup.create import Backups
from sidecar.backup.format import BackupRequest
from sidecar.backup.swap import finish_interrupted, put_notes_in_place
from sidecar.client.location import Location
from sidecar.client.socket import OnProgress
from sidecar.config.load import load_settings
from sidecar.notes.service import Notes
from sidecar.team.membership import state_for


def back_up_alone(location: Location, request: BackupRequest, on_progress: OnProgress) -> Summary:
    """The caller holds the daemon's lock."""
    finish_interrupted(location)
    loaded = load_settings(location, os.environ)
    put_notes_in_place(location, loaded)
    state = state_for(location, loaded.settings.state)
    audit = Audit(state)
    access = Access(state, audit)

    async def take() -> Summary:
        worker = Notes(location, loaded, state, access, audit).worker
        try:
            return await Backups(location, state, access, audit, worker).take(request, on_progress)
        finally:
            await worker.close()

    state.open()
    try:
        state.wait_for_first_attempt()
        access.open()
        return asyncio.run(take())
    finally:
        state.close()
