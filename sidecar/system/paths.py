"""Gives a file one spelling, whatever was typed: with forward slashes, and each name as the disk has it.

Letter case goes by the disk and not by the system, since any of them can have disks of both kinds. The hook imports
this module, so it uses only the standard library.
"""

import os
import re
import unicodedata
from contextlib import suppress
from pathlib import Path

IS_WINDOWS = os.name == "nt"

_DRIVE = re.compile(r"[A-Za-z]:/")
# Before the drive, Windows' long form has `//?/`, and a path that was cut out of a file URL has `/`.
_BEFORE_DRIVE = re.compile(r"^(?://[?.])?/(?=[A-Za-z]:(?:/|$))")
_BEFORE_SERVER = re.compile(r"(?i)^//[?.]/UNC/")
_GIT_BASH_DRIVE = re.compile(r"/([A-Za-z])(/[^/]+)")
# Before a drive, some programs write two slashes, not three.
_BEFORE_PATH_IN_URL = re.compile(r"(?i)file:(?://(?:localhost)?(?=/|[a-z]:[/\\])|(?=/(?!/)))")
_NOT_ON_WINDOWS = re.compile(r'[<>:"|?*]')
_DEVICE = re.compile(r"(?i)(con|prn|aux|nul|conin\$|conout\$|(?:com|lpt)[1-9¹²³]) *(?:\.|$)")


def composed(name: str) -> str:
    """The same for all Unicode forms of a name."""
    return unicodedata.normalize("NFC", name)


def folded(name: str) -> str:
    """The same for all spellings that macOS takes for one file."""
    return composed(name).casefold()


def with_slashes(given: str, *, on_windows: bool = IS_WINDOWS) -> str:
    """`given` with forward slashes. On Windows, `/c:/a`, `c:\\a` and `\\\\?\\C:\\a` all give `C:/a`."""
    path = given.replace("\\", "/")
    if not on_windows:
        return path
    path = _BEFORE_DRIVE.sub("", _BEFORE_SERVER.sub("//", path))
    if (drive := _GIT_BASH_DRIVE.match(path)) and os.path.isdir(f"{drive[1]}:{drive[2]}"):
        path = f"{drive[1]}:{path[2:]}"
    return path[0].upper() + path[1:] if has_drive(path) else path


def path_in_url(url: str) -> str | None:
    """The path in a `file:` URL that names no other host, with its escapes as they are. None for any other text."""
    match = _BEFORE_PATH_IN_URL.match(url)
    return url[match.end() :] if match else None


def has_drive(path: str) -> bool:
    return _DRIVE.match(path) is not None


def is_absolute(path: str) -> bool:
    """On any system, for a path with forward slashes."""
    return path.startswith("/") or has_drive(path)


def real_path(root: Path, given: str) -> Path:
    """What `given` names from `root`, which is real already, with links followed. It need not exist."""
    if IS_WINDOWS or not os.path.lexists(root / given):
        given = with_slashes(given)
    whole = root / given
    if whole.drive.startswith("\\\\") and folded(whole.drive) != folded(root.drive):
        # Merely looking there would sign in to that server as the user.
        return whole
    real = Path(os.path.realpath(root / as_on_disk(root, given)))
    # A link's target may be spelt otherwise too.
    start = root if str(real).startswith(f"{root}{os.sep}") else Path(real.anchor)
    return start / as_on_disk(start, real.relative_to(start).as_posix())


def inside(root: Path, given: str) -> str | None:
    """What `given` names, spelt from `root`, which is itself the empty string. None if it lies elsewhere."""
    real = real_path(root, given)
    return "/".join(real.parts[len(root.parts) :]) if real.is_relative_to(root) else None


def real_folder(given: str | Path) -> Path:
    """As `real_path`, for what the user names from the working folder. It may lie on any server."""
    whole = Path(with_slashes(str(given)) if IS_WINDOWS else given).expanduser().absolute()
    return real_path(Path(whole.anchor), str(whole))


def as_on_disk(root: Path, path: str) -> str:
    """`path`, with each name in the Unicode form that it has below `root`, and in its case if the disk ignores that.

    An exact match comes first, and a name that is not there stays as it is.
    """
    anchor = Path(path).anchor
    if path.startswith(f"{root.as_posix()}/"):
        anchor = f"{root.as_posix()}/"
    folder, names = os.path.join(root, anchor), []
    for name in path[len(anchor) :].split("/"):
        names.append(_name_on_disk(folder, name))
        folder = os.path.join(folder, names[-1])
    return path[: len(anchor)] + "/".join(names)


def _name_on_disk(folder: str, name: str) -> str:
    if name.isascii() and not (name != name.swapcase() and os.path.lexists(os.path.join(folder, name.swapcase()))):
        return name
    with suppress(OSError, ValueError):
        listed = os.listdir(folder)
        if name not in listed:
            key = folded if os.path.lexists(os.path.join(folder, name)) else composed
            wanted = key(name)
            return min((each for each in listed if key(each) == wanted), default=name)
    return name


def ignores_case(folder: Path) -> bool:
    """Whether the disk takes the names in `folder` in any letter case."""
    if os.path.lexists(folder / ".git"):
        return _is_found_in_other_case(folder / ".git")
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.name.isascii() and entry.name != entry.name.swapcase():
                return _is_found_in_other_case(folder / entry.name)
    return folder.name != folder.name.swapcase() and _is_found_in_other_case(folder)


def _is_found_in_other_case(path: Path) -> bool:
    with suppress(OSError):
        return os.path.samestat(os.lstat(path), os.lstat(path.with_name(path.name.swapcase())))
    return False


def fault_on_windows(name: str) -> str | None:
    """Why Windows cannot hold a file or folder of this name, if it cannot."""
    if mark := _NOT_ON_WINDOWS.search(name):
        return f"has `{mark[0]}`"
    if name.endswith((".", " ")):
        return "ends in a dot or a space"
    return f"is named like the device {device[1].upper()}" if (device := _DEVICE.match(name)) else None


def can_be_held(path: str) -> bool:
    """On Windows, `C:/a` would leave the folder that it is joined to, and `a:b` would hide in the file `a`."""
    return not (IS_WINDOWS and any(map(fault_on_windows, with_slashes(path).split("/"))))


def way_to(path: str | Path, start: str | Path) -> str:
    """`path` from the folder `start`, or whole if it is on another of Windows' drives."""
    try:
        return Path(os.path.relpath(path, start)).as_posix()
    except ValueError:
        return Path(os.path.abspath(path)).as_posix()
