"""What ten times the definitions, imports or uses in one file cost, in each language and at each step.

The times are the processor's, in this process, and the least of a few runs. The garbage collector
waits, since what it costs depends on all else in the process. `--only` takes an extension, such as rb.
"""

import gc
import time
from typing import NamedTuple

from bench.figures import Figure, duration, require
from sidecar.syntax.graph import ImportGraph, is_manifest
from sidecar.syntax.registry import EXTENSIONS, meanings_in, read_facts, read_symbols
from sidecar.syntax.symbols.references import find_references
from sidecar.syntax.symbols.values import Symbol
from sidecar.syntax.text_codebase import TextCodebase

_FEW, _MANY = 300, 3000
_MOST_TIMES = 15
_RUNS = 3
# Below this, the ratio is that of the clock's noise.
_LEAST_SECONDS = 0.02


class Forms(NamedTuple):
    """A language's frame, and the lines to repeat in it, in which `§` stands for a number.

    Each definition and use calls `work` once. `imported` is the path and text of the file that an import names.
    """

    frame: str
    definitions: tuple[str, ...]
    use: str
    imports: tuple[str, ...]
    imported: tuple[str, str]
    symbol: str = "work"
    manifests: tuple[tuple[str, str], ...] = ()


_SCRIPT = Forms(
    "<imports>\nexport function work(a) {}\n<definitions>\nfunction main() {\n<uses>\n}\n",
    ("export function f§() { work(§) }", "export const C§ = work(§)", "class K§ { m() { work(§) } }"),
    "const v§ = work(§)",
    ("import { g§ } from './m§'", "export { h§ } from './m§'", "export * from './m§'"),
    ("m§.js", "export function g§() {}\nexport { h§ } from 'other'"),
)
_C = Forms(
    "<imports>\nint work(int a) { return a; }\n<definitions>\nvoid run(void) {\n<uses>\n}\n",
    ("int f§(void) { return work(§); }", "#define C§ work(§)", "struct K§ { int a; }; int g§(void) { work(§); }"),
    "int v§ = work(§);",
    ('#include "m§.h"',),
    ("m§.h", "int h§(void);"),
)


def _component(frame):
    return _SCRIPT._replace(frame=frame.replace("<code>", "<imports>\nfunction work(a) {}\n<definitions>"))


