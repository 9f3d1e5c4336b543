"""What a newcomer asks first about a worktree: where it starts, what its parts are, and what to read. Best first."""

import json
import posixpath
import re
import tomllib
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from itertools import chain

from sidecar.brains.index.entry import Entry
from sidecar.brains.index.path_rules import lineage
from sidecar.search.definitions import definitions_in
from sidecar.search.files import FileRole, role_at
from sidecar.syntax.resolver import folder_of, name_of
from sidecar.text import one_line

_PACKAGE_MANIFEST = re.compile(
    r"(^|/)(pyproject\.toml|setup\.(py|cfg)|package\.json|Cargo\.toml|go\.mod|[^/]+\.csproj)$"
)
_SETUP_SCRIPTS = re.compile(r"(?:console|gui)_scripts\W+((?:[\w.-]+ *= *[\w.]+:[\w.]+\W*)+)")
_SETUP_SCRIPT = re.compile(r"([\w.-]+) *= *([\w.]+:[\w.]+)")
_BUILD_OUTPUT = re.compile(r"^(?:dist|lib|build|out)/(?:(?:esm?|cjs)/)?")
_SCRIPT_EXTENSIONS = (".ts", ".tsx", ".mts", ".js", ".mjs", ".jsx")
_CHORES = re.compile(r"(^|/)(scripts?|tools?|hack|ci|xtask|fuzz|playgrounds?|testing)/|(^|/)(build\.rs|setup\.py)$")
_MOST_COMMANDS = 3
_MAIN_DOCS = ("readme", "agents", "claude", "architecture", "design", "contributing", "development", "hacking", "index")
# A folder with more of the files than this says less than its subfolders do.
_LARGEST_SHARE = 0.6

# A file, and the command that runs it if a manifest names one.
Start = tuple[str, str]


def entry_points(product: Mapping[str, Entry], manifests: Mapping[str, str]) -> list[str]:
    """The manifests' commands, then main functions, then what libraries offer, and last the maintainers' scripts."""
    declared = [start for path in _packages(manifests) for start in _declared(path, manifests[path], product)]
    commands: dict[str, list[str]] = {}
    for path, command in filter(all, declared):
        commands.setdefault(path, []).append(one_line(command))
    found = {path: f"`{path}` ({', '.join(names[:_MOST_COMMANDS])})" for path, names in commands.items()}
    places = dict.fromkeys(found, 0)
    for path, entry in product.items():
        if path not in found and (line := _main_line(entry)):
            found[path], places[path] = f"`{path}`" + (f" L{line}" if line > 1 else ""), 1
    for path, _ in declared:
        found.setdefault(path, f"`{path}`")
        places.setdefault(path, 2)
    order = sorted(found, key=lambda path: (bool(_CHORES.search(path)), places[path], path.count("/"), path))
    return [found[path] for path in order]


def packages(product: Collection[str], manifests: Collection[str]) -> list[str]:
    """The folders that have a manifest, and the outermost of the others, with their sizes. A huge one is split."""
    product = [path for path in product if not _CHORES.search(path)] or product
    roots = set(map(folder_of, _packages(manifests)))
    owners = {path: next(filter(roots.__contains__, reversed(lineage(folder_of(path)))), "") for path in product}
    owners = {path: owner or _next_folder("", path) for path, owner in owners.items()}
    while owners:
        ((largest, size),) = Counter(owners.values()).most_common(1)
        below = {path: _next_folder(largest, path) for path, owner in owners.items() if owner == largest}
        if size <= _LARGEST_SHARE * len(owners) or set(below.values()) == {largest}:
            break
        owners |= below
    sizes = Counter(filter(None, owners.values()))
    return [f"`{folder}/` ({sizes[folder]:,})" for folder in sorted(sizes, key=lambda each: (-sizes[each], each))]


def main_docs(docs: Collection[str]) -> list[str]:
    """The docs that a project is usually entered by, and its folders of docs with their sizes."""
    names = {path: name_of(path).lower().partition(".")[0] for path in docs if folder_of(path) in ("", "doc", "docs")}
    known = [path for path, name in names.items() if name in _MAIN_DOCS]
    known.sort(key=lambda path: (_MAIN_DOCS.index(names[path]), path.count("/"), len(path), path))
    # Translations, such as `README.fr.md`, come after the original.
    firsts = {(folder_of(path), names[path]): path for path in reversed(known)}.values()
    files = [f"`{path}`" for path in known if path in firsts]
    sizes = Counter(match[0] for path in docs if (match := re.match(r"(?:[^/]+/)??(?:docs?|documentation)/", path)))
    folders = [f"`{folder}` ({sizes[folder]:,})" for folder in sorted(sizes, key=lambda each: (-sizes[each], each))]
    return [*files[:1], *folders[:1], *files[1:], *folders[1:]]


