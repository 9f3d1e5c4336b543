"""git's pre-commit hook. A shell script gets a block; any other hook moves aside and is run by a new one."""

import os
import re
from pathlib import Path

from sidecar.client.location import Location
from sidecar.editors.editor import Editor, Place
from sidecar.editors.formats.text_blocks import ScriptBlock, WholeFile
from sidecar.errors import InvalidRequest
from sidecar.files import read_plain_file
from sidecar.git.checkout import run_git

_BLOCK = ScriptBlock("pre-commit.sh")
_SHELL = re.compile(rb"#!.*[/ ](ba|da|z|k|a)?sh(\s|$)")


def _places(location: Location) -> tuple[Place, ...]:
    if location.common_dir is None:
        raise InvalidRequest(
            f"{location.worktree} is not in a git repository; run this inside one, or `git init` first."
        )
    answer = run_git(location.worktree, "rev-parse", "--git-path", "hooks")
    folder = Path(os.path.normpath(location.worktree / os.fsdecode(answer.rstrip(b"\r\n"))))
    if folder.parts[-2:] == (".husky", "_"):
        # Husky writes that folder anew at each install, and runs the scripts above it with sh.
        return (Place(_BLOCK, (str(folder.parent / "pre-commit"),)),)
    hook, aside = folder / "pre-commit", folder / "pre-commit.before-sidecar"
    if os.path.lexists(aside) or (os.path.lexists(hook) and not _is_live_shell_script(hook)):
        return (Place(WholeFile("pre-commit-chain.sh"), (str(hook),), script=True, aside=aside.name),)
    return (Place(_BLOCK, (str(hook),), script=True),)


def _is_live_shell_script(hook: Path) -> bool:
    if hook.is_symlink() or not hook.is_file() or not os.access(hook, os.R_OK | os.X_OK):
        return False
    return _SHELL.match(read_plain_file(hook, 200)) is not None


GIT = Editor("git", "git's pre-commit hook", _places, commands=("git",))
