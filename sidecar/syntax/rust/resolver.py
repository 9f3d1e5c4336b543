"""Resolves Rust paths by walking the tree of modules, to the file of the innermost module that a path names."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate

from sidecar.syntax.facts import Facts, Import
from sidecar.syntax.resolver import (
    Key,
    Lookup,
    Resolver,
    Table,
    ancestors,
    below,
    child,
    folder_of,
    items,
    join,
    name_of,
    path_key,
    read_toml,
    string,
    table,
)
from sidecar.syntax.rust.definitions import IN_CODE, Path

# The kinds of import that only `locate` knows: a `mod`, another crate, and the root of a crate of the 2015 edition.
CHILD, LIBRARY, OLD_ROOT = "child", "library", "old root"

_TARGETS = ("lib", "bin", "test", "example", "bench")
_GROUPS = ("dependencies", "dev-dependencies", "build-dependencies")

_TARGET_FOLDERS = frozenset({"src/bin", "tests", "examples", "benches"})
_MAX_DEPTH = 32


@dataclass(frozen=True, slots=True)
class Crate:
    """What a `Cargo.toml` says: the targets with a path of their own, and the root file of each library by its name."""

    roots: frozenset[str]
    libraries: Mapping[str, str]
    is_of_2015: bool = False


def _read_crates(manifests: Mapping[str, str]) -> dict[str, Crate]:
    """The crates by folder."""
    settings = {folder_of(path): read_toml(text) for path, text in manifests.items()}
    crates = {}
    for folder, own in settings.items():
        paths = (string(target, "path") for kind in _TARGETS for target in items(own, kind))
        libraries = dict(_dependencies(folder, settings))
        libraries[_library_name(own)] = _library_root(folder, own)
        is_of_2015 = "package" in own and table(own, "package").get("edition", "2015") == "2015"
        crates[folder] = Crate(frozenset(join(folder, path) for path in paths if path), libraries, is_of_2015)
    return crates


def _library_name(settings: Table) -> str:
    return (string(settings, "lib", "name") or string(settings, "package", "name")).replace("-", "_")


def _library_root(folder: str, settings: Table) -> str:
    return join(folder, string(settings, "lib", "path") or "src/lib.rs")


def _dependencies(folder: str, settings: Mapping[str, Table]) -> Iterator[tuple[str, str]]:
    own = settings[folder]
    above = ancestors(child(folder, "Cargo.toml"))
    workspace = next((root for root in above if "workspace" in settings.get(root, {})), folder)
    inherited = table(settings[workspace], "workspace", "dependencies")
    patches = table(settings[workspace], "patch", "crates-io")

    sections = [own, *table(own, "target").values()]
    for name, entry in (pair for section in sections for group in _GROUPS for pair in table(section, group).items()):
        base = folder
        if "path" not in table(entry):
            base = workspace
            entry = inherited.get(name) if "workspace" in table(entry) else entry
            entry = entry if "path" in table(entry) else patches.get(name)
        if path := string(entry, "path"):
            home = join(base, path)
            target = settings.get(home, {})
            is_renamed = "package" in table(entry)
            yield ("" if is_renamed else _library_name(target)) or name.replace("-", "_"), _library_root(home, target)


class RustResolver(Resolver):
    def __init__(self, manifests: Mapping[str, str]) -> None:
        super().__init__(manifests)
        self._crates = _read_crates(manifests)
        self.basis = self._crates
        self._modules = _Modules()

    def offers(self, path: str, facts: Facts) -> Iterable[Key]:
        """A file that loads another through `#[path]` is that file's parent."""
        return (path_key("rust", target) for module in facts.modules for target in _explicit_files(path, module))

    def locate(self, path: str, facts: Facts, wanted: Import, lookup: Lookup) -> Iterable[str | None]:
        tree = _ModuleTree(self._crates, lookup, self._modules)
        crate = tree.crate(path)[1]
        if wanted.kind == CHILD:
            name = wanted.module.replace("r#", "")
            return [
                file
                for each in self._modules.by_name(facts.modules).get(name, ())
                for file in tree.files_of(path, each)
            ]
        if wanted.kind == LIBRARY:
            return [lookup.with_suffix(crate.libraries.get(wanted.module, ""), ("",))]
        if wanted.kind == OLD_ROOT and not crate.is_of_2015:
            return []
        names = wanted.names or ("*",)
        return [tree.find(path, (*wanted.module.split("::"), name), wanted.kind == IN_CODE) for name in names]

    def resolve(self, path: str, facts: Facts, lookup: Lookup) -> Iterator[str | None]:
        tree = _ModuleTree(self._crates, lookup, self._modules)
        for module in facts.modules:
            yield from tree.files_of(path, module)
        for entry in facts.imports:
            for name in entry.names or ("*",):
                yield tree.find(path, (*entry.module.split("::"), name), entry.kind == IN_CODE)


class _Modules:
    """Files' declarations of modules by name. Those of the last few are kept, since each `use` asks again."""

    def __init__(self) -> None:
        self._kept: dict[int, tuple[Sequence[Import], dict[str, list[Import]]]] = {}

    def by_name(self, modules: Sequence[Import]) -> Mapping[str, Sequence[Import]]:
        """An inline module that holds a declaration is there too, with none of its own."""
        if kept := self._kept.get(id(modules)):
            return kept[1]
        found: dict[str, list[Import]] = {}
        for entry in modules:
            for outer in accumulate(entry.module.split("::"), lambda head, name: f"{head}::{name}"):
                found.setdefault(outer, [])
            found[entry.module].append(entry)
        if len(self._kept) >= _MAX_DEPTH:
            self._kept.clear()
        self._kept[id(modules)] = modules, found
        return found


