"""Skips, on Windows alone, the tests that need what it lacks."""

import os
import stat
import threading
from contextlib import suppress

import pytest

from tests.support.project import ON_WINDOWS

# Each reason with its tests: by a test's name, or by the start of its path.
NOT_ON_WINDOWS = {
    "the stand-ins for systemd and launchd are POSIX's": (
        "tests/system/test_installing.py",
        "tests/system/test_serviced.py",
    ),
    "Windows has no SIGSTOP": ("test_a_read_in_flight_and_a_subscription_survive_a_kill_but_a_write_is_not_repeated",),
    "a file on Windows has no permission bits": (
        "test_it_refuses_a_home_a_shared_and_the_top_folder",
        "test_a_brain_is_no_more_readable_than_its_source",
    ),
    "Python on Windows does not start without its variables": (
        "test_from_a_subfolder_with_a_bare_environment_it_starts_the_daemon_and_restarts_it_unasked",
    ),
    "Windows deletes no folder in which a file is open": (
        "test_a_clone_deleted_under_its_daemon_is_whole_again_at_the_next_up",
    ),
    "a hook refuses with JSON there, as test_shells.py checks": (
        "test_anothers_claim_stops_the_edit_and_never_its_holders",
    ),
    "a name on Windows is never bytes": ("test_a_name_that_is_not_utf8_is_skipped_and_does_not_stop_the_watcher",),
    "output is always UTF-8 there": ("test_an_output_that_takes_only_ascii_still_gets_every_line",),
    "Windows has no Unix sockets": ("test_a_deleted_socket_is_made_again_in_a_private_folder",),
    "Windows sends no SIGINT to one process": (
        "test_serve_runs_in_the_foreground_with_a_rotating_log_until_it_is_interrupted",
    ),
}
NOT_UNDER_WINE = {
    "wine keeps no time of making": (
        "test_a_project_outside_git_keeps_its_state_and_no_other_project_gets_it[put into git and cleaned]",
        "test_a_project_outside_git_keeps_its_state_and_no_other_project_gets_it[emptied for a repository]",
        "test_so_does_one_that_knows_its_state_by_its_path_alone[put into git and cleaned]",
        "test_so_does_one_that_knows_its_state_by_its_path_alone[replaced]",
        "test_so_does_one_that_knows_its_state_by_its_path_alone[replaced by a repository]",
    ),
    "Linux's git runs no hook that wine has written, since it is not executable": (
        "test_a_commit_of_claimed_files_is_warned_and_goes_ahead",
        "test_an_existing_pre_commit_hook_still_decides_and_comes_back_as_it_was",
        "test_an_earlier_hook_in_the_worktree_sees_no_new_files",
    ),
    "wine tells no process's name": ("test_reads_and_writes_leave_the_branch_to_a_commit_that_waits_for_its_message",),
    "wine's watch tells of a moved folder's files by its former name": (
        "test_no_save_new_file_or_change_of_a_folder_lists_the_repository",
    ),
    "wine only pretends to make a link, and so never fails to": (
        "test_nothing_in_an_archive_reaches_outside_the_knowledge_folder_or_into_its_git",
    ),
}
_LINUX_PROGRAMS = {"live_ollama", "postgres"}


def is_private(path):
    """Whether only its owner may read it. On Windows that goes by an access list, which `stat` does not show."""
    return ON_WINDOWS or path.stat().st_mode & 0o077 == 0


def has_mode_600(path):
    """Windows has no such mode."""
    return ON_WINDOWS or stat.S_IMODE(path.stat().st_mode) == 0o600


def pytest_collection_modifyitems(items):
    unfit = NOT_ON_WINDOWS | (NOT_UNDER_WINE if "WINEPREFIX" in os.environ else {})
    for item in items if ON_WINDOWS else ():
        if _LINUX_PROGRAMS.intersection(item.fixturenames):
            item.add_marker(pytest.mark.skip(reason="the tests install that server only for Linux"))
        for reason, tests in unfit.items():
            if item.originalname in tests or item.name in tests or item.nodeid.startswith(tests):
                item.add_marker(pytest.mark.skip(reason=reason))


@pytest.fixture(autouse=ON_WINDOWS)
def links_and_pipes(monkeypatch):
    """A link takes a privilege on Windows, and wine only pretends to make one."""
    make_link = os.symlink

    def link_or_skip(target, link, *arguments, **options):
        if threading.current_thread() is not threading.main_thread():  # The daemon's own, with which it must cope.
            make_link(target, link, *arguments, **options)
            return
        with suppress(OSError):
            make_link(target, link, *arguments, **options)
        # pytest tries one of its own for each temporary folder.
        if not os.path.islink(link) and not os.fspath(link).endswith("current"):
            pytest.skip("this system makes no symbolic link")

    monkeypatch.setattr(os, "symlink", link_or_skip)
    monkeypatch.setattr(os, "mkfifo", lambda *_: pytest.skip("a folder on Windows holds no pipe"), raising=False)