_LANGUAGES = {
    "py": Forms(
        "<imports>\ndef work(a): pass\n<definitions>\ndef main():\n    pass\n<uses>\n",
        ("def f§(): work(§)", "C§ = work(§)", "class K§:\n    def m(self): work(§)"),
        "    v§ = work(§)",
        ("from m§ import g§", "from m§ import *\ng§()"),
        ("m§.py", "def g§(): pass"),
    ),
    "js": _SCRIPT,
    "ts": _SCRIPT,
    "vue": _component("<script setup>\n<code>\n</script>\n<template>\n<uses>\n</template>\n")._replace(
        use='<p :title="work(§)">a</p>'
    ),
    "svelte": _component("<script>\n<code>\n</script>\n<uses>\n")._replace(use="<p>{work(§)}</p>"),
    "astro": _component("---\n<code>\n---\n<uses>\n")._replace(use="<p>{work(§)}</p>"),
    "go": Forms(
        "package p\n<imports>\nfunc work(a int) int { return a }\n<definitions>\nfunc main() {\n<uses>\n}\n",
        ("func f§() { work(§) }", "var C§ = work(§)", "type K§ struct{}\nfunc (k K§) m() { work(§) }"),
        "v§ := work(§)",
        ('import "shop/m§"\nvar _ = m§.G§',),
        ("m§/m.go", "package m§\nfunc G§() {}"),
        manifests=(("go.mod", "module shop\n"),),
    ),
    "rs": Forms(
        "<imports>\nfn work(a: u32) -> u32 { a }\n<definitions>\nfn main() {\n<uses>\n}\n",
        ("pub fn f§() { work(§); }", "const C§: u32 = work(§);", "struct K§;\nimpl K§ { fn m(&self) { work(§); } }"),
        "let v§ = work(§);",
        ("mod m§;\nuse m§::g§;", "mod m§;\npub use m§::*;"),
        ("m§.rs", "pub fn g§() {}"),
        manifests=(("Cargo.toml", '[package]\nname = "shop"\n[[bin]]\nname = "shop"\npath = "main.rs"\n'),),
    ),
    "java": Forms(
        "package p;\n<imports>\nclass A {\nstatic int work(int a) {}\n<definitions>\nvoid run() {\n<uses>\n}\n}\n",
        ("void f§() { work(§); }", "static final int C§ = work(§);", "class K§ { void m() { work(§); } }"),
        "int v§ = work(§);",
        ("import q§.M§;", "import q§.*;\nclass U§ extends M§ {}"),
        ("q§/M§.java", "package q§;\npublic class M§ {}"),
        "A.work",
    ),
    "kt": Forms(
        "package p\n<imports>\nfun work(a: Int) = a\n<definitions>\nfun main() {\n<uses>\n}\n",
        ("fun f§() { work(§) }", "val C§ = work(§)", "class K§ {\n  fun m() { work(§) }\n}"),
        "val v§ = work(§)",
        ("import q.M§",),
        ("q/M§.kt", "package q\nclass M§"),
    ),
    "c": _C,
    "cpp": _C._replace(definitions=(*_C.definitions[:2], "class K§ { int m() { return work(§); } };")),
    "cs": Forms(
        "<imports>\nclass A {\nstatic int work(int a) { return a; }\n<definitions>\nvoid Run() {\n<uses>\n}\n}\n",
        ("void F§() { work(§); }", "static int C§ = work(§);", "class K§ { void M() { work(§); } }"),
        "var v§ = work(§);",
        ("using N§;\nusing B§ = N§.M§;",),
        ("M§.cs", "namespace N§;\npublic class M§ {}"),
        "A.work",
    ),
    "rb": Forms(
        "<imports>\ndef work(a) = a\n<definitions>\ndef main\n<uses>\nend\n",
        ("def f§\n  work(§)\nend", "C§ = work(D§)", "class K§\n  E§ = F§\n  def m = work(E§)\nend"),
        "v§ = work(G§)",
        ('require_relative "m§"', "M§.new"),
        ("m§.rb", "class M§; end"),
    ),
    "php": Forms(
        "<?php\n<imports>\nfunction work($a) {}\n<definitions>\nfunction main() {\n<uses>\n}\n",
        ("function f§() { work(§); }", "const C§ = work(§);", "class K§ { function m() { work(new L§); } }"),
        "$v§ = work(§);",
        ("use Q\\M§;",),
        ("Q/M§.php", "<?php\nnamespace Q;\nclass M§ {}"),
    ),
    "swift": Forms(
        "<imports>\nfunc work(_ a: Int) {}\n<definitions>\nfunc main() {\n<uses>\n}\n",
        ("func f§() { work(§) }", "let C§ = work(§)", "class K§ {\n  func m() { work(§) }\n}"),
        "let v§ = work(§)",
        ("import N§\nlet b§ = M§()",),
        ("M§.swift", "public class M§ {}"),
    ),
    "scala": Forms(
        "package p\n<imports>\ndef work(a: Int) = a\n<definitions>\ndef main() = {\n<uses>\n}\n",
        ("def f§() = work(§)", "val C§ = work(§)", "class K§ { def m() = work(§) }"),
        "val v§ = work(§)",
        ("import q§.M§", "import q§.{M§ => N§}\nclass U§ extends N§"),
        ("q§/M§.scala", "package q§\nclass M§"),
    ),
    "dart": Forms(
        "<imports>\nint work(int a) => a;\n<definitions>\nvoid main() {\n<uses>\n}\n",
        ("void f§() { work(§); }", "final c§ = work(§);", "class K§ { void m() { work(§); } }"),
        "var v§ = work(§);",
        ("import 'm§.dart';", "export 'm§.dart';"),
        ("m§.dart", "class M§ {}"),
    ),
    "lua": Forms(
        "<imports>\nlocal M = {}\nfunction work(a) end\n<definitions>\nfunction main()\n<uses>\nend\nreturn M\n",
        ("function f§() work(§) end", "local C§ = work(§)", "function M.m§() work(§) end"),
        "local v§ = work(§)",
        ('local m§ = require("m§")',),
        ("m§.lua", "return {}"),
    ),
    "ex": Forms(
        "defmodule A do\n<imports>\ndef work(a), do: a\n<definitions>\ndef main do\n<uses>\nend\nend\n",
        ("def f§(), do: work(§)", "defp g§(a) do\n  work(a)\nend"),
        "v§ = work(§)",
        ("alias Q.M§", "import Q.M§"),
        ("m§.ex", "defmodule Q.M§ do\nend"),
        "A.work",
    ),
    "zig": Forms(
        "<imports>\nfn work(a: u32) u32 { return a; }\n<definitions>\nfn main() void {\n<uses>\n}\n",
        ("pub fn f§() void { work(§); }", "const C§ = work(§);", "const K§ = struct { fn m() void { work(§); } };"),
        "const v§ = work(§);",
        ('const m§ = @import("m§.zig");',),
        ("m§.zig", "pub fn g§() void {}"),
    ),
    "sh": Forms(
        "<imports>\nwork() { :; }\n<definitions>\nmain() {\n:\n<uses>\n}\n",
        ("f§() { work §; }", "C§=$(work §)"),
        "v§=$(work §)",
        ("source ./m§.sh",),
        ("m§.sh", "g§() { :; }"),
    ),
}


