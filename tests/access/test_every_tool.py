"""Every tool against every role, through a real daemon. A new tool fails here until it has a row."""

import pytest

from sidecar.daemon import wiring

LOCAL = {"local"}
WRITERS = LOCAL | {"AGENT", "EDITOR", "ADMIN"}
DECIDERS = {"EDITOR", "ADMIN"}
READERS = WRITERS | {"READER"}
CODE = READERS | {"code only"}
MODEL = READERS | {"model only"}
CODE_AND_MODEL = READERS

# A token for each role, with every flag in `team`, the code and the model; then tokens with one grant or none.
GRANTED = {"space": "team", "code": True, "model": True}
HOLDERS = {
    "READER": ("READER", GRANTED),
    "AGENT": ("AGENT", GRANTED),
    "EDITOR": ("EDITOR", GRANTED),
    "ADMIN": ("ADMIN", {}),
    "code only": ("EDITOR", {"code": True}),
    "model only": ("EDITOR", {"model": True}),
    "no grant": ("EDITOR", {}),
}

NOTE = {"path": "SPACE/plan.md"}
CHANGE = NOTE | {"commit_message": "Change the plan"}
TASK = {"task_id": "t-00000000"}
RESOURCE = {"space": "SPACE", "resource_key": "staging"}
HELD = {"claim_token": "none"}

# A tool, who may make this call, and its arguments. A call that names SPACE is tried in a private space too, where
# only an ADMIN may make it. Whoever may make a tool's first call is shown the tool, and nobody else.
TABLE = [
    ("get_brain", CODE, {"paths": ["cart.py"]}),
    ("read_symbol", CODE, {"symbols": ["total"]}),
    ("find_references", CODE, {"symbol": "total"}),
    ("impact", CODE, {}),
    ("search_code", CODE, {"query": "total"}),
    ("repo_map", CODE, {}),
    ("list_agents", {"ADMIN"}, {}),
    ("get_agent_status", {"ADMIN"}, {"agent_name": "none"}),
    ("enable_agent", {"ADMIN"}, {"agent_name": "none"}),
    ("disable_agent", {"ADMIN"}, {"agent_name": "none"}),
    ("list_execution_jobs", {"ADMIN"}, {}),
    ("get_execution_job", {"ADMIN"}, {"job_id": "none"}),
    ("pause_dispatcher", {"ADMIN"}, {}),
    ("resume_dispatcher", {"ADMIN"}, {}),
    ("codebrain_status", MODEL, {}),
    ("codebrain_result", MODEL, {"job_id": "none"}),
    ("codebrain_init", LOCAL, {"root": "."}),
    ("codebrain_scan_file", CODE_AND_MODEL, {"path": "cart.py"}),
    ("codebrain_scan_repo", CODE_AND_MODEL, {"root": "."}),
    ("codebrain_generate", MODEL, {"prompt": "Greet."}),
    ("codebrain_generate", CODE_AND_MODEL, {"prompt": "Greet.", "files": ["cart.py"]}),
    ("codebrain_generate", LOCAL, {"prompt": "Greet.", "save_to": "greeting.txt"}),
    ("codebrain_batch_generate", MODEL, {"prompts": ["Greet."]}),
    ("codebrain_explain", MODEL, {"code": "x = 1"}),
    ("codebrain_explain", CODE_AND_MODEL, {"files": "cart.py"}),
    ("codebrain_polish", MODEL, {"text": "hello", "instructions": "Be formal."}),
    ("codebrain_generate_verified", MODEL, {"prompt": "Greet."}),
    ("codebrain_consensus_generate", MODEL, {"prompt": "Greet.", "n": 2}),
    ("list_spaces", READERS, {}),
    ("list_documents", READERS, {"space": "SPACE"}),
    ("search_knowledge", READERS, {"query": "plan", "space": "SPACE"}),
    ("write_document", WRITERS, CHANGE | {"content": "# Plan\n"}),
    ("get_document", READERS, NOTE),
    ("document_history", READERS, NOTE),
    ("append_document", WRITERS, CHANGE | {"text": "More.\n"}),
    ("edit_document", WRITERS, CHANGE | {"old_text": "Plan", "new_text": "Plans"}),
    ("confirm_document", WRITERS, NOTE),
    ("move_document", WRITERS, CHANGE | {"new_path": "SPACE/moved.md"}),
    ("delete_document", WRITERS, CHANGE | {"expected_git_commit": "1" * 40}),
    ("propose_write", READERS, CHANGE | {"path": "SPACE/idea.md", "content": "# Idea\n"}),
    ("list_proposals", READERS, {}),
    ("create_task", WRITERS, {"space": "SPACE", "title": "Plan"}),
    ("list_tasks", READERS, {"space": "SPACE"}),
    ("list_runnable_tasks", READERS, {"space": "SPACE"}),
    ("get_task", READERS, TASK),
    ("update_task", WRITERS, TASK | {"priority": "P1"}),
    ("claim_task", WRITERS, {"space": "SPACE"}),
    ("renew_claim", WRITERS, TASK | HELD),
    ("release_task", WRITERS, TASK | HELD),
    ("complete_task", WRITERS, TASK | HELD),
    ("fail_task", WRITERS, TASK | HELD),
    ("review_task", DECIDERS, TASK | {"decision": "accept"}),
    ("approve_task", DECIDERS, TASK),
    ("reject_task", DECIDERS, TASK),
    ("claim_resource", WRITERS, RESOURCE),
    ("renew_resource", WRITERS, RESOURCE | HELD),
    ("release_resource", WRITERS, RESOURCE | HELD),
    ("list_resource_claims", READERS, {"space": "SPACE"}),
]


