import json
import shlex

import pytest

from tests.support.command_line import run_line

CALLS = {
    "list_agents": {},
    "get_agent_status": {"agent_name": "coder"},
    "enable_agent": {"agent_name": "coder"},
    "disable_agent": {"agent_name": "coder"},
    "list_execution_jobs": {},
    "get_execution_job": {"job_id": "j-0"},
    "pause_dispatcher": {},
    "resume_dispatcher": {},
}


def client_with(driver, role, **greeting):
    driver.command("principal.add", name=role.lower(), role=role)
    return driver.daemon.client(token=driver.command("token.create", name=role.lower())["token"], **greeting)


def tools_of(client):
    return {tool["name"] for tool in client.request("tools/list")["tools"]}


def test_only_an_admin_who_asks_for_them_sees_or_calls_the_admin_tools(driver):
    for client in (driver.daemon.client(toolsets=["admin"]), client_with(driver, "EDITOR", toolsets=["admin"])):
        assert tools_of(client) == set()
        assert {client.call(tool, **arguments).json["error"] for tool, arguments in CALLS.items()} == {"forbidden"}

    assert tools_of(client_with(driver, "ADMIN")).isdisjoint(CALLS)
    assert driver.command("agent.list")["paused"]


def test_an_admin_runs_the_dispatcher_over_mcp(driver):
    driver.add_agent("print('done')", resume=False)
    admin = client_with(driver, "ADMIN", toolsets=["admin"])
    assert tools_of(admin) == CALLS.keys()
    assert admin.call("disable_agent", agent_name="Coder").json["state"] == "disabled"
    assert admin.call("enable_agent", agent_name="coder").json["state"] == "idle"
    assert admin.call("resume_dispatcher").json["paused"] is False

    task_id = driver.wait(driver.file())["task_id"]
    [job] = admin.call("list_execution_jobs", task_id=task_id, status="succeeded").json["jobs"]
    assert admin.call("get_execution_job", job_id=job["job_id"]).json["agent"] == "coder"
    assert admin.call("list_execution_jobs", status="failed").json == {"jobs": []}
    assert admin.call("list_execution_jobs", status="lost").json["error"] == "invalid_request"
    assert admin.call("get_execution_job", job_id="j-0").json["error"] == "not_found"
    assert "did you mean `coder`" in admin.call("get_agent_status", agent_name="codr").json["message"]
    admin.call("pause_dispatcher")
    assert admin.call("list_agents").json["paused"] is True

    actions = [record["action"] for record in driver.command("audit.list", wanted={"actor": "admin"}, limit=50)]
    assert {"agent.change", "dispatcher.resume", "dispatcher.pause"} <= set(actions)


def test_a_person_runs_the_dispatcher_from_the_command_line(driver):
    def agent(*arguments):
        return run_line(driver.project, shlex.join(["agent", *arguments]))

    driver.script("coder", "sys.exit('no luck\\nat all')")
    driver.configure(attempts=1)
    task_id = driver.file(required_capabilities=["go"])
    assert "There are no agents" in agent("list")
    assert "Added coder, with the worker command" in agent("add", "coder", "--timeout", "45m")
    assert "lacks the capability `go`" in agent("why", task_id)
    assert "45 min" in agent("set", "coder", "--capability", "go", "--concurrency", "2")
    with pytest.raises(Exception, match="from 1 to 32"):
        agent("set", "coder", "--concurrency", "0")
    assert "The dispatcher is on." in agent("resume")

    driver.wait(task_id, "FAILED")
    [job] = json.loads(agent("jobs", "--agent", "CODER", "--json"))
    assert job["job_id"] in agent("jobs", "--status", "failed")
    assert "no luck\nat all" in agent("job", job["job_id"])
    assert agent("disable", "coder") == "coder is disabled.\n"
    assert agent("pause") == "The dispatcher is paused.\n"
    assert agent("remove", "coder") == "Removed coder.\n"
