"""`sidecar telegram`: connect a bot, and try it. Neither command needs the daemon."""

import os
import sys
from typing import Annotated

import typer

from sidecar.api.daemon import Reload
from sidecar.cli.options import AsJson, Root, ask_running
from sidecar.cli.output import print_json, say, warn
from sidecar.cli.settings_file import save_settings
from sidecar.client.location import locate
from sidecar.errors import BadSetting, InvalidRequest

app = typer.Typer(help="Decide on proposals, reviews and approvals from Telegram.", no_args_is_help=True)


@app.command()
def setup(
    here: Annotated[bool, typer.Option("--here", help="For this repository only, not for all of yours.")] = False,
    new_token: Annotated[bool, typer.Option("--new-token", help="Ask for a token even if one is set.")] = False,
    wait: Annotated[int, typer.Option(min=1, metavar="SECONDS", help="How long the link holds.")] = 300,
    root: Root = None,
) -> None:
    """Connect a bot: it asks for the token, finds your user id through a link, and saves both."""
    import asyncio

    from sidecar.config.load import load_settings, settings_files
    from sidecar.telegram.set_up import find_person

    location = locate(root)
    settings = load_settings(location, os.environ).settings.telegram
    typed = _ask_for_token() if new_token or not settings.token else None
    with_token = settings.model_copy(update={"token": typed or settings.token})
    person = asyncio.run(find_person(with_token, location.main.name, _invite, wait))
    for_all, _, for_this = settings_files(location)
    if here:
        location.make_state_folder()
    path = for_this if here else for_all
    values: dict[str, object] = {**({"token": typed} if typed else {}), "user_id": person.user_id}
    if settings.chat_id or person.chat_id != person.user_id:
        values["chat_id"] = person.chat_id
    save_settings(path, "telegram", values)
    loaded = load_settings(location, os.environ)
    for name, value in values.items():
        if loaded.settings.value_of(key := f"telegram.{name}") != value:
            warn(f"{loaded.origins[key]} overrides `{key}`; remove it there.")
    ask_running(location, Reload())
    say(f"{person.name} (user {person.user_id}) now decides as `{settings.principal}`. Saved in {path}.")


@app.command()
def test(root: Root = None, as_json: AsJson = False) -> None:
    """Check the settings, and send a test message."""
    import asyncio

    from sidecar.config.load import load_settings
    from sidecar.telegram.set_up import try_bot

    location = locate(root)
    settings = load_settings(location, os.environ).settings.telegram
    if not settings.token or settings.user_id is None:
        raise BadSetting("Telegram needs `telegram.token` and `telegram.user_id`; run `sidecar telegram setup`.")
    chat_id = settings.chat_id or settings.user_id
    username = asyncio.run(try_bot(settings, location.main.name, chat_id))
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