def token_with(daemon, name, role, grants):
    daemon.command("principal.add", name=name, role=role)
    if grants:
        abilities = {"can_use_code": "code" in grants, "can_use_model": "model" in grants}
        daemon.command("principal.change", name=name, **abilities)
    if "space" in grants:
        daemon.command("grant.set", name=name, space=grants["space"], flags=["all"])
    return daemon.command("token.create", name=name)["token"]


def is_refused(client, tool, arguments, space):
    placed = {key: each.replace("SPACE", space) if isinstance(each, str) else each for key, each in arguments.items()}
    result = client.call(tool, **placed)
    if not result.failed:
        return False
    return "` may not " in result.text if tool.startswith("codebrain_") else result.json["error"] == "forbidden"


@pytest.mark.slow
def test_each_role_is_shown_and_can_call_exactly_what_it_may(project, start, monkeypatch):
    built = []
    features = wiring.Features
    monkeypatch.setattr(wiring, "Features", lambda core: built.append(features(core)) or built[0])
    project.write("cart.py", "def total():\n    return 1\n")
    daemon = start()
    daemon.command("space.add", key="hr", private=True)
    tools = built[0].catalog.tools
    first_rows = {tool: allowed for tool, allowed, _ in reversed(TABLE)}
    assert {tool.name for tool in tools} == first_rows.keys(), "every tool needs a row"

    toolsets = sorted({tool.toolset for tool in tools})
    greetings = {name: {"token": token_with(daemon, name, *holder)} for name, holder in HOLDERS.items()}
    for who, greeting in {"local": {"name": "local"}, **greetings}.items():
        client = daemon.client(toolsets=toolsets, **greeting)
        shown = {tool["name"] for tool in client.request("tools/list")["tools"]}
        assert shown == {tool for tool, allowed in first_rows.items() if who in allowed}, who

        calls = [(tool, arguments, "team", who in allowed) for tool, allowed, arguments in TABLE]
        calls += [(tool, arguments, "hr", who == "ADMIN") for tool, _, arguments in TABLE if "SPACE" in str(arguments)]
        for tool, arguments, space, is_allowed in calls:
            assert is_refused(client, tool, arguments, space) != is_allowed, (who, tool, arguments, space)
        denials = daemon.command("audit.list", wanted={"actor": who, "outcome": "denied"}, limit=1000)
        assert len(denials) == sum(not is_allowed for *_, is_allowed in calls), who
