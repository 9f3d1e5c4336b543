"""Names lead from one repository of a tree to another only where a manifest links them."""

import pytest

from sidecar.syntax.facts import Facts
from sidecar.syntax.graph import ImportGraph
from sidecar.syntax.registry import meanings_in, read_facts
from sidecar.syntax.symbols.references import find_references
from sidecar.syntax.symbols.values import Symbol
from sidecar.syntax.text_codebase import TextCodebase

MARKS = {"app/.git": "", "lib/.git": ""}
PYTHON = {
    "lib/money/prices.py": "def price():\n    pass\n",
    "app/use.py": "from money.prices import price\n",
    "lib/pyproject.toml": '[project]\nname = "Acme_Money"\n',
}
ONE_MODULE = {
    "lib/money.py": "def price():\n    pass\n",
    "app/use.py": "from money import price\n",
    "lib/setup.py": 'setup(name="money")\n',
}
NODE = {
    "lib/index.js": "export function price() {}\n",
    "app/use.js": 'import { price } from "@acme/money";\n',
    "lib/package.json": '{"name": "@acme/money"}',
}
MEMBER = {
    "lib/packages/money/index.js": "export function price() {}\n",
    "app/use.js": 'import { price } from "money";\n',
    "lib/package.json": '{"workspaces": ["packages/*"]}',
    "lib/packages/money/package.json": '{"name": "money"}',
}
GO = {
    "lib/money.go": "package money\n\nfunc Price() {}\n",
    "app/use.go": 'package app\n\nimport "example.com/money"\n\nfunc f() { money.Price() }\n',
    "lib/go.mod": "module example.com/money\n",
    "app/go.mod": "module example.com/app\n",
}
RUST = {
    "lib/src/lib.rs": "pub fn price() {}\n",
    "app/src/main.rs": "use money::price;\n",
    "lib/Cargo.toml": '[package]\nname = "money"\nedition = "2021"\n',
    "app/Cargo.toml": '[package]\nname = "app"\nedition = "2021"\n',
}
JAVA = {
    "lib/Money.java": "package acme;\npublic class Money {}\n",
    "app/Use.java": "package app;\nimport acme.Money;\nclass Use { Money m; }\n",
    "lib/pom.xml": "<parent><artifactId>base</artifactId></parent>\n<artifactId>money</artifactId>\n",
}
RUBY = {
    "lib/lib/money.rb": "class Money\nend\n",
    "app/use.rb": "Money.new\n",
    "lib/money.gemspec": 's.name = "money"\n',
}
ELIXIR = {
    "lib/lib/money.ex": "defmodule Money do\n  def price(), do: 1\nend\n",
    "app/use.ex": "Money.price()\nimport Money\nprice()\n",
    "lib/mix.exs": "def project, do: [app: :money]\n",
}
LUA = {
    "lib/lua/money.lua": "return {}\n",
    "app/use.lua": 'require "money"\n',
    "lib/money-1.0-1.rockspec": 'package = "money"\n',
}
SWIFT = {
    "lib/Sources/Money/Price.swift": "public func price() {}\n",
    "app/Use.swift": "import Money\nprice()\n",
    "lib/Package.swift": 'let package = Package(name: "Money", targets: [.target(name: "Money")])\n',
}
LINKS = [
    (ELIXIR, "app/mix.exs", 'defp deps, do: [{:money, "~> 1.0"}]\n'),
    (ELIXIR, "app/mix.exs", 'defp deps, do: [{:other, path: "../lib"}]\n'),
    (LUA, "app/app-1.0-1.rockspec", 'package = "app"\ndependencies = { "money >= 1" }\n'),
    (SWIFT, "app/Package.swift", 'Package(dependencies: [.package(url: "https://example.com/acme/lib", from: "1")])'),
    (PYTHON, "app/pyproject.toml", '[project]\nname = "app"\ndependencies = ["acme-money>=1"]\n'),
    (PYTHON, "app/requirements-dev.txt", "flask\r\n-e ../lib\r\n"),
    (PYTHON, "app/requirements.txt", "git+https://example.com/acme/lib.git@v1\n"),
    (ONE_MODULE, "app/setup.cfg", "[options]\ninstall_requires =\n    money\n"),
    (NODE, "app/package.json", '{"dependencies": {"@acme/money": "^1.0.0"}}'),
    (NODE, "app/package.json", '{"dependencies": {"@acme/money": "file:../lib"}}'),
    (NODE, "package.json", '{"workspaces": ["app", "lib"]}'),
    (MEMBER, "app/package.json", '{"devDependencies": {"money": "*"}}'),
    (GO, "app/go.mod", "module example.com/app\nreplace example.com/money => ../lib\n"),
    (GO, "app/go.mod", "module example.com/app\nrequire (\n\texample.com/money v1.0.0\n)\n"),
    (GO, "go.work", "use (\n\t./app\n\t./lib\n)\n"),
    (RUST, "app/Cargo.toml", RUST["app/Cargo.toml"] + '[dependencies]\nmoney = { path = "../lib" }\n'),
    (JAVA, "app/build.gradle", 'dependencies { implementation "com.acme:money:1.0" }\n'),
    (RUBY, "app/Gemfile", 'gem "money"\n'),
]