class _ModuleTree:
    """A module is a file and the names of the inline modules within it."""

    def __init__(self, crates: Mapping[str, Crate], lookup: Lookup, modules: _Modules) -> None:
        self._crates = crates
        self._modules = modules
        self._lookup = lookup
        self._parents: dict[str, tuple[str, Path] | None] = {}

    def find(self, file: str, path: Path, is_in_code: bool) -> str | None:
        head = path[0]
        if head == "crate":
            root = self._root(file)
            return root and self._descend(root, path[1:])
        if head in ("self", "super"):
            return self._from_relative(file, path)
        if self._declares(file, head):
            return self._descend(file, path)

        library = self.crate(file)[1].libraries.get(head)
        if library and self._lookup.exists(library):
            return self._descend(library, path[1:])

        # Before the 2018 edition, a `use` started at the crate's root.
        root = None if is_in_code or head in ("std", "core", "alloc") else self._root(file)
        return self._descend(root, path) if root and self._declares(root, head) else None

    def files_of(self, file: str, module: Import) -> list[str]:
        """The files that a `mod` declaration loads: one for each platform, if it has several paths."""
        if explicit := [target for target in _explicit_files(file, module) if self._lookup.exists(target)]:
            return explicit
        stem = child(self._module_folder(file), module.module.replace("::", "/"))
        found = self._lookup.with_suffix(stem, (".rs", ".RS")) or self._lookup.with_suffix(f"{stem}/mod", (".rs",))
        return [found] if found else []

    def _from_relative(self, file: str, path: Path) -> str | None:
        inline: Path = ()
        while path[:1] in (("self",), ("super",)):
            if path[0] == "super" and inline:
                inline = inline[:-1]
            elif path[0] == "super":
                parent = self._parent(file)
                if parent is None:
                    return None
                file, inline = parent
            path = path[1:]
        return self._descend(file, inline + path)

    def _descend(self, file: str, path: Path) -> str:
        inline: list[str] = []
        for name in path:
            if name == "*" or name[:1].isupper():
                break
            inline.append(name)
            module = "::".join(inline)
            declared = self._modules.by_name(self._lookup.modules_of(file)).get(module)
            # A macro may hide the declaration, so the usual place is tried even without one.
            if found := self.files_of(file, declared[0] if declared else Import(module)):
                file, inline = found[0], []
            elif not self._declares(file, module):
                break
        return file

    def _declares(self, file: str, module: str) -> bool:
        return module in self._modules.by_name(self._lookup.modules_of(file))

    def crate(self, file: str) -> tuple[str, Crate]:
        home = next((folder for folder in ancestors(file) if folder in self._crates), "")
        return home, self._crates.get(home) or Crate(frozenset(), {})

    def _is_root(self, file: str) -> bool:
        home, crate = self.crate(file)
        inner = below(file, home)
        is_usual = name_of(file) in ("lib.rs", "main.rs") or inner == "build.rs" or folder_of(inner) in _TARGET_FOLDERS
        return is_usual or file in crate.roots

    def _loaders(self, file: str) -> Sequence[str]:
        return self._lookup.offering(*path_key("rust", file))

    def _module_folder(self, file: str) -> str:
        owns_folder = name_of(file) == "mod.rs" or self._is_root(file) or self._loaders(file)
        return folder_of(file) if owns_folder else file[:-3]

    def _root(self, file: str) -> str | None:
        for _ in range(_MAX_DEPTH):
            parent = self._parent(file)
            if parent is None:
                return file if self._is_root(file) else None
            file = parent[0]
        return None

    def _parent(self, file: str) -> tuple[str, Path] | None:
        if file not in self._parents:
            self._parents[file] = self._find_parent(file)
        return self._parents[file]

    def _find_parent(self, file: str) -> tuple[str, Path] | None:
        home, crate = self.crate(file)
        if loaders := self._loaders(file):
            # A test or a build script may borrow a file that has its own place in `src`.
            inside = [loader for loader in loaders if loader.startswith(child(home, "src/"))]
            if inside or not file.startswith(child(home, "src/")):
                return min(inside or loaders), ()
        if self._is_root(file):
            return None

        stem = folder_of(file) if name_of(file) == "mod.rs" else file[:-3]
        for folder in ancestors(stem):
            module = tuple(below(stem, folder).split("/"))
            usual = [f"{folder}.rs", *(child(folder, name) for name in ("mod.rs", "lib.rs", "main.rs"))]
            roots = sorted(root for root in crate.roots if folder_of(root) == folder)
            present = [other for other in usual + roots if other != file and self._lookup.exists(other)]
            declaring = [other for other in present if self._declares(other, "::".join(module))]
            if present:
                return (declaring or present)[0], module[:-1]
            if folder == home:
                break
        return None


def _explicit_files(file: str, module: Import) -> list[str]:
    folder = folder_of(file)
    if inline := module.module.split("::")[:-1]:
        own = folder if name_of(file) in ("mod.rs", "lib.rs", "main.rs") else file[:-3]
        folder = child(own, "/".join(inline))
    return [join(folder, target) for target in module.names]
