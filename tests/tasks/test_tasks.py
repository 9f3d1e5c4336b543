import pytest

from sidecar.api.actors import OWNER, Role
from sidecar.api.task_values import ActionClass, Mode, Priority, Risk, Status
from sidecar.api.tasks import ReopenTask
from sidecar.claims.leases import InvalidClaim
from sidecar.config.settings import Settings
from sidecar.errors import Conflict, Forbidden, InvalidRequest, NotFound
from sidecar.tasks.query import TaskFilter
from tests.support.postgres import query

KEY = "ghp_" + "a1B2" * 9


@pytest.mark.parametrize(
    ("fields", "mode", "after_work"),
    [
        ({"action_class": ActionClass.RESEARCH, "risk_level": Risk.MEDIUM}, "AUTO", "COMPLETED"),
        ({"risk_level": Risk.HIGH}, "REVIEW", "AWAITING_REVIEW"),
        ({"action_class": ActionClass.CODE_CHANGE}, "REVIEW", "AWAITING_REVIEW"),
        ({"action_class": ActionClass.DEPLOY}, "APPROVAL", "COMPLETED"),
        ({"action_class": ActionClass.CODE_CHANGE, "risk_level": Risk.CRITICAL}, "APPROVAL", "AWAITING_REVIEW"),
    ],
)
def test_the_strictest_mode_wins_and_an_approval_waives_no_review(world, fields, mode, after_work):
    task = world.task(world.create(**fields))
    assert (task.mode, task.is_runnable) == (mode, mode != "APPROVAL")
    world.approve(OWNER, task.id)
    assert world.finish(world.window(), task.id).status == after_work


def test_a_stricter_minimum_reaches_unfinished_tasks_and_a_looser_one_frees_none(world):
    task_id = world.create()
    world.settings = Settings.model_validate({"tasks": {"minimum_mode": "approval"}})
    assert world.task(task_id).status == "AWAITING_APPROVAL"
    world.settings = Settings()
    assert world.task(task_id).status == "AWAITING_APPROVAL"
    assert world.task(world.create()).status == "READY"


def test_the_next_task_is_the_most_urgent_then_the_oldest(world):
    late, first, second = (world.create(priority=Priority(each)) for each in ("P4", "P2", "P2"))
    world.create(priority=Priority.P1, dependencies=(late,))
    assert [world.work.task_claims.claim(OWNER).task.id for _ in range(3)] == [first, second, late]
    with pytest.raises(NotFound):
        world.work.task_claims.claim(OWNER)


def test_dependencies_must_exist_and_form_no_cycle(world):
    first = world.create()
    third = world.create(dependencies=(world.create(dependencies=(first,)),))
    for needed in (first, third):
        with pytest.raises(InvalidRequest, match="cycle"):
            world.update(OWNER, first, dependencies=(needed,))
    with pytest.raises(NotFound):
        world.create(dependencies=("t-00000000",))
    assert world.work.query.counts(OWNER)[Status.READY] == 3


def test_a_private_task_is_as_if_it_did_not_exist(world):
    world.admin.add_space(OWNER, "hr", private=True)
    hidden = world.create(space="hr", target_ref="pay.py")
    visible = world.create(dependencies=(hidden,))
    agent, board = world.window(), world.work.query
    for attempt in (lambda: board.get(agent, hidden), lambda: world.create(agent, dependencies=(hidden,))):
        with pytest.raises(NotFound, match="There is no task"):
            attempt()
    assert hidden not in repr([board.get(agent, visible), board.listed(agent, TaskFilter(), 10)])
    assert (board.about(agent, "pay.py", 10), sum(board.counts(agent).values())) == ([], 1)
    world.update(agent, visible, dependencies=())
    with pytest.raises(Conflict, match="not runnable yet"):
        world.work.task_claims.claim(agent, visible)


def test_only_an_admin_decides_on_their_own_work(world):
    editor = world.holder("ed", Role.EDITOR, shared="all")
    task_id = world.create(editor, risk_level=Risk.CRITICAL, action_class=ActionClass.CODE_CHANGE)
    with pytest.raises(Forbidden, match="own work"):
        world.approve(editor, task_id)
    world.approve(OWNER, task_id)
    world.finish(editor, task_id)
    with pytest.raises(Forbidden, match="own work"):
        world.review(editor, task_id, "accept")
    with pytest.raises(Conflict):
        world.update(world.window(), task_id, Status.CANCELLED)


