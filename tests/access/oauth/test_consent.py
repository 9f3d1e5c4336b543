import pytest

from sidecar.access.oauth.registration import check_resource, is_redirect_uri, redirect_for
from sidecar.access.oauth.values import Refused
from sidecar.api.actors import OWNER, Permission, Role
from sidecar.api.oauth import Level, Rights
from sidecar.config.settings import OAuthSettings
from sidecar.errors import Forbidden, InvalidRequest, NotFound, Unauthorized

ALLOWED = (
    "https://claude.ai/api/mcp/auth_callback",
    "https://app.example:8443/cb?tenant=a%20b",
    "http://localhost:3118/callback",
    "http://[::1]/",
    "cursor://anysphere.cursor-mcp/oauth/callback",
    "com.example.app:/done",
)
REFUSED = (
    "http://app.example/callback",
    "http://localhost.app.example/",
    "http://localhost\\@app.example/",
    "https://claude.ai@app.example/",
    "https://app.example/#fragment",
    "https://app.example/a b",
    "https://app.example/\n",
    "https://app.example:port/",
    "https://cläude.ai/",
    "https:///path",
    "javascript://%0aalert(1)",
    "data:/text/html,x",
    "file:///notes",
    "/relative",
    f"https://app.example/{'x' * 1000}",
)


def test_a_code_goes_only_to_https_the_loopback_or_an_app(oauth):
    assert [uri for uri in (*ALLOWED, *REFUSED) if is_redirect_uri(uri)] == list(ALLOWED)
    for uris in ([], [ALLOWED[0], REFUSED[0]], [ALLOWED[0]] * 11):
        with pytest.raises(Refused, match="redirect address"):
            oauth.registrations.register("App", uris, None, with_secret=False)


def test_a_redirect_matches_exactly_but_for_the_port_on_the_loopback(oauth):
    local, remote = oauth.register(uri="http://127.0.0.1:5000/cb"), oauth.register(uri="https://app.example/cb")
    assert redirect_for(local, "http://127.0.0.1:6001/cb") == "http://127.0.0.1:6001/cb"
    assert redirect_for(remote, None) == "https://app.example/cb"
    for client, asked in (
        (local, "http://127.0.0.1:5000/other"),
        (local, "http://localhost:5000/cb"),
        (remote, "https://app.example:8443/cb"),
        (remote, "https://app.example/cb/more"),
        (remote, "https://app.example/cb?next=1"),
    ):
        with pytest.raises(Refused):
            redirect_for(client, asked)


def test_a_client_may_name_this_server_in_any_spelling_and_no_other(oauth):
    for asked in (None, "https://brain.example/", "HTTPS://Brain.Example:443/mcp/", f"{oauth.resource}?toolsets=code"):
        check_resource(asked, oauth.resource)
    for asked in ("http://brain.example/mcp", "https://brain.example/admin", "https://other.example/mcp", "x", "//["):
        with pytest.raises(Refused, match=oauth.resource):
            check_resource(asked, oauth.resource)


def test_registering_is_bounded_and_leaves_no_principal_or_record(world, oauth):
    def names():
        return [each.client.name for each in oauth.clients.listed(OWNER)]

    oauth.connect(oauth.register("allowed"))
    before = world.records(), world.admin.principals(OWNER)
    oauth.current = OAuthSettings(waiting_clients=2)
    for name in ("first", "second", "third"):
        world.now += 1
        oauth.register(name)
    assert names() == ["allowed", "third", "second"]
    world.now += 8 * 86_400
    oauth.register("late")
    assert names() == ["allowed", "late"]
    assert (world.records(), world.admin.principals(OWNER)) == before


def test_each_client_gets_a_principal_of_its_own_that_passes_for_no_other(world, oauth):
    twin = oauth.register("Claude")
    squatter = world.local(f"oauth-claude-{twin.id[:4]}")
    clients = [twin, *map(oauth.register, ("Claude", "owner", "\u043ewner\u202e", "", "é" * 500))]
    names = [oauth.allow(client)[0].principal for client in clients]
    assert len({*names, squatter.name}) == len(clients) + 1
    assert [name[:-5] for name in names[1:]] == [
        f"oauth-{s}" for s in ("claude", "owner", "wner", "unnamed-client", "client")
    ]


