"""Writes a command for whichever shell an editor will hand it to.

On Windows that is Git Bash, cmd or PowerShell, by the editor, its version and what is installed, and several editors
read one file. So the same text must run in all three.
"""

import ctypes
import re
import shlex
import sys
from collections.abc import Sequence
from itertools import accumulate

from sidecar.system.paths import IS_WINDOWS, has_drive

_PLAIN = re.compile(r"[A-Za-z0-9_./:~+-]+")
# What bash and PowerShell would expand even within double quotes.
_EXPANDED = re.compile(r"\$([A-Za-z0-9_./-])|[$`]+")
_LONGEST_PATH = 32768


def for_shell(words: Sequence[str], *, on_windows: bool = IS_WINDOWS) -> str:
    """The first word is a bare name, or an absolute path with forward slashes. The others need no quotes."""
    if not (on_windows and words):
        return shlex.join(words)
    return " ".join([_quoted(_with_short_names(words[0])), *words[1:]])


def _quoted(path: str) -> str:
    """The drive stays outside the quotes, since PowerShell takes a command that starts with one for a string."""
    if _PLAIN.fullmatch(path):
        return path
    bare = 2 if has_drive(path) else 1
    return path[:bare] + '"' + _EXPANDED.sub(_kept_as_text, path[bare:]) + '"'


def _kept_as_text(found: re.Match[str]) -> str:
    """A `$` right before the closing quote is text in all three. cmd knows no single quotes, so the rest fail there."""
    return f'$"{found[1]}"' if found[1] else f"\"'{found[0]}'\""


def _with_short_names(path: str) -> str:
    """Some editors escape quotes in a way that cmd does not undo, so a name like ADALOV~1 is safer where it exists."""
    names = path.split("/")
    folders = accumulate(names, lambda folder, name: f"{folder}/{name}")
    return "/".join(
        name if not name or _PLAIN.fullmatch(name) else _short_name(folder) or name
        for name, folder in zip(names, folders, strict=True)
    )


def _short_name(path: str) -> str:
    buffer = ctypes.create_unicode_buffer(_LONGEST_PATH)
    if sys.platform == "win32":
        ctypes.windll.kernel32.GetShortPathNameW(path, buffer, len(buffer))
    return re.split(r"[/\\]", buffer.value)[-1]
