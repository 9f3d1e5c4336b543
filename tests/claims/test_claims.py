import itertools
import os
import re

import pytest

from sidecar.api.actors import OWNER
from sidecar.api.task_values import Status
from sidecar.claims import rows
from sidecar.claims.keys import Key
from sidecar.claims.leases import InvalidClaim
from sidecar.claims.lost_leases import notice_of
from sidecar.errors import Conflict, InvalidRequest, NotFound
from tests.support.postgres import stored_bytes

NFC, NFD = "caf\u00e9", "cafe\u0301"
NAMES = ["api.example.com", "release/v1.2", "deploy-*", "https://example.com/a.py", "/dev/null", "the new cart.py"]
NAMES += ["src:build", "src review", "db, cache", "file:/etc/passwd"]
PLAIN_PATHS = ["src/C#/a.cs", "src/my notes.md", "src/it's.md", "src/(auth)/a.ts", "src/a.py, b.py", "src/a.py#1"]


@pytest.mark.parametrize(
    "key",
    [
        "repo:./src//auth/a.py",
        "REPO: src\\auth\\a.py",
        "repo:src/auth",
        "repo:src/",
        "repo:.",
        "repo:link/a.py",
        "repo:/src/x/../auth/*.py",
        "repo:{root}/src/auth/a.py",
        "repo:src/{api,auth/{a, b}}.{ts,py}",
        "src/auth/a.py",
        "./src/auth/a.py",
        "src\\auth",
        "{root}/src/auth/a.py",
        "src/**",
        "**/*.{py,ts}",
        "s?c/**.py",
        '["db", "link/a.py"]',
        *(f"src/auth/a.py{place}" for place in ("::test[a/b]", ":12", ":12:5", ":Cart.total", "#L3-L9", "(12)")),
        "repo:src/auth/a.py#t",
        "file:src/auth/a.py",
        "path:src/auth",
        "file://{root}/src/auth/%61.py",
        "file://localhost{root}/src/auth/a.py:3",
    ],
)
def test_every_spelling_of_a_file_conflicts_in_any_space(world, key):
    (world.root / "src/auth").mkdir(parents=True)
    if "link" in key:
        (world.root / "link").symlink_to("src/auth")
    world.claim(world.window("ada"), "repo:src/auth/a.py", note="Renaming")
    with pytest.raises(Conflict, match=r"by ada until \S+ \(Renaming\)"):
        world.claim(world.window("bob", "window-2"), key.replace("{root}", str(world.root)), "team")


@pytest.mark.parametrize(
    ("given", "keys"),
    [
        ("repo:web/*.{ts,tsx}", ["repo:web/*.ts", "repo:web/*.tsx"]),
        ("src/a{,.test}.py", ["repo:src/a.py", "repo:src/a.test.py"]),
        ("db-{a,b,a}", ["db-a", "db-b"]),
        (["src/new.py", "repo:src/new.py", "staging-db"], ["repo:src/new.py", "staging-db"]),
        ("app/[id]/page.tsx", ["repo:app/[id]/page.tsx"]),
        ("src/{a,b}.txt", ["repo:src/{a,b}.txt"]),
        ("{x,y}/*.{c,h}", ["repo:{x,y}/*.c", "repo:{x,y}/*.h"]),
        ("repo:{{name}}/{id/a,b", ["repo:{{name}}/{id/a,b"]),
        (
            "{new.py,lib/new.go,./LICENSE,src/Makefile}",
            ["repo:new.py", "repo:lib/new.go", "repo:LICENSE", "repo:src/Makefile"],
        ),
        (NAMES, NAMES),
        (["newdir/", "other/*", "new.py:3"], ["repo:newdir/", "repo:other/*", "repo:new.py"]),
        (PLAIN_PATHS, [f"repo:{path}" for path in PLAIN_PATHS]),
    ],
)
def test_what_a_key_stands_for(world, given, keys):
    for folder in ("src", "{x,y}"):
        (world.root / folder).mkdir()
    for name in ("{a,b}.txt", "a.py, b.py", "a.py#1"):
        (world.root / "src" / name).touch()
    assert [claim.resource_key for claim in world.claim(world.window(), given).claims] == keys


