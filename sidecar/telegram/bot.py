"""The bot of one daemon, under one set of settings. It sends and listens in two loops, so neither waits for the other.

While nothing waits for a decision, it makes no request at all.
"""

import asyncio
import logging
import time
from asyncio import sleep
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager, suppress

from sidecar.api.actors import Permission
from sidecar.api.reports import TelegramReport
from sidecar.config.settings import TelegramSettings
from sidecar.errors import SidecarError
from sidecar.model.health import Backoff
from sidecar.telegram.api import BotApi, TelegramError
from sidecar.telegram.buttons import ButtonHandler
from sidecar.telegram.chat import Chat
from sidecar.telegram.poller import Poller
from sidecar.telegram.send import Sender
from sidecar.telegram.sent_records import Notices, Reader
from sidecar.telegram.services import BotServices
from sidecar.text import printable

_log = logging.getLogger(__name__)

# The wait after a failure doubles from the one to the other.
FIRST_WAIT_SECONDS = 1.0
LONGEST_WAIT_SECONDS = 60.0


class RetryLoop:
    """Backs off after each failure. `problem` is the last attempt's; being asked to slow down is not `is_failing`."""

    def __init__(self) -> None:
        self.problem: str | None = None
        self.is_failing = False
        self._backoff = Backoff(FIRST_WAIT_SECONDS, LONGEST_WAIT_SECONDS, time.monotonic)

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


class Bot:
    """Tells one reader of the inbox, and takes their decisions. Making one blocks."""

    def __init__(self, settings: TelegramSettings, user_id: int, services: BotServices) -> None:
        api = BotApi(settings.api_url, settings.token)
        reader = Reader(api.bot_id, settings.chat_id or user_id, user_id, settings.principal.casefold())
        self._chat = Chat(api, reader, Notices(services.state, services.site, reader), services)
        self._sender = Sender(self._chat, settings.label or services.root.name)
        self._poller = Poller(api, ButtonHandler(self._chat))
        self._sending = RetryLoop()
        self._listening = RetryLoop()
        self._news = asyncio.Event()

    async def run(self) -> None:
        with self._chat.services.inbox.changed.subscribe(self._news.set):
            async with aclosing(self._chat.api), asyncio.TaskGroup() as group:
                group.create_task(self._send())
                group.create_task(self._listen())

    def report(self) -> TelegramReport:
        reader = self._chat.reader
        return TelegramReport(
            reader.bot_id, reader.chat_id, reader.principal, self._sender.waiting, self._sender.unsent
        )

    def problems(self) -> list[str]:
        found = (self._unfit(), self._sending.problem, self._listening.problem, self._poller.rival)
        return list(dict.fromkeys(filter(None, found)))

    async def _send(self) -> None:
        while True:
            self._news.clear()
            due_in: float | None = 0
            async with self._sending.attempt():
                due_in = await self._sender.deliver(warily=self._sending.is_failing)
            with suppress(TimeoutError):
                async with asyncio.timeout(due_in):
                    await self._news.wait()

    async def _listen(self) -> None:
        while True:
            if not self._poller.owes and not self._sender.expects_presses.is_set():
                self._listening.problem = None
                await self._sender.expects_presses.wait()
            async with self._listening.attempt():
                await self._poller.poll(quick=self._listening.problem is not None)

    def tells_of(self, space: str) -> bool:
        actor = self._chat.actor()
        return actor is not None and self._chat.services.access.allows(actor, Permission.APPROVE, space)

    def _unfit(self) -> str | None:
        actor = self._chat.actor()
        which = f"`telegram.principal` is `{printable(self._chat.reader.principal)}`, which"
        if actor is None:
            return f"{which} is unknown, disabled or without an active token; see `sidecar principal list`."
        if not any(self._chat.services.access.allows(actor, each) for each in (Permission.APPROVE, Permission.REVIEW)):
            return f"{which} may decide nothing; make it an EDITOR, and run `sidecar grant set`."
        return None
