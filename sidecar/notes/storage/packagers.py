"""Finds notes that lie in a worktree: those that a packager would take, and those that Sidecar does not see.

No packager reads `.git/info/exclude`. Each check follows the packager's own rules, so the advised line ends it.
"""

import json
import os
import re
import tomllib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sidecar.client.location import Location, linked_worktrees
from sidecar.config.load import Loaded
from sidecar.errors import SidecarError
from sidecar.files import read_plain_file
from sidecar.git.ignore_files import ignore_spec
from sidecar.notes.storage.folder import (
    FORMER_DEFAULT,
    NotesFolder,
    due_move,
    files_in,
    folder_of,
    in_transit,
    is_tracked,
    is_users_choice,
)
from sidecar.text import decode

_LARGEST_FILE = 1_000_000
_CONTAINER_FILES = ("Dockerfile*", "*.Dockerfile", "*.dockerfile", "Containerfile", "*compose.y*ml")
_COPIES_ALL = re.compile(
    r"""(?im)^[ \t]*(COPY|ADD)\b(?!.*--from=).*[ \t\[,]"?(\./?\*?|\*|/|(\./)?\.git/?)"?[ \t,]+\S"""
)
_MOVE_OUT = "move the notes out of the package"


@dataclass(frozen=True)
class NotesPlacement:
    """Where the notes are, the packagers that would take them, and what else is amiss with their place."""

    folder: Path | None
    leaks: list[str]
    warnings: list[str]


@dataclass(frozen=True)
class _Package:
    """A folder above the notes. `notes` leads from it to them."""

    root: Path
    notes: str

    @property
    def pattern(self) -> str:
        return re.sub(r"[\\*?\[]", r"\\\g<0>", self.notes)

    @property
    def files(self) -> list[str]:
        """Notes yet to be written, at the top and in a space."""
        return [f"{self.notes}/note.md", f"{self.notes}/space/note.md"]

    def read(self, name: str) -> str:
        with suppress(OSError):
            return decode(read_plain_file(os.path.realpath(self.root / name), _LARGEST_FILE)) or ""
        return ""

    def table(self, name: str, *keys: str) -> dict[str, Any]:
        """Empty where the file or the table is missing or broken."""
        with suppress(ValueError, KeyError, TypeError):
            found = json.loads(self.read(name)) if name.endswith(".json") else tomllib.loads(self.read(name))
            for key in keys:
                found = found[key]
            return dict(found)
        return {}

    def matched(self, patterns: object) -> list[bool]:
        """For each of `files`. A pattern that is not valid is passed over."""
        listed = patterns if isinstance(patterns, list) else ()
        spec = ignore_spec(re.sub(r"^(!?)\./", r"\1/", str(each)) for each in listed)
        return list(map(spec.match_file, self.files))

    def is_ignored_by(self, name: str) -> bool:
        return all(self.matched(self.read(name).splitlines()))


def placement(location: Location, loaded: Loaded) -> NotesPlacement:
    """A folder that the settings cannot have is reported by whoever opens the notes."""
    try:
        folder = folder_of(location, loaded)
        warnings = list(_strays(folder))
        if (
            move := due_move(location, loaded.settings.knowledge.folder, is_trusted=is_users_choice(loaded))
        ) is not None:
            warnings.append(
                f"The notes have yet to move from {move.source} to {move.target}; "
                "run `sidecar up`, and if they stay, `sidecar logs` says why."
            )
    except (SidecarError, OSError):
        return NotesPlacement(None, [], [])
    return NotesPlacement(folder.path, [*_leaks(folder), *_state_in_image(location)], warnings)


def _leaks(folder: NotesFolder) -> list[str]:
    """A sentence for each packager that would take the notes, with its fix."""
    if not folder.is_in_worktree:
        return []
    main = folder.location.main
    roots = [root for root in folder.path.parents if root.is_relative_to(main)]
    packages = [_Package(root, folder.path.relative_to(root).as_posix()) for root in roots]
    return [
        f"{packager} would take the notes in {folder.path}, private ones too; in {package.root}, {fix}"
        for package in packages
        for packager, check in _PACKAGERS.items()
        for fix in dict.fromkeys(check(package))
    ]


def _strays(folder: NotesFolder) -> Iterator[str]:
    """A sentence for each place where a person or an agent has saved a file that looks like a note and is none."""
    location = folder.location
    places = {FORMER_DEFAULT, in_transit(FORMER_DEFAULT)}
    if folder.is_in_worktree:
        places.add(folder.path.relative_to(location.main))
    for root in {location.main, *(linked_worktrees(location.common_dir) if location.common_dir else ())}:
        for place in sorted(places):
            is_in_use = Path(os.path.realpath(root / place)).is_relative_to(folder.path)
            file = None if is_in_use else next(files_in(root / place), None)
            if file is None or file.is_relative_to(folder.path):
                continue
            if os.path.lexists(root / place / ".git"):
                yield f"The notes in {root / place} are not in use; move what you need to {folder.path}."
            elif not (location.common_dir and is_tracked(root, place)):
                yield f"{file} is not among the notes, which are in {folder.path}; move it there, or delete it."