@pytest.mark.parametrize(
    "key",
    [
        *("src/a.py, web/a.ts", "repo:src/a.py;db", "db,src", "src/a.py:1, b.py:2", "new.py other.py", "src/** web/**"),
        *("['new.py']", "`src/a.py`", "src/a.py (total)", "editing src/a.py"),
    ],
)
def test_a_key_that_only_mentions_a_file_is_refused(world, key):
    (world.root / "src").mkdir()
    (world.root / "src/a.py").touch()
    with pytest.raises(InvalidRequest, match="would not cover"):
        world.claim(OWNER, key)


def test_a_path_into_another_worktree_is_that_file_of_the_repository(world, project, tmp_path_factory):
    beside, within = tmp_path_factory.mktemp("worktrees").resolve() / "beside", project.root / "trees/within"
    project.git("commit", "--allow-empty", "-m", "Begin")
    for folder in (beside, within):
        project.git("worktree", "add", "--detach", str(folder))
    world.claim(OWNER, "repo:src/a.py")
    for world.root, other in itertools.permutations((project.root, beside, within), 2):
        for key in (f"{other}/src/a.py", f"repo:{os.path.relpath(other, world.root)}/src/*"):
            with pytest.raises(Conflict):
                world.claim(OWNER, key)


@pytest.mark.parametrize(("on_disk", "first", "second"), [(NFD, NFC, NFD), (NFC, NFD, NFC), (NFD, NFC, NFC)])
def test_every_unicode_form_is_one_key_and_one_target(world, on_disk, first, second):
    (world.root / on_disk).mkdir()
    (world.root / on_disk / "a.py").touch()
    agent = world.window()
    token = world.claim(agent, [first, f"db-{first}"]).claim_token
    for key in (f"{world.root}/{second}/a.py", "**/*.py", f"db-{second}"):
        with pytest.raises(Conflict):
            world.claim(OWNER, key)
    assert world.work.claims.on_file(world.root, f"{second}/a.py")
    task_id = world.create(target_ref=f"{first}/a.py:3")
    assert [task.id for task in world.work.query.about(OWNER, f"{on_disk}/a.py", 5)] == [task_id]
    world.release(agent, [second, f"db-{second}"], token)
    assert world.held() == []


def test_a_list_is_claimed_and_renewed_whole_or_not_at_all_and_released_in_any_parts(world):
    agent = world.window()
    world.claim(OWNER, "c.py")
    with pytest.raises(Conflict):
        world.claim(agent, ["a.py", "c.py"])
    assert world.held() == ["repo:c.py"]
    token = world.claim(agent, ["{a,b}.py", "db"], lease_seconds=10).claim_token
    world.renew(agent, ["db", "{a,b}.py"], token, 20)
    world.force_release("{b,c}.py")
    with pytest.raises(InvalidClaim, match=r"repo:b\.py"):
        world.renew(agent, "{a,b}.py", token, 1)
    world.now += 15
    assert world.held() == ["db", "repo:a.py"]
    world.release(agent, "{a,b}.py", token)
    assert world.held() == ["db"]


@pytest.mark.parametrize(
    "key", [Key("src/a.py"), Key(f"db-{NFD}"), Key("repo:*.{c,h}", "*.{c,h}"), Key("repo:a.py#t", "a.py#t")]
)
def test_a_claim_whose_key_was_read_otherwise_at_the_time_still_conflicts_and_ends(world, key):
    agent = world.window()
    lease, token = world.work.leases.grant(agent, 60, world.now)
    with world.state.writing() as connection:
        rows.add(connection, rows.Claim("shared", key, lease, world.root, ""))
    with pytest.raises(Conflict):
        world.claim(OWNER, key.text)
    world.renew(agent, key.text, token)
    world.force_release(key.text)
    assert world.held() == []


