"""Runs the commands, and takes archives and folders apart for a look."""

import hashlib
import io
import json
import os
import sqlite3
import subprocess
import sys
import tarfile
from contextlib import closing

from typer.testing import CliRunner

from sidecar.errors import SidecarError
from tests.support.command_line import app
from tests.support.project import paths_below

PICTURE = bytes(range(256)) * 40
# macOS takes no name that is not UTF-8.
BYTES_NAME = "café.sh" if sys.platform != "linux" else os.fsdecode(b"caf\xe9.sh")


class Commands:
    """The command line in this process, on one project."""

    def __init__(self, project):
        self.project = project

    def __call__(self, *arguments, fails=False):
        result = CliRunner().invoke(app, [*map(str, arguments), "--root", str(self.project.root)])
        if not (isinstance(result.exception, SidecarError) if fails else result.exit_code == 0):
            raise AssertionError(result.output) from result.exception
        return result.stdout + str(result.exception or "")

    def json(self, *arguments):
        return json.loads(self(*arguments, "--json"))


def write_note(daemon, path, text):
    return daemon.command("notes.write", path=path, content=text, commit_message=f"Write {path}")


def git(folder, *arguments):
    return subprocess.run(["git", *arguments], cwd=folder, check=True, capture_output=True).stdout.decode("latin-1")


def rows(database, query):
    with closing(sqlite3.connect(database)) as connection, connection:
        return connection.execute(query).fetchall()


def files_in(folder):
    """Each file, link and folder, but for git's own."""
    named = {path.relative_to(folder): path for path in paths_below(folder)}
    return {str(name): _content(path) for name, path in named.items() if name.parts[0] != ".git"}


def _content(path):
    if path.is_symlink():
        return os.readlink(path)
    return (path.read_bytes(), path.stat().st_mode & 0o100) if path.is_file() else None


def members_of(archive):
    with tarfile.open(archive) as tar:
        return {member.name: tar.extractfile(member).read() for member in tar}


def repack(members, target, *, seal=False):
    """A member that is a `str` becomes a link. With `seal`, the digests are made to fit."""
    members = dict(members)
    if seal:
        contents = json.loads(members.pop("contents.json"))
        plain = {name: data for name, data in members.items() if isinstance(data, bytes)}
        contents["sha256"] = {name: hashlib.sha256(data).hexdigest() for name, data in plain.items()}
        members["contents.json"] = json.dumps(contents).encode()
    with tarfile.open(target, "w:gz", compresslevel=1) as tar:
        for name, data in members.items():
            member = tarfile.TarInfo(name)
            if isinstance(data, str):
                member.type, member.linkname, data = tarfile.SYMTYPE, data, b""
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
    return target


def with_state_changed(archive, target, statement):
    members = members_of(archive)
    database = target.with_suffix(".db")
    database.write_bytes(members["state.db"])
    rows(database, statement)
    return repack(members | {"state.db": database.read_bytes()}, target, seal=True)
