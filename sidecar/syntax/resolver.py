"""The contract between the import graph and a language's resolver.

A resolver sees other files only through a `Lookup`, which records each question. That record is what lets the graph
resolve a file again exactly when one of its answers may have changed.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import ClassVar

from sidecar.syntax.facts import Facts, Import
from sidecar.syntax.paths import folder_of

# A scope, such as a folder or a package, and a name in it. A new name costs a look at every file that asked about its
# scope, so no scope should hold a name for each file of the repository.
Key = tuple[str, str]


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


class Lookup:
    """Answers one file's questions about the others, and keeps their `keys`."""

    def __init__(self, files: Mapping[str, Facts], offers: Mapping[str, Mapping[str, Sequence[str]]]) -> None:
        self._files = files
        self._offers = offers
        self._paths: list[str] = []
        self._places: list[Iterable[str]] = []
        self.keys: set[Key] = set()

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
        return found

    def modules_of(self, path: str) -> tuple[Import, ...]:
        """The submodules that a file declares."""
        self.keys.add(modules_key(path))
        return self._files[path].modules if path in self._files else ()

    def folders(self) -> set[str]:
        """The folders in which a new file could change an answer."""
        return set(map(folder_of, self._paths)).union(*self._places)


class Resolver(ABC):
    """Finds the files that imports name. It is built anew whenever one of its manifests changes.

    `basis` is all that it takes from its manifests. While that stays equal, no file is resolved again.
    """

    manifest_names: ClassVar[tuple[str, ...]] = ()

    def __init__(self, manifests: Mapping[str, str]) -> None:
        self.manifests = manifests
        self.basis: object = manifests

    @classmethod
    def reads(cls, name: str) -> bool:
        """Whether a file of this base name is one of its manifests. A `*` in `manifest_names` stands for anything."""
        return any(fnmatchcase(name, pattern) for pattern in cls.manifest_names)

    def offers(self, path: str, facts: Facts) -> Iterable[Key]:
        """The keys by which other files can find this one. Start each scope with the language's name."""
        return ()

    @abstractmethod
    def resolve(self, path: str, facts: Facts, lookup: Lookup) -> Iterable[str | None]:
        """The files that this one imports. The graph drops repeats, the file itself and None."""
