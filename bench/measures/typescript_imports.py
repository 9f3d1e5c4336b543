"""Sidecar's JavaScript and TypeScript imports against the compiler's `resolveModuleName`, in a monorepo.

TYPESCRIPT_CLONES lists the git clones to use, separated as in PATH.
Pairs of importer and imported file are compared, for each file that a tsconfig's project holds or reaches.

The compiler sees the workspace's packages linked as an install would link them, and no other dependency. Each file that
it would emit counts as present, and stands for its source. Where it finds nothing, a link of Sidecar's is wrong if the
module is a dependency from a registry, and is otherwise counted apart: style sheets, bundlers' aliases, and what
another tool builds. So is a link to the script beside a declaration file that the compiler found.
"""

import json
import os
import re
import subprocess
from pathlib import Path

from bench.figures import Figure, require
from sidecar.syntax.facts import Import
from sidecar.syntax.graph import ImportGraph
from sidecar.syntax.registry import read_facts
from sidecar.text import decode

_TARGET = 0.98
_SCRIPT = re.compile(r"\.[cm]?[jt]sx?$")


def run(lab):
    clones = [Path(each) for each in os.environ.get("TYPESCRIPT_CLONES", "").split(os.pathsep) if each]
    for clone in clones:
        listed = subprocess.run(["git", "ls-files", "-z"], cwd=clone, capture_output=True, text=True)
        require(listed.returncode == 0, f"TYPESCRIPT_CLONES names {clone}, which is no git clone.")
        paths = (path for path in listed.stdout.split("\0") if (clone / path).is_file())
        yield _compared(lab, clone.name, {path: (clone / path).read_bytes() for path in paths})
    if not clones:
        yield Figure("imports against TypeScript's resolution", "not measured: set TYPESCRIPT_CLONES")


def _compared(lab, name, files):
    texts = {
        path: decode(content) or ""
        for path, content in files.items()
        if not re.search(r"(^|/)(\.|node_modules/)", path)
    }
    graph = ImportGraph()
    graph.update({path: read_facts(path, text) for path, text in texts.items()}, texts)
    truth, ours, apart = set(), set(), set()
    for path, imports in _compilers_answers(lab, name, texts).items():
        true = {(path, target) for _, target, _ in imports if target and target != path}
        unjudged = set()
        for module, target, is_dependency in imports:
            located = graph.locate(path, Import(module))
            is_declared = target in located and ".d." in target
            unjudged.update(located if is_declared or not (target or is_dependency) else ())
        found = {(path, target) for target in graph.resolve(path)[0]}
        truth |= true
        apart |= {pair for pair in found - true if pair[1] in unjudged}
        ours |= found
    ours -= apart
    require(ours and truth, f"One of the two import graphs of {name} is empty.")
    precision, recall = len(ours & truth) / len(ours), len(ours & truth) / len(truth)
    to_scripts = sum(bool(_SCRIPT.search(target)) for _, target in apart)
    return Figure(
        f"imports in {name}, against TypeScript's resolution",
        f"precision {precision:.4f}, recall {recall:.4f}, of {len(truth):,} imports; "
        f"counted apart, {to_scripts:,} links to scripts and {len(apart) - to_scripts:,} to other files",
        f"{_TARGET} each",
        min(precision, recall) >= _TARGET,
        {"extra": sorted(ours - truth), "missing": sorted(truth - ours), "apart": sorted(apart)},
    )


def _compilers_answers(lab, name, texts):
    """For each file, its modules, each with the file that it names and whether it is a dependency from a registry."""
    root = lab.folder / name
    for path, text in texts.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text, encoding="utf-8")
    modules = lab.downloads.npm_packages("typescript-5.9.3", ["typescript@5.9.3"])
    command = ["node", Path(__file__).with_suffix(".mjs"), modules]
    done = subprocess.run(command, cwd=root, input=json.dumps(list(texts)), capture_output=True, text=True)
    require(done.returncode == 0, f"TypeScript failed on {name}: {done.stderr[-500:]}")
    return json.loads(done.stdout)
