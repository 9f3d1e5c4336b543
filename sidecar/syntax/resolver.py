"""What every language's resolver works with: its contract with the import graph, paths, and manifests.

Paths are POSIX and relative to the worktree's root, which is the empty string. A broken manifest reads as empty.

A resolver sees other files only through a `Lookup`, which records each question. That record is what lets the graph
resolve a file again exactly when one of its answers may have changed.
"""

import json
import posixpath
import re
import tomllib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from sidecar.syntax.facts import Facts, Import, Reexport

Table = dict[str, object]

_STRING = r'("(?:[^"\\\n]|\\.)*")'
_COMMENT = re.compile(_STRING + r"|//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_TRAILING_COMMA = re.compile(_STRING + r"|,(?=\s*[}\]])")
# A scope, such as a folder or a package, and a name in it. A new name costs a look at every file that asked about its
# scope, so no scope should hold a name for each file of the repository.
Key = tuple[str, str]
# The name in a question about all of a scope.
ANY_NAME = "*"
FEW_SCOPES = 32


def folder_of(path: str) -> str:
    return path.rpartition("/")[0]


def name_of(path: str) -> str:
    return path.rpartition("/")[2]


def extension_of(path: str) -> str:
    """The last extension, in lower case and with its dot."""
    stem, dot, last = path.rpartition("/")[2].lstrip(".").rpartition(".")
    return (dot + last).lower() if stem else ""


def child(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder and name else folder or name


def join(folder: str, relative: str) -> str:
    """Follows `.` and `..`. A result outside the worktree starts with `..` or `/`, and so names no file."""
    path = posixpath.normpath(posixpath.join(folder, relative))
    return "" if path == "." else path


def is_outside(path: str) -> bool:
    return path == ".." or path.startswith(("../", "/"))


def is_within(path: str, folder: str) -> bool:
    return not folder or path == folder or path.startswith(folder + "/")


def below(path: str, folder: str) -> str:
    """The part of the path that follows the folder it is within."""
    return path[len(folder) + 1 :] if folder else path


def ancestors(path: str) -> Iterator[str]:
    """The folders that hold the path, from its own to the root."""
    while path:
        path = folder_of(path)
        yield path


def nearness(path: str, other: str) -> int:
    """How many leading folders two paths share."""
    shared = 0
    for ours, theirs in zip(path.split("/")[:-1], other.split("/")[:-1], strict=False):
        if ours != theirs:
            break
        shared += 1
    return shared


def nearest(path: str, others: Iterable[str]) -> str | None:
    """The other path that shares most folders with this one; of several, the first in the alphabet."""
    return min(others, key=lambda other: (-nearness(path, other), other), default=None)


def package_folder(path: str, own: str, other: str) -> str:
    """Where the package `other` lies if folders mirror packages, seen from a file in `own`. Both have slashes."""
    folders, packages = folder_of(path).split("/"), own.split("/")
    while folders and packages and folders[-1] == packages[-1]:
        folders.pop()
        packages.pop()
    prefix = "/".join(packages)
    return child("/".join(folders), below(other, prefix)) if is_within(other, prefix) else folder_of(path)


def read_toml(text: str) -> Table:
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError):
        return {}


def read_json(text: str) -> Table:
    """Reads JSON that may have comments and trailing commas."""
    try:
        return table(json.loads(_TRAILING_COMMA.sub(r"\1", _COMMENT.sub(r"\1", text))))
    except (ValueError, RecursionError):
        return {}


def value_at(value: object, *keys: str) -> object:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def table(value: object, *keys: str) -> Table:
    found = value_at(value, *keys)
    return found if isinstance(found, dict) else {}


def string(value: object, *keys: str) -> str:
    found = value_at(value, *keys)
    return found if isinstance(found, str) else ""


def items(value: object, *keys: str) -> list[object]:
    """The list at the keys. A single value counts as a list of one."""
    found = value_at(value, *keys)
    if isinstance(found, list):
        return found
    return [] if found is None else [found]


def strings(value: object, *keys: str) -> list[str]:
    return [item for item in items(value, *keys) if isinstance(item, str)]


def file_key(path: str) -> Key:
    """The key of a question about a path. Paths that differ only in extension share one."""
    folder, _, name = path.rpartition("/")
    return folder, name.partition(".")[0]


def path_key(kind: str, path: str) -> Key:
    """The key under which a resolver offers or seeks a path, or a name that is spelt like one."""
    folder, _, name = path.rpartition("/")
    return f"{kind}:{folder}", name


def modules_key(path: str) -> Key:
    folder, _, name = path.rpartition("/")
    return folder, f"{name}/modules"


