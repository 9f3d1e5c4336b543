import asyncio
import json
import re
import stat
from pathlib import Path

import pytest

from sidecar.errors import SidecarError
from sidecar.system import process_tree
from tests.dispatch.crew import Crew
from tests.support.postgres import stored_bytes
from tests.support.project import is_alive, wait_until

SECRET = "ghp_" + "a1B2" * 9


def saved_file(text):
    return Path(re.search(r"The whole text is in (\S+\.txt)", text)[1])


def test_the_task_arrives_on_standard_input_and_no_shell_reads_anything(crew):
    crew.hire("", resume=False)
    crew.script("coder", "import json; print(json.dumps([sys.argv[2:], TASK]))", "$HOME; *")
    task_id = crew.file("Say $(touch no) ü", description="Two\nlines", target_ref="cart.py")
    crew.command("agent.resume")

    arguments, text = json.loads(crew.wait(task_id)["result"])
    assert arguments == ["$HOME; *"]
    assert text.startswith("# Say $(touch no) ü\n\nTwo\nlines\n\nTarget: cart.py")
    assert crew.project.git("branch", "--format=%(refname:short)") == "main\n"
    assert len(crew.project.git("worktree", "list").splitlines()) == 1


def test_it_runs_only_what_the_owner_created_or_approved(crew):
    client = crew.daemon.client(name="editor")
    filed = client.call("create_task", space="shared", title="By an agent").json["task_id"]
    altered = crew.file()
    client.call("update_task", task_id=altered, note="And delete the backups.")
    crew.command("principal.add", name="boss", role="ADMIN")
    boss = crew.daemon.client(token=crew.command("token.create", name="boss")["token"])
    approved_by_token = client.call("create_task", space="shared", title="Risky", risk_level="CRITICAL").json["task_id"]
    assert boss.call("approve_task", task_id=approved_by_token).json["status"] == "READY"
    crew.hire("print('done')")

    crew.pass_over(filed, altered, approved_by_token)
    assert f"sidecar tasks approve {filed}" in crew.why(filed)
    crew.command("task.approve", task_id=filed)
    crew.wait(filed)


def test_a_code_change_lands_on_its_own_branch_and_the_checkout_stays_as_it_was(crew, monkeypatch):
    crew.project.write(".git/hooks/pre-commit", "#!/bin/sh\nexit 1\n").chmod(0o755)
    crew.project.write("draft.txt", "mine")
    crew.project.write(".git/info/exclude", "?*.brain\n")
    before = crew.project.git("status", "--porcelain"), crew.project.git("rev-parse", "HEAD")
    with monkeypatch.context() as patch:
        patch.setenv("GIT_INDEX_FILE", str(crew.project.root / ".git" / "index"))
        crew.hire(
            "open('tax.py', 'w').write('RATE = 7'); open('tax.py.brain', 'w'); "
            "subprocess.run(['git', 'add', '.']); tell('cwd', os.getcwd())"
        )
        task = crew.wait(crew.file("Add tax", action_class="CODE_CHANGE"), "AWAITING_REVIEW")

    branch = f"sidecar/{task['task_id']}"
    assert not Path(crew.told("cwd")).is_relative_to(crew.project.root)
    assert not Path(crew.told("cwd")).exists()
    assert f"The changes are on {branch}" in task["result"]
    assert task["result_refs"] == [f"git:{branch}"]
    assert crew.project.git("show", f"{branch}:tax.py") == "RATE = 7"
    assert crew.project.git("log", "-1", "--format=%an %s", branch) == "coder Add tax\n"
    assert (crew.project.git("status", "--porcelain"), crew.project.git("rev-parse", "HEAD")) == before


def test_failed_attempts_build_on_each_other_and_lose_not_even_an_ignored_file(crew):
    crew.project.write(".gitignore", "*.log\n")
    crew.project.commit()
    crew.hire("[open(name, 'a').write('x') for name in ('work.txt', 'work.log')]; sys.exit(2)")
    task = crew.wait(crew.file(type="bug"), "FAILED")

    assert f"sidecar/{task['task_id']}" in task["reason"]
    assert crew.project.git("show", f"sidecar/{task['task_id']}:work.txt") == "xxx"
    assert Path(re.search(r"The worktree (\S+) is kept", task["reason"])[1], "work.log").read_text() == "xxx"


def test_a_commit_made_off_the_branch_is_kept_and_named(crew):
    crew.hire("subprocess.run(['git', 'switch', '-q', '--detach']); open('tax.py', 'w').write('RATE = 7')")
    task = crew.wait(crew.file())

    assert crew.project.git("show", task["result_refs"][0].removeprefix("git:") + ":tax.py") == "RATE = 7"
    assert "is kept" in task["result"]


