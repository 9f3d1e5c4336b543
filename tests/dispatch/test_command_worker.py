import asyncio
import json
import re
import sys
from pathlib import Path

import pytest

from sidecar.errors import SidecarError
from sidecar.system import process_tree
from tests.dispatch.driver import DispatchDriver
from tests.support.postgres import stored_bytes
from tests.support.project import is_alive, wait_until
from tests.support.windows import has_mode_600

SECRET = "ghp_" + "a1B2" * 9


def saved_file(text):
    return Path(re.search(r"The whole text is in (\S+\.txt)", text)[1])


def test_the_task_arrives_on_standard_input_and_no_shell_reads_anything(driver):
    driver.add_agent("", resume=False)
    driver.script("coder", "import json; print(json.dumps([sys.argv[2:], TASK]))", "$HOME; *")
    task_id = driver.file("Say $(touch no) ü", description="Two\nlines", target_ref="cart.py")
    driver.command("agent.resume")

    arguments, text = json.loads(driver.wait(task_id)["result"])
    assert arguments == ["$HOME; *"]
    assert text.startswith("# Say $(touch no) ü\n\nTwo\nlines\n\nTarget: cart.py")
    assert driver.project.git("branch", "--format=%(refname:short)") == "main\n"
    assert len(driver.project.git("worktree", "list").splitlines()) == 1


def test_it_runs_only_what_the_owner_created_or_approved(driver):
    client = driver.daemon.client(name="editor")
    filed = client.call("create_task", space="shared", title="By an agent").json["task_id"]
    altered = driver.file()
    client.call("update_task", task_id=altered, note="And delete the backups.")
    driver.command("principal.add", name="boss", role="ADMIN")
    boss = driver.daemon.client(token=driver.command("token.create", name="boss")["token"])
    approved_by_token = client.call("create_task", space="shared", title="Risky", risk_level="CRITICAL").json["task_id"]
    assert boss.call("approve_task", task_id=approved_by_token).json["status"] == "READY"
    driver.add_agent("print('done')")

    driver.pass_over(filed, altered, approved_by_token)
    assert f"sidecar tasks approve {filed}" in driver.why(filed)
    driver.command("task.approve", task_id=filed)
    driver.wait(filed)


def test_a_code_change_lands_on_its_own_branch_and_the_checkout_stays_as_it_was(driver, monkeypatch):
    driver.project.write(".git/hooks/pre-commit", "#!/bin/sh\nexit 1\n").chmod(0o755)
    driver.project.write("draft.txt", "mine")
    driver.project.write(".git/info/exclude", "?*.brain\n")
    before = driver.project.git("status", "--porcelain"), driver.project.git("rev-parse", "HEAD")
    with monkeypatch.context() as patch:
        patch.setenv("GIT_INDEX_FILE", str(driver.project.root / ".git" / "index"))
        driver.add_agent(
            "open('tax.py', 'w').write('RATE = 7'); open('tax.py.brain', 'w'); "
            "subprocess.run(['git', 'add', '.']); tell('cwd', os.getcwd())"
        )
        task = driver.wait(driver.file("Add tax", action_class="CODE_CHANGE"), "AWAITING_REVIEW")

    branch = f"sidecar/{task['task_id']}"
    assert not Path(driver.told("cwd")).is_relative_to(driver.project.root)
    assert not Path(driver.told("cwd")).exists()
    assert f"The changes are on {branch}" in task["result"]
    assert task["result_refs"] == [f"git:{branch}"]
    assert driver.project.git("show", f"{branch}:tax.py") == "RATE = 7"
    assert driver.project.git("log", "-1", "--format=%an %s", branch) == "coder Add tax\n"
    assert (driver.project.git("status", "--porcelain"), driver.project.git("rev-parse", "HEAD")) == before


def test_failed_attempts_build_on_each_other_and_lose_not_even_an_ignored_file(driver):
    driver.project.write(".gitignore", "*.log\n")
    driver.project.commit()
    driver.add_agent("[open(name, 'a').write('x') for name in ('work.txt', 'work.log')]; sys.exit(2)")
    task = driver.wait(driver.file(type="bug"), "FAILED")

    assert f"sidecar/{task['task_id']}" in task["reason"]
    assert driver.project.git("show", f"sidecar/{task['task_id']}:work.txt") == "xxx"
    assert Path(re.search(r"The worktree (\S+) is kept", task["reason"])[1], "work.log").read_text() == "xxx"


def test_a_commit_made_off_the_branch_is_kept_and_named(driver):
    driver.add_agent("subprocess.run(['git', 'switch', '-q', '--detach']); open('tax.py', 'w').write('RATE = 7')")
    task = driver.wait(driver.file())

    assert driver.project.git("show", task["result_refs"][0].removeprefix("git:") + ":tax.py") == "RATE = 7"
    assert "is kept" in task["result"]


