"""Setting a bot up from the command line: finding the person behind a one-time link, and a trial message."""

import asyncio
import secrets
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from sidecar.telegram.api import BotApi, Json, TelegramError
from sidecar.telegram.messages import code
from sidecar.telegram.poller import Poller
from sidecar.telegram.presses import SETUP_PREFIX, press_in, setup_code_in


@dataclass(frozen=True)
class Person:
    user_id: int
    name: str
    chat_id: int


class _Waiting:
    """Takes only the message with its own code, since anyone can write to a bot."""

    def __init__(self) -> None:
        self.code = SETUP_PREFIX + secrets.token_hex(8)
        self.person: Person | None = None

    async def take(self, update: Json) -> bool:
        if self.person is None and setup_code_in(update) == self.code:
            message = update["message"]
            # An anonymous admin of a group writes as the group, and no press would ever match that.
            if "sender_chat" not in message:
                self.person = Person(message["from"]["id"], message["from"]["first_name"], message["chat"]["id"])
        return press_in(update) is None and setup_code_in(update) in (None, self.code)

    async def give_up(self, update: Json) -> None:
        pass


async def username_of(api: BotApi) -> str:
    """It also checks the token, and that the bot can be polled."""
    username = str((await api.call("getMe"))["username"])
    if (await api.call("getWebhookInfo")).get("url"):
        raise TelegramError(f"@{username} has a webhook, so no press can be fetched; give Sidecar a bot of its own.")
    return username


async def find_person(api: BotApi, invite: Callable[[str], None], seconds: float) -> Person:
    """`invite` is given the code that the person is to send."""
    waiting = _Waiting()
    poller = Poller(api, waiting)
    invite(waiting.code)
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            while waiting.person is None:
                await poller.poll()
    if waiting.person is None:
        raise TelegramError("Nobody opened the link in time; run `sidecar telegram setup` again.")
    return waiting.person


async def send_trial(api: BotApi, chat_id: int, repository: str) -> None:
    await api.send(chat_id, f"Sidecar can reach you here. This is a test from {code(repository)}.")
