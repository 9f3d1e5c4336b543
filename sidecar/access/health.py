"""Whether the state database works, for `/health`."""

from contextlib import suppress

from sidecar.api.actors import OWNER_ON_DISK
from sidecar.audit.write import Audit, Event
from sidecar.store.state.database import State, StateUnavailable


def has_recovered(state: State, audit: Audit) -> bool:
    """Blocks. A failure stands until a write succeeds, so this tries one: an idle daemon would never find out."""
    if state.problem and state.is_current:
        with suppress(StateUnavailable), state.writing() as connection:
            audit.record(connection, Event(OWNER_ON_DISK, "state.recover"))
    return not state.problem
