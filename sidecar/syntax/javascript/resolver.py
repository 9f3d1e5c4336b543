"""Resolves JavaScript and TypeScript modules as Node, TypeScript and bundlers do, and prefers finding a source file."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from sidecar.syntax.facts import Facts, Import
from sidecar.syntax.javascript.bundlers import ROOT, Bundler, is_bundler_config, read_bundler
from sidecar.syntax.javascript.packages import MANIFESTS, Packages, split_name
from sidecar.syntax.javascript.tsconfig import Config, Configs, Mode, is_config, starred
from sidecar.syntax.resolver import Lookup, Resolver, ancestors, below, child, extension_of, folder_of, join, name_of

_TYPED = (".ts", ".tsx", ".mts", ".cts")
_UNTYPED = (".js", ".jsx", ".mjs", ".cjs")
_OTHERS = (".vue", ".svelte", ".TS", ".TSX", ".JS", ".JSX")
_FROM_TYPED = (".ts", ".tsx", ".d.ts", *_UNTYPED, ".mts", ".cts", *_OTHERS)
_FROM_UNTYPED = (*_UNTYPED, *_TYPED, ".d.ts", *_OTHERS)
_SOURCES_OF = {
    ".js": (".ts", ".tsx", ".d.ts", ".jsx"),
    ".jsx": (".tsx", ".ts", ".d.ts"),
    ".mjs": (".mts", ".d.mts"),
    ".cjs": (".cts", ".d.cts"),
    ".ts": (".tsx", ".d.ts"),
    ".tsx": (".ts",),
    ".mts": (".d.mts",),
    ".cts": (".d.cts",),
}
_DECLARATION = re.compile(r"\.d\.([cm]?)ts$")
_BUILT_EXTENSION = re.compile(r"(?:\.(?:d|esm?|cjs|umd|min|module))*\.[cm]?[jt]s$")
_BUILD_FOLDER = re.compile(r"_?(?:dist|build|lib|out|es|esm|cjs|umd|types|typings|modern|legacy|commonjs)(?:[-\d].*)?")
_QUERY = re.compile(r"(?<=.)\?.*|(?<=\w)#[\w-]*$")

# What the templates of most tools set up, for a configuration that computes its aliases.
_USUAL_ALIASES = {"@": ("src", ""), "~": ("src", "app", ""), "$lib": ("src/lib",)}


@dataclass(frozen=True, slots=True)
class _Importer:
    """A file with the configurations that may govern it, the likeliest first, and its conditions for `exports`."""

    path: str
    configs: list[Config]
    conditions: frozenset[str]
    is_typed: bool

    @property
    def config(self) -> Config:
        return self.configs[0]


class JavaScriptResolver(Resolver):
    def __init__(self, manifests: Mapping[str, str]) -> None:
        super().__init__(manifests)
        self._packages = Packages(manifests)
        self._configs = Configs(manifests, self._packages.configs)
        self._bundlers: dict[str, list[Bundler]] = {}
        for path, text in manifests.items():
            if is_bundler_config(name_of(path)):
                # Those of webpack often lie in a folder such as `build/`.
                homes = self._packages.holding(path) if name_of(path).startswith("webpack") else iter(())
                home = next(homes, folder_of(path))
                self._bundlers.setdefault(home, []).append(read_bundler(path, text, home))
        self.followed = self._configs.followed
        self.basis = self._packages.basis(), self._configs.basis(), self._bundlers

    @staticmethod
    def reads(name: str) -> bool:
        """Whether a file of this base name is one of its manifests."""
        return name in MANIFESTS or is_config(name) or is_bundler_config(name)

    def resolve(self, path: str, facts: Facts, lookup: Lookup) -> Iterator[str]:
        importer = self._importer(path, facts)
        for module in {entry.module for entry in facts.imports}:
            yield from self._files(importer, module, lookup)

    def locate(self, path: str, facts: Facts, wanted: Import, lookup: Lookup) -> list[str]:
        return self._files(self._importer(path, facts), wanted.module, lookup)

    def _importer(self, path: str, facts: Facts) -> _Importer:
        configs = self._configs.governing(path) or [Config()]
        mode, extension = configs[0].mode, extension_of(path)
        is_typed = extension not in _UNTYPED
        # Only `import` takes names.
        follows_package = mode is Mode.NODE16 if is_typed else not any(entry.names for entry in facts.imports)
        is_required = extension in (".cjs", ".cts") or (
            follows_package and extension not in (".mjs", ".mts") and not self._packages.is_module(path)
        )
        conditions = {"default", "require" if is_required else "import", *configs[0].conditions}
        conditions |= {"types"} if is_typed else set()
        conditions |= set() if mode is Mode.BUNDLER else {"node"}
        return _Importer(path, configs, frozenset(conditions), is_typed)

    def _files(self, importer: _Importer, spelling: str, lookup: Lookup) -> list[str]:
        """The file that a module names; or two, where one declares the other's types."""
        module = _QUERY.sub("", spelling.rpartition("!")[2])
        for stem in self._stems(importer, module):
            if stem and (found := _probe(stem, importer, lookup)):
                return found
        # Last, so that a script named `build` does not hide `build/index.ts`.
        stem = join(folder_of(importer.path), module)
        others = (f"{stem}.json", child(stem, "index.json"), stem) if _is_relative(module) else ()
        return next(([each] for each in others if lookup.asks_for(each)), [])

    def _stems(self, importer: _Importer, module: str) -> Iterator[str]:
        """The places to try, in order, each with or without its extension."""
        if _is_relative(module):
            stem = join(folder_of(importer.path), module)
            for place in (stem, *importer.config.merged(stem)):
                yield from self._at(importer, place, is_folder=module.rpartition("/")[2] in ("", ".", ".."))
        elif module:
            for config in importer.configs:
                for stem in config.stems(module):
                    yield from self._at(importer, stem)
            yield from self._bundled(importer, module)
            if importer.config.mode is Mode.CLASSIC:
                yield from (child(folder, module) for folder in ancestors(importer.path))

    def _at(self, importer: _Importer, stem: str, *, is_folder: bool = False) -> Iterator[str]:
        """A path as a file, as a package's folder, as any other folder, and as what a compiler would write."""
        yield from () if is_folder else (stem,)
        yield from self._in_package(stem, self._packages.entries(stem, "", importer.conditions, reads_exports=False))
        yield child(stem, "index")
        yield from _and_index(self._configs.sources_of(_DECLARATION.sub(r".\1js", stem)))

    def _bundled(self, importer: _Importer, module: str) -> Iterator[str]:
        """Where the nearest alias for the module leads, or else where a package or a usual alias does."""
        folders: list[str] = []
        for home in ancestors(importer.path):
            bundlers = self._bundlers.get(home, ())
            if replaced := [each for bundler in bundlers for each in _replaced(bundler, module)]:
                for target in replaced:
                    yield from self._replacement(importer, target, home)
                break
            folders += [each for one in bundlers for each in (one.roots if module[0] == "/" else one.modules)]
        for folder in folders:
            yield from self._replacement(importer, f"{folder}/{module}", "")
        if ":" not in module and module[0] != "/":
            yield from self._bare(importer, module)

    def _replacement(self, importer: _Importer, target: str, home: str) -> Iterator[str]:
        if target.startswith("/"):
            is_inside = target.startswith(ROOT)
            yield from self._at(importer, join("" if is_inside else home, "./" + target.removeprefix(ROOT)))
        elif _is_relative(target):
            yield from _and_index(join(folder, target) for folder in (folder_of(importer.path), home))
        else:
            yield from self._bare(importer, target)

    def _bare(self, importer: _Importer, module: str) -> Iterator[str]:
        head, _, rest = module.partition("/")
        if (home := next(self._packages.holding(importer.path), None)) is not None:
            yield from _and_index(join(child(home, folder), rest) for folder in _USUAL_ALIASES.get(head, ()))
            is_private = module.startswith("#") and importer.config.reads_imports
            for target in self._packages.aliases(home, module, importer.conditions) if is_private else ():
                yield from (
                    self._in_package(home, [target]) if target[:1] == "." else self._from_package(importer, target)
                )
        yield from self._from_package(importer, module)

    def _from_package(self, importer: _Importer, module: str) -> Iterator[str]:
        name, inner = split_name(module)
        folder, config = self._packages.named(importer.path, name), importer.config
        if folder is None:
            return
        if config.reads_exports and config.mode is not Mode.UNSAID and self._packages.hides(folder, inner):
            return
        entries = self._packages.entries(folder, inner, importer.conditions, reads_exports=config.reads_exports)
        for target in (*entries, inner or "index"):
            yield from self._in_package(folder, [target])
            if not inner and _BUILD_FOLDER.fullmatch(join("", target).partition("/")[0]):
                # A bundle is often named after its package, and not after its source.
                yield child(folder, "src/index")

    def _in_package(self, folder: str, targets: Iterable[str]) -> Iterator[str]:
        """Each target, followed by the sources that it may be built from."""
        for target in targets:
            yield from _and_index(self._with_sources(folder, join(folder, target)))

    def _with_sources(self, folder: str, built: str) -> Iterator[str]:
        stem = _BUILT_EXTENSION.sub("", built)
        yield built
        yield from self._configs.sources_of(_DECLARATION.sub(r".\1js", built))
        yield from self._configs.sources_of(stem)
        inner = below(stem, folder)
        while "/" in inner and _BUILD_FOLDER.fullmatch(inner.partition("/")[0]):
            inner = inner.partition("/")[2]
            yield from (child(folder, child(sources, inner)) for sources in ("src", "source", "lib", ""))
        yield child(folder, child("src", inner))


