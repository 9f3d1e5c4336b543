"""The backup's way to `verify_chain`, until it calls that itself."""

from sidecar.api.audit import ChainCheck as ChainCheck
from sidecar.audit.verify import verify_chain
from sidecar.store.state.database import State


class AuditQuery:
    def __init__(self, state: State, audit: object, access: object) -> None:
        self._state = state

    def verify(self, actor: object) -> ChainCheck:
        return verify_chain(self._state)
