"""Judges paths by their names alone: which may be sources or docs, which are vendored, which are tests."""

import re
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from sidecar.syntax.graph import is_manifest
from sidecar.syntax.registry import EXTENSIONS
from sidecar.syntax.resolver import extension_of, folder_of
from sidecar.syntax.scripts import extension_by_name
from sidecar.syntax.unparsed import REACHES

if TYPE_CHECKING:
    from sidecar.config.settings import BrainSettings

_NEVER_SOURCES = ("node_modules/", "__pycache__/", "site-packages/")
_NOT_WRITTEN_HERE = (
    "vendor/",
    "_vendor/",
    "vendored/",
    "third_party/",
    "third-party/",
    "thirdparty/",
    "generated/",
    "__generated__/",
    "*.generated.*",
    "*.gen.*",
    "*.pb.*",
    "*_pb2.py",
    "*_pb2.pyi",
    "*_pb2_grpc.py",
)
_TEST_PATH = re.compile(
    r"(^|/)(tests?|\w*Tests|integration_test|__tests__|specs?|testdata|e2e)/|(^|/)(test_[^/]*|conftest|tests?)\.\w+$"
    r"|([._](test|spec)|[a-z]Tests?)\.\w+$|\.bats$"
)
# Sphinx projects such as Django keep their reST in `docs/*.txt`.
_DOC_PATH = re.compile(r"\.(?:mdx?|markdown|rst)$|(?:^|/)docs?/(?:.*/)?(?!requirements)[^/]*\.txt$", re.IGNORECASE)


class PathRules:
    """Paths are relative to the worktree's root, with forward slashes. Nothing in `notes_folders` is a doc.

    `any_case` says that the worktree's disk ignores letter case, as the excludes then do.
    """

    def __init__(
        self,
        settings: "BrainSettings",
        notes_folders: Iterable[str] = (),
        is_in_demand: Callable[[str], bool] = lambda _path: False,
        *,
        any_case: bool = False,
    ) -> None:
        from pathspec import GitIgnoreSpec  # Neither these nor the settings are worth a worker's time.

        from sidecar.git.ignore_files import Excludes

        self.any_case = any_case
        self._is_in_demand = is_in_demand
        self._notes = tuple(f"{folder.casefold()}/" for folder in notes_folders)
        self._extensions = frozenset(settings.extensions + settings.extra_extensions)
        self._excluded = Excludes(_NEVER_SOURCES + settings.exclude, any_case=any_case)
        self._facts_only = GitIgnoreSpec.from_lines(_NOT_WRITTEN_HERE + settings.facts_only)

    def is_source(self, path: str, implied: str = "") -> bool:
        """`implied` is the extension that a script's shebang stands for."""
        return (extension_by_name(path) or implied) in self._extensions

    def is_doc(self, path: str) -> bool:
        """Whether `path` is Markdown or reST, which is searched but gets no brain."""
        return bool(_DOC_PATH.search(path)) and not self.is_source(path) and not path.casefold().startswith(self._notes)

    def is_notes(self, folder: str) -> bool:
        return f"{folder.casefold()}/" in self._notes

    def is_of_interest(self, path: str) -> bool:
        """Whether `path` is code, a doc, a manifest, or a file that one of those names. With no extension it may be."""
        is_known_kind = self.is_source(path) or is_code(path) or is_manifest(path) or self.is_doc(path)
        return is_known_kind or not extension_of(path) or self._is_in_demand(path)

    def is_excluded(self, path: str, *, folder: bool = False) -> bool:
        return is_hidden(path) or self._excluded.match(f"{path}/" if folder else path)

    def facts_only(self, path: str) -> bool | None:
        """Whether a pattern denies the file prose, or grants it; None if no pattern speaks of it."""
        return self._facts_only.check_file(path).include


def is_code(path: str) -> bool:
    """Whether its extension is one of code, be it a source extension or not."""
    return (extension := extension_of(path)) in REACHES or extension in EXTENSIONS


def is_hidden(path: str) -> bool:
    return path.startswith(".") or "/." in path


def is_test(path: str) -> bool:
    return _TEST_PATH.search(path) is not None


def folders_above(paths: Iterable[str]) -> set[str]:
    """Every folder that leads to one of the files, but the root."""
    found: set[str] = set()
    while paths := set(map(folder_of, paths)) - found - {""}:
        found.update(paths)
    return found


def lineage(folder: str) -> list[str]:
    """`a/b` gives `a` and `a/b`; the root gives nothing."""
    parts = folder.split("/") if folder else []
    return ["/".join(parts[: depth + 1]) for depth in range(len(parts))]
