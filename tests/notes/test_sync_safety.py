"""A sync meets crashes, a remote that misbehaves, and what must not leave the machine."""

import base64
import os
import socket
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from sidecar.errors import SidecarError
from sidecar.git.notes.lock import NoteLock
from sidecar.git.notes.remote import Remote, RemoteFailed
from sidecar.git.notes.repository import NoteRepository
from sidecar.notes.storage.records import Recorder
from sidecar.notes.sync.apply import take_in_remote
from tests.notes.notebook import GITHUB_TOKEN
from tests.notes.teammates import hand_over


class Killed(BaseException):
    """Nothing catches it on the notes' thread, so the commit is left half made, as after kill -9."""


@pytest.mark.parametrize("step", [(NoteRepository, "advance"), (NoteLock, "stage_files"), (Recorder, "record")])
def test_a_crash_at_any_step_of_a_merge_loses_nothing_and_makes_one_proposal(origin, bob, monkeypatch, step):
    bob.write("team/gone.md", "Going\n")
    bob.sync()
    other = origin.clone()
    other.git("rm", "-q", "team/gone.md")
    other.write("tools/new/a.md", "New\n")
    other.write("page.md", "Ann\n")
    other.commit()
    other.git("push", "-q")
    bob.write("page.md", "Bob\n")

    def die(*_):
        raise Killed

    def until_killed(notes, tip):
        with monkeypatch.context() as patch, pytest.raises(Killed):
            patch.setattr(*step, die)
            take_in_remote(notes, tip)
        outer.setattr(notes, "catch_up", lambda **_: None)
        raise SidecarError("killed")

    with monkeypatch.context() as outer:
        outer.setattr("sidecar.notes.sync.round.take_in_remote", until_killed)
        with pytest.raises(SidecarError, match="killed"):
            bob.sync()
        bob.restart()
    bob.sync()

    assert bob.listed() == ["page.md", "tools/new/a.md"]
    assert [each["path"] for each in bob.inbox()] == ["page.md"]
    arrived = sorted(each["target"] for each in bob.audited("note.sync"))
    assert arrived == ["page.md", "team/gone.md", "tools/new/a.md"]
    assert bob.audited("note.git") == bob.audited("note.save") == []
    assert bob.is_clean() and bob.disk.git("fsck", "--strict", "--no-dangling") == ""


def test_links_dot_files_and_huge_files_stay_off_the_disk_and_in_the_history(origin, by_hand, tmp_path, monkeypatch):
    monkeypatch.setattr("sidecar.notes.storage.head.LARGEST_FILE", 1000)
    monkeypatch.setenv("SIDECAR_LIMITS_NOTE_BYTES", "1024")
    ann = origin.join("ann")
    ann.write("a.md", "One\n")
    ann.write("b.md", "Two\n")
    ann.sync()
    other = origin.clone()
    (other.root / "a.md").unlink()
    (other.root / "a.md").symlink_to(ann.daemon.project.write("outside.md", "Private\n"))
    (other.root / "out").symlink_to(tmp_path)
    other.write("huge.md", "x" * 2000)
    other.write(".obsidian/plugins/main.js", "run()")
    other.write(os.fsdecode(b"caf\xe9.md"), "Odd name\n")
    other.commit()
    other.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},module.md")
    other.git("commit", "-qm", "Module")
    other.git("push", "-q")
    ann.write("c.md", "Three\n")

    ann.sync()
    assert ann.listed() == ["b.md", "c.md"]
    ann.write("d.md", "Four\n")
    ann.sync()

    assert sorted(path.name for path in ann.disk.root.iterdir() if not path.is_dir()) == [
        ".git",
        "b.md",
        "c.md",
        "d.md",
    ]
    assert not (ann.disk.root / ".obsidian").exists() and not (ann.disk.root / "out").exists()
    assert origin.remote.git("diff", "--name-only", other.git("rev-parse", "HEAD").strip(), "main") == "c.md\nd.md\n"
    assert ann.is_clean()


