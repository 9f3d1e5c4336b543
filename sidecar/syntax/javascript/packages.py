"""What `package.json` and the workspace files say: which packages are in the repository, and their entry points."""

import re
from collections.abc import Iterator, Mapping, Set
from fnmatch import fnmatchcase
from itertools import islice

from sidecar.syntax.boundaries import repositories_among, repository_of
from sidecar.syntax.javascript.tsconfig import match_pattern
from sidecar.syntax.resolver import (
    Table,
    ancestors,
    below,
    folder_of,
    is_within,
    join,
    name_of,
    nearness,
    read_json,
    string,
    strings,
    table,
)

MANIFESTS = frozenset({"package.json", "pnpm-workspace.yaml", "lerna.json"})

_DEPENDENCIES = ("dependencies", "devDependencies", "peerDependencies", "optionalDependencies")
_ENTRY_FIELDS = ("main", "module", "source", "browser")
_TYPE_FIELDS = ("typings", "types")
_FIELDS = ("name", "type", "exports", "imports", "typesVersions", "tsconfig", *_ENTRY_FIELDS, *_TYPE_FIELDS)
_UPPER_BOUND = re.compile(r"[<~^]|^\s*=?\d")
_PNPM_PACKAGES = re.compile(r"^packages:(.*(?:\n(?:[ \t#-].*)?)*)", re.MULTILINE)
_PNPM_PATTERN = re.compile(r"#.*|(?:^[ \t]*-|[\[,])\s*['\"]?([^\s'\",\]#]+)", re.MULTILINE)


def split_name(module: str) -> tuple[str, str]:
    """The package's name and the path inside it."""
    parts = module.split("/")
    length = 2 if module.startswith("@") else 1
    return "/".join(parts[:length]), "/".join(parts[length:])


class Packages:
    """The repository's packages, each known by its folder."""

    def __init__(self, manifests: Mapping[str, str]) -> None:
        self._repositories = repositories_among(manifests)
        self._settings: dict[str, Table] = {}
        self._needs: dict[str, list[str]] = {}
        private: set[str] = set()
        self._patterns: dict[str, list[str]] = {}
        for path, text in manifests.items():
            if name_of(path) == "package.json":
                folder, whole = folder_of(path), read_json(text)
                self._settings[folder] = _on_imports(whole)
                private.update([folder] if whole.get("private") else ())
                if self._repositories:
                    self._needs[folder] = [name for group in _DEPENDENCIES for name in table(whole, group)]
            if name_of(path) in MANIFESTS:
                self._patterns.setdefault(folder_of(path), []).extend(_workspace_patterns(name_of(path), text))

        # By name: the members, each with its workspace, and the packages that another repository may depend on.
        self._members: dict[str, dict[str, str]] = {}
        self._published: dict[str, list[str]] = {}
        for folder, settings in self._settings.items():
            if (workspace := self._workspace_of(folder)) is not None:
                self._members.setdefault(string(settings, "name"), {})[folder] = workspace
            if folder in self._repositories or (self._repositories and workspace is not None and folder not in private):
                self._published.setdefault(string(settings, "name"), []).append(folder)

    def basis(self) -> object:
        # As text, since the order of conditions counts.
        return repr((self._settings, self._members, self._published, self._needs, sorted(self._repositories)))

    def holding(self, path: str) -> Iterator[str]:
        """The packages that hold the file, nearest first."""
        return (folder for folder in ancestors(path) if folder in self._settings)

    def named(self, path: str, name: str) -> str | None:
        """The package that a name means to the file: its own, a linked one, a member, or another repository's."""
        for folder in self.holding(path):
            settings = self._settings[folder]
            if string(settings, "name") == name:
                return folder
            if target := string(settings, "links", name):
                return join(folder, target)
            name = string(settings, "renames", name) or name
        home, members = repository_of(path, self._repositories), self._members.get(name, {})
        found = [each for each, root in members.items() if self._home(each) == home or is_within(path, root)]
        if not found and any(name in self._needs.get(folder, ()) for folder in self.holding(path)):
            found = [each for each in self._published.get(name, ()) if self._home(each) != home]
        return min(found, key=lambda other: (-nearness(path, other + "/"), other), default=None)

    def is_module(self, path: str) -> bool:
        return any(self._settings[folder]["type"] == "module" for folder in islice(self.holding(path), 1))

    def configs(self, path: str, module: str) -> Iterator[str]:
        """The places that a module may name in a tsconfig's `extends`."""
        name, inner = split_name(module)
        if (folder := self.named(path, name)) is not None:
            settings = self._settings.get(folder, {})
            exported = _targets(_exports(settings), _subpath(inner), frozenset({"default", "require", "node", "types"}))
            targets = [each for each in exported if each.endswith(".json")]
            yield from (join(folder, each) for each in (*targets, inner or string(settings, "tsconfig")))

    def entries(self, folder: str, inner: str, conditions: Set[str], *, reads_exports: bool) -> Iterator[str]:
        """The files, relative to the package, that it declares for a path inside it. Those that count come first."""
        settings = self._settings.get(folder)
        if settings is None:
            return
        exported = list(_targets(_exports(settings), _subpath(inner), conditions))
        yield from exported if reads_exports else ()
        fields = _TYPE_FIELDS + _ENTRY_FIELDS if "types" in conditions else _ENTRY_FIELDS + _TYPE_FIELDS
        plain = [inner] if inner else [each for field in fields if (each := string(settings, field))]
        versions = table(settings, "typesVersions") if "types" in conditions else {}
        moved = next((table(versions, each) for each in versions if _admits_typescript(each)), {})
        if match := match_pattern(moved, join("", plain[0]) if plain else "index"):
            yield from (target.replace("*", match[1]) for target in strings(moved, match[0]))
        yield from plain
        yield from () if reads_exports else exported

    def hides(self, folder: str, inner: str) -> bool:
        """Whether the package has `exports`, and they leave this path out."""
        exports = _exports(self._settings.get(folder, {}))
        return bool(exports) and not any(_targets(exports, _subpath(inner), frozenset()))

    def aliases(self, folder: str, alias: str, conditions: Set[str]) -> Iterator[str]:
        return _targets(table(self._settings[folder], "imports"), alias, conditions)

    def _home(self, folder: str) -> str:
        return repository_of(f"{folder}/", self._repositories)

    def _workspace_of(self, folder: str) -> str | None:
        for root in ancestors(folder):
            verdicts = [
                not pattern.startswith("!")
                for pattern in self._patterns.get(root, ())
                if _matches(below(folder, root), join("", pattern.lstrip("!")))
            ]
            if verdicts:
                return root if all(verdicts) else None
        return None


