"""What `tsconfig.json` and `jsconfig.json` say about module names, following `extends` and `references`."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from fnmatch import fnmatchcase

from sidecar.syntax.resolver import (
    Table,
    ancestors,
    below,
    child,
    folder_of,
    is_outside,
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
_FILE_LISTS = ("files", "include", "exclude")


class Mode(Enum):
    """The value of `moduleResolution`. `NODE16` stands for its successors too."""

    UNSAID = auto()
    CLASSIC = auto()
    NODE10 = auto()
    NODE16 = auto()
    BUNDLER = auto()


_MODES = {
    "classic": Mode.CLASSIC,
    **dict.fromkeys(("node", "node10"), Mode.NODE10),
    **dict.fromkeys(("node16", "node18", "node20", "nodenext"), Mode.NODE16),
    **dict.fromkeys(("bundler", "preserve"), Mode.BUNDLER),
}


def is_config(name: str) -> bool:
    return name.endswith(".json") and ("tsconfig" in name or "jsconfig" in name)


def starred(pattern: str, name: str) -> str | None:
    """What the pattern's `*` stands for in the name, or None if they do not match."""
    prefix, star, suffix = pattern.partition("*")
    matches = name.startswith(prefix) and name[len(prefix) :].endswith(suffix) if star else name == pattern
    return name[len(prefix) : len(name) - len(suffix)] if matches else None


def match_pattern(patterns: Table, name: str) -> tuple[str, str] | None:
    """The exact pattern, or else the matching one with the longest prefix, and what its `*` stands for."""
    if name in patterns:
        return name, ""
    matches = ((each, star) for each in patterns if "*" in each and (star := starred(each, name)) is not None)
    return max(matches, key=lambda match: (match[0].index("*"), len(match[0])), default=None)


@dataclass(frozen=True, slots=True)
class Config:
    """One configuration with all that it inherits. Every path is relative to the worktree's root."""

    mode: Mode = Mode.UNSAID
    base_url: str | None = None
    paths: Table = field(default_factory=dict)
    root_dirs: tuple[str, ...] = ()
    module_suffixes: tuple[str, ...] = ("",)
    conditions: tuple[str, ...] = ()
    reads_exports: bool = True
    reads_imports: bool = True
    files: frozenset[str] = frozenset()
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    out_dirs: tuple[str, ...] = ()
    source_dirs: tuple[str, ...] = ()

    def covers(self, path: str) -> bool:
        return path in self.files or (_any_holds(self.include, path) and not _any_holds(self.exclude, path))

    def stems(self, module: str) -> Iterator[str]:
        """Where `paths`, or else `baseUrl`, puts a module."""
        if match := match_pattern(self.paths, module):
            yield from (join("", target.replace("*", match[1])) for target in strings(self.paths, match[0]))
        elif self.base_url is not None:
            yield join(self.base_url, module)

    def merged(self, stem: str) -> Iterator[str]:
        """The same place in each other folder of `rootDirs`."""
        own = max((folder for folder in self.root_dirs if is_within(stem, folder)), key=len, default=None)
        if own is not None:
            yield from (child(folder, below(stem, own)) for folder in self.root_dirs if folder != own)


