"""Rights and names among daemons that share PostgreSQL, and which project and member a checkout is."""

import shutil

import pytest

from sidecar.api.actors import OWNER, Permission
from sidecar.audit.write import Event
from sidecar.config.settings import StateSettings
from sidecar.errors import Forbidden, Unauthorized
from sidecar.store.state.database import StateUnavailable
from sidecar.team.membership import state_for
from tests.support.postgres import PASSWORD, Relay, in_the_first_run
from tests.support.project import Project, wait_until
from tests.support.team import connected

pytestmark = in_the_first_run


def test_a_revocation_counts_in_every_daemon_by_the_time_that_it_returns(team, monkeypatch):
    monkeypatch.setattr("sidecar.team.listener.ANSWER_SECONDS", 60)
    alice, bob = team.member("alice"), team.member("bob")
    bot = alice.holder(shared="read")
    assert bob.access.allows(bot, Permission.READ, "shared")
    alice.admin.set_grant(OWNER, "bot", "shared", ())
    with pytest.raises(Forbidden):
        bob.access.require(bot, Permission.READ, "shared", action="note.read")
    alice.tokens.revoke(OWNER, bot.token_id)
    with pytest.raises(Unauthorized, match="revoked"):
        bob.access.principal_of(bot)


def test_a_daemon_that_is_cut_off_trusts_no_token_and_then_learns_what_it_missed(team):
    with Relay(team.server) as relay:
        alice, bob = team.member("alice"), team.member("bob", relay.url)
        bot, claude = alice.holder(shared="read"), bob.local()
        relay.mode = "refuse"
        wait_until(lambda: not bob.state.is_current)
        alice.tokens.revoke(OWNER, bot.token_id)
        for actor in (bot, claude):
            with pytest.raises(StateUnavailable, match="PostgreSQL at"):
                bob.access.require(actor, Permission.READ, "shared", action="note.read")
        assert bob.access.allows(claude, Permission.CODE)
        relay.mode = "pass"
        wait_until(lambda: bob.state.is_current)
        with pytest.raises(Unauthorized, match="revoked"):
            bob.access.principal_of(bot)


def test_local_agents_and_owners_are_told_apart_by_user_and_host(team):
    alice, bob = team.member("alice"), team.member("bob")
    hers, his = alice.local(), bob.local()
    assert (hers.name, his.name) == ("claude+alice@pc", "claude+bob@pc")
    assert bob.local(hers.name).name == "claude+alice@pc+bob@pc"
    for name in ("owner", "OWNER+bob@pc"):
        with pytest.raises(Unauthorized, match="not a local agent"):
            bob.local(name)

    bob.admin.change_principal(OWNER, "claude", enabled=False)
    assert (alice.access.allows(hers, Permission.CODE), bob.access.allows(his, Permission.CODE)) == (True, False)
    alice.audit.note(Event(OWNER, "note.read", "\U0001f600".join(map(chr, range(0x20000, 0x20400)))))
    assert [each.actor for each in alice.records(actor="owner")] == ["owner+bob@pc", "owner+alice@pc"]
    assert alice.audit_query.verify(OWNER).fault is None


def test_brains_and_search_go_on_while_the_server_hangs_and_the_rest_recovers(team, project, start):
    project.write("cart.py", "def total():\n    return 1\n")
    with Relay(team.server) as relay:
        relay.mode = "hang"
        team.enrol(project, "alice", relay.url)
        daemon = start()
        client = daemon.client()
        brain = client.get_brain("cart.py")
        assert "def total(" in brain
        assert "out of reach" in brain
        assert client.call("search_code", query="total").json["hits"]
        assert "create_task" in [tool["name"] for tool in client.request("tools/list")["tools"]]

        relay.mode = "refuse"
        assert "PostgreSQL at" in client.call("create_task", space="shared", title="Lost").json["message"]
        status = daemon.status()
        assert any("PostgreSQL at" in problem for problem in status["problems"])
        assert PASSWORD not in str(status)

        relay.mode = "pass"
        connected(daemon)
        assert client.call("create_task", space="shared", title="Kept").json["created_by"] == "test-client+alice@pc"
        wait_until(lambda: "test-client+alice@pc" in [each["name"] for each in daemon.command("principal.list")])
        daemon.stop()


def test_a_brain_does_not_wait_for_a_server_that_has_just_begun_to_hang(team, project, start, monkeypatch):
    monkeypatch.setattr("sidecar.team.connections.FIRST_ANSWER_SECONDS", 600)
    project.write("cart.py", "def total():\n    return 1\n")
    with Relay(team.server) as relay:
        team.enrol(project, "alice", relay.url)
        daemon = connected(start())
        client = daemon.client()
        client.call("claim_resource", space="shared", resource_key="repo:cart.py")
        assert "test-client+alice@pc (you) holds" in client.get_brain("cart.py")
        monkeypatch.setattr("sidecar.team.postgres.PROMPT_SECONDS", 0.05)
        relay.mode = "hang"
        assert "out of reach" in client.get_brain("cart.py")
        assert daemon.command("state.show")["usable"]
        relay.mode = "refuse"
        daemon.stop()


def identity(checkout):
    """The project and the site, as they are worked out before any connection."""
    checkout.location.make_state_folder()
    state = state_for(checkout.location, StateSettings(url="postgresql://127.0.0.1/unused"))
    return state._team.project(), state.member.site


def test_every_clone_of_a_repository_is_one_project_and_a_site_of_its_own(project, make_project, tmp_path):
    other = make_project("other")
    with pytest.raises(StateUnavailable, match="no commit yet"):
        identity(other)
    for checkout, message in ((project, "First"), (project, "Second"), (other, "Another first")):
        checkout.commit(message)
    project.git("clone", "-q", ".", str(tmp_path / "clone"))
    project.git("clone", "-q", "--depth=1", project.root.as_uri(), str(tmp_path / "shallow"))
    clone = Project(tmp_path / "clone")
    clone.git("checkout", "-q", "--orphan", "pages")
    clone.commit()

    name, site = identity(project)
    copy = Project(shutil.copytree(project.root, tmp_path / "copy"))
    assert [identity(each)[0] == name for each in (clone, copy, other)] == [True, True, False]
    assert [identity(each)[1] == site for each in (project, clone, copy)] == [True, False, False]
    with pytest.raises(StateUnavailable, match=r"shallow.*`state\.project`"):
        identity(Project(tmp_path / "shallow"))