def _and_index(stems: Iterable[str]) -> Iterator[str]:
    return (each for stem in stems for each in (stem, child(stem, "index")))


def _is_relative(module: str) -> bool:
    return module.partition("/")[0] in (".", "..")


def _replaced(bundler: Bundler, module: str) -> list[str]:
    """What the first alias that fits makes of the module."""
    for alias in bundler.aliases:
        if (rest := starred(alias.pattern, module)) is not None:
            return [target.replace("*", rest) for target in alias.targets]
    return []


def _probe(stem: str, importer: _Importer, lookup: Lookup) -> list[str]:
    def script(start: str, extensions: tuple[str, ...]) -> list[str]:
        found = (lookup.with_suffix(start + suffix, extensions) for suffix in importer.config.module_suffixes)
        path = next(filter(None, found), "")
        # The compiler reads a declaration file, and what runs is the script beside it.
        runs = _DECLARATION.sub(r".\1js", path)
        return [path, runs] if runs != path and lookup.exists(runs) else [path] if path else []

    start, extension = posixpath.splitext(stem)
    added = _FROM_TYPED if importer.is_typed else _FROM_UNTYPED
    if sources := _SOURCES_OF.get(extension):
        is_compiled = importer.is_typed and extension in _UNTYPED
        return script(start, (*sources, extension) if is_compiled else (extension, *sources)) or script(stem, added)
    found = script(stem, added)
    if not extension:
        return found
    if found and not _DECLARATION.search(found[0]):
        return [stem] if lookup.exists(stem) else found
    # A component, a style sheet or the like, and what declares its types.
    return [stem] * lookup.asks_for(stem) + found + script(start, (f".d{extension}.ts",))
