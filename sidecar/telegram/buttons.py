"""Acts on presses. Only the configured user, in the configured chat, is heard, and the inbox has the last word."""

from contextlib import suppress

from sidecar.api.actors import NOBODY, Actor
from sidecar.api.inbox import DecideItem, Verdict
from sidecar.api.operation import Call
from sidecar.audit.write import Event
from sidecar.errors import Conflict, InvalidRequest, SidecarError, Unauthorized
from sidecar.executors import Executor
from sidecar.store.state.database import StateUnavailable
from sidecar.telegram.api import Json, TelegramError
from sidecar.telegram.chat import VIA, Chat
from sidecar.telegram.messages import SEND_ALL, Press, closed, code, in_full, press_in, setup_code_in
from sidecar.telegram.sent_records import Notice

_DONE = {Verdict.APPROVE: "Approved.", Verdict.REJECT: "Rejected.", Verdict.REWORK: "Sent back."}
_HOW_TO_REPLY = "Nothing was decided; press a button, or reply with /approve, /reject or /rework and your reason."
_NOBODY_TOOK_IT = "No running Sidecar knows this message; check `sidecar status` in its repository, then press again."
_LONGEST_ANSWER = 600


class ButtonHandler:
    """The `Taker` of a running bot's updates."""

    def __init__(self, chat: Chat) -> None:
        self._chat = chat
        self._services = chat.services

    async def take(self, update: Json) -> bool:
        press = press_in(update)
        if press is None:
            return setup_code_in(update) is None
        notice = None
        with suppress(StateUnavailable):
            notice = await Executor.TELEGRAM.run(self._chat.notices.find, press.key)
        if notice is None:
            return False
        if (press.user_id, press.chat_id) != (notice.reader.user_id, notice.reader.chat_id):
            await self._turn_away(press, notice)
            return True
        if notice.reader != self._chat.reader:
            return False
        try:
            await self._tell(press, await self._obey(press, notice))
        except SidecarError as error:
            await self._tell(press, str(error), is_refusal=True)
        with suppress(SidecarError):
            await self._close_copy(press, notice)
        return True

    async def give_up(self, update: Json) -> None:
        press = press_in(update)
        if press is not None and press.user_id == self._chat.reader.user_id:
            await self._tell(press, _NOBODY_TOOK_IT, is_refusal=True)

    async def _obey(self, press: Press, notice: Notice) -> str:
        actor = self._acting()
        if press.action == SEND_ALL:
            detail = await self._services.inbox.detail(actor, notice.item)
            if detail is None or detail.item.version != notice.version:
                raise Conflict(f"{notice.item} no longer waits as this message shows it, so there is nothing to send.")
            await self._chat.api.send_file(
                press.chat_id, f"{notice.item}.txt", await Executor.TELEGRAM.run(in_full, detail)
            )
            return "Sent."
        if press.action not in list(Verdict):
            raise InvalidRequest(_HOW_TO_REPLY)
        verdict = Verdict(press.action)
        asked = DecideItem(item_id=notice.item, version=notice.version, verdict=verdict, reason=press.reason)
        await self._services.operations.run(Call(actor, self._services.root), asked)
        return _DONE[verdict]

    async def _close_copy(self, press: Press, notice: Notice) -> None:
        """The sender knows nothing of a message that was sent just before a crash."""
        if press.message_id != notice.message_id and (
            outcome := await self._services.inbox.outcome(self._acting(), notice.item, notice.version)
        ):
            await self._chat.api.edit(press.chat_id, press.message_id, closed(notice.text, outcome))

    def _acting(self) -> Actor:
        actor = self._chat.actor()
        if actor is None:
            raise Unauthorized("Your principal cannot decide at present; `sidecar status` says why.")
        return actor

    async def _turn_away(self, press: Press, notice: Notice) -> None:
        """A reply that is no command is just talk in a group."""
        if press.action:
            stranger = Actor(NOBODY.name, NOBODY.kind, VIA)
            who = {"user": press.user_id, "chat": press.chat_id}
            self._services.audit.note(Event(stranger, "telegram.press", notice.item, details=who, outcome="denied"))
        if press.query_id is not None:
            with suppress(TelegramError):
                await self._chat.api.answer(press.query_id, "You are not the one who decides this.", alert=True)

    async def _tell(self, press: Press, text: str, *, is_refusal: bool = False) -> None:
        """A button can be answered for some seconds only. A refusal must arrive even so, and then goes as a message."""
        if press.query_id is not None:
            with suppress(TelegramError):
                await self._chat.api.answer(press.query_id, text, alert=is_refusal)
                return
        if is_refusal:
            with suppress(TelegramError):
                await self._chat.api.send(press.chat_id, code(text, _LONGEST_ANSWER), reply_to=press.message_id)