def run(lab):
    for extension, forms in _LANGUAGES.items():
        if f".{extension}" in EXTENSIONS and extension in (lab.options.only or _LANGUAGES):
            yield _figure(extension, forms)


def _figure(extension, forms):
    times = {}
    for part in ("definitions", "imports", "uses"):
        few, many = (_Project(extension, forms, part, count) for count in (_FEW, _MANY))
        for step in _Project.STEPS:
            times[f"{part}, {step.__name__}"] = _timed(step, few, many)
    worst = max(times, key=lambda name: _ratio(*times[name]))
    small, large = times[worst]
    return Figure(
        f"{_MANY:,} against {_FEW} in a .{extension} file, at the worst step",
        f"{large / small:.1f} times ({worst}: {duration(large)})",
        f"{_MOST_TIMES} times",
        _ratio(small, large) <= _MOST_TIMES,
        times,
    )


def _ratio(small, large):
    return large / small if large >= _LEAST_SECONDS else 0


def _timed(step, few, many):
    """More runs can only lower a time, so the large file gets them only while it is over the target."""
    small = min(_seconds(step, few) for _ in range(_RUNS))
    large = _seconds(step, many)
    for _ in range(_RUNS - 1):
        if _ratio(small, large) > _MOST_TIMES:
            large = min(large, _seconds(step, many))
    return small, large


def _seconds(step, project):
    gc.disable()
    started = time.process_time()
    step(project)
    seconds = time.process_time() - started
    gc.enable()
    return seconds


def _numbered(form, number):
    return form.replace("§", str(number))


class _Project:
    def __init__(self, extension, forms, part, count):
        choices = {"definitions": forms.definitions, "imports": forms.imports, "uses": [forms.use]}
        lines = "\n".join(_numbered(choices[part][each % len(choices[part])], each) for each in range(count))
        text = forms.frame
        for name in choices:
            text = text.replace(f"<{name}>", lines if name == part else "")
        self._path, self._text = f"main.{extension}", text
        self._symbol = Symbol(self._path, forms.symbol)
        self._imports, self._uses = (count, 0) if part == "imports" else (0, count)
        others = dict(tuple(_numbered(form, each) for form in forms.imported) for each in range(self._imports))
        manifests = {path: text for path, text in forms.manifests if is_manifest(path)}
        self._facts = read_facts(self._path, text)
        self._graph = ImportGraph()
        self._graph.update({path: read_facts(path, each) for path, each in others.items()}, manifests)
        self._codebase = TextCodebase({self._path: text, **manifests})
        self._codebase.table(self._path)

    def _fresh_text(self):
        """Another text each time, since the parser keeps its latest trees."""
        self._text += "\n\n"
        return self._text

    def facts(self):
        require(read_facts(self._path, self._fresh_text()).error_line is None, f"{self._path} was not read whole.")

    def resolving(self):
        self._graph.update({self._path: self._facts}, {})
        found = len(self._graph.imports(self._path))
        require(found == self._imports, f"{self._path} has {found} imports, not {self._imports}.")

    def table(self):
        read_symbols(self._path, self._fresh_text())

    def references(self):
        found = len(find_references(meanings_in(self._codebase), self._symbol))
        require(found == self._uses, f"{self._path} has {found} uses, not {self._uses}.")

    STEPS = (facts, resolving, table, references)
