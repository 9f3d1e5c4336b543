"""Finds the packagers that would ship brain files, and gives the line that stops each.

Most leave the mirror out by its own ignore file, or look only into the package's folders. Brains beside the sources are
hidden by `.git/info/exclude` alone, which hardly any packager reads.
"""

import os
import posixpath
import re
import tomllib
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import Any

from sidecar.brains.files.disk import BrainFiles, places_of
from sidecar.brains.files.mirror import HATCH_LINK, MIRROR, Mirror
from sidecar.config.settings import BrainSettings, Placement
from sidecar.files import read_plain_file
from sidecar.git.checkout import Checkout, GitFailed
from sidecar.git.ignore_files import ignore_spec
from sidecar.syntax.graph import is_manifest
from sidecar.syntax.paths import folder_of
from sidecar.text import decode

_MOST_PLACES = 4
_NAMES_BRAINS = re.compile(r"\*\.brain\b")
_PYTHON_BACKENDS = {
    "poetry.core": 'exclude = ["**/?*.brain"] under [tool.poetry]',
    "pdm.backend": 'excludes = ["**/?*.brain"] under [tool.pdm.build]',
    "uv_build": 'source-exclude = ["?*.brain"] under [tool.uv.build-backend]',
    "flit_core": 'exclude = ["**/?*.brain"] under [tool.flit.sdist]',
    "maturin": 'exclude = ["**/?*.brain"] under [tool.maturin]',
}
_DOCKERFILE = re.compile(r"(Docker|Container)file([.-](?!dockerignore$)[\w-]+)?|(.+\.)?([Dd]ocker|Container)file")

Read = Callable[[str], str]
# A packager, the line that keeps brains out, and the file that takes it.
Advice = tuple[str, str, str]


def packager_hints(root: Path, files: Collection[str], settings: BrainSettings) -> list[str]:
    """A sentence for each packager that would take in the brains of `files`."""
    if settings.placement is Placement.NONE:
        return []
    if settings.placement is Placement.MIRROR:
        return [_hint(packager, line, [file]) for packager, line, file in _take_the_mirror(root, files)]
    folders = sorted({"", *_packages_with_sources(files)}, key=lambda folder: (folder.count("/"), folder))
    places: dict[tuple[str, str], list[str]] = {}
    for folder in folders:
        read = partial(_read, root / folder)
        for packager, line, name in _take_siblings(read):
            if not _NAMES_BRAINS.search(read(name)):
                places.setdefault((packager, line), []).append(posixpath.join(folder, name))
    return [_hint(packager, line, files) for (packager, line), files in places.items()]


def git_hints(checkout: Checkout | None) -> list[str]:
    """A `.gitignore` that takes files back with `!` outranks the rule that hides the brains."""
    with suppress(GitFailed):
        if checkout is not None:
            own = next(filter(BrainFiles(checkout.root, checkout).is_own, checkout.exposed_brains()), None)
            if own is not None:
                return [f"git would commit brains such as {own}; at the end of .gitignore add the line ?*.brain"]
    return []


def _packages_with_sources(files: Iterable[str]) -> set[str]:
    """A manifest with no source below it, such as the stub of an entry point, has no brain to ship."""
    packages, with_sources = set(), set()
    for file in files:
        folder = folder_of(file)
        if is_manifest(file):
            packages.add(folder)
            continue
        while folder not in with_sources:
            with_sources.add(folder)
            folder = folder_of(folder)
    return packages & with_sources


def _hint(packager: str, line: str, files: list[str]) -> str:
    hint = f"{packager} would ship the brains; in {', '.join(files[:_MOST_PLACES])}"
    if len(files) <= _MOST_PLACES:
        return f"{hint} add {line}"
    return f'{hint} and {len(files) - _MOST_PLACES} more add {line}, or set brains.placement = "mirror"'


def _read(folder: Path, name: str) -> str:
    with suppress(OSError):
        return decode(read_plain_file(os.path.realpath(folder / name), 1_000_000)) or ""
    return ""


def _table(text: str, *keys: str) -> dict[str, Any]:
    with suppress(tomllib.TOMLDecodeError, AttributeError):
        table = tomllib.loads(text)
        for key in keys:
            table = table.get(key, {})
        return dict(table.items())
    return {}


def _take_the_mirror(root: Path, files: Collection[str]) -> Iterator[Advice]:
    """Only a package at the root can hold the mirror. One brain stands for each folder."""
    read = partial(_read, root)
    brains = list({folder_of(file): places_of(file)[1] for file in files}.values())
    if not brains:
        return
    mirror = Mirror(root)
    skips_the_link = re.search(r"skip-excluded-dirs\s*=\s*true", read("pyproject.toml") + read("hatch.toml"))
    if mirror.uses_hatchling() and (skips_the_link or (mirror.exists() and not os.path.islink(root / HATCH_LINK))):
        line, name = _hatchling_line(read, "/.brain")
        if not re.search(r"""(?m)(^|["'])/?\.brain(/files)?/?($|["'])""", f"{read(name)}\n{read('.gitignore')}"):
            yield "hatchling", line, name
    if any(_is_in_manifest(read("MANIFEST.in"), brain) for brain in brains):
        yield "setuptools", "the line prune .brain at the end", "MANIFEST.in"
    included = _table(read("Cargo.toml"), "package").get("include")
    if isinstance(included, list) and any(map(ignore_spec(map(str, included)).match_file, brains)):
        yield "cargo package", '"!/.brain/**" at the end of include', "Cargo.toml"
    yield from _wildcard_in_npm_files(read)
    yield from _docker_contexts(root, brains)


