"""Which of a tree's repositories can find each other's files by name.

One sees those inside it, and those that its manifests name: by a package's name, by the folder's, or by a path. Members
of one `go.work` see each other. Without that, only an import that spells out the path leads across.
"""

import re
from collections.abc import Container, Iterable, Iterator, Mapping
from fnmatch import fnmatchcase

from sidecar.syntax.resolver import ancestors, child, folder_of, is_within, join, name_of

# Each repository is known by a manifest of this name at its top, with no text.
REPOSITORY_MARK = ".git"
# These are read for their dependencies alone.
_LINKING = (
    *("requirements*.txt", "Pipfile", "Gemfile", "*.gemspec", "composer.json", "CMakeLists.txt", "pom.xml"),
    *("build.gradle*", "settings.gradle*", "build.sbt", "mix.exs", "*.rockspec", "build.zig.zon"),
)
_NAME = r"[\w@][\w./@-]*"
_OWN_NAME = re.compile(
    r"""(?:\bname["']?[ \t]*:?[:=][ \t]*["'.]?|^module\s+"?|<artifactId>|^project\(|\bapp: :|^package ?= ?["'])"""
    f"({_NAME})",
    re.M,
)
_PARENT = re.compile(r"<parent>.{0,2000}?</parent>", re.DOTALL)
_MENTION = re.compile(r"(?:^[ \t]*(?:require |replace |use |-e )?|[\"'(>:\[]|=> )([\w./\\@-]+)", re.M)
# Its other atoms and keys, such as `app:`, name no dependency.
_MIX_MENTION = re.compile(r'(?:\{:|\bpath: ")([\w./-]+)')
_CLONED = re.compile(r'/([\w.-]+)\.git\b|\b(?:url|github): ?"[^"\s]{0,200}/([\w.-]+?)(?:\.git)?"')


def is_linking(name: str) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in _LINKING)


def repositories_among(manifests: Iterable[str]) -> frozenset[str]:
    return frozenset(folder_of(path) for path in manifests if name_of(path) == REPOSITORY_MARK)


def repository_of(path: str, repositories: Container[str]) -> str:
    """The folder of the innermost one that holds the file, or the root."""
    return next((folder for folder in ancestors(path) if folder in repositories), "")


class Boundaries:
    """`links` has for each repository all that it sees. It is empty for a tree that is one repository."""

    def __init__(self, manifests: Mapping[str, str]) -> None:
        self._repositories = repositories_among(manifests)
        self.links = {
            home: {each for each in self._repositories if is_within(each, home)} for home in self._repositories
        }
        if self._repositories:
            self._link(manifests)

    def home(self, path: str) -> str:
        return repository_of(path, self._repositories)

    def sees(self, home: str, path: str) -> bool:
        """A loose file in a folder of repositories sees them all."""
        return home not in self.links or self.home(path) in self.links[home]

    def groups(self, imports: Iterable[tuple[str, str]]) -> dict[str, str]:
        """For each repository and the root, the first of those that links or these imports connect it with."""
        members = {home: {home} for home in ("", *self.links)}
        pairs = {(home, other) for home, others in self.links.items() for other in others}
        for one, other in pairs.union((self.home(path), self.home(target)) for path, target in imports):
            if members[one] is not members[other]:
                joined = members[one] | members[other]
                members |= dict.fromkeys(joined, joined)
        return {home: min(group) for home, group in members.items()}

    def _link(self, manifests: Mapping[str, str]) -> None:
        publishers: dict[str, set[str]] = {}
        for path, text in manifests.items():
            for name in _published(path, text):
                publishers.setdefault(_folded(name), set()).add(self.home(path))
        for path, text in manifests.items():
            home = self.home(path)
            mention = _MIX_MENTION if name_of(path) == "mix.exs" else _MENTION
            words = {*mention.findall(text), *map("".join, _CLONED.findall(text))}
            named = set[str]().union(*(self._named(path, word, publishers) for word in words))
            for each in named.union([home]) if name_of(path) == "go.work" else [home]:
                self.links.get(each, set()).update(named)
        for seen in self.links.values():
            while further := set[str]().union(*(self.links.get(each, ()) for each in seen)) - seen:
                seen |= further

    def _named(self, path: str, word: str, publishers: Mapping[str, set[str]]) -> set[str]:
        if word.startswith(("./", "../", "..\\")):
            place = join(folder_of(path), word.replace("\\", "/"))
            return {self.home(child(place, REPOSITORY_MARK))} - {""}
        found = publishers.get(_folded(word), set())
        # Two clones of one project publish the same names, and each means its own.
        return set() if self.home(path) in found else found - {""}


def _published(path: str, text: str) -> Iterator[str]:
    name = name_of(path)
    if name == REPOSITORY_MARK:
        yield name_of(folder_of(path))
    elif name.endswith(".csproj"):
        yield name.removesuffix(".csproj")
    elif match := _OWN_NAME.search(_PARENT.sub("", text, 1)):
        yield match[1]


def _folded(name: str) -> str:
    return re.sub(r"[_.]", "-", name.lower())