def _npm(package: _Package) -> Iterator[str]:
    manifest = package.table("package.json")
    if not manifest or manifest.get("private") is True:
        return
    # npm reads .gitignore only where there is no .npmignore, and neither for what "files" lists.
    ignore_file = ".npmignore" if os.path.exists(package.root / ".npmignore") else ".gitignore"
    if isinstance(listed := manifest.get("files"), list):
        if any(package.matched(listed)):
            yield f'add {json.dumps("!" + package.pattern + "/**")} at the end of "files" in package.json'
    elif not package.is_ignored_by(ignore_file):
        yield f"add the line /{package.pattern}/ to {ignore_file}"


def _hatchling(package: _Package) -> Iterator[str]:
    if not _backend(package).startswith("hatchling"):
        return
    build = package.table("pyproject.toml", "tool", "hatch", "build") | package.table("hatch.toml", "build")
    for target in ("sdist", "wheel"):
        options = build | package.table("pyproject.toml", "tool", "hatch", "build", "targets", target)
        options |= package.table("hatch.toml", "build", "targets", target)
        listed = _joined(options, "include", "only-include", "packages")
        is_taken = any(package.matched(listed)) if listed else target == "sdist" or _is_in_python_package(package)
        if any(package.matched(_joined(options, "artifacts", "force-include"))):
            yield _MOVE_OUT
        elif not is_taken or all(package.matched(options.get("exclude"))):
            continue
        elif options.get("ignore-vcs"):
            yield f"add {json.dumps('/' + package.pattern + '/')} to exclude under [tool.hatch.build.targets.{target}]"
        elif not package.is_ignored_by(".gitignore"):
            yield f"add the line /{package.pattern}/ to .gitignore"


def _joined(options: dict[str, Any], *keys: str) -> list[str]:
    return [each for key in keys if isinstance(options.get(key), list | dict) for each in options[key]]


def _setuptools(package: _Package) -> Iterator[str]:
    is_taken = False
    for line in package.read("MANIFEST.in").splitlines():
        command, *words = line.partition("#")[0].split() or [""]
        if command in ("graft", "prune"):
            patterns = [f"/{word.removeprefix('./')}/**".replace("/./", "/") for word in words]
        elif command.startswith("recursive-"):
            patterns = [f"/{words[0].strip('/')}/**/{word}".replace("/./", "/") for word in words[1:]]
        else:
            patterns = words if command.startswith("global-") else [f"/{word}" for word in words]
        matched = package.matched([pattern.replace("//", "/") for pattern in patterns])
        if command == "graft" or command.endswith("include"):
            is_taken = is_taken or any(matched)
        elif all(matched):
            is_taken = False
    if is_taken:
        yield f"add the line prune {package.notes.replace(' ', '?')} at the end of MANIFEST.in"


def _python_package(package: _Package) -> Iterator[str]:
    """The other build backends take a package's own folder, each by rules of its own."""
    is_built = any((package.root / name).exists() for name in ("pyproject.toml", "setup.py"))
    if is_built and not _backend(package).startswith("hatchling") and _is_in_python_package(package):
        yield _MOVE_OUT


def _cargo(package: _Package) -> Iterator[str]:
    if any(package.matched(package.table("Cargo.toml", "package").get("include"))):
        yield f"add {json.dumps('!/' + package.pattern + '/**')} at the end of include in Cargo.toml"


def _docker(package: _Package) -> Iterator[str]:
    if _container_files(package):
        # Unlike git's, Docker's patterns all start at the top.
        lines = [line.strip() for line in package.read(".dockerignore").splitlines()]
        rooted = [re.sub(r"^(!?)(\.?/)?", r"\1/", line) for line in lines if line and not line.startswith("#")]
        if not all(package.matched(rooted)):
            yield f"add the line /{package.pattern}/ to .dockerignore"


def _container_files(package: _Package) -> list[Path]:
    """A Dockerfile in a subfolder is usually built with the repository as its context."""
    patterns = [*_CONTAINER_FILES, *(f"*/{name}" for name in _CONTAINER_FILES if (package.root / ".git").exists())]
    return [file for pattern in patterns for file in package.root.glob(pattern) if os.path.isfile(file)]


def _state_in_image(location: Location) -> list[str]:
    """Docker alone reads `.git`, so an image that is given the whole context holds the state folder."""
    if not location.state.is_relative_to(location.main):
        return []
    package = _Package(location.main, location.state.relative_to(location.main).as_posix())
    if not any(_COPIES_ALL.search(package.read(str(file))) for file in _container_files(package)):
        return []
    return [f"docker build would copy the notes and tasks in {package.notes}; {fix}" for fix in _docker(package)]


def _backend(package: _Package) -> str:
    return str(package.table("pyproject.toml", "build-system").get("build-backend", ""))


def _is_in_python_package(package: _Package) -> bool:
    return any((package.root / folder / "__init__.py").exists() for folder in Path(package.notes).parents[:-1])


_PACKAGERS: dict[str, Callable[[_Package], Iterable[str]]] = {
    "npm pack": _npm,
    "hatchling": _hatchling,
    "setuptools": _setuptools,
    "A Python build": _python_package,
    "cargo package": _cargo,
    "docker build": _docker,
}
