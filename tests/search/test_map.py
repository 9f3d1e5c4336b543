"""`repo_map`, and the two commands for people."""

import re

from sidecar.model.tokens import estimate_tokens


def files_in(text):
    return re.findall(r"^- `(.+?)`", text, re.MULTILINE)


def test_the_file_that_others_depend_on_comes_first_and_tests_and_examples_last(shop):
    text = shop.map()

    assert text.partition("\n\n")[2].startswith(
        "# Most central: 10 of 10 source files\n\n"
        "- `shop/money.py` (imported by 2) — Amounts of money.\n  Money L4, parse_amount L9\n"
    )
    assert set(files_in(text)[-2:]) == {"tests/test_cart.py", "examples/proxies.ts"}


def test_a_map_keeps_within_its_budget_and_sees_the_latest_edits(project, shop):
    project.write("hub.py", "def spin():\n    pass\n")
    for number in range(60):
        project.write(f"spokes/spoke_{number}.py", f"from hub import spin\n\ndef turn_{number}():\n    spin()\n")

    for budget in (50, 200, 1000):
        text = shop.map(max_tokens=budget)
        assert budget * 0.7 < estimate_tokens(text) * 0.85 <= budget
        assert files_in(text)[0] == "hub.py"
    assert "`max_tokens`" in shop.client.call("repo_map", max_tokens=3).text


def test_a_focus_comes_first_and_then_what_is_connected_to_it(shop):
    around_a_file = files_in(shop.map(focus="shop/checkout.py"))

    assert around_a_file[0] == "shop/checkout.py"
    assert set(around_a_file[1:]) == {"shop/cart.py", "shop/money.py", "tests/test_cart.py"}
    assert set(files_in(shop.map(focus="engine/"))) == {"engine/src/lib.rs", "engine/src/queue.rs"}
    assert "\n\n- `shop/money.py` (imported by 2) — Amounts of money.\n  parse_amount L9" in shop.map(
        focus="parse_amount"
    )
    assert "Nothing matches `zeppelin`" in shop.client.call("repo_map", focus="zeppelin").text
    assert "Nothing matches" in shop.client.call("repo_map", focus="zeppelin " * 500).text


def test_the_command_line_shows_what_the_tools_give(project, shop):
    found = project.sidecar("search", "parse", "amount", "--path", "money.py", cwd=project.root / "shop")

    assert found.stdout.startswith("shop/money.py:9  parse_amount  to line 10\n    def parse_amount(text):\n")
    assert project.json("search", "Cart") == shop.ask("Cart").json
    assert project.sidecar("map", "web", "--max-tokens", "100").stdout == shop.map(focus="web", max_tokens=100)


def test_a_re_export_of_everything_is_no_symbol_to_list(project, shop):
    project.write("engine/src/prelude.rs", "pub use crate::queue::*;\npub fn ready() {}\n")

    assert shop.map(focus="engine/src/prelude.rs").split("\n")[3] == "  ready L2"


def test_the_map_opens_with_entry_points_packages_and_docs(project, shop):
    for path, text in {
        "pyproject.toml": '[project.scripts]\nshop = "shop.checkout:pay"\nlost = "shop.gone:main"\n',
        "web/package.json": '{"name": "web", "main": "./dist/index.js", "bin": {"serve": "dist/serve.js"}}',
        "web/src/index.ts": "export const ready = true;\n",
        "web/src/serve.ts": "console.log('serving');\n",
        "engine/Cargo.toml": '[package]\nname = "engine"\n',
        "app/package.json": "{ not JSON",
        "cmd/stock/main.go": "package main\n\nfunc main() {}\n",
        "examples/main.go": "package main\n\nfunc main() {}\n",
        "scripts/release.py": 'def main():\n    pass\n\n\nif __name__ == "__main__":\n    main()\n',
        "README.md": "# Shop\n",
        "README.fr.md": "# Boutique\n",
        "docs/architecture.md": "# Architecture\n",
        "docs/guide/paying.rst": "Paying\n======\n",
    }.items():
        project.write(path, text)

    assert shop.map().partition("\n\n# Most central")[0].split("\n") == [
        "Entry points: `shop/checkout.py` (shop), `web/src/serve.ts` (serve), `cmd/stock/main.go` L3, "
        "`engine/src/lib.rs`, `web/src/index.ts`, `scripts/release.py`",
        "Packages: `shop/` (4), `web/` (3), `engine/` (2), `app/` (1), `cmd/` (1)",
        "Docs: `README.md`, `docs/` (2), `docs/architecture.md`",
    ]
    small = shop.map(max_tokens=150)
    assert re.match(r"Entry points: `shop/checkout.py` \(shop\), .*and \d more\nPackages: ", small)
    assert estimate_tokens(small) * 0.85 <= 150
    assert shop.map(focus="shop").startswith("# Around shop")
