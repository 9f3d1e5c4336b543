import json
from functools import cache
from itertools import count

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from sidecar.syntax.graph import ImportGraph, is_manifest
from sidecar.syntax.registry import read_facts
from sidecar.syntax.resolver import folder_of

facts_of = cache(read_facts)


def apply(graph, texts):
    files = {path: None if text is None else facts_of(path, text) for path, text in texts.items()}
    return graph.update(files, {path: text for path, text in texts.items() if is_manifest(path)})


def build(texts):
    graph = ImportGraph()
    apply(graph, texts)
    return graph


def edges(graph, paths):
    return {path: (graph.imports(path), graph.importers(path)) for path in paths}


def repository(case):
    return {path: text for path, text in case if path != "expected"}


def test_imports_resolve_to_the_expected_files(imports_case):
    texts = repository(imports_case)
    graph = build(texts)
    found = {(path, target) for path in texts for target in graph.imports(path)}
    lines = [line.split() for line in dict(imports_case)["expected"].splitlines()]
    assert found == {(path, target) for path, _, *targets in lines for target in targets}
    assert found == {(importer, path) for path in texts for importer in graph.importers(path)}


@pytest.mark.slow
@settings(max_examples=15, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))
@given(random=st.randoms(use_true_random=True))
def test_any_sequence_of_updates_equals_a_fresh_build(imports_case, random):
    texts = repository(imports_case)
    paths = sorted(texts)
    present = {path: texts[path] for path in random.sample(paths, random.choice([0, len(paths) // 2, len(paths)]))}
    graph = build(present)
    for _ in range(8):
        chosen = random.sample(paths, random.randint(1, 5))
        step = {path: random.choice([texts[path], texts[path], None, texts[random.choice(paths)]]) for path in chosen}
        before = edges(graph, paths)
        reported = apply(graph, step)
        present = {path: text for path, text in (present | step).items() if text is not None}
        after = edges(graph, paths)
        assert after == edges(build(present), paths)
        assert reported == {path for path in present if before[path] != after[path]}


def test_the_folder_of_a_missing_target_was_consulted(imports_case):
    """Except after `~>`, which marks a target that could lie in any folder."""
    texts = repository(imports_case)
    graph = build(texts)
    anywhere = " ".join(line.partition("~>")[2] for line in dict(imports_case)["expected"].splitlines()).split()
    for target, text in texts.items():
        if target in anywhere:
            continue
        importers = [path for path in graph.importers(target) if target in graph.resolve(path)[0]]
        apply(graph, {target: None})
        assert [path for path in importers if folder_of(target) not in graph.consulted(path)] == []
        apply(graph, {target: text})


@pytest.mark.parametrize(
    ("importer", "text", "target", "defining"),
    [
        ("app/a{}.py", "from . import t{}", "app/t{}.py", "x{} = 1"),
        ("app/a{}.ts", "import './t{}'", "app/t{}.ts", "export const x{} = 1"),
        ("app/a{}.go", "package app\nvar _ = T{}", "app/t{}.go", "package app\nconst T{} = 1"),
        ("app/A{}.java", "package app; class A extends T{} {{}}", "app/T{}.java", "package app; class T{} {{}}"),
        ("a{}/lib.rs", "mod t; // {}", "a{}/t.rs", "fn x{}() {{}}"),
        ("app/a{}.c", '#include "t{}.h"', "other/t{}.h", "int x{};"),
        ("app/A{}.cs", "namespace App; class A : T{} {{}}", "app/T{}.cs", "namespace App; class T{} {{}}"),
        ("app/a{}.rb", "T{}.new", "app/t{}.rb", "class T{}; end"),
        ("app/a{}.php", "<?php new T{}();", "app/T{}.php", "<?php class T{} {{}}"),
        ("app/a{}.kt", "package app\nval a = t{}()", "app/t{}.kt", "package app\nfun t{}() = 1"),
    ],
)
def test_a_change_resolves_only_the_files_that_asked_about_it(monkeypatch, importer, text, target, defining):
    graph = build({importer.format(n): text.format(n) for n in range(20)})
    resolved = []
    resolve = graph.resolve
    monkeypatch.setattr(graph, "resolve", lambda path: resolved.append(path) or resolve(path))

    assert apply(graph, {target.format(7): defining.format(7)}) == {importer.format(7), target.format(7)}
    assert sorted(resolved) == sorted([importer.format(7), target.format(7)])

    resolved.clear()
    assert apply(graph, {target.format(7): "\n" + defining.format(7)}) == set()
    assert resolved == [target.format(7)]


@pytest.mark.parametrize(
    ("asker", "text", "arrival", "content"),
    [
        ("src/app/a.py", "import numpy", "src/other/b.py", ""),
        ("app/a.c", '#include "config.h"', "app/inner/b.h", ""),
        ("lib/app/a.rb", "require 'json'", "lib/app/b.rb", ""),
        ("src/a.rs", "mod b;", "tests/b.rs", '#[path = "c.rs"] mod c;'),
    ],
)
def test_a_new_file_costs_no_look_at_a_file_that_asked_about_other_places(asker, text, arrival, content):
    graph = build({"pyproject.toml": "", asker: text})
    # A look at the asker's questions would now raise.
    del graph._questions._hashes[asker]
    assert apply(graph, {arrival: content}) == set()


def test_nothing_outside_the_worktree_is_consulted():
    assert build({"a.js": "import '../../b'; import './lib/c'"}).consulted("a.js") == {"lib", "lib/c"}


JSON_KEYS = ("name", "workspaces", "exports", "imports", "main", "extends", "references", "include", "dependencies")
TOML_KEYS = ("package", "lib", "bin", "workspace", "dependencies", "target", "tool", "project")


@pytest.mark.parametrize("value", [1, "", "*", "../..", "./tsconfig.json", [[1], "["], {"*": 1, "path": 2, ".": [3]}])
def test_manifests_with_wrong_values_leave_plain_imports_working(value):
    options = dict.fromkeys(("paths", "baseUrl", "outDir"), value)
    in_json = json.dumps({**dict.fromkeys(JSON_KEYS, value), "compilerOptions": options})
    in_toml = "".join(f"{key} = {json.dumps(value, separators=(',', '='))}\n" for key in TOML_KEYS)
    sources = {"a.ts": "import './b'; import 'c'; import '#d'", "a.py": "import b", "src/lib.rs": "mod b; use c::D;"}
    targets = ["b.ts", "b.py", "src/b.rs"]
    for json_text, toml_text in [(in_json, in_toml), (in_json[:-9], in_toml[:-3] + "["), ("[" * 5000, "\0")]:
        manifests = dict.fromkeys(("package.json", "tsconfig.json", "pnpm-workspace.yaml", "go.mod"), json_text)
        manifests |= dict.fromkeys(("Cargo.toml", "pyproject.toml"), toml_text)
        graph = build(sources | manifests | dict.fromkeys(targets, ""))
        assert [graph.imports(path) for path in sources] == [{target} for target in targets]


@pytest.mark.parametrize(
    ("source", "manifest", "text"),
    [
        ("app.py", "pyproject.toml", '[project]\nversion = "1.V"'),
        ("app.ts", "package.json", '{"version": "1.V", "dependencies": {"left-pad": "^1.V"}}'),
        ("app.go", "go.mod", "module app\nrequire example.com/pad v1.V.0"),
        ("src/lib.rs", "Cargo.toml", '[package]\nname = "app"\nversion = "1.V.0"'),
        ("App.cs", "App.csproj", "<Project><Version>1.V</Version></Project>"),
    ],
)
def test_a_manifest_whose_change_bears_on_no_import_resolves_no_source_again(monkeypatch, source, manifest, text):
    graph = build({source: "", manifest: text.replace("1.V", "1.0")})
    resolved = []
    resolve = graph.resolve
    monkeypatch.setattr(graph, "resolve", lambda path: resolved.append(path) or resolve(path))

    apply(graph, {manifest: text.replace("1.V", "1.1")})

    assert resolved == [manifest]


@pytest.mark.parametrize(
    ("extension", "opening", "declaring"),
    [
        ("cs", "using N{0};", "namespace N{0}; public class {1} {{}}"),
        ("java", "import n{0}.*;", "package n{0}; public class {1} {{}}"),
    ],
)
def test_a_name_is_found_among_very_many_namespaces_also_when_it_appears_later(extension, opening, declaring):
    user = f"User.{extension}"
    graph = build(
        {
            user: "\n".join(map(opening.format, range(50))) + "\nclass User { Cart cart; Till till; }",
            f"a/Cart.{extension}": declaring.format(40, "Cart"),
            f"b/Till.{extension}": declaring.format(99, "Till"),
        }
    )
    assert graph.imports(user) == {f"a/Cart.{extension}"}
    apply(graph, {f"c/Till.{extension}": declaring.format(45, "Till")})
    assert graph.imports(user) == {f"a/Cart.{extension}", f"c/Till.{extension}"}


def test_resolving_stops_at_its_deadline_and_says_so():
    graph = ImportGraph(clock=count().__next__)
    texts = {f"m{number}.py": "" for number in range(100)}
    apply(graph, {**texts, "few.py": "import m1", "many.py": "\n".join(f"import {path[:-3]}" for path in texts)})
    assert 0 < len(graph.imports("many.py")) < len(texts)
    assert (graph.is_cut("many.py"), graph.is_cut("few.py")) == (True, False)
    apply(graph, {"many.py": "import m1"})
    assert not graph.is_cut("many.py")
