from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from sqlalchemy import func, select

from sidecar.access.oauth.values import Refused
from sidecar.api.actors import OWNER
from sidecar.config.settings import OAuthSettings
from sidecar.errors import InvalidRequest, Unauthorized
from sidecar.secrets import find_secret
from sidecar.store.state import tables as oauth_tables
from tests.support.postgres import stored_bytes

DAY = 86_400


def is_good(oauth, pair):
    with suppress(Unauthorized):
        return bool(oauth.actor(pair))
    return False


def test_a_code_that_comes_twice_revokes_the_tokens_that_it_gave(world, oauth):
    client, code = oauth.allow(oauth.register())
    pair = oauth.exchange.redeem(client, code, oauth.resource)
    assert is_good(oauth, pair)
    with pytest.raises(Refused, match="used before"):
        oauth.exchange.redeem(client, code, oauth.resource)
    assert not is_good(oauth, pair)
    assert [(each.actor, each.outcome) for each in world.records(action="oauth.reuse")] == [
        (client.principal, "denied")
    ]


def test_a_connection_cannot_be_rotated_into_a_token_without_its_scopes(world, oauth):
    _, pair = oauth.connect()
    with pytest.raises(InvalidRequest, match="OAuth connection"):
        world.tokens.rotate(OWNER, oauth.actor(pair).token_id)
    assert is_good(oauth, pair)


def test_codes_and_tokens_hold_only_for_their_client_and_their_server(oauth):
    client, pair = oauth.connect()
    other, _ = oauth.connect()
    _, code = oauth.allow(client)
    for who, resource in ((other, oauth.resource), (client, "https://other.example/mcp")):
        with pytest.raises(Refused, match="not known"):
            oauth.exchange.redeem(who, code, resource)
        with pytest.raises(Refused, match="not known"):
            oauth.exchange.refresh(who, pair.refresh_token, resource, pair.scopes)
    with pytest.raises(Unauthorized, match="another address"):
        oauth.bearers.identify(pair.access_token, "https://other.example/mcp")
    oauth.exchange.hand_back(other.id, pair.access_token)
    assert is_good(oauth, pair)


def test_everything_expires_unless_it_is_refreshed_and_is_then_cleared_away(world, oauth):
    client, pair = oauth.connect()
    _, code = oauth.allow(client)
    world.now += 3600
    with pytest.raises(Refused, match="expired"):
        oauth.exchange.redeem(client, code, oauth.resource)
    with pytest.raises(Unauthorized, match="expired"):
        oauth.actor(pair)
    for _ in range(13):
        world.now += 29 * DAY
        pair = oauth.refresh(client, pair)
        assert is_good(oauth, pair)
    world.now += 30 * DAY
    with pytest.raises(Refused, match="expired"):
        oauth.refresh(client, pair)
    oauth.connect(client)
    with world.state.reading() as connection:
        tables = (oauth_tables.codes, oauth_tables.connections, oauth_tables.pairs)
        assert [connection.scalar(select(func.count()).select_from(table)) for table in tables] == [1, 1, 1]


@pytest.mark.parametrize("since", ["its successor was used", "its successor was refreshed", "a minute", "strict"])
def test_a_refresh_token_that_comes_again_ends_its_connection_and_no_other(world, oauth, since):
    client, first = oauth.connect()
    _, elsewhere = oauth.connect(client)
    latest = oauth.refresh(client, first)
    match since:
        case "its successor was used":
            oauth.actor(latest)
        case "its successor was refreshed":
            latest = oauth.refresh(client, latest)
        case "a minute":
            world.now += 60
        case "strict":
            oauth.current = OAuthSettings(retry_seconds=0)
    with pytest.raises(Refused, match="used before"):
        oauth.refresh(client, first)
    with pytest.raises(Refused, match="revoked"):
        oauth.refresh(client, latest)
    assert [is_good(oauth, pair) for pair in (first, latest, elsewhere)] == [False, False, True]


@pytest.mark.parametrize("kept", [0, 1])
def test_a_refresh_whose_reply_was_lost_can_be_repeated_but_only_one_reply_goes_on(world, oauth, kept):
    client, first = oauth.connect()
    replies = [oauth.refresh(client, first), oauth.refresh(client, first)]
    world.now += 3000
    latest = oauth.refresh(client, replies[kept])
    with pytest.raises(Refused, match="used before"):
        oauth.refresh(client, replies[1 - kept])
    assert not is_good(oauth, latest)


def test_repeating_a_refresh_does_not_prolong_the_time_for_it(world, oauth):
    client, first = oauth.connect()
    for _ in range(2):
        oauth.refresh(client, first)
        world.now += 40
    with pytest.raises(Refused, match="used before"):
        oauth.refresh(client, first)


def test_a_refresh_can_narrow_one_token_and_never_widens_any(oauth):
    client, pair = oauth.connect(scope="brainy:knowledge:read brainy:tasks:read")
    narrow = oauth.refresh(client, pair, ["brainy:tasks:read", "brainy:tasks:write"])
    assert oauth.actor(narrow).within == {"read_tasks", "code", "source", "model"}
    assert oauth.refresh(client, narrow, pair.scopes).scopes == pair.scopes


def test_disabling_the_principal_pauses_a_connection_and_revoking_its_token_ends_it(world, oauth):
    client, pair = oauth.connect()
    token_id = oauth.actor(pair).token_id
    world.admin.change_principal(OWNER, client.principal, enabled=False)
    assert not is_good(oauth, pair)
    with pytest.raises(Refused, match="disabled"):
        oauth.refresh(client, pair)
    world.admin.change_principal(OWNER, client.principal, enabled=True)
    assert is_good(oauth, oauth.refresh(client, pair))
    world.tokens.revoke(OWNER, token_id)
    assert [is_good(oauth, pair) for _ in range(20)] == [False] * 20
    assert len(world.records(action="sign_in")) == 1


def test_daemons_on_one_database_agree_on_every_token(oauth, other_daemon):
    client, pair = oauth.connect()
    assert other_daemon.actor(pair) == oauth.actor(pair)
    latest = other_daemon.refresh(client, pair)
    assert is_good(oauth, latest)
    with pytest.raises(Refused, match="used before"):
        other_daemon.refresh(client, pair)
    assert not is_good(oauth, latest)


def test_of_many_who_race_with_one_code_one_gets_tokens(oauth, other_daemon):
    client, code = oauth.allow(oauth.register())

    def redeem(server):
        with suppress(Refused):
            return server.exchange.redeem(client, code, oauth.resource)

    with ThreadPoolExecutor(6) as pool:
        assert len(list(filter(None, pool.map(redeem, [oauth, other_daemon] * 3)))) == 1


def test_no_secret_is_stored_and_the_guard_of_the_notes_knows_each_kind(world, oauth):
    client, secret = oauth.registrations.register("App", ["https://app.example/"], None, with_secret=True)
    client, code = oauth.allow(client)
    pair = oauth.exchange.redeem(client, code, oauth.resource)
    stored = stored_bytes(world.state.path)
    assert client.id.encode() in stored
    for text in (secret, code, pair.access_token, pair.refresh_token):
        assert text[-48:].encode() not in stored
        assert find_secret(f"It was {text}, I think.").kind == "a Sidecar OAuth secret"