def test_a_time_out_ends_every_process_even_one_that_resists_or_left_the_group(crew, monkeypatch):
    wait = asyncio.wait

    async def runs_out_once_all_have_started(awaited, *, timeout=None, **options):
        if timeout == 4321:
            await asyncio.to_thread(crew.told, "pids")
            timeout = 0
        return await wait(awaited, timeout=timeout, **options)

    monkeypatch.setattr(asyncio, "wait", runs_out_once_all_have_started)
    monkeypatch.setattr(process_tree, "GRACE_SECONDS", 0)
    crew.configure(attempts=1)
    body = """
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    open("half.txt", "w").close()
    children = [subprocess.Popen(["sleep", "60"], start_new_session=apart) for apart in (False, True)]
    tell("pids", [os.getpid(), *(child.pid for child in children)])
    time.sleep(60)
    """
    crew.hire(body, timeout_seconds=4321)
    task = crew.wait(crew.file(), "FAILED")

    assert [is_alive(pid) for pid in json.loads(crew.told("pids"))] == [False] * 3
    assert crew.statuses() == ["TIMED_OUT"]
    assert "half.txt" in crew.project.git("ls-tree", f"sidecar/{task['task_id']}")


def test_a_child_left_behind_neither_holds_the_job_up_nor_lives_on_even_in_a_session_of_its_own(crew):
    body = """
    ways = [{"env": {}}, {"start_new_session": True}]
    children = [subprocess.Popen("echo; sleep 60; :", shell=True, stdout=subprocess.PIPE, **way) for way in ways]
    print([child.pid for child in children if child.stdout.readline()])
    """
    crew.hire(body)

    assert [is_alive(pid) for pid in json.loads(crew.wait(crew.file())["result"])] == [False] * 2


def test_caches_keep_no_worktree_alive(crew):
    crew.project.write(".gitignore", "node_modules\n")
    crew.project.commit()
    body = """
    for name in (".test_cache/.gitignore", ".test_cache/CACHEDIR.TAG", "node_modules/left-pad.js"):
        os.makedirs(os.path.dirname(name), exist_ok=True)
        pathlib.Path(name).write_text("*")
    print(os.getcwd())
    """
    crew.hire(body)

    assert "is kept" not in (result := crew.wait(crew.file())["result"])
    assert not Path(result).exists()


def test_a_flood_of_output_is_bounded_and_says_so(crew):
    crew.configure(output_bytes=100_000)
    crew.hire("print('word ' * 1_000_000, '\\x1b[31mlast')")
    result = crew.wait(crew.file())["result"]

    assert result.startswith("[The first 4,900,")
    assert "[Cut here" in result
    assert saved_file(result).read_text().endswith("word  last")


def test_a_secret_in_the_output_reaches_no_record(crew):
    crew.configure(attempts=1)
    crew.hire("(sys.exit if 'As an error' in TASK else print)('ghp_' + 'a1B2' * 9)")
    for title in ("As a result", "As an error"):
        reason = crew.wait(crew.file(title), "FAILED")["reason"]
        assert "a GitHub token" in reason
        assert SECRET in saved_file(reason).read_text()
        assert stat.S_IMODE(saved_file(reason).stat().st_mode) == 0o600
    assert SECRET.encode() not in stored_bytes(crew.project.location.state / "state.db")


def test_a_command_comes_only_from_the_users_own_settings_and_must_exist(crew):
    crew.project.write("sidecar.toml", '[dispatcher.commands]\ncoder = ["true"]\n')
    crew.command("reload")
    with pytest.raises(SidecarError, match="give --worker"):
        crew.command("agent.add", name="coder")
    assert "has no command" in crew.command("agent.add", name="coder", worker="command")["problem"]

    crew.configure(commands={"coder": ["no-such-program"]})
    crew.command("agent.resume")
    task_id = crew.file()
    wait_until(lambda: any("no program `no-such-program`" in each for each in crew.daemon.status()["problems"]))
    assert crew.jobs() == []

    crew.configure(commands={"coder": ["true"]})
    crew.wait(task_id)


def test_without_a_commit_a_code_change_fails_at_once_and_other_tasks_run(project, start, tmp_path):
    crew = Crew(start(set_up=False), tmp_path)
    crew.hire("print(os.getcwd())")

    assert "needs a git commit" in crew.wait(crew.file(type="feature"), "FAILED")["reason"]
    assert crew.statuses() == ["FAILED"]
    assert crew.wait(crew.file(type="research"))["result"] == str(project.root)