@pytest.mark.parametrize(("files", "manifest", "text"), LINKS)
def test_an_import_leads_across_for_as_long_as_a_manifest_links_the_two(files, manifest, text):
    (target, _), (user, _), *manifests = files.items()
    graph = ImportGraph()
    graph.update({path: read_facts(path, files[path]) for path in (target, user)}, MARKS | dict(manifests))
    assert not graph.imports(user)

    graph.update({}, {manifest: text})
    assert graph.imports(user) == {target}
    assert graph.groups()["app"] == graph.groups()["lib"]

    graph.update({}, {manifest: files.get(manifest)})
    assert not graph.imports(user)
    assert graph.groups()["app"] != graph.groups()["lib"]


def test_a_repository_is_no_package_to_its_neighbour_but_is_one_to_the_repository_around_it():
    graph = ImportGraph()
    uses = {path: read_facts(path, "from lib.prices import price\n") for path in ("app/use.py", "use.py")}

    graph.update(uses | {"lib/prices.py": Facts()}, MARKS | {".git": ""})

    assert graph.importers("lib/prices.py") == {"use.py"}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("Cart.java", "package a;\nclass Cart { void total() {}\n void f(Cart c) { c.total(); } }\n"),
        ("cart.rb", "class Cart\n  def total; end\n  def f(c) = c.total\nend\n"),
        ("cart.py", "class Cart:\n    def total(self): ...\n    def f(self, c): c.total()\n"),
    ],
)
def test_namesakes_in_two_clones_are_two_symbols(name, text):
    own = {
        f"{home}/{each}": content
        for home in ("app", "lib")
        for each, content in ((name, text), ("pom.xml", "<artifactId>cart</artifactId>"))
    }
    meanings = meanings_in(TextCodebase(MARKS | own))
    total = Symbol(f"app/{name}", "Cart.total")

    assert [(use.path, use.line) for use in find_references(meanings, total)] == [(total.path, 3)]
    assert meanings.parts(total) == [total]


def test_an_import_that_no_manifest_explains_is_possible_and_one_by_its_path_is_certain():
    by_name = meanings_in(TextCodebase(MARKS | PYTHON))
    by_path = meanings_in(TextCodebase(MARKS | NODE | {"app/use.js": 'import { price } from "../lib/index.js";\n'}))

    assert [use.certain for use in find_references(by_name, Symbol("lib/money/prices.py", "price"))] == [False]
    assert [use.certain for use in find_references(by_path, Symbol("lib/index.js", "price"))] == [True]


@pytest.mark.parametrize(("files", "name", "lines"), [(ELIXIR, "Money.price", [1, 3]), (SWIFT, "price", [2])])
def test_a_use_of_an_unlinked_repositorys_module_is_possible(files, name, lines):
    found = find_references(meanings_in(TextCodebase(MARKS | files)), Symbol(next(iter(files)), name))

    assert [(use.line, use.certain) for use in found] == [(line, False) for line in lines]