def reexports_key(path: str) -> Key:
    folder, _, name = path.rpartition("/")
    return f"reexports:{folder}", name


def exports_key(path: str) -> Key:
    folder, _, name = path.rpartition("/")
    return f"exports:{folder}", name


class Lookup:
    """Answers one file's questions about the others, and keeps their `keys`. It offers only files that it `sees`."""

    def __init__(
        self,
        files: Mapping[str, Facts],
        offers: Mapping[str, Mapping[str, Sequence[str]]],
        sees: Callable[[str], bool] | None = None,
    ) -> None:
        self._sees = sees
        self._files = files
        self._offers = offers
        self._paths: list[str] = []
        self._places: list[Iterable[str]] = []
        self.keys: set[Key] = set()
        self.asked_for: set[str] = set()

    def asks_for(self, path: str) -> bool:
        """Whether a file exists that may be no source, such as an image. The graph is told of those only on demand."""
        if not is_outside(path) and not (path in self._files and self._files[path].language):
            self.asked_for.add(path)
        return self.exists(path)

    def exists(self, path: str) -> bool:
        return self.with_suffix(path, ("",)) is not None

    def with_suffix(self, stem: str, suffixes: Iterable[str]) -> str | None:
        """The first file that is the stem and one of the suffixes, each of which is empty or starts with a dot."""
        self.keys.add(file_key(stem))
        self._paths.append(stem)
        for suffix in suffixes:
            if stem + suffix in self._files:
                return stem + suffix
        return None

    def offering(self, scope: str, name: str, folders: Iterable[str] = ()) -> Sequence[str]:
        """The files that offer a name, in no fixed order. `folders`, read on demand, is where more may appear."""
        self.keys.add((scope, name))
        self._places.append(folders)
        found = self._offers[scope].get(name, ()) if scope in self._offers else ()
        self._paths += found
        return list(filter(self._sees, found)) if self._sees else found

    def sees(self, path: str) -> bool:
        """False for a file in another repository that no manifest links."""
        return self._sees is None or self._sees(path)

    def narrowing(self, kind: str, spaces: Sequence[str]) -> Callable[[str], Sequence[str]]:
        """Gives, for a name, those of the namespaces that are worth asking. Their scopes are spelt `kind:namespace`.

        Many namespaces are each read whole and once, so that the cost is not their number times that of the names.
        """
        if len(spaces) <= FEW_SCOPES:
            return lambda _: spaces
        holders: dict[str, list[str]] = {}
        for space in spaces:
            self.keys.add((f"{kind}:{space}", ANY_NAME))
            for name in self._offers.get(f"{kind}:{space}", ()):
                holders.setdefault(name, []).append(space)
        # The first is asked in any case, which names the folder where a new file is likeliest.
        return lambda name: list(dict.fromkeys([spaces[0], *holders.get(name, ())]))

    def modules_of(self, path: str) -> tuple[Import, ...]:
        """The submodules that a file declares."""
        self.keys.add(modules_key(path))
        return self._files[path].modules if path in self._files else ()

    def reexports_of(self, path: str) -> tuple[Reexport, ...]:
        self.keys.add(reexports_key(path))
        return self._files[path].reexports if path in self._files else ()

    def exports_of(self, path: str) -> Facts:
        """The file's facts, of which only the re-exports and the names of the exported symbols may be read."""
        self.keys.update((exports_key(path), reexports_key(path)))
        return self._files.get(path) or Facts()

    def folders(self) -> set[str]:
        """The folders in which a new file could change an answer."""
        return set(map(folder_of, self._paths)).union(*self._places)


class Resolver(ABC):
    """Finds the files that imports name. It is built anew whenever one of its manifests changes.

    `basis` is all that it takes from its manifests. While that stays equal, no file is resolved again. JavaScript's
    lists as `followed` the files of any name that its manifests refer to, and is given those too.
    """

    def __init__(self, manifests: Mapping[str, str]) -> None:
        self.manifests = manifests
        self.basis: object = manifests
        self.followed: set[str] = set()

    def offers(self, path: str, facts: Facts) -> Iterable[Key]:
        """The keys by which other files can find this one. Start each scope with the language's name."""
        return ()

    def locate(self, path: str, facts: Facts, wanted: Import, lookup: Lookup) -> Iterable[str | None]:
        """The files that one import would name in a file with these facts."""
        return self.resolve(path, replace(facts, imports=(wanted,), uses=()), lookup)

    @abstractmethod
    def resolve(self, path: str, facts: Facts, lookup: Lookup) -> Iterable[str | None]:
        """The files that this one imports. The graph drops repeats, the file itself and None."""
