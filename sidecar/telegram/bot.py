"""The bot of one daemon, under one set of settings. It sends and listens in two loops, so neither waits for the other.

While nothing waits for a decision, it makes no request at all.
"""

import asyncio
import logging
import time
from asyncio import sleep
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

from sidecar.api.actors import Actor, Permission
from sidecar.config.settings import TelegramSettings
from sidecar.errors import SidecarError
from sidecar.model.backoff import Backoff
from sidecar.telegram.api import BotApi, TelegramError
from sidecar.telegram.buttons import VIA, ButtonHandler
from sidecar.telegram.poller import Poller
from sidecar.telegram.principal import deputy_of
from sidecar.telegram.send import Sender
from sidecar.telegram.sent_records import Notices, Reader
from sidecar.telegram.services import BotServices
from sidecar.text import printable

_log = logging.getLogger(__name__)

_FIRST_WAIT_SECONDS = 1.0
_LONGEST_WAIT_SECONDS = 60.0


class RetryLoop:
    """`problem` is None unless the last attempt failed. Being asked to slow down is not `is_failing`."""

    def __init__(self) -> None:
        self.problem: str | None = None
        self.is_failing = False
        self._backoff = Backoff(_FIRST_WAIT_SECONDS, _LONGEST_WAIT_SECONDS, time.monotonic)

    @asynccontextmanager
    async def attempt(self) -> AsyncIterator[None]:
        """If the block fails, this returns when it is time to try again."""
        try:
            yield
        except SidecarError as error:
            await self._rest(str(error), error.retry_after if isinstance(error, TelegramError) else 0)
        except Exception as error:
            _log.exception("Unexpected failure with Telegram")
            await self._rest(f"Telegram's part failed ({type(error).__name__}); `sidecar logs` has the details.", 0)
        else:
            self.problem = None
            self.is_failing = False
            self._backoff.reset()

    async def _rest(self, problem: str, asked_for: float) -> None:
        if problem != self.problem:
            _log.warning("%s", problem)
        self.problem = problem
        self.is_failing = not asked_for
        if self.is_failing:
            self._backoff.fail()
        await sleep(asked_for or self._backoff.left())


@dataclass(frozen=True)
class BotReport:
    bot: int
    chat: int
    principal: str
    waiting: int
    unsent: int


class Bot:
    """Making one blocks."""

    def __init__(self, settings: TelegramSettings, user_id: int, services: BotServices) -> None:
        self._services = services
        self._api = BotApi(settings.api_url, settings.token)
        self._reader = Reader(self._api.bot_id, settings.chat_id or user_id, user_id, settings.principal.casefold())
        shared = (self._api, services.inbox, Notices(services.state, services.site, self._reader), self._actor)
        self._courier = Sender(*shared, settings.label or services.folder)
        self._poller = Poller(self._api, ButtonHandler(*shared, services.audit))
        self._sending = RetryLoop()
        self._listening = RetryLoop()
        self._stirred = asyncio.Event()

    async def run(self) -> None:
        with self._services.inbox.changed.subscribe(self._stirred.set):
            try:
                async with asyncio.TaskGroup() as group:
                    group.create_task(self._send())
                    group.create_task(self._listen())
            finally:
                await self._api.close()

    def report(self) -> BotReport:
        reader = self._reader
        return BotReport(reader.bot_id, reader.chat_id, reader.principal, self._courier.waiting, self._courier.unsent)

    def problems(self) -> list[str]:
        found = (self._unfit(), self._sending.problem, self._listening.problem, self._poller.rival)
        return list(dict.fromkeys(filter(None, found)))

    async def _send(self) -> None:
        while True:
            self._stirred.clear()
            due_in: float | None = 0
            async with self._sending.attempt():
                due_in = await self._courier.deliver(warily=self._sending.is_failing)
            with suppress(TimeoutError):
                async with asyncio.timeout(due_in):
                    await self._stirred.wait()

    async def _listen(self) -> None:
        while True:
            if not self._poller.owes and not self._courier.expects_presses.is_set():
                self._listening.problem = None
                await self._courier.expects_presses.wait()
            async with self._listening.attempt():
                await self._poller.poll(quick=self._listening.problem is not None)

    def tells_of(self, space: str) -> bool:
        actor = self._actor()
        return actor is not None and self._services.access.allows(actor, Permission.APPROVE, space)

    def _actor(self) -> Actor | None:
        services = self._services
        return deputy_of(self._reader.principal, VIA, services.access.registry.current, services.state.now())

    def _unfit(self) -> str | None:
        actor = self._actor()
        which = f"`telegram.principal` is `{printable(self._reader.principal)}`, which"
        if actor is None:
            return f"{which} is unknown, disabled or without an active token; see `sidecar principal list`."
        if not any(self._services.access.allows(actor, each) for each in (Permission.APPROVE, Permission.REVIEW)):
            return f"{which} may decide nothing; make it an EDITOR, and run `sidecar grant set`."
        return None
