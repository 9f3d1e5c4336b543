import asyncio
import json
import shutil
from datetime import datetime
from pathlib import Path
from types import SimpleNamespace

import pytest

from sidecar.backup.daily import DailyBackups
from sidecar.config.load import load_settings
from sidecar.config.settings import BackupSettings
from sidecar.errors import BadSetting
from tests.backup.archives import repack
from tests.support.project import Project, wait_until

HOUR = 3600
DAY = 24 * HOUR


class Calendar:
    """Daily backups on a clock of their own. They are headers alone, since only their names and series matter."""

    def __init__(self, project, folder, keep=2):
        project.location.make_state_folder()
        self.now = datetime(2027, 1, 1, 12).timestamp()
        self.taken = []
        self.audit_fault = None
        self.daily = DailyBackups(project.location, self.take, lambda: self.now)
        self.daily.configure(BackupSettings(folder=str(folder), keep=keep))

    async def take(self, request, _):
        header = {"format": 1, "series": request.series, "history": {"head": None, "branch": None, "references": {}}}
        header |= dict.fromkeys(("sidecar", "repository", "knowledge_folder"), "") | {"created_at": "2027-01-01"}
        self.taken.append(repack({"sidecar-backup.json": json.dumps(header).encode()}, request.target))
        return SimpleNamespace(warnings=(), audit_fault=self.audit_fault)

    def after(self, seconds):
        self.now += seconds
        asyncio.run(self.daily.back_up_if_due())
        return SimpleNamespace(**vars(self.daily.report), problems=self.daily.problems)


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "backups"


def test_each_day_gets_one_backup_even_after_sleep_or_a_restart_and_the_oldest_go(project, folder):
    calendar = Calendar(project, folder)
    for seconds in (0, HOUR, DAY, HOUR, 9 * DAY):
        report = calendar.after(seconds)

    assert [file.name[-17:-7] for file in calendar.taken] == ["2027-01-01", "2027-01-02", "2027-01-11"]
    assert sorted(folder.iterdir()) == calendar.taken[1:]
    restarted = Calendar(project, folder)
    assert restarted.after(10 * DAY) == report
    assert restarted.taken == []


def test_only_its_own_files_are_deleted_from_a_folder_that_a_copy_shares(project, folder, tmp_path):
    calendar = Calendar(project, folder, keep=1)
    first = calendar.after(0).latest
    copy = Project(shutil.copytree(project.root, tmp_path / "elsewhere" / project.root.name))
    others = [Calendar(copy, folder).after(0).latest, shutil.copy(first, folder / "before-the-upgrade.tar.gz")]
    others.append(shutil.copy(others[0], Path(str(first).replace("2027-01-01", "2026-01-01"))))

    latest = calendar.after(DAY).latest

    assert set(folder.iterdir()) == {latest, *others}


def test_the_series_follows_a_move_and_a_wrong_clock_does_not_cost_the_newest(make_project, folder, tmp_path):
    project = Project.create(tmp_path / "old")
    Calendar(project, folder).after(400 * DAY)

    latest = Calendar(Project(project.root.rename(tmp_path / "new")), folder, keep=1).after(0).latest

    assert list(folder.iterdir()) == [latest]


def test_a_missing_drive_is_reported_and_tried_again_after_an_hour(project, tmp_path):
    calendar = Calendar(project, tmp_path / "drive" / "backups")

    assert "create or mount it" in calendar.after(0).problems[0]
    (tmp_path / "drive").mkdir()
    assert calendar.after(HOUR / 2).problems
    assert calendar.after(HOUR / 2).problems == []
    assert len(calendar.taken) == 1


def test_no_backup_is_deleted_for_one_whose_audit_log_is_broken(project, folder):
    calendar = Calendar(project, folder, keep=1)
    calendar.after(0)
    calendar.audit_fault = "record 2 was changed"

    assert "record 2 was changed" in calendar.after(DAY).problems[0]
    assert sorted(folder.iterdir()) == calendar.taken


def test_the_daemon_follows_the_setting_and_shows_the_outcome_in_status(cli, start, folder):
    daemon = start()
    assert daemon.status()["backup"] == {"folder": None, "latest": None, "kept": 0}

    daemon.configure(f"backup.folder = '{folder}/not/mounted'")
    wait_until(lambda: any("The daily backup failed" in problem for problem in daemon.status()["problems"]))
    daemon.configure(f"backup.folder = '{folder}'")
    wait_until(lambda: list(folder.glob("*.tar.gz")), 120)
    latest = wait_until(lambda: daemon.status()["backup"]["latest"])

    assert not any("backup" in problem for problem in daemon.status()["problems"])
    assert "is sound" in cli("backup", "--check", latest)


def test_the_folder_is_a_full_path_from_the_users_own_settings(project, folder):
    project.write("sidecar.toml", f"backup.folder = '{folder}'")

    assert load_settings(project.location, {}).settings.backup.folder is None
    with pytest.raises(BadSetting, match="a full path"):
        load_settings(project.location, {"SIDECAR_BACKUP_FOLDER": "backups"})
