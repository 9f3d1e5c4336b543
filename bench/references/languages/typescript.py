"""Packages from npm that ship their sources, against TypeScript's language service.

It has the types of the language and of React, and of no other dependency. References in comments are left out.
It stops at `module.exports = { name }`, so it is asked again from there.
"""

import json
import subprocess
import tarfile
from pathlib import Path

from bench.figures import require
from bench.references.sample import Defined, Subject, Unanswered

_EXTENSIONS = (".ts", ".tsx", ".js", ".jsx", ".mjs", ".cjs")


class _LanguageService:
    def __init__(self, lab, root, paths):
        modules = lab.downloads.npm_packages("typescript-5.6.3", ["typescript@5.6.3", "@types/react@18.3.12"])
        (root / "node_modules").symlink_to(modules)
        self._command = ["node", Path(__file__).with_suffix(".mjs"), modules, json.dumps(paths)]
        self._root = root

    def __enter__(self):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self._process = subprocess.Popen(self._command, cwd=self._root, text=True, **pipes)
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.communicate()

    def definitions(self, path):
        return [Defined(*each) for each in self._ask("definitions", path)]

    def uses(self, defined):
        found = self._ask("uses", defined.path, defined.line, defined.column)
        declarations = set(map(tuple, found["declarations"]))
        return set(map(tuple, found["uses"])) - declarations, declarations

    def _ask(self, *question):
        print(json.dumps(question), file=self._process.stdin, flush=True)
        line = self._process.stdout.readline()
        require(line, "TypeScript's language service ended before it had answered.")
        if (answer := json.loads(line)) is None:
            raise Unanswered(question)
        return answer


def _package_files(downloads, package, version, folders):
    command = ["sh", "-c", f'mkdir "$0" && npm pack --silent {package}@{version} --pack-destination "$0"']
    (packed,) = downloads.fetch(f"{package.replace('/', '-')}-{version}-packed", command).glob("*.tgz")
    with tarfile.open(packed) as archive:
        members = {each.name.partition("/")[2]: each for each in archive if each.isfile()}
        wanted = (path for path in members if path.startswith((*folders, "package.json")))
        return {path: archive.extractfile(members[path]).read() for path in wanted}


def _subject(name, version, packages, folders=("src/",), language="typescript"):
    """Each package gets a folder, as in a monorepo."""
    homes = {package: f"packages/{package.rpartition('/')[2]}" for package in packages}

    def files(downloads):
        unpacked = ((home, _package_files(downloads, package, version, folders)) for package, home in homes.items())
        inner = {f"{home}/{path}": content for home, found in unpacked for path, content in found.items()}
        return inner | {"package.json": b'{"workspaces": ["packages/*"]}'}

    def oracle(lab, root):
        ends = ((package, home, end) for package, home in homes.items() for end in ("", "/*"))
        return _LanguageService(
            lab, root, {package + end: [f"{home}/src{end}", home + end] for package, home, end in ends}
        )

    return Subject(f"{name}-{version}", language, _EXTENSIONS, files, oracle, "tsc", is_held_to_all_targets=True)


_TLDRAW = [f"@tldraw/{each}" for each in ("editor", "state", "store", "tlschema", "utils", "validate")]

SUBJECTS = [
    _subject("rxjs", "7.8.1", ["rxjs"]),
    _subject("redux-toolkit", "2.3.0", ["@reduxjs/toolkit"]),
    _subject("tldraw", "3.4.1", _TLDRAW),
    _subject("ra-core", "5.3.3", ["ra-core"]),
    _subject("query-core", "5.59.20", ["@tanstack/query-core"]),
    _subject("mobx", "6.13.5", ["mobx"]),
    _subject("fastify", "4.28.1", ["fastify"], ("lib/", "fastify.js", "test/internals/"), "javascript"),
    _subject("eslint", "8.57.1", ["eslint"], ("lib/", "bin/", "conf/"), "javascript"),
]