def _on_imports(settings: Table) -> Table:
    """The fields that bear on imports, and the dependencies that are `links` to folders or `renames` of packages."""
    links, renames = {}, {}
    for group in reversed(_DEPENDENCIES):
        for name in table(settings, group):
            protocol, _, target = string(settings, group, name).partition(":")
            if protocol in ("file", "link", "portal") or (protocol == "workspace" and target.startswith(".")):
                links[name] = target or "."
            elif protocol in ("workspace", "npm") and "@" in target[1:]:
                renames[name] = target.rpartition("@")[0] if protocol == "workspace" else f"npm:{name}"
    return {field: settings.get(field) for field in _FIELDS} | {"links": links, "renames": renames}


def _workspace_patterns(name: str, text: str) -> list[str]:
    if name == "pnpm-workspace.yaml":
        return [found for block in _PNPM_PACKAGES.findall(text) for found in _PNPM_PATTERN.findall(block) if found]
    settings = read_json(text)
    if name == "lerna.json":
        return strings(settings, "packages") or ["packages/*"]
    return strings(settings, "workspaces") + strings(settings, "workspaces", "packages")


def _matches(folder: str, pattern: str) -> bool:
    if "**" in pattern:
        return fnmatchcase(f"/{folder}/", f"/{pattern}/".replace("**/", "*"))
    return folder.count("/") == pattern.count("/") and fnmatchcase(folder, pattern)


def _exports(settings: Table) -> Table:
    exports = settings.get("exports")
    return table(exports) if exports is None or any(key[:1] == "." for key in table(exports)) else {".": exports}


def _subpath(inner: str) -> str:
    return f"./{inner}" if inner else "."


def _targets(mapping: Table, key: str, conditions: Set[str]) -> Iterator[str]:
    """The targets for a key, those whose conditions hold first. The others may tell the source of one not yet built."""
    match = match_pattern(mapping, key)
    if match is None:
        return
    others = []
    stack = [(mapping[match[0]], True)]
    while stack:
        target, holds = stack.pop()
        if isinstance(target, str) and holds:
            yield target.replace("*", match[1])
        elif isinstance(target, str):
            others.append(target.replace("*", match[1]))
        elif isinstance(target, list):
            stack += [(each, holds) for each in reversed(target)]
        elif isinstance(target, dict):
            for name, each in reversed(target.items()):
                condition, _, versions = name.partition("@") if name.startswith("types@") else (name, "", "")
                stack.append((each, holds and condition in conditions and _admits_typescript(versions)))
    yield from others


def _admits_typescript(versions: str) -> bool:
    """Whether a range such as `>=4.2` admits every future compiler, which is taken to be the one in use."""
    return any(not _UPPER_BOUND.search(each) for each in versions.split("||"))
