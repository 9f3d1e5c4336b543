"""`repo_map`, and the two commands for people."""

import re

from sidecar.model.tokens import estimate_tokens


def files_in(text):
    return re.findall(r"^- `(.+?)`", text, re.MULTILINE)


def test_the_file_that_others_depend_on_comes_first_and_tests_and_examples_last(shop):
    text = shop.map()

    assert text.startswith(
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

    assert found.stdout == "shop/money.py:9  parse_amount\n    def parse_amount(text):\n"
    assert project.json("search", "Cart") == shop.ask("Cart").json
    assert project.sidecar("map", "web", "--max-tokens", "100").stdout == shop.map(focus="web", max_tokens=100)


def test_a_re_export_of_everything_is_no_symbol_to_list(project, shop):
    project.write("engine/src/prelude.rs", "pub use crate::queue::*;\npub fn ready() {}\n")

    assert shop.map(focus="engine/src/prelude.rs").split("\n")[3] == "  ready L2"