def test_a_client_may_do_what_was_chosen_within_what_it_asked_for(world, oauth):
    def held(pair, space):
        return {each for each in Permission if world.access.allows(oauth.actor(pair), each, space)}

    rights = Rights({"shared": Level.WRITE, "team": Level.READ}, code=True)
    client, full = oauth.connect(rights=rights)
    _, narrow = oauth.connect(client, rights=rights, scope="openid brainy:knowledge:read")
    reading = {"code", "read", "propose", "read_tasks"}
    assert held(full, "shared") == {*reading, "write", "create_tasks", "claim_tasks", "complete_tasks"}
    assert (held(full, "team"), held(full, "systems")) == (reading, {"code"})
    assert held(narrow, "shared") == {"code", "read"}
    world.admin.change_principal(OWNER, client.principal, role=Role.ADMIN)
    assert not held(full, "shared") & {"admin", "local"}
    assert oauth.clients.report(OWNER, client.id).rights.spaces["systems"] is Level.WRITE


def test_a_client_that_names_no_scope_gets_those_that_it_registered(oauth):
    assert len(oauth.connect(scope="offline_access")[1].scopes) == 4
    assert oauth.connect(oauth.register(scope="brainy:tasks:read x"))[1].scopes == ("brainy:tasks:read",)


def test_a_second_consent_changes_the_same_principal_and_keeps_finer_grants(world, oauth):
    client, first = oauth.connect(rights=Rights({"shared": Level.WRITE, "team": Level.WRITE}, model=True))
    world.admin.set_grant(OWNER, client.principal, "shared", [Permission.CREATE_TASKS])
    again, _ = oauth.connect(client, rights=Rights({"shared": Level.WRITE, "team": Level.NONE}))
    assert again.principal == client.principal
    grants = world.admin.grants(OWNER, client.principal)
    assert [(each.space, each.permissions) for each in grants] == [("shared", ["read", "propose", "create_tasks"])]
    assert not world.access.allows(oauth.actor(first), Permission.MODEL)


def test_only_an_admin_consents_or_sees_clients_and_a_bad_choice_changes_nothing(world, oauth):
    editor, client = world.holder("ed", Role.EDITOR, shared="all"), oauth.register()
    for attempt in (
        lambda: oauth.allow(client, actor=editor),
        lambda: oauth.clients.listed(editor),
        lambda: oauth.clients.report(editor, client.id),
        lambda: oauth.clients.change(editor, client.id, Rights(code=True)),
        lambda: oauth.clients.revoke(editor, client.id),
    ):
        with pytest.raises(Forbidden):
            attempt()
    with pytest.raises(NotFound, match="no space `gone`"):
        oauth.allow(client, Rights({"shared": Level.READ, "gone": Level.READ}))
    with pytest.raises(InvalidRequest, match="do nothing"):
        oauth.allow(client, Rights({"shared": Level.NONE}))
    assert oauth.clients.report(OWNER, client.id).state == "waiting"


def test_revoking_a_client_ends_its_connections_codes_and_grants_until_a_new_consent(world, oauth):
    client, pair = oauth.connect(rights=Rights({"team": Level.READ}, code=True))
    _, bystander = oauth.connect(oauth.register("ChatGPT"))
    actor, (_, code) = oauth.actor(pair), oauth.allow(client, Rights(code=True))
    oauth.clients.revoke(OWNER, "claude")
    with pytest.raises(Unauthorized):
        world.access.principal_of(actor)
    with pytest.raises(Refused):
        oauth.exchange.redeem(client, code, oauth.resource)
    report = oauth.clients.report(OWNER, client.principal)
    assert (report.state, report.rights.code, set(report.rights.spaces.values())) == ("disconnected", False, {"none"})
    assert world.access.spaces(oauth.actor(bystander)) == ["shared"]
    assert oauth.actor(oauth.connect(client)[1]).name == client.principal

    oauth.clients.revoke(OWNER, client.id, forget=True)
    assert [each.client.name for each in oauth.clients.listed(OWNER)] == ["ChatGPT"]
    assert not world.admin.principal(OWNER, client.principal).enabled


def test_a_name_that_a_client_chose_never_stands_for_another_client(oauth):
    client, _ = oauth.connect()
    for name in (client.id, client.principal, "Claude"):
        oauth.register(name)
    assert (
        oauth.clients.report(OWNER, client.id).client == oauth.clients.report(OWNER, client.principal).client == client
    )
    with pytest.raises(InvalidRequest, match="2 clients have that name"):
        oauth.clients.revoke(OWNER, "Claude")
