import re
import tomllib

import pytest
from typer.testing import CliRunner

from sidecar.cli.telegram import app as group
from tests.support.fake_telegram import USER
from tests.support.windows import has_mode_600


def test_setup_finds_the_person_with_the_link_and_keeps_the_other_settings(
    project, telegram, user_settings, monkeypatch
):
    user_settings.write_bytes(b"\xef\xbb\xbf# Mine\r\n[brains]\r\nplacement = 'none'\r\n")
    said = []

    def read_and_follow(line, *_):
        said.append(line)
        if link := re.search(r"https://t\.me/stand_in_bot\?start=(\S+)", line):
            telegram.write("/start", 666)
            telegram.write("/start sidecar-guessed", 666)
            telegram.write(f"/start {link[1]}")

    monkeypatch.setattr("sidecar.cli.telegram.say", read_and_follow)
    CliRunner().invoke(group, ["setup", "--root", str(project.root)], f"{telegram.token}\r\n", catch_exceptions=False)

    assert f"(user {USER}) now decides as `owner`" in said[-1]
    saved = user_settings.read_bytes()
    assert saved.startswith(b"\xef\xbb\xbf# Mine\r\n[brains]\r\nplacement = 'none'\r\n")
    assert tomllib.loads(saved.decode("utf-8-sig"))["telegram"] == {"token": telegram.token, "user_id": USER}
    assert has_mode_600(user_settings)
    CliRunner().invoke(group, ["test", "--root", str(project.root)])
    assert f"@stand_in_bot has sent a test message to chat {USER}" in said[-1]
    assert [(each.chat, "from project" in each.text) for each in telegram.messages] == [(USER, True)] * 2


@pytest.mark.parametrize(
    ("command", "typed", "cause"),
    [
        ("test", "", "run `sidecar telegram setup`"),
        ("setup", "\n", "No token was given"),
        ("setup", "my secret/../x\n", "not a bot's token"),
        ("setup", "4242:a-secret-that-was-revoked\n", "Unauthorized"),
        ("setup", None, "has a webhook"),
    ],
)
def test_a_failed_setup_says_why_and_saves_nothing(project, telegram, user_settings, command, typed, cause):
    telegram.webhook = "https://elsewhere.example"

    done = CliRunner().invoke(group, [command, "--root", str(project.root)], telegram.token if typed is None else typed)

    assert cause in str(done.exception)
    assert "secret" not in str(done.exception)
    assert not user_settings.exists()