def _is_in_manifest(manifest: str, brain: str) -> bool:
    """Whether the commands of a MANIFEST.in take a brain of the mirror."""
    name = posixpath.basename(brain)

    def holds_mirror(folder: str) -> bool:
        folder = posixpath.normpath(folder)
        return folder == "." or any(fnmatchcase(each, folder) for each in (folder_of(MIRROR), MIRROR))

    is_taken = False
    for command, *words in filter(None, (line.partition("#")[0].split() for line in manifest.splitlines())):
        names_it = any(fnmatchcase(name, word) for word in words[command.startswith("recursive-") :])
        if words and (
            (command in ("graft", "prune") and holds_mirror(words[0]))
            or (command.startswith("recursive-") and holds_mirror(words[0]) and names_it)
            or (command.startswith("global-") and names_it)
        ):
            is_taken = command == "graft" or command.endswith("include")
    return is_taken


def _wildcard_in_npm_files(read: Read) -> Iterator[Advice]:
    """Unlike npm, pnpm and yarn 1 let a wildcard in "files" outrank the mirror's ignore file."""
    listed = re.search(r'"files"\s*:\s*\[([^]]*)', read("package.json"))
    if listed is None or re.search(r'"private"\s*:\s*true', read("package.json")):
        return
    if re.search(r'"\*\*(/\*|/[^"]*/\*\*)?"', listed[1]) and "!.brain/**" not in listed[1] and read("pnpm-lock.yaml"):
        yield "pnpm pack", '"!.brain/**" at the end of "files"', "package.json"
    if re.search(r'"\*\*?(/\*|/[^"]*/\*\*)?"', listed[1]) and "yarn lockfile v1" in read("yarn.lock"):
        yield "yarn pack", 'the line brains.placement = "none" at the top', "sidecar.toml"


def _docker_contexts(root: Path, brains: list[str]) -> Iterator[Advice]:
    """A Dockerfile one folder down is taken to be built from the root, unless that folder has an ignore file."""
    names = set()
    for file in (*root.glob("*[fF]ile*"), *root.glob("*/*[fF]ile*")):
        is_own_context = file.parent != root and os.path.exists(file.parent / ".dockerignore")
        if _DOCKERFILE.fullmatch(file.name) and not is_own_context:
            own = f"{file.relative_to(root).as_posix()}.dockerignore"
            names.add(own if os.path.exists(root / own) else ".dockerignore")
    for name in sorted(names):
        rules = ignore_spec(_docker_patterns(_read(root, name)))
        if not all(map(rules.match_file, brains)):
            yield "docker build", "the line .brain at the end", name


def _docker_patterns(text: str) -> Iterator[str]:
    """Docker's patterns are git's, but all start at the root."""
    for line in map(str.strip, text.splitlines()):
        if line and not line.startswith("#"):
            negation = "!" if line.startswith("!") else ""
            yield f"{negation}/{posixpath.normpath(line.removeprefix('!').strip()).lstrip('/')}"


def _hatchling_line(read: Read, pattern: str) -> tuple[str, str]:
    """A target's own `exclude` replaces the general one, and hatch.toml replaces pyproject.toml's table."""
    name, prefix, build = "hatch.toml", "build", _table(read("hatch.toml"), "build")
    if not build:
        name, prefix, build = (
            "pyproject.toml",
            "tool.hatch.build",
            _table(read("pyproject.toml"), "tool", "hatch", "build"),
        )
    own = [each for each in ("sdist", "wheel") if "exclude" in _table(read(name), *prefix.split("."), "targets", each)]
    tables = [f"[{prefix}]", *(f"[{prefix}.targets.{each}]" for each in own)]
    line = f'"{pattern}" to exclude' if "exclude" in build or own else f'exclude = ["{pattern}"]'
    return f"{line} under {' and '.join(tables)}", name


def _take_siblings(read: Read) -> Iterator[Advice]:
    """Each packager in use in one folder."""
    if "hatchling" in read("pyproject.toml"):
        yield "hatchling", *_hatchling_line(read, "?*.brain")
    for backend, line in _PYTHON_BACKENDS.items():
        if re.search(rf"""build-backend\s*=\s*["']{backend}""", read("pyproject.toml")):
            yield backend, line, "pyproject.toml"
    if re.search(r"(?m)^\s*(graft|(recursive|global)-include .*\*\s*$)", read("MANIFEST.in")):
        yield "setuptools", "the line global-exclude ?*.brain", "MANIFEST.in"
    package = read("package.json")
    if package and not re.search(r'"private"\s*:\s*true', package):
        # npm reads .gitignore only where there is no .npmignore, and neither for what "files" lists.
        if re.search(r'"files"\s*:\s*\[', package):
            yield "npm pack", '"!**/?*.brain" at the end of "files"', "package.json"
        else:
            yield "npm pack", "the line ?*.brain", ".npmignore" if read(".npmignore") else ".gitignore"
    if re.search(r"(?m)^\s*include\s*=", read("Cargo.toml")):
        yield "cargo package", '"!?*.brain" at the end of include', "Cargo.toml"
    if read("Dockerfile"):
        yield "docker build", "the line **/?*.brain", ".dockerignore"
