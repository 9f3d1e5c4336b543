"""The command groups, run in this process against a real daemon."""

import csv
import json
import shlex
import time
from functools import partial
from types import SimpleNamespace

import pytest

from sidecar.cli import options
from sidecar.cli.access import audit
from sidecar.errors import SidecarError
from tests.support.command_line import run_line
from tests.support.postgres import UNGUARD, query


@pytest.fixture
def run(project, start):
    start()
    return partial(run_line, project)


def test_the_owner_sets_up_a_bot_and_takes_it_down_again(run, monkeypatch):
    assert "Added bot as READER." in run("principal add bot --role reader")
    assert "private" in run("space add hr --private")
    assert "does not allow write" in run("grant set bot hr write --code")
    run("principal set bot --role AGENT")
    assert run("grant list").splitlines() == [
        "PRINCIPAL  SPACE  FROM   MAY",
        "bot        hr     grant  read, propose, write",
    ]
    assert run("grant show bot hr") in run("space show hr")
    secret = run("token create bot --expires 2d --label laptop").strip()
    (token,) = json.loads(run("token list --json"))
    assert round((token["expires_at"] - token["created_at"]) / 3600) == 48
    assert "laptop" in run(f"token show {secret}")
    second = json.loads(run(f"token rotate {token['id']} --grace 1h --json"))
    assert "is revoked" in run(f"token revoke {second['id']}")
    assert "nothing" in run("grant revoke bot hr")
    assert "disabled" in run("principal disable bot")
    shown = run("principal show bot")
    assert "No grants" in shown
    assert "revoked" in shown
    assert secret not in shown + run("audit export")
    assert "open to local agents" in run("space set hr --open")
    assert "hr        no" in run("space list")
    assert "bot    AGENT  token  no" in run("principal list")
    monkeypatch.setattr(options, "time", SimpleNamespace(time=lambda: time.time() + 5 * 3600))  # A clock that is off.
    recent = json.loads(run("audit list --action token --since 1h --until 2999-01-01 --json"))
    assert [each["action"] for each in recent] == ["token.create", "token.rotate", "token.revoke"]
    assert "No audit record" in run("audit list --until 1h")
    for wrong in ("grant set bot", "grant set bot hr", "token create bot --expires soon", "audit list --until x"):
        run(wrong, status=2)


def test_the_log_is_exported_whole_and_inert_and_verified(run, project, tmp_path, monkeypatch):
    monkeypatch.setattr(audit, "RECORDS_A_PAGE", 2)
    spaces = ["=1+1", "@sum", "a,'b'", "Büro", "+x"]
    for space in spaces:
        run(f"space add {shlex.quote(space)}")
    assert [json.loads(line)["space"] for line in run("audit export --action space").splitlines()] == spaces
    run(f"audit export {tmp_path}/log.csv --action space")
    with open(tmp_path / "log.csv", encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["space"] for row in rows] == ["'=1+1", "'@sum", "a,'b'", "Büro", "'+x"]
    assert all('"' in row["details"] and json.loads(row["details"]) for row in rows)
    with pytest.raises(SidecarError, match="exists already"):
        run(f"audit export {tmp_path}/log.csv")
    assert "space.add" in run("audit show 1")
    assert "intact" in run(f"audit verify --checkpoint {json.loads(run('audit verify --json'))['checkpoint']}")

    query(project.location.state / "state.db", f"{UNGUARD} UPDATE audit SET details = '?' WHERE number = 2")
    with pytest.raises(SidecarError, match="record 2 was changed"):
        run("audit verify")
    assert "?" in run("audit show 2")
