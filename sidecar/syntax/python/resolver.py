"""Resolves Python imports by working out which folders are on the importer's path.

A folder inside a package is never on it, so `import json` or `import redis` does not find a nested module of that name.
"""

import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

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
    is_outside,
    items,
    join,
    name_of,
    nearest,
    path_key,
    read_toml,
    string,
    strings,
    table,
)

_PACKAGE_DIR = re.compile(r"""package_dir\s*=\s*(?:\{\s*["']{2}\s*:\s*["']|=\s*)([\w./-]+)""")
_NAME = re.compile(r"""\bname\s*=\s*["']?([\w.-]+)""")
_REQUIREMENT = re.compile(r"[\w.-]+")

_SUFFIXES = (".py", ".pyi", ".PY")

# What lies in these folders of a project is not installed with it, so other projects cannot import it.
_UNSHARED = frozenset(
    {"test", "tests", "testing", "testdata", "fixtures", "example", "examples", "doc", "docs", "scripts", "benchmarks"}
)

_FEW_IMPORTS = 50


@dataclass(frozen=True, slots=True)
class Project:
    """What packaging files say: the folders that go on the import path, and the names that come from elsewhere."""

    roots: tuple[str, ...] = ()
    dependencies: frozenset[str] = frozenset()
    name: str = ""


def _read_project(path: str, text: str, known: Project) -> Project:
    """Adds one manifest to what the others in its folder said."""
    settings = read_toml(text) if name_of(path) == "pyproject.toml" else {}
    declared = [*_declared_roots(settings), *_PACKAGE_DIR.findall(text)]
    roots = (join(folder_of(path), root) for root in (*declared, "src", "."))
    return Project(
        tuple(dict.fromkeys(root for root in (*known.roots, *roots) if not is_outside(root))),
        known.dependencies.union(_dependencies(settings)),
        known.name or "".join(_NAME.findall(text)[:1]).lower().replace("-", "_"),
    )


def _declared_roots(settings: Table) -> Iterator[str]:
    tool = table(settings, "tool")
    yield from strings(tool, "setuptools", "package-dir", "")
    yield from strings(tool, "setuptools", "packages", "find", "where")
    yield from (string(package, "from") for package in items(tool, "poetry", "packages"))
    yield from map(folder_of, strings(tool, "hatch", "build", "targets", "wheel", "packages"))
    yield from strings(tool, "pdm", "build", "package-dir")
    yield from strings(tool, "maturin", "python-source")
    yield from strings(tool, "uv", "build-backend", "module-root")
    yield from strings(tool, "pytest", "pythonpath")
    yield from strings(tool, "pytest", "ini_options", "pythonpath")


def _dependencies(settings: Table) -> Iterator[str]:
    extras = table(settings, "project", "optional-dependencies")
    requirements = [*strings(settings, "project", "dependencies"), *table(settings, "tool", "poetry", "dependencies")]
    requirements += [requirement for extra in extras for requirement in strings(extras, extra)]
    for requirement in requirements:
        if name := _REQUIREMENT.match(requirement):
            yield name[0].lower().replace("-", "_")