def test_an_edit_by_someone_else_ends_the_approval_and_the_owners_word(world):
    agent = world.window()
    deploy = world.create(agent, action_class=ActionClass.DEPLOY)
    assert world.approve(OWNER, deploy).owner_vouched
    edited = world.update(agent, deploy, dependencies=(world.create(),))
    assert (edited.status, edited.owner_vouched) == ("AWAITING_APPROVAL", False)
    plain = world.create()
    assert world.update(OWNER, plain, title="Do it well").owner_vouched
    for change in ({"note": "Also this"}, {"priority": Priority.P1}, {"status": Status.OPEN}):
        assert not world.update(agent, plain, **change).owner_vouched
        assert world.approve(OWNER, plain).owner_vouched


@pytest.mark.parametrize(
    ("fields", "change"),
    [
        ({}, {"risk_level": Risk.CRITICAL, "action_class": ActionClass.DELETE}),
        ({}, {"execution_mode": Mode.APPROVAL}),
        ({"action_class": ActionClass.PUBLISH}, {"action_class": ActionClass.PAYMENT}),
        ({"action_class": ActionClass.DELETE}, {"description": "And the backups."}),
        ({"action_class": ActionClass.DELETE}, {"target_ref": "everything"}),
    ],
)
def test_an_approval_covers_no_later_edit_even_by_the_owner(world, fields, change):
    task_id = world.create(world.window(), **fields)
    world.approve(OWNER, task_id)
    assert world.update(OWNER, task_id, priority=Priority.P1).runnable
    assert world.update(OWNER, task_id, **change).status == "AWAITING_APPROVAL"
    assert world.approve(OWNER, task_id).runnable


def send_back(world, task_id):
    world.finish(world.window(), task_id)
    return world.review(OWNER, task_id, "reject", rework=True)


def cancel_and_reopen(world, task_id):
    world.update(OWNER, task_id, Status.CANCELLED)
    return world.update(OWNER, task_id, Status.READY)


def edit(world, task_id):
    return world.update(OWNER, task_id, description=f"After version {world.task(task_id).version}")


@pytest.mark.parametrize("end_approval", [edit, send_back, cancel_and_reopen])
def test_only_a_task_that_the_owner_alone_wrote_stays_vouched_for_when_its_approval_ends(world, end_approval):
    agent = world.window()
    own, edited, agents = (world.create(each, execution_mode=Mode.REVIEW) for each in (OWNER, OWNER, agent))
    world.update(agent, edited, title="Do more")
    for task_id in (own, edited, agents) * 2:
        world.approve(OWNER, task_id)
        assert world.update(OWNER, task_id, note="Soon", priority=Priority.P1).owner_vouched
        assert end_approval(world, task_id).owner_vouched == (task_id == own)


def test_an_approval_that_nothing_asked_for_does_not_meet_a_stricter_minimum(world):
    plain, deploy = world.create(), world.create(action_class=ActionClass.DEPLOY)
    for each in (plain, deploy):
        world.approve(OWNER, each)
    world.settings = Settings.model_validate({"tasks": {"minimum_mode": "approval"}})
    assert [world.task(each).status for each in (plain, deploy)] == ["AWAITING_APPROVAL", "READY"]
    world.settings = Settings()
    assert world.update(OWNER, plain, risk_level=Risk.MEDIUM).status == "AWAITING_APPROVAL"


def test_only_the_owner_frees_a_task_by_lowering_its_risk_or_class(world):
    lower = {"risk_level": Risk.LOW, "action_class": ActionClass.RESEARCH}
    strict = {"risk_level": Risk.CRITICAL, "action_class": ActionClass.CODE_CHANGE}
    with pytest.raises(Forbidden):
        world.update(world.holder("ed", Role.EDITOR, shared="all"), world.create(**strict), **lower)
    editors = (world.holder("boss", Role.ADMIN), OWNER)
    edited = [world.update(actor, world.create(**strict), **lower) for actor in editors]
    assert [(task.status, task.needs_review) for task in edited] == [("AWAITING_APPROVAL", True), ("READY", False)]


