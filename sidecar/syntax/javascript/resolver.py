"""Resolves JavaScript and TypeScript modules as Node, TypeScript and bundlers do, and prefers finding a source file."""

import re
from collections.abc import Iterable, Iterator, Mapping

from sidecar.syntax.facts import Facts
from sidecar.syntax.javascript.packages import MANIFESTS, Packages, split_name
from sidecar.syntax.javascript.tsconfig import Configs, is_config
from sidecar.syntax.resolver import Lookup, Resolver, below, child, extension_of, folder_of, is_within, join, name_of

_TYPED = (".ts", ".tsx", ".mts", ".cts")
_UNTYPED = (".js", ".jsx", ".mjs", ".cjs")
_OTHERS = (".d.ts", ".json", ".vue", ".svelte", ".TS", ".TSX", ".JS", ".JSX")
_SOURCES_OF = {
    ".js": (".ts", ".tsx", ".jsx", ".d.ts"),
    ".jsx": (".tsx",),
    ".mjs": (".mts", ".d.mts"),
    ".cjs": (".cts", ".d.cts"),
}
_BUILT_EXTENSION = re.compile(r"(?:\.(?:d|esm?|cjs|umd|min|module))*\.[cm]?[jt]s$")
_BUILD_FOLDER = re.compile(r"_?(?:dist|build|lib|out|es|esm|cjs|umd|types|typings|modern|legacy|commonjs)(?:[-\d].*)?")

# Bundlers are configured in code, which is not read. These are the aliases that their templates set up.
_USUAL_ALIASES = {"@": ("src", ""), "~": ("src", "app", ""), "$lib": ("src/lib",)}


class JavaScriptResolver(Resolver):
    def __init__(self, manifests: Mapping[str, str]) -> None:
        super().__init__(manifests)
        self._packages = Packages(manifests)
        self._configs = Configs(manifests, self._packages.locate)
        configs = {path: text for path, text in manifests.items() if is_config(name_of(path))}
        self.basis = self._packages.basis(), configs

    @classmethod
    def reads(cls, name: str) -> bool:
        return name in MANIFESTS or is_config(name)

    def resolve(self, path: str, facts: Facts, lookup: Lookup) -> Iterator[str | None]:
        suffixes = (_TYPED + _UNTYPED if extension_of(path) in _TYPED else _UNTYPED + _TYPED) + _OTHERS
        for module in {entry.module.rpartition("!")[2].partition("?")[0] for entry in facts.imports}:
            found = (_probe(stem, suffixes, lookup) for stem in self._stems(path, module))
            yield next(filter(None, found), None)

    def _stems(self, path: str, module: str) -> Iterator[str]:
        """The places to try, in order. One that ends in a slash can only be a folder."""
        if module.partition("/")[0] in (".", ".."):
            stem = join(folder_of(path), module)
            yield stem + "/" if module.rpartition("/")[2] in ("", ".", "..") else stem
            yield from self._in_package(stem, self._packages.entries(stem, ""))
        elif module and ":" not in module:
            yield from self._configs.stems(path, module)
            yield from self._aliased(path, module)
            yield from self._from_package(path, module)

    def _aliased(self, path: str, module: str) -> Iterator[str]:
        home = next(self._packages.holding(path), None)
        if home is None:
            return
        head, _, rest = module.partition("/")
        yield from (join(child(home, folder), rest) for folder in _USUAL_ALIASES.get(head, ()))
        for target in self._packages.aliases(home, module) if module.startswith("#") else ():
            yield from self._in_package(home, [target]) if target.startswith(".") else self._from_package(path, target)

    def _from_package(self, path: str, module: str) -> Iterator[str]:
        name, inner = split_name(module)
        folder = self._packages.named(path, name)
        if folder is not None:
            yield from self._in_package(folder, [*self._packages.entries(folder, inner), inner or "index"])

    def _in_package(self, folder: str, targets: Iterable[str]) -> Iterator[str]:
        """Each target, followed by the sources that it may be built from."""
        for target in targets:
            built = join(folder, target)
            yield built
            stem = _BUILT_EXTENSION.sub("", built)
            for config in self._configs.in_folder(folder):
                if config.out_dir and config.root_dir is not None and is_within(stem, config.out_dir):
                    yield child(config.root_dir, below(stem, config.out_dir))
            inner = below(stem, folder)
            while "/" in inner and _BUILD_FOLDER.fullmatch(inner.partition("/")[0]):
                inner = inner.partition("/")[2]
                yield from (child(folder, child(sources, inner)) for sources in ("src", "source", "lib", ""))
            yield child(folder, child("src", inner))


def _probe(stem: str, suffixes: tuple[str, ...], lookup: Lookup) -> str | None:
    if stem and not stem.endswith("/"):
        extension = extension_of(stem)
        # A script named `build` does not hide `build.ts`.
        if found := lookup.with_suffix(stem, ("", *suffixes) if extension else suffixes):
            return found
        if extension in _SOURCES_OF and (found := lookup.with_suffix(stem[: -len(extension)], _SOURCES_OF[extension])):
            return found
    found = lookup.with_suffix(child(stem.rstrip("/"), "index"), suffixes)
    return found or (lookup.with_suffix(stem, ("",)) if stem and not stem.endswith("/") else None)
