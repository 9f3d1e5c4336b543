"""Which paths name a note, and which space a note belongs to."""

import os
import re
from contextlib import suppress
from pathlib import Path

from sidecar.access.names import composed
from sidecar.errors import InvalidRequest
from sidecar.secrets import refuse_secrets
from sidecar.text import has_controls, printable

TOP_LEVEL_SPACE = "shared"

_LONGEST_NAME_BYTES = 255
# Names that Windows or macOS read as `.git`. `git fsck` refuses a tree that has one.
_GIT_IN_DISGUISE = re.compile(r"git~1[. ]*(?::.*)?|[\u200c-\u200f\u206a-\u206f\ufeff]+\..*", re.IGNORECASE)


def space_of(path: str) -> str:
    folder, slash, _ = path.partition("/")
    return folder if slash else TOP_LEVEL_SPACE


def is_usable_name(name: str) -> bool:
    is_plain = bool(name) and name[0] != "." and "\\" not in name and not has_controls(name) and not _is_git(name)
    return is_plain and len(name.encode()) <= _LONGEST_NAME_BYTES


def is_note(path: str) -> bool:
    return path.lower().endswith(".md") and all(map(is_usable_name, path.split("/")))


def folders_of(path: str) -> list[str]:
    """Outermost first."""
    return [path[:at] for at, character in enumerate(path) if character == "/"]


def is_spelt_otherwise(folder: Path, path: str) -> bool:
    """Whether the disk has `path` in another letter case."""
    return os.path.lexists(folder / path.swapcase()) and not _is_spelt_as_on_disk(folder, path)


def as_spelt_on_disk(folder: Path, path: str) -> str:
    """`path`, with each name in the Unicode form that the disk has it in. An exact match comes first."""
    names: list[str] = []
    for name in path.split("/"):
        there: list[str] = []
        with suppress(OSError):
            there = [] if name.isascii() else os.listdir(folder.joinpath(*names))
        twins = (each for each in there if composed(each) == composed(name))
        names.append(name if name in there else min(twins, default=name))
    return "/".join(names)


def checked_path(given: str, most_characters: int) -> str:
    """`given` as a note's path, with forward slashes. It looks at the text alone, so it tells nothing of the folder."""
    if len(given) > most_characters:
        raise InvalidRequest(f"The path is longer than limits.key_characters ({most_characters}); shorten it.")
    refuse_secrets(given, "The path")
    path = given.replace("\\", "/")
    if fault := _fault_of(path):
        raise InvalidRequest(f"`{printable(given)}` {fault}; name a note like shared/decisions.md.")
    return path


def real_path(folder: Path, path: str) -> str:
    """The note that `path` leads to once links are followed, which must lie in the same space."""
    real = Path(os.path.realpath(folder / path))
    target = real.relative_to(folder).as_posix() if real.is_relative_to(folder) else ""
    if not is_note(target) or space_of(target) != space_of(path):
        raise InvalidRequest(f"{path} is a link that leads out of its space; name the note itself.")
    if os.path.isdir(real) or any(os.path.isfile(parent) for parent in real.parents):
        raise InvalidRequest(f"{path} is a folder, or lies below a file; choose another path.")
    if any(os.path.lexists(folder / parent / ".git") for parent in Path(target).parents[:-1]):
        raise InvalidRequest(f"{path} lies in another git repository within the notes; choose another path.")
    if is_spelt_otherwise(folder, target):
        raise InvalidRequest(f"{path} differs only in letter case from an existing note; use that one's spelling.")
    return target


def _fault_of(path: str) -> str | None:
    names = path.split("/")
    if has_controls(path):
        return "holds a control character"
    if path.startswith(("/", "~/")) or re.match(r"[A-Za-z]:/", path):
        return "is not relative to the knowledge folder"
    if not path.lower().endswith(".md"):
        return "does not end in .md"
    if any(len(name.encode()) > _LONGEST_NAME_BYTES for name in names):
        return f"has a part longer than {_LONGEST_NAME_BYTES} bytes"
    if not all(map(is_usable_name, names)):
        return "has a part that is empty, starts with a dot or is reserved by git"
    return None


def _is_git(name: str) -> bool:
    return _GIT_IN_DISGUISE.fullmatch(name) is not None


def _is_spelt_as_on_disk(folder: Path, path: str) -> bool:
    names = path.split("/")
    return all(name in os.listdir(folder.joinpath(*names[:depth])) for depth, name in enumerate(names))