def test_a_tree_that_reaches_out_of_the_folder_is_refused(origin, ann):
    def git(*arguments, text):
        done = subprocess.run(["git", *arguments], cwd=origin.remote.root, input=text.encode(), capture_output=True)
        return done.stdout.decode().strip()

    inner = git("mktree", text=f"100644 blob {git('hash-object', '-w', '--stdin', text='x')}\tplanted.md\n")
    for name in ("..", ".git"):
        commit = git("commit-tree", git("mktree", text=f"040000 tree {inner}\t{name}\n"), text="Plant")
        origin.remote.git("update-ref", "refs/heads/main", commit)

        with pytest.raises(SidecarError, match="malformed object"):
            ann.sync()
        assert ann.log() == [] and not (ann.disk.root / name / "planted.md").exists()


def test_nothing_is_written_through_a_link_and_a_withheld_save_is_kept_without_stopping_the_sync(ann, bob, tmp_path):
    for path in ("page.md", "clash.md", "gone.md"):
        ann.disk.write(path, f"{path}\n")
    hand_over(ann, bob)
    ann.disk.write("page.md", "page.md\nAnn\n")
    ann.disk.write("clash.md", "Ann\n")
    (ann.disk.root / "gone.md").unlink()
    ann.disk.write("team/linked/a.md", "One\n")
    ann.sync()
    (bob.disk.root / "team/linked").symlink_to(tmp_path)

    with pytest.raises(SidecarError, match=r"in the way of team/linked/a\.md"):
        bob.sync()
    (bob.disk.root / "team/linked").unlink()
    leak = f"{GITHUB_TOKEN}\n"
    bob.disk.write("page.md", f"{leak}page.md\n")
    bob.disk.write("clash.md", leak)
    bob.disk.write("gone.md", leak)
    (apart,) = bob.sync()["set_apart"]

    assert (bob.text("page.md"), bob.disk.read("page.md")) == ("page.md\nAnn\n", f"{leak}page.md\nAnn\n")
    assert [bob.disk.read(path) for path in ("clash.md", apart, "gone.md")] == ["Ann\n", leak, leak]
    assert bob.problems().count("on disk holds a GitHub token") == 3
    objects = subprocess.check_output(["git", "cat-file", "--batch-all-objects", "--batch"], cwd=bob.disk.root)
    assert GITHUB_TOKEN.encode() not in objects
    assert not (tmp_path / "a.md").exists()


def test_a_secret_that_was_committed_with_git_is_pushed_only_on_request(origin, ann):
    ann.disk.write("a.md", f"{GITHUB_TOKEN}\n")
    ann.disk.commit()
    ann.disk.write("a.md", "Mended\n")
    ann.disk.commit()

    with pytest.raises(SidecarError, match=r"Nothing is pushed.* a\.md holds") as refusal:
        ann.sync()
    assert GITHUB_TOKEN not in str(refusal.value) and origin.remote.git("branch") == ""
    assert ann.sync(allow_secrets=True)["sent"] == 2
    assert len(ann.audited("note.overrule")) == 1


def test_commits_that_the_remote_has_dropped_go_back_only_on_request(origin, ann, bob):
    first = ann.write("a.md", "Stays\n")
    ann.write("b.md", "Purged\n")
    hand_over(ann, bob)
    bob.write("c.md", "Later\n")
    origin.remote.git("update-ref", "refs/heads/main", first)

    with pytest.raises(SidecarError, match="has lost commits") as refusal:
        bob.sync()
    assert origin.remote.git("rev-parse", "main").strip() == first
    subprocess.run(str(refusal.value).split("`")[3], shell=True, check=True, capture_output=True)
    bob.sync()
    assert origin.remote.git("ls-tree", "--name-only", "main") == "a.md\nc.md\n"

    ann.sync(rejoin=True)
    assert origin.remote.git("ls-tree", "--name-only", "main") == "a.md\nb.md\nc.md\n"


