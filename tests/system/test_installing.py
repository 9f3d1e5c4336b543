"""systemctl and launchctl are stand-ins, and nothing else of that name is on PATH."""

import os
import plistlib
import re
import shutil
import subprocess
from functools import partial
from pathlib import Path

import pytest

from sidecar.system.autostart import install
from sidecar.system.autostart.install import system_for
from tests.backup.archives import Commands

ANALYZE = shutil.which("systemd-analyze")
ODD_NAME = 'my "50%h" $HOME ${x} it\'s;\\ é'
STAND_IN = """#!/bin/sh
echo "$*" >>"$HOME/calls"
read -r refused <"$HOME/refused"
read -r running <"$HOME/running"
case "$*" in
*"$refused"*) echo "Failed to do that." >&2; exit 1 ;;
*is-active*) [ "$running" = yes ] ;;
print*/local.*) [ "$running" = yes ] && echo "state = running" ;;
*start\\ *|bootstrap*) echo yes >"$HOME/running" ;;
*disable*|bootout*) echo no >"$HOME/running" ;;
esac
"""


class Machine:
    def __init__(self, home, monkeypatch):
        self._home = home
        self._patch = monkeypatch
        self.bin = home / "my 100% bin"
        self.bin.mkdir()
        (self.bin / "git").symlink_to(shutil.which("git"))
        for name in ("systemctl", "launchctl"):
            (self.bin / name).write_text(STAND_IN)
            (self.bin / name).chmod(0o755)
        (home / "running").write_text("no\n")
        self.refuse("nothing at all")
        self.use("linux")
        monkeypatch.setenv("PATH", f"{self.bin}:.")
        monkeypatch.delenv("SIDECAR_BRAINS_SETTLE_SECONDS")

    def use(self, platform):
        self._patch.setattr(install, "system_for", partial(system_for, platform=platform))

    def refuse(self, words):
        (self._home / "refused").write_text(f"{words}\n")

    def actions(self):
        """What it was asked to change since the last look."""
        calls = self._home / "calls"
        verbs = [line.removeprefix("--user ").split()[0] for line in calls.read_text().splitlines()]
        calls.write_text("")
        return [verb for verb in verbs if verb not in ("show-environment", "is-active", "reset-failed", "print")]


@pytest.fixture(autouse=True)
def machine(home, monkeypatch):
    return Machine(home, monkeypatch)


@pytest.fixture
def cli(project):
    return Commands(project)


@pytest.mark.parametrize(
    ("platform", "first", "again", "changed", "last"),
    [
        (
            "linux",
            ["daemon-reload", "enable", "restart"],
            ["daemon-reload", "enable", "start"],
            ["daemon-reload", "enable", "restart"],
            ["disable", "daemon-reload"],
        ),
        ("darwin", ["enable", "bootstrap"], ["enable", "kickstart"], ["bootout", "enable", "bootstrap"], ["bootout"]),
    ],
)
def test_installing_again_restarts_only_after_a_change_and_uninstalling_leaves_nothing(
    project, cli, machine, monkeypatch, platform, first, again, changed, last
):
    machine.use(platform)

    file = Path(cli.json("service", "install")["file"])
    assert machine.actions() == first
    assert project.location.set_up_marker.exists()
    assert "installed already" in cli("service", "install")
    assert machine.actions() == again
    monkeypatch.setenv("PATH", f"{machine.bin}:/opt/workers")
    assert cli.json("service", "install")["changed"]
    assert machine.actions() == changed
    assert "installed and running" in cli("service", "status")
    project.location.stopped_marker.touch()
    assert "rests since Sidecar was stopped" in cli("service", "status")

    assert "Removed" in cli("service", "uninstall")
    assert machine.actions() == last
    assert not file.exists()
    assert "has no service" in cli("service", "uninstall")
    assert machine.actions() == []


def test_a_dry_run_prints_the_unit_and_touches_nothing(project, cli, home):
    assert f'"service" "run" "--root" "{project.root}"\n' in cli("service", "install", "--dry-run")
    assert not any(path.exists() for path in (home / ".config", home / "calls", project.location.state))


