"""Setting a bot up from the command line: finding the person behind a one-time link, and a trial message."""

import asyncio
import secrets
from collections.abc import Callable
from contextlib import aclosing, suppress
from dataclasses import dataclass

from sidecar.config.settings import TelegramSettings
from sidecar.telegram.api import BotApi, Json, TelegramError
from sidecar.telegram.messages import SETUP_PREFIX, code, press_in, setup_code_in
from sidecar.telegram.poller import Poller


@dataclass(frozen=True)
class Person:
    user_id: int
    name: str
    chat_id: int


class _SetupCode:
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


async def find_person(
    settings: TelegramSettings, folder: str, invite: Callable[[str, str], None], seconds: float
) -> Person:
    """`invite` is given the bot's name and the code that the person is to send. They then get a trial message."""
    async with aclosing(BotApi(settings.api_url, settings.token)) as api:
        waiting = _SetupCode()
        invite(await _username_of(api), waiting.code)
        poller = Poller(api, waiting)
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while waiting.person is None:
                    await poller.poll()
        if waiting.person is None:
            raise TelegramError("Nobody opened the link in time; run `sidecar telegram setup` again.")
        await _send_trial(api, waiting.person.chat_id, settings.label or folder)
    return waiting.person


async def try_bot(settings: TelegramSettings, folder: str, chat_id: int) -> str:
    """Gives the bot's name."""
    async with aclosing(BotApi(settings.api_url, settings.token)) as api:
        username = await _username_of(api)
        await _send_trial(api, chat_id, settings.label or folder)
    return username


async def _send_trial(api: BotApi, chat_id: int, repository: str) -> None:
    await api.send(chat_id, f"Sidecar can reach you here. This is a test from {code(repository)}.")


async def _username_of(api: BotApi) -> str:
    """It also checks the token, and that the bot can be polled."""
    username = str((await api.call("getMe"))["username"])
    if (await api.call("getWebhookInfo")).get("url"):
        raise TelegramError(f"@{username} has a webhook, so no press can be fetched; give Sidecar a bot of its own.")
    return username