class PythonResolver(Resolver):
    def __init__(self, manifests: Mapping[str, str]) -> None:
        super().__init__(manifests)
        self._last_tops: tuple[tuple[Import, ...], set[str]] = (), set()
        self._projects: dict[str, Project] = {}
        for path, text in manifests.items():
            folder = folder_of(path)
            self._projects[folder] = _read_project(path, text, self._projects.get(folder, Project()))
        roots = (root for project in self._projects.values() for root in project.roots)
        self._shared_roots = {root for root in roots if _UNSHARED.isdisjoint(root.split("/"))}
        self.basis = self._projects

    def offers(self, path: str, facts: Facts) -> Iterable[Key]:
        """The dotted name under which the repository's other projects can import the file."""
        root = next((folder for folder in ancestors(path) if folder in self._shared_roots), None)
        if root is None:
            return ()
        module = below(path, root).rpartition(".")[0]
        is_loose = "/" not in module and root in self._projects and self._projects[root].name != module
        if is_loose or module.partition("/")[0] in _UNSHARED:
            return ()
        return [path_key("python", module.removesuffix("/__init__"))]

    def resolve(self, path: str, facts: Facts, lookup: Lookup) -> Iterator[str | None]:
        return self._resolve_each(path, facts, facts.imports, lookup)

    def locate(self, path: str, facts: Facts, wanted: Import, lookup: Lookup) -> Iterator[str | None]:
        return self._resolve_each(path, facts, [wanted], lookup)

    def _resolve_each(self, path: str, facts: Facts, imports: Iterable[Import], lookup: Lookup) -> Iterator[str | None]:
        roots: tuple[list[str], list[str]] | None = None
        for entry in imports:
            top = entry.module.partition(".")[0]
            if not top:
                yield from _relative(path, entry, lookup)
            elif top in sys.stdlib_module_names:
                yield from self._shadowing(path, entry, lookup)
            else:
                roots = roots or self._roots(path, facts, lookup)
                yield from self._absolute(path, entry, roots[self._is_dependency(path, top)], lookup)

    def _shadowing(self, path: str, entry: Import, lookup: Lookup) -> list[str]:
        """A standard name means the standard module, but for a file beside its namesake at the top of a project."""
        folder = folder_of(path)
        if (not folder or folder in self._projects) and not _is_package(folder, lookup):
            return _in_root(folder, entry, lookup)
        return []

    def _is_dependency(self, path: str, name: str) -> bool:
        projects = (self._projects[folder] for folder in ancestors(path) if folder in self._projects)
        return any(name.lower() in project.dependencies for project in projects)

    def _tops(self, imports: tuple[Import, ...]) -> set[str]:
        """Their first names. Those of the last long list are kept, since each of its imports may be located in turn."""
        kept, tops = self._last_tops
        if kept is not imports:
            tops = {entry.module.partition(".")[0] for entry in imports}
            if len(imports) > _FEW_IMPORTS:
                self._last_tops = imports, tops
        return tops

    def _roots(self, path: str, facts: Facts, lookup: Lookup) -> tuple[list[str], list[str]]:
        """The folders that may be on the file's path, nearest first, and those among them that surely are."""
        tops = self._tops(facts.imports)
        own = folder_of(path)
        likely: list[str] = []
        sure: list[str] = []
        for folder in ancestors(path):
            if folder in self._projects or not folder:
                declared = self._projects.get(folder, Project(("", "src"))).roots
                likely += sorted(declared, key=lambda root: root != own)
                sure += declared
            elif name_of(folder) in tops and not _is_package(folder, lookup) and _names_itself(folder, facts, lookup):
                # A namespace package: the folders passed so far are inside it.
                likely = sure.copy()
            elif not _is_package(folder, lookup) and (folder != own or "" not in tops):
                likely += [folder, child(folder, "src")]

        # A script can stand inside a package and still be run by its path.
        if facts.script and "" not in tops and tops.isdisjoint(own.split("/")):
            likely.append(own)
        return list(dict.fromkeys(likely)), list(dict.fromkeys(sure))

    def _absolute(self, path: str, entry: Import, roots: list[str], lookup: Lookup) -> list[str]:
        for root in roots:
            found = _in_root(root, entry, lookup)
            if found and found != [path] and lookup.sees(found[0]):
                return found
        module = entry.module.replace(".", "/")
        found = [
            target
            for name in entry.names or ("*",)
            if (target := self._elsewhere(path, child(module, name), lookup) or self._elsewhere(path, module, lookup))
        ]
        packages = (_enclosing_package(root, module, lookup) for root in roots)
        return found or [target for target in packages if target and lookup.sees(target)][:1]

    def _elsewhere(self, path: str, module: str, lookup: Lookup) -> str | None:
        """The module in another project of the repository; the nearest, if several have it."""
        if not self._shared_roots or module.endswith("*"):
            return None
        places = (child(root, inner) for root in self._shared_roots for inner in (module, folder_of(module)))
        return nearest(path, lookup.offering(*path_key("python", module), places))


def _is_package(folder: str, lookup: Lookup) -> bool:
    return lookup.with_suffix(child(folder, "__init__"), _SUFFIXES) is not None


def _names_itself(folder: str, facts: Facts, lookup: Lookup) -> bool:
    """Whether the file imports from this folder by the folder's own name."""
    own = (entry for entry in facts.imports if entry.module.partition(".")[0] == name_of(folder))
    return any(_in_root(folder_of(folder), entry, lookup) for entry in own)


def _module(stem: str, lookup: Lookup) -> str | None:
    return lookup.with_suffix(child(stem, "__init__"), _SUFFIXES) or lookup.with_suffix(stem, _SUFFIXES)


def _in_root(root: str, entry: Import, lookup: Lookup) -> list[str]:
    """Each imported name is a submodule if there is one, and otherwise comes from the module itself."""
    module = entry.module.lstrip(".")
    stem = child(root, module.replace(".", "/"))
    own = _module(stem, lookup) if module else lookup.with_suffix(child(root, "__init__"), _SUFFIXES)
    if own and not name_of(own).startswith("__init__."):
        return [own]
    found = (own if name == "*" else _module(child(stem, name), lookup) or own for name in entry.names or ("*",))
    return list(dict.fromkeys(filter(None, found)))


def _enclosing_package(root: str, module: str, lookup: Lookup) -> str | None:
    """The package of a module that has no source, such as a compiled one."""
    package = folder_of(module)
    return lookup.with_suffix(child(child(root, package), "__init__"), _SUFFIXES) if package else None


def _relative(path: str, entry: Import, lookup: Lookup) -> list[str]:
    level = len(entry.module) - len(entry.module.lstrip("."))
    folders = list(ancestors(path))
    return _in_root(folders[level - 1], entry, lookup) if level <= len(folders) else []
