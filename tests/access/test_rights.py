from dataclasses import replace

import pytest

from sidecar.access.directory import FLAGS
from sidecar.api.actors import OWNER, Permission, Role
from sidecar.config.load import load_settings
from sidecar.config.settings import LocalAgents
from sidecar.errors import Conflict, Forbidden, InvalidRequest, NotFound, Unauthorized

AGENT_FLAGS = "read write create_tasks claim_tasks complete_tasks"


def held(world, actor, space):
    return " ".join(flag for flag in FLAGS if world.access.allows(actor, flag, space))


def test_a_role_is_a_ceiling_and_needs_a_grant_unless_it_is_admin(world):
    everything = f"{AGENT_FLAGS} review approve"
    for role, expected in {Role.READER: "read", Role.AGENT: AGENT_FLAGS, Role.EDITOR: everything}.items():
        actor = world.holder(role.lower(), role, team="all")
        assert (held(world, actor, "team"), held(world, actor, "shared")) == (expected, "")
    assert held(world, world.holder("admin", Role.ADMIN), "team") == everything


def test_a_grant_gives_only_its_flags_and_reading(world):
    editor = world.holder(role=Role.EDITOR, team="can_review")
    assert held(world, editor, "team") == "read review"
    assert world.access.allows(editor, Permission.PROPOSE, "team")
    assert not world.access.allows(editor, Permission.CODE)
    assert not world.access.allows(editor, Permission.MODEL)


def test_a_local_agent_has_every_open_space_even_a_later_one(world):
    agent = world.local()
    world.admin.add_space(OWNER, "hr", private=True)
    world.admin.change_space(OWNER, "team", private=True)
    world.access.register_spaces(["Ideas", "hr", ".obsidian"])
    assert world.access.spaces(agent) == ["Ideas", "projects", "shared", "systems", "tools"]
    assert held(world, agent, "Ideas") == AGENT_FLAGS


def test_a_grant_or_revocation_replaces_a_local_default_until_it_is_reset(world):
    agent = world.local()
    world.admin.add_space(OWNER, "hr", private=True)
    world.admin.set_grant(OWNER, "claude", "hr", [Permission.READ])
    world.admin.set_grant(OWNER, "claude", "team", [])
    assert (held(world, agent, "hr"), held(world, agent, "team")) == ("read", "")
    for space in ("hr", "team"):
        world.admin.reset_grant(OWNER, "claude", space)
    assert (held(world, agent, "hr"), held(world, agent, "team")) == ("", AGENT_FLAGS)


def test_the_setting_narrows_local_agents_that_exist_already(world):
    agent = world.local()
    world.access.configure(LocalAgents.PROPOSE)
    assert held(world, agent, "team") == "read create_tasks claim_tasks complete_tasks"
    with pytest.raises(Forbidden, match="use propose_write"):
        world.access.require(agent, Permission.WRITE, "team", action="note.write")
    world.access.configure(LocalAgents.READ)
    assert held(world, agent, "team") == "read"
    assert not world.access.allows(agent, Permission.PROPOSE, "team")


def test_a_repository_can_tighten_local_agents_but_not_loosen_them(project, home):
    user_file = home / ".config" / "sidecar" / "config.toml"
    user_file.parent.mkdir(parents=True)
    user_file.write_text('[access]\nlocal_agents = "propose"\n')
    for asked, in_force, warnings in (("read", "read", 0), ("write", "propose", 1)):
        project.write("sidecar.toml", f'[access]\nlocal_agents = "{asked}"\n')
        loaded = load_settings(project.location, {"SIDECAR_TOKEN": "x", "BRAINY_TOKEN": "x"})
        assert (loaded.settings.access.local_agents, len(loaded.warnings)) == (in_force, warnings)


def test_a_scope_narrows_and_never_widens(world):
    actor = replace(world.holder(team="write"), within=frozenset({Permission.READ, Permission.REVIEW}))
    assert held(world, actor, "team") == "read"


