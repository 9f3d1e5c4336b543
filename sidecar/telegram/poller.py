"""Takes a bot's updates, although Telegram serves one poller at a time and many daemons may share the bot.

Telegram keeps an update until a poller confirms it, and that is the hand-over. One who finds another's update leaves
it unconfirmed and stands back, so that the next gets it. An update is thus confirmed only once it has been acted on, or
once everyone has had time to take it. On one machine the pollers take turns by a lock; between machines, by resting
after a 409.
"""

import asyncio
import random
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import Protocol

from filelock import FileLock, Timeout

from sidecar.client.location import data_folder
from sidecar.telegram.api import BotApi, Json, TelegramError

# How long Telegram holds a poll open.
POLL_SECONDS = 50
# The waits by which the pollers of one bot give way to each other.
TRYING_THE_LOCK_SECONDS = 1.0
STANDING_BACK_SECONDS = 1.5
AFTER_A_RIVAL_SECONDS = (2.0, 5.0)
LEFT_FOR_OTHERS_SECONDS = 12.0
_RIVAL_REMEMBERED_SECONDS = 120


class Taker(Protocol):
    async def take(self, update: Json) -> bool:
        """Acts on the update or ignores it; or gives False, to leave it for another poller."""

    async def give_up(self, update: Json) -> None:
        """Nobody has taken the update, and it is about to be dropped."""


class Poller:
    def __init__(self, api: BotApi, taker: Taker) -> None:
        self._api = api
        self._taker = taker
        self._lock = FileLock(data_folder() / f"telegram-{api.bot_id}.lock", thread_local=False, mode=0o600)
        self._offset: int | None = None
        self._done: set[int] = set()
        self._left_since: dict[int, float] = {}
        self._rival = ("", 0.0)

    @property
    def owes(self) -> bool:
        """Whether an update that it has dealt with is still to be confirmed."""
        return bool(self._done)

    @property
    def rival(self) -> str | None:
        """What Telegram said, if something elsewhere has lately polled too."""
        said, until = self._rival
        return said if time.monotonic() < until else None

    async def poll(self, *, quick: bool = False) -> None:
        """One long poll, with the wait for its turn before and any rest after. A `quick` one awaits no update."""
        try:
            async with self._locked():
                await self._deal_with(await self._api.updates(self._offset, 0 if quick else POLL_SECONDS))
        except TelegramError as error:
            if error.status != 409 or "webhook" in str(error):
                raise
            self._rival = (str(error), time.monotonic() + _RIVAL_REMEMBERED_SECONDS)
            self._offset = None
            await asyncio.sleep(random.uniform(*AFTER_A_RIVAL_SECONDS))
        # After an empty answer too, so that a server which does not hold polls open is not hammered.
        if self._left_since or not self._done:
            await asyncio.sleep(STANDING_BACK_SECONDS)

    async def _deal_with(self, updates: Sequence[Json]) -> None:
        # An offset is used once: after a quiet week Telegram numbers its updates anew, maybe from below it.
        self._offset = None
        by_number = {int(update["update_id"]): update for update in updates}
        self._done &= by_number.keys()
        self._left_since = {number: since for number, since in self._left_since.items() if number in by_number}
        for number, update in by_number.items():
            if number not in self._done:
                await self._offer(number, update)
            if all(left > number for left in self._left_since):
                self._offset = number + 1

    async def _offer(self, number: int, update: Json) -> None:
        since = self._left_since.pop(number, time.monotonic())
        self._done.add(number)  # So that an update which makes the taker fail cannot block those after it.
        if await self._taker.take(update):
            return
        if time.monotonic() - since < LEFT_FOR_OTHERS_SECONDS:
            self._done.remove(number)
            self._left_since[number] = since
        else:
            await self._taker.give_up(update)

    @asynccontextmanager
    async def _locked(self) -> AsyncIterator[None]:
        while not self._try_the_lock():
            await asyncio.sleep(TRYING_THE_LOCK_SECONDS)
        try:
            yield
        finally:
            self._lock.release()

    def _try_the_lock(self) -> bool:
        try:
            self._lock.acquire(timeout=0)
        except Timeout:
            return False
        except OSError:
            pass  # With a home folder that cannot be written, the 409s keep order.
        return True
