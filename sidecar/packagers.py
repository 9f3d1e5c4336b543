"""Answers which packager would take a folder of a worktree, and what line stops it.

No packager reads `.git/info/exclude`. Each check follows the packager's own rules, so the advised line ends it.
"""

import json
import os
import posixpath
import re
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from pathspec import PathSpec

from sidecar.client.location import BRAIN_FOLDER
from sidecar.files import read_plain_file
from sidecar.git.checkout import GitFailed, run_git
from sidecar.git.ignore_files import ignore_spec
from sidecar.system.byte_names import decode_name
from sidecar.text import decode

_LARGEST_FILE = 1_000_000
_IN_NOTES = ("note.md", "space/note.md")
_IN_STATE = ("state.db", "config.toml", "endpoint.json", "knowledge.git/HEAD", *(f"notes/{each}" for each in _IN_NOTES))
_CONTAINER_FILE = re.compile(r"(?i)(.+[._-])?(docker|container)file([._-].+)?")
_ABOUT_CONTAINER_FILES = re.compile(
    r".*\.(brain|md|rst|html|json|ya?ml|pyc|snap|\w+ignore)|[^A-Z]*\.(py|[cm]?[jt]sx?|go|rs|rb)"
)
_COMPOSE_FILE = re.compile(r"(?i).*compose.*\.ya?ml")
_NAMED_BY_COMPOSE = re.compile(r"""\bdockerfile(?:_inline)?["']?:\s*["']?([^\s"',}]+)""")
_PYTHON_BACKENDS = {
    "poetry.core": 'exclude = ["**/?*.brain"] under [tool.poetry]',
    "pdm.backend": 'excludes = ["**/?*.brain"] under [tool.pdm.build]',
    "uv_build": 'source-exclude = ["?*.brain"] under [tool.uv.build-backend]',
    "flit_core": 'exclude = ["**/?*.brain"] under [tool.flit.sdist]',
    "maturin": 'exclude = ["**/?*.brain"] under [tool.maturin]',
}


class Advice(NamedTuple):
    """The `line` that stops a packager, and the `file` that takes it. Both are empty where no line would."""

    packager: str
    line: str = ""
    file: str = ""


@dataclass(frozen=True)
class Folder:
    """What no package should hold. `files` stand for its contents, and `line` names it in an ignore file.

    Paths start at the package's root. One that `ignores_itself` has ignore files of its own, which npm reads.
    """

    path: str
    files: Sequence[str]
    line: str
    ignores_itself: bool = False
    hides_from_hatchling: bool = False

    @classmethod
    def of_notes(cls, path: str, files: Sequence[str] = _IN_NOTES) -> "Folder":
        return cls(path, [f"{path}/{file}" for file in files], f"/{_escaped(path)}/")

    @classmethod
    def of_state(cls, path: str) -> "Folder":
        return cls.of_notes(path, _IN_STATE)

    @classmethod
    def of_brains(cls, files: Sequence[str], *, is_mirror: bool) -> "Folder":
        return cls(BRAIN_FOLDER, files, BRAIN_FOLDER, True) if is_mirror else cls("", files, "**/?*.brain")

    def matched(self, patterns: object) -> list[bool]:
        """For each of `files`. A pattern that is not valid is passed over."""
        listed = patterns if isinstance(patterns, list) else ()
        spec = ignore_spec(re.sub(r"^(!?)\./", r"\1/", str(each)) for each in listed)
        return list(map(spec.match_file, self.files))