def lose_a_task(how):
    def lose(world, agent):
        task_id = world.work.task_claims.claim(agent, world.create(), lease_seconds=10).task.id
        how(world, task_id)

    return lose


def claim_and_wait(seconds, **terms):
    def lose(world, agent):
        world.claim(agent, "db", **terms)
        world.now += seconds

    return lose


@pytest.mark.parametrize(
    ("lose", "told"),
    [
        (claim_and_wait(10, lease_seconds=10), r"`db` ran out at \S+Z\."),
        (claim_and_wait(4 * 3600), "`db` ran out at .*4 hours at most"),
        (lose_a_task(lambda world, task: world.work.task_claims.force_release(OWNER, task)), "was released by owner"),
        (lose_a_task(lambda world, task: world.update(OWNER, task, Status.CANCELLED)), "CANCELLED, by owner"),
        (lose_a_task(lambda world, task: world.update(OWNER, task, Status.BLOCKED)), "BLOCKED, by owner"),
        (lose_a_task(lambda world, _: setattr(world, "now", world.now + 10)), r"task t-\w+ ran out"),
    ],
)
def test_a_holder_is_told_once_of_what_it_lost_and_never_of_what_it_gave_up(world, lose, told):
    agent = world.window()
    world.finish(agent, world.create())
    world.update(agent, world.work.task_claims.claim(agent, world.create()).task.id, Status.BLOCKED)
    world.release(agent, "own", world.claim(agent, "own").claim_token)
    lose(world, agent)
    world.work.end_due_leases()
    world.restart()
    lost = world.work.lost_leases
    (loss,) = lost.take(lost.untold([agent.holder]))
    assert re.search(told, notice_of([loss]))
    assert lost.untold([agent.holder]) == lost.take([loss]) == []
    lost.delete_told()
    world.restart()
    assert world.work.lost_leases.untold([agent.holder]) == []


@pytest.mark.parametrize(
    "key",
    ["", "repo:", "repo:../x", "repo:/etc/passwd", "a\nb", "x" * 513, "repo:" + "?" * 33, "[]", "{a,}", "{a,b}" * 100],
)
def test_a_bad_key_is_refused(world, key):
    with pytest.raises(InvalidRequest):
        world.claim(world.window(), key)


def test_a_plain_name_conflicts_only_within_its_space_and_covers_no_file(world):
    agent = world.window()
    for space, key in [("shared", "db:*"), ("team", "db:*"), ("shared", "db:main"), ("shared", "repo:db:*")]:
        world.claim(agent, key, space)
    with pytest.raises(Conflict, match="by you"):
        world.claim(agent, "db:*")
    with pytest.raises(Conflict, match="another connection of claude"):
        world.claim(world.window(holder="window-2"), "db:*")


def test_a_conflict_tells_nothing_of_a_space_that_the_caller_cannot_read(world):
    world.admin.add_space(OWNER, "hr", private=True)
    world.claim(OWNER, "repo:pay/**", "hr", note="Layoffs")
    agent = world.window()
    with pytest.raises(Conflict) as refusal:
        world.claim(agent, "repo:pay/a.py")
    assert str(refusal.value) == "`repo:pay/a.py` is claimed; try again later, or work on something else."
    assert refusal.value.details == {}
    assert world.work.claims.listed(agent, None, 10) == []


def test_a_token_works_for_its_principal_until_the_lease_ends(world):
    agent = world.window()
    token = world.claim(agent, "repo:a.py", lease_seconds=10).claim_token
    place = ("repo:./a.py", token)
    with pytest.raises(InvalidClaim):
        world.release(world.window("bob"), *place)
    world.now += 9
    world.renew(agent, *place, 10)
    world.now += 9
    assert world.held() == ["repo:a.py"]
    world.now += 1
    with pytest.raises(InvalidClaim, match="expired"):
        world.renew(agent, *place)
    place = (place[0], world.claim(agent, "repo:a.py").claim_token)
    assert world.release(agent, *place) == world.release(agent, *place)
    actions = [record.action for record in world.records(target="repo:a.py")]
    assert sorted(actions) == ["claim.expire", "claim.release", "claim.renew", "claim.take", "claim.take"]
    assert token.encode() not in stored_bytes(world.state.path)


