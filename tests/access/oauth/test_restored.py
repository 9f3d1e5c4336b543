"""The state goes back to a copy, while the clients hold what they were given since."""

from contextlib import closing

import pytest

from sidecar.backup.restrictions import LaterState, carry_over
from sidecar.config.settings import LocalAgents
from sidecar.errors import SidecarError
from tests.support.postgres import sqlite_only

pytestmark = sqlite_only


def test_what_a_client_has_spent_stays_so_while_an_idle_connection_goes_on(world, oauth, tmp_path):
    client, idle = oauth.connect()
    (_, spent), (_, code) = oauth.connect(client), oauth.allow(client)
    world.state.copy_to(copy := tmp_path / "copy.db")
    oauth.refresh(client, spent)
    oauth.exchange.redeem(client, code, oauth.resource)

    assert "stay revoked" in carry_over(copy, [LaterState(world.state.path)], LocalAgents.PROPOSE)[0]

    with closing(type(world)(copy)) as restored:
        oauth = type(oauth)(restored)
        with pytest.raises(SidecarError, match="connection is revoked"):
            oauth.refresh(client, spent)
        with pytest.raises(SidecarError, match="code is not known"):
            oauth.exchange.redeem(client, code, oauth.resource)
        assert oauth.actor(oauth.refresh(client, idle)).name == client.principal


def test_a_replaced_state_that_is_missing_or_never_knew_a_token_is_not_relied_on(world, oauth, tmp_path):
    world.state.copy_to(tmp_path / "new.db")
    client, pair = oauth.connect()

    for name in ("new.db", "missing.db"):
        world.state.copy_to(copy := tmp_path / f"over-{name}")
        assert "Ended 1 OAuth connection" in " ".join(
            carry_over(copy, [LaterState(tmp_path / name)], LocalAgents.PROPOSE)
        )
        with closing(type(world)(copy)) as restored, pytest.raises(SidecarError, match="connection is revoked"):
            type(oauth)(restored).refresh(client, pair)
