"""One bot for several daemons, and several bots on one database."""

import asyncio
import itertools
from dataclasses import replace

import pytest

from sidecar.config.settings import TelegramSettings
from sidecar.telegram import bot, poller, sent_records
from tests.inbox.requester import Requester
from tests.support.fake_telegram import USER, FakeTelegram
from tests.support.project import wait_until


def keep_locks_apart(monkeypatch, tmp_path):
    numbers = itertools.count()
    monkeypatch.setattr(poller, "data_folder", lambda: tmp_path / f"machine-{next(numbers)}")


@pytest.fixture
def join(monkeypatch, tmp_path):
    """Starts one more bot on the daemon's database, as another machine would. Name it before `requester`.

    They end with the daemon's own, and so before the database closes.
    """
    first, sites = [], itertools.count()
    keep_locks_apart(monkeypatch, tmp_path)
    run = bot.Bot.run

    async def watched(self):
        async with asyncio.TaskGroup() as group:
            first.extend((self._chat.services, asyncio.get_running_loop(), group))
            await run(self)

    def start_another(telegram, user):
        services, loop, group = wait_until(lambda: first)
        settings = TelegramSettings(token=telegram.token, api_url=telegram.url)
        another = bot.Bot(settings, user, replace(services, site=f"elsewhere-{next(sites)}"))
        telegram.chats.add(user)
        loop.call_soon_threadsafe(group.create_task, run(another))

    monkeypatch.setattr(bot.Bot, "run", watched)
    return start_another


@pytest.mark.slow
@pytest.mark.parametrize("on_one_machine", [True, False])
def test_repositories_share_a_bot_and_each_press_reaches_its_own(
    requester, telegram, start, make_project, monkeypatch, tmp_path, on_one_machine
):
    if not on_one_machine:
        keep_locks_apart(monkeypatch, tmp_path)
    for name in ("SIDECAR_STATE_URL", "SIDECAR_STATE_PROJECT"):  # The second has a database of its own.
        monkeypatch.delenv(name, raising=False)
    requesters = {"project": requester, "shop": Requester(start(make_project("shop")))}
    asked = [(name, each, each.ask_approval()) for _ in range(2) for name, each in requesters.items()]
    messages = [telegram.message_with(task_id, f"in {name}") for name, _, task_id in asked]
    if not on_one_machine:
        wait_until(lambda: telegram.conflicts)
        wait_until(
            lambda: "other getUpdates" in str([each.daemon.status()["problems"] for each in requesters.values()])
        )

    queries = [telegram.press(message, message.buttons["Approve"]) for message in messages]

    assert list(map(telegram.answer_to, queries)) == ["Approved."] * 4
    assert [each.status_of(task_id) for _, each, task_id in asked] == ["READY"] * 4
    wait_until(lambda: not telegram.updates)
    assert (telegram.conflicts == 0) is on_one_machine


def test_daemons_on_one_database_tell_each_person_once(join, requester, telegram):
    with FakeTelegram("77:the-token-of-another-bot") as other:
        join(telegram, USER)
        join(telegram, 2002)
        join(other, 3003)
        task_id = requester.ask_approval()
        other.message_with(task_id)
        wait_until(lambda: {each.chat for each in telegram.messages} == {USER, 2002})

        theirs = next(each for each in telegram.messages if each.chat == 2002)
        assert telegram.click(theirs, "Approve", 2002) == "Approved."

        wait_until(lambda: all("Approved by" in each.text for each in (*telegram.messages, *other.messages)))
        assert sorted(each.chat for each in (*telegram.messages, *other.messages)) == [USER, 2002, 3003]


def test_a_notice_that_one_daemon_never_finished_is_sent_by_another(join, requester, telegram, monkeypatch):
    monkeypatch.setattr(sent_records, "SENDING_SECONDS", 0.2)
    telegram.mute.add("sendMessage")
    task_id = requester.ask_approval()
    telegram.message_with(task_id)
    telegram.messages.clear()
    telegram.mute.clear()

    join(telegram, USER)

    telegram.click(telegram.message_with(task_id), "Approve")
    assert requester.status_of(task_id) == "READY"
