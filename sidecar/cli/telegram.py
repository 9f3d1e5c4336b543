"""`sidecar telegram`: connect a bot, and try it. Neither command needs the daemon."""

import os
import sys
from collections.abc import Awaitable, Callable, Mapping
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from sidecar.cli.options import AsJson, Root, ask_if_running
from sidecar.cli.output import print_json, say, warn
from sidecar.cli.settings_file import save_settings
from sidecar.client.location import locate
from sidecar.errors import BadSetting, InvalidRequest

if TYPE_CHECKING:
    from sidecar.config.load import Loaded
    from sidecar.telegram.api import BotApi
    from sidecar.telegram.set_up import Person

T = TypeVar("T")

app = typer.Typer(help="Decide on proposals, reviews and approvals from Telegram.", no_args_is_help=True)


@app.command()
def setup(
    here: Annotated[bool, typer.Option("--here", help="For this repository only, not for all of yours.")] = False,
    new_token: Annotated[bool, typer.Option("--new-token", help="Ask for a token even if one is set.")] = False,
    wait: Annotated[int, typer.Option(min=1, metavar="SECONDS", help="How long the link holds.")] = 300,
    root: Root = None,
) -> None:
    """Connect a bot: it asks for the token, finds your user id through a link, and saves both."""
    from sidecar.config.load import load_settings, settings_files
    from sidecar.telegram.set_up import find_person, send_trial, username_of

    location = locate(root)
    settings = load_settings(location, os.environ).settings.telegram
    typed = _ask_for_token() if new_token or not settings.token else None

    async def pair(api: "BotApi") -> "Person":
        username = await username_of(api)
        person = await find_person(api, lambda code: _invite(username, code), wait)
        await send_trial(api, person.chat_id, settings.label or location.main.name)
        return person

    person = _with_api(settings.api_url, typed or settings.token, pair)
    for_all, _, for_this = settings_files(location)
    if here:
        location.make_state_folder()
    path = for_this if here else for_all
    values: dict[str, object] = {**({"token": typed} if typed else {}), "user_id": person.user_id}
    if settings.chat_id or person.chat_id != person.user_id:
        values["chat_id"] = person.chat_id
    save_settings(path, "telegram", values)
    _warn_if_overridden(load_settings(location, os.environ), values)
    ask_if_running(location, "reload")
    say(f"{person.name} (user {person.user_id}) now decides as `{settings.principal}`. Saved in {path}.")


@app.command()
def test(root: Root = None, as_json: AsJson = False) -> None:
    """Check the settings, and send a test message."""
    from sidecar.config.load import load_settings
    from sidecar.telegram.set_up import send_trial, username_of

    location = locate(root)
    settings = load_settings(location, os.environ).settings.telegram
    if not settings.token or settings.user_id is None:
        raise BadSetting("Telegram needs `telegram.token` and `telegram.user_id`; run `sidecar telegram setup`.")
    chat_id = settings.chat_id or settings.user_id

    async def try_it(api: "BotApi") -> str:
        username = await username_of(api)
        await send_trial(api, chat_id, settings.label or location.main.name)
        return username

    username = _with_api(settings.api_url, settings.token, try_it)
    if as_json:
        print_json({"bot": username, "chat_id": chat_id})
    else:
        say(f"@{username} has sent a test message to chat {chat_id}.")


def _ask_for_token() -> str:
    """Never an option, which the shell's history and the process list would keep."""
    from sidecar.config.settings import checked_token

    if sys.stdin.isatty():
        say("In Telegram, send /newbot to @BotFather, and copy the token that it gives.")
    typed = typer.prompt("Token", hide_input=True) if sys.stdin.isatty() else sys.stdin.readline()
    try:
        token = checked_token(typed.removeprefix("\ufeff"))
    except ValueError as error:
        raise InvalidRequest(f"That is wrong: {error}; copy it again.") from None
    if not token:
        raise InvalidRequest("No token was given; send /newbot to @BotFather, and type or pipe in what it gives.")
    return token


def _invite(username: str, code: str) -> None:
    say(f"Open this link, and press Start: https://t.me/{username}?start={code}")
    say(f"For a group instead, add the bot to it and send there: /start@{username} {code}")
    say("Waiting…", "bright_black")


def _with_api(url: str, token: str, use: Callable[["BotApi"], Awaitable[T]]) -> T:
    import asyncio

    from sidecar.telegram.api import BotApi

    async def run() -> T:
        api = BotApi(url, token)
        try:
            return await use(api)
        finally:
            await api.close()

    return asyncio.run(run())


def _warn_if_overridden(loaded: "Loaded", values: Mapping[str, object]) -> None:
    for name, value in values.items():
        if loaded.settings.value_of(key := f"telegram.{name}") != value:
            warn(f"{loaded.origins[key]} overrides `{key}`; remove it there.")
