"""Talks to the notes' remote through the git command, with the user's own credentials. Every call blocks.

It never prompts, gives up on a remote that falls silent, and has no way to force a push. It adds objects to the local
repository and moves none of its branches. No failure or command line shows the credentials in a URL.
"""

import os
import re
import subprocess
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO
from urllib.parse import unquote, unquote_to_bytes

from sidecar.errors import SidecarError
from sidecar.git.checkout import DURABLE, git_environment
from sidecar.system.byte_names import decode_name
from sidecar.system.process_tree import end_processes
from sidecar.text import clip, one_line

_NO_PROMPTS = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
    "LC_ALL": "C",
}
# git checks what arrives for `.git`, `..` and the like. Old histories have these blemishes, which harm nobody.
_BLEMISHES = ("zeroPaddedFilemode", "zeroPaddedDate", "badTimezone", "badEmail", "missingSpaceBeforeDate")
_FETCH_SETTINGS = ("fetch.fsckObjects=true", *(f"fetch.fsck.{name}=ignore" for name in _BLEMISHES))
_FETCH = "fetch --progress --no-tags --no-prune --no-recurse-submodules --no-write-fetch-head --no-auto-gc --refmap="
_PUSH = "push --progress --porcelain --no-follow-tags --recurse-submodules=no"
_CREDENTIALS = re.compile(r"(?<=://)(.*)@", re.DOTALL)
_WEB_LOGIN = re.compile(r"(https?://)([^:/?#]*)(?::([^/?#]*))?@([^@/?#]+)(.*)", re.DOTALL | re.IGNORECASE)
_PASSWORD_HELPER = """!f() { test "$1" != get || printf 'password=%s\\n' "$SIDECAR_GIT_PASSWORD"; }; f"""
_SHORTEST_SECRET = 4
_RACED = re.compile(r"\[rejected\]|cannot lock ref|failed to update ref|incorrect old value|reference already exists")
_TELLING = re.compile(r"^(?:fatal|error|ssh|remote: error): |^!|denied|verification failed|^remote: (?!\w+ \w+:|Total)")
_NEXT_STEPS = {
    "Host key verification": "connect to it once with ssh, and accept its key",
    "Permission denied|Authentication failed|could not read (User|Pass)|error: 40[13]": (
        "give git credentials that need no prompt, with an ssh agent or a credential helper"
    ),
    _RACED.pattern: "try again, and if it lasts, look for a stale lock on the remote's branch",
    "fsck": "someone must take the malformed object out of the remote's history",
    "remote rejected|hook": "see that you may push to that branch, or set knowledge.branch",
}
_POLL_SECONDS = 0.1


class RemoteFailed(SidecarError):
    """The remote cannot be reached, or refuses."""


class Overtaken(RemoteFailed):
    """Someone else pushed first."""


@dataclass(frozen=True)
class Branches:
    """The commit of each branch. `default` is the one that a clone would check out, if it exists."""

    tips: dict[str, str]
    default: str | None


def shown_url(url: str) -> str:
    return _CREDENTIALS.sub("", url)


@dataclass(frozen=True)
class _Login:
    """A URL's user and password reach git through variables, since every user of the machine sees a command line."""

    url: str
    options: list[str]
    variables: dict[str, str]


def _login_for(url: str) -> _Login:
    """They hold for that host alone, wherever it redirects. A lone user, or token, leaves other helpers their turn."""
    if not (found := _WEB_LOGIN.fullmatch(url)):
        return _Login(url, [], {})
    scheme, user, password, host, path = found.groups()
    section = f"credential.{scheme}{host}"
    options = ["-c", f"{section}.helper="] if password else []
    options += ["-c", f"{section}.helper={_PASSWORD_HELPER}", f"--config-env={section}.username=SIDECAR_GIT_USER"]
    given = {"SIDECAR_GIT_USER": user, "SIDECAR_GIT_PASSWORD": password or ""}
    variables = {name: decode_name(unquote_to_bytes(value.replace("%00", "%2500"))) for name, value in given.items()}
    return _Login(scheme + host + path, options, variables)


