"""Which paths name a note, and which space a note belongs to."""

import os
import re
from contextlib import suppress
from pathlib import Path

from sidecar.errors import InvalidRequest
from sidecar.secrets import refuse_secrets
from sidecar.system.paths import as_on_disk, can_be_held, fault_on_windows, folded, inside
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
    return is_plain and can_be_held(name) and len(name.encode()) <= _LONGEST_NAME_BYTES


def is_note(path: str) -> bool:
    return path.lower().endswith(".md") and all(map(is_usable_name, path.split("/")))


def folders_of(path: str) -> list[str]:
    """Outermost first."""
    return [path[:at] for at, character in enumerate(path) if character == "/"]


def is_spelt_otherwise(folder: Path, path: str) -> bool:
    """Whether the disk opens `path`, but has it in another letter case or Unicode form."""
    return os.path.lexists(folder / path) and as_on_disk(folder, path) != path


def refuse_unportable(folder: Path, path: str) -> None:
    """A name that Windows cannot hold would break a teammate's checkout. One that is there already may stay."""
    for each in (*folders_of(path), path):
        name = each.rpartition("/")[2]
        if (fault := fault_on_windows(name)) and not os.path.lexists(folder / each):
            raise InvalidRequest(f"`{printable(name)}` {fault}, so Windows could not hold it; choose another name.")


def refuse_twin(folder: Path, path: str, leaving: str | None = None) -> None:
    """macOS and Windows would take a new name for one in another letter case, unless that note is `leaving`."""
    new = next((each for each in (*folders_of(path), path) if not os.path.lexists(folder / each)), None)
    if new is None:
        return
    parent, slash, name = new.rpartition("/")
    wanted = folded(name)
    with suppress(OSError):
        for twin in (parent + slash + each for each in os.listdir(folder / parent) if folded(each) == wanted):
            if twin != leaving:
                raise InvalidRequest(
                    f"`{printable(new)}` differs only in letter case from `{printable(twin)}`, so macOS and Windows "
                    "could not hold both; write it as that one is, or choose another name."
                )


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
    """The note that `path` leads to, with links followed and spelt as on disk. It must lie in the same space."""
    target = inside(folder, path) or ""
    real, is_same_space = folder / target, space_of(target) == space_of(path)
    if not is_same_space and folded(target) == folded(path):
        raise InvalidRequest(f"{path} differs only in spelling from an existing space; write it as that one is.")
    if not is_note(target) or not is_same_space:
        raise InvalidRequest(f"{path} is a link that leads out of its space; name the note itself.")
    if os.path.isdir(real) or any(os.path.isfile(parent) for parent in real.parents):
        raise InvalidRequest(f"{path} is a folder, or lies below a file; choose another path.")
    if any(os.path.lexists(folder / parent / ".git") for parent in Path(target).parents[:-1]):
        raise InvalidRequest(f"{path} lies in another git repository within the notes; choose another path.")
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
    if not can_be_held(path) and (fault := next(filter(None, map(fault_on_windows, names)), None)):
        return f"{fault}, so Windows cannot hold it"
    if not all(map(is_usable_name, names)):
        return "has a part that is empty, starts with a dot or is reserved by git"
    return None


def _is_git(name: str) -> bool:
    return _GIT_IN_DISGUISE.fullmatch(name) is not None