@dataclass(frozen=True)
class Package:
    """A folder from which something may be packed."""

    root: Path

    def packagers_taking(self, folder: Folder) -> list[Advice]:
        """All but the builders of container images."""
        checks = (self._hatchling, self._other_backends, self._setuptools, self._cargo, self._npm)
        return list(dict.fromkeys(advice for check in checks for advice in check(folder)))

    def packagers_taking_siblings(self) -> list[Advice]:
        """Brains beside the sources go wherever those go, so every packager in use needs a line that names them."""
        in_use = (Advice(*each) for each in self._lines_for_siblings())
        return [advice for advice in in_use if not re.search(r"\*\.brain\b", self._read(advice.file))]

    def copied_into_images(self, folders: Sequence[Folder]) -> dict[str, list[Folder]]:
        """For each ignore file that a build from here would use, those of `folders` that it lets through."""
        copied = {}
        for name in sorted(self.container_ignore_files):
            # Unlike git's, Docker's patterns all start at the top, and the last that matches decides.
            lines = (line.strip() for line in self._read(name).splitlines())
            rooted = [_from_the_top(line) for line in lines if line and not line.startswith("#")]
            rules = PathSpec(ignore_spec(rooted).patterns)
            if let_through := [folder for folder in folders if not all(map(rules.match_file, folder.files))]:
                copied[name] = let_through
        return copied

    def _read(self, name: str) -> str:
        with suppress(OSError):
            return decode(read_plain_file(os.path.realpath(self.root / name), _LARGEST_FILE)) or ""
        return ""

    def _has(self, name: str | PurePosixPath) -> bool:
        return os.path.exists(self.root / name)

    def _table(self, name: str, *keys: str) -> dict[str, Any]:
        """Empty where the file or the table is missing or broken."""
        with suppress(ValueError, KeyError, TypeError):
            found = json.loads(self._read(name)) if name.endswith(".json") else tomllib.loads(self._read(name))
            for key in keys:
                found = found[key]
            return dict(found)
        return {}

    def _npm_rules(self) -> list[str] | str | None:
        """What "files" lists, or else the one ignore file that npm reads. None if nothing is published."""
        manifest = self._table("package.json")
        if not self._has("package.json") or manifest.get("private") is True:
            return None
        if isinstance(listed := manifest.get("files"), list):
            return list(map(str, listed))
        return ".npmignore" if self._has(".npmignore") else ".gitignore"

    def _npm(self, folder: Folder) -> Iterator[Advice]:
        rules, exception = self._npm_rules(), f"!{_escaped(folder.path)}/**"
        in_files = (f'{json.dumps(exception)} at the end of "files"', "package.json")
        if isinstance(rules, list) and folder.ignores_itself:
            # Unlike npm, pnpm and yarn 1 let a wildcard outrank the folder's own ignore file.
            wild = {each for each in rules if re.fullmatch(r"\*\*?(/\*|/.*/\*\*)?", each)}
            if any(each.startswith("**") for each in wild) and exception not in rules and self._has("pnpm-lock.yaml"):
                yield Advice("pnpm pack", *in_files)
            if wild and "yarn lockfile v1" in self._read("yarn.lock"):
                yield Advice("yarn pack")
        elif isinstance(rules, list):
            if any(folder.matched(rules)):
                yield Advice("npm pack", *in_files)
        elif rules and not folder.ignores_itself and not all(folder.matched(self._read(rules).splitlines())):
            yield Advice("npm pack", f"the line {folder.line}", rules)

    def _uses_hatchling(self) -> bool:
        return "hatchling" in str(self._table("pyproject.toml", "build-system"))

    def _hatch_table(self, *keys: str) -> dict[str, Any]:
        general = self._table("pyproject.toml", "tool", "hatch", "build", *keys)
        return general | self._table("hatch.toml", "build", *keys)

    def _hatchling(self, folder: Folder) -> Iterator[Advice]:
        for target in ("sdist", "wheel") if self._uses_hatchling() else ():
            options = self._hatch_table() | self._hatch_table("targets", target)
            if folder.hides_from_hatchling and not options.get("skip-excluded-dirs"):
                continue
            listed = _joined(options, "include", "only-include", "packages")
            is_taken = any(folder.matched(listed)) if listed else target == "sdist" or self._is_in_python(folder)
            if any(folder.matched(_joined(options, "artifacts", "force-include"))):
                yield Advice("hatchling")
            elif not is_taken or all(folder.matched(options.get("exclude"))):
                continue
            elif options.get("ignore-vcs") or not all(folder.matched(self._read(".gitignore").splitlines())):
                yield Advice("hatchling", *self._hatchling_line(f"/{folder.line.lstrip('/')}"))

    def _hatchling_line(self, pattern: str) -> tuple[str, str]:
        """A target's own `exclude` replaces the general one, and hatch.toml replaces pyproject.toml's table."""
        is_apart = self._table("hatch.toml", "build")
        file, prefix = ("hatch.toml", "build") if is_apart else ("pyproject.toml", "tool.hatch.build")
        own = [each for each in ("sdist", "wheel") if "exclude" in self._hatch_table("targets", each)]
        tables = [f"[{prefix}]", *(f"[{prefix}.targets.{each}]" for each in own)]
        quoted = json.dumps(pattern)
        line = f"{quoted} to exclude" if own or "exclude" in self._hatch_table() else f"exclude = [{quoted}]"
        return f"{line} under {' and '.join(tables)}", file

    def _other_backends(self, folder: Folder) -> Iterator[Advice]:
        """They take a Python package's own folder, each by rules of its own."""
        is_built = self._has("pyproject.toml") or self._has("setup.py")
        if is_built and self._is_in_python(folder) and not self._uses_hatchling():
            yield Advice("A Python build")

    def _is_in_python(self, folder: Folder) -> bool:
        return any(self._has(parent / "__init__.py") for parent in PurePosixPath(folder.path).parents[:-1])

    def _setuptools(self, folder: Folder) -> Iterator[Advice]:
        commands = [line.partition("#")[0].split() for line in self._read("MANIFEST.in").splitlines()]
        if commands and any(_is_in_manifest(commands, PurePosixPath(file)) for file in folder.files):
            yield Advice("setuptools", f"the line prune {folder.path.replace(' ', '?')} at the end", "MANIFEST.in")

    def _cargo(self, folder: Folder) -> Iterator[Advice]:
        if any(folder.matched(self._table("Cargo.toml", "package").get("include"))):
            exception = json.dumps(f"!/{_escaped(folder.path)}/**")
            yield Advice("cargo package", f"{exception} at the end of include", "Cargo.toml")

    def _lines_for_siblings(self) -> Iterator[tuple[str, str, str]]:
        if self._uses_hatchling():
            yield "hatchling", *self._hatchling_line("?*.brain")
        backend = str(self._table("pyproject.toml", "build-system").get("build-backend"))
        yield from ((name, line, "pyproject.toml") for name, line in _PYTHON_BACKENDS.items() if name in backend)
        if re.search(r"(?m)^\s*(graft|(recursive|global)-include .*\*\s*$)", self._read("MANIFEST.in")):
            yield "setuptools", "the line global-exclude ?*.brain", "MANIFEST.in"
        if isinstance(rules := self._npm_rules(), list):
            yield "npm pack", '"!**/?*.brain" at the end of "files"', "package.json"
        elif rules:
            yield "npm pack", "the line ?*.brain", rules
        if "include" in self._table("Cargo.toml", "package"):
            yield "cargo package", '"!?*.brain" at the end of include', "Cargo.toml"
        if self._has("Dockerfile"):
            yield "docker build", "the line **/?*.brain", ".dockerignore"

    @cached_property
    def container_ignore_files(self) -> set[str]:
        """Any container file below may be built from here, and may copy anything. Its own ignore file comes first.

        Finding them takes a walk of the tree.
        """
        names = {file: posixpath.basename(file) for file in self._possible_container_files()}
        built = {file for file, name in names.items() if _is_container_file(name) and os.path.isfile(self.root / file)}
        for compose in (file for file, name in names.items() if _COMPOSE_FILE.fullmatch(name)):
            known = set(map(posixpath.basename, built))
            named = _NAMED_BY_COMPOSE.findall(self._read(compose))
            built.update(posixpath.normpath(each) for each in named if posixpath.basename(each) not in known)
        used = set()
        for file in built:
            of_podman = (f"{file}.dockerignore", f"{file}.containerignore", ".containerignore")
            used.add(next(filter(self._has, of_podman), ".dockerignore"))
            if "containerfile" not in file.lower():
                used.add(next(filter(self._has, of_podman[:1]), ".dockerignore"))
        return used

    def _possible_container_files(self) -> list[str]:
        """It lists others too. Below the top, what git ignores is passed over."""
        with suppress(GitFailed, OSError):
            patterns = (f":(icase)*{part}*" for part in ("dockerfile", "containerfile", "compose"))
            listed = run_git(self.root, "ls-files", "-z", "--cached", "--others", "--exclude-standard", *patterns)
            return [*os.listdir(self.root), *map(decode_name, listed.split(b"\0"))]
        found: list[str] = []
        for parent, folders, files in os.walk(self.root):
            folders[:] = set(folders) - {".git", BRAIN_FOLDER, "node_modules", "site-packages"}
            found += (f"{parent}/{name}".removeprefix(f"{self.root}/") for name in files)
        return found