@dataclass(frozen=True)
class Remote:
    """`patience` is the seconds for which git may say nothing. Setting `stop` ends the call that runs."""

    git_dir: Path
    url: str
    patience: float
    stop: threading.Event

    def branches(self) -> Branches:
        listing = self._git("be reached", "ls-remote --symref", "HEAD", "refs/heads/*")
        tips = {name: commit for commit, name in re.findall(r"^(\w+)\trefs/heads/(.+)$", listing, re.MULTILINE)}
        default = re.search(r"^ref: refs/heads/(.+)\tHEAD$", listing, re.MULTILINE)
        return Branches(tips, default[1] if default and default[1] in tips else None)

    def fetch(self, branch: str) -> None:
        settings = " ".join(f"-c {setting}" for setting in _FETCH_SETTINGS)
        self._git("be fetched from", f"{settings} {_FETCH}", f"refs/heads/{branch}")

    def push(self, commit: str, branch: str) -> None:
        self._git("be pushed to", _PUSH, f"{commit}:refs/heads/{branch}")

    def _git(self, verb: str, command: str, *references: str) -> str:
        failed = f"The notes' remote {one_line(shown_url(self.url))} cannot {verb}"
        login = _login_for(self.url)
        try:
            # Files, since a shared ssh connection can hold a pipe open for hours, and Windows cannot poll one.
            with TemporaryFile() as stdout, TemporaryFile() as stderr:
                # In a session of its own there is no terminal for ssh to ask on.
                git = subprocess.Popen(
                    ["git", "--git-dir=.", *DURABLE, *login.options, *command.split(), "--", login.url, *references],
                    cwd=self.git_dir,
                    env=git_environment() | _NO_PROMPTS | login.variables,
                    stdin=subprocess.DEVNULL,
                    stdout=stdout,
                    stderr=stderr,
                    start_new_session=True,
                )
                try:
                    output, errors = self._listen(git, stdout, stderr)
                finally:
                    if git.poll() is None:
                        end_processes(git.pid, None)
                        git.wait()
        except TimeoutError:
            raise RemoteFailed(
                f"{failed} (no answer for {self.patience:g} s); check the network, or raise knowledge.remote_timeout."
            ) from None
        except OSError as error:
            raise RemoteFailed(f"{failed} ({error.strerror}); check that git is installed.") from None
        if git.returncode:
            raise self._failure(failed, f"{errors}\n{output}")
        return output

    def _listen(self, git: "subprocess.Popen[bytes]", *streams: IO[bytes]) -> list[str]:
        heard, deadline = 0, time.monotonic() + self.patience
        while git.poll() is None:
            if (size := sum(os.fstat(stream.fileno()).st_size for stream in streams)) != heard:
                heard, deadline = size, time.monotonic() + self.patience
            if self.stop.is_set() or time.monotonic() > deadline:
                raise TimeoutError
            with suppress(subprocess.TimeoutExpired):
                git.wait(_POLL_SECONDS)
        for stream in streams:
            stream.seek(0)
        return [stream.read().decode(errors="replace") for stream in streams]

    def _failure(self, failed: str, said: str) -> RemoteFailed:
        lines = [line for line in self._scrubbed(said).splitlines() if _TELLING.search(line)]
        lines = [line for line in lines if line.strip() != "remote:" and "failed to push some" not in line]
        reason = clip(one_line(re.sub(r"^(fatal|error|!\s+\S+):?\s", "", lines[0])), 240) if lines else "git failed"
        steps = (step for sign, step in _NEXT_STEPS.items() if re.search(sign, said))
        step = next(steps, "check the network and knowledge.remote")
        return (Overtaken if _RACED.search(said) else RemoteFailed)(f"{failed} ({reason.rstrip('.')}); {step}.")

    def _scrubbed(self, said: str) -> str:
        """git may quote a malformed URL in pieces."""
        found = _CREDENTIALS.search(self.url)
        pieces = re.split("[:/@#?]", f"{found[1]}:{unquote(found[1])}") if found else []
        said = re.sub(r"(?<=://)\S*@", "", said)
        for piece in sorted(pieces, key=len, reverse=True):
            said = said.replace(piece, "…") if len(piece) >= _SHORTEST_SECRET else said
        return said
