"""The command line, as transcripts."""

import subprocess

import pytest

from sidecar.client.socket import read_endpoint
from tests.support.project import SIDECAR, wait_until

SOURCE = "def total(items):\n    return sum(items)\n"


@pytest.fixture(autouse=True)
def source(project):
    project.write("src/cart.py", SOURCE)


def test_a_first_day(project, ollama):
    ollama.gpu_share = 0.5
    project.write("src/empty.py", "")
    project.write("requirements.txt", "Django==5.2\n")

    up = project.sidecar("up", "--wait").stdout
    assert "Created sidecar.toml and .brain/context.md." in up
    assert "1 brain in" in up
    assert "Only 50% of qwen2.5-coder:14b is on the GPU" in up
    assert "## Stack\n\n- Python\n- Django\n" in project.read(".brain/context.md")

    status = project.json("status")
    assert (status["pid"], status["files"]) == (project.daemon_pid(), 1)
    assert status["prose"] == {"fresh": 1, "stale": 0, "pending": 0, "failed": 0}
    assert status["skipped"] == [{"path": "src/empty.py", "reason": "under 10 characters"}]
    assert [status["model"][key] for key in ("name", "reachable", "gpu_share")] == ["qwen2.5-coder:14b", True, 0.5]
    project.sidecar("tasks", "create", "Round the total")
    assert project.sidecar("tasks", "board").stdout.endswith("Round the total\n")
    key = project.json("tasks", "create", "Ship it", "--class", "DEPLOY")["task_id"]
    assert "`sidecar tasks approve ID`" in project.sidecar("tasks", "board").stdout
    assert f"`sidecar tasks approve {key}`" in project.sidecar("tasks", "show", key).stdout
    dashboard = project.sidecar("status").stdout
    assert "1 call made" in dashboard
    assert "Tasks   1 to approve · 1 ready\n" in dashboard

    assert project.sidecar("brain", "cart.py", cwd=project.root / "src").stdout.startswith("---\nsource: src/cart.py\n")
    assert project.sidecar("scan").stdout == "Scanned 1 files: 0 generated, 1 skipped, 0 failed.\n"
    assert project.json("scan", "src", "--force")["generated"] == ["src/cart.py"]
    assert "serves" in project.sidecar("logs").stdout

    assert project.json("down") == {"stopped": True, "pid": status["pid"]}
    assert project.sidecar("status", status=1).stderr.endswith("run `sidecar up`.\n")
    assert project.json("down")["stopped"] is False


def test_with_ollama_down_up_works_and_gives_the_fix_but_wait_fails(project, ollama, start):
    ollama.stop()
    start(set_up=False)

    up = project.sidecar("up").stdout
    assert "`ollama serve`" in up
    assert "work without one" in up
    assert "`total`" in project.brain("src/cart.py")
    assert "`ollama serve`" in project.sidecar("up", "--wait", status=1).stderr
    assert "`ollama serve`" in project.sidecar("scan", status=1).stderr
    assert "`ollama serve`" in project.sidecar("doctor", status=1).stdout


def test_after_an_upgrade_status_replaces_the_daemon_that_it_makes_leave(project, start, monkeypatch):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("sidecar.daemon.connections.release", lambda: [0, 0, 1])
        older = start(wait=False)
    key = read_endpoint(project.location)["key"]
    monkeypatch.setattr("sidecar.client.launch.start_daemon", lambda _: older.restart())

    assert project.json("status")["running"]
    assert read_endpoint(project.location)["key"] != key


def test_up_names_a_damaged_state_and_doctor_fails_on_it(project, start):
    project.location.make_state_folder()
    (project.location.state / "state.db").write_bytes(b"Not a database at all. " * 100)
    start(set_up=False, wait=False)

    assert "state.db is damaged" in project.sidecar("up").stdout
    assert "0 notes" not in project.sidecar("status").stdout
    (problem,) = [check for check in project.json("doctor", status=1)["checks"] if check["result"] == "problem"]
    assert "state.db is damaged" in problem["message"]