def test_a_time_out_ends_every_process_even_one_that_resists_or_left_the_group(driver, monkeypatch):
    wait = asyncio.wait

    async def runs_out_once_all_have_started(awaited, *, timeout=None, **options):
        if timeout == 4321:
            await asyncio.to_thread(driver.told, "pids")
            timeout = 0
        return await wait(awaited, timeout=timeout, **options)

    monkeypatch.setattr(asyncio, "wait", runs_out_once_all_have_started)
    monkeypatch.setattr(process_tree, "GRACE_SECONDS", 0)
    driver.configure(attempts=1)
    body = """
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    open("half.txt", "w").close()
    sleeper = [sys.executable, "-c", "import time; time.sleep(60)"]
    children = [subprocess.Popen(sleeper, start_new_session=apart) for apart in (False, True)]
    tell("pids", [os.getpid(), *(child.pid for child in children)])
    time.sleep(60)
    """
    driver.add_agent(body, timeout_seconds=4321)
    task = driver.wait(driver.file(), "FAILED")

    assert [is_alive(pid) for pid in json.loads(driver.told("pids"))] == [False] * 3
    assert driver.statuses() == ["TIMED_OUT"]
    assert "half.txt" in driver.project.git("ls-tree", f"sidecar/{task['task_id']}")


def test_a_child_left_behind_neither_holds_the_job_up_nor_lives_on_even_in_a_session_of_its_own(driver):
    body = """
    ways = [{"env": {}}, {"start_new_session": True}]
    children = [subprocess.Popen("echo; sleep 60; :", shell=True, stdout=subprocess.PIPE, **way) for way in ways]
    print([child.pid for child in children if child.stdout.readline()])
    """
    driver.add_agent(body)

    assert [is_alive(pid) for pid in json.loads(driver.wait(driver.file())["result"])] == [False] * 2


def test_caches_keep_no_worktree_alive(driver):
    driver.project.write(".gitignore", "node_modules\n")
    driver.project.commit()
    body = """
    for name in (".test_cache/.gitignore", ".test_cache/CACHEDIR.TAG", "node_modules/left-pad.js"):
        os.makedirs(os.path.dirname(name), exist_ok=True)
        pathlib.Path(name).write_text("*")
    print(os.getcwd())
    """
    driver.add_agent(body)

    assert "is kept" not in (result := driver.wait(driver.file())["result"])
    assert not Path(result).exists()


def test_a_flood_of_output_is_bounded_and_says_so(driver):
    driver.configure(output_bytes=100_000)
    driver.add_agent("print('word ' * 1_000_000, '\\x1b[31mlast')")
    result = driver.wait(driver.file())["result"]

    assert result.startswith("[The first 4,900,")
    assert "[Cut here" in result
    assert saved_file(result).read_text().endswith("word  last")


def test_a_secret_in_the_output_reaches_no_record(driver):
    driver.configure(attempts=1)
    driver.add_agent("(sys.exit if 'As an error' in TASK else print)('ghp_' + 'a1B2' * 9)")
    for title in ("As a result", "As an error"):
        reason = driver.wait(driver.file(title), "FAILED")["reason"]
        assert "a GitHub token" in reason
        assert SECRET in saved_file(reason).read_text()
        assert has_mode_600(saved_file(reason))
    assert SECRET.encode() not in stored_bytes(driver.project.location.state / "state.db")


def test_a_command_comes_only_from_the_users_own_settings_and_must_exist(driver):
    driver.project.write("sidecar.toml", '[dispatcher.commands]\ncoder = ["true"]\n')
    driver.command("reload")
    with pytest.raises(SidecarError, match="give --worker"):
        driver.command("agent.add", name="coder")
    assert "has no command" in driver.command("agent.add", name="coder", worker="command")["problem"]

    driver.configure(commands={"coder": ["no-such-program"]})
    driver.command("agent.resume")
    task_id = driver.file()
    wait_until(lambda: any("no program `no-such-program`" in each for each in driver.daemon.status()["problems"]))
    assert driver.jobs() == []

    driver.configure(commands={"coder": [sys.executable, "-c", ""]})
    driver.wait(task_id)


def test_without_a_commit_a_code_change_fails_at_once_and_other_tasks_run(project, start, tmp_path):
    driver = DispatchDriver(start(set_up=False), tmp_path)
    driver.add_agent("print(os.getcwd())")

    assert "needs a git commit" in driver.wait(driver.file(type="feature"), "FAILED")["reason"]
    assert driver.statuses() == ["FAILED"]
    assert driver.wait(driver.file(type="research"))["result"] == str(project.root)