def test_a_denial_is_audited_and_reads_the_same_for_a_private_space_and_a_missing_one(world):
    agent = world.local()

    def refusal():
        with pytest.raises(Forbidden) as caught:
            world.access.require(agent, Permission.READ, "hr", action="note.read", target="hr/pay.md")
        return str(caught.value)

    while_missing = refusal()
    world.admin.add_space(OWNER, "hr", private=True)
    assert refusal() == while_missing
    denials = [(each.actor, each.action, each.target) for each in world.records(outcome="denied")]
    assert denials == [("claude", "note.read", "hr/pay.md")] * 2


def test_a_name_cannot_take_a_higher_role_or_a_token_holders_grants(world):
    world.holder("bot", team="write")
    world.holder("Erin", Role.EDITOR)
    for name in ("owner", "OWNER", "bot", "erin"):
        with pytest.raises(Unauthorized, match="not a local agent"):
            world.local(name)
    assert {each.actor for each in world.records(outcome="denied")} == {"(unknown)"}
    world.local()
    with pytest.raises(InvalidRequest, match="cannot be EDITOR"):
        world.admin.change_principal(OWNER, "claude", role=Role.EDITOR)
    with pytest.raises(InvalidRequest, match="needs no token"):
        world.tokens.create(OWNER, "claude")


def test_names_ignore_case_and_keep_their_first_spelling(world):
    assert [world.local(name).name for name in ("Zoë", "ZOË")] == ["Zoë", "Zoë"]
    with pytest.raises(Conflict):
        world.admin.add_principal(OWNER, "zoë", Role.AGENT)


def test_administration_refuses_mistakes_and_records_nothing_for_them(world):
    world.holder("bot")
    before = world.records()
    admin = world.admin
    mistakes = [
        (InvalidRequest, "cannot be a name", lambda: admin.add_principal(OWNER, "a <b@c>\n", Role.AGENT)),
        (InvalidRequest, "always an enabled ADMIN", lambda: admin.change_principal(OWNER, "owner", enabled=False)),
        (InvalidRequest, "no slash", lambda: admin.add_space(OWNER, "../up")),
        (Conflict, "`team` already", lambda: admin.add_space(OWNER, "Team")),
        (NotFound, "did you mean `shared`", lambda: admin.set_grant(OWNER, "bot", "shard", [])),
        (InvalidRequest, "is an ADMIN", lambda: admin.set_grant(OWNER, "owner", "team", [])),
        (InvalidRequest, "no flag `wirte`", lambda: world.holder("x", team="wirte")),
    ]
    for error, words, mistake in mistakes:
        with pytest.raises(error, match=words):
            mistake()
    admin.change_principal(OWNER, "bot", role=Role.AGENT)
    admin.change_space(OWNER, "team", private=False)
    assert [(each.action, each.target) for each in world.records()[len(before) :]] == [("principal.add", "x")]


def test_only_an_admin_administers(world):
    editor = world.holder("erin", Role.EDITOR, team="all")
    attempts = [
        lambda: world.admin.principals(editor),
        lambda: world.admin.spaces(editor),
        lambda: world.admin.grants(editor),
        lambda: world.admin.add_principal(editor, "x", Role.ADMIN),
        lambda: world.admin.change_principal(editor, "erin", role=Role.ADMIN),
        lambda: world.admin.add_space(editor, "x"),
        lambda: world.admin.change_space(editor, "team", private=True),
        lambda: world.admin.set_grant(editor, "erin", "shared", FLAGS),
        lambda: world.access.register_spaces(["x"], editor),
        lambda: world.tokens.listed(editor),
        lambda: world.tokens.create(editor, "owner"),
        lambda: world.tokens.rotate(editor, editor.token_id),
        lambda: world.tokens.revoke(editor, editor.token_id),
        lambda: world.audit_query.record(editor, "1"),
        lambda: world.audit_query.verify(editor),
    ]
    for attempt in attempts:
        with pytest.raises(Forbidden, match="not an ADMIN"):
            attempt()
    assert len(world.records(outcome="denied")) == len(attempts)