def _packages(manifests: Collection[str]) -> list[str]:
    return sorted(path for path in manifests if _PACKAGE_MANIFEST.search(path) and role_at(path) is FileRole.PRODUCT)


def _next_folder(folder: str, path: str) -> str:
    return next((each for each in lineage(folder_of(path)) if len(each) > len(folder)), folder)


def _main_line(entry: Entry) -> int | None:
    """Where a program starts, if the file is one."""
    facts = entry.facts
    is_python = facts.language == "python"
    is_run = name_of(entry.path) == "__main__.py" or (facts.script and not is_python)
    if is_python and not is_run and not facts.script:
        return None
    in_classes = facts.language in ("java", "csharp", "kotlin", "scala")
    symbols = (each.symbol for each in definitions_in(facts.symbols)) if in_classes else facts.symbols
    mains = (each.start for each in symbols if each.name in ("main", "Main") and each.kind in ("function", "method"))
    return next(mains, 1 if is_run or (facts.script and "/" not in entry.path) else None)


def _declared(manifest: str, text: str, product: Collection[str]) -> list[Start]:
    """A manifest that cannot be understood declares nothing."""
    folder, name = posixpath.split(manifest)
    with suppress(ValueError, RecursionError):
        if name == "package.json":
            return list(_of_node(folder, json.loads(text), product))
        if name == "Cargo.toml":
            return list(_of_cargo(folder, tomllib.loads(text), product))
        return list(_of_python(folder, _python_commands(name, text), product))
    return []


def _at(value: object, *keys: str) -> object:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    for each in value.values() if isinstance(value, dict) else ():
        yield from _texts(each)


def _named(table: object) -> list[tuple[str, str]]:
    return [(name, each) for name, each in table.items() if isinstance(each, str)] if isinstance(table, dict) else []


def _first(folder: str, paths: Collection[str], product: Collection[str]) -> list[str]:
    joined = (posixpath.normpath(posixpath.join(folder, path)) for path in paths)
    return [path for path in joined if path in product][:1]


def _python_commands(name: str, text: str) -> list[tuple[str, str]]:
    if name != "pyproject.toml":
        return [pair for listing in _SETUP_SCRIPTS.findall(text) for pair in _SETUP_SCRIPT.findall(listing)]
    tables = tomllib.loads(text)
    places = (("project", "scripts"), ("project", "gui-scripts"), ("tool", "poetry", "scripts"))
    return [pair for keys in places for pair in _named(_at(tables, *keys))]


def _of_python(folder: str, commands: list[tuple[str, str]], product: Collection[str]) -> Iterator[Start]:
    for command, target in commands:
        module = target.partition(":")[0].strip().replace(".", "/")
        paths = [f"{top}{module}{end}" for top in ("", "src/", "lib/") for end in (".py", "/__init__.py")]
        yield from ((path, command) for path in _first(folder, paths, product))


def _of_cargo(folder: str, tables: object, product: Collection[str]) -> Iterator[Start]:
    programs = _at(tables, "bin")
    for program in programs if isinstance(programs, list) else ():
        for path in _first(folder, [*_texts(_at(program, "path"))], product):
            yield path, str(_at(program, "name") or "")
    yield from ((path, "") for path in _first(folder, [*_texts(_at(tables, "lib", "path")), "src/lib.rs"], product))


def _of_node(folder: str, package: object, product: Collection[str]) -> Iterator[Start]:
    programs = _at(package, "bin")
    for command, target in _named(
        {str(_at(package, "name") or ""): programs} if isinstance(programs, str) else programs
    ):
        yield from ((path, command) for path in _first(folder, _sources_for(target), product))
    offered = (_at(package, "exports", "."), _at(package, "module"), _at(package, "main"))
    targets = [path for target in chain(*map(_texts, offered)) for path in _sources_for(target)]
    usual = [f"{stem}{end}" for stem in ("src/index", "src/main", "index") for end in _SCRIPT_EXTENSIONS]
    # What is written by hand lies in `src`, where there is one; a file beside the manifest then only loads the build.
    paths = sorted([*targets, *usual], key=lambda path: not path.startswith("src/"))
    yield from ((path, "") for path in _first(folder, paths, product))


def _sources_for(target: str) -> list[str]:
    """A manifest names the built file, which is seldom in the repository."""
    path = posixpath.normpath(target)
    stem = _BUILD_OUTPUT.sub("src/", posixpath.splitext(path)[0])
    return [*(stem + end for end in _SCRIPT_EXTENSIONS), path]
