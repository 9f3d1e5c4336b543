"""What `package.json` and the workspace files say: which packages are in the repository, and their entry points."""

import re
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase

from sidecar.syntax.javascript.tsconfig import match_pattern
from sidecar.syntax.resolver import (
    Table,
    ancestors,
    below,
    folder_of,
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
_ENTRY_FIELDS = ("source", "main", "module", "types", "typings", "browser")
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
        self._settings: dict[str, Table] = {}
        self._patterns: dict[str, list[str]] = {}
        for path, text in manifests.items():
            if name_of(path) == "package.json":
                self._settings[folder_of(path)] = _on_imports(read_json(text))
            if name_of(path) in MANIFESTS:
                self._patterns.setdefault(folder_of(path), []).extend(_workspace_patterns(name_of(path), text))

        self._members: dict[str, list[str]] = {}
        for folder, settings in self._settings.items():
            if self._is_member(folder):
                self._members.setdefault(string(settings, "name"), []).append(folder)

    def basis(self) -> object:
        # As text, since the order of conditions counts.
        return repr((self._settings, self._members))

    def holding(self, path: str) -> Iterator[str]:
        """The packages that hold the file, nearest first."""
        return (folder for folder in ancestors(path) if folder in self._settings)

    def named(self, path: str, name: str) -> str | None:
        """The package that a name means to the file: its own, a linked one, or a member of the workspace."""
        for folder in self.holding(path):
            settings = self._settings[folder]
            if string(settings, "name") == name:
                return folder
            if target := string(settings, "links", name):
                return join(folder, target)
        return min(self._members.get(name, ()), key=lambda other: (-nearness(path, other + "/"), other), default=None)

    def locate(self, path: str, module: str) -> str | None:
        """The place that a module names if `exports` is left aside."""
        name, inner = split_name(module)
        folder = self.named(path, name)
        return None if folder is None else join(folder, inner)

    def entries(self, folder: str, inner: str) -> Iterator[str]:
        """The files, relative to the package, that it declares for a path inside it."""
        settings = self._settings.get(folder, {})
        exports = settings.get("exports")
        if not any(key.startswith(".") for key in table(exports)):
            exports = {".": exports}
        yield from _targets(table(exports), f"./{inner}" if inner else ".")
        if not inner:
            yield from filter(None, (string(settings, field) for field in _ENTRY_FIELDS))

    def aliases(self, folder: str, alias: str) -> Iterator[str]:
        return _targets(table(self._settings[folder], "imports"), alias)

    def _is_member(self, folder: str) -> bool:
        for root in ancestors(folder):
            verdicts = [
                not pattern.startswith("!")
                for pattern in self._patterns.get(root, ())
                if _matches(below(folder, root), join("", pattern.lstrip("!")))
            ]
            if verdicts:
                return all(verdicts)
        return False


def _on_imports(settings: Table) -> Table:
    """The fields that bear on imports, and as `links` the folders of the dependencies that lie in the repository."""
    links = {}
    for group in reversed(_DEPENDENCIES):
        for name in table(settings, group):
            protocol, _, target = string(settings, group, name).partition(":")
            if protocol in ("file", "link", "portal") or (protocol == "workspace" and target.startswith(".")):
                links[name] = target or "."
    return {field: settings.get(field) for field in ("name", "exports", "imports", *_ENTRY_FIELDS)} | {"links": links}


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


def _targets(mapping: Table, key: str) -> Iterator[str]:
    """The targets for a key under every condition, with declarations of types last."""
    match = match_pattern(mapping, key)
    if match is None:
        return
    stack = [mapping[match[0]]]
    while stack:
        target = stack.pop()
        if isinstance(target, str):
            yield target.replace("*", match[1])
        elif isinstance(target, list):
            stack += reversed(target)
        elif isinstance(target, dict):
            stack += [target[name] for name in sorted(target, key=lambda name: name == "types")][::-1]
