import asyncio
import json
import logging
import socket

import pytest

from sidecar.telegram import bot
from sidecar.telegram.api import BotApi, TelegramError
from tests.inbox.requester import Requester
from tests.support.fake_telegram import USER, Refusal, bad
from tests.support.project import paths_below, wait_until


def wait_for_problem(requester, text):
    wait_until(lambda: text in str(requester.daemon.status()["problems"]))


def wait_until_all_is_sent(requester):
    wait_until(lambda: requester.daemon.status()["telegram"]["unsent"] == 0)


def test_an_outage_delays_nothing_and_loses_no_notice_or_press_across_a_restart(requester, telegram):
    earlier, pressed = requester.ask_approval(), requester.ask_approval()
    _, message = map(telegram.message_with, (earlier, pressed))
    wait_until_all_is_sent(requester)
    telegram.is_down = True

    proposed = requester.call("propose_write", path="shared/a.md", content="A\n", commit_message="Add")
    ids = [proposed["proposal_id"], requester.ask_review()]
    requester.daemon.command("task.approve", task_id=earlier)
    wait_for_problem(requester, "HTTP 502")
    wait_until(lambda: requester.daemon.status()["telegram"]["unsent"] == 2)
    requester.daemon.stop()
    telegram.press(message, message.buttons["Reject"])
    requester.daemon.start()
    telegram.is_down = False

    assert proposed["notified"]
    assert all(telegram.message_with(each).buttons for each in ids)
    assert telegram.message_with(earlier, "Approved by owner").buttons == {}
    assert telegram.message_with(pressed, "Rejected by owner").buttons == {}
    wait_until(lambda: "502" not in str(requester.daemon.status()["problems"]))
    assert len(telegram.messages) == 4


def test_a_stop_between_sending_and_recording_leaves_two_copies_that_decide_once(requester, telegram):
    telegram.mute.add("sendMessage")
    task_id = requester.ask_approval()
    unrecorded = telegram.message_with(task_id)
    requester.daemon.stop()
    telegram.mute.clear()
    requester.daemon.start()
    wait_until(lambda: len(telegram.messages) == 2)

    assert telegram.click(unrecorded, "Approve") == "Approved."
    wait_until(lambda: all("Approved by owner" in each.text and not each.buttons for each in telegram.messages))


def test_a_429_is_waited_out_for_as_long_as_it_asks(monkeypatch, telegram):
    telegram.failures["sendMessage"] = [Refusal(429, "Too Many Requests: retry after 37", retry_after=37)]
    waits = []

    async def send_twice():
        api, trying = BotApi(telegram.url, telegram.token), bot.RetryLoop()
        for _ in range(2):
            async with trying.attempt():
                await api.send(USER, "Hello")
        await api.aclose()

    async def sleep(seconds):
        waits.append(seconds)

    monkeypatch.setattr(bot, "sleep", sleep)
    asyncio.run(send_twice())

    assert (waits, len(telegram.messages)) == ([37], 1)


def test_a_refused_message_holds_up_no_other_and_a_deleted_one_is_let_go(requester, telegram):
    requester.daemon.configure('[telegram]\ntoken = ""\n')
    first, second = requester.ask_approval(), requester.ask_approval()
    slow_down = Refusal(429, "Too Many Requests: retry after 1", retry_after=0.01)
    telegram.failures["sendMessage"] = [slow_down, bad("can't parse entities")]
    requester.daemon.configure("")

    assert telegram.message_with(second).id < telegram.message_with(first).id
    telegram.messages.clear()
    requester.daemon.command("task.approve", task_id=first)
    wait_until(lambda: "editMessageText" in telegram.calls)
    telegram.message_with(requester.ask_approval())
    assert telegram.calls.count("editMessageText") == 1


def test_each_fault_shows_in_status_and_the_token_shows_nowhere(requester, telegram, project, caplog):
    caplog.set_level(logging.DEBUG)
    token, shown = telegram.token, []
    secret = token.partition(":")[2]
    telegram.token, telegram.chats, telegram.webhook = "1:revoked", set(), "https://elsewhere.example"
    task_id = requester.ask_approval()

    for problem, mend in (
        ("check `telegram.token`", {"token": token}),
        ("press Start in the bot", {"chats": {USER}}),
        ("remove the bot", {"webhook": ""}),
    ):
        wait_for_problem(requester, problem)
        shown.append(json.dumps(requester.daemon.status()))
        vars(telegram).update(mend)
    message = telegram.message_with(task_id)
    wait_until_all_is_sent(requester)  # Or the press, and not the sender, would make the edit that fails.
    telegram.failures["editMessageText"] = [Refusal(500, f"Nothing at /bot{token}/editMessageText")]
    telegram.click(message, "Approve")
    telegram.message_with("Approved by")
    requester.daemon.stop()

    assert "Nothing at /bot4242:(hidden)" in caplog.text
    assert not any(secret in text for text in (*shown, caplog.text))
    kept = [path for path in paths_below(project.location.state) if path.is_file()]
    assert not any(secret.encode() in path.read_bytes() for path in kept)


def test_a_refused_connection_is_an_error_without_the_token(telegram):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        api = BotApi(f"http://127.0.0.1:{unheard.getsockname()[1]}", telegram.token)
        with pytest.raises(TelegramError, match="cannot be reached") as raised:
            asyncio.run(api.call("getMe"))

    assert telegram.token not in str(raised.value)


def test_the_bot_follows_the_settings_and_is_silent_while_nothing_waits(start, project, telegram):
    requester = Requester(start())
    status = requester.daemon.status
    assert status()["telegram"] is None
    token = f'[telegram]\ntoken = "{telegram.token}"\n'
    requester.daemon.configure(token)
    wait_for_problem(requester, "`telegram.user_id` is not set")
    requester.daemon.configure(f"{token}user_id = {USER}\n")
    wait_until(lambda: status()["telegram"])
    assert telegram.calls == []
    old = telegram.message_with(requester.ask_approval())
    wait_until_all_is_sent(requester)

    telegram.chats.add(2002)
    requester.daemon.configure(f'{token}user_id = 2002\nlabel = "The shop"\n')

    new = telegram.message_with("in The shop")
    assert (old.buttons, new.chat) == ({}, 2002)
    assert "not the one" in telegram.click(new, "Approve", USER)
    requester.daemon.configure("")
    wait_until(lambda: status()["telegram"] is None)
    assert not requester.call("propose_write", path="shared/a.md", content="A", commit_message="Add")["notified"]
