"""What `tsconfig.json` and `jsconfig.json` say about module names, following `extends` and `references`."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from sidecar.syntax.resolver import (
    Table,
    ancestors,
    child,
    folder_of,
    is_within,
    items,
    join,
    name_of,
    read_json,
    string,
    strings,
    table,
)

_MAIN_NAMES = ("tsconfig.json", "jsconfig.json")
_CONFIG_DIR = "${configDir}"


def is_config(name: str) -> bool:
    return name.endswith(".json") and ("tsconfig" in name or "jsconfig" in name)


def match_pattern(patterns: Iterable[str], name: str) -> tuple[str, str] | None:
    """The exact pattern, or else the matching one with the longest prefix, and what its `*` stands for."""
    best: tuple[str, str] | None = None
    for pattern in patterns:
        prefix, star, suffix = pattern.partition("*")
        if pattern == name:
            return pattern, ""
        matches = star and name.startswith(prefix) and name[len(prefix) :].endswith(suffix)
        if matches and (best is None or (len(prefix), len(pattern)) > (best[0].index("*"), len(best[0]))):
            best = pattern, name[len(prefix) : len(name) - len(suffix)]
    return best


@dataclass(frozen=True, slots=True)
class Config:
    """One configuration with all that it inherits. Folders are relative to the worktree's root."""

    base_url: str | None = None
    paths: Table = field(default_factory=dict)
    paths_folder: str = ""
    included: tuple[str, ...] | None = None
    out_dir: str | None = None
    root_dir: str | None = None

    def covers(self, path: str) -> bool:
        return self.included is None or any(is_within(path, folder) for folder in self.included)

    def stems(self, module: str, folder: str) -> Iterator[str]:
        """Where the module could be, for a configuration that stands in `folder`."""
        if match := match_pattern(self.paths, module):
            base = self.paths_folder if self.base_url is None else self.base_url
            for target in strings(self.paths, match[0]):
                yield _locate(target.replace("*", match[1]), base, folder)
        if self.base_url is not None:
            yield join(self.base_url, module)


class Configs:
    """All configurations of a repository. `package_folder` finds a workspace package that one of them extends."""

    def __init__(self, manifests: Mapping[str, str], package_folder: Callable[[str, str], str | None]) -> None:
        self._settings = {path: read_json(text) for path, text in manifests.items() if is_config(name_of(path))}
        self._package_folder = package_folder
        self._by_folder: dict[str, list[tuple[str, Config]]] = {}
        for path in sorted(self._settings, key=lambda path: name_of(path) not in _MAIN_NAMES):
            related = [path, *self._references(path)]
            self._by_folder.setdefault(folder_of(path), []).extend(
                (folder_of(other), self._load(other)) for other in related
            )

    def in_folder(self, folder: str) -> list[Config]:
        return [config for home, config in self._by_folder.get(folder, ()) if home == folder]

    def stems(self, path: str, module: str) -> Iterator[str]:
        """Where the configurations that govern the file put the module. A file that none includes tries them all."""
        passed: list[tuple[str, Config]] = []
        for folder in ancestors(path):
            configs = self._by_folder.get(folder, [])
            governing = [(home, config) for home, config in configs if _governs(home, config, path)]
            if governing:
                passed = governing
                break
            passed += configs
        for home, config in passed:
            yield from config.stems(module, home)

    def _references(self, path: str) -> list[str]:
        targets = (join(folder_of(path), string(entry, "path")) for entry in items(self._settings[path], "references"))
        return [found for target in targets if (found := self._find(target))]

    def _find(self, target: str) -> str | None:
        names = (target, f"{target}.json", child(target, "tsconfig.json"))
        return next((name for name in names if name in self._settings), None)

    def _load(self, path: str) -> Config:
        config = Config()
        for layer in reversed(self._lineage(path)):
            config = _apply(config, self._settings[layer], folder_of(layer), folder_of(path))
        return config

    def _lineage(self, path: str) -> list[str]:
        """The configuration and those that it extends, strongest first."""
        lineage: list[str] = []
        stack = [path]
        while stack:
            layer = stack.pop()
            if layer in lineage:
                continue
            lineage.append(layer)
            for name in strings(self._settings[layer], "extends"):
                target = join(folder_of(layer), name) if name.startswith(".") else self._package_folder(layer, name)
                if target is not None and (found := self._find(target)):
                    stack.append(found)
        return lineage


def _governs(home: str, config: Config, path: str) -> bool:
    return config.covers(path) and (config.included is not None or is_within(path, home))


def _apply(config: Config, settings: Table, folder: str, home: str) -> Config:
    options = table(settings, "compilerOptions")

    def place(key: str, inherited: str | None) -> str | None:
        return _locate(string(options, key), folder, home) if key in options else inherited

    config = replace(
        config,
        base_url=place("baseUrl", config.base_url),
        out_dir=place("outDir", config.out_dir),
        root_dir=place("rootDir", config.root_dir),
    )
    if "paths" in options:
        config = replace(config, paths=table(options, "paths"), paths_folder=folder)
    if "include" in settings or "files" in settings:
        patterns = (_locate(p, folder, home) for p in strings(settings, "include") + strings(settings, "files"))
        config = replace(config, included=tuple(folder_of(p.partition("*")[0]) if "*" in p else p for p in patterns))
    return config


def _locate(target: str, base: str, home: str) -> str:
    if target.startswith(_CONFIG_DIR):
        return join(home, "." + target.removeprefix(_CONFIG_DIR))
    return join(base, target)
