"""Opens and closes the state database for the daemon, and writes what had to wait while it was away."""

import asyncio
from dataclasses import replace

from sidecar.access.permissions import Access
from sidecar.access.sign_in import SignIn
from sidecar.api.operation import Call, handler
from sidecar.api.state import ShowState, StateReport
from sidecar.audit.write import Audit
from sidecar.config.live import LiveSettings
from sidecar.executors import Executor
from sidecar.signals import on_this_loop
from sidecar.store.state.database import State
from sidecar.store.state.header import note_loss
from sidecar.team.membership import exposures, private_before_joining

_REOPEN_SECONDS = 2
_RESTART = "The `state` settings have changed; run `sidecar down` and `sidecar up` to go by them."
_LOST = (
    "{path} was missing or empty, so Sidecar began a new one without its tasks, grants, tokens and audit log. "
    "Private spaces stay private; `sidecar restore FILE --only state --force` brings the rest back from a backup."
)


class Database:
    """It opens first and never raises, so a feature that needs the state checks `state.is_usable`."""

    def __init__(self, settings: LiveSettings, state: State, audit: Audit, access: Access, sign_in: SignIn) -> None:
        self._settings = settings
        self._started_with = settings.current.state
        self.state = state
        self._audit = audit
        self._access = access
        self._sign_in = sign_in
        self._were_private: list[str] = []
        self._was_lost = False

    def open(self) -> None:
        """Blocks."""
        if self.state.is_shared:
            self._were_private = private_before_joining(self.state.path)
        else:
            self._was_lost = note_loss(self.state.path)
        self.state.open()
        self._access.open()

    async def run(self) -> None:
        while not (self.state.is_shared or self.state.is_current) and self.state.is_usable:
            await asyncio.sleep(_REOPEN_SECONDS)
            await Executor.DAEMON.run(self.state.open)
        returned = asyncio.Event()
        with self.state.returned.subscribe(on_this_loop(returned.set)):
            while True:
                returned.clear()
                if self.state.is_current:
                    await Executor.ACCESS.run(self._sign_in.catch_up)
                    await Executor.AUDIT.run(self._audit.flush)
                await returned.wait()

    async def close(self) -> None:
        if self.state.is_current:
            await Executor.AUDIT.run(self._audit.flush)
        await Executor.DAEMON.run(self.state.close)

    @handler
    async def show(self, call: Call, asked: ShowState) -> StateReport:
        return replace(self.state.described(), problems=tuple(self.problems()))

    def problems(self) -> list[str]:
        has_changed = self._settings.current.state != self._started_with
        lost = _LOST.format(path=self.state.path) if self._was_lost else None
        exposed = exposures(self._were_private, self._access.registry.current)
        return list(filter(None, [self.state.problem, _RESTART if has_changed else None, lost, *exposed]))
