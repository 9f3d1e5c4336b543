"""Says which packagers would ship brain files, and whether git would commit them."""

import os
import posixpath
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import replace
from itertools import filterfalse

from sidecar.brains.files.disk import BrainFiles, places_of
from sidecar.brains.files.mirror import HATCH_LINK, Mirror
from sidecar.brains.index.path_rules import PathRules
from sidecar.config.settings import BrainSettings, Placement
from sidecar.git.checkout import Checkout, GitFailed
from sidecar.packagers import Advice, Folder, Package, image_advice
from sidecar.syntax.graph import is_manifest
from sidecar.syntax.resolver import folder_of

_MOST_PLACES = 4
_NO_BRAIN_FILES = ('the line brains.placement = "none" at the top', "sidecar.toml")


def packager_hints(package: Package, files: Collection[str], settings: BrainSettings) -> list[str]:
    """A sentence for each packager that would take in the brains of `files`."""
    root = package.root
    files = list(filterfalse(PathRules(settings).is_doc, files))
    if settings.placement is Placement.NONE or not files:
        return []
    is_mirror = settings.placement is Placement.MIRROR
    # One brain stands for each folder.
    samples = [places_of(file)[is_mirror] for file in {folder_of(file): file for file in files}.values()]
    brains = Folder.of_brains(samples, is_mirror=is_mirror)
    if is_mirror:
        is_linked = not Mirror(root).exists() or os.path.islink(root / HATCH_LINK)
        found = package.packagers_taking(replace(brains, hides_from_hatchling=is_linked))
    else:
        folders = sorted({"", *_packages_with_sources(files)}, key=lambda folder: (folder.count("/"), folder))
        found = [
            advice._replace(file=posixpath.join(folder, advice.file))
            for folder in folders
            for advice in Package(root / folder).packagers_taking_siblings()
            if folder or advice.packager != "docker build"
        ]
    places: dict[tuple[str, str], list[str]] = {}
    for packager, *fix in (*found, *_in_images(package, brains)):
        line, file = fix if any(fix) else _NO_BRAIN_FILES
        places.setdefault((packager, line), []).append(file)
    return [_hint(packager, line, files) for (packager, line), files in places.items()]


def _in_images(package: Package, brains: Folder) -> list[Advice]:
    """Where the state folder is copied too, the advice on that one names the brains as well."""
    state = [Folder.of_state(".git/sidecar")] if (package.root / ".git/sidecar").is_dir() else []
    copied = package.copied_into_images([*state, brains])
    return [image_advice(file, folders) for file, folders in copied.items() if folders == [brains]]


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