def test_the_codes_own_repository_takes_notes_only_on_a_branch_of_their_own(origin, ann):
    code, remote = ann.daemon.project, origin.remote.root
    code.commit()
    code.git("push", "-q", str(remote), "main")
    ann.write("a.md", "One\n")

    for branch in ("", 'branch = "main"'):
        ann.daemon.configure(f"[knowledge]\nremote = '{remote}'\n{branch}")
        with pytest.raises(SidecarError, match="the code's own repository"):
            ann.sync()
    ann.daemon.configure(f"[knowledge]\nremote = '{remote}'\nbranch = 'notes'")
    ann.sync()

    assert origin.remote.git("rev-parse", "main", "notes").split() == [
        code.git("rev-parse", "HEAD").strip(),
        ann.head(),
    ]
    assert len(ann.log()) == 1


def test_a_silent_remote_delays_no_write_and_no_stop_and_its_credentials_never_show(origin, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://ann:hunter22@127.0.0.1:{silent.getsockname()[1]}/notes.git"
        ann = origin.join("ann", remote=url)
        silent.settimeout(300)
        with silent.accept()[0]:
            ann.write("a.md", "One\n")
            shown = ann.daemon.status()
            ann.daemon.stop()

        with pytest.raises(RemoteFailed, match="no answer for") as failure:
            Remote(origin.remote.root, url, 0.05, threading.Event()).branches()
    assert shown["sync"]["ahead"] == 1
    assert "hunter22" not in f"{shown} {failure.value}"


@pytest.mark.parametrize(
    ("login", "sent"),
    [
        ("ann:hunter22", "ann:hunter22"),
        ("hunter22", "hunter22:"),
        ("a%40b:hunter22%20%24(x)%5Cn", "a@b:hunter22 $(x)\\n"),
    ],
)
def test_a_login_in_the_url_reaches_the_remote_but_no_command_line(origin, tmp_path, monkeypatch, login, sent):
    class Asking(BaseHTTPRequestHandler):
        def do_GET(self):
            is_known = self.headers["Authorization"] == f"Basic {base64.b64encode(sent.encode()).decode()}"
            self.send_response_only(200 if is_known else 401)
            self.send_header("WWW-Authenticate", 'Basic realm="notes"')
            self.end_headers()
            self.wfile.write(b"a" * 40 + (b"\trefs/heads/main\n" if "info/refs" in self.path else b"\n"))

    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setenv("GIT_TRACE", str(tmp_path / "commands"))
    with HTTPServer(("127.0.0.1", 0), Asking) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://{login}@127.0.0.1:{server.server_port}/notes.git"
        branches = Remote(origin.remote.root, url, 60, threading.Event()).branches()
        server.shutdown()
    commands = (tmp_path / "commands").read_text()
    assert branches.tips == {"main": "a" * 40}
    assert "remote-http" in commands
    assert "hunter22" not in commands


def test_a_remote_that_wants_a_password_gets_no_prompt(origin, tmp_path, monkeypatch):
    class Refusing(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response_only(401)
            self.send_header("WWW-Authenticate", 'Basic realm="notes"')
            self.end_headers()

    asker = tmp_path / "ask"
    asker.write_text(f"#!/bin/sh\ntouch '{tmp_path}/asked'\n")
    asker.chmod(0o700)
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setenv("GIT_ASKPASS", str(asker))
    monkeypatch.setenv("SSH_ASKPASS", str(asker))
    with HTTPServer(("127.0.0.1", 0), Refusing) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://s3cret-token@127.0.0.1:{server.server_port}/notes.git"
        with pytest.raises(RemoteFailed, match="credentials that need no prompt") as failure:
            Remote(origin.remote.root, url, 60, threading.Event()).branches()
        server.shutdown()
    assert "s3cret" not in str(failure.value) and not (tmp_path / "asked").exists()
