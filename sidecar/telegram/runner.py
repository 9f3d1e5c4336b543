"""Runs the bot while the settings ask for one. Until then none of its code is loaded; new settings start it anew."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from sidecar.api.reports import TelegramReport
from sidecar.config.settings import Settings, TelegramSettings
from sidecar.errors import SidecarError
from sidecar.executors import Executor
from sidecar.telegram.services import BotServices

if TYPE_CHECKING:
    from sidecar.telegram.bot import Bot


class Telegram:
    def __init__(self, services: BotServices, load: Callable[[str], Awaitable[object]]) -> None:
        self._services = services
        self._load = load
        self._settings = TelegramSettings()
        self._changed = asyncio.Event()
        self._bot: Bot | None = None
        self._problem: str | None = None

    def configure(self, settings: Settings) -> None:
        if settings.telegram != self._settings:
            self._settings = settings.telegram
            self._changed.set()

    async def run(self) -> None:
        while True:
            self._changed.clear()
            async with asyncio.TaskGroup() as group:
                serving = group.create_task(self._serve(self._settings))
                await self._changed.wait()
                serving.cancel()

    def tells_of(self, space: str) -> bool:
        """Whether a person is now told of new items in that space."""
        return self._bot is not None and self._bot.tells_of(space)

    def report(self) -> TelegramReport | None:
        return self._bot.report() if self._bot else None

    def problems(self) -> list[str]:
        return self._bot.problems() if self._bot else list(filter(None, [self._problem]))

    async def _serve(self, settings: TelegramSettings) -> None:
        self._bot = self._problem = None
        if not settings.token:
            return
        if settings.user_id is None:
            self._problem = "Telegram is off, since `telegram.user_id` is not set; run `sidecar telegram setup`."
            return
        await self._load("sidecar.telegram.bot")
        from sidecar.telegram.bot import Bot

        try:
            self._bot = await Executor.TELEGRAM.run(Bot, settings, settings.user_id, self._services)
        except SidecarError as error:
            self._problem = str(error)
        else:
            await self._bot.run()
