"""Plugs the state database, access and the audit log into the daemon. It opens first, so other parts can use them."""

import asyncio
from collections.abc import Coroutine, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

from sidecar.access.actors import Actor
from sidecar.access.administration import Administration
from sidecar.access.audit import Audit
from sidecar.access.membership import exposures, private_before_joining, state_for
from sidecar.access.names import name_for_client
from sidecar.access.service import Access
from sidecar.access.signing_in import SignIn
from sidecar.access.tokens import Tokens
from sidecar.access.trail import Trail
from sidecar.config.settings import Settings
from sidecar.daemon.access_commands import AccessCommands
from sidecar.daemon.control import Command, Order
from sidecar.daemon.greeting import Greeting
from sidecar.daemon.part import Core, Part
from sidecar.store.state.database import RETURN, StateUnavailable
from sidecar.store.state.header import note_loss

_REOPEN_SECONDS = 2
_PROMPT_SECONDS = 0.75
# Calls that wait for a server must not use up the threads on which brains are read and code is searched.
_THREADS_WITH_A_SERVER = 64
_RESTART = "The `state` settings have changed; run `sidecar down` and `sidecar up` to go by them."
_LOST = (
    "{path} was missing or empty, so Sidecar began a new one without its tasks, grants, tokens and audit log. "
    "Private spaces stay private; `sidecar restore FILE --only state --force` brings the rest back from a backup."
)

T = TypeVar("T")


class AccessPart(Part):
    """A part that needs the database checks `state.is_usable` in its `open`, which must not raise."""

    def __init__(self, core: Core) -> None:
        self._core = core
        self._started_with = core.settings.current.state
        self._overdue: set[asyncio.Task[Any]] = set()
        self._were_private: list[str] = []
        self._was_lost = False
        self.state = state_for(core.location, self._started_with)
        self.audit = Audit(self.state)
        self.access = Access(self.state, self.audit)
        self.sign_in = SignIn(self.state, self.audit, self.access)
        self.administration = Administration(self.state, self.audit, self.access)
        self.tokens = Tokens(self.state, self.audit, self.access)
        self.trail = Trail(self.state, self.audit, self.access)

    async def open(self) -> None:
        if self.state.is_shared:
            asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_THREADS_WITH_A_SERVER, "asyncio"))
            self._were_private = await asyncio.to_thread(private_before_joining, self.state.path)
        else:
            self._was_lost = await asyncio.to_thread(note_loss, self.state.path)
        await asyncio.to_thread(self.state.open)
        await asyncio.to_thread(self.access.open)

    async def run(self) -> None:
        """Writes what had to wait, each time that the database has come back."""
        while not (self.state.is_shared or self.state.is_current) and self.state.is_usable:
            await asyncio.sleep(_REOPEN_SECONDS)
            await asyncio.to_thread(self.state.open)
        loop = asyncio.get_running_loop()
        returned = asyncio.Event()

        def on_return() -> None:
            with suppress(RuntimeError):  # The loop has closed.
                loop.call_soon_threadsafe(returned.set)

        self.state.followers[RETURN].append(on_return)
        while True:
            returned.clear()
            if self.state.is_current:
                await asyncio.to_thread(self.sign_in.catch_up)
                await asyncio.to_thread(self.audit.flush)
            await returned.wait()

    async def close(self) -> None:
        if self.state.is_current:
            await asyncio.to_thread(self.audit.flush)
        await asyncio.to_thread(self.state.close)

    def configure(self, settings: Settings, *, set_up: bool) -> None:
        self.access.configure(settings.access.local_agents)

    def commands(self) -> Mapping[str, Command]:
        commands = AccessCommands(self.administration, self.tokens, self.trail, self.state.now).by_name()
        return commands | {"state.show": self._show_state}

    async def actor_for(self, greeting: Greeting, client_name: str | None = None) -> Actor:
        """Signs a proxy in: by its token, else as the agent that `--as` names, else by its client's name."""
        if greeting.token:
            return await asyncio.to_thread(self.sign_in.with_token, greeting.token, "mcp", greeting.holder)
        name = greeting.name or name_for_client(client_name)
        return await asyncio.to_thread(self.sign_in.as_local_agent, name, greeting.holder)

    async def promptly(self, look_up: Coroutine[Any, Any, T]) -> T:
        """For what goes with a brain or the status, which must not wait for a server that hangs."""
        if not self.state.is_shared:
            return await look_up
        if self._overdue or not self.state.is_current:
            look_up.close()
        else:
            task = asyncio.create_task(look_up)
            task.add_done_callback(self._forget)
            await asyncio.wait([task], timeout=_PROMPT_SECONDS)
            if task.done():
                return task.result()
            self._overdue.add(task)
        raise StateUnavailable(self.state.problem or "PostgreSQL is slow to answer; try again in a moment.")

    async def status(self, order: Order) -> Mapping[str, Any]:
        has_changed = self._core.settings.current.state != self._started_with
        problems = [self.state.problem, _RESTART if has_changed else None]
        problems += [_LOST.format(path=self.state.path)] if self._was_lost else []
        problems += exposures(self._were_private, self.access.registry.current)
        return {"state": self.state.described(), "problems": problems}

    async def _show_state(self, order: Order) -> object:
        status = await self.status(order)
        return status["state"] | {"problems": list(filter(None, status["problems"]))}

    def _forget(self, task: "asyncio.Task[Any]") -> None:
        self._overdue.discard(task)
        if not task.cancelled():
            task.exception()  # Nobody may be waiting for it any more.