def test_with_no_model_doctor_names_the_pull_and_the_queue_then_goes_on(project, ollama, start):
    ollama.models = []
    assert "`sidecar model pull`" in project.sidecar("doctor", status=1).stdout
    start(set_up=False)
    assert "`sidecar model pull`" in project.sidecar("up").stdout

    pulled = project.json("model", "pull")
    assert ollama.pulls == [pulled["model"]] and pulled["model"] in pulled["reason"]

    project.wait_for_brain("src/cart.py", "prose: fresh")
    assert project.json("doctor")["healthy"]


def test_the_url_is_remembered_for_a_start_without_variables(project, ollama, home, start, monkeypatch):
    # Should the memory fail, this keeps the daemon away from the default address.
    (home / ".config/sidecar").mkdir(parents=True)
    (home / ".config/sidecar/config.toml").write_text(f'ollama.url = "{ollama.url}/wrong"')
    start().stop()
    monkeypatch.delenv("SIDECAR_OLLAMA_URL")
    start()

    assert project.json("up")["model"]["url"] == ollama.url
    doctor = project.sidecar("doctor").stdout
    assert f'ollama.url = "{ollama.url}"  (SIDECAR_OLLAMA_URL, remembered)' in doctor


def test_pause_reaches_every_daemon_of_the_user(project, start, make_project):
    here, there = start(), start(make_project("other"))

    project.sidecar("model", "pause")
    assert here.status()["model"]["paused"]
    wait_until(lambda: there.status()["model"]["paused"])

    project.sidecar("model", "resume")
    wait_until(lambda: not there.status()["model"]["paused"])


def test_init_starts_nothing_and_keeps_what_exists(project):
    project.write(".brain/context.md", "Mine.")
    project.write(".git/info/exclude", "*.log")

    assert project.json("init")["created"] == ["sidecar.toml"]
    assert project.json("init")["created"] == []
    assert project.read(".brain/context.md") == "Mine."
    assert (project.location.notes_folder / "shared").is_dir()
    assert project.read(".git/info/exclude") == "*.log"
    assert project.daemon_pid() is None


def test_clean_removes_only_what_sidecar_made(project, start):
    project.write("static/app.js", "export const app = 1;\n")
    project.write("notes.py.brain", "---\nmodel: claude\n---\n")
    project.commit()
    other = project.add_worktree("../sibling")
    daemon = start()
    daemon.sync(other)
    project.sidecar("search", "total")
    project.sidecar("notes", "list")
    daemon.stop()

    assert project.json("clean") == {"removed": 4}
    assert project.brains() == other.brains() == ["notes.py.brain"]
    assert [path.name for path in project.location.state.glob("*.db")] == ["state.db"]
    assert project.location.context_file.exists()


def test_errors_are_one_sentence_and_wrong_usage_is_status_2(project, start):
    start()

    missing = project.sidecar("--root", str(project.root), "brain", "nope.py", status=1, cwd="/")
    assert missing.stderr == f"sidecar: nope.py does not exist; give a path relative to {project.root}.\n"
    assert "--wiat" in project.sidecar("up", "--wiat", status=2).stderr
    assert "--nope" in project.sidecar("mcp", "--nope", status=2).stderr


def test_connect_finishes_even_if_nobody_reads_its_output(project):
    with subprocess.Popen([*SIDECAR, "connect", "claude-code"], cwd=project.root, stdout=subprocess.PIPE) as connecting:
        connecting.stdout.close()

    assert "sidecar" in project.read(".mcp.json")
    assert "Sidecar" in project.read("CLAUDE.md")


def test_an_output_that_takes_only_ascii_still_gets_every_line(make_project):
    project = make_project("café")

    doctor = project.sidecar("doctor", env={"PYTHONIOENCODING": "ascii"}).stdout

    assert doctor.startswith("+ repository ")
    assert "caf\\xe9\n" in doctor
