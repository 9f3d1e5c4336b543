"""Finds other programs, and runs the user's own."""

import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from sidecar.system.paths import IS_WINDOWS

_BATCH_ENDINGS = (".bat", ".cmd")
_PROGRAM_ENDINGS = (".com", ".exe", *_BATCH_ENDINGS)


def find_program(name: str, folders: str | None = None, *, on_windows: bool = IS_WINDOWS) -> str | None:
    """`name` is a path, or is looked for in `folders`, which are PATH's by default.

    On Windows `shutil.which` may look in the working folder first, and takes scripts that cannot be started.
    """
    if not on_windows:
        return shutil.which(name, path=folders)
    names = [name] if name.lower().endswith(_PROGRAM_ENDINGS) else [name + ending for ending in _PROGRAM_ENDINGS]
    if not os.path.dirname(name):
        listed = (folder.strip('"') for folder in (folders.split(os.pathsep) if folders else os.get_exec_path()))
        names = [os.path.join(folder, each) for folder in filter(os.path.isabs, listed) for each in names]
    return next(filter(os.path.isfile, names), None)


def command_words(command: str) -> list[str]:
    """A command line as a user writes it in a variable. On Windows a backslash is plain, and `code` is `code.cmd`."""
    if sys.platform == "win32":
        program, *arguments = shlex.split(command.replace("\\", "\\\\"))
        return [find_program(program) or program, *arguments]
    return shlex.split(command)


def run_on_file(words: Sequence[str], file: Path) -> int:
    """Gives the exit status. cmd runs a batch file, and would take a `&` or a `%` in the file's name for its own."""
    if sys.platform == "win32" and words[0].lower().endswith(_BATCH_ENDINGS):
        # cmd does not read the value of a variable for further variables, and the quotes guard the rest.
        line = f'"%OPENED_WITH%" {subprocess.list2cmdline(words[1:])} "%OPENED_FILE%"'
        variables = {"OPENED_WITH": words[0], "OPENED_FILE": str(file)}
        return subprocess.call(line, shell=True, env=os.environ | variables)
    return subprocess.call([*words, str(file)])