def image_advice(ignore_file: str, folders: Sequence[Folder]) -> Advice:
    lines = " and ".join(folder.line for folder in folders)
    return Advice("docker build", f"the line{'s' * (len(folders) > 1)} {lines} at the end", ignore_file)


def _is_container_file(name: str) -> bool:
    return bool(_CONTAINER_FILE.fullmatch(name)) and not _ABOUT_CONTAINER_FILES.fullmatch(name)


def _from_the_top(line: str) -> str:
    negation = "!" if line.startswith("!") else ""
    return f"{negation}/{posixpath.normpath(line.removeprefix('!').strip()).lstrip('/')}"


def _escaped(path: str) -> str:
    return re.sub(r"[\\*?\[]", r"\\\g<0>", path)


def _joined(options: dict[str, Any], *keys: str) -> list[str]:
    return [each for key in keys if isinstance(options.get(key), list | dict) for each in options[key]]


def _is_in_manifest(commands: list[list[str]], file: PurePosixPath) -> bool:
    """Whether the commands of a MANIFEST.in take the file."""

    def is_named(path: PurePosixPath, pattern: str) -> bool:
        is_as_deep = "**" in pattern or len(path.parts) == len(PurePosixPath(pattern).parts)
        return is_as_deep and fnmatchcase(str(path), posixpath.normpath(pattern))

    is_taken = False
    for command, *words in filter(None, commands):
        if command in ("graft", "prune"):
            is_meant = any(is_named(parent, word) for parent in file.parents for word in words)
        elif command.startswith("recursive-"):
            is_below = any(is_named(parent, word) for parent in file.parents for word in words[:1])
            is_meant = is_below and any(file.match(word) for word in words[1:] if word.strip("./"))
        elif command.startswith("global-"):
            is_meant = any(file.match(word) for word in words if word.strip("./"))
        else:
            is_meant = any(is_named(file, word) for word in words)
        if is_meant:
            is_taken = command == "graft" or command.endswith("include")
    return is_taken