def test_a_claim_whose_token_never_arrived_is_released_by_its_own_connection_alone(world):
    agent, other_window = world.window(), world.window(holder="window-2")
    working = world.work.task_claims
    task_id = working.claim(agent, world.create()).task.id
    world.claim(agent, "repo:src/**")
    with pytest.raises(NotFound, match=f"still holds {task_id}.*claim_token `lost`"):
        working.claim(agent)
    for again in (lambda: working.claim(agent, task_id), lambda: world.claim(agent, "repo:src/**")):
        with pytest.raises(Conflict, match="claim_token `lost`"):
            again()
    for refused in (
        lambda: working.release(other_window, task_id, "lost"),
        lambda: working.complete(agent, task_id, "lost"),
        lambda: world.release(other_window, "repo:src/**", "lost"),
        lambda: world.release(agent, "repo:src/a.py", "lost"),
    ):
        with pytest.raises(InvalidClaim):
            refused()
    world.release(agent, "repo:src/**", "lost")
    assert (working.release(agent, task_id, "lost").status, world.held()) == ("READY", [])


def test_a_lease_follows_its_proxy_for_four_hours_without_a_write(world):
    world.claim(world.window(), "repo:a.py")
    world.audit.flush()
    written = stored_bytes(world.state.path)
    world.now += 4 * 3600 - 1
    world.work.follow_proxies()
    assert world.work.end_due_leases() == world.now + 1
    assert stored_bytes(world.state.path) == written
    world.now += 1
    assert world.held() == []


def test_a_lease_ends_a_minute_after_its_proxy_goes_unless_it_has_a_length(world):
    agent = world.window()
    task_id = world.work.task_claims.claim(agent, world.create()).task.id
    world.claim(agent, "following")
    world.claim(agent, "fixed", lease_seconds=600)
    world.work.leases.proxy_went(agent.holder)
    world.work.follow_proxies()
    world.now += 59
    world.work.follow_proxies()
    assert (world.held(), world.task(task_id).status) == (["fixed", "following"], "CLAIMED")
    world.now += 1
    assert (world.held(), world.task(task_id).status) == (["fixed"], "READY")


def test_after_a_restart_only_the_proxies_that_come_back_keep_their_leases(world):
    for holder in ("stays", "leaves"):
        world.claim(world.window(holder=holder), holder)
    world.now += 3000
    world.restart()
    world.work.follow_proxies()
    world.now += 30
    world.window(holder="stays")
    world.work.follow_proxies()
    world.now += 3000
    assert world.held() == ["stays"]


@pytest.mark.parametrize("key", ["repo:src/new", "repo:src/new/a.py", "repo:**/*.py"])
def test_a_path_that_becomes_a_folder_while_it_is_claimed_covers_all_below_it(world, key):
    world.claim(world.window("ada"), "repo:src/new")
    (world.root / "src/new").mkdir(parents=True)
    with pytest.raises(Conflict, match="by ada"):
        world.claim(world.window("bob", "window-2"), key)
    assert world.work.claims.on_file(world.root, "src/new/a.py")


@pytest.mark.parametrize("keys", [("repo:new", "repo:new/a.py"), ("repo:new/*.py", "repo:new")])
def test_a_folder_that_is_not_on_this_disk_still_conflicts_with_what_is_below_it(world, keys):
    for key in ("repo:newer", "repo:**/*.ts", "repo:n*/a.md"):
        world.claim(OWNER, key)
    world.claim(OWNER, keys[0])
    with pytest.raises(Conflict, match="overlaps"):
        world.claim(OWNER, keys[1])
