"""Tasks, claims and jobs among daemons that share PostgreSQL."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from sidecar.api.actors import OWNER
from sidecar.api.claims import TakeClaim
from sidecar.api.dispatch import Agent
from sidecar.dispatch.agents import Agents
from sidecar.dispatch.jobs import JobRecords
from sidecar.errors import Conflict, InvalidRequest, NotFound
from sidecar.hooks.claim_check import ClaimCheck, HookCaller
from sidecar.hooks.proxies import ConnectedProxies
from tests.dispatch.driver import WAITS, DispatchDriver
from tests.support.postgres import Relay, in_the_first_run
from tests.support.project import wait_until
from tests.support.team import connected

pytestmark = in_the_first_run


@pytest.fixture
def pair(team):
    return team.member("alice"), team.member("bob")


def at_once(*calls):
    """The results of those that were not refused."""

    def attempt(call):
        with suppress(Conflict, InvalidRequest, NotFound):
            return call()

    with ThreadPoolExecutor(len(calls)) as threads:
        return list(filter(None, threads.map(attempt, calls)))


def wait_until_gone(world, site):
    def is_gone():
        with world.state.reading() as connection:
            return world.state.absent(connection, [site])

    wait_until(is_gone)


def test_racing_daemons_give_no_task_twice_and_make_no_overlap_or_cycle(pair):
    alice, bob = pair
    ids = [alice.create() for _ in range(6)]
    claimed = at_once(*(lambda world=world: world.work.task_claims.claim(OWNER).task.id for world in pair * 4))
    assert sorted(claimed) == sorted(ids)
    for number in range(5):
        keys = zip(pair, (f"repo:{number}/**", f"repo:{number}/a.py"), strict=True)
        assert len(at_once(*(lambda world=world, key=key: world.claim(OWNER, key) for world, key in keys))) == 1
        one, other = alice.create(), bob.create()
        links = ((alice, one, other), (bob, other, one))
        assert len(at_once(*(lambda w=w, a=a, b=b: w.update(OWNER, a, dependencies=(b,)) for w, a, b in links))) == 1
    assert bob.audit_query.verify(OWNER).fault is None


def test_a_teammates_claim_is_heard_of_and_warns_but_stops_no_edit(pair):
    alice, bob = pair
    bob.work.claims.on_file(bob.root, "a.py")
    alice.work.claims.take(bob.call(OWNER), TakeClaim(resource_key="repo:a.py"))  # The same path on both machines.
    wait_until(lambda: not bob.work.claims.claimed_files.rules_out("a.py"))

    def before_edit(world):
        return ClaimCheck(world.work).before_edit(
            HookCaller(world.local(), bob.root, "", ConnectedProxies().match("", ())), ["a.py"]
        )

    assert (before_edit(alice).blocks, before_edit(bob).blocks) == (True, False)
    assert "by owner+alice@pc on another machine" in before_edit(bob).text
    with pytest.raises(Conflict, match=r"claimed by owner\+alice@pc"):
        bob.claim(OWNER, "repo:A.py")


def test_the_leases_of_a_dead_daemons_proxies_end_in_a_minute_unless_it_is_back(team, pair):
    alice, bob = pair
    alice.claim(alice.window(), "followed")
    alice.claim(alice.window(), "fixed", lease_seconds=3600)

    def held_after(seconds):
        bob.work.end_due_leases()
        team.pass_time(seconds)
        return bob.held()

    assert held_after(61) == ["fixed", "followed"]
    alice.close()
    wait_until_gone(bob, alice.state.member.site)
    assert held_after(59) == ["fixed", "followed"]
    alice = team.member("alice")
    alice.window()
    alice.work.follow_proxies()
    assert held_after(61) == ["fixed", "followed"]
    alice.close()
    wait_until_gone(bob, alice.state.member.site)
    assert held_after(61) == ["fixed"]


def test_an_owners_word_counts_on_their_own_machine_until_anyone_else_changes_the_task(team, pair):
    alice, bob = pair
    task_id = alice.create()

    def vouched():
        return [world.task(task_id).owner_vouched for world in pair]

    assert vouched() == [True, False]
    bob.approve(OWNER, task_id)
    assert vouched() == [True, True]
    assert (bob.task(task_id).created_by, alice.task(task_id).approved_by) == ("owner+alice@pc", "owner+bob@pc")
    on_record = bob.access.registry.current.on_record
    assert (on_record("owner+alice@pc").name, on_record("owner+alice@pc+bob@pc")) == ("owner", None)
    bob.update(OWNER, task_id, description="Do more")
    assert vouched() == [False, False]
    bob.approve(OWNER, task_id)
    assert vouched() == [False, True]
    alice.approve(OWNER, task_id)
    team.sql("UPDATE tasks SET description = 'Do harm', owner_vouched = true")
    assert vouched() == [False, False]
    assert [step.actor for step in bob.work.query.get(OWNER, task_id)[1]][:2] == ["owner+alice@pc", "owner+bob@pc"]


def test_a_job_is_its_own_daemons_to_recover_and_holds_its_task_only_while_it_is_heard_from(team, pair):
    alice, bob = pair
    task = alice.task(alice.create())
    hers, his = (JobRecords(world.state, world.audit) for world in pair)
    for world in pair:
        roster = Agents(world.state, world.audit, world.access, world.admin)
        roster.add(OWNER, Agent("coder", "command"))
        roster.resume(OWNER)
    assert hers.begin("j-1", "coder+alice@pc", task)
    assert (len(hers.unfinished()), len(his.unfinished())) == (1, 0)
    assert his.begin("j-2", "coder+bob@pc", task) is None
    team.pass_time(his.next_retry(bob.now) - bob.now)
    assert his.begin("j-2", "coder+alice@pc", task) is None
    assert his.begin("j-2", "coder+bob@pc", task)


def test_a_teammates_task_runs_no_command_here_until_approved_here_and_outlasts_an_outage(
    team, project, start, tmp_path, monkeypatch
):
    bob = team.member("bob")
    project.commit()
    with Relay(team.server) as relay:
        for name, value in team.settings("alice", relay.url)["state"].items():
            monkeypatch.setenv(f"SIDECAR_STATE_{name.upper()}", value)
        driver = DispatchDriver(connected(start(set_up=False)), tmp_path)
        driver.add_agent(f"assert 'SIDECAR_STATE_URL' not in os.environ{WAITS}tell('ended', 1)")
        his = bob.create(preferred_agent="coder")
        bob.approve(OWNER, his)
        assert "not a teammate" in driver.why(his, "coder+alice@pc")
        assert driver.jobs() == []

        driver.command("task.approve", task_id=his)
        driver.told(his)
        relay.mode = "refuse"
        wait_until(lambda: not driver.command("state.show")["usable"])
        driver.go()
        driver.told("ended")
        relay.mode = "pass"
        connected(driver.daemon)
        driver.wait(his)
        assert driver.statuses() == ["SUCCEEDED"]
        driver.daemon.stop()
