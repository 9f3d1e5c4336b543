"""Opens and closes the state database for the daemon, and writes what had to wait while it was away."""

import asyncio
from dataclasses import replace

from sidecar.access.permissions import Access
from sidecar.access.sign_in import SignIn
from sidecar.api.operation import Call, handler
from sidecar.api.state import ShowState, StateReport
from sidecar.audit.write import Audit
from sidecar.config.load import LiveSettings
from sidecar.errors import SidecarError
from sidecar.executors import Executor
from sidecar.signals import on_this_loop
from sidecar.store.state.database import State
from sidecar.store.state.header import note_loss, superseded_marker
from sidecar.team.membership import exposures, private_before_joining

# The pause before a file that could not be opened is tried again.
REOPEN_SECONDS = 2
_RESTART = "The `state` settings have changed; run `sidecar down` and `sidecar up` to go by them."
_LOST = (
    "{path} was missing or empty, so Sidecar began a new one without its tasks, grants, tokens and audit log. "
    "Private spaces stay private, and local agents stay as limited as they were."
)
_OUT_OF_DATE = "`state.url` is no longer set, so {path} is in use again, as it was before the team's state took over."


class Database:
    """The daemon's state. It opens first and never raises, so a feature that needs it checks `state.is_usable`."""

    def __init__(self, settings: LiveSettings, state: State, audit: Audit, access: Access, sign_in: SignIn) -> None:
        self._settings = settings
        self._started_with = settings.current.state
        self.state = state
        self._audit = audit
        self._access = access
        self._sign_in = sign_in
        self._were_private: list[str] = []
        self._found_at_start: list[str] = []

    def open(self) -> None:
        """Blocks."""
        path = self.state.path
        self._access.configure(self._settings.current.access.local_agents)
        if self.state.is_shared:
            self._were_private = private_before_joining(path)
        elif note_loss(path):
            self._found_at_start = [_LOST.format(path=path)]
        if not self.state.is_shared and self.state.is_usable and superseded_marker(path).exists():
            self._distrust_superseded()
        self.state.open()
        self._access.open()

    def _distrust_superseded(self) -> None:
        """What the team has taken away since is unknown, so the file is treated as a restored backup."""
        from sidecar.backup.restrictions import carry_over

        path = self.state.path
        try:
            if path.exists() and path.stat().st_size:
                warnings = carry_over(path, [], self._access.local_agents)
                self._found_at_start = [_OUT_OF_DATE.format(path=path), *warnings]
            superseded_marker(path).unlink()
        except (SidecarError, OSError) as error:
            self.state.refuse(f"{_OUT_OF_DATE.format(path=path)} That failed: {error}")

    async def run(self) -> None:
        while self.state.must_reopen:
            await asyncio.sleep(REOPEN_SECONDS)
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
        exposed = exposures(self._were_private, self._access.registry.current)
        return list(
            filter(None, [self.state.problem, _RESTART if has_changed else None, *self._found_at_start, *exposed])
        )