def test_repositories_of_one_name_get_a_unit_each_and_a_deleted_one_can_be_uninstalled(make_project):
    projects = [make_project(f"{parent}/shop") for parent in "ab"]
    files = [Path(Commands(project).json("service", "install")["file"]) for project in projects]
    shutil.rmtree(projects[0].root)

    Commands(projects[0])("service", "uninstall")

    assert list(files[0].parent.iterdir()) == [files[1]]


def test_no_variable_but_home_and_path_reaches_the_unit_and_lost_settings_are_named(cli, machine, monkeypatch):
    monkeypatch.setenv("SIDECAR_TOKEN", "swordfish")
    monkeypatch.setenv("SIDECAR_BACKUP_KEEP", "3")

    answer = cli.json("service", "install")

    text = Path(answer["file"]).read_text()
    assert re.findall(r'^Environment="(\w+)=', text, re.MULTILINE) == ["HOME", "PATH"]
    assert f'"PATH={str(machine.bin).replace("%", "%%")}"' in text
    assert [warning.partition(";")[0] for warning in answer["warnings"]] == [
        "The service does not see SIDECAR_BACKUP_KEEP"
    ]


def test_a_daemon_that_already_runs_is_left_running(cli, start):
    daemon = start()

    assert f"The daemon that runs (pid {os.getpid()}) goes on" in cli("service", "install")
    assert daemon.command("status", quick=True)["running"]


def test_without_a_user_manager_it_says_so_and_changes_nothing(project, cli, machine, home):
    machine.refuse("show-environment")
    assert "No systemd user manager answers here (Failed to do that)" in cli("service", "install", fails=True)
    (machine.bin / "systemctl").unlink()
    assert "(there is no systemctl)" in cli("service", "install", fails=True)

    assert not (home / ".config").exists()
    assert not project.location.state.exists()


def test_a_unit_that_systemd_refuses_is_taken_back(cli, machine, home):
    machine.refuse("restart ")

    assert "failed (Failed to do that)" in cli("service", "install", fails=True)
    assert list((home / ".config/systemd/user").iterdir()) == []


def test_the_agent_names_an_odd_path_as_it_is_and_is_kept_alive_only_after_a_failure():
    root = Path("/Users/me", ODD_NAME)

    agent = plistlib.loads(system_for(root, ["/opt/sidecar"], "darwin").definition())

    assert agent["ProgramArguments"] == ["/opt/sidecar", "service", "run", "--root", str(root)]
    assert (agent["RunAtLoad"], agent["KeepAlive"]) == (True, {"SuccessfulExit": False})


@pytest.mark.skipif(ANALYZE is None, reason="systemd-analyze is not installed")
def test_systemd_reads_odd_paths_back_as_they_are(tmp_path):
    root = tmp_path / f"{ODD_NAME}\n[Service]"
    system = system_for(root, [str(tmp_path / ODD_NAME / "sidecar")], "linux")
    unit = tmp_path / system.file.name
    unit.write_bytes(system.definition())
    quiet = {"HOME": str(tmp_path), "XDG_RUNTIME_DIR": str(tmp_path), "LANG": "C.UTF-8"}
    verify = partial(subprocess.run, [ANALYZE, "--user", "verify", unit], capture_output=True, text=True)

    verdict = verify(env=quiet)
    if "Failed to initialize manager" in verdict.stderr:
        pytest.skip("systemd-analyze cannot work here")

    assert (verdict.returncode, unit.name in verdict.stderr) == (0, False)
    (parsed,) = re.findall(r"Command Line: (.*)", verify(env=quiet | {"SYSTEMD_LOG_LEVEL": "debug"}).stdout)
    words = [re.sub(r"\\(.)", lambda found: found[1].replace("n", "\n"), word) for word in quoted_words(parsed)]
    # systemd turns $$ into $ only as it starts the program.
    assert [word.replace("$$", "$") for word in words[-2:]] == [str(tmp_path / ODD_NAME / "sidecar"), str(root)]


def quoted_words(line):
    return re.findall(r'"((?:\\.|[^"\\])*)"', line)
