import pytest

from sidecar.api.actors import OWNER, Permission, Role
from sidecar.audit.write import Event
from sidecar.errors import InvalidRequest, Unauthorized
from sidecar.secrets import find_secret
from tests.notes.notebook import GITHUB_TOKEN
from tests.support.postgres import stored_bytes


@pytest.fixture
def issued(world):
    world.admin.add_principal(OWNER, "bot", Role.ADMIN)
    return world.tokens.create(OWNER, "bot", label="laptop", expires_at=world.now + 100)


def works(world, secret):
    try:
        return world.sign_in.identify(secret, "mcp").name == "bot"
    except Unauthorized:
        return False


def test_a_secret_is_stored_nowhere_even_if_it_is_passed_by_mistake(world, issued):
    actor = world.sign_in.with_token(issued.token, "mcp", "window-1")
    world.audit.note(Event(actor, "note.read", issued.token, details={"query": issued.token}))
    with pytest.raises(InvalidRequest, match="not a name"):
        world.local(issued.token)
    world.tokens.revoke(OWNER, issued.token)
    world.close()
    stored = stored_bytes(world.state.path)
    assert issued.id.encode() in stored
    assert issued.token[-48:].encode() not in stored


def test_the_guard_on_notes_knows_a_token(issued):
    assert find_secret(f"Use {issued.token} to sign in.") is not None


def test_a_token_expires_for_one_who_is_signed_in_already(world, issued):
    actor = world.sign_in.with_token(issued.token, "mcp", "window-1")
    world.now += 99
    assert world.access.allows(actor, Permission.CODE)
    world.now += 1
    with pytest.raises(Unauthorized, match="expired"):
        world.access.require(actor, Permission.CODE, action="tool.call")


def test_the_right_id_with_the_wrong_secret_is_refused_and_audited(world, issued):
    assert not works(world, issued.token[:-48] + "a" * 48)
    assert [(each.actor, each.action) for each in world.records(outcome="denied")] == [("(unknown)", "sign_in")]


def test_rotation_keeps_the_lifetime_and_ends_the_old_token(world, issued):
    world.now += 60
    second = world.tokens.rotate(OWNER, issued.id)
    assert (second.expires_at, second.label) == (world.now + 100, "laptop")
    assert [works(world, each.token) for each in (issued, second)] == [False, True]


def test_a_grace_keeps_the_old_token_working_for_a_while(world, issued):
    second = world.tokens.rotate(OWNER, issued.id, grace_seconds=10)
    assert works(world, issued.token)
    world.now += 10
    assert [works(world, each.token) for each in (issued, second)] == [False, True]


def test_a_revoked_token_stays_so_when_the_clock_goes_back(world, issued):
    world.tokens.revoke(OWNER, issued.id)
    world.now -= 3600
    assert not works(world, issued.token)
    with pytest.raises(InvalidRequest, match="was revoked"):
        world.tokens.rotate(OWNER, issued.id)


def test_each_holder_is_recorded_as_signing_in_once(world, issued):
    for holder in ("window-1", "window-2", "window-1"):
        world.sign_in.with_token(issued.token, "mcp", holder)
    assert [each.holder for each in world.records(action="sign_in")] == ["window-1", "window-2"]
    assert world.tokens.token(OWNER, issued.id).signed_in_at == world.now


def test_a_label_that_holds_a_secret_is_refused(world):
    with pytest.raises(InvalidRequest, match="holds a GitHub token"):
        world.tokens.create(OWNER, "owner", label=GITHUB_TOKEN)
