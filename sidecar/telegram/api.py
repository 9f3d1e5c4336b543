"""HTTP to the Bot API. Every failure is a `TelegramError`, and neither it nor any log holds the token.

The token is part of each URL, and httpx2's client logs URLs, so requests go straight to its transport.
"""

import asyncio
import json
import urllib.request
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import httpx2

from sidecar.config.settings import is_loopback
from sidecar.errors import SidecarError
from sidecar.text import clip, one_line

Json = dict[str, Any]
Buttons = Sequence[Sequence[tuple[str, str]]]

CALL_SECONDS = 30
_LONGEST_WAIT = 24 * 3600
_CONNECTING = {"timeout": {"connect": 10}}
_AS_HTML = {"parse_mode": "HTML", "link_preview_options": {"is_disabled": True}}
_ADVICE = {
    "unauthorized": "check `telegram.token` against @BotFather",
    "webhook": "remove the bot's webhook, or give Sidecar a bot of its own",
    "other getupdates": "unless that is Sidecar on another machine, give Sidecar a bot of its own",
    "upgraded to a supergroup": "run `sidecar telegram setup` to find the group's new id",
    "chat not found": "press Start in the bot's chat, and check `telegram.user_id` and `telegram.chat_id`",
    "forbidden": "press Start in the bot's chat, or add the bot to the group again",
    "too many requests": "it goes on by itself after the wait",
}


class TelegramError(SidecarError):
    """`status` is the API's error code, or 0 if no answer came from it."""

    def __init__(self, message: str, status: int = 0, retry_after: float = 0) -> None:
        super().__init__(message)
        self.status = status
        self.retry_after = retry_after

    @property
    def is_about_the_message(self) -> bool:
        """Whether another message to the same chat may well succeed."""
        return self.status == 400 and "chat" not in str(self)


class BotApi:
    """One bot's requests. Making one blocks, to read the trusted certificates. Close it after use."""

    def __init__(self, base_url: str, token: str) -> None:
        self.bot_id = int(token.partition(":")[0])
        self._base_url = base_url
        self._token = token
        try:
            url = httpx2.URL(base_url)
            self._transport = httpx2.AsyncHTTPTransport(verify=url.scheme == "https", proxy=_proxy_for(url))
        except (ImportError, OSError, ValueError, httpx2.InvalidURL):
            raise TelegramError(
                f"No connection to {base_url} can be prepared; check it, HTTPS_PROXY and SSL_CERT_FILE."
            ) from None

    async def aclose(self) -> None:
        await self._transport.aclose()

    async def send(
        self, chat_id: int, html: str, buttons: Buttons = (), *, silent: bool = False, reply_to: int | None = None
    ) -> int:
        """Gives the message's id."""
        body = {"chat_id": chat_id, "text": html, "disable_notification": silent, **_AS_HTML}
        if buttons:
            rows = [[{"text": label, "callback_data": data} for label, data in row] for row in buttons]
            body["reply_markup"] = {"inline_keyboard": rows}
        if reply_to is not None:
            body["reply_parameters"] = {"message_id": reply_to, "allow_sending_without_reply": True}
        return int((await self.call("sendMessage", body))["message_id"])

    async def edit(self, chat_id: int, message_id: int, html: str) -> None:
        """Takes the buttons away too. A message that says so already, or that is gone, counts as edited."""
        try:
            await self.call("editMessageText", {"chat_id": chat_id, "message_id": message_id, "text": html, **_AS_HTML})
        except TelegramError as error:
            if error.status != 400:
                raise

    async def send_file(self, chat_id: int, name: str, text: str) -> None:
        file = {"document": (name, text.encode(errors="replace"), "text/plain")}
        await self._exchange("sendDocument", 3 * CALL_SECONDS, data={"chat_id": str(chat_id)}, files=file)

    async def answer(self, query_id: str, text: str, *, alert: bool) -> None:
        """Ends the wait of a pressed button. An `alert` stays until it is dismissed."""
        await self.call(
            "answerCallbackQuery", {"callback_query_id": query_id, "text": clip(text, 200), "show_alert": alert}
        )

    async def updates(self, offset: int | None, seconds: int) -> list[Json]:
        """Waits for updates, once those below `offset` are confirmed, and so forgotten."""
        body: Json = {"timeout": seconds, "allowed_updates": ["message", "callback_query"]}
        if offset is not None:
            body["offset"] = offset
        return list(await self._exchange("getUpdates", seconds + CALL_SECONDS, json=body))

    async def call(self, method: str, body: Mapping[str, object] | None = None) -> Any:
        return await self._exchange(method, CALL_SECONDS, json=body or {})

    async def _exchange(self, method: str, seconds: float, **content: Any) -> Any:
        request = httpx2.Request(
            "POST", f"{self._base_url}/bot{self._token}/{method}", extensions=_CONNECTING, **content
        )
        try:
            async with asyncio.timeout(seconds):
                response = await self._transport.handle_async_request(request)
                try:
                    await response.aread()
                finally:
                    await response.aclose()
        except (httpx2.HTTPError, OSError) as error:
            cause = self._cleaned(str(error)) or type(error).__name__
            raise TelegramError(
                f"Telegram at {self._base_url} cannot be reached ({cause}); check the network."
            ) from None
        return self._result(response)

    def _result(self, response: httpx2.Response) -> Any:
        with suppress(ValueError, KeyError, TypeError, AttributeError):
            answer = json.loads(response.content)
            if answer["ok"]:
                return answer["result"]
            said = self._cleaned(answer.get("description", ""))
            advice = next((advice for sign, advice in _ADVICE.items() if sign in said.lower()), "try again later")
            wait = min(float(answer.get("parameters", {}).get("retry_after", 0)), _LONGEST_WAIT)
            raise TelegramError(f'Telegram says "{said}"; {advice}.', int(answer["error_code"]), wait)
        raise TelegramError(
            f"{self._base_url} answered with HTTP {response.status_code}, and not as the Bot API does; "
            "if that lasts, check `telegram.api_url`."
        )

    def _cleaned(self, text: str) -> str:
        return clip(one_line(text.replace(self._token.partition(":")[2], "(hidden)")), 300)


def _proxy_for(url: httpx2.URL) -> str | None:
    if is_loopback(url.host) or urllib.request.proxy_bypass(url.host):
        return None
    proxies = urllib.request.getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy
