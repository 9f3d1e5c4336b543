"""Makes the chat match the inbox: a message for each item that waits, and its outcome once it waits no more.

There is no queue to lose. Each round compares the inbox with the record of what was sent, and does what is missing.
"""

import asyncio
from contextlib import suppress

from sidecar.api.actors import Actor
from sidecar.api.inbox import DecisionOutcome, Ending, Item
from sidecar.errors import Forbidden, InvalidRequest, NotFound, Unauthorized
from sidecar.executors import Executor
from sidecar.telegram.api import TelegramError
from sidecar.telegram.chat import Chat
from sidecar.telegram.messages import closed, message_for
from sidecar.telegram.sent_records import Notice

# How soon a round follows one that left something unsent.
LOOKING_AGAIN_SECONDS = 5.0


class Sender:
    """Sends and closes the chat's messages. `expects_presses` is set while anything waits."""

    def __init__(self, chat: Chat, repository: str) -> None:
        self._chat = chat
        self._inbox = chat.services.inbox
        self._repository = repository
        self._changed: set[str] = set()
        self.expects_presses = asyncio.Event()
        self.waiting = 0
        self.unsent = 0

    async def deliver(self, *, warily: bool) -> float | None:
        """One round. It gives the seconds until another is due even if nothing changes.

        `warily`, it first asks whether the chat can be reached, so that a long outage fills no audit log.
        """
        # In this order, a notice that another daemon adds meanwhile cannot be taken for one whose item has gone.
        notices = await Executor.TELEGRAM.run(self._chat.notices.open_ones)
        actor = self._chat.actor()
        items = {(item.id, item.version): item for item in (await self._inbox.waiting(actor) if actor else ())}
        current = [each for each in notices if each.reader == self._chat.reader and (each.item, each.version) in items]
        in_hand = {(each.item, each.version) for each in current if each.message_id is not None or each.busy_for}
        missing = [item for name, item in items.items() if name not in in_hand]
        self.waiting, self.unsent = len(items), len(missing)
        (self.expects_presses.set if items else self.expects_presses.clear)()
        ended = [each for each in notices if each not in current and not each.busy_for]
        if warily and (missing or ended):
            await self._chat.api.call("sendChatAction", {"chat_id": self._chat.reader.chat_id, "action": "typing"})
        for notice in ended:
            await self._close(actor, notice)
        is_all_sent = await self._send_each(actor, missing) if actor else True
        self._changed.clear()
        return None if is_all_sent and not any(each.busy_for for each in notices) else LOOKING_AGAIN_SECONDS

    async def _send_each(self, actor: Actor, items: list[Item]) -> bool:
        """A message that Telegram will not take holds up no other."""
        refusal = None
        for item in items:
            try:
                self.unsent -= await self._send(actor, item)
            except TelegramError as error:
                if not error.is_about_the_message:
                    raise
                refusal = TelegramError(f"{item.id} was not sent, so decide it in `sidecar ui`. {error}")
        if refusal:
            raise refusal
        return not self.unsent

    async def _send(self, actor: Actor, item: Item) -> bool:
        detail = await self._inbox.detail(actor, item.id)
        if detail is None or detail.item.version != item.version:
            return False
        message = message_for(detail, self._repository)
        key = await Executor.TELEGRAM.run(self._chat.notices.begin, item, message.html)
        if key is None:
            return False
        chat_id = self._chat.reader.chat_id
        message_id = await self._chat.api.send(
            chat_id, message.html, message.buttons(key), silent=item.id in self._changed
        )
        await Executor.TELEGRAM.run(self._chat.notices.sent, key, message_id)
        return True

    async def _close(self, actor: Actor | None, notice: Notice) -> None:
        is_the_readers = notice.reader == self._chat.reader
        outcome = await self._outcome(actor, notice) if actor and is_the_readers else None
        if notice.message_id is not None and notice.reader.bot_id == self._chat.api.bot_id:
            try:
                await self._chat.api.edit(notice.reader.chat_id, notice.message_id, closed(notice.text, outcome))
            except TelegramError as error:
                if is_the_readers or error.status != 403:
                    raise
            if outcome and outcome.ending is Ending.CHANGED:
                self._changed.add(notice.item)
        await Executor.TELEGRAM.run(self._chat.notices.close if outcome else self._chat.notices.forget, notice.key)

    async def _outcome(self, actor: Actor, notice: Notice) -> DecisionOutcome | None:
        with suppress(Forbidden, InvalidRequest, NotFound, Unauthorized):
            return await self._inbox.outcome(actor, notice.item, notice.version)
        return None