class Configs:
    """All configurations of a repository. `in_package` gives the places that a package's file may have.

    `followed` are the files of other names that a configuration extends or refers to, whether or not they exist.
    """

    def __init__(self, manifests: Mapping[str, str], in_package: Callable[[str, str], Iterable[str]]) -> None:
        self._manifests = manifests
        self._in_package = in_package
        self._settings: dict[str, Table] = {}
        self._configs: dict[str, Config] = {}
        self._references: dict[str, list[str]] = {}
        self.followed: set[str] = set()
        # For each folder, the projects that an editor would try there, and the configurations that only a build names.
        self._projects: dict[str, list[Config]] = {}
        self._others: dict[str, list[Config]] = {}
        for path in sorted(filter(lambda path: is_config(name_of(path)), manifests), reverse=True):
            if name_of(path) in _MAIN_NAMES:
                self._projects.setdefault(folder_of(path), []).extend(map(self._load, self._with_references(path)))
            else:
                self._others.setdefault(folder_of(path), []).append(self._load(path))
        self._sources: dict[str, dict[str, None]] = {}
        for config in self._configs.values():
            for folder in config.out_dirs:
                self._sources.setdefault(folder, {}).update(dict.fromkeys(config.source_dirs))

    def basis(self) -> object:
        return self._configs, self._references

    def governing(self, path: str) -> list[Config]:
        """The project that includes the file. One that none includes may be imported by any above it."""
        passed: list[Config] = []
        named: list[Config] = []
        for folder in ancestors(path):
            projects = self._projects.get(folder, [])
            if project := next((each for each in projects if each.covers(path)), None):
                return [project, *named, *passed]
            others = self._others.get(folder, [])
            named += [each for each in others if each.covers(path)]
            passed += projects + others
        return named + passed

    def sources_of(self, built: str) -> Iterator[str]:
        """The places from which a compiler would write to this one."""
        for folder in (built, *ancestors(built)):
            yield from (child(sources, below(built, folder)) for sources in self._sources.get(folder, ()))

    def _read(self, path: str) -> Table:
        if path not in self._settings:
            self._settings[path] = read_json(self._manifests[path])
        return self._settings[path]

    def _find(self, targets: Iterable[str]) -> str | None:
        for target in targets:
            for path in (target,) if target.endswith(".json") else (f"{target}.json", child(target, "tsconfig.json")):
                if not is_config(name_of(path)) and not is_outside(path):
                    self.followed.add(path)
                if path in self._manifests:
                    return path
        return None

    def _with_references(self, path: str) -> list[str]:
        found, seen = [path], {path}
        for each in found:
            if each not in self._references:
                targets = (
                    join(folder_of(each), string(entry, "path")) for entry in items(self._read(each), "references")
                )
                self._references[each] = list(dict.fromkeys(filter(None, (self._find([target]) for target in targets))))
            found += [other for other in self._references[each] if other not in seen]
            seen.update(self._references[each])
        return found

    def _load(self, path: str) -> Config:
        if path not in self._configs:
            options: Table = {}
            folders: dict[str, str] = {}
            for layer in reversed(self._lineage(path)):
                settings = self._read(layer)
                own = table(settings, "compilerOptions") | {
                    key: settings[key] for key in _FILE_LISTS if key in settings
                }
                options |= own
                folders |= dict.fromkeys(own, folder_of(layer))
            self._configs[path] = _config(options, folders, folder_of(path))
        return self._configs[path]

    def _lineage(self, path: str) -> list[str]:
        """The configuration and those that it extends, strongest first."""
        lineage: list[str] = []
        stack = [path]
        while stack:
            layer = stack.pop()
            if layer in lineage:
                continue
            lineage.append(layer)
            for name in strings(self._read(layer), "extends"):
                targets = [join(folder_of(layer), name)] if name.startswith(".") else self._in_package(layer, name)
                if found := self._find(targets):
                    stack.append(found)
        return lineage


def _config(options: Table, folders: Mapping[str, str], home: str) -> Config:
    """`folders` tells where each option was written, since its paths start there."""

    def locate(target: str, base: str) -> str:
        target = target.replace("\\", "/")
        return join(home, "./" + target[len(_CONFIG_DIR) :]) if target.startswith(_CONFIG_DIR) else join(base, target)

    def places(*keys: str) -> tuple[str, ...]:
        return tuple(locate(target, folders[key]) for key in keys for target in strings(options, key))

    base_url = next(iter(places("baseUrl")), None)
    base = folders.get("paths", home) if base_url is None else base_url
    paths = table(options, "paths")
    mode = _MODES.get((string(options, "moduleResolution") or string(options, "module")).lower(), Mode.UNSAID)
    is_modern = mode not in (Mode.CLASSIC, Mode.NODE10)
    include = places("include") if "include" in options or "files" in options else (home,)
    out_dirs = places("outDir", "declarationDir")
    # Without `rootDir` it is the folder that all the sources share.
    likely = [folder_of(each.partition("*")[0]) if "*" in each else each for each in include]
    return Config(
        mode=mode,
        base_url=base_url,
        paths={key: [locate(target, base) for target in strings(paths, key)] for key in paths},
        root_dirs=places("rootDirs"),
        module_suffixes=tuple(strings(options, "moduleSuffixes")) or ("",),
        conditions=tuple(strings(options, "customConditions")),
        reads_exports=is_modern and options.get("resolvePackageJsonExports") is not False,
        reads_imports=is_modern and options.get("resolvePackageJsonImports") is not False,
        files=frozenset(places("files")),
        include=include,
        exclude=places("exclude"),
        out_dirs=out_dirs,
        source_dirs=places("rootDir") or (home, *likely, *sorted(set(map(folder_of, places("files"))))),
    )


def _any_holds(patterns: Iterable[str], path: str) -> bool:
    return any(_holds(each, path) if "*" in each or "?" in each else is_within(path, each) for each in patterns)


def _holds(pattern: str, path: str) -> bool:
    """Whether the glob names the file or a folder above it."""
    parts = path.split("/")
    reached = {0}
    for step in pattern.replace("[", "[[]").split("/"):
        if step == "**":
            reached = set(range(min(reached), len(parts)))
        else:
            reached = {at + 1 for at in reached if at < len(parts) and fnmatchcase(parts[at], step)}
        if not reached:
            return False
    return True