@pytest.mark.parametrize("stop", [Status.BLOCKED, Status.CANCELLED, Status.OPEN])
def test_only_a_reviewer_undoes_a_reviewers_stop(world, stop):
    agent, editor = world.window(), world.holder("ed", Role.EDITOR, shared="all")
    plain, held, stopped_twice, unmarked, by_demoted, own = (world.create(agent) for _ in range(6))
    token = world.work.task_claims.claim(agent, held).token
    for actor, stopped in (
        (agent, [stopped_twice, own]),
        (OWNER, [plain, held, stopped_twice, unmarked]),
        (editor, [by_demoted]),
    ):
        for task_id in stopped:
            world.update(actor, task_id, stop)
    query(world.state.path, f"UPDATE tasks SET decision = NULL WHERE id = '{unmarked}'")
    world.admin.change_principal(OWNER, "ed", role=Role.AGENT)
    with pytest.raises(InvalidClaim):
        world.work.task_claims.release(agent, held, token)

    for task_id in (plain, held, stopped_twice, unmarked, by_demoted):
        world.update(agent, task_id, stop, "Please?", priority=Priority.P1)
        for status in {Status.READY, Status.OPEN, Status.BLOCKED, Status.CANCELLED} - {stop}:
            with pytest.raises(Forbidden, match="only a reviewer"):
                world.update(agent, task_id, status)
        assert world.update(OWNER, task_id, Status.READY).runnable
        world.update(agent, task_id, stop)
        assert world.update(agent, task_id, Status.READY).runnable
    assert world.update(world.window("codex"), own, Status.READY).runnable


def test_a_claimed_task_is_not_taken_from_its_holder_by_an_update(world):
    task_id = world.work.task_claims.claim(world.window(), world.create()).task.id
    with pytest.raises(Conflict, match="CLAIMED by claude"):
        world.update(world.window(holder="window-2"), task_id, Status.READY)
    assert world.update(world.window(), task_id, Status.READY).runnable


def test_secrets_are_refused_and_the_claim_is_kept(world):
    agent = world.window()
    claimed = world.work.task_claims.claim(agent, world.create())
    attempts = [
        lambda: world.create(description=KEY),
        lambda: world.create(tags=(KEY,)),
        lambda: world.claim(agent, "db", note=KEY),
        lambda: world.update(agent, claimed.task.id, note=claimed.token),
        lambda: world.work.task_claims.complete(agent, claimed.task.id, claimed.token, KEY),
    ]
    for attempt in attempts:
        with pytest.raises(InvalidRequest, match="token"):
            attempt()
    assert world.work.task_claims.complete(agent, claimed.task.id, claimed.token, "a\0\ud800").result == "a?"


def test_a_move_whose_audit_record_cannot_be_written_does_not_happen(world):
    task_id = world.create()
    query(world.state.path, "CREATE UNIQUE INDEX no_room ON audit (target) WHERE action <> 'task.read'")
    with pytest.raises(Exception, match=r"(?i)unique constraint"):
        world.work.task_claims.claim(OWNER, task_id)
    assert world.task(task_id).status == "READY"
    assert sorted(record.action for record in world.records(target=task_id)) == ["task.create", "task.read"]


def test_work_that_comes_to_need_an_approval_once_it_has_begun_is_reviewed_instead(world):
    agent = world.window()
    claimed = world.work.task_claims.claim(agent, world.create())
    world.settings = Settings.model_validate({"tasks": {"minimum_mode": "approval"}})
    assert world.work.task_claims.complete(agent, claimed.task.id, claimed.token).status == "AWAITING_REVIEW"
    assert world.review(OWNER, claimed.task.id, "accept").status == "COMPLETED"


def test_reopening_takes_no_task_from_its_holder(world):
    task_id = world.work.task_claims.claim(world.window(), world.create()).task.id
    with pytest.raises(Conflict, match="cannot be reopened"):
        world.work.editor.reopen(world.call(OWNER), ReopenTask(task_id=task_id))
    assert world.task(task_id).status == "CLAIMED"


def test_tasks_are_found_by_words_dependency_and_id_within_what_the_reader_may_see(world):
    first = world.create(title="Über 100% of the Cart")
    world.now += 1
    second, hidden = world.create(dependencies=(first,)), world.create(space="team", title="cart")
    reader = world.holder(shared="read")

    def found(**wanted):
        return [task.id for task in world.work.query.scanned(reader, TaskFilter(**wanted), 10)]

    assert found(words="CART") == found(words="über") == found(words="%") == found(words=first) == [first]
    assert found(needs=first) == [second]
    assert found(latest_first=True) == [second, first]
    assert world.work.query.titles(reader, [second, hidden]) == {second: "Do it"}


def test_an_update_that_names_a_version_holds_only_at_that_version(world):
    task_id = world.create()
    world.update(OWNER, task_id, title="Seen", version=1)
    with pytest.raises(Conflict, match="at version 2, not 1"):
        world.update(OWNER, task_id, title="Unseen", version=1)
    assert world.task(task_id).title == "Seen"
