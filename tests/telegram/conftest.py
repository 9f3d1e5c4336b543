"""Every test here has a stand-in for Telegram, which is all that its daemons can reach, and short waits."""

import pytest

from sidecar.telegram import bot, poller, send
from tests.inbox.requester import Requester
from tests.support.fake_telegram import USER, FakeTelegram


@pytest.fixture(autouse=True)
def telegram(home, monkeypatch):
    monkeypatch.setattr(bot, "FIRST_WAIT_SECONDS", 0.02)
    monkeypatch.setattr(bot, "LONGEST_WAIT_SECONDS", 0.05)
    monkeypatch.setattr(send, "LOOKING_AGAIN_SECONDS", 0.05)
    monkeypatch.setattr(poller, "TRYING_THE_LOCK_SECONDS", 0.03)
    monkeypatch.setattr(poller, "STANDING_BACK_SECONDS", 0.05)
    monkeypatch.setattr(poller, "AFTER_A_RIVAL_SECONDS", (0.02, 0.1))
    monkeypatch.setattr(poller, "LEFT_FOR_OTHERS_SECONDS", 600)
    with FakeTelegram() as fake:
        monkeypatch.setenv("SIDECAR_TELEGRAM_API_URL", fake.url)
        yield fake


@pytest.fixture
def user_settings(home):
    (home / ".config" / "sidecar").mkdir(parents=True)
    return home / ".config" / "sidecar" / "config.toml"


@pytest.fixture
def requester(telegram, user_settings, start, project):
    """A daemon whose user has the bot in the settings for all repositories."""
    user_settings.write_text(f'[telegram]\ntoken = "{telegram.token}"\nuser_id = {USER}\n')
    return Requester(start())
